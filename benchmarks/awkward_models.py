"""Seeded random structural models whose data are awkward in ordinary ways.

``model(seed)`` returns one; its family is ``seed`` modulo the number of families. Each is a plain
random model, to which its family adds one awkward feature. Every node is an ancestor of the
target ``t``, and reads only the recorded values of its parents and its own noise, so the graph is
right and the true attributions follow from the equations.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

TARGET = "t"
N_STREAMS = 3  # standard normal noises a node: its own, one for its tails, one for rare events
FEWEST_ROWS, MOST_ROWS = 200, 20_000
FEWEST_EVENTS = 5  # expected in a sample that has a rare event at all
LEVELS = list("abcdef")
CURVES = {
    "line": lambda z: z,
    "plateau": lambda z: 1.5 * np.tanh(z),
    "kink": lambda z: 1.6 * np.maximum(z, 0),
    "bowl": lambda z: 2 * np.hypot(1, z + 0.5) - 3,
    "wave": lambda z: z + 0.6 * np.sin(2 * z),
}
NOISES = {
    "normal": lambda z, _: z,
    "skewed": lambda z, _: 1.65 * (np.exp(z / 2) - np.exp(1 / 8)),
    "heavy": lambda z, other: 0.85 * z * np.exp(0.4 * other),
}


@dataclass(frozen=True)
class Version:
    """What may differ between a node's old and new mechanism."""

    level: float = 0.0  # in units of the node's noise
    tilt: float = 1.0  # a factor on the first parent's effect
    spread: float = 1.0  # a factor on the noise
    rate: float = 0.0  # of the family's event
    size: float = 0.0  # of the family's event


@dataclass(eq=False)
class Node:
    """An equation: the parents' effects add up to an index, which `kind` turns into a value."""

    name: str
    parents: list["Node"]
    kind: str
    slopes: np.ndarray
    curves: list[str]
    level_effects: np.ndarray  # a row for each parent, read if that is a category
    product: float  # of the first and the last parent's effects
    noise: str
    noise_size: float
    funnel: float  # how much the noise grows with the index
    unit: float
    offset: float
    odds: np.ndarray  # of each level, and how they move with the index
    old: Version = field(default_factory=Version)
    new: Version = field(default_factory=Version)
    twist: Callable | None = None  # twist(values, version, noise, columns) gives the final values
    code: float | None = None
    centre: float = 0.0
    scale: float = 1.0

    @property
    def changed(self):
        return self.old != self.new

    def effect(self, k, values, stand_in):
        """The effect of parent `k`. A code hides a typical value, for which noise stands in."""
        parent = self.parents[k]
        if parent.kind == "category":
            return self.level_effects[k][values]
        z = (values - parent.centre) / parent.scale
        if parent.code is not None:
            z = np.where(values == parent.code, stand_in, z)
        return self.slopes[k] * CURVES[self.curves[k]](z)

    def untwisted(self, version, columns, noise):
        effects = [self.effect(k, columns[p.name], noise[2]) for k, p in enumerate(self.parents)]
        index = np.zeros(noise.shape[1])
        if effects:
            index = version.tilt * effects[0] + sum(effects[1:])
        if len(effects) > 1 and self.product:
            index = index + self.product * effects[0] * np.tanh(effects[-1])
        return KINDS[self.kind](self, version, index, noise)

    def draw(self, is_new, columns, noise):
        version = self.new if is_new else self.old
        values = self.untwisted(version, columns, noise)
        return self.twist(values, version, noise, columns) if self.twist else values


def _bounded(index):
    """Nearly the index, but within ±4, so that exponentials of it have moments."""
    return 4 * np.tanh(index / 4)


def _number(node, version, index, noise):
    size = version.spread * np.exp(node.funnel * np.tanh(index))
    error = version.level + size * NOISES[node.noise](noise[0], noise[1])
    return node.unit * (node.offset + index + node.noise_size * error)


def _amount(node, version, index, noise):
    error = node.noise_size * (version.level + version.spread * noise[0])
    return node.unit * np.exp((_bounded(index) + error) / 2)


def _flag(node, version, index, noise):
    base = logit(version.rate) if version.rate else node.odds[0, 0]
    return ndtr(noise[0]) < expit(base + 2 * version.level + _bounded(index))


def _category(node, version, index, noise):
    base, slopes = node.odds[:, :, None]
    reached = np.exp(base + slopes * (_bounded(index) + 1.5 * version.level)).cumsum(axis=0)
    return (reached < ndtr(noise[0]) * reached[-1]).sum(axis=0)


def _count(node, version, index, noise):
    """Poisson around a lognormal rate whose median is `offset`, by inverting its distribution."""
    extra = node.funnel * version.spread
    step = min(0.7, np.sqrt(1 / node.offset + node.funnel**2))  # about one s.d. of the log count
    rate = node.offset * np.exp(0.4 * _bounded(index) + step * version.level + extra * noise[1])
    rate = np.minimum(rate, 500)
    counts, rows = np.zeros(len(rate)), np.arange(len(rate))
    chance = np.exp(-rate)
    left = np.minimum(ndtr(noise[0]), 1 - 1e-9) - chance
    for count in range(1, 1000):
        going = left > 0
        rows, rate = rows[going], rate[going]
        if not len(rows):
            break
        chance = chance[going] * rate / count
        left = left[going] - chance
        counts[rows] = count
    return counts


KINDS = {"number": _number, "amount": _amount, "flag": _flag}
KINDS |= {"category": _category, "count": _count}


def as_features(table):
    """Numbers as they are, and an indicator for each level of a category."""
    columns = []
    for _, column in table.items():
        numeric = pd.api.types.is_numeric_dtype(column)
        columns += [column] if numeric else [column == level for level in LEVELS]
    return np.array(columns, dtype=float).T


@dataclass(eq=False)
class Model:
    """Nodes in causal order, the two samples' sizes, and the questions to ask of them."""

    seed: int
    family: str
    sizes: tuple[int, int]
    nodes: list[Node]
    level: float  # of the quantile
    scoring: str
    learner: object
    variant: str = ""
    overlaps: bool = True

    @property
    def edges(self):
        return [(parent.name, node.name) for node in self.nodes for parent in node.parents]

    @property
    def inputs(self):
        return self.nodes[-1].parents

    def children(self, parent):
        return [node for node in self.nodes if parent in node.parents]

    def table(self, columns, nodes):
        """The columns of these nodes as a user would hold them."""
        table = {node.name: columns[node.name] for node in nodes}
        for node in nodes:
            if node.kind == "category":
                table[node.name] = pd.Categorical.from_codes(table[node.name], LEVELS)
        return pd.DataFrame(table)

    def sample(self, is_new, n_rows, stream):
        rng, columns = np.random.default_rng([self.seed, stream]), {}
        for node in self.nodes:
            noise = rng.standard_normal((N_STREAMS, n_rows))
            columns[node.name] = node.draw(is_new, columns, noise)
        return self.table(columns, self.nodes)

    def data(self):
        """Both samples' rows, and which of them are new."""
        halves = [self.sample(is_new, n, 1 + is_new) for is_new, n in enumerate(self.sizes)]
        return pd.concat(halves, ignore_index=True), np.repeat([0, 1], self.sizes)

    @cached_property
    def predictor(self):
        """The fixed model whose loss is explained, fitted on other rows of the old world."""
        rows = self.sample(False, 4000, 3)
        pipeline = make_pipeline(FunctionTransformer(as_features), self.learner)
        return pipeline.fit(rows[[node.name for node in self.inputs]], rows[TARGET])


# The plain model.


def _log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _pick(rng, options, p=None):
    return options[rng.choice(len(options), p=p)]


def _sign(rng):
    return _pick(rng, [-1, 1])


def _sizes(rng):
    n_rows = _log_uniform(rng, FEWEST_ROWS, MOST_ROWS)
    ratio = _pick(rng, [1, rng.uniform(1.5, 5) ** _sign(rng)])
    other = n_rows * ratio if FEWEST_ROWS <= n_rows * ratio <= MOST_ROWS else n_rows / ratio
    return tuple(round(n) for n in rng.permutation([n_rows, other]))


def _parent_sets(rng, n_nodes):
    """Every node but the last has a child, and further edges appear at random."""
    parents, density = [set() for _ in range(n_nodes)], rng.uniform(0.1, 0.45)
    for node in range(n_nodes - 1):
        parents[rng.integers(node + 1, n_nodes)].add(node)
    for node in range(n_nodes):
        for earlier in range(node):
            if rng.random() < density and len(parents[node]) < 4:
                parents[node].add(earlier)
    return [rng.permutation(sorted(each)).tolist() for each in parents]


def _node(rng, name, parents, kind):
    k, n_levels = len(parents), rng.integers(3, len(LEVELS))
    return Node(
        name,
        parents,
        kind,
        slopes=rng.choice([-1, 1], k, p=[0.3, 0.7]) * rng.uniform(0.5, 1.2, k) / np.sqrt(k or 1),
        curves=[_pick(rng, ["line", _pick(rng, list(CURVES))], [0.4, 0.6]) for _ in parents],
        level_effects=rng.normal(0, 0.8, (k, len(LEVELS))),
        product=_pick(rng, [0, rng.uniform(-0.8, 0.8)], [0.7, 0.3]),
        noise=_pick(rng, list(NOISES), [0.5, 0.25, 0.25]),
        noise_size=rng.uniform(0.5, 1.2),
        funnel=_pick(rng, [0, rng.uniform(0.2, 0.5)]),
        unit=_log_uniform(rng, 0.01, 100),
        offset=_log_uniform(rng, 0.2, 20),
        odds=np.array([rng.uniform(-1, 1, n_levels), np.linspace(-1, 1, n_levels)]),
    )


def _ordinary_change(rng, node):
    """A step in the level, a new slope, or a step with a new spread."""
    step = {"level": _sign(rng) * rng.uniform(0.15, 0.6)}
    options = [step, step | {"spread": rng.uniform(1.15, 1.4) ** _sign(rng)}]
    if node.parents:
        options.append({"tilt": 1 + _sign(rng) * rng.uniform(0.2, 0.5)})
    node.new = replace(node.new, **_pick(rng, options))


def _plain_model(rng, seed, family):
    fewest = 5 if family == "many_small" else 3
    parent_sets, nodes = _parent_sets(rng, rng.integers(fewest, 8)), []
    for k, parents in enumerate(parent_sets):
        is_target = k == len(parent_sets) - 1
        kind = _pick(
            rng, list(KINDS), [0.6, 0.4, 0, 0, 0] if is_target else [0.5, 0.2, 0.15, 0.15, 0]
        )
        nodes.append(
            _node(rng, TARGET if is_target else f"x{k}", [nodes[p] for p in parents], kind)
        )
    for k in rng.permutation(len(nodes))[: rng.integers(1, min(3, len(nodes) - 1) + 1)]:
        _ordinary_change(rng, nodes[k])
    tree = DecisionTreeRegressor(max_depth=4, min_samples_leaf=20, random_state=0)
    return Model(
        seed,
        family,
        _sizes(rng),
        nodes,
        level=_pick(rng, [0.5, 0.75, 0.9]),
        scoring=_pick(rng, ["neg_mean_squared_error", "neg_mean_absolute_error"]),
        learner=_pick(rng, [LinearRegression(), tree]),
    )


def _standardise(rng, model):
    """Let children read each node in standard units of its ordinary old values."""
    columns = {}
    for node in model.nodes:
        noise = rng.standard_normal((N_STREAMS, 4000))
        plain = node.untwisted(node.old, columns, noise).astype(float)
        node.centre = plain.mean()
        node.scale = 0.5 if node.kind == "flag" else plain.std()
        columns[node.name] = plain.astype(int) if node.kind == "category" else plain


# The families.


def _set(node, field_name, old, new):
    node.old = replace(node.old, **{field_name: old})
    node.new = replace(node.new, **{field_name: new})


def _set_rare_rates(rng, model, node, variant):
    """Rates of 0.2% to 2%, or as much more as the samples need to show the event."""
    factor = rng.uniform(2, 4)
    shape = {"rises": (1, factor), "falls": (factor, 1), "appears": (0, 1)}.get(variant, (1, 1))
    needed = max(FEWEST_EVENTS / (n * f) for n, f in zip(model.sizes, shape, strict=True) if f)
    rate = max(_log_uniform(rng, 0.002, 0.02), needed)
    _set(node, "rate", rate * shape[0], rate * shape[1])


def _set_sizes(rng, node, size, differ):
    _set(node, "size", size, size * (rng.uniform(1.3, 2) ** _sign(rng) if differ else 1))


def _happens(version, noise):
    return ndtr(noise[2]) < version.rate


def rare(rng, model):
    """A rare flag adds tens to thousands of standard deviations to a child, or multiplies it."""
    model.variant = _pick(rng, ["rises", "falls", "resized", "steady"], [0.4, 0.2, 0.25, 0.15])
    cause = _pick(rng, model.nodes[:-1])
    child = _pick(rng, model.children(cause))
    cause.kind, child.kind = "flag", _pick(rng, ["number", "amount"])
    cause.new = cause.old
    _set_rare_rates(rng, model, cause, model.variant)
    _set_sizes(rng, child, _log_uniform(rng, 20, 2000), model.variant == "resized")

    def twist(values, version, noise, columns):
        effect = version.size * columns[cause.name]
        return values * (1 + effect) if child.kind == "amount" else values + child.unit * effect

    child.twist = twist


def whales(rng, model):
    """A few rows of an amount, which no column marks, are tens to hundreds of times the rest."""
    model.variant = _pick(rng, ["rises", "falls", "appears", "resized", "steady"])
    node = _pick(rng, [model.nodes[-1], _pick(rng, model.nodes[:-1])], [0.6, 0.4])
    node.kind, node.noise_size = "amount", rng.uniform(1, 2.5)
    _set_rare_rates(rng, model, node, model.variant)
    _set_sizes(rng, node, _log_uniform(rng, 20, 300), model.variant == "resized")
    node.twist = lambda values, version, noise, _: (
        values * np.where(_happens(version, noise), version.size, 1)
    )
    model.overlaps = model.variant != "appears" or node.name == TARGET


def codes(rng, model):
    """A few rows of a parent hold a code in place of their value."""
    model.variant = _pick(rng, ["steady", "rises", "falls", "appears"], [0.5, 0.2, 0.1, 0.2])
    node = _pick(rng, model.nodes[:-1])
    node.kind, node.code = _pick(rng, ["number", "amount"]), _pick(rng, [999999, -99999, 99999999])
    _set_rare_rates(rng, model, node, model.variant)
    node.twist = lambda values, version, noise, _: np.where(
        _happens(version, noise), node.code, values
    )
    model.overlaps = model.variant != "appears"


def counts(rng, model):
    """Counts with typical values from 0.2 to 20, as the target or as one of its parents."""
    model.variant = _pick(rng, ["target", "parent"], [0.7, 0.3])
    for node in model.nodes[:-1]:
        node.kind = _pick(rng, [node.kind, "count"], [0.6, 0.4])
    (model.nodes[-1] if model.variant == "target" else _pick(rng, model.inputs)).kind = "count"


def launches(rng, model):
    """A root takes values in one sample that the other lacks.

    The effect of those values never changes, as no data could show that it had.
    """
    model.variant = _pick(rng, ["new level", "retired level", "launched", "constant"])
    node = _pick(rng, [node for node in model.nodes if not node.parents])
    has_them = int(model.variant != "retired level")
    if model.variant == "constant":
        has_them = rng.integers(2)
    rate = max(_log_uniform(rng, 0.03, 0.5), FEWEST_EVENTS / model.sizes[has_them])
    rate = 1.0 if model.variant == "constant" else rate
    node.new = node.old
    _set(node, "rate", rate * (1 - has_them), rate * has_them)
    node.kind = {"launched": "amount", "constant": "number"}.get(model.variant, "category")
    usual = {"amount": 0.0, "number": node.unit * (node.offset + rng.uniform(-1, 1))}

    def twist(values, version, noise, _):
        if node.kind == "category":
            return np.where(_happens(version, noise), len(LEVELS) - 1, values)
        return np.where(_happens(version, noise), values, usual[node.kind])

    node.twist, model.overlaps = twist, False
    for child in model.children(node):
        child.level_effects[child.parents.index(node), -1] = _sign(rng) * _log_uniform(rng, 1, 30)
        if child.parents[0] is node and child.new.tilt != 1:
            child.new = replace(child.new, tilt=1.0, level=_sign(rng) * rng.uniform(0.15, 0.6))


def partial_overlap(rng, model):
    """An ancestor moves by 1.5 to 4 times its noise. Up to 2, a third of the area is shared."""
    node, shift = _pick(rng, model.nodes[:-1]), rng.uniform(1.5, 4)
    node.kind, node.noise, node.funnel = "number", "normal", 0.0
    node.new = replace(node.old, level=_sign(rng) * shift)
    model.variant, model.overlaps = f"shift {shift:.1f}", bool(shift <= 2)


def many_small(rng, model):
    """All nodes but one move by one to two and a half standard errors, mostly the same way."""
    error = np.sqrt(sum(1 / n for n in model.sizes))
    steady = _pick(rng, model.nodes)
    for node in model.nodes:
        node.slopes = np.abs(node.slopes)
        node.new = replace(node.old, level=0.0 if node is steady else rng.uniform(1, 2.5) * error)


def high_signal(rng, model):
    """The target is a curved function of its parents with little noise, and the model is sharp."""
    target = model.nodes[-1]
    target.noise_size, target.product = _log_uniform(rng, 0.03, 0.2), rng.uniform(0.5, 1.5)
    target.curves = [_pick(rng, list(CURVES)[1:]) for _ in target.parents]
    model.variant = _pick(rng, ["steady", "stepped", "tilted"])
    target.new = {
        "steady": target.old,
        "stepped": replace(target.old, level=_sign(rng) * rng.uniform(0.5, 3)),
        "tilted": replace(target.old, tilt=1 + _sign(rng) * rng.uniform(0.1, 0.3)),
    }[model.variant]
    if not any(node.changed for node in model.nodes[:-1]):
        _ordinary_change(rng, _pick(rng, model.nodes[:-1]))
    model.learner = HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=50, early_stopping=False, random_state=0
    )


_TWISTS = [rare, whales, codes, counts, launches, partial_overlap, many_small, high_signal]
FAMILIES = [twist.__name__ for twist in _TWISTS]


def model(seed):
    """Return model number `seed`."""
    rng, number = np.random.default_rng([seed, 0]), seed % len(FAMILIES)
    drawn = _plain_model(rng, seed, FAMILIES[number])
    _TWISTS[number](rng, drawn)
    _standardise(rng, drawn)
    return drawn

"""Random non-linear models of any size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils import check_random_state

from skshift._parameters import check_count
from skshift._types import SeedLike
from skshift.datasets._dataset import ShiftDataset, draw_dataset
from skshift.datasets._laws import Law, Normal, Values
from skshift.datasets._model import Equation

#: Part of the design that `make_random_graph` states.
_MAX_PARENTS = 4
#: Rows that scale each signal. Fewer leave variances further from 1, which
#: tests/datasets/test_generators.py bounds. The true attributions are the scaled model's in any
#: case.
_PILOT_ROWS = 2000
#: None grows faster than a line, so values stay tame however long the paths are.
_LINKS: tuple[Callable[[Values], Values], ...] = (
    lambda x: 1.5 * np.tanh(x),
    lambda x: np.hypot(1, x) + x,
    lambda x: x + 0.5 * np.sin(2 * x),
    lambda x: 2 * np.hypot(1, x + 0.5),
)


def make_random_graph(
    n_nodes: int = 20, n_changed: int = 5, *, n_rows: int = 1000, random_state: SeedLike = 0
) -> ShiftDataset:
    """Generate a random non-linear model in which every node leads to the target.

    A node has up to four parents, each through a saturating, hinged, wavy or bowl-shaped
    function, and two of them interact. Old values have about mean 0 and variance 1. A changed
    mechanism is shifted upward, and some also get a new slope or a new noise level.

    Parameters
    ----------
    n_nodes : int, default=20
        Nodes, the target included.
    n_changed : int, default=5
        How many of the target's ancestors change.
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the model and of the rows. The model does not depend on `n_rows`.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_random_graph
    >>> data = make_random_graph(n_nodes=8, n_changed=3, n_rows=100)
    >>> data.X.shape, len(data.changed), data.target
    ((200, 8), 3, 'x8')
    """
    check_count("n_nodes", n_nodes, 2, 5000)
    check_count("n_changed", n_changed, 0, n_nodes - 1)
    rng = check_random_state(random_state)
    structure = _draw_parents(n_nodes, rng)
    changed = set(rng.permutation(n_nodes - 1)[:n_changed])
    pilot: list[Values] = []
    equations = []
    for number, parents in enumerate(structure):
        inputs = [pilot[parent] for parent in parents]
        law = _draw_mechanism(inputs, rng)
        pilot.append(law(False, *inputs).draw(rng.standard_normal(_PILOT_ROWS)))
        names = tuple(f"x{parent + 1}" for parent in parents)
        equations.append(Equation(f"x{number + 1}", law, names, number in changed))
    return draw_dataset(equations, n_rows, rng)


def _draw_parents(n_nodes: int, rng: np.random.RandomState) -> list[list[int]]:
    """Give every node but the last one or two children among the later nodes."""
    parents: list[list[int]] = [[] for _ in range(n_nodes)]
    for node in reversed(range(n_nodes - 1)):
        free = [child for child in range(node + 1, n_nodes) if len(parents[child]) < _MAX_PARENTS]
        for child in rng.permutation(free)[: rng.randint(1, 3)]:
            parents[child].insert(0, node)
    return parents


@dataclass(frozen=True)
class _RandomMechanism:
    """A standardised signal of the parents, plus normal noise."""

    links: Values
    weights: Values
    interaction: float
    noise: float
    shift: float
    slope_ratio: float
    noise_ratio: float
    centre: float = 0.0
    scale: float = 1.0

    def signal(self, *parents: Values) -> Values | float:
        terms = zip(self.links, self.weights, parents, strict=True)
        total = sum(weight * _LINKS[link](parent) for link, weight, parent in terms)
        if len(parents) > 1:
            total = total + self.interaction * np.tanh(parents[0]) * np.tanh(parents[1])
        return (total - self.centre) * self.scale

    def __call__(self, new: bool, *parents: Values) -> Law:
        signal = self.signal(*parents)
        if new:
            return Normal(self.shift + self.slope_ratio * signal, self.noise_ratio * self.noise)
        return Normal(signal, self.noise)


def _draw_mechanism(inputs: list[Values], rng: np.random.RandomState) -> _RandomMechanism:
    """Draw a mechanism, and scale it on pilot values of its parents."""
    mechanism = _RandomMechanism(
        links=rng.randint(len(_LINKS), size=len(inputs)),
        weights=rng.uniform(0.5, 1, len(inputs)),
        interaction=rng.uniform(-1, 1),
        noise=rng.uniform(0.4, 0.7) if inputs else 1.0,
        shift=rng.uniform(0.25, 0.5),
        slope_ratio=rng.choice([0.8, 1, 1, 1.2]),
        noise_ratio=rng.choice([0.8, 1, 1, 1.2]),
    )
    if not inputs:
        return mechanism
    signal = mechanism.signal(*inputs)
    scale = np.sqrt(1 - mechanism.noise**2) / np.std(signal)
    return replace(mechanism, centre=float(np.mean(signal)), scale=scale)

"""The residual test: do features of the child's residual predict the sample, given the parents?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from skshift._data import Floats
from skshift._independence._comparison import Comparison, NodeRows, Obstacle, prepare
from skshift._independence._features import Features, read_features
from skshift._independence._levels import levelwise, one_sided_level
from skshift._independence._predictors import (
    MAX_BUCKETS,
    Categories,
    Conditioner,
    Numbers,
    bulk,
    pilot,
)
from skshift._independence._rows import Index, WeightedRows
from skshift._independence._scores import Block, PartialTest, Scores, cross_scores
from skshift._numerics import renumber

_MAX_LEVELS = 16
_FEW_PARENTS = 6
_MAX_SLOPES = 128

# For each role: its share of the level, and the kind of change it shows.
_ROLES = {
    "location": (0.17, "location"),
    "scale": (0.18, "scale"),
    "skew": (0.14, "shape"),
    "tails": (0.06, "shape"),
    "spike": (0.1, "shape"),
    "level": (0.6, "category mix"),
    "missing": (0.2, "missingness"),
}
# The shares of changed slopes, changes in part of a parent's range, single levels, and each rarer
# kind of change.
_SLOPES, _PARTS, _LEVELS, _MINOR = 0.3, 0.09, 0.1, 0.02
# A value this many typical deviations from the median is wild: 34 standard deviations, if normal.
# Less would test the tails of skewed numbers twice; from about 400 on, the fits clip the values.
_WILD = 50
# What the tests among wild values weigh, against the same tests among all rows. It costs that much
# of the level where there are such values. `benchmarks.wild_values` measures both sides.
_WILD_SHARE = 0.2


class _Probes:
    """The child's features and their products with the parents, laid out in blocks."""

    def __init__(
        self, features: Features, predictors: tuple[Conditioner, ...], weights: Floats
    ) -> None:
        self.features, self.predictors = features, predictors
        self.blocks = [Block(features.having(role), *_ROLES[role]) for role in _ROLES]
        self.size = len(features.roles)
        limit = max(1, _MAX_SLOPES // max(len(predictors) * len(features.leads), 1))
        self.counts = [
            1 if isinstance(each, Numbers) else min(each.n_curves, limit) for each in predictors
        ]
        self.centres = np.zeros((sum(self.counts), 1))
        some = slice(0, len(weights), 1 + 2 * (len(weights) // 8192))
        if predictors:
            self.centres = self._parents(some) @ weights[some, None] / weights[some].sum()
        self.products: list[tuple[int, ...]] = []
        self._lay_out()

    def _parents(self, index: Index) -> Floats:
        lines = [
            each.curves(index, count).clip(-3, 3)
            for each, count in zip(self.predictors, self.counts, strict=True)
        ]
        return np.concatenate(lines) - self.centres

    def _claim(self, products: Sequence[tuple[int, ...]]) -> list[int]:
        """Add products of a feature with lines of the parents, and return their positions."""
        start = self.size + len(self.products)
        self.products += products
        return list(range(start, start + len(products)))

    def _lay_out(self) -> None:
        leads, share = self.features.leads, 1 / max(len(self.predictors), 1)
        numbers, start = [], 0
        for predictor, count in zip(self.predictors, self.counts, strict=True):
            name = f"depends differently on {predictor.name!r}"
            lines = range(start, start + count)
            slopes = self._claim([(lead, line) for lead in leads for line in lines])
            self.blocks.append(Block(slopes, _SLOPES * share, "dependence", name))
            if len(self.predictors) <= 2 * _FEW_PARENTS:
                bends = []
                if isinstance(predictor, Numbers):
                    numbers.append(start)
                    bends = self._claim([(lead, start, start) for lead in leads])
                    self.blocks.append(Block(bends, _MINOR * share, "dependence", name))
                # A change within a range or a level of this parent shows a little in each.
                self.blocks.append(Block(leads + slopes + bends, _PARTS * share))
                spreads = [(k, line) for k in self.features.having("scale") for line in lines]
                self.blocks.append(Block(self._claim(spreads), _MINOR * share, "scale"))
            start += count
        if len(numbers) <= _FEW_PARENTS:
            pairs = [(leads[0], *pair) for pair in combinations(numbers, 2)]
            self.blocks.append(Block(self._claim(pairs), _MINOR))

    def lines(self, index: Index) -> Floats:
        own = self.features.lines(index)
        if not self.products:
            return own
        parents = self._parents(index)
        lines = np.empty((self.size + len(self.products), own.shape[1]))
        lines[: self.size] = own
        for line, (feature, first, *more) in zip(lines[self.size :], self.products, strict=True):
            np.multiply(own[feature], parents[first], out=line)
            for other in more:
                line *= parents[other]
        return lines


def _by_level(
    comparison: Comparison, features: Features, scores: Scores, rows: WeightedRows
) -> list[PartialTest]:
    """Look at each level of a child or a parent that has too many for the blocks."""
    child, basis = comparison.table.child, comparison.basis
    label, lead = scores.first
    terms = label * rows.weights
    expected = rows.weights * (rows.noise(terms).sum() / rows.weights.sum())
    found = []
    if child.is_categorical and child.n_levels > _MAX_LEVELS:
        result = levelwise(child.values, terms, expected, rows, scores.inflation)
        found.append(PartialTest(*result, _ROLES["level"][0], "category mix"))
    if child.is_categorical and basis.is_saturated and basis.factors:
        cells = renumber(basis.factors[0] * child.n_levels + child.values)
        result = levelwise(cells, terms, expected, rows, scores.inflation)
        found.append(PartialTest(*result, _LEVELS))
    wide = [
        each
        for each in basis.predictors
        if isinstance(each, Categories) and each.n_levels > MAX_BUCKETS
    ]
    spread = rows.weights @ lead**2 / rows.weights.sum()
    for each in wide:
        result = levelwise(each.codes, terms * lead, expected * spread, rows, scores.inflation)
        name = f"depends differently on {each.name!r}"
        found.append(PartialTest(*result, _LEVELS / len(wide), "dependence", name))
    return found


def _one_sided(comparison: Comparison, features: Features) -> list[PartialTest]:
    table = comparison.table
    if features.states is None:
        return []
    chances = comparison.propensity.chances
    found = one_sided_level(features.states, table.is_new, chances, table.rows, _LEVELS)
    if found is None:
        return []
    evidence, level = found
    if table.child.missing[(features.states == level).argmax()]:
        return [replace(evidence, kind="missingness")]
    return [replace(evidence, kind="category mix" if table.child.is_categorical else None)]


def _beyond_reach(comparison: Comparison, residuals: Floats | None) -> list[PartialTest]:
    """Residuals past all those of the other sample, which tell even when they are few."""
    if residuals is None:
        return []
    table = comparison.table
    sides = residuals[table.is_new], residuals[~table.is_new]
    low = np.max([np.fmin.reduce(side) for side in sides])
    high = np.min([np.fmax.reduce(side) for side in sides])
    index = np.flatnonzero((residuals < low) | (residuals > high))
    if not len(index):
        return []
    tails, chances = (residuals[index] > high).astype(np.intp), comparison.propensity.chances[index]
    found = one_sided_level(tails, table.is_new[index], chances, table.rows.take(index), _MINOR)
    return [] if found is None else [found[0]]


def _among_wild_values(table: NodeRows, rng: np.random.Generator) -> list[PartialTest]:
    """Test the child's wild values on each side again, by themselves and on their own scale.

    Among all rows they count only as very large, so that a code cannot spoil a fit. But they may
    be a small, dear segment that carries most of a total. Rows chosen by the child's value alone
    keep an unchanged mechanism unchanged, and a constant code leaves nothing to test.
    """
    middle, deviation = bulk(pilot(table.child.values))
    distances, found = table.child.values - middle, []
    for wild in (distances > _WILD * deviation, distances < -_WILD * deviation):
        if wild.any() and not (part := table.where(wild)).shortage():
            comparison = prepare(part, rng)
            found += [] if isinstance(comparison, Obstacle) else residual_evidence(comparison, rng)
    return [replace(each, prior=_WILD_SHARE * each.prior) for each in found]


def residual_evidence(comparison: Comparison, rng: np.random.Generator) -> list[PartialTest]:
    """Test each way in which the child's distribution, given its parents, may have changed."""
    table, propensity = comparison.table, comparison.propensity
    features = read_features(table.child, comparison.basis, table.rows, rng, _MAX_LEVELS)
    if not features.roles:
        return []
    curvature = propensity.chances * (1 - propensity.chances)
    squares = None if table.rows.squares is None else table.rows.squares * curvature**2
    rows = WeightedRows(table.rows.weights * curvature, table.rows.groups, squares)
    label = ((table.is_new - propensity.chances) / curvature)[None]
    probes = _Probes(features, comparison.basis.predictors, rows.weights)
    basis = (features.basis | propensity.basis).extend(features.fitted + propensity.fitted)
    scores = cross_scores(
        lambda index: label[:, index],
        probes.lines,
        basis,
        rows,
        rng,
        weighted_label=table.rows.is_weighted,
        lumpy=features.lumpiness(table.rows, table.is_new),
    )
    return [
        *scores.test(probes.blocks),
        *_by_level(comparison, features, scores, rows),
        *_one_sided(comparison, features),
        *_beyond_reach(comparison, features.residuals),
        *([] if features.residuals is None else _among_wild_values(table, rng)),
    ]

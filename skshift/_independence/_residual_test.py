"""The residual test: do features of the child's residual predict the sample, given the parents?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from skshift._data import Floats, spread_sample
from skshift._independence._comparison import Comparison, NodeRows, Obstacle, prepare
from skshift._independence._features import Features, read_features
from skshift._independence._levels import levelwise, one_sided_level
from skshift._independence._predictors import (
    MAX_BUCKETS,
    Categories,
    Conditioner,
    Numbers,
    typical_deviation,
)
from skshift._independence._rows import RowIndex, WeightedRows
from skshift._independence._scores import Block, Scores, cross_scores
from skshift._independence._simes import PartialTest
from skshift._numerics import joint_codes

#: A categorical child has features for this many levels, and past that is also tested level by
#: level. More make a block of rare levels, where chi-squared fits less well
#: (benchmarks.calibration, "100 levels, child").
_MAX_LEVELS = 16
#: Products of two numeric parents are tested up to this many of them; bends and spreads along each
#: parent up to the second number of predictors; and slopes up to about the third number. Time grows
#: with the square of the scores (benchmarks.calibration, time), and a change left out goes unseen.
_PAIRED_PARENTS, _DETAILED_PARENTS, _MAX_SLOPES = 6, 12, 128
#: A parent's curve is bounded here before it multiplies a feature. More lets a few rows decide a
#: score (benchmarks.calibration, "long-tailed"); less costs power for "slope".
_MAX_CURVE = 3
#: The most rows that centre the parents' curves. It bounds only time.
_CENTRING_ROWS = 8192

#: For each role: its prior, and the kind of change it shows. Any priors keep the level. Raising one
#: moves power to it from the rest (benchmarks.calibration, power).
_ROLES = {
    "location": (0.17, "location"),
    "scale": (0.18, "scale"),
    "skew": (0.14, "shape"),
    "tails": (0.06, "shape"),
    "spike": (0.1, "shape"),
    "level": (0.6, "category mix"),
    "missing": (0.2, "missingness"),
}
#: The priors of changed slopes, changes in part of a parent's range, single levels, and each rarer
#: kind of change, on the same trade.
_SLOPES, _PARTS, _LEVELS, _MINOR = 0.3, 0.09, 0.1, 0.02
#: At this many degrees of freedom between clusters, the prior of a change in level is doubled. More
#: takes power from the other kinds (benchmarks.time_order, power, and benchmarks.few_groups).
_FEW_CLUSTERS = 30
#: A value this many typical deviations from the median is wild: 34 standard deviations, if normal.
#: Less would test the tails of skewed numbers twice; from about 400 on, the fits clip the values.
_WILD = 50
#: What the tests among wild values weigh, against the same tests among all rows. It costs that much
#: of the level where there are such values. ``benchmarks.wild_values`` measures both sides.
_WILD_SHARE = 0.2


class _FeatureLayout:
    """The child's features and their products with the parents, laid out in blocks.

    A number multiplies by its first curve, and a category by its indicators. Each of ``products``
    holds the position of a feature, then those of the curves that multiply it.
    """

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
        if predictors:
            # An odd stride meets both samples, even if their rows alternate.
            some = slice(0, len(weights), 1 + 2 * (len(weights) // _CENTRING_ROWS))
            self.centres = self._parents(some) @ weights[some, None] / weights[some].sum()
        self.products: list[tuple[int, ...]] = []
        self._lay_out()

    def _parents(self, index: RowIndex) -> Floats:
        curves = [
            each.curves(index, count).clip(-_MAX_CURVE, _MAX_CURVE)
            for each, count in zip(self.predictors, self.counts, strict=True)
        ]
        return np.concatenate(curves) - self.centres

    def _claim(self, products: Sequence[tuple[int, ...]]) -> list[int]:
        """Add products of a feature with curves of the parents, and return their positions."""
        start = self.size + len(self.products)
        self.products += products
        return list(range(start, start + len(products)))

    def _lay_out(self) -> None:
        leads, share = self.features.leads, 1 / max(len(self.predictors), 1)
        numbers, start = [], 0
        for predictor, count in zip(self.predictors, self.counts, strict=True):
            name = f"depends differently on {predictor.name!r}"
            curves = range(start, start + count)
            slopes = self._claim([(lead, curve) for lead in leads for curve in curves])
            self.blocks.append(Block(slopes, _SLOPES * share, "dependence", name))
            if len(self.predictors) <= _DETAILED_PARENTS:
                bends = []
                if isinstance(predictor, Numbers):
                    numbers.append(start)
                    bends = self._claim([(lead, start, start) for lead in leads])
                    self.blocks.append(Block(bends, _MINOR * share, "dependence", name))
                # A change within a range or a level of this parent shows a little in each.
                self.blocks.append(Block(leads + slopes + bends, _PARTS * share))
                spreads = [(k, curve) for k in self.features.having("scale") for curve in curves]
                self.blocks.append(Block(self._claim(spreads), _MINOR * share, "scale"))
            start += count
        if len(numbers) <= _PAIRED_PARENTS:
            pairs = [(leads[0], *pair) for pair in combinations(numbers, 2)]
            self.blocks.append(Block(self._claim(pairs), _MINOR))

    def read(self, index: RowIndex) -> Floats:
        own = self.features.read(index)
        if not self.products:
            return own
        parents = self._parents(index)
        features = np.empty((self.size + len(self.products), own.shape[1]))
        features[: self.size] = own
        for k, (feature, first, *more) in enumerate(self.products, start=self.size):
            np.multiply(own[feature], parents[first], out=features[k])
            for other in more:
                features[k] *= parents[other]
        return features


def _by_level(
    comparison: Comparison, features: Features, scores: Scores, rows: WeightedRows
) -> list[PartialTest]:
    """Look at each level of a child or a parent that has too many for the blocks.

    The terms are v u within a level of the child, or of the child and all the parents; and v u r,
    for r the first feature's residual, within a level of a parent. If the noise is even, a row's
    (v u)² is in proportion to its v.
    """
    child, basis = comparison.table.child, comparison.basis
    label, lead = scores.first_residuals
    terms = label * rows.weights
    expected = rows.weights * (rows.squared(terms).sum() / rows.weights.sum())
    found = []
    if child.is_categorical and child.n_levels > _MAX_LEVELS:
        result = levelwise(child.values, terms, expected, rows, scores.inflation)
        found.append(PartialTest(*result, _ROLES["level"][0], "category mix"))
    if child.is_categorical and basis.is_saturated and basis.factors:
        cells = joint_codes([basis.factors[0], child.values])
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
    """A level, a point mass or missingness that only one sample has."""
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


def _beyond_reach(comparison: Comparison, residuals: Floats) -> list[PartialTest]:
    """Residuals past all those of the other sample, which tell even when they are few."""
    table = comparison.table
    sides = residuals[table.is_new], residuals[~table.is_new]
    low = np.max([np.fmin.reduce(side) for side in sides])
    high = np.min([np.fmax.reduce(side) for side in sides])
    index = np.flatnonzero((residuals < low) | (residuals > high))
    if not len(index):
        return []
    tails = (residuals[index] > high).astype(np.intp)
    chances = comparison.propensity.chances[index]
    found = one_sided_level(tails, table.is_new[index], chances, table.rows.take(index), _MINOR)
    return [] if found is None else [found[0]]


def _among_wild_values(table: NodeRows, rng: np.random.Generator) -> list[PartialTest]:
    """Test the child's wild values on each side again, by themselves and on their own scale.

    Among all rows they count only as very large, so that a code cannot spoil a fit. But they may
    be a small, dear segment that carries most of a total. Rows chosen by the child's value alone
    keep an unchanged mechanism unchanged, and a constant code leaves nothing to test.

    ``usual_range`` finds only values that would drag a fit. A segment ten times dearer is inside
    it, yet already lies past the bound of the normal scores, where a change cannot show.
    """
    middle, deviation = typical_deviation(spread_sample(table.child.values))
    distances, found = table.child.values - middle, []
    for wild in (distances > _WILD * deviation, distances < -_WILD * deviation):
        if wild.any() and not (part := table.where(wild)).shortage():
            comparison = prepare(part, rng)
            if not isinstance(comparison, Obstacle):
                found += residual_evidence(comparison, child_features(comparison, rng), rng)
    return [replace(each, prior=_WILD_SHARE * each.prior) for each in found]


def _favouring_level(evidence: list[PartialTest], freedom: float) -> list[PartialTest]:
    """Among few clusters a small p-value is dear, so the likeliest change gets more prior."""
    factor = 1 + _FEW_CLUSTERS / max(freedom, 1)
    likeliest = ("location", "category mix")
    return [replace(e, prior=factor * e.prior) if e.kind in likeliest else e for e in evidence]


def child_features(comparison: Comparison, rng: np.random.Generator) -> Features:
    table = comparison.table
    return read_features(table.child, comparison.basis, table.rows, rng, _MAX_LEVELS)


def residual_evidence(
    comparison: Comparison, features: Features, rng: np.random.Generator
) -> list[PartialTest]:
    """Test each kind of change in the child's distribution, given its parents.

    Were the log odds of being new logit(e) + θ f for a feature f, the score for θ at 0 would be
    Σ w (S − e) f. Allowing for the fit of e replaces f by what least squares on the basis leaves
    of it, with weights v = w e (1 − e). The score is then Σ v u r, with u and r the residuals of
    (S − e) / (e (1 − e)) and of f. This is Rao's (1948) test for a term added to a logistic model.
    """
    table, propensity = comparison.table, comparison.propensity
    if not features.roles:
        return []
    variance = propensity.chances * (1 - propensity.chances)
    squares = None if table.rows.squares is None else table.rows.squares * variance**2
    rows = replace(table.rows, weights=table.rows.weights * variance, squares=squares)
    label = ((table.is_new - propensity.chances) / variance)[None]
    layout = _FeatureLayout(features, comparison.basis.predictors, rows.weights)
    basis = (features.basis | propensity.basis).extend(features.fitted + propensity.fitted)
    scores = cross_scores(
        lambda index: label[:, index],
        layout.read,
        basis,
        rows,
        rng,
        weighted_label=table.rows.is_weighted,
        cluster_agreement=features.cluster_agreement(table.rows, table.is_new),
    )
    evidence = scores.test(layout.blocks)
    if scores.clusters is not None:
        evidence = _favouring_level(evidence, scores.clusters.freedom)
    evidence += _by_level(comparison, features, scores, rows)
    evidence += _one_sided(comparison, features)
    if features.residuals is not None:
        evidence += _beyond_reach(comparison, features.residuals)
        evidence += _among_wild_values(table, rng)
    return evidence

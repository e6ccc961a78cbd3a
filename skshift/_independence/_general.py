"""A conditional independence test for any two columns, given any others."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from skshift._data import Column, Floats, Ints, TimeOrder
from skshift._independence._basis import CurveBasis, starting_basis
from skshift._independence._features import Features, read_features
from skshift._independence._kernel import kernel_pvalue
from skshift._independence._levels import levelwise
from skshift._independence._predictors import Conditioner, read_predictors
from skshift._independence._rows import WeightedRows, read_rows
from skshift._independence._scores import Block, cross_scores
from skshift._independence._simes import PartialTest, combine, with_excess
from skshift._numerics import Dependence, centred_scores, measure_dependence, time_blocks

#: A category has features for this many levels, and past that is also tested level by level. Two
#: categories give its square in scores, so more cost time and power (benchmarks.discovery, learn).
_MAX_LEVELS = 8
#: Rows times cached bases. It trades only memory for time.
_CACHED_CELLS = 1_000_000

#: Sets of roles that are tested together. Each set of one column is tested against each of the
#: other, with the product of their priors. Any priors keep the level; these spend most of it on the
#: means, at a cost in power for other dependences (benchmarks.discovery, learn).
_VIEWS = (
    (("location", "level"), 0.7),
    (("scale",), 0.15),
    (("location", "scale", "skew", "tails"), 0.15),
    (("spike", "missing"), 0.2),
)
#: The prior of a test level by level, on the same trade.
_LEVELWISE_PRIOR = 0.3
#: Dependence in time only raises a p-value, so one above this is left as it is. It saves time.
_BEYOND_DOUBT = 0.3


def _blocks(first: Features, second: Features) -> list[Block]:
    width = len(second.roles)
    blocks = []
    for first_roles, first_prior in _VIEWS:
        for second_roles, second_prior in _VIEWS:
            pairs = product(first.having(*first_roles), second.having(*second_roles))
            blocks.append(Block([i * width + k for i, k in pairs], first_prior * second_prior))
    return blocks


class IndependenceTester:
    """Tests among fixed columns, reusing the work on each column and each conditioning set.

    A result depends neither on the order of the arguments nor on which tests came before. The
    column ``label`` says which sample a row is from, and each sample may have a drift of its own.
    """

    def __init__(
        self,
        columns: Mapping[Hashable, Column],
        *,
        weights: Floats | None = None,
        groups: Ints | None = None,
        counts: Floats | None = None,
        order: TimeOrder | None = None,
        label: Hashable = None,
        test: str = "residual",
        seed: int,
    ) -> None:
        if test not in ("residual", "kci"):
            raise ValueError(f"test must be 'residual' or 'kci', not {test!r}.")
        n_rows = len(next(iter(columns.values())).values)
        weights = np.ones(n_rows) if weights is None else weights
        index = slice(None) if weights.all() else np.flatnonzero(weights)
        self._columns = {name: column.take(index) for name, column in columns.items()}
        self._rows = read_rows(
            weights[index],
            None if groups is None else groups[index],
            None if counts is None else counts[index],
        )
        self._order = None if order is None else order.take(index)
        self._label, self._test, self._seed = label, test, seed
        self._start_caches()

    def _start_caches(self) -> None:
        size = max(2, _CACHED_CELLS // len(self._rows))
        self._predictors = lru_cache(maxsize=None)(self._read_predictors)
        self._basis = lru_cache(maxsize=size)(self._read_basis)
        self._persists = lru_cache(maxsize=None)(self._read_persistence)
        self._features = lru_cache(maxsize=size)(self._read_features)

    def __getstate__(self) -> tuple:
        return self._columns, self._rows, self._order, self._label, self._test, self._seed

    def __setstate__(self, state: tuple) -> None:
        self._columns, self._rows, self._order, self._label, self._test, self._seed = state
        self._start_caches()

    def _read_predictors(self, name: Hashable) -> list[Conditioner]:
        return read_predictors(self._columns[name], self._rows)

    def _read_basis(self, given: tuple[Hashable, ...]) -> CurveBasis:
        return starting_basis(
            [each for name in given for each in self._predictors(name)], self._rows
        )

    def _read_features(self, name: Hashable, given: tuple[Hashable, ...]) -> Features:
        rng = np.random.default_rng(self._seed)
        return read_features(self._columns[name], self._basis(given), self._rows, rng, _MAX_LEVELS)

    def pvalue(self, a: Hashable, b: Hashable, given: Sequence[Hashable] = ()) -> float:
        """The p-value that the columns ``a`` and ``b`` are independent, given those named."""
        a, b = sorted((a, b), key=repr)
        names = tuple(sorted(given, key=repr))
        pvalue = self._pvalue(a, b, names, self._rows)
        if pvalue > _BEYOND_DOUBT or not all(self._persists(end, names) for end in (a, b)):
            return pvalue
        # The product of two independent series persists only if both do, and then less than either.
        dependence, rows = self._dependence(self._lead(a, names) * self._lead(b, names)), self._rows
        if self._order is None or not dependence.in_time:
            return pvalue
        count, excess = dependence.blocks()
        blocks = time_blocks(self._order, rows.weights, count)
        return self._pvalue(a, b, names, read_rows(rows.weights, blocks, rows.counts, excess))

    def _lead(self, name: Hashable, given: tuple[Hashable, ...]) -> Floats:
        features = self._features(name, given)
        return features.read(slice(None))[features.leads[0]]

    def _dependence(self, values: Floats) -> Dependence:
        assert self._order is not None
        rows = self._rows
        scores = centred_scores(values, rows.weights, self._order)[None]
        return measure_dependence(scores, rows.weights, rows.groups, self._order, None, rows.counts)

    def _read_persistence(self, name: Hashable, given: tuple[Hashable, ...]) -> bool:
        if self._order is None or not self._features(name, given).leads:
            return False
        return name == self._label or self._dependence(self._lead(name, given)).in_time

    def _pvalue(
        self, a: Hashable, b: Hashable, given: tuple[Hashable, ...], rows: WeightedRows
    ) -> float:
        if self._test == "residual":
            return combine(self._evidence(a, b, given, rows))
        first, second, *others = (self._columns[name] for name in (a, b, *given))
        pvalue = kernel_pvalue(
            first, second, others, weights=rows.weights, groups=rows.groups, seed=self._seed
        )
        return with_excess(pvalue, rows.excess)

    def _evidence(
        self, a: Hashable, b: Hashable, given: tuple[Hashable, ...], rows: WeightedRows
    ) -> list[PartialTest]:
        first, second = self._features(a, given), self._features(b, given)
        if not first.roles or not second.roles:
            return []
        basis = (first.basis | second.basis).extend(first.fitted + second.fitted)
        rng = np.random.default_rng(self._seed)
        agreement = max(first.cluster_agreement(rows), second.cluster_agreement(rows))
        scores = cross_scores(
            first.read, second.read, basis, rows, rng, cluster_agreement=agreement
        )
        evidence = scores.test(_blocks(first, second))
        # Each column's first residual, within each level of the other column.
        for name, lead in zip((b, a), scores.first_residuals, strict=True):
            column = self._columns[name]
            if column.n_levels > _MAX_LEVELS:
                expected = rows.squared(rows.weights) * np.average(lead**2, weights=rows.weights)
                terms = lead * rows.weights
                result = levelwise(column.values, terms, expected, rows, scores.inflation)
                evidence.append(PartialTest(*result, _LEVELWISE_PRIOR))
        return evidence

"""A table as a source of independence tests, with the sample label as one more column."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import pandas as pd

from skshift._data import (
    Bools,
    Column,
    Floats,
    Ints,
    Samples,
    TimeOrder,
    Times,
    as_names,
    named_columns,
    read_columns,
    read_design,
    read_records,
    read_samples,
    refuse_blind_test,
    without_time,
)
from skshift._independence import IndependenceTester
from skshift._learners import fit_identity
from skshift._numerics import commonest_first
from skshift._types import ColumnLike, NamesLike
from skshift.discovery._screen import LinearScreen

#: With fewer rows the user is warned, and a half of the table is not tested by itself. Smaller
#: halves would take level from the others and have little power (benchmarks.discovery, learn).
_FEW_ROWS = 50
#: Bins that rank the sets to try, and halve a column for the local tests. More are noisier, and
#: fewer miss bent dependences; either shows as extra edges (the same benchmark).
_BINS = 6
#: Half of the rows is tested if the screen's z-score there is above this. Lower costs time, and
#: higher loses edges whose sign varies (benchmarks.discovery, learn).
_SUSPECT = 1.5
#: Associations that agree to this many decimals are tied, so that rounding errors set no order.
_DECIMALS = 10


class _Extra(Enum):
    LABEL = "sample label"


#: The sample label's name, which no column can have.
LABEL = _Extra.LABEL


@dataclass(frozen=True, eq=False)
class EdgeTests:
    """Tests among `columns`, each given the sample label if there is one.

    The label is a root, so conditioning on it opens no path; it closes those by which a shift
    in two columns would pass for an edge between them.
    """

    columns: Mapping[Hashable, Column]
    is_new: Bools | None
    weights: Floats
    groups: Ints | None
    test: str
    seed: int
    order: TimeOrder | None = None
    counts: Floats | None = None

    @classmethod
    def of_samples(
        cls, columns: Mapping[Hashable, Column], samples: Samples | None, test: str, seed: int
    ) -> "EdgeTests":
        if samples is None:
            n_rows = len(next(iter(columns.values())).values)
            return cls(columns, None, np.ones(n_rows), None, test, seed)
        is_new = samples.is_new if samples.is_new.any() else None
        weights, groups = samples.weights, samples.groups
        return cls(columns, is_new, weights, groups, test, seed, samples.order, samples.counts)

    def pvalue(self, a: Hashable, b: Hashable, given: Iterable[Hashable] = ()) -> float:
        """Return the p-value of independence: exactly 1 if `given` leaves either no freedom."""
        given = tuple(sorted(given, key=repr))
        if any(self._has_formula(end, given) for end in (a, b) if end is not LABEL):
            return 1.0
        label = [] if self.is_new is None or LABEL in (a, b) else [LABEL]
        return self._tester.pvalue(a, b, [*given, *label])

    def dependence(self, a: Hashable, b: Hashable, given: Iterable[Hashable] = ()) -> float:
        """A quick z-score of what ``pvalue`` would test."""
        label = [] if self.is_new is None or LABEL in (a, b) else [LABEL]
        return self._screen.dependence(a, b, [*label, *sorted(given, key=repr)])

    def local_pvalue(self, a: Hashable, b: Hashable, given: Sequence[Hashable]) -> float:
        """Test within each sample, and within the two halves of each given column.

        This finds a dependence whose sign varies, so that it cancels over all the rows. The
        p-value is the least of m, times m (Bonferroni).
        """
        halves = self._halves(a, b, given)
        return min([1.0, *(len(halves) * half.pvalue(a, b, given) for half in halves)])

    def depends_locally(
        self, a: Hashable, b: Hashable, given: Sequence[Hashable], alpha: float
    ) -> bool:
        """Whether that p-value is at most ``alpha``, by the halves that the screen suspects."""
        halves = self._halves(a, b, given)
        scores = np.array([half.dependence(a, b, given) for half in halves])
        suspects = (halves[k] for k in np.argsort(-scores, kind="stable") if scores[k] > _SUSPECT)
        return any(len(halves) * half.pvalue(a, b, given) <= alpha for half in suspects)

    def _halves(self, a: Hashable, b: Hashable, given: Sequence[Hashable]) -> list["EdgeTests"]:
        """None for the kernel test, which finds such a dependence by itself."""
        if self.test == "kci":
            return []
        masks = [self._upper_half(name) for name in given]
        if self.is_new is not None and LABEL not in (a, b):
            masks.append(self.is_new)
        halves = (np.flatnonzero(half & (self.weights > 0)) for m in masks for half in (m, ~m))
        return [self._take(rows, (a, b, *given)) for rows in halves if len(rows) >= _FEW_ROWS]

    def is_fixed(self, name: Hashable, given: Iterable[Hashable]) -> bool:
        """Whether `given` determines the column: only then is it independent of itself."""
        return name is not LABEL and self.pvalue(name, name, given) == 1

    def association(self, a: Hashable, b: Hashable) -> float:
        """Rank pairs cheaply, also where p-values underflow: chi-squared a row, in coarse bins.

        For counts n and their margins, χ² / rows = Σ nᵢⱼ² / (nᵢ nⱼ) − 1.
        """
        cells = self._bins[a] * (_BINS + 1) + self._bins[b]
        table = np.bincount(cells, self.counts, (_BINS + 1) ** 2).reshape(_BINS + 1, -1)
        margins = np.outer(table.sum(axis=1), table.sum(axis=0))
        return round(float((table**2.0 / np.maximum(margins, 1)).sum()) - 1, _DECIMALS)

    def thinned(self, share: float) -> "EdgeTests":
        """The same tests on a random share of the rows."""
        used = np.flatnonzero(self.weights)
        rows = np.random.default_rng(self.seed).permutation(used)[: int(share * len(used)) + 1]
        return self._take(rows, self.columns)

    def warn_if_few_rows(self, stacklevel: int) -> None:
        if (n_rows := np.count_nonzero(self.weights)) < _FEW_ROWS:
            warnings.warn(
                f"{n_rows} rows are too few to reveal most dependences, so a missing edge says "
                "little. Give a graph from what you know, such as CausalGraph.from_tiers.",
                stacklevel=stacklevel,
            )

    def _take(self, rows: Ints, names: Iterable[Hashable]) -> "EdgeTests":
        is_new = None if self.is_new is None else self.is_new[rows]
        groups = None if self.groups is None else self.groups[rows]
        columns = {name: self.columns[name].take(rows) for name in names if name is not LABEL}
        order = None if self.order is None else self.order.take(rows)
        weights, counts = self.weights[rows], None if self.counts is None else self.counts[rows]
        return EdgeTests(columns, is_new, weights, groups, self.test, self.seed, order, counts)

    def _upper_half(self, name: Hashable) -> Bools:
        bins = self._bins[name]
        return bins % 2 == 1 if self.columns[name].is_categorical else bins >= _BINS // 2

    def _has_formula(self, name: Hashable, given: tuple[Hashable, ...]) -> bool:
        if (name, given) not in self._formulas:
            column, others = self.columns[name], [self.columns[other] for other in given]
            used = self.weights > 0
            identity, holds = fit_identity(column, others, used), False
            if identity is not None:
                agrees = identity.expected(column, others) == column.values
                holds = bool(agrees[used & ~column.missing].all())
            self._formulas[name, given] = holds
        return self._formulas[name, given]

    @cached_property
    def _formulas(self) -> dict[Hashable, bool]:
        return {}

    def _with_label(self) -> dict[Hashable, Column]:
        columns = dict(self.columns)
        if self.is_new is not None:
            columns[LABEL] = Column(LABEL.value, self.is_new.astype(np.intp), (False, True))
        return columns

    @cached_property
    def _screen(self) -> LinearScreen:
        return LinearScreen.of(self._with_label(), self.weights, self.counts)

    @cached_property
    def _tester(self) -> IndependenceTester:
        return IndependenceTester(
            self._with_label(),
            weights=self.weights,
            groups=self.groups,
            counts=self.counts,
            order=self.order,
            label=LABEL,
            test=self.test,
            seed=self.seed,
        )

    @cached_property
    def _bins(self) -> dict[Hashable, Ints]:
        return {name: _bin(column) for name, column in self.columns.items()}


def _bin(column: Column) -> Ints:
    """Quantile bins and one for missing, or the commonest levels and one for the rest."""
    if column.is_categorical:
        commonest = commonest_first(column.values)[:_BINS]
        bins = np.full(column.n_levels, _BINS)
        bins[commonest] = np.arange(len(commonest))
        return bins[column.values]
    # Mean ranks, unlike ``quantile_bins``, keep a bin's number in step with its place among the
    # rows when there are ties, which ``_upper_half`` needs.
    ranks = pd.Series(column.values).rank(pct=True).to_numpy()
    return np.where(column.missing, _BINS, np.ceil(ranks * _BINS) - 1).astype(np.intp)


def read_tests(
    frame: pd.DataFrame,
    names: Sequence[Hashable],
    y: ColumnLike | None,
    *,
    domain: Hashable | None,
    reference: Hashable | None,
    categorical: NamesLike | None,
    sample_weight: ColumnLike | None,
    groups: ColumnLike | None,
    counts: ColumnLike | None,
    time: Hashable | None,
    test: str,
    seed: int,
    has_graph: bool,
) -> tuple[EdgeTests, Times]:
    """Read the named columns as one sample, or as two if `y` or `domain` gives a label."""
    if test not in ("residual", "kci"):
        raise ValueError(f"test must be 'residual' or 'kci'; got {test!r}.")
    if y is not None or domain is not None:
        samples = read_samples(frame, y, domain, reference, sample_weight, groups, counts)
    elif reference is not None:
        raise ValueError("reference names a sample, but neither y nor domain gives the labels.")
    elif not len(frame):
        raise ValueError("X is empty: it has no rows.")
    else:
        one_sample = np.zeros(len(frame), dtype=bool)
        samples = read_design(frame, one_sample, (0, 1), sample_weight, groups, counts)
    if not has_graph:
        design = named_columns(frame, sample_weight, groups, counts)
        names = [name for name in names if name not in design]
    frame, samples, times = read_records(frame, samples, time, names, seed)
    refuse_blind_test(test, samples)
    names = names if has_graph else without_time(names, time, samples.order)
    is_new = samples.is_new if samples.is_new.any() else None
    columns = read_columns(frame, names, as_names(categorical), is_new)
    return EdgeTests.of_samples(columns, samples, test, seed), times

"""Each column as a few bounded numbers a row, so that many columns can be compared at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from skshift._data import Column, Floats, Ints, Name, Names, Profile, sorted_sample
from skshift._numerics import orthonormaliser

#: The commonest levels get an indicator each, if they have so many rows. More see a change in rarer
#: levels, at a cost in time that grows with their square (benchmarks.features --speed).
_MAX_LEVELS, _LEVEL_ROWS = 12, 10
#: A number with no more values than this is read as a category, as it may well hold codes.
_FEW_VALUES = 7
#: Normal scores are bounded here, and bend at these points. More bends follow a sharper shift, and
#: cost power against a smooth one (benchmarks.features).
_BOUND, _BENDS = 3.0, np.array([-1.0, 0.0, 1.0])
#: The rows on which a column's terms are made uncorrelated. It bounds only time.
_FITTING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class TermEncoder:
    """From one column's values to its terms, which are uncorrelated with variance 1.

    The first ``n_leads`` say where a value lies: its normal score, and whether it is one of the
    ``states`` (a level, a point mass, missing). The others give that score its curves.
    """

    states: NDArray[Any]
    knots: Floats
    scores: Floats
    centres: Floats
    matrix: Floats
    n_leads: int

    @classmethod
    def of(cls, column: Column) -> "TermEncoder":
        values = column.values
        knots, counts = np.empty(0), np.empty(0, dtype=np.intp)
        if not column.is_categorical:
            knots, counts = np.unique(sorted_sample(values), return_counts=True)
        if len(knots) > _FEW_VALUES:
            states = np.array([np.nan, *Profile.of(values).atoms])
            scores = ndtri((np.cumsum(counts) - counts / 2) / counts.sum()).clip(-_BOUND, _BOUND)
        else:
            states, first, counts = np.unique(values, return_index=True, return_counts=True)
            states = states[np.lexsort([first, -counts])[:_MAX_LEVELS]]
            knots = scores = np.empty(0)
        states = states[_indicators(values, states).sum(axis=1) >= _LEVEL_ROWS]

        terms = _raw_terms(values[:: 1 + len(values) // _FITTING_ROWS], states, knots, scores)
        centres = terms.mean(axis=1, keepdims=True)
        matrix = orthonormaliser(terms - centres) if len(terms) else np.empty((0, 0))
        is_lead = ~matrix[:, len(states) + bool(len(knots)) :].any(axis=1)
        return cls(states, knots, scores, centres, matrix, int(is_lead.sum()))

    def __call__(self, values: NDArray[Any]) -> Floats:
        terms = _raw_terms(values, self.states, self.knots, self.scores)
        return self.matrix @ (terms - self.centres)


def _indicators(values: NDArray[Any], states: NDArray[Any]) -> Floats:
    return 1.0 * ((values == states[:, None]) | (np.isnan(states)[:, None] & np.isnan(values)))


def _raw_terms(values: NDArray[Any], states: NDArray[Any], knots: Floats, scores: Floats) -> Floats:
    indicators = _indicators(values, states)
    if not len(knots):
        return indicators
    normal = np.nan_to_num(np.interp(values, knots, scores))
    # The value itself is one more curve, as totals and many effects are linear in it.
    low, middle, high = np.interp([-_BOUND, 0, _BOUND], scores, knots)
    plain = np.nan_to_num(values.clip(low, high) - middle) / ((high - low) or 1.0)
    return np.vstack([normal, indicators, plain, np.maximum(normal - _BENDS[:, None], 0)])


@dataclass(frozen=True, eq=False)
class ColumnTerms:
    """The terms of several columns, stacked: ``values`` is terms by rows."""

    encoders: Mapping[Name, TermEncoder]
    values: Floats

    @classmethod
    def of(cls, columns: Iterable[Column]) -> "ColumnTerms":
        columns = list(columns)
        encoders = {column.name: TermEncoder.of(column) for column in columns}
        return cls(encoders, np.vstack([encoders[c.name](c.values) for c in columns]))

    @property
    def names(self) -> Names:
        return tuple(self.encoders)

    @cached_property
    def _starts(self) -> dict[Name, int]:
        sizes = [len(encoder.matrix) for encoder in self.encoders.values()]
        return dict(zip(self.encoders, np.cumsum([0, *sizes[:-1]]).tolist(), strict=True))

    def places(self, names: Iterable[Name], leads: bool = False) -> Ints:
        """The positions of these columns' terms, or of their leading ones alone."""
        found: list[int] = []
        for name in names:
            encoder, start = self.encoders[name], self._starts[name]
            found += range(start, start + (encoder.n_leads if leads else len(encoder.matrix)))
        return np.array(found, dtype=np.intp)

    def take(self, names: Iterable[Name], leads: bool = False) -> Floats:
        return self.values[self.places(names, leads)]

    def owners(self, names: Iterable[Name], leads: bool = False) -> Ints:
        """For each of those terms, its column's position among ``names``."""
        sizes = [len(self.places([name], leads)) for name in names]
        return np.repeat(np.arange(len(sizes)), sizes)

"""The cells' levels as the search sees them, and the sums by which it ranks segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import renumber, totals_by
from skshift._segments._evidence import moderated
from skshift._segments._space import Segment, Space
from skshift._types import Verbose

#: The first pass cuts a number into so many ranges. More would each hold less of a wide segment.
_COARSE_RANGES = 3
#: Past this gain, which is over any price, gains grow as t² / 2. Student's logarithm would prefer a
#: wide segment to an exact one where the change is huge.
_CERTAIN = 25.0
#: A share of the information this near to 1 is all of it, and a variance that is this share of the
#: whole is none, but for rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class LevelGrid:
    """The cells' levels, with a number's bins also in a few ``ranges`` for the first pass."""

    space: Space
    codes: Sequence[Ints]
    n_jobs: int | None = None
    verbose: Verbose = False

    @cached_property
    def ranges(self) -> list[Ints]:
        """For each column, the coarse level of each of its levels, and last their number."""
        found = []
        for dimension in self.space.dimensions:
            levels: Ints = np.arange(dimension.n_levels + 1)
            n = dimension.n_ordered
            if not dimension.is_nominal:
                levels = renumber(np.where(levels < n, levels * _COARSE_RANGES // n, levels))
            found.append(levels.astype(np.min_scalar_type(levels.max())))
        return found

    @cached_property
    def coarse(self) -> list[Ints]:
        return [levels.take(codes) for levels, codes in zip(self.ranges, self.codes, strict=True)]

    def levels_around(self, column: int, cell: int) -> tuple[int, ...]:
        """The levels that share a cell's coarse level."""
        return tuple(np.flatnonzero(self.ranges[column] == self.coarse[column][cell]).tolist())

    def margin(self, columns: Sequence[int], cells: Ints | slice = slice(None)) -> Ints:
        """A code for each cell's coarse levels in these columns. Some codes may go unused."""
        first, *others = columns
        joint: Ints = self.coarse[first][cells].astype(np.intp)
        size = int(self.ranges[first][-1]) + 1
        for k in others:
            n_levels = int(self.ranges[k][-1]) + 1
            joint *= n_levels
            joint += self.coarse[k][cells]
            size *= n_levels
            if size > max(len(joint), 1_000):
                joint = renumber(joint)
                size = int(joint.max()) + 1
        return joint

    def siblings(self, segment: Segment) -> Ints:
        """Number the coarse levels of a segment's columns."""
        return renumber(self.margin([column for column, _ in segment]))


def sums_by(codes: Ints, terms: Floats, size: int = 0) -> Floats:
    codes = codes.astype(np.intp, copy=False)
    return np.array([totals_by(codes, term, size) for term in terms])


@dataclass(frozen=True, eq=False)
class Tally:
    """What adds up over a segment's cells to tell its gain, as the rows of ``terms``.

    They are the score, its information, and its variance V by the model. Where a few records could
    make a segment look good, two more follow: the variance that the cell shows, and V² over the
    degrees of freedom of that. The model is then worth ``prior`` of them. With a ``sign``, only
    scores of that sign gain anything.
    """

    terms: Floats
    prior: float
    sign: float = 0.0

    @cached_property
    def _totals(self) -> Floats:
        return self.terms.sum(axis=1)

    def gains(self, sums: Floats) -> Floats:
        """The log likelihood ratio t² / 2, or (ν / 2) log(1 + t² / ν), of each column of ``sums``.

        This is the test of ``_evidence``, as far as sums can give it. With the share p of the
        information inside, the inside counts by 1 − p and the outside by −p.
        """
        score, information, modelled = sums[:3]
        whole_score, whole_information, whole_variance = self._totals[:3]
        share = information / (whole_information or 1.0)
        score = (score - share * whole_score) * (share < 1 - np.sqrt(_ROUNDING))
        if self.sign:
            score = np.maximum(self.sign * score, 0)
        outside = share**2 * np.abs(whole_variance - modelled) + _ROUNDING * whole_variance + 1e-200
        if len(sums) == 3:
            return score**2 / (2 * ((1 - share) ** 2 * modelled + outside))
        own, squares = sums[3:]
        counts = np.maximum(modelled**2 / (np.abs(squares) + 1e-300), 1)
        # The segment's own change is no part of its noise.
        own = (own - score**2 / counts) * counts / np.maximum(counts - 1, 1)
        variance = (1 - share) ** 2 * moderated(modelled, own, counts - 1, self.prior) + outside
        freedom = counts - 1 + self.prior
        squared = score**2 / np.abs(variance)
        certain = np.minimum(squared, freedom * np.expm1(2 * _CERTAIN / freedom))
        return (freedom * np.log1p(certain / freedom) + squared - certain) / 2

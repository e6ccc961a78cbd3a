"""What groups, or blocks of time, add to the variance of a segment's sum of scores.

Two things show it. The segment's own groups do, but on few degrees of freedom, and among thousands
of segments some would look calm by chance. Its *siblings*, the other levels of the same columns, do
so more steadily, if each group gives each level a random effect with one variance τ².
"""

from dataclasses import dataclass, field

import numpy as np

from skshift._data import Bools, Floats, Ints, Samples
from skshift._numerics import (
    INDEPENDENT,
    Dependence,
    dependence_of,
    effective_count,
    estimate_by_design,
    in_blocks,
    joint_codes,
    totals_by,
)
from skshift._segments._cells import quotient
from skshift._segments._evidence import Verdict, moderated
from skshift._segments._fit import ChangeFit
from skshift._segments._grid import LevelGrid
from skshift._segments._layout import cell_levels
from skshift._segments._space import Segment, members

#: The siblings count as at most so many degrees of freedom beside the segment's own. With more, a
#: segment that is unlike them would be reported too often.
_MOST_BORROWED = 10.0
#: With fewer siblings than this, the segment is counted among them.
_MIN_SIBLINGS = 3
#: A segment's own groups bound its variance, at their estimate plus so many of its standard errors.
#: Groups that are in both samples can thus lower it.
_CAUTION = 5.0


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """What each row adds to its cell's score beyond some ``means``."""

    fit: ChangeFit
    means: Floats

    def _by_row(self, values: Floats) -> Floats:
        table = self.fit.table
        return values.take(table.layout.atoms(table.ledger.samples))

    def _loads(self) -> Floats:
        return quotient(self.fit.contrasts * np.array([[-1], [1]]), self.fit.table.units)

    def scores(self, coefficients: Floats | float) -> Floats:
        ledger = self.fit.table.ledger
        scores = ledger.amounts - ledger.units * self._by_row(self.means)
        scores *= self._by_row(coefficients * self._loads())
        return scores

    def centred(self, coefficients: Floats) -> Floats:
        """Scores that add up to 0 in each sample."""
        samples = self.fit.table.ledger.samples
        return _centred(self.scores(coefficients), samples.weights, 1 * samples.is_new)

    def sizes(self) -> Floats:
        """How far a random effect of 1, on the scale of the even change, moves each row's score."""
        table, loads = self.fit.table, np.abs(self._loads())
        if table.arrivals:
            return table.ledger.amounts * self._by_row(loads)
        effects = 1.0 if self.fit.shifts[0] else np.abs(self.means)
        return table.ledger.units * self._by_row(loads * effects)


def _centred(scores: Floats, sizes: Floats, codes: Ints) -> Floats:
    return scores - sizes * quotient(totals_by(codes, scores), totals_by(codes, sizes)).take(codes)


def _contrasted(squares: Floats, shares: Floats) -> float:
    """Σₖ var(xₖ − pₖ Σ x), for independent xₖ with these variances and the ``shares`` p."""
    return float(squares @ (1 - 2 * shares) + squares.sum() * (shares @ shares))


def _sibling_variance(
    scores: Floats, sizes: Floats, levels: Ints, samples: Samples
) -> tuple[float, float]:
    """τ² by the method of moments, and its degrees of freedom. Rows without a size are left out.

    Each level's sums by group are contrasted with the group's, as the segment's are, so that what
    a group does to all levels cancels.
    """
    assert samples.groups is not None
    atoms = 2 * levels + samples.is_new
    pairs = joint_codes([samples.groups, atoms])
    groups, pair_atoms = cell_levels([samples.groups, atoms], pairs)
    masses, pair_levels = totals_by(pairs, sizes), pair_atoms // 2
    # Centring a level in each sample takes this share of a pair's variance.
    left = 1 - quotient(masses, totals_by(pair_atoms, masses).take(pair_atoms))
    left[left < 1e-9] = 0.0
    scores = _centred(scores * (sizes > 0), sizes, atoms) * quotient(1.0, np.sqrt(left)).take(pairs)
    masses *= left > 0
    if not masses.any():
        return 0.0, 0.0
    sums, shares = totals_by(pairs, scores), totals_by(pair_levels, masses) / masses.sum()
    by_group = totals_by(groups, sums)
    seen = sums @ (sums - 2 * shares.take(pair_levels) * by_group.take(groups))
    seen += (shares @ shares) * (by_group @ by_group)
    of_rows = totals_by(levels, scores**2 / (1 if samples.counts is None else samples.counts))
    loading = _contrasted(totals_by(pair_levels, masses**2), shares)
    if loading <= 1e-9 * (masses @ masses):
        return 0.0, 0.0
    freedom = (left @ masses**2) ** 2 / (left @ masses**4) * (1 - shares @ shares)
    return max(seen - _contrasted(of_rows, shares), 0) / loading, float(freedom)


def _has_several_groups(samples: Samples) -> bool:
    assert samples.groups is not None
    return all(np.ptp(samples.groups[samples.is_new == sample]) for sample in (0, 1))


def _by_groups(
    verdict: Verdict,
    rows: ScoredRows,
    coefficients: Floats,
    inside: Bools,
    siblings: Ints,
    samples: Samples,
) -> Verdict:
    """Only the excess over the ``verdict`` of independent records rests on the groups' few degrees
    of freedom. Where a sample is one group, the segment's own groups are not heard."""
    assert samples.groups is not None
    table = rows.fit.table
    cells, scores = table.layout.cells, rows.centred(coefficients)
    sizes, levels = rows.sizes(), (2 * siblings + inside).take(cells)
    # A segment's change may have begun in its own old groups, so others speak for it if they can.
    heard = ~inside if len(np.unique(siblings[~inside])) >= _MIN_SIBLINGS else np.ones_like(inside)
    spread, pooled = _sibling_variance(rows.scores(1.0), sizes * heard.take(cells), levels, samples)
    prior = min(pooled, _MOST_BORROWED)
    pairs, moves = joint_codes([samples.groups, levels]), sizes * coefficients.take(cells)
    loading = float(np.sum(totals_by(pairs, moves) ** 2))
    variance = verdict.variance + samples.excess * spread * loading
    freedom = prior
    # The segment's old and new means use up two of its groups, and hide their share of the noise.
    count = effective_count(totals_by(samples.groups, moves * inside.take(cells)) ** 2)
    if count > 3 and _has_several_groups(samples) and not table.layout.lacks_repeats:
        estimate = estimate_by_design(np.zeros(1), scores[None], samples, INDEPENDENT)
        own, own_freedom = estimate.variances[0], min(estimate.freedom[0], count - 2)
        own *= max(count / (count - 2) * (1 - 2 / len(np.unique(samples.groups))), 1)
        bound = own * (1 + _CAUTION * np.sqrt(2 / own_freedom)) * (1 + _CAUTION**2 / own_freedom)
        variance = float(np.minimum(moderated(variance, own, own_freedom, prior), bound))
        freedom = prior + own_freedom
    if variance <= verdict.variance:
        return Verdict(verdict.total, variance, verdict.freedom)
    excess = 1 - verdict.variance / variance
    freedom = 1 / (excess**2 / max(freedom, 1) + (1 - excess) ** 2 / max(verdict.freedom, 1))
    return Verdict(verdict.total, variance, freedom)


@dataclass(frozen=True, eq=False)
class Clusters:
    """Judges segments under groups and time. It measures each one's dependence in time once."""

    grid: LevelGrid
    _dependences: dict[Segment, Dependence] = field(default_factory=dict)

    def judge(
        self, verdict: Verdict, rows: ScoredRows, coefficients: Floats, segment: Segment
    ) -> Verdict:
        """Revise the ``verdict`` on Σ q s, for these ``coefficients`` q."""
        samples = rows.fit.table.ledger.samples
        if samples.order is not None:
            if segment not in self._dependences:
                self._dependences[segment] = dependence_of(rows.centred(coefficients), samples)
            samples = in_blocks(samples, self._dependences[segment])
        if samples.groups is None or not verdict.variance > 0:
            return verdict
        inside, siblings = members(segment, self.grid.codes), self.grid.siblings(segment)
        return _by_groups(verdict, rows, coefficients, inside, siblings, samples)

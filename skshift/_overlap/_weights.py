"""How far two samples share the values of a node's parents: the one policy for attributions.

Each row has a chance e of being new, given the parents, were the samples equally large. Weighting
old rows by e and new rows by 1 − e makes both samples look like the rows that they share, and no
weight exceeds 1 however far apart they lie (Li, Morgan and Zaslavsky, 2018, "Balancing covariates
via propensity score weighting"). As overlap fades, fewer rows carry a comparison and its interval
widens, until none do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import GOLDEN, Bools, Column, Floats, Ints, Name
from skshift._learners import Predictor, fit_linear
from skshift._numerics import Cells, FoldedRows, effective_count, totals_by
from skshift._overlap._chance import fit_chance
from skshift._overlap._support import beyond_reach, comparable_rows, one_sided, stranded

#: The chance is fitted on at most this many rows, as its error only multiplies a mechanism's.
_FITTING_ROWS = 30_000
#: A comparison needs this many shared rows or groups, in effect, or half of all in each sample.
#: Fewer cannot measure their own error; more would withhold intervals (benchmarks.awkward).
_LEAST_SHARED = 5
#: An answer is marked as extrapolated if more than this share of a sample is stranded. It changes
#: no value. Less would mark the last few rows of every long tail.
_MARKED_SHARE = 0.01
#: Where 4 × mean e (1 − e) is below this, as after a shift of 1.3 sd, separate fits extrapolate.
#: One fit to both samples is then more accurate ("partial_overlap" in benchmarks.awkward).
_CLOSE = 0.7


@dataclass(frozen=True, eq=False)
class Overlap:
    """What two samples share of some parents. Arrays have one entry for each row.

    Attributes
    ----------
    chance : predictor
        The chance e of being new, at any values of the parents.
    contrast : array
        Label − e, times the row's weight.
    can_compare : bool
        Whether enough rows, or groups, are shared for a comparison to measure its own error.
    borrowed : array of bool
        Rows with a level or a cell that the other sample lacks, or a number beyond its reach.
    is_partial : bool
        Whether a mechanism fitted on one sample alone would have to extrapolate.
    is_stranded : bool
        Whether a notable share of a sample lies where the other has no rows near.
    column : name
        The parent in which the samples lie furthest apart.
    """

    chance: Predictor
    contrast: Floats
    can_compare: bool
    borrowed: Bools
    is_partial: bool
    is_stranded: bool
    column: Name


def unpinned(parent: Column, is_new: Bools, width: float) -> Column:
    """Spread out a number that is constant in one sample, and on both sides of that in the other.

    Its one value would otherwise count as a point mass that tells the samples apart, although the
    other sample has rows near it. ``width`` is relative to that sample's standard deviation.
    """
    if parent.is_categorical:
        return parent
    for pinned in (~is_new, is_new):
        own, other = (parent.values[rows & ~parent.missing] for rows in (pinned, ~pinned))
        if not len(own) or np.ptp(own):
            continue
        below, at, above = (np.count_nonzero(np.sign(other - own[0]) == s) for s in (-1, 0, 1))
        if at < _LEAST_SHARED <= min(below, above):
            offsets = np.cumsum(pinned) * GOLDEN % 1 - 0.5
            return parent.with_values(parent.values + pinned * offsets * width * other.std())
    return parent


def _states(parent: Column, is_new: Bools) -> np.ndarray:
    """A category's codes; for a number, 0 if near, 1 if missing, and more if beyond reach."""
    if parent.is_categorical:
        return parent.values
    return parent.missing + (2 + is_new) * beyond_reach(parent.values, is_new)


def _chance(parents: Sequence[Column], is_new: Bools, rows: FoldedRows, linear: bool) -> Predictor:
    if linear:
        return fit_linear(parents, is_new.astype(float), rows).predictor
    # Cells are counted on all rows, as thinning would lose the rare ones.
    some = slice(None) if Cells.of(parents, 1.0 * is_new) else rows.thinned(_FITTING_ROWS)
    return fit_chance([p.take(some) for p in parents], is_new[some], rows.take(some)).predictor


def _separation(parent: Column, states: Ints, is_new: Bools) -> tuple[int, float]:
    """The stranded rows; and the total variation distance, over levels or over ten equal bins."""
    codes = parent.values
    if not parent.is_categorical:
        edges = np.sort(codes)[np.arange(1, 10) * len(codes) // 10]
        codes = np.searchsorted(edges, codes) + np.searchsorted(edges, codes, "right")
    gaps = np.bincount(codes, np.where(is_new, 1 / is_new.sum(), -1 / (~is_new).sum()))
    return int(stranded(states, is_new).sum()), float(np.abs(gaps).sum() / 2)


def _can_compare(shared: Floats, weights: Floats, units: Ints, is_new: Bools) -> bool:
    """Whether the ``shared`` weights rest on enough independent units in each sample."""
    for sample in (~is_new, is_new):
        n_shared, n_all = (
            effective_count(totals_by(units[sample], each[sample])) for each in (shared, weights)
        )
        if n_shared < min(_LEAST_SHARED, n_all / 2):
            return False
    return True


def measure_overlap(
    parents: Sequence[Column], is_new: Bools, rows: FoldedRows, units: Ints, linear: bool
) -> Overlap:
    """``units`` are the rows' groups, or the rows themselves.

    With ``linear``, e is a linear fit of the label, which may leave [0, 1]. Its contrast then
    compares two linear mechanisms as their own fits would, without overlap.
    """
    # 1. The chance of being new, were the samples equally large.
    share = rows.mean(1.0 * is_new)
    rows = replace(rows, weights=rows.weights / np.where(is_new, 2 * share, 2 * (1 - share)))
    # Rows near a constant stand in for it, within a kernel's usual width of 2 sd × n^(−1/5).
    spread = [unpinned(p, is_new, 0 if linear else 2 * len(rows) ** -0.2) for p in parents]
    chance = _chance(spread, is_new, rows, linear)
    departures = is_new - chance.predict([parent.values[None] for parent in spread])[0]
    contrast = rows.weights * departures
    closeness = 4 * rows.mean(departures * is_new)  # estimates 4 × mean e (1 − e)

    # 2. The rows that the other sample cannot speak for.
    states = [_states(parent, is_new) for parent in parents]
    separations = [_separation(p, s, is_new) for p, s in zip(parents, states, strict=True)]
    far = [s >= 2 for s, p in zip(states, parents, strict=True) if not p.is_categorical]
    if (cells := Cells.of(parents, 1.0 * is_new)) is not None:
        states.append(cells.of_rows(parents, len(rows)))
    apart = np.any([stranded(each, is_new) for each in states], axis=0)
    # Lending fewer rows as they are leaves out a share of the change smaller than its error.
    many = apart.sum() > np.sqrt(len(rows))

    shared = np.abs(contrast) * comparable_rows(spread, is_new)[0]
    return Overlap(
        chance=chance,
        contrast=contrast,
        can_compare=_can_compare(shared, rows.weights, units, is_new),
        borrowed=np.any([one_sided(each, is_new) for each in states], axis=0),
        is_partial=bool(many or (cells is None and (closeness < _CLOSE or np.any(far)))),
        is_stranded=max(apart[sample].mean() for sample in (~is_new, is_new)) > _MARKED_SHARE,
        column=parents[separations.index(max(separations))].name,
    )

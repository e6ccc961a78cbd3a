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

from skshift._data import Bools, Column, Floats, Ints
from skshift._independence import comparable_rows
from skshift._mechanisms import Cells
from skshift._model._study import Name, Names, Study
from skshift._regression import (
    Parents,
    Predictor,
    Rows,
    fit_linear,
    fit_probability,
    independent_units,
)

#: The chance is fitted on at most this many rows. Its error only multiplies a mechanism's.
_FITTING_ROWS = 30_000
#: A comparison needs this many shared rows or groups, in effect, or half of all in each sample.
_LEAST_SHARED = 5
#: A number is stranded beyond this share of the other sample's range, outside that range.
_REACH = 0.25
#: Rows lie in one sample by design, and not by chance, if chance is less likely than this.
_CHANCE = 1e-4
#: An answer is marked as extrapolated if more than this share of a sample is stranded.
_MARKED_SHARE = 0.01
#: Where 4 × mean e (1 − e) is below this, as after a shift of 1.3 sd, separate fits extrapolate.
_CLOSE = 0.7
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly between 0 and 1


@dataclass(frozen=True, eq=False)
class _CellChances:
    cells: Cells
    chances: Floats

    def predict(self, parents: Parents) -> Floats:
        return self.chances[self.cells(parents)]


@dataclass(frozen=True, eq=False)
class Overlap:
    """What two samples share of some parents. Arrays have one entry for each row of the study.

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

    chance: Predictor | _CellChances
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
            offsets = np.cumsum(pinned) * _GOLDEN % 1 - 0.5
            return parent.with_values(parent.values + pinned * offsets * width * other.std())
    return parent


def _beyond_reach(values: Floats, is_new: Bools) -> Bools:
    far = np.zeros(len(values), dtype=bool)
    for other in (~is_new, is_new):
        low, high = np.fmin.reduce(values[other]), np.fmax.reduce(values[other])
        far |= (values < low - _REACH * (high - low)) | (values > high + _REACH * (high - low))
    return far


def _one_sided(cells: np.ndarray, is_new: Bools) -> tuple[Bools, Bools]:
    """Rows whose cell lies in one sample; and those whose cell is too full to do so by chance."""
    counts, new = np.bincount(cells), np.bincount(cells, is_new)
    shares = np.where(new > 0, is_new.mean(), 1 - is_new.mean())
    unlikely = counts * np.log(shares) < np.log(_CHANCE / np.count_nonzero(counts))
    alone = (new == 0) | (new == counts)
    return alone[cells], (alone & unlikely)[cells]


def _states(parent: Column, is_new: Bools) -> np.ndarray:
    """A category's codes; for a number, 0 if near, 1 if missing, and more if beyond reach."""
    if parent.is_categorical:
        return parent.values
    return parent.missing + (2 + is_new) * _beyond_reach(parent.values, is_new)


def _fit_chance(
    parents: Sequence[Column], label: Floats, rows: Rows, cells: Cells | None, linear: bool
) -> Predictor | _CellChances:
    if cells is not None and not linear:
        cell = cells.of_rows(parents, len(rows))
        totals = np.bincount(cell, rows.weights)
        return _CellChances(cells, np.bincount(cell, rows.weights * label) / totals)
    if linear:
        return fit_linear(parents, label, rows).predictor
    some = rows.thinned(_FITTING_ROWS)
    thinned = [parent.take(some) for parent in parents]
    return fit_probability(thinned, label[some], rows.take(some), boost=False).predictor


def _effective_count(units: Ints, weights: Floats) -> float:
    """Kish's (Σ w)² / Σ w², over the total weights of independent units."""
    totals = np.bincount(units, weights)
    return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0


def _separation(parent: Column, states: Ints, is_new: Bools) -> tuple[int, float]:
    """The stranded rows; and the total variation distance, over levels or over ten equal bins."""
    codes = parent.values
    if not parent.is_categorical:
        edges = np.sort(codes)[np.arange(1, 10) * len(codes) // 10]
        codes = np.searchsorted(edges, codes) + np.searchsorted(edges, codes, "right")
    gaps = np.bincount(codes, np.where(is_new, 1 / is_new.sum(), -1 / (~is_new).sum()))
    return int(_one_sided(states, is_new)[1].sum()), float(np.abs(gaps).sum() / 2)


def measure_overlap(study: Study, names: Names, linear: bool) -> Overlap:
    """With ``linear``, e is a linear fit of the label, which may leave [0, 1].

    Its contrast then compares two linear mechanisms as their own fits would, without overlap.
    """
    index = study.index(None)
    parents, rows, is_new = study.take(names, index), study.rows(index), study.samples.is_new[index]
    label = is_new.astype(float)
    share = rows.mean(label)
    rows = replace(rows, weights=rows.weights / np.where(is_new, 2 * share, 2 * (1 - share)))
    cells = Cells.of(parents, label)
    # Rows near a constant stand in for it, within a kernel's usual width of 2 sd × n^(−1/5).
    spread = [unpinned(p, is_new, 0 if linear else 2 * len(index) ** -0.2) for p in parents]
    chance = _fit_chance(spread, label, rows, cells, linear)
    departures = label - chance.predict([parent.values[None] for parent in spread])[0]
    contrast = rows.weights * departures
    closeness = float(np.clip(4 * rows.mean(departures * label), 0, 1))

    states = [_states(parent, is_new) for parent in parents]
    separations = [_separation(p, s, is_new) for p, s in zip(parents, states, strict=True)]
    far = [s >= 2 for s, p in zip(states, parents, strict=True) if not p.is_categorical]
    if cells is not None:
        states.append(cells.of_rows(parents, len(index)))
    borrowed, stranded = np.any([_one_sided(each, is_new) for each in states], axis=0)
    shared = np.abs(contrast) * comparable_rows(spread, is_new)[0]
    units = independent_units(study.samples)[0][index]
    n_shared = [_effective_count(units[s], shared[s]) for s in (~is_new, is_new)]
    n_units = [_effective_count(units[s], rows.weights[s]) for s in (~is_new, is_new)]
    # Lending a few rows as they are leaves out a share of the change smaller than its error.
    many = stranded.sum() > np.sqrt(len(index))

    def of_study(values: np.ndarray) -> np.ndarray:
        whole = np.zeros(study.n_rows, dtype=values.dtype)
        whole[index] = values
        return whole

    return Overlap(
        chance=chance,
        contrast=of_study(contrast),
        can_compare=bool((n_shared >= np.minimum(_LEAST_SHARED, np.divide(n_units, 2))).all()),
        borrowed=of_study(borrowed),
        is_partial=bool(many or (cells is None and (closeness < _CLOSE or np.any(far)))),
        is_stranded=max(stranded[s].mean() for s in (~is_new, is_new)) > _MARKED_SHARE,
        column=names[separations.index(max(separations))],
    )

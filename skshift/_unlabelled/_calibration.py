"""The outcome given the other columns, from labelled rows that are weighted like the unlabelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp

from skshift._accounts import (
    ColumnTerms,
    HalfFits,
    Neighbourhood,
    Screen,
    TwoSides,
    dates_and_identifiers,
    log_odds,
    overlap_factors,
    shares_enough,
)
from skshift._comparison import Study
from skshift._data import GOLDEN, Bools, Column, Floats, Name, Names

#: Outcomes drawn for each row: the first number, or down to the second within so many in all. They
#: are evenly spread, so that more would change an estimate by a small part of its error.
_COPIES, _FEWEST_COPIES, _DRAWS = 16, 4, 400_000
#: The most columns that the outcome is fitted on, a model's predictions among them. They are chosen
#: for what they add to each other, so that fifty features do not drown a good prediction in noise.
_MAX_INPUTS = 12
#: A column enters the weights if its surprise passes this, a p-value of 0.01. Less balances faint
#: shifts too, and makes the weights noisier (benchmarks.unlabelled).
_MOVED = 4.6


@dataclass(frozen=True, eq=False)
class Calibration:
    """Outcomes drawn for every row, as (copies, rows), and the labelled rows' ``weights``.

    A row's ``thinness`` is the share of the weights that a labelled record there would carry.
    Rows lie ``beyond`` the labelled ones if any of their inputs does: no weights reach them.
    ``apart`` names the column that moved most, if the labelled rows can hardly stand for the rest.
    """

    drawn: NDArray[Any]
    weights: Floats
    thinness: Floats
    beyond: Bools
    apart: Name | None


def _usable(columns: Mapping[Name, Column], is_new: Bools) -> list[Column]:
    numbers = {name: c.values for name, c in columns.items() if not c.is_categorical}
    counters = dates_and_identifiers(pd.DataFrame(numbers), numbers, is_new)
    return [column for name, column in columns.items() if name not in counters]


def _quantiles(key: NDArray[Any], wanted: Bools, n_copies: int) -> Floats:
    """Evenly spread over the copies of a row, and in each copy over rows with a like ``key``."""
    ranks = np.argsort(np.lexsort([key, wanted]))
    return ((ranks * GOLDEN + (np.arange(n_copies)[:, None] + 0.5) / n_copies) % 1).clip(1e-9)


def calibrate(
    study: Study, target: Name, logged: Names, digest: bytes, predictions: Sequence[Floats]
) -> Calibration:
    """Fit the outcome where it is known, with the weights p(rows to estimate) / p(labelled).

    The ``digest`` of the predictions lets all of one model's metrics share the result.
    """
    outcome = study.columns[target]
    features = {name: c for name, c in study.columns.items() if name not in (target, *logged)}
    known, wanted = ~outcome.missing, outcome.missing & study.samples.is_new
    hints = [Column(("prediction", k), values) for k, values in enumerate(predictions)]
    inputs = {c.name: c for c in (*hints, *_usable(features, study.samples.is_new))}
    terms = ColumnTerms.of([outcome, *inputs.values()])
    samples = replace(study.samples, is_new=wanted)
    contrast = TwoSides.of(samples, 1.0 * (known | wanted))

    # 1. The inputs are the predictions, and the columns that add to them.
    labelled = TwoSides.of(replace(samples, is_new=np.zeros_like(wanted)), 1.0 * known)
    chosen = Neighbourhood(terms, labelled).select(outcome.name, inputs, _MAX_INPUTS)
    chosen = tuple(dict.fromkeys([*(hint.name for hint in hints), *chosen]))

    # 2. The weights balance those, and whichever other columns moved.
    surprises = Screen(terms, contrast, dict.fromkeys(terms.names, 1.0)).own
    moved = sorted((n for n in inputs if surprises[n] > _MOVED), key=surprises.__getitem__)
    odds = log_odds(terms.take(dict.fromkeys([*chosen, *moved])), contrast)
    log_ratios = odds - logsumexp(odds[known], b=labelled.weights[known])
    thinness = np.exp(np.minimum(log_ratios - np.log(labelled.size), 0))
    # No row counts for more than the root of all, which bounds the variance (Ionides, 2008).
    ratios = np.minimum(thinness * labelled.size, np.sqrt(labelled.size)) * known
    is_near = shares_enough(samples, overlap_factors(odds, wanted) * (known | wanted))
    apart = [name for name in moved if name in features and not is_near]

    # 3. Half of the fit's weight is on the labelled rows as they are, which steadies it.
    rows = study.by_fold[known[study.by_fold]]
    folded = study.rows(rows)
    folded = replace(folded, weights=folded.weights * (1 + ratios[rows]) / 2)
    fits = HalfFits(outcome.take(rows), [inputs[name].take(rows) for name in chosen], folded)
    values = [inputs[name].values for name in chosen]
    n_copies = int(np.clip(_DRAWS // study.n_rows, _FEWEST_COPIES, _COPIES))
    u = _quantiles(values[0] if values else study.folds, wanted, n_copies)
    drawn = fits.draw(values, study.folds, u)
    beyond = np.zeros(study.n_rows, dtype=bool)
    for x in (inputs[name].values for name in chosen if not inputs[name].is_categorical):
        beyond |= (x < np.fmin.reduce(x[known])) | (x > np.fmax.reduce(x[known]))
    return Calibration(
        drawn, ratios * study.samples.weights, thinness, beyond, apart[-1] if apart else None
    )

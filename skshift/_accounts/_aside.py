"""Columns that would account for any change, and so must not: dates, identifiers, and leaks."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.stats import rankdata

from skshift._accounts._account import Survey
from skshift._accounts._odds import fitted_leads
from skshift._accounts._ties import determines
from skshift._data import DATES, Bools, Column, Floats, Name, Names

#: Numbers are spread evenly, as a counter's are, if they correlate this well with their ranks.
#: A normal sample reaches 0.98.
_EVEN = 0.99
#: A counter whose values repeat takes steps of one size in both samples, within this factor.
_SAME_STEPS = 3
#: Up to this many values make no identifier, however rare each is.
_FEW_VALUES = 20
#: A column is nearly the target if it explains this share of it. Less would name strong causes.
_NEARLY_ALL = 0.95
#: A function of the target turns, or changes its level, in at most this share of its steps.
_TURNS = 0.01


def _counts_on(old: Floats, new: Floats) -> bool:
    """Whether numbers go on in one sample from where they end in the other, as days or ids do."""
    if not len(old) or not len(new) or (old.max() >= new.min() and new.max() >= old.min()):
        return False
    is_whole = all((values == np.rint(values)).all() for values in (old, new))
    if not is_whole and not all((np.diff(values) >= 0).all() for values in (old, new)):
        return False
    distinct = [np.unique(values) for values in (old, new)]
    if max(map(len, distinct)) == 1:
        return True
    several = [values for values in distinct if len(values) > 1]
    steps = [np.diff(values).mean() for values in several]
    is_even = all(np.corrcoef(v, np.arange(len(v)))[0, 1] > _EVEN for v in several)
    never_repeats = sum(map(len, distinct)) == len(old) + len(new) > _FEW_VALUES
    return bool(is_even and (never_repeats or max(steps) < _SAME_STEPS * min(steps)))


def _holds_dates(distinct: pd.Series) -> bool:
    kind = infer_dtype(distinct)
    return kind in DATES or (kind == "string" and distinct.str.match(r"\d{4}-\d\d-\d\d").all())


def _reason(series: pd.Series, is_new: Bools) -> str:
    if series.dtype.kind not in "iuf":
        distinct = pd.Series(series.dropna().astype(object).unique())
        if len(distinct) and _holds_dates(distinct):
            return "set aside: it holds dates"
        is_sparse = _FEW_VALUES < len(distinct) >= series.count() / 2
        is_text = infer_dtype(distinct) == "string"
        return "set aside: it is an identifier" if is_sparse and is_text else ""
    values = series.to_numpy(float, na_value=np.nan)
    old, new = (values[side & np.isfinite(values)] for side in (~is_new, is_new))
    return "set aside: it counts on, as an identifier or a time does" * _counts_on(old, new)


def dates_and_identifiers(
    frame: pd.DataFrame, names: Collection[Name], is_new: Bools
) -> dict[Name, str]:
    """The named columns that only say which row is which, or when; each with its reason."""
    reasons = ((name, _reason(series, is_new)) for name, series in frame.items() if name in names)
    return {name: reason for name, reason in reasons if reason}


def set_aside(
    frame: pd.DataFrame,
    names: Collection[Name],
    timeless: Collection[Name],
    kept: Collection[Name],
    is_new: Bools,
) -> tuple[list[Name], dict[Name, str]]:
    """The columns that play, and why dates, identifiers and the time do not, unless ``kept``."""
    free = [name for name in names if name not in kept]
    times = {name: "set aside: it gives the rows' times" for name in free if name not in timeless}
    aside = dates_and_identifiers(frame, free, is_new) | times
    return [name for name in names if name not in aside], aside


def _is_function(column: Column, target: Column) -> bool:
    """Whether the target gives the column's value: by its level, or along its own order."""
    present = ~target.missing
    column, target = column.take(present), target.take(present)
    if determines(target, column):
        return True
    if target.is_categorical or len(np.unique(column.values)) < 2:
        return False
    order = np.argsort(target.values, kind="stable")
    steps = np.diff(rankdata(np.nan_to_num(column.values[order]), "dense"))
    if steps[np.diff(target.values[order]) == 0].any():
        return False
    signs = np.sign(steps[steps != 0])
    is_rare = column.n_levels > 0 and len(signs) < column.n_levels
    is_even = len(signs) > 0 and np.count_nonzero(np.diff(signs)) <= _TURNS * len(signs)
    return bool(len(steps) * _TURNS >= 1 and (is_rare or is_even))


def computed_from(survey: Survey, target: Name, among: Collection[Name]) -> Names:
    """The columns that are functions of the target alone, such as its logarithm or its band."""
    outcome = survey.columns[target]
    return tuple(
        n for n in survey.columns if n in among and _is_function(survey.columns[n], outcome)
    )


def giving_away(survey: Survey, target: Name, among: Collection[Name]) -> Names:
    """The columns that give the target exactly, together, or one that all but gives it alone."""
    if tied := survey.ties(target, among):
        return tied
    nearest = survey.near.select(target, [n for n in survey.columns if n in among], 1)
    weights = survey.screen.contrast.weights * ~survey.columns[target].missing
    own, fitted = (v[:1] for v in fitted_leads(survey.screen.terms, target, nearest, weights))
    if not nearest:
        return ()
    total = np.cov(own[0], aweights=weights, ddof=0)
    left = np.average((own - fitted)[0] ** 2, weights=weights)
    is_given = determines(survey.columns[nearest[0]], survey.columns[target])
    return nearest if is_given or left < (1 - _NEARLY_ALL) * total else ()

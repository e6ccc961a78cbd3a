"""Corrections for testing many mechanisms at once."""

import numpy as np
from scipy.stats import false_discovery_control

from skshift._data import Floats

_CORRECTIONS = ("fdr_bh", "fdr_by", "holm", None)


def _holm(pvalues: Floats) -> Floats:
    order = np.argsort(pvalues)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(pvalues), 0, -1))
    return adjusted.clip(max=1)


def adjust_pvalues(pvalues: Floats, correction: str | None) -> Floats:
    """Adjust p-values for their number. NaN stays NaN and is not counted."""
    if correction not in _CORRECTIONS:
        raise ValueError(f"correction must be one of {_CORRECTIONS}, not {correction!r}.")
    adjusted = np.array(pvalues, dtype=float)
    tested = ~np.isnan(adjusted)
    if correction == "holm":
        adjusted[tested] = _holm(adjusted[tested])
    elif correction is not None and tested.any():
        method = correction.removeprefix("fdr_")
        adjusted[tested] = false_discovery_control(adjusted[tested], method=method)
    return adjusted

"""Corrections for testing many mechanisms at once."""

import numpy as np
from scipy.stats import false_discovery_control

from skshift._data import Floats

#: Benjamini and Hochberg (1995), Benjamini and Yekutieli (2001), Holm (1979), or none.
_CORRECTIONS = ("fdr_bh", "fdr_by", "holm", None)


def _holm(pvalues: Floats) -> Floats:
    """The kth smallest of m becomes the largest (m − j + 1) p₍ⱼ₎ for j ≤ k, and at most 1."""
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

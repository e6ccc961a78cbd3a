"""How the two-sample pictures and reports write samples, contributions and p-values."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from skshift.display._notation import Notation
from skshift.display._style import format_number, shorten

#: Each status, as a reader sees it.
STATUS_WORDS = {
    "changed": "changed",
    "not_detected": "no change detected",
    "untestable": "untestable",
    "invariant": "assumed unchanged",
}


def sample_names(labels: tuple[Hashable, Hashable], as_groups: bool = False) -> tuple[str, str]:
    """Name the old and the new sample, with the user's labels where they say more."""
    if tuple(labels) in ((0, 1), ("old", "new"), ("old sample", "new sample")):
        return "old sample", "new sample"
    old, new = (shorten(str(label).removesuffix(" 00:00:00"), 28) for label in labels)
    return (old, new) if as_groups else (f"old: {old}", f"new: {new}")


def with_interval(row: Mapping[Any, Any], notation: Notation) -> str:
    """Write an attribution with its interval, or a 0 with the reason for it."""
    text = notation.change(row["attribution"], (row["high"] - row["low"]) / 2)
    if not math.isnan(row["low"]):
        return f"{text}  ({notation.span(row['low'], row['high'])})"
    if row["attribution"] == 0 and row["status"] in STATUS_WORDS:
        reason = (
            "changed, without effect" if row["status"] == "changed" else STATUS_WORDS[row["status"]]
        )
        return f"0  ({reason})"
    return text


def remainder_text(unexplained: float, change: float, margin: float, notation: Notation) -> str:
    """Write what is left of a change; the rounding error of a sum is 0."""
    return notation.change(unexplained if abs(unexplained) > 1e-9 * abs(change) else 0, margin)


def divergence_text(row: Mapping[Any, Any]) -> str:
    bounded = row["lower_bound"] and math.isfinite(row["divergence"])
    return ("≥ " if bounded else "") + format_number(row["divergence"])


def moment_text(moment: pd.Timestamp) -> str:
    return "–" if pd.isna(moment) else f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def pvalue_text(pvalue: float) -> str:
    return "< 0.001" if pvalue < 0.001 else "–" if math.isnan(pvalue) else f"{pvalue:.3f}"


def percent(share: float) -> str:
    return f"{round(100 * share):,}%".replace("-", "−") if math.isfinite(share) else "–"


def listing(items: Sequence[object], limit: int = 6) -> str:
    """Write "a, b and c", counting the items beyond `limit`."""
    texts = [str(item) for item in items]
    if len(texts) > limit + 1:
        texts = [*texts[:limit], f"{len(texts) - limit} others"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))

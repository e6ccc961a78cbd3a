"""How the two-sample pictures and reports write samples, contributions and p-values."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from skshift.display._style import format_number, shorten

#: Each status, as a reader sees it.
STATUS_WORDS = {
    "changed": "changed",
    "not_detected": "no change detected",
    "untestable": "untestable",
    "invariant": "assumed unchanged",
}


def quantity(attributor: Any) -> str:
    """Name what an attributor explains, such as "mean of received"."""
    name, target = attributor.statistic_.name, shorten(attributor.target_, 60)
    if (per := getattr(attributor, "per", None)) is not None and name != "sum":
        target = f"{target} per {shorten(per, 60)}"
        name = "ratio" if name == "mean" else name
    return f"{name} in {target}" if name.startswith("share of ") else f"{name} of {target}"


def sample_names(labels: tuple[Hashable, Hashable]) -> tuple[str, str]:
    """Name the old and the new sample, with the user's labels where they say more."""
    if tuple(labels) in ((0, 1), ("old", "new")):
        return "old sample", "new sample"
    old, new = (shorten(str(label).removesuffix(" 00:00:00"), 28) for label in labels)
    return f"old: {old}", f"new: {new}"


def span(low: float, high: float) -> str:
    # Two digits of the width keep the ends of a narrow interval apart.
    return " to ".join(format_number(end, beside=10 * (high - low)) for end in (low, high))


def with_interval(row: Mapping[Any, Any]) -> str:
    """Write an attribution with its interval, or a 0 with the reason for it."""
    text = format_number(row["attribution"], signed=True)
    if not math.isnan(row["low"]):
        return f"{text}  ({span(row['low'], row['high'])})"
    if row["attribution"] == 0 and row["status"] in STATUS_WORDS:
        reason = (
            "changed, without effect" if row["status"] == "changed" else STATUS_WORDS[row["status"]]
        )
        return f"0  ({reason})"
    return text


def remainder_text(unexplained: float, change: float) -> str:
    """Write what is left of a change; the rounding error of a sum is 0."""
    return format_number(unexplained if abs(unexplained) > 1e-9 * abs(change) else 0, signed=True)


def divergence_text(row: Mapping[Any, Any]) -> str:
    bounded = row["lower_bound"] and math.isfinite(row["divergence"])
    return ("≥ " if bounded else "") + format_number(row["divergence"])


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

"""A row of a stress test's tables, in words."""

import pandas as pd

from skshift.display._stress_tables import stressed_name
from skshift.display._style import format_number


def scenario_words(row: pd.Series, beside: float = float("inf")) -> str:
    """Say in words which scenario a row is."""
    if not isinstance(row["tau"], tuple):
        parts = [(row["feature"], row["level"], row["target"])]
    else:
        levels = row["level"] or [None] * len(row["tau"])
        parts = list(zip(row["feature"], levels, row["target"], strict=True))
    return " and ".join(
        f"the {stressed_name(feature, level)} is "
        + (format_number(target, beside=beside) if level is None else f"{target:.1%}")
        for feature, level, target in parts
    )


def estimate_words(row: pd.Series, level: float | None, beside: float) -> str:
    """Write a row's value with its interval, or with why it has none."""
    value, low, high = (
        format_number(row[name], beside=beside) for name in ("value", "low", "high")
    )
    if level is None:
        return value
    if pd.isna(row["low"]):
        return (
            f"{value} (no interval: {row['detail']})"
            if "detail" in row
            else f"{value} (no interval)"
        )
    return f"{value} ({100 * level:g}% interval {low} to {high})"

"""Segments in words: their names, and what a report says of them."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from skshift.display._notation import Notation
from skshift.display._sketches import Bar, BarRow, Sketch, bar_sketch
from skshift.display._story import in_natural_sign
from skshift.display._style import shorten
from skshift.display._terms import Wording, natural_sign
from skshift.display._wording import listing, moment_text, with_interval


def _end(end: Any) -> str:
    if isinstance(end, pd.Timestamp):
        return moment_text(end)
    return f"{end:.12g}" if isinstance(end, float) else str(end)


def level_name(level: Any, terms: Wording) -> str:
    """Write a level, a list of levels or a range."""
    if isinstance(level, list):
        return " or ".join(level_name(each, terms) for each in level)
    if not isinstance(level, pd.Interval):
        return (
            "(missing)" if level is None or level is pd.NA or level != level else terms.name(level)
        )
    low, high = _end(level.left), _end(level.right)
    if low == "-inf":
        return "any value" if high == "inf" else f"up to {high}"
    if high == "inf":
        return f"over {low}"
    return f"{low} to {high}" if level.closed_left else f"over {low} up to {high}"


def conditions(segment: Mapping[Hashable, Any], terms: Wording) -> list[str]:
    signs = (" " if isinstance(level, pd.Interval) else " = " for level in segment.values())
    pairs = zip(segment.items(), signs, strict=True)
    return [terms.name(column) + sign + level_name(level, terms) for (column, level), sign in pairs]


def segment_name(segment: Mapping[Hashable, Any]) -> str:
    """Write a segment, such as "region = west, age over 40"."""
    return ", ".join(conditions(segment, Wording({})))


def segments_of(explainer: Any) -> pd.DataFrame:
    """An explainer's segments, in the statistic's natural sign."""
    sign, table = natural_sign(explainer), explainer.segments_
    table = in_natural_sign(table.assign(attribution=table["contribution"]), sign)
    return table.assign(**{name: sign * table[name] for name in ("old", "new", "expected")})


def own_figures(row: Mapping[Any, Any], notation: Notation) -> tuple[str, str, str]:
    """A segment's old and new value, and the new one had it changed as the rest did."""
    old, new = notation.levels(row["old"], row["new"])
    return old, new, notation.levels(row["expected"], row["new"])[0]


def where_sentence(explainer: Any, terms: Wording, notation: Notation, as_groups: bool) -> str:
    """Name the first segment with its figures, and any others."""
    rows = segments_of(explainer).to_dict("records")
    if not rows:
        columns = listing([terms.quoted(name) for name in explainer.by_], 4)
        text = f"No segment stands out: within each level of {columns}, the change looks alike."
        return f"{text} {explainer.detail_}".strip() * bool(columns)
    first, *others = (
        " and ".join(shorten(c, 80) for c in conditions(r["segment"], terms)) for r in rows
    )
    row = rows[0]
    old, new, expected = own_figures(row, notation)
    moved = (
        f"where it is {new} against {old}" if as_groups else f"where it went from {old} to {new}"
    )
    moved += f" ({expected} would be in line with the rest)"
    if math.isnan(row["old"] + row["new"]):
        moved = "which only one sample has"
    size = notation.change(abs(row["attribution"]), (row["high"] - row["low"]) / 2, signed=False)
    effect = f"adds {size} to" if row["attribution"] > 0 else f"takes {size} off"
    text = f"The segment that stands out is {first}, {moved}; that {effect} the whole"
    text += ", through its volume" * (row["kind"] == "volume")
    if others:
        text = (
            text.replace("stands out", "stands out most", 1) + f" (next: {'; '.join(others[:2])})"
        )
    return f"{text}."


def segment_sketch(explainer: Any, terms: Wording, notation: Notation) -> Sketch:
    """Each segment's contribution from a common zero, and the rest of the change."""
    table, rows = segments_of(explainer), []
    for row in table.to_dict("records"):
        name = ", ".join(shorten(each, 80) for each in conditions(row["segment"], terms))
        kind = "up" if row["attribution"] > 0 else "down"
        bars = [Bar(0, row["attribution"], kind), Bar(row["low"], row["high"], "interval")]
        name += " ({} → {})".format(*own_figures(row, notation))
        rows.append(BarRow(name, with_interval(row | {"status": ""}, notation), bars))
    rest = natural_sign(explainer) * explainer.observed_change_ - table["attribution"].sum()
    margin = (table["high"] - table["low"]).max() / 2
    rows.append(BarRow("the rest", notation.change(rest, margin), [Bar(0, rest, "noise")]))
    return bar_sketch(rows, {})

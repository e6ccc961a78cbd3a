"""The two-sample answers in plain sentences, and what they leave open."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from skshift.display._bars import largest_rows
from skshift.display._base import is_attributor
from skshift.display._style import format_number, shorten
from skshift.display._wording import (
    divergence_text,
    listing,
    percent,
    quantity,
    remainder_text,
    span,
)

#: The mechanisms that get a sentence of their own.
_NAMED = 3
#: An unexplained part gets a caveat above this share of the change. The answer always states it.
_NOTABLE_SHARE = 0.1


def _name(node: Hashable) -> str:
    return f"“{shorten(node, 60)}”"


def _names(nodes: Iterable[Hashable]) -> str:
    return listing([_name(node) for node in nodes])


def _between(estimator: Any) -> str:
    if tuple(estimator.labels_) == (0, 1):
        return "between the old sample and the new"
    old, new = map(_name, estimator.labels_)
    return f"between the samples {old} and {new}"


def edge_text(edge: tuple[Hashable, Hashable], directed: bool) -> str:
    return f"{edge[0]} {'→' if directed else '—'} {edge[1]}"


def attribution_answer(attributor: Any, summary: pd.DataFrame) -> list[str]:
    """What moved, by how much, and through which mechanisms."""
    sentences = [_movement(attributor)]
    rows = largest_rows(summary[summary["attribution"] != 0], "attribution", None)
    untestable = summary["status"] == "untestable"
    if rows.empty or not (summary["status"] == "changed").any():
        sentences += _about(summary, (untestable, "The data cannot say whether {} changed."))
    if rows.empty:
        return [sentences[0], "No mechanism was found to have moved it.", *sentences[1:]]
    for rank, row in enumerate(rows.head(_NAMED).to_dict("records")):
        sentences.append(_contribution(row, attributor, first=rank == 0))
    if len(rows) > _NAMED:
        rest = rows.iloc[_NAMED:]
        total = format_number(rest["attribution"].sum(), signed=True)
        sentences.append(f"The rest, {total}, comes from {_names(rest['node'])}.")
    left = remainder_text(attributor.unexplained_, attributor.observed_change_)
    return [*sentences, f"That leaves {left} unexplained."]


def _movement(attributor: Any) -> str:
    change, subject = attributor.observed_change_, f"The {quantity(attributor)}"
    old, new = (
        format_number(v, beside=change) for v in (attributor.old_value_, attributor.new_value_)
    )
    if change == 0:
        return f"{subject} stayed at {old} {_between(attributor)}."
    moved = f"{'rose' if change > 0 else 'fell'} by {format_number(abs(change))}"
    return f"{subject} {moved}, from {old} to {new}, {_between(attributor)}."


def _contribution(row: Mapping[Any, Any], attributor: Any, first: bool) -> str:
    source = f"the mechanism of {_name(row['node'])}"
    if row["node"] == "(row count)":
        source = "the number of rows"
    elif row["node"] == attributor.per:
        source = f"the volume of {_name(row['node'])}"
    elif row["kind"] == "missingness":
        source = f"gaps in {_name(row['node'])} ({row['detail']})"
    size = format_number(row["attribution"], signed=True)
    if not math.isnan(row["low"]):
        size += (
            f" ({100 * attributor.confidence_level:g}% interval {span(row['low'], row['high'])})"
        )
    if row["share"] < 0:
        size += ", against the direction of the change"
    elif math.isfinite(row["share"]):
        size += f", or {percent(row['share'])} of the change"
    opening = "The largest contribution is from" if first else "Next is"
    sentence = f"{opening} {source}: {size}."
    if row["extrapolated"]:
        sentence += " It rests on extrapolation."
    if not row.get("holds", True):
        sentence += " It depends on edges whose direction is unknown."
    return sentence


def detection_answer(detector: Any, summary: pd.DataFrame) -> list[str]:
    """Which mechanisms changed, and how."""
    rows = largest_rows(summary[summary["status"] == "changed"], "divergence", None)
    n_untestable = (summary["status"] == "untestable").sum()
    if n_untestable and not summary["status"].isin(["changed", "not_detected"]).any():
        return [f"The data cannot say whether any mechanism changed {_between(detector)}."]
    if rows.empty:
        sentences = [f"No mechanism was found to have changed {_between(detector)}."]
    else:
        count = f"{len(rows)} of {len(summary)} mechanism{'s' * (len(summary) > 1)}"
        sentences = [f"{count} changed {_between(detector)}: {_names(rows['node'])}."]
    for row in rows.head(_NAMED).to_dict("records"):
        kind = f", mostly in its {row['kind']}" if isinstance(row["kind"], str) else ""
        detail = f" ({row['detail']})" if row["detail"] else ""
        sentences.append(
            f"{_name(row['node'])} moved by {divergence_text(row)} nats{kind}{detail}."
        )
    if n_untestable:
        sentences.append(f"{n_untestable} could not be tested; the last section says why.")
    return sentences


def detection_caveats(summary: pd.DataFrame) -> list[str]:
    """What a detector's summary leaves open."""
    untestable = summary[summary["status"] == "untestable"]
    caveats = [
        f"Whether {_names(rows.index)} changed: {reason}."
        for reason, rows in untestable.groupby("detail", sort=False)
    ]
    return caveats + _about(
        summary,
        (summary["lower_bound"], "How far {} moved: further than these rows can show."),
        *_status_caveats(summary),
    )


def _status_caveats(summary: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    return [
        (
            summary["status"] == "not_detected",
            "No change was detected in {}. One too small for these rows to show is possible.",
        ),
        (summary["status"] == "invariant", "No test was made of {}, assumed not to have changed."),
    ]


def _about(summary: pd.DataFrame, *caveats: tuple[pd.Series, str]) -> list[str]:
    """Fill each sentence with the nodes that it is true of, if there are any."""
    return [
        text.format(_names(summary.index[mask.to_numpy(bool)]))
        for mask, text in caveats
        if mask.any()
    ]


def attribution_caveats(attributor: Any, summary: pd.DataFrame) -> list[str]:
    """What an attributor's answer leaves open, the weightiest first."""
    caveats = []
    scale = max(abs(attributor.observed_change_), summary["attribution"].abs().sum())
    if abs(attributor.unexplained_) > _NOTABLE_SHARE * scale:
        caveats.append(
            f"Where {format_number(attributor.unexplained_, signed=True)} of the change arose. "
            "It may be sampling noise, an undetected change, a mechanism that was held fixed or "
            "fitted poorly, or an edge that the graph lacks."
        )
    if attributor.interval is None:
        caveats.append("How certain the contributions are: no intervals were computed.")
    reasons = summary["detail"].str.partition("no interval: ")[2]
    caveats += [
        f"How much is due to {_names(rows.index)}: {reason}."
        for reason, rows in reasons[reasons != ""].groupby(reasons, sort=False)
    ]
    unsigned = (summary["low"] < 0) & (summary["high"] > 0) & (summary["attribution"] != 0)
    caveats += _about(
        summary,
        (
            summary["status"] == "untestable",
            "Whether {} changed: the samples share too few values of the causes, or have too few "
            "rows. A contribution of 0 is no evidence there.",
        ),
        (
            summary["extrapolated"],
            "The figures for {} rest on extrapolation to values that one sample lacks, and the "
            "intervals do not cover that error.",
        ),
        (unsigned, "The sign of the contribution of {}: the interval includes 0."),
    )
    return (
        caveats
        + _orientation_caveats(attributor.orientations_, summary)
        + _about(summary, *_status_caveats(summary))
    )


def _orientation_caveats(orientations: Any, summary: pd.DataFrame) -> list[str]:
    if orientations is None:
        return []
    count = orientations.n_orientations
    covered = (
        f"all {count} possible orientations"
        if orientations.exhaustive
        else f"a sample of {count} orientations"
    )
    text = f"The direction of some edges. The answer covers {covered} of the graph."
    if orientations.settle_first is not None:
        a, b = map(_name, orientations.settle_first)
        text += f" Settle the edge between {a} and {b} first: it matters most."
    return [
        text,
        *_about(
            summary, (~summary["holds"], "The conclusion about {} depends on those directions.")
        ),
    ]


def time_caveats(estimator: Any) -> list[str]:
    """What rests on the rows' order in time."""
    if estimator.time_.startswith("none"):
        return ["Whether rows depend on each other in time. They were taken not to."]
    rows = estimator.effective_rows_
    return [
        f"Whether a slow drift lies behind the change. Along {estimator.time_}, the samples are "
        f"worth {rows.min():,.0f} independent rows or more."
    ]


def graph_caveats(estimator: Any, findings: pd.DataFrame | None) -> list[str]:
    """What rests on the graph."""
    if estimator.graph is None:
        how = (
            "the other columns act as one block, before the target"
            if is_attributor(estimator)
            else "each column was tested given all the others, so one change can show in several"
        )
        return [f"Which column a change began in. No graph was given: {how}."]
    learned = isinstance(estimator.graph, str) and estimator.graph == "learn"
    origin = "learned from these rows" if learned else "taken as given"
    text = f"Whether the graph is right. It was {origin}, and is assumed to omit no common cause."
    if findings is not None and len(findings):
        edge = edge_text(findings["edge"].iloc[0], findings["directed"].iloc[0])
        text += f" The data contradict it; the edge most needed is {edge}."
    elif findings is not None:
        text += " A check found nothing in the data that contradicts it."
    if estimator.graph_.undirected_edges and not is_attributor(estimator):
        text += " A node counts as changed only if it did under every orientation that was covered."
    return [text]

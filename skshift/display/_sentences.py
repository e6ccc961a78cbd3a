"""A detection in plain sentences, and what the two-sample answers assume or leave open."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from skshift.display._bars import largest_rows
from skshift.display._base import by_features, is_attributor
from skshift.display._opening import open_questions
from skshift.display._story import Story
from skshift.display._terms import Wording
from skshift.display._wording import (
    divergence_text,
    listing,
)

#: The mechanisms that get a sentence of their own.
_NAMED = 3


def _names(terms: Wording, nodes: Iterable[Hashable]) -> str:
    return listing([terms.quoted(node) for node in nodes])


def edge_text(edge: tuple[Hashable, Hashable], directed: bool) -> str:
    return f"{edge[0]} {'→' if directed else '—'} {edge[1]}"


def detection_answer(detector: Any, summary: pd.DataFrame, terms: Wording) -> list[str]:
    """Which mechanisms changed, and how."""
    between = "between {} and {}".format(*terms.samples(detector, quoted=True))
    rows = largest_rows(summary[summary["status"] == "changed"], "divergence", None)
    n_untestable = (summary["status"] == "untestable").sum()
    if n_untestable and not summary["status"].isin(["changed", "not_detected"]).any():
        return [f"The data cannot say whether any mechanism changed {between}."]
    if rows.empty:
        sentences = [f"No mechanism was found to have changed {between}."]
    else:
        count = f"{len(rows)} of {len(summary)} mechanism{'s' * (len(summary) > 1)}"
        sentences = [f"{count} changed {between}: {_names(terms, rows['node'])}."]
    for row in rows.head(_NAMED).to_dict("records"):
        kind = f", mostly in its {row['kind']}" if isinstance(row["kind"], str) else ""
        detail = f" ({row['detail']})" if row["detail"] else ""
        sentences.append(
            f"{terms.quoted(row['node'])} moved by {divergence_text(row)} nats{kind}{detail}."
        )
    if n_untestable:
        sentences.append(f"{n_untestable} could not be tested; the last section says why.")
    return sentences


def detection_caveats(summary: pd.DataFrame, terms: Wording) -> list[str]:
    """What a detector's summary leaves open."""
    untestable = summary[summary["status"] == "untestable"]
    caveats = [
        f"Whether {_names(terms, rows.index)} changed: {reason}."
        for reason, rows in untestable.groupby("detail", sort=False)
    ]
    return caveats + _about(
        summary,
        terms,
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


def _about(summary: pd.DataFrame, terms: Wording, *caveats: tuple[pd.Series, str]) -> list[str]:
    """Fill each sentence with the nodes that it is true of, if there are any."""
    return [
        text.format(_names(terms, summary.index[mask.to_numpy(bool)]))
        for mask, text in caveats
        if mask.any()
    ]


def attribution_caveats(story: Story) -> list[str]:
    """What an attributor's answer leaves open, the weightiest first."""
    summary, attributor, caveats = story.summary, story.attributor, open_questions(story)
    if attributor.interval is None:
        caveats.append("How certain the contributions are: no intervals were computed.")
    noise = ~story.is_clear & (summary["low"] < summary["high"])
    return (
        caveats
        + _orientation_caveats(attributor.orientations_, summary, story.terms)
        + _about(
            summary,
            story.terms,
            (noise, "Whether {} contributed at all: the figures are within noise."),
            _status_caveats(summary)[1],
        )
    )


def _orientation_caveats(orientations: Any, summary: pd.DataFrame, terms: Wording) -> list[str]:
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
        a, b = map(terms.quoted, orientations.settle_first)
        text += f" Settle the edge between {a} and {b} first: it matters most."
    return [
        text,
        *_about(
            summary,
            terms,
            (~summary["holds"], "The conclusion about {} depends on those directions."),
        ),
    ]


def time_assumption(estimator: Any) -> str:
    """What was assumed of the rows' order in time, and of their independence."""
    if estimator.time_.startswith("none"):
        return "Rows were taken to have no order in time, and not to depend on each other along it."
    return (
        f"Time was read from {estimator.time_}, and rows may depend on each other along it. Both "
        f"samples together are worth {estimator.effective_rows_.min():,.0f} independent rows or "
        "more. A drift too slow to show within a sample would read as a change."
    )


def graph_caveats(estimator: Any, findings: pd.DataFrame | None) -> list[str]:
    """What rests on the graph."""
    if estimator.graph is None or by_features(estimator):
        how = "these are the fewest columns that account for it"
        if estimator.graph is None and is_attributor(estimator):
            how = "the other columns act as one block, before the target"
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

"""The HTML report of a monitor, and its opening."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display._base import page_figure
from skshift.display._page import Section, write_page
from skshift.display._style import plain_style
from skshift.display._terms import Wording
from skshift.display._timeline import TimelineDisplay
from skshift.display._wording import listing, moment_text, pvalue_text

#: The changes that get a sentence, and the nodes in the picture's map.
_NAMED, _MAPPED = 2, 20


def _changes(display: TimelineDisplay) -> pd.DataFrame:
    """The changes, each with its mean contribution a period while it lasted, the largest first."""
    timeline, effects = display.timeline, []
    for change in display.changes.to_dict("records"):
        own = timeline[[node == change["node"] for node in timeline["node"]]]
        lasting = (own["period"] >= change["start"]) & ~(own["period"] >= change["end"])
        effects.append(own["attribution"][lasting].mean())
    return display.changes.assign(effect=effects).sort_values("effect", key=lambda e: -e.abs())


def _change_sentence(
    monitor: Any, display: TimelineDisplay, change: Mapping[Any, Any], terms: Wording
) -> str:
    node = monitor.changes_["node"][change["index"]]
    subject, parents = terms.quoted(node), []
    if node in monitor.graph_.nodes:
        parents = [terms.quoted(parent) for parent in monitor.graph_.parents(node)]
    else:
        subject = "the number of rows" if node == "(row count)" else f"the volume of {subject}"
    text = f"From {moment_text(change['start'])}, {subject} changed"
    text += f" like for like (at the same {listing(parents, 3)})" * bool(parents)
    if not math.isnan(effect := change["effect"]) and effect:
        size = display._notation.change(abs(effect), signed=False)
        text += f", which {'added' if effect > 0 else 'took off'} {size} in an average period"
    ending = (
        "it still lasts" if pd.isna(change["end"]) else f"it ended by {moment_text(change['end'])}"
    )
    return f"{text}; {ending}."


def _unknown(monitor: Any, terms: Wording) -> list[str]:
    untestable, sentences = monitor.timeline_.query("status == 'untestable'"), []
    reasons = [detail.partition(":")[0] for detail in untestable["detail"]]
    for reason, rows in untestable.groupby(pd.Index(reasons)):
        names = listing([terms.quoted(node) for node in rows["node"].unique()])
        count = rows["period"].nunique()
        sentences.append(f"Whether {names} changed cannot be told in {count} periods: {reason}.")
    return sentences


def _opening(monitor: Any, display: TimelineDisplay, terms: Wording) -> list[str]:
    changes, periods, reference = _changes(display), display.periods, monitor.reference_periods_
    count = f"{len(changes) or 'No'} change{'s' * (len(changes) > 1)}"
    sentences = [
        f"{count} beyond ordinary variation {'were' if len(changes) > 1 else 'was'} found since "
        f"{moment_text(periods['period'].iloc[0])}. The reference is the {len(reference)} periods "
        f"before that, from {moment_text(reference[0])}."
    ]
    if monitor.target_ is not None:
        old, new = display._notation.levels(display.reference_value, periods["value"].iloc[-1])
        latest = "latest period" + ", which is not over," * bool(periods["partial"].iloc[-1])
        sentences.append(f"The {display.name} was {old} then, and in the {latest} is {new}.")
    named = changes.head(_NAMED).reset_index().to_dict("records")
    sentences += [_change_sentence(monitor, display, change, terms) for change in named]
    return sentences + _unknown(monitor, terms)[:1]


def monitor_text(
    monitor: Any, title: str | None, unit: str | None, labels: LabelsLike | None
) -> str:
    """The page's opening, one sentence a line."""
    terms = Wording.of(labels)
    display = TimelineDisplay._of(monitor, _MAPPED, None, unit, terms)
    return "\n".join(filter(None, [title, *_opening(monitor, display, terms)]))


def write_monitor_report(
    monitor: BaseEstimator,
    path: str | PathLike[str] | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    labels: LabelsLike | None = None,
) -> str | None:
    """Write a fitted monitor's timeline as one self-contained HTML page.

    Parameters
    ----------
    monitor : MechanismChangeMonitor
        A fitted monitor.
    path, title, unit, labels
        As for :func:`write_attribution_report`.

    Returns
    -------
    str or None
        The page, if there is no ``path``.
    """
    terms = Wording.of(labels)
    display = TimelineDisplay._of(monitor, _MAPPED, None, unit, terms)
    changes, sizes = _changes(display), display.periods["n_rows"]
    table = {
        "column": changes["node"].map(str),
        **{name: changes[name].map(moment_text) for name in ("start", "detected", "end")},
        "mean contribution": changes["effect"].map(display._notation.change),
        "p-value": changes["pvalue"].map(pvalue_text),
        "kind": changes["kind"],
        "detail": changes["detail"],
    }
    assumed = [
        f"A period has {' to '.join(f'{n:,}' for n in sorted({sizes.min(), sizes.max()}))} rows.",
        "Ordinary variation is how much the periods of the reference differ from each other, so "
        "rows need not be independent within a period.",
        f"The chance of a false alarm in any node or period is at most {100 * monitor.alpha:g}%.",
    ]
    with plain_style():
        sections = [Section("The timeline", figure=page_figure(display))]
        sections += [Section("The changes", table=pd.DataFrame(table))] * (not changes.empty)
        sections.append(Section("The periods, and what was assumed", items=assumed))
        return write_page(
            path,
            title or "What changed, and when?",
            _opening(monitor, display, terms),
            sections,
            [*_unknown(monitor, terms), "Whether the graph is right. It was taken as given."],
        )

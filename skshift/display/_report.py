"""The HTML reports of the detector and the attributor."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display import _sentences
from skshift.display._attribution import AttributionDisplay
from skshift.display._base import by_features, page_figure, require_fitted
from skshift.display._divergence import divergence_sketch
from skshift.display._driver_sketches import driver_sketch, waterfall_sketch
from skshift.display._graph import GraphDisplay
from skshift.display._notation import Notation
from skshift.display._opening import diagnosis, main_drivers, opening
from skshift.display._page import Section, write_page
from skshift.display._segment_words import segment_sketch, where_sentence
from skshift.display._story import Story
from skshift.display._style import plain_style
from skshift.display._terms import Wording
from skshift.display._wording import (
    STATUS_WORDS,
    divergence_text,
    listing,
    pvalue_text,
)

#: The order of the statuses in the table of tests.
_URGENCY = {"changed": 0, "untestable": 1, "not_detected": 2, "invariant": 3}
#: The definition that the detector's page gives.
_MECHANISM = "A column's mechanism is how it arises from its direct causes in the graph."


def attribution_text(
    attributor: Any,
    title: str | None,
    unit: str | None,
    labels: LabelsLike | None,
    as_groups: bool | None,
) -> str:
    """The page's opening, one sentence a line."""
    sentences, _ = _open(Story.of(attributor, unit, labels, as_groups))
    return "\n".join(filter(None, [title, *sentences]))


def _open(story: Story) -> tuple[list[str], list[Section]]:
    """The opening, and the sections that show what it says."""
    drivers = main_drivers(story)
    nodes = [node for node in drivers if not story.is_volume(node)]
    facts = story.attributor.overview(nodes, segments=not story.is_entangled.any())
    movements, explainer, where = facts.movements, facts.segments, ""
    heading = "What makes the gap" if story.as_groups else "From the old value to the new"
    note = "“Like for like” is a column's own change, among rows whose causes are the same."
    note *= any(map(story.is_conditional, story.summary.index[story.is_clear]))
    sections = [Section(heading, note, sketches=[waterfall_sketch(story)])]
    if drivers:
        sketches = [driver_sketch(story, node, movements.get(node)) for node in drivers]
        verb = "differ" if story.as_groups else "moved"
        sections.append(Section(f"How the main drivers {verb}", sketches=sketches))
    if explainer is not None and (
        len(explainer.segments_) or not (story.is_within_noise or explainer.detail_)
    ):
        where = where_sentence(explainer, story.terms, story.notation, story.as_groups)
    if explainer is not None and len(explainer.segments_):
        note = "These segments changed more, or less, than the rest did."
        sketch = segment_sketch(explainer, story.terms, story.notation)
        sections.append(Section("Where", note, sketches=[sketch]))
    return opening(story, movements, where), sections


def write_attribution_report(
    attributor: BaseEstimator,
    path: str | PathLike[str] | None = None,
    *,
    findings: pd.DataFrame | None = None,
    title: str | None = None,
    unit: str | None = None,
    labels: LabelsLike | None = None,
    as_groups: bool | None = None,
) -> str | None:
    """Write a fitted attributor's answer as one self-contained HTML page.

    Parameters
    ----------
    attributor : DistributionChangeAttributor
        A fitted attributor.
    path : str or path, default=None
        The file to write. Without one, the page is returned.
    findings : DataFrame, default=None
        The table of :func:`skshift.discovery.check_graph`, to be shown with the answer.
    title : str, default=None
        Replaces the heading.
    unit : str, default=None
        The statistic's unit, such as ``"minutes"``. A currency's sign stands before its number.
        ``"%"`` writes a ratio between 0 and 1 as a percentage, which shares are by default.
    labels : dict or pair, default=None
        The reader's words for columns, categories and sample labels; or the two samples' names.
    as_groups : bool, default=None
        Whether the samples are two groups, and not a before and an after. By default that is
        judged from their labels and dates.

    Returns
    -------
    str or None
        The page, if there is no ``path``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skshift import DistributionChangeAttributor
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import write_attribution_report
    >>> data = make_quadratic()
    >>> why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    >>> with TemporaryDirectory() as folder:
    ...     write_attribution_report(why, Path(folder, "why.html"))
    ...     "The mean of y fell" in Path(folder, "why.html").read_text(encoding="utf-8")
    True
    """
    story = Story.of(attributor, unit, labels, as_groups)
    sentences, sections = _open(story)
    with plain_style():
        if attributor.orientations_ is not None:
            text = (
                "The graph leaves the direction of some edges open. A contribution is the mean "
                "over the ways of directing them, and its interval covers those of all."
            )
            bars = page_figure(AttributionDisplay._of(story))
            sections.append(Section("Across the graph's orientations", text, bars))
        # Figures that the data cannot tell apart would be read from the graph as findings.
        is_drawn = findings is not None or not story.is_entangled.any()
        sections += [
            Section("All contributions", table=_attribution_table(story)),
            *(_graph_sections(attributor, findings, unit, labels) if is_drawn else ()),
            _samples_section(story),
        ]
        question = "differ" if story.as_groups else "change"
        return write_page(
            path,
            title or f"Why {'does' if story.as_groups else 'did'} the {story.name} {question}?",
            sentences,
            sections,
            _sentences.attribution_caveats(story) + _sentences.graph_caveats(attributor, findings),
        )


def write_detection_report(
    detector: BaseEstimator,
    path: str | PathLike[str] | None = None,
    *,
    findings: pd.DataFrame | None = None,
    title: str | None = None,
    labels: LabelsLike | None = None,
) -> str | None:
    """Write a fitted detector's findings as one self-contained HTML page.

    Parameters
    ----------
    detector : MechanismChangeDetector
        A fitted detector.
    path, findings, title, labels
        As for :func:`write_attribution_report`.

    Returns
    -------
    str or None
        The page, if there is no ``path``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skshift import MechanismChangeDetector
    >>> from skshift.datasets import make_quadratic
    >>> from skshift.display import write_detection_report
    >>> data = make_quadratic()
    >>> detector = MechanismChangeDetector(data.graph).fit(data.X, data.y)
    >>> with TemporaryDirectory() as folder:
    ...     write_detection_report(detector, Path(folder, "what.html"))
    ...     "<table>" in Path(folder, "what.html").read_text(encoding="utf-8")
    True
    """
    require_fitted(detector, "changed_")
    summary, terms = detector.summary(), Wording.of(labels)
    sizes = f"{_MECHANISM} Its divergence says how well a row tells the new one from the old."
    tests = "Overlap is how much the two samples' values of a node's causes share, from 0 to 1."
    with plain_style():
        sections = [
            Section(
                "Size of each change", sizes, sketches=[divergence_sketch(terms.renamed(summary))]
            ),
            *_graph_sections(detector, findings, None, labels),
            Section("Tests", tests, table=_detection_table(terms.renamed(summary))),
            Section("What was assumed", items=[_sentences.time_assumption(detector)]),
        ]
        return write_page(
            path,
            title or "Which mechanisms changed?",
            _sentences.detection_answer(detector, summary, terms),
            sections,
            _sentences.detection_caveats(summary, terms)
            + _sentences.graph_caveats(detector, findings),
        )


def detection_text(detector: Any, title: str | None, labels: LabelsLike | None) -> str:
    """The page's opening, one sentence a line."""
    sentences = _sentences.detection_answer(detector, detector.summary(), Wording.of(labels))
    return "\n".join(filter(None, [title, *sentences]))


def _samples_section(story: Story) -> Section:
    attributor, samples = story.attributor, story.samples
    table = {"sample": story.terms.samples(attributor), "rows": samples["rows"].map("{:,}".format)}
    if (samples["volume"] != samples["rows"]).any():
        name = "weight" if attributor.per is None else story.terms.name(attributor.per)
        table[f"total {name}"] = samples["volume"].map(Notation().level)
    items = [_sentences.time_assumption(attributor)]
    if samples["groups"].notna().all():
        table["groups"] = samples["groups"].map("{:,.0f}".format)
        items.append("Rows of one group may depend on each other.")
    else:
        items.append("Otherwise rows were taken to be independent: no groups were given.")
    if samples["first"].notna().all():
        table |= {"from": samples["first"].dt.date, "to": samples["last"].dt.date}
    columns = pd.DataFrame({name: list(values) for name, values in table.items()})
    return Section("The samples, and what was assumed", table=columns, items=items)


def _graph_sections(
    estimator: Any, findings: pd.DataFrame | None, unit: str | None, labels: LabelsLike | None
) -> list[Section]:
    """A graph that was only assumed has no picture."""
    graph, terms, sections = estimator.graph_, Wording.of(labels), []
    text = " ".join(
        f"The block {terms.quoted(name)} holds {listing([terms.name(c) for c in held], 30)}."
        for name, held in graph.blocks.items()
    )
    if findings is not None or not (estimator.graph is None or by_features(estimator)):
        picture = page_figure(GraphDisplay._of(estimator, findings, None, unit, labels))
        sections.append(Section("The causal graph", text, picture))
    elif text:
        sections.append(Section("The columns", text))
    if findings is not None and len(findings):
        table = {
            "first": findings["first"].map(str),
            "second": findings["second"].map(str),
            "held fixed": [listing(given) or "–" for given in findings["given"]],
            "adjusted p-value": findings["adjusted_pvalue"].map(pvalue_text),
            "edge that would mend it": list(
                map(_sentences.edge_text, findings["edge"], findings["directed"])
            ),
        }
        text = "The graph says that these pairs are independent, and the data say otherwise."
        sections.append(
            Section("Where the data contradict the graph", text, table=pd.DataFrame(table))
        )
    return sections


def _node_table(summary: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    columns = {"column": map(str, summary.index)} | columns
    return pd.DataFrame({name: list(values) for name, values in columns.items()})


def _attribution_table(story: Story) -> pd.DataFrame:
    summary, notation = story.terms.renamed(story.summary), story.notation

    def spans(lows: pd.Series, highs: pd.Series) -> list[str]:
        pairs = zip(lows, highs, strict=True)
        return ["–" if pd.isna(low) else notation.span(low, high) for low, high in pairs]

    margins = (summary["high"] - summary["low"]) / 2
    values = list(map(notation.change, summary["attribution"], margins))
    columns = {
        "contribution": np.where(story.is_entangled, "cannot be told", values),
        f"{100 * story.attributor.confidence_level:g}% interval": spans(
            summary["low"], summary["high"]
        ),
        "beyond noise": story.is_clear.astype(object).mask(margins.isna().to_numpy()),
        "test": summary["status"].map(STATUS_WORDS),
        "p-value": summary["pvalue"].map(pvalue_text),
    }
    if story.better:
        pairs = story.is_clear.items()
        columns["reads as"] = [diagnosis(story, node) if clear else "–" for node, clear in pairs]
    if by_features(story.attributor):
        del columns["test"], columns["p-value"]
        columns["detail"] = summary["detail"].map(story.terms.reworded)
    if "holds" in summary:
        columns["across orientations"] = spans(summary["min"], summary["max"])
        columns["holds in all"] = summary["holds"]
    return _node_table(summary, columns)


def _detection_table(summary: pd.DataFrame) -> pd.DataFrame:
    summary = summary.sort_values("status", key=lambda status: status.map(_URGENCY), kind="stable")
    columns = {
        "status": summary["status"].map(STATUS_WORDS),
        "p-value": summary["pvalue"].map(pvalue_text),
        "adjusted": summary["adjusted_pvalue"].map(pvalue_text),
        "divergence": map(divergence_text, summary.to_dict("records")),
        "overlap": summary["overlap"],
        "kind": summary["kind"],
        "detail": summary["detail"],
    }
    return _node_table(summary, columns)

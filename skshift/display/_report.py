"""The HTML reports of the detector and the attributor."""

from os import PathLike
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from skshift.display import _sentences
from skshift.display._attribution import AttributionDisplay
from skshift.display._base import page_figure, require_fitted
from skshift.display._divergence import DivergenceDisplay
from skshift.display._graph import GraphDisplay
from skshift.display._page import Section, write_page
from skshift.display._style import format_number
from skshift.display._waterfall import WaterfallDisplay
from skshift.display._wording import (
    STATUS_WORDS,
    divergence_text,
    listing,
    percent,
    pvalue_text,
    quantity,
    span,
)

#: The order of the statuses in the table of tests.
_URGENCY = {"changed": 0, "untestable": 1, "not_detected": 2, "invariant": 3}
#: The definition that both pages give.
_MECHANISM = "A column's mechanism is how it arises from its direct causes in the graph."


def write_attribution_report(
    attributor: BaseEstimator, path: str | PathLike[str], *, findings: pd.DataFrame | None = None
) -> None:
    """Write a fitted attributor's answer as one self-contained HTML page.

    Parameters
    ----------
    attributor : DistributionChangeAttributor
        A fitted attributor.
    path : str or path
        The file to write.
    findings : DataFrame, default=None
        The table of :func:`skshift.discovery.check_graph`, to be shown with the answer.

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
    require_fitted(attributor, "attributions_")
    summary, name = attributor.summary(), quantity(attributor)
    steps = f"{_MECHANISM} Each step is the part of the change that is due to one of them."
    sections = [
        Section(
            "From the old value to the new", steps, page_figure(WaterfallDisplay._of(attributor))
        ),
        *_graph_sections(attributor, findings),
        Section("Contributions", table=_attribution_table(summary, attributor.confidence_level)),
    ]
    if attributor.orientations_ is not None:
        text = (
            "The graph leaves the direction of some edges open. A contribution is the mean over "
            "the ways of directing them, and its interval covers those of all."
        )
        bars = page_figure(AttributionDisplay(summary, name=name))
        sections.insert(1, Section("Across the graph's orientations", text, bars))
    write_page(
        path,
        f"Why did the {name} change?",
        _sentences.attribution_answer(attributor, summary),
        sections,
        _sentences.attribution_caveats(attributor, summary)
        + _sentences.time_caveats(attributor)
        + _sentences.graph_caveats(attributor, findings),
    )


def write_detection_report(
    detector: BaseEstimator, path: str | PathLike[str], *, findings: pd.DataFrame | None = None
) -> None:
    """Write a fitted detector's findings as one self-contained HTML page.

    Parameters
    ----------
    detector : MechanismChangeDetector
        A fitted detector.
    path : str or path
        The file to write.
    findings : DataFrame, default=None
        The table of :func:`skshift.discovery.check_graph`, to be shown with the answer.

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
    summary = detector.summary()
    sizes = f"{_MECHANISM} Its divergence says how well a row tells the new one from the old."
    tests = "Overlap is how much the two samples' values of a node's causes share, from 0 to 1."
    sections = [
        Section("Size of each change", sizes, page_figure(DivergenceDisplay(summary))),
        *_graph_sections(detector, findings),
        Section("Tests", tests, table=_detection_table(summary)),
    ]
    write_page(
        path,
        "Which mechanisms changed?",
        _sentences.detection_answer(detector, summary),
        sections,
        _sentences.detection_caveats(summary)
        + _sentences.time_caveats(detector)
        + _sentences.graph_caveats(detector, findings),
    )


def _graph_sections(estimator: BaseEstimator, findings: pd.DataFrame | None) -> list[Section]:
    blocks = estimator.graph_.blocks.items()
    text = " ".join(f"The block “{name}” holds {listing(held, 30)}." for name, held in blocks)
    sections = [
        Section("The causal graph", text, page_figure(GraphDisplay._of(estimator, findings)))
    ]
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
    columns = {"node": map(str, summary.index)} | columns
    return pd.DataFrame({name: list(values) for name, values in columns.items()})


def _spans(lows: pd.Series, highs: pd.Series) -> list[str]:
    return ["–" if pd.isna(low) else span(low, high) for low, high in zip(lows, highs, strict=True)]


def _attribution_table(summary: pd.DataFrame, confidence_level: float) -> pd.DataFrame:
    columns = {
        "contribution": [format_number(value, signed=True) for value in summary["attribution"]],
        f"{100 * confidence_level:g}% interval": _spans(summary["low"], summary["high"]),
        "share": summary["share"].map(percent),
        "status": summary["status"].map(STATUS_WORDS),
        "p-value": summary["pvalue"].map(pvalue_text),
        "extrapolated": summary["extrapolated"],
    }
    if "holds" in summary:
        columns["across orientations"] = _spans(summary["min"], summary["max"])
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

"""The HTML report of a segment explainer, and its opening."""

from os import PathLike
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from skshift._types import LabelsLike
from skshift.display._notation import Notation
from skshift.display._page import Section, write_page
from skshift.display._segment_words import (
    conditions,
    own_figures,
    segment_sketch,
    segments_of,
    where_sentence,
)
from skshift.display._segments import explainer_notation
from skshift.display._terms import Wording, are_groups, natural_sign
from skshift.display._wording import listing, pvalue_text


def _opening(explainer: Any, terms: Wording, notation: Notation) -> list[str]:
    sign, as_groups = natural_sign(explainer), are_groups(explainer.labels_, explainer.domain)
    old, new = notation.levels(sign * explainer.old_value_, sign * explainer.new_value_)
    first, second = terms.samples(explainer, quoted=True)
    whole = f"is {new} for {second} against {old} for {first}"
    whole = whole if as_groups else f"went from {old} in {first} to {new} in {second}"
    where = where_sentence(explainer, terms, notation, as_groups)
    return list(filter(None, [f"The {terms.quantity(explainer)} {whole}.", where]))


def segment_text(
    explainer: Any, title: str | None, unit: str | None, labels: LabelsLike | None
) -> str:
    """The page's opening, one sentence a line."""
    sentences = _opening(explainer, Wording.of(labels), explainer_notation(explainer, unit))
    return "\n".join(filter(None, [title, *sentences]))


def _segment_table(explainer: Any, terms: Wording, notation: Notation) -> pd.DataFrame:
    rows = []
    for row in segments_of(explainer).to_dict("records"):
        figures = dict(zip(("old", "new", "expected"), own_figures(row, notation), strict=True))
        rows.append(
            {
                "segment": ", ".join(conditions(row["segment"], terms)),
                "size": " → ".join(Notation().levels(row["old_size"], row["new_size"])),
                **figures,
                "stands out in": row["kind"],
                "p-value": pvalue_text(row["pvalue"]),
            }
        )
    return pd.DataFrame(rows)


def write_segment_report(
    explainer: BaseEstimator,
    path: str | PathLike[str] | None = None,
    *,
    title: str | None = None,
    unit: str | None = None,
    labels: LabelsLike | None = None,
) -> str | None:
    """Write a fitted segment explainer's findings as one self-contained HTML page.

    Parameters
    ----------
    explainer : SegmentExplainer
        A fitted explainer.
    path, title, unit, labels
        As for :func:`write_attribution_report`.

    Returns
    -------
    str or None
        The page, if there is no ``path``.
    """
    notation, terms, sections = explainer_notation(explainer, unit), Wording.of(labels), []
    if len(explainer.segments_):
        note = "“Expected” is the new value had the segment changed as the rest did."
        sections += [
            Section("The segments", sketches=[segment_sketch(explainer, terms, notation)]),
            Section("Their figures", note, table=_segment_table(explainer, terms, notation)),
        ]
    columns = listing([terms.quoted(name) for name in explainer.by_], 30)
    assumed = [
        f"Segments are conditions on up to {explainer.max_depth} of {columns}.",
        f"If the change is even or absent, the chance of any segment is {100 * explainer.alpha:g}% "
        "at most. P-values and intervals allow for the search.",
        f"The rows' order in time is {explainer.time_}.",
    ]
    unknown = [
        f"Whether it happened by {terms.quoted(name)}, which was not searched: {reason}."
        for name, reason in explainer.skipped_.items()
    ]
    return write_page(
        path,
        title or f"Where did the {terms.quantity(explainer)} change?",
        _opening(explainer, terms, notation),
        [*sections, Section("What was searched, and assumed", items=assumed)],
        [*unknown, "Why it changed there. A segment is a place, and need not be the cause."],
    )

"""The HTML report of a stress test."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from skshift.display._page import Section, write_page
from skshift.display._stress_curves import StressCurveDisplay, StressMapDisplay
from skshift.display._stress_images import StressImageDisplay
from skshift.display._stress_ranks import StressRankingDisplay, list_size
from skshift.display._stress_sections import (
    contrast_sections,
    contrast_sentences,
    scenario_sections,
    scenario_sentence,
)
from skshift.display._stress_tables import (
    ScenarioResults,
    SelectedRows,
    StressResults,
    feature_name,
    first_model,
    one_a_feature,
    ranked_curves,
    rows_of,
    select,
    split_owners,
)
from skshift.display._stress_wording import estimate_words, scenario_words
from skshift.display._style import format_number, page_axes, plain_style

#: What a page holds: outputs, joint grids, features in a sentence, and rows of its table.
_MAX_LABELS, _MAX_GRIDS, _MAX_NAMED, _MAX_TABLE_ROWS = 4, 6, 8, 200
#: The features that get a sentence, if they move the output by more than this share of it.
_N_SENTENCES, _ROUNDING = 3, 1e-12
#: A numeric feature whose shift rests on fewer rows earns the advice to stress its ranks.
_FEW_ROWS = 6
_WITHOUT_GRAPH = (
    "Each scenario reweights the same rows, so related features move along with the stressed one. "
    "The results describe a different population, not the effect of changing a feature."
)


def _influence_sentences(selection: SelectedRows, level: float | None) -> Iterator[str]:
    curves = one_a_feature(ranked_curves(selection.curves(), selection.baseline))
    rounding = _ROUNDING * abs(selection.baseline)
    moving = [
        one for one in curves[:_N_SENTENCES] if one["value"].max() - one["value"].min() > rounding
    ]
    groups = moving if curves else [selection.table]
    for rank, rows in enumerate(group[group["feasible"]] for group in groups):
        if rows.empty:
            continue
        least, most = rows.loc[rows["value"].idxmin()], rows.loc[rows["value"].idxmax()]
        span = most["value"] - least["value"]
        apart = abs(most["target"] - least["target"]) if curves else float("inf")
        moves = "also moves" if rank else "moves most"
        lead = f"It {moves} with {feature_name(least['feature'])}: it" if curves else "It"
        yield (
            f"{lead} is "
            f"{estimate_words(least, level, span)} when {scenario_words(least, apart)}, and "
            f"{estimate_words(most, level, span)} when {scenario_words(most, apart)}."
        )
    if not groups:
        yield "No feature's mean moves it."


def _sentences(
    explainer: StressResults, label: Hashable, n_rows: int, level: float | None
) -> Iterator[str]:
    selection = select(explainer, label)
    yield (
        f"Over the {n_rows:,} rows as they are, the average {selection.full_title} is "
        f"{format_number(selection.baseline)}."
    )
    yield from _influence_sentences(selection, level)
    for metric, greater in explainer.greater_is_better_.items():
        for rows in split_owners(select(explainer, metric=metric, every_model=True).table):
            values = rows["value"].dropna()
            if not len(values):
                continue
            worst = rows.loc[values.idxmin() if greater else values.idxmax()]
            drop = worst["value"] - worst["original"]
            whose = (
                f"The {metric} of {worst['model']}" if "model" in worst else f"The model's {metric}"
            )
            yield (
                f"{whose} is {format_number(worst['original'], beside=drop)} "
                f"unstressed. At worst it is {estimate_words(worst, level, drop)}, "
                f"when {scenario_words(worst)}."
            )
    yield from contrast_sentences(explainer, label, level)


def _pictures(explainer: StressResults, labels: list[Hashable]) -> Iterator[Section]:
    if explainer.influence_maps_:
        ax = page_axes((9.0, 5.0))
        StressImageDisplay.from_estimator(explainer, ax=ax)
        yield Section(
            "Influence of each pixel", "Red: more of the pixel raises the output.", ax.figure
        )
    views: list[dict[str, Any]] = [{"label": label} for label in labels]
    views += [{"metric": metric} for metric in explainer.greater_is_better_.index]
    for view in views:
        selection = select(explainer, **view)
        if len(selection.curves()):
            ax = page_axes((9.0, 4.5))
            StressCurveDisplay.from_estimator(explainer, ax=ax, **view)
            yield Section(f"Under stress: {selection.full_title}", "", ax.figure)
        grids = selection.table.loc[selection.is_joint, "feature"].unique()
        for pair in [grid for grid in grids if len(grid) == 2][:_MAX_GRIDS]:
            ax = page_axes((7.0, 5.0))
            StressMapDisplay.from_estimator(explainer, features=pair, ax=ax, **view)
            yield Section(f"{pair[0]} and {pair[1]} together: {selection.title}", "", ax.figure)
    for metric in [None, *explainer.greater_is_better_.index]:
        ax = page_axes(list_size(min(explainer.ranking_.index.nunique(), 20)))
        StressRankingDisplay.from_estimator(explainer, metric=metric, ax=ax)
        yield Section(f"Range of {metric}" if metric else "Features by importance", "", ax.figure)


def _listed(counts: pd.Series) -> str:
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    named = ", ".join(
        f"{feature_name(name)} ({count:,})" for name, count in counts.head(_MAX_NAMED).items()
    )
    return named + (f" and {len(counts) - _MAX_NAMED:,} more" if len(counts) > _MAX_NAMED else "")


def _undetermined(explainer: StressResults, level: float | None) -> Iterator[str]:
    table = select(explainer).table
    flagged = {"No reweighting of these rows reaches the target": ~table["feasible"]}
    if level is None:
        yield "Intervals were switched off, so sampling error is not shown."
    lead = "Take care" if level is None else "There is no interval"
    for reason in table.loc[table["feasible"] & (table["detail"] != ""), "detail"].unique():
        flagged[f"{lead}, as {reason},"] = table["detail"] == reason
    for reason, rows in flagged.items():
        if rows.any():
            counts = rows.groupby(table["feature"], sort=False).sum()
            yield f"{reason} in {rows.sum():,} of {len(rows):,} scenarios: {_listed(counts)}."
    if (
        "mean_rank" not in table
        and (table["level"].isna() & (table["shift_rows"] < _FEW_ROWS)).any()
    ):
        yield (
            "Where a few extreme rows carry the shift, a flat curve does not show that the feature "
            'is harmless. Stress such a feature with scale="rank".'
        )
    in_groups = explainer.influence_["detail"].str.contains("of the group", regex=False)
    if in_groups.any():
        counts = in_groups.groupby(explainer.influence_["group"], sort=False, dropna=False).sum()
        yield f"Some results of these groups have too few rows for an interval: {_listed(counts)}."
    constant = table["target"].groupby(table["feature"], sort=False).nunique() == 1
    if constant.any():
        names = ", ".join(map(feature_name, constant.index[constant][:_MAX_NAMED]))
        yield f"A feature with one value cannot be stressed ({constant.sum():,} in all): {names}."
    if explainer.n_missing_.any():
        yield (
            "Rows that lack a feature keep their weight when it is stressed: "
            f"{_listed(explainer.n_missing_)}."
        )
    if explainer.performance_.empty:
        yield "Performance was not measured: it needs both outcomes and predictions."


@plain_style()
def write_stress_report(
    explainer: StressResults,
    path: str | PathLike[str] | None,
    n_rows: int,
    level: float | None,
    scenarios: Mapping[Any, ScenarioResults] | None = None,
    through_graph: str = "",
    notes: Sequence[str] = (),
    title: str | None = None,
) -> str | None:
    """Write a fitted explainer's page. ``level`` is that of its intervals, if it has any.

    ``through_graph`` says what a stress means under its graph, and ``notes`` follow that.
    """
    scenarios = scenarios or {}
    table = rows_of(explainer.overall_.influence_, "model", first_model(explainer))
    by_label = table["influence"].groupby(table["label"], sort=False).std()
    labels = by_label.sort_values(ascending=False).index[:_MAX_LABELS].tolist()
    summary = explainer.summary()
    note = "Importance is the mean distance of the influence from its unstressed value."
    if len(summary) > _MAX_TABLE_ROWS:
        note += f" These are the first {_MAX_TABLE_ROWS} of {len(summary):,} rows."
    return write_page(
        path,
        title or "Stress test",
        [
            *_sentences(explainer, labels[0], n_rows, level),
            *(scenario_sentence(name, one, level) for name, one in scenarios.items()),
            through_graph or _WITHOUT_GRAPH,
            *notes,
        ],
        [
            *_pictures(explainer, labels),
            *contrast_sections(explainer, labels[0]),
            *scenario_sections(scenarios),
            Section("All features", note, table=summary.head(_MAX_TABLE_ROWS).reset_index()),
        ],
        [
            *_undetermined(explainer, level),
            *(f"Scenario “{name}”: {one.detail}" for name, one in scenarios.items() if one.detail),
        ],
    )

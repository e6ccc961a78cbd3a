"""What a stress report says of several models, of groups, and of single scenarios."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skshift.display._page import Section
from skshift.display._stress_curves import StressCurveDisplay
from skshift.display._stress_ranks import StressComparisonDisplay, StressRankingDisplay, list_size
from skshift.display._stress_scenarios import move_text, scenario_rows
from skshift.display._stress_tables import (
    OWNERS,
    Contrast,
    ScenarioResults,
    StressResults,
    feature_name,
    owner_name,
    select,
    split_owners,
)
from skshift.display._stress_wording import estimate_words, scenario_words
from skshift.display._style import format_number, page_axes

#: What a page holds: sentences on contrasts of each kind, a scenario's features, and table rows.
_MAX_SENTENCES, _MAX_MOVES, _MAX_ROWS = 6, 10, 200


def _view(explainer: StressResults, label: Hashable) -> dict[str, Any]:
    """Return what models and groups are compared on: the first metric, or else the label."""
    metrics = explainer.greater_is_better_.index
    return {"metric": metrics[0]} if len(metrics) else {"label": label}


def _contrasts(explainer: StressResults, label: Hashable) -> Iterator[tuple[Contrast, Any]]:
    kinds: dict[Contrast, pd.DataFrame] = {
        "differences": explainer.differences_,
        "gaps": explainer.gaps_,
    }
    for of, table in kinds.items():
        if len(table):
            selection = select(explainer, of=of, every_model=True, **_view(explainer, label))
            if selection.table["value"].notna().any():
                yield of, selection


def _extreme(rows: pd.DataFrame, column: pd.Series) -> pd.Series:
    """Return the row where ``column`` is greatest, among those with an interval if any has one."""
    has_interval = rows["low"].notna()
    return rows.loc[(column[has_interval] if has_interval.any() else column).idxmax()]


def contrast_sentences(
    explainer: StressResults, label: Hashable, level: float | None
) -> Iterator[str]:
    """Say how far apart models, and groups, are at the two extremes of all scenarios."""
    for _, selection in _contrasts(explainer, label):
        owners = [rows for rows in split_owners(selection.table) if rows["value"].notna().any()]
        owners.sort(key=lambda rows: -rows["value"].abs().max())
        for rows in owners[:_MAX_SENTENCES]:
            least, most = (_extreme(rows, sign * rows["value"]) for sign in (-1, 1))
            span = most["value"] - least["value"]
            yield (
                f"The {selection.title}, {owner_name(least)}, is "
                f"{format_number(least['original'], beside=span)} unstressed. It runs from "
                f"{estimate_words(least, level, span)} when {scenario_words(least)}, to "
                f"{estimate_words(most, level, span)} when {scenario_words(most)}."
            )


def _worst_by_owner(explainer: StressResults, metric: str) -> pd.DataFrame:
    table = select(explainer, metric=metric, every_model=True, every_group=True).table
    sign = -1 if explainer.greater_is_better_[metric] else 1
    owners = [rows for rows in split_owners(table) if rows["value"].notna().any()]
    worst = pd.DataFrame([_extreme(rows, sign * rows["value"]) for rows in owners])
    shown = [title for title in OWNERS if title in worst] + ["original", "value", "low", "high"]
    when = [scenario_words(row) for _, row in worst.iterrows()]
    return worst[shown].rename(columns={"value": "worst"}).assign(when=when).head(_MAX_ROWS)


def contrast_sections(explainer: StressResults, label: Hashable) -> Iterator[Section]:
    """Show each contrast for the feature that moves it most, and each one's worst scenario."""
    view, any_contrast = _view(explainer, label), False
    for of, selection in _contrasts(explainer, label):
        any_contrast, curves = True, selection.curves().dropna(subset="value")
        if len(curves):
            feature = _extreme(curves, (curves["value"] - curves["original"]).abs())["feature"]
            who = "Models" if of == "differences" else "Groups"
            for shown, heading in (("values", f"{who} side by side"), (of, f"{who}: {of}")):
                ax = page_axes((9.0, 4.5))
                options = {"of": shown, "by_group": of == "gaps", "features": [feature], **view}
                StressCurveDisplay.from_estimator(explainer, ax=ax, **options)
                note = "Both sides are measured on the same rows, so the intervals are paired."
                note = note if shown == of else f"{feature_name(feature)} moves them apart most."
                yield Section(heading, note, ax.figure)
    if any_contrast and "metric" in view:
        note = "Over the scenarios that have an interval, where any has."
        table = _worst_by_owner(explainer, view["metric"])
        yield Section(f"The worst {view['metric']} of each", note, table=table)


def scenario_sentence(name: Hashable, scenario: ScenarioResults, level: float | None) -> str:
    """Say what a scenario does to each model's first metric, over all rows."""
    rows, title = scenario_rows(scenario, "values", None, None, overall=True)
    changes = []
    for _, row in rows.head(_MAX_SENTENCES).iterrows():
        apart, whose = (
            row["value"] - row["original"],
            f"{row['model']}'s " if "model" in row else "",
        )
        before = format_number(row["original"], beside=apart)
        changes.append(f"{whose}{title} goes from {before} to {estimate_words(row, level, apart)}")
    text = (
        f"In the scenario “{name}”, {', and '.join(changes)}, at a divergence of "
        f"{format_number(scenario.kl)}"
    )
    if not np.isnan(scenario.kl_interval).any():
        text += " ({} to {})".format(*map(format_number, scenario.kl_interval))
    if scenario.moved_most is None:
        return f"{text}."
    move = move_text(scenario.moves.iloc[0])
    return f"{text}. The feature that moves most is {feature_name(scenario.moved_most)}: {move}."


def scenario_sections(scenarios: Mapping[Any, ScenarioResults]) -> Iterator[Section]:
    """Give each scenario its targets, how the features moved, and its results."""
    for name, scenario in scenarios.items():
        aims = pd.concat([scenario.targets, scenario.achieved], axis=1).rename_axis("aim")
        note = f"The effective sample size is {scenario.ess:,.0f}."
        if not np.isnan(scenario.shift_rows):
            note += f" The number of rows that carry the shift is {scenario.shift_rows:,.0f}."
        ax = page_axes(list_size(min(len(scenario.moves), _MAX_MOVES)))
        StressRankingDisplay.from_scenario(scenario, max_features=_MAX_MOVES, ax=ax)
        yield Section(
            f"Scenario: {name}", f"{note} {scenario.detail}", ax.figure, aims.reset_index()
        )
        summary = scenario.summary().reset_index()
        figure = None
        if n_lines := len(scenario_rows(scenario, "values", None, None)[0]) - 1:
            ax = page_axes(list_size(min(n_lines + 1, 20)))
            figure = StressComparisonDisplay.from_scenario(scenario, ax=ax).figure_
        yield Section(f"{name}: results", "", figure, summary.head(_MAX_ROWS))
        for title, table in (("models", scenario.differences), ("groups", scenario.gaps)):
            if len(table):
                yield Section(f"{name}: between {title}", table=table.head(_MAX_ROWS))

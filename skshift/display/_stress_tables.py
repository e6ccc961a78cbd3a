"""Picking, from a stress test's result tables, what one picture or sentence is about."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skshift._data import Floats, require_columns
from skshift._parameters import check_choice

#: What is drawn: the values themselves, those of one model less another's, or of a group.
Contrast: TypeAlias = Literal["values", "differences", "gaps"]
#: The columns that say whose a row is.
OWNERS = ("model", "group", "reference")


class ResultTables(Protocol):
    """The tables of a fitted ``MeanStressExplainer``: its own, or those of its ``overall_``."""

    @property
    def influence_(self) -> pd.DataFrame: ...
    @property
    def performance_(self) -> pd.DataFrame: ...
    @property
    def differences_(self) -> pd.DataFrame: ...
    @property
    def ranking_(self) -> pd.DataFrame: ...
    @property
    def baseline_influence_(self) -> pd.Series: ...
    @property
    def baseline_performance_(self) -> pd.Series: ...


class StressResults(ResultTables, Protocol):
    """All that pictures and reports may read of a fitted ``MeanStressExplainer``."""

    gaps_: pd.DataFrame
    greater_is_better_: pd.Series
    n_missing_: pd.Series
    output_names_: dict[Hashable, str]
    influence_maps_: dict[Hashable, Floats] | None

    @property
    def overall_(self) -> ResultTables: ...

    def summary(self) -> pd.DataFrame: ...

    def compare(self, a: Any, b: Any) -> pd.DataFrame: ...

    def stress(self, means: Any) -> Any: ...


#: A ``StressScenario``, of which only public results are read.
ScenarioResults: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class SelectedRows:
    """The rows of one output or metric, with its numbers under ``value``; and its name in words.

    ``baseline`` is the first row's ``original`` value.
    """

    table: pd.DataFrame
    title: str
    baseline: float

    @property
    def full_title(self) -> str:
        """The title with whose the rows are, if all are one's."""
        owners = split_owners(self.table)
        name = owner_name(owners[0].iloc[0]) if len(owners) == 1 else ""
        return f"{self.title} ({name})" if name else self.title

    @property
    def is_joint(self) -> np.ndarray:
        return np.array([isinstance(tau, tuple) for tau in self.table["tau"]], dtype=bool)

    def curves(self) -> pd.DataFrame:
        """Return the rows that are not part of a joint grid."""
        if self.table["tau"].dtype != object:
            return self.table
        return self.table[~self.is_joint].astype({"tau": float, "target": float})


def pick_label(explainer: StressResults, label: Hashable) -> Hashable:
    """Return the label asked for or, for None, the last."""
    check_is_fitted(explainer)
    if label is None:
        return list(explainer.output_names_)[-1]
    require_columns([label], explainer.output_names_, "`label`")
    return label


def require_metric(explainer: StressResults, metric: str) -> None:
    check_is_fitted(explainer)
    if explainer.performance_.empty:
        raise ValueError("There is no performance to draw: fit was not given y and predictions.")
    require_columns([metric], explainer.greater_is_better_.index, "`metric`")


def rows_of(table: pd.DataFrame, column: str, name: Hashable) -> pd.DataFrame:
    """Return the rows with this name in a column; all of them if there is no such column."""
    return table[table[column].isin([name])] if column in table else table


def first_model(explainer: StressResults) -> Hashable:
    table = explainer.influence_
    return table["model"].iloc[0] if "model" in table else None


def owned_rows(
    table: pd.DataFrame, model: Hashable, group: Hashable, every_model: bool
) -> pd.DataFrame:
    """Return the rows of a model and a group. Without a model, the first's or ``every_model``'s."""
    for column, name in (("model", model), ("group", group)):
        if name is not None:
            if column not in table:
                raise ValueError(f"`{column}` is {name!r}, but the results have no {column}s.")
            require_columns([name], table[column].unique(), f"`{column}`")
            table = rows_of(table, column, name)
    if "model" in table and len(table) and not every_model:
        return rows_of(table, "model", table["model"].iloc[0])
    return table


def contrast_table(differences: pd.DataFrame, gaps: pd.DataFrame, of: Contrast) -> pd.DataFrame:
    check_choice("of", of, ("values", "differences", "gaps"))
    table, needed = (gaps, "`by`") if of == "gaps" else (differences, "several models")
    if table.empty:
        raise ValueError(f"There are no {of} to draw: they need {needed}.")
    return table


def select(
    explainer: StressResults,
    label: Hashable = None,
    metric: str | None = None,
    model: Hashable = None,
    group: Hashable = None,
    of: Contrast = "values",
    every_model: bool = False,
    every_group: bool = False,
) -> SelectedRows:
    """Return a metric's rows or, without one, a label's. Unless asked, groups are pooled."""
    if metric is None:
        label = pick_label(explainer, label)
        key, name, title = "label", label, explainer.output_names_[label]
    else:
        require_metric(explainer, metric)
        key, name, title = "metric", metric, metric
    tables = explainer if every_group or group is not None else explainer.overall_
    if of != "values":
        table, title = (
            contrast_table(tables.differences_, explainer.gaps_, of),
            f"{of[:-1]} in {title}",
        )
    else:
        table = tables.influence_ if metric is None else tables.performance_
        baseline = tables.baseline_influence_ if metric is None else tables.baseline_performance_
        # Each scenario lists its scores in the order of the baseline.
        table = table.assign(original=np.resize(baseline.to_numpy(), len(table)))
    rows = owned_rows(rows_of(table, key, name), model, group, every_model)
    rows = rows.rename(columns={"influence": "value", "difference": "value"})
    return SelectedRows(rows, title, rows["original"].iloc[0] if len(rows) else np.nan)


def split_owners(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Split a table by model, group and reference, in order of appearance."""
    codes = [pd.factorize(table[title])[0] for title in OWNERS if title in table]
    return [rows for _, rows in table.groupby(codes, sort=False)] if codes else [table]


def owner_name(row: pd.Series) -> str:
    """Say whose a row is, as in "challenger − champion, women"; nothing if there is no choice."""
    names = {
        title: "(missing)" if row[title] is None else str(row[title])
        for title in OWNERS
        if title in row
    }
    if "reference" in names:
        reference = names.pop("reference")
        # The column `reference` stands right after the one that it is the reference for.
        side = row.index[list(row.index).index("reference") - 1]
        names[side] += f" − {reference}"
    return ", ".join(names.values())


def number_curves(table: pd.DataFrame) -> np.ndarray:
    """Number the curves, or grids, of a table: each is one run of a feature and a level."""
    codes = np.array([pd.factorize(table[name])[0] for name in ("feature", "level")])
    return np.cumsum(np.diff(codes, prepend=codes[:, :1]).any(axis=0))


def ranked_curves(table: pd.DataFrame, baseline: float) -> list[pd.DataFrame]:
    """Split a table into curves, ordered by how far their feature moves it from the baseline.

    Levels count by their share of the rows, so that rare ones do not lead on noise.
    """
    if table.empty:
        return []
    number = number_curves(table)
    size = (table["value"] - baseline).abs().groupby(number).mean().fillna(-1).to_numpy()
    starts = np.flatnonzero(np.diff(number, prepend=-1))
    stops = np.append(starts[1:], len(table))
    middle = table.iloc[(starts + stops) // 2]
    size = size * np.where(middle["level"].notna(), middle["target"], 1)
    features = pd.factorize(middle["feature"])[0]
    order = np.lexsort((-size, -np.bincount(features, size)[features]))
    return [table.iloc[starts[at] : stops[at]] for at in order]


def one_a_feature(curves: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Keep each feature's first curve."""
    first: dict[Hashable, pd.DataFrame] = {}
    for curve in curves:
        first.setdefault(curve["feature"].iloc[0], curve)
    return list(first.values())


def feature_name(feature: Hashable) -> str:
    """Write a name so that it reads as one in a sentence, even if it is a position."""
    return f"column {feature}" if isinstance(feature, int | np.integer) else str(feature)


def curve_name(row: pd.Series) -> str:
    return str(row["feature"]) if row["level"] is None else f"{row['feature']} = {row['level']}"


def stressed_name(feature: Hashable, level: Hashable) -> str:
    """Say in words what is moved."""
    feature = feature_name(feature)
    return f"mean of {feature}" if level is None else f"share of {feature} = {level}"

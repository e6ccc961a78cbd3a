"""Picking, from a stress test's result tables, what one picture or sentence is about."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skshift._data import Floats, require_columns


class StressResults(Protocol):
    """All that pictures and reports may read of a fitted ``MeanStressExplainer``."""

    influence_: pd.DataFrame
    performance_: pd.DataFrame
    ranking_: pd.DataFrame
    baseline_influence_: pd.Series
    baseline_performance_: pd.Series
    greater_is_better_: pd.Series
    n_missing_: pd.Series
    output_names_: dict[Hashable, str]
    influence_maps_: dict[Hashable, Floats] | None

    def summary(self) -> pd.DataFrame: ...

    def compare(self, a: Any, b: Any) -> pd.DataFrame: ...

    def stress(self, means: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class SelectedRows:
    """The rows of one output or metric, with its numbers under ``value``; and its name in words."""

    table: pd.DataFrame
    title: str
    baseline: float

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
    require_columns([metric], explainer.baseline_performance_.index, "`metric`")


def select(
    explainer: StressResults, label: Hashable = None, metric: str | None = None
) -> SelectedRows:
    """Return a metric's rows of ``performance_`` or, without one, a label's of ``influence_``."""
    if metric is not None:
        require_metric(explainer, metric)
        rows = explainer.performance_[explainer.performance_["metric"] == metric]
        return SelectedRows(rows, metric, explainer.baseline_performance_[metric])
    label = pick_label(explainer, label)
    rows = explainer.influence_[explainer.influence_["label"].isin([label])]
    baseline = explainer.baseline_influence_.to_dict()[label]
    return SelectedRows(
        rows.rename(columns={"influence": "value"}), explainer.output_names_[label], baseline
    )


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

"""A fitted attributor's results in the reader's terms, and which of them stand out from noise."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from scipy.special import ndtri

from skshift._types import LabelsLike
from skshift.display._base import by_features, require_fitted
from skshift.display._notation import Notation
from skshift.display._terms import Wording, are_groups, natural_sign
from skshift.statistics import Quantile

#: A value without an interval is worth naming above this share of all the values' size.
_MATERIAL = 0.02
#: The chance that noise alone makes a driver of some node whose test found no change.
_FALSE_DRIVER = 0.01
#: Scores that are shares of rows.
_SHARE_SCORES = ("accuracy", "balanced_accuracy", "precision", "recall")


def stands_out(summary: pd.DataFrame, confidence_level: float = 0.95) -> pd.Series:
    """Which attributions are more than noise.

    The interval must exclude 0. Among m nodes some do by chance, so one whose test found no change
    must lie z(1 − _FALSE_DRIVER / 2m) standard errors out. Without an interval the test decides,
    and where there is none either, the value's size.
    """
    size, low, high = summary["attribution"].abs(), summary["low"], summary["high"]
    error = (high - low) / (2 * ndtri((1 + confidence_level) / 2))
    is_far = size > -ndtri(_FALSE_DRIVER / (2 * max(low.count(), 1))) * error
    is_quiet = summary["status"] == "not_detected"
    bounded = ((low > 0) | (high < 0)) & (~is_quiet | is_far)
    unbounded = low.isna() & ~is_quiet & (size > _MATERIAL * size.sum())
    return (bounded | unbounded) & (size > 0)


def notation_for(unit: str | None, is_share: bool, *values: float) -> Notation:
    """With the unit "%", values within ±1 are shares, and others are percentages already."""
    if unit is not None and not isinstance(unit, str):
        raise ValueError(f"`unit` must be text, such as '$' or 'minutes', but is {unit!r}.")
    if unit == "%":
        return Notation(unit, all(abs(value) <= 1 for value in values if not math.isnan(value)))
    return Notation(unit, is_share and unit is None)


def in_natural_sign(table: pd.DataFrame, sign: int) -> pd.DataFrame:
    ends = {"low": "high", "high": "low", "min": "max", "max": "min", "attribution": "attribution"}
    return (
        table
        if sign > 0
        else table.assign(**{a: 0.0 - table[b] for a, b in ends.items() if a in table})
    )


@dataclass(frozen=True, eq=False)
class Story:
    """Values have their natural sign, in which a model is ``better`` by 1 or −1; else that is 0."""

    attributor: Any
    summary: pd.DataFrame
    old: float
    new: float
    interval: tuple[float, float]
    unexplained: float
    better: int
    samples: pd.DataFrame
    as_groups: bool
    terms: Wording
    notation: Notation

    @classmethod
    def of(
        cls,
        attributor: Any,
        unit: str | None = None,
        labels: LabelsLike | None = None,
        as_groups: bool | None = None,
    ) -> "Story":
        require_fitted(attributor, "attributions_")
        facts, sign = attributor.overview(), natural_sign(attributor)
        old, new = sign * attributor.old_value_ + 0.0, sign * attributor.new_value_ + 0.0
        low, high = sorted(sign * end for end in attributor.change_interval_)
        if as_groups is None:
            (_, later), (earlier, _) = facts.samples["first"], facts.samples["last"]
            as_groups = not earlier <= later and are_groups(attributor.labels_, attributor.domain)
        is_share = facts.is_share or attributor.statistic_.name in _SHARE_SCORES
        return cls(
            attributor=attributor,
            summary=in_natural_sign(attributor.summary(), sign),
            old=old,
            new=new,
            interval=(low, high),
            unexplained=sign * attributor.unexplained_,
            better=sign * facts.better,
            samples=facts.samples,
            as_groups=as_groups,
            terms=Wording.of(labels),
            notation=notation_for(unit, is_share, old, new),
        )

    @property
    def name(self) -> str:
        return self.terms.quantity(self.attributor)

    @property
    def target_notation(self) -> Notation:
        """How the target's own values are written: as the statistic's, if it is in their unit."""
        statistic = self.attributor.statistic_
        is_alike = statistic.name in ("mean", "sum", "std") or isinstance(statistic, Quantile)
        return self.notation if is_alike else Notation()

    @property
    def change(self) -> float:
        return self.new - self.old

    @property
    def margin(self) -> float:
        return (self.interval[1] - self.interval[0]) / 2

    @property
    def is_clear(self) -> pd.Series:
        return stands_out(self.summary, self.attributor.confidence_level)

    @property
    def is_entangled(self) -> pd.Series:
        """The nodes whose parts cannot be told apart, since the samples do not overlap."""
        return self.summary["detail"].str.contains("no interval: the samples share no")

    @property
    def is_within_noise(self) -> bool:
        return self.interval[0] <= 0 <= self.interval[1]

    def is_volume(self, node: Hashable) -> bool:
        return (
            node in ("(row count)", self.attributor.per)
            and node not in self.attributor.graph_.nodes
        )

    def is_conditional(self, node: Hashable) -> bool:
        """Whether a node's change is told given its causes. A graph that was found has none."""
        graph, is_target = self.attributor.graph_, node == self.attributor.target_
        is_told = is_target or not by_features(self.attributor)
        return is_told and node in graph.nodes and bool(graph.parents(node))

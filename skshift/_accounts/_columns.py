"""The detector's findings where there is no graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._accounts._account import Account, Survey
from skshift._accounts._faults import Fault
from skshift._comparison import (
    CHANGED,
    INVARIANT,
    DecisionRule,
    Detection,
    Factorisation,
    FitCache,
    detect_changes,
)
from skshift._data import Name, Names

#: The changed columns, the clearest first, for which faults and exact relations are sought. It
#: bounds the time where nearly all changed.
_MAX_EXAMINED = 12


def listed(names: Names) -> str:
    *first, last = map(repr, names)
    return " and ".join(filter(None, [", ".join(first), last]))


@dataclass(frozen=True, eq=False)
class ChangedColumns:
    """The changed columns of an account, the clearest first, with their faults and ties."""

    account: Account
    faults: Mapping[Name, Fault | None]
    ties: Mapping[Name, Names]

    @classmethod
    def of(cls, account: Account, detection: Detection) -> "ChangedColumns":
        changes = account.changes

        def strength(name: Name) -> tuple[bool, float, float]:
            pvalue = detection.findings[name].pvalue
            return name in changes.sources, changes.loners.get(name, 0.0), -pvalue

        changed = sorted(detection.having(CHANGED), key=strength, reverse=True)
        examined = changed[:_MAX_EXAMINED]
        faults = dict.fromkeys(changed) | {name: account.fault(name) for name in examined}
        ties = {name: account.survey.ties(name, account.parents) for name in examined}
        return cls(account, faults, {name: tied for name, tied in ties.items() if tied})

    def annotate(self, detection: Detection) -> Detection:
        """Name the faults, and flag with each changed column those that are tied to it."""
        table = detection.table.copy()
        for name, fault in self.faults.items():
            if fault is not None and fault.clarity and table.at[name, "status"] == CHANGED:
                add_detail(table, name, fault.text)
        shared = ["status", "pvalue", "adjusted_pvalue", "kind"]
        for name, tied in self.ties.items():
            if detection.status(name) == CHANGED:
                add_detail(table, name, f"it and {listed(tied)} determine each other")
                for other in tied:
                    if table.at[other, "status"] not in (CHANGED, INVARIANT):
                        for column in shared:
                            table.at[other, column] = table.at[name, column]
                        table.at[other, "detail"] = f"flagged with {name!r}: they are tied exactly"
        return replace(detection, table=table)


def add_detail(table: pd.DataFrame, name: Name, text: str) -> None:
    table.at[name, "detail"] = "; ".join(filter(None, [text, table.at[name, "detail"]]))


def detect_without_graph(cache: FitCache, rule: DecisionRule) -> Detection:
    """Test each column given a few that come before it, in the order with the fewest changes."""
    names = list(cache.study.columns)
    account = Account.of(Survey.of(cache.study, names), names, rule.invariant)
    detection = detect_changes(cache, account.factorisations(cache.study, names), rule)
    return ChangedColumns.of(account, detection).annotate(detection)


def with_own_moves(table: pd.DataFrame, cache: FitCache, rule: DecisionRule) -> pd.DataFrame:
    """Add whether each column's own distribution ``moved``, whatever accounts for that."""
    alone = {name: [Factorisation((name,), ())] for name in table.index}
    found = detect_changes(cache, alone, replace(rule, invariant=())).table
    moved = np.asarray(found["status"] == CHANGED)
    return table.assign(moved=moved, moved_pvalue=found["pvalue"].to_numpy())

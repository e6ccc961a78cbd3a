"""The detector's findings where there is no graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._accounts._account import Account, Survey
from skshift._accounts._faults import Fault
from skshift._accounts._wording import details_of, joined, listed, with_cells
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
#: The tests get this share of ``alpha``. The rest allows for the search, which picks from the same
#: rows what is tested on what. More gives power, and false alarms (benchmarks.features, "none").
_TESTS_SHARE = 0.5


def detect_after_search(
    cache: FitCache, nodes: Mapping[Name, Sequence[Factorisation]], rule: DecisionRule
) -> Detection:
    """As ``detect_changes``, but a correction also allows for the search that chose the parents."""
    share = 1.0 if rule.correction is None else _TESTS_SHARE
    found = detect_changes(cache, nodes, replace(rule, alpha=share * rule.alpha))
    adjusted = (found.table["adjusted_pvalue"] / share).clip(upper=1)
    return replace(found, rule=rule, table=found.table.assign(adjusted_pvalue=adjusted))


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

    def with_faults(self, detection: Detection) -> Detection:
        """Name each fault that is more likely than a change in the population."""
        details = details_of(detection)
        clear = {name: fault for name, fault in self.faults.items() if fault and fault.clarity}
        return with_cells(
            detection, "detail", {n: joined(f.text, details[n]) for n, f in clear.items()}
        )

    def with_ties(self, detection: Detection) -> Detection:
        """Flag with each changed column those that are tied to it, as its own test flags it."""
        details, changed = details_of(detection), detection.having(CHANGED)
        leaders: dict[Name, Name] = {}
        for name, tied in self.ties.items():
            if name in changed:
                details[name] = joined(details[name], f"it and {listed(tied)} determine each other")
                leaders |= {
                    n: name for n in tied if detection.status(n) not in (CHANGED, INVARIANT)
                }
        for other, name in leaders.items():
            details[other] = f"flagged with {name!r}, to which an exact relation ties it"
        for column in ("status", "pvalue", "adjusted_pvalue", "kind"):
            own = dict(zip(detection.nodes, detection.table[column], strict=True))
            detection = with_cells(detection, column, {n: own[name] for n, name in leaders.items()})
        return with_cells(detection, "detail", details)


def find_changed_columns(cache: FitCache, rule: DecisionRule) -> tuple[Detection, ChangedColumns]:
    """Test each column given a few that come before it, in the order with the fewest changes."""
    names = list(cache.study.columns)
    account = Account.of(Survey.of(cache.study, names), names, rule.invariant)
    detection = detect_after_search(cache, account.factorisations(cache.study, names), rule)
    found = ChangedColumns.of(account, detection)
    return found.with_ties(found.with_faults(detection)), found


def with_own_moves(table: pd.DataFrame, cache: FitCache, rule: DecisionRule) -> pd.DataFrame:
    """Add whether each column's own distribution ``moved``, whatever accounts for that."""
    alone = {name: [Factorisation((name,), ())] for name in table.index}
    found = detect_changes(cache, alone, replace(rule, invariant=())).table
    moved = np.asarray(found["status"] == CHANGED)
    return table.assign(moved=moved, moved_pvalue=found["pvalue"].to_numpy())

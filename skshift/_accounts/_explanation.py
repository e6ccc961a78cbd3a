"""An account of a target's change without a graph, and its rivals."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from skshift._accounts._account import Account, Survey
from skshift._accounts._aside import computed_from, giving_away
from skshift._accounts._columns import ChangedColumns, add_detail, listed
from skshift._accounts._faults import Fault
from skshift._accounts._outcome import Placement, Placer
from skshift._comparison import (
    CHANGED,
    UNTESTABLE,
    DecisionRule,
    Detection,
    Factorisation,
    FitCache,
    detect_changes,
)
from skshift._data import Name, Names
from skshift.graph import CausalGraph

#: How a change reads.
SPOILED, SHIFTED, NEW_RULE = "spoiled measurement", "shifted population", "changed rule"


@dataclass(frozen=True)
class ColumnParts:
    """The ``target``, the columns that a model ``reads``, and those of its ``logged`` answers."""

    target: Name
    reads: Names = ()
    logged: Names = ()
    is_labelled: bool = True


@dataclass(frozen=True, eq=False)
class Explanation:
    """One account: an ``order`` of the columns, with what changed before and after the target.

    Attributes
    ----------
    shifted : dict
        The changed columns before the target, with the parents given which they changed.
    spoiled : dict
        Those after it, with the fault that accounts for each, or None.
    followers : dict
        For some changed columns, those that moved with them.
    neighbours : dict
        The columns that each was tested on.
    """

    parts: ColumnParts
    order: Names
    shifted: Mapping[Name, Names]
    spoiled: Mapping[Name, Fault | None]
    followers: Mapping[Name, Names]
    neighbours: Mapping[Name, Names]
    detection: Detection

    @property
    def after(self) -> Names:
        return self.order[self.order.index(self.parts.target) + 1 :]

    @property
    def features(self) -> Names:
        return tuple(n for n in self.order if n != self.parts.target and n not in self.parts.logged)

    @property
    def graph(self) -> CausalGraph:
        """The target has every earlier column as a parent, and logged answers every feature."""
        target, after, edges = self.parts.target, self.after, []
        for k, name in enumerate(self.order):
            parents = [parent for parent in self.neighbours[name] if parent in self.order[:k]]
            if name == target:
                parents = list(self.order[:k])
            elif name in self.parts.logged:
                parents = [*self.features, *(n for n in self.order[:k] if n in self.parts.logged)]
            elif name in after:
                parents.append(target)
            edges += [(parent, name) for parent in dict.fromkeys(parents)]
        return CausalGraph(edges, nodes=self.order)


@dataclass(frozen=True, eq=False)
class Explanations:
    """The ``best`` account, its ``rivals``, and where else a column's share may belong.

    ``doubles`` maps a column to those that the data cannot tell from it. ``leaks`` are the columns
    that give the target away.
    """

    best: Explanation
    rivals: tuple[Explanation, ...]
    doubles: Mapping[Name, Names]
    leaks: Names


class _Explainer:
    def __init__(self, cache: FitCache, rule: DecisionRule, parts: ColumnParts) -> None:
        study, target = cache.study, parts.target
        self._cache, self._rule, self._parts = cache, rule, parts
        survey = Survey.of(study, study.columns)
        names = [name for name in study.columns if name != target and name not in parts.logged]
        unread = set(names) - set(parts.reads)
        self._computed = computed_from(survey, target, unread) if parts.is_labelled else ()
        names = [name for name in names if name not in self._computed]
        self._leaks = giving_away(survey, target, names) if names and parts.is_labelled else ()
        self._account = Account.of(survey, names, rule.invariant)
        detection = detect_changes(cache, self._account.factorisations(study, names), rule)
        self._found = ChangedColumns.of(self._account, detection)
        self._placer = Placer(self._account, target, self._found.faults, cache, rule)

    def _tested_on(self, placement: Placement) -> dict[Name, Names]:
        account, target = self._account, self._parts.target
        parents = {**account.parents, target: placement.parents}
        for name in placement.after.difference(self._found.faults):
            parents[name] = (*parents[name], target)
        moved = [n for name in self._found.faults for n in (name, *account.parents[name])]
        for name in self._parts.logged:
            nearest = account.survey.near.select(name, account.parents, len(placement.parents))
            parents[name] = tuple(dict.fromkeys([*nearest, *moved]))
        return parents | dict.fromkeys(self._computed, (target,))

    def _detect(self, placement: Placement, parents: Mapping[Name, Names]) -> Detection:
        """A function of the target has no mechanism to test. Nor can logged answers be compared
        where their inputs are spoiled."""
        study, rule = self._cache.study, self._rule
        reasons = dict.fromkeys(self._computed, "set aside: it is computed from the target")
        if placement.after:
            text = "a new model cannot be told from its spoiled inputs, and is taken to be the same"
            reasons |= dict.fromkeys(self._parts.logged, text)
        nodes = {n: [Factorisation((n,), study.ordered(parents[n]))] for n in study.columns}
        found = detect_changes(
            self._cache, nodes, replace(rule, invariant={*rule.invariant, *reasons})
        )
        table = found.table.copy()
        for name in reasons.keys() - set(rule.invariant):
            table.at[name, "status"], table.at[name, "detail"] = UNTESTABLE, reasons[name]
        return replace(found, rule=rule, table=table)

    def _read(
        self, placement: Placement, detection: Detection, changed: Collection[Name]
    ) -> Detection:
        """Say in each ``detail`` how the change reads."""
        faults = {n: f for n, f in self._placer.changed.items() if n in changed}
        faults = {
            n: f if n in placement.after or (f and f.clarity) else None for n, f in faults.items()
        }
        table = replace(self._found, faults={}).annotate(detection).table
        for name, fault in faults.items():
            reading = SPOILED if name in placement.after else SHIFTED
            add_detail(table, name, reading + (f": {fault.text}" if fault else ""))
        for source, followers in self._account.changes.followers.items():
            for name in followers:
                if source in changed and not table.at[name, "detail"]:
                    table.at[name, "detail"] = f"moved with {source!r}"
        target = self._parts.target
        if detection.status(target) == CHANGED:
            if placement.differing:
                table.at[target, "detail"] = f"depends differently on {listed(placement.differing)}"
            table.at[target, "detail"] = ": ".join(
                filter(None, [NEW_RULE, table.at[target, "detail"]])
            )
        for name in self._parts.logged:
            if detection.status(name) == CHANGED:
                add_detail(table, name, "a changed model: the same inputs get other answers")
        for name in self._leaks:
            text = "it all but gives the target; if computed from that, its share is the target's"
            table.at[name, "detail"] = "; ".join(filter(None, [table.at[name, "detail"], text]))
        return replace(detection, table=table)

    def _explain(self, placement: Placement) -> Explanation:
        account, parts = self._account, self._parts
        parents = self._tested_on(placement)
        detection = self._detect(placement, parents)
        flagged = [n for n in detection.having(CHANGED) if n in account.parents]
        changed = list(dict.fromkeys([*self._found.faults, *placement.after, *flagged]))
        changed = [n for n in changed if n in flagged or n in placement.after]
        faults = self._placer.changed | dict.fromkeys(set(changed) - set(self._placer.changed))
        self._placer.changed = faults
        spoiled = {name: faults[name] for name in changed if name in placement.after}
        followers = account.changes.followers
        after = [n for name in spoiled for n in (name, *followers.get(name, ()))]
        before = [name for name in account.parents if name not in after]
        order = tuple(
            dict.fromkeys([*before, parts.target, *after, *self._computed, *parts.logged])
        )
        shifted = {
            name: tuple(parent for parent in account.parents[name] if parent in before)
            for name in changed
            if name in before
        }
        detection = self._read(placement, detection, changed)
        nodes = {name: detection.nodes[name] for name in order}
        table = detection.table.take([list(detection.nodes).index(name) for name in order])
        detection = replace(detection, nodes=nodes, table=table)
        return Explanation(parts, order, shifted, spoiled, followers, parents, detection)

    def run(self) -> Explanations:
        parts = self._parts
        if parts.is_labelled:
            best, rivals = self._placer.choose()
        else:
            best, rivals = self._placer.unlabelled(), []
        doubles = {**self._found.ties}
        for name in self._leaks:
            doubles[name] = (*doubles.get(name, ()), parts.target)
        others = tuple(self._explain(rival) for rival in rivals)
        return Explanations(self._explain(best), others, doubles, self._leaks)


def explain_without_graph(cache: FitCache, rule: DecisionRule, parts: ColumnParts) -> Explanations:
    """Search among the features alone, and then place the target among those that changed."""
    return _Explainer(cache, rule, parts).run()

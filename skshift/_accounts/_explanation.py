"""An account of a target's change without a graph, and its rivals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from skshift._accounts._account import Account, Survey, tested_on
from skshift._accounts._aside import computed_from, giving_away
from skshift._accounts._columns import ChangedColumns, detect_after_search
from skshift._accounts._faults import Fault
from skshift._accounts._outcome import Placement, Placer
from skshift._accounts._wording import (
    COMPUTED,
    GIVES_AWAY,
    NEW_MODEL,
    NEW_RULE,
    SAME_MODEL,
    SHIFTED,
    SPOILED,
    details_of,
    joined,
    listed,
    with_cells,
)
from skshift._comparison import (
    CHANGED,
    UNTESTABLE,
    DecisionRule,
    Detection,
    FitCache,
)
from skshift._data import Name, Names
from skshift.graph import CausalGraph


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
    stillest_first : tuple
        The features in the order in which they share out what undoing the changes leaves.
    """

    parts: ColumnParts
    order: Names
    shifted: Mapping[Name, Names]
    spoiled: Mapping[Name, Fault | None]
    followers: Mapping[Name, Names]
    neighbours: Mapping[Name, Names]
    stillest_first: Names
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
    """The ``best`` account and its ``rivals``.

    ``leaks`` give the target away, and ``columns`` are the features that changed among themselves.
    """

    best: Explanation
    rivals: tuple[Explanation, ...]
    leaks: Names
    columns: ChangedColumns


class _Explainer:
    def __init__(self, cache: FitCache, rule: DecisionRule, parts: ColumnParts) -> None:
        study, target = cache.study, parts.target
        self._cache, self._rule, self._parts = cache, rule, parts
        survey = Survey.of(study, study.columns)
        names = [name for name in study.columns if name != target and name not in parts.logged]
        unread = set(names) - set(parts.reads)
        self._computed = computed_from(survey, target, unread) if parts.is_labelled else ()
        names = [name for name in names if name not in self._computed]
        self._leaks = giving_away(survey, target, names) if parts.is_labelled else ()
        self._account = Account.of(survey, names, rule.invariant)
        detection = detect_after_search(cache, self._account.factorisations(study, names), rule)
        self._found = ChangedColumns.of(self._account, detection)

    def _order(self, placement: Placement) -> Names:
        account, parts = self._account, self._parts
        before = account.without(placement.after)
        after = [name for name in account.parents if name not in before]
        return (*before, parts.target, *after, *self._computed, *parts.logged)

    def _parents(self, placement: Placement) -> dict[Name, Names]:
        account, target, changed = self._account, self._parts.target, tuple(self._found.faults)
        parents = {**account.parents, target: placement.parents}
        for name in placement.after.difference(changed):
            parents[name] = (*parents[name], target)
        for name in self._parts.logged:
            parents[name] = account.parents_of_outcome(name, tuple(account.parents), changed)
        return parents | dict.fromkeys(self._computed, (target,))

    def _detect(self, placement: Placement, parents: Mapping[Name, Names]) -> Detection:
        """Test every column but those that have a reason to be left untested."""
        study, rule, order = self._cache.study, self._rule, self._order(placement)
        reasons = dict.fromkeys(self._computed, COMPUTED)
        reasons |= dict.fromkeys(self._parts.logged if placement.after else (), SAME_MODEL)
        reasons = {name: text for name, text in reasons.items() if name not in rule.invariant}
        nodes = {name: tested_on(study, name, parents[name]) for name in order}
        untested = replace(rule, invariant={*rule.invariant, *reasons})
        found = replace(detect_after_search(self._cache, nodes, untested), rule=rule)
        found = with_cells(found, "status", dict.fromkeys(reasons, UNTESTABLE))
        return with_cells(found, "detail", reasons)

    def _worded(self, placement: Placement, detection: Detection, changed: Names) -> Detection:
        """Say in each ``detail`` how the change reads."""
        target, details = self._parts.target, details_of(detection)
        for name in changed:
            fault = placement.faults.get(name) or self._found.faults.get(name)
            is_named = fault is not None and (name in placement.faults or fault.clarity)
            reading = SPOILED if name in placement.after else SHIFTED
            details[name] = joined(
                reading, fault.text if fault and is_named else details[name], by=": "
            )
            for follower in self._account.changes.followers.get(name, ()):
                if follower not in changed:
                    details[follower] = details[follower] or f"moved with {name!r}"
        flagged = detection.having(CHANGED)
        if target in flagged:
            differing = (
                placement.differing and f"depends differently on {listed(placement.differing)}"
            )
            details[target] = joined(NEW_RULE, differing or details[target], by=": ")
        details |= {name: NEW_MODEL for name in self._parts.logged if name in flagged}
        details |= {name: joined(details[name], GIVES_AWAY) for name in self._leaks}
        return self._found.with_ties(with_cells(detection, "detail", details))

    def _explain(self, placement: Placement) -> Explanation:
        account, parents = self._account, self._parents(placement)
        detection = self._detect(placement, parents)
        flagged = detection.having(CHANGED)
        clearest_first = dict.fromkeys([*self._found.faults, *account.parents])
        changed = tuple(n for n in clearest_first if n in flagged or n in placement.after)
        before = account.without(placement.after)
        shifted = {
            name: tuple(parent for parent in account.parents[name] if parent in before)
            for name in changed
            if name in before
        }
        spoiled = {name: placement.faults.get(name) for name in changed if name in placement.after}
        return Explanation(
            self._parts,
            self._order(placement),
            shifted,
            spoiled,
            account.changes.followers,
            parents,
            (*account.stillest_first(changed), *self._computed),
            self._worded(placement, detection, changed),
        )

    def run(self) -> Explanations:
        parts, faults = self._parts, self._found.faults
        placer = Placer(self._account, parts.target, faults, self._cache, self._rule)
        if parts.is_labelled:
            best, *rivals = placer.choose(is_outcome=bool(parts.reads or parts.logged))
        else:
            best, rivals = placer.unlabelled(), []
        others = tuple(self._explain(rival) for rival in rivals)
        return Explanations(self._explain(best), others, self._leaks, self._found)


def explain_without_graph(cache: FitCache, rule: DecisionRule, parts: ColumnParts) -> Explanations:
    """Search among the features alone, and then place the target among those that changed."""
    return _Explainer(cache, rule, parts).run()

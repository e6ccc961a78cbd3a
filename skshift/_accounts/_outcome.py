"""Where the target stands among the changed columns.

A changed column that the target still follows comes before it: the population shifted. If instead
the target is as it was given the other columns, only the record of that column changed, and it
comes after: a spoiled measurement. If the target changed either way, so did its rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from skshift._accounts._account import Account
from skshift._accounts._faults import LIKELY, PLAIN, UNCLEAR, Fault, spoiled
from skshift._accounts._rule import depends_differently
from skshift._accounts._terms import ColumnTerms
from skshift._comparison import DecisionRule, Factorisation, FitCache, detect_changes
from skshift._data import Name, Names

#: A placement is rejected below this p-value of the target. Another takes its place if its own is
#: so many times as large. Lower numbers follow chance (benchmarks.features, the column "read").
_REJECTED, _BETTER = 1e-3, 10
#: To overrule a plain fault it needs this p-value, as a test given a spoiled column has less power.
_AGAINST_FAULT = 0.05
#: The changed columns whose other place is tried, and the rival placements that are kept. Each
#: costs a test or a game.
_MAX_TRIED, _MAX_RIVALS = 4, 2


@dataclass(frozen=True, eq=False)
class Placement:
    """The changed columns ``after`` the target, and its ``parents`` and p-value without them.

    ``differing`` are the columns on which it depends differently, and ``faults`` account for some
    of those after it.
    """

    after: frozenset[Name]
    parents: Names
    differing: Names = ()
    pvalue: float = np.nan
    faults: Mapping[Name, Fault] = field(default_factory=dict)

    @property
    def holds(self) -> bool:
        return self.pvalue >= _REJECTED


class Placer:
    """Weighs the placements of a target among the ``changed`` columns, which have their faults."""

    def __init__(
        self,
        account: Account,
        target: Name,
        changed: Mapping[Name, Fault | None],
        fits: FitCache,
        rule: DecisionRule,
    ) -> None:
        self._account, self._target, self._changed, self._fits = account, target, changed, fits
        self._rule, self._tried = replace(rule, invariant=()), list(changed)[:_MAX_TRIED]
        self._invariant = rule.invariant
        self._placed = cache(self._place)
        self._beside_target = cache(lambda name: account.fault(name, (target,)))

    def _clarity(self, name: Name) -> int:
        return UNCLEAR if (fault := self._changed[name]) is None else fault.clarity

    def _with_clarity(self, least: int) -> frozenset[Name]:
        return frozenset(name for name in self._changed if self._clarity(name) >= least)

    def _place(self, after: frozenset[Name]) -> Placement:
        account, before = self._account, self._account.without(after)
        given = account.parents_of_outcome(self._target, before, self._changed)
        outcome = account.survey.columns[self._target]
        differing = depends_differently(account.screen, outcome, given, before)
        parents = self._fits.study.ordered({*given, *differing})
        node = {self._target: [Factorisation((self._target,), parents)]}
        finding = detect_changes(self._fits, node, self._rule).findings[self._target]
        return Placement(after, parents, differing, finding.pvalue if finding.testable else 0.0)

    def _with_faults(self, placement: Placement) -> Placement:
        """Where the target is as it was, a fault must also account for the link with it."""
        find = self._beside_target if placement.holds else self._changed.get
        found = {name: find(name) for name in placement.after}
        return replace(placement, faults={n: f for n, f in found.items() if f is not None})

    def unlabelled(self) -> Placement:
        """Without outcomes to test, only a plain fault puts a column after the target."""
        account, after = self._account, self._with_clarity(PLAIN)
        parents = account.parents_of_outcome(self._target, account.without(after), self._changed)
        return self._with_faults(Placement(after, parents))

    def _follows_record(self, name: Name) -> bool:
        """Whether the target's link with a column is unlike that in old rows with the same fault.

        A model's prediction follows what is recorded, and an outcome follows the true value.
        """
        account, fault, survey = self._account, self._changed[name], self._account.survey
        assert fault is not None
        steady = account.without(self._changed)
        columns = {other: survey.columns[other] for other in steady}
        columns[name] = spoiled(survey.columns[name], fault, survey.samples.is_new, survey.seed)
        screen = replace(account.screen, terms=ColumnTerms.of(columns.values()))
        given = (name, *account.parents_of_outcome(self._target, steady, ()))
        return bool(depends_differently(screen, survey.columns[self._target], given, (name,)))

    def _improved(self, best: Placement) -> Placement:
        """Move each column to the target's other side, if the target's test clearly gains."""
        for name in self._tried:
            is_plain = name in best.after and self._clarity(name) == PLAIN
            if is_plain and best.holds:
                continue
            other = self._placed(best.after ^ {name})
            if is_plain and (other.pvalue < _AGAINST_FAULT or other.differing):
                continue
            if other.holds and other.pvalue > _BETTER * best.pvalue:
                best = other
        return best

    def _through_the_target(self, best: Placement) -> list[Placement]:
        """A column that has little to do with the others shows its fault only beside the target."""
        for name in best.differing[:1]:
            is_free = name not in self._changed and name not in self._invariant
            if is_free and (other := self._placed(best.after | {name})).holds:
                fault = self._beside_target(name)
                return [other, best] if fault and fault.clarity else [best, other]
        return []

    def _rivals(self, best: Placement) -> list[Placement]:
        """The placements of one column more or less that the target's test leaves as open."""
        rivals = []
        for name in self._tried:
            if name in best.after:
                is_evident = self._clarity(name) == PLAIN
            else:
                is_evident = name in self._account.changes.sources and not self._clarity(name)
            if not is_evident and (other := self._placed(best.after ^ {name})).holds == best.holds:
                rivals.append(other)
        return rivals[:_MAX_RIVALS]

    def choose(self, is_outcome: bool) -> list[Placement]:
        """The placement with the fewest changes, and then those that the data leave open beside it.

        A target that ``is_outcome`` is known not to be computed from the records.
        """
        best, found = self._improved(self._placed(self._with_clarity(LIKELY))), []
        if not best.holds:
            explained = frozenset(name for name in self._tried if self._changed[name] is not None)
            best = other if (other := self._improved(self._placed(explained))).holds else best
        if not best.holds:
            following = {
                name for name in best.after if not is_outcome and self._follows_record(name)
            }
            best = self._placed(best.after - following)
            found = self._through_the_target(best)
        return [self._with_faults(each) for each in found or (best, *self._rivals(best))]

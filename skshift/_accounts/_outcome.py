"""Where the target stands among the changed columns.

A changed column that the target still follows comes before it: the population shifted. If instead
the target is as it was given the other columns, only the record of that column changed, and it
comes after: a spoiled measurement. If the target changed either way, so did its rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from skshift._accounts._account import Account
from skshift._accounts._faults import LIKELY, PLAIN, UNCLEAR, Fault, spoiled
from skshift._accounts._rule import depends_differently
from skshift._accounts._terms import ColumnTerms
from skshift._comparison import DecisionRule, Factorisation, FitCache, detect_changes
from skshift._data import Name, Names

#: The neighbours that the target is tested on, besides what changed. More leave less noise in its
#: residuals, and cost time (benchmarks.features).
_NEIGHBOURS = 10
#: A placement is rejected below the first p-value of the target. Another takes its place if its own
#: is the second number of times as large, or more, where a fault speaks for the first. Lower
#: numbers follow chance (benchmarks.features, the column "read").
_REJECTED, _BETTER, _BETTER_THAN_FAULT = 1e-3, 10, 100
#: The changed columns whose other place is tried, and the rival placements that are kept. Each
#: costs a test or a game.
_MAX_TRIED, _MAX_RIVALS = 4, 2


@dataclass(frozen=True, eq=False)
class Placement:
    """The changed columns ``after`` the target, and its ``parents`` and p-value without them.

    ``differing`` are the columns on which it depends differently.
    """

    after: frozenset[Name]
    parents: Names
    differing: Names
    pvalue: float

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
        self.changed = dict(changed)
        self._account, self._target, self._fits = account, target, fits
        self._rule = replace(rule, invariant=())
        self._placed = cache(self._place)

    def _clarity(self, name: Name) -> int:
        return UNCLEAR if (fault := self.changed[name]) is None else fault.clarity

    def _before(self, after: frozenset[Name]) -> Names:
        followers = self._account.changes.followers
        gone = {*after, *(follower for name in after for follower in followers.get(name, ()))}
        return tuple(name for name in self._account.parents if name not in gone)

    def _place(self, after: frozenset[Name], tests: bool = True) -> Placement:
        account, study, before = self._account, self._fits.study, self._before(after)
        nearest = account.survey.near.select(self._target, before, _NEIGHBOURS)
        moved = [n for c in self.changed if c in before for n in (c, *account.parents[c])]
        given = tuple(name for name in dict.fromkeys([*nearest, *moved]) if name in before)
        if not tests:
            return Placement(after, given, (), np.nan)
        outcome = account.survey.columns[self._target]
        differing = depends_differently(account.screen, outcome, given, before)
        parents = study.ordered({*given, *differing})
        node = {self._target: [Factorisation((self._target,), parents)]}
        finding = detect_changes(self._fits, node, self._rule).findings[self._target]
        return Placement(after, parents, differing, finding.pvalue if finding.testable else 0.0)

    def _follows_record(self, name: Name) -> bool:
        """Whether the target's link with a column is unlike that in old rows with the same fault.

        A model's prediction follows what is recorded, and an outcome follows the true value.
        """
        account, fault = self._account, self.changed[name]
        assert fault is not None
        survey, before = account.survey, self._before(frozenset(self.changed) - {name})
        columns = {other: survey.columns[other] for other in (*before, name)}
        columns[name] = spoiled(columns[name], fault, survey.samples.is_new, survey.seed)
        screen = replace(account.screen, terms=ColumnTerms.of(columns.values()))
        given = (name, *survey.near.select(self._target, set(before) - {name}, _NEIGHBOURS))
        found = depends_differently(screen, survey.columns[self._target], given, tuple(columns))
        return found[:1] == (name,)

    def _with_clarity(self, least: int) -> frozenset[Name]:
        return frozenset(name for name in self.changed if self._clarity(name) >= least)

    def unlabelled(self) -> Placement:
        """Without outcomes to test, only a plain fault puts a column after the target."""
        return self._place(self._with_clarity(PLAIN), tests=False)

    def _tried(self) -> list[Name]:
        return list(self.changed)[:_MAX_TRIED]

    def _improved(self, best: Placement) -> Placement:
        for name in self._tried():
            other = self._placed(best.after ^ {name})
            against_fault = name in best.after and self._clarity(name) == PLAIN
            needed = _BETTER_THAN_FAULT if against_fault else _BETTER
            if (
                other.holds
                and other.pvalue > needed * best.pvalue
                and not (against_fault and best.holds)
            ):
                best = other
        return best

    def _through_the_target(self, best: Placement) -> tuple[Placement, list[Placement]]:
        """A column that has nothing to do with the others shows its fault only beside the target."""
        for name in best.differing[:1]:
            if name not in self.changed and (other := self._placed(best.after | {name})).holds:
                self.changed[name] = self._account.fault(name, (self._target,))
                return (other, [best]) if self._clarity(name) else (best, [other])
        return best, []

    def choose(self) -> tuple[Placement, list[Placement]]:
        """The placement with the fewest changes, and those that the data leave open beside it."""
        best = self._improved(self._placed(self._with_clarity(LIKELY)))
        if not best.holds:
            explained = frozenset(n for n in self._tried() if self.changed[n] is not None)
            best = other if (other := self._improved(self._placed(explained))).holds else best
        if not best.holds:
            following = {name for name in best.after if self._follows_record(name)}
            best, rivals = self._through_the_target(self._placed(best.after - following))
            if rivals:
                return best, rivals
        rivals = []
        for name in self._tried():
            other = self._placed(best.after ^ {name})
            if name in best.after:
                is_evident = self._clarity(name) == PLAIN
            else:
                is_evident = name in self._account.changes.sources and not self._clarity(name)
            if other.holds == best.holds and not is_evident:
                rivals.append(other)
        return best, rivals[:_MAX_RIVALS]

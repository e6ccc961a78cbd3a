"""The fewest columns whose change accounts for all that differs between two samples.

A changed column is of one of two kinds. Others *follow* a **source**: they moved too, but not given
it, so weights that undo its shift undo theirs. Nothing follows a **loner**: the other columns are
as they were, and it only has to be left out. The search adds sources for as long as that lowers the
count of sources and loners together.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from skshift._accounts._neighbours import Neighbourhood
from skshift._accounts._odds import log_odds, overlap_factors, shift_design
from skshift._accounts._screen import Screen, TwoSides
from skshift._data import Floats, Name, Names, Samples

#: The candidates that are tried together, the tries for one source, and the most sources. All
#: bound time where nearly everything changed; the columns that are then left count as loners.
_CANDIDATES, _ROUNDS, _MAX_SOURCES = 3, 3, 5
#: The most parents of a changed column. More follow a dense graph, and cost time and power.
MAX_PARENTS = 6
#: Weights must leave this share of the information, or their silence would be taken for an account.
#: A normal mean that moves by 3 sd leaves that much.
_LEAST_SHARE = 0.1
#: A column without followers still counts as a source if weights on it alone cost less than this
#: share. Its followers may then have moved too little to show, and the tests should allow for it.
_FAINT = 0.15
#: A loner costs 1, and this much more for each e-fold of its surprise, so that of two accounts with
#: equally many columns the one that leaves less wins. More would let a source stand for a loner
#: that it only weakens (benchmarks.features, "two").
_PER_FOLD = 0.1
#: A source must save this much, so that chance does not decide, and its parents the second number.
_LEAST_GAIN, _OF_PARENTS = 0.5, 0.25
#: Accounts whose costs are this near are told apart by their likelihood. It must stay below what
#: parents cost, or a source would get them for nothing.
_ALIKE = 0.2


def shares_enough(samples: Samples, factors: Floats) -> bool:
    """Whether overlap weights keep enough of each sample, and of the information in both."""
    plain, weighted = TwoSides.of(samples), TwoSides.of(samples, factors)
    return bool(min(2 * plain.means(factors).min(), weighted.size / plain.size) >= _LEAST_SHARE)


@dataclass(frozen=True, eq=False)
class Changes:
    """Sources with their parents and followers; and loners, with the surprise that each leaves.

    ``screen`` is under the weights that undo the sources' shifts, and ``fit`` is the log-likelihood
    of the odds behind those, less one for each term (Akaike, 1974).
    """

    sources: Mapping[Name, Names]
    followers: Mapping[Name, Names]
    loners: Mapping[Name, float]
    screen: Screen
    fit: float = 0.0

    @property
    def unmoved(self) -> list[Name]:
        moved = {*self.sources, *self.loners, *(n for f in self.followers.values() for n in f)}
        return [name for name in self.screen.terms.names if name not in moved]

    def cost(self, size: float) -> float:
        """Surprises grow with the information, so they are scaled to that of ``size``."""
        surprises = np.array(list(self.loners.values())) * size / self.screen.contrast.size
        return len(self.sources) + float(np.sum(1 + _PER_FOLD * np.log1p(surprises)))


class _SourceSearch:
    def __init__(
        self, screen: Screen, samples: Samples, near: Neighbourhood, invariant: Collection[Name]
    ) -> None:
        self._screen, self._samples, self._near, self._invariant = screen, samples, near, invariant

    def _lies_apart(self, name: Name) -> bool:
        """Whether the samples share too little of a column for it to be a source."""
        odds = log_odds(self._screen.terms.take([name]), self._screen.contrast)
        return not shares_enough(self._samples, overlap_factors(odds, self._samples.is_new))

    def _with_source(self, before: Changes, name: Name, parents: Names) -> Changes | None:
        """The account with one more source; None if the samples then share too little."""
        plain, sources = self._screen, {**before.sources, name: parents}
        design = shift_design(plain.terms, sources, plain.contrast)
        factors = overlap_factors(log_odds(design, plain.contrast), self._samples.is_new)
        fit = 2 * plain.contrast.size * plain.contrast.weights @ np.log(2 - 2 * factors + 1e-12)
        if not shares_enough(self._samples, factors):
            return None
        screen = replace(plain, contrast=TwoSides.of(self._samples, factors))
        loners = screen.cover({*sources, *self._invariant})
        moved = (n for n in before.loners if before.screen.own[n] > before.screen.column_bar)
        own = tuple(other for other in moved if other != name and other not in loners)
        followers = {s: tuple(n for n in f if n not in loners) for s, f in before.followers.items()}
        return Changes(sources, followers | {name: own}, loners, screen, fit - len(design))

    def _gain(self, before: Changes, after: Changes, name: Name) -> float:
        """What the others gain by a source, whose own surprise goes in either case."""
        size = self._screen.contrast.size
        left = {other: value for other, value in before.loners.items() if other != name}
        return replace(before, loners=left).cost(size) + 1 - after.cost(size)

    def _candidates(self, before: Changes, refused: Collection[Name]) -> list[Name]:
        """A source differs by more than any that follows it, alone and given the other columns."""
        screen, names = before.screen, [name for name in before.loners if name not in refused]
        if not names:
            return []
        given = screen.given_the_rest(tuple(n for n in screen.terms.names if n not in refused))
        by_kind = [sorted(names, key=s.__getitem__, reverse=True) for s in (given, screen.own)]
        in_turn = dict.fromkeys(name for pair in zip(*by_kind, strict=True) for name in pair)
        return list(in_turn)[:_CANDIDATES]

    def _options(self, before: Changes, name: Name) -> Iterator[tuple[float, Changes]]:
        """The accounts with this column as a source, alone or given parents, and their gains."""
        screen = before.screen
        settled = [other for other in screen.terms.names if other not in before.loners]
        for parents in dict.fromkeys([(), self._near.select(name, settled, MAX_PARENTS)]):
            if (after := self._with_source(before, name, parents)) is None:
                return
            gain = self._gain(before, after, name) - _LEAST_GAIN - _OF_PARENTS * bool(parents)
            is_faint = after.screen.contrast.size > (1 - _FAINT) * screen.contrast.size
            has_moved = screen.own[name] > screen.column_bar
            leaves_less = after.loners.keys() < set(before.loners)
            if not parents and is_faint and has_moved and leaves_less:
                gain = max(gain, 0)
            if gain >= 0:
                yield gain, after
            if not after.loners:
                return

    def _next(self, before: Changes, refused: set[Name]) -> Changes | None:
        """The best account with one more source. A few candidates that all fail are refused."""
        for _ in range(_ROUNDS):
            names = self._candidates(before, refused)
            if found := [option for name in names for option in self._options(before, name)]:
                most = max(gain for gain, _ in found)
                return max((c for gain, c in found if gain > most - _ALIKE), key=lambda c: c.fit)
            refused.update(names)
        return None

    def _with_hidden_loners(self, changes: Changes) -> Changes:
        """Leave out, one at a time, the column that differs most given all that remain."""
        screen, loners = changes.screen, dict(changes.loners)
        while len(left := tuple(n for n in screen.terms.names if n not in loners)) > 1:
            found = screen.given_the_rest(left)
            free = [n for n in left if n not in changes.sources and n not in self._invariant]
            worst = max(free, key=found.__getitem__, default=None)
            if not free or found[worst] <= screen.column_bar:
                break
            loners[worst] = found[worst]
        followers = {
            s: tuple(n for n in f if n not in loners) for s, f in changes.followers.items()
        }
        return replace(changes, followers=followers, loners=loners)

    def run(self) -> Changes:
        changes = Changes({}, {}, self._screen.cover(self._invariant), self._screen)
        refused = {name for name in changes.loners if self._lies_apart(name)}
        while changes.loners and len(changes.sources) < _MAX_SOURCES:
            if (better := self._next(changes, refused)) is None:
                break
            changes = better
        return self._with_hidden_loners(changes)


def find_changes(
    screen: Screen, samples: Samples, near: Neighbourhood, invariant: Collection[Name]
) -> Changes:
    """No ``invariant`` column is a source or a loner."""
    return _SourceSearch(screen, samples, near, invariant).run()

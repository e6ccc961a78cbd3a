"""An order of the columns in which few of them changed, given a few of those before."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skshift._accounts._faults import Fault, find_fault
from skshift._accounts._neighbours import Neighbourhood
from skshift._accounts._screen import Contrast, Screen, design_effects
from skshift._accounts._search import MAX_PARENTS, Changes, find_changes
from skshift._accounts._terms import ColumnTerms
from skshift._accounts._ties import tied_columns
from skshift._comparison import Factorisation, Study
from skshift._data import Column, Ints, Name, Names, Samples

#: The search reads at most this many rows of each sample; the tests read all. More would name the
#: right column for a fainter change, at a cost in time and memory.
_SEARCH_ROWS = 20_000
#: The neighbours that an unchanged column is tested on. More show a faint change in it more
#: clearly, and cost time (benchmarks.features --speed).
_FEW_PARENTS = 3
#: The stated limit. The search's time grows with the square of the columns.
MAX_COLUMNS = 500


def search_rows(study: Study) -> Ints:
    """Some rows of each sample, in the table's order. Within a fold they stand in no pattern."""
    parts = [study.index(sample) for sample in (0, 1)]
    return np.sort(np.concatenate([part[:: 1 + len(part) // _SEARCH_ROWS] for part in parts]))


@dataclass(frozen=True, eq=False)
class Survey:
    """What the search reads of a study: some rows of some columns, with their screen."""

    columns: Mapping[Name, Column]
    samples: Samples
    screen: Screen
    seed: int

    @classmethod
    def of(cls, study: Study, names: Collection[Name]) -> "Survey":
        if len(names) > MAX_COLUMNS:
            raise ValueError(
                f"Without a graph there may be {MAX_COLUMNS} columns, and X has {len(names):,}. "
                "Leave some out, or give a graph."
            )
        rows = search_rows(study)
        columns = {column.name: column for column in study.take(study.ordered(names), rows)}
        samples, terms = study.samples.take(rows), ColumnTerms.of(columns.values())
        screen = Screen(terms, Contrast.of(samples), design_effects(terms, samples))
        return cls(columns, samples, screen, study.seed)

    @cached_property
    def near(self) -> Neighbourhood:
        return Neighbourhood(self.screen.terms, self.screen.contrast)

    def screen_of(self, names: Collection[Name]) -> Screen:
        terms = self.screen.terms
        kept = {name: encoder for name, encoder in terms.encoders.items() if name in names}
        return replace(self.screen, terms=ColumnTerms(kept, terms.take(kept)))

    def ties(self, name: Name, among: Collection[Name]) -> Names:
        others = [other for other in self.columns if other in among and other != name]
        nearest = [self.columns[n] for n in self.near.select(name, others, MAX_PARENTS)]
        return tied_columns(self.columns[name], nearest, [self.columns[n] for n in others])


@dataclass(frozen=True, eq=False)
class Account:
    """Each column's ``parents``, causes first, and the ``changes`` that led to that order."""

    survey: Survey
    changes: Changes
    parents: Mapping[Name, Names]

    @classmethod
    def of(cls, survey: Survey, names: Collection[Name], invariant: Collection[Name]) -> "Account":
        """Sources without parents come first, then what did not move, and loners last.

        Whatever follows a source is also given the columns on which the odds of being new depend,
        so that its test does not rest on which neighbours were chosen. No loner is a parent, and
        so none hides another.
        """
        changes = find_changes(survey.screen_of(names), survey.samples, survey.near, invariant)
        parents: dict[Name, Names] = {}
        shifted: list[Name] = []

        def place(name: Name, most: int) -> None:
            earlier = [other for other in parents if other not in changes.loners]
            parents[name] = tuple(
                dict.fromkeys([*shifted, *survey.near.select(name, earlier, most)])
            )

        def place_source(name: Name) -> None:
            for parent in changes.sources[name]:
                if parent not in parents:
                    place(parent, _FEW_PARENTS)
            parents[name] = tuple(dict.fromkeys([*shifted, *changes.sources[name]]))
            shifted.extend(n for n in (name, *changes.sources[name]) if n not in shifted)

        for name in changes.sources:
            place_source(name)
        for name in [*changes.unmoved, *(n for each in changes.followers.values() for n in each)]:
            if name not in parents:
                place(name, _FEW_PARENTS)
        for name in changes.loners:
            place(name, MAX_PARENTS)
        return cls(survey, changes, parents)

    def factorisations(
        self, study: Study, nodes: Sequence[Name]
    ) -> dict[Name, list[Factorisation]]:
        return {n: [Factorisation((n,), study.ordered(self.parents[n]))] for n in nodes}

    def fault(self, name: Name, also: Names = ()) -> Fault | None:
        """What seems to have spoiled a changed column, if a common fault accounts for it."""
        changes, column = self.changes, self.survey.columns[name]
        if name in changes.sources:
            has_parents = bool(changes.sources[name])
            others = changes.unmoved if has_parents else []
            return find_fault(self.survey.screen, column, others, has_parents, self.survey.seed)
        return find_fault(self.screen, column, [*self.steady(name), *also], True, self.survey.seed)

    @cached_property
    def screen(self) -> Screen:
        """Of all the survey's columns, under the weights that undo the sources' shifts."""
        return replace(self.survey.screen, contrast=self.changes.screen.contrast)

    def steady(self, name: Name) -> list[Name]:
        return [
            other for other in self.parents if other not in self.changes.loners and other != name
        ]

"""An order of the columns in which few of them changed, given a few of those before."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skshift._accounts._faults import Fault, find_fault
from skshift._accounts._neighbours import FEW_PARENTS, OUTCOME_PARENTS, SEARCH_ROWS, Neighbourhood
from skshift._accounts._screen import Screen, TwoSides, design_effects
from skshift._accounts._search import MAX_PARENTS, Changes, find_changes
from skshift._accounts._terms import ColumnTerms
from skshift._accounts._ties import tied_columns
from skshift._comparison import Factorisation, Study
from skshift._data import Column, Ints, Name, Names, Samples

#: The stated limit. The search's time grows with the square of the columns.
_MAX_COLUMNS = 500


def _search_rows(study: Study) -> Ints:
    """Some rows of each sample, in the table's order. Within a fold they stand in no pattern."""
    parts = [study.index(sample) for sample in (0, 1)]
    return np.sort(np.concatenate([part[:: 1 + len(part) // SEARCH_ROWS] for part in parts]))


def tested_on(study: Study, name: Name, parents: Collection[Name]) -> list[Factorisation]:
    """A column with its parents. A user's formula for it may read any other, and so gets all."""
    if study.learners.of(name).formula is not None:
        parents = [other for other in study.columns if other != name]
    return [Factorisation((name,), study.ordered(parents))]


@dataclass(frozen=True, eq=False)
class Survey:
    """What the search reads of a study: some rows of some columns, with their screen."""

    columns: Mapping[Name, Column]
    samples: Samples
    screen: Screen
    seed: int

    @classmethod
    def of(cls, study: Study, names: Collection[Name]) -> "Survey":
        if len(names) > _MAX_COLUMNS:
            raise ValueError(
                f"Without a graph there may be {_MAX_COLUMNS} columns, and X has {len(names):,}. "
                "Leave some out, or give a graph."
            )
        rows = _search_rows(study)
        columns = {column.name: column for column in study.take(study.ordered(names), rows)}
        samples, terms = study.samples.take(rows), ColumnTerms.of(columns.values())
        screen = Screen(terms, TwoSides.of(samples), design_effects(terms, samples))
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
                    place(parent, FEW_PARENTS)
            parents[name] = tuple(dict.fromkeys([*shifted, *changes.sources[name]]))
            shifted.extend(n for n in (name, *changes.sources[name]) if n not in shifted)

        for name in changes.sources:
            place_source(name)
        for name in [*changes.unmoved, *(n for each in changes.followers.values() for n in each)]:
            if name not in parents:
                place(name, FEW_PARENTS)
        for name in changes.loners:
            place(name, MAX_PARENTS)
        return cls(survey, changes, parents)

    def factorisations(
        self, study: Study, nodes: Sequence[Name]
    ) -> dict[Name, list[Factorisation]]:
        return {n: tested_on(study, n, self.parents[n]) for n in nodes}

    @cached_property
    def screen(self) -> Screen:
        """Of all the survey's columns, under the weights that undo the sources' shifts."""
        return replace(self.survey.screen, contrast=self.changes.screen.contrast)

    def fault(self, name: Name, also: Names = ()) -> Fault | None:
        """The fault that accounts for a column's change, beside the steady ones and ``also``."""
        changes, column, seed = self.changes, self.survey.columns[name], self.survey.seed
        if name in changes.sources:
            is_loose = bool(changes.sources[name] or also)
            others = [*changes.unmoved, *also] if is_loose else []
            return find_fault(self.survey.screen, column, others, is_loose, seed)
        steady = [other for other in self.parents if other not in changes.loners and other != name]
        return find_fault(self.screen, column, [*steady, *also], True, seed)

    def without(self, names: Collection[Name]) -> Names:
        """The columns in their order, less these and their followers."""
        gone = {*names, *(n for name in names for n in self.changes.followers.get(name, ()))}
        return tuple(name for name in self.parents if name not in gone)

    def stillest_first(self, changed: Collection[Name]) -> Names:
        """The sources with their parents, the others by how little they moved, the changed.

        A column that stood still would seem to change, given one that moved by chance.
        """
        leading = {n for source in self.changes.sources for n in (source, *self.parents[source])}

        def place(name: Name) -> tuple[int, float]:
            if name in leading or name in changed:
                return 0 if name in leading else 2, 0.0
            return 1, round(self.screen.contrast.of_means(self.screen.terms.take([name])), 6)

        return tuple(sorted(self.parents, key=place))

    def parents_of_outcome(self, name: Name, among: Names, changed: Collection[Name]) -> Names:
        """Of those ``among``, an outcome is tested on its neighbours and on what changed."""
        nearest = self.survey.near.select(name, among, OUTCOME_PARENTS)
        moved = (n for each in changed if each in among for n in (each, *self.parents[each]))
        return tuple(other for other in dict.fromkeys([*nearest, *moved]) if other in among)

"""Every number that a stress test follows: by model and group, and their differences."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from skshift._data import Floats
from skshift._scoring import MeanScore, Score
from skshift._stress._groups import ComparedGroups
from skshift._tilting import difference, within

Kind: TypeAlias = Literal["influence", "performance"]
Role: TypeAlias = Literal["value", "difference", "gap"]
#: One model's scores, by their kind and their label or metric.
ModelScores: TypeAlias = Mapping[tuple[Kind, Hashable], Score]


@dataclass(frozen=True)
class Entry:
    """What a score is about. A difference is against the first model.

    ``scope`` is empty for all rows, one group or, for a gap, a group and its reference.
    """

    kind: Kind
    name: Hashable
    model: int
    scope: tuple[int, ...] = ()
    role: Role = "value"


@dataclass(frozen=True, eq=False)
class Panel:
    """Scores of the rows' weights, what each is about, and their values without a stress."""

    entries: list[Entry]
    scores: list[Score]
    baseline: Floats
    models: list[Hashable] | None
    groups: list[Hashable] | None

    @classmethod
    def of(
        cls,
        by_model: Sequence[ModelScores],
        models: list[Hashable] | None,
        groups: ComparedGroups | None,
        base: Floats,
    ) -> "Panel":
        found = {
            Entry(kind, name, model): score
            for model, scores in enumerate(by_model)
            for (kind, name), score in scores.items()
        }
        if groups is not None:
            found |= dict(_in_groups(found, groups))
        differs = [at > 0 and _differ(scores, by_model[0]) for at, scores in enumerate(by_model)]
        for entry, score in list(found.items()):
            first = found.get(replace(entry, model=0))
            if entry.model and entry.role == "value" and first is not None:
                # Two models' hits differ in a countable number of rows; their rankings do not.
                counts = score.is_rate and isinstance(score, MeanScore) and differs[entry.model]
                found[replace(entry, role="difference")] = difference(score, first, counts)
        baseline = np.array([_unstressed(e, score, base, groups) for e, score in found.items()])
        names = None if groups is None else groups.names
        return cls(list(found), list(found.values()), baseline, models, names)

    def positions(self, role: Role, kind: Kind | None = None, overall: bool = False) -> list[int]:
        """Return where such scores stand: those of any groups, or else the ``overall`` ones."""
        scoped = self.groups is not None and not overall
        return [
            at
            for at, entry in enumerate(self.entries)
            if entry.role == role and kind in (None, entry.kind) and bool(entry.scope) == scoped
        ]

    def owners(self, positions: Sequence[int], role: Role, overall: bool) -> dict[str, list[Any]]:
        """Return the columns that say whose these scores are, as far as there is a choice."""
        entries = [self.entries[at] for at in positions]
        columns: dict[str, list[Any]] = {}
        if self.models is not None:
            columns["model"] = [self.models[entry.model] for entry in entries]
            if role == "difference":
                columns["reference"] = self.models[:1] * len(entries)
        if self.groups is not None and not overall:
            columns["group"] = [self.groups[entry.scope[0]] for entry in entries]
            if role == "gap":
                columns["reference"] = [self.groups[entry.scope[1]] for entry in entries]
        return columns

    def subjects(self, positions: Sequence[int], kind: Kind | None) -> dict[str, list[Any]]:
        """Return the columns that say what these scores are: of one ``kind``, or of both."""
        entries = [self.entries[at] for at in positions]
        return {
            title: [entry.name if entry.kind == own else None for entry in entries]
            for title, own in (("label", "influence"), ("metric", "performance"))
            if kind in (None, own)
        }


def _differ(a: ModelScores, b: ModelScores) -> bool:
    """Whether two models differ on these rows. If only their metrics are known, they may."""
    outputs: list[Any] = [
        [score.row_values for (kind, _), score in scores.items() if kind == "influence"]
        for scores in (a, b)
    ]
    return not outputs[0] or not np.array_equal(outputs[0], outputs[1])


def _in_groups(
    overall: Mapping[Entry, Score], groups: ComparedGroups
) -> Iterator[tuple[Entry, Score]]:
    """Yield each score within each group, in the order of models and groups; then the gaps."""
    members = [groups.codes == code for code in range(len(groups.names))]
    entries = [replace(e, scope=(code,)) for code in range(len(members)) for e in overall]
    own = {
        entry: within(overall[replace(entry, scope=())], members[entry.scope[0]])
        for entry in sorted(entries, key=lambda entry: entry.model)
    }
    yield from own.items()
    for entry in overall:
        for pair in groups.pairs():
            a, b = (own[replace(entry, scope=(code,))] for code in pair)
            yield replace(entry, scope=pair, role="gap"), difference(a, b, a.is_rate)


def _unstressed(entry: Entry, score: Score, base: Floats, groups: ComparedGroups | None) -> float:
    try:
        return score.value(base)
    except ValueError as error:
        if groups is None or not entry.scope:
            raise
        group = groups.names[entry.scope[0]]
        raise ValueError(f"scoring={entry.name!r} refuses the group {group!r}: {error}") from error

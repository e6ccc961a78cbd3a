"""Two causal models, mixed for many coalitions without repeating shared work."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from skshift._causal import CausalModel, Mechanism, RowBlock
from skshift._data import Bools, Name, Names
from skshift._measures import Measure

State = TypeVar("State")

#: How many drawn values are kept for later coalitions, which bounds memory.
_KEPT_VALUES = 8_000_000


@dataclass(frozen=True, eq=False)
class Step:
    """Makes ``members``, which are columns of ``node``, by its old or its new mechanism.

    A coalition is a bit mask in which earlier players have higher bits. ``bit`` is the step's own
    player, or 0, and ``depends`` holds every player whose choice reaches its values.
    """

    node: Name
    members: Names
    parents: Names
    mechanisms: tuple[Mechanism | RowBlock, Mechanism | RowBlock]
    bit: int
    depends: int

    def mechanism(self, coalition: int) -> Any:
        return self.mechanisms[bool(coalition & self.bit)]


@dataclass(frozen=True, eq=False)
class Network:
    """The steps of a game, causes first."""

    steps: tuple[Step, ...]
    n_players: int

    @classmethod
    def of(cls, old: CausalModel, new: CausalModel, players: Names) -> "Network":
        bits = {player: 1 << (len(players) - 1 - k) for k, player in enumerate(players)}
        steps: list[Step] = []
        reaching: dict[Name, int] = {}
        for before, after in zip(old.conditionals, new.conditionals, strict=True):
            depends = bit = bits.get(before.node, 0)
            for parent in before.parents:
                depends |= reaching[parent]
            reaching.update(dict.fromkeys(before.members, depends))
            mechanisms = before.mechanism, after.mechanism if bit else before.mechanism
            steps.append(
                Step(before.node, before.members, before.parents, mechanisms, bit, depends)
            )
        return cls(tuple(steps), len(players))

    @property
    def has_row_block(self) -> bool:
        return any(isinstance(step.mechanisms[0], RowBlock) for step in self.steps)

    def pending_step(self, measure: Measure) -> int | None:
        """The target's step, if the measure can average over it exactly and nothing reads it."""
        target = measure.columns[0]
        is_cause = target in measure.columns[1:] or any(target in s.parents for s in self.steps)
        if is_cause or not measure.integrates:
            return None
        return next((k for k, step in enumerate(self.steps) if step.members == (target,)), None)

    def masks(self, coalitions: Bools) -> list[int]:
        """The coalitions as bit masks, without a player that has no mechanism."""
        bits = [1 << k for k in reversed(range(self.n_players))]
        return [
            sum(b for b, on in zip(bits, row, strict=False) if on) for row in coalitions.tolist()
        ]

    def work(self, masks: Sequence[int]) -> float:
        """Roughly the nanoseconds that one draw takes through all these coalitions."""
        return sum(
            len({mask & step.depends for mask in masks}) * max(m.cost for m in step.mechanisms)
            for step in self.steps
        )

    def run(
        self,
        masks: Sequence[int],
        advance: Callable[[int, Any, list[State]], Sequence[State]],
        size: int,
    ) -> Iterator[dict[Name, State]]:
        """Yield each coalition's columns, where ``advance(step number, mechanism, parents)`` makes
        one step's, of ``size`` values each.

        A step's values depend only on the players that reach it, so a version is kept for as long
        as a later coalition needs it and memory allows. Sorted masks share the most.
        """
        uses = [Counter(mask & step.depends for mask in masks) for step in self.steps]
        kept: list[dict[int, Sequence[State]]] = [{} for _ in self.steps]
        latest: list[tuple[int, Sequence[State]]] = [(-1, ())] * len(self.steps)
        room = _KEPT_VALUES // size
        for mask in masks:
            columns: dict[Name, State] = {}
            for k, step in enumerate(self.steps):
                key = mask & step.depends
                made = latest[k][1] if latest[k][0] == key else kept[k].get(key)
                if made is None:
                    made = advance(k, step.mechanism(mask), [columns[p] for p in step.parents])
                uses[k][key] -= 1
                if not uses[k][key] and kept[k].pop(key, None) is not None:
                    room += len(made)
                elif uses[k][key] and key not in kept[k] and room >= len(made):
                    kept[k][key] = made
                    room -= len(made)
                latest[k] = key, made
                columns.update(zip(step.members, made, strict=True))
            yield columns

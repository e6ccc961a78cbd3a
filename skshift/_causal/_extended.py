"""A mechanism with further inputs that follow from its parents, seen as one of the parents alone.

The further inputs are a model's predictions, and the label of the sample that a mechanism fitted
on both samples is to stand for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from skshift._causal._base import Mechanism, NumericMechanism
from skshift._causal._categorical import CategoricalMechanism
from skshift._data import Floats, Ints, Parents


class Hint(Protocol):
    """Numbers that a model computes from a node's parents, and their nanoseconds a row."""

    cost: float

    def __call__(self, parents: Parents) -> list[Floats]: ...


@dataclass(frozen=True, eq=False)
class FurtherInputs:
    """Appends the ``hint``'s numbers and then the label ``sample``, where there are such."""

    hint: Hint | None = None
    sample: int | None = None

    def __call__(self, parents: Parents) -> Parents:
        hints = [] if self.hint is None else self.hint(parents)
        if self.sample is None:
            return [*parents, *hints]
        return [*parents, *hints, np.full((1, parents[0].shape[1]), self.sample, dtype=np.intp)]


class _ExtendedNumbers(NumericMechanism):
    def __init__(self, inner: NumericMechanism, inputs: Callable[[Parents], Parents]) -> None:
        self._inner, self._inputs, self.jumps = inner, inputs, inner.jumps

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Any:
        return self._inner.draw(self._inputs(parents), u, n_replicates)

    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        return self._inner.expect(self._inputs(parents), n_replicates, numbers)

    def ranks(self, parents: Parents, y: Floats) -> tuple[Floats, Floats]:
        return self._inner.ranks(self._inputs(parents), y)


class _ExtendedCategories(CategoricalMechanism):
    def __init__(self, inner: CategoricalMechanism, inputs: Callable[[Parents], Parents]) -> None:
        self._inner, self._inputs, self.n_levels = inner, inputs, inner.n_levels

    def probabilities(self, parents: Parents, n_replicates: int = 1) -> Floats:
        return self._inner.probabilities(self._inputs(parents), n_replicates)

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Ints:
        return self._inner.draw(self._inputs(parents), u, n_replicates)


def extended(inner: Mechanism, inputs: FurtherInputs) -> Mechanism:
    """Return the mechanism that hands ``inner`` its further inputs."""
    outer: Mechanism
    if isinstance(inner, CategoricalMechanism):
        outer = _ExtendedCategories(inner, inputs)
    else:
        assert isinstance(inner, NumericMechanism)
        outer = _ExtendedNumbers(inner, inputs)
    outer.cost = inner.cost + (inputs.hint.cost if inputs.hint else 0.0)
    return outer

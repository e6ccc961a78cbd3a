"""The target under each coalition, from one period's own rows.

A node in the coalition keeps what was its own in each row: at other values of its parents it takes
the value of the same rank. Any other node is drawn from the reference's mechanism. The full
coalition is thus the period as it was, and no mechanism need be fitted to a period unless it
changed. It works with any number of rows, down to one.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from skshift._attribution import Network
from skshift._causal import (
    BELOW_ONE,
    CategoricalMechanism,
    CausalModel,
    Conditional,
    NumericMechanism,
)
from skshift._data import Bools, Column, Floats, Ints, Name, Names, Parents, two_values
from skshift._numerics import chunks
from skshift._timeline._parents import SeenValues
from skshift._timeline._rows import PeriodRows, recoded, recoding

#: Chances of levels that are computed at a time, which bounds memory.
_CHUNK_VALUES = 2_000_000
#: A change seen in this many rows that the reference speaks for, and in most, is carried to the
#: other rows. Fewer would spread their noise, or the misfit at an edge, over the whole period.
_CARRYING_ROWS = 10


def is_smooth(factor: Conditional) -> bool:
    """Whether the factor is a number that is a mean plus noise, without steps or point masses."""
    return isinstance(factor.mechanism, NumericMechanism) and not factor.mechanism.jumps


class ReplayedFactor:
    """One factor of the reference's model, in the levels of a period.

    ``own`` is a mechanism fitted on the period, if it has one: of the values or, where the
    factor ``is_smooth``, of what the reference's mean leaves. ``unseen`` holds the parents at
    whose new values nothing compares the period with the reference. Carrying a change from the
    other rows to those multiplies its sampling error by ``magnification``.
    """

    def __init__(
        self,
        factor: Conditional,
        reference: Mapping[Name, Column],
        rows: PeriodRows,
        own: Conditional | None = None,
        unseen: Sequence[SeenValues] = (),
    ) -> None:
        self.members, self.parents = factor.members, factor.parents
        self._old = cast(Any, factor.mechanism)
        self._new: Any = None if own is None else own.mechanism
        self._inward = [recoding(rows.columns[name], reference[name]) for name in self.parents]
        self._outward = [recoding(reference[name], rows.columns[name]) for name in self.members]
        self._unseen = {self.parents.index(seen.name): seen for seen in unseen}
        self.node, self.magnification = factor.node, 1.0
        if not self.parents:
            return
        child = reference[self.members[0]]
        self._is_discrete = child.is_categorical or two_values(child.values) is not None
        real = [rows.columns[name].values[None] for name in self.parents]
        y = rows.known[child.name] if own is None else rows.columns[child.name].values
        given = self._known(real) if own is None else real
        mechanism: Any = self._new or self._old
        self._adds_mean = own is not None and is_smooth(factor)
        left = y - self._mean(real)[0] if self._adds_mean else y
        self._start, self._width = _ranks(mechanism, given, left)
        self._is_new_level = child.is_categorical & (y < 0)
        self._stranded, self._carried = self._lacks(real)[0], 0.0
        seen = ~self._stranded & ~np.isnan(y)
        if unseen and not self._is_discrete and seen.sum() >= max(_CARRYING_ROWS, len(y) / 2):
            errors = y - self._mean(real)[0]
            self._carried = float(np.average(errors[seen], weights=rows.weights[seen]))
            self.magnification = rows.weights.sum() / rows.weights[~self._stranded].sum()

    def _known(self, parents: Parents) -> list[NDArray[Any]]:
        return [recoded(x, codes) for x, codes in zip(parents, self._inward, strict=True)]

    def _lacks(self, parents: Parents) -> Bools:
        lacking = np.zeros(parents[0].shape, dtype=bool)
        for k, seen in self._unseen.items():
            lacking = lacking | seen.lacks(recoded(parents[k], self._inward[k]))
        return lacking

    def _draw_old(self, parents: Parents, u: Floats, n_replicates: int) -> NDArray[Any]:
        return recoded(self._old.draw(self._known(parents), u, n_replicates), self._outward[0])

    def _mean(self, parents: Parents, n_replicates: int = 1) -> Floats:
        return self._old.expect(self._known(parents), n_replicates)[0]

    def _draw_new(self, parents: Parents, u: Floats, n_replicates: int) -> NDArray[Any]:
        values = self._new.draw(parents, u, n_replicates)
        return values + self._mean(parents, n_replicates) if self._adds_mean else values

    def _moved(self, parents: Parents, batch: "ReplayBatch", u: Floats) -> NDArray[Any]:
        """x + F⁻¹(rank | these parents) − F⁻¹(rank | the row's own), for the row's value x."""
        x, own = batch.real[self.members[0]], [batch.real[name] for name in self.parents]
        if all(given is real for given, real in zip(parents, own, strict=True)):
            return x
        draw = self._draw_old if self._new is None else self._draw_new
        if self not in batch.unmoved:
            ranks = (self._start[batch.rows] + self._width[batch.rows] * u).clip(0, BELOW_ONE)
            batch.unmoved[self] = ranks, draw(own, ranks, batch.n_replicates)
        ranks, before = batch.unmoved[self]
        after = draw(parents, ranks, batch.n_replicates)
        if self._is_discrete:
            stays = (after == before) | self._is_new_level[batch.rows]
            return np.where(stays | (np.isnan(after) & np.isnan(before)), x, after)
        without_value = np.where(np.isnan(after), x, after)
        return np.where(np.isnan(before), without_value, x + (after - before))

    def values(
        self, renewed: bool, parents: Parents, batch: "ReplayBatch", u: Floats
    ) -> list[NDArray[Any]]:
        """The members' values, as in the period if ``renewed`` and else as in the reference."""
        if not self.parents and renewed:
            return [batch.real[name] for name in self.members]
        if len(self.members) > 1:
            return [recoded(*pair) for pair in zip(self._old.pick(u), self._outward, strict=True)]
        if not self._unseen:
            if renewed:
                return [self._moved(parents, batch, u)]
            return [self._draw_old(parents, u, batch.n_replicates)]
        # Where the reference has no rows the period speaks for both, so that the effect of those
        # rows goes to the parents. Only a change that the other rows show is the node's own.
        old, moved = self._draw_old(parents, u, batch.n_replicates), self._moved(parents, batch, u)
        stranded, lacking = self._stranded[batch.rows], self._lacks(parents)
        if renewed:
            carried = old + self._carried if self._carried else old
            return [np.where(stranded & ~lacking, carried, moved)]
        without = moved - self._carried if self._carried else moved
        return [np.where(stranded & lacking, without, old)]


def _ranks(
    mechanism: NumericMechanism | CategoricalMechanism, parents: Parents, y: NDArray[Any]
) -> tuple[Floats, Floats]:
    """The start and width of the quantiles at which the mechanism gives each row's value."""
    if isinstance(mechanism, NumericMechanism):
        start, width = mechanism.ranks(parents, y[None])
        return start[0], width[0]
    edges = np.empty((2, len(y)))
    for part in chunks(len(y), _CHUNK_VALUES // mechanism.n_levels):
        below = mechanism.cumulative([x[:, part] for x in parents], 1)[:, 0]
        codes, places = y[part], np.arange(below.shape[1])
        edges[:, part] = below[codes - 1, places] * (codes > 0), below[codes, places]
    return edges[0], edges[1] - edges[0]


class ReplayBatch:
    """Some of a period's rows, spread evenly and in order over ``n_draws`` draws."""

    def __init__(self, period: PeriodRows, rows: Ints, n_draws: int, n_replicates: int = 1) -> None:
        places = np.arange(n_draws) * len(rows) // n_draws
        self.rows, self.n_replicates = rows[places], n_replicates
        self.weights = period.weights[self.rows] / np.bincount(places)[places]
        self.real = {name: c.values[None, self.rows] for name, c in period.columns.items()}
        self.unmoved: dict[ReplayedFactor, tuple[Floats, NDArray[Any]]] = {}


@dataclass(frozen=True, eq=False)
class Replay:
    """The factors of a period, causes first, and the network that says which are renewed."""

    factors: Sequence[ReplayedFactor]
    network: Network

    @classmethod
    def of(cls, factors: Sequence[ReplayedFactor], model: CausalModel, players: Names) -> "Replay":
        network = Network.of(model, model, players)
        flags: Any = (False, True)
        steps = tuple(replace(step, mechanisms=flags) for step in network.steps)
        return cls(factors, replace(network, steps=steps))

    def run(
        self, masks: Sequence[int], batch: ReplayBatch, u: Floats, wanted: Collection[Name]
    ) -> Iterator[list[NDArray[Any]]]:
        """The ``wanted`` columns under each coalition. Factor k uses the stream ``u[k]``."""

        def advance(k: int, renewed: bool, parents: list[NDArray[Any]]) -> list[NDArray[Any]]:
            return self.factors[k].values(renewed, parents, batch, u[k])

        for columns in self.network.run(masks, advance, batch.n_replicates * u.shape[-1]):
            yield [columns[name] for name in wanted]

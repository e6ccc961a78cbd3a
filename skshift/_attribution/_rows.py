"""Each mechanism's contribution to each row's target value.

A row is taken as new. Its noise is recovered under the new mechanisms and replayed under each
coalition.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._attribution._game import Game
from skshift._attribution._network import Network
from skshift._attribution._replay import replay_of
from skshift._attribution._simulation import Pass, summarise_pass, uniforms
from skshift._causal import RowBlock
from skshift._comparison import Library
from skshift._data import Column, Floats, Name
from skshift._measures import as_numbers
from skshift._numerics import distinct_rows
from skshift._parallel import run_tasks

_COUPLINGS = 32
_CHUNK_VALUES = 32_768


class RowContributions:
    """The Shapley values of rows, in a game whose measure is the target's mean."""

    def __init__(
        self, game: Game, library: Library, numbers: Floats | None, max_coalitions: int | str
    ) -> None:
        self._network, self._numbers = Network.of(game, library), numbers
        self._target, self._seed = game.question.measure.columns[0], library.study.seed
        self._n_jobs, self._verbose = library.n_jobs, library.verbose
        plan = game.plan(max_coalitions)
        masks = self._network.masks(plan.coalitions)
        order = sorted(range(len(masks)), key=masks.__getitem__)
        self._masks, self._coefficients = [masks[k] for k in order], plan.coefficients[:, order]
        target = library.study.columns[self._target]
        self._centre = float(np.nanmean(as_numbers(target.values, numbers)))
        # A missing target counts for nothing, so present ones count for more.
        self._present: Floats = np.ones(len(masks))
        if target.missing.any():
            spec = Pass(1, 16_384, (self._seed, 2))
            summaries = summarise_pass(self._network, game.question.measure, spec, self._masks)
            self._present = summaries[:, 0, 0]
        random = any(
            isinstance(mechanism, RowBlock) or mechanism.jumps
            for step in self._network.steps
            for mechanism in step.mechanisms
        )
        self._n_couplings = _COUPLINGS if random else 1

    def __call__(self, columns: Mapping[Name, Column]) -> Floats:
        """Return an array of shape (rows, players)."""
        names = [name for step in self._network.steps for name in step.members]
        # Randomness comes from a row's own values, so other rows cannot affect it.
        first, inverse, hashes = distinct_rows([columns[name].values for name in names])
        widest = max(1, *(columns[name].n_levels // 16 for name in names))
        step = max(16, _CHUNK_VALUES // (self._n_couplings * widest))
        pieces = [slice(start, start + step) for start in range(0, len(first), step)]
        tasks = [({n: columns[n].values[first[p]] for n in names}, hashes[p]) for p in pieces]
        parts = run_tasks(
            RowContributions._of_rows,
            tasks,
            shared=(self,),
            n_jobs=self._n_jobs,
            verbose=self._verbose,
            description="Explaining rows",
            small=len(tasks) * len(self._masks) < 64,
        )
        return np.concatenate(parts)[inverse]

    def _streams(self, hashes: NDArray[np.uint64]) -> Floats:
        """One stratified set of couplings, shifted at random for each row and step."""
        n_steps = len(self._network.steps)
        odd = np.random.default_rng(self._seed).integers(2**63, size=(n_steps, 1), dtype=np.uint64)
        shifts = (hashes * (2 * odd + 1) >> np.uint64(24)) / 2.0**40
        points = uniforms(n_steps, self._n_couplings, (self._seed, 3))
        return ((points + shifts[..., None]) % 1).reshape(n_steps, 1, -1).clip(1e-12, 1 - 1e-12)

    def _of_rows(self, rows: dict[Name, NDArray[Any]], hashes: NDArray[np.uint64]) -> Floats:
        steps, everyone, u = self._network.steps, self._masks[-1], self._streams(hashes)
        owners = np.repeat(np.arange(len(hashes)), self._n_couplings)
        seen = {name: values[None, owners] for name, values in rows.items()}
        replays = {
            k: replay_of(new, [rows[p] for p in step.parents], rows[step.members[0]], owners, u[k])
            for k, step in enumerate(steps)
            if not isinstance(new := step.mechanism(everyone), RowBlock)
        }

        def advance(k: int, mechanism: Any, parents: list[Any]) -> list[Any]:
            step = steps[k]
            is_target = step.members == (self._target,)
            untouched = all(p is seen[name] for p, name in zip(parents, step.parents, strict=True))
            if untouched and mechanism is step.mechanism(everyone) and not is_target:
                return [seen[name] for name in step.members]
            if isinstance(mechanism, RowBlock):
                return mechanism.pick(u[k])
            return [replays[k](mechanism, parents, self._numbers if is_target else None)]

        shapley = np.zeros((len(hashes), len(self._coefficients)))
        for k, columns in enumerate(self._network.run(self._masks, advance, u.shape[2])):
            value = self._value(columns[self._target]).reshape(len(hashes), -1).mean(axis=1)
            shapley += np.outer(value, self._coefficients[:, k] / self._present[k])
        return shapley

    def _value(self, target: Any) -> Floats:
        if isinstance(target, tuple):
            total, chance = target
            return total - self._centre * chance
        return np.nan_to_num(as_numbers(target, self._numbers) - self._centre)

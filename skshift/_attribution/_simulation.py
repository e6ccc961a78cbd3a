"""The paper's method: draw the target under each coalition's mix of old and new mechanisms.

Within a pass, every coalition and replicate shares one scrambled Sobol stream for each node, so
the differences between them carry little simulation noise.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import qmc

from skshift._attribution._effort import Effort
from skshift._attribution._game import Game
from skshift._attribution._network import Network
from skshift._causal import RowBlock
from skshift._comparison import Library
from skshift._data import Bools, Floats, Name
from skshift._measures import Measure, Pending
from skshift._numerics import Replicated
from skshift._parallel import n_workers, run_tasks

_SMALL_WORK = 1.5e8


class Pass(NamedTuple):
    """One run of all coalitions: of the fit itself if ``n_replicates`` is 1."""

    n_replicates: int
    n_draws: int
    seed: tuple[int, ...]


def uniforms(n_streams: int, n_draws: int, seed: tuple[int, ...]) -> Floats:
    """Streams of shape (streams, 1, draws), strictly between 0 and 1."""
    engine = qmc.Sobol(n_streams, bits=30, rng=np.random.default_rng(seed))
    points = engine.random_base2(n_draws.bit_length() - 1)
    return np.ascontiguousarray(points.T)[:, None] + 2.0**-31


def summarise(measure: Measure, columns: Mapping[Name, Any], weights: Floats | None) -> Floats:
    """The measure's summaries of drawn columns, of which the target may still be pending."""
    target, *others = (columns[name] for name in measure.columns)
    if not isinstance(target, Pending):
        return measure.summarise([target, *others], weights)
    return measure.summarise_pending(target, others, weights)


def draw_columns(
    network: Network, masks: Sequence[int], n_draws: int, seed: tuple[int, ...]
) -> Iterator[tuple[int, dict[Name, Any]]]:
    """Each coalition with equally weighted draws of every column."""
    u = uniforms(len(network.steps), n_draws, seed)

    def advance(k: int, mechanism: Any, parents: list[Any]) -> list[Any]:
        is_block = isinstance(mechanism, RowBlock)
        return mechanism.pick(u[k]) if is_block else [mechanism.draw(parents, u[k])]

    return zip(masks, network.run(masks, advance, n_draws), strict=True)


def summarise_pass(network: Network, measure: Measure, spec: Pass, masks: Sequence[int]) -> Floats:
    """Summaries of shape (coalitions, replicates, k). A state is values, with weights or None."""
    u, pending = (
        uniforms(len(network.steps), spec.n_draws, spec.seed),
        network.pending_step(measure),
    )
    blocks = [s.members[0] for s in network.steps if isinstance(s.mechanisms[0], RowBlock)]

    def advance(k: int, mechanism: Any, parents: list[Any]) -> list[Any]:
        if isinstance(mechanism, RowBlock):
            columns, weights = mechanism.draw(u[k], spec.n_replicates)
            return [(column, weights) for column in columns]
        given = [values for values, _ in parents]
        if k == pending:
            return [(Pending(mechanism, given, spec.n_replicates), None)]
        return [(mechanism.draw(given, u[k], spec.n_replicates), None)]

    summaries = []
    for columns in network.run(masks, advance, spec.n_replicates * spec.n_draws):
        values = {name: columns[name][0] for name in measure.columns}
        factors = [columns[name][1] for name in blocks if columns[name][1] is not None]
        found = summarise(measure, values, np.prod(factors, axis=0) if factors else None)
        # Replicates all agree where no fit that they move reaches the measure.
        summaries.append(np.broadcast_to(found, (spec.n_replicates, found.shape[1])))
    return np.array(summaries)


class Simulation:
    """The values of some coalitions of a game, of which the first is the empty one."""

    def __init__(
        self, game: Game, library: Library, coalitions: Bools, n_draws: int | str, replicated: bool
    ) -> None:
        self._game, self._library, self._coalitions = game, library, coalitions
        self.network, measure = Network.of(game, library), game.question.measure
        masks = self.network.masks(coalitions)
        self._masks = sorted(set(masks))
        position = {mask: k for k, mask in enumerate(self._masks)}
        self._positions = [position[mask] for mask in masks]
        self._work = self.network.work(self._masks) + measure.cost * len(self._masks)
        effort = Effort.choose(self.network, measure, self._work, library.study.sizes, n_draws)
        self.effort = effort if replicated else replace(effort, n_replicates=1)

    @property
    def fallible_nodes(self) -> list[Name]:
        """The players and blind nodes whose mechanisms may misfit the rows."""
        game, steps = self._game, self.network.steps
        modelled = {s.node for s in steps if not all(m.repeats_rows for m in s.mechanisms)}
        players = [node for node in game.players if node in modelled]
        return players + [
            n for n in game.nodes if n in game.blind and game.above[n] & {*game.players}
        ]

    def _run(self, passes: Sequence[Pass]) -> list[Floats]:
        measure, n_jobs = self._game.question.measure, self._library.n_jobs
        work = self._work * sum(spec.n_replicates * spec.n_draws for spec in passes)
        small = work < _SMALL_WORK and self._library.study.learners.all_default
        # A coalition's value does not depend on which others share its task.
        n_parts = min(len(self._masks), -(-n_workers(n_jobs, small) // 2))
        bounds = np.linspace(0, len(self._masks), n_parts + 1).astype(int)
        parts = [self._masks[bounds[k] : bounds[k + 1]] for k in range(n_parts)]
        results = run_tasks(
            summarise_pass,
            [(spec, part) for spec in passes for part in parts],
            shared=(self.network, measure),
            n_jobs=n_jobs,
            verbose=self._library.verbose,
            description="Valuing coalitions",
            small=small,
        )
        by_pass = (results[k : k + n_parts] for k in range(0, len(results), n_parts))
        return [np.concatenate(pieces)[self._positions] for pieces in by_pass]

    def run(self) -> tuple[Floats, Replicated]:
        """Each coalition's summaries, and its value."""
        effort, seed = self.effort, self._library.study.seed
        passes = [Pass(1, effort.batch_size, (seed, 0, k)) for k in range(effort.n_batches)]
        twice = [Pass(effort.n_replicates, effort.replicate_size, (seed, 1, k)) for k in range(2)]
        results = self._run((twice if effort.n_replicates > 1 else []) + passes)
        batches = np.concatenate(results[-len(passes) :], axis=1)
        both = np.concatenate([batches.mean(axis=1, keepdims=True), batches], axis=1)
        values = self._game.values(both, self._coalitions)
        noise = values[:, 1:] - values[:, 1:].mean(axis=1, keepdims=True)
        noise /= np.sqrt(effort.n_batches * (effort.n_batches - 1))
        runs = [self._game.values(run, self._coalitions) for run in results[: -len(passes)]]
        moves = np.array([run[:, 1:] - run[:, :1] for run in runs or [values[:, :1]] * 2])
        return both[:, 0], Replicated(values[:, 0], moves, noise)

"""The paper's method: draw the target under each coalition's mix of old and new mechanisms.

Within a pass, every coalition and replicate shares one scrambled Sobol stream for each node, so
the differences between them carry little simulation noise.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import qmc

from skshift._attribution._effort import Effort
from skshift._attribution._game import Estimate, Game
from skshift._attribution._network import Network
from skshift._data import Bools, Floats
from skshift._mechanisms import RowBlock
from skshift._model import Library, Study
from skshift._parallel import n_workers, run_tasks
from skshift._regression import FAY, N_FOLDS
from skshift.statistics._base import Measure, Pending

_SMALL_WORK = 1.5e8
_MIN_FREEDOM = 4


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


def summarise_pass(network: Network, measure: Measure, spec: Pass, masks: Sequence[int]) -> Floats:
    """Summaries of shape (coalitions, replicates, k). A state is values, with weights or None."""
    u = uniforms(len(network.steps), spec.n_draws, spec.seed)
    target = measure.columns[0]
    is_cause = target in measure.columns[1:] or any(target in s.parents for s in network.steps)
    blocks = [s.members[0] for s in network.steps if isinstance(s.mechanisms[0], RowBlock)]

    def advance(k: int, mechanism: Any, parents: list[Any]) -> list[Any]:
        if isinstance(mechanism, RowBlock):
            columns, weights = mechanism.draw(u[k], spec.n_replicates)
            return [(column, weights) for column in columns]
        given = [values for values, _ in parents]
        if measure.integrates and not is_cause and network.steps[k].members == (target,):
            return [(Pending(mechanism, given, spec.n_replicates), None)]
        return [(mechanism.draw(given, u[k], spec.n_replicates), None)]

    summaries = []
    for columns in network.run(masks, advance, spec.n_replicates * spec.n_draws):
        values = [columns[name][0] for name in measure.columns]
        factors = [columns[name][1] for name in blocks if columns[name][1] is not None]
        weights = np.prod(factors, axis=0) if factors else None
        if not isinstance(values[0], Pending):
            summaries.append(measure.summarise(values, weights))
        else:
            # A mean over a root is the same for every draw, so weights have nothing to move.
            weights = weights if values[0].parents or values[1:] else None
            summaries.append(measure.summarise_pending(values[0], values[1:], weights))
    return np.array(summaries)


class Simulation:
    """The values of some coalitions of a game, of which the first is the empty one."""

    def __init__(self, game: Game, library: Library, coalitions: Bools, n_draws: int | str) -> None:
        self._game, self._library, self._coalitions = game, library, coalitions
        self._network, measure = Network.of(game, library), game.question.measure
        masks = self._network.masks(coalitions)
        self._masks = sorted(set(masks))
        position = {mask: k for k, mask in enumerate(self._masks)}
        self._positions = [position[mask] for mask in masks]
        self._work = self._network.work(self._masks) + measure.cost * len(self._masks)
        self._effort = Effort.choose(
            self._network, measure, self._work, library.study.sizes, n_draws
        )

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
            shared=(self._network, measure),
            n_jobs=n_jobs,
            verbose=self._library.verbose,
            description="Valuing coalitions",
            small=small,
        )
        by_pass = (results[k : k + n_parts] for k in range(0, len(results), n_parts))
        return [np.concatenate(pieces)[self._positions] for pieces in by_pass]

    def run(self, replicated: bool) -> "Outcome":
        effort, seed = self._effort, self._library.study.seed
        passes = [Pass(1, effort.batch_size, (seed, 0, k)) for k in range(effort.n_batches)]
        twice = [Pass(effort.n_replicates, effort.replicate_size, (seed, 1, k)) for k in range(2)]
        results = self._run((twice if replicated else []) + passes)
        batches = np.concatenate(results[-len(passes) :], axis=1)
        both = np.concatenate([batches.mean(axis=1, keepdims=True), batches], axis=1)
        values = self._game.values(both, self._coalitions)
        runs = [self._game.values(run, self._coalitions) for run in results[: -len(passes)]]
        moves = np.array([run[:, 1:] - run[:, :1] for run in runs]) if runs else None
        return Outcome(values[:, 0], values[:, 1:], moves, _filled_folds(self._library.study))


def _filled_folds(study: Study) -> int:
    return min(len(np.unique(study.folds[study.index(k)])) for k in (0, 1))


class Outcome(NamedTuple):
    """Coalition values; those of each batch; and how each replicate moves them, in two runs."""

    values: Floats
    batches: Floats
    moves: Floats | None
    n_folds: int

    @property
    def spread(self) -> float:
        """The typical standard error of a coalition's value."""
        assert self.moves is not None
        return float(np.sqrt(abs(np.mean(self.moves[0, 1:] * self.moves[1, 1:]))) / FAY)

    def combine(self, coefficients: Floats, offsets: Floats | float = 0.0) -> Estimate:
        """Estimate linear combinations of the values, to whose moves ``offsets`` are added."""
        assert self.moves is not None
        first, second = coefficients @ self.moves + offsets
        n_replicates, n_batches = first.shape[1], self.batches.shape[1]
        # Simulation noise is independent in the two runs, so their product leaves it out.
        total = np.mean((first + second) ** 2, axis=1) / 4
        noise = np.mean((first - second) ** 2, axis=1) / 4
        few = self.n_folds / max(self.n_folds - 1, 1e-6) * (N_FOLDS - 1) / N_FOLDS
        scale = few / FAY**2
        sampling = scale * np.maximum(total - noise, 0.2 * total)
        drawing = np.var(coefficients @ self.batches, axis=1, ddof=1) / n_batches
        freedom = max(1, min(n_replicates, self.n_folds - 1))
        doubt = scale**2 * (total**2 + noise**2) / freedom + drawing**2 / (n_batches - 1)
        effective = np.divide((sampling + drawing) ** 2, doubt, out=0 * doubt, where=doubt > 0)
        least = min(freedom, _MIN_FREEDOM)
        return Estimate(
            coefficients @ self.values, sampling + drawing, np.maximum(effective, least)
        )

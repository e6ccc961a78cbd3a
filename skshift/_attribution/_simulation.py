"""The paper's method: draw the target under each coalition's mix of old and new mechanisms.

Within a pass, every coalition and replicate shares one scrambled Sobol stream for each node, so
the differences between them carry little simulation noise.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import qmc

from skshift._attribution._effort import Effort
from skshift._attribution._game import Game
from skshift._attribution._network import Network
from skshift._causal import Pending, RowBlock
from skshift._comparison import Workers
from skshift._data import Bools, Floats, Name
from skshift._measures import Measure
from skshift._numerics import Replicated, chunks
from skshift._parallel import n_workers
from skshift._types import CountOrAuto

#: Nanoseconds of work below which local processes would only slow it down.
_SMALL_WORK = 1.5e8


class Pass(NamedTuple):
    """One run of all coalitions: of the fit itself if ``n_replicates`` is 1.

    A ``seed`` is the study's, then a number for each use of draws, then one for the run.
    """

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


def choose_effort(game: Game, network: Network, coalitions: Bools, n_draws: CountOrAuto) -> Effort:
    measure, masks = game.question.measure, set(network.masks(coalitions))
    work = network.work(list(masks)) + measure.cost * len(masks)
    return Effort.choose(network, measure, work, game.question.study.sizes, n_draws)


def _run_passes(
    game: Game,
    network: Network,
    coalitions: Bools,
    passes: Sequence[Pass],
    workers: Workers,
    work: float,
) -> list[Floats]:
    """Each pass's summaries, of shape (coalitions, replicates, k)."""
    masks = network.masks(coalitions)
    distinct = sorted(set(masks))
    position = {mask: k for k, mask in enumerate(distinct)}
    n_draws = sum(each.n_replicates * each.n_draws for each in passes)
    small = work * n_draws < _SMALL_WORK and game.question.study.learners.all_default
    # A coalition's value does not depend on which others share its task.
    n_parts = -(-n_workers(workers.n_jobs, small) // 2)
    parts = [distinct[part] for part in chunks(len(distinct), -(-len(distinct) // n_parts))]
    results = workers.run(
        summarise_pass,
        [(each, part) for each in passes for part in parts],
        (network, game.question.measure),
        "Valuing coalitions",
        small,
    )
    order = [position[mask] for mask in masks]
    return [np.concatenate(results[own])[order] for own in chunks(len(results), len(parts))]


def simulate(
    game: Game, network: Network, coalitions: Bools, effort: Effort, workers: Workers
) -> tuple[Floats, Replicated]:
    """Each coalition's summaries, and its value v(S). The first coalition is the empty one.

    The value is that of the summaries averaged over B batches of draws. Its simulation noise has
    the variance Σ (v_b − v̄)² / (B (B − 1)). Two further passes show how the replicates move it.
    """
    seed, n_batches = game.question.study.seed, effort.n_batches
    replicated = [Pass(effort.n_replicates, effort.replicate_size, (seed, 1, k)) for k in range(2)]
    passes = replicated if effort.n_replicates > 1 else []
    passes += [Pass(1, effort.batch_size, (seed, 0, k)) for k in range(n_batches)]
    results = _run_passes(game, network, coalitions, passes, workers, effort.work)

    batches = np.concatenate(results[-n_batches:], axis=1)
    summaries = batches.mean(axis=1, keepdims=True)
    values = game.values(np.concatenate([summaries, batches], axis=1), coalitions)
    value, by_batch = values[:, :1], values[:, 1:]
    noise = (by_batch - by_batch.mean(axis=1, keepdims=True)) / np.sqrt(n_batches * (n_batches - 1))

    runs = [game.values(run, coalitions) for run in results[:-n_batches]] or [value, value]
    moves = np.array([run[:, 1:] - run[:, :1] for run in runs])
    return summaries[:, 0], Replicated(value[:, 0], moves, noise)

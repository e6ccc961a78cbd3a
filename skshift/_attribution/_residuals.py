"""What one fitted mechanism misses of the rows, measured in the statistic's own summaries.

Take a sample's rows as they are up to a node's ancestors. Draw the rest of the graph twice: once
below the node's real values, and once below values drawn from its mechanism. The difference of the
two summaries is the node's residual. It averages 0 under any weighting of the ancestors if the
mechanism is right, and otherwise it is the first-order bias that the mechanism gives a simulation
(the residual term of Quintas-Martinez et al., 2024, with the mechanisms as the regressions).

For residuals r, weights w and each row's chance e of being new (``skshift._overlap``):

    R₀ = Σ_old w r / Σ_old w,   R₁ = Σ_new w r / Σ_new w,
    D = Σ_new w (1 − e) r / Σ_new w (1 − e) − Σ_old w e r / Σ_old w e.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skshift._attribution._simulation import summarise, uniforms
from skshift._causal import CausalModel, Relatives
from skshift._comparison import Study
from skshift._data import Floats, Ints, Name
from skshift._measures import Measure
from skshift._numerics import MULTIPLIERS, resample

#: Rows that are drawn at a time, which bounds memory.
_BATCH = 16_384


class CheckEffort(NamedTuple):
    """The draws of a run, in which every row takes part; and the replicates, with their draws.

    ``serves_both`` says that one fit is the mechanism of both samples.
    """

    n_draws: int
    n_replicates: int
    replicate_size: int
    serves_both: bool


class MeanResiduals(NamedTuple):
    """One sample's R, and its part of D. Each has the shape (2 runs, replicates, k)."""

    whole: Floats
    shared: Floats


@dataclass(frozen=True, eq=False)
class NodeInModel:
    """One sample's causal model, seen from one node.

    ``pending`` is the position of the target's factor, if the measure averages over it exactly.
    """

    model: CausalModel
    relatives: Relatives
    measure: Measure
    pending: int | None

    @property
    def is_random(self) -> bool:
        _, own, descendants, unrelated = self.relatives
        return any(k != self.pending for k in (*own, *descendants, *unrelated))

    def _seen(self, study: Study, positions: Iterable[int], rows: Ints) -> dict[Name, Any]:
        names = (name for k in positions for name in self.model.conditionals[k].members)
        return {name: study.columns[name].values[None, rows] for name in names}

    def residuals(
        self,
        study: Study,
        rows: Ints,
        weightings: Iterable[Floats],
        n_replicates: int,
        seed: tuple[int, ...],
    ) -> Floats:
        """Summaries below the rows' own values less those below drawn ones, for each weighting."""
        size = 1 << (len(rows) - 1).bit_length()
        u = uniforms(len(self.model.conditionals), size, seed)[..., : len(rows)]
        draw = partial(self.model.draw, u=u, pending=self.pending)
        ancestors, own, descendants, unrelated = self.relatives
        common = draw(self._seen(study, ancestors, rows), unrelated)
        real = draw(common | self._seen(study, own, rows), descendants, n_replicates=n_replicates)
        drawn = draw(common, own + descendants, n_replicates=n_replicates)
        differences = [
            summarise(self.measure, real, weights) - summarise(self.measure, drawn, weights)
            for weights in weightings
        ]
        # A weighting may leave a score undefined, as ROC AUC is for one class: it shows no misfit.
        return np.nan_to_num(differences)


def _of_all_rows(
    study: Study, view: NodeInModel, index: Ints, weightings: Floats, effort: CheckEffort, run: int
) -> Floats:
    """Residuals of shape (weightings, replicates, k), where a replicate reweights the rows."""
    copies = max(1, round(effort.n_draws / len(index))) if view.is_random else 1
    places = np.repeat(np.arange(len(index)), copies)
    n_batches = -(-len(places) // _BATCH)
    total, mass = np.zeros(()), np.zeros(())
    for batch in range(n_batches):
        some = places[batch::n_batches]
        factors = MULTIPLIERS[: effort.n_replicates].take(study.folds[index[some]], axis=1)
        weights = (weightings[:, None, some] * factors).reshape(-1, len(some))
        found = view.residuals(study, index[some], [weights], 1, (study.seed, 4, run, batch))[0]
        sums = weights.sum(axis=1, keepdims=True)
        total, mass = total + sums * found, mass + sums
    return (total / mass).reshape(len(weightings), effort.n_replicates, -1)


def _of_refits(
    study: Study, view: NodeInModel, index: Ints, weightings: Floats, effort: CheckEffort, run: int
) -> Floats:
    """How a replicate's own fit of the mechanism moves the residuals, on a sample of the rows."""
    chances = np.sum(weightings / weightings.sum(axis=1, keepdims=True), axis=0)
    some = resample(
        chances, effort.replicate_size, np.random.default_rng((study.seed, run)).random()
    )
    weights = (weightings[:, some] / chances[some])[:, None]
    found = view.residuals(study, index[some], weights, effort.n_replicates, (study.seed, 5, run))
    return found - found[:, :1]


def _overlap_weightings(contrast: Floats, weights: Floats) -> tuple[list[Floats], list[float]]:
    """Weightings whose means, times these factors, add up to the mean under overlap weights.

    A linear chance e may leave [0, 1]. A summary takes no negative weights, so each sign of the
    ``contrast`` is a weighting of its own, in which the other rows keep a trace of weight.
    """
    signed, trace = contrast / contrast.sum(), 1e-12 * weights / len(weights)
    parts = {sign: np.maximum(sign * signed, 0) for sign in (1, -1)}
    parts = {sign: part for sign, part in parts.items() if part.any()}
    return [part + trace for part in parts.values()], [s * part.sum() for s, part in parts.items()]


def node_residuals(
    study: Study,
    models: tuple[CausalModel, CausalModel],
    measure: Measure,
    pending: int | None,
    node: Name,
    sample: int,
    contrast: Floats | None,
    effort: CheckEffort,
) -> MeanResiduals:
    """A node's mean residuals in one sample. ``contrast`` is w (label − e), or None for w."""
    view = NodeInModel(models[sample], models[sample].relatives(node), measure, pending)
    first = view.model.conditionals[view.relatives.own[0]].members[0]
    index = study.index(sample)
    # Neighbouring rows get evenly spread draws, so sorting them takes out much of the noise.
    index = index[np.argsort(study.columns[first].values[index], kind="stable")]
    weights = study.samples.weights[index]
    of_overlap: list[Floats] = []
    if contrast is not None and contrast[index].any():
        of_overlap, factors = _overlap_weightings(contrast[index], weights)
    weightings = np.array([weights, *of_overlap])

    # A replicate moves the residuals through the rows' weights.
    runs = [_of_all_rows(study, view, index, weightings, effort, 0)]
    runs.append(
        _of_all_rows(study, view, index, weightings, effort, 1) if view.is_random else runs[0]
    )
    means = np.swapaxes(runs, 0, 1)

    # It also moves them through its own fit. One fit to both samples errs alike in both at equal
    # parents, so that moves R₀ and R₁, and cancels from D.
    if effort.n_replicates > 1 and effort.replicate_size:
        moved = weightings[:1] if effort.serves_both else weightings
        for run in range(2):
            means[: len(moved), run] += _of_refits(study, view, index, moved, effort, run)
    return MeanResiduals(means[0], np.tensordot(factors, means[1:], 1) if of_overlap else means[0])

"""True attributions, by integrating a structural model over common random numbers."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
from scipy.special import ndtr, ndtri, rel_entr, softmax
from scipy.stats import qmc

from skshift._numerics import weighted_quantiles
from skshift._shapley import plan_coalitions
from skshift.datasets._laws import NumericLaw, Values
from skshift.datasets._model import StructuralModel

TargetStatistic = str | Callable[[Values], float]

#: The statistics that can be named, beside "kl".
_SUMMARIES: dict[str, Callable[[Values], float]] = {
    "mean": np.mean,
    "median": np.median,
    "variance": np.var,
    "std": np.std,
}
#: Every coalition of ten changed nodes is valued; more nodes get a sample, which grows with them.
#: Fewer would save time and add sampling error to what is called the truth.
_MAX_COALITIONS, _COALITIONS_A_PLAYER = 1024, 16
#: Draws of one node, over all nodes and coalitions, that an answer may cost.
_WORK = 2**29
#: The draws of one coalition. A divergence gets fewer, as each costs a sum for every bin. They
#: trade time for the error that tests/datasets bounds against closed forms.
_MIN_DRAWS, _MAX_DRAWS, _MAX_KL_DRAWS = 2**10, 2**18, 2**15
#: For a divergence the noise is widened by at most this factor, and by this much variance over all
#: nodes. Wider noise reaches further into the tails, but its weights back are more uneven (the
#: wider distribution of tests/datasets/test_truth.py).
_MAX_SPREAD, _EXTRA_VARIANCE = 1.5, 4
#: Evenly spaced normal scores: fine enough that binning loses under 0.1% of a divergence.
_BIN_LEVELS = ndtr(np.linspace(-4, 4, 101))


def true_attributions(model: StructuralModel, statistic: TargetStatistic) -> Values:
    """Return the Shapley values of the changed nodes, in causal order."""
    if not (callable(statistic) or statistic in [*_SUMMARIES, "kl"]):
        raise ValueError(
            f"statistic must be one of {[*_SUMMARIES, 'kl']} or a function of the target's "
            f"values; got {statistic!r}."
        )
    players = np.array(model.changed)
    budget = max(_MAX_COALITIONS, _COALITIONS_A_PLAYER * len(players))
    plan = plan_coalitions(len(players), budget, seed=0)
    # In this order neighbours differ in their last players, so most draws are reused.
    order = sorted(range(len(plan.coalitions)), key=lambda row: plan.coalitions[row].tobytes())
    coalitions = [players[plan.coalitions[row]].tolist() for row in order]
    n_draws = _WORK // (len(coalitions) * len(model.nodes))
    if statistic == "kl":
        values = list(_divergences(model, coalitions, _scores(model, min(n_draws, _MAX_KL_DRAWS))))
    else:
        summary = statistic if callable(statistic) else _SUMMARIES[statistic]
        worlds = model.simulate(coalitions, _scores(model, min(n_draws, _MAX_DRAWS)))
        values = [summary(world[model.nodes[-1]]) for world, _ in worlds]
    return plan.coefficients[:, order] @ np.array(values, dtype=float)


def _scores(model: StructuralModel, n_draws: int) -> Values:
    """Quasi-random normal scores, nodes by draws."""
    sobol = qmc.Sobol(len(model.nodes), rng=0, bits=52)
    return ndtri(sobol.random_base2(max(_MIN_DRAWS, n_draws).bit_length() - 1).T.copy())


def _divergences(
    model: StructuralModel, coalitions: list[list[str]], scores: Values
) -> Iterator[float]:
    """Yield KL(target under a coalition || old target).

    The target's own law is averaged over its parents' draws, which gives fine bins their
    probabilities without counting noise. The noise is spread out and weighted back, so
    that the old distribution is known far into the tails that a shift reaches.
    """
    spread = min(_MAX_SPREAD, np.sqrt(1 + _EXTRA_VARIANCE / len(scores)))
    weights = softmax((1 - spread**2) / 2 * (scores[:-1] ** 2).sum(axis=0))
    wide = np.vstack([spread * scores[:-1], scores[-1]])
    _, old = next(model.simulate([()], wide))
    for world, law in model.simulate(coalitions, wide):
        edges = np.unique(weighted_quantiles(world[model.nodes[-1]], weights, _BIN_LEVELS))
        now, before = (_bin(cast(NumericLaw, each), edges, weights) for each in (law, old))
        yield rel_entr(now, before).sum()


def _bin(law: NumericLaw, edges: Values, weights: Values) -> Values:
    below = [(law.cdf(edge) * weights).sum() for edge in edges]
    return np.diff([0, *below, 1]).clip(np.finfo(float).eps)

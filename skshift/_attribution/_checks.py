"""The rows' check of each mechanism, as corrections of coalitions and as the node's own effect.

Let R₀ and R₁ be a node's mean residuals in the old and the new sample, and D the difference of the
two where the samples overlap (``_residuals`` defines all three). D is the change in the node's
mechanism that its fits left out. The rest, R₁ − R₀ − D, is misfit that the parents' shift brought
to light, and so belongs to the players that shifted them. The summaries of a coalition S gain

    (1 − λ) R₀ + λ R₁ + (s − λ) D.

Here λ is the share of the parents' shift that the players in S make. s is 1 if the node is in S, 0
if it plays and is not, and ½ if it does not play; it then gets D through ``own_effects``. With
that, the all-new coalition gains R₁ − R₀ more than the all-old one, and their difference is that of
the rows.

For a mean this comes to: the node gains D, and the players above it share R₁ − R₀ − D.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skshift._attribution._effort import Effort
from skshift._attribution._game import Game, Roles
from skshift._attribution._network import Network
from skshift._attribution._residuals import CheckEffort, node_residuals
from skshift._attribution._simulation import draw_columns
from skshift._causal import CausalModel
from skshift._comparison import FitCache, Study, overlaps
from skshift._data import Floats, Name
from skshift._numerics import Replicated
from skshift._overlap import Overlap
from skshift._shapley import CoalitionPlan

#: Draws that tell which players shifted a node's parents. They only divide a small correction.
_SHIFT_DRAWS = 512
#: Small samples are repeated up to this many draws in each run, to keep noise below their error.
#: Noise that remains is counted in the intervals.
_LEAST_DRAWS = 4_096


@dataclass(frozen=True, eq=False)
class Check:
    """One node's R₀, R₁ and D, each of shape (2 runs, replicates, k).

    ``upstream`` is each player's share in the shift of the parents. ``visible`` is the share of D
    that a mechanism fitted on both samples leaves in its residuals; it passes the rest upstream.
    """

    node: Name
    old: Floats
    new: Floats
    difference: Floats
    upstream: Floats
    visible: float


def _visible_share(study: Study, contrast: Floats) -> float:
    """The share of a change D in a mechanism that shows in R₁ − R₀, if one fit serves both samples.

    Least squares leaves of the label S what the parents do not predict, S − e, so that R₁ − R₀ is
    Cov(R₁ − R₀, D) / Var(D) times D. For equally noisy rows that is Σ w c / Σ c² over both samples,
    with the weights w and the overlap weights c each scaled to sum to 1 in each. It is at most 1.
    """
    covariance = variance = 0.0
    for index in (study.index(0), study.index(1)):
        own, shared = study.samples.weights[index], contrast[index]
        if not shared.any():
            return 1.0
        covariance += own @ shared / (own.sum() * shared.sum())
        variance += shared @ shared / shared.sum() ** 2
    return min(1.0, covariance / variance)


def _upstream_shares(
    game: Game, network: Network, plan: CoalitionPlan, overlap_of: dict[Name, Overlap]
) -> dict[Name, Floats]:
    """The size of each player's Shapley value for the mean chance of being new, over their sum."""
    above = {
        node: np.array([name in game.roles.above[node] for name in game.names])
        for node in overlap_of
    }
    shares = {node: 1.0 * mask for node, mask in above.items()}
    shared = [node for node, mask in above.items() if mask.sum() > 1]
    if shared:
        masks, seed = network.masks(plan.coalitions), (game.question.study.seed, 6)
        last = max(k for k, step in enumerate(network.steps) if step.node in shared)
        earlier = Network(network.steps[:last], network.n_players)
        depends = {step.node: step.depends & ~step.bit for step in network.steps}
        means: dict[tuple[Name, int], float] = {}
        for mask, columns in draw_columns(earlier, sorted(set(masks)), _SHIFT_DRAWS, seed):
            for node in shared:
                if (key := (node, mask & depends[node])) not in means:
                    parents = [columns[name] for name in game.roles.nodes[node].given]
                    means[key] = overlap_of[node].chance.predict(parents).mean()
        for node in shared:
            effects = plan.coefficients @ [means[node, mask & depends[node]] for mask in masks]
            shares[node] *= np.abs(effects) + 1e-12
    return {node: share / max(share.sum(), 1e-300) for node, share in shares.items()}


def _effort_of(node: Name, roles: Roles, network: Network, effort: Effort) -> CheckEffort:
    """A residual is a small part of a value, and needs fewer draws than the simulation does."""
    n_draws = max(effort.n_draws // 4, min(effort.n_draws, _LEAST_DRAWS))
    jumps = any(m.jumps for step in network.steps if step.node == node for m in step.mechanisms)
    size = effort.replicate_size // (1 if jumps else 2)
    # One fit at equal parents errs alike in both samples, so its refits would cancel.
    refits_matter = node in roles.players or roles.is_shifted(node)
    return CheckEffort(
        n_draws, effort.n_replicates, size * refits_matter, node not in roles.players
    )


def check_nodes(
    game: Game,
    models: tuple[CausalModel, CausalModel],
    plan: CoalitionPlan,
    nodes: Sequence[Name],
    cache: FitCache,
    effort: Effort,
) -> list[Check]:
    """Check these nodes' mechanisms against the rows of both samples."""
    study, measure, roles = cache.study, game.question.measure, game.roles
    network = Network.of(*models, roles.players)
    # Where no player moves a node's parents, both samples' rows are alike as they are.
    shifted = [node for node in nodes if roles.is_shifted(node)]
    found = overlaps(cache, [(roles.nodes[node].given, node in roles.linear) for node in shifted])
    overlap_of = dict(zip(shifted, found, strict=True))
    contrasts = {node: overlap_of[node].contrast for node in shifted if node not in roles.blind}
    tasks = [
        (node, sample, contrasts.get(node), _effort_of(node, roles, network, effort))
        for node in nodes
        for sample in (0, 1)
    ]
    residuals = cache.workers.run(
        node_residuals,
        tasks,
        (study, models, measure, network.pending_step(measure)),
        "Checking against the rows",
        study.is_small(len(tasks)),
    )
    shares, checks = _upstream_shares(game, network, plan, overlap_of), []
    for node, old, new in zip(nodes, residuals[::2], residuals[1::2], strict=True):
        difference = (new.shared - old.shared) * (node not in game.roles.blind)
        visible = _visible_share(study, contrasts[node]) if node in contrasts else 1.0
        upstream = shares.get(node, np.zeros(len(game.names)))
        checks.append(Check(node, old.whole, new.whole, difference, upstream, visible))
    return checks


def _by_run(values: Floats) -> Replicated:
    """From quantities by (2 runs × replicates)."""
    return Replicated.of_runs(np.array(np.split(values, 2, axis=1)))


def corrections(
    game: Game, plan: CoalitionPlan, summaries: Floats, checks: Sequence[Check]
) -> Replicated:
    """What the checks add to each player's Shapley value, given each coalition's ``summaries``."""
    plain, coalitions = summaries[:, None], plan.coalitions
    corrected = plain
    for check in checks:
        shift = (coalitions @ check.upstream)[:, None, None]
        # A node that does not play stands halfway, as it does on average in a Shapley value.
        is_new = np.full(shift.shape, 0.5)
        if check.node in game.roles.players:
            is_new[:, 0, 0] = coalitions[:, game.roles.players.index(check.node)]
        old, new, difference = map(np.concatenate, (check.old, check.new, check.difference))
        corrected = corrected + old + shift * (new - old) + (is_new - shift) * difference
    gains = game.values(corrected, coalitions) - game.values(plain, coalitions)
    return _by_run(plan.coefficients @ gains)


def own_effects(game: Game, checks: Sequence[Check]) -> Replicated:
    """Each node's effect, to first order: the mean of switching it first and switching it last.

    For the statistic f of the raw summaries s₀ and s₁: (f(s₀ + D) − f(s₀) + f(s₁) − f(s₁ − D)) / 2.
    """
    question, effects = game.question, []
    old, new = question.summaries[:, None]
    sizes = np.repeat(question.study.samples.totals, 2)[:, None] ** question.measure.is_total
    for check in checks:
        change = np.concatenate(check.difference)
        steps = np.array(np.broadcast_arrays(old, old + change, new - change, new))
        values = sizes * question.measure.finish(steps, np.arange(4) > 0)
        effects.append(np.nan_to_num(values[1] - values[0] + values[3] - values[2]) / 2)
    return _by_run(np.array(effects))

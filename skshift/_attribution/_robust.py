"""The multiply-robust estimator of Quintas-Martinez et al. (2024).

A coalition says which sample supplies each stage. Going backwards, the outcome is regressed on
what precedes a stage, within that stage's sample. Each regression's residuals, reweighted to the
coalition's distribution of what precedes it, correct its bias. So the estimate holds if, stage by
stage, either the regression or the weights are right. For stages 1 to K it is

    θ = γ₁ + Σ_k mean over stage k's sample of α_k (γ_{k+1} − γ_k),

where γ_{K+1} is the outcome, γ_k = E[γ_{k+1} | what precedes stage k] in that sample, and α_k is
the density ratio of the coalition to that sample over what precedes stage k. The terms of the sum
are the rows' scores, which give its variance.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import numpy as np
from scipy import sparse

from skshift._attribution._game import Game, Roles
from skshift._attribution._stage_means import default_means, is_distribution
from skshift._attribution._stages import Stage, log_chances, no_overlap, stages_of
from skshift._comparison import Detection, Study, Workers
from skshift._data import N_FOLDS, Bools, Floats, Ints, Name
from skshift._learners import cross_fit_means, is_linear_in_outcome
from skshift._measures import Means
from skshift._numerics import Estimate, chunks, estimate_from_blocks, estimate_from_scores
from skshift._shapley import CoalitionPlan

#: Units are pooled into this many buckets a sample, which bounds the memory of their scores. Their
#: degrees of freedom widen an interval by under 1%.
_BUCKETS = 256
#: Values that are handled at a time, which bounds memory.
_CHUNK_VALUES = 500_000
#: In place of a sample: a stage whose nodes do not play comes from both.
_POOLED = 2


def refuse_untestable(roles: Roles, detection: Detection) -> None:
    """Refuse a game with a node whose parents the two samples do not share."""
    for node, factorisation in roles.nodes.items():
        if detection.lacks_overlap(node):
            raise no_overlap(node, factorisation.given, detection.findings[node].overlap)


@dataclass(frozen=True, eq=False)
class _StageWeights:
    """What every term and coalition shares, for rows sorted by fold.

    ``logs[k, c]`` is log P(sample c | history of stage k), with 0 for both samples together.
    ``buckets`` adds up each row's weighted score within independent sets of rows.
    """

    stages: list[Stage]
    logs: Floats
    buckets: sparse.csc_array
    target: Name

    def regress(self, study: Study, k: int, sample: int, outcomes: Floats) -> Floats:
        """Each outcome's mean given stage k's frontier in that sample, never from own rows."""
        index = study.index(None)
        inside = (study.samples.is_new[index] == sample) | (sample == _POOLED)
        flat, rows = outcomes.reshape(-1, len(index)), study.rows(index)
        seen, weights = flat.compress(inside, axis=1), rows.weights[inside]
        means = np.empty(flat.shape)
        means.T[:] = seen @ weights / weights.sum()
        varied = np.flatnonzero(np.ptp(seen, axis=1))
        columns = study.take(self.stages[k].frontier, index)
        learner, node = study.learners.common.regressor, self.stages[k].nodes[0]
        if columns and len(varied) and learner is not None:
            means[varied] = cross_fit_means(learner, node, columns, flat[varied], rows, inside)
        elif columns and learner is None:
            varied = np.flatnonzero(np.ptp(flat, axis=1))  # it can speak beyond its own rows too
            target = study.take([self.target], index)[0] if k == len(self.stages) - 1 else None
            families = varied // outcomes.shape[1]
            for members in (varied[families == family] for family in np.unique(families)):
                means[members] = default_means(columns, flat[members], rows, inside, target)
        return means.clip(flat.min(axis=1)[:, None], flat.max(axis=1)[:, None]).reshape(
            outcomes.shape
        )

    def corrections(
        self, study: Study, k: int, sources: Ints, residuals: Floats, owners: Ints
    ) -> tuple[Floats, Floats]:
        """Each coalition's reweighted mean residual at stage k, and its scores by bucket."""
        sample, index = sources[0, k], study.index(None)
        inside = np.flatnonzero((study.samples.is_new[index] == sample) | (sample == _POOLED))
        buckets, logs = self.buckets[:, inside], self.logs[: k + 1].take(inside, axis=2)
        residuals = residuals.transpose(1, 2, 0).take(inside, axis=1)
        steps = np.diff(logs[:, :_POOLED], axis=0).reshape(2 * k, len(inside))
        chosen = (sources[:, :k, None] == np.arange(_POOLED)).reshape(len(sources), 2 * k)
        means, scores = [], []
        for part in chunks(len(sources), _CHUNK_VALUES // len(inside)):
            # By Bayes' rule, α_k = Π_{j<k} P(c_j | history_{j+1}) / P(c_j | history_j), over
            # P(c_k | history_k), up to a constant. Here c_j is the sample that supplies stage j.
            ratios = np.exp(steps.T @ chosen[part].T.astype(float) - logs[k, sample][:, None])
            # Truncation at √rows times the mean bounds one row's pull, and fades as rows grow
            # (Ionides, 2008).
            np.minimum(ratios, np.sqrt(len(inside)) * ratios.mean(axis=0), out=ratios)
            mass = buckets @ ratios
            moments = np.array([buckets @ (ratios * term[:, owners[part]]) for term in residuals])
            mean = moments.sum(axis=1, keepdims=True) / mass.sum(axis=0)
            means.append(mean[:, 0].T)
            scores.append(((moments - mean * mass) / mass.sum(axis=0)).T)
        return np.concatenate(means), np.concatenate(scores)


def _descend(
    study: Study, staged: _StageWeights, outcomes: Floats, owners: Ints, sources: Ints, k: int
) -> tuple[Floats, Floats]:
    """Each coalition's means of ``outcomes[owner]`` over stages k and before, with bucket scores.

    ``outcomes`` is families by terms by rows. Coalitions that agree after stage k share a family.
    Families go down together while they fit in memory, because some learners regress many outcomes
    for the price of one.
    """
    means = np.zeros((len(sources), outcomes.shape[1]))
    scores = np.zeros((len(sources), staged.buckets.shape[0], outcomes.shape[1]))
    if k < 0 or not np.ptp(outcomes, axis=2).any():
        return outcomes[owners, :, 0], scores
    if len(outcomes) > 1 and outcomes.size > _CHUNK_VALUES:
        for start, stop in pairwise([0, len(outcomes) // 2, len(outcomes)]):
            part = (start <= owners) & (owners < stop)
            means[part], scores[part] = _descend(
                study, staged, outcomes[start:stop], owners[part] - start, sources[part], k
            )
        return means, scores
    regressions, next_owners = outcomes[:0], np.empty_like(owners)
    for sample in np.unique(sources[:, k]):
        alike = sources[:, k] == sample
        used, places = np.unique(owners[alike], return_inverse=True)
        fitted = staged.regress(study, k, sample, outcomes[used])
        means[alike], scores[alike] = staged.corrections(
            study, k, sources[alike], outcomes[used] - fitted, places
        )
        next_owners[alike] = len(regressions) + places
        regressions = np.vstack([regressions, fitted])
    earlier = _descend(study, staged, regressions, next_owners, sources, k - 1)
    return means + earlier[0], scores + earlier[1]


def _buckets(study: Study) -> tuple[sparse.csc_array, Ints]:
    """Deal independent units into a bounded number of buckets; return each bucket's stratum too."""
    units, strata = study.units()
    index = study.index(None)
    if study.blocks is not None:  # each block is a bucket, in its place in time
        entries = (study.samples.weights[index], (units[index], np.arange(len(index))))
        return sparse.csc_array(entries, shape=(N_FOLDS, len(index))), np.zeros(N_FOLDS, np.intp)
    present, unit = np.unique(units[index], return_inverse=True)
    place = np.empty(len(present), dtype=np.intp)
    for stratum in range(3):
        members = np.flatnonzero(strata[present] == stratum)
        place[members] = np.random.default_rng(study.seed).permutation(len(members)) % _BUCKETS
    labels, bucket = np.unique(
        strata[present].astype(np.intp) * _BUCKETS + place, return_inverse=True
    )
    entries = (study.samples.weights[index], (bucket[unit], np.arange(len(index))))
    return sparse.csc_array(entries), labels // _BUCKETS


def _sources(stages: list[Stage], coalitions: Bools) -> Ints:
    pooled = np.full(len(coalitions), _POOLED)
    return np.column_stack(
        [pooled if s.player is None else 1 * coalitions[:, s.player] for s in stages]
    )


def _families(terms: Floats, learner: object) -> list[Ints]:
    """The positions of the terms that are regressed together."""
    every = np.arange(len(terms))
    if learner is None and is_distribution(terms[1:]):
        return [every[:1], every[1:]]
    if learner is not None and is_linear_in_outcome(learner):
        return np.array_split(every, min(len(terms), 1 + terms.size // _CHUNK_VALUES))
    return np.array_split(every, len(terms))


def _coalition_means(
    game: Game, coalitions: Bools, terms: Floats, workers: Workers
) -> tuple[Floats, Floats, Ints]:
    """Means (coalitions, 1, terms), scores (coalitions, buckets, terms) and buckets' strata."""
    study, stages = game.question.study, stages_of(game)
    small = study.is_small(len(coalitions) * len(terms))
    logs = workers.run(log_chances, [(stage,) for stage in stages], (study,), "Weighting", small)
    buckets, strata = _buckets(study)
    padded = np.pad(logs, ((0, 0), (0, 1), (0, 0)))
    staged = _StageWeights(stages, padded, buckets, game.question.measure.columns[0])
    # A task is one family of terms, under the coalitions that agree on the last stage.
    ordered, sources = terms[:, study.index(None)], _sources(stages, coalitions)
    halves = [np.flatnonzero(sources[:, -1] == sample) for sample in np.unique(sources[:, -1])]
    jobs = list(product(_families(terms, study.learners.common.regressor), halves))
    tasks = [
        (ordered[None, family], np.zeros_like(half), sources[half], len(stages) - 1)
        for family, half in jobs
    ]
    parts = workers.run(_descend, tasks, (study, staged), "Regressing", small)
    means = np.empty((len(coalitions), 1, len(terms)))
    scores = np.empty((len(coalitions), len(strata), len(terms)))
    for (family, half), part in zip(jobs, parts, strict=True):
        means[half[:, None], 0, family] = part[0]
        scores[np.ix_(half, np.arange(len(strata)), family)] = part[1]
    return means, scores, strata


def _reach(scores: Floats) -> Floats:
    """How many times its scores each bucket moves the means by, to find the statistic's slope.

    √buckets makes that about one standard error, which smooths a quantile's slope. A bucket with
    a heavy row would then leave the range where the slope holds, and count for too little. So no
    mean moves by more than two standard errors, the half-width of an interval.
    """
    errors = np.sqrt(np.sum(scores**2, axis=1, keepdims=True))
    largest = np.divide(np.abs(scores), errors, out=np.zeros(scores.shape), where=errors > 0)
    return 1 / np.maximum(largest.max(axis=(0, 2)) / 2, 1 / np.sqrt(scores.shape[1]))


def _resolution_variances(
    game: Game, plan: CoalitionPlan, statistic: Means, means: Floats
) -> Floats:
    """What it adds that a coalition's value may lie where its target's sample has few rows.

    Scores cannot show this: they measure how the rows vary, and not the rows that are absent.
    The coalitions that take the target from one sample share those rows, and so err together.
    """
    variances = np.zeros(len(game.names))
    if statistic.resolution is not None:
        is_new, renewed = game.question.study.samples.is_new, game.renewed(plan.coalitions)
        values = statistic.finish(means, renewed)[:, 0]
        for sample in np.unique(renewed):
            rows, own = (is_new == sample) | ~renewed.any(), renewed == sample
            variances += (plan.coefficients[:, own] @ statistic.resolution(values[own], rows)) ** 2
    return variances


def robust_estimate(game: Game, plan: CoalitionPlan, workers: Workers) -> Estimate:
    """The Shapley values, with variances from the rows' scores."""
    study, measure = game.question.study, game.question.measure
    as_means = measure.as_means([study.columns[name] for name in measure.columns], study.samples)
    if as_means is None:
        raise ValueError(
            "method='robust' needs a statistic that is a function of means or of a binned "
            f"distribution, and {game.question.name!r} is neither. Use method='simulation'."
        )
    means, scores, strata = _coalition_means(game, plan.coalitions, as_means.terms, workers)
    value = partial(game.values, coalitions=plan.coalitions, finish=as_means.finish)
    # The delta method: a bucket's scores of the means times the statistic's slope, by differences.
    reach = _reach(scores)
    moves = reach[:, None] * scores
    values, rise = value(means)[:, 0], value(means + moves) - value(means - moves)
    # Scores are combined with the Shapley coefficients first: coalitions share their rows.
    influence = plan.coefficients @ rise / (2 * reach)
    shapley, filled = plan.coefficients @ values, study.layout.blocks
    if filled is None:
        estimate = estimate_from_scores(shapley, influence, strata)
    else:
        effects = influence.reshape(-1, *filled.shape)
        estimate = estimate_from_blocks(shapley, effects, filled, game.dependences(game.names))
    further = plan.sampling_variance(values) + game.rounding_variance(plan, rise.std() / 2)
    return estimate.widened(further + _resolution_variances(game, plan, as_means, means))

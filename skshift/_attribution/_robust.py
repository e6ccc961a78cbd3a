"""The multiply-robust estimator of Quintas-Martinez et al. (2024).

A coalition says which sample supplies each stage. Going backwards, the outcome is regressed on
what precedes a stage, within that stage's sample. Each regression's residuals, reweighted to the
coalition's distribution of what precedes it, correct its bias. So the estimate holds if, stage by
stage, either the regression or the weights are right.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from skshift._attribution._errors import Estimate
from skshift._attribution._game import Game
from skshift._attribution._stages import Stage, cell_means, log_chances, no_overlap, stages_of
from skshift._data import Bools, Column, Floats, Ints
from skshift._mechanisms import Cells
from skshift._model import UNTESTABLE, Library, Study, Tests
from skshift._parallel import run_tasks
from skshift._regression import (
    Rows,
    cross_fit_means,
    fit_mean,
    independent_units,
    is_linear_in_outcome,
)
from skshift._shapley import CoalitionPlan

_BUCKETS = 256
_CHUNK_VALUES = 500_000
_POOLED = 2


def refuse_untestable(game: Game, status: pd.Series, tests: Tests) -> None:
    """Refuse a game with a node whose parents the two samples do not share."""
    for node, way in game.nodes.items():
        if status[node] == UNTESTABLE and way.given and (overlap := tests.overlap(way)) < 0.5:
            raise no_overlap(node, way.given, overlap)


@dataclass(frozen=True, eq=False)
class _Setting:
    """What every term and coalition shares, for rows sorted by fold.

    ``logs[k, c]`` is log P(sample c | history of stage k), with 0 for both samples together.
    ``buckets`` adds up each row's weighted score within independent sets of rows.
    """

    stages: list[Stage]
    logs: Floats
    buckets: sparse.csc_array

    def regress(self, study: Study, k: int, sample: int, outcomes: Floats) -> Floats:
        """Each outcome's mean given stage k's frontier in that sample, never from own rows."""
        index = study.index(None)
        inside = (study.samples.is_new[index] == sample) | (sample == _POOLED)
        rows, seen = study.rows(index), outcomes.compress(inside, axis=1)
        weights, means = rows.weights[inside], np.empty(outcomes.shape)
        means.T[:] = seen @ weights / weights.sum()
        varied = np.flatnonzero(np.ptp(seen, axis=1))
        columns = study.take(self.stages[k].frontier, index)
        learner, node = study.learners.common.regressor, self.stages[k].nodes[0]
        if columns and len(varied) and learner is not None:
            means[varied] = cross_fit_means(learner, node, columns, outcomes[varied], rows, inside)
        elif columns:
            for j in varied:
                means[j] = _default_means(columns, outcomes[j], rows, inside)
        return means.clip(outcomes.min(axis=1)[:, None], outcomes.max(axis=1)[:, None])

    def corrections(
        self, study: Study, k: int, sources: Ints, residuals: Floats, owners: Ints
    ) -> tuple[Floats, Floats]:
        """Each coalition's reweighted mean residual at stage k, and its scores by bucket."""
        sample, index = sources[0, k], study.index(None)
        inside = np.flatnonzero((study.samples.is_new[index] == sample) | (sample == _POOLED))
        buckets, logs = self.buckets[:, inside], self.logs[: k + 1].take(inside, axis=2)
        residuals = residuals.T.take(inside, axis=0)
        steps = np.diff(logs[:, :_POOLED], axis=0).reshape(2 * k, len(inside))
        chosen = (sources[:, :k, None] == np.arange(_POOLED)).reshape(len(sources), 2 * k)
        means, scores = [], []
        step = max(1, _CHUNK_VALUES // len(inside))
        for part in (slice(start, start + step) for start in range(0, len(sources), step)):
            ratios = np.exp(steps.T @ chosen[part].T.astype(float) - logs[k, sample][:, None])
            # Truncation at √rows times the mean bounds one row's pull, and fades as rows grow.
            np.minimum(ratios, np.sqrt(len(inside)) * ratios.mean(axis=0), out=ratios)
            mass, moment = buckets @ ratios, buckets @ (ratios * residuals[:, owners[part]])
            means.append(moment.sum(axis=0) / mass.sum(axis=0))
            scores.append(((moment - means[-1] * mass) / mass.sum(axis=0)).T)
        return np.concatenate(means), np.concatenate(scores)


def _default_means(columns: list[Column], outcome: Floats, rows: Rows, inside: Bools) -> Floats:
    seen, y, rows = [column.take(inside) for column in columns], outcome[inside], rows.take(inside)
    if (cells := Cells.of(seen, y)) is not None:
        means = cell_means(cells.of_rows(seen, len(y)), y, rows, cells.n_cells)
        return means[cells.of_rows(columns, len(outcome))]
    fit, means = fit_mean(seen, y, rows), np.empty(len(outcome))
    means[inside] = fit.held_out
    if not inside.all():
        means[~inside] = fit.predictor.predict([c.values[None, ~inside] for c in columns])[0]
    return means


def _descend(
    study: Study, setting: _Setting, outcomes: Floats, owners: Ints, sources: Ints, k: int
) -> tuple[Floats, Floats]:
    """Each coalition's mean of ``outcomes[owner]`` over stages k and before, with bucket scores.

    Coalitions that agree after stage k share an outcome. Outcomes go down together while they fit
    in memory, because some learners regress many for the price of one.
    """
    means = np.zeros(len(sources))
    scores = np.zeros((len(sources), setting.buckets.shape[0]))
    if k < 0 or not np.ptp(outcomes, axis=1).any():
        return outcomes[owners, 0], scores
    if len(outcomes) > 1 and outcomes.size > _CHUNK_VALUES:
        for start, stop in pairwise([0, len(outcomes) // 2, len(outcomes)]):
            part = (start <= owners) & (owners < stop)
            means[part], scores[part] = _descend(
                study, setting, outcomes[start:stop], owners[part] - start, sources[part], k
            )
        return means, scores
    regressions, heirs = outcomes[:0], np.empty_like(owners)
    for sample in np.unique(sources[:, k]):
        alike = sources[:, k] == sample
        used, places = np.unique(owners[alike], return_inverse=True)
        fitted = setting.regress(study, k, sample, outcomes[used])
        means[alike], scores[alike] = setting.corrections(
            study, k, sources[alike], outcomes[used] - fitted, places
        )
        heirs[alike] = len(regressions) + places
        regressions = np.vstack([regressions, fitted])
    earlier = _descend(study, setting, regressions, heirs, sources, k - 1)
    return means + earlier[0], scores + earlier[1]


def _buckets(study: Study) -> tuple[sparse.csc_array, Ints]:
    """Deal independent units into a bounded number of buckets; return each bucket's stratum too."""
    units, strata = independent_units(study.samples)
    index = study.index(None)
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


def _coalition_means(
    game: Game, coalitions: Bools, terms: Floats, library: Library
) -> tuple[Floats, Floats, Ints]:
    """Means (coalitions, 1, terms), scores (coalitions, buckets, terms) and buckets' strata."""
    study, stages = library.study, stages_of(game)
    dispatch = partial(
        run_tasks,
        n_jobs=library.n_jobs,
        verbose=library.verbose,
        small=study.is_small(len(coalitions) * len(terms)),
    )
    logs = dispatch(log_chances, [(s,) for s in stages], shared=(study,), description="Weighting")
    buckets, strata = _buckets(study)
    setting = _Setting(stages, np.pad(logs, ((0, 0), (0, 1), (0, 0))), buckets)
    # A job is one term under one coalition. Those of a task share their regressions.
    ordered, shape = terms[:, study.index(None)], (len(coalitions), len(terms))
    sources = _sources(stages, coalitions).repeat(len(terms), axis=0)
    owners = np.tile(np.arange(len(terms)), len(coalitions))
    learner = study.learners.common.regressor
    apart = learner is None or not is_linear_in_outcome(learner)
    keys = apart * (3 * owners + sources[:, -1])
    jobs = [keys == key for key in np.unique(keys)]
    tasks = []
    for chosen in jobs:
        used, places = np.unique(owners[chosen], return_inverse=True)
        tasks.append((ordered[used[0] : used[-1] + 1], places, sources[chosen], len(stages) - 1))
    parts = dispatch(_descend, tasks, shared=(study, setting), description="Regressing")
    means, scores = np.empty(len(keys)), np.empty((len(keys), len(strata)))
    for chosen, part in zip(jobs, parts, strict=True):
        means[chosen], scores[chosen] = part
    return means.reshape(shape)[:, None], scores.reshape(*shape, -1).transpose(0, 2, 1), strata


def robust_estimate(game: Game, plan: CoalitionPlan, library: Library) -> Estimate:
    """The Shapley values, with variances from the rows' scores."""
    study, measure = library.study, game.question.measure
    as_means = measure.as_means([study.columns[name] for name in measure.columns], study.samples)
    if as_means is None:
        raise ValueError(
            "method='robust' needs a statistic that is a function of means or of a binned "
            f"distribution, and {game.question.name!r} is neither. Use method='simulation'."
        )
    means, scores, strata = _coalition_means(game, plan.coalitions, as_means.terms, library)
    value = partial(game.values, coalitions=plan.coalitions, finish=as_means.finish)
    # The statistic's slope is taken over about one standard error, which smooths a quantile's.
    reach = np.sqrt(len(strata))
    values, rise = value(means)[:, 0], value(means + reach * scores) - value(means - reach * scores)
    # Scores are combined with the Shapley coefficients first: coalitions share their rows.
    influence = plan.coefficients @ rise / (2 * reach)
    variances = plan.sampling_variance(values) + game.rounding_variance(plan, rise.std() / 2)
    doubt = np.zeros(len(variances))
    for stratum in np.unique(strata):
        within = influence[:, strata == stratum]
        count = within.shape[1]
        part = count * within.var(axis=1, ddof=1) if count > 1 else within[:, 0] ** 2
        variances, doubt = variances + part, doubt + part**2 / max(count - 1, 1)
    freedom = np.divide(variances**2, doubt, out=np.ones(len(variances)), where=doubt > 0)
    return Estimate(plan.coefficients @ values, variances, freedom)

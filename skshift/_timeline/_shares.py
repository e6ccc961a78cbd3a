"""Shapley values of one period against the reference, with their sampling errors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import numpy as np

from skshift._attribution import ROW_COUNT, uniforms
from skshift._causal import CausalModel, Conditional, Hint, Learners, Mechanism, fit_mechanism
from skshift._comparison import (
    Factorisation,
    FitCache,
    LearnerChoice,
    Study,
    Workers,
    fit_causal_models,
)
from skshift._data import N_FOLDS, Column, Floats, Name, Names, Samples, Support
from skshift._measures import Measure
from skshift._numerics import MULTIPLIERS, Estimate, FoldLayout, Replicated, assign_folds
from skshift._shapley import CoalitionPlan, plan_coalitions
from skshift._timeline._parents import SeenValues
from skshift._timeline._replay import Replay, ReplayBatch, ReplayedFactor, is_smooth
from skshift._timeline._rows import PeriodRows

#: Draws for a mean: twice a typical period's rows, within these limits. What noise is left is
#: counted in the intervals, so these trade time against width (benchmarks.monitor).
_LEAST_DRAWS, _MOST_DRAWS = 1_024, 16_384
#: Where a mechanism departs, each row of a small period meets this many draws. Which draws a row
#: meets is otherwise about as large an error as which rows the period has.
_COPIES = 4
#: Draws that show how an error in the reference's fit moves the values: this many, or this many
#: times the root of its rows if that is more, as draws that jump cross less often in a closer fit.
_FIT_DRAWS, _CROSSINGS = 128, 2
#: Half of the replicates give each error 15 degrees of freedom, which is more than most references
#: give the variation between periods.
_N_REPLICATES = N_FOLDS // 2
#: The coalitions that are valued: at least the first number, and the second for each player. Where
#: there are more, they are sampled, which is exact if no three players interact; the error is
#: counted in the intervals. A period in which no mechanism departs needs fewer.
_CLOSE_BUDGET, _QUICK_BUDGET = (32, 5), (16, 4)


@lru_cache(maxsize=8)
def _plan(n_players: int, closely: bool, seed: int) -> CoalitionPlan:
    least, each = _CLOSE_BUDGET if closely else _QUICK_BUDGET
    return plan_coalitions(n_players, max(least, each * n_players + 2), seed)


def _power_of_two(size: float) -> int:
    return 1 << (int(size) - 1).bit_length()


def fit_model(
    cache: FitCache, nodes: Mapping[Name, Factorisation], measure: Measure
) -> CausalModel:
    """One mechanism for each of these nodes, on all rows of the cache's study."""

    def hint(members: Names, parents: Sequence[Column]) -> Hint | None:
        return measure.hint(parents) if members == measure.columns[:1] else None

    return fit_causal_models(cache, nodes, (), mended=True, hint=hint)[0]


@dataclass(frozen=True, eq=False)
class PeriodShares:
    """By player: the values with the error from the period's rows, and that from the fits."""

    names: Names
    of_rows: Estimate
    of_fits: Estimate | None


@dataclass(frozen=True, eq=False)
class PeriodGame:
    """The reference's model, on which every period is replayed with the same streams of draws.

    ``total`` is a reference period's weight, for a statistic that grows with it.
    """

    study: Study
    nodes: Mapping[Name, Factorisation]
    model: CausalModel
    total: float
    streams: tuple[Floats, Floats]

    @classmethod
    def of(
        cls,
        cache: FitCache,
        nodes: Mapping[Name, Factorisation],
        measure: Measure,
        total: float,
        typical_rows: float,
    ) -> "PeriodGame":
        study, model = cache.study, fit_model(cache, nodes, measure)
        least = _LEAST_DRAWS * min(measure.appetite, 4)
        sizes = (
            np.clip(2 * typical_rows, least, _MOST_DRAWS),
            max(_FIT_DRAWS * min(measure.appetite, 4), _CROSSINGS * np.sqrt(study.n_rows)),
        )
        first, second = (
            uniforms(len(model.conditionals), _power_of_two(size), (study.seed, 7, k))
            for k, size in enumerate(sizes)
        )
        return cls(study, nodes, model, total, (first, second))

    def _study_of(self, rows: PeriodRows) -> Study:
        samples = Samples(np.zeros(len(rows), dtype=bool), rows.weights / rows.weights.mean())
        folds = assign_folds(samples, self.study.seed + 1)
        by_fold = np.argsort(folds, kind="stable")
        return replace(
            self.study, columns=rows.columns, samples=samples, folds=folds, by_fold=by_fold
        )

    def refit(
        self, rows: PeriodRows, nodes: Collection[Name], measure: Measure
    ) -> dict[Names, Conditional]:
        """The period's own mechanisms of these nodes, by their members. A root needs none.

        A smooth number's is fitted to what the reference's mean leaves. It then keeps that mean's
        shape at the parents' values that the period lacks.
        """
        study, fitted = self._study_of(rows), {}
        for factor in self.model.conditionals:
            if factor.node not in nodes or not factor.parents:
                continue
            own, name = study, factor.members[0]
            if is_smooth(factor):
                expected = cast(Mechanism, factor.mechanism).expect(
                    [rows.known[parent][None] for parent in factor.parents]
                )[0][0]
                left = Column(name, rows.known[name] - expected)
                own = replace(
                    study, columns={**study.columns, name: left}, learners=LearnerChoice()
                )
            wanted = {factor.node: Factorisation(factor.members, factor.parents)}
            [fitted[factor.members]] = fit_model(
                FitCache(own, Workers()), wanted, measure
            ).conditionals
        return fitted

    def straightened(self, members: Collection[Names]) -> "PeriodGame":
        """The game with linear mechanisms for these factors, which reach beyond the reference."""
        study, factors = self.study, list(self.model.conditionals)
        for k, factor in enumerate(factors):
            if factor.members in members:
                child, *parents = study.take((*factor.members, *factor.parents), study.by_fold)
                rows = study.rows(study.by_fold)
                line = fit_mechanism(child, parents, rows, Support(), Learners(linear=True))
                factors[k] = replace(factor, mechanism=line)
        return replace(self, model=CausalModel(tuple(factors)))

    def play(
        self,
        rows: PeriodRows,
        measure: Measure,
        players: Names,
        total: float,
        own: Mapping[Names, Conditional],
        unseen: Mapping[Names, Sequence[SeenValues]],
        closely: bool,
    ) -> PeriodShares:
        """Value the coalitions under replicates of the rows' weights, and ``closely`` of the fits.

        Rows stand by fold, so each fold meets a run of Sobol points that is evenly spread itself.
        Reweighting the folds then moves what the rows bring, and hardly what is drawn.
        """
        names = (*players, *[ROW_COUNT] * measure.is_total)
        if not names:
            return PeriodShares((), Estimate.exact(np.empty(0)), Estimate.exact(np.empty(0)))
        factors = [
            ReplayedFactor(
                f, self.study.columns, rows, own.get(f.members), unseen.get(f.members, ())
            )
            for f in self.model.conditionals
        ]
        replay, study = Replay.of(factors, self.model, players), self._study_of(rows)
        plan = _plan(len(names), closely, study.seed)
        masks = replay.network.masks(plan.coalitions)
        distinct = sorted(set(masks))
        places = [distinct.index(mask) for mask in masks]
        owner = [measure.columns[0] in self.nodes[player].members for player in players]
        renewed = plan.coalitions[:, np.flatnonzero(owner)].sum(axis=1) > 0
        sizes = np.where(plan.coalitions[:, -1:], total, self.total) ** measure.is_total

        def finish(summaries: Floats) -> Floats:
            return sizes * measure.finish(summaries[places], renewed)

        def moved(values: Floats, runs: Floats, n_folds: int) -> Estimate:
            moves = plan.coefficients @ np.nan_to_num(runs[:, 1:] - runs[:, :1])
            replicated = Replicated(values, np.array([moves, moves]), moves[:, :0])
            return replicated.estimate(FoldLayout(n_folds), ())

        # 1. Every row takes part, in batches that all meet the same streams.
        u = self.streams[0]
        copies = _COPIES if closely and len(rows) < _MOST_DRAWS // _COPIES else 1
        n_batches = -(-len(rows) * copies // u.shape[-1])
        summaries = np.zeros(())
        for k in range(n_batches):
            batch = ReplayBatch(rows, study.by_fold[k::n_batches], u.shape[-1])
            weights = batch.weights * MULTIPLIERS[:_N_REPLICATES, study.folds[batch.rows]]
            plain = weights[:1] if np.ptp(batch.weights) else None
            found = [
                np.vstack([measure.summarise(values, plain), measure.summarise(values, weights)])
                for values in replay.run(distinct, batch, u, measure.columns)
            ]
            summaries = summaries + np.array(found) * batch.weights.sum() / rows.weights.sum()
        values = finish(summaries)
        shares = plan.coefficients @ (values[:, 0] - values[0, 0])
        of_rows = moved(shares, values[:, 1:], min(len(rows), N_FOLDS))
        magnified = {factor.node: factor.magnification**2 for factor in factors}
        variances = of_rows.variances * [magnified.get(name, 1.0) for name in names]
        of_rows = of_rows._replace(variances=variances).widened(
            plan.sampling_variance(values[:, 0])
        )
        if not closely:
            return PeriodShares(names, of_rows, None)

        # 2. A few of them show how each replicate of the fits moves the values.
        u = self.streams[1]
        batch = ReplayBatch(rows, study.by_fold, u.shape[-1], _N_REPLICATES)
        given = rows.weights[None, batch.rows] if np.ptp(rows.weights) else None
        found = []
        for columns in replay.run(distinct, batch, u, measure.columns):
            target = np.broadcast_to(columns[0], (_N_REPLICATES, u.shape[-1]))
            found.append(measure.summarise([target, *columns[1:]], given))
        n_folds = len(np.unique(self.study.folds))
        return PeriodShares(names, of_rows, moved(shares, finish(np.array(found)), n_folds))

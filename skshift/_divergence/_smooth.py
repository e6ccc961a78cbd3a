"""The log ratio of a number without point masses, by logistic regression of the sample label.

The log odds that a row is new are those given its parents alone, plus the log ratio. With the
former as an offset, the latter is fitted on standardised residuals: their squares and products
span every normal, Poisson and gamma change, and splines take up any other shape. What the
standardisation gets wrong in both samples alike says nothing about the label, and so drops out.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skshift._data import Column, Floats, Parents
from skshift._divergence._pair import MODEL_ROWS, UNSHOWN_SHARE, Pair, RatioEstimate
from skshift._divergence._standard import Standard, Standardiser
from skshift._learners import (
    LOGIT,
    Basis,
    Factor,
    Glm,
    Growth,
    Inputs,
    Ladder,
    Predictor,
    Problem,
    Term,
    fit_glm,
    hinges,
    offer_splines,
)
from skshift._numerics import USUAL_MARGIN
from skshift._overlap import fit_chance

#: The features, in the order of ``Standard``.
_OLD, _NEW, _BETWEEN, _SHIFT, _STRETCH = (Factor("linear", j) for j in range(5))
#: The chance of being new is fitted on this many rows a sample, or a twentieth. Its errors matter
#: only times those of the means.
_PROPENSITY_ROWS = 2_000
#: For the same reason, more parents than this get a linear fit of it, which is far quicker.
_MAX_CURVED_PARENTS = 8
#: New rows pass an edge if they lie beyond the last old row this many times more thickly than among
#: the last few. Tails that merely thin out, as after a shift of 3 sd, stay below that.
_CLIFF, _EDGE_ROWS = 30.0, 10
#: One row's log ratio is held within this many times the largest that the old rows can show.
_REACH = 3.0
#: Features count in units of this many sd, in which the logit's ridge keeps a handful of rows from
#: being fitted perfectly.
_UNIT = 3.0


@dataclass(frozen=True, eq=False)
class _SmoothRatio:
    """Features are held within ``limits``, and the log ratio within ``reach``."""

    standardise: Standardiser
    limits: Floats
    curve: Ladder
    reach: float

    def __call__(self, y: Floats, parents: Parents) -> Floats:
        features = _held(self.standardise(y, parents), self.limits)
        logs = self.curve.predict([x[None] for x in features])[0]
        return np.clip(logs, -self.reach, self.reach)


def _limits(standard: Standard) -> Floats:
    """Each feature's range without its most extreme rows, which could outweigh all others."""
    n_rows = len(standard.old)
    level = min(0.05, max(3 / n_rows, 2e-4))
    return np.array([np.quantile(x, [level, 1 - level]) for x in standard])


def _held(standard: Standard, limits: Floats) -> list[Floats]:
    return [np.clip(x, low, high) for x, (low, high) in zip(standard, limits, strict=True)]


def _first_terms(limits: Floats) -> tuple[list[Term], list[Term]]:
    """The terms of the parents alone, and those of the child."""
    shifts, stretches = np.ptp(limits[[_SHIFT.source, _STRETCH.source]], axis=1) > 1e-4
    of_parents: list[Term] = [()]
    of_child: list[Term] = [(_OLD,), (_OLD, _OLD), (_NEW, _NEW)]
    if shifts:
        of_parents += [(_SHIFT,), (_SHIFT, _SHIFT)]
        of_child += [(_NEW,), (_BETWEEN, _SHIFT)]
    if stretches:
        of_parents += [(_STRETCH,)]
    return of_parents, of_child


def _fit_propensity(pair: Pair) -> Predictor:
    label = pair.is_new.astype(float)
    if len(pair.parents) <= _MAX_CURVED_PARENTS or min(pair.counts) < 20 * len(pair.parents):
        return fit_chance(pair.parents, pair.is_new, pair.rows).predictor
    problem = Problem(pair.values, label, pair.rows, LOGIT, 0 * label)
    glm = fit_glm(Basis.linear(Inputs.of(pair.parents)), problem)
    return Ladder(glm.basis, glm.coefficients[:1], LOGIT)


def _parents_log_odds(pair: Pair, basis: Basis, problem: Problem) -> Floats:
    """The log odds of a new row given its parents, with ``basis`` leaving nothing to add."""
    odds = np.bincount(pair.is_new, pair.rows.weights)
    if not pair.parents:
        return np.full(len(pair.y), np.log(odds[1] / odds[0]))
    predictor = _fit_propensity(pair.thinned(max(_PROPENSITY_ROWS, len(pair.y) // 20)))
    chance = np.clip(predictor.predict([x[None] for x in pair.values])[0], 1e-9, 1 - 1e-9)
    index = Column("log odds", np.log(chance / (1 - chance)))
    profiles = (*basis.inputs.profiles, *Inputs.of([index]).profiles)
    widened = Basis(Inputs(profiles), (*basis.terms, (Factor("linear", len(profiles) - 1),)))
    return fit_glm(widened, problem._replace(parents=[*problem.parents, index.values])).fitted


def _splines(inputs: Inputs, limits: Floats, depth: int, n_rows: int) -> list[Term]:
    """Bends in both residuals; in one, if the mechanisms differ alike at all parents."""
    follows_parents = np.ptp(limits[[_SHIFT.source, _STRETCH.source]], axis=1).max() > 0.2
    sources = (_OLD.source, _NEW.source) if follows_parents else (_OLD.source,)
    return [term for term in hinges(inputs, depth, n_rows) if term[0].source in sources]


def _climb(basis: Basis, problem: Problem, limits: Floats) -> Glm:
    """Add ever finer splines while they clearly improve held-out loss."""
    growth = Growth.around(fit_glm(basis, problem), problem)
    splines = partial(_splines, basis.inputs, limits, n_rows=len(problem.y))
    offer_splines(partial(growth.offer, margin=USUAL_MARGIN), splines)
    assert growth.glm is not None
    return growth.glm


def _passes_edge(residuals: Floats, pair: Pair) -> bool:
    """Whether new rows go on where the old ones stop short, rather than thin out."""
    for signed in (residuals, -residuals):
        old, new = signed[~pair.is_new], signed[pair.is_new]
        n_edge = min(_EDGE_ROWS, len(old))
        inner, edge = np.partition(old, -n_edge)[-n_edge], old.max()
        near = np.count_nonzero((new >= inner) & (new <= edge)) + 2
        if np.count_nonzero(new > edge) > _CLIFF * max(1, near / np.count_nonzero(old >= inner)):
            return True
    return False


def fit_smooth(pair: Pair) -> RatioEstimate:
    """Estimate the log ratio of a numeric child that is never missing."""
    pair = pair.thinned(MODEL_ROWS)
    standardise = Standardiser.of(pair)
    standard = standardise(pair.y, pair.values)
    limits = _limits(standard)
    features = _held(standard, limits)
    profiles = Inputs.of([Column("feature", x) for x in features]).numeric
    inputs = Inputs(tuple(replace(p, center=0.0, scale=_UNIT, atoms=()) for p in profiles))
    of_parents, of_child = _first_terms(limits)
    problem = Problem(features, pair.is_new.astype(float), pair.rows, LOGIT, np.zeros(len(pair.y)))
    offset = _parents_log_odds(pair, Basis(inputs, tuple(of_parents)), problem)
    glm = _climb(Basis(inputs, (*of_parents, *of_child)), problem._replace(offset=offset), limits)
    curve = Ladder(glm.basis, glm.coefficients[:1])
    smooth = _SmoothRatio(standardise, limits, curve, _REACH * pair.horizon)
    # Of the three first terms of the child, one only repeats the others in better units.
    n_differences = len(glm.basis.terms) - len(of_parents) - 1 + standardise.n_differences
    unshown = pair.new_mean(glm.fitted - offset > pair.horizon) > UNSHOWN_SHARE
    return RatioEstimate(
        smooth, pair.chance(n_differences), unshown or _passes_edge(standard.old, pair)
    )

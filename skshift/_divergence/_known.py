"""A known formula or an exact identity, which the child is then measured against."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skshift._data import Column, Floats, Ints, Parents, Profile
from skshift._divergence._categories import STRAY_ROWS, fit_categories
from skshift._divergence._numbers import fit_number
from skshift._divergence._pair import LogRatio, Pair, RatioEstimate
from skshift._learners import (
    Formula,
    Identity,
    Predictor,
    exact_mean,
    fit_identity,
)

#: Departures from a formula are counted in steps of this share of the child's spread, so that those
#: of single precision are 0.
_ROUNDING = 4e-6


@dataclass(frozen=True, eq=False)
class _Deviations:
    """The child less its expected value, in whole ``step``s so that rounding error is 0."""

    expected: Formula | Predictor
    step: float

    def __call__(self, y: Floats, parents: Parents) -> Floats:
        expected = self.expected.predict([values[None] for values in parents])[0]
        if isinstance(self.expected, Identity):
            expected = np.where(self.expected.agrees(y, expected), y, expected)
        return np.rint((y - expected) / self.step)


@dataclass(frozen=True, eq=False)
class _AroundMean:
    """Subtracting a function of the parents leaves every log ratio as it is."""

    deviations: _Deviations
    inner: LogRatio

    def __call__(self, y: Floats, parents: Parents) -> Floats:
        return self.inner(self.deviations(y, parents), parents)


@dataclass(frozen=True, eq=False)
class _GivenRule:
    """A category given the level that a rule names; and the parents too, unless it is exact."""

    rule: Formula
    is_exact: bool
    inner: LogRatio

    def __call__(self, y: Ints, parents: Parents) -> Floats:
        ruled = self.rule.predict(parents)
        return self.inner(y, [ruled] if self.is_exact else [ruled, *parents])


def _find_identity(pair: Pair) -> Predictor | None:
    """A function of the parents that gives the child exactly in either sample."""
    child = Column("child", pair.y)
    for sample in (~pair.is_new, pair.is_new):
        own = pair.take(sample)
        found = fit_identity(child, pair.parents, sample) or exact_mean(
            own.parents, own.y, own.rows
        )
        if found is not None:
            return found
    return None


def _fit_around(pair: Pair, expected: Formula | Predictor) -> RatioEstimate:
    profile = Profile.of(pair.y)
    size = max(abs(profile.low), abs(profile.high))
    deviations = _Deviations(expected, _ROUNDING * profile.scale + 16 * np.spacing(size))
    estimate = fit_number(pair.with_child(deviations(pair.y, pair.values)))
    return estimate._replace(log_ratio=_AroundMean(deviations, estimate.log_ratio))


def _fit_given_rule(pair: Pair, child: Column, rule: Formula) -> RatioEstimate:
    ruled = rule.predict(pair.values)
    exact = bool((ruled == pair.y)[~pair.is_new].all())
    # A level that the rule names but no row holds has the code -1, which cannot be counted.
    parents = [child.with_values(np.maximum(ruled, 0)), *([] if exact else pair.parents)]
    estimate = fit_categories(
        Pair(pair.y, parents, pair.is_new, pair.rows), 0.0 if exact else STRAY_ROWS
    )
    return estimate._replace(log_ratio=_GivenRule(rule, exact, estimate.log_ratio))


def fit_child(pair: Pair, child: Column, function: Callable[..., Any] | None) -> RatioEstimate:
    """Estimate the log ratio of any child, with its known formula if there is one."""
    formula = Formula(function, child, pair.parents) if function and pair.parents else None
    if child.is_categorical:
        return fit_categories(pair) if formula is None else _fit_given_rule(pair, child, formula)
    expected = formula or (_find_identity(pair) if pair.parents else None)
    return fit_number(pair) if expected is None else _fit_around(pair, expected)

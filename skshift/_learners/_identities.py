"""Exact identities: a child that is a sum of its parents' products, ratios and extremes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from skshift._data import Bools, Column, Floats, Ints, Parents

#: Rows that a search uses beyond two for each candidate. Every row then checks what it found.
_TRIAL_ROWS = 40
#: Up to this many parents are combined in pairs, and in threes; more only all at once.
_PAIRED_PARENTS, _TRIPLED_PARENTS = 6, 4
#: Rounding is told from noise only where a column's spread is this many of its last digit.
_STEPS_IN_SPREAD = 20
#: Distinct rows that a formula must fit beyond its own coefficients, which fit any rows.
_SPARE_ROWS = 4

#: What a formula's terms may be.
_OPERATIONS: dict[str, Callable[..., Floats]] = {
    "product": lambda *x: reduce(np.multiply, x),
    "maximum": lambda *x: reduce(np.maximum, x),
    "ratio": lambda *x: reduce(np.multiply, x[:-1]) / x[-1],
    "minimum": lambda *x: reduce(np.minimum, x),
    "share": lambda a, b: a / (a + b),
    "log": np.log,
}


class Expression(NamedTuple):
    """One of ``_OPERATIONS`` on the parents at these positions."""

    operation: str
    sources: tuple[int, ...]

    def __call__(self, numbers: Parents) -> Floats:
        with np.errstate(all="ignore"):
            return _OPERATIONS[self.operation](*(numbers[j] for j in self.sources))


def _candidates(sources: Sequence[int]) -> list[Expression]:
    """The expressions that a formula may add up, the simplest first."""
    found = [("product", (j,)) for j in sources]  # type: list[tuple[str, tuple[int, ...]]]
    if len(sources) > 2:
        found += [(name, tuple(sources)) for name in ("product", "maximum", "minimum")]
    if len(sources) <= _PAIRED_PARENTS:
        for name in ("product", "maximum", "minimum", "share"):
            found += [(name, pair) for pair in combinations(sources, 2)]
        found += [("ratio", pair) for pair in permutations(sources, 2)]
        found += [("product", (j, j)) for j in sources] + [("log", (j,)) for j in sources]
    if len(sources) <= _TRIPLED_PARENTS:
        found += [("product", three) for three in combinations(sources, 3)]
        found += [("ratio", three) for three in permutations(sources, 3) if three[0] < three[1]]
    return [Expression(*each) for each in dict.fromkeys(found)]


@dataclass(frozen=True)
class Precision:
    """How far a column's values may lie from a formula's through arithmetic and rounding alone."""

    centre: float
    floor: float
    step: float

    @classmethod
    def of(cls, values: Floats) -> "Precision":
        """``step`` is the last decimal digit, such as 0.01 for cents, or 0 if there is none."""
        centre = float(np.median(values))
        spread = float(np.abs(values - centre).mean())
        floor = 1e-6 * spread + 1e-14 * float(np.abs(values).max())
        for step in 10.0 ** -np.arange(7):
            if np.abs(values / step - np.rint(values / step)).max() < 1e-4:
                return cls(centre, floor, step if spread > _STEPS_IN_SPREAD * step else 0.0)
        return cls(centre, floor, 0.0)

    def allows(self, values: Floats, errors: Floats, slack: float = 0.0) -> Bools:
        """|error| ≤ single precision + (½ + ``slack``) steps."""
        arithmetic = self.floor + 1e-6 * np.abs(values - self.centre)
        return np.abs(errors) <= arithmetic + (0.5 + slack) * self.step


@dataclass(frozen=True, eq=False)
class Identity:
    """``intercept + Σ slope × expression``, where the levels of a flag count as ``numbers``.

    A floor or a cap holds it within ``bounds``.
    ``slack`` is the error, in steps, that slopes fitted to rounded values may add.
    """

    expressions: tuple[Expression, ...]
    slopes: Floats
    intercept: float
    numbers: tuple[Floats | None, ...]
    precision: Precision
    slack: float
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @property
    def cost(self) -> float:
        return 3.0 * len(self.expressions)

    def predict(self, parents: Parents, n_replicates: int = 1) -> Floats:
        """The formula's value, which is NaN where it is undefined. Replicates all agree."""
        numbers = _as_numbers(parents, self.numbers)
        total = np.full(np.broadcast_shapes(*(x.shape for x in parents)), self.intercept)
        with np.errstate(invalid="ignore"):
            for slope, expression in zip(self.slopes, self.expressions, strict=True):
                total += slope * expression(numbers)
        total[np.isinf(total)] = np.nan
        return total.clip(*self.bounds, out=total)

    def predict_both(self, parents: Parents, n_replicates: int) -> tuple[Floats, Floats]:
        return (values := self.predict(parents)), values

    def expected(self, child: Column, parents: Sequence[Column]) -> Floats:
        """The formula's value in each row; exactly the child's own where the two agree."""
        values = self.predict([parent.values for parent in parents])
        return np.where(self.agrees(child.values, values), child.values, values)

    def agrees(self, y: Floats, predicted: Floats) -> Bools:
        """Whether each value is the formula's, but for rounding."""
        return self.precision.allows(y, y - predicted, self.slack)

    def holds(self, child: Column, parents: Sequence[Column]) -> bool:
        """Whether it gives every value that the child has."""
        return bool((self.expected(child, parents) == child.values)[~child.missing].all())


def _as_numbers(parents: Parents, numbers: Sequence[Floats | None]) -> Parents:
    return [x if of is None else of[x] for x, of in zip(parents, numbers, strict=True)]


def _evenly(index: Ints, count: int) -> Ints:
    return index[np.linspace(0, len(index) - 1, min(count, len(index))).astype(np.intp)]


def _fewest_terms(terms: Floats, y: Floats, fits: Callable[[Floats], bool]) -> list[int] | None:
    """Add the term that explains most until the residuals ``fit``, then drop those not needed.

    ``terms`` and ``y`` are centred, and the terms have length 1.
    """

    def suffice(kept: list[int] | slice) -> bool:
        gram = terms[kept] @ terms[kept].T
        gram += 1e-13 * np.eye(len(gram))
        left = y - np.linalg.solve(gram, terms[kept] @ y) @ terms[kept]
        return fits(left - np.linalg.solve(gram, terms[kept] @ left) @ terms[kept])

    if not suffice(slice(None)):
        return None
    chosen: list[int] = []
    rest, left = terms.copy(), y.copy()
    while not chosen or not fits(left):
        sizes = np.sum(rest**2, axis=1)
        gains = np.where(sizes > 1e-16, (rest @ left) ** 2 / np.maximum(sizes, 1e-16), 0)
        if not gains.any():
            return None
        chosen.append(int(np.argmax(gains >= (1 - 1e-9) * gains.max())))  # the simplest of equals
        direction = rest[chosen[-1]] / np.sqrt(sizes[chosen[-1]])
        left -= (left @ direction) * direction
        rest -= np.outer(rest @ direction, direction)
    for term in list(chosen):
        if len(chosen) > 1 and suffice(fewer := [other for other in chosen if other != term]):
            chosen = fewer
    return chosen


def _standard_terms(
    expressions: Sequence[Expression], numbers: Parents, index: Ints
) -> tuple[Floats, Floats, Floats]:
    """Centred terms of length 1, with their centres and lengths. An undefined one is all 0."""
    some = [values[index] for values in numbers]
    terms = np.array([expression(some) for expression in expressions])
    terms[~(np.abs(terms) < 1e150).all(axis=1)] = 0.0
    centres = terms.mean(axis=1)
    terms -= centres[:, None]
    lengths = np.sqrt(np.sum(terms**2, axis=1))
    lengths[lengths <= 1e-14 * np.abs(centres) * np.sqrt(len(index))] = np.inf
    return terms / lengths[:, None], centres, lengths


def _search(
    y: Floats, numbers: Parents, candidates: list[Expression], index: Ints
) -> list[Expression] | None:
    """The fewest candidates whose sum gives the rows ``index``."""
    target = y[index]
    if not np.ptp(target):
        return None
    precision = Precision.of(target)
    candidates = candidates[: len(index) - _SPARE_ROWS - 1]
    terms = _standard_terms(candidates, numbers, index)[0]
    chosen = _fewest_terms(
        terms, target - target.mean(), lambda left: bool(precision.allows(target, left, 0.5).all())
    )
    return None if chosen is None else [candidates[k] for k in sorted(chosen)]


def _fit_slopes(
    y: Floats, numbers: Parents, expressions: list[Expression], index: Ints
) -> tuple[Floats, float] | None:
    """Least squares; None if the rows are too alike to show that the formula is one."""
    terms, centres, lengths = _standard_terms(expressions, numbers, index)
    if len(np.unique(y[index])) <= len(expressions) + _SPARE_ROWS:
        return None
    slopes = np.linalg.lstsq(terms.T, y[index] - y[index].mean(), rcond=1e-12)[0] / lengths
    return slopes, float(y[index].mean() - slopes @ centres)


def fit_identity(
    child: Column, parents: Sequence[Column], among: Bools | None = None
) -> Identity | None:
    """The simplest formula that gives the child in some dozens of the rows ``among``.

    A few other rows may break it; see ``Identity.holds``.
    """
    flags = tuple(parent.level_numbers() for parent in parents)
    sources = [j for j, p in enumerate(parents) if not p.is_categorical or flags[j] is not None]
    if child.is_categorical or all(parent.is_categorical for parent in parents):
        return None
    y, numbers = child.values, _as_numbers([parent.values for parent in parents], flags)
    complete = ~np.isnan(sum((numbers[j] for j in sources), y))
    # The lowest and the highest value may be a floor and a cap, and then follow no formula.
    low, high = np.fmin.reduce(y), np.fmax.reduce(y)
    inside = complete & (y > low) & (y < high)
    rows = np.flatnonzero(inside if among is None else inside & among)
    if len(rows) < 2 * _SPARE_ROWS:
        return None
    candidates, found = _candidates(sources), None
    trial = _evenly(rows, _TRIAL_ROWS + 2 * len(candidates))
    # A few rows may leave the formula open, as where one argument of a maximum always won in
    # them, so the rows that it misses join the trial.
    for _ in range(3):
        expressions = _search(y, numbers, candidates, trial)
        if expressions is None:
            break
        precision = Precision.of(y[trial])
        used = np.union1d(trial, _evenly(rows, 4_096)) if precision.step else trial
        if (fitted := _fit_slopes(y, numbers, expressions, used)) is None:
            break
        # Rounding errors have an sd of 0.29 steps, and a prediction from p slopes √(p / n) of it.
        slack = 2 * np.sqrt((1 + len(expressions)) / len(used))
        found = Identity(tuple(expressions), *fitted, flags, precision, slack)
        expected = found.expected(child, parents)
        has_floor, has_cap = (expected[y == low] < low).any(), (expected[y == high] > high).any()
        if has_floor or has_cap:
            found = replace(
                found, bounds=(low if has_floor else -np.inf, high if has_cap else np.inf)
            )
            expected = found.expected(child, parents)
        misses = np.flatnonzero(complete & (expected != y))
        if not len(misses):
            break
        trial = np.union1d(trial, _evenly(misses, len(trial)))
    return found

"""The groups of terms that the ladder may add to a linear fit, simplest first."""

from itertools import combinations, islice, product

import numpy as np

from skshift._data import Profile
from skshift._learners._basis import NARROW_LEVELS, Factor, Inputs, Term

#: The most terms in one rung, which bounds the time of screening them.
_MAX_TERMS = 2_000
#: Percentiles at which a spline may bend; each set refines those before it. Held-out loss chooses
#: how many sets are used, so they only bound how fine a curve can be.
_KNOTS = (
    (10, 30, 50, 70, 90),
    (3, 20, 40, 60, 80, 97),
    (1, 6, 15, 25, 35, 45, 55, 65, 75, 85, 94, 99),
)
SPLINE_DEPTHS = len(_KNOTS)
#: The rows that must lie beyond a knot. The last slope is carried past all rows, so with fewer it
#: would extrapolate noise (benchmarks.awkward, "partial_overlap").
_MIN_TAIL_ROWS = 12


def _standard(profile: Profile, value: float) -> float:
    return float((value - profile.center) / profile.scale)


def _curved(inputs: Inputs) -> list[tuple[int, Profile]]:
    return [(j, profile) for j, profile in enumerate(inputs.numeric) if profile.n_distinct > 2]


def _slopes(inputs: Inputs) -> list[Factor]:
    return [Factor("linear", j) for j, p in enumerate(inputs.numeric) if p.n_distinct > 1]


def _indicators(inputs: Inputs) -> list[Factor]:
    return [
        Factor("level", source, level)
        for source, levels in enumerate(inputs.levels)
        for level in levels[len(levels) <= NARROW_LEVELS : 2 * NARROW_LEVELS].tolist()
    ]


def squares(inputs: Inputs) -> list[Term]:
    return [
        (Factor("square", j, _standard(p, p.low), _standard(p, p.high)),)
        for j, p in _curved(inputs)
    ]


def logarithms(inputs: Inputs) -> list[Term]:
    terms: list[Term] = []
    for j, profile in _curved(inputs):
        if profile.floor is not None:
            above = profile.percentiles[profile.percentiles > profile.low]
            step = (above[0] if len(above) else profile.high) - profile.low
            origin = min(profile.floor, profile.low - step / 2)
            factor = Factor("log", j, _standard(profile, origin), _standard(profile, profile.low))
            terms += [(factor,)] if factor.at < factor.until else []
    return terms


def products(inputs: Inputs) -> list[Term]:
    return list(islice(combinations(_slopes(inputs), 2), _MAX_TERMS))


def level_products(inputs: Inputs) -> list[Term]:
    """A slope for each level, and an effect for each pair of levels."""
    indicators = _indicators(inputs)
    terms: list[Term] = list(islice(product(indicators, _slopes(inputs)), _MAX_TERMS))
    pairs = ((a, b) for a, b in combinations(indicators, 2) if a.source != b.source)
    return terms + list(islice(pairs, _MAX_TERMS))


def hinges(inputs: Inputs, depth: int, n_rows: int) -> list[Term]:
    """The knots that this depth adds to a piecewise-linear spline of each number."""
    terms: list[Term] = []
    for j, profile in _curved(inputs):
        usable = [k for k in _KNOTS[depth] if min(k, 100 - k) * n_rows >= 100 * _MIN_TAIL_ROWS]
        earlier = [k for knots in _KNOTS[:depth] for k in knots]
        taken = {profile.low, profile.high, *profile.percentiles[earlier].tolist()}
        knots = sorted(set(profile.percentiles[usable].tolist()) - taken)
        terms += [(Factor("hinge", j, _standard(profile, knot)),) for knot in knots]
    return terms


def curved_products(inputs: Inputs) -> list[Term]:
    """Slopes and level effects that bend with another number, and products of three."""
    bends = [
        Factor("hinge", j, _standard(profile, knot))
        for j, profile in _curved(inputs)
        for knot in np.unique(profile.percentiles[[25, 75]]).tolist()
        if profile.low < knot < profile.high
    ]
    slopes = _slopes(inputs)
    pairs = ((a, b) for a, b in product(bends, slopes) if a.source != b.source)
    terms: list[Term] = list(islice(pairs, _MAX_TERMS // 4))
    terms += islice(product(bends, _indicators(inputs)), _MAX_TERMS // 4)
    return terms + list(islice(combinations(slopes, 3), _MAX_TERMS // 4))

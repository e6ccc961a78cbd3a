"""A number as a standardised residual of the old mechanism and of the new."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skshift._data import Column, Floats, Parents, Profile
from skshift._divergence._contrast import Contrast, contrast_means, contrast_scales
from skshift._divergence._pair import Pair
from skshift._learners import fit_mean

#: Rows of each sample that choose the axis, and that fit the noise's size (or an eighth, if more).
#: What these get wrong in both samples alike drops out of the ratio, so few will do.
_TRIAL_ROWS, _SCALE_ROWS = 750, 4_000
#: Fewer rows in a sample cannot show how the noise's size follows the parents.
_MIN_SCALE_ROWS = 60
#: Rounds of drawing in far residuals. They need not settle, for the same reason.
_ROBUST_ROUNDS = 3


class Standard(NamedTuple):
    """A value's residuals under each mechanism, and how the mechanisms differ at its parents.

    ``shift`` is the change of location in units of the noise, ``stretch`` the logarithm of the
    change of scale, and ``between`` the residual under a mechanism halfway.
    """

    old: Floats
    new: Floats
    between: Floats
    shift: Floats
    stretch: Floats


@dataclass(frozen=True)
class _Axis:
    """The child in units of its spread, and as a logarithm if there is a ``floor``."""

    profile: Profile
    floor: float | None = None

    def __call__(self, y: Floats) -> Floats:
        if self.floor is None:
            return (y - self.profile.center) / self.profile.scale
        return np.log((np.maximum(y, self.profile.low) - self.floor) / self.profile.scale)


def _choose_axis(pair: Pair) -> _Axis:
    """Take logarithms if that makes the noise likelier. They leave a divergence as it is."""
    profile = Profile.of(pair.y)
    plain, floor = _Axis(profile), profile.floor
    if floor is None or floor >= profile.low:
        return plain
    logged, some = _Axis(profile, floor), pair.thinned(_TRIAL_ROWS)
    parents = [*some.parents, Column("sample", some.is_new.astype(float))]

    def spread(axis: _Axis) -> float:
        y = axis(some.y)
        residuals = y - fit_mean(parents, y, some.rows, boost=False).held_out
        return float(np.log(np.abs(residuals).mean() + 1e-300))

    return logged if spread(logged) + logged(some.y).mean() < spread(plain) else plain


def _by_sample(values: Floats, pair: Pair, level: float) -> Floats:
    """A quantile of each sample's values."""
    return np.array([np.quantile(values[pair.is_new == sample], level) for sample in (0, 1)])


def _fit_location(pair: Pair) -> tuple[Contrast, Floats]:
    """Return means and their fitted values. Residuals that would steer the fit are drawn in."""
    label, y = pair.is_new.astype(float), pair.y
    for _ in range(_ROBUST_ROUNDS):
        means = contrast_means(pair.with_child(y))
        fitted = means(pair.values, label)
        residuals = pair.y - fitted
        reach = 2 * _by_sample(np.abs(residuals), pair, 0.95)[pair.is_new.astype(np.intp)]
        drawn_in = np.clip(residuals, -reach, reach)
        if np.sum((y - fitted) ** 2) <= 3 * drawn_in @ drawn_in or not reach.all():
            break
        y = fitted + drawn_in
    return means, fitted


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Location and scale in each sample: constants for a root, else functions of the parents."""

    axis: _Axis
    means: Contrast | None
    scales: Contrast | None
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, pair: Pair) -> "Standardiser":
        axis = _choose_axis(pair)
        pair = pair.with_child(axis(pair.y))
        if not pair.parents:
            centres = _by_sample(pair.y, pair, 0.5)
            residuals = pair.y - centres[pair.is_new.astype(np.intp)]
            return cls(axis, None, None, centres, _spreads(residuals, pair))
        means, fitted = _fit_location(pair)
        residuals, scales = pair.y - fitted, None
        spreads = _spreads(residuals, pair)
        if min(pair.counts) >= _MIN_SCALE_ROWS:
            sizes = np.abs(residuals) / spreads[pair.is_new.astype(np.intp)]
            sizes = np.clip(sizes, 1e-6, max(np.quantile(sizes, 0.998), 1e-6))
            noise = Pair(sizes, [*pair.parents, Column("mean", fitted)], pair.is_new, pair.rows)
            scales = contrast_scales(noise.thinned(max(_SCALE_ROWS, len(sizes) // 8)))
        return cls(axis, means, scales, np.zeros(2), spreads)

    @property
    def n_differences(self) -> int:
        """The fitted terms by which a difference between the samples follows the parents."""
        return sum(max(0, each.n_differences - 1) for each in (self.means, self.scales) if each)

    def __call__(self, y: Floats, parents: Parents) -> Standard:
        y, means, scales = self.axis(y), [], []
        for sample in (0, 1):
            label = np.full(len(y), float(sample))
            mean = self.means(parents, label) if self.means else 0 * label
            scale = self.scales([*parents, mean], label) if self.scales else np.ones(len(y))
            means.append(mean + self.centres[sample])
            scales.append(scale * self.spreads[sample])
        unit = np.sqrt(scales[0] * scales[1])
        return Standard(
            old=(y - means[0]) / scales[0],
            new=(y - means[1]) / scales[1],
            between=(y - (means[0] + means[1]) / 2) / unit,
            shift=(means[1] - means[0]) / unit,
            stretch=np.log(scales[1] / scales[0]),
        )


def _spreads(residuals: Floats, pair: Pair) -> Floats:
    """Each sample's usual residual; one that has none borrows a sliver of the other's."""
    sizes = np.abs(residuals)
    spreads = _by_sample(sizes, pair, 0.68)
    average = np.bincount(pair.is_new, sizes) / pair.counts
    spreads = np.where(spreads > 0, spreads, average)
    return np.maximum(spreads, max(1e-6 * spreads.max(), 1e-15))

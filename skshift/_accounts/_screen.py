"""A quick look at many columns at once: which must be left out for the rest to be as they were.

Evidence is a *surprise*, −log p. These p-values only guide the search; the tests of
``_independence`` decide.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from skshift._accounts._terms import ColumnTerms
from skshift._data import Bools, Floats, Name, Names, Samples
from skshift._numerics import INDEPENDENT, contrast_scores, dependence_of, estimate_by_design

#: The chance that the screen leaves out a column although nothing changed. More places fainter
#: changes rightly, and adds to the tests' false alarms (benchmarks.features, "none").
_LEVEL = 0.02
#: This share of a term's variance is added to it, so that columns may determine each other. More
#: would hide a small break in a nearly exact relation.
RIDGE = 1e-5


def surprise(chi_squares: Floats, freedom: Floats) -> Floats:
    """−log p, from the cube root of χ² / ν, which is about normal (Wilson and Hilferty, 1931)."""
    freedom = np.maximum(freedom, 1)
    variance = 2 / (9 * freedom)
    return -log_ndtr((1 - variance - np.cbrt(chi_squares / freedom)) / np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class TwoSides:
    """Two samples' weights, which add up to 1 in each, and what each row adds to Σ w²."""

    is_new: Bools
    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, samples: Samples, factors: Floats | float = 1.0) -> "TwoSides":
        weights = samples.weights * factors
        totals = np.bincount(samples.is_new, weights)[1 * samples.is_new] + 1e-300
        return cls(samples.is_new, weights / totals, samples.squares * (factors / totals) ** 2)

    @property
    def sides(self) -> tuple[Bools, Bools]:
        return ~self.is_new, self.is_new

    @property
    def size(self) -> float:
        """One over the variance of the difference in a mean, for values of variance 1."""
        return float(1 / max(self.squares.sum(), 1e-300))

    def _pooled(self) -> list[float]:
        """Each sample's Σ w², as a share of both."""
        return [self.squares[side].sum() * self.size for side in self.sides]

    def means(self, values: Floats) -> Floats:
        return np.array([values @ (self.weights * side) for side in self.sides])

    def centred(self, values: Floats) -> Floats:
        return values - self.means(values).T[:, 1 * self.is_new]

    def of_means(self, values: Floats) -> float:
        """Hotelling's d′ V⁻¹ d for the difference d in these means.

        Each sample's covariance stands in V by its Σ w², or by the other's if that gives less, so
        that a level which a small sample lacks by chance shows nothing.
        """
        old, new = self.means(values)
        centred, shares = self.centred(values), np.array(self._pooled()) + 1e-300
        found = []
        for squares in (self.squares, self.squares * (shares[::-1] / shares)[1 * self.is_new]):
            variance = (centred * squares) @ centred.T + np.eye(len(values)) * RIDGE / self.size
            found.append((new - old) @ np.linalg.solve(variance, new - old))
        return float(min(found))

    def of_products(self, first: Floats, second: Floats) -> Floats:
        """z² for the difference in the covariance of each pair of centred terms."""
        gaps, variances = 0.0, []
        for sign, side in zip((-1, 1), self.sides, strict=True):
            a, b = (each[:, side].astype(np.float32) for each in (first, second))
            weights, squares = (w[side].astype(np.float32) for w in (self.weights, self.squares))
            covariance = (a * weights) @ b.T
            gaps = gaps + sign * covariance
            variances.append((a * a * (squares / squares.sum())) @ (b * b).T - covariance**2)
        shares = self._pooled()
        own, other = (s[0] * variances[0] + s[1] * variances[1] for s in (shares, shares[::-1]))
        return self.size * gaps**2 / np.maximum(np.maximum(own, other), RIDGE**0.5)


def design_effects(terms: ColumnTerms, samples: Samples) -> dict[Name, float]:
    """By how much groups and time multiply the variance of each column's first term; at least 1."""
    found = dict.fromkeys(terms.names, 1.0)
    alone = replace(samples, groups=None, order=None)
    for name in terms.names:
        for first in terms.take([name])[:1]:
            [scores] = contrast_scores(first[None], samples.weights, samples.is_new)
            dependence = dependence_of(scores, samples)
            if dependence.in_time or samples.groups is not None:
                real, plain = (
                    estimate_by_design(np.zeros(1), scores[None], *design).variances[0]
                    for design in ((samples, dependence), (alone, INDEPENDENT))
                )
                found[name] = max(1.0, real / plain) if plain else 1.0
    return found


@dataclass(frozen=True, eq=False)
class Screen:
    """The evidence that each column moved, and that each pair of columns depends differently."""

    terms: ColumnTerms
    contrast: TwoSides
    inflations: Mapping[Name, float]

    def _bar(self, n_tests: float) -> float:
        """Bonferroni's, with a third of the level for each of the three kinds of evidence."""
        return float(np.log(3 * max(n_tests, 1) / _LEVEL))

    @property
    def column_bar(self) -> float:
        return self._bar(len(self.terms.names))

    @property
    def pair_bar(self) -> float:
        return self._bar(len(self.terms.names) * (len(self.terms.names) - 1) / 2)

    def of_column(self, name: Name, values: Floats) -> float:
        chi_square = self.contrast.of_means(values) / self.inflations[name]
        return float(surprise(np.array(chi_square), np.array(len(values))))

    @cached_property
    def own(self) -> dict[Name, float]:
        return {name: self.of_column(name, self.terms.take([name])) for name in self.terms.names}

    def between(self, first: ColumnTerms, names: Sequence[Name], others: Sequence[Name]) -> Floats:
        """The surprise of each of the ``names`` in ``first`` with each of the ``others`` here."""
        leads, members, inflations = [], [], []
        for terms, some in ((first, names), (self.terms, others)):
            leads.append(self.contrast.centred(terms.take(some, leads=True)))
            members.append(1.0 * (terms.owners(some, leads=True) == np.arange(len(some))[:, None]))
            inflations.append([self.inflations[name] for name in some])
        sums = members[0] @ self.contrast.of_products(*leads) @ members[1].T
        # The product of two series persists no more than either does.
        sums /= np.minimum.outer(*inflations)
        return surprise(sums, np.outer(members[0].sum(axis=1), members[1].sum(axis=1)))

    @cached_property
    def pairs(self) -> Floats:
        names = self.terms.names
        return self.between(self.terms, names, names) * (1 - np.eye(len(names)))

    def cover(self, spared: Collection[Name] = ()) -> dict[Name, float]:
        """Few columns without which none has moved and no pair differs, with their surprises.

        Those that moved must go. Of the pairs that are left, the column with the most evidence in
        all goes next: the greedy cover of a graph's edges.
        """
        names, own = self.terms.names, np.array(list(self.own.values()))
        free = np.array([name not in spared for name in names], dtype=bool)
        gone = free & (own > self.column_bar)
        found = own + np.sum(self.pairs * (self.pairs > self.pair_bar) * ~gone, axis=1)
        while (open_ := free & ~gone & (self.pairs[:, ~gone] > self.pair_bar).any(axis=1)).any():
            totals = own + self.pairs[:, ~gone].sum(axis=1)
            worst = int(np.argmax(totals * open_))
            gone[worst], found[worst] = True, totals[worst]
        return {names[k]: float(found[k]) for k in np.flatnonzero(gone)}

    def given_the_rest(self, names: Names) -> dict[Name, float]:
        """Each column's surprise given the others: in its residuals' means, slope and spread.

        With Ω the inverse of the terms' covariance, a column's residuals are Ω_jj⁻¹ Ω_j· x.
        """
        values, owners = self.terms.take(names), self.terms.owners(names)
        weights = self.contrast.weights / 2
        values = values - (values @ weights)[:, None]
        covariance = (values * weights) @ values.T
        precision = np.linalg.inv(covariance + RIDGE * np.eye(len(values)))
        projected, found = precision @ values, {}
        for k, name in enumerate(names):
            own, n_leads = owners == k, self.terms.encoders[name].n_leads
            if not n_leads:
                found[name] = 0.0
                continue
            residuals = np.linalg.solve(precision[np.ix_(own, own)], projected[own])
            lead, fitted = residuals[:n_leads], (values[own] - residuals)[:n_leads]
            squares = lead[0] ** 2
            spread = squares / (squares + squares @ weights + RIDGE)
            views = (residuals, np.sum(lead * fitted, axis=0, keepdims=True), spread[None])
            found[name] = max(self.of_column(name, view) for view in views) - np.log(len(views))
        return found

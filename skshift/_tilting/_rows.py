"""Scenarios worked out on the rows themselves: joint targets, and scores that bins cannot give."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import effective_count, totals_by
from skshift._scoring import Score
from skshift._tilting._cuts import SampleCut
from skshift._tilting._grid import weighted_mean
from skshift._tilting._intervals import LEVERAGE_CAP, TAIL_ROWS, ScoreSpread, describe_tail
from skshift._tilting._newton import Iterate, NotConverged, invert, solve
from skshift._tilting._tilts import Tilts, shift_rows


@dataclass(frozen=True, eq=False)
class Linearised:
    """One scenario's weights, which sum to 1, and how each row bears on a score under them.

    ``effects`` takes a score's derivative by each weight, which it may overwrite, and returns how
    far each row moves the score: directly, and through all that was estimated to get the weights.
    """

    weights: Floats
    leverage: Floats
    effects: Callable[[Floats], Floats]


class RowScenarios(ABC):
    """A kind of weights, which ``solve`` fits to targets and ``measure`` takes scores under."""

    #: The rows' own weights, which sum to 1.
    base: Floats
    #: The cuts of held tails, which were taken from these rows.
    cuts: Sequence[SampleCut] = ()

    @abstractmethod
    def solve(self, targets: Floats) -> Tilts:
        """Tilt to each row of targets."""

    @abstractmethod
    def weights(self, tilts: Tilts, scenario: int) -> Floats:
        """Return a solved scenario's weights, which sum to 1."""

    @abstractmethod
    def linearise(self, tilts: Tilts, scenario: int) -> Linearised:
        """Return a solved scenario's weights, with what the errors of its scores need."""

    def measure(
        self, tilts: Tilts, scores: Sequence[Score], spread: bool, groups: Ints | None
    ) -> list[ScoreSpread]:
        """Return each score in each scenario and, where it has a derivative, its spread."""
        results = np.full((len(scores), 4, len(tilts.feasible)), np.nan)
        for scenario in np.flatnonzero(tilts.feasible).tolist():
            if spread:
                found = _spreads(scores, self.linearise(tilts, scenario), self.cuts, groups)
                results[:, :, scenario] = list(found)
            else:
                weights = self.weights(tilts, scenario)
                results[:, 0, scenario] = [score.value(weights) for score in scores]
        return [ScoreSpread.from_sums(*result) for result in results]


def _spreads(
    scores: Sequence[Score], scenario: Linearised, cuts: Sequence[SampleCut], groups: Ints | None
) -> Iterator[tuple[float, float, float, float]]:
    """Yield each score's value, the sums of its effects' squares and cubes, and their plain sum.

    The variance of a stressed score is Σ (eᵢ / (1 − hᵢ))². Dividing an effect by one less the
    leverage gives what leaving the row out would show (HC3 of MacKinnon and White, 1985). A
    group's effect and leverage are the sums of its rows'.
    """
    leverage = scenario.leverage if groups is None else totals_by(groups, scenario.leverage)
    deflation = 1 - np.minimum(leverage, LEVERAGE_CAP)
    for score in scores:
        value, derivative = score.linearise(scenario.weights)
        if derivative is None:
            yield value, np.nan, np.nan, 0.0
            continue
        effects = scenario.effects(derivative)
        drift = float(effects.sum())
        for cut in cuts:
            effects += cut.effects(effects)
        if groups is not None:
            effects = totals_by(groups, effects)
        effects /= deflation
        yield value, float(effects @ effects), float((effects * effects) @ effects), drift


def leverages(weights: Floats, offsets: Floats) -> Floats:
    """Return hᵢ = wᵢ (1 + zᵢ' (Σ w z z')⁻¹ zᵢ), for offsets z whose weighted mean is 0."""
    weighted = offsets * weights
    leverage = np.einsum("jn,jn->n", invert(weighted @ offsets.T).dot(offsets), weighted)
    leverage += weights
    return leverage


def describe_weights(weights: Floats, base: Floats, moved: Floats) -> dict[str, Any]:
    """Return the fields of ``Tilts`` that say how many rows carry a scenario.

    ``moved`` has a row for each variable that is tilted on purpose, less its stressed mean.
    """
    used = base > 0
    factors = weights[used] / base[used]
    count = min(TAIL_ROWS, len(factors))
    heaviest = np.sort(np.partition(factors, -count)[-count:])[::-1] / len(factors)
    parts = np.abs((moved - (moved @ base)[:, None]) * (weights - base))
    spread = np.sqrt(np.square(moved) @ base)
    carrying = shift_rows(parts.sum(axis=1), np.square(parts).sum(axis=1), spread)
    return {
        "ess": effective_count(weights),
        "variance_ess": effective_count(weights * weights),
        "leverage": leverages(weights, moved).max(),
        "shift_rows": np.fmin.reduce(carrying),
        **describe_tail(heaviest),
    }


class TiltedRows(RowScenarios):
    """Quantities by row, of which the first ``n_moved`` are stressed and the rest held.

    A mean is over the rows that have the value. The share of rows that lack it is held too, by a
    further constraint for each distinct pattern of missing values.
    """

    def __init__(self, values: Sequence[Floats], n_moved: int, base: Floats) -> None:
        self.n_moved, self.n_values = n_moved, len(values)
        self.base = base / base.sum()
        self.log_base = np.log(self.base, out=np.full(len(base), -np.inf), where=base > 0)
        self.missing = [np.isnan(value) for value in values]
        # One quantity stands for all those that are missing in the same rows.
        patterns = {lacks.tobytes(): j for j, lacks in enumerate(self.missing) if self.base @ lacks}
        self.with_gaps = list(patterns.values())
        self.values = [*values, *(self.missing[j].astype(float) for j in self.with_gaps)]
        self.means = np.array([weighted_mean(value, base) for value in self.values])
        pairs = zip(self.values, self.means, strict=True)
        spread = np.sqrt([weighted_mean((value - mean) ** 2, base) for value, mean in pairs])
        self.scales = np.where(spread > 0, spread, np.where(self.means == 0, 1, abs(self.means)))

    def offsets(self, targets: Floats) -> Floats:
        """Return each row's distance from the targets, in standard deviations; 0 where missing."""
        offsets = np.empty((len(self.values), len(self.base)))
        targets = np.concatenate([targets, self.means[len(targets) :]])
        for row, value, target in zip(offsets, self.values, targets, strict=True):
            np.subtract(value, target, out=row)
        offsets *= 1 / self.scales[:, None]
        for row, lacks in zip(offsets, self.missing, strict=False):
            row[lacks] = 0
        return offsets

    def solve(self, targets: Floats) -> Tilts:
        """Tilt to each row of targets, starting from where the last two solutions point."""
        held = np.tile(self.means[self.n_moved : self.n_values], (len(targets), 1))
        targets = np.hstack([targets, held])
        feasible, unconverged = np.zeros((2, len(targets)), bool)
        described = []
        last: Floats = np.zeros(len(self.values))
        before = last
        for scenario, target in enumerate(targets):
            if np.isnan(target).any() or np.isnan(self.means).any():
                continue
            offsets = self.offsets(target)
            try:
                point = solve(offsets, self.log_base, 2 * last - before)
            except NotConverged:
                point, unconverged[scenario] = None, True
            before = last
            if point is not None:
                last, feasible[scenario] = point.xi, True
                described.append(self._describe(point, target, offsets))
        return Tilts.stacked(targets, feasible, unconverged, described)

    def _describe(self, point: Iterate, target: Floats, offsets: Floats) -> dict[str, Any]:
        """Return one solved scenario's entry in each field of ``Tilts``."""
        weights = point.weights
        xi = point.xi / self.scales
        gap = offsets @ weights
        own, of_gaps = slice(self.n_values), slice(self.n_values, None)
        gaps = np.array([0.0 if self.base @ lacks else np.nan for lacks in self.missing])
        gaps[self.with_gaps] = xi[of_gaps]
        present = np.array([1 - weights @ lacks for lacks in self.missing])
        return {
            "xi": xi[own],
            "gaps": gaps,
            "achieved": target + (gap * self.scales)[own] / present,
            "offset": point.offset + xi[of_gaps] @ self.means[of_gaps],
            # KL = Σ w log(w / b) = ξ · gap − log Z.
            "kl": max(float(point.xi @ gap) - point.offset, 0.0),
            **describe_weights(weights, self.base, offsets[: self.n_moved]),
        }

    def _weights(self, tilts: Tilts, scenario: int, offsets: Floats) -> Floats:
        xi = tilts.xi[scenario]
        gaps = tilts.gaps[scenario, self.with_gaps]
        # A lone quantity has no gap: its missing rows keep their weight, as this one would give.
        gaps = np.where(np.isnan(gaps), tilts.offset[scenario], gaps)
        exponent = (np.concatenate([xi, gaps]) * self.scales).dot(offsets)
        exponent += self.log_base
        exponent -= exponent.max()
        weights = np.exp(exponent, out=exponent)
        weights *= 1 / weights.sum()
        return weights

    def weights(self, tilts: Tilts, scenario: int) -> Floats:
        return self._weights(tilts, scenario, self.offsets(tilts.targets[scenario]))

    def linearise(self, tilts: Tilts, scenario: int) -> Linearised:
        """A row's effect on a stressed score is

            eᵢ = wᵢ (uᵢ − β · zᵢ) + bᵢ β_held · z_held,ᵢ,    β = (Σ w z z')⁻¹ Σ w z u.

        w are the stressed weights and b the base ones, z the offsets from the targets, and u the
        score's derivative by each weight: for a mean, the row's value less that mean.

        The targets absorb whatever part of u is linear in z, which leaves the residual of a
        weighted regression, as for a calibration estimator (Deville and Särndal, 1992). What is
        held is held at a mean of this sample, whose own error is the second term.
        """
        offsets = self.offsets(tilts.targets[scenario])
        weights = self._weights(tilts, scenario, offsets)
        weighted = offsets * weights
        inverse = invert(weighted @ offsets.T)
        held = slice(self.n_moved, None)

        def of_rows(effects: Floats) -> Floats:
            slopes = inverse @ (weighted @ effects)
            effects *= weights
            effects -= slopes.dot(weighted)
            if len(offsets) > self.n_moved:
                effects += self.base * slopes[held].dot(offsets[held])
            return effects

        return Linearised(weights, leverages(weights, offsets[: self.n_moved]), of_rows)

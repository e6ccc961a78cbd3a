"""Take the best segment, fit its change, and repeat; then test each given all the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Bools
from skshift._segments._baseline import Weighting
from skshift._segments._cells import CellTable, quotient
from skshift._segments._evidence import by_cells, by_design
from skshift._segments._fit import ChangeFit, fit_changes
from skshift._segments._noise import Noise, measure_noise
from skshift._segments._scales import Scale
from skshift._segments._scan import Climber, Grid, Tally, shortlist
from skshift._segments._space import Segment, members

#: A segment whose rough gain is this far under what the test asks is not tested, to save time.
_HOPELESS = 4.5
#: With one row a cell, segments that are not yet found pass for noise, and can hide each other. So
#: many are then taken on trial (Rosner, 1983). More would understate the noise of a short table.
_TRIALS = 2
#: An even change of more standard errors than this is just "some change" when sides are compared.
_SOME_CHANGE = 4.0


@dataclass(frozen=True, eq=False)
class Account:
    """Some segments with their p-values, their fit, and the noise that it leaves."""

    pvalues: dict[Segment, float]
    fit: ChangeFit
    noise: Noise


def _tally(fit: ChangeFit, noise: Noise) -> Tally:
    modelled, own = noise.of_scores(fit)
    information = np.abs(fit.information(fit.scale.shifts_segments))
    squares = quotient(modelled**2, noise.freedom.clip(min=1))
    own = np.where(noise.freedom > 0, own * noise.freedom.clip(max=1), modelled)
    return Tally(np.array([fit.scores, information, modelled, own, squares]), noise.prior)


@dataclass(frozen=True, eq=False)
class Search:
    """A search on one scale."""

    table: CellTable
    grid: Grid
    weighting: Weighting
    scale: Scale
    is_share: bool
    alpha: float
    max_segments: int

    def inside(self, segment: Segment) -> Bools:
        return members(segment, self.table.codes)

    def fit(self, segments: Sequence[Segment], start: ChangeFit | None = None) -> ChangeFit:
        masks = [self.inside(segment) for segment in segments]
        return fit_changes(self.table, self.weighting, self.scale, masks, start)

    def account(self, pvalues: dict[Segment, float], start: ChangeFit | None = None) -> Account:
        fit = self.fit(list(pvalues), start)
        return Account(pvalues, fit, measure_noise(fit, self.grid.coarse, self.is_share))

    def _pvalue(self, segment: Segment, without: ChangeFit, whole: Account) -> float:
        """The score test in the fit ``without`` the segment, by the noise of the ``whole``."""
        coefficients = without.coefficients(self.inside(segment))
        if np.abs(coefficients).max() < 1e-6:  # the other segments already make up this one
            return 1.0
        verdict = by_cells(without, whole.noise, coefficients)
        multiplicity = np.exp(min(self.grid.space.price(segment), 700))
        if verdict.pvalue * multiplicity <= self.alpha or self.table.ledger.samples.groups is not None:
            verdict = by_design(verdict, without, whole.noise, coefficients, whole.fit.means)
        return min(verdict.pvalue * multiplicity, 1.0)

    def _with(self, account: Account, segment: Segment) -> Account:
        longer = self.account({**account.pvalues, segment: 1.0}, account.fit)
        longer.pvalues[segment] = self._pvalue(segment, account.fit, longer)
        return longer

    def _other_side(self, account: Account, segment: Segment, longer: Account) -> Account:
        """A condition and its opposite fit alike. Prefer the one that leaves the rest unchanged."""
        (column, levels), space = segment[0], self.grid.space
        others = tuple(sorted(set(np.unique(self.table.codes[column]).tolist()) - set(levels)))
        opposite = ((column, others),)
        extra = space.penalty(opposite) - space.penalty(segment)
        if len(segment) > 1 or extra > _SOME_CHANGE**2 / 2:
            return longer
        flipped, costs = self._with(account, opposite), []
        for each in (longer, flipped):
            loads = each.fit.inverse[0] @ each.fit.masks
            variance = loads**2 @ each.noise.of_scores(each.fit)[0]
            costs.append(min(each.fit.effects[0] ** 2 / (variance + 1e-300), _SOME_CHANGE**2) / 2)
        if abs(costs[1] + extra - costs[0]) < 1e-9:
            is_better = self.inside(opposite) @ self.table.units.sum(axis=0) < self.table.units.sum() / 2
        else:
            is_better = costs[1] + extra < costs[0]
        return flipped if is_better and flipped.pvalues[opposite] <= self.alpha else longer

    def _step(self, account: Account, on_trial: bool) -> Account | None:
        """The account with one more segment: the best that passes, or any ``on_trial``."""
        tally, space, first = _tally(account.fit, account.noise), self.grid.space, None
        is_rough = self.table.is_paired or self.table.ledger.samples.groups is not None
        for segment in shortlist(self.grid, tally):
            gain = tally.gains(tally.terms @ self.inside(segment))
            is_hopeless = gain < space.price(segment) - np.log(self.alpha) - _HOPELESS
            if segment in account.pvalues or (is_hopeless and not (is_rough and first is None)):
                continue
            longer = self._with(account, segment)
            if longer.pvalues[segment] <= self.alpha:
                return self._other_side(account, segment, longer)
            first = first or longer
        return first if on_trial else None

    def grow(self, account: Account) -> Account:
        trials = _TRIALS * (self.table.layout.is_regular and max(self.table.layout.periods) == 1)
        while len(account.pvalues) < self.max_segments:
            longer = self._step(account, trials > 0)
            if longer is None:
                break
            trials -= list(longer.pvalues.values())[-1] > self.alpha
            account = longer
        return account

    def _retest(self, account: Account, segment: Segment, improve: bool) -> Account:
        """Test a segment given the others, after any small change that they make better."""
        others = {other: p for other, p in account.pvalues.items() if other != segment}
        without = self.fit(list(others), account.fit)
        if improve:
            climber = Climber(self.grid, _tally(without, account.noise))
            merit, better = climber.climb(segment)
            if better not in account.pvalues and merit > climber.merit(segment) + 1e-6:
                shorter = Account(others, without, account.noise)
                changed = self._with(shorter, better)
                if changed.pvalues[better] <= self.alpha:
                    return self._other_side(shorter, better, changed)
        pvalue = self._pvalue(segment, without, account)
        return replace(account, pvalues={**account.pvalues, segment: pvalue})

    def prune(self, account: Account, improve: bool = False) -> Account:
        """Drop the weakest segment until each passes, given the others."""
        while account.pvalues:
            before = set(account.pvalues)
            for segment in list(account.pvalues):
                account = self._retest(account, segment, improve)
            improve = False
            if set(account.pvalues) != before:
                continue
            weakest = max(reversed(account.pvalues), key=account.pvalues.__getitem__)
            if account.pvalues[weakest] <= self.alpha:
                break
            kept = {other: p for other, p in account.pvalues.items() if other != weakest}
            account = self.account(kept, account.fit)
        return account

    def complete(self, account: Account) -> Account:
        account = self.grow(account)
        if list(account.pvalues.values()) and len(account.pvalues) == 1 and max(account.pvalues.values()) <= self.alpha:
            return account
        return self.prune(account, improve=True)


def search_scales(first: Search, others: Sequence[Scale]) -> Account:
    """The shortest account on any scale. So none is given if the change is even on one of them."""
    plain = first.account({})
    weights = plain.noise.weights(plain.fit)
    search = replace(first, weighting=replace(first.weighting, weights=weights))
    best = search.complete(search.account({}, plain.fit))
    for scale in others:
        if not best.pvalues:
            break
        search = replace(search, scale=scale)
        account = search.prune(search.account(dict(best.pvalues)))
        if len(account.pvalues) < len(best.pvalues):
            account = search.complete(account)
            best = min(best, account, key=lambda each: len(each.pvalues))
    return best

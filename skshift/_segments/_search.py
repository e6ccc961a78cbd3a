"""Take the best segment, fit its change, and repeat; then test each given all the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from skshift._data import Bools
from skshift._segments._baseline import Weighting
from skshift._segments._cells import CellSums, quotient
from skshift._segments._clusters import Clusters, ScoredRows
from skshift._segments._evidence import by_cells
from skshift._segments._fit import ChangeFit, fit_changes
from skshift._segments._grid import LevelGrid, Tally, sums_by
from skshift._segments._noise import CellNoise, measure_noise
from skshift._segments._scales import Scale
from skshift._segments._scan import Climber, shortlist
from skshift._segments._space import Segment, Space, lies_within, members
from skshift._segments._variances import steadying_weights
from skshift._types import Verbose

#: A segment whose rough gain is this far under what the test asks is not tested, to save time.
_HOPELESS = 4.0
#: With one row a cell, segments that are not yet found pass for noise, and can hide each other. So
#: many are then taken on trial (Rosner, 1983). More would understate the noise of a short table.
_TRIALS = 2
#: A change of so many standard errors is beyond doubt, whatever its size.
_CLEAR = 4.0
#: A condition is dropped if the rows that it shuts out clearly have this share of the change too.
#: Less merges a segment with a slight change around it, and more reports only a change's core.
_SHARED_CHANGE = 0.3
#: A change with a p-value under this is huge. A larger number only costs time.
_HUGE = 1e-20
#: The levels of a list changed unlike each other if a chi-square test says so at this level.
_UNLIKE = 0.001
#: A segment against the direction of a clear overall change waits for one that has this share of
#: its gain and goes with it. It only orders the steps.
_WITH_THE_CHANGE = 0.5


@dataclass(frozen=True)
class SearchOptions:
    """The estimator's parameters that steer the search."""

    alpha: float
    max_segments: int
    n_jobs: int | None = None
    verbose: Verbose = False


@dataclass(frozen=True, eq=False)
class SegmentAccount:
    """Some segments with their p-values, their fit, and the noise that it leaves."""

    pvalues: dict[Segment, float]
    fit: ChangeFit
    noise: CellNoise

    def without(self, segment: Segment) -> dict[Segment, float]:
        return {other: pvalue for other, pvalue in self.pvalues.items() if other != segment}


def _tally(fit: ChangeFit, noise: CellNoise) -> Tally:
    modelled = noise.modelled(fit)
    information = np.abs(fit.information(fit.scale.shifts_segments))
    if fit.table.layout.is_regular:
        return Tally(np.array([fit.scores, information, modelled]), noise.prior)
    [sight] = noise.sights
    own = sight.ratios * modelled * sight.freedom.clip(max=1)
    squares = quotient(modelled**2, sight.freedom.clip(min=1))
    return Tally(np.array([fit.scores, information, modelled, own, squares]), noise.prior)


def _misfit(fit: ChangeFit, noise: CellNoise) -> float:
    """The sum of the cells' squared, standardised scores."""
    return float(quotient(fit.scores**2, noise.modelled(fit, noise.means)).sum())


def _standardised(fit: ChangeFit, noise: CellNoise, effect: int) -> float:
    """An effect over its standard error by the model of the noise."""
    variance = (fit.inverse[effect] @ fit.masks) ** 2 @ noise.modelled(fit)
    return float(fit.effects[effect] / np.sqrt(variance + 1e-300))


@dataclass(frozen=True, eq=False)
class SegmentSearch:
    """A search on one scale.

    With ``noise`` it checks another scale's segments by that, and measures none of its own.
    ``suspects`` are cells that may hold a change, and so should not shape the model of the noise.
    """

    grid: LevelGrid
    clusters: Clusters
    weighting: Weighting
    scale: Scale
    is_share: bool
    alpha: float
    max_segments: int
    noise: CellNoise | None = None
    suspects: Bools | bool = False

    @property
    def table(self) -> CellSums:
        return self.weighting.table

    def inside(self, segment: Segment) -> Bools:
        return members(segment, self.table.codes)

    def fit(self, masks: Sequence[Bools], start: ChangeFit | None = None) -> ChangeFit:
        return fit_changes(self.weighting, self.scale, masks, start)

    def account(
        self, pvalues: dict[Segment, float], start: ChangeFit | None = None
    ) -> SegmentAccount:
        fit = self.fit([self.inside(segment) for segment in pvalues], start)
        noise = self.noise or measure_noise(fit, self.grid.coarse, self.is_share, self.suspects)
        return SegmentAccount(pvalues, fit, noise)

    def _pvalue(self, segment: Segment, without: ChangeFit, whole: SegmentAccount) -> float:
        """The score test in the fit ``without`` the segment, by the noise of the ``whole``."""
        inside = self.inside(segment)
        coefficients = without.coefficients(inside)
        if np.abs(coefficients).max() < 1e-6:  # the other segments already make up this one
            return 1.0
        verdict = by_cells(without, whole.noise, coefficients)
        if self.noise is not None:
            other = by_cells(without, whole.noise, coefficients, self.noise.means)
            verdict = min(verdict, other, key=lambda each: each.pvalue)
        verdict = replace(verdict, total=verdict.total - without.mix_bias(inside, coefficients))
        multiplicity = np.exp(min(self.grid.space.price(segment), 700))
        has_groups = self.table.ledger.samples.groups is not None
        if has_groups or verdict.pvalue * multiplicity <= self.alpha:
            rows = ScoredRows(without, whole.fit.outer_means)
            verdict = self.clusters.judge(verdict, rows, coefficients, segment)
        return min(verdict.pvalue * multiplicity, 1.0)

    def _with(self, account: SegmentAccount, segment: Segment) -> SegmentAccount:
        longer = self.account({**account.pvalues, segment: 1.0}, account.fit)
        longer.pvalues[segment] = self._pvalue(segment, account.fit, longer)
        return longer

    def _opposite(
        self, account: SegmentAccount, segment: Segment, longer: SegmentAccount
    ) -> Segment:
        """A condition and its opposite fit alike. Prefer the one that leaves the rest unchanged.

        If the rest changed either way, take the simpler one, and then the smaller.
        """
        (column, levels), space = segment[0], self.grid.space
        present = np.flatnonzero(np.bincount(self.table.codes[column])).tolist()
        opposite = ((column, tuple(level for level in present if level not in levels)),)
        if len(segment) > 1 or not opposite[0][1]:
            return segment
        extra = space.penalty(opposite) - space.penalty(segment)
        if extra > _CLEAR**2 / 2:
            return segment
        flipped = self.fit([*account.fit.masks[1:], self.inside(opposite)], longer.fit)
        rests = [min(abs(_standardised(f, longer.noise, 0)), _CLEAR) for f in (longer.fit, flipped)]
        cost = extra + (rests[1] ** 2 - rests[0] ** 2) / 2
        is_smaller = np.average(self.inside(opposite), weights=self.table.units.sum(axis=0)) < 0.5
        return opposite if (is_smaller if abs(cost) < 1e-9 else cost < 0) else segment

    def _wider(self, account: SegmentAccount, segment: Segment, longer: SegmentAccount) -> Segment:
        """The segment without the condition whose other rows share most of its change, if any."""
        best, tally = (_SHARED_CHANGE, segment), _tally(longer.fit, longer.noise)
        for k in range(len(segment) * (len(segment) > 1)):
            wider = segment[:k] + segment[k + 1 :]
            others = self.inside(wider) & ~self.inside(segment)
            if tally.gains(tally.terms @ others) < (_CLEAR - 1) ** 2 / 2:
                continue
            fit = self.fit([*longer.fit.masks[1:], others], longer.fit)
            if abs(_standardised(fit, longer.noise, -1)) > _CLEAR and fit.effects[-2]:
                best = max(best, (fit.effects[-1] / fit.effects[-2], wider))
        return best[1]

    def _unlisted(
        self, account: SegmentAccount, segment: Segment, longer: SegmentAccount
    ) -> Segment:
        """A list stands for levels that changed alike. Of others, take the best one alone."""
        before, after = (_tally(each.fit, longer.noise) for each in (account, longer))
        cells = np.flatnonzero(self.inside(segment))
        for place, (column, levels) in enumerate(segment):
            if len(levels) > 1 and self.grid.space.dimensions[column].is_nominal:
                codes = self.table.codes[column][cells]
                scores, _, variances = sums_by(codes, after.terms[:3, cells])
                if chdtrc(len(levels) - 1, quotient(scores**2, variances).sum()) < _UNLIKE:
                    best = int(before.gains(sums_by(codes, before.terms[:, cells])).argmax())
                    return (*segment[:place], (column, (best,)), *segment[place + 1 :])
        return segment

    def _settle(self, account: SegmentAccount, segment: Segment) -> SegmentAccount:
        """Add a segment, in its simplest form that passes the test."""
        longer = self._with(account, segment)
        for simplify in (
            self._unlisted,
            *[self._wider] * len(segment),
            self._opposite,
            self._unlisted,
        ):
            other = simplify(account, segment, longer)
            if other != segment and other not in account.pvalues:
                changed = self._with(account, other)
                if changed.pvalues[other] <= max(self.alpha, longer.pvalues[segment]):
                    segment, longer = other, changed
        return longer

    def _candidates(self, account: SegmentAccount, tally: Tally) -> Iterator[Segment]:
        """The most promising first. Beside a clear overall change, what lags behind it may only
        be the rest of a segment that led it."""
        fit, found = account.fit, shortlist(self.grid, tally)
        merit, best = next(found)
        overall = _standardised(fit, account.noise, 0)
        sign = np.sign(overall if fit.shifts[0] else overall * fit.slopes.sum())
        if abs(overall) > _CLEAR and merit > 0 and sign * (fit.scores @ self.inside(best)) < 0:
            leading, leader = next(shortlist(self.grid, replace(tally, sign=sign)))
            if leading > _WITH_THE_CHANGE * merit:
                yield leader
        yield best
        # Where the best is not even worth its penalty, its rivals are not worth a look.
        if merit > 0:
            yield from (segment for _, segment in found)

    def _step(self, account: SegmentAccount, on_trial: bool) -> SegmentAccount | None:
        """The account with one more segment: the best that passes, or any ``on_trial``."""
        tally, space, first = _tally(account.fit, account.noise), self.grid.space, None
        is_rough = self.table.layout.lacks_repeats or self.table.ledger.samples.groups is not None
        for segment in self._candidates(account, tally):
            gain = tally.gains(tally.terms @ self.inside(segment))
            is_hopeless = gain < space.price(segment) - np.log(self.alpha) - _HOPELESS
            if segment in account.pvalues or (is_hopeless and not (is_rough and first is None)):
                continue
            longer = self._settle(account, segment)
            if list(longer.pvalues.values())[-1] <= self.alpha:
                return longer
            first = first or longer
        return first if on_trial else None

    def _grow(self, account: SegmentAccount) -> SegmentAccount:
        layout = self.table.layout
        trials = _TRIALS * (layout.is_regular and max(layout.periods) == 1)
        while len(account.pvalues) < self.max_segments:
            longer = self._step(account, trials > 0)
            if longer is None:
                break
            trials -= list(longer.pvalues.values())[-1] > self.alpha
            account = longer
        return account

    def _retest(self, account: SegmentAccount, segment: Segment, improve: bool) -> SegmentAccount:
        """Test a segment given the others, after any small change that they make better."""
        others = account.without(segment)
        without = self.fit([self.inside(other) for other in others], account.fit)
        if improve and not any(lies_within(other, segment) for other in others):
            climber = Climber(self.grid, _tally(without, account.noise))
            better = climber.climb(segment)
            if better not in account.pvalues and (self.inside(better) & self.inside(segment)).any():
                changed = self._settle(SegmentAccount(others, without, account.noise), better)
                better, pvalue = list(changed.pvalues.items())[-1]
                if pvalue <= self.alpha and climber.merit(better) > climber.merit(segment):
                    order = [better if each == segment else each for each in account.pvalues]
                    return replace(changed, pvalues={each: changed.pvalues[each] for each in order})
        pvalue = self._pvalue(segment, without, account)
        return replace(account, pvalues={**account.pvalues, segment: pvalue})

    def prune(self, account: SegmentAccount, improve: bool = False) -> SegmentAccount:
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
            account = self.account(account.without(weakest), account.fit)
        return account

    def complete(self, account: SegmentAccount) -> SegmentAccount:
        account = self._grow(account)
        if len(account.pvalues) == 1 and max(account.pvalues.values()) <= self.alpha:
            return account
        return self.prune(account, improve=True)


def _from_pilot(
    search: SegmentSearch, pilot: SegmentAccount
) -> tuple[SegmentSearch, SegmentAccount]:
    """Search from the start, with the noise that the ``pilot`` leaves and weights that suit it."""
    weights = steadying_weights(pilot.fit, pilot.noise.model)
    search = replace(search, weighting=replace(search.weighting, weights=weights))
    return search, search.complete(SegmentAccount({}, search.fit([], pilot.fit), pilot.noise))


def _first_scale(search: SegmentSearch) -> tuple[SegmentSearch, SegmentAccount]:
    """A change that is not yet fitted passes for noise, and blurs the choice of its own segment.

    Where a sample has one row a cell, the best segment is therefore set aside beforehand. Elsewhere
    the search is repeated if it met a huge change.
    """
    pilot = search.account({})
    if search.table.layout.lacks_repeats:
        best = next(search._candidates(pilot, _tally(pilot.fit, pilot.noise)))
        pilot = search._settle(pilot, best)
        search = replace(search, suspects=pilot.fit.masks[-1] > 0)
    search, account = _from_pilot(search, pilot)
    is_huge = len(account.pvalues) > 1 and min(account.pvalues.values()) < _HUGE
    if is_huge and not search.table.layout.lacks_repeats:
        return _from_pilot(search, account)
    return search, account


def _is_rival(shorter: SegmentAccount, best: SegmentAccount, space: Space) -> bool:
    """Whether an account on another scale needs no segment, or fewer and fits about as well."""
    if len(shorter.pvalues) >= len(best.pvalues):
        return False
    allowance = sum(space.penalty(segment) + _CLEAR**2 / 2 for segment in best.pvalues)
    loss = (_misfit(shorter.fit, best.noise) - _misfit(best.fit, best.noise)) / 2
    return not shorter.pvalues or loss < allowance


def search_scales(first: SegmentSearch, others: Sequence[Scale]) -> SegmentAccount:
    """The shortest account on any scale. So none is given if the change is even on one of them."""
    search, best = _first_scale(first)
    for scale in others:
        if not best.pvalues:
            break
        search = replace(search, scale=scale)
        check = replace(search, noise=best.noise)
        account = check.prune(check.account(dict(best.pvalues), best.fit))
        if _is_rival(account, best, search.grid.space):
            account = search.complete(search.account(account.pvalues, account.fit))
            best = min(best, account, key=lambda each: len(each.pvalues))
    return best

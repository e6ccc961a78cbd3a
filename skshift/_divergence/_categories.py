"""The log ratio of a category: counted in cells, or summed over a tree of two-way choices."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from skshift._causal import MANY_LEVELS
from skshift._data import Floats, Ints, Parents, Profile
from skshift._divergence._contrast import Contrast, contrast_chances
from skshift._divergence._counts import fit_counts
from skshift._divergence._pair import MODEL_ROWS, LogRatio, Pair, RatioEstimate
from skshift._numerics import Cells, even_cut

#: A choice is modelled if its rarer side, and each sample, have this many rows. Else it is counted.
_MIN_SIDE_ROWS, _MIN_SAMPLE_ROWS = 10, 5
#: Choices that this share of the new rows make may use boosters, and can make a lower bound.
_LARGE_SHARE = 0.2
#: A rule is broken if this share of new rows make a choice whose old chance is within the first
#: factor of the least that the rows can show, and whose new chance is the second factor higher.
_IMPOSSIBLE_SHARE, _NEAR_LEAST, _FAR_LIKELIER = 0.02, 3, 20
#: The old rows follow a rule if the parents leave less than this share of a choice's entropy.
_DETERMINED = 0.08
#: New rows that may hold a level which their cell's old rows lack, by chance alone.
STRAY_ROWS = 3.0


@dataclass(frozen=True, eq=False)
class _Choice:
    """Whether the level lies from ``cut`` on. No chance counts as less than ``least``."""

    cut: int
    chance: Contrast
    least: float

    def chances(self, y: Ints, parents: Parents) -> tuple[Floats, Floats]:
        old, new = (np.where(y >= self.cut, p, 1 - p) for p in self.chance.both(parents, len(y)))
        return old + self.least, new + self.least

    def __call__(self, y: Ints, parents: Parents) -> Floats:
        old, new = self.chances(y, parents)
        return np.log(new / old)


@dataclass(frozen=True, eq=False)
class _TreeRatio:
    """Each part speaks for the levels whose ``ranks`` lie from its start up to its stop."""

    ranks: Ints
    parts: list[tuple[int, int, LogRatio]]

    def __call__(self, y: Ints, parents: Parents) -> Floats:
        ranks = self.ranks[np.minimum(y, len(self.ranks) - 1)]
        order = np.argsort(ranks, kind="stable")
        ranks, logs = ranks[order], np.zeros(len(y))
        for start, stop, part in self.parts:
            run = slice(*np.searchsorted(ranks, [start, stop]))
            if run.start < run.stop:
                logs[order[run]] += part(ranks[run], [values[order[run]] for values in parents])
        return logs


def _level_ranks(pair: Pair) -> Ints:
    """Order levels along the number that tells them apart best, which makes the choices simple.

    Levels without rows get -1, as does a last entry that stands for any other level.
    """
    counts = np.bincount(pair.y, minlength=pair.y.max() + 2)
    seen = np.flatnonzero(counts)
    best = np.zeros(len(seen))
    for parent in pair.parents:
        if not parent.is_categorical and len(seen) > 2:
            profile = Profile.of(parent.values)
            standard = np.nan_to_num((parent.values - profile.center) / profile.scale)
            means = np.bincount(pair.y, standard)[seen] / counts[seen]
            best = max(best, means, key=lambda each: counts[seen] @ each**2)
    ranks = np.full(len(counts), -1)
    ranks[seen[np.argsort(best, kind="stable")]] = np.arange(len(seen))
    return ranks


def _is_rule_broken(pair: Pair, choice: _Choice) -> bool:
    """Whether new rows make choices that the old mechanism rules out."""
    old, new = choice.chances(pair.y, pair.values)
    if (
        pair.new_mean((old < _NEAR_LEAST * choice.least) & (new > _FAR_LIKELIER * old))
        > _IMPOSSIBLE_SHARE
    ):
        return True
    share = np.mean(pair.y[~pair.is_new] >= choice.cut)
    loss = -np.log(np.minimum(old[~pair.is_new], 1)).mean()
    is_rule = loss < _DETERMINED * (entr(share) + entr(1 - share))
    return bool(is_rule and pair.new_mean(np.log(new / old)) > loss)


def _fit_choice(pair: Pair, cut: int, boost: bool) -> RatioEstimate:
    some = pair.thinned(MODEL_ROWS)
    chance = contrast_chances(some.with_child((some.y >= cut).astype(float)), boost)
    choice = _Choice(cut, chance, 0.5 / some.sizes[0])
    # A term that was picked for its fit has found about twice what one fixed in advance would.
    bias = some.chance(max(0, 2 * chance.n_differences - 1))
    return RatioEstimate(choice, bias, _is_rule_broken(some, choice))


def _fit_tree(pair: Pair) -> RatioEstimate:
    """Halve the levels again and again; a run with too few rows to model is counted."""
    ranks = _level_ranks(pair)
    pending = [(0, int(ranks.max()) + 1, pair.with_child(ranks[pair.y]))]
    total, parts, bias, unshown = pair.rows.weights[pair.is_new].sum(), [], 0.0, 0.0
    while pending:
        start, stop, run = pending.pop()
        if stop - start < 2 or not min(run.counts):
            continue
        share = run.rows.weights[run.is_new].sum() / total
        counts = np.bincount(run.y - start)
        middle = even_cut(counts)
        rarer, cut = min(counts[:middle].sum(), counts[middle:].sum()), start + middle
        if rarer < _MIN_SIDE_ROWS or min(run.counts) < _MIN_SAMPLE_ROWS:
            estimate = fit_counts(run, None, 0.0)._replace(lower_bound=False)
        else:
            estimate = _fit_choice(run, cut, share > _LARGE_SHARE)
            pending += [(start, cut, run.take(run.y < cut)), (cut, stop, run.take(run.y >= cut))]
        parts.append((start, stop, estimate.log_ratio))
        bias += share * estimate.bias
        unshown += share * estimate.lower_bound
    return RatioEstimate(_TreeRatio(ranks, parts), bias, bool(unshown > _LARGE_SHARE))


def fit_categories(pair: Pair, slack: float = STRAY_ROWS) -> RatioEstimate:
    """Estimate the log ratio of a child that holds codes of levels."""
    if not pair.parents:
        return fit_counts(pair, None, slack)
    cells = Cells.of(pair.parents, pair.y, always=pair.y.max() >= MANY_LEVELS)
    return _fit_tree(pair) if cells is None else fit_counts(pair, cells, slack)

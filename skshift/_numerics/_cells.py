"""The combinations of categorical parents, where rows are plentiful enough to count in each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skshift._data import Column, Floats, Ints, Parents, two_values

#: Bounds on the memory of the look-up table, and of the replicates' counts.
_MAX_COMBINATIONS, _MAX_CELLS = 1_000_000, 12_000
#: Rows are counted in cells unless more than this share lies in cells of fewer rows than this.
#: Counting has no bias but thin cells are noise, which a regression would pool away.
MAX_THIN_SHARE, FULL_CELL = 0.03, 5


@dataclass(frozen=True, eq=False)
class Cells:
    """Maps parents to the cells that hold rows. An empty combination borrows a similar cell.

    A number with at most two values counts as a category, split at its entry in ``cuts``.
    """

    cuts: tuple[float | None, ...]
    sizes: tuple[int, ...]
    lookup: Ints
    n_cells: int

    @classmethod
    def of(cls, parents: Sequence[Column], y: Floats, always: bool = False) -> "Cells | None":
        """Return None if a parent is continuous or, unless ``always``, cells are too thin."""
        cuts = tuple(None if parent.is_categorical else _cut(parent.values) for parent in parents)
        sizes = tuple(parent.n_levels + 1 if parent.is_categorical else 3 for parent in parents)
        if any(cut is not None and np.isnan(cut) for cut in cuts):
            return None
        if np.prod(sizes, dtype=float) > _MAX_COMBINATIONS:
            return None
        codes = _codes(cuts, sizes, [parent.values for parent in parents])
        combination = np.broadcast_to(_combine(codes, sizes), y.shape)
        counts = np.bincount(combination, minlength=int(np.prod(sizes)))
        seen = np.flatnonzero(counts)
        thin = len(seen) > 1 and counts[counts < FULL_CELL].sum() > MAX_THIN_SHARE * len(y)
        if len(seen) > _MAX_CELLS or (thin and not always):
            return None
        lookup: Ints = np.zeros(len(counts), dtype=np.intp)
        if parents:
            means = np.bincount(combination, y - y.mean())[seen] / counts[seen]
            lookup = _nearest(
                _additive(sizes, seen, means, counts[seen]), seen, means, counts[seen]
            )
        lookup[seen] = np.arange(len(seen))
        return cls(cuts, sizes, lookup, len(seen))

    def __call__(self, parents: Parents) -> Ints:
        if not parents:
            return np.zeros((1, 1), dtype=np.intp)
        return self.lookup[_combine(_codes(self.cuts, self.sizes, parents), self.sizes)]

    def of_rows(self, parents: Sequence[Column], n_rows: int) -> Ints:
        return self.of_values([parent.values for parent in parents], n_rows)

    def of_values(self, parents: Parents, n_rows: int) -> Ints:
        return np.broadcast_to(self([values[None] for values in parents])[0], n_rows)


def _cut(values: Floats) -> float:
    """The midpoint of a number with two values; NaN for any other."""
    ends = two_values(values)
    return np.nan if ends is None else float(np.nan_to_num(ends[0] + (ends[1] - ends[0]) / 2))


def _codes(cuts: Sequence[float | None], sizes: Sequence[int], parents: Parents) -> list[Ints]:
    """The last code of each parent stands for an unseen level, or a missing number."""
    return [
        np.where(np.isnan(x), 2, x > cut) if cut is not None else np.where(x < 0, size - 1, x)
        for cut, size, x in zip(cuts, sizes, parents, strict=True)
    ]


def _combine(codes: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    combination = np.zeros(1, dtype=np.intp)
    for code, size in zip(codes, sizes, strict=True):
        combination = combination * size + code
    return combination


def _additive(sizes: Sequence[int], seen: Ints, means: Floats, counts: Ints) -> Floats:
    """Each combination's mean as the sum of its levels' effects, by backfitting."""
    codes = np.unravel_index(seen, sizes)
    effects, left = [np.zeros(size) for size in sizes], means.copy()
    for _ in range(4):
        for effect, code in zip(effects, codes, strict=True):
            totals = np.bincount(code, counts, len(effect))
            change = np.bincount(code, counts * left, len(effect)) / np.maximum(totals, 1)
            effect += change
            left -= change[code]
    return np.sum(np.meshgrid(*effects, indexing="ij"), axis=0).ravel()


def _nearest(wanted: Floats, seen: Ints, means: Floats, counts: Ints) -> Ints:
    donors = np.flatnonzero(counts >= min(FULL_CELL, counts.max()))
    donors = donors[np.argsort(means[donors], kind="stable")]
    return donors[np.searchsorted((means[donors][1:] + means[donors][:-1]) / 2, wanted)]

"""Mechanisms of categories: counted in cells, split in two again and again, or a user's."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from skshift._causal._base import Mechanism
from skshift._data import N_FOLDS, Column, Floats, Ints, Parents
from skshift._learners import Classifier, Formula, Predictor, fit_probability
from skshift._numerics import Cells, FoldedRows, chunks, even_cut

#: Chances that are computed at a time, which bounds memory.
_CHUNK_VALUES = 2_000_000
#: A child with more levels is counted even in thin cells of its parents. A tree would need one
#: fit for each level, most of them on a handful of rows.
MANY_LEVELS = 32


class CategoricalMechanism(Mechanism):
    """A mechanism whose values are codes of levels."""

    jumps = True
    n_levels: int

    @abstractmethod
    def probabilities(self, parents: Parents, n_replicates: int = 1) -> Floats:
        """Return an array of shape (levels, replicates, draws)."""

    def cumulative(self, parents: Parents, n_replicates: int) -> Floats:
        """The chance of each level or one before it."""
        return np.cumsum(self.probabilities(parents, n_replicates), axis=0)

    def _pieces(self, parents: Parents, n_replicates: int) -> list[slice]:
        return chunks(parents[0].shape[1], _CHUNK_VALUES // (self.n_levels * n_replicates))

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Ints:
        codes = []
        for piece in self._pieces(parents, n_replicates):
            edges = self.cumulative([x[:, piece] for x in parents], n_replicates)
            at = u[:, piece] if u.shape[1] > 1 else u
            code = np.zeros(np.broadcast_shapes(edges.shape[1:], at.shape), dtype=np.intp)
            for below in edges[:-1]:
                code += below <= at
            codes.append(code)
        return np.hstack(codes)

    def level_sums(self, parents: Parents, n_replicates: int, values: Floats) -> Floats:
        """Average each row of ``values``, which has one column a level."""
        pieces = self._pieces(parents, n_replicates)
        chances = (self.probabilities([x[:, p] for x in parents], n_replicates) for p in pieces)
        return np.concatenate([np.tensordot(values, piece, 1) for piece in chances], axis=2)

    def expect(
        self, parents: Parents, n_replicates: int = 1, numbers: Floats | None = None
    ) -> tuple[Floats, Floats | None]:
        assert numbers is not None
        present = ~np.isnan(numbers)
        if present.all():
            return self.level_sums(parents, n_replicates, numbers[None])[0], None
        both = np.array([np.nan_to_num(numbers), present])
        total, chance = self.level_sums(parents, n_replicates, both)
        return total / np.maximum(chance, 1e-300), chance


class Frequencies(CategoricalMechanism):
    """The exact frequency of each level in each cell of the parents."""

    cost = 40.0
    repeats_rows = True

    def __init__(
        self, child: Column, parents: Sequence[Column], rows: FoldedRows, cells: Cells
    ) -> None:
        self.n_levels, self._cells = child.n_levels, cells
        keys = cells.of_rows(parents, len(rows)) * self.n_levels + child.values
        pairs, pair = np.unique(keys, return_inverse=True)
        cell, self._level = np.divmod(pairs, self.n_levels)
        self._cell = cell
        self._starts = np.searchsorted(cell, np.arange(cells.n_cells))
        counts = rows.replicate_sums(pair, len(pairs))
        self._shares = counts / np.add.reduceat(counts, self._starts, axis=1)[:, cell]
        # Cell c of replicate r covers [k, k + 1) with k = r * n_cells + c, so one search draws.
        self._ends = np.cumsum(self._shares).reshape(N_FOLDS, -1)
        last = np.append(self._starts[1:], len(pairs)) - 1
        self._ends[:, last] = np.rint(self._ends[:, last])

    def draw(self, parents: Parents, u: Floats, n_replicates: int = 1) -> Ints:
        first = self._cells.n_cells * np.arange(n_replicates)[:, None] + self._cells(parents)
        found = np.searchsorted(self._ends[:n_replicates].ravel(), first + u, "right")
        return self._level.take(found, mode="wrap")

    def probabilities(self, parents: Parents, n_replicates: int = 1) -> Floats:
        cells, inverse = self._cells(parents), None
        wanted = np.arange(self._cells.n_cells)
        if cells.size < len(wanted):
            wanted, inverse = np.unique(cells, return_inverse=True)
        kept = np.isin(self._cell, wanted)
        table = np.zeros((self.n_levels, n_replicates, len(wanted)))
        columns = np.searchsorted(wanted, self._cell[kept])
        table[self._level[kept], :, columns] = self._shares[:n_replicates, kept].T
        places = cells if inverse is None else inverse.reshape(cells.shape)
        return table[:, np.arange(n_replicates)[:, None], places]

    def level_sums(self, parents: Parents, n_replicates: int, values: Floats) -> Floats:
        terms = values[:, None, self._level] * self._shares[:n_replicates]
        by_cell = np.add.reduceat(terms, self._starts, axis=2)
        return np.take_along_axis(by_cell, self._cells(parents)[None], axis=2)


class Splits(CategoricalMechanism):
    """A tree of two-way choices between runs of levels, each fitted by the default ladder.

    A row takes part in about log2(levels) fits, so many levels stay affordable.
    """

    def __init__(
        self, child: Column, parents: Sequence[Column], rows: FoldedRows, boost: bool
    ) -> None:
        self.n_levels = child.n_levels
        counts = np.bincount(child.values)
        self._first = int(np.flatnonzero(counts)[0])
        self._choices: list[tuple[int, int, Predictor]] = []
        pending = [np.flatnonzero(counts)]
        while pending:
            levels = pending.pop()
            if len(levels) < 2:
                continue
            cut = even_cut(counts[levels])
            inside = np.flatnonzero((child.values >= levels[0]) & (child.values <= levels[-1]))
            upper = (child.values[inside] >= levels[cut]).astype(float)
            fit = fit_probability(
                [p.take(inside) for p in parents], upper, rows.take(inside), boost
            )
            self._choices.append((levels[0], levels[cut], fit.predictor))
            pending += [levels[:cut], levels[cut:]]
        self.cost = 5.0 + sum(15.0 + choice.cost for _, _, choice in self._choices)

    def probabilities(self, parents: Parents, n_replicates: int = 1) -> Floats:
        chances = np.zeros((self.n_levels, n_replicates, parents[0].shape[1]))
        chances[self._first] = 1.0
        # Until a run is split, its first level holds the chance of the whole run.
        for lower, upper, choice in self._choices:
            chances[upper] = chances[lower] * choice.predict(parents, n_replicates)
            chances[lower] -= chances[upper]
        return chances


class Learned(CategoricalMechanism):
    """A user's classifier. Its replicates move as those of the default mechanism do."""

    def __init__(self, classifier: Classifier, stand_in: CategoricalMechanism) -> None:
        self._classifier, self._stand_in = classifier, stand_in
        self.n_levels, self.cost = stand_in.n_levels, classifier.cost + stand_in.cost

    def probabilities(self, parents: Parents, n_replicates: int = 1) -> Floats:
        chances = self._classifier.probabilities(parents)
        if n_replicates == 1:
            return chances
        shape = np.broadcast_shapes(*(x.shape for x in parents))
        flat = [x.reshape(1, -1) for x in np.broadcast_arrays(*parents)]
        unmoved = self._stand_in.probabilities(flat).reshape(-1, *shape)
        moved = np.maximum(
            chances + self._stand_in.probabilities(parents, n_replicates) - unmoved, 0
        )
        return moved / moved.sum(axis=0)


class Ruled(CategoricalMechanism):
    """A known rule for the level, and how often the rows depart from it."""

    def __init__(
        self, formula: Formula, child: Column, parents: Sequence[Column], rows: FoldedRows
    ) -> None:
        self._formula, self.n_levels = formula, child.n_levels
        ruled = [child.with_values(formula.predict([parent.values for parent in parents]))]
        cells = Cells.of(ruled, child.values, always=True)
        assert cells is not None
        self._given_rule = Frequencies(child, ruled, rows, cells)
        self._exact = bool((ruled[0].values == child.values).all())
        self.cost = formula.cost + self._given_rule.cost

    def probabilities(self, parents: Parents, n_replicates: int = 1) -> Floats:
        ruled = self._formula.predict(parents)
        chances = self._given_rule.probabilities([ruled], n_replicates)
        if self._exact:
            # An exact rule also holds for a level that it never gave in these rows.
            chances = np.where(
                ruled >= 0, ruled == np.arange(self.n_levels)[:, None, None], chances
            )
        return chances


def fit_categorical(
    child: Column,
    parents: Sequence[Column],
    rows: FoldedRows,
    classifier: Any = None,
    counted: bool = True,
) -> CategoricalMechanism:
    """Count where the parents' cells are full enough, else model; or use the user's classifier."""
    cells = Cells.of(parents, child.values, child.n_levels > MANY_LEVELS) if counted else None
    default: CategoricalMechanism
    if cells is None:
        default = Splits(child, parents, rows, boost=classifier is None)
    else:
        default = Frequencies(child, parents, rows, cells)
    if classifier is None or not parents:
        return default
    return Learned(Classifier(classifier, child, parents, rows), default)

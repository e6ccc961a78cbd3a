"""The rows of both samples, with everything about them that does not depend on a question."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._comparison._learners import LearnerChoice
from skshift._data import N_FOLDS, Column, Floats, Ints, Name, Names, Samples, independent_units
from skshift._numerics import (
    FoldedRows,
    FoldLayout,
    assign_folds,
    balanced_weights,
    folds_of_blocks,
    time_blocks,
)
from skshift.graph import CausalGraph

#: A fit costs its rows plus as much as the first number more. Below the second in all, starting
#: local processes takes longer than the work. Neither changes a result.
_FIXED_ROWS, _SMALL_ROWS = 3_000, 150_000


@dataclass(frozen=True)
class Factorisation:
    """A node's columns, and the columns that they are conditioned on."""

    members: Names
    given: Names

    def chain(self) -> list[tuple[Name, Names]]:
        """Each member with its parents: what is given, and the members before it."""
        return [(name, (*self.given, *self.members[:k])) for k, name in enumerate(self.members)]

    def conditionals(self) -> list[tuple[Names, Names]]:
        """The columns that are drawn together, with their parents. A root is drawn whole."""
        if not self.given:
            return [(self.members, ())]
        return [((name,), parents) for name, parents in self.chain()]


@dataclass(frozen=True, eq=False)
class BlockFolds:
    """The fields of a ``Study`` that change where blocks of time are its folds."""

    folds: Ints
    by_fold: Ints
    layout: FoldLayout
    blocks: Ints


@dataclass(frozen=True, eq=False)
class Study:
    """Columns, sampling design, folds and learners.

    ``precedence`` orders the columns by their own first values. Whatever needs an arbitrary order
    uses it, so that results depend neither on names nor on how the graph or table was written.
    ``blocks`` is each row's block of time where those are the folds, and else None. Such a
    study has the ``origin`` that it was made from, so that workers need its columns only once.
    """

    columns: Mapping[Name, Column]
    samples: Samples
    learners: LearnerChoice
    seed: int
    folds: Ints
    by_fold: Ints
    precedence: Mapping[Name, int]
    layout: FoldLayout
    blocks: Ints | None = None
    origin: "tuple[Study, BlockFolds] | None" = None

    @classmethod
    def of(
        cls,
        columns: Mapping[Name, Column],
        samples: Samples,
        graph: CausalGraph,
        learners: LearnerChoice,
        seed: int,
    ) -> "Study":
        patterns = {
            n: np.argsort(c.values[:32], kind="stable").tolist() for n, c in columns.items()
        }
        precedence = {name: k for k, name in enumerate(sorted(columns, key=patterns.__getitem__))}
        # A copy, so that later edits of the user's table do not reach mechanisms fitted on demand.
        own = {name: column.with_values(column.values.copy()) for name, column in columns.items()}
        for node in reversed(graph.nodes):
            children = [child for child in graph.children(node) if child in own]
            if node in own and children:
                last = max(children, key=lambda c: (len(graph.ancestors(c)), precedence[c]))
                own[node] = _order_levels(own[node], own[last])
        by_row = (*(column.values for column in own.values()), samples.weights)
        halves = ((values[~samples.is_new], values[samples.is_new]) for values in by_row)
        copies = all(np.array_equal(*pair, equal_nan=True) for pair in halves)
        samples = replace(samples, order=None) if copies else samples
        folds = assign_folds(samples, seed, copies)
        n_filled = min(
            np.count_nonzero(np.bincount(folds[s])) for s in (~samples.is_new, samples.is_new)
        )
        by_fold = np.argsort(folds, kind="stable")
        return cls(
            own, samples, learners, seed, folds, by_fold, precedence, FoldLayout(int(n_filled))
        )

    def in_blocks(self) -> "Study":
        """The same study with blocks of time as its folds."""
        order = self.samples.order
        assert order is not None
        blocks = time_blocks(order, balanced_weights(self.samples), N_FOLDS)
        folds, layout = folds_of_blocks(blocks, order.n_stretches)
        # Within a fold the rows are shuffled, since every kth row may follow a daily cycle.
        shuffled = np.random.default_rng(self.seed).permutation(self.n_rows)
        by_fold = shuffled[np.argsort(folds[shuffled], kind="stable")]
        return self.refolded(BlockFolds(folds, by_fold, layout, blocks))

    def refolded(self, folds: BlockFolds) -> "Study":
        return replace(self, **vars(folds), origin=(self, folds))

    def units(self) -> tuple[Ints, Ints]:
        """As ``independent_units``, where blocks of time take the place of groups.

        Parts of counted rows are not independent of each other, but their folds are.
        """
        groups = self.samples.groups if self.blocks is None else self.blocks
        if groups is None and self.samples.counts is not None:
            groups = self.folds + N_FOLDS * self.samples.is_new.astype(np.intp)
        return independent_units(replace(self.samples, groups=groups))

    @property
    def n_rows(self) -> int:
        return len(self.folds)

    @property
    def sizes(self) -> tuple[int, int]:
        n_new = int(np.count_nonzero(self.samples.is_new[self.by_fold]))
        return len(self.by_fold) - n_new, n_new

    def is_small(self, n_nodes: int) -> bool:
        """Whether work on this many nodes is too brief to hand to other processes."""
        return self.learners.all_default and n_nodes * (self.n_rows + _FIXED_ROWS) < _SMALL_ROWS

    def ordered(self, names: Iterable[Name]) -> Names:
        return tuple(sorted(names, key=self.precedence.__getitem__))

    def factorisation(self, graph: CausalGraph, node: Name) -> Factorisation:
        given = (name for parent in graph.parents(node) for name in graph.members(parent))
        return Factorisation(self.ordered(graph.members(node)), self.ordered(given))

    def factorisations(
        self, graphs: Sequence[CausalGraph], nodes: Iterable[Name]
    ) -> dict[Name, list[Factorisation]]:
        return {node: [self.factorisation(graph, node) for graph in graphs] for node in nodes}

    def ancestry(self, graph: CausalGraph, names: Iterable[Name]) -> list[Name]:
        """The nodes that these columns depend on, their own included, causes first."""
        wanted = set(names)
        owners = [node for node in graph.nodes if wanted.intersection(graph.members(node))]
        nodes = {*owners, *(above for node in owners for above in graph.ancestors(node))}

        def place(node: Name) -> tuple[int, int]:
            return len(graph.ancestors(node)), min(self.precedence[n] for n in graph.members(node))

        return sorted(nodes, key=place)

    def index(self, sample: int | None) -> Ints:
        """The rows of the old (0) or new (1) sample, or of both (None), sorted by fold."""
        if sample is None:
            return self.by_fold
        return self.by_fold[self.samples.is_new[self.by_fold] == sample]

    def rows(self, index: Ints) -> FoldedRows:
        counts = None if self.samples.counts is None else self.samples.counts[index]
        return FoldedRows(self.samples.weights[index], self.folds[index], self.seed, counts)

    def take(self, names: Iterable[Name], index: Ints | slice) -> list[Column]:
        return [self.columns[name].take(index) for name in names]

    def reweighted(self, factors: Floats, seed: int) -> "Study":
        """The same study with its weights multiplied; rows with a factor of 0 are left out."""
        samples = replace(self.samples, weights=self.samples.weights * factors)
        by_fold = self.by_fold[factors[self.by_fold] > 0]
        return replace(self, samples=samples, by_fold=by_fold, seed=seed, origin=None)


def _order_levels(column: Column, child: Column) -> Column:
    """Sort levels by their child's mean.

    A draw that tips over to a neighbouring level then changes little downstream, which removes
    most of the simulation noise that categories bring.
    """
    if column.levels is None or column.n_levels < 3:
        return column
    present = ~child.missing
    codes, effect = column.values[present], child.values[present]
    totals = np.bincount(codes, effect - effect[:1], column.n_levels)
    means = totals / np.maximum(np.bincount(codes, minlength=column.n_levels), 1)
    if column.levels[-1] is None:
        means[-1] = np.inf
    order = np.argsort(means, kind="stable")
    levels = tuple(column.levels[code] for code in order)
    return replace(column, values=np.argsort(order)[column.values], levels=levels)

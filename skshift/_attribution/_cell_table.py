"""A game whose mechanisms are all tables of frequencies, so that nothing needs to be drawn.

A *state* s is a combination of the target's ancestors that some row holds. Node n takes its value
with the frequency θ_n(s) that its old or its new table gives it, among the rows in the same cell of
its parents. The target's table holds the means μ(s) of the statistic's terms. A coalition S has

    P_S(s) = Π_n θ_n(s) / Z,   v(S) = f(Σ_s P_S(s) μ(s)),

where Z makes the P_S(s) add up to 1. It is 1 unless the graph allows states that no row holds. A
cell that one sample lacks takes the other sample's table.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skshift._attribution._game import Roles
from skshift._attribution._question import Question
from skshift._comparison import level_codes
from skshift._data import Bools, Column, Floats, Ints, Name, Samples, few_values, spread_sample
from skshift._measures import Finish, Moments
from skshift._numerics import FULL_CELL, MAX_THIN_SHARE, cells_of, totals_by


def sums_by_sample(codes: Ints, values: Floats) -> Floats:
    """From the states' ``values`` (samples, states) to their sums by code, at each state."""
    return np.array([totals_by(codes, each)[codes] for each in values])


@dataclass(frozen=True, eq=False)
class NodeTable:
    """One node's old and new table. All arrays have one entry a state, and some one a sample too.

    ``cells`` numbers the node's parents, and ``outcomes`` those with its own value. ``source`` is
    the sample whose rows make each table there. ``pooled`` tables are one, made from both samples.
    """

    cells: Ints
    outcomes: Ints
    pooled: bool
    cell_weights: Floats
    source: Ints

    @classmethod
    def of(cls, cells: Ints, outcomes: Ints, weights: Floats, pooled: bool) -> "NodeTable":
        totals = sums_by_sample(cells, weights)
        source = np.where(totals > 0, [[0], [1]], [[1], [0]])
        return cls(cells, outcomes, pooled, totals, source)

    def total(self, sums: Floats) -> Floats:
        """The sums (samples, ...) over the rows that make a sample's table."""
        return np.broadcast_to(sums.sum(axis=0), sums.shape) if self.pooled else sums

    def means(self, sums: Floats) -> Floats:
        """Sums (samples, states) over the weight of their cells, each from its ``source``."""
        means = self.total(sums) / np.maximum(self.total(self.cell_weights), 1e-300)
        return np.take_along_axis(means, self.source, axis=0)


@dataclass(frozen=True, eq=False)
class CellTable:
    """The tables of a game's nodes, of which the target's is the last.

    ``states`` has each row's state, ``weights`` each state's weight in each sample, and
    ``term_sums`` its weighted sums of the rows' ``terms``, as (terms, samples, states). A
    *ledger* is a table of totals, in which every node plays and no test chooses.
    """

    nodes: dict[Name, NodeTable]
    states: Ints
    weights: Floats
    terms: Floats
    finish: Finish
    term_sums: Floats
    is_ledger: bool

    @cached_property
    def chances(self) -> Floats:
        """The θ, as (ancestors, samples, states)."""
        ancestors = list(self.nodes.values())[:-1]
        return np.array([n.means(sums_by_sample(n.outcomes, self.weights)) for n in ancestors])

    @cached_property
    def means(self) -> Floats:
        """The μ, as (samples, terms, states)."""
        node = self.of_target
        return np.stack([node.means(sums_by_sample(node.cells, t)) for t in self.term_sums], axis=1)

    def pooling(self, nodes: Collection[Name]) -> "CellTable":
        """The same, with these nodes' two tables made one as well."""
        tables = {n: replace(t, pooled=t.pooled or n in nodes) for n, t in self.nodes.items()}
        return replace(self, nodes=tables)

    @property
    def of_target(self) -> NodeTable:
        return list(self.nodes.values())[-1]

    @property
    def n_lone_segments(self) -> tuple[int, int]:
        """How many cells of the target's parents only the new sample has, and only the old."""
        table = self.of_target
        new, gone = (len(np.unique(table.cells[each == 0])) for each in table.cell_weights)
        return new, gone

    def state_chances(self, choices: Bools) -> Floats:
        """Π θ for each row of ``choices``, which says which of the nodes take the new table."""
        products = np.ones((len(choices), self.weights.shape[1]))
        for chances, choice in zip(self.chances, choices.T, strict=False):
            products *= chances[1 * choice]
        return products


def _has_cells(column: Column, samples: Samples) -> bool:
    """Whether a column's values recur, by a look at some of them. It only saves time."""
    if column.is_categorical or samples.summary:
        return True
    some = spread_sample(column.values)
    return 2 * len(np.unique(some)) <= len(some)


def _can_count(table: CellTable, samples: Samples, causes: Sequence[Column]) -> bool:
    """Whether the cells hold rows enough that no regression would do better by pooling them.

    Records must lie in cells that both samples fill, and those that one sample lacks must weigh
    less than sampling error. Weighted rows of categories may each be a total, so one fills a cell.
    In a ledger a segment may also appear or vanish. Only cells that chance may have left out of a
    sample count against it, and not even those of a single cause, which has nothing to pool by.
    """
    keys = table.states + table.weights.shape[1] * samples.is_new
    records = 1.0 * np.bincount(keys, samples.counts, table.weights.size).reshape(2, -1)
    mass = table.weights.sum(axis=0) / table.weights.sum()
    by_category = all(few_values(cause) is not None for cause in causes)
    may_be_totals = by_category and (table.is_ledger or samples.weighted)
    is_ledger = by_category and table.is_ledger
    tolerance = MAX_THIN_SHARE if is_ledger else min(MAX_THIN_SHARE, records.sum() ** -0.5)
    for node in table.nodes.values():
        fewer, more = np.sort(sums_by_sample(node.cells, records), axis=0)
        is_lone = fewer == 0
        if is_ledger:
            is_lone &= (more < FULL_CELL) & (len(causes) > 1) & (not samples.calendar)
        if mass @ is_lone > tolerance:
            return False
        if not may_be_totals and mass @ (fewer < FULL_CELL) > MAX_THIN_SHARE:
            return False
    ends = np.repeat([[False], [True]], len(table.nodes), axis=1)
    return bool(table.state_chances(ends).sum(axis=1).min() >= 1 - tolerance)


def tabulate(question: Question, roles: Roles, pooled: Collection[Name]) -> CellTable | None:
    """Count the rows into tables, or return None if the game is not one of tables."""
    study, measure = question.study, question.measure
    samples, target = study.samples, measure.columns[0]
    is_ledger = samples.summary or samples.calendar or question.per is not None
    if list(roles.nodes.values())[-1].members != measure.columns:
        return None
    if not (isinstance(measure, Moments) or samples.summary):
        return None  # only a function of means has row scores, which a summary does without
    causes = [study.columns[name] for node in roles.nodes.values() for name in node.members][:-1]
    if not all(_has_cells(cause, samples) for cause in causes):
        return None
    codes = {cause.name: level_codes(cause) for cause in causes}
    states = cells_of(list(codes.values()), study.n_rows)
    n_states = int(states.max()) + 1
    first = np.zeros(n_states, dtype=np.intp)
    first[states] = np.arange(study.n_rows)

    def by_state(values: Floats) -> Floats:
        keys = states + n_states * samples.is_new
        return totals_by(keys, samples.weights * values, 2 * n_states).reshape(2, -1)

    weights, nodes = by_state(np.ones(())), {}
    for node, factorisation in roles.nodes.items():
        given = [codes[name][first] for name in factorisation.given]
        own = [codes[name][first] for name in factorisation.members if name != target]
        cells, outcomes = cells_of(given, n_states), cells_of(given + own, n_states)
        nodes[node] = NodeTable.of(cells, outcomes, weights, node in pooled)
    terms: Floats = np.ones((1, study.n_rows))
    finish: Finish = measure.finish
    if isinstance(measure, Moments):
        terms, finish, _ = measure.as_means([study.columns[target]], samples)
    term_sums = np.array([by_state(term) for term in terms])
    table = CellTable(nodes, states, weights, terms, finish, term_sums, is_ledger)
    return table if samples.summary or _can_count(table, samples, causes) else None

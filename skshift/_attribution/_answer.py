"""The whole answer to one question, over every orientation of the graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._attribution._attribute import Attribution, attribute
from skshift._attribution._change import change_interval
from skshift._attribution._game import ROW_COUNT, Game, Question
from skshift._attribution._marks import Mark, about
from skshift._attribution._orientations import Orientations, across_orientations
from skshift._attribution._rows import RowContributions
from skshift._attribution._settings import Settings
from skshift._attribution._totals import count_pvalue
from skshift._comparison import Library, Tests
from skshift._data import Column, Floats, Name, require_columns
from skshift._measures import Moments
from skshift.graph import CausalGraph
from skshift.statistics import Statistic

OTHER_COLUMNS = "(other columns)"


def choose_target(target: Name | None, graph: CausalGraph | None, names: Sequence[Name]) -> Name:
    """The named column; else the graph's only sink, or without a graph the last column."""
    if target is not None:
        require_columns([target], names, "`target`")
        return names[list(names).index(target)]
    if graph is None:
        return names[-1]
    sinks = [name for sink in graph.sinks for name in graph.members(sink)]
    if len(sinks) > 1:
        raise ValueError(f"The graph ends in {sinks}, so name the one to explain in `target`.")
    return sinks[0]


def default_graph(target: Name, names: Sequence[Name]) -> CausalGraph:
    """All other columns as one block, and the target given them."""
    others = [name for name in names if name != target]
    if not others:
        return CausalGraph(nodes=[target])
    return CausalGraph([(OTHER_COLUMNS, target)], blocks={OTHER_COLUMNS: others})


@dataclass(frozen=True, eq=False)
class Answer:
    """The table by node, the statistic of the raw samples, and each orientation's attribution."""

    table: pd.DataFrame
    observed: tuple[float, float]
    change_interval: tuple[float, float]
    marks: list[Mark]
    orientations: Orientations | None
    statistic: Statistic
    settings: Settings
    graphs: list[CausalGraph]
    attributions: list[Attribution]

    @property
    def row_count_pvalue(self) -> float:
        return count_pvalue(self.attributions[0].game.question.study.samples)

    def of_rows(self, columns: Mapping[Name, Column], library: Library) -> Floats:
        """Each node's contribution to each row's target value, averaged over orientations.

        What the rows' check added to an attribution of the mean is spread evenly over the rows.
        """
        study, nodes = library.study, [node for node in self.table.index if node != ROW_COUNT]
        target = study.columns[self.attributions[0].game.question.measure.columns[0]]
        numbers = self.statistic.numbers(target)
        question = Question(study, Moments("mean", target, numbers), "mean")
        total = np.zeros((len(columns[target.name].values), len(nodes)), order="F")
        for fitted in dict.fromkeys(self.attributions):
            game = Game.of(
                question, self.graphs[self.attributions.index(fitted)], fitted.game.mended
            )
            game = replace(game, linear=fitted.game.linear).with_players(set(fitted.game.players))
            share = self.attributions.count(fitted) / len(self.attributions)
            if game.players:
                rows = RowContributions(game, library, numbers, self.settings.max_coalitions)
                total[:, [nodes.index(node) for node in game.players]] += share * rows(columns)
            if fitted.game.question.measure.is_mean:
                total += share * np.array([fitted.added.get(node, 0.0) for node in nodes])
        return total


def answer(
    statistic: Statistic,
    target: Name,
    graph: CausalGraph,
    oriented: tuple[list[CausalGraph], bool],
    tests: Tests,
    library: Library,
    settings: Settings,
) -> Answer:
    """Attribute the change once for each distinct game that the orientations make."""
    study, (graphs, exhaustive) = library.study, oriented
    column = study.columns[target]
    for sample, label in enumerate(study.samples.labels):
        if column.missing[study.samples.is_new == sample].all():
            raise ValueError(f"The target {target!r} is missing in every row of sample {label!r}.")
    question = Question(study, statistic.bind(column, study.columns, study.samples), statistic.name)
    old, new = question.observed.tolist()
    if not np.isfinite([old, new]).all():
        raise ValueError(f"`statistic` is {old} in the old sample and {new} in the new one.")
    solved: dict[object, Attribution] = {}
    attributions = []
    for each in graphs:
        status = tests.table({n: study.factorisation(each, n) for n in each.nodes})["status"]
        game = Game.of(question, each, mended=settings.method == "auto")
        key = tuple((way, status[node]) for node, way in game.nodes.items())
        if key not in solved:
            solved[key] = attribute(game, status, tests, library, settings)
        attributions.append(solved[key])
    nodes = [*graph.nodes, *[ROW_COUNT] * question.measure.is_total]
    index = pd.Index(nodes, name="node", tupleize_cols=False)
    table, orientations = across_orientations(graph, graphs, exhaustive, attributions, index)
    marks = [mark for each in solved.values() for mark in each.marks]
    own = [about(node, marks) for node in nodes]
    table.loc[[bool(found) and found[0].withholds for found in own], ["low", "high"]] = np.nan
    table.insert(3, "extrapolated", [any(m.column is not None for m in found) for found in own])
    table["detail"] = [found[0].text if found else "" for found in own]
    interval = np.nan, np.nan
    if settings.interval is not None and study.n_filled_folds > 1:
        interval = change_interval(question, settings.confidence_level)
    return Answer(
        table, (old, new), interval, marks, orientations, statistic, settings, graphs, attributions
    )

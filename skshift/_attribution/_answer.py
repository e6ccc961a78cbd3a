"""The whole answer to one question, over every orientation of the graph."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._attribution._attribute import Attribution, attribute
from skshift._attribution._change import RowScores, change_interval
from skshift._attribution._game import Roles
from skshift._attribution._marks import Mark, lacks_chance, with_marks
from skshift._attribution._orientations import Orientations, across_orientations
from skshift._attribution._question import Question
from skshift._attribution._settings import Settings
from skshift._attribution._totals import count_pvalue
from skshift._comparison import (
    CHANGED,
    NOT_DETECTED,
    UNTESTABLE,
    DecisionRule,
    Detection,
    FitCache,
    detect_changes,
)
from skshift._numerics import Replicated
from skshift.graph import CausalGraph


@dataclass(frozen=True, eq=False)
class Answer:
    """The table by node, and the ``attributions`` of each of ``graphs`` that it sums up."""

    question: Question
    table: pd.DataFrame
    change_interval: tuple[float, float]
    marks: list[Mark]
    orientations: Orientations | None
    settings: Settings
    graphs: list[CausalGraph]
    attributions: list[Attribution]

    def summary(self, detection: Detection) -> pd.DataFrame:
        """The table with each node's share and test, the largest contribution first."""
        table, [change] = self.table.copy(), np.diff(self.question.observed)
        table.insert(3, "share", table["attribution"] / (change or np.nan) + 0.0)
        found = detection.table.reindex(table.index)
        found = found.fillna({"status": UNTESTABLE, "detail": ""})  # columns that were set aside
        for volume in self.question.volume:
            pvalue = count_pvalue(self.question.study.samples)
            status = CHANGED if pvalue <= detection.rule.alpha else NOT_DETECTED
            status = UNTESTABLE if np.isnan(pvalue) else status
            found.loc[volume, ["status", "pvalue", "detail"]] = status, pvalue, ""
        table.insert(4, "status", found["status"])
        table.insert(5, "pvalue", found["pvalue"])
        pairs = zip(found["detail"], table.pop("detail"), strict=True)
        details = ["; ".join(filter(None, (own * (own not in why), why))) for own, why in pairs]
        table = table.assign(kind=found["kind"], detail=details)
        return table.iloc[np.argsort(-table["attribution"].abs().to_numpy(), kind="stable")]


def observed_interval(
    question: Question, change: Replicated, rows: RowScores, settings: Settings
) -> tuple[float, float]:
    if settings.interval is None or lacks_chance(question.study):
        return np.nan, np.nan
    return change_interval(question, change, rows, settings.confidence_level)


def answer(
    question: Question,
    graph: CausalGraph,
    oriented: tuple[list[CausalGraph], bool],
    rule: DecisionRule,
    cache: FitCache,
    settings: Settings,
) -> Answer:
    """Attribute the change under each orientation, and put the results in one table.

    ``oriented`` holds the directed graphs, and whether they are all that ``graph`` allows.
    """
    study, (graphs, exhaustive) = question.study, oriented
    games = []
    for each in graphs:
        candidates = study.factorisations([each], each.nodes)
        roles = Roles.of(study, each, question.measure.columns)
        games.append((roles, detect_changes(cache, candidates, rule)))

    # Where rows depend on each other in time, blocks of time take the place of random folds.
    in_time = any(detection.depends_in_time(roles.nodes) for roles, detection in games)
    rows = RowScores.of(question, in_time)
    cache = cache.with_folds(in_time or rows.dependence.in_time)
    question = replace(question, study=cache.study)
    change = question.replicate_change()

    # Orientations that agree on the target's ancestors and their statuses make the same game.
    solved: dict[object, Attribution] = {}
    attributions = []
    for roles, detection in games:
        key = tuple((parts, detection.status(node)) for node, parts in roles.nodes.items())
        if key not in solved:
            solved[key] = attribute(question, change, roles, detection, cache, settings)
        attributions.append(solved[key])

    nodes = [*graph.nodes, *question.volume]
    index = pd.Index(nodes, name="node", tupleize_cols=False)
    table, orientations = across_orientations(graph, graphs, exhaustive, attributions, index)
    marks = [mark for each in solved.values() for mark in each.marks]
    interval = observed_interval(question, change, rows, settings)
    table = with_marks(table, marks)
    return Answer(question, table, interval, marks, orientations, settings, graphs, attributions)

"""What is asked: the change in one statistic of one target, and that change in the raw rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._comparison import Study
from skshift._data import Floats, Name, Names, require_columns
from skshift._measures import Measure
from skshift._numerics import MULTIPLIERS, Replicated
from skshift._types import UndefinedStatistic
from skshift.graph import CausalGraph
from skshift.statistics import ModelScore, Statistic

#: The name of the block that holds every column but the target, where there is no graph.
OTHER_COLUMNS = "(other columns)"
#: The further player in a total, unless its rows are totals over some column's units.
ROW_COUNT = "(row count)"
#: Replicates of the raw rows are taken this many values at a time, which bounds memory.
_REPLICATE_VALUES = 2_000_000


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


def _summarise_rows(
    study: Study, measure: Measure, sample: int, multipliers: Floats | None = None
) -> Floats:
    """The summaries of a raw sample, under each row of ``multipliers`` of the folds' weights."""
    index = np.sort(study.index(sample))
    values = [column.values[None] for column in study.take(measure.columns, index)]
    rows = study.rows(index)
    if multipliers is None:
        return measure.summarise(values, rows.weights[None] if (rows.weights != 1).any() else None)
    # A measure takes several weightings as replicates, so a part holds at least two.
    n_parts = min(len(multipliers) // 2, 1 + len(index) * len(multipliers) // _REPLICATE_VALUES)
    parts = np.array_split(multipliers, n_parts)
    return np.vstack([measure.summarise(values, rows.weights * m[:, rows.folds]) for m in parts])


@dataclass(frozen=True, eq=False)
class Question:
    """A statistic's measure and name, with the ``summaries`` (2, k) of the raw samples.

    ``per`` names the column of units, if the target is a rate. ``estimated`` stands in for the new
    sample's statistic, where outcomes were drawn for its rows.
    """

    study: Study
    measure: Measure
    name: str
    summaries: Floats
    per: Name | None = None
    estimated: float | None = None

    @property
    def volume(self) -> Names:
        """The name of a total's further player; nothing for another statistic."""
        return (ROW_COUNT if self.per is None else self.per,) * self.measure.is_total

    @classmethod
    def of(cls, study: Study, measure: Measure, name: str) -> "Question":
        summaries = np.array([_summarise_rows(study, measure, sample)[0] for sample in (0, 1)])
        return cls(study, measure, name, summaries)

    def _finish(self, summaries: Floats) -> Floats:
        values = self.measure.finish(summaries, np.array([False, True]))
        return values * np.array(self.study.samples.totals)[:, None] ** self.measure.is_total

    @property
    def observed(self) -> Floats:
        """The statistic of the raw old and new samples."""
        old, new = self._finish(self.summaries[:, None])[:, 0]
        return np.array([old, new if self.estimated is None else self.estimated])

    def replicate_change(self) -> Replicated:
        """The observed change, and how each replicate of the rows' weights moves it."""
        summaries = [_summarise_rows(self.study, self.measure, k, MULTIPLIERS) for k in (0, 1)]
        changes = np.diff(self._finish(np.array(summaries)), axis=0)
        return replace(Replicated.of_runs(np.array([changes] * 2)), values=np.diff(self.observed))


def ask(study: Study, statistic: Statistic, target: Name, per: Name | None = None) -> Question:
    """Bind a statistic to the rows, and refuse one that has no value in either sample."""
    column = study.columns[target]
    for sample, label in enumerate(study.samples.labels):
        if column.missing[study.samples.is_new == sample].all():
            way_out = (
                " If its values are still to come, and the rule behind them is unchanged, pass "
                f"invariant=[{target!r}] for an estimate."
            )
            raise UndefinedStatistic(
                f"The target {target!r} is missing in every row of sample {label!r}."
                + way_out * sample
            )
    if per is not None and isinstance(statistic, ModelScore):
        raise ValueError("`per` does not go with a ModelScore. Pass its column as sample_weight.")
    measure = statistic.bind(column, study.columns, study.samples)
    question = replace(Question.of(study, measure, statistic.name), per=per)
    old, new = question.observed.tolist()
    if not np.isfinite([old, new]).all():
        raise UndefinedStatistic(
            f"`statistic` is {old} in the old sample and {new} in the new one."
        )
    return question

"""A user's table as the two-sample estimators have read it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from skshift._comparison import (
    DecisionRule,
    FitCache,
    Study,
    Workers,
    amounts_of,
    as_rates,
    read_layout,
)
from skshift._data import Column, Floats, Samples, read_row_weights, read_units
from skshift._types import ColumnLike
from skshift.graph import CausalGraph


@dataclass(frozen=True, eq=False)
class Rate:
    """A target that is a total over the units in the column ``per``, and how fit read it."""

    total: Column
    per: Hashable

    def units(self, frame: pd.DataFrame) -> Floats:
        return read_units(frame, self.per, self.total.name)

    def read(self, frame: pd.DataFrame) -> Floats:
        """The rates of later rows: NaN without units."""
        units = self.units(frame)
        amounts = amounts_of(self.total.read(frame[self.total.name]))
        return amounts / np.where(units > 0, units, np.nan)


@dataclass(frozen=True, eq=False)
class Reading:
    """A user's table as it was read, and the cache of what is fitted on it.

    ``header`` is the table's columns, and ``graph`` is None where none was given. ``time`` says
    in words which order the rows were taken to have. ``units`` are the values of ``per``, until
    the target has become a ``rate``. ``aside`` has the reason why some columns were not read.
    """

    header: pd.Index
    graph: CausalGraph | None
    time: str
    rule: DecisionRule
    cache: FitCache
    units: Floats | None = None
    aside: Mapping[Hashable, str] = field(default_factory=dict)
    rate: Rate | None = None

    @property
    def study(self) -> Study:
        return self.cache.study

    def _of_rows(self, columns: Mapping[Hashable, Column], samples: Samples) -> "Reading":
        graph = self.graph or CausalGraph(nodes=list(columns))
        study = Study.of(columns, samples, graph, self.study.learners, self.study.seed)
        return replace(self, cache=FitCache(study, Workers()))

    def laid_out(self, keys: Sequence[Hashable], last: Hashable) -> "Reading":
        """The same rows, with the design of a summary by ``keys`` if they are one."""
        columns, samples = self.study.columns, self.study.samples
        sized = samples.weighted or self.rate is not None
        found = read_layout([columns[key] for key in keys], columns[last], samples, sized)
        return self if found is samples else self._of_rows(columns, found)

    def as_summary(self) -> "Reading":
        """The same, for weighted rows and no target: the last column takes its place."""
        *keys, last = self.graph.columns if self.graph else self.study.columns
        return self.laid_out(keys, last) if self.study.samples.weighted else self

    def in_rates(
        self, frame: pd.DataFrame, sample_weight: ColumnLike | None
    ) -> tuple[pd.DataFrame, ColumnLike | None]:
        """Later rows with the target as a rate and their weights times the units, if it is one."""
        if self.rate is None:
            return frame, sample_weight
        weights = read_row_weights(frame, sample_weight, None) * self.rate.units(frame)
        frame = frame.copy(deep=False)
        frame[self.rate.total.name] = self.rate.read(frame)
        return frame, weights

    def about(self, target: Hashable, graph: CausalGraph, per: Hashable | None) -> "Reading":
        """The rows as a question about this target takes them."""
        study, reading = self.study, self
        above = (name for node in study.ancestry(graph, [target]) for name in graph.members(node))
        causes = [name for name in above if name != target]
        if self.units is not None:
            rated = self._of_rows(
                *as_rates(study.columns, study.samples, target, causes, self.units)
            )
            reading = replace(rated, units=None, rate=Rate(study.columns[target].schema(), per))
        return reading.laid_out(causes, target)

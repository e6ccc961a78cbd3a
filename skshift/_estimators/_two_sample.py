"""What the detector and the attributor share: reading the table, the graph and later rows."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from skshift._atomic import all_or_nothing
from skshift._comparison import (
    DecisionRule,
    FitCache,
    LearnerChoice,
    Study,
    Workers,
)
from skshift._data import (
    Column,
    Floats,
    Samples,
    as_frame,
    as_names,
    like_input,
    named_columns,
    read_columns,
    read_records,
    read_samples,
    refuse_blind_test,
    require_columns,
    without_time,
)
from skshift._estimators._reading import Reading
from skshift._estimators._transformer import SampleTransformer
from skshift._parallel import spawn_seeds
from skshift._parameters import check_choice, check_count, check_fraction
from skshift._types import (
    ColumnLike,
    Correction,
    Learner,
    MechanismsLike,
    NamesLike,
    SeedLike,
    TableLike,
    TestLike,
    Verbose,
)
from skshift.discovery import learn_from_columns
from skshift.graph import CausalGraph, GraphLike, read_graph


class TwoSampleEstimator(SampleTransformer):
    """The base of the estimators that compare two samples on a graph."""

    _reading: Reading

    @abstractmethod
    def __init__(
        self,
        graph: GraphLike | None,
        domain: Hashable | None,
        reference: Hashable | None,
        time: Hashable | None,
        regressor: Learner | None,
        classifier: Learner | None,
        mechanisms: MechanismsLike | None,
        categorical: NamesLike | None,
        invariant: NamesLike | None,
        test: TestLike,
        alpha: float,
        correction: Correction,
        max_orientations: int,
        n_jobs: int | None,
        random_state: SeedLike,
        verbose: Verbose,
    ) -> None:
        self.graph = graph
        self.domain = domain
        self.reference = reference
        self.time = time
        self.regressor = regressor
        self.classifier = classifier
        self.mechanisms = mechanisms
        self.categorical = categorical
        self.invariant = invariant
        self.test = test
        self.alpha = alpha
        self.correction = correction
        self.max_orientations = max_orientations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        if not callable(self.test):
            check_choice("test", self.test, ("residual", "kci"))
        check_fraction("alpha", self.alpha)
        check_choice("correction", self.correction, ("fdr_bh", "fdr_by", "holm", None))
        check_count("max_orientations", self.max_orientations, 1, 4_096)

    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
        counts: ColumnLike | None = None,
    ) -> Self:
        """Compare the old sample with the new one.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The rows of both samples.
        y : array-like of shape (n_rows,), default=None
            Each row's sample label, unless ``domain`` names a column that holds it.
        sample_weight : array-like of shape (n_rows,) or column name, default=None
            Survey weights. They make rows representative; they do not count repeated rows.
        groups : array-like of shape (n_rows,) or column name, default=None
            Marks rows that are not independent of each other, such as those of one day.
        counts : array-like of shape (n_rows,) or column name, default=None
            How many identical rows each row stands for.

        Returns
        -------
        self
            The fitted estimator.
        """
        with all_or_nothing(self):
            self._fit(self._read(X, y, sample_weight, groups, counts))
        return self

    @abstractmethod
    def _fit(self, given: Reading) -> Self:
        """Answer the estimator's question about the table as it was read."""

    def _categorical(self, graph: CausalGraph | None, names: list[Hashable]) -> list[Hashable]:
        """The columns to read as categories whatever their dtype."""
        return as_names(self.categorical)

    def _denominator(self) -> list[Hashable]:
        """The column of ``per``, if there is one."""
        return []

    def _units(
        self,
        frame: pd.DataFrame,
        graph: CausalGraph | None,
        samples: Samples,
        names: list[Hashable],
    ) -> Floats | None:
        return None

    @property
    def _by_features(self) -> bool:
        return isinstance(self.graph, str) and self.graph == "features"

    def _set_aside(
        self, frame: pd.DataFrame, names: list[Hashable], samples: Samples
    ) -> tuple[list[Hashable], dict[Hashable, str]]:
        """The columns that become nodes without a graph, and why others are named but not read."""
        return without_time(names, self.time, samples.order), {}

    def _read_graph(
        self, frame: pd.DataFrame, design: list[Hashable]
    ) -> tuple[CausalGraph | None, list[Hashable]]:
        """The graph, unless it is to be learned, and the columns to compare.

        Columns that give the ``design`` are nodes only where the graph names them.
        """
        names = [name for name in frame.columns if self.domain is None or name != self.domain]
        keyword = self.graph if isinstance(self.graph, str) else None
        if self.graph is None or keyword in ("features", "learn", "ordered"):
            names = [name for name in names if name not in design]
        if not names:
            raise ValueError("X has no columns to compare, besides the sample label.")
        if self.graph is None or keyword in ("features", "learn"):
            return None, names
        graph = read_graph(self.graph, names)
        wanted = set(graph.columns)
        return graph, [name for name in names if name in wanted]

    def _read(
        self,
        X: TableLike,
        y: ColumnLike | None,
        sample_weight: ColumnLike | None,
        groups: ColumnLike | None,
        counts: ColumnLike | None,
    ) -> Reading:
        """Read the table, the labels and the graph, or learn the graph."""
        self._check_parameters()
        frame = as_frame(X)
        samples = read_samples(frame, y, self.domain, self.reference, sample_weight, groups, counts)
        design = named_columns(frame, sample_weight, groups, counts) + self._denominator()
        graph, names = self._read_graph(frame, design)
        [seed] = spawn_seeds(self.random_state, 1)
        frame, samples, times = read_records(frame, samples, self.time, names, seed)
        refuse_blind_test(self.test, samples)
        names, aside = (names, {}) if graph else self._set_aside(frame, names, samples)
        units = self._units(frame, graph, samples, names)
        columns = read_columns(frame, names, self._categorical(graph, names), samples.is_new, X)
        if isinstance(self.graph, str) and self.graph == "learn":
            test = self.test if isinstance(self.test, str) else "residual"
            graph = learn_from_columns(
                columns, samples, test=test, seed=seed, n_jobs=self.n_jobs, verbose=self.verbose
            )
        rule = DecisionRule(self.test, self.alpha, self.correction, as_names(self.invariant))
        cache = self._new_cache(graph, columns, samples, seed)
        return Reading(frame.columns, graph, times.description, rule, cache, units, aside)

    def _new_cache(
        self,
        graph: CausalGraph | None,
        columns: dict[Hashable, Column],
        samples: Samples,
        seed: int,
    ) -> FitCache:
        structure = graph or CausalGraph(nodes=list(columns))
        learners = LearnerChoice.read(
            self.regressor, self.classifier, self.mechanisms, structure, columns
        )
        return FitCache(Study.of(columns, samples, structure, learners, seed), Workers())

    def _reread(self, reading: Reading, categorical: list[Hashable]) -> Reading:
        """The same rows as a fit would read them with these columns as categories."""
        study = reading.study
        frame = pd.DataFrame({name: column.decode() for name, column in study.columns.items()})
        declared = [name for name in categorical if name in study.columns]
        columns = read_columns(frame, study.columns, declared, study.samples.is_new)
        if all(c.is_categorical == study.columns[n].is_categorical for n, c in columns.items()):
            return reading
        return replace(
            reading, cache=self._new_cache(reading.graph, columns, study.samples, study.seed)
        )

    def _adopt(self, reading: Reading, graph: CausalGraph) -> None:
        """Keep what was read, as the attributes that both estimators have."""
        require_columns(as_names(self.invariant), (*graph.nodes, *reading.aside), "`invariant`")
        validate_data(self, pd.DataFrame(columns=reading.header), skip_check_array=True)
        self._reading, self.graph_, self.labels_ = reading, graph, reading.study.samples.labels
        self.time_ = reading.time

    @property
    def _cache(self) -> FitCache:
        return self._reading.cache.using(Workers(self.n_jobs, self.verbose))

    def _later_columns(self, frame: pd.DataFrame, names: Iterable[Hashable]) -> dict[Any, Column]:
        fitted, rate = self._reading.study.columns, self._reading.rate
        return {
            name: fitted[name].with_values(rate.read(frame))
            if rate is not None and name == rate.total.name
            else fitted[name].read(frame[name])
            for name in names
        }

    def _later_units(self, frame: pd.DataFrame) -> Floats:
        rate = self._reading.rate
        return np.ones(len(frame)) if rate is None else rate.units(frame)

    def _rows_by_nodes(self, values: np.ndarray, X: TableLike) -> Any:
        """Label a result for ``X``, whose columns may have names that those in fit lacked."""
        as_fitted = isinstance(X, pd.DataFrame) and X.columns.isin(self._reading.header).all()
        names = list(self.graph_.nodes) if as_fitted else self._node_names(None)
        return like_input(pd.DataFrame(values, columns=names, copy=False), X)

    def _node_names(self, input_features: Iterable[str] | None) -> np.ndarray:
        names = dict(zip(self._names_in(input_features), self._reading.header, strict=True))
        by_column = {column: name for name, column in names.items()}
        return np.array(
            [by_column.get(node, str(node)) for node in self.graph_.nodes], dtype=object
        )

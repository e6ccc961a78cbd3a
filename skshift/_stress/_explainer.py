"""MeanStressExplainer: its parameters, the order of its steps, and its results."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skshift._atomic import all_or_nothing
from skshift._parallel import spawn_seeds
from skshift._stress import _features as features_of
from skshift._stress import _results as results
from skshift._stress._arguments import FitArguments
from skshift._stress._causes import StressGraph
from skshift._stress._ends import GridEnds
from skshift._stress._features import FeatureTable, flatten_images, index_of
from skshift._stress._groups import ComparedGroups
from skshift._stress._models import Models
from skshift._stress._picture import choose_display, write_report
from skshift._stress._questions import QuestionsMixin
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift._stress._sweeps import sweep_features
from skshift._stress._transformer import WeightsMixin
from skshift._types import (
    ColumnLike,
    FittedModel,
    FoldsLike,
    Learner,
    MetricsLike,
    NamesLike,
    SeedLike,
    TableLike,
    Verbose,
)
from skshift.graph import GraphLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MeanStressExplainer(QuestionsMixin, WeightsMixin, BaseEstimator):
    """Show what a model would predict, and how well, if a feature's mean were different.

    The rows are reweighted, as little as possible in KL divergence, until the feature has the
    wanted mean. No row is altered, and the model is not run again. See :doc:`/stress`.
    The method is that of [1]_, with the weights of [2]_ and standard errors after [3]_.

    Parameters
    ----------
    estimator : estimator or dict, default=None
        The model to explain, or several by name, which are compared with the first. Without one,
        ``y_pred`` is explained; without that, ``y``.
    prefit : bool, default=True
        Whether ``estimator`` is fitted already. If not, curves use cross-validated predictions.
    cv : int, splitter or iterable, default=5
        The folds for ``prefit=False``. A number of folds keeps ``groups`` whole.
    features : list, default=None
        The columns to stress; all by default. A tuple of columns is a joint grid.
    hold : list, default=None
        Columns whose means, or shares, stay as they are while another feature moves.
    categorical : list, default=None
        Further columns to stress level by level. Text, category and boolean columns always are.
    graph : str, pairs, DataFrame, networkx.DiGraph or CausalGraph, default=None
        With a graph, a stress changes one mechanism: the feature's causes stay as they are, and
        its effects follow. A column that the graph leaves out is taken to have no causes.
    by : column name or array-like, default=None
        Groups of rows, which are reported apart and compared under the same scenarios.
    scale : {"value", "rank"}, default="value"
        What is tilted. With ranks, a few extreme rows cannot meet a target alone.
    tail : float, default=0.05
        Tau runs from the ``tail`` quantile (-1) through the mean (0) to ``1 - tail`` (+1).
    n_taus : int, default=41
        The number of targets for each feature or level, and on each axis of a joint grid.
    scoring : str, callable, list or dict, default=None
        Scorers, or metric functions that take ``sample_weight``. None is accuracy or R².
    interval : {"auto", "subsample"} or None, default="auto"
        Closed-form intervals, intervals from 100 subsamples, or none.
    confidence_level : float, default=0.95
        The intervals' coverage.
    n_jobs : int, default=None
        The number of features, or folds, worked on at once.
    random_state : int, RandomState or None, default=0
        Seeds subsamples, and an estimator that is fitted here and has no seed of its own.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    influence_ : pandas.DataFrame
        A row for each ``feature``, ``level``, ``tau`` and output ``label``: ``target``,
        ``achieved``, ``xi``, ``influence``, ``low``, ``high``, ``ess``, ``kl``, ``feasible``,
        ``shift_rows``, and in ``detail`` why an interval is withheld. Several models add the
        column ``model``, and ``by`` adds ``group``.
    performance_ : pandas.DataFrame
        The same with ``metric`` and ``value``. Empty unless there are both ``y`` and predictions.
    differences_ : pandas.DataFrame
        In each scenario, each ``model`` less the first, for each ``label`` and ``metric``: the
        ``difference``, its paired interval, and its ``original`` value. Empty for one model.
    gaps_ : pandas.DataFrame
        The same for each ``group`` less a ``reference`` group. Empty without ``by``.
    overall_ : object
        Has ``influence_``, ``performance_``, ``differences_``, ``ranking_`` and the baselines for
        all rows together, whatever ``by`` is.
    ranking_ : pandas.DataFrame
        By feature, for any ``model`` and ``group``: ``importance``, and each metric's least and
        greatest value.
    baseline_influence_, baseline_performance_ : pandas.Series
        The unstressed values, by any model and group, and by label or metric.
    greater_is_better_ : pandas.Series
        Each metric's direction.
    output_names_ : dict
        What each label's influence is, in words.
    n_missing_ : pandas.Series
        The number of rows that lack each feature. They keep their weight when it is stressed.
    influence_maps_ : dict or None
        For images: by label, each pixel's influence at tau +1 less that at tau -1.
    estimator_ : estimator, dict or None
        ``estimator`` itself or, with ``prefit=False``, a copy fitted on all rows.
    n_features_in_ : int
        The number of columns, or pixels, in ``X``.
    feature_names_in_ : ndarray
        The names of the columns, if all are strings.

    See Also
    --------
    skshift.display.StressCurveDisplay : Draws the curves.

    References
    ----------
    .. [1] Bachoc, Gamboa, Halford, Loubes and Risser (2023). Explaining machine learning models
       using entropic variable projection. Information and Inference 12(3).
    .. [2] Csiszár (1975). I-divergence geometry of probability distributions and minimization
       problems. Annals of Probability 3(1).
    .. [3] Deville and Särndal (1992). Calibration estimators in survey sampling. Journal of the
       American Statistical Association 87(418).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from skshift import MeanStressExplainer
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> stress = MeanStressExplainer(LinearRegression().fit(X, y)).fit(X, y)
    >>> stress.stress({"bmi": 30}).influence.round().item()
    187.0
    """

    def __init__(
        self,
        estimator: FittedModel | Learner | Mapping[Any, FittedModel | Learner] | None = None,
        *,
        prefit: bool = True,
        cv: FoldsLike = 5,
        features: NamesLike = None,
        hold: NamesLike = None,
        categorical: NamesLike = None,
        graph: GraphLike | None = None,
        by: Hashable | ColumnLike = None,
        scale: Literal["value", "rank"] = "value",
        tail: float = 0.05,
        n_taus: int = 41,
        scoring: MetricsLike = None,
        interval: Literal["auto", "subsample"] | None = "auto",
        confidence_level: float = 0.95,
        n_jobs: int | None = None,
        random_state: SeedLike = 0,
        verbose: Verbose = "auto",
    ) -> None:
        self.estimator = estimator
        self.prefit = prefit
        self.cv = cv
        self.features = features
        self.hold = hold
        self.categorical = categorical
        self.graph = graph
        self.by = by
        self.scale = scale
        self.tail = tail
        self.n_taus = n_taus
        self.scoring = scoring
        self.interval = interval
        self.confidence_level = confidence_level
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        if not self.prefit and hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        tags.target_tags.required = self.estimator is None or not self.prefit
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_sample")

    def fit(
        self,
        X: TableLike,
        y: TableLike | None = None,
        y_pred: TableLike | Mapping[Any, TableLike] | None = None,
        sample_weight: ColumnLike | None = None,
        groups: ColumnLike | None = None,
    ) -> Self:
        """Stress each feature in turn.

        Parameters
        ----------
        X : DataFrame or array of shape (n, features) or (n, height, width[, channels])
            The rows to reweight, usually a test set.
        y : array-like, default=None
            The true outcomes, which performance needs.
        y_pred : array-like or dict, default=None
            What to explain if there is no estimator: numbers, labels or class probabilities. A
            dict holds those of several models, by name.
        sample_weight : array-like, default=None
            Survey weights, from which every stress starts.
        groups : array-like, default=None
            Marks rows that are not independent of each other, such as those of one customer.
            Intervals allow for that, and ``cv`` is given them.

        Returns
        -------
        self
            The fitted explainer.
        """
        with all_or_nothing(self):
            # 1. Read the rows, the features to move and to hold, their causes, and the groups.
            features_of.check_parameters(self)
            X = features_of.private_copy(X)
            flat, image_shape = flatten_images(X)
            table = FeatureTable.read(flat, self.categorical)
            validate_data(self, table.frame, skip_check_array=True)
            features = features_of.read_features(table, self.features, self.hold)
            data = FitArguments.read(X, len(table.frame), y, sample_weight, groups)
            graph = StressGraph.read(self.graph, list(table.frame), data.outcome_names)
            names = [name for feature in features for name in feature.names]
            graph.require_directed(names)
            schemas, missing = features_of.inspect_columns(table, names + graph.parents(names))
            features_of.check_size(features, schemas, self.n_taus, n_scores=1)
            compared = ComparedGroups.read(self.by, table, data.base)

            # 2. Predict once. Every output and metric is then a function of the rows' weights.
            (seed,) = spawn_seeds(self.random_state, 1)
            models = Models.predict(self, data, y_pred, seed)
            sample = StressSample.of(self, table, data, models, graph, compared, seed)
            features_of.check_size(features, schemas, self.n_taus, len(sample.inputs.scores))

            # 3. For each feature, plan targets, tilt the weights to each, and measure under them.
            sweeps = sweep_features(self, sample, features)
            results.warn_if_unconverged(sweeps)

            # 4. Tabulate, and keep what later questions need.
            self._tabulate(sweeps, sample, image_shape)
            self.n_missing_ = missing.iloc[: len(set(names))]
            self.estimator_ = models.fitted
            self._ends = GridEnds(sweeps, schemas, sample)
            self._sweeps = sweeps
            self._sample = sample
        return self

    def _tabulate(self, sweeps: results.Sweeps, sample: StressSample, image_shape: Any) -> None:
        panel = sample.panel
        long = results.LongTables(sweeps, panel)
        self.overall_ = results.StressTables.of(long, overall=True)
        tables = self.overall_ if sample.groups is None else results.StressTables.of(long, False)
        self.influence_, self.performance_ = tables.influence_, tables.performance_
        self.differences_, self.gaps_ = tables.differences_, long.contrasts("gap")
        self.ranking_ = tables.ranking_
        self.baseline_influence_ = tables.baseline_influence_
        self.baseline_performance_ = tables.baseline_performance_
        directions = {
            panel.entries[at].name: panel.scores[at].greater_is_better
            for at in panel.positions("value", "performance", overall=True)
        }
        metrics = index_of(directions, "metric")
        self.greater_is_better_ = pd.Series(list(directions.values()), metrics, dtype=bool)
        outputs = [explained.outputs for explained in sample.models.explained]
        self.output_names_: dict[Hashable, str] = {}
        for one in outputs:
            self.output_names_ |= {
                x: one.title(x) for x in one.labels if x not in self.output_names_
            }
        labels = outputs[0].labels
        self.influence_maps_ = image_shape and results.image_maps(sweeps, image_shape, labels)

    def summary(self) -> pd.DataFrame:
        """Return ``ranking_`` with each feature's count of missing values.

        Returns
        -------
        pandas.DataFrame
            By feature, most important first. A joint grid counts its columns' missing values.
        """
        check_is_fitted(self)
        missing = self.n_missing_.to_dict()
        moved = (self._sweeps[feature][0].grid.moved for feature in self.ranking_.index)
        return self.ranking_.assign(n_missing=[sum(missing[q.column] for q in m) for m in moved])

    def plot(self, *, ax: Axes | None = None, **options: Any) -> Any:
        """Draw the influence: curves of the most important features, or maps for images.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw.
        **options
            Passed to the display's ``from_estimator``.

        Returns
        -------
        display
            From :mod:`skshift.display`. With only joint grids, their map or their ranking.
        """
        check_is_fitted(self)
        display = choose_display(self._sweeps, has_images=bool(self.influence_maps_))
        return display.from_estimator(self, ax=ax, **options)

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        scenarios: Mapping[Any, StressScenario] | Iterable[StressScenario] | None = None,
        *,
        title: str | None = None,
    ) -> str | None:
        """Write a self-contained page: the answer in words, pictures, tables, and what is unknown.

        Parameters
        ----------
        path : str or path, default=None
            The file to write.
        scenarios : dict or list, default=None
            Results of ``stress``, ``worst_case`` and ``breaking_point``, by their headings. Each
            gets a sentence and sections of its own.
        title : str, default=None
            Replaces the heading.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        check_is_fitted(self)
        return write_report(self, self._sample, path, scenarios, title)

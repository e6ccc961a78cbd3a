"""MeanStressExplainer: its parameters, the order of its steps, and its results."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from skshift._atomic import all_or_nothing
from skshift._data import Floats, as_frame, read_weights
from skshift._parallel import spawn_seeds
from skshift._scoring import respond
from skshift._stress import _features as features_of
from skshift._stress import _results as results
from skshift._stress._arguments import FitArguments, read_outcomes
from skshift._stress._ends import GridEnds
from skshift._stress._features import FeatureTable, flatten_images, index_of
from skshift._stress._picture import choose_display
from skshift._stress._predictions import check_gaps, metrics_of, model_input, predict
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift._stress._sweeps import sweep_again, sweep_features
from skshift._tilting import greatest_factor
from skshift._types import (
    ColumnLike,
    ColumnMaker,
    FittedModel,
    FoldsLike,
    Learner,
    MetricsLike,
    NamesLike,
    RowLike,
    SeedLike,
    TableLike,
    TargetsLike,
)
from skshift.display import write_stress_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _has_estimator(explainer: MeanStressExplainer) -> bool:
    if explainer.estimator is None:
        raise AttributeError("`score` needs an `estimator` to make predictions on new rows.")
    return True


class MeanStressExplainer(TransformerMixin, BaseEstimator):
    """Show what a model would predict, and how well, if a feature's mean were different.

    The rows are reweighted, as little as possible in KL divergence, until the feature has the
    wanted mean. No row is altered, and the model is not run again. See :doc:`/stress`.
    The method is that of [1]_, with the weights of [2]_ and standard errors after [3]_.

    Parameters
    ----------
    estimator : estimator, default=None
        The model to explain. Without one, ``y_pred`` is explained; without that, ``y``.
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
        ``achieved``, ``xi``, ``influence``, ``low``, ``high``, ``ess``, ``kl`` and ``feasible``.
    performance_ : pandas.DataFrame
        The same with ``metric`` and ``value``. Empty unless there are both ``y`` and predictions.
    ranking_ : pandas.DataFrame
        By feature: ``importance``, and each metric's least and greatest value.
    baseline_influence_, baseline_performance_ : pandas.Series
        The unstressed values, by label and by metric.
    greater_is_better_ : pandas.Series
        Each metric's direction.
    output_names_ : dict
        What each label's influence is, in words.
    n_missing_ : pandas.Series
        The number of rows that lack each feature. They keep their weight when it is stressed.
    influence_maps_ : dict or None
        For images: by label, each pixel's influence at tau +1 less that at tau -1.
    estimator_ : estimator or None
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
        estimator: FittedModel | Learner | None = None,
        *,
        prefit: bool = True,
        cv: FoldsLike = 5,
        features: NamesLike = None,
        hold: NamesLike = None,
        categorical: NamesLike = None,
        tail: float = 0.05,
        n_taus: int = 41,
        scoring: MetricsLike = None,
        interval: Literal["auto", "subsample"] | None = "auto",
        confidence_level: float = 0.95,
        n_jobs: int | None = None,
        random_state: SeedLike = 0,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.prefit = prefit
        self.cv = cv
        self.features = features
        self.hold = hold
        self.categorical = categorical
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
        y_pred: TableLike | None = None,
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
        y_pred : array-like, default=None
            What to explain if there is no estimator: numbers, labels or class probabilities.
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
            # 1. Read the rows, and the features to move and to hold.
            features_of.check_parameters(self)
            X = features_of.private_copy(X)
            flat, image_shape = flatten_images(X)
            table = FeatureTable.read(flat, self.categorical)
            validate_data(self, table.frame, skip_check_array=True)
            features = features_of.read_features(table, self.features, self.hold)
            schemas, self.n_missing_ = features_of.inspect_columns(table, features)
            features_of.check_size(features, schemas, self.n_taus, n_scores=1)
            data = FitArguments.read(X, len(table.frame), y, sample_weight, groups)

            # 2. Predict once. Every output and metric is then a function of the rows' weights.
            (seed,) = spawn_seeds(self.random_state, 1)
            explained = predict(self, data, y_pred, seed)
            sample = StressSample.of(
                table, data, explained, self.interval, self.confidence_level, seed
            )
            features_of.check_size(features, schemas, self.n_taus, len(sample.inputs.scores))

            # 3. For each feature, plan targets, tilt the weights to each, and measure under them.
            sweeps = sweep_features(self, sample, features)
            results.warn_if_unconverged(sweeps)

            # 4. Tabulate, and keep what later questions need.
            self._tabulate(sweeps, sample, image_shape)
            self.estimator_ = explained.model
            self._ends = GridEnds(sweeps, schemas, greatest_factor(sample.inputs.base))
            self._sweeps = sweeps
            self._sample = sample
        return self

    def _tabulate(self, sweeps: results.Sweeps, sample: StressSample, image_shape: Any) -> None:
        labels, metrics = sample.outputs.labels, sample.scored
        outputs, scored = slice(len(labels)), slice(len(labels), None)
        baseline = sample.unstressed()
        self.influence_ = results.long_table(sweeps, outputs, labels, "label", "influence")
        self.performance_ = results.long_table(sweeps, scored, metrics, "metric", "value")
        self.ranking_ = results.ranking(sweeps, baseline[outputs], metrics)
        self.baseline_influence_ = pd.Series(baseline[outputs], index_of(labels, "label"))
        self.baseline_performance_ = pd.Series(baseline[scored], index_of(metrics, "metric"))
        directions = [score.greater_is_better for score in sample.inputs.scores[scored]]
        self.greater_is_better_ = pd.Series(directions, index_of(metrics, "metric"), dtype=bool)
        self.output_names_ = {label: sample.outputs.title(label) for label in labels}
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

    def stress(
        self,
        means: TargetsLike | None = None,
        variances: TargetsLike | None = None,
        *,
        hold: NamesLike = None,
        phi: ColumnMaker | None = None,
    ) -> StressScenario:
        """Reweight the fitted rows to meet any number of targets at once.

        Parameters
        ----------
        means : dict, default=None
            Column to mean or, for a categorical column, to ``{level: share}``.
        variances : dict, default=None
            Column to variance. Its mean stays as it is, unless it is in ``means``.
        hold : list, default=None
            Columns whose means, or shares, stay as they are.
        phi : callable, default=None
            A function from the fitted table to a dict or table of new columns, which the other
            arguments can then name. Unnamed ones are called "phi", or "phi0", "phi1" and so on.

        Returns
        -------
        StressScenario
            The weights, influence, performance and diagnostics.

        Raises
        ------
        ValueError
            If no reweighting meets the targets. The message gives the reachable range.
        """
        check_is_fitted(self)
        return self._sample.scenario(means, variances, hold, phi)

    def compare(self, a: RowLike, b: RowLike) -> pd.DataFrame:
        """Compare two rows: the influence with each feature's mean at each row's value.

        Parameters
        ----------
        a, b : Series, dict, one-row DataFrame or array
            The two rows. For a categorical feature, the row's level gets the share 1.

        Returns
        -------
        pandas.DataFrame
            By ``feature`` and ``label``: the ``difference`` (b less a) and, with the suffixes
            ``_a`` and ``_b``, each side's ``value``, ``influence``, interval and diagnostics.
        """
        check_is_fitted(self)
        moved = (one.column for group in self._sweeps.values() for one in group[0].grid.moved)
        return self._sample.compare(a, b, list(dict.fromkeys(moved)))

    def performance(self, scoring: MetricsLike) -> pd.DataFrame:
        """Measure further metrics on the fitted scenarios, without solving or predicting again.

        Parameters
        ----------
        scoring : str, callable, list or dict
            As in the constructor.

        Returns
        -------
        pandas.DataFrame
            A table like ``performance_``.
        """
        check_is_fitted(self)
        sample = self._sample
        metrics = sample.metrics if scoring is None else metrics_of(self, scoring, self.estimator_)
        sweeps = sweep_again(self, sample, self._sweeps, metrics)
        return results.long_table(sweeps, slice(None), list(metrics), "metric", "value")

    def _new_rows(self, X: TableLike) -> pd.DataFrame:
        check_is_fitted(self)
        frame = as_frame(flatten_images(X)[0]).copy(deep=False)
        validate_data(self, frame, reset=False, skip_check_array=True)
        fitted = self._sample.table.frame.columns
        if set(frame.columns) != set(fitted):
            frame.columns = fitted
        return frame

    def transform(self, X: TableLike) -> Floats:
        """Return each row's weight with each feature, or level, at tau -1 and at tau +1.

        Parameters
        ----------
        X : DataFrame or array
            Any rows with the fitted columns.

        Returns
        -------
        ndarray of shape (n_samples, n_scenarios)
            Weights that average 1 on the fitted rows; multiply them by any survey weights. A row
            that lacks the feature has weight 1.
        """
        frame = self._new_rows(X)
        if not get_tags(self).input_tags.allow_nan:
            check_gaps(self.estimator_, X, frame)
        return self._ends.weights(frame)

    def get_feature_names_out(self, input_features: ColumnLike | None = None) -> NDArray[Any]:
        """Name the scenarios of ``transform``, as in ``"age@-1"`` and ``"sex=Male@+1"``.

        Parameters
        ----------
        input_features : list of str, default=None
            The names of the columns, which must be those seen in fit if it saw any.

        Returns
        -------
        ndarray of str
            A name for each scenario.
        """
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        titles = dict(zip(self._sample.table.frame.columns, given, strict=True))
        return np.array(self._ends.names(titles), dtype=object)

    @available_if(_has_estimator)
    def score(self, X: TableLike, y: TableLike, sample_weight: ColumnLike | None = None) -> float:
        """Return the estimator's worst score over the scenarios of ``transform``.

        Parameters
        ----------
        X : DataFrame or array
            The rows to score on.
        y : array-like
            Their outcomes.
        sample_weight : array-like, default=None
            Their survey weights.

        Returns
        -------
        float
            The worst value of the first metric in ``scoring``, negated if it is a loss.
        """
        frame = self._new_rows(X)
        metric = next(iter(self._sample.metrics.values()))
        responses = respond(self.estimator_, model_input(self.estimator_, X), metric.methods)
        score = metric.bind(read_outcomes(y, len(frame)), responses)
        return self._ends.worst(score, frame, read_weights(sample_weight, len(frame)))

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

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write a self-contained page: the answer in words, pictures, tables, and what is unknown.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        check_is_fitted(self)
        inputs = self._sample.inputs
        level = inputs.confidence_level if inputs.interval else None
        write_stress_report(self, path, len(inputs.base), level)

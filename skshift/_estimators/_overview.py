"""What a report says of a fitted attributor besides its table."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skshift._attribution import is_mean_of_rows
from skshift._comparison import Movement, Study, measure_movement
from skshift._data import Floats, Samples, as_names, require_columns, users_table
from skshift._estimators._segment_explainer import SegmentExplainer
from skshift._measures import Measure, Scored
from skshift.statistics import Exceedance, Share, Statistic

#: The most columns that are searched for segments. Time grows with their cube.
_SEARCHED = 8
#: The name under which the explainer is given the rows' times.
_TIME = "(time)"


@dataclass(frozen=True, eq=False)
class Overview:
    """The facts around an attribution.

    Attributes
    ----------
    samples : DataFrame
        By ``"old"`` and ``"new"``: the ``rows``; their ``volume``, which is the sum of their
        weights or of ``per``; the number of ``groups``; and their ``first`` and ``last`` date.
        The last three are missing where there are none.
    is_share : bool
        Whether the statistic is a share of rows.
    better : {-1, 0, 1}
        For a model's score, the direction in which it improves; else 0.
    movements : dict
        How each of the nodes that were asked for moved, as a :class:`Movement`.
    segments : SegmentExplainer or None
        Fitted on up to eight of the graph's columns that are no effects of the target. None if it
        was not asked for, or the statistic is no mean or total of rows.
    """

    samples: pd.DataFrame
    is_share: bool
    better: int
    movements: dict[Hashable, Movement]
    segments: SegmentExplainer | None


def _sample_table(samples: Samples, volumes: tuple[float, float]) -> pd.DataFrame:
    times, found = None if samples.order is None else samples.order.times, []
    for rows, volume in zip((~samples.is_new, samples.is_new), volumes, strict=True):
        ends = [np.nan, np.nan]
        if times is not None and times.are_dates and times.values is not None:
            ends = [times.values[rows].min(), times.values[rows].max()]
        first, last = pd.to_datetime(ends, unit="s")
        size = rows.sum() if samples.counts is None else samples.counts[rows].sum()
        groups = np.nan if samples.groups is None else len(np.unique(samples.groups[rows]))
        found.append((int(size), volume, groups, first, last))
    return pd.DataFrame(found, ["old", "new"], ["rows", "volume", "groups", "first", "last"])


def _outcomes(study: Study, statistic: Statistic, measure: Measure) -> Floats | None:
    """The target's values as the statistic counts them; None for a score or for mere categories."""
    target = study.columns[measure.columns[0]]
    if isinstance(measure, Scored):
        return None
    if not target.is_categorical:
        return target.values
    numbers = statistic.numbers(target) if isinstance(statistic, Share) else target.level_numbers()
    return None if numbers is None else numbers[target.values]


def _segment_columns(attributor: Any) -> list[Hashable]:
    """Categories first, and then the nodes that contribute most."""
    graph, columns, target = attributor.graph_, attributor._given.study.columns, attributor.target_
    sizes = attributor.attributions_.abs()
    is_assumed, left_out = attributor._by_features, {target, *attributor.statistic_.logged}
    nodes = (node for node in graph.nodes if is_assumed or target not in graph.ancestors(node))
    owners = {name: node for node in nodes for name in graph.members(node) if name not in left_out}
    order = sorted(owners, key=lambda n: (not columns[n].is_categorical, -sizes[owners[n]]))
    return order[:_SEARCHED]


def _find_segments(attributor: Any) -> SegmentExplainer | None:
    """Give the explainer the rows as fit read them, with their design."""
    given, question = attributor._given, attributor._answer.question
    samples, by = given.study.samples, _segment_columns(attributor)
    if not by or attributor.is_estimate_ or not is_mean_of_rows(question):
        return None
    columns = given.study.take(dict.fromkeys([*by, *question.measure.columns]), slice(None))
    further = {} if given.units is None else {attributor.per: pd.Series(given.units)}
    time = None if samples.order is None else "auto"
    times = None if samples.order is None else samples.order.times
    if times is not None and (times.are_dates or times.column is not None):
        time, values = _TIME, pd.Series(times.values)
        further[time] = pd.to_datetime(values, unit="s") if times.are_dates else values
    X = users_table(columns, further)
    weights = samples.given_weights
    shared = ("statistic", "per", "confidence_level", "alpha", "n_jobs", "verbose")
    explainer = SegmentExplainer(
        attributor.target_,
        by=by,
        time=time,
        categorical=[column.name for column in columns if column.is_categorical],
        **{name: getattr(attributor, name) for name in shared},
    )
    weights = weights if samples.counts is None else weights / samples.counts
    return explainer.fit(X, samples.is_new, weights, samples.groups, samples.counts)


def overview_of(attributor: Any, nodes: Sequence[Hashable], segments: bool) -> Overview:
    question, detection = attributor._answer.question, attributor.detector_._detection
    study, measure, statistic = question.study, question.measure, attributor.statistic_
    require_columns(nodes, detection.nodes, "`nodes`")
    outcomes, target = _outcomes(study, statistic, measure), study.columns[attributor.target_]
    is_share = isinstance(statistic, Share | Exceedance)
    if measure.is_mean and outcomes is not None:
        is_share = not np.nan_to_num(outcomes * (1 - outcomes)).any()
    movements = {}
    for node in nodes:
        parts, kind = detection.nodes[node], detection.table["kind"][node]
        if attributor._by_features and node != attributor.target_:
            parts = replace(parts, given=())  # a graph that was found says nothing of causes
        movements[node] = measure_movement(study, parts, kind, target, outcomes)
    better = measure.direction(study.columns) if isinstance(measure, Scored) else 0
    samples = _sample_table(attributor._given.study.samples, study.samples.totals)
    return Overview(
        samples, is_share, better, movements, _find_segments(attributor) if segments else None
    )


class Overviews:
    """The attributor's method."""

    def overview(self, nodes: Iterable[Hashable] = (), *, segments: bool = False) -> Overview:
        """Return the facts that a report gives besides the attributions.

        Parameters
        ----------
        nodes : list, default=()
            The nodes whose own movement to measure.
        segments : bool, default=False
            Search the graph's columns for the segments behind the change.

        Returns
        -------
        Overview
            The samples' sizes and dates, how those nodes moved, and the segments.
        """
        check_is_fitted(self)
        return overview_of(self, as_names(nodes), segments)

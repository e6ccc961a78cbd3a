"""What a report says of a fitted attributor besides its table."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skshift._comparison import Movement, Study, measure_movement
from skshift._data import Floats, Samples, require_columns
from skshift._measures import Measure, Scored
from skshift.statistics import Exceedance, Share, Statistic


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
    """

    samples: pd.DataFrame
    is_share: bool
    better: int
    movements: dict[Hashable, Movement]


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


def overview_of(attributor: Any, nodes: Iterable[Hashable]) -> Overview:
    question, detection = attributor._answer.question, attributor.detector_._detection
    study, measure, statistic = question.study, question.measure, attributor.statistic_
    require_columns(nodes, detection.nodes, "`nodes`")
    outcomes, target = _outcomes(study, statistic, measure), study.columns[attributor.target_]
    is_share = isinstance(statistic, Share | Exceedance)
    if measure.is_mean and outcomes is not None:
        is_share = not np.nan_to_num(outcomes * (1 - outcomes)).any()
    movements = {
        node: measure_movement(
            study, detection.nodes[node], detection.table["kind"][node], target, outcomes
        )
        for node in nodes
    }
    better = measure.direction(study.columns) if isinstance(measure, Scored) else 0
    samples = _sample_table(attributor._given.study.samples, study.samples.totals)
    return Overview(samples, is_share, better, movements)

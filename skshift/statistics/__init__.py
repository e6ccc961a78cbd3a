"""What is measured of a target: the statistics whose change can be attributed."""

from skshift.statistics._base import Statistic
from skshift.statistics._model_score import ModelScore
from skshift.statistics._moments import Exceedance, Share
from skshift.statistics._quantile import Quantile
from skshift.statistics._read import StatisticLike, read_statistic

__all__ = [
    "Exceedance",
    "ModelScore",
    "Quantile",
    "Share",
    "Statistic",
    "StatisticLike",
    "read_statistic",
]

"""The two-sample estimators: their parameters, the order of their steps, and their results."""

from skshift._estimators._attributor import DistributionChangeAttributor
from skshift._estimators._detector import MechanismChangeDetector
from skshift._estimators._monitor import MechanismChangeMonitor
from skshift._estimators._segment_explainer import SegmentExplainer

__all__ = [
    "DistributionChangeAttributor",
    "MechanismChangeDetector",
    "MechanismChangeMonitor",
    "SegmentExplainer",
]

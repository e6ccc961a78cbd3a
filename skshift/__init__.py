"""Why did this number change, and what if this mean moved?"""

from skshift._data import stack_samples
from skshift._estimators import (
    DistributionChangeAttributor,
    MechanismChangeDetector,
    MechanismChangeMonitor,
    SegmentExplainer,
)
from skshift._stress import MeanStressExplainer, StressScenario
from skshift.graph import CausalGraph

__all__ = [
    "CausalGraph",
    "DistributionChangeAttributor",
    "MeanStressExplainer",
    "MechanismChangeDetector",
    "MechanismChangeMonitor",
    "SegmentExplainer",
    "StressScenario",
    "stack_samples",
]

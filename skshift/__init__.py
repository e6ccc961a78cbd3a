"""Why did this number change, and what if this mean moved?"""

from skshift._data import stack_samples
from skshift._estimators import DistributionChangeAttributor, MechanismChangeDetector
from skshift._stress import MeanStressExplainer, StressScenario
from skshift.graph import CausalGraph

__all__ = [
    "CausalGraph",
    "DistributionChangeAttributor",
    "MeanStressExplainer",
    "MechanismChangeDetector",
    "StressScenario",
    "stack_samples",
]

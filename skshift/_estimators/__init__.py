"""The two-sample estimators: their parameters, the order of their steps, and their results."""

from skshift._estimators._attributor import DistributionChangeAttributor
from skshift._estimators._detector import MechanismChangeDetector
from skshift._estimators._monitor import MechanismChangeMonitor

__all__ = ["DistributionChangeAttributor", "MechanismChangeDetector", "MechanismChangeMonitor"]

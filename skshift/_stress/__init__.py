"""MeanStressExplainer, with the reading of its inputs and the writing of its results."""

from skshift._stress._explainer import MeanStressExplainer
from skshift._stress._scenario import StressScenario

__all__ = ["MeanStressExplainer", "StressScenario"]

"""Each mechanism's density ratio of new to old, and its conditional KL divergence."""

from skshift._divergence._ratio import Ratio, fit_ratios

__all__ = ["Ratio", "fit_ratios"]

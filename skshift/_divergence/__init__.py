"""Each mechanism's density ratio of new to old, and its conditional KL divergence.

The joint KL(new ‖ old) is the sum over nodes of E_new[log new(x | parents) / old(x | parents)]
(Budhathoki et al., 2021). Each term is the mean, over the new rows, of a fitted log ratio, less the
bias of having been fitted on them. The constants here are checked by benchmarks.divergence.
"""

from skshift._divergence._ratio import Ratio, fit_ratios

__all__ = ["Ratio", "fit_ratios"]

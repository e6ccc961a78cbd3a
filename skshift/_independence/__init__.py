"""Tests of conditional independence and of a mechanism's change.

A mechanism is unchanged if its child Y is independent of the sample label S, given the parents Z.
``compare_mechanism`` (``_mechanism``) goes from rows to a p-value in these steps.

1. ``_comparison`` reads the rows with their weights w and clusters (``_rows``). ``_identity`` takes
   from Y any formula that the user gave or the rows obey.
2. ``_predictors`` turns each parent into curves or indicators, and ``_basis`` joins those in a
   basis B(Z). ``_growth`` fits on it, and adds terms while the residuals call for them.
3. ``_propensity`` fits e = P(S = 1 | Z). ``_comparison`` stops here if the samples barely overlap.
4. ``_residuals`` regresses Y on Z, blind to S. ``_features`` turns the residuals into bounded
   features f, which ``_residual_test`` multiplies by the parents and lays out in blocks. If
   ``_serial`` finds that they persist in time, the test starts again with blocks of time as groups.
5. ``_scores`` projects B out of each f and out of (S − e) / (e (1 − e)), with weights
   v = w e (1 − e). With r and u for what is left of the two, a score is U = Σ v u r.
6. ``_scores`` estimates the covariance V of a block's scores in two ways, and ``_clusters`` in a
   third if there are groups. The least of the statistics U' V⁻¹ U is referred to chi-squared.
7. ``_levels`` tests one by one the levels that are too many for a block, or too rare.
8. ``_simes`` combines all these partial tests in one p-value. ``_correction`` then adjusts the
   p-values of a graph's nodes for their number.

The score is the generalised covariance measure of Shah and Peters (2020), for several features.
``_general`` applies steps 2 and 4 to 8 to any two columns, for discovery. ``_linear`` applies steps
5, 6 and 8 to linear fits, where the samples do not overlap. ``_kernel`` is ``test="kci"``.

Arrays hold one variable in each of their rows, and the table's rows along their last axis. A
*cluster* is what the user calls a group. Literals such as 1e-100 only keep 0 / 0 at 0. Where a
constant's comment names a benchmark, that is where a bad value would show; it does not mean that
the value is the best one.

References
----------
R. D. Shah and J. Peters (2020). The hardness of conditional independence testing and the
generalised covariance measure. Annals of Statistics 48(3).
"""

from skshift._independence._correction import adjust_pvalues
from skshift._independence._general import IndependenceTester
from skshift._independence._identity import deviations
from skshift._independence._linear import compare_linear_fits
from skshift._independence._mechanism import Finding, compare_mechanism

__all__ = [
    "Finding",
    "IndependenceTester",
    "adjust_pvalues",
    "compare_linear_fits",
    "compare_mechanism",
    "deviations",
]

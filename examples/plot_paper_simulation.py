"""
The paper's simulation
======================

Figures 3 and 4 of Budhathoki et al. (2021), with fewer repeats: the error of the attributions as
the shift and the sample grow. As in the paper, every mechanism plays and the simulation is left
unchecked. The default learner is not told that the model is linear.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression
from xgboost import XGBRegressor

from skshift import DistributionChangeAttributor
from skshift.datasets import make_linear_shift
from skshift.exceptions import ExtrapolationWarning

warnings.simplefilter("ignore", ExtrapolationWarning)  # extrapolating is the point here
learners = {"linear": LinearRegression(), "XGBoost": XGBRegressor(), "default": None}


def mean_error(regressor, n_rows, shift):
    errors = []
    for seed in range(6):
        data = make_linear_shift(n_rows, shift=shift, random_state=seed)
        why = DistributionChangeAttributor(
            data.graph,
            regressor=regressor,
            method="simulation",
            players="all",
            interval=None,
            n_draws=1024,
        ).fit(data.X, data.y)
        errors.append((why.attributions_ - data.attributions()).abs().sum())
    return np.mean(errors)


shifts, sizes = [1, 2, 3, 4, 5], [500, 1000, 2000, 4000]
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
for (name, regressor), marker in zip(learners.items(), "osx", strict=True):
    left.plot(shifts, [mean_error(regressor, 1000, s) for s in shifts], marker=marker, label=name)
    right.plot(sizes, [mean_error(regressor, n, None) for n in sizes], marker=marker)
left.set(xlabel="shift λ, at 1,000 rows", ylabel="mean ℓ1 error", yscale="log", title="Figure 3")
right.set(xlabel="rows a sample, with λ from U(1, 5)", title="Figure 4")
_ = left.legend()

"""One conditional mean, by the default ladder or a user's learner, with its replicates."""

from skshift._regression._basis import Parents
from skshift._regression._folds import (
    FAY,
    MULTIPLIERS,
    N_FOLDS,
    Rows,
    assign_folds,
    independent_units,
    resample,
)
from skshift._regression._ladder import (
    Fit,
    Predictor,
    fit_linear,
    fit_mean,
    fit_probability,
    fit_scale,
    is_exact,
)
from skshift._regression._learners import Classifier, Regressor, as_table, check_learner
from skshift._regression._profile import Profile, quantile_bins
from skshift._regression._user_mean import (
    Formula,
    cross_fit_mean,
    cross_fit_probability,
    fit_formula,
    fit_regressor,
)

__all__ = [
    "FAY",
    "MULTIPLIERS",
    "N_FOLDS",
    "Classifier",
    "Fit",
    "Formula",
    "Parents",
    "Predictor",
    "Profile",
    "Regressor",
    "Rows",
    "as_table",
    "assign_folds",
    "check_learner",
    "cross_fit_mean",
    "cross_fit_probability",
    "fit_formula",
    "fit_linear",
    "fit_mean",
    "fit_probability",
    "fit_regressor",
    "fit_scale",
    "independent_units",
    "is_exact",
    "quantile_bins",
    "resample",
]

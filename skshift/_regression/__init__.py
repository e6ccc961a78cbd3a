"""One conditional mean, by the default ladder or a user's learner, with its replicates."""

from skshift._regression._basis import SAMPLE_LABEL, Basis, Factor, Inputs, Parents, Term
from skshift._regression._boosting import structure_remains
from skshift._regression._folds import (
    FAY,
    MULTIPLIERS,
    N_FOLDS,
    Rows,
    assign_folds,
    improves,
    independent_units,
    resample,
)
from skshift._regression._glm import LOG, LOGIT, Glm, Problem, fit_glm
from skshift._regression._identity import Identity, fit_identity
from skshift._regression._ladder import (
    Fit,
    Ladder,
    Predictor,
    fit_linear,
    fit_mean,
    fit_probability,
    fit_scale,
    is_exact,
)
from skshift._regression._learners import Classifier, as_table, check_learner, is_linear_in_outcome
from skshift._regression._profile import Profile, quantile_bins, usual_range
from skshift._regression._rungs import hinges, level_products, squares
from skshift._regression._selection import Selection
from skshift._regression._user_mean import (
    Formula,
    cross_fit_means,
    cross_fit_probability,
    fit_formula,
    fit_mended,
    fit_regressor,
)

__all__ = [
    "FAY",
    "LOG",
    "LOGIT",
    "MULTIPLIERS",
    "N_FOLDS",
    "SAMPLE_LABEL",
    "Basis",
    "Classifier",
    "Factor",
    "Fit",
    "Formula",
    "Glm",
    "Identity",
    "Inputs",
    "Ladder",
    "Parents",
    "Predictor",
    "Problem",
    "Profile",
    "Rows",
    "Selection",
    "Term",
    "as_table",
    "assign_folds",
    "check_learner",
    "cross_fit_means",
    "cross_fit_probability",
    "fit_formula",
    "fit_glm",
    "fit_identity",
    "fit_linear",
    "fit_mean",
    "fit_mended",
    "fit_probability",
    "fit_regressor",
    "fit_scale",
    "hinges",
    "improves",
    "independent_units",
    "is_exact",
    "is_linear_in_outcome",
    "level_products",
    "quantile_bins",
    "resample",
    "squares",
    "structure_remains",
    "usual_range",
]

"""One conditional mean, by the default ladder or a user's learner, with its replicates."""

from skshift._learners._basis import SAMPLE_LABEL, Basis, Factor, Inputs, Term
from skshift._learners._boosting import structure_remains
from skshift._learners._glm import LOG, LOGIT, Glm, Problem, fit_glm, warn_unsettled
from skshift._learners._growth import Growth, offer_splines
from skshift._learners._identities import Identity, Precision, fit_identity
from skshift._learners._ladder import (
    Ladder,
    MeanFit,
    Predictor,
    exact_mean,
    fit_linear,
    fit_mean,
    fit_probability,
    fit_scale,
    is_exact,
    limits_of,
)
from skshift._learners._learners import Classifier, check_learner, is_linear_in_outcome
from skshift._learners._rungs import hinges, level_products, squares
from skshift._learners._user_mean import (
    Formula,
    cross_fit_means,
    cross_fit_probability,
    fit_formula,
    fit_mended,
    fit_regressor,
)

__all__ = [
    "LOG",
    "LOGIT",
    "SAMPLE_LABEL",
    "Basis",
    "Classifier",
    "Factor",
    "Formula",
    "Glm",
    "Growth",
    "Identity",
    "Inputs",
    "Ladder",
    "MeanFit",
    "Precision",
    "Predictor",
    "Problem",
    "Term",
    "check_learner",
    "cross_fit_means",
    "cross_fit_probability",
    "exact_mean",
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
    "is_exact",
    "is_linear_in_outcome",
    "level_products",
    "limits_of",
    "offer_splines",
    "squares",
    "structure_remains",
    "warn_unsettled",
]

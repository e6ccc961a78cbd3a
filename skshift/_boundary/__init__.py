"""Users' estimators: fitting a copy with weights, what is inside a model, the boosters' quirks."""

from skshift._boundary._boosters import booster_of, recorded_names
from skshift._boundary._fitting import (
    fit_copy,
    is_estimator,
    parts_of,
    seeded_clone,
    takes_weights,
    unfitted_copy,
)
from skshift._boundary._wrappers import call, first_step, last_step

__all__ = [
    "booster_of",
    "call",
    "first_step",
    "fit_copy",
    "is_estimator",
    "last_step",
    "parts_of",
    "recorded_names",
    "seeded_clone",
    "takes_weights",
    "unfitted_copy",
]

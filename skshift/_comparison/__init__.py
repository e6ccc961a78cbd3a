"""Two samples on one graph: their rows, which mechanisms changed, and each one's causal model."""

from skshift._comparison._cache import FitCache, Workers
from skshift._comparison._description import (
    MechanismDescription,
    describe_mechanism,
    parents_to_describe,
)
from skshift._comparison._detection import (
    CHANGED,
    INVARIANT,
    NOT_DETECTED,
    UNTESTABLE,
    DecisionRule,
    Detection,
    compare_linearly,
    detect_changes,
)
from skshift._comparison._fits import overlaps
from skshift._comparison._learners import LearnerChoice
from skshift._comparison._models import fit_causal_models
from skshift._comparison._movement import Movement, measure_movement
from skshift._comparison._rates import amounts_of, as_rates
from skshift._comparison._score import fit_users_learners, score_mechanisms
from skshift._comparison._study import Factorisation, Study
from skshift._comparison._summaries import NO_CHANCE, level_codes, read_layout

__all__ = [
    "CHANGED",
    "INVARIANT",
    "NOT_DETECTED",
    "NO_CHANCE",
    "UNTESTABLE",
    "DecisionRule",
    "Detection",
    "Factorisation",
    "FitCache",
    "LearnerChoice",
    "MechanismDescription",
    "Movement",
    "Study",
    "Workers",
    "amounts_of",
    "as_rates",
    "compare_linearly",
    "describe_mechanism",
    "detect_changes",
    "fit_causal_models",
    "fit_users_learners",
    "level_codes",
    "measure_movement",
    "overlaps",
    "parents_to_describe",
    "read_layout",
    "score_mechanisms",
]

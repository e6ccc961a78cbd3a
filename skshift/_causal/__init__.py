"""One sample's causal model: its mechanisms, with their noise, draws and held-out loss."""

from skshift._causal._base import Mechanism, NumericMechanism
from skshift._causal._block import RowBlock
from skshift._causal._categorical import MANY_LEVELS, CategoricalMechanism
from skshift._causal._extended import FurtherInputs, Hint, extended
from skshift._causal._fit import Learners, fit_mechanism
from skshift._causal._model import CausalModel, Conditional, Pending, Relatives
from skshift._causal._numeric import BELOW_ONE
from skshift._causal._score import marginal_loss, row_losses

__all__ = [
    "BELOW_ONE",
    "MANY_LEVELS",
    "CategoricalMechanism",
    "CausalModel",
    "Conditional",
    "FurtherInputs",
    "Hint",
    "Learners",
    "Mechanism",
    "NumericMechanism",
    "Pending",
    "Relatives",
    "RowBlock",
    "extended",
    "fit_mechanism",
    "marginal_loss",
    "row_losses",
]

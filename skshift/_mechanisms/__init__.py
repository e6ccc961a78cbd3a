"""One conditional distribution: its learner, noise, draws and held-out loss."""

from skshift._mechanisms._base import Mechanism, NumericMechanism
from skshift._mechanisms._block import RowBlock
from skshift._mechanisms._categorical import MANY_LEVELS, CategoricalMechanism
from skshift._mechanisms._cells import Cells
from skshift._mechanisms._extended import FurtherInputs, Hint, extended
from skshift._mechanisms._fit import Learners, fit_mechanism
from skshift._mechanisms._score import marginal_loss, row_losses
from skshift._mechanisms._support import Support

__all__ = [
    "MANY_LEVELS",
    "CategoricalMechanism",
    "Cells",
    "FurtherInputs",
    "Hint",
    "Learners",
    "Mechanism",
    "NumericMechanism",
    "RowBlock",
    "Support",
    "extended",
    "fit_mechanism",
    "marginal_loss",
    "row_losses",
]

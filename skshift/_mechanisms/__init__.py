"""One conditional distribution: its learner, noise, draws and held-out loss."""

from skshift._mechanisms._base import Mechanism, NumericMechanism
from skshift._mechanisms._block import RowBlock
from skshift._mechanisms._categorical import CategoricalMechanism
from skshift._mechanisms._cells import Cells
from skshift._mechanisms._fit import Learners, fit_mechanism
from skshift._mechanisms._score import marginal_loss, row_losses
from skshift._mechanisms._support import Support

__all__ = [
    "CategoricalMechanism",
    "Cells",
    "Learners",
    "Mechanism",
    "NumericMechanism",
    "RowBlock",
    "Support",
    "fit_mechanism",
    "marginal_loss",
    "row_losses",
]

"""The simulations of the two papers whose methods the attributor implements."""

from functools import partial
from math import isfinite
from numbers import Real

import numpy as np
from sklearn.utils import check_random_state

from skshift._parameters import check_count
from skshift._shapley import plan_coalitions
from skshift._types import SeedLike
from skshift.datasets._dataset import ShiftDataset, draw_dataset
from skshift.datasets._laws import Law, Normal, Values
from skshift.datasets._model import Equation


def make_linear_shift(
    n_rows: int = 1000,
    *,
    shift: float | None = None,
    n_nodes: int | None = None,
    random_state: SeedLike = 0,
) -> ShiftDataset:
    """Generate independent causes of a sum, some of them shifted.

    The simulation of Budhathoki et al. (2021), "Why did the distribution change?", section 7.1.
    Each node has unit normal noise with a mean from U(-5, 5), and the last is the sum of the
    others and its noise. Each is shifted with probability 0.5, and at least one always is.
    A node's true contribution to the mean is its shift.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    shift : float, default=None
        The shift, λ. None draws it from U(1, 5).
    n_nodes : int, default=None
        Nodes, the target included. None draws from 2 to 5.
    random_state : int, RandomState or None, default=0
        Seed of the model and of the rows.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_linear_shift
    >>> data = make_linear_shift(n_rows=100, shift=2.0, n_nodes=4)
    >>> set(data.attributions()[data.changed].tolist())
    {2.0}
    """
    rng = check_random_state(random_state)
    size = rng.randint(2, 6) if n_nodes is None else n_nodes
    check_count("n_nodes", size, 2, 5000)
    drawn = rng.uniform(1, 5)
    amount = drawn if shift is None else shift
    if not isinstance(amount, Real) or not isfinite(amount):
        raise ValueError(f"shift must be a finite number or None; got {shift!r}.")
    chosen = np.zeros(size, dtype=bool)
    while not chosen.any():
        chosen = rng.uniform(size=size) < 0.5
    shifts = chosen * float(amount)
    nodes = tuple(f"x{number + 1}" for number in range(size))
    parents = [()] * (size - 1) + [nodes[:-1]]
    equations = [
        Equation(node, partial(_shifted_sum, rng.uniform(-5, 5), step), causes, bool(step))
        for node, causes, step in zip(nodes, parents, shifts, strict=True)
    ]
    moved = shifts[shifts != 0]
    # The target is normal with variance `size`, so a coalition's KL is (its shift)² / (2 size).
    kl = moved * moved.sum() / (2 * size)
    return draw_dataset(equations, n_rows, rng, mean=moved, variance=0 * moved, kl=kl)


def _shifted_sum(mean: float, shift: float, new: bool, *parents: Values) -> Law:
    return Normal(sum(parents) + mean + shift * new)


def make_quadratic(n_rows: int = 1000, *, random_state: SeedLike = 0) -> ShiftDataset:
    """Generate three nodes with a quadratic target, all of them changed.

    Design 1 of Quintas-Martinez et al. (2024), with unit normal noise. In the old sample
    x1 ~ N(1, 1), x2 = 0.5 x1 and y = x1 + x2 + 0.25 x1² + 0.25 x2². In the new one x1 has
    standard deviation 1.1, the slope is 0.2, and the coefficient of x2² is −0.25.

    Parameters
    ----------
    n_rows : int, default=1000
        Rows in each sample.
    random_state : int, RandomState or None, default=0
        Seed of the rows. The model is always the same.

    Returns
    -------
    ShiftDataset
        The samples, their graph and the true attributions.

    Examples
    --------
    >>> from skshift.datasets import make_quadratic
    >>> make_quadratic(n_rows=100).attributions().round(4).to_dict()
    {'x1': 0.0543, 'x2': -0.2982, 'y': -0.6508}
    """
    equations = [
        Equation("x1", _x1, changed=True),
        Equation("x2", _x2, ("x1",), changed=True),
        Equation("y", _y, ("x1", "x2"), changed=True),
    ]
    plan = plan_coalitions(3, budget=8, seed=0)
    mean, variance = (plan.coefficients @ [_moments(*row) for row in plan.coalitions.tolist()]).T
    return draw_dataset(equations, n_rows, random_state, mean=mean, variance=variance)


#: The old and the new values in the design of `make_quadratic`.
_SD, _SLOPE, _CURVE = (1.0, 1.1), (0.5, 0.2), (0.25, -0.25)


def _x1(new: bool) -> Law:
    return Normal(1.0, _SD[new])


def _x2(new: bool, x1: Values) -> Law:
    return Normal(_SLOPE[new] * x1)


def _y(new: bool, x1: Values, x2: Values) -> Law:
    return Normal(x1 + x2 + 0.25 * x1**2 + _CURVE[new] * x2**2)


def _moments(new_x1: bool, new_x2: bool, new_y: bool) -> tuple[float, float]:
    """Mean and variance of y, a quadratic form in the jointly normal (x1, x2)."""
    centre = np.array([1, _SLOPE[new_x2]])
    covariance = _SD[new_x1] ** 2 * np.outer(centre, centre) + np.diag([0, 1])
    curve = np.array([0.25, _CURVE[new_y]])
    gradient, bend = 1 + 2 * curve * centre, curve[:, None] * covariance
    mean = centre.sum() + curve @ centre**2 + np.trace(bend)
    return mean, gradient @ covariance @ gradient + 2 * np.trace(bend @ bend) + 1

"""Proper scoring rules for a mechanism: Brier for categories, CRPS for numbers.

Both are the energy score, E d(draw, y) − ½ E d(draw, draw′). For numbers the distance is the
absolute difference, and a missing value lies one typical difference from every other (Gneiting and
Raftery, 2007).
"""

import numpy as np

from skshift._causal._base import Mechanism
from skshift._causal._categorical import CategoricalMechanism
from skshift._data import Column, Floats, Parents
from skshift._numerics import chunks

#: Quantiles that stand for a row's distribution. Their error is alike for all learners compared.
_N_QUANTILES = 32
#: Draws that are scored at a time, which bounds memory.
_CHUNK_VALUES = 131_072


def _half_mean_difference(ordered: Floats, count: Floats | int) -> Floats:
    """½ E|draw − draw′| from sorted draws along the first axis, of which ``count`` are present."""
    ranks = np.arange(len(ordered)).reshape(-1, *[1] * (ordered.ndim - 1))
    return np.nansum((2 * ranks + 1 - count) * ordered, axis=0) / np.maximum(count, 1) ** 2


def marginal_loss(column: Column) -> float:
    """The loss of ignoring the parents, which sets the node's scale. It is 0 for a constant."""
    if column.is_categorical:
        shares = np.bincount(column.values) / len(column.values)
        return float(1 - shares @ shares) / 2
    present = np.sort(column.values[~column.missing])
    return float(_half_mean_difference(present - present[:1], len(present)))


def _brier(mechanism: CategoricalMechanism, parents: Parents, codes: np.ndarray) -> Floats:
    chances = np.broadcast_to(
        mechanism.probabilities(parents)[:, 0], (mechanism.n_levels, len(codes))
    )
    observed = np.where(codes < 0, 0.0, chances[codes, np.arange(len(codes))])
    return (1 - 2 * observed + np.sum(chances**2, axis=0)) / 2


def _crps(mechanism: Mechanism, parents: Parents, y: Floats, scale: float) -> Floats:
    quantiles = (np.arange(_N_QUANTILES)[:, None] + 0.5) / _N_QUANTILES
    draws = np.sort(mechanism.draw(parents, quantiles), axis=0)
    count = np.sum(~np.isnan(draws), axis=0)
    errors = draws - np.where(np.isnan(y), draws[0], y)
    crps = np.nansum(np.abs(errors), axis=0) / np.maximum(count, 1)
    crps = np.where(count > 0, crps - _half_mean_difference(errors, count), 2 * scale)
    missingness = (1 - count / _N_QUANTILES - np.isnan(y)) ** 2
    return np.where(np.isnan(y), 0.0, crps) + 2 * scale * missingness


def row_losses(mechanism: Mechanism, parents: Parents, child: Column, scale: float) -> Floats:
    """Each row's loss, over ``scale``: about 1 for a mechanism that learned nothing."""
    step = max(256, _CHUNK_VALUES // max(_N_QUANTILES, child.n_levels))
    losses = []
    for part in chunks(len(child.values), step):
        given, y = [values[None, part] for values in parents], child.values[part]
        if isinstance(mechanism, CategoricalMechanism):
            losses.append(_brier(mechanism, given, y))
        else:
            losses.append(_crps(mechanism, given, y, scale))
    return np.concatenate(losses) / scale

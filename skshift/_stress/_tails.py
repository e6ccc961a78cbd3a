"""Targets for a column's quantiles, and for its mean beyond them, as targets for means."""

from collections.abc import Mapping

import numpy as np

from skshift._data import Column, Floats
from skshift._numerics import weighted_quantiles
from skshift._tilting import Quantity, Shortfall, Tail, present_rows, weighted_mean

#: A running share within this of a level has reached it, so that rounding picks no further row.
_ROUNDING = 1e-9


def _require_reachable(name: object, values: Floats, level: float, cut: float) -> None:
    """A quantile needs weight at or below it, and weight above it."""
    if len(values) and not values.min() <= cut < values.max():
        raise ValueError(
            f"No reweighting of these rows brings the {level} quantile of {name} to {cut:.12g}. "
            f"Its reachable range is {values.min():.12g} to just below {values.max():.12g}."
        )


def tail_targets(
    column: Column,
    base: Floats,
    quantiles: Mapping[float, float],
    shortfalls: Mapping[float, float],
) -> tuple[dict[Quantity, float], list[Quantity]]:
    """Return what must move, with its targets, and what must stay as it is.

    A quantile q at level α leaves the share 1 − α above q. A shortfall lies beyond the quantile of
    its level: the one that is asked for or else the present one, whose share is then held.
    """
    name = column.name
    values, weights = present_rows(column.values, base)
    moved: dict[Quantity, float] = {}
    held: list[Quantity] = []
    for level, cut in sorted(quantiles.items()):
        _require_reachable(name, values, level, cut)
        moved[Tail(name, level=level, cut=cut)] = 1 - level
    for level, wanted in sorted(shortfalls.items()):
        if level in quantiles:
            cut, share = quantiles[level], 1 - level
        else:
            cut = float(weighted_quantiles(values, weights, np.array([level - _ROUNDING]))[0])
            share = weighted_mean(1.0 * (values > cut), weights)
            if share == 0:
                raise ValueError(
                    f"No row of {name!r} lies above its {level} quantile, {cut:.12g}, so the "
                    "reachable range of that shortfall is this one value. Choose a lower level."
                )
            held.append(Tail(name, level=level, cut=cut))
        moved[Shortfall(name, level=level, cut=cut, wanted=wanted, share=share)] = 0.0
    return moved, held


def quantile_reached(quantity: Tail, column: Column, weights: Floats) -> float:
    """Return min{x : F(x) ≥ α} under the weights: the greatest value at or below the cut."""
    values = present_rows(column.values, weights)[0]
    return float(values[values <= quantity.cut].max())

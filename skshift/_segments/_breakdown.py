"""Every level's exact part of the change, as volume, mix and rate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skshift._data import Column, Floats, Ints
from skshift._numerics import totals_by
from skshift._segments._breakdown_errors import contribution_errors
from skshift._segments._cells import quotient
from skshift._segments._dimensions import Dimension, read_dimension
from skshift._segments._layout import CellLayout, cell_codes, cell_levels
from skshift._segments._ledger import Ledger


def _shapley(own: Floats, first: Floats, second: Floats) -> Floats:
    """The Shapley value of a in the product a b c, each given as (old, new):

    (a₁ − a₀) × ((b₀ c₀ + b₁ c₁) / 3 + (b₀ c₁ + b₁ c₀) / 6).
    """
    alike = first[0] * second[0] + first[1] * second[1]
    crossed = first[0] * second[1] + first[1] * second[0]
    return (own[1] - own[0]) * (alike / 3 + crossed / 6)


def _split(amounts: Floats, units: Floats, is_total: bool) -> dict[str, Floats]:
    """The parts of volume × Σ share × rate, from arrays of shape (2, levels).

    A level that one sample lacks has the other's rate. An amount without units adds evenly to the
    rates of its sample's levels, and what that adds to the parts is its own level's.
    """
    sizes = units.sum(axis=1, keepdims=True)
    volumes = sizes if is_total else np.ones((2, 1))
    shares, rates, has_units = units / sizes, quotient(amounts, units), units > 0
    terms = [(shares, np.where(has_units, rates, rates[::-1]))]
    loose = amounts * ~has_units / sizes
    for kind in np.array([[[True], [True]], [[True], [False]], [[False], [True]]]):
        share = shares[:, (has_units == kind).all(axis=0)].sum(axis=1, keepdims=True)
        terms.append((share, np.where(kind, loose, loose[::-1])))
    parts = {
        "volume": np.sum([_shapley(volumes, share, rate) for share, rate in terms], axis=0),
        "mix": np.sum([_shapley(share, volumes, rate) for share, rate in terms], axis=0),
        "rate": np.sum([_shapley(rate, volumes, share) for share, rate in terms], axis=0),
    }
    return {name: part + 0.0 for name, part in parts.items() if is_total or name != "volume"}


def _index(dimensions: Sequence[Dimension], levels: Sequence[Ints]) -> pd.Index:
    arrays = [
        pd.Index([dimension.label(k) for k in range(dimension.n_levels)], tupleize_cols=False)
        .take(codes)
        .rename(dimension.column.name)
        for dimension, codes in zip(dimensions, levels, strict=True)
    ]
    return arrays[0] if len(arrays) == 1 else pd.MultiIndex.from_arrays(arrays)


def break_down(
    ledger: Ledger, cells: Ints, columns: Sequence[Column], confidence: float
) -> pd.DataFrame:
    """One row for each combination of the columns' levels. ``cells`` are those of the search."""
    samples = ledger.samples
    dimensions = [read_dimension(column, samples)[1] for column in columns]
    codes = [each.encode(column) for each, column in zip(dimensions, columns, strict=True)]
    ranks = [each.ranks.take(own) for each, own in zip(dimensions, codes, strict=True)]
    levels = cell_codes(ranks, len(cells))
    n_levels = int(levels.max()) + 1
    amounts, units = (
        totals_by(levels + n_levels * samples.is_new, values, 2 * n_levels).reshape(2, -1)
        for values in (ledger.amounts, ledger.units)
    )

    rates = np.where(units > 0, quotient(amounts, units), np.nan)
    old, new = amounts if ledger.is_total else rates
    table = {"old_size": units[0], "new_size": units[1], "old": old, "new": new}
    parts = amounts if ledger.is_total else amounts / units.sum(axis=1, keepdims=True)
    table |= _split(amounts, units, ledger.is_total) | {"contribution": parts[1] - parts[0]}

    layout = CellLayout.of([cells, levels], samples)
    table["low"] = table["high"] = np.full(n_levels, np.nan)
    if not layout.lacks_repeats:
        designed = replace(ledger, samples=layout.with_periods(samples))
        estimate = contribution_errors(designed, levels, amounts, table["contribution"])
        table["low"], table["high"] = estimate.limits(confidence)
    if ledger.is_total:
        table["old_rate"], table["new_rate"] = rates
    return pd.DataFrame(table, index=_index(dimensions, cell_levels(codes, levels)))

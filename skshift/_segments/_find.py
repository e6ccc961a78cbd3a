"""From the rows to the segments that stand out, in rate or in volume."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Column, Floats, Ints
from skshift._segments._cells import CellTable, quotient, rate_table, volume_table
from skshift._segments._layout import Layout
from skshift._segments._ledger import Ledger
from skshift._segments._mix import plain_weighting
from skshift._segments._scales import possible_scales
from skshift._segments._scan import Grid
from skshift._segments._search import Account, Search, search_scales
from skshift._segments._slopes import centred_amounts
from skshift._segments._space import Space

#: What a segment can stand out in.
RATE, VOLUME = "rate", "volume"


def cell_tables(
    ledger: Ledger,
    denominators: Floats | None,
    codes: Sequence[Ints],
    layout: Layout,
    numbers: Sequence[tuple[Column, Ints]],
) -> dict[str, CellTable]:
    """The table of rates and, for a total, that of volumes. ``numbers`` are the binned columns."""
    amounts = ledger.amounts
    for column, bins in [] if layout.is_regular else numbers:
        amounts = centred_amounts(ledger, amounts, column.values, bins)
    rates = rate_table(codes, replace(ledger, amounts=amounts), layout, denominators)
    return {RATE: rates, VOLUME: volume_table(rates)} if ledger.is_total else {RATE: rates}


def rate_bounds(ledger: Ledger) -> tuple[float, float]:
    rates = quotient(ledger.amounts, ledger.units)
    return float(rates.min()), float(rates.max())


def find_segments(
    table: CellTable,
    bounds: tuple[float, float],
    space: Space,
    alpha: float,
    max_segments: int,
    n_jobs: int | None,
    verbose: bool,
) -> Account:
    grid = Grid(space, table.codes, n_jobs, verbose)
    first, *others = possible_scales(table, *bounds)
    is_share = 0 <= bounds[0] and bounds[1] <= 1
    weighting = plain_weighting(table, grid)
    return search_scales(Search(table, grid, weighting, first, is_share, alpha, max_segments), others)

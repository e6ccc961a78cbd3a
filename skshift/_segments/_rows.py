"""Two samples' rows as the search takes them: in cells, with their rates and volumes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Column, Floats, Ints, Samples
from skshift._segments._cells import CellSums, quotient, rate_table, volume_table
from skshift._segments._dimensions import Dimension, read_dimension
from skshift._segments._layout import CellLayout
from skshift._segments._ledger import Ledger
from skshift._segments._slopes import centred_amounts

#: What a segment can stand out in.
RATE, VOLUME = "rate", "volume"


@dataclass(frozen=True, eq=False)
class Coded:
    """A column's rows as levels of a ``dimension``, and as the ``keys`` that make cells.

    A binned number keeps its ``numbers``.
    """

    dimension: Dimension
    codes: Ints
    keys: Ints
    numbers: Floats | None

    @classmethod
    def of(cls, column: Column, searched: Dimension, listed: Dimension) -> "Coded":
        codes = searched.encode(column)
        keys = codes if listed is searched else listed.encode(column)
        return cls(searched, codes, keys, column.values if listed.is_binned else None)

    @classmethod
    def read(cls, column: Column, samples: Samples) -> "Coded":
        return cls.of(column, *read_dimension(column, samples))


@dataclass(frozen=True, eq=False)
class SegmentRows:
    """The rows' ledger and levels, and by kind the ``tables`` of their cells."""

    ledger: Ledger
    codes: tuple[Ints, ...]
    layout: CellLayout
    tables: dict[str, CellSums]

    @classmethod
    def of(
        cls, ledger: Ledger, denominators: Floats | None, columns: Sequence[Coded]
    ) -> "SegmentRows":
        layout = CellLayout.of([column.keys for column in columns], ledger.samples)
        amounts = ledger.amounts
        for column in columns:
            if column.numbers is not None and not layout.is_regular:
                amounts = centred_amounts(ledger, amounts, column.numbers, column.codes)
        searched = replace(ledger, amounts=amounts, samples=layout.design(ledger.samples))
        codes = tuple(column.codes for column in columns)
        tables = {RATE: rate_table(codes, searched, layout, denominators)}
        if ledger.is_total:
            tables[VOLUME] = volume_table(tables[RATE])
        return cls(ledger, codes, layout, tables)

    def bounds(self, kind: str) -> tuple[float, float]:
        """Limits, which include 0, on the rows' own rates or volumes."""
        if kind == VOLUME:
            return 0.0, np.inf
        rates = quotient(self.ledger.amounts, self.ledger.units)
        return float(rates.min(initial=0)), float(rates.max(initial=0))

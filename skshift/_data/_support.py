"""The values that a numeric column can take."""

from dataclasses import dataclass

import numpy as np

from skshift._data._arrays import Floats

#: The most distinct values that are taken as a list, such as a menu of prices.
MAX_LISTED = 256
#: An end is a bound if it holds this share of the rows, and this many. Fewer could be ties by
#: chance.
_PILE_SHARE, _PILE_ROWS = 0.01, 5
#: Whole numbers lie on a lattice if they fill this share of it, or some value has too few rows to
#: show that those between never occur. Otherwise they are a list.
_FILLED, _LISTED_ROWS = 0.6, 3
#: Other numbers are a list if at most this share of the rows is seen once, which estimates the
#: chance of an unseen value (Good, 1953), and values average this many rows.
_UNSEEN, _ROWS_PER_VALUE = 0.01, 5


@dataclass(frozen=True, eq=False)
class Support:
    """Bounds, and either a lattice ``origin + k * step`` or a short list of ``values``."""

    low: float = -np.inf
    high: float = np.inf
    origin: float = 0.0
    step: float = 0.0
    values: Floats | None = None

    @classmethod
    def of(cls, column: Floats) -> "Support":
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) < 3:
            return cls(values[0], values[-1], values=values) if len(values) else cls(values=values)
        # An end is a bound if rows pile up on it, or if it is zero and no row crosses it.
        pile = max(_PILE_ROWS, _PILE_SHARE * counts.sum())
        low = values[0] if counts[0] >= pile else 0.0 if values[0] >= 0 else -np.inf
        high = values[-1] if counts[-1] >= pile else 0.0 if values[-1] <= 0 else np.inf
        if np.abs(values).max() < 2**53 and (values == np.rint(values)).all():
            step = float(np.gcd.reduce(np.diff(values).astype(np.int64)))
            filled = len(values) * step / (values[-1] - values[0] + step)
            if filled > _FILLED or counts.min() < _LISTED_ROWS:
                low += (values[0] - low) % step if np.isfinite(low) else 0.0
                high -= (high - values[0]) % step if np.isfinite(high) else 0.0
                return cls(low, high, origin=values[0], step=step)
            return cls(low, high, values=values)
        # A column that never reaches its bound of zero is not drawn much nearer to it than its
        # rows come, unless they all keep further from zero than from each other.
        nearest = np.abs(values).min()
        hair = min(nearest, np.median(np.abs(values)) - nearest) / 2
        low, high = low or hair, high or -hair
        all_seen = (
            np.sum(counts == 1) <= _UNSEEN * counts.sum() and counts.mean() >= _ROWS_PER_VALUE
        )
        return cls(low, high, values=values if all_seen and len(values) <= MAX_LISTED else None)

    @property
    def gap(self) -> float:
        """The usual distance between neighbouring values; 0 for a continuous column."""
        if self.values is not None and len(self.values) > 1:
            return float(np.median(np.diff(self.values)))
        return self.step

    def clip(self, y: Floats) -> Floats:
        if self.low > -np.inf:
            y = np.maximum(y, self.low)
        return np.minimum(y, self.high) if self.high < np.inf else y

    def snap(self, y: Floats, u: Floats) -> Floats:
        """Move values into the support, rounding up or down at random so that means hold."""
        y = self.clip(y)
        if not self.gap:
            return y
        # The low digits of u are as good as a second stream. Rounding error never moves a value.
        chance = np.clip((u * 40_503.618_034) % 1, 1e-5, 1 - 1e-5)
        if self.values is None:
            return self.origin + self.step * np.floor((y - self.origin) / self.step + chance)
        upper = np.clip(np.searchsorted(self.values, y), 1, len(self.values) - 1)
        below, above = self.values[upper - 1], self.values[upper]
        share = (y - below) / (above - below)
        return np.where(
            np.abs(share - 0.5) <= 0.5 + 1e-5, np.where(share > chance, above, below), y
        )

"""A statistic's values as a reader wants them: in a unit, shortened, and to honest digits."""

import math
from dataclasses import dataclass
from typing import Any
from unicodedata import category

from skshift.display._style import format_number, literal, require_matplotlib, shorten

#: Large numbers are written in these powers of ten.
_POWERS = {12: "T", 9: "B", 6: "M"}
#: A number has this many significant digits, unless its interval is too wide for them.
_DIGITS = 3
#: A shortened number has at most this many decimals. One that needs more is written in full.
_MAX_DECIMALS = 4


def _power(size: float) -> int:
    return math.floor(math.log10(size))


def last_place(value: float, margin: float = math.nan) -> int | None:
    """The power of ten of a value's last digit.

    That is its third, or its units if it is not shortened, but no finer than a third of ``margin``.
    """
    places = [_power(margin / 3)] if 0 < margin < math.inf else []
    if value and math.isfinite(value):
        third = _power(abs(value)) + 1 - _DIGITS
        places.append(third if abs(value) >= 10 ** min(_POWERS) else min(third, 0))
    return max(places, default=None)


def _digits(size: float, place: int) -> str:
    if 0 < size < 1e-4:
        return format_number(size)
    for power, letter in _POWERS.items():
        if size >= 10**power and power - place <= _MAX_DECIMALS:
            return f"{size / 10**power:,.{max(power - place, 0)}f}{letter}"
    return f"{size:,.{max(-place, 0)}f}"


@dataclass(frozen=True)
class Notation:
    """``unit`` follows a number, unless it is a currency's sign. A share is a percentage.

    A change in a percentage is in points.
    """

    unit: str | None = None
    is_share: bool = False

    def _write(self, value: float, place: int | None, signed: bool, unit: str) -> str:
        if not math.isfinite(value):
            return format_number(value, signed=signed)
        if self.is_share:
            value, place = 100 * value, None if place is None else place + 2
        is_money = bool(unit) and category(unit[-1]) == "Sc"
        place = -2 if is_money and place == -1 else place  # cents have two digits
        size = abs(value if place is None else round(value, -place))
        text = _digits(size, place) if size and place is not None else "0"
        sign = "" if not size else "−" if value < 0 else "+" * signed
        if is_money:
            return f"{sign}{unit}{text}"
        return f"{sign}{text}{'' if unit in ('', '%') else ' '}{unit}"

    @property
    def _unit(self) -> str:
        return "%" if self.is_share else shorten(self.unit or "", 24)

    def level(self, value: float) -> str:
        return self._write(value, last_place(value), False, self._unit)

    def levels(self, old: float, new: float, margin: float = math.nan) -> tuple[str, str]:
        """Two values, to the digits of their difference, and of their own if those are more."""
        gap, size = abs(new - old), max(abs(old), abs(new))
        if not 0 < gap < math.inf:
            return self.level(old), self.level(new)
        of_gap = last_place(gap, margin if margin > 0 else gap / 3) or 0
        own = _power(size) + 1 - _DIGITS + self.is_share
        # A difference within noise gets one digit more, rather than two values that look alike.
        place = min(own, of_gap - (gap < 10**of_gap))
        return self._write(old, place, False, self._unit), self._write(
            new, place, False, self._unit
        )

    def change(self, value: float, margin: float = math.nan, *, signed: bool = True) -> str:
        unit = "points" if self._unit == "%" else self._unit
        return self._write(value, last_place(value, margin), signed, unit)

    def span(self, low: float, high: float) -> str:
        """An interval of a change, to the digits that its width calls for."""
        place = last_place(0.0 if high > low else high, (high - low) / 2)
        return " to ".join(self._write(end, place, False, "") for end in (low, high))

    def set_axis(self, axis: Any, of_changes: bool = False) -> None:
        """Write an axis's ticks in this way, and so without a power of ten at its end."""

        def tick(value: float, _: int) -> str:
            ticks = axis.get_majorticklocs()
            step = abs(ticks[1] - ticks[0]) if len(ticks) > 1 else abs(value) or 1.0
            place = _power(step * (1 + 1e-9))
            place -= abs(step / 10**place - round(step / 10**place)) > 1e-6  # steps of 2.5
            is_short = self._unit == "%" or (self._unit and category(self._unit[-1]) == "Sc")
            unit = self._unit if is_short and not (of_changes and self._unit == "%") else ""
            return literal(self._write(value, place, False, unit))

        axis.set_major_formatter(require_matplotlib("ticker").FuncFormatter(tick))

    def axis_label(self, name: str, of_changes: bool = False) -> str:
        unit = "points" if of_changes and self._unit == "%" else self._unit
        return f"{name} ({unit})" if unit[-1:].isalpha() else name

"""The look that all pictures share: colours, labels, numbers and axes.

Nothing here loads matplotlib before a picture is drawn, or leaves its settings changed.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness. Their
# black is a grey here, to show on any ground.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
#: They tell curves apart without colour.
LINE_STYLES = ("-", "--", "-.", ":")
#: The two samples, and the two directions.
OLD, NEW = PALETTE[:2]
DECREASE, INCREASE = PALETTE[:2]
#: A ground is dark below this mean of red, green and blue.
_DARK = 0.45
#: Greys, from text down to grid lines.
INK, MUTED, NEUTRAL, FAINT = "#1F2933", "#5F6B76", "#9AA5B1", "#E4E7EB"


class Theme(NamedTuple):
    """Greys that show on some axes' background, from text down to grid lines; and that ground."""

    ink: str
    muted: str
    faint: str
    ground: Any


def theme(ax: Any) -> Theme:
    """Light greys where the axes, or the figure behind clear ones, are dark."""
    grounds = [each.get_facecolor() for each in (ax, ax.figure)]
    ground = next((colour for colour in grounds if colour[3]), (1.0, 1.0, 1.0, 1.0))
    if sum(ground[:3]) / 3 < _DARK:
        return Theme(FAINT, NEUTRAL, "#3E4C59", ground)
    return Theme(INK, MUTED, FAINT, ground)


@contextmanager
def plain_style() -> Iterator[None]:
    """Draw with matplotlib's own settings, whatever the user's are, and then restore those."""
    with require_matplotlib("style").context("default"):
        yield


def require_matplotlib(module: str = "") -> Any:
    """Import matplotlib, or a module of it such as ``"pyplot"``."""
    try:
        import_module("matplotlib")
    except ImportError as error:
        raise ImportError(
            "Pictures and reports need matplotlib. Install it, or skshift's `plot` extra."
        ) from error
    return import_module(f"matplotlib.{module}" if module else "matplotlib")


def new_axes(ax: Any = None, size: tuple[float, float] = (7.0, 4.0)) -> Any:
    """Return `ax`, or if it is None the axes of a new pyplot figure of `size` inches."""
    if ax is not None:
        return ax
    return require_matplotlib("pyplot").subplots(figsize=size, layout="constrained")[1]


def page_axes(size: tuple[float, float] = (7.0, 4.0)) -> Any:
    """Return axes for a report: pyplot does not know their figure, so no window opens."""
    return require_matplotlib("figure").Figure(figsize=size, layout="constrained").subplots()


def tidy_axes(ax: Any, grid: str = "x") -> None:
    """Leave the frame's left and bottom, and faint grid lines along one axis."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(NEUTRAL)
    ax.tick_params(color=NEUTRAL, labelsize=9)
    ax.grid(axis=grid, color=theme(ax).faint, linewidth=0.8)
    ax.set_axisbelow(True)


def shorten(value: object, limit: int = 32) -> str:
    """Write a value on one line of at most `limit` characters, keeping both of its ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(text) <= limit:
        return text
    tail = (limit - 1) // 2
    return f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def short_names(values: Iterable[object], limit: int = 32) -> list[str]:
    """Shorten names so that they can still be told apart."""
    full = [str(value) for value in values]
    names = [shorten(text, limit) for text in full]
    for name in [name for name, count in Counter(names).items() if count > 1 and "…" in name]:
        alike = [row for row, other in enumerate(names) if other == name]
        letters = zip(*(full[row] for row in alike), strict=False)
        start = next((at for at, column in enumerate(letters) if len(set(column)) > 1), 0)
        for row in alike:
            rest = shorten(full[row][max(start - 3, 0) :], limit - limit // 3 - 1)
            names[row] = f"{name[: limit // 3]}…{rest}"
    seen: Counter[str] = Counter()
    for row, name in enumerate(names):
        seen[name] += 1
        names[row] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def literal(text: str) -> str:
    """Keep matplotlib from reading `$` as mathematics, or hiding a legend's `_name`."""
    if require_matplotlib().rcParams["text.parse_math"]:
        text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def label_text(value: object, limit: int = 32) -> str:
    """Return a user's name as a short label that stays text."""
    return literal(shorten(value, limit))


def label_texts(values: Iterable[object], limit: int = 32) -> list[str]:
    """Return users' names as short, distinct labels that stay text."""
    return [literal(name) for name in short_names(values, limit)]


def format_number(value: float, *, signed: bool = False, beside: float = math.inf) -> str:
    """Write a number to three significant digits, or as many more as it takes to show a
    difference of `beside`."""
    if math.isnan(value):
        return "–"
    if value == 0:
        return "0"
    sign = "−" if value < 0 else "+" if signed else ""
    if math.isinf(value):
        return f"{sign}∞"
    size = abs(value)
    power = math.floor(math.log10(size))
    finest = math.floor(math.log10(abs(beside))) if 0 < abs(beside) < size else power
    digits = min(3 + power - finest, 15)
    if not -4 <= power < 12:
        return f"{sign}{size:.{digits - 1}e}".replace("-", "−")
    return f"{sign}{size:,.{max(digits - 1 - power, 0)}f}"

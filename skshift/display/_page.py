"""One self-contained HTML page. Callers pass plain text, and all of it is escaped here."""

import warnings
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype

from skshift.display._style import format_number, require_matplotlib

# The page may load nothing and run nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# A figure of more inches scrolls, since shrinking it would make its labels too small.
_WIDEST_TO_SHRINK = 13
#: A column with a cell of more characters is styled as long text.
_LONG_CELL = 24


@dataclass(frozen=True, eq=False)
class Section:
    """A heading, with any of a note, a matplotlib figure and a table.

    The table's index is not shown: reset it first if it matters.
    """

    heading: str
    text: str = ""
    figure: Any = None
    table: pd.DataFrame | None = None


def write_page(
    path: str | PathLike[str],
    title: str,
    sentences: Sequence[str],
    sections: Sequence[Section],
    undetermined: Sequence[str],
) -> None:
    """Write the answer in `sentences`, then `sections`, then what could not be determined."""
    style = (files("skshift.display") / "_page.css").read_text(encoding="utf-8")
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"{_tag('title', title)}\n<style>\n{style}</style>\n</head>\n<body>\n<main>",
        _tag("h1", title),
        f'<section id="answer">{"".join(_tag("p", each) for each in sentences)}</section>',
        *map(_section, sections),
        f'<section id="undetermined">{_tag("h2", "What could not be determined")}',
        f"<ul>{''.join(_tag('li', each) for each in undetermined or ['Nothing.'])}</ul>",
        "</section>\n<footer>Made with skshift.</footer>\n</main>\n</body>\n</html>\n",
    ]
    Path(path).write_text("\n".join(lines), encoding="utf-8", errors="replace")


def _tag(name: str, text: object, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{escape(str(text))}</{name}>"


def _section(section: Section) -> str:
    parts = [_tag("h2", section.heading)]
    if section.text:
        parts.append(_tag("p", section.text, "note"))
    if section.figure is not None:
        parts.append(_figure(section.figure, section.heading))
    if section.table is not None:
        parts.append(_table(section.table))
    return f"<section>{''.join(parts)}</section>"


def _figure(figure: Any, description: str) -> str:
    # Labels are left to the browser, whose fonts cover scripts that matplotlib's do not.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "skshift"}
    image = BytesIO()
    with require_matplotlib().rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(image, format="svg", metadata={"Date": None})
    kind = ' class="wide"' if figure.get_figwidth() > _WIDEST_TO_SHRINK else ""
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    return f'<figure><img{kind} alt="{escape(description)}" src="{source}"></figure>'


def _table(table: pd.DataFrame) -> str:
    head, columns = [], []
    for name, column in table.items():
        texts = [_cell(value) for value in column]
        numeric = is_float_dtype(column) or is_integer_dtype(column) or all(map(_is_figure, texts))
        kind = "number" if numeric else "long" if any(len(t) > _LONG_CELL for t in texts) else ""
        head.append(_tag("th", name, kind))
        columns.append([_tag("td", text, kind) for text in texts])
    rows = "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    return (
        f'<div class="table"><table><thead><tr>{"".join(head)}</tr></thead>'
        f"<tbody>\n{rows}\n</tbody></table></div>"
    )


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return format_number(float(value))
    return "–" if pd.isna(value) is True else str(value)


def _is_figure(text: str) -> bool:
    """Whether a caller's own formatting, such as "< 0.001" or "12%", is of a number."""
    return set(text.replace(" to ", "")) <= set("0123456789.,+−–<≥% e")

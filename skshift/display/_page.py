"""One self-contained HTML page. Callers pass plain text, and all of it is escaped here."""

import re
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

from skshift.display._sketches import Sketch
from skshift.display._style import format_number, require_matplotlib

# The page may load nothing and run nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# A figure's pixels an inch. Where even the fewest do not fit, it scrolls, and stays legible.
_LEAST_PIXELS, _MOST_PIXELS = 70, 125
#: A column with a cell of more characters is styled as long text.
_LONG_CELL = 24
#: A caller's own writing of a number, such as "< 0.001", "−$3 to 4" or "12%".
_FIGURE = re.compile(r"–|[<≥]? ?[+−]?\W?\d.{0,32}")


@dataclass(frozen=True, eq=False)
class Section:
    """A heading, with any of a note, a matplotlib figure, a table, sketches and a list.

    The table's index is not shown: reset it first if it matters.
    """

    heading: str
    text: str = ""
    figure: Any = None
    table: pd.DataFrame | None = None
    sketches: Sequence[Sketch] = ()
    items: Sequence[str] = ()


def write_page(
    path: str | PathLike[str] | None,
    title: str,
    sentences: Sequence[str],
    sections: Sequence[Section],
    undetermined: Sequence[str],
) -> str | None:
    """Write the answer in `sentences`, then `sections`, then what could not be determined.

    Without a path, return the page.
    """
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
    if path is None:
        return "\n".join(lines)
    Path(path).write_text("\n".join(lines), encoding="utf-8", errors="replace")
    return None


def _tag(name: str, text: object, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{escape(str(text))}</{name}>"


def _section(section: Section) -> str:
    parts = [_tag("h2", section.heading)]
    if section.text:
        parts.append(_tag("p", section.text, "note"))
    if section.sketches:
        parts.append(f'<div class="sketches">{"".join(s.html for s in section.sketches)}</div>')
    if section.figure is not None:
        parts.append(_figure(section.figure, section.heading))
    if section.table is not None:
        parts.append(_table(section.table))
    if section.items:
        parts.append(f"<ul>{''.join(_tag('li', each) for each in section.items)}</ul>")
    return f"<section>{''.join(parts)}</section>"


def _figure(figure: Any, description: str) -> str:
    # Labels are left to the browser, whose fonts cover scripts that matplotlib's do not.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "skshift"}
    image = BytesIO()
    with require_matplotlib().rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(image, format="svg", metadata={"Date": None})
    inches = figure.get_figwidth()
    size = f"min-width:{_LEAST_PIXELS * inches:.0f}px;width:{_MOST_PIXELS * inches:.0f}px"
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    return f'<figure><img style="{size}" alt="{escape(description)}" src="{source}"></figure>'


def _table(table: pd.DataFrame) -> str:
    head, columns = [], []
    for name, column in table.items():
        texts = [_cell(value) for value in column]
        numeric = (
            is_float_dtype(column) or is_integer_dtype(column) or all(map(_FIGURE.fullmatch, texts))
        )
        kind = "number" if numeric else "long" if any(len(t) > _LONG_CELL for t in texts) else ""
        head.append(_tag("th", name, kind))
        # On a phone a row is a paragraph, and each cell shows its column's name.
        start = f'<td class="{kind}" data-name="{escape(str(name))}">'
        columns.append([f"{start}{escape(text)}</td>" for text in texts])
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

"""Refusals of categories that are really identifiers, numbers, dates or respellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pandas as pd

from skshift._data._arrays import Bools
from skshift._data._column import Column

#: The stated limit on a column's categories.
MAX_LEVELS = 10_000
#: Up to this many texts are categories, however rare each is and even if they look like dates.
_FEW_LEVELS = 20
_NUMBER = re.compile(r"[-+−(]?[$€£]?\s?[-+]?(\d[\d\s'’.,]*|[.,]\d+)(e[-+]?\d+)?\s?[%$€£)]?", re.I)
_DAY, _YEAR, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(1[6-9]|2[01])\d\d", r"(0?[1-9]|1[0-2])"
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE_FORMS = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_YEAR}(0[1-9]|1[0-2])[0-3]\d",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    # With a short year, only two digits in each place tell a dotted date from a version number.
    rf"\d\d?[-/]{_DAY}[-/]\d\d|[0-3]\d\.[01]\d\.\d\d",
    rf"{_DAY}(st|nd|rd|th|\.)?[-/ ]?{_MONTH_NAME}(,?[-/ ]?(\d\d)?\d\d)?",
    rf"{_MONTH_NAME}[-/ ]{_DAY}(st|nd|rd|th)?(,?[-/ ](\d\d)?\d\d)?",
    rf"{_YEAR}[-/ ]{_MONTH_NAME}([-/ ]{_DAY})?|{_MONTH_NAME},?[-/ ](\d\d)?\d\d",
    rf"{_YEAR}[-/](0[1-9]|1[0-2])|{_MONTH}/{_YEAR}|{_YEAR}[- ]?(q[1-4]|w\d\d)|q[1-4][- ]{_YEAR}",
)
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DATE = re.compile(rf"({_WEEKDAY})?({'|'.join(_DATE_FORMS)})((,? |T)\d.*)?", re.I)
_RANGE = re.compile(r"[<>≤≥]=?\s*\d+|\d+\s*(\+|(or )?more|[-–]\s*\d+)", re.I)
#: Among few whole numbers, a word in more than this share of the rows is a level like the others.
_STRAY_SHARE = 0.01
_INTEGER = re.compile(r"[-+]?\d+")
_DECIMAL = re.compile(r"[-+]?(0|[1-9]\d*)([.,]\d+)?")
_WORD_BREAK = re.compile(r"(?<=\w)[\s_-]+(?=\w)")
_MISSING_WORDS = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}


def check_categories(column: Column, declared: bool, is_new: Bools | None) -> None:
    """Refuse a categorical column whose levels would be misread.

    A column ``declared`` in ``categorical`` is taken as spelled, unless the two samples disagree.
    """
    counts = np.bincount(column.values, minlength=column.n_levels)
    if not declared:
        text = _Text(column, counts)
        _refuse_dates_as_text(text, is_new)
        _refuse_numbers_as_text(text)
    _refuse_identifier(column, is_new)
    spellings: dict[Hashable, list[int]] = defaultdict(list)
    for code, level in enumerate(column.levels or ()):
        spellings[_plain(level)].append(code)
    for plain, codes in spellings.items():
        if len(codes) > 1:
            _refuse_respelling(column, codes, is_new, tolerated=declared or plain is None)


def _plain(level: Hashable) -> Hashable:
    """What is left of a level without case, padding and punctuation; None for missing."""
    if not isinstance(level, str):
        return level
    text = unicodedata.normalize("NFKC", level).casefold().strip().strip("\"'").rstrip(". ")
    if text in _MISSING_WORDS:
        return None
    if len(text) < 16 and _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    return _WORD_BREAK.sub(" ", text)


def _names_segments(column: Column, is_new: Bools | None) -> bool:
    """Whether most of the smaller sample's levels are in the other too, as products are."""
    if is_new is None:
        return False
    old, new = (
        np.bincount(column.values[rows & ~column.missing], minlength=column.n_levels) > 0
        for rows in (~is_new, is_new)
    )
    return bool(2 * np.sum(old & new) > min(old.sum(), new.sum()))


def _refuse_identifier(column: Column, is_new: Bools | None) -> None:
    n_rows = int((~column.missing).sum())
    is_sparse = column.n_levels > _FEW_LEVELS and 2 * column.n_levels >= n_rows
    if is_sparse and not _names_segments(column, is_new):
        raise ValueError(
            f"Column {column.name!r} has {column.n_levels:,} categories in {n_rows:,} rows, so it "
            "looks like an identifier and nothing can be learned about it. Leave it out, or "
            "convert it if it holds numbers or dates as text."
        )
    if column.n_levels > MAX_LEVELS:
        raise ValueError(
            f"Column {column.name!r} has {column.n_levels:,} categories and the limit is "
            f"{MAX_LEVELS:,}. Merge the rare ones, or leave the column out."
        )


class _Text:
    """A column's levels that are text, by code."""

    def __init__(self, column: Column, counts: np.ndarray) -> None:
        levels = enumerate((column.levels or ())[:MAX_LEVELS])
        self.levels = {code: level.strip() for code, level in levels if isinstance(level, str)}
        self.column, self.many = column, column.n_levels > _FEW_LEVELS
        self._counts = counts

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [code for code, text in self.levels.items() if pattern.fullmatch(text)]

    def share(self, codes: list[int]) -> float:
        return self._counts[codes].sum() / max(self._counts[list(self.levels)].sum(), 1)

    def shown(self, codes: list[int]) -> str:
        return ", ".join(repr(self.levels[code]) for code in codes[:3])


def _refuse_dates_as_text(text: _Text, is_new: Bools | None) -> None:
    """A few dates do no harm as categories, unless one sample has a date that the other lacks."""
    dates, column = text.matching(_DATE), text.column
    if text.share(dates) <= 0.5:
        return
    shared = is_new is None or all(
        np.isin(dates, column.values[rows]).all() for rows in (is_new, ~is_new)
    )
    if text.many or not shared:
        raise ValueError(
            f"Column {column.name!r} holds dates as text, such as {text.shown(dates)}. Convert it "
            "with pandas.to_datetime, or name it in `categorical` to make each date a category."
        )


def _refuse_numbers_as_text(text: _Text) -> None:
    """Whole numbers alone are common as codes (a postcode, a store), so they stay categories.

    Beside a stray word they are a count that this word turned into text, unless zeros pad them.
    """
    numbers = text.matching(_NUMBER)
    if text.share(numbers) <= 0.5:
        return
    formatted = sorted(set(numbers) - set(text.matching(_INTEGER)))
    words = sorted(text.levels.keys() - {*numbers, *text.matching(_RANGE)})
    padded = any(re.match(r"0\d", text.levels[code]) for code in numbers)
    stray = (
        text.share(words) <= _STRAY_SHARE
        or any(text.levels[code].startswith("#") for code in words)  # a spreadsheet's error
        or (text.many and not isinstance(text.column.dtype, pd.CategoricalDtype))
    )
    if (formatted and text.many) or (words and stray and not padded):
        raise ValueError(
            f"Column {text.column.name!r} holds numbers as text, such as "
            + text.shown(formatted or numbers)
            + (f", beside {text.shown(words)}" if words else "")
            + ". Convert it with pandas.to_numeric, or name it in `categorical` if these are codes."
        )


def _refuse_respelling(
    column: Column, codes: list[int], is_new: Bools | None, tolerated: bool
) -> None:
    def spelled(among: list[int]) -> str:
        levels = [(column.levels or ())[code] for code in among]
        return ", ".join("a missing value" if level is None else repr(level) for level in levels)

    if is_new is not None:
        old, new = (
            [code for code in codes if (column.values[rows] == code).any()]
            for rows in (~is_new, is_new)
        )
        if old and new and old != new and not (tolerated and set(old) & set(new)):
            raise ValueError(
                f"Column {column.name!r} is spelled differently in the two samples: "
                f"{spelled(old)} in the reference and {spelled(new)} in the new one. "
                "Use one spelling in both."
            )
    if not tolerated:
        raise ValueError(
            f"Column {column.name!r} seems to spell one category in several ways: "
            f"{spelled(codes)}. Use one spelling, or name the column in `categorical` if these "
            "really are different categories."
        )

"""Refusals of categories that are really identifiers, numbers, dates or respellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from skshift._data._arrays import Bools
from skshift._data._column import Column

MAX_LEVELS = 10_000
_FEW_LEVELS = 20
_NUMBER = re.compile(r"[-+−(]?[$€£]?\s?[-+]?(\d[\d\s'’.,]*|[.,]\d+)(e[-+]?\d+)?\s?[%$€£)]?", re.I)
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-./]\d\d?[-./]\d{4})([ T]\d.*)?")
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
        _refuse_values_as_text(column, counts)
    _refuse_identifier(column)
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


def _refuse_identifier(column: Column) -> None:
    n_rows = int((~column.missing).sum())
    if column.n_levels > _FEW_LEVELS and 2 * column.n_levels >= n_rows:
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


def _refuse_values_as_text(column: Column, counts: np.ndarray) -> None:
    if column.n_levels <= _FEW_LEVELS:
        return
    levels = (column.levels or ())[:MAX_LEVELS]
    texts = {code: level.strip() for code, level in enumerate(levels) if isinstance(level, str)}

    def shown(codes: list[int]) -> str:
        return ", ".join(repr(texts[code]) for code in codes[:3])

    def are_most(codes: list[int]) -> bool:
        return bool(counts[codes].sum() > counts[list(texts)].sum() / 2)

    dates = [code for code, text in texts.items() if _DATE.fullmatch(text)]
    if are_most(dates):
        raise ValueError(
            f"Column {column.name!r} holds dates as text, such as {shown(dates)}. Convert it with "
            "pandas.to_datetime, or name it in `categorical` to make each date a category."
        )
    numbers = [code for code, text in texts.items() if _NUMBER.fullmatch(text)]
    # Whole numbers alone are common as codes (a postcode, a store), so they stay categories.
    formatted = [code for code in numbers if not _INTEGER.fullmatch(texts[code])]
    if formatted and are_most(numbers):
        others = sorted(texts.keys() - set(numbers))
        raise ValueError(
            f"Column {column.name!r} holds numbers as text, such as {shown(formatted)}"
            + (f", beside {shown(others)}" if others else "")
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

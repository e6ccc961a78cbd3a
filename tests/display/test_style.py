import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skshift.display._style import (
    format_number,
    label_text,
    new_axes,
    page_axes,
    short_names,
    shorten,
)


@pytest.mark.parametrize("name", ["$a$", r"$\nonsense{$", r"\$a$b$", "<script>", "US$"])
def test_labels_are_drawn_as_they_are_written(name):
    ax = page_axes()
    label = ax.text(0, 0, label_text(name))
    plain = ax.text(0, 0, name.replace(r"\$", r"\S"), parse_math=False)
    assert label.get_window_extent().width == pytest.approx(plain.get_window_extent().width, abs=1)


def test_a_leading_underscore_stays_in_the_legend():
    ax = page_axes()
    ax.plot([0], label=label_text("_id"))
    assert [text.get_text().strip() for text in ax.legend().get_texts()] == ["_id"]


@given(st.text(), st.integers(2, 40))
def test_short_names_fit_on_one_line(text, limit):
    assert len(shorten(text, limit)) <= limit
    assert shorten(text, limit).isprintable()


def test_names_that_differ_in_the_middle_stay_apart():
    names = [f"{'warehouse_' * 3}{city}{'_per_day' * 3}" for city in ("paris", "lyon")]
    paris, lyon = short_names(names)
    assert "paris" in paris
    assert "lyon" in lyon
    assert short_names([1, "1"]) == ["1", "1 (2)"]


@pytest.mark.parametrize(
    ("value", "options", "text"),
    [
        (0.17591, {"signed": True}, "+0.176"),
        (-12345.6, {}, "−12,346"),
        (2.5e-7, {}, "2.50e−07"),
        (1e9 + 1.25, {"beside": 3.0}, "1,000,000,001.25"),
        (-0.0, {"signed": True}, "0"),
        (float("nan"), {}, "–"),
    ],
)
def test_numbers_show_the_digits_that_matter(value, options, text):
    assert format_number(value, **options) == text


def test_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="`plot` extra"):
        new_axes()

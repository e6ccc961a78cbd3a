import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

from skshift import SegmentExplainer


@pytest.fixture
def changed(shop):
    X, y = shop(2_000)
    return X.assign(value=X.value + 2 * (y & (X.region == "D"))), y


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda X: X.astype({"region": "category"}).set_axis([0] * len(X)),
    ],
)
def test_other_tables_give_the_same_result(changed, convert):
    X, y = changed
    expected, where = (SegmentExplainer("value").fit(each, y) for each in (X, convert(X)))
    pd.testing.assert_frame_equal(where.segments_, expected.segments_)
    again = pickle.loads(pickle.dumps(where))
    np.testing.assert_array_equal(again.transform(convert(X)).to_numpy(), expected.transform(X))


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (-1e12, 0), (1, 1e9), (1, -13)])
def test_units_do_not_matter(changed, factor, offset):
    X, y = changed
    expected = SegmentExplainer("value").fit(X, y).segments_
    table = SegmentExplainer("value").fit(X.assign(value=factor * X.value + offset), y).segments_
    assert table.segment.tolist() == [{"region": "D"}]
    assert table.contribution[0] / factor == pytest.approx(expected.contribution[0], rel=0.05)


@pytest.mark.parametrize("statistic", ["mean", "sum"])
@pytest.mark.parametrize("value", [0, 7, None])
def test_the_same_rows_twice_have_no_segments(changed, statistic, value):
    X = changed[0] if value is None else changed[0].assign(value=value)
    where = SegmentExplainer("value", statistic=statistic)
    where.fit(pd.concat([X, X]), np.repeat([0, 1], len(X)))
    assert where.segments_.empty
    assert where.transform(X).shape == (len(X), 0)


@pytest.mark.parametrize("factor", [1, 1.1])
def test_a_change_without_noise_is_found_alone(shop, factor):
    X, y = shop(1_000)
    X["value"] = (10 + 4 * X.paid + 5 * (y & (X.region == "D") & X.paid)) * factor**y
    segments = SegmentExplainer("value").fit(X, y).segments_.segment
    assert segments.tolist() == [{"region": "D", "paid": True}]


def test_columns_that_describe_no_segment_are_named(changed):
    X, y = changed
    X = X.assign(order=[f"#{k}" for k in range(len(X))], week=10 + y, shop="main")
    where = SegmentExplainer("value").fit(X, y)
    assert where.by_ == ["region", "device", "paid"]
    assert list(where.skipped_) == ["order", "week", "shop"]
    assert where.segments_.segment.tolist() == [{"region": "D"}]


def test_a_short_table_says_that_it_cannot_tell():
    table = pd.DataFrame({"product": list("abcabc"), "price": [1, 2, 3, 1.5, 2.1, 2.8]})
    where = SegmentExplainer("price").fit(table, np.repeat([0, 1], 3))
    assert where.segments_.empty
    assert "too few" in where.detail_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["regoin"]}, "Did you mean 'region'"),
        ({"by": ["value"]}, "the target"),
        ({"statistic": "median"}, "not a sum over rows"),
        ({"statistic": "variance"}, "not a sum over rows"),
        ({"per": "returns"}, "'returns'.*not negative"),
        ({"per": "nothing"}, "'nothing'.*zero"),
        ({"max_depth": 0}, "max_depth"),
    ],
)
def test_bad_questions_name_their_cause(changed, options, message):
    X, y = changed
    with pytest.raises(ValueError, match=message):
        SegmentExplainer("value", **options).fit(X.assign(returns=-1, nothing=0), y)


def test_a_search_past_the_limit_is_refused():
    X = np.random.default_rng(0).integers(2, size=(40, 61))
    with pytest.raises(ValueError, match=r"36,050 sets of columns.*limit is 20,000"):
        SegmentExplainer().fit(X, np.arange(40) % 2)


def test_the_pictures_show_the_tables_and_keep_text_as_text(changed):
    X, y = changed
    where = SegmentExplainer("value", statistic="sum").fit(X.replace({"region": {"D": "$x^$"}}), y)
    ax = where.plot(Figure().subplots()).ax_
    assert ax.get_yticklabels()[0].get_text() == r"region = \$x^\$"
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(where.observed_change_)
    other = where.plot_breakdown(["region", "device", "paid"], Figure().subplots()).ax_
    assert other.get_yticklabels()[-1].get_text() == "(16 others)"
    assert sum(bar.get_width() for bar in other.patches) == pytest.approx(where.observed_change_)
    for each in (ax, other):
        each.figure.draw_without_rendering()

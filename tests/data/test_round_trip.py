"""A table that crosses into our arrays and back is the user's table again."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars import testing

from skshift import stack_samples
from skshift._data import as_frame, read_columns, users_table

N_ROWS = 60
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SIZES = ["small", "unused", "medium", "large"]


def objects(values):
    return pd.Series(list(values), dtype=object)


def plain_columns(rng):
    """Columns that pandas, Arrow and polars can all hold."""
    ticks = rng.integers(-(10**18), 2 * 10**18, N_ROWS)
    when, span = pd.Series(ticks.view("M8[ns]")), pd.Series((ticks // 1000).view("m8[ns]"))
    columns = {
        kind: pd.Series(rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, N_ROWS, kind))
        for kind in INTEGERS
    }
    for unit in ("ms", "us", "ns"):
        columns[f"when {unit}"] = when.dt.as_unit(unit)
        columns[f"span {unit}"] = span.dt.as_unit(unit)
        zoned = when.dt.as_unit(unit).dt.tz_localize("UTC")
        columns[f"zoned {unit}"] = zoned.dt.tz_convert("America/New_York")
    return columns | {
        "count": pd.Series(rng.poisson(3, N_ROWS)),
        "float64": pd.Series(rng.normal(size=N_ROWS) * 10.0 ** rng.integers(-9, 9)),
        "float32": pd.Series(rng.normal(size=N_ROWS), dtype="float32"),
        "flag": pd.Series(rng.random(N_ROWS) < 0.5),
        "text": pd.Series(rng.choice(["b", "é", "a c"], N_ROWS).tolist()),
        "bytes": objects(rng.choice([b"x", b"y"], N_ROWS).tolist()),
        "date": when.dt.date,
        "time": when.dt.as_unit("us").dt.time,
        "decimal": objects(Decimal(int(cents)).scaleb(-2) for cents in ticks // 10**12),
    }


def pandas_table(rng, gaps):
    columns = plain_columns(rng)
    when = columns["when us"]
    columns |= {
        f"arrow {n}": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(c)))
        for n, c in columns.items()
    }
    columns |= {
        f"masked {n}": columns[n].convert_dtypes() for n in [*INTEGERS, "float32", "flag", "text"]
    }
    sizes = rng.choice(SIZES[::2], N_ROWS)
    columns |= {
        "when s": when.dt.as_unit("s"),
        "fixed offset": when.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=5.5))),
        "hours": when.dt.to_period("h"),
        "months": when.dt.to_period("M"),
        "float16": columns["float32"].astype("float16"),
        "category": pd.Series(pd.Categorical(sizes, SIZES)),
        "ordered": pd.Series(pd.Categorical(sizes, SIZES, ordered=True)),
        "number category": columns["count"].astype("category"),
        "intervals": pd.cut(columns["float32"], 3),
        "dictionary": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(sizes).dictionary_encode())),
        "sparse": columns["count"].astype(pd.SparseDtype(float, 0)),
        "sparse count": columns["count"].astype(pd.SparseDtype(int, 0)),
        "sparse flag": columns["flag"].astype(pd.SparseDtype(bool)),
    }
    for name, column in columns.items():
        if gaps and not name.startswith(("sparse ", "flag", "int", "uint")):
            kept = np.where(rng.random(N_ROWS) < 0.2, -1, np.arange(N_ROWS))
            taken = column.array.take(kept, allow_fill=True)
            columns[name] = pd.Series(taken, dtype=object if column.dtype == object else None)
    for name in ("flag", "text", "count", "float64", "zoned us", "span us"):
        for gap in (None, np.nan, pd.NA):
            cells = zip(
                columns[name],
                pd.isna(columns[name]) | (rng.random(N_ROWS) < 0.2 * gaps),
                strict=True,
            )
            columns[f"object {name} {gap}"] = objects(
                gap if lacks else cell for cell, lacks in cells
            )
    return pd.DataFrame(columns)


def polars_table(rng, gaps):
    table = pl.DataFrame({name: pa.array(column) for name, column in plain_columns(rng).items()})
    sizes = pl.Series(rng.choice(SIZES[::2], N_ROWS))
    table = table.with_columns(
        enum=sizes.cast(pl.Enum(SIZES)),
        category=sizes.cast(pl.Categorical),
        named=sizes.cast(pl.Categorical("sizes")),
    )
    if gaps:
        kept = {name: pl.Series(rng.random(N_ROWS) < 0.8) for name in table.columns}
        table = table.select(pl.when(kept[name]).then(pl.col(name)) for name in kept)
    return table.with_columns(nan=pl.col("float64").fill_null(np.nan), empty=None)


def assert_same(found, expected):
    if isinstance(expected, pl.DataFrame):
        testing.assert_frame_equal(found, expected, check_exact=True)
        assert found["category"].to_physical().equals(expected["category"].to_physical())
        return
    expected = expected.reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    for name in expected.columns[[dtype == np.dtype(object) for dtype in expected.dtypes]]:
        assert list(map(type, found[name])) == list(map(type, expected[name])), name


@pytest.mark.parametrize("make", [pandas_table, polars_table])
@pytest.mark.parametrize("seed", range(4))
def test_any_rows_of_any_dtype_come_back_equal(make, seed):
    rng = np.random.default_rng(seed)
    table = make(rng, gaps=seed % 2)
    X, y = stack_samples(table[:25], table[25:])
    assert_same(X, table)
    declared = [name for name in X.columns if "count" in name and seed > 1]
    columns = read_columns(as_frame(X), None, declared, y == 1, source=X)
    for rows in (rng.integers(N_ROWS, size=200), np.arange(2)):
        taken = [column.take(rows) for column in pickle.loads(pickle.dumps(columns)).values()]
        assert_same(users_table(taken), getattr(table, "iloc", table)[rows])


@pytest.mark.parametrize("make", [pandas_table, polars_table])
def test_drawn_values_that_no_row_holds_come_in_the_columns_dtype(make):
    table = make(np.random.default_rng(0), gaps=True)
    for name, column in read_columns(as_frame(table), source=table).items():
        if column.is_categorical or column.missing.all():
            continue
        drawn = np.round((column.values + np.roll(column.values, 1)) / 2)
        given = users_table([column.with_values(drawn)])
        assert given[name].dtype == table[name].dtype, name
        step = {"months": 32 * 86_400, "hours": 3600}.get(name, 86_400 if "date" in name else 1e-5)
        again = column.read(as_frame(given)[name]).values
        np.testing.assert_allclose(again, drawn, rtol=1e-15, atol=step, err_msg=name)


@pytest.mark.parametrize("library", [pd, pl])
def test_integers_are_not_rounded_to_fit_their_dtype(library):
    table = library.DataFrame({"n": [1, 2]})
    column = read_columns(as_frame(table), source=table)["n"]
    assert users_table([column.with_values(np.array([1.5]))])["n"].to_list() == [1.5]


@pytest.mark.parametrize(
    ("later", "ordered"), [(["small", "large", "xl"], True), (["small", "medium", "large"], False)]
)
def test_stacking_keeps_the_old_samples_codes(later, ordered):
    old, new = (
        pd.DataFrame({"size": pd.Categorical(levels, levels, ordered=True)})
        for levels in (["small", "large"], later)
    )
    size = stack_samples(old, new)[0]["size"]
    assert size.tolist() == ["small", "large", *later]
    assert size.cat.codes[:2].tolist() == [0, 1]
    assert size.cat.ordered == ordered
    old, new = (
        pl.Series(s, dtype=pl.Enum(s)).to_frame("size") for s in (["small", "large"], later)
    )
    assert stack_samples(old, new)[0]["size"].dtype == pl.Enum(size.cat.categories.tolist())


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_stacking_finds_one_dtype_for_samples_that_differ(convert):
    when = pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo", unit="us")
    old = pd.DataFrame({"when": when, "x": [1, 2], "kind": pd.Categorical(["b", "a"])})
    new = pd.DataFrame({"kind": ["c", "a"], "x": [0.5, None], "when": when.tz_convert("UTC")})
    X = stack_samples(convert(old), convert(new))[0]
    assert X["when"].dtype == convert(old)["when"].dtype
    assert X["when"].to_list() == 2 * when.tolist()
    np.testing.assert_array_equal(X["x"], [1, 2, 0.5, np.nan])
    assert X["kind"].to_list() == list("baca")
    with pytest.raises(ValueError, match=r"'x'.* one type"):
        read_columns(as_frame(stack_samples(convert(old), convert(new.assign(x="a")))[0]))

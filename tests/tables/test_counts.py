import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from skshift import DistributionChangeAttributor, MechanismChangeDetector
from skshift.discovery import check_graph, learn_graph

GRAPH = "department -> admitted"


def why(**parameters):
    return DistributionChangeAttributor(GRAPH, domain="woman", **parameters)


def written_out(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n").reset_index(drop=True)


def widths(fitted):
    return (fitted.intervals_["high"] - fitted.intervals_["low"]).to_numpy()


def rounded(n_rows, shift=0.3):
    rng, new = np.random.default_rng(0), np.repeat([0, 1], n_rows)
    x = np.rint(rng.normal(0.4 * new) * 2) / 2
    y = np.rint(rng.normal(2 * np.sin(x) + shift * new))
    rows = pd.DataFrame({"new": new, "x": x, "y": y, "z": np.rint(rng.normal(y))})
    return rows, rows.value_counts().rename("n").reset_index()


@pytest.mark.parametrize("parameter", ["counts", "sample_weight"])
def test_berkeley_shows_simpsons_paradox(berkeley, parameter):
    fitted = why().fit(berkeley, **{parameter: "n"})
    assert fitted.observed_change_ == pytest.approx(-0.142, abs=5e-4)
    assert_allclose(fitted.attributions_, [-0.178, 0.036], atol=5e-4)
    assert fitted.intervals_.isna().all(axis=None) == (parameter == "sample_weight")


def test_weighted_frequencies_are_not_taken_for_a_few_rows_without_change(berkeley):
    detector = MechanismChangeDetector(GRAPH, domain="woman").fit(berkeley, sample_weight="n")
    assert set(detector.summary()["status"]) == {"untestable"}
    assert detector.summary()["detail"].str.contains("`counts`").all()


@pytest.mark.parametrize("factor", [1, 30])
@pytest.mark.parametrize("statistic", ["mean", "sum", "variance"])
def test_counts_equal_their_rows_in_any_order(berkeley, statistic, factor):
    table = berkeley.assign(n=factor * berkeley["n"])
    short = why(statistic=statistic).fit(table, counts=table["n"])
    long = why(statistic=statistic, time=None).fit(
        written_out(table).sample(frac=1, random_state=0)
    )
    assert_frame_equal(short.summary(), long.summary(), rtol=1e-3, atol=1e-12)
    assert_allclose(short.change_interval_, long.change_interval_, rtol=1e-6)
    assert_allclose(short.effective_rows_, factor * 4526)


@pytest.mark.parametrize("method", ["auto", "simulation", "robust"])
def test_a_billion_rows_have_the_intervals_of_a_billion(berkeley, method):
    few = why().fit(berkeley, counts="n")
    many = why(method=method).fit(berkeley.assign(n=250_000 * berkeley["n"]), counts="n")
    assert_allclose(many.attributions_, few.attributions_, atol=2e-4)
    assert_allclose(500 * widths(many), widths(few), rtol=0.03 if method == "auto" else 3)
    assert many._reading.study.n_rows <= 32 * len(berkeley)


@pytest.mark.parametrize("graph", ["x -> y -> z", None])
@pytest.mark.parametrize("statistic", ["mean", "std"])
def test_counts_of_numbers_match_their_rows(graph, statistic):
    rows, table = rounded(30_000)
    attributor = DistributionChangeAttributor(graph, domain="new", statistic=statistic, target="z")
    long = attributor.fit(rows).summary().sort_index()
    short = attributor.fit(table, counts="n").summary().sort_index()
    assert short["status"].equals(long["status"])
    assert_allclose(short["attribution"], long["attribution"], atol=0.02)
    assert_allclose(short["high"] - short["low"], long["high"] - long["low"], rtol=0.5)


def test_the_detector_and_discovery_count_the_evidence_of_all_rows():
    rows, table = rounded(30_000, shift=0.06)
    detector = MechanismChangeDetector("x -> y -> z", domain="new")
    long, short = detector.fit(rows).summary(), detector.fit(table, counts="n").summary()
    assert short["status"].tolist() == ["changed", "changed", "not_detected"]
    assert_allclose(short["divergence"], long["divergence"], rtol=0.1, atol=5e-4)
    assert detector.score(table, counts="n") == pytest.approx(
        detector.score(rows.assign(n=1)[table.columns]), abs=0.01
    )
    assert learn_graph(table, domain="new", counts="n") == learn_graph(rows, domain="new")
    assert check_graph("x -> y -> z", table, domain="new", counts="n").empty
    assert len(check_graph("x -> z -> y", table.query("new == 0"), counts="n"))


def test_days_that_differ_widen_the_interval_of_a_table_of_daily_counts():
    rng, days = np.random.default_rng(0), pd.date_range("2026-01-01", periods=40)

    def width(day_effect):
        sold = rng.binomial(10**6, 0.1 + day_effect * rng.normal(size=40))
        table = pd.DataFrame({"day": days.repeat(2), "sold": [1, 0] * 40})
        counts = np.column_stack([sold, 10**6 - sold]).ravel()
        fitted = DistributionChangeAttributor().fit(table, table["day"] >= days[20], counts=counts)
        return np.ptp(fitted.change_interval_), widths(fitted)[0]

    assert_allclose(width(0.0), 3.92 * np.sqrt(0.09 * 2 / 2e7), rtol=0.01)
    assert_allclose(width(0.01), 3.92 * 0.01 * np.sqrt(2 / 20), rtol=0.5)


def test_named_columns_are_no_nodes_and_empty_cells_count_for_nothing(berkeley):
    empty = pd.DataFrame({"woman": [True], "department": ["G"], "admitted": [True], "n": [0]})
    table = pl.from_dict(pd.concat([berkeley, empty]).to_dict("list"))
    fitted = DistributionChangeAttributor(domain="woman").fit(table, counts="n")
    assert fitted.target_ == "admitted"
    assert_allclose(fitted.attributions_, why().fit(berkeley, counts="n").attributions_)


@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, "not negative"), (2.5, "whole numbers"), (np.nan, "missing"), (1e16, "limit")],
)
def test_bad_counts_name_their_column(berkeley, value, message):
    table = berkeley.assign(n=berkeley["n"].astype(float).mask(berkeley.index == 3, value))
    with pytest.raises(ValueError, match=f"column 'n'.*{message}"):
        why().fit(table, counts="n")


def test_a_test_that_cannot_count_is_refused_many_records(berkeley):
    with pytest.raises(ValueError, match="`counts` may add up to 50,000"):
        why(test=lambda *_: 0.5).fit(berkeley.assign(n=100 * berkeley["n"]), counts="n")

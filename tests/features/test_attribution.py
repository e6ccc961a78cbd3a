import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss

from skshift import DistributionChangeAttributor, stack_samples
from skshift.exceptions import ExtrapolationWarning
from skshift.statistics import ModelScore, Quantile


def some(rows):
    return np.random.default_rng(7).random(len(rows)) < 0.3


FAULTS = {
    "unit": ("debt", lambda x: 12 * x, "times as large"),
    "default": ("income", lambda x: x.mask(some(x), 0), "replaced by 0"),
    "swap": ("home", lambda x: x.replace({"rent": "own", "own": "rent"}), "'rent' as 'own'"),
    "gaps": ("income", lambda x: x.mask(some(x)), "went missing"),
    "stale": ("debt", lambda x: x.to_numpy()[::-1], "stale"),
}


def spoil(rows, *kinds):
    return rows.assign(**{FAULTS[k][0]: FAULTS[k][1](rows[FAULTS[k][0]]) for k in kinds})


@pytest.fixture
def brier(logged):
    return lambda rows: -brier_score_loss(rows["default"], logged(rows)["score"])


@pytest.mark.parametrize("kind", FAULTS)
def test_a_spoiled_column_gets_its_true_effect_and_its_fault_is_named(loans, blame, brier, kind):
    why, many = blame(loans(0), spoil(loans(1), kind)), loans(2, 30_000)
    column, _, words = FAULTS[kind]
    first = why.summary().iloc[0]
    assert first.name == column
    assert first["attribution"] == pytest.approx(brier(spoil(many, kind)) - brier(many), rel=0.3)
    assert first["detail"].startswith("spoiled measurement")
    assert words in first["detail"]
    assert why.detector_.changed_[why.detector_.changed_].index.tolist() == [column]
    assert "default" in why.graph_.parents(column)
    assert why.unexplained_ == pytest.approx(0, abs=1e-12)
    assert why.intervals_.notna().all(axis=None)


def test_two_faults_get_their_shapley_values(loans, blame, brier):
    many = loans(2, 30_000)
    none, swap, stale, both = (
        brier(spoil(many, *k)) for k in ([], ["swap"], ["stale"], ["swap", "stale"])
    )
    found = blame(loans(0), spoil(loans(1), "swap", "stale")).attributions_
    expected = [(swap - none + both - stale) / 2, (stale - none + both - swap) / 2]
    assert found[["home", "debt"]].tolist() == pytest.approx(expected, rel=0.25)


def test_a_shift_goes_to_its_source_and_not_to_the_columns_that_follow(loans, blame, brier):
    summary = blame(loans(0), loans(1, richer=1.5), alpha=0.001).summary()
    truth = brier(loans(2, 30_000, richer=1.5)) - brier(loans(2, 30_000))
    assert summary.index[summary["status"] == "changed"].tolist() == ["income"]
    assert summary.loc["income", "low"] < truth < summary.loc["income", "high"]
    assert summary.loc["income", "detail"].startswith("shifted population")
    assert summary.loc["debt", "detail"] == "moved with 'income'"


def test_a_changed_rule_names_the_feature_and_a_fault_does_not_hide_it(loans, blame):
    summary = blame(loans(0), spoil(loans(1, debt_slope=-1), "swap")).summary()
    assert set(summary.index[:2]) == {"default", "home"}
    assert summary.loc["default", "detail"] == "changed rule: depends differently on 'debt'"
    assert summary.loc["home", "detail"].startswith("spoiled measurement")


def test_a_stale_column_that_no_other_follows_may_as_well_be_a_new_rule(loans, blame):
    new = loans(1)
    why = blame(loans(0), new.assign(age=new["age"].to_numpy()[::-1]))
    both = why.summary().loc[["age", "default"]]
    assert both["detail"].str.contains("cannot choose").all()
    assert (both["min"] < 0.7 * why.observed_change_).all()
    assert (both["max"] > 0.3 * why.observed_change_).all()
    assert ((both["low"] <= both["min"]) & (both["max"] <= both["high"])).all()


def test_the_same_rows_twice_show_nothing(loans, blame):
    summary = blame(loans(0, 300), loans(0, 300)).summary()
    assert (summary["status"] == "not_detected").all()
    assert summary["attribution"].abs().max() < 1e-12


def linear(seed, shift=0.0, n_rows=1500):
    a, b, c = np.random.default_rng(seed).normal(size=(3, n_rows))
    return pd.DataFrame({"a": a + shift, "b": a + shift + b, "y": 2 * (a + shift) + b + c})


@pytest.mark.parametrize(
    ("statistic", "truth"),
    [("mean", 1.0), ("sum", 1500), (Quantile(0.9), 1.0), (np.median, 1.0), ("kl", 1 / 12)],
)
def test_any_statistic_follows_a_shift_and_ignores_a_spoiled_column(blame, statistic, truth):
    new = linear(1, 0.5)
    why = blame(linear(0), new.assign(b=100 * new["b"]), target="y", statistic=statistic)
    assert why.intervals_.loc["a", "low"] < truth < why.intervals_.loc["a", "high"]
    assert why.attributions_["a"] == pytest.approx(truth, rel=0.5)
    assert why.attributions_["b"] == 0
    assert why.unexplained_ == pytest.approx(0, abs=1e-9)


def test_the_graph_that_was_assumed_gives_the_same_answer_and_rows_add_up(blame):
    old, new = linear(0), linear(1, 0.5)
    why = blame(old, new, target="y", statistic="mean")
    again = blame(old, new, why.graph_, target="y", statistic="mean")
    assert again.attributions_.to_numpy() == pytest.approx(why.attributions_.to_numpy(), abs=0.1)
    assert why.transform(new).mean().to_numpy() == pytest.approx(why.attributions_.to_numpy())


@pytest.mark.filterwarnings("ignore", category=ExtrapolationWarning)
@pytest.mark.parametrize("kind", ["unit", "swap", "gaps"])
def test_predictions_follow_the_record_so_their_drift_goes_to_its_column(
    loans, blame, logged, kind
):
    old, new = (logged(rows).drop(columns="default") for rows in (loans(0), spoil(loans(1), kind)))
    why = blame(old, new, target="score", statistic="mean" if kind == "unit" else "std")
    assert why.summary().index[0] == FAULTS[kind][0]
    assert why.summary()["share"].iloc[0] > 0.6


def test_dates_identifiers_and_functions_of_the_target_are_named_and_take_nothing(blame):
    def extended(rows, start):
        numbers = start + np.arange(len(rows))
        days = pd.Timestamp("2025-01-01") + pd.to_timedelta(numbers // 50, "D")
        text = "row " + pd.Series(numbers).astype(str)
        derived = {"exp": np.exp(rows["y"]), "high": rows["y"] > 1}
        return rows.assign(
            day=days, paid=days + pd.Timedelta("3D"), id=numbers, key=text, **derived
        )

    new = linear(1)
    why = blame(
        extended(linear(0), 0),
        extended(new.assign(y=new["y"] + 1), 1500),
        target="y",
        statistic="mean",
    )
    aside = why.summary().loc[["day", "paid", "id", "key", "exp", "high"]]
    assert aside["detail"].str.startswith("set aside").all()
    assert (aside["attribution"] == 0).all()
    assert why.attributions_["y"] == pytest.approx(1, abs=0.2)


def test_a_column_that_gives_the_target_away_is_named(blame):
    new = linear(1)
    old, new = (r.assign(net=r["y"] - r["b"]) for r in (linear(0), new.assign(y=new["y"] + 1)))
    with pytest.warns(UserWarning, match="'net'.*computed from the target"):
        summary = blame(old, new, target="y", statistic="mean").summary()
    assert "computed from" in summary.loc["net", "detail"]
    assert summary.loc["y", "max"] == pytest.approx(1, abs=0.2)


def test_neither_the_library_nor_the_order_of_columns_nor_workers_matter(loans, logged):
    X, y = stack_samples(logged(loans(0, 500)), logged(spoil(loans(1, 500), "default")))

    def fit(table, **options):
        score = ModelScore("score", "roc_auc")
        why = DistributionChangeAttributor("features", target="default", statistic=score, **options)
        return why.fit(table, y).summary().sort_index()

    expected = fit(X)
    pd.testing.assert_frame_equal(fit(pl.from_pandas(X), n_jobs=2), expected)
    pd.testing.assert_frame_equal(fit(X[X.columns[::-1]]), expected)


def test_counts_stand_for_repeated_rows(loans):
    X, y = stack_samples(loans(0), loans(1, richer=1))
    X = X.assign(rich=X["income"] > 5, sample=y)[["rich", "home", "default", "sample"]]
    why = DistributionChangeAttributor("features", target="default", domain="sample")
    expected = why.fit(X).summary().sort_index()
    found = why.fit(X.value_counts().reset_index(), counts="count").summary().sort_index()
    columns = ["attribution", "low", "high"]
    assert found[columns].to_numpy() == pytest.approx(expected[columns].to_numpy(), abs=0.01)


@pytest.mark.parametrize("names", [["default"], ["age", "default"]])
def test_a_few_rows_or_columns_give_an_answer_that_adds_up(loans, blame, names):
    why = blame(
        loans(0, 5)[names].assign(one=1), loans(3, 6)[names].assign(one=1), statistic="mean"
    )
    assert (why.summary()["status"] != "changed").all()
    assert why.unexplained_ == pytest.approx(0, abs=1e-12)

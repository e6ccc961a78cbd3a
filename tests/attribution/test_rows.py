import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks import cases
from skshift import DistributionChangeAttributor, datasets
from skshift.statistics import Exceedance, ModelScore


def assert_averages_to_attributions(why, new):
    margins = (why.intervals_.high - why.intervals_.low).fillna(0) / 2
    assert ((why.transform(new).mean() - why.attributions_).abs() <= margins).all()


@pytest.mark.parametrize("name", ["quadratic", "counts", "money", "thresholds", "mediators"])
def test_rows_average_to_the_attributions(name):
    data = getattr(datasets, f"make_{name}")(2000)
    why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    assert_averages_to_attributions(why, data.X[data.y == 1])


def test_rows_of_a_share_average_to_its_attributions():
    case = cases.adult()
    why = DistributionChangeAttributor(case.graph, **case.options).fit(case.X, case.y)
    assert_averages_to_attributions(why, case.X[case.y == 1])


@pytest.mark.parametrize("graph", ["a -> b -> c", None])
def test_rows_average_to_the_attributions_with_missing_values(chain, graph):
    X, y = chain(2000)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1 + 0.1 * y[:, None])
    assert_averages_to_attributions(DistributionChangeAttributor(graph).fit(X, y), X[y == 1])


def test_rows_show_the_segment_behind_a_change():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 2000)
    X = pd.DataFrame({"shop": rng.choice(["a", "b"], len(y)), "size": rng.normal(size=len(y))})
    X["sales"] = X["size"] + 3 * y * (X.shop == "b") + rng.normal(size=len(y))
    why = DistributionChangeAttributor("shop -> sales; size -> sales", statistic="variance")
    by_shop = why.fit(X, y).transform(X[y == 1]).groupby(X.shop).sales.mean()
    assert by_shop.to_dict() == pytest.approx({"a": 0, "b": 3}, abs=0.15)


def test_a_row_depends_on_neither_other_rows_nor_the_order_of_categories():
    data = datasets.make_mediators(800)
    why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    expected = why.transform(data.X)
    some = data.X.iloc[::-37]
    pd.testing.assert_frame_equal(why.transform(some), expected.loc[some.index])
    reordered = data.X.astype({"plan": pd.CategoricalDtype(["premium", "basic", "plus"])})
    pd.testing.assert_frame_equal(why.fit(reordered, data.y).transform(reordered), expected)


def test_unseen_categories_and_missing_values_get_finite_contributions():
    data = datasets.make_mediators(800)
    why = DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    odd = data.X[:3].assign(
        plan=["gold", None, "plus"], age=[30, 40, np.nan], bill=[1e3, 0, np.nan]
    )
    assert np.isfinite(why.transform(odd)).all(axis=None)
    assert np.isfinite(why.score(odd, [1, 1, 0]))


@pytest.mark.parametrize("of_categories", [False, True])
def test_rows_add_up_to_the_attributions_of_a_total(chain, of_categories):
    X, y = chain(n_rows=3000)
    X = X.assign(a=X["a"] > 0.5, b=X["b"] > 0.5) if of_categories else X
    X, y = X[1500:], y[1500:]
    why = DistributionChangeAttributor("a -> b -> c; a -> c", statistic="sum").fit(X, y)
    sums = why.transform(X[y == 1]).sum()
    np.testing.assert_allclose(sums, why.attributions_[:3], atol=0.02 * sums.abs().max())


@pytest.mark.parametrize("kind", ["squared error", "accuracy", "exceedance"])
def test_rows_average_to_the_attributions_of_a_loss_or_a_share(chain, kind):
    X, y = chain(n_rows=3000, shifts=(1.0, 0.0, 1.0))
    statistic = Exceedance(1.0)
    if kind == "squared error":
        model = LinearRegression().fit(X.loc[y == 0, ["b"]], X["c"][y == 0] / 2)
        statistic = ModelScore(model, "neg_mean_squared_error")
    elif kind == "accuracy":
        X["c"] = np.where(X["c"] > 2, "yes", "no")
        statistic = ModelScore(LogisticRegression().fit(X.loc[y == 0, ["b"]], X["c"][y == 0]))
    why = DistributionChangeAttributor("a -> b -> c", statistic=statistic).fit(X, y)
    means = why.transform(X[y == 1]).mean()
    np.testing.assert_allclose(means, why.attributions_, atol=0.08 * means.abs().max())

"""Pictures and the report show the result tables, and users' names stay text."""

import html

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator

from skshift import MeanStressExplainer, display

NAME = "<script>$\\nope$"


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def stress(people):
    X, y = people
    X = X.assign(hours=X.hours.mask(X.index < 7), same=1.0).rename(columns={"age": NAME})
    features = [NAME, "hours", "region", "same", (NAME, "member")]
    return MeanStressExplainer(features=features, n_taus=5).fit(X, y, 0.1 * X[NAME])


def test_curves_show_the_table_with_the_strongest_first(stress, ax):
    drawn = stress.plot(ax=ax, max_curves=2)
    ax.figure.draw_without_rendering()
    np.testing.assert_array_equal(drawn.lines_[0].get_ydata(), stress.influence_.influence[:5])
    assert "2 more" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_one_feature_is_drawn_against_its_own_mean(stress, ax):
    (line,) = stress.plot(ax=ax, features=["hours"], metric="r2").lines_
    np.testing.assert_array_equal(line.get_xdata(), stress.performance_.target[5:10].astype(float))
    np.testing.assert_array_equal(line.get_ydata(), stress.performance_.value[5:10])


def test_the_map_shows_the_joint_grid(stress, ax):
    drawn = display.StressMapDisplay.from_estimator(stress, ax=ax)
    ax.figure.draw_without_rendering()
    np.testing.assert_array_equal(
        drawn.mesh_.get_array().ravel(), stress.influence_.influence[-25:]
    )
    assert ax.get_ylabel() == "share of member = True"


def test_rankings_of_a_hundred_features_show_the_first_few(ax):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 100))).add_prefix("long " * 20)
    stress = MeanStressExplainer(n_taus=2, interval=None).fit(X, X.iloc[:, 42])
    display.StressRankingDisplay.from_estimator(stress, ax=ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert len(set(names)) == 20
    assert names[0].endswith("42")
    assert max(map(len, names)) <= 32


def test_the_comparison_shows_both_rows(stress, ax):
    a = {NAME: 30, "hours": np.nan, "region": "west", "same": 1, "member": True}
    display.StressComparisonDisplay.from_estimator(stress, a, a | {NAME: 50}, ax=ax)
    ax.figure.draw_without_rendering()
    assert [line.get_xdata()[0] for line in ax.lines] == pytest.approx([3, 5])


@pytest.mark.parametrize("column", [None, "hours", "region", "same"])
def test_distributions_of_any_column_are_drawn(stress, ax, column):
    drawn = display.StressDistributionDisplay.from_estimator(
        stress, {NAME: 35}, column=column, ax=ax
    )
    np.testing.assert_allclose(drawn.table.sum(), 1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["original", "stressed"]


def test_a_stronger_stress_concentrates_the_weight(stress, ax):
    mild, strong = (
        display.StressConcentrationDisplay.from_estimator(stress, {NAME: age}, ax=ax).line_
        for age in (42, 55)
    )
    assert (strong.get_ydata() >= mild.get_ydata()).all()
    assert strong.get_linestyle() != mild.get_linestyle()


def test_images_are_drawn_as_maps(ax):
    images = np.random.default_rng(0).random((100, 3, 4))
    stress = MeanStressExplainer(n_taus=2).fit(images, images[:, 1, 2])
    assert stress.plot(ax=ax).images_[0].get_array().argmax() == 6


def test_the_report_opens_with_the_answer_and_ends_with_what_is_unknown(stress, tmp_path):
    stress.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    answer, rest = html.unescape(page).split("<img", 1)
    assert f"It moves most with {NAME}" in answer
    assert "At worst" in answer
    unknown = rest.split("What could not be determined")[1]
    assert "hours (7)" in unknown
    assert "one value cannot be stressed (1 in all): same" in unknown


def test_what_was_not_fitted_cannot_be_drawn(people, ax):
    stress = MeanStressExplainer(n_taus=2).fit(*people)
    with pytest.raises(ValueError, match="no performance"):
        stress.plot(metric="r2", ax=ax)
    with pytest.raises(ValueError, match="no grid of two features"):
        display.StressMapDisplay.from_estimator(stress, ax=ax)


def test_pictures_and_the_report_need_only_the_public_tables(stress, people, tmp_path):
    results = BaseEstimator()
    vars(results).update({name: value for name, value in vars(stress).items() if name[-1] == "_"})
    results.fit, results.summary = None, stress.summary().copy
    display.write_stress_report(results, tmp_path / "tables.html", len(people[0]), 0.95)
    stress.to_html(tmp_path / "fitted.html")
    assert (tmp_path / "tables.html").read_bytes() == (tmp_path / "fitted.html").read_bytes()

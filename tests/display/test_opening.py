import html
import re

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error

from skshift import DistributionChangeAttributor, MechanismChangeMonitor, SegmentExplainer
from skshift.display import AttributionDisplay, DivergenceDisplay, GraphDisplay
from skshift.display._notation import Notation
from skshift.display._terms import are_groups
from skshift.statistics import Exceedance, ModelScore, Quantile


def shop(mobile=0.4, rise=0.0, labels=(41, 42), n_rows=2000):
    rng, new = np.random.default_rng(0), np.repeat([False, True], n_rows)
    on_phone = rng.random(2 * n_rows) < np.where(new, mobile, 0.4)
    age = rng.normal(40, 10, 2 * n_rows)
    basket = rng.normal(60 - 25 * on_phone + 0.3 * age + rise * new, 8)
    columns = {"device": np.where(on_phone, "mobile", "desk"), "age": age, "basket": basket}
    return pd.DataFrame({"week": np.repeat(labels, n_rows)} | columns)


def fitted(X, **parameters):
    graph = "device -> basket; age -> basket"
    parameters = {"domain": X.columns[0], "reference": X.iloc[0, 0]} | parameters
    return DistributionChangeAttributor(graph, **parameters).fit(X)


def text_of(page):
    return html.unescape(re.sub("<style>.*?</style>|<.*?>", " ", page, flags=re.DOTALL))


def test_a_driver_is_told_by_its_own_figures():
    X = shop(mobile=0.55, rise=8)
    old, new = (X["device"] == "mobile").groupby(X["week"]).mean()
    why = fitted(X)
    text = why.to_text(unit="$")
    assert f"“mobile” in “device” rose from {old:.0%} to {new:.0%}, which took off $" in text
    assert f"ike for like, basket rose by ${why.attributions_['basket']:.2f}" in text
    assert "in week 41 to" in text
    assert "“age”" not in text.splitlines()[1]
    assert all(line in text_of(why.to_html(unit="$")) for line in text.splitlines())


def test_noise_gets_no_driver_and_one_bar():
    why = fitted(shop())
    assert "which is within noise" in why.to_text()
    assert "No driver stands out" in why.to_text()
    assert "How the main drivers" not in why.to_html()
    names = [tick.get_text() for tick in why.plot().ax_.get_yticklabels()]
    assert names == ["old: week 41", "(3 columns)", "(unexplained)", "new: week 42"]


def test_groups_are_not_a_before_and_an_after():
    why = fitted(shop(rise=-5, labels=("men", "women")).rename(columns={"week": "sex"}))
    assert "lower for “women” than for “men”" in why.to_text()
    assert not re.search(r"\b(rose|fell|old|new)\b", text_of(why.to_html()))
    assert " fell by " in why.to_text(as_groups=False)


@pytest.mark.parametrize(
    ("labels", "domain", "expected"),
    [
        (("Female", "Male"), None, True),
        ((0, 1), "female", True),
        ((False, True), "is_new", False),
        ((0, 1), None, False),
        (("train", "production"), "split", False),
        (("w1", "w2"), None, False),
        (("May", "June"), None, False),
        ((2025, 2026), "fy", False),
    ],
)
def test_labels_say_whether_samples_are_groups(labels, domain, expected):
    assert are_groups(labels, domain) == expected


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", mean_squared_error])
def test_a_models_error_has_its_natural_sign(scoring):
    X = shop(rise=8)
    model = LinearRegression().fit(X[["age"]][:2000], X["basket"][:2000])
    why = fitted(X, statistic=ModelScore(model, scoring))
    text = why.to_text()
    assert re.match(r"The model's mean squared error rose by \d.*the model got worse", text)
    assert re.search("Concept drift.*made the model worse", text)
    legend = [each.get_text() for each in why.plot().ax_.get_legend().get_texts()]
    assert "worse" in legend
    assert "raises" not in legend


def test_shares_are_percentages_and_their_changes_points():
    X = shop(rise=8).assign(basket=lambda table: table["basket"] > 65)
    old = X.groupby("week")["basket"].mean()[41]
    assert re.search(rf"rose by [\d.]+ points, from {old:.1%}|from {old:.0%}", fitted(X).to_text())
    assert fitted(X).plot().ax_.xaxis.get_major_formatter()(0.5, 0) in ("50%", "50.0%")


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (Notation("$").change(5_564_224_748), "+$5.56B"),
        (Notation().change(-0.000775, 0.156), "0"),
        (Notation("min").change(12.96, 9.6), "+13 min"),
        (Notation().span(-0.157, 0.155), "−0.16 to 0.15"),
        (Notation("%").change(4.26, 0.5), "+4.3 points"),
        (Notation().levels(1e9, 1e9 + 2), ("1,000,000,000.0", "1,000,000,002.0")),
        (Notation(is_share=True).levels(0.4012, 0.5237), ("40%", "52%")),
    ],
)
def test_digits_follow_the_interval(written, text):
    assert written == text


def test_the_readers_words_stay_text_everywhere():
    why, attack = fitted(shop(mobile=0.6, rise=8), statistic=Quantile(0.9)), '"><script>$\\x{$'
    labels = dict.fromkeys(["basket", "device", "mobile", "age", 41], attack)
    page = why.to_html(title=attack, unit=attack, labels=labels)
    assert "<script" not in page
    assert "basket" not in text_of(page)
    why.plot(title=attack, unit=attack, labels=labels).figure_.canvas.draw()
    with pytest.raises(ValueError, match="`labels`"):
        why.to_text(labels="basket")


def test_pictures_follow_a_dark_style_and_the_page_ignores_it():
    why = fitted(shop(mobile=0.6, rise=8))
    page = why.to_html()
    with plt.style.context("dark_background"), matplotlib.rc_context({"font.size": 30}):
        assert why.to_html() == page
        assert matplotlib.rcParams["font.size"] == 30
        displays = [each.from_estimator(why) for each in (AttributionDisplay, DivergenceDisplay)]
        for ax in (display.ax_ for display in (*displays, why.plot())):
            assert all(min(to_rgb(text.get_color())) > 0.6 for text in (ax.title, *ax.texts))
        assert min(to_rgb(GraphDisplay.from_estimator(why).ax_.title.get_color())) > 0.6


def test_a_monitors_page_says_what_changed_when():
    rng, date = np.random.default_rng(0), pd.date_range("2024-01-01", periods=112).repeat(30)
    visits = rng.normal(10, 1, len(date))
    sales = 2 * visits - 3 * (date >= "2024-04-01") + rng.normal(size=len(date))
    X = pd.DataFrame({"date": date, "visits": visits, "sales": sales})
    monitor = MechanismChangeMonitor("visits -> sales", target="sales").fit(X)
    page = text_of(monitor.to_html(labels={"sales": "takings"}, unit="€"))
    assert re.search(r"From 2024-04-01, takings changed like for like .* took off €[23]\.", page)
    quiet = MechanismChangeMonitor("visits -> sales").fit(X[X["date"] < "2024-04-01"])
    assert quiet.to_text().startswith("No change beyond ordinary variation")
    assert "<img" in quiet.to_html()


def test_both_reports_name_the_segment_where_it_happened():
    X = shop()
    X["basket"] -= 15 * ((X["week"] == 42) & (X["device"] == "mobile") & (X["age"] > 45))
    where = SegmentExplainer("basket", domain="week").fit(X)
    for estimator in (fitted(X), where):
        page = text_of(estimator.to_html(labels={"mobile": "phones"}))
        assert re.search(r"stands out is .*device = phones", page)
        assert re.search(r"age over 4[4-6]", page)
    assert "No segment stands out" in fitted(shop(rise=8)).to_text()


def test_a_share_above_a_threshold_leaves_the_targets_own_values_plain():
    page = text_of(fitted(shop(rise=8), statistic=Exceedance(70)).to_html())
    assert "the share of basket above 70 rose by" in page
    assert not re.search(r"\d{3}%", page)

import html
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skshift import DistributionChangeAttributor, MechanismChangeDetector, stack_samples
from skshift.discovery import check_graph
from skshift.display import write_attribution_report, write_detection_report
from skshift.exceptions import ExtrapolationWarning


def chain(shift, names="abc"):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 500)
    noise = rng.normal(size=(1000, 3))
    noise[:, 0] += shift * y
    return pd.DataFrame(noise.cumsum(axis=1), columns=list(names)), y


@pytest.fixture
def report(tmp_path):
    """Write an estimator's page; return it, its answer and its doubts."""

    def write(estimator, **options):
        attributes = isinstance(estimator, DistributionChangeAttributor)
        writer = write_attribution_report if attributes else write_detection_report
        writer(estimator, tmp_path / "page.html", **options)
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        parts = re.findall('<section id=".*?">(.*?)</section>', page, flags=re.DOTALL)
        return page, *(html.unescape(re.sub("<.*?>", " ", part)) for part in parts)

    return write


def test_attribution_report_opens_with_the_answer(report):
    why = DistributionChangeAttributor("a -> b -> c", confidence_level=0.9).fit(*chain(-2))
    page, answer, doubts = report(why)
    assert f"The mean of c fell by {-why.observed_change_:.2f}" in answer
    assert "more than noise (90% interval" in answer
    assert f"which took off {-why.attributions_['a']:.2f}; the rest is within noise" in answer
    assert re.search("Whether “[bc]” and “[bc]” contributed at all", doubts)
    assert page.index('id="answer"') < page.index("<figure") < page.index("<table")
    assert plt.get_fignums() == []
    assert report(why)[0] == page


@pytest.mark.parametrize("kind", [DistributionChangeAttributor, MechanismChangeDetector])
def test_names_and_labels_stay_text(kind, report):
    names = ["<script>a</script>", r"$\bad{$ {0}", "<img src=x> 収入"]
    X, y = chain(1, names)
    labels = np.where(y, "<script>new", r"$\old{$")
    graph = [(names[0], names[1]), (names[1], names[2])]
    page, answer, _ = report(kind(graph, reference=r"$\old{$").fit(X, labels))
    assert "<script" not in page
    assert page.count("<img") == page.count('src="data:image/svg+xml') == 1
    assert names[0] in answer
    assert "“<script>new”" in answer


def test_identical_samples_are_reported_as_unchanged(report):
    X, y = stack_samples(chain(0)[0], chain(0)[0])
    why = DistributionChangeAttributor("a -> b -> c").fit(X, y)
    assert "stayed at" in report(why)[1]
    assert "No mechanism was found to have changed" in report(why.detector_)[1]


def test_what_cannot_be_tested_is_said(report):
    with pytest.warns(ExtrapolationWarning):
        why = DistributionChangeAttributor("a -> b -> c").fit(*chain(50))
    _, answer, doubts = report(why)
    assert "rest on extrapolation" in answer
    assert "one sample lacks some values of 'a'" in doubts
    assert "barely overlap" in report(why.detector_)[2]


def test_too_few_rows_are_not_reported_as_no_change(report):
    X, y = chain(1)
    detector = MechanismChangeDetector("a -> b -> c").fit(X[497:503], y[497:503])
    assert "The data cannot say" in report(detector)[1]
    why = DistributionChangeAttributor("a -> b -> c").fit(X[497:503], y[497:503])
    assert "The data cannot say" in report(why)[1]


def test_a_mechanism_held_fixed_leaves_its_change_undetermined(report):
    why = DistributionChangeAttributor("a -> b -> c", invariant=["a"]).fit(*chain(1))
    doubts = report(why)[2]
    assert re.search(r"\+[\d.]+ is not accounted for: it may lie in “a”", doubts)
    assert "No test was made of “a”" in doubts


def test_open_directions_and_a_contradicted_graph_are_reported(report):
    X, y = chain(1)
    X["c"] += X["a"]
    why = DistributionChangeAttributor("a -- b; b -> c", target="c").fit(X, y)
    page, _, doubts = report(why, findings=check_graph(why.graph_, X, y))
    assert "all 2 possible orientations" in doubts
    assert "Settle the edge between “a” and “b” first" in doubts
    assert re.search("the edge most needed is a . c", doubts)
    assert "across orientations</th>" in page
    assert "Where the data contradict the graph" in page

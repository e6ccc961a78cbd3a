"""Tables as users really have them."""

import datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from skshift import (
    CausalGraph,
    DistributionChangeAttributor,
    MechanismChangeDetector,
    stack_samples,
)
from skshift.statistics import Share

CHAIN = "a -> b -> c"
SHOP = "region -> member -> visits -> spend; region -> spend"


def attribute(X, y, graph=CHAIN, **options):
    return DistributionChangeAttributor(graph, **options).fit(X, y)


def shop(n_rows, seed, north=0.3, rate=2.0):
    rng = np.random.default_rng(seed)
    region = rng.choice(["north", "south", "west"], n_rows, p=[north, 0.7 - north, 0.3])
    member = rng.random(n_rows) < np.where(region == "north", 0.7, 0.3)
    visits = rng.poisson(rate + 2 * member)
    spend = 3 * visits + 4 * (region == "north") + rng.normal(size=n_rows)
    return pd.DataFrame({"region": region, "member": member, "visits": visits, "spend": spend})


@pytest.fixture(scope="module")
def weeks():
    return shop(700, 0), shop(600, 1, north=0.5, rate=3.0)


@pytest.fixture(scope="module")
def plain(weeks):
    return attribute(*stack_samples(*weeks), SHOP).summary()


@pytest.mark.parametrize("players", ["detected", "all"])
@pytest.mark.parametrize("statistic", ["mean", "variance", "kl", "median", "sum"])
def test_the_same_frame_twice_has_no_change(weeks, players, statistic):
    why = attribute(*stack_samples(weeks[0], weeks[0]), SHOP, players=players, statistic=statistic)
    assert not why.detector_.changed_.any()
    assert (why.attributions_ == 0).all()
    assert why.observed_change_ == 0


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t.convert_dtypes(),
        lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
        lambda t: t.astype(object),
        lambda t: t.astype({"region": pd.CategoricalDtype(["west", "unused", "south", "north"])}),
        lambda t: t.astype({"visits": "uint8"}).set_axis([7] * len(t)),
        lambda t: t.assign(notes=[[k] for k in range(len(t))], gaps=np.nan, far=np.inf),
        lambda t: t[t.columns[::-1]],
        lambda t: t.replace({"region": {"north": "z", "south": "a"}}),
        pl.from_pandas,
    ],
    ids=["nullable", "arrow", "object", "category", "index", "extra", "order", "names", "polars"],
)
def test_other_dtypes_and_layouts_give_the_same_result(weeks, plain, convert):
    assert_frame_equal(attribute(*stack_samples(*map(convert, weeks)), SHOP).summary(), plain)


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t[t.columns[::-1]],
        lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
        lambda t: t.astype({"region": "category"}),
    ],
)
def test_samples_may_differ_in_dtypes_and_column_order(weeks, plain, convert):
    X, y = stack_samples(weeks[0], convert(weeks[1]))
    assert_frame_equal(attribute(X, y, SHOP).summary(), plain)


def test_a_polars_table_and_label_are_read_directly(weeks, plain):
    X, y = stack_samples(*weeks)
    assert_frame_equal(attribute(pl.from_pandas(X), pl.Series(y), SHOP).summary(), plain)


def test_an_array_names_nodes_by_position(chain):
    X, y = chain()
    by_position = attribute(X.to_numpy(), y, [(0, 1), (1, 2)]).attributions_
    np.testing.assert_array_equal(by_position, attribute(X, y).attributions_)


def test_every_form_of_a_graph_gives_the_same_result(chain):
    X, y = chain()
    pairs = [("b", "c"), ("a", "c"), ("a", "b")]
    forms = [pairs, pd.DataFrame(pairs), nx.DiGraph(pairs), CausalGraph(pairs), "ordered"]
    expected = attribute(X, y, "a -> b -> c; a -> c").summary()
    for graph in forms:
        assert_frame_equal(attribute(X, y, graph).summary(), expected)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (2.0**33, 0), (1, 1e9)])
@pytest.mark.parametrize("skewed", [False, True])
def test_units_and_offsets_do_not_matter(chain, unit, offset, skewed):
    X, y = chain()
    X = np.exp(X / 3) if skewed else X
    expected, found = attribute(X, y), attribute(X * unit + offset, y)
    np.testing.assert_allclose(found.attributions_ / unit, expected.attributions_, atol=2e-3)
    np.testing.assert_allclose(found.intervals_ / unit, expected.intervals_, atol=5e-3)


def test_dates_and_durations_are_read_as_seconds(chain):
    X, y = chain()
    X = X * 1000
    start = pd.Timestamp("2024-01-01", tz="Europe/Paris")
    timed = X.assign(a=start + pd.to_timedelta(X.a, "s"), c=pd.to_timedelta(X.c, "s"))
    np.testing.assert_allclose(
        attribute(timed, y).attributions_, attribute(X, y).attributions_, rtol=1e-5
    )


@pytest.mark.parametrize(
    ("labels", "reference"),
    [
        ([False, True], None),
        ([2023, 2024], None),
        ([datetime.date(2024, 1, 1), datetime.date(2024, 1, 8)], None),
        (pd.Categorical(["old", "new"], ["old", "new"], ordered=True), None),
        (["train", "test"], "train"),
        ([1, 0], 1),
    ],
)
def test_the_label_may_be_y_or_a_column(chain, labels, reference):
    X, y = chain()
    expected = attribute(X, y).attributions_
    labels = pd.Series(labels).iloc[y].reset_index(drop=True)
    assert attribute(X, labels, reference=reference).attributions_.equals(expected)
    by_column = attribute(X.assign(week=labels), X.c, domain="week", reference=reference)
    assert by_column.attributions_.equals(expected)


@pytest.mark.parametrize("constant", [3.5, "only"])
def test_a_constant_column_is_unchanged_unless_the_constant_differs(chain, constant):
    X, y = chain()
    detector = MechanismChangeDetector("k -> c; b -> c")
    assert detector.fit(X.assign(k=constant), y).pvalues_["k"] == 1
    assert attribute(X.assign(k=constant), y, "k -> c; b -> c").attributions_["k"] == 0
    assert detector.fit(X.assign(k=np.where(y, constant * 2, constant)), y).changed_["k"]


@pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")
def test_a_new_category_is_named_and_its_children_are_not_blamed(weeks):
    old, new = weeks[0], shop(600, 5)
    new.loc[:119, ["region", "spend"]] = ["east", 60.0]
    why = attribute(*stack_samples(old, new), SHOP)
    assert why.detector_.changed_.to_dict() == {n: n == "region" for n in old}
    assert "'east'" in why.detector_.summary().detail["region"]
    assert why.attributions_["region"] == pytest.approx(why.observed_change_, rel=0.1)
    everyone = attribute(*stack_samples(old, new), SHOP, players="all").attributions_
    assert abs(everyone["spend"]) < 0.1 * everyone["region"]


@pytest.mark.parametrize("column", list("abc"))
def test_missing_values_are_used(chain, column):
    X, y = chain(2000)
    X[column] = X[column].mask(np.random.default_rng(1).random(len(X)) < 0.1)
    why = attribute(X, y)
    assert why.observed_change_ == pytest.approx(X.c[y == 1].mean() - X.c[y == 0].mean())
    assert abs(why.unexplained_) < 0.08
    np.testing.assert_allclose(why.attributions_, [1, 0, 0.5], atol=0.2)


@pytest.mark.parametrize("column", list("abc"))
@pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")
def test_values_missing_only_in_the_new_sample_are_a_change(chain, column):
    X, y = chain(shifts=(0, 0, 0))
    X[column] = X[column].mask((np.random.default_rng(1).random(len(X)) < 0.2) & (y == 1))
    why = attribute(X, y)
    assert why.detector_.changed_.to_dict() == {name: name == column for name in "abc"}
    assert why.detector_.summary().kind[column] == "missingness"
    assert why.attributions_.abs().max() < 0.15


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng, new: rng.poisson(6 if new else 3, 20_000), 6 * np.log(2) - 3),
        (lambda rng, new: rng.binomial(1, 0.5 if new else 0.2, 20_000), np.log(1.25)),
    ],
)
def test_kl_of_a_discrete_target_is_the_true_divergence(draw, truth):
    rng = np.random.default_rng(0)
    X, y = stack_samples(*(pd.DataFrame({"n": draw(rng, new)}) for new in (False, True)))
    assert attribute(X, y, None, statistic="kl").attributions_["n"] == pytest.approx(
        truth, rel=0.06
    )


@pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")
@pytest.mark.parametrize("sizes", [(5, 5), (500, 5), (1, 300)])
def test_a_tiny_sample_is_never_a_confident_zero(chain, sizes):
    X, _ = chain(500)
    X, y = stack_samples(X[: sizes[0]], X[-sizes[1] :])
    table = attribute(X, y).summary()
    assert ((table.status == "untestable") | (table.high - table.low > 0.5)).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.replace({"region": {"north": "North "}}), "'region'.*'north'.*'North '"),
        (lambda t: t.replace({"region": {"west": "west."}}), "'region'.*'west'.*'west.'"),
        (
            lambda t: t.assign(spend=t.spend.map("{:.1f}".format).str.replace(".", ",")),
            "'spend'.*,",
        ),
        (lambda t: t.assign(member=t.member.astype(str)), "'member'.*'False'"),
        (lambda t: t.assign(spend=np.inf), "'spend' holds infinity"),
        (lambda t: t.iloc[:0], "new sample is empty"),
        (lambda t: t.rename(columns={"spend": "Spend"}), r"\['spend'\].*\['Spend'\]"),
    ],
)
def test_a_spoiled_sample_is_refused_by_name(weeks, spoil, message):
    with pytest.raises(ValueError, match=message):
        attribute(*stack_samples(weeks[0], spoil(weeks[1])), SHOP)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.assign(region=[f"id{k}" for k in range(len(t))]), "'region'.*identifier"),
        (lambda t: t.assign(spend=t.spend.map("{:.2f}".format)), "'spend' holds numbers as text"),
        (lambda t: t.assign(spend=t.spend.astype(str).mask(t.index == 3, "?")), r"beside '\?'"),
        (lambda t: t.assign(spend=[f"2024-03-{1 + k % 28:02}" for k in range(len(t))]), "dates as"),
        (lambda t: t.assign(region=t.region.where(t.member, t.region.str.upper())), "several ways"),
        (lambda t: pd.concat([t, t.spend], axis=1), "named 'spend'|'spend' 2 times"),
    ],
)
def test_a_misleading_column_is_refused_by_name(weeks, spoil, message):
    X, y = stack_samples(*weeks)
    with pytest.raises(ValueError, match=message):
        attribute(spoil(X), y, SHOP)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 0], "exactly two.*one class"),
        ([0, 1, 2], "exactly two.*3"),
        (["a", "b"], "`reference`"),
    ],
)
def test_bad_labels_are_refused(chain, labels, message):
    X, _ = chain()
    with pytest.raises(ValueError, match=message):
        attribute(X, np.resize(labels, len(X)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": "visits -> spend -> visits"}, "cycle: .*visits -> spend"),
        ({"graph": "visit -> spend"}, "Did you mean 'visits'"),
        ({"target": "Spend"}, "`target`.*Did you mean 'spend'"),
        ({"graph": "region -> spend; region -> visits"}, "name the one to explain"),
        ({"target": "region"}, "Share"),
        ({"target": "region", "statistic": Share("nort")}, "Did you mean 'north'"),
        ({"invariant": ["spnd"]}, "`invariant`.*'spend'"),
        ({"categorical": ["visit"]}, "`categorical`"),
        ({"mechanisms": {"spnd": len}}, "`mechanisms`"),
        ({"mechanisms": {"spend": lambda p: p.price}}, "formula of 'spend'"),
        ({"statistic": "average"}, "`statistic`"),
        ({"statistic": np.sum}, "statistic='sum'"),
        ({"statistic": np.sort}, "one number"),
        ({"method": "fast"}, "`method`"),
        ({"alpha": 5}, "`alpha`"),
        ({"n_draws": 0}, "`n_draws`"),
        ({"regressor": "linear"}, "`regressor`"),
        ({"reference": 7}, "`reference`"),
        ({"domain": "week"}, "`domain`"),
    ],
)
def test_bad_parameters_are_refused_by_name(weeks, options, message):
    with pytest.raises(ValueError, match=message):
        attribute(*stack_samples(*weeks), **({"graph": SHOP} | options))


def test_the_users_table_and_random_state_are_left_alone(weeks):
    X, y = stack_samples(*weeks)
    before, state = X.copy(deep=True), np.random.get_state()[1].copy()  # noqa: NPY002
    why = attribute(X, y, SHOP, random_state=None)
    why.transform(X)
    assert_frame_equal(X, before)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    expected = why.explain("variance").attributions_
    X.loc[:, "spend"] = 0.0
    assert why.explain("variance").attributions_.equals(expected)


@pytest.mark.parametrize("column", list("abc"))
@pytest.mark.parametrize("every", [4000, 100])
def test_wild_values_leave_a_medians_attributions_alone(chain, column, every):
    X, y = chain(2000)
    expected = attribute(X, y, statistic="median", players="all").attributions_
    X.loc[7::every, column] = 999_999
    found = attribute(X, y, statistic="median", players="all")
    np.testing.assert_allclose(found.attributions_, expected, atol=0.1)
    mean = found.explain("mean")
    assert abs(mean.unexplained_) < 0.05 + 0.1 * abs(mean.observed_change_)

"""What is explained, and the tables that say it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_predict

from skshift import MeanStressExplainer
from skshift.datasets import load_adult


def ends(table, column):
    return table.loc[table.tau.abs() == 1, column].to_numpy()


def test_tables_have_a_row_for_each_feature_level_and_tau(people):
    X, y = people
    stress = MeanStressExplainer(n_taus=5).fit(X, y, y_pred=0.1 * X.age)
    shared = ["feature", "level", "tau", "target", "achieved", "xi"]
    rest = ["low", "high", "ess", "kl", "feasible", "shift_rows", "detail"]
    assert list(stress.influence_) == [*shared, "label", "influence", *rest]
    assert list(stress.performance_) == [*shared, "metric", "value", *rest]
    assert stress.influence_.level[::5].tolist() == [
        None,
        None,
        "north",
        "south",
        "west",
        False,
        True,
    ]
    age = stress.influence_.query("feature == 'age'")
    np.testing.assert_allclose(age.influence, 0.1 * age.target)
    assert stress.ranking_.index[0] == "age"
    assert stress.ranking_.min_r2.min() == stress.performance_.value.min()


def test_three_classes_match_scikit_learn_with_the_same_weights():
    X, y = load_iris(return_X_y=True)
    y = np.array(["c", "a", "b"])[y]
    model = LogisticRegression().fit(X, y, sample_weight=np.full(len(y), 0.1))
    names = ["neg_log_loss", "accuracy", "roc_auc_ovr", "f1_macro", "matthews_corrcoef"]
    stress = MeanStressExplainer(model, scoring=names, n_taus=3).fit(X, y)
    weights = stress.transform(X).T
    expected = [
        [metrics.get_scorer(n)(model, X, y, sample_weight=w) for n in names] for w in weights
    ]
    np.testing.assert_allclose(ends(stress.performance_, "value"), np.ravel(expected), rtol=1e-9)
    shares = weights @ model.predict_proba(X) / len(X)
    np.testing.assert_allclose(ends(stress.influence_, "influence"), shares.ravel(), atol=1e-10)
    assert stress.influence_.label[:3].tolist() == ["a", "b", "c"]


def test_a_boosted_model_on_adult_is_explained_as_the_table_comes():
    X = load_adult()
    y = X.pop("income")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(max_iter=10, categorical_features="from_dtype").fit(X, y)
    stress = MeanStressExplainer(model, scoring=["accuracy", "roc_auc"], n_taus=3).fit(X, y)
    assert set(stress.ranking_.index) == set(X)
    assert stress.influence_.feasible.all()
    gain = stress.influence_.query("feature == 'capital-gain'").influence
    assert (np.diff(gain) > 0).all()
    assert stress.score(X, y) == pytest.approx(stress.ranking_.min_accuracy.min())


@pytest.mark.parametrize("form", ["column", "matrix", "named"])
def test_given_probabilities_stand_in_for_the_model(people, form):
    X, y = people[0][["age", "hours"]], np.where(people[1] > 4, "yes", "no")
    model = LogisticRegression().fit(X, y)
    proba = model.predict_proba(X)
    given = {
        "column": proba[:, 1],
        "matrix": proba,
        "named": pd.DataFrame(proba[:, ::-1], columns=["yes", "no"]),
    }
    settings = {"scoring": ["accuracy", "roc_auc", metrics.log_loss], "n_taus": 3}
    expected = MeanStressExplainer(model, **settings).fit(X, y)
    found = MeanStressExplainer(**settings).fit(X, y, given[form])
    pd.testing.assert_frame_equal(found.performance_, expected.performance_)
    yes = found.influence_.query("label == 'yes'").influence
    np.testing.assert_allclose(yes, expected.influence_.influence)


def test_labels_are_followed_as_shares(people):
    X, y = people[0][["age"]], people[0].region
    model = RidgeClassifier().fit(X, y)
    for stress, labels in (
        (MeanStressExplainer(model).fit(X), model.predict(X)),
        (MeanStressExplainer().fit(X, y), y),
    ):
        assert stress.baseline_influence_["west"] == pytest.approx(np.mean(labels == "west"))
        assert stress.performance_.empty


def test_several_outputs_each_get_a_curve(people):
    X = people[0][["age", "hours"]]
    stress = MeanStressExplainer(LinearRegression().fit(X, X), n_taus=3).fit(X, X)
    own = stress.influence_.query("feature == 'hours' and label == 1")
    np.testing.assert_allclose(own.influence, own.target)
    np.testing.assert_allclose(stress.performance_.value, 1)


def test_the_model_is_called_once_and_later_changes_to_the_data_do_not_leak_in(people):
    class Counting(LinearRegression):
        calls = 0

        def predict(self, X):
            self.calls += 1
            return super().predict(X)

    X, y = people[0][["age", "hours"]].to_numpy(copy=True), people[1].to_numpy(copy=True)
    stress = MeanStressExplainer(Counting().fit(X, y), n_taus=3).fit(X, y)
    before = stress.stress({0: 45}).summary()
    X[:], y[:] = 0, 0
    stress.set_params(confidence_level=0.5)
    pd.testing.assert_frame_equal(stress.stress({0: 45}).summary(), before)
    pd.testing.assert_frame_equal(stress.performance("r2"), stress.performance_)
    assert stress.estimator.calls == 1


def test_without_prefit_curves_use_cross_validated_predictions(people):
    X, y = people[0][["age", "hours"]], people[1] > 4
    stress = MeanStressExplainer(LogisticRegression(), prefit=False, n_taus=3).fit(X, y)
    proba = cross_val_predict(LogisticRegression(), X, y, method="predict_proba")
    expected = MeanStressExplainer(n_taus=3).fit(X, y, proba)
    pd.testing.assert_frame_equal(stress.performance_, expected.performance_)
    np.testing.assert_allclose(stress.estimator_.coef_, LogisticRegression().fit(X, y).coef_)


def test_missing_values_touch_only_their_own_feature_and_are_reported(people):
    X, y = people
    gappy = X.assign(age=X.age.mask(X.index < 50), region=X.region.mask(X.index < 20))
    full, stress = (MeanStressExplainer(n_taus=3).fit(data, y) for data in (X, gappy))
    query = "feature == 'hours'"
    pd.testing.assert_frame_equal(stress.influence_.query(query), full.influence_.query(query))
    assert stress.summary().n_missing.to_dict() == {
        "age": 50,
        "hours": 0,
        "region": 20,
        "member": 0,
    }
    weights = stress.transform(gappy)
    assert (weights[:50, :2] == 1).all()
    assert (weights[:20, 4:10] == 1).all()
    np.testing.assert_allclose(weights.mean(axis=0), 1)
    np.testing.assert_allclose(y @ weights / len(y), ends(stress.influence_, "influence"))


def test_a_constant_column_is_flat_and_an_empty_one_infeasible(people):
    y = people[1]
    X = pd.DataFrame({"same": 3.0, "one": "a", "none": np.nan}, index=y.index)
    stress = MeanStressExplainer(n_taus=3).fit(X, y, y + 1)
    np.testing.assert_allclose(stress.influence_.influence, [y.mean() + 1] * 6 + [np.nan] * 3)
    assert stress.influence_.feasible.tolist() == [True] * 6 + [False] * 3
    np.testing.assert_allclose(stress.transform(X), 1)


def test_dtypes_and_libraries_do_not_matter(people):
    X, y = people
    expected = MeanStressExplainer(n_taus=3).fit(X, y).influence_
    for data in (
        X.convert_dtypes(),
        X.convert_dtypes(dtype_backend="pyarrow"),
        X.astype({"region": "category"}).set_axis([0] * len(X)),
        pl.from_pandas(X),
    ):
        found = MeanStressExplainer(n_taus=3).fit(data, pl.Series("spend", y)).influence_
        pd.testing.assert_frame_equal(found, expected)


def test_held_means_stay_put_along_a_curve(people):
    X, y = people
    X = X.assign(hours=X.hours + X.age)
    stress = MeanStressExplainer(features=["age"], hold=["hours", "region"], n_taus=3).fit(X, y)
    weights = stress.transform(X) / len(X)
    np.testing.assert_allclose(X.age @ weights, ends(stress.influence_, "target"))
    np.testing.assert_allclose(X.hours @ weights, X.hours.mean())
    np.testing.assert_allclose((X.region == "west") @ weights, (X.region == "west").mean())


def test_images_give_a_map_for_each_class():
    digits = load_digits()
    images, y = digits.images[:300, 2:6, :5], digits.target[:300] % 3
    model = RidgeClassifier().fit(images.reshape(300, -1), y)
    stress = MeanStressExplainer(model, n_taus=3).fit(images, y)
    weights = stress.transform(images).reshape(300, 4, 5, 2)
    expected = np.tensordot(model.predict(images.reshape(300, -1)) == 2, weights, 1) @ [-1, 1] / 300
    np.testing.assert_allclose(stress.influence_maps_[2], expected, atol=1e-9)
    colour = MeanStressExplainer(n_taus=3).fit(np.stack([images] * 2, axis=-1), y == 0)
    assert colour.influence_maps_[True].shape == (4, 5, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": ["agee"]}, "Did you mean 'age'"),
        ({"features": []}, "`features` is empty"),
        ({"hold": ["x"]}, "`hold` names 'x'"),
        ({"features": [("age", "hours", "member")]}, "68,921 cells.*Lower `n_taus`"),
        ({"n_taus": 10**6}, "`n_taus` must be"),
        ({"tail": 0.5}, "`tail` must lie"),
        ({"interval": "bca"}, "`interval` must be"),
        ({"estimator": LinearRegression()}, "FrozenEstimator.*prefit=False"),
    ],
)
def test_bad_settings_are_refused_by_name(people, settings, message):
    with pytest.raises(ValueError, match=message):
        MeanStressExplainer(**settings).fit(*people)


def test_bad_data_is_refused_by_name(people):
    X, y = people
    for arguments, message in (
        ((X.assign(age=np.inf), y), "'age' holds infinity"),
        ((X.assign(id=X.index.astype(str)), y), "'id'.*identifier"),
        (
            (pd.DataFrame({"shop": np.arange(6000) % 1500}).astype(str), np.ones(6000)),
            "limit is 1,000",
        ),
        ((X, y[:5]), "y has 5 values"),
        ((X, y, y.mask(y > 5)), "y_pred is missing"),
        ((X.iloc[:0], y[:0]), "X is empty"),
        ((X,), "requires y"),
    ):
        with pytest.raises(ValueError, match=message):
            MeanStressExplainer().fit(*arguments)

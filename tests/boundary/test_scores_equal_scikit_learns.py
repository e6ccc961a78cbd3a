"""Models × kinds of table × scorers: the score is scikit-learn's own, or both refuse."""

import os
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble, metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skshift import DistributionChangeAttributor, MeanStressExplainer, stack_samples
from skshift.statistics import ModelScore

pytestmark = pytest.mark.filterwarnings("ignore")  # the libraries' own

N_ROWS = 120
INPUTS = ["plan", "unit price", "visits"]
PLANS = ["top", "basic", "plus"]
TABLES = {
    "pandas": lambda table: table,
    "arrow": lambda table: table.astype({"unit price": "double[pyarrow]", "visits": "Int64"}),
    "polars": lambda table: pl.from_pandas(table.astype({"plan": str})).with_columns(
        pl.col("plan").cast(pl.Enum(PLANS))
    ),
}
SCORERS = {
    "amount": ["r2", "neg_root_mean_squared_error", "neg_median_absolute_error", "own"],
    "flag": ["f1", "roc_auc", "neg_log_loss", "average_precision", "neg_brier_score"],
    "word": [
        "f1",
        "own",
        metrics.make_scorer(metrics.recall_score, pos_label="churn"),
        metrics.make_scorer(
            metrics.average_precision_score, pos_label="churn", response_method="predict_proba"
        ),
    ],
    "grade": ["f1_macro", "roc_auc", "roc_auc_ovr", "neg_log_loss"],
}


def sample(seed, shift):
    rng = np.random.default_rng(seed)
    plan, price = pd.Categorical(rng.choice(PLANS, N_ROWS), PLANS), rng.normal(shift, 1, N_ROWS)
    visits = rng.poisson(3, N_ROWS)
    amount = rng.normal(price - plan.codes + visits / 3)
    return pd.DataFrame(
        {
            "visits": visits,
            "amount": amount,
            "flag": 1 * (amount > 0),
            "word": np.where(amount > 0, "stay", "churn"),
            "grade": np.digitize(amount, [-0.5, 0.7]),
            "unit price": np.where(rng.random(N_ROWS) < 0.1, np.nan, price),
            "plan": plan,
        }
    )


def encoded(model):
    parts = (OneHotEncoder(), ["plan"]), (SimpleImputer(), ["unit price", "visits"])
    return make_pipeline(make_column_transformer(*parts), model)


def build(name, classifies, table):
    kind = "Classifier" if classifies else "Regressor"
    linear = LogisticRegression() if classifies else Ridge()
    if name == "pipeline":
        return encoded(linear if classifies else TweedieRegressor())
    if name == "search":
        grid = {f"{type(linear).__name__.lower()}__tol": [1e-3]}
        scoring = "balanced_accuracy" if classifies else None
        return GridSearchCV(encoded(linear), grid, cv=2, scoring=scoring)
    if name == "stack":
        return getattr(ensemble, f"Stacking{kind}")([("one", encoded(linear))], cv=2)
    package = pytest.importorskip(name)
    if name == "xgboost":
        model = getattr(package, f"XGB{kind}")(n_estimators=4, enable_categorical=True)
    elif name == "lightgbm":
        model = getattr(package, f"LGBM{kind}")(n_estimators=4, verbose=-1, n_jobs=1)
    else:
        quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
        native = {} if table == "polars" else {"cat_features": ["plan"]}
        model = getattr(package, f"CatBoost{kind}")(iterations=4, **quiet, **native)
    # Given polars' categories, LightGBM and CatBoost end the process.
    return encoded(model) if table == "polars" and name != "xgboost" else model


def combinations():
    """The whole matrix with FULL_MATRIX=1; else a third of it, which still holds every pair."""
    names = ["pipeline", "search", "stack", "xgboost", "lightgbm", "catboost"]
    for (i, target), (j, name), (k, table) in product(*map(enumerate, (SCORERS, names, TABLES))):
        if os.environ.get("FULL_MATRIX") or (i + j) % len(TABLES) == k:
            yield target, name, table


@pytest.mark.parametrize(("target", "name", "table"), list(combinations()))
def test_the_score_is_scikit_learns_or_both_refuse(target, name, table):
    old, new = (TABLES[table](sample(seed, seed / 2)) for seed in (0, 1))
    model = build(name, target != "amount", table)
    try:
        model.fit(old[INPUTS], old[target])
    except (ValueError, AttributeError) as error:
        pytest.skip(f"the library itself refuses this table: {str(error)[:50]}")
    X, y = stack_samples(*(part[[target, *INPUTS[::-1]]] for part in (old, new)))
    fixed = {"target": target, "invariant": ["(other columns)", target], "interval": None}
    why = DistributionChangeAttributor(statistic=ModelScore(model), **fixed).fit(X, y)
    stress = MeanStressExplainer(model, features=["visits"], n_taus=2, interval=None)
    for scoring in SCORERS[target]:
        scorer = metrics.check_scoring(model, None if scoring == "own" else scoring)
        scoring = scorer if scoring == "own" else scoring
        stress.set_params(scoring=scoring)
        try:
            expected = [scorer(model, part[INPUTS], part[target]) for part in (old, new)]
        except ValueError:
            with pytest.raises(ValueError, match="scoring="):
                why.explain(ModelScore(model, scoring))
            with pytest.raises(ValueError, match="scoring="):
                stress.fit(new[INPUTS], new[target])
            continue
        scored = why.explain(ModelScore(model, scoring))
        unstressed = stress.fit(new[INPUTS], new[target]).baseline_performance_.item()
        # scikit-learn sums the losses of XGBoost's single-precision answers in single precision.
        single = name == "xgboost" and scoring in ("neg_log_loss", "neg_brier_score")
        np.testing.assert_allclose(
            [scored.old_value_, scored.new_value_, unstressed],
            [*expected, expected[1]],
            rtol=0,
            atol=2e-7 if single else 1e-9,
            err_msg=str(scoring),
        )

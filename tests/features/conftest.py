import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skshift import DistributionChangeAttributor, stack_samples
from skshift.statistics import ModelScore


def draw_loans(seed, n_rows=1500, richer=0.0, debt_slope=1.2):
    """Debt and the kind of home follow income, and age has nothing to do with any of them."""
    rng = np.random.default_rng(seed)
    income = rng.normal(5 + richer, 1, n_rows)
    debt = 0.6 * income + rng.normal(0, 0.8, n_rows)
    home = np.array(["rent", "loan", "own"])[
        np.digitize(income + rng.normal(size=n_rows), [4.5, 5.8])
    ]
    age = rng.normal(40, 10, n_rows)
    odds = (
        -1.5 * (income - 5) + debt_slope * (debt - 3) + 2 * (home == "rent") + 0.1 * (age - 40) - 1
    )
    default = 1 * (rng.random(n_rows) < expit(odds))
    return pd.DataFrame(
        {"income": income, "debt": debt, "home": home, "age": age, "default": default}
    )


@pytest.fixture(scope="session")
def loans():
    return draw_loans


@pytest.fixture(scope="session")
def model():
    train = draw_loans(99)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["home"]), remainder=SimpleImputer()
    )
    pipeline = make_pipeline(columns, LogisticRegression(max_iter=500))
    return pipeline.fit(train.drop(columns="default"), train["default"])


@pytest.fixture(scope="session")
def blame(model):
    def fit(old, new, graph="features", **options):
        options = {"target": "default", "statistic": ModelScore(model, "neg_brier_score")} | options
        return DistributionChangeAttributor(graph, **options).fit(*stack_samples(old, new))

    return fit


@pytest.fixture(scope="session")
def logged(model):
    return lambda rows: rows.assign(score=model.predict_proba(rows[model.feature_names_in_])[:, 1])

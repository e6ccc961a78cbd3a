"""
Stress-testing two models
=========================

Two models predict who earns more than $50K. Which one holds up if next year's applicants are
older, better educated or work longer hours? The test rows are reweighted to play those
populations; neither model is run again.
"""

# %%
# A linear model and a boosted one, fitted on the same half of the Adult census data.
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skshift import MeanStressExplainer
from skshift.datasets import load_adult
from skshift.display import StressRankingDisplay

X = load_adult()
y = X.pop("income")
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)

encoder = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore"),
)
models = {
    "linear": make_pipeline(encoder, LogisticRegression(max_iter=500)),
    "boosted": HistGradientBoostingClassifier(max_iter=50, random_state=0),
}
features = ["age", "education-num", "hours-per-week", "capital-gain", "capital-loss", "sex"]
stresses = {
    name: MeanStressExplainer(model.fit(X_train, y_train), features=features).fit(X_test, y_test)
    for name, model in models.items()
}

# %%
# Each line spans a model's accuracy as one feature's mean goes from low to high.
_, axes = plt.subplots(2, figsize=(8, 6), sharex=True, layout="constrained")
for ax, (name, stress) in zip(axes, stresses.items(), strict=True):
    StressRankingDisplay.from_estimator(stress, metric="accuracy", ax=ax)
    ax.set_title(name)

# %%
# Long working hours hurt the linear model most. The boosted one loses less there.
_, axes = plt.subplots(2, figsize=(8, 6), sharex=True, sharey=True, layout="constrained")
for ax, (name, stress) in zip(axes, stresses.items(), strict=True):
    stress.plot(features=["hours-per-week"], metric="accuracy", ax=ax)
    ax.set_title(name)

# %%
# ``score`` is the worst accuracy over all these scenarios, which is what a grid search over
# explainers compares. ``stress`` plays one particular population.
population = {"age": 45, "education-num": 12, "sex": {"Female": 0.5}}
pd.DataFrame(
    {
        name: {
            "as tested": stress.baseline_performance_["accuracy"],
            "older, better educated, half women": stress.stress(population).performance["accuracy"],
            "worst case": stress.score(X_test, y_test),
        }
        for name, stress in stresses.items()
    }
).round(3)

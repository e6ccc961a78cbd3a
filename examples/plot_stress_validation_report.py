"""
A validation report
===================

A boosted challenger is to replace a linear champion that predicts who earns more than $50K. A
validator asks whether it holds up better, for women and men alike: if a feature moved without its
causes, if a tail were heavier, and in the worst plausible shift. Each model predicts once.
"""

# %%
# Both models are fitted on one half of the Adult census data, and neither reads ``sex``.
import tempfile
from pathlib import Path

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skshift import MeanStressExplainer
from skshift.datasets import load_adult
from skshift.display import StressComparisonDisplay

adult = load_adult()
inputs = ["age", "education-num", "marital-status", "hours-per-week", "capital-gain"]
X = adult[[*inputs, "sex"]].astype({"marital-status": "category"})
X_train, X_test, y_train, y_test = train_test_split(
    X, adult["income"], test_size=0.5, random_state=0
)
encoder = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")), remainder=OneHotEncoder()
)
models = {
    "champion": make_pipeline(encoder, LogisticRegression()),
    "challenger": HistGradientBoostingClassifier(max_iter=50, random_state=0),
}
for model in models.values():
    model.fit(X_train[inputs], y_train)

# %%
# The graph says what stays put when a feature moves: longer hours do not make people older. Capital
# gains are mostly 0 and sometimes huge, so ranks are tilted and not values.
graph = [
    *[
        (cause, effect)
        for cause in ("age", "sex")
        for effect in ("education-num", "marital-status")
    ],
    *[(cause, "hours-per-week") for cause in ("age", "sex", "education-num", "marital-status")],
    *[(cause, "capital-gain") for cause in ("age", "education-num")],
]
stress = MeanStressExplainer(
    models,
    features=["age", "education-num", "hours-per-week", "capital-gain"],
    graph=graph,
    by="sex",
    scale="rank",
    n_taus=11,
).fit(X_test, y_test)
stress.summary().query("model == 'champion'").round(3)

# %%
# Each model and group on the same scenarios, and the challenger's lead with its paired interval.
stress.plot(features=["education-num"], metric="accuracy")
stress.plot(features=["education-num"], metric="accuracy", of="differences")

# %%
# Both models are more accurate for women, of whom fewer earn that much. The gap follows age.
stress.plot(features=["age"], metric="accuracy", of="gaps")

# %%
# A heavier tail: one in ten works more than 60 hours, and those average 75. Hours are whole
# numbers, so ``achieved`` gives the quantile that was reached.
tail = stress.stress(
    quantiles={"hours-per-week": {0.9: 60}}, shortfalls={"hours-per-week": {0.9: 75}}
)
tail.achieved

# %%
# The champion's worst population within a divergence of 0.1, and how the features moved to get
# there. The challenger is measured on the same rows.
worst = stress.worst_case(kl=0.1, features=[*inputs, "sex"])
worst.plot()
StressComparisonDisplay.from_scenario(worst)
worst.differences.query("metric == 'accuracy'").round(3)

# %%
# How far must the population move before each model is right only four times in five?
breaking = {name: stress.breaking_point(0.8, [*inputs, "sex"], model=name) for name in models}
{name: [round(kl, 3) for kl in (one.kl, *one.kl_interval)] for name, one in breaking.items()}

# %%
# All of this on one page, to send.
scenarios = {"long hours": tail, "worst case": worst, "breaking point": breaking["champion"]}
with tempfile.TemporaryDirectory() as folder:
    stress.to_html(Path(folder) / "validation.html", scenarios)

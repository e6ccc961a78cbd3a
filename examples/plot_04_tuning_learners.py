"""
Tuning the learners
===================

``score`` measures mechanisms on held-out rows, so a grid search can choose their learner. These
mechanisms jump at thresholds, and the two learners that score best also attribute best.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from skshift import DistributionChangeAttributor
from skshift.datasets import make_thresholds

data = make_thresholds(n_rows=4000)
learners = {
    "stump": DecisionTreeRegressor(max_depth=1),
    "linear": LinearRegression(),
    "XGBoost": XGBRegressor(n_estimators=30, max_depth=3),
    "default": None,
}
why = DistributionChangeAttributor(data.graph, interval=None)
folds = StratifiedKFold(3, shuffle=True, random_state=0)
search = GridSearchCV(why, {"regressor": list(learners.values())}, cv=folds).fit(data.X, data.y)

truth = data.attributions()
fits = [clone(why).set_params(regressor=each).fit(data.X, data.y) for each in learners.values()]
results = pd.DataFrame(
    {
        "held-out score": search.cv_results_["mean_test_score"],
        "error of the attributions": [(fit.attributions_ - truth).abs().sum() for fit in fits],
    },
    index=list(learners),
)
results.plot.barh(subplots=True, layout=(1, 2), sharex=False, sharey=True, legend=False)
plt.gcf().set_size_inches(8, 2.5)
plt.tight_layout()

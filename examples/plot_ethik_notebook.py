"""
The ethik notebook, reproduced
==============================

ethik's "How It Works" notebook explains entropic stress on the Adult census data: reweight the
rows, as little as possible, until a feature has another mean. This example takes the same steps.
"""

# %%
# A boosted model predicts who earns more than $50K. It is run once, on the test rows.
import matplotlib.pyplot as plt
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

from skshift import MeanStressExplainer
from skshift.datasets import load_adult
from skshift.display import StressConcentrationDisplay, StressDistributionDisplay

X = load_adult()
y = X.pop("income")
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = HistGradientBoostingClassifier(max_iter=50, random_state=0).fit(X_train, y_train)
stress = MeanStressExplainer(model).fit(X_test, y_test)

# %%
# What if the mean age were 30?
# -----------------------------
# Young people gain weight, and all that goes with youth comes along: more of the weight is on
# people who never married. Nobody is invented, so there is no 18-year-old with a doctorate.
_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, column in zip(axes, ["age", "marital-status"], strict=True):
    StressDistributionDisplay.from_estimator(stress, {"age": 30}, column=column, bins=25, ax=ax)

# %%
# The notebook finds a mean probability of about 15%.
stress.stress({"age": 30}).summary().round(3)

# %%
# How many people carry the weight?
# ---------------------------------
# The further the target, the fewer. At a mean age of 25, the notebook finds half of the weight on
# 14% of the people.
_, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
for age in (25, 30, 45):
    StressConcentrationDisplay.from_estimator(stress, {"age": age}, ax=ax)

# %%
# Every feature, from its 5% to its 95% quantile
# ----------------------------------------------
stress.plot()

# %%
# The same weights give the model's accuracy. Here the band comes from the notebook's procedure,
# subsamples of 80% of the rows, with its width scaled up to that of a confidence interval.
resampled = MeanStressExplainer(model, features=["age"], interval="subsample").fit(X_test, y_test)
resampled.plot(metric="accuracy")

# %%
# Several targets at once
# -----------------------
# Two means, as in the notebook, and with them a variance.
stress.stress({"age": 30, "education-num": 10}, variances={"age": 50}).summary().round(3)

# %%
# A joint grid shows every such pair of means.
joint = MeanStressExplainer(model, features=[("age", "education-num")], n_taus=21)
joint.fit(X_test, y_test).plot()

"""
Which feature broke my model?
=============================

A boosted model predicts income on the Adult census table, and its ROC AUC has fallen in production.
There is no causal graph, and only the predictions were logged. Two things went wrong upstream: two
codes of ``relationship`` were swapped, and ``age`` is 0 in some rows.
"""

# %%
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from skshift import DistributionChangeAttributor, stack_samples
from skshift.datasets import load_adult
from skshift.statistics import ModelScore

features = ["age", "education-num", "occupation", "relationship", "capital-gain", "hours-per-week"]
adult = load_adult()[[*features, "income"]].sample(frac=1, random_state=0)
adult = adult.astype({"occupation": "category", "relationship": "category"})
train, test, production = adult[:10_000], adult[10_000:13_000], adult[13_000:16_000].copy()
model = HistGradientBoostingClassifier(max_iter=40).fit(train[features], train["income"])

codes = production["relationship"]
production["relationship"] = codes.mask(codes == "Husband", "Not-in-family").mask(
    codes == "Not-in-family", "Husband"
)
production["age"] = production["age"].mask(np.random.default_rng(0).random(3000) < 0.3, 0)
test, production = (
    rows.assign(score=model.predict_proba(rows[features])[:, 1]) for rows in (test, production)
)

# %%
# Before the labels are in
# ------------------------
# If income follows the same rule as before, the score can be estimated, and its fall shared out.
why = DistributionChangeAttributor(
    "features", target="income", statistic=ModelScore("score", "roc_auc"), invariant=["income"]
)
why.fit(*stack_samples(test, production.assign(income=None)))
low, high = why.old_value_ + np.array(why.change_interval_)
print(
    f"ROC AUC was {why.old_value_:.3f}, and is about {why.new_value_:.3f} ({low:.3f} to {high:.3f})"
)

# %%
# Once they are in
# ----------------
# Neither fault is concept drift, so the data need mending and the model does not need retraining.
why.set_params(invariant=None).fit(*stack_samples(test, production))
print(f"ROC AUC is {why.new_value_:.3f}")
for column, detail in why.summary()["detail"].head(2).items():
    print(f"{column}: {detail}")
why.plot()

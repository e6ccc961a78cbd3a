"""
Why a model got worse
=====================

A churn model's log loss is higher in production than in testing. Customers are newer, and the log
of support calls has begun to lose records. Which of the two matters?
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skshift import DistributionChangeAttributor, stack_samples
from skshift.statistics import ModelScore

rng = np.random.default_rng(0)


def customers(n_rows, tenure=3.0, recorded=1.0):
    years, price = rng.gamma(2, tenure / 2, n_rows), rng.normal(50, 10, n_rows)
    churn = rng.random(n_rows) < expit(0.05 * (price - 50) - 0.5 * years)
    calls = rng.binomial(rng.poisson(np.where(churn, 3.0, 0.8)), recorded)
    return pd.DataFrame({"years": years, "price": price, "churn": churn, "calls": calls})


train, test = customers(10_000), customers(10_000)
production = customers(10_000, tenure=2.4, recorded=0.6)
model = LogisticRegression().fit(train[["years", "price", "calls"]], train.churn)

why = DistributionChangeAttributor(
    "years -> churn; price -> churn -> calls",
    target="churn",
    statistic=ModelScore(model, "neg_log_loss"),
).fit(*stack_samples(test, production))
why.plot()

# %%
# The lost records do most of the harm, and the rule for churn is as it was: mend the log rather
# than retrain. A model that ignores calls does not suffer from it.
modest = LogisticRegression().fit(train[["years", "price"]], train.churn)
models = {"with calls": model, "without": modest}
why.compare({name: ModelScore(each, "neg_log_loss") for name, each in models.items()}).round(3)

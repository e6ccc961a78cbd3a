"""
A week-over-week KPI
====================

A shop's total takings rose, and yet something broke. The table has one row a visit, with text,
counts and missing values, and the week in a column.
"""

import numpy as np
import pandas as pd

from skshift import DistributionChangeAttributor
from skshift.display import GraphDisplay, MechanismDisplay

rng = np.random.default_rng(0)


def visits(week, n_rows, from_ads, mobile_checkout):
    channel = rng.choice(["ads", "search", "mail"], n_rows, p=[from_ads, 0.8 - from_ads, 0.2])
    device = np.where(rng.random(n_rows) < np.where(channel == "ads", 0.7, 0.4), "mobile", "desk")
    items = rng.poisson(np.where(channel == "ads", 1.0, 1.6))
    paid = rng.random(n_rows) < np.where(device == "mobile", mobile_checkout, 0.7)
    takings = paid * items * rng.lognormal(3, 0.4, n_rows)
    table = pd.DataFrame({"channel": channel, "device": device, "items": items, "takings": takings})
    return table.assign(week=week, device=table.device.mask(rng.random(n_rows) < 0.03))


X = pd.concat([visits(41, 20_000, 0.2, 0.7), visits(42, 26_000, 0.35, 0.55)], ignore_index=True)
graph = "channel -> device -> takings; channel -> items -> takings; channel -> takings"
why = DistributionChangeAttributor(graph, statistic="sum", domain="week").fit(X)
why.plot()

# %%
# A campaign brought more visits, of a kind that buys less. But the takings of like visits fell
# too. Contributions by row show which visits that reached:
this_week = X[X.week == 42]
why.transform(this_week).groupby(this_week.device).sum().round()

# %%
# Mobile visitors pay less often than they did.
MechanismDisplay.from_estimator(why, X, None, "takings", parent="device")

# %%
# The graph shows what changed and what only passed a change on.
GraphDisplay.from_estimator(why)

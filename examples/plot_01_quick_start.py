"""
Quick start
===========

Revenue rose from one week to the next. Which mechanisms moved it?
"""

from skshift import DistributionChangeAttributor, stack_samples
from skshift.datasets import make_products

data = make_products(n_rows=5000)
last_week, this_week = data.X[data.y == 0], data.X[data.y == 1]

X, y = stack_samples(last_week, this_week)
graph = "price -> conversion -> revenue; price -> revenue; traffic -> revenue"
why = DistributionChangeAttributor(graph, target="revenue").fit(X, y)
why.summary()

# %%
# The waterfall leads from last week's mean to this week's.
why.plot()

# %%
# These data are generated, so the true attributions are known.
why.intervals_.assign(truth=data.attributions())

"""
When nobody knows the graph
===========================

A shop's revenue rose. Its analyst has a doubtful sketch of what causes what. This example checks
the sketch, learns a graph, and shows which conclusions hold whichever way its open edges point.
"""

# %%
# Between two months, more was spent on ads, the site drew more visits for the same ads, and
# deliveries slowed. The rules behind orders and revenue stayed the same.
import numpy as np
import pandas as pd

from skshift import DistributionChangeAttributor, stack_samples
from skshift.discovery import check_graph, learn_graph
from skshift.display import GraphDisplay

rng = np.random.default_rng(2)


def month(n, new):
    ads = rng.normal(10 + 1.0 * new, 2, n)
    visits = rng.normal(100 + 30 * np.tanh((ads - 10) / 4) + 10 * new, 10)
    discount = rng.choice(["none", "some"], n)
    orders = rng.poisson(visits * np.where(discount == "some", 0.3, 0.2))
    revenue = rng.normal(20 * orders, 60)
    delay = rng.gamma(4, 0.5 + 0.25 * new, n)
    return pd.DataFrame(
        {
            "ads": ads,
            "visits": visits,
            "discount": discount,
            "orders": orders,
            "revenue": revenue,
            "delay": delay,
        }
    )


X, y = stack_samples(month(2000, new=False), month(2000, new=True))

# %%
# Check the sketch
# ----------------
# The sketch leaves out the effect of discounts on orders. The data reject it, and name the edge.
sketch = "ads -> visits -> orders -> revenue; discount; delay"
findings = check_graph(sketch, X, y)
findings

# %%
GraphDisplay(sketch, findings=findings).plot()

# %%
# Learn a graph
# -------------
# ``delay`` moved in the same month as ``ads``, but with the sample label given, that does not pass
# for an edge. The data cannot say whether ads cause visits or visits cause ads, so that edge stays
# undirected.
learned = learn_graph(X, y)
GraphDisplay(learned).plot()

# %%
# Attribute across the open edges
# -------------------------------
# Under both orientations, the mechanism of visits raised revenue, and nothing downstream did.
# Whether ads deserve any credit depends on the direction.
why = DistributionChangeAttributor(learned, target="revenue").fit(X, y)
why.summary()[["attribution", "min", "max", "holds"]].round(1)

# %%
why.plot()

# %%
# Settle the edge that matters
# ----------------------------
why.orientations_.settle_first

# %%
# The ad budget is set in advance. With that one fact, each mechanism has a single figure.
settled = learn_graph(X, y, tiers=["ads", "visits"])
why = DistributionChangeAttributor(settled, target="revenue").fit(X, y)
why.summary()[["attribution", "low", "high", "status"]].round(1)

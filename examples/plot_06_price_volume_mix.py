"""
Price, volume and mix
=====================

Revenue rose from one month to the next. The table has one row for each day and product, and a
product was launched in between.
"""

import numpy as np
import pandas as pd

from skshift import DistributionChangeAttributor

rng = np.random.default_rng(0)


def month(start, daily_units, prices):
    days = pd.date_range(start, periods=28)
    table = pd.MultiIndex.from_product([days, list(prices)], names=["day", "product"]).to_frame(
        False
    )
    busy = rng.lognormal(0, 0.1, len(days)).repeat(len(prices))
    units = rng.poisson(table["product"].map(daily_units) * busy)
    revenue = units * table["product"].map(prices) * rng.normal(1, 0.02, len(table))
    return table.assign(month=days[0], units=units, revenue=revenue)


may = month(
    "2026-05-01", {"basic": 300, "plus": 150, "pro": 50}, {"basic": 10, "plus": 20, "pro": 50}
)
june = month(
    "2026-06-01",
    {"basic": 400, "plus": 140, "pro": 30, "mini": 80},
    {"basic": 11, "plus": 22, "pro": 52, "mini": 6},
)
sales = pd.concat([may, june], ignore_index=True)
why = DistributionChangeAttributor(
    "product -> revenue", statistic="sum", per="units", domain="month"
)
why.fit(sales).plot()

# %%
# ``units`` is volume, ``revenue`` is price, and ``product`` is mix: more was sold, at higher
# prices, but more of it was cheap. Revenue per unit has no volume:
why.explain("mean").summary()[["attribution", "low", "high"]].round(2)

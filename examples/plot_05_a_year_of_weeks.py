"""
A year of weeks, with seasons
=============================

A café's takings rise every summer and every weekend, and nobody needs an alarm for that. Make the
seasons parents in the graph: the monitor then asks whether guests came as they usually do *on such
a day*. The table has one row a day, and the first year is the reference.
"""

import numpy as np
import pandas as pd

from skshift import MechanismChangeMonitor

rng = np.random.default_rng(0)
date = pd.date_range("2023-01-02", "2024-12-29")
season = np.cos(2 * np.pi * (date.day_of_year - 200) / 365)
weekend = date.day_of_week >= 5
roadworks = (date >= "2024-05-06") & (date < "2024-07-15")
new_prices = date >= "2024-09-02"

guests = 200 + 50 * season + 60 * weekend - 45 * roadworks + rng.normal(0, 12, len(date))
takings = guests * (9 + 1.2 * new_prices) + rng.normal(0, 80, len(date))
days = pd.DataFrame({"season": season, "weekend": weekend, "guests": guests, "takings": takings})
days.index = date

graph = "season -> guests -> takings; weekend -> guests"
monitor = MechanismChangeMonitor(graph, freq="W", reference="2023-12-31", target="takings")
monitor.fit(days).plot()

# %%
# The season explains most of each week's distance from the yearly mean, and raises no alarm. Two
# mechanisms did change. The roadworks hid in the summer's rise, and the new prices in the autumn's
# fall.
monitor.changes_

# %%
# Without those parents, the seasons are a part of the guests' ordinary variation, and the roadworks
# are lost in it.
MechanismChangeMonitor("guests -> takings", reference=52).fit(days).changes_

# %%
# Each new week is added without fitting the reference again.
week = days.tail(7).set_axis(days.index[-7:] + pd.Timedelta(weeks=1))
monitor.partial_fit(week).timeline_.tail(4)

"""
Finding a segment
=================

Deliveries got slower from one week to the next. A storm slowed all of them a little, more parcels
went to the countryside, and one carrier had trouble with heavy parcels at one depot.
"""

import numpy as np
import pandas as pd

from skshift import SegmentExplainer

rng = np.random.default_rng(0)


def week(number, n_parcels=20_000):
    rural = 0.2 if number == 1 else 0.25
    parcels = pd.DataFrame(
        {
            "week": number,
            "carrier": rng.choice(["Arrow", "Bolt", "Comet", "Dart"], n_parcels),
            "depot": rng.choice(["Leeds", "Bristol", "Glasgow"], n_parcels),
            "area": rng.choice(["city", "rural"], n_parcels, p=[1 - rural, rural]),
            "kilos": rng.lognormal(1, 0.8, n_parcels).round(1),
        }
    )
    hours = rng.gamma(6, 4, n_parcels) * np.where(parcels.area == "rural", 1.5, 1)
    if number == 2:
        stuck = (parcels.carrier == "Bolt") & (parcels.depot == "Leeds") & (parcels.kilos > 3)
        hours = 1.03 * hours + 20 * stuck
    return parcels.assign(hours=hours)


parcels = pd.concat([week(1), week(2)], ignore_index=True)
where = SegmentExplainer("hours", domain="week").fit(parcels)
where.plot()

# %%
# The storm was even, and the countryside only grew, so neither is a segment. ``breakdown`` shows
# the countryside's part as mix:
where.plot_breakdown("area")

# %%
# ``transform`` marks the segment's rows, for a check with pandas:
parcels[where.transform(parcels).any(axis=1)].groupby("week").hours.agg(["size", "mean"]).round(1)

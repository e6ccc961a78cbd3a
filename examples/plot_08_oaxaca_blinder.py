"""
An Oaxaca-Blinder table
=======================

Men in the Adult census extract work more hours a week than women. How much of that gap goes with
age, education and occupation, and how much remains between like people?
"""

from skshift import DistributionChangeAttributor
from skshift.datasets import load_adult

HOURS = "hours-per-week"
adult = load_adult()[["sex", "age", "education", "occupation", HOURS]]
gap = DistributionChangeAttributor(target=HOURS, domain="sex", reference="Female").fit(adult)
table = gap.summary()[["attribution", "low", "high", "share"]]
table.rename({"(other columns)": "explained", HOURS: "unexplained"}).round(2)

# %%
# What such a table calls "unexplained" is the target's own mechanism. It is not ``unexplained_``,
# which is what no mechanism accounts for:
round(gap.unexplained_, 2)

# %%
# A graph splits the explained part by characteristic.
graph = [("age", "education"), ("age", "occupation"), ("education", "occupation")]
graph += [(cause, HOURS) for cause in ("age", "education", "occupation")]
gap.set_params(graph=graph).fit(adult).plot()

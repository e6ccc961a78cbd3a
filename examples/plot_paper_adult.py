"""
The paper's Adult study
=======================

Why do more men than women in the 1994 census earn over 50K? This follows Budhathoki et al. (2021):
an XGBoost classifier, the kernel test, and BCa intervals over 100 resamples.

The data are by Barry Becker and Ronny Kohavi (1996), UCI Machine Learning Repository,
doi:10.24432/C5XW20, CC BY 4.0.
"""

from sklearn.base import clone
from xgboost import XGBClassifier

from skshift import DistributionChangeAttributor
from skshift.datasets import load_adult
from skshift.display import AttributionDisplay, MechanismDisplay
from skshift.statistics import Share

adult = load_adult().dropna(subset="occupation")
paper = DistributionChangeAttributor(
    "education -> occupation -> income; education -> income",
    statistic=Share(">50K"),
    domain="sex",
    reference="Female",
    classifier=XGBClassifier(n_estimators=100),
    test="kci",
    interval="bca",
    n_resamples=100,
    n_jobs=-1,
)

# %%
# The paper names occupation as the driver, and gives income's own mechanism about 0. The data say
# otherwise: at equal education and occupation, men are much more likely to earn over 50K.
why = clone(paper).fit(adult)
AttributionDisplay.from_estimator(why)
why.summary()

# %%
# Holding income's mechanism fixed gives the paper's ranking, and leaves most of the gap
# unexplained. Income's mechanism also carries every cause that the graph omits, such as hours.
held = clone(paper).set_params(invariant=["income"]).fit(adult)
held.plot()
held.summary()

# %%
# The paper's Figure 7: occupations at equal education.
MechanismDisplay.from_estimator(why, adult, None, "occupation", given={"education": "Bachelors"})

"""
A table of counts: Simpson's paradox
====================================

Admissions to Berkeley's six largest departments in 1973 (Bickel, Hammel and O'Connell, 1975).
Each of the 24 rows counts applicants.
"""

import pandas as pd

from skshift import DistributionChangeAttributor

men = [512, 313, 353, 207, 120, 205, 138, 279, 53, 138, 22, 351]
women = [89, 19, 17, 8, 202, 391, 131, 244, 94, 299, 24, 317]
levels = {"sex": ["men", "women"], "department": list("ABCDEF"), "admitted": [True, False]}
index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
table = pd.Series(men + women, index, name="applicants").reset_index()

why = DistributionChangeAttributor("department -> admitted", domain="sex", reference="men")
why.fit(table, counts="applicants").plot()

# %%
# Women were admitted less often because of where they applied. Department by department, they were
# admitted about as often as men, and in A more often:
counts = table.pivot(index=["department", "sex"], columns="admitted", values="applicants")
(counts[True] / counts.sum(axis=1)).unstack().round(2)

"""The peers' tests of one mechanism, run in their environment.

Each case is a dict of columns, the last being the child, and the label of its rows.
"""

import warnings

import numpy as np
import pandas as pd
from causallearn.utils.cit import CIT
from dowhy.gcm.distribution_change import mechanism_change_test
from dowhy.gcm.util.general import set_random_seed

warnings.simplefilter("ignore")


def dowhy_pvalues(cases):
    pvalues = []
    for seed, (columns, is_new) in enumerate(cases):
        set_random_seed(seed)
        frame = pd.DataFrame(columns)
        parents, child = frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()
        pvalues.append(
            float(
                mechanism_change_test(
                    child[~is_new], child[is_new], parents[~is_new], parents[is_new]
                )
            )
        )
    return pvalues


def rcit_pvalues(cases):
    """RCIT takes numbers only, so each category is given as its code."""
    pvalues = []
    for seed, (columns, is_new) in enumerate(cases):
        set_random_seed(seed)
        *parents, child = (
            pd.factorize(np.array(values))[0] if isinstance(values[0], str) else values
            for values in columns.values()
        )
        table = np.column_stack([child, is_new, *parents]).astype(float)
        pvalues.append(float(CIT(table, "rcit")(0, 1, list(range(2, table.shape[1])))))
    return pvalues

"""causal-learn's kernel test and PC search, run in the peers' environment."""

import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT


def kci_pvalues(tables):
    """Test each table's first two columns, given the rest."""
    return [float(CIT(table, "kci")(0, 1, list(range(2, table.shape[1])))) for table in tables]


def pc_skeleton(table, alpha):
    """Return the linked pairs of columns, and the number of distinct tests."""
    found = pc(table, alpha=alpha, indep_test="kci", show_progress=False)
    n_tests = sum(isinstance(value, float) for value in found.test.pvalue_cache.values())
    return np.argwhere(np.triu(found.G.graph != 0)).tolist(), n_tests

from typing import Any
Ratio = Any
def fit_ratios(study, nodes, n_jobs, verbose):
    raise NotImplementedError

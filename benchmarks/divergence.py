"""Estimated divergences beside the true ones, and the time that they take.

Run ``python -m benchmarks.divergence``. A case passes if its median error is within 15% of the
truth, or 0.01 nats. The estimates are those of ``divergences_``, but are made whether or not a
test would detect the change. ``--timing`` shows how time grows with rows instead.
"""

import argparse
from time import process_time

import numpy as np

from benchmarks.divergence_cases import FAMILIES
from benchmarks.peers import print_table, use_one_core
from skshift import CausalGraph
from skshift._comparison import FitCache, LearnerChoice, Study, Workers
from skshift._data import read_columns, read_samples
from skshift._divergence import fit_ratios

TIMED = [
    ("gaussian", "root, mean +1"),
    ("gaussian", "slope +0.3"),
    ("poisson", "rate x1.3"),
    ("categorical", "cells"),
    ("categorical", "boolean"),
]


def estimate(X, labels):
    """Return the ratio of ``y`` given the other columns, and the seconds of CPU that it took."""
    graph = CausalGraph([(name, "y") for name in X.columns.drop("y")], nodes=["y"])
    study = Study.of(read_columns(X), read_samples(X, labels), graph, LearnerChoice(), 0)
    start = process_time()
    [ratio] = fit_ratios(FitCache(study, Workers()), [study.factorisation(graph, "y")])
    return ratio, process_time() - start


def measure(name, case, n_rows, repeats):
    ratios, seconds = zip(*(estimate(*case.table(k, n_rows)) for k in range(repeats)), strict=True)
    found, truth = np.array([ratio.divergence for ratio in ratios]), case.truth()
    error = np.median(np.abs(found - truth))
    return {
        "case": name,
        "truth": round(truth, 4),
        "median": round(np.median(found), 4),
        "median error": round(error, 4),
        "worst error": round(np.abs(found - truth).max(), 4),
        "passes": error <= max(0.15 * truth, 0.01),
        "lower bound": np.mean([ratio.lower_bound for ratio in ratios]),
        "ms": round(1000 * np.median(seconds)),
    }


def timings(sizes):
    for family, name in TIMED:
        case = FAMILIES[family][name]
        seconds = {f"{2 * n:,} rows": estimate(*case.table(0, n))[1] for n in sizes}
        yield {"case": f"{family}: {name}", **seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="rows in each sample")
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--timing", action="store_true", help="time 1, 10 and 100 times --rows")
    options = parser.parse_args()
    use_one_core(pin=options.timing)
    if options.timing:
        print_table(list(timings([options.rows * k for k in (1, 10, 100)])), "Seconds of CPU")
        return
    for family in options.families:
        cases = {name: case for name, case in FAMILIES[family].items() if options.only in name}
        rows = [measure(name, case, options.rows, options.repeats) for name, case in cases.items()]
        if rows:
            print_table(rows, family)


if __name__ == "__main__":
    main()

"""The robust method against DoWhy's, on one core, with every node playing.

    python -m benchmarks.robust_speed [--rows 2000]

Both get linear and logistic regression. skshift's time includes its tests and intervals. The last
row gives each its default learners, where a changed variance acts through a convex child. Times
are medians of five rounds in which the two take turns, each after an untimed call.
"""

import argparse
from functools import partial

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks import cases
from benchmarks.peers import plain_columns, print_table, run_peer, use_one_core
from benchmarks.timing import seconds
from skshift import DistributionChangeAttributor, datasets

ROUNDS = 5


def plain(case):
    return *map(plain_columns, case.samples), case.graph, case.target


def compare(data, **learners):
    case, small = cases.generated(data), cases.generated(datasets.make_quadratic(100))
    why = DistributionChangeAttributor(case.graph, method="robust", players="all", **learners)
    fit, module = partial(why.fit, case.X, case.y), "benchmarks.peer_dowhy_robust"
    fit()
    times = []
    for _ in range(ROUNDS):
        found, took = run_peer(module, "attribute_mean", *plain(case), warm_up=plain(small))
        times.append((seconds(fit, repeats=3)[0], took))
    ours, theirs = np.median(times, axis=0)
    return {
        "skshift s": ours,
        "DoWhy s": theirs,
        "speed-up": theirs / ours,
        "skshift error": case.error(why.attributions_),
        "DoWhy error": case.error(found),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000)
    n_rows = parser.parse_args().rows
    use_one_core()
    linear = {"regressor": LinearRegression(), "classifier": LogisticRegression()}
    rows = [
        {"case": "3 nodes"} | compare(datasets.make_quadratic(n_rows), **linear),
        {"case": "8 nodes"} | compare(datasets.make_random_graph(8, 3, n_rows=n_rows), **linear),
        {"case": "convex, defaults"} | compare(datasets.make_convex(n_rows)),
    ]
    print_table(rows, "Targets: a speed-up of 2 on 3 nodes and of 10 on 8")


if __name__ == "__main__":
    main()

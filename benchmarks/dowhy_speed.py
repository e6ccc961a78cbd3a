"""Time and error against DoWhy's ``distribution_change``, on the same data and one core.

Both times include testing and choosing the mechanisms; skshift's also includes intervals.
Each side first makes an untimed call, so that neither pays for imports. DoWhy runs once, and
skshift's time is the median of its repeats. Errors are ℓ1 distances from the known answer.

    python -m benchmarks.dowhy_speed [--learner xgboost] [--cases adult quadratic]
"""

import argparse
import time
import warnings

import numpy as np
from scipy.stats import gmean
from xgboost import XGBClassifier, XGBRegressor

from benchmarks import cases
from benchmarks.peers import plain_columns, print_table, run_peer, use_one_core
from skshift import DistributionChangeAttributor
from skshift.datasets import make_linear_shift, make_quadratic, make_random_graph
from skshift.exceptions import ExtrapolationWarning

CASES = {
    "adult": cases.adult,
    "supply_chain": cases.supply_chain,
    "microservices": cases.microservices,
    "quadratic": lambda: cases.generated(make_quadratic(n_rows=1000)),
    "twenty_nodes": lambda: cases.generated(make_random_graph(20, 5, n_rows=10_000)),
}
TARGETS = {
    "default": "a speed-up of at least 100 as a geometric mean, and 30 on each case",
    "xgboost": "a speed-up of at least 5",
}


def run_dowhy(case, learner="default", seed=0):
    """Return DoWhy's attributions of a case, and its seconds."""
    small = cases.generated(make_linear_shift(n_rows=50, n_nodes=2))
    return run_peer(
        "benchmarks.peer_dowhy",
        "attribute_mean",
        *_plain(case),
        warm_up=_plain(small),
        learner=learner,
        seed=seed,
    )


def _plain(case):
    return *map(plain_columns, case.samples), case.graph, case.target, case.level


def run_skshift(case, learner="default"):
    """Return skshift's attributions of a case, and its seconds."""
    boosted = {"regressor": XGBRegressor(), "classifier": XGBClassifier()}
    options = case.options | (boosted if learner == "xgboost" else {})
    start = time.perf_counter()
    fitted = DistributionChangeAttributor(case.graph, **options).fit(case.X, case.y)
    return fitted.attributions_, time.perf_counter() - start


def compare(case, learner, repeats):
    ours, _ = run_skshift(case, learner)
    seconds = np.median([run_skshift(case, learner)[1] for _ in range(repeats)])
    theirs, their_seconds = run_dowhy(case, learner)
    return {
        "skshift s": seconds,
        "DoWhy s": their_seconds,
        "speed-up": their_seconds / seconds,
        "skshift error": case.error(ours),
        "DoWhy error": case.error(theirs),
        "error ratio": case.error(ours) / case.error(theirs),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--learner", choices=TARGETS, default="default")
    parser.add_argument("--cases", choices=CASES, nargs="+", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    use_one_core()
    warnings.simplefilter("ignore", ExtrapolationWarning)  # some cases lack overlap by design
    rows = []
    for name in arguments.cases:
        try:
            case = CASES[name]()
        except cases.DataAbsent as reason:
            print(f"Skipping {name}: {reason}")
            continue
        print(f"Running {name}", flush=True)
        rows.append({"case": name} | compare(case, arguments.learner, arguments.repeats))
    if rows:
        means = {key: gmean([row[key] for row in rows]) for key in ("speed-up", "error ratio")}
        title = f"Learner: {arguments.learner}. Target: {TARGETS[arguments.learner]}."
        print_table([*rows, {"case": "geometric mean"} | means], title)


if __name__ == "__main__":
    main()

"""``test="kci"`` beside causal-learn's KCI: decisions, false alarms, power and time.

Run ``python -m benchmarks.kernel``. Half of the repeats have a changed mechanism, of a size that
puts many p-values near the threshold, where two tests are likeliest to disagree.
"""

import argparse
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.peers import print_table, run_peer, use_one_core
from skshift._data import read_columns
from skshift._independence._kernel import kernel_pvalue

ALPHA = 0.05


def make_table(rng, n_rows, n_parents, changed):
    """Return a child, the sample label and shifted parents, as columns."""
    label = np.repeat([0, 1], n_rows)
    parents = rng.normal(size=(n_parents, 2 * n_rows)) + label / max(n_parents, 1) ** 0.5
    signal = np.sin(parents).sum(axis=0) / max(n_parents, 1) ** 0.5
    shift = changed * rng.uniform(2, 8) / n_rows**0.5
    return np.column_stack(
        [signal + 0.5 * (rng.normal(size=2 * n_rows) + shift * label), label, *parents]
    )


def our_pvalue(table):
    child, label, *parents = read_columns(pd.DataFrame(table), categorical=[1]).values()
    return kernel_pvalue(child, label, parents, seed=0)


def compare(n_rows, n_parents, repeats):
    rng = np.random.default_rng([n_rows, n_parents])
    changed = np.arange(repeats) % 2 == 1
    tables = [make_table(rng, n_rows, n_parents, each) for each in changed]
    small = make_table(rng, 20, n_parents, False)
    our_pvalue(small)
    start = perf_counter()
    ours = np.array([our_pvalue(table) for table in tables]) < ALPHA
    seconds = perf_counter() - start
    pvalues, peer_seconds = run_peer(
        "benchmarks.peer_causal_learn", "kci_pvalues", tables, warm_up=([small],)
    )
    theirs = np.array(pvalues) < ALPHA
    return {
        "parents": n_parents,
        "same decision": np.mean(ours == theirs),
        "false alarms": ours[~changed].mean(),
        "peer false alarms": theirs[~changed].mean(),
        "power": ours[changed].mean(),
        "peer power": theirs[changed].mean(),
        "seconds": seconds / repeats,
        "peer seconds": peer_seconds / repeats,
        "times faster": peer_seconds / seconds,
    }


def main():
    use_one_core()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="rows in each sample")
    parser.add_argument("--parents", type=int, nargs="+", default=[0, 1, 3, 5])
    parser.add_argument("--repeats", type=int, default=20, help="at least 2")
    options = parser.parse_args()
    rows = [compare(options.rows, n_parents, options.repeats) for n_parents in options.parents]
    print_table(rows, f"{options.repeats} repeats, {options.rows:,} rows a sample")


if __name__ == "__main__":
    main()

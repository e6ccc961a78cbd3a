"""False alarms and power of the mechanism test when a small segment's values dwarf the rest.

    python -m benchmarks.wild_values [--repeats 20] [--rows 5000] [--shares 0.003 0.02 0.1]

A parent marks the segment: a flag, a number that the child is proportional to, or a number past a
threshold. In the design "codes" no parent does: the child holds a constant there. The segment is
half as large again in the new sample, which is no change of the child's mechanism, save for codes,
whose share stays. "Repriced" moves the segment by three times its noise; "rest" moves the other
rows by 0.15 of theirs.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.calibration import ALPHA, findings
from benchmarks.peers import print_table, use_one_core

PARENTS = ["flag", "proportional", "threshold", "codes"]
NOISES = ["additive", "multiplicative"]
CHANGES = {"none": (0, 0), "repriced": (3, 0), "rest": (0, 0.15)}


def draw(parent, noise, share, size, change, n_rows, seed):
    rng, is_new = np.random.default_rng(seed), np.repeat([False, True], n_rows)
    tenure, score = rng.uniform(1, 36, 2 * n_rows), rng.normal(size=2 * n_rows)
    if parent != "codes":
        score += is_new * (ndtri(1.5 * share) - ndtri(share))
    dear = score > -ndtri(share)
    price = np.where(dear, 20.0 * size, 20.0)
    if parent == "proportional":
        price *= rng.lognormal(0, 0.3, 2 * n_rows)
    error = rng.normal(size=2 * n_rows) + is_new * np.where(dear, *CHANGES[change])
    y = price + tenure / 4
    y = y + 3 * error if noise == "additive" else y * np.exp(0.15 * error)
    if parent == "codes":
        return pd.DataFrame({"tenure": tenure, "y": np.where(dear, price, y)}), is_new
    marker = {"flag": dear, "proportional": price, "threshold": score}[parent]
    return pd.DataFrame({"marker": marker, "tenure": tenure, "y": y}), is_new


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--shares", nargs="+", type=float, default=[0.003, 0.02, 0.1])
    add("--sizes", nargs="+", type=float, default=[100, 1e6])
    add("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    add("--rows", type=int, default=5000)
    add("--repeats", type=int, default=20)
    options = parser.parse_args()
    use_one_core(pin=False)
    for change in options.changes:
        designs = product(PARENTS[: -1 if change == "repriced" else None], NOISES)
        rows = [{"parent": parent, "noise": noise} for parent, noise in designs]
        for row, share, size in product(rows, options.shares, options.sizes):
            design = row["parent"], row["noise"], share, size, change, options.rows
            found = findings(draw(*design, seed) for seed in range(options.repeats))
            row[f"{share:.1%} ×{size:.0e}"] = 100 * np.mean([f.pvalue <= ALPHA for f in found])
        print_table(rows, f"Change: {change}. % flagged at {ALPHA} in {options.repeats} repeats")


if __name__ == "__main__":
    main()

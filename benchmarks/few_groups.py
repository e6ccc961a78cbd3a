"""False alarms and power of the mechanism test when each sample holds only a few groups.

    python -m benchmarks.few_groups [--repeats 400] [--groups 4,4 4,40]

A group's effect has half the standard deviation of a row's noise, unless the design says otherwise.
The change is a step of three times a row's noise. Untestable runs raise no alarm.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.peers import print_table, use_one_core
from skshift._data import read_columns, read_samples
from skshift._independence import compare_mechanism

ALPHA = 0.05
STEP = 3.0
DESIGNS = [
    "root",
    "no group effect",
    "large effects",
    "skewed effects",
    "unequal sizes",
    "shifted parent",
    "slopes by group",
    "parent of the group",
    "category",
    "flag of the group",
    "spanning groups",
]


def draw(design, n_groups, step, seed):
    """The table with its child "y", the sample label and the groups."""
    rng, total = np.random.default_rng(seed), sum(n_groups)
    sizes = rng.integers(15, 100, total) if design == "unequal sizes" else np.full(total, 50)
    groups = np.repeat(np.arange(total), sizes)
    is_new = groups >= n_groups[0]
    if design == "spanning groups":
        groups = np.where(is_new, groups - n_groups[0], groups)
    effect, other = rng.normal(size=(2, total))[:, groups]
    effects = {"no group effect": 0, "large effects": 4 * effect, "skewed effects": np.exp(effect)}
    effect = effects.get(design, effect) / 2
    x, noise = rng.normal(size=(2, len(groups)))
    y, parents = effect + noise + step * is_new, {}
    if design == "shifted parent":
        parents = {"x": (x := x + other / 2 + is_new)}
        y += np.sin(x) + x
    elif design in ("slopes by group", "spanning groups"):
        parents, y = {"x": x}, y + (1 + other / 2) * x
    elif design == "parent of the group":
        parents, y = {"x": x, "weather": other}, y + x + other
    elif design == "category":
        y = pd.Categorical(np.digitize(y, [-0.5, 0.5, 1.5]))
    elif design == "flag of the group":
        y = other + step * (2 * is_new - 1) > 0
    return pd.DataFrame(parents | {"y": y}), is_new, groups


def pvalue(frame, is_new, groups, test):
    columns, samples = read_columns(frame), read_samples(frame, is_new, groups=groups)
    child = columns.pop("y")
    return compare_mechanism(child, list(columns.values()), samples, test=test, seed=0).pvalue


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--groups", nargs="+", default=["4,4", "7,7", "4,12", "4,40", "20,20"])
    parser.add_argument("--designs", choices=DESIGNS, nargs="+", default=DESIGNS)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--test", default="residual")
    options = parser.parse_args()
    use_one_core(pin=False)
    for title, step, repeats in ("False alarms", 0, options.repeats), ("Power", STEP, 50):
        rows = [{"design": design} for design in options.designs]
        for row in rows:
            for pair in options.groups:
                n_groups = [int(count) for count in pair.split(",")]
                cases = (draw(row["design"], n_groups, step, seed) for seed in range(repeats))
                row[pair] = 100 * np.mean([pvalue(*case, options.test) <= ALPHA for case in cases])
        print_table(rows, f"{title}, % at {ALPHA} in {repeats} repeats, by old and new groups")


if __name__ == "__main__":
    main()

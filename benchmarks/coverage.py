"""How often the attributor's 95% intervals hold the truth, and how wide they are.

    python -m benchmarks.coverage [--repeats 1000] [--methods auto robust] [--jobs 2]

Coverage is pooled over a design's true causes and any other node that has an interval. A true cause
without one, as when it was not selected, counts as the point [0, 0]. Width is the mean half-width
over 1.96 times the estimates' standard deviation, for the node where that is largest.
"""

import argparse
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import accuracy, designs
from benchmarks.peers import print_table, use_one_core
from skshift import DistributionChangeAttributor, datasets
from skshift.exceptions import ExtrapolationWarning, OverlapError
from skshift.statistics import Quantile

GENERATORS = {
    "linear": partial(datasets.make_linear_shift, shift=0.5),
    "linear_far": datasets.make_linear_shift,
    "quadratic": datasets.make_quadratic,
    **accuracy.GENERATORS,
}
OWN_DESIGNS = {
    "model_score": designs.model_score,
    "clusters": designs.clusters,
    "orientations": designs.orientations,
}
STATISTICS = {"mean": ("mean", "mean"), "q95": (Quantile(0.95), partial(np.quantile, q=0.95))}


@cache
def fixed_truth(design, statistic):
    return GENERATORS[design](1).attributions(STATISTICS[statistic][1])


def draw(design, statistic, n_rows, seed):
    """Return the data, the attributor's options, those of fit, and the truth."""
    if design in OWN_DESIGNS:
        return OWN_DESIGNS[design](n_rows, seed)
    data = GENERATORS[design](n_rows, random_state=seed)
    # A shift of a linear Gaussian model moves every quantile as it moves the mean.
    truth = data.attributions() if design.startswith("linear") else fixed_truth(design, statistic)
    return designs.Design(data.X, data.y, data.graph, data.target, truth, STATISTICS[statistic][0])


def trials(design, statistic, options, n_rows, seeds):
    tables = []
    warnings.simplefilter("ignore", ExtrapolationWarning)
    for seed in seeds:
        case = draw(design, statistic, n_rows, seed)
        why = DistributionChangeAttributor(
            case.graph, target=case.target, statistic=case.statistic, random_state=seed, **options
        )
        try:
            why.fit(case.X, case.y, groups=case.groups)
        except OverlapError:
            continue
        tables.append(why.intervals_.assign(found=why.attributions_, truth=case.truth, seed=seed))
    return tables


def study(design, statistic, options, arguments):
    parts = np.array_split(np.arange(arguments.repeats), arguments.jobs)
    run = delayed(partial(trials, design, statistic, options, arguments.rows))
    tables = [t for part in Parallel(arguments.jobs)(run(p.tolist()) for p in parts) for t in part]
    row = {"design": design, "statistic": statistic, **options}
    if not tables:
        return row | {"refused": 1.0}
    table = pd.concat(tables)
    table = table[table.low.notna() | (table.truth != 0)].fillna({"low": 0.0, "high": 0.0}).dropna()
    table = table.assign(
        covered=(table.low <= table.truth) & (table.truth <= table.high),
        error=table.found - table.truth,
        margin=(table.high - table.low) / 2,
    )
    nodes = table.groupby("node").agg(
        n=("error", "size"),
        coverage=("covered", "mean"),
        bias=("error", "mean"),
        spread=("error", "std"),
        margin=("margin", "mean"),
    )
    nodes["width"] = nodes.margin / (1.96 * nodes.spread)
    if arguments.by_node:
        print_table(nodes.reset_index(), str(row))
    widest = nodes.width[nodes.n >= len(tables) / 4].max()
    refused = 1 - len(tables) / arguments.repeats
    return row | {"coverage": table.covered.mean(), "width": widest, "refused": refused}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    every = [*GENERATORS, *OWN_DESIGNS]
    parser.add_argument("--designs", choices=every, nargs="+", default=every)
    parser.add_argument("--statistics", choices=STATISTICS, nargs="+", default=list(STATISTICS))
    parser.add_argument("--methods", nargs="+", default=["auto", "simulation", "robust"])
    parser.add_argument("--players", nargs="+", default=["auto", "all", "detected"])
    parser.add_argument("--interval", default="auto")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--by-node", action="store_true")
    arguments = parser.parse_args()
    use_one_core(pin=False)
    settings = [
        {"method": method, "players": players, "interval": arguments.interval}
        for method in arguments.methods
        for players in arguments.players
    ]
    for design in arguments.designs:
        statistics = ["its own"] if design in OWN_DESIGNS else arguments.statistics
        rows = [study(design, s, options, arguments) for s in statistics for options in settings]
        print_table(rows, f"{arguments.repeats} repeats of {arguments.rows:,} rows a sample")


if __name__ == "__main__":
    main()

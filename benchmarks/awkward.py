"""The attributor's default settings on awkward random models with known truths.

    python -m benchmarks.awkward [--models 320] [--families rare codes] [--save runs.csv]

Every ancestor of the target counts, and the target, whether or not it changed or was selected.

coverage            intervals that hold the truth, of those that were given
withheld            values without an interval; `if_overlap` in models whose samples overlap
far_off             values more than two half-widths from the truth, of those with an interval
adds_up             runs of the mean that leave at most 5% unexplained, of the larger of the
                    observed change and the attributions' ℓ1 size
failed              fits that raised an error; they are in none of the other figures

To look into one: ``why = fit(model(17), "loss")`` and ``truths(model(17)).loc["loss"]``.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.awkward_models import FAMILIES, TARGET, model
from benchmarks.awkward_truth import STATISTICS, truths
from benchmarks.peers import print_table, use_one_core
from skshift import DistributionChangeAttributor
from skshift.exceptions import ExtrapolationWarning
from skshift.statistics import ModelScore, Quantile

SLACK = 1e-9  # of the attributions' size, so that an exact [0, 0] covers a true 0
RESULTS = ["found", "low", "high", "status", "unexplained", "observed_change"]


def fit(case, statistic, **options):
    """Return the attributor, fitted to a model's data for "mean", "quantile" or "loss"."""
    if statistic == "quantile":
        statistic = Quantile(case.level)
    elif statistic == "loss":
        statistic = ModelScore(case.predictor, case.scoring)
    why = DistributionChangeAttributor(case.edges, target=TARGET, statistic=statistic, **options)
    return why.fit(*case.data())


def _results(case, statistic):
    why = fit(case, statistic)
    table = why.summary().rename(columns={"attribution": "found"})
    return table.assign(unexplained=why.unexplained_, observed_change=why.observed_change_)[RESULTS]


def run(seed, statistics):
    """One row for each statistic and node of model number `seed`."""
    warnings.simplefilter("ignore", ExtrapolationWarning)
    case, tables = model(seed), []
    facts = {"seed": seed, "family": case.family, "variant": case.variant}
    facts |= {"n_old": case.sizes[0], "n_new": case.sizes[1], "overlaps": case.overlaps}
    for statistic in statistics:
        table, error, start = truths(case).loc[statistic], "", time.perf_counter()
        try:
            table = table.join(_results(case, statistic))
        except Exception as raised:
            table = table.assign(**dict.fromkeys(RESULTS, np.nan))
            error = f"{type(raised).__name__}: {raised}"
        table = table.reset_index().assign(seconds=time.perf_counter() - start, error=error)
        tables.append(pd.DataFrame(facts | {"statistic": statistic} | table.to_dict("list")))
    return pd.concat(tables, ignore_index=True)


def figures(rows):
    """The figures that the module's docstring names, over these rows."""
    failed = len(rows[rows.error != ""].drop_duplicates(["seed", "statistic"]))
    rows = rows[rows.error == ""]
    size = rows.found.abs().groupby([rows.seed, rows.statistic]).transform("sum")
    rows = rows.assign(
        size=np.maximum(size, rows.observed_change.abs()),
        withheld=rows.low.isna() | rows.high.isna(),
    )
    given, runs = rows[~rows.withheld], rows.drop_duplicates(["seed", "statistic"])
    slack, means = SLACK * given["size"], runs[runs.statistic == "mean"]
    return {
        "runs": len(runs),
        "values": len(rows),
        "coverage": given.truth.between(given.low - slack, given.high + slack).mean(),
        "withheld": rows.withheld.mean(),
        "if_overlap": rows.withheld[rows.overlaps].mean(),
        "far_off": ((given.found - given.truth).abs() > given.high - given.low + slack).mean(),
        "adds_up": (means.unexplained.abs() <= 0.05 * means["size"]).mean(),
        "failed": failed,
    }


def report(rows):
    for keys in (["statistic", "family"], ["family"], ["statistic"]):
        parts = rows.groupby(keys, sort=False)
        table = pd.DataFrame([dict(zip(keys, k, strict=True)) | figures(p) for k, p in parts])
        print_table(table.sort_values(keys[0], kind="stable"), f"By {' and '.join(keys)}")
    print_table([figures(rows)], "In all")
    for row in rows[rows.error != ""].drop_duplicates(["seed", "statistic"]).itertuples():
        print(f"Model {row.seed}, {row.statistic}: {row.error}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", type=int, default=320, help="seeds, before --families selects")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--families", choices=FAMILIES, nargs="+", default=FAMILIES)
    parser.add_argument("--statistics", choices=STATISTICS, nargs="+", default=STATISTICS)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--save", metavar="FILE", help="a CSV of every model, statistic and node")
    arguments = parser.parse_args()
    use_one_core(pin=False)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.models)
    seeds = [seed for seed in seeds if model(seed).family in arguments.families]
    tables = Parallel(arguments.jobs)(delayed(run)(seed, arguments.statistics) for seed in seeds)
    rows = pd.concat(tables, ignore_index=True)
    if arguments.save:
        rows.to_csv(arguments.save, index=False)
    report(rows)


if __name__ == "__main__":
    main()

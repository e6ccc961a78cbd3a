"""Counts and ratios of sums: coverage, agreement with the rows written out, and cost.

    python -m benchmarks.tables [--studies coverage counts nulls cost] [--repeats 200]

Each design has a cause "x" and a target "y". The truth is the Shapley arithmetic on a very long
draw under each mix of the old and the new mechanisms.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

from benchmarks.peers import print_table, use_one_core
from benchmarks.timing import seconds
from skshift import DistributionChangeAttributor, MechanismChangeDetector
from skshift.discovery import learn_graph

SHARES = np.array([[0.4, 0.3, 0.2, 0.1], [0.3, 0.3, 0.2, 0.2]])
RATES = np.array([[10.0, 20, 30, 60], [11, 22, 30, 66]])
LONG = 2_000_000


def _names(codes):
    return pd.Categorical.from_codes(codes, [f"s{k}" for k in range(codes.max() + 1)])


def orders(rng, n, mix, rate):
    x, units = rng.choice(4, n, p=SHARES[mix]), 1 + rng.poisson(2, n)
    y = units * RATES[rate, x] * rng.lognormal(-0.125, 0.5, n)
    return pd.DataFrame({"x": _names(x), "y": y, "units": units})


def zero_denominators(rng, n, mix, rate):
    """Cost per conversion, where most rows have a cost and no conversion."""
    x = rng.choice(4, n, p=SHARES[mix])
    y = RATES[rate, x] * rng.exponential(1, n)
    return pd.DataFrame({"x": _names(x), "y": y, "units": rng.poisson(0.3, n)})


def refunds(rng, n, mix, rate):
    table = orders(rng, n, mix, rate)
    return table.assign(y=table["y"] - 25 * table["units"])


def long_tail(rng, n, mix, rate):
    """200 products, many of which sell once or twice."""
    ranks = np.arange(1, 201)
    shares = ranks ** -(1 - 0.1 * mix)
    x, units = rng.choice(200, n, p=shares / shares.sum()), 1 + rng.poisson(2, n)
    y = units * (10 + np.log(ranks) * 4)[x] * (1 + 0.1 * rate) * rng.lognormal(-0.045, 0.3, n)
    return pd.DataFrame({"x": _names(x), "y": y, "units": units})


def numeric_cause(rng, n, mix, rate):
    x = rng.normal(0.3 * mix, 1, n)
    units = rng.poisson(np.exp(0.3 * np.tanh(x)))
    return pd.DataFrame({"x": x, "y": rng.normal(10 + 3 * x + rate, 3), "units": units})


def days_by_segment(rng, n, mix, rate):
    """One row a day and segment, with effects of days on both volume and rate."""
    n_days = 14 if n < LONG else n // 4
    x, days = np.tile(np.arange(4), n_days), np.repeat(np.arange(n_days), 4)
    volume, price = rng.lognormal(0, 0.2, n_days)[days], rng.normal(1, 0.03, n_days)[days]
    units = rng.poisson(500 * SHARES[mix, x] * volume)
    y = units * RATES[rate, x] * price * rng.normal(1, 0.03, len(x))
    dates = pd.Timestamp("2026-01-01") + pd.to_timedelta(days % 14 + 14 * rate, "D")
    return pd.DataFrame({"x": _names(x), "y": y, "units": units, "date": dates})


def records(rng, n, mix, rate):
    x = rng.choice(4, n, p=SHARES[mix])
    return pd.DataFrame({"x": _names(x), "y": 1 * (rng.random(n) < RATES[rate, x] / 100)})


def rounded_records(rng, n, mix, rate):
    x = np.rint(rng.normal(0.3 * mix, 1, n) * 4) / 4
    return pd.DataFrame({"x": x, "y": np.rint(rng.normal(3 * np.sin(x) + 0.3 * rate, 1) * 2) / 2})


RATIOS = [orders, zero_denominators, refunds, long_tail, numeric_cause, days_by_segment]


def _truth(design):
    def ratio(mix, rate):
        table = design(np.random.default_rng(0), LONG, mix, rate)
        return table["y"].sum() / (table["units"].sum() if "units" in table else len(table))

    values = np.array([[ratio(mix, rate) for rate in (0, 1)] for mix in (0, 1)])
    return np.array([np.diff(values, axis=axis).mean() for axis in (0, 1)])


def _samples(design, n, seed, changed=1):
    rng = np.random.default_rng(seed)
    old, new = design(rng, n, 0, 0), design(rng, n, 1, changed)
    return pd.concat([old.assign(new=0), new.assign(new=1)], ignore_index=True)


def _counted(table):
    return table.value_counts(sort=False).rename("n").reset_index().query("n > 0")


def _why(**parameters):
    return DistributionChangeAttributor("x -> y", domain="new", **parameters)


def coverage(repeats):
    rows = []
    for design in [*RATIOS, records, rounded_records]:
        truth, found = _truth(design), []
        for seed in range(1, repeats + 1):
            if design in RATIOS:
                why = _why(per="units").fit(_samples(design, 2000, seed))
            else:
                why = _why().fit(_counted(_samples(design, 40_000, seed)), counts="n")
            found.append([why.attributions_, *(why.intervals_[end] for end in ("low", "high"))])
        values, low, high = np.swapaxes(found, 0, 1)
        covered = np.mean((low <= truth) & (truth <= high), axis=0)
        widths = np.mean(high - low, axis=0) / (2 * 1.96 * values.std(axis=0))
        row = {"design": design.__name__, "mix": covered[0], "rate": covered[1]}
        rows.append(row | {"mix width / spread": widths[0], "rate width / spread": widths[1]})
    print_table(rows, "Coverage of 95% intervals")


def counts(repeats):
    rows = []
    for design in (records, rounded_records):
        for n in (2_000, 100_000):
            gaps, ratios = [], []
            for seed in range(max(repeats // 20, 1)):
                table = _samples(design, n, seed)
                long, short = _why().fit(table), _why().fit(_counted(table), counts="n")
                widths = [np.ptp(why.intervals_.to_numpy(), axis=1) for why in (long, short)]
                gaps.append(np.abs(short.attributions_ - long.attributions_) / widths[0])
                ratios.append(widths[1] / widths[0])
            row = {"design": design.__name__, "rows": n, "largest gap / width": np.max(gaps)}
            spread = np.quantile(ratios, [0, 0.5, 1])
            rows.append(row | dict(zip(["least", "median", "most"], spread, strict=True)))
    print_table(rows, "Counts against the rows in their own order, and the ratio of their widths")


def _null_table(seed, total, n_values, as_category):
    """x -> y -> z in counts, where only x changes. Its effect on y follows no simple curve."""
    rng, parts = np.random.default_rng(seed), []
    x, y, z = np.indices((n_values, 6, 2)).reshape(3, -1)
    of_y = np.exp(-((y - 2.5 - 1.5 * np.sin(x**2)) ** 2) / 4)
    of_y /= np.bincount(x, of_y)[x]
    for new in (0, 1):
        chances = np.exp(new * x / n_values) * of_y * np.abs(1 - z - (1 + y**2 % 5) / 7)
        n = rng.multinomial(total, chances / chances.sum())
        named = _names(x) if as_category else x / 2
        parts.append(pd.DataFrame({"x": named, "y": y, "z": z, "n": n, "new": new}))
    return pd.concat(parts, ignore_index=True)


def nulls(repeats):
    rows = []
    for total in (10**4, 10**6, 10**9):
        for as_category in (True, False):
            tables = [_null_table(seed, total, 12, as_category) for seed in range(repeats // 2)]
            detector = MechanismChangeDetector("x -> y -> z", domain="new")
            alarms = np.mean([detector.fit(t, counts="n").pvalues_ < 0.05 for t in tables], axis=0)
            graphs = [learn_graph(t, domain="new", counts="n") for t in tables[:20]]
            edges = [{frozenset(e) for e in (*g.edges, *g.undirected_edges)} for g in graphs]
            right = np.mean([each == {frozenset("xy"), frozenset("yz")} for each in edges])
            row = {"rows": total, "x": "category" if as_category else "number"}
            rows.append(row | {"alarms y": alarms[1], "alarms z": alarms[2], "skeleton": right})
    print_table(rows, "False alarms at 5%, and right skeletons, on tables of counts")


def cost(repeats):
    rows = []
    for n_values in (10, 1000):
        for total in (10**4, 10**6, 10**9):
            table = _null_table(0, total, n_values, True)
            time, _ = seconds(lambda table=table: _why().fit(table, counts="n"), 3)
            rows.append({"table": len(table), "stands for": 2 * total, "seconds": time})
    print_table(rows, "Seconds of a fit")


def main():
    use_one_core()
    studies = {study.__name__: study for study in (coverage, counts, nulls, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.studies:
        studies[name](arguments.repeats)


if __name__ == "__main__":
    main()

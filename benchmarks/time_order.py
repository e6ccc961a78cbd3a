"""False alarms and coverage where rows depend on each other in time, and what that costs elsewhere.

    python -m benchmarks.time_order [--studies nulls power independent flights] [--repeats 200]

nulls        The chain a -> b -> c with nothing changed, and dependence in every node's noise.
             "alarms" is the share of runs with any flag, "coverage" that of the intervals which
             hold 0, and "width" their mean half-width over 1.96 times the estimates' spread.
power        How often a shift in b is flagged, of 5 and of 10 standard deviations of the difference
             between two unchanged weeks' means.
independent  Independent rows with a change in b, against ``time=None``.
flights      Pairs of adjacent weeks in which `late` is flagged.
"""

import argparse
import warnings
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter

from benchmarks.peers import print_table, use_one_core
from skshift import DistributionChangeAttributor, MechanismChangeDetector, stack_samples
from skshift.exceptions import ExtrapolationWarning, OverlapError

CHAIN, DAYS = "a -> b -> c", 7
FLIGHTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "flights" / "flights.csv.xz"


def autoregression(rng, size, rho):
    """Stationary, with variance 1."""
    shocks = rng.standard_normal(size) * np.sqrt(1 - rho**2)
    shocks[0] = rng.standard_normal()
    return lfilter([1], [1, -rho], shocks)


def drift(rng, days):
    """A level that wanders over about two days, with half the noise's standard deviation."""
    per_day = len(days) / (2 * DAYS)
    return 0.5 * autoregression(rng, len(days), np.exp(-1 / (2 * per_day)))


def day_effects(rng, days):
    return 0.5 * rng.standard_normal(2 * DAYS)[days.astype(int)]


def daily_cycle(rng, days):
    return np.sin(2 * np.pi * (days + rng.random()))


def _autocorrelated(rho):
    return lambda rng, days: autoregression(rng, len(days), rho)


def _under_noise(part):
    return lambda rng, days: part(rng, days) + rng.standard_normal(len(days))


NOISES = {f"rho={rho}": _autocorrelated(rho) for rho in (0, 0.2, 0.5, 0.9, 0.97)}
NOISES |= {part.__name__: _under_noise(part) for part in (drift, day_effects, daily_cycle)}


def two_weeks(noise, n_rows, seed, dates=None, shifts=(0, 0, 0)):
    """`dates` is None, "days" or "seconds": how finely a column gives each row's time.

    Rows with their second are shuffled, so that only the column tells their order.
    """
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], n_rows)
    days = np.arange(2 * n_rows) * DAYS / n_rows
    noises = [NOISES[noise](rng, days) + shift * y for shift in shifts]
    X = pd.DataFrame(np.cumsum(noises, axis=0).T, columns=list("abc"))
    if dates is None:
        return X, y
    since = pd.to_timedelta(np.floor(days) if dates == "days" else days, "D")
    order = rng.permutation(len(y)) if dates == "seconds" else slice(None)
    return X.assign(when=pd.Timestamp("2026-01-05") + since).iloc[order], y[order]


def _fit(X, y, **options):
    warnings.simplefilter("ignore", ExtrapolationWarning)
    try:
        return DistributionChangeAttributor(CHAIN, **options).fit(X, y)
    except OverlapError:
        return None


def _null_run(noise, n_rows, dates, seed, options):
    why = _fit(*two_weeks(noise, n_rows, seed, dates), **options)
    if why is None:
        return pd.DataFrame()
    low, high = why.change_interval_
    table = why.summary().sort_index()
    return table.assign(alarm=why.detector_.changed_.any(), change=low <= 0 <= high)


def nulls(arguments):
    options, rows = {"method": arguments.method, "players": arguments.players}, []
    for noise, n_rows, dates in product(arguments.noises, arguments.rows, arguments.dates):
        dates = None if dates == "none" else dates
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.repeats)
        runs = (delayed(_null_run)(noise, n_rows, dates, seed, options) for seed in seeds)
        table = pd.concat(Parallel(arguments.jobs)(runs))
        given = table.dropna(subset="low")
        row = {"noise": noise, "rows": n_rows, "dates": dates, "alarms": table.alarm.mean()}
        row["coverage"] = ((given.low <= 0) & (given.high >= 0)).mean()
        row["of change"] = table.change.mean()
        row["width"] = (given.high - given.low).mean() / 3.92 / (given.high + given.low).std() * 2
        row["untestable"] = (table.status == "untestable").mean()
        rows.append(row | {"withheld": table.low.isna().mean()})
    print_table(rows, f"Nothing changed, {arguments.repeats} repeats")


def _is_flagged(noise, n_rows, dates, seed, shift):
    X, y = two_weeks(noise, n_rows, seed, dates, (0, shift, 0))
    return MechanismChangeDetector(CHAIN).fit(X, y).changed_["b"]


def power(arguments):
    rows, rng = [], np.random.default_rng(0)
    for noise, n_rows, dates in product(arguments.noises, arguments.rows, arguments.dates):
        days, dates = np.arange(2 * n_rows) * DAYS / n_rows, None if dates == "none" else dates
        spread = np.std(
            [np.diff(NOISES[noise](rng, days).reshape(2, -1).mean(1)) for _ in range(400)]
        )
        row = {"noise": noise, "rows": n_rows, "dates": dates}
        for size in (5, 10):
            seeds = range(arguments.first_seed, arguments.first_seed + arguments.repeats)
            runs = (delayed(_is_flagged)(noise, n_rows, dates, s, size * spread) for s in seeds)
            row[f"{size} sd"] = np.mean(Parallel(arguments.jobs)(runs))
        rows.append(row)
    print_table(rows, f"Power, {arguments.repeats} repeats")


ORDERS = {
    "as drawn": lambda X, y, rng: np.arange(len(y)),
    "shuffled": lambda X, y, rng: rng.permutation(len(y)),
    "sorted by a": lambda X, y, rng: np.lexsort([X.a, y]),
    "sorted by c": lambda X, y, rng: np.argsort(-X.c.to_numpy()),
    "sorted by another": lambda X, y, rng: np.lexsort([X.other, y]),
}


def _independent_run(order, n_rows, seed):
    rng = np.random.default_rng((seed, 1))
    X, y = two_weeks("rho=0", n_rows, seed, shifts=(0, 4.6 / np.sqrt(n_rows), 0))
    X["other"] = X.a + rng.standard_normal(len(y))
    rows = ORDERS[order](X, y, rng)
    fits = [_fit(X.iloc[rows], y[rows], time=time) for time in ("auto", None)]
    return [(why.detector_.changed_["b"], why.intervals_.diff(axis=1).high.mean()) for why in fits]


def independent(arguments):
    rows = []
    for order, n_rows in product(ORDERS, arguments.rows):
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.repeats)
        runs = Parallel(arguments.jobs)(delayed(_independent_run)(order, n_rows, s) for s in seeds)
        (power, width), (plain_power, plain_width) = np.mean(runs, axis=0)
        row = {"order": order, "rows": n_rows, "power": power, "with time=None": plain_power}
        rows.append(row | {"width over that": width / plain_width})
    print_table(rows, f"Independent rows, {arguments.repeats} repeats")


def flights(arguments):
    table = pd.read_csv(FLIGHTS).dropna(subset="arr_delay")
    table = table.assign(
        late=table.arr_delay > 15, date=pd.to_datetime(table[["year", "month", "day"]])
    )
    table = table.assign(hour=pd.to_datetime(table.time_hour))
    weeks = [
        rows for week, rows in table.groupby((table.date.dt.day_of_year - 1) // 7) if week < 52
    ]
    detector, found = MechanismChangeDetector("origin -> carrier -> late; origin -> late"), []
    for time in ([], ["date"], ["hour"]):
        columns = ["origin", "carrier", "late", *time]
        pairs = (stack_samples(old[columns], new[columns]) for old, new in pairwise(weeks))
        statuses = pd.Series([detector.fit(*pair).summary().status["late"] for pair in pairs])
        found.append({"time": detector.time_, "pairs": len(statuses), **statuses.value_counts()})
    print_table(found, "The status of `late` in adjacent weeks of flights")


def main():
    studies = {study.__name__: study for study in (nulls, power, independent, flights)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", choices=studies, nargs="+", default=list(studies))
    parser.add_argument("--noises", choices=NOISES, nargs="+", default=list(NOISES))
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--dates", nargs="+", default=["none", "days", "seconds"])
    parser.add_argument("--method", default="auto")
    parser.add_argument("--players", default="auto")
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    use_one_core(pin=False)
    for name in arguments.studies:
        studies[name](arguments)


if __name__ == "__main__":
    main()

"""False alarms, power, kinds and time of the residual test, beside DoWhy's test and RCIT.

Run ``python -m benchmarks.calibration``; ``--help`` lists the parts and their sizes.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.calibration_cases import CHANGES, NULLS, draw_change
from benchmarks.peers import plain_columns, print_table, run_peer, use_one_core
from benchmarks.timing import peak_megabytes, seconds
from skshift._data import read_columns, read_samples
from skshift._independence import compare_mechanism

ALPHA = 0.05
CLEAR = 0.01
LIMIT = 0.08
SECOND_SEEDS = range(100_000, 102_000)
PEERS = {"DoWhy": "dowhy_pvalues", "RCIT": "rcit_pvalues"}


def read(frame, is_new):
    columns = read_columns(frame)
    return columns.pop("y"), list(columns.values()), read_samples(frame, is_new)


def findings(cases):
    return [compare_mechanism(*read(*case), seed=0) for case in cases]


def rejected(pvalues):
    """The percentage of the tested cases that were flagged."""
    tested = [pvalue <= ALPHA for pvalue in pvalues if not np.isnan(pvalue)]
    return 100 * np.mean(tested) if tested else np.nan


def ask_peer(peer, cases):
    """A peer's p-values, and its seconds for each."""
    plain = []
    for frame, is_new in cases:
        text = dict.fromkeys(frame.select_dtypes(["category", "bool"]), str)
        plain.append((plain_columns(frame.astype(text)), is_new))
    pvalues, took = run_peer(
        "benchmarks.calibration_peers", PEERS[peer], plain, warm_up=(plain[:1],)
    )
    return pvalues, took / len(plain)


def peer_rates(peers, cases):
    if not cases or cases[0][0].isna().any(axis=None):
        return {}
    return {f"{peer} %": rejected(ask_peer(peer, cases)[0]) for peer in peers}


def false_alarm_row(name, n_rows, shift, options):
    def cases(seeds):
        return (NULLS[name].draw(n_rows, shift, seed) for seed in seeds)

    repeats = options.repeats if n_rows <= 5000 else options.large_repeats
    pvalues = [found.pvalue for found in findings(cases(range(repeats)))]
    row = {"null": name, "rows": n_rows, "shift": shift, "skshift %": rejected(pvalues)}
    row["untestable %"] = 100 * np.isnan(pvalues).mean()
    if row["skshift %"] > 100 * LIMIT and options.recheck:
        again = findings(cases(SECOND_SEEDS[: options.recheck]))
        row["again %"] = rejected([found.pvalue for found in again])
    if n_rows == 200:
        row |= peer_rates(options.peers, list(cases(range(options.peer_repeats))))
    return row


def false_alarms(options):
    names = [name for name in NULLS if any(word in name for word in options.nulls)]
    for n_rows in options.rows:
        table = pd.DataFrame(
            false_alarm_row(name, n_rows, shift, options) for name in names for shift in (1, 2)
        )
        print_table(table, f"False alarms at {ALPHA}, among the nodes tested")
        standing = table.get("again %", table["skshift %"]).fillna(table["skshift %"])
        print(f"mean {table['skshift %'].mean():.1f}%, worst that stands {standing.max():.1f}%")


def power(options):
    for shift in options.shifts:
        rows = []
        for name, (_, kinds) in CHANGES.items():
            found = findings(draw_change(name, 1000, shift, s) for s in range(options.repeats))
            right = [each.kind in kinds for each in found if each.pvalue <= CLEAR]
            row = {"change": name, "skshift %": rejected([each.pvalue for each in found])}
            row["kind right %"] = 100 * np.mean(right) if right else np.nan
            cases = [draw_change(name, 1000, shift, s) for s in range(options.peer_repeats)]
            rows.append(row | peer_rates(options.peers, cases))
        rows.append({"change": "mean", **pd.DataFrame(rows).mean(numeric_only=True)})
        print_table(rows, f"Power at 1,000 rows a sample, shift {shift}; kind where p <= {CLEAR}")


def _categorical_case(n_rows):
    rng = np.random.default_rng(0)
    sizes = {"a": 16, "b": 14, "y": 2}
    frame = pd.DataFrame({name: rng.integers(size, size=n_rows) for name, size in sizes.items()})
    return frame.astype("category"), np.arange(n_rows) % 2 == 1


def _cost(case):
    """The median milliseconds of one test, and its peak of extra memory."""
    call = partial(compare_mechanism, *read(*case), seed=0)
    repeats = max(3, int(0.5 / seconds(call)[0]))
    return {"skshift ms": 1000 * seconds(call, repeats)[0], "peak MB": peak_megabytes(call)}


def timing(options):
    rows = []
    for n_rows in options.timed_rows:
        case = draw_change("slope", n_rows // 2, 1, seed=0)
        row = {"node": "curved, three parents", "rows": n_rows, **_cost(case)}
        for peer in options.peers if n_rows <= 2000 else ():
            row[f"{peer} ms"] = 1000 * ask_peer(peer, [case] * 3)[1]
            row[f"{peer} / skshift"] = row[f"{peer} ms"] / row["skshift ms"]
        rows.append(row)
    rows.append({"node": "all categorical", "rows": 30_000, **_cost(_categorical_case(30_000))})
    print_table(rows, "One test, on the rows of both samples together")


PARTS = {"nulls": false_alarms, "power": power, "time": timing}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="give none to run alone")
    add("--nulls", nargs="+", default=[""], help="words that pick nulls by name")
    add("--rows", nargs="+", type=int, default=[200, 1000, 20_000], help="a sample, for the nulls")
    add("--shifts", nargs="+", type=float, default=[1, 2], help="of the parents, for power")
    add("--timed-rows", nargs="+", type=int, default=[2000, 20_000, 200_000, 2_000_000])
    add("--repeats", type=int, default=400)
    add("--large-repeats", type=int, default=100, help="for more than 5,000 rows")
    add("--peer-repeats", type=int, default=30, help="peers run the nulls at 200 rows only")
    add("--recheck", type=int, default=len(SECOND_SEEDS), help="further seeds for a cell over 8%%")
    options = parser.parse_args()
    use_one_core(pin="time" in options.parts)
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()

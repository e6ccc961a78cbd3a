"""SegmentExplainer on real incidents, planted segments and even changes, beside wise-pizza.

    python -m benchmarks.segments [video planted nulls coverage speed scale] [--repeats 100]
        [--peer-repeats 5] [--seed 0] [--only "heavy tails"]

video     Is the first segment one that the operators named?
planted   Exact matches of segments that are 6 standard errors strong.
nulls     How often any segment is reported where the change is absent or even.
coverage  The intervals of ``segments_`` and of ``breakdown``.
speed     50,000 rows and six columns.
scale     Time and peak memory up to a million rows.

wise-pizza gets an environment of its own, unless SKSHIFT_SEGMENT_PYTHON names an interpreter that
has it. With ``--peer-repeats 0`` it is not run.
"""

import argparse
import os
import pickle
import subprocess
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import DataAbsent
from benchmarks.peers import HERE, own_python, plain_columns, print_table, use_one_core
from benchmarks.segment_cases import KINDS, NULLS, SegmentCase, planted, video_incidents
from benchmarks.timing import peak_megabytes
from skshift import SegmentExplainer

#: wise-pizza 0.2.9 reports nothing itself, but Streamlit, which it installs, would.
NO_REPORTING = {"STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}


def explain(case, **options):
    return SegmentExplainer("y", **case.options, **options).fit(case.X, case.y, **case.fitting)


def wise_pizza(cases, **options):
    """For each case, its segments and the seconds that they took."""
    if not cases:
        return []
    calls = [(plain_columns(case.X), case.y, options) for case in cases]
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "calls.pickle"
        exchange.write_bytes(pickle.dumps(calls))
        command = [own_python("segment"), HERE / "segment_peers.py", exchange]
        subprocess.run(command, check=True, env=os.environ | NO_REPORTING)
        return pickle.loads(exchange.read_bytes())


def f1(found, truths):
    """2 × matches / (segments found + true segments), over all runs."""
    pairs = list(zip(found, truths, strict=False))
    matches = sum(segment in truth for segments, truth in pairs for segment in segments)
    return 2 * matches / sum(len(a) + len(b) for a, b in pairs) if pairs else np.nan


def _one_old_row(case):
    keys = ["is_new", *case.options["by"]]
    X = case.X.assign(is_new=case.y).groupby(keys, as_index=False)[["y", "cnt"]].sum()
    return replace(case, X=X, y=X.pop("is_new"))


def video(arguments):
    cases = video_incidents()
    forms = {
        "a row a minute": explain,
        "a row a minute, time='minute'": lambda case: explain(case, time="minute"),
        "old minutes summed": lambda case: explain(_one_old_row(case)),
    }
    for form, fit in forms.items():
        firsts = (fit(case).segments_.segment[:1] for case in cases.values())
        found = [[{k: str(v) for k, v in each.items()} for each in first] for first in firsts]
        truths = [case.truth for case in cases.values()]
        yield {
            "table": form,
            "incidents": len(cases),
            "right": sum(bool(a) and a[0] in b for a, b in zip(found, truths, strict=True)),
            "none": sum(not segments for segments in found),
            "F1": f1(found, truths),
        }


def planted_segments(arguments):
    """wise-pizza is told the depth. "Told" also cuts its five segments to the true number."""
    shapes = [(1, 1), (3, 1), (2, 2), (1, 3), (3, 3)]
    for n_columns, kind, (count, depth) in product((4, 8, 12), KINDS, shapes):
        name = f"{n_columns} columns, {kind}, {count} of depth {depth}"
        if arguments.only not in name:
            continue
        found, truths, shown = [], [], []
        for seed in arguments.seeds:
            case = planted(seed, kind, n_columns, count, depth)
            found.append(explain(case).segments_.segment.tolist())
            truths.append(case.truth)
            shown += [case] * (len(shown) < arguments.peer_repeats)
        theirs = [segments for segments, _ in wise_pizza(shown, max_depth=depth)]
        yield {
            "design": name,
            "F1": f1(found, truths),
            "wise-pizza": f1(theirs, truths),
            "told": f1([segments[:count] for segments in theirs], truths),
        }


def nulls(arguments):
    for name, make in NULLS.items():
        if arguments.only not in name:
            continue
        cases = (make(np.random.default_rng(seed)) for seed in arguments.seeds)
        row = {
            "table": name,
            "any segment": np.mean([len(explain(c).segments_) > 0 for c in cases]),
        }
        if name in ("no change, 3 columns", "multiplied"):
            seeds = arguments.seeds[: arguments.peer_repeats]
            theirs = wise_pizza([make(np.random.default_rng(seed)) for seed in seeds])
            row["wise-pizza's segments"] = (
                np.mean([len(s) for s, _ in theirs]) if theirs else np.nan
            )
        yield row


def _known_change(rng, design):
    """Three regions of equal size and rates 10, 20 and 30. On phones in the last, 3 are added."""
    n_rows, fitting = 6_000, {}
    is_new, days = np.arange(n_rows) >= n_rows // 2, np.arange(n_rows) * 40 // n_rows
    region, is_phone = rng.integers(3, size=n_rows), rng.random(n_rows) < 0.5
    values = (
        10.0 * (1 + region) + 3 * (is_new & is_phone & (region == 2)) + rng.normal(0, 3, n_rows)
    )
    X = pd.DataFrame({"region": region, "phone": is_phone, "y": values})
    if design == "days":
        X["y"] += rng.normal(0, 0.5, (40, 3))[days, region]
        X["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    elif design == "weights":
        fitting = {"sample_weight": rng.gamma(2, 0.5, n_rows)}
    return SegmentCase(X, 1 * is_new, [{"region": 2, "phone": True}], fitting=fitting)


def coverage(arguments):
    for design, statistic in product(("rows", "weights", "days"), ("mean", "sum")):
        truth, segments, levels = 0.5 * (3_000 if statistic == "sum" else 1), [], []
        for seed in arguments.seeds:
            case = _known_change(np.random.default_rng(seed), design)
            where = explain(case, statistic=statistic)
            rows = where.segments_[[each in case.truth for each in where.segments_.segment]]
            segments += ((rows.low <= truth) & (truth <= rows.high)).tolist()
            table, truths = where.breakdown("region"), np.array([0, 0, truth])
            levels += ((table.low <= truths) & (truths <= table.high)).tolist()
        yield {
            "design": design,
            "statistic": statistic,
            "found": len(segments) / len(arguments.seeds),
            "segments_ covers": np.mean(segments),
            "breakdown covers": np.mean(levels),
        }


def _shop(n_rows, sizes, seed=0):
    """Columns of text with so many levels, and a rise of 30% in one pair of levels."""
    rng, is_new = np.random.default_rng(seed), np.arange(n_rows) >= n_rows // 2
    codes = [rng.integers(size, size=n_rows) for size in sizes]
    X = pd.DataFrame(
        {f"c{k}": np.char.add("level ", each.astype(str)) for k, each in enumerate(codes)}
    )
    X["y"] = rng.gamma(2, 25, n_rows) * 1.3 ** (is_new & (codes[0] == 0) & (codes[1] == 0))
    return SegmentCase(X, 1 * is_new)


def _cpu_seconds(case, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        explain(case)
        times.append(time.process_time() - start)
    return float(np.median(times))


def speed(arguments):
    """Both search to depth 3, which is skshift's default, and to depth 2, which is wise-pizza's."""
    for sizes, depth in product(([4, 5, 3, 6, 4, 5], [8, 5, 4, 12, 3, 20]), (3, 2)):
        case = _shop(50_000, sizes)
        ours = _cpu_seconds(replace(case, options={"max_depth": depth}), 7)
        theirs = wise_pizza([case] * min(arguments.peer_repeats, 3), max_depth=depth)
        seconds = np.median([cost for _, cost in theirs]) if theirs else np.nan
        yield {
            "levels": sizes,
            "depth": depth,
            "skshift": ours,
            "wise-pizza": seconds,
            "ratio": seconds / ours,
        }


def scale(arguments):
    for sizes, n_rows in product(([8, 5, 4, 12, 3, 20], [5] * 12), (62_500, 250_000, 1_000_000)):
        case = _shop(n_rows, sizes)
        given, peak = (
            case.X.memory_usage(deep=True).sum() / 1e6,
            peak_megabytes(lambda c=case: explain(c)),
        )
        yield {
            "columns": len(sizes),
            "rows": n_rows,
            "seconds": _cpu_seconds(case, 1),
            "input MB": given,
            "peak MB": peak,
            "peak / input": peak / given,
            "peak / 8 bytes a value": peak / (8e-6 * case.X.size),
        }


PARTS = {"video": video, "planted": planted_segments} | {
    part.__name__: part for part in (nulls, coverage, speed, scale)
}


def main():
    use_one_core(pin=False)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--peer-repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="designs whose name holds this text")
    arguments = parser.parse_args()
    arguments.seeds = range(arguments.seed, arguments.seed + arguments.repeats)
    for part in arguments.parts:
        try:
            print_table(list(PARTS[part](arguments)), part)
        except DataAbsent as error:
            print(f"\n{part}: skipped, as {error}")


if __name__ == "__main__":
    main()

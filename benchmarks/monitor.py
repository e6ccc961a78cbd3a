"""MechanismChangeMonitor on timelines with known changes.

    python -m benchmarks.monitor [alarms events coverage tunnel peers cost] [--repeats 100]
        [--seed 0] [--designs "chain" "shop"]

alarms    Any false alarm in 52 weeks; and a lasting step of 4 between-period standard deviations.
events    Spikes, changes that end, second changes, mid-week steps, and other kinds than the level.
coverage  The intervals of the contributions, against the step that was made.
tunnel    The light tunnel's files joined end to end.
peers     ruptures and changeforest, which name no mechanism. They get an environment of their own,
          unless SKSHIFT_MONITOR_PYTHON names an interpreter that has them.
cost      CPU time against a fit for each period, and the size of the fitted monitor.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import LIGHT_TUNNEL_EXPERIMENTS, DataAbsent, light_tunnel
from benchmarks.monitor_cases import DESIGNS, FIRST_DAY, WEEK, Design, random_step, timeline
from benchmarks.peers import HERE, own_python, print_table, use_one_core
from skshift import DistributionChangeAttributor, MechanismChangeDetector, MechanismChangeMonitor


def week(dates):
    return (dates - FIRST_DAY) // WEEK


def monitor(design, **options):
    return MechanismChangeMonitor(design.graph, reference=design.reference, **options)


def changes(design, X):
    """``changes_``, with periods as numbers."""
    found = monitor(design).fit(X).changes_
    return found.assign(**{name: week(found[name]) for name in ("start", "detected", "end")})


def alarms(designs, seeds):
    for name, design in designs.items():
        false = np.mean([len(changes(design, timeline(design, (seed, 0)))) > 0 for seed in seeds])
        right, alone, delays = [], [], []
        for seed in seeds:
            node, start, *_ = step = random_step(design, seed)
            found = changes(design, timeline(design, (seed, 2), [step]))
            hits = found[(found.node == node) & ((found.start - start).abs() <= 1)]
            right.append(len(hits) > 0)
            alone.append(len(hits) == len(found) == 1 and hits.end.isna().all())
            delays += (hits.detected - start).tolist()[:1]
        yield {
            "design": name,
            "false alarm": false,
            "node and start": np.mean(right),
            "and nothing else": np.mean(alone),
            "median delay": np.median(delays) if delays else np.nan,
        }


def _event(name, seed, design):
    """A table, and the (node, start, end) of each change in it."""
    steps = {
        "spike of 10 sd": [("b", 25, 26, 10)],
        "6 sd for 10 weeks": [("b", 20, 30, 6)],
        "8 sd, then 8 more": [("b", 18, None, 8), ("b", 34, None, 8)],
        "8 sd twice": [("b", 16, 22, 8), ("b", 36, None, -8)],
        "parent by 2 sd of rows": [("a", 20, None, 2 / design.between)],
        "parent out of range": [("a", 20, None, 8 / design.between)],
    }.get(name, [])
    X = timeline(design, (seed, 3), steps)
    later, rng = week(X.date) >= 20, np.random.default_rng((seed, 4))
    if name == "8 sd, then 8 more":
        return X, [("b", 18, 34), ("b", 34, None)]
    if steps:
        return X, [step[:3] for step in steps]
    edits = {
        "mid-week step": X.c + 3 * (X.date >= FIRST_DAY + 20 * WEEK + pd.Timedelta(days=3)),
        "drift of 0.5 sd a week": X.c + later * 0.5 * design.between * (week(X.date) - 19),
        "noise 1.5 times as wide": X.c + later * 1.25**0.5 * rng.standard_normal(len(X)),
        "slope 1.5 to 1.2": X.c - later * 0.3 * X.b,
        "5% missing": X.c.mask(later & (rng.random(len(X)) < 0.05)),
    }
    return X.assign(c=edits[name]), [("c", 20, None)]


def events(designs, seeds):
    names = ["spike of 10 sd", "6 sd for 10 weeks", "8 sd, then 8 more", "8 sd twice"]
    names += ["parent by 2 sd of rows", "parent out of range", "mid-week step"]
    names += ["drift of 0.5 sd a week", "noise 1.5 times as wide", "slope 1.5 to 1.2", "5% missing"]
    for name in names:
        exact, seen, blamed = [], [], []
        for seed in seeds:
            design = Design("curved") if name.startswith("parent") else Design()
            X, truth = _event(name, seed, design)
            found = changes(design, X)
            wanted = np.array([row[1:] for row in truth], dtype=float)
            exact.append(
                found.node.tolist() == [row[0] for row in truth]
                and np.allclose(found[["start", "end"]], wanted, atol=1, equal_nan=True)
            )
            seen.append((found.node == truth[0][0]).any())
            blamed.append((found.node != truth[0][0]).any())
        yield {
            "event": name,
            "found": np.mean(seen),
            "all rows right": np.mean(exact),
            "other node": np.mean(blamed),
        }


def coverage(designs, seeds):
    """In the chain, a step of s in a, b or c moves the mean of c by 1.2 s, 1.5 s or s."""
    for name, design in designs.items():
        if design.model != "chain":
            continue
        covered, widths = [], []
        for seed in seeds:
            node, start, _, size = step = random_step(design, seed)
            X = timeline(design, (seed, 5), [step])
            table = monitor(design, target="c").fit(X).timeline_
            slopes = table.node.map({"a": 1.2, "b": 1.5, "c": 1.0}) * design.between
            truth = size * slopes * (table.node == node) * (week(table.period) >= start)
            covered.append(((table.low <= truth) & (truth <= table.high)).mean())
            widths.append(((table.high - table.low) / (2 * 1.96 * slopes)).median())
        yield {"design": name, "coverage": np.mean(covered), "width / ideal": np.mean(widths)}


def joined_tunnel(n_rows, seed):
    """The reference's file and then all others in a random order; the graph; and the changes."""
    names = np.random.default_rng(seed).permutation(LIGHT_TUNNEL_EXPERIMENTS)
    cases = [light_tunnel(name) for name in names]
    files = [cases[0].X[cases[0].y == 0], *(case.X[case.y == 1] for case in cases)]
    X = pd.concat(files, ignore_index=True)
    starts = np.cumsum([len(file) for file in files])[:-1] // n_rows
    truth = [(case.changed[0], int(start)) for case, start in zip(cases, starts, strict=True)]
    return X.assign(date=FIRST_DAY + X.index // n_rows * WEEK), cases[0].graph, truth


def tunnel(designs, seeds):
    for n_rows, reference in [(1_000, 8), (500, 8), (250, 16)]:
        right = wrong = total = 0
        for seed in seeds[:4]:
            X, graph, truth = joined_tunnel(n_rows, seed)
            found = MechanismChangeMonitor(graph, reference=reference).fit(X).changes_
            found = set(zip(found.node, week(found.start), strict=True))
            right, wrong = right + len(found & set(truth)), wrong + len(found - set(truth))
            total += len(truth)
        yield {
            "rows a period": n_rows,
            "reference": reference,
            "changes": total,
            "node and period right": right,
            "other rows": wrong,
        }


def _change_points(tables, graph, reference):
    """By method: the periods at which each table's segments start, and the seconds a table."""
    arrays = [
        (pd.get_dummies(X.drop(columns="date")).to_numpy(float), week(X.date).to_numpy())
        for X in tables
    ]
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "tables.pickle"
        exchange.write_bytes(pickle.dumps(arrays))
        subprocess.run([own_python("monitor"), HERE / "monitor_peers.py", exchange], check=True)
        results = pickle.loads(exchange.read_bytes())
    start = time.process_time()
    fitted = [MechanismChangeMonitor(graph, reference=reference).fit(X) for X in tables]
    found = [sorted(set(week(each.changes_.start))) for each in fitted]
    return {"skshift": (found, (time.process_time() - start) / len(tables)), **results}


def peers(designs, seeds):
    for name, design in designs.items():
        steps = [random_step(design, seed) for seed in seeds]
        tables = [timeline(design, (seed, 0)) for seed in seeds]
        tables += [timeline(design, (seed, 2), [s]) for seed, s in zip(seeds, steps, strict=True)]
        for method, (found, cost) in _change_points(tables, design.graph, design.reference).items():
            pairs = list(zip(found[len(seeds) :], steps, strict=True))
            near = [sum(abs(k - step[1]) <= 1 for k in points) for points, step in pairs]
            yield {
                "design": name,
                "method": method,
                "false alarm": np.mean([bool(points) for points in found[: len(seeds)]]),
                "start found": np.mean(np.array(near) > 0),
                "other points": np.mean([len(points) for points, _ in pairs]) - np.mean(near),
                "seconds": cost,
            }
    X, graph, truth = joined_tunnel(500, seeds[0])
    X = X[["date", *dict.fromkeys(name for edge in graph for name in edge)]]
    starts = {start for _, start in truth}
    for method, ([points], cost) in _change_points([X], graph, 8).items():
        yield {
            "design": "light tunnel",
            "method": method,
            "start found": len(starts & set(points)) / len(starts),
            "other points": len(set(points) - starts),
            "seconds": cost,
        }


def _cpu_seconds(estimator, X, y=None):
    start = time.process_time()
    estimator.fit(X, y)
    return time.process_time() - start


def cost(designs, seeds):
    """Every fourth separate fit is timed: of a period against the reference, or the last period."""
    sizes = [("chain", 300), ("curved", 300), ("shop", 500), ("wide", 200), ("chain", 20_000)]
    for model, n_rows in sizes:
        design = Design(model, n_rows, effect=2 / np.sqrt(n_rows), n_periods=60)
        X = timeline(design, seeds[0], [(design.nodes[1], 34, None, 8)])
        weeks, rows = week(X.date), X.drop(columns="date")
        for target in (design.target, None):
            single = MechanismChangeDetector(design.graph)
            if target is not None:
                single = DistributionChangeAttributor(design.graph, target=target)
            separate = np.zeros(2)
            for k in range(8, 60, 4):
                for place, old in enumerate([weeks < 8, weeks == k - 1]):
                    both = old | (weeks == k)
                    separate[place] += 4 * _cpu_seconds(single, rows[both], weeks[both] == k)
            fitted = monitor(design, target=target)
            seconds = _cpu_seconds(fitted, X)
            early = monitor(design, target=target).fit(X[weeks < 12])
            growth = (len(pickle.dumps(fitted)) - len(pickle.dumps(early))) / 48
            yield {
                "model": model,
                "rows a period": n_rows,
                "target": target is not None,
                "seconds": seconds,
                "of fits on the reference": seconds / separate[0],
                "of fits on neighbours": seconds / separate[1],
                "kB a period": growth / 1e3,
            }


PARTS = {part.__name__: part for part in (alarms, events, coverage, tunnel, peers, cost)}


def main():
    use_one_core(pin=False)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--designs", nargs="+", default=list(DESIGNS), choices=DESIGNS)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    designs = {name: DESIGNS[name] for name in given.designs}
    for part in given.parts:
        rows = []
        try:
            rows.extend(PARTS[part](designs, range(given.seed, given.seed + given.repeats)))
        except DataAbsent as absent:
            print(absent, file=sys.stderr)
        print_table(rows, part)


if __name__ == "__main__":
    main()

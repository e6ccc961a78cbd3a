"""Whether ``graph="features"`` names the column that broke a model, and how fast.

Each run draws 3,000 old and 3,000 new rows, and injects a fault into the new ones. A fault counts
if its true effect on the score is at least three standard errors of the observed change.

    python -m benchmarks.features [--runs 20] [--first-seed 0] [--tables adult] [--kinds swap none]
    python -m benchmarks.features --logged     the same from logged predictions, without the model
    python -m benchmarks.features --speed      both estimators on 50 columns, against DoWhy
"""

import argparse
import time
import warnings
from itertools import count, islice

import numpy as np
import pandas as pd

from benchmarks import cases, feature_cases
from benchmarks.dowhy_speed import run_dowhy
from benchmarks.feature_cases import KINDS, OUTCOME, TABLES
from benchmarks.peers import print_table, use_one_core
from skshift import DistributionChangeAttributor, MechanismChangeDetector, stack_samples
from skshift.statistics import ModelScore

READINGS = {"shift": "shifted population", "rule": "changed rule"}
#: Faults are drawn until enough of them count, or so many times as many have been tried.
PATIENCE = 6
#: The generated tables, half for a classifier and half for a regressor.
GENERATED = 4


def attribute(case, old, new, logged=False):
    statistic = ModelScore("score" if logged else case.model, case.scoring)
    if logged:
        old, new = (rows.assign(score=case.predictions(rows)) for rows in (old, new))
    why = DistributionChangeAttributor("features", target=OUTCOME, statistic=statistic)
    return why.fit(*stack_samples(old, new)).summary()


def draws(table, kind, first_seed):
    """Each seed's setting, faults, true effects, and whether those count."""
    for seed in count(first_seed):
        case = feature_cases.setting(table, first_seed + seed % GENERATED * (table == "generated"))
        rng = np.random.default_rng([seed, (*KINDS, "none").index(kind)])
        faults = feature_cases.draw_injections(case, kind, rng)
        truth = feature_cases.true_effects(case, faults) if faults else {}
        counts = all(abs(v) >= 3 * feature_cases.standard_error(case) for v in truth.values())
        yield seed, case, rng, faults, truth, counts


def judge(summary, faults, truth):
    """Columns that determine each other cannot be told apart, so they count as one."""
    summary = summary.rename(index={"education": "education-num"})
    names = [
        name.replace("education-num", "education").replace("education", "education-num")
        for name in truth
    ]
    values = summary["attribution"].groupby(level=0).sum()
    ratios = values[names].to_numpy() / list(truth.values())
    rows = [summary.loc[[name]].iloc[0] for name in names]
    return {
        "first": set(values.abs().nlargest(len(names)).index) == set(names),
        "within": ((ratios >= 0.7) & (ratios <= 1.3)).all(),
        "ratio": ratios.mean(),
        "covered": np.mean(
            [r.low <= t <= r.high for r, t in zip(rows, truth.values(), strict=True)]
        ),
        "read": all(
            READINGS.get(fault.kind, "spoiled measurement") in row.detail
            for fault, row in zip(faults, rows, strict=True)
        ),
    }


def study(table, kind, arguments):
    tried = islice(draws(table, kind, arguments.first_seed), PATIENCE * arguments.runs)
    found = []
    for seed, case, rng, faults, truth, _ in islice((d for d in tried if d[-1]), arguments.runs):
        old, new = feature_cases.draw_samples(case, faults, rng)
        summary = attribute(case, old, new, arguments.logged)
        if not faults:
            detector = MechanismChangeDetector().fit(*stack_samples(old, new))
            flagged = (summary["status"] == "changed").any()
            found.append({"flagged": flagged, "detector flagged": detector.changed_.any()})
            continue
        found.append(judge(summary, faults, truth))
        if arguments.show and not all(found[-1][key] for key in ("first", "within", "read")):
            error = feature_cases.standard_error(case)
            print(table, seed, [(f.kind, f.column, truth[f.column] / error) for f in faults])
            top = summary.head(3).assign(errors=lambda rows, error=error: rows.attribution / error)
            print(top[["errors", "status", "detail"]].to_string(header=False), flush=True)
    return [{"table": table, "kind": kind} | each for each in found]


def report(runs, keys):
    groups = runs.groupby(keys, sort=False)
    means = groups[[name for name in runs if name not in ("table", "kind")]].mean()
    print_table(means.assign(runs=groups.size()).astype(float).reset_index())


def accuracy(arguments):
    runs = []
    for table in arguments.tables:
        try:
            runs += [run for kind in arguments.kinds for run in study(table, kind, arguments)]
        except cases.DataAbsent as reason:
            print(f"Skipping {table}: {reason}")
    runs = pd.DataFrame(runs)
    if "first" in runs:
        runs["both"] = runs["first"].astype(float) * runs["within"].astype(float)
    report(runs, ["table", "kind"])
    report(runs, ["kind"])
    print("Targets: first and within 70-130% in 0.9 of each kind; flagged at most 0.07.")


def speed(arguments):
    case, rows = feature_cases.setting("generated"), []
    for kind in ("none", "unit", "shift", "two"):
        rng = np.random.default_rng(arguments.first_seed)
        faults = feature_cases.draw_injections(case, kind, rng)
        old, new = feature_cases.draw_samples(case, faults, rng)
        times = [time.process_time()]
        MechanismChangeDetector().fit(*stack_samples(old, new)).summary()
        times.append(time.process_time())
        for logged in (False, True):
            attribute(case, old, new, logged)
            times.append(time.process_time())
        names = ["detector s", "attributor s", "logged s"]
        rows.append({"fault": kind} | dict(zip(names, np.diff(times), strict=True)))
    print_table(rows, "50 mixed columns with gaps, 3,000 rows a sample, through fit and summary")
    if not arguments.alone:
        seconds = run_dowhy(cases.supply_chain())[1]
        print(
            f"DoWhy takes {seconds:.1f} s for the supply chain. Target: under {seconds / 2:.1f} s."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tables", choices=TABLES, nargs="+", default=TABLES)
    parser.add_argument("--kinds", choices=(*KINDS, "none"), nargs="+", default=(*KINDS, "none"))
    parser.add_argument("--logged", action="store_true")
    parser.add_argument("--show", action="store_true", help="print each run that misses")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--alone", action="store_true", help="time skshift without DoWhy")
    arguments = parser.parse_args()
    use_one_core(pin=arguments.speed)
    warnings.simplefilter("ignore", UserWarning)  # some faults leave no overlap
    speed(arguments) if arguments.speed else accuracy(arguments)


if __name__ == "__main__":
    main()

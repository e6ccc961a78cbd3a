"""Errors of the default attributor on generators whose true attributions are known.

    python -m benchmarks.accuracy [--studies papers growth players dowhy] [--repeats 500]

DoWhy's answers take minutes, so they are kept in ``benchmarks/.cache``, by the data and the
code that gave them. ``--studies dowhy_only`` fills that cache and prints DoWhy's errors.
"""

import argparse
import hashlib
import json
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import gmean, sem

from benchmarks import cases
from benchmarks.dowhy_speed import run_dowhy
from benchmarks.peers import HERE, REQUIREMENTS, print_table, use_one_core
from skshift import DistributionChangeAttributor, datasets, statistics
from skshift.exceptions import ExtrapolationWarning

GENERATORS = {
    "counts": datasets.make_counts,
    "money": datasets.make_money,
    "products": datasets.make_products,
    "convex": datasets.make_convex,
    "thresholds": datasets.make_thresholds,
    "mediators": datasets.make_mediators,
}
# Rows a sample and seeds, fixed before the first comparison.
COMPARISON_ROWS, COMPARISON_SEEDS = 2000, range(3)
GROWTH_ROWS, GROWTH_SEEDS = (500, 5000, 50_000), range(5)
# Each design of the papers, with the mean ℓ1 error to reach.
PAPERS = {
    "linear, λ from U(1, 5), 500 rows": (partial(datasets.make_linear_shift, 500), 0.29),
    "linear, λ = 5, 1,000 rows": (partial(datasets.make_linear_shift, 1000, shift=5), 0.35),
    "quadratic, 1,000 rows": (partial(datasets.make_quadratic, 1000), 0.19),
}


def attribute(data, statistic="mean", **options):
    options |= {"target": data.target, "statistic": statistic}
    return DistributionChangeAttributor(data.graph, **options).fit(data.X, data.y).attributions_


def l1_error(found, truth):
    return (found - truth).abs().sum(skipna=False)


def both_errors(data, truth):
    """The default's error, and that of the paper's rule for who plays."""
    return [l1_error(attribute(data, players=players), truth) for players in ("auto", "detected")]


def papers(arguments):
    rows = []
    for name, (make, target) in PAPERS.items():
        drawn = (make(random_state=seed) for seed in range(arguments.repeats))
        errors, detected = np.transpose([both_errors(data, data.attributions()) for data in drawn])
        row = {"design": name, "error": errors.mean(), "s.e.": sem(errors), "target": target}
        rows.append(row | {"over detected": errors.mean() / detected.mean()})
    data = datasets.make_quadratic(50_000)
    worst = (attribute(data, "variance") - data.attributions("variance")).abs().max()
    name = "quadratic variance, 50,000 rows, worst node of one run"
    rows.append({"design": name, "error": worst, "target": 0.15})
    print_table(rows, f"The papers' designs: mean ℓ1 error over {arguments.repeats} repeats")


def growth(arguments):
    # Each statistic as the attributor takes it, and as a generator does.
    asked = {
        "mean": ("mean", "mean"),
        "95th percentile": (statistics.Quantile(0.95), partial(np.quantile, q=0.95)),
        "KL": ("kl", "kl"),
    }
    rows = []
    for name in arguments.generators:
        make = GENERATORS[name]
        for label, (statistic, true_statistic) in asked.items():
            truth = make(1).attributions(true_statistic)
            row = {"generator": name, "statistic": label}
            for n_rows in GROWTH_ROWS:
                found = [attribute(make(n_rows, random_state=s), statistic) for s in GROWTH_SEEDS]
                error = np.mean([l1_error(each, truth) for each in found])
                row[f"{n_rows:,} rows"] = error / truth.abs().sum()
            rows.append(row)
    print_table(rows, f"ℓ1 error over the truth's ℓ1 size, mean of {len(GROWTH_SEEDS)} seeds")


def players(arguments):
    rows = []
    for name in arguments.generators:
        make, truth = GENERATORS[name], GENERATORS[name](1).attributions()
        drawn = (make(COMPARISON_ROWS, random_state=seed) for seed in range(20))
        default, detected = np.mean([both_errors(data, truth) for data in drawn], axis=0)
        rows.append({"generator": name, "default": default, "over detected": default / detected})
    print_table(rows, f"ℓ1 error for the mean at {COMPARISON_ROWS:,} rows, mean of 20 seeds")


def comparison_cases(name):
    """One generator's samples for the comparison. They share one true answer."""
    drawn = [GENERATORS[name](COMPARISON_ROWS, random_state=seed) for seed in COMPARISON_SEEDS]
    first = cases.generated(drawn[0])
    return [replace(first, X=data.X, y=data.y) for data in drawn]


def cached_dowhy(case, seed):
    # Rounding keeps the key the same on processors whose last digits differ.
    asked = [case.X.to_csv(float_format="%.6g"), str(case.graph), case.target, str(seed)]
    code = [REQUIREMENTS.read_text(), (HERE / "peer_dowhy.py").read_text()]
    key = hashlib.sha256("".join(asked + code).encode()).hexdigest()[:16]
    path = HERE / ".cache" / f"dowhy-{key}.json"
    if not path.exists():
        found, _ = run_dowhy(case, seed=seed)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())


def dowhy_error(drawn):
    seeded = zip(drawn, COMPARISON_SEEDS, strict=True)
    return np.mean([case.error(cached_dowhy(case, seed)) for case, seed in seeded])


def dowhy(arguments):
    rows = []
    for name in arguments.generators:
        drawn = comparison_cases(name)
        ours, theirs = np.mean([case.error(attribute(case)) for case in drawn]), dowhy_error(drawn)
        rows.append({"generator": name, "skshift": ours, "DoWhy": theirs, "ratio": ours / theirs})
    rows.append({"generator": "geometric mean", "ratio": gmean([row["ratio"] for row in rows])})
    title = f"ℓ1 error for the mean at {COMPARISON_ROWS:,} rows. Target: a ratio of at most 0.6."
    print_table(rows, title)


def dowhy_only(arguments):
    errors = [dowhy_error(comparison_cases(name)) for name in arguments.generators]
    print_table({"generator": arguments.generators, "DoWhy": errors}, "ℓ1 error for the mean")


def main():
    studies = {study.__name__: study for study in (papers, growth, players, dowhy, dowhy_only)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", choices=studies, nargs="+", default=list(studies)[:4])
    parser.add_argument("--generators", choices=GENERATORS, nargs="+", default=list(GENERATORS))
    parser.add_argument("--repeats", type=int, default=500, help="of the papers' designs")
    arguments = parser.parse_args()
    use_one_core()
    warnings.simplefilter("ignore", ExtrapolationWarning)  # some cases lack overlap by design
    for name in arguments.studies:
        studies[name](arguments)


if __name__ == "__main__":
    main()

"""How near the score without labels comes to the real one, and how often its interval covers.

python -m benchmarks.unlabelled census      against NannyML's CBPE, on its own census data
python -m benchmarks.unlabelled coverage    under generated covariate shift

The estimates are those of the attributor with ``graph=None``. To save time the change is not
attributed, unless ``--in-full`` or ``--graph features`` is given.
"""

import argparse
import pickle
import subprocess
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import gmean
from sklearn import metrics

from benchmarks.feature_cases import boosted_pipeline
from benchmarks.peers import HERE, own_python, print_table, use_one_core
from skshift import DistributionChangeAttributor, stack_samples
from skshift._unlabelled import estimate_without_labels
from skshift.statistics import ModelScore

METRICS = ("accuracy", "roc_auc", "f1")
RUNS_A_MODEL = 20
SHIFTS = {"none": (0, 1), "mean": (0.6, 1), "spread": (0, 1.4), "both": (1, 0.7)}


def unlabelled(old, new, target, labelled=0, **options):
    """An attributor and its table, where only the first ``labelled`` new rows have an outcome."""
    hidden = new.assign(**{target: new[target].where(np.arange(len(new)) < labelled)})
    why = DistributionChangeAttributor(target=target, invariant=[target], **options)
    return why, *stack_samples(old, hidden)


def limits_of(why):
    return why.new_value_, *(why.old_value_ + np.array(why.change_interval_))


def estimates(why, X, y, statistics, in_full):
    """Each statistic's estimate, low and high. Unless ``in_full``, nothing is attributed."""
    why.set_params(statistic=statistics[0])
    if in_full:
        return [limits_of(why.fit(X, y)), *(limits_of(why.explain(s)) for s in statistics[1:])]
    cache = why._read(X, y, None, None, None).cache
    found = (estimate_without_labels(cache, statistic, why.target) for statistic in statistics)
    return [(each.value, *each.limits(why.confidence_level)) for each in found]


def census_data():
    """The rows and CBPE's estimates, which are kept after the first run."""
    kept = HERE / ".cache" / "census.pickle"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        subprocess.run([own_python("unlabelled"), HERE / "peer_nannyml.py", kept], check=True)
    return pickle.loads(kept.read_bytes())


def census(arguments):
    data = census_data()
    old, later = (
        pd.DataFrame(data[name]).drop(columns=["id", "year", "prediction"])
        for name in ("reference", "analysis")
    )
    chunks, rows = list(enumerate(data["chunks"]))[arguments.first_seed :: arguments.every], []
    scores = [ModelScore("predicted_probability", metric) for metric in METRICS]
    for k, (start, end) in chunks:
        new = later[start:end]
        question = unlabelled(old, new, "employed", graph=arguments.graph)
        found = estimates(*question, scores, arguments.in_full)
        for metric, (value, low, high) in zip(METRICS, found, strict=True):
            chances = new["predicted_probability"]
            answers = chances if metric == "roc_auc" else chances > 0.5
            real = getattr(metrics, f"{metric}_score")(new["employed"], answers)
            errors = abs(value - real), abs(data["estimates"][metric][k] - real)
            rows.append((metric, *errors, low <= real <= high))
    table = pd.DataFrame(rows, columns=["metric", "skshift", "CBPE", "covered"])
    table = table.groupby("metric", sort=False).mean().eval("ratio = skshift / CBPE")
    print_table(table.reset_index(), f"Mean absolute error over {len(chunks)} chunks")
    print(f"Geometric mean of the ratios: {gmean(table['ratio']):.3f}. Target: at most 0.85.")


def shifted_rows(rng, n_rows, is_classifier, shift="none"):
    """Eight features, of which the others follow the first. The outcome's rule never changes."""
    first = rng.normal(*SHIFTS[shift], n_rows)
    X = pd.DataFrame({f"x{k}": 0.5 * first + rng.normal(size=n_rows) for k in range(1, 7)})
    X["x0"], X["kind"] = first, np.where(rng.random(n_rows) < expit(first), "a", "b")
    signal = X.x0 + X.x1 - 0.7 * X.x2 * X.x0 + np.sin(2 * X.x3) - 0.8 * (X.kind == "a")
    if is_classifier:
        return X.assign(y=1 * (rng.random(n_rows) < expit(1.5 * signal / (1 + 0.3 * first**2))))
    return X.assign(y=signal + np.exp(0.3 * first) * rng.normal(size=n_rows))


def coverage(arguments):
    rows = []
    for names in (METRICS, ["neg_mean_absolute_error", "r2"]):
        is_classifier = names is METRICS
        for run in range(arguments.runs):
            rng = np.random.default_rng(arguments.first_seed + run)
            if run % RUNS_A_MODEL == 0:
                train = shifted_rows(rng, 1500, is_classifier)
                model = boosted_pipeline(is_classifier).fit(train.drop(columns="y"), train.y)
            shift = list(SHIFTS)[run % len(SHIFTS)]
            old, new = (shifted_rows(rng, 2000, is_classifier, each) for each in ("none", shift))
            question = unlabelled(old, new, "y", arguments.labelled, graph=arguments.graph)
            found = estimates(*question, [ModelScore(model, n) for n in names], arguments.in_full)
            for metric, (value, low, high) in zip(names, found, strict=True):
                before, real = (
                    metrics.get_scorer(metric)(model, each.drop(columns="y"), each.y)
                    for each in (old, new)
                )
                errors = value - real, abs(value - real), abs(before - real)
                rows.append((metric, shift, low <= real <= high, *errors))
    table = pd.DataFrame(
        rows, columns=["metric", "shift", "covered", "bias", "error", "old value's"]
    )
    print_table(table.groupby(["metric", "shift"], sort=False).mean().reset_index())
    for key in ("metric", "shift"):
        print_table(table.groupby(key, sort=False)["covered"].mean().reset_index())
    print(f"Covered in all: {table['covered'].mean():.3f} of {len(table)}. Target: 0.92 to 0.98.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["census", "coverage"])
    parser.add_argument("--every", type=int, default=1, help="take every kth chunk")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0, help="or the first chunk")
    parser.add_argument("--labelled", type=int, default=0, help="new rows with their outcome")
    parser.add_argument("--graph", choices=["features"])
    parser.add_argument("--in-full", action="store_true", help="through fit, with attributions")
    arguments = parser.parse_args()
    arguments.in_full |= arguments.graph is not None
    use_one_core(pin=False)
    warnings.simplefilter("ignore", UserWarning)
    {"census": census, "coverage": coverage}[arguments.study](arguments)


if __name__ == "__main__":
    main()

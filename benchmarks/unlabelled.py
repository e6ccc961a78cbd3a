"""How near the score without labels comes to the real one, and how often its interval covers.

python -m benchmarks.unlabelled census      against NannyML's CBPE, on its own census data
python -m benchmarks.unlabelled coverage    under generated covariate shift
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
from skshift.statistics import ModelScore

METRICS = ("accuracy", "roc_auc", "f1")
SHIFTS = {"none": (0, 1), "mean": (0.6, 1), "spread": (0, 1.4), "both": (1, 0.7)}


def estimate(old, new, target, statistic, labelled=0, **options):
    """The fitted attributor, where only the first ``labelled`` new rows have their outcome."""
    hidden = new.assign(**{target: new[target].where(np.arange(len(new)) < labelled)})
    why = DistributionChangeAttributor(
        target=target, statistic=statistic, invariant=[target], **options
    )
    return why.fit(*stack_samples(old, hidden))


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
    codes = [
        name for name in old if name not in ("AGEP", "SCHL", "employed", "predicted_probability")
    ]
    chunks, rows = list(enumerate(data["chunks"]))[:: arguments.every], []
    for k, (start, end) in chunks:
        new = later[start:end]
        for metric in METRICS:
            score = ModelScore("predicted_probability", metric)
            why = estimate(old, new, "employed", score, categorical=codes, time=None)
            answers = (
                new.predicted_probability
                if metric == "roc_auc"
                else new.predicted_probability > 0.5
            )
            real = getattr(metrics, f"{metric}_score")(new.employed, answers)
            low, high = why.old_value_ + np.array(why.change_interval_)
            errors = abs(why.new_value_ - real), abs(data["estimates"][metric][k] - real)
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
    for metric in (*METRICS, "neg_mean_absolute_error"):
        is_classifier = metric in METRICS
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
            rng, shift = np.random.default_rng(seed), list(SHIFTS)[seed % len(SHIFTS)]
            if (seed - arguments.first_seed) % 20 == 0:
                train = shifted_rows(rng, 1500, is_classifier)
                model = boosted_pipeline(is_classifier).fit(train.drop(columns="y"), train.y)
            old, new = (shifted_rows(rng, 2000, is_classifier, s) for s in ("none", shift))
            statistic = ModelScore(model, metric)
            why = estimate(old, new, "y", statistic, arguments.labelled, graph=arguments.graph)
            real = metrics.get_scorer(metric)(model, new.drop(columns="y"), new.y)
            low, high = why.old_value_ + np.array(why.change_interval_)
            errors = why.new_value_ - real, abs(why.new_value_ - real), abs(why.old_value_ - real)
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
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--labelled", type=int, default=0, help="new rows with their outcome")
    parser.add_argument("--graph", choices=["features"])
    arguments = parser.parse_args()
    use_one_core(pin=False)
    warnings.simplefilter("ignore", UserWarning)
    {"census": census, "coverage": coverage}[arguments.study](arguments)


if __name__ == "__main__":
    main()

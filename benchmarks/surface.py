"""Every public call, on several kinds of table, at one size and at ten times that.

    python -m benchmarks.surface [--rows 2000] [--only stress] [--memory]

It prints seconds at both sizes and their ratio, slowest first; --memory adds peak memory.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.peers import print_table, use_one_core
from benchmarks.timing import peak_megabytes, seconds
from skshift import (
    DistributionChangeAttributor,
    MeanStressExplainer,
    MechanismChangeDetector,
    datasets,
)
from skshift.exceptions import ExtrapolationWarning
from skshift.statistics import ModelScore, Quantile


def numeric(n_rows, n_nodes=6):
    data = datasets.make_random_graph(n_nodes, 3, n_rows=n_rows, random_state=1)
    return data.X, data.y, data.graph


def mixed(n_rows):
    data = datasets.make_mediators(n_rows)
    return data.X, data.y, data.graph


def categories(n_rows):
    X, y, graph = numeric(n_rows)
    return (
        X.apply(lambda x: x if x.name == "x6" else "c" + (4 * x).round().astype(int).astype(str)),
        y,
        graph,
    )


def gappy(n_rows):
    X, y, graph = numeric(n_rows)
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.1), y, graph


TABLES = {
    "numeric": numeric,
    "mixed": mixed,
    "categories": categories,
    "gappy": gappy,
    "wide": partial(numeric, n_nodes=50),
}
FOREST = {"n_estimators": 30, "min_samples_leaf": 10}
LEARNERS = {
    "linear": {"regressor": LinearRegression(), "classifier": LogisticRegression(max_iter=300)},
    "xgboost": {"regressor": XGBRegressor(), "classifier": XGBClassifier()},
    "forest": {
        "regressor": RandomForestRegressor(**FOREST),
        "classifier": RandomForestClassifier(**FOREST),
    },
}
VARIANTS = {
    **{name: {"statistic": name} for name in ("sum", "variance", "kl")},
    "quantile": {"statistic": Quantile(0.95)},
    "function": {"statistic": np.median},
    "robust": {"method": "robust"},
    "robust quantile": {"method": "robust", "statistic": Quantile(0.95)},
    "bca": {"interval": "bca", "n_resamples": 20},
    "no graph": {"graph": None},
    **LEARNERS,
}


def as_numbers(table):
    return table.select_dtypes("number").fillna(0).assign(one=1.0)


def model_of(X):
    """A model of the last column, with its inputs and outcome."""
    inputs, outcome = X.iloc[:, :-1], X.iloc[:, -1].fillna(0)
    model = make_pipeline(FunctionTransformer(as_numbers), LinearRegression())
    return model.fit(inputs, outcome), inputs, outcome


def calls_of(estimator, X, y, everything):
    """The calls to time. Each runs on the estimator as the calls before it left it."""
    page = Path(tempfile.gettempdir()) / "skshift-surface.html"
    calls = {"fit": partial(estimator.fit, X, y)}
    if hasattr(estimator, "summary"):
        calls["summary"] = estimator.summary
    if everything:
        calls["transform"] = partial(estimator.transform, X)
        calls["score"] = partial(estimator.score, X, y)
    if everything == "drawn":
        calls["plot"] = lambda: estimator.plot().figure_.canvas.draw()
        calls["to_html"] = partial(estimator.to_html, page)
    return calls


def surface(n_rows):
    """Yield (table, estimator, its calls)."""
    for table, make in TABLES.items():
        X, y, graph = make(n_rows)
        model, inputs, outcome = model_of(X)
        yield table, "detector", calls_of(MechanismChangeDetector(graph), X, y, "drawn")
        yield table, "attributor", calls_of(DistributionChangeAttributor(graph), X, y, "drawn")
        yield table, "stress", calls_of(MeanStressExplainer(model), inputs, outcome, "drawn")
        if table in ("numeric", "mixed"):
            subsampled = MeanStressExplainer(model, interval="subsample")
            yield table, "stress, subsample", calls_of(subsampled, inputs, outcome, False)
            for name, options in (
                VARIANTS | {"model score": {"statistic": ModelScore(model)}}
            ).items():
                why = DistributionChangeAttributor(**({"graph": graph} | options))
                yield table, f"attributor, {name}", calls_of(why, X, y, name in LEARNERS)


def measure(n_rows, only, gauge):
    found = {}
    for table, estimator, calls in surface(n_rows):
        if all(word in f"{table} {estimator}" for word in only):
            found |= {(table, estimator, name): gauge(call) for name, call in calls.items()}
            plt.close("all")
    return pd.Series(found).rename_axis(["table", "estimator", "call"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000, help="a sample, at the smaller size")
    parser.add_argument("--only", nargs="+", default=[], help="words of a table or an estimator")
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    use_one_core()
    plt.switch_backend("agg")
    warnings.simplefilter("ignore", ExtrapolationWarning)
    gauges = {"s": lambda call: seconds(call)[0]} | (
        {"MB": peak_megabytes} if arguments.memory else {}
    )
    measure(200, ["numeric", "detector"], gauges["s"])  # loads what is imported on first use
    results = {}
    for unit, gauge in gauges.items():
        small, large = (measure(k * arguments.rows, arguments.only, gauge) for k in (1, 10))
        results |= {unit: small, f"{unit} at 10x": large, f"{unit} growth": large / small}
    table = pd.DataFrame(results).sort_values("s at 10x", ascending=False).reset_index()
    print_table(table, f"From {arguments.rows:,} rows a sample")
    start = partial(subprocess.run, check=True)
    modules = ("sklearn.base, pandas", "skshift")
    imports = {
        m: seconds(partial(start, [sys.executable, "-c", f"import {m}"]), 3)[0] for m in modules
    }
    print_table([imports], "Seconds to start Python and import")


if __name__ == "__main__":
    main()

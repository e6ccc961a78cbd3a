"""Time and memory of MeanStressExplainer: 41 targets on each of 10 continuous features, one core.

1. Influence, with intervals, against entropy-pooling (L-BFGS-B on standardised data), without.
2. What a metric, with intervals, adds to the fit, against scikit-learn's function called once a
   target. Only those calls are timed, not the making of their weights, and only for one feature.
3. Time and peak extra memory of fit, transform and score.
4. A graph, a second model and a worst case, each as a multiple of the plain fit beside it. The
   models' predictions are given, so none of their cost is counted.

    python -m benchmarks.stress_speed [influence metrics footprint options] [--rows 100000 1000000]
"""

import argparse
from functools import partial

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from benchmarks.peers import print_table, run_peer, use_one_core
from benchmarks.timing import peak_megabytes, seconds
from skshift import MeanStressExplainer

N_FEATURES = 10


def make_data(n_rows, n_features=N_FEATURES):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    X[:, -3:] = rng.gamma(4, size=(n_rows, 3))
    proba = expit(X[:, 0] + 0.5 * X[:, 1] ** 2 - 0.2 * X[:, -1])
    return X, (rng.random(n_rows) < proba).astype(int), proba


def against_peer(X, y, proba):
    ours, stress = seconds(partial(MeanStressExplainer().fit, X, y_pred=proba), 5)
    table = stress.influence_
    targets = table.target.to_numpy().reshape(N_FEATURES, -1)
    (values, misses), theirs = run_peer(
        "benchmarks.peer_entropy_pooling",
        "influence",
        X,
        proba,
        targets,
        warm_up=(X[:1000], proba[:1000], targets[:, 20:21]),
    )
    reached = [
        softmax(xi * column) @ column / column.std()
        for column, xis in zip(X.T, table.xi.to_numpy().reshape(targets.shape), strict=True)
        for xi in xis[::10]
    ]
    yield {
        "skshift (s)": ours,
        "peer (s)": theirs,
        "speed-up": theirs / ours,
        "miss (sd)": np.abs(reached - (targets[:, ::10] / X.std(axis=0)[:, None]).ravel()).max(),
        "peer's miss (sd)": misses.max(),
        "difference": np.abs(values.ravel() - table.influence).max(),
    }


def against_metrics(X, y, proba):
    plain = partial(MeanStressExplainer().fit, X, y_pred=proba)
    for function, response in (
        (metrics.accuracy_score, (proba > 0.5).astype(int)),
        (metrics.log_loss, proba),
        (metrics.mean_squared_error, proba),
        (metrics.roc_auc_score, proba),
    ):
        scored = partial(MeanStressExplainer(scoring=function).fit, X, y, proba)
        repeats = 1 if function is metrics.roc_auc_score else 9
        ours = np.median([seconds(scored)[0] - seconds(plain)[0] for _ in range(repeats)])
        stress = scored()
        calls = [
            seconds(partial(function, y, response, sample_weight=softmax(xi * X[:, 0])))
            for xi in stress.influence_.xi[: stress.n_taus]
        ]
        times, values = np.array(calls).T
        yield {
            "metric": function.__name__,
            "skshift (s)": ours,
            "scikit-learn (s)": N_FEATURES * times.sum(),
            "speed-up": N_FEATURES * times.sum() / ours,
            "difference": np.abs(values - stress.performance_.value[: len(values)]).max(),
        }


def footprint(X, y, proba):
    stress = MeanStressExplainer(LinearRegression().fit(X[:1000], proba[:1000]))
    for method, arguments in (("fit", (X, proba)), ("transform", (X,)), ("score", (X, proba))):
        call = partial(getattr(stress, method), *arguments)
        took, peak = seconds(call, 3)[0], 1e6 * peak_megabytes(call)
        yield {"method": method, "seconds": took, "peak memory / X": peak / X.nbytes}


def multiple(call, plain, repeats):
    """Time two calls in turn, so that both see the machine in the same state."""
    times = np.array([(seconds(call)[0], seconds(plain)[0]) for _ in range(repeats)])
    took, usual = np.median(times, axis=0)
    return {"seconds": took, "plain (s)": usual, "multiple": took / usual}


def with_parents(X, n_parents):
    """Return features that each have the previous few for parents, and that graph."""
    X, graph = X.copy(), []
    for child in range(X.shape[1]):
        for parent in range(max(child - n_parents, 0), child):
            X[:, child] += np.tanh(X[:, parent]) / np.sqrt(n_parents)
            graph.append((parent, child))
    return X, graph


def options(X, y, proba):
    repeats, fit = 1 + 600_000 // len(X), MeanStressExplainer().fit
    for name, n_parents in (("graph, one parent each", 1), ("graph, three parents each", 3)):
        caused, graph = with_parents(X, n_parents)
        causal = partial(MeanStressExplainer(graph=graph).fit, caused, y_pred=proba)
        yield {"option": name, **multiple(causal, partial(fit, caused, y_pred=proba), repeats)}
    two = {"champion": proba, "challenger": 0.9 * proba + 0.05 * expit(X[:, 2])}
    for name, outcomes in (("", None), (", with accuracy", y), (", with R²", proba + X[:, 3])):
        both, one = (partial(fit, X, outcomes, given) for given in (two, proba))
        yield {"option": f"second model{name}", **multiple(both, one, repeats)}
    X, y, proba = make_data(len(X), 20)
    amounts = proba + np.exp(0.2 * X[:, 3]) * np.random.default_rng(1).normal(size=len(X))
    for scoring, outcomes in (
        ("accuracy", y),
        ("neg_mean_squared_error", amounts),
        ("r2", amounts),
    ):
        plain = partial(MeanStressExplainer(scoring=scoring).fit, X, outcomes, proba)
        found = multiple(plain().worst_case, plain, 1 + repeats // 3)
        yield {"option": f"worst case of 20 features, {scoring}", **found}


STUDIES = {
    "influence": ("Influence (target: a speed-up of 30, and a miss under 1e-8)", against_peer),
    "metrics": ("Performance (target: a speed-up of 10)", against_metrics),
    "footprint": ("Footprint (target: memory under 3; transform's result alone is 2)", footprint),
    "options": ("Options (targets: a graph 3, a second model 1.5, a worst case 5)", options),
}


def main():
    use_one_core()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    arguments = parser.parse_args()
    sizes = arguments.rows
    for title, study in (STUDIES[name] for name in arguments.studies):
        print_table([{"rows": n, **row} for n in sizes for row in study(*make_data(n))], title)


if __name__ == "__main__":
    main()

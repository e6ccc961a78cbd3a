"""Coverage of the 95% intervals of tails, worst cases, graphs, ranks, models and groups.

Each truth comes from a closed form, from quadrature, or from drawing the stressed population.
``bias`` is the mean error in standard deviations of the estimate. Coverage is among the intervals
that are given.

    python -m benchmarks.stress_validation [STUDY ...] [--rows 5000] [--repeats 500] [--seed 0]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import interpolate, optimize, stats
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from benchmarks.peers import print_table, use_one_core
from benchmarks.stress_cases import MECHANISMS, losses, two_models
from skshift import MeanStressExplainer

#: The rows of a population that is drawn to give a truth.
POPULATION = 2_000_000
MSE = "neg_mean_squared_error"
NODES = np.linspace(-8, 8, 4001)
GAUSSIAN = softmax(-(NODES**2) / 2)


def record(case, of, value, low, high, truth):
    covered = np.nan if np.isnan(low) else float(low <= truth <= high)
    return {"case": case, "of": of, "error": value - truth, "width": high - low, "covered": covered}


def of_scenario(case, scenario, truths):
    for (_, name), row in scenario.summary(overall=True).iterrows():
        if name in truths:
            yield record(case, name, row.stressed, row.low, row.high, truths[name])


def of_curve(case, table, column, truth):
    for row in table.query("tau != 0").itertuples():
        value = getattr(row, column)
        yield record(case, f"{row.tau:+g}", value, row.low, row.high, truth(row))


def tails(rngs, n):
    loss = np.linspace(0, 60, 600_001)[1:]
    density = stats.gamma(4).pdf(loss)

    def truths(cut, share, wanted=None):
        def weights(xi):
            upper = softmax(np.where(loss > cut, xi * loss + np.log(density), -np.inf))
            return (
                share * upper + (1 - share) * density * (loss <= cut) / density[loss <= cut].sum()
            )

        def gap(xi):
            return weights(xi) @ (loss * (loss > cut)) / share - wanted

        w = weights(0 if wanted is None else optimize.brentq(gap, -1, 0.8))
        return {"y_pred": 2 + 0.5 * w @ loss, MSE: -(w @ (0.5 * loss - 2) ** 2 + 1.25)}

    usual = stats.gamma(4).ppf(0.9)
    cases = {
        "quantile": ({"quantiles": {"loss": {0.9: 8}}}, truths(8, 0.1)),
        "quantile and shortfall": (
            {"quantiles": {"loss": {0.9: 7.5}}, "shortfalls": {"loss": {0.9: 9.3}}},
            truths(7.5, 0.1, 9.3),
        ),
        "shortfall": ({"shortfalls": {"loss": {0.9: 8.7}}}, truths(usual, 0.1, 8.7)),
    }
    for rng in rngs:
        stress = MeanStressExplainer(scoring=MSE, n_taus=2).fit(*losses(rng, n))
        for case, (request, truth) in cases.items():
            yield from of_scenario(case, stress.stress(**request), truth)


def within(loss, kl):
    """Return a Gaussian's worst weights on ``NODES`` for this expected loss."""

    def weights(strength):
        return softmax(strength * loss - NODES**2 / 2)

    return weights(optimize.brentq(lambda s: stats.entropy(weights(s), GAUSSIAN) - kl, 0, 1e3))


def worst_r2(noise, kl):
    """Return the worst R² where the prediction is x, and the error's variance is ``noise``."""
    w = GAUSSIAN
    for _ in range(50):
        error, spread = w @ noise, (NODES - w @ NODES) ** 2 + noise
        w = within((noise - error / (w @ spread) * spread) / (w @ spread), kl)
    return 1 - (w @ noise) / (w @ spread)


def worst(rngs, n):
    """Five Gaussian features, of which one direction decides the loss."""
    reach, noise, wrong = np.sqrt(0.2), np.maximum(4 + NODES, 0), expit(NODES - 1.5)
    accuracy, r2 = 1 - within(wrong, 0.1) @ wrong, worst_r2(noise / 4, 0.1)
    for rng in rngs:
        X, errors = rng.normal(size=(n, 5)), rng.normal(size=n)
        x = X @ [0.8, 0.6, 0, 0, 0]
        scaled = errors * np.sqrt(np.maximum(4 + x, 0))
        stress = MeanStressExplainer(scoring=MSE, n_taus=2, random_state=int(rng.integers(2**31)))
        prediction = X[:, 0] + X[:, 2]
        stress.fit(X, prediction + scaled, prediction)
        truths = {MSE: -4 - reach, "y_pred": 0.8 * reach}
        yield from of_scenario("Gaussian", stress.worst_case(0.1), truths)
        broken = stress.breaking_point(-4.5)
        yield record("breaking point", "kl", broken.kl, *broken.kl_interval, 0.125)
        stress.fit(X, prediction + errors, prediction)
        yield from of_scenario("loss unrelated", stress.worst_case(0.1), {MSE: -1})
        row = stress.worst_case(0.1).summary().iloc[-1]
        yield record("loss unrelated", "unstressed", row.stressed, row.low, row.high, row.original)
        stress.set_params(scoring="r2").fit(X, x + scaled / 2, x)
        yield from of_scenario("Gaussian", stress.worst_case(0.1), {"r2": r2})
        labels = rng.integers(2, size=n)
        stress.set_params(scoring="accuracy")
        stress.fit(X, labels ^ (rng.random(n) < expit(x - 1.5)), labels)
        yield from of_scenario("logistic", stress.worst_case(0.1), {"accuracy": accuracy})


def quadratic(rngs, n):
    """A squared error of x² + 1 is worst at the variance v of x with v − 1 − log v = 2 KL."""
    variance = optimize.brentq(lambda v: v - 1 - np.log(v) - 0.2, 1, 9)
    stress = MeanStressExplainer(scoring=MSE, n_taus=2)
    for rng in rngs:
        X = rng.normal(size=(n, 3))
        stress.fit(X, X[:, 0] + rng.normal(size=n), np.zeros(n))
        yield from of_scenario("worst case", stress.worst_case(0.1), {MSE: -variance - 1})


def simulated(mechanism):
    """Return the mean of x, the influence and the metric, under a ladder of changed mechanisms."""
    found = []
    for xi in np.linspace(-3, 3, 17):
        X, y, prediction = mechanism.draw(np.random.default_rng(0), 2 * POPULATION, xi)
        found.append([X.x.mean(), prediction.mean(), -np.mean((y - prediction) ** 2)])
    return np.transpose(found)


def graphs(rngs, n):
    for case, mechanism in MECHANISMS.items():
        means, *values = simulated(mechanism)
        influence, metric = (interpolate.CubicSpline(means, one) for one in values)
        stress = MeanStressExplainer(graph=mechanism.graph, features=["x"], scoring=MSE, n_taus=5)
        for rng in rngs:
            stress.fit(*mechanism.draw(rng, n))
            for name, table, column, truth in (
                ("influence", stress.influence_, "influence", influence),
                ("loss", stress.performance_, "value", metric),
            ):
                yield from of_curve(
                    f"{case}, {name}", table, column, lambda r, f=truth: f(r.target)
                )


def ranks(rngs, n):
    """A lognormal feature with σ = 2, and a prediction that follows its logarithm."""
    rank = stats.norm.cdf(NODES)
    weights = softmax(np.linspace(-40, 40, 2001)[:, None] * rank - NODES**2 / 2, axis=1)
    stress = MeanStressExplainer(scale="rank", scoring=MSE, n_taus=5)
    for rng in rngs:
        z, noise, error = rng.normal(size=(3, n))
        prediction = z + 0.3 * noise
        stress.fit(np.exp(2 * z)[:, None], prediction + 0.5 * z + error, prediction)
        for name, table, column, of_nodes in (
            ("influence", stress.influence_, "influence", NODES),
            ("loss", stress.performance_, "value", -0.25 * NODES**2 - 1),
        ):
            means, values = weights @ rank, weights @ of_nodes
            yield from of_curve(
                name, table, column, lambda r, m=means, v=values: np.interp(r.mean_rank, m, v)
            )


def rank_targets(rngs, n):
    """A lognormal's own mean, met by a tilt of its ranks."""
    weights = softmax(1.5 * stats.norm.cdf(NODES) - NODES**2 / 2)
    stress = MeanStressExplainer(scale="rank", n_taus=2)
    for rng in rngs:
        z, noise = rng.normal(size=(2, n))
        for sigma in (0.5, 1, 2):
            stress.fit(np.exp(sigma * z)[:, None], y_pred=z + noise)
            scenario = stress.stress({0: weights @ np.exp(sigma * NODES)})
            yield from of_scenario(f"σ = {sigma}", scenario, {"y_pred": weights @ NODES})


def clustered(rngs, n):
    """Survey weights, and clusters of ten rows that share a cause and some noise."""
    stress = MeanStressExplainer(features=["x"], graph="z -> x", by="half", scoring=MSE, n_taus=2)
    clusters = np.arange(n) // 10
    # The mean of z once its median is 0.5.
    mean = stats.norm.pdf(0.5) * (1 / stats.norm.sf(0.5) - 1 / stats.norm.cdf(0.5)) / 2
    for rng in rngs:
        z, shared, error = rng.normal(size=(3, n))[:, clusters]
        x, half = z + rng.normal(size=n), rng.integers(2, size=n)
        prediction = 2 * z + x * (1 + half) + shared
        y = prediction + np.sqrt(np.maximum(4 + z, 0)) * (0.6 * error + 0.8 * rng.normal(size=n))
        X = pd.DataFrame({"z": z, "x": x, "half": half})
        stress.fit(X, y, prediction, rng.uniform(0.5, 2, n), clusters)
        moved = stress.stress({"x": 0.5})
        yield from of_scenario("graph", moved, {"y_pred": 0.75})
        gap = moved.gaps.iloc[0]
        yield record("gap", "y_pred", gap.difference, gap.low, gap.high, 0.5)
        tail = stress.stress(quantiles={"z": {0.5: 0.5}})
        yield from of_scenario("quantile", tail, {"y_pred": 3.5 * mean})
        yield from of_scenario("worst case", stress.worst_case(0.1, ["z"]), {MSE: -4 - 0.2**0.5})


def _population_scores(shift):
    """Return each model's influence and metrics, in each group and over all rows."""
    X, y, models = two_models(np.random.default_rng(0), POPULATION, shift)
    found = {}
    for group, rows in (("a", X.group == "a"), ("b", X.group == "b"), (None, slice(None))):
        for model, chance in models.items():
            p, outcome = chance[rows], y[rows]
            found[model, group] = {
                None: p.mean(),
                "accuracy": np.mean((p > 0.5) == outcome),
                "roc_auc": roc_auc_score(outcome, p),
            }
    return found


def contrasts(rngs, n):
    """Also gives the width of each paired interval, as a share of that of unpaired ones."""
    truths = _population_scores(0.7)
    stress = MeanStressExplainer(features=["x"], scoring=["accuracy", "roc_auc"], n_taus=2)
    for rng in rngs:
        data = two_models(rng, n)
        scenario = stress.set_params(by=None).fit(*data).stress({"x": 0.7})
        apart = scenario.summary().eval("high - low").to_numpy().reshape(2, -1)
        for row, unpaired in zip(scenario.differences.itertuples(), np.hypot(*apart), strict=True):
            a, b = (truths[model, None][row.metric] for model in ("challenger", "champion"))
            found = record("difference", row.metric, row.difference, row.low, row.high, a - b)
            yield found | {"of unpaired": found["width"] / unpaired}
        scenario = stress.set_params(by="group").fit(*data).stress({"x": 0.7})
        for row in scenario.gaps.query("model == 'champion'").itertuples():
            a, b = (truths["champion", group][row.metric] for group in "ba")
            yield record("gap", row.metric, row.difference, row.low, row.high, a - b)
        for row in scenario.differences.query("group == 'b'").itertuples():
            a, b = (truths[model, "b"][row.metric] for model in ("challenger", "champion"))
            yield record(
                "difference in a group", row.metric, row.difference, row.low, row.high, a - b
            )
        for (kind, name), row in (
            scenario.summary().query("model == 'champion' and group == 'b'").iterrows()
        ):
            metric = None if kind == "influence" else name
            truth = truths["champion", "b"][metric]
            yield record("one group", metric, row.stressed, row.low, row.high, truth)


STUDIES = {
    study.__name__: study
    for study in (tails, worst, quadratic, graphs, ranks, rank_targets, contrasts, clustered)
}


def tabulate(records):
    table = pd.DataFrame(records).fillna({"of": "influence"})
    groups = table.groupby(["case", "of"], sort=False)
    result = {
        "coverage (%)": 100 * groups.covered.mean(),
        "withheld (%)": 100 * (1 - groups.covered.count() / groups.size()),
        "bias": (groups.error.mean() / groups.error.std()).round(2),
        "width / (3.92 sd)": (groups.width.median() / groups.error.std() / 3.92).round(2),
    }
    if "of unpaired" in table:
        result["width / unpaired"] = groups["of unpaired"].mean().round(2)
    return pd.DataFrame(result).reset_index()


def main():
    use_one_core(pin=False)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--rows", type=int, default=5_000)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.studies:
        rngs = np.random.default_rng([options.seed, 1]).spawn(options.repeats)
        print_table(tabulate(STUDIES[name](rngs, options.rows)), f"{name}; the target is 92-98")


if __name__ == "__main__":
    main()

"""Coverage of MeanStressExplainer's 95% intervals, by tau, with the share that is withheld.

The truth is the population's stressed value at the reported target, by quadrature. Coverage is
among the intervals that are given, and is shown where at least a fifth of them are.

    python -m benchmarks.stress_coverage [--rows 20000] [--feature gaussian] [--interval subsample]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax

from benchmarks.peers import print_table, use_one_core
from skshift import MeanStressExplainer

#: Each has mean 0 and variance 1.
FEATURES = {
    "gaussian": stats.norm(),
    "uniform": stats.uniform(-(3**0.5), 12**0.5),
    "skewed": stats.skewnorm(4, loc=-1.2228, scale=1.5796),
}
#: The prediction is signal(x) + spread * noise, and its error is bias(x) + other noise.
DESIGNS = {
    "weak": (lambda x: 0.1 * x, 1.0, lambda x: 0 * x),
    "strong": (lambda x: x, 0.1, lambda x: 0.5 * x),
    "curved": (lambda x: x**2, 0.3, lambda x: 0.3 * (x**2 - 1)),
}


def population_weights(feature):
    """Return nodes, and the population's weights and mean under a fine ladder of tilts."""
    edges = np.linspace(*np.clip(feature.support(), -12, 12), 4001)
    nodes = (edges[1:] + edges[:-1]) / 2
    xi = np.sinh(np.linspace(-3.5, 3.5, 3001))
    weights = softmax(xi[:, None] * nodes + feature.logpdf(nodes), axis=1)
    return nodes, weights, weights @ nodes


def study(feature, design, options):
    signal, spread, bias = DESIGNS[design]
    nodes, weights, means = population_weights(feature)
    truths = {"influence": weights @ signal(nodes), "loss": -(weights @ bias(nodes) ** 2 + 1)}
    rng, tables = np.random.default_rng([options.seed, list(DESIGNS).index(design)]), []
    for seed in range(options.repeats):
        x = feature.rvs(options.rows, random_state=rng)
        prediction = signal(x) + spread * rng.normal(size=len(x))
        y = prediction + bias(x) + rng.normal(size=len(x))
        stress = MeanStressExplainer(
            scoring="neg_mean_squared_error", n_taus=9, interval=options.interval, random_state=seed
        ).fit(x[:, None], y, prediction)
        for kind, table in (("influence", stress.influence_), ("loss", stress.performance_)):
            truth = np.interp(table.target, means, truths[kind])
            covered = ((table.low <= truth) & (truth <= table.high)).astype(float)
            tables.append(table[["tau"]].assign(of=kind, covered=covered.where(table.low.notna())))
    return pd.concat(tables).assign(design=design)


def main():
    use_one_core(pin=False)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--feature", choices=FEATURES, default="gaussian")
    parser.add_argument("--interval", choices=["auto", "subsample"], default="auto")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    results = pd.concat([study(FEATURES[options.feature], design, options) for design in DESIGNS])
    groups = results.groupby(["design", "of", "tau"], sort=False).covered
    coverage = groups.mean().where(groups.count() >= options.repeats / 5).unstack(sort=False)
    print_table((100 * coverage).round(1).reset_index(), "Coverage (%) by tau; the target is 92-98")
    withheld = 100 * results.covered.isna().groupby(results.tau).mean()
    print_table(withheld.round(1).to_frame().T, "Withheld (%)")


if __name__ == "__main__":
    main()

"""True Shapley values of the awkward models, by their definition, kept in ``benchmarks/.cache``."""

import hashlib
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc

from benchmarks import awkward_models
from benchmarks.awkward_models import N_STREAMS, TARGET
from benchmarks.peers import HERE

STATISTICS = ["mean", "quantile", "loss"]
N_BATCHES = 4  # independent scrambles, whose spread gives the truth's own error
# Independent draws would leave an error of at most 1/√32 of the sampling error; these leave less.
DRAWS_A_ROW = 32
_SOURCES = b"".join(Path(name).read_bytes() for name in (awkward_models.__file__, __file__))
_KEY = hashlib.sha256(_SOURCES).hexdigest()[:12]


def _noise(model):
    """Quasi-random normal scores: nodes by streams by draws."""
    power = max(14, int(np.ceil(np.log2(DRAWS_A_ROW * max(model.sizes) / N_BATCHES))))
    rng, n_nodes = np.random.default_rng([model.seed, 4]), len(model.nodes)
    batches = [
        qmc.Sobol(N_STREAMS * n_nodes, rng=rng).random_base2(power) for _ in range(N_BATCHES)
    ]
    uniform = np.ascontiguousarray(np.vstack(batches).T) + 2.0**-31
    return ndtri(uniform).reshape(N_STREAMS, n_nodes, -1).swapaxes(0, 1)


def _worlds(nodes, noise, columns, coalition):
    """Yield each coalition of the changed nodes with its columns, on common random numbers."""
    if not nodes:
        yield coalition, columns
        return
    node = nodes[0]
    for is_new in range(1 + node.changed):
        drawn = columns | {node.name: node.draw(is_new, columns, noise[0])}
        joined = coalition | {node.name} if is_new else coalition
        yield from _worlds(nodes[1:], noise[1:], drawn, joined)


def _coalition_values(model):
    """For each coalition, statistics by draws: all of them, and then each batch."""
    noise, values = _noise(model), {}
    power = 2 if model.scoring == "neg_mean_squared_error" else 1
    for above, columns in _worlds(model.nodes[:-1], noise, {}, frozenset()):
        predicted = model.predictor.predict(model.table(columns, model.inputs))
        for coalition, world in _worlds(model.nodes[-1:], noise[-1:], columns, above):
            target = world[TARGET]
            score = -(np.abs(target - predicted) ** power)
            parts = [slice(None), *np.split(np.arange(len(target)), N_BATCHES)]
            values[coalition] = np.transpose(
                [
                    (target[p].mean(), np.quantile(target[p], model.level), score[p].mean())
                    for p in parts
                ]
            )
    return values


def _shapley(values, name):
    """φ = Σ_S (v(S + name) − v(S)) / (n C(n − 1, |S|)), over the coalitions S without `name`."""
    n = max(map(len, values))
    total = np.zeros((len(STATISTICS), 1 + N_BATCHES))
    for coalition, value in values.items():
        if name in coalition:
            total += (value - values[coalition - {name}]) / (n * comb(n - 1, len(coalition) - 1))
    return total


def truths(model):
    """A row for each statistic and node: `truth`, and its standard error `truth_error`."""
    path = HERE / ".cache" / f"awkward-{_KEY}-{model.seed}.csv"
    if not path.exists():
        values = _coalition_values(model)
        rows = [
            (statistic, node.name, found[0], found[1:].std(ddof=1) / np.sqrt(N_BATCHES))
            for node in model.nodes
            for statistic, found in zip(STATISTICS, _shapley(values, node.name), strict=True)
        ]
        path.parent.mkdir(exist_ok=True)
        unfinished = path.with_suffix(".part")
        table = pd.DataFrame(rows, columns=["statistic", "node", "truth", "truth_error"])
        table.to_csv(unfinished, index=False)
        unfinished.replace(path)
    return pd.read_csv(path, index_col=["statistic", "node"]).sort_index()

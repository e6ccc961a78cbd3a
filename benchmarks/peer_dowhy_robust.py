"""DoWhy's ``distribution_change_robust`` with its linear defaults, in the peers' environment."""

import networkx as nx
import pandas as pd

from benchmarks.peer_dowhy import gcm


def attribute_mean(old, new, edges, target):
    model = gcm.ProbabilisticCausalModel(nx.DiGraph(edges))
    found = gcm.distribution_change_robust(model, pd.DataFrame(old), pd.DataFrame(new), target)
    return {node: float(value) for node, value in found.items()}

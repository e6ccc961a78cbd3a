"""How well the fitted mechanisms foretell other rows."""

from collections.abc import Iterable, Mapping

import numpy as np

from skshift._causal import Mechanism, marginal_loss, row_losses
from skshift._comparison._cache import FitCache
from skshift._comparison._detection import CHANGED, Detection
from skshift._comparison._fits import Request, fit_mechanisms
from skshift._data import Bools, Column, Floats, Name


def _requests(detection: Detection, nodes: Iterable[Name]) -> list[tuple[Name, Request]]:
    """Each column's mechanism: of each sample if its node changed, and else of both."""
    changed = detection.having(CHANGED)
    return [
        (node, Request((name,), parents if detection.nodes[node].given else (), sample))
        for node in nodes
        for name, parents in detection.nodes[node].chain()
        for sample in ((0, 1) if node in changed else (None,))
    ]


def fit_users_learners(cache: FitCache, detection: Detection, nodes: Iterable[Name]) -> None:
    """Fit what ``score`` needs of the user's learners on these nodes, so that faults show now."""
    learners = cache.study.learners
    requests = [request for _, request in _requests(detection, nodes)]
    fit_mechanisms(cache, [r for r in requests if r.parents and learners.is_users(r.members[0])])


def score_mechanisms(
    cache: FitCache,
    detection: Detection,
    columns: Mapping[Name, Column],
    is_new: Bools,
    weights: Floats,
) -> float:
    """1 − mean(loss / the loss of ignoring the parents), over rows and nodes that are not constant.

    A block's columns share its part. A changed node scores each row by its own sample's mechanism.
    """
    scales = {name: marginal_loss(column) for name, column in cache.study.columns.items()}
    n_varying = {
        node: sum(bool(scales[name]) for name in factorisation.members)
        for node, factorisation in detection.nodes.items()
    }
    parts = []
    for node, request in _requests(detection, detection.nodes):
        rows = np.flatnonzero((is_new == request.sample) | (request.sample is None))
        if len(rows) and scales[request.members[0]]:
            parts.append((request, rows, 1 / n_varying[node]))
    mechanisms = fit_mechanisms(cache, [request for request, _, _ in parts])
    total = 0.0
    for mechanism, (request, rows, share) in zip(mechanisms, parts, strict=True):
        assert isinstance(mechanism, Mechanism)
        [name], parents = request.members, [columns[p].values[rows] for p in request.parents]
        losses = row_losses(mechanism, parents, columns[name].take(rows), scales[name])
        total += share * float(weights[rows] @ losses)
    n_nodes = np.count_nonzero(list(n_varying.values()))
    return float(1 - total / weights.sum() / n_nodes) if n_nodes else 0.0

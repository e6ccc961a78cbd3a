"""Stress curves from the entropy-pooling package. This runs among the peers."""

import numpy as np
from entropy_pooling import ep


def influence(X, predictions, targets):
    """Return the stressed mean prediction, and the miss in sd, for each feature's targets."""
    prior = np.full((len(X), 1), 1 / len(X))
    values, misses = np.empty((2, *targets.shape))
    for feature, column in enumerate(X.T):
        mean, sd = column.mean(), column.std()
        views = np.vstack([np.ones(len(X)), (column - mean) / sd])
        for position, target in enumerate((targets[feature] - mean) / sd):
            weights = ep(prior, views, np.array([[1.0], [target]]), method="L-BFGS-B")[:, 0]
            values[feature, position] = weights @ predictions
            misses[feature, position] = abs(weights @ views[1] - target)
    return values, misses

"""Change points by ruptures and changeforest, in their own environment, which lacks skshift.

Each function maps tables, as pairs of values and each row's period, to the periods in which a new
segment starts.
"""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
import ruptures
from changeforest import changeforest

#: changeforest gets at most this many rows of a period, as it takes minutes on more.
FOREST_ROWS = 100


def pelt(values, periods):
    """PELT on the periods' means, each scaled by its successive differences, with BIC's penalty."""
    means = np.array([values[periods == k].mean(axis=0) for k in np.unique(periods)])
    scales = np.median(np.abs(np.diff(means, axis=0)), axis=0) / (0.6745 * np.sqrt(2))
    means = means[:, scales > 0] / scales[scales > 0]
    penalty = (means.shape[1] + 2) * np.log(len(means))
    return ruptures.Pelt(model="l2", min_size=1, jump=1).fit_predict(means, penalty)[:-1]


def forest(values, periods):
    """Random forests and binary segmentation on the rows, with the default settings."""
    step = max(1, len(values) // (FOREST_ROWS * len(np.unique(periods))))
    values, periods = np.ascontiguousarray(values[::step]), periods[::step]
    splits = changeforest(values, "random_forest", "bs").split_points()
    firsts = np.flatnonzero(np.diff(periods, prepend=-1))
    return sorted({int(np.abs(firsts - split).argmin()) for split in splits})


def main():
    exchange = Path(sys.argv[1])
    tables, results = pickle.loads(exchange.read_bytes()), {}
    for name, method in (("ruptures", pelt), ("changeforest", forest)):
        start = time.process_time()
        found = [[int(k) for k in method(*table)] for table in tables]
        results[name] = found, (time.process_time() - start) / len(tables)
    exchange.write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main()

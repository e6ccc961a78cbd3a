"""Seconds and peak memory of a call."""

import time
import tracemalloc

import numpy as np


def seconds(call, repeats=1):
    """The median time of the call, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def peak_megabytes(call):
    """The most memory that Python and NumPy allocate at once in the call. This slows it."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()

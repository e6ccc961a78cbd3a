"""A table of counts as the rows that it stands for, at a cost that its own length bounds."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from skshift._data._arrays import Ints, Name
from skshift._data._samples import Samples, scale_weights
from skshift._data._ticks import order_rows
from skshift._data._time import Times, read_times

#: Every fit deals its rows into this many folds, and sees only their sums. They give a variance 31
#: degrees of freedom, which widens an interval by 4%. Twice as many would halve that, and double
#: the cost of every replicate. It must be a power of two.
N_FOLDS = 32
#: Up to this many records are written out one by one. Fewer would save little time, and small
#: samples would then meet the rules for small samples (how many rows make a cell) less exactly.
MAX_WRITTEN_OUT = 50_000


def _write_out(samples: Samples, seed: int) -> tuple[Ints, Samples]:
    """The source of each row that takes the counts' place, and those rows' design.

    Many records are dealt into folds at random, as their rows would be. A row's records in one
    fold then stay together as one *part*, with its count. Every sum over a fold is that of the
    records, and so is every replicate's.
    """
    assert samples.counts is not None
    counts, folds = samples.counts.astype(np.int64), None
    if counts.sum() <= MAX_WRITTEN_OUT:
        rows = np.repeat(np.arange(len(counts)), counts)
        sizes = np.ones(len(rows))
    else:
        dealt = np.random.default_rng(seed).multinomial(counts, np.full(N_FOLDS, 1 / N_FOLDS))
        rows, folds = np.nonzero(dealt)
        sizes = dealt[rows, folds].astype(float)
    of_record = samples.weights / samples.counts if samples.weighted else np.ones(len(counts))
    parts = samples.take(rows)
    weights = scale_weights(of_record[rows] * sizes, parts.is_new, sizes)[0]
    return rows, replace(
        parts, weights=weights, counts=None if folds is None else sizes, folds=folds
    )


def read_records(
    frame: pd.DataFrame,
    samples: Samples,
    time: Hashable | None,
    names: Collection[Name],
    seed: int,
) -> tuple[pd.DataFrame, Samples, Times]:
    """The rows that have any weight, in their order in time. ``names`` are the columns compared.

    A counted row is replaced by its records, or by at most ``N_FOLDS`` parts of them.
    """
    if not samples.weights.all():
        frame, samples = frame[samples.weights > 0], samples.take(samples.weights > 0)
    is_new = samples.is_new if samples.is_new.any() else None
    times = read_times(frame, time, names, is_new, counted=samples.counts is not None)
    if samples.counts is not None:
        rows, samples = _write_out(samples, seed)
        frame, is_new = frame.iloc[rows], None if is_new is None else samples.is_new
        times = times._replace(values=None if times.values is None else times.values[rows])
    order = order_rows(times, is_new, samples.weights, samples.groups)
    return frame, replace(samples, order=order), times


def refuse_blind_test(test: object, samples: Samples) -> None:
    """Only the residual test knows that a row may stand for many."""
    if samples.counts is not None and test != "residual":
        raise ValueError(
            f"With test={test!r}, `counts` may add up to {MAX_WRITTEN_OUT:,} at most, and not "
            f"{samples.counts.sum():,.0f}. Use test='residual'."
        )

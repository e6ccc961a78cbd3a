"""Segments by wise-pizza, in an environment of its own, which lacks skshift.

It is given what it asks for: one row for each sample and combination of levels, with a total and a
size. Its time includes that grouping.
"""

import logging
import pickle
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from wise_pizza import explain_changes_in_average


def segments(columns, is_new, options):
    """Each segment as a dict from column to level. The column "y" is the target."""
    frame = pd.DataFrame(columns)
    names = [name for name in frame if name != "y"]
    old, new = (
        frame[is_new == sample].groupby(names, as_index=False).y.agg(["sum", "size"])
        for sample in (0, 1)
    )
    found = explain_changes_in_average(old, new, names, "sum", "size", **options)
    return [dict(each["segment"]) for each in found.segments]


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    exchange, results = Path(sys.argv[1]), []
    for call in pickle.loads(exchange.read_bytes()):
        start = time.process_time()
        results.append((segments(*call), time.process_time() - start))
    exchange.write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main()

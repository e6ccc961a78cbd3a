"""A fit that either finishes or leaves no trace."""

from collections.abc import Iterator
from contextlib import contextmanager

from skshift._progress import one_call


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Give ``estimator`` its attributes back if the block raises, ``KeyboardInterrupt`` included.

    Attributes that the block set, replaced or deleted are restored. Their values are not copied,
    so the block must bind new objects, and not change those of the earlier fit in place. It is
    also one call for the progress bars.
    """
    before = dict(vars(estimator))
    try:
        with one_call():
            yield
    except BaseException:
        estimator.__dict__ = before
        raise

"""A fit that either finishes or leaves no trace."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Give ``estimator`` its attributes back if the block raises, ``KeyboardInterrupt`` included.

    Attributes that the block set, replaced or deleted are restored. Their values are not copied,
    so the block must bind new objects, and not change those of the earlier fit in place.
    """
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise

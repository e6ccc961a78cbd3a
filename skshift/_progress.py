"""Progress bars, which by default show only when someone has been kept waiting."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

from skshift._types import Verbose

Item = TypeVar("Item")

#: The seconds that a call runs before its bars show by default.
_PATIENCE = 3.0
#: When the user's call began.
_STARTED: ContextVar[float | None] = ContextVar("started", default=None)


@contextmanager
def one_call() -> Iterator[None]:
    """Count the wait from here for all the stages within, each of which may be brief."""
    token = _STARTED.set(_STARTED.get() or monotonic())
    try:
        yield
    finally:
        _STARTED.reset(token)


def with_progress(
    items: Iterable[Item], total: int, description: str, verbose: Verbose
) -> Iterable[Item]:
    """With ``"auto"``, a bar shows in a terminal or a notebook, and is wiped when done."""
    if not verbose or not total:
        return items
    if verbose != "auto":
        return tqdm(items, description, total)
    delay = max(0.0, _PATIENCE - (monotonic() - (_STARTED.get() or monotonic())))
    # tqdm reads None as: unless the stream is a terminal.
    disable = False if "ipykernel" in sys.modules else None
    return tqdm(items, description, total, leave=False, delay=delay, disable=disable)

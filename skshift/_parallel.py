"""Dispatch and seeds: the one place that talks to joblib."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock, local
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from skshift._progress import with_progress
from skshift._types import Verbose

Result = TypeVar("Result")

#: How often a call is tried when Dask loses its data with a worker. It bounds only time.
_ATTEMPTS = 3
#: Plain values travel with each task: `Client.scatter` would take containers apart.
_SENT_INLINE = (str, int, float, tuple, list, dict, type(None))


def spawn_seeds(random_state: int | np.random.RandomState | None, n: int) -> list[int]:
    """Draw one seed a task before dispatch, so that results do not depend on ``n_jobs``."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return source.randint(2**31 - 1, size=n).tolist()


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Find the loaded libraries, which is slow, again only after an import that may add one."""
    return ThreadpoolController()


class _ProcessLimit:
    """One limit on the pools that all threads share, for as long as any block is open.

    If overlapping blocks each restored what they found, one would restore another's limit for
    good. A thread of its own holds the limit, because threadpoolctl lets only the thread that set
    OpenBLAS's limit lift it.
    """

    def __init__(self) -> None:
        self._lock, self._n_blocks, self._release = Lock(), 0, ExitStack()

    def enter(self, pools: ThreadpoolController) -> None:
        with self._lock:
            if not self._n_blocks:
                blas = pools.select(user_api="blas")
                if any(library.num_threads != 1 for library in blas.lib_controllers):
                    keeper = self._release.enter_context(ThreadPoolExecutor(1))
                    held = ExitStack()
                    self._release.callback(keeper.submit, held.close)
                    keeper.submit(lambda: held.enter_context(blas.limit(limits=1))).result()
            self._n_blocks += 1

    def leave(self) -> None:
        with self._lock:
            self._n_blocks -= 1
            if not self._n_blocks:
                self._release.close()


#: There is one, as a process has one pool of BLAS threads.
_PROCESS_LIMIT = _ProcessLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread: sums then round alike in every process."""
    pools = _thread_pools(len(sys.modules))
    _PROCESS_LIMIT.enter(pools)
    try:
        # The limits of OpenMP, and of some builds of BLAS, are each thread's own.
        with pools.limit(limits=1):
            yield
    finally:
        _PROCESS_LIMIT.leave()


def n_workers(n_jobs: int | None, small: bool = False) -> int:
    """How many workers ``run_tasks`` would use."""
    if small and isinstance(get_active_backend()[0], LokyBackend):
        return 1
    return effective_n_jobs(n_jobs)


class _Scattered(local):
    """What this thread's open ``resident`` blocks have sent to Dask's workers."""

    def __init__(self) -> None:
        #: Each item and its future, by the identities of the client and the item.
        self.sent: dict[tuple[int, int], tuple[Any, Any]] = {}

    def as_futures(self, client: Any, items: Sequence[Any]) -> list[Any]:
        """Put its future in the place of each item that was sent; Dask hands a task the item."""
        return [self.sent.get((id(client), id(item)), (item, item))[1] for item in items]

    def as_items(self, arguments: Sequence[Any]) -> list[Any]:
        """Undo ``as_futures``, for a task that runs in the thread that sent the items."""
        items = {id(future): item for item, future in self.sent.values()}
        return [items.get(id(argument), argument) for argument in arguments]


#: Each thread sees its own, as it does its own joblib backend.
_SCATTERED = _Scattered()


def _dask_client() -> Any:
    """Return the client that joblib's Dask backend was given or found; None for other backends."""
    distributed = sys.modules.get("distributed")
    client = getattr(get_active_backend()[0], "client", None)
    return client if distributed and isinstance(client, distributed.Client) else None


@contextmanager
def resident(*items: Any) -> Iterator[None]:
    """Under Dask, keep one copy of each item on every worker until the block ends.

    Tasks of any number of calls then refer to that copy, and losing a worker loses no data.
    """
    client, sent = _dask_client(), _SCATTERED.sent
    with ExitStack() as release:
        for item in items:
            if client is None or isinstance(item, _SENT_INLINE):
                continue
            key = id(client), id(item)
            if key in sent and sent[key][1].status == "finished":
                continue
            [future] = client.scatter([item], broadcast=True, hash=False)
            if key not in sent:  # Otherwise its copies were lost, and an outer block releases it.
                release.callback(sent.pop, key)
            sent[key] = item, future
        yield


def _run_task(function: Callable[..., Result], *arguments: Any) -> Result:
    # If a cluster has shrunk to one thread, joblib runs the task here, and leaves futures as given.
    with one_thread():
        return function(*_SCATTERED.as_items(arguments))


def _dispatch(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    shared: tuple[Any, ...],
    n_jobs: int | None,
) -> Iterator[Result]:
    # The multiprocessing backend gives its results only when all are done.
    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    client, n_done = _dask_client(), 0
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with resident(*shared):
                # A list, because joblib would draw from a generator in other threads.
                calls = [
                    delayed(_run_task)(function, *_SCATTERED.as_futures(client, (*shared, *task)))
                    for task in tasks[n_done:]
                ]
                for result in Parallel(n_jobs=n_jobs, return_as=return_as)(calls):
                    n_done += 1
                    yield result
            return
        except CancelledError:
            # Dask cancels the tasks whose only copy of an argument was on a lost worker.
            if not attempts_left:
                raise


def run_tasks(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    *,
    shared: tuple[Any, ...] = (),
    n_jobs: int | None = None,
    verbose: Verbose = False,
    description: str = "",
    small: bool = False,
) -> list[Result]:
    """Return ``function(*shared, *task)`` for each task, in order.

    ``shared`` holds what every task reads, which a Dask backend sends to each worker once.
    ``small`` work takes less time than handing it to local processes would, so it stays here
    unless a backend was chosen.
    """
    with one_thread():
        results: Iterator[Result]
        if len(tasks) < 2 or n_workers(n_jobs, small) == 1:
            results = (function(*shared, *task) for task in tasks)
        else:
            results = _dispatch(function, tasks, shared, n_jobs)
        return list(with_progress(results, len(tasks), description, verbose))

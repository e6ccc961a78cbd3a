"""Dispatch, seeds and progress: the one place that talks to joblib."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Result = TypeVar("Result")

_ATTEMPTS = 3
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


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with one_thread():
        return function(*arguments)


def n_workers(n_jobs: int | None, small: bool = False) -> int:
    """How many workers ``run_tasks`` would use."""
    if small and isinstance(get_active_backend()[0], LokyBackend):
        return 1
    return effective_n_jobs(n_jobs)


@contextmanager
def resident(*items: Any) -> Iterator[None]:
    """Under Dask, keep one copy of each item on every worker until the block ends.

    Tasks of any number of calls then refer to that copy, and losing a worker loses no data.
    """
    backend = get_active_backend()[0]
    added = []
    if hasattr(backend, "data_futures"):
        for item in items:
            known = backend.data_futures.get(id(item))
            if not isinstance(item, _SENT_INLINE) and (known is None or known.status != "finished"):
                added += [id(item)] * (known is None)
                [future] = backend.client.scatter([item], broadcast=True, hash=False)
                backend.data_futures[id(item)] = future
    try:
        yield
    finally:
        for key in added:
            del backend.data_futures[key]


def _dispatch(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    shared: tuple[Any, ...],
    n_jobs: int | None,
) -> Iterator[Result]:
    # The multiprocessing backend gives its results only when all are done.
    lazy, done = get_active_backend()[0].supports_return_generator, 0
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            with resident(*shared):
                calls = (delayed(_on_one_thread)(function, *shared, *t) for t in tasks[done:])
                for result in Parallel(n_jobs=n_jobs, return_as="generator" if lazy else "list")(
                    calls
                ):
                    done += 1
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
    verbose: bool = False,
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
        shown = verbose and len(tasks) > 0
        return list(tqdm(results, desc=description, total=len(tasks)) if shown else results)

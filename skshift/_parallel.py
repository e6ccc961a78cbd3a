"""Dispatch, seeds and progress: the one place that talks to joblib."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Result = TypeVar("Result")


def spawn_seeds(random_state: int | np.random.RandomState | None, n: int) -> list[int]:
    """Draw one seed a task before dispatch, so that results do not depend on ``n_jobs``."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return source.randint(2**31 - 1, size=n).tolist()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread: sums then round alike in every process."""
    return _thread_pools().limit(limits=1)


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with one_thread():
        return function(*arguments)


def n_workers(n_jobs: int | None, small: bool = False) -> int:
    """How many workers ``run_tasks`` would use."""
    if small and isinstance(get_active_backend()[0], LokyBackend):
        return 1
    return effective_n_jobs(n_jobs)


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

    ``shared`` holds what every task reads. Its items stay top-level arguments, because those
    are the ones that a Dask backend sends to each worker once. ``small`` work takes less time
    than handing it to local processes would, so it stays here unless a backend was chosen.
    """
    with one_thread():
        if len(tasks) < 2 or n_workers(n_jobs, small) == 1:
            results = (function(*shared, *task) for task in tasks)
        else:
            results = Parallel(n_jobs=n_jobs, return_as="generator")(
                delayed(_on_one_thread)(function, *shared, *task) for task in tasks
            )
        return list(tqdm(results, desc=description, total=len(tasks)) if verbose else results)

"""The one cache of a fitted estimator. All else that a fit makes is immutable."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from skshift._comparison._study import BlockFolds, Study
from skshift._parallel import run_tasks
from skshift._types import Verbose

Result = TypeVar("Result")


def _on_refolded(
    function: Callable[..., Result], study: Study, folds: BlockFolds, *arguments: Any
) -> Result:
    return function(study.refolded(folds), *arguments)


@dataclass(frozen=True)
class Workers:
    """An estimator's ``n_jobs`` and ``verbose``. No result depends on them."""

    n_jobs: int | None = None
    verbose: Verbose = False

    def run(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        shared: tuple[Any, ...],
        description: str,
        small: bool = False,
    ) -> list[Result]:
        """Return ``function(*shared, *task)`` for each task; see ``run_tasks``."""
        if not tasks:
            return []
        if isinstance(first := shared[0], Study) and first.origin is not None:
            function, shared = partial(_on_refolded, function), (*first.origin, *shared[1:])
        return run_tasks(
            function,
            tasks,
            shared=shared,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=description,
            small=small,
        )


class FitCache:
    """The tests, overlaps, mechanisms and density ratios of one study, each computed once.

    Every entry is a pure function of the study and its key, so no answer depends on what was asked
    before. ``explain``, ``transform``, ``score`` and the orientations of a graph all share it.
    """

    def __init__(self, study: Study, workers: Workers) -> None:
        self.study, self.workers = study, workers
        self._studies = {False: study}
        self._results: dict[tuple[Callable[..., Any], bool, Hashable], Any] = {}

    def using(self, workers: Workers) -> "FitCache":
        """The same cache, with other workers for what is still to be computed."""
        other = copy(self)
        other.workers = workers
        return other

    def with_folds(self, in_time: bool) -> "FitCache":
        """The same cache, for the study with blocks of time as its folds, or with random ones."""
        if in_time not in self._studies:
            self._studies[in_time] = self._studies[False].in_blocks()
        other = copy(self)
        other.study = self._studies[in_time]
        return other

    def compute(
        self,
        function: Callable[..., Result],
        keys: Sequence[tuple[Any, ...]],
        description: str | None,
        further: Callable[..., tuple[Any, ...]] = lambda *key: (),
        is_light: bool = True,
    ) -> list[Result]:
        """Return ``function(study, *key, *further(*key))`` for each key.

        ``further`` gives arguments that follow from the key, but cannot be hashed. Work without a
        ``description`` for its progress bar is brief, and stays in this process. So does work that
        ``is_light``, on a small study.
        """
        kind = function, self.study.blocks is not None
        absent = [key for key in dict.fromkeys(keys) if (*kind, key) not in self._results]
        tasks = [(*key, *further(*key)) for key in absent]
        if description is None:
            found = [function(self.study, *task) for task in tasks]
        else:
            small = is_light and self.study.is_small(len(tasks))
            found = self.workers.run(function, tasks, (self.study,), description, small)
        self._results.update(((*kind, k), r) for k, r in zip(absent, found, strict=True))
        return [self._results[*kind, key] for key in keys]

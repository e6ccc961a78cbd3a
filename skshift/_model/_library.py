"""Fitted mechanisms, made on demand and kept for every later question."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skshift._data import Bools, Column, Floats, Ints
from skshift._mechanisms import (
    Mechanism,
    RowBlock,
    Support,
    fit_mechanism,
    marginal_loss,
    row_losses,
)
from skshift._model._study import Factorisation, Name, Names, Study
from skshift._parallel import run_tasks

_FAR_SHARE = 0.05
_CAUTIOUS_MARGIN = 1.5


class Request(NamedTuple):
    """A mechanism of the old sample (0), the new one (1), or both (None).

    Several ``members`` are a block without parents.
    """

    members: Names
    parents: Names
    sample: int | None
    linear: bool = False

    @classmethod
    def all_of(
        cls, node: Factorisation, sample: int | None, linear: bool = False
    ) -> "list[Request]":
        if not node.given:
            return [cls(node.members, (), sample)]
        return [cls((name,), parents, sample, linear) for name, parents in node.chain()]


def _training_index(study: Study, request: Request) -> Ints:
    """A sample's rows, and the other sample's rows whose parents it cannot speak for.

    Where a category (or a missing value) occurs in one sample alone, the old and the new mechanism
    of its child then agree, and the change goes to the category's own node.
    """
    if request.sample is None:
        return study.by_fold
    own = study.index(request.sample)
    used = study.samples.is_new == request.sample
    for name in request.parents:
        parent = study.columns[name]
        codes = parent.values if parent.is_categorical else parent.missing.astype(np.intp)
        unseen = np.bincount(codes[own], minlength=max(2, parent.n_levels)) == 0
        used = used | unseen[codes]
    return study.by_fold[used[study.by_fold]]


def _extrapolates(study: Study, request: Request) -> bool:
    """Whether many of the other sample's rows lie beyond this one's range of some parent."""
    if request.sample is None:
        return False
    own = study.samples.is_new == request.sample
    for parent in (study.columns[name] for name in request.parents):
        seen = parent.values[own & ~parent.missing]
        if not parent.is_categorical and len(seen):
            beyond = (parent.values < seen.min()) | (parent.values > seen.max())
            if beyond.sum() > _FAR_SHARE * np.count_nonzero(~own):
                return True
    return False


def _fit(study: Study, request: Request) -> Mechanism | RowBlock:
    index = _training_index(study, request)
    members, rows = study.take(request.members, index), study.rows(index)
    if len(members) > 1:
        groups = study.samples.groups
        return RowBlock(members, rows, None if groups is None else groups[index])
    if _extrapolates(study, request):
        # A bend that chance alone put there costs little among the rows, and much beyond them.
        rows = replace(rows, margin=_CAUTIOUS_MARGIN)
    whole = study.columns[request.members[0]]
    support = Support() if whole.is_categorical else Support.of(whole.values)
    learners = study.learners.of(whole.name)
    learners = replace(learners, linear=request.linear)
    if not request.parents:
        learners = replace(learners, formula=None)
    return fit_mechanism(members[0], study.take(request.parents, index), rows, support, learners)


def _loss(mechanism: Mechanism, columns: list[Column], weights: Floats, scale: float) -> float:
    *parents, child = columns
    return float(weights @ row_losses(mechanism, [p.values for p in parents], child, scale))


class Library:
    """The mechanisms of one study."""

    def __init__(self, study: Study, n_jobs: int | None = None, verbose: bool = False) -> None:
        self.study, self.n_jobs, self.verbose = study, n_jobs, verbose
        self._fitted: dict[Request, Mechanism | RowBlock] = {}

    def using(self, n_jobs: int | None, verbose: bool) -> "Library":
        """The same mechanisms, with other settings for those still to be fitted."""
        other = Library(self.study, n_jobs, verbose)
        other._fitted = self._fitted
        return other

    def get(self, requests: Iterable[Request]) -> list[Mechanism | RowBlock]:
        requests = list(requests)
        absent = [request for request in dict.fromkeys(requests) if request not in self._fitted]
        if absent:
            fitted = run_tasks(
                _fit,
                [(request,) for request in absent],
                shared=(self.study,),
                n_jobs=self.n_jobs,
                verbose=self.verbose,
                description="Fitting mechanisms",
                small=self.study.is_small(len(absent)),
            )
            self._fitted.update(zip(absent, fitted, strict=True))
        return [self._fitted[request] for request in requests]

    def score(
        self,
        nodes: Iterable[tuple[Factorisation, bool]],
        columns: Mapping[Name, Column],
        is_new: Bools,
        weights: Floats,
    ) -> float:
        """One minus the scaled loss of other rows, averaged over nodes that are not constant.

        Each node comes with whether it changed: if so, a row is scored by its sample's mechanism.
        """
        nodes, parts = list(nodes), []
        scales = {name: marginal_loss(column) for name, column in self.study.columns.items()}
        varying = [[name for name in node.members if scales[name]] for node, _ in nodes]
        for (node, changed), names in zip(nodes, varying, strict=True):
            for name, parents in node.chain():
                for sample in (0, 1) if changed else (None,):
                    rows = np.flatnonzero((is_new == sample) | (sample is None))
                    if len(rows) and name in names:
                        request = Request((name,), parents if node.given else (), sample)
                        parts.append((request, rows, 1 / len(names)))
        mechanisms = self.get(request for request, _, _ in parts)
        total = 0.0
        for mechanism, (request, rows, share) in zip(mechanisms, parts, strict=True):
            assert isinstance(mechanism, Mechanism)
            given = [columns[name].take(rows) for name in (*request.parents, *request.members)]
            total += share * _loss(mechanism, given, weights[rows], scales[request.members[0]])
        n_nodes = sum(map(bool, varying))
        return 1 - total / weights.sum() / n_nodes if n_nodes else 0.0

"""Fitted mechanisms, made on demand and kept for every later question."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skshift._causal import (
    MANY_LEVELS,
    FurtherInputs,
    Hint,
    Learners,
    Mechanism,
    RowBlock,
    extended,
    fit_mechanism,
    marginal_loss,
    row_losses,
)
from skshift._comparison._study import Factorisation, Study
from skshift._data import Bools, Column, Floats, Name, Names, Support, independent_units
from skshift._learners import SAMPLE_LABEL, fit_identity
from skshift._numerics import Cells
from skshift._overlap import Overlap, measure_overlap, unpinned
from skshift._parallel import run_tasks

#: As a request's ``sample``: one fit to both samples, with the sample label as one more input.
#: It takes its shape from whichever sample has rows at the parents' values, and carries the
#: difference between the samples from the values that they share into the rest.
_LABELLED = 2
#: Spreading a constant parent by this many sd leaves no point mass, and moves no fit.
_HAIR = 1e-9


class Request(NamedTuple):
    """A mechanism of the old sample (0), the new one (1), or both (None).

    Several ``members`` are a block without parents. ``linear`` and ``mended`` are as in
    ``Learners``, and ``hint`` gives the mechanism a model's predictions as further inputs.
    """

    members: Names
    parents: Names
    sample: int | None
    linear: bool = False
    mended: bool = False
    hint: Hint | None = None

    @classmethod
    def all_of(cls, node: Factorisation, sample: int | None) -> "list[Request]":
        if not node.given:
            return [cls(node.members, (), sample)]
        return [cls((name,), parents, sample) for name, parents in node.chain()]


def _overlap(study: Study, names: Names, linear: bool) -> Overlap:
    """The overlap of these parents, with one entry for each of the study's rows."""
    index = study.index(None)
    is_new, units = study.samples.is_new[index], independent_units(study.samples)[0][index]
    found = measure_overlap(study.take(names, index), is_new, study.rows(index), units, linear)
    contrast, borrowed = np.zeros(study.n_rows), np.zeros(study.n_rows, dtype=bool)
    contrast[index], borrowed[index] = found.contrast, found.borrowed
    return replace(found, contrast=contrast, borrowed=borrowed)


def _takes_further_inputs(child: Column, learners: Learners) -> bool:
    """A user's formula or classifier gets the parents alone, and many levels are counted."""
    has_levels = child.is_categorical or Cells.of([child], 0.0 * child.missing, True) is not None
    if learners.formula is not None or (learners.classifier is not None and has_levels):
        return False
    return child.n_levels <= MANY_LEVELS


def _has_two_formulas(study: Study, request: Request) -> bool:
    """Whether each sample follows an exact formula of its own, which holds anywhere."""
    child, parents = study.columns[request.members[0]], study.take(request.parents, slice(None))
    halves = (~study.samples.is_new, study.samples.is_new)
    return all(fit_identity(child, parents, half) is not None for half in halves)


def _fit(study: Study, request: Request, borrowed: Bools | None) -> Mechanism | RowBlock:
    """``borrowed`` rows count in either sample, as the other one cannot speak for their parents.

    The old and the new mechanism then agree on them, and their effect goes to the parents.
    """
    index = study.by_fold
    if request.sample in (0, 1):
        used = study.samples.is_new == request.sample
        index = index[(used if borrowed is None else used | borrowed)[index]]
    members, rows = study.take(request.members, index), study.rows(index)
    if len(members) > 1:
        groups = study.samples.groups
        return RowBlock(members, rows, None if groups is None else groups[index])
    whole, inputs = study.columns[request.members[0]], study.take(request.parents, index)
    support = Support() if whole.is_categorical else Support.of(whole.values)
    learners = study.learners.of(whole.name)
    if request.sample in (None, _LABELLED):
        is_new = study.samples.is_new[index]
        inputs = [unpinned(parent, is_new, _HAIR) for parent in inputs]
    hints = request.hint([parent.values[None] for parent in inputs]) if request.hint else []
    inputs += [Column(("prediction", k), values[0]) for k, values in enumerate(hints)]
    if request.sample == _LABELLED:
        inputs.append(Column(SAMPLE_LABEL, study.samples.is_new[index].astype(np.intp), (0, 1)))
    learners = replace(
        learners,
        formula=learners.formula if request.parents else None,
        linear=request.linear,
        mended=request.mended,
        n_hints=len(hints),
        labelled=request.sample == _LABELLED,
    )
    return fit_mechanism(members[0], inputs, rows, support, learners)


def _loss(mechanism: Mechanism, columns: list[Column], weights: Floats, scale: float) -> float:
    *parents, child = columns
    return float(weights @ row_losses(mechanism, [p.values for p in parents], child, scale))


class Library:
    """The mechanisms of one study."""

    def __init__(self, study: Study, n_jobs: int | None = None, verbose: bool = False) -> None:
        self.study, self.n_jobs, self.verbose = study, n_jobs, verbose
        self._fitted: dict[Request, Mechanism | RowBlock] = {}
        self._served: dict[Request, Mechanism | RowBlock] = {}
        self._overlaps: dict[tuple[Names, bool], Overlap] = {}

    def using(self, n_jobs: int | None, verbose: bool) -> "Library":
        """The same mechanisms, with other settings for those still to be fitted."""
        other = copy(self)
        other.n_jobs, other.verbose = n_jobs, verbose
        return other

    def _run(self, function: Callable[..., Any], tasks: list[Any], description: str) -> list[Any]:
        if not tasks:
            return []
        return run_tasks(
            function,
            tasks,
            shared=(self.study,),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=description,
            small=self.study.is_small(len(tasks)),
        )

    def overlaps(self, wanted: Sequence[tuple[Names, bool]]) -> list[Overlap]:
        """The overlap of each set of parents, which comes with whether it is taken linearly."""
        absent = [key for key in dict.fromkeys(wanted) if key not in self._overlaps]
        found = self._run(_overlap, absent, "Measuring overlap")
        self._overlaps.update(zip(absent, found, strict=True))
        return [self._overlaps[key] for key in wanted]

    def _task(self, request: Request) -> tuple[Request, Bools | None]:
        """What must be fitted to meet a request, and the rows that it borrows."""
        study = self.study
        child = study.columns[request.members[0]]
        learners = study.learners.of(child.name)
        request = request._replace(mended=request.mended and learners.regressor is not None)
        if request.hint is not None:
            in_cells = Cells.of(study.take(request.parents, slice(None)), 0.0 * child.missing)
            if in_cells or request.linear or not _takes_further_inputs(child, learners):
                request = request._replace(hint=None)
        if request.sample is None or not request.parents or request.linear:
            return request, None
        overlap = self._overlaps[request.parents, False]
        if (overlap.is_partial or overlap.borrowed.any()) and _has_two_formulas(study, request):
            return request, None
        if overlap.is_partial and _takes_further_inputs(child, learners):
            return request._replace(sample=_LABELLED), None
        return request, overlap.borrowed

    def get(self, requests: Iterable[Request]) -> list[Mechanism | RowBlock]:
        requests = list(requests)
        absent = [request for request in dict.fromkeys(requests) if request not in self._served]
        self.overlaps([(r.parents, False) for r in absent if r.parents and r.sample is not None])
        tasks = [self._task(request) for request in absent]
        unfitted = {fit: borrowed for fit, borrowed in tasks if fit not in self._fitted}
        fitted = self._run(_fit, list(unfitted.items()), "Fitting mechanisms")
        self._fitted.update(zip(unfitted, fitted, strict=True))
        for request, (fit, _) in zip(absent, tasks, strict=True):
            mechanism, sample = (
                self._fitted[fit],
                request.sample if fit.sample == _LABELLED else None,
            )
            if isinstance(mechanism, Mechanism) and (fit.hint or sample is not None):
                mechanism = extended(mechanism, FurtherInputs(fit.hint, sample))
            self._served[request] = mechanism
        return [self._served[request] for request in requests]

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

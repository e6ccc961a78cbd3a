"""Which rows and inputs each mechanism is fitted on, where the samples overlap only in part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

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
)
from skshift._comparison._cache import FitCache
from skshift._comparison._study import Study
from skshift._data import Bools, Column, Names, Support
from skshift._learners import SAMPLE_LABEL, fit_identity
from skshift._numerics import Cells
from skshift._overlap import Overlap, measure_overlap, unpinned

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


def _overlap(study: Study, names: Names, linear: bool) -> Overlap:
    """The overlap of these parents, with one entry for each of the study's rows."""
    index = study.index(None)
    is_new, units = study.samples.is_new[index], study.units()[0][index]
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
        groups = study.samples.groups if study.blocks is None else study.blocks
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


def overlaps(cache: FitCache, wanted: Sequence[tuple[Names, bool]]) -> list[Overlap]:
    """The overlap of each set of parents, which comes with whether it is taken linearly."""
    return cache.compute(_overlap, wanted, "Measuring overlap")


def _plan(study: Study, request: Request, overlap: Overlap | None) -> tuple[Request, Bools | None]:
    """What must be fitted to meet a request, and the rows that it borrows."""
    child = study.columns[request.members[0]]
    learners = study.learners.of(child.name)
    request = request._replace(mended=request.mended and learners.regressor is not None)
    if request.hint is not None:
        in_cells = Cells.of(study.take(request.parents, slice(None)), 0.0 * child.missing)
        if in_cells or request.linear or not _takes_further_inputs(child, learners):
            request = request._replace(hint=None)
    if overlap is None:
        return request, None
    if (overlap.is_partial or overlap.borrowed.any()) and _has_two_formulas(study, request):
        return request, None
    if overlap.is_partial and _takes_further_inputs(child, learners):
        return request._replace(sample=_LABELLED), None
    return request, overlap.borrowed


def fit_mechanisms(cache: FitCache, requests: Sequence[Request]) -> list[Mechanism | RowBlock]:
    """Fit each sample apart where the parents overlap, and both in one fit where they do not."""
    of_one_sample = [r for r in requests if r.parents and r.sample is not None and not r.linear]
    found = overlaps(cache, [(request.parents, False) for request in of_one_sample])
    overlap = dict(zip(of_one_sample, found, strict=True))
    plans = cache.compute(_plan, [(r,) for r in requests], None, lambda r: (overlap.get(r),))
    borrowed = dict(plans)
    fitted = cache.compute(
        _fit, [(fit,) for fit, _ in plans], "Fitting mechanisms", lambda fit: (borrowed[fit],)
    )
    mechanisms = []
    for request, (fit, _), mechanism in zip(requests, plans, fitted, strict=True):
        label = request.sample if fit.sample == _LABELLED else None
        if isinstance(mechanism, Mechanism) and (fit.hint or label is not None):
            mechanism = extended(mechanism, FurtherInputs(fit.hint, label))
        mechanisms.append(mechanism)
    return mechanisms

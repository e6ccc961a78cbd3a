"""The old and the new sample's causal models."""

from collections.abc import Callable, Collection, Mapping, Sequence

from skshift._causal import CausalModel, Conditional, Hint
from skshift._comparison._cache import FitCache
from skshift._comparison._fits import Request, fit_mechanisms
from skshift._comparison._study import Factorisation
from skshift._data import Column, Name, Names


def fit_causal_models(
    cache: FitCache,
    nodes: Mapping[Name, Factorisation],
    changed: Collection[Name],
    *,
    linear: Collection[Name] = (),
    mended: bool = False,
    hint: Callable[[Names, Sequence[Column]], Hint | None] = lambda members, parents: None,
) -> tuple[CausalModel, CausalModel]:
    """Fit a mechanism in each sample for the ``changed`` nodes, and one on both for the others.

    ``nodes`` stand causes first. Changed nodes among ``linear`` are fitted linearly. ``mended`` is
    as in ``Learners``, and ``hint`` may give further inputs for some columns and their parents.
    """
    owners, requests = [], []
    for node, factorisation in nodes.items():
        is_linear = node in changed and node in linear
        for members, parents in factorisation.conditionals():
            further = hint(members, cache.study.take(parents, slice(None))) if parents else None
            for sample in (0, 1) if node in changed else (None, None):
                owners.append(node)
                requests.append(Request(members, parents, sample, is_linear, mended, further))
    conditionals = [
        Conditional(node, request.members, request.parents, mechanism)
        for node, request, mechanism in zip(
            owners, requests, fit_mechanisms(cache, requests), strict=True
        )
    ]
    return CausalModel(tuple(conditionals[::2])), CausalModel(tuple(conditionals[1::2]))

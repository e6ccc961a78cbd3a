"""One regression over both samples, in which the sample label is a further parent.

The samples share every term but those for which the label earns its place. Separate fits would
differ wherever one of them extrapolates, and that would pass for a change.
"""

from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Column, Floats
from skshift._divergence._pair import Pair
from skshift._regression import (
    LOG,
    Basis,
    Factor,
    Inputs,
    Ladder,
    Parents,
    Predictor,
    Problem,
    Selection,
    Term,
    fit_glm,
    fit_mean,
    fit_probability,
    fit_scale,
    hinges,
    level_products,
    squares,
    structure_remains,
)

_SELECTION_ROWS = 50_000
_MAX_SUBGROUPS = 200


@dataclass(frozen=True, eq=False)
class Contrast:
    """A conditional mean in each sample. ``n_differences`` counts the terms with the label."""

    stages: tuple[Predictor, ...]
    n_differences: int

    def __call__(self, parents: Parents, label: Floats) -> Floats:
        """The mean of the old sample where ``label`` is 0, and of the new where it is 1."""
        inputs = [values[None] for values in (*parents, label)]
        return np.sum([stage.predict(inputs)[0] for stage in self.stages], axis=0)

    def both(self, parents: Parents, n_rows: int) -> tuple[Floats, Floats]:
        return self(parents, np.zeros(n_rows)), self(parents, np.ones(n_rows))


def _labelled(pair: Pair) -> list[Column]:
    return [*pair.parents, Column("sample", pair.is_new.astype(float))]


def _label(inputs: Inputs) -> Factor:
    return Factor("linear", len(inputs.numeric) - 1)


def _differences(basis: Basis, n_rows: int) -> list[list[Term]]:
    """Groups of terms by which the samples may differ, each with the terms that they share."""
    inputs, label = basis.inputs, _label(basis.inputs)
    linear = [term for term in Basis.linear(inputs).terms[1:] if label not in term]
    subgroups = [term for term in level_products(inputs) if label not in term][:_MAX_SUBGROUPS]
    present = {frozenset(term) for term in basis.terms}
    groups = (
        [*group, *((*term, label) for term in group)]
        for group in (
            [()],
            linear,
            [*linear, *subgroups] if subgroups else [],
            squares(inputs),
            hinges(inputs, 0, n_rows),
        )
    )
    return [[term for term in group if frozenset(term) not in present] for group in groups]


def _refine(ladder: Predictor, pair: Pair) -> tuple[Ladder, Problem, Floats]:
    """Let slopes and curves differ by sample; also return the problem and its linear predictor."""
    assert isinstance(ladder, Ladder)
    values, y = (
        [column.values for column in _labelled(pair)],
        (pair.y - ladder.origin) / ladder.unit,
    )
    problem = Problem(values, y, pair.rows, ladder.link, np.zeros(len(y)))
    eta = Ladder(ladder.basis, ladder.coefficients).predict([x[None] for x in values])[0]
    some = pair.rows.thinned(_SELECTION_ROWS)
    basis, start = ladder.basis, ladder.coefficients[0]
    selection = Selection(basis, problem.take(some), eta[some])
    for group in _differences(basis, len(eta[some])):
        if selection.offer(group):
            glm = fit_glm(selection.basis, problem, start)
            eta, start = glm.fitted, glm.coefficients[0]
            selection = Selection(glm.basis, problem.take(some), eta[some])
    limits = (eta.min() - 1, eta.max() + 1) if ladder.link == LOG else None
    refined = replace(ladder, basis=selection.basis, coefficients=start[None], limits=limits)
    return refined, problem, eta


def _n_differences(ladder: Ladder) -> int:
    label = _label(ladder.basis.inputs)
    return sum(label in term for term in ladder.basis.terms)


def contrast_means(pair: Pair) -> Contrast:
    """Fit a numeric child, with boosters on what a smooth fit leaves."""
    parents = _labelled(pair)
    ladder, problem, eta = _refine(fit_mean(parents, pair.y, pair.rows, False).predictor, pair)
    stages: list[Predictor] = [ladder]
    if structure_remains(ladder.basis.inputs, problem, eta):
        stages.append(fit_mean(parents, pair.y - ladder.mean(eta), pair.rows).predictor)
    return Contrast(tuple(stages), _n_differences(ladder))


def contrast_scales(pair: Pair) -> Contrast:
    """Fit the size of the noise, which is the child of ``pair``."""
    parents = _labelled(pair)
    fit = fit_scale(parents, pair.y, pair.rows)
    flat = Ladder(Basis(Inputs.of(parents)), np.zeros((1, 1)), LOG, unit=pair.rows.mean(pair.y))
    ladder, _, _ = _refine(flat if fit is None else fit.predictor, pair)
    return Contrast((ladder,), _n_differences(ladder))


def contrast_chances(pair: Pair, boost: bool) -> Contrast:
    """Fit the chance that a 0/1 child is 1."""
    parents = _labelled(pair)
    fit = fit_probability(parents, pair.y, pair.rows, boost=False)
    ladder, problem, eta = _refine(fit.predictor, pair)
    if boost and structure_remains(ladder.basis.inputs, problem, eta):
        boosted = fit_probability(parents, pair.y, pair.rows).predictor
        if isinstance(boosted, Ladder) and boosted.boosters is not None:
            ladder = boosted
    return Contrast((ladder,), _n_differences(ladder))

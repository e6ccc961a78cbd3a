"""One regression over both samples, in which the sample label is a further parent.

The samples share every term but those for which the label earns its place. Separate fits would
differ wherever one of them extrapolates, and that would pass for a change.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skshift._data import Column, Floats, Parents
from skshift._divergence._pair import Pair
from skshift._learners import (
    LOG,
    Basis,
    Factor,
    Growth,
    Inputs,
    Ladder,
    Predictor,
    Problem,
    Term,
    fit_mean,
    fit_probability,
    fit_scale,
    hinges,
    level_products,
    limits_of,
    offer_splines,
    squares,
    structure_remains,
)

#: The most products of levels that may differ by sample, which bounds time.
_MAX_SUBGROUPS = 200
#: Standard errors of held-out loss that a curve must gain to differ by sample. Let in by chance,
#: it runs wild beyond the old parents.
_CLEAR_MARGIN = 1.5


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


def _differences(basis: Basis, shared: list[Term]) -> list[Term]:
    """These terms and their products with the label, but for those that the basis holds."""
    label, present = _label(basis.inputs), {frozenset(term) for term in basis.terms}
    shared = [term for term in shared if label not in term]
    terms = (*shared, *((*term, label) for term in shared))
    return [term for term in terms if frozenset(term) not in present]


def _offer_differences(growth: Growth) -> None:
    """Let the level, the slopes and then ever finer curves differ by sample."""
    inputs = growth.basis.inputs

    def offer(shared: list[Term], margin: float | None = None) -> bool:
        return growth.offer(_differences(growth.basis, shared), margin)

    linear = list(Basis.linear(inputs).terms)
    subgroups = [term for term in level_products(inputs) if _label(inputs) not in term]
    offer([()])
    offer(linear)
    if subgroups:
        offer([*linear, *subgroups[:_MAX_SUBGROUPS]])
    offer_curves = partial(offer, margin=_CLEAR_MARGIN)
    offer_curves(squares(inputs))
    if any(factor.kind == "hinge" for term in growth.basis.terms for factor in term):
        # Splines end in straight lines, and a steep curve's divergence lies in those ends.
        cubes = [(square, Factor("linear", square.source)) for (square,) in squares(inputs)]
        offer_curves([*squares(inputs), *cubes])
    offer_splines(offer_curves, lambda depth: hinges(inputs, depth, len(growth.eta)))


def _refine(ladder: Predictor, pair: Pair) -> tuple[Ladder, Problem, Floats]:
    """Let slopes and curves differ by sample; also return the problem and its linear predictor."""
    assert isinstance(ladder, Ladder)
    values = [column.values for column in _labelled(pair)]
    y = (pair.y - ladder.origin) / ladder.unit
    problem = Problem(values, y, pair.rows, ladder.link, np.zeros(len(y)))
    eta = Ladder(ladder.basis, ladder.coefficients).predict([each[None] for each in values])[0]
    growth = Growth(ladder.basis, problem, eta, ladder.coefficients[0])
    _offer_differences(growth)
    coefficients = (growth.glm or ladder).coefficients[:1]
    limits = limits_of(LOG, growth.eta) if ladder.link == LOG else None
    refined = replace(ladder, basis=growth.basis, coefficients=coefficients, limits=limits)
    return refined, problem, growth.eta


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

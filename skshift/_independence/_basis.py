"""Functions of the conditioning variables: their curves, steps, products and cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skshift._data import Floats, Ints
from skshift._independence._predictors import MAX_BUCKETS, Categories, Conditioner, Numbers
from skshift._independence._rows import Index, WeightedRows
from skshift._numerics import FactorDesign
from skshift._overlap import full_cells


class Atom(NamedTuple):
    """One of a predictor's curves or, with the curve -1, its step at ``cut``."""

    predictor: int
    curve: int
    cut: float = 0.0


AtomProduct = tuple[Atom, ...]


@dataclass(frozen=True, eq=False)
class CurveBasis:
    """An intercept, the first ``depths`` curves of each predictor, ``products``, and factors."""

    predictors: tuple[Conditioner, ...]
    depths: tuple[int, ...]
    products: tuple[AtomProduct, ...] = ()
    factors: tuple[Ints, ...] = ()
    n_levels: int = 0

    @property
    def is_saturated(self) -> bool:
        """Whether it holds every function of the predictors."""
        only_categories = all(isinstance(each, Categories) for each in self.predictors)
        return only_categories and not any(self.depths) and len(self.factors) <= 1

    def atom(self, atom: Atom, index: Index) -> Floats:
        predictor = self.predictors[atom.predictor]
        if atom.curve < 0 and isinstance(predictor, Numbers):
            return (predictor.values[index] > atom.cut) - 0.5
        return predictor.curves(index, atom.curve + 1)[-1]

    def design(self, index: Index) -> FactorDesign:
        n_rows = index.stop - index.start if isinstance(index, slice) else len(index)
        terms = np.ones((1 + sum(self.depths) + len(self.products), n_rows))
        starts = np.cumsum((1, *self.depths)).tolist()
        for predictor, start, depth in zip(self.predictors, starts, self.depths, strict=False):
            if depth:
                terms[start : start + depth] = predictor.curves(index, depth)
        for line, term in zip(terms[starts[-1] :], self.products, strict=True):
            for atom in term:
                held = 0 <= atom.curve < self.depths[atom.predictor]
                line *= (
                    terms[starts[atom.predictor] + atom.curve] if held else self.atom(atom, index)
                )
        return FactorDesign(terms, tuple(codes[index] for codes in self.factors), self.n_levels)

    def shallow(self, depth: int) -> "CurveBasis":
        """Keep at most ``depth`` curves of each number, and no products."""
        depths = tuple(
            min(held, depth) if isinstance(predictor, Numbers) else held
            for predictor, held in zip(self.predictors, self.depths, strict=True)
        )
        return replace(self, depths=depths, products=())

    def extend(self, numbers: Sequence[Conditioner]) -> "CurveBasis":
        """Add all the curves of further numbers."""
        return replace(
            self,
            predictors=(*self.predictors, *numbers),
            depths=(*self.depths, *(each.n_curves for each in numbers)),
        )

    def __or__(self, other: "CurveBasis") -> "CurveBasis":
        """Join two bases that grew from the same start."""
        depths = tuple(map(max, self.depths, other.depths))
        products = tuple(dict.fromkeys(self.products + other.products))
        return replace(self, depths=depths, products=products)


def _starting_depth(numbers: Numbers, rows: WeightedRows, n_numbers: int) -> int:
    """More curves where there are more rows; a property of clusters has only those to go by."""
    n_units = rows.n_effective()
    if rows.groups is not None:
        sums = np.bincount(rows.groups, numbers.curves(slice(None), 1)[0])
        sizes = np.maximum(np.bincount(rows.groups), 1)
        if sums @ (sums / sizes) > 0.5 * len(rows):
            n_units = rows.n_units()
    depth = int(np.clip(np.sqrt(n_units / n_numbers) / 3, 1, 5 if n_numbers <= 12 else 3))
    return min(depth, numbers.n_curves)


def starting_basis(predictors: Sequence[Conditioner], rows: WeightedRows) -> CurveBasis:
    """An additive model of the numbers, within cells of the categories where rows allow."""
    categories = [each for each in predictors if isinstance(each, Categories)]
    cells = None
    if categories:
        cells = full_cells([each.codes for each in categories], tallied=rows.squares is not None)
    absorbed = categories
    if cells is None:
        absorbed = [each for each in categories if each.n_levels > MAX_BUCKETS]
    factors, n_levels = [], 0
    for codes in [each.codes for each in absorbed] if cells is None else [cells]:
        factors.append(codes + n_levels if n_levels else codes)
        n_levels += int(codes.max()) + 1
    depths = tuple(
        _starting_depth(each, rows, len(predictors) - len(categories))
        if isinstance(each, Numbers)
        else (0 if each in absorbed else each.n_curves)
        for each in predictors
    )
    return CurveBasis(tuple(predictors), depths, (), tuple(factors), n_levels)

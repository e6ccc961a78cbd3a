"""Functions of the conditioning variables: their curves, steps, products and cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skshift._data import Floats, Ints
from skshift._independence._predictors import MAX_BUCKETS, Categories, Conditioner, Numbers
from skshift._independence._rows import RowIndex, WeightedRows
from skshift._numerics import FactorDesign
from skshift._overlap import full_cells

#: Each of p numbers starts with √(units / p) over this many curves. Starting deeper removes bends
#: too slight for the search to find, and spends degrees of freedom (benchmarks.calibration,
#: "curved" against "ten parents" at 200 rows).
_DEPTH_DIVISOR = 3
#: That is at most this many, or the second if there are more numbers than the third, for time.
_MAX_DEPTH, _MAX_DEPTH_OF_MANY, _MANY_NUMBERS = 5, 3, 12
#: A number's units are clusters, not rows, if this share of its variance lies between them. With
#: more, its curves would fit single clusters (benchmarks.few_groups, "parent of the group").
_BETWEEN_CLUSTERS = 0.5


class TermPart(NamedTuple):
    """One of a predictor's curves or, with the curve -1, its step at ``cut``."""

    predictor: int
    curve: int
    cut: float = 0.0

    @property
    def is_step(self) -> bool:
        return self.curve < 0


#: The product of one, two or three parts.
BasisTerm = tuple[TermPart, ...]


@dataclass(frozen=True, eq=False)
class CurveBasis:
    """An intercept, the first ``depths`` curves of each predictor, ``products``, and factors."""

    predictors: tuple[Conditioner, ...]
    depths: tuple[int, ...]
    products: tuple[BasisTerm, ...] = ()
    factors: tuple[Ints, ...] = ()
    n_levels: int = 0

    @property
    def is_saturated(self) -> bool:
        """Whether it holds every function of the predictors."""
        only_categories = all(isinstance(each, Categories) for each in self.predictors)
        return only_categories and not any(self.depths) and len(self.factors) <= 1

    def part_values(self, part: TermPart, index: RowIndex) -> Floats:
        predictor = self.predictors[part.predictor]
        if part.is_step and isinstance(predictor, Numbers):
            return (predictor.values[index] > part.cut) - 0.5
        return predictor.curves(index, part.curve + 1)[-1]

    def design(self, index: RowIndex) -> FactorDesign:
        n_rows = index.stop - index.start if isinstance(index, slice) else len(index)
        terms = np.ones((1 + sum(self.depths) + len(self.products), n_rows))
        starts = np.cumsum((1, *self.depths)).tolist()
        for predictor, start, depth in zip(self.predictors, starts, self.depths, strict=False):
            if depth:
                terms[start : start + depth] = predictor.curves(index, depth)
        for values, product in zip(terms[starts[-1] :], self.products, strict=True):
            for part in product:
                if 0 <= part.curve < self.depths[part.predictor]:
                    values *= terms[starts[part.predictor] + part.curve]
                else:
                    values *= self.part_values(part, index)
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

    def with_terms(self, terms: Sequence[BasisTerm]) -> "CurveBasis":
        """Add terms. A single curve brings all the smoother ones with it."""
        depths, products = list(self.depths), list(self.products)
        for term in terms:
            part = term[0]
            if len(term) == 1 and not part.is_step:
                depths[part.predictor] = max(depths[part.predictor], part.curve + 1)
            else:
                products.append(term)
        return replace(self, depths=tuple(depths), products=tuple(products))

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
        if sums @ (sums / sizes) > _BETWEEN_CLUSTERS * len(rows):  # a curve's variance is 1
            n_units = rows.n_units()
    limit = _MAX_DEPTH if n_numbers <= _MANY_NUMBERS else _MAX_DEPTH_OF_MANY
    depth = int(np.clip(np.sqrt(n_units / n_numbers) / _DEPTH_DIVISOR, 1, limit))
    return min(depth, numbers.n_curves)


def starting_basis(predictors: Sequence[Conditioner], rows: WeightedRows) -> CurveBasis:
    """An additive model of the numbers, within cells of the categories where rows allow.

    Where they do not, a category of many levels is a factor, and one of few has indicators.
    """
    categories = [each for each in predictors if isinstance(each, Categories)]
    cells = None
    if categories:
        cells = full_cells([each.codes for each in categories], tallied=rows.is_tally)
    if cells is None:
        absorbed = [each for each in categories if each.n_levels > MAX_BUCKETS]
        factor_codes = [each.codes for each in absorbed]
    else:
        absorbed, factor_codes = categories, [cells]
    factors, n_levels = [], 0
    for codes in factor_codes:
        factors.append(codes + n_levels if n_levels else codes)
        n_levels += int(codes.max()) + 1
    depths = []
    for each in predictors:
        if isinstance(each, Numbers):
            depths.append(_starting_depth(each, rows, len(predictors) - len(categories)))
        else:
            depths.append(0 if each in absorbed else each.n_curves)
    return CurveBasis(tuple(predictors), tuple(depths), (), tuple(factors), n_levels)

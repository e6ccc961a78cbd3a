"""Arithmetic that every stage shares: folds, codes, quantiles, least squares and variances."""

from skshift._numerics._cells import Cells
from skshift._numerics._chunks import chunks
from skshift._numerics._codes import (
    commonest_first,
    distinct_rows,
    effective_count,
    even_cut,
    joint_codes,
    renumber,
    totals_by,
)
from skshift._numerics._estimate import Estimate, estimate_from_scores, step_variance
from skshift._numerics._folds import (
    FOLDS_PER_SPLIT,
    MULTIPLIERS,
    N_FOLDS,
    N_SPLITS,
    USUAL_MARGIN,
    FoldedRows,
    assign_folds,
    improves,
)
from skshift._numerics._least_squares import (
    FactorDesign,
    LeastSquaresFit,
    least_squares,
    orthonormaliser,
    sum_by,
)
from skshift._numerics._quantiles import positions_at, quantile_bins, resample, weighted_quantiles
from skshift._numerics._replicates import Replicated

__all__ = [
    "FOLDS_PER_SPLIT",
    "MULTIPLIERS",
    "N_FOLDS",
    "N_SPLITS",
    "USUAL_MARGIN",
    "Cells",
    "Estimate",
    "FactorDesign",
    "FoldedRows",
    "LeastSquaresFit",
    "Replicated",
    "assign_folds",
    "chunks",
    "commonest_first",
    "distinct_rows",
    "effective_count",
    "estimate_from_scores",
    "even_cut",
    "improves",
    "joint_codes",
    "least_squares",
    "orthonormaliser",
    "positions_at",
    "quantile_bins",
    "renumber",
    "resample",
    "step_variance",
    "sum_by",
    "totals_by",
    "weighted_quantiles",
]

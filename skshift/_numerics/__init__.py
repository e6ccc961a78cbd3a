"""Arithmetic that every stage shares: folds, codes, quantiles, least squares and variances."""

from skshift._numerics._block_errors import estimate_from_blocks
from skshift._numerics._cells import FULL_CELL, MAX_THIN_SHARE, Cells
from skshift._numerics._chunks import chunks
from skshift._numerics._codes import (
    cells_of,
    commonest_first,
    distinct_rows,
    effective_count,
    even_cut,
    joint_codes,
    renumber,
    totals_by,
)
from skshift._numerics._dependence import (
    INDEPENDENT,
    Dependence,
    balanced_weights,
    in_blocks,
    strongest,
    time_blocks,
)
from skshift._numerics._design import dependence_of, estimate_by_design, estimate_each
from skshift._numerics._estimate import Estimate, estimate_from_scores, step_variance
from skshift._numerics._folds import (
    FAY,
    FOLDS_PER_SPLIT,
    MULTIPLIERS,
    N_SPLITS,
    USUAL_MARGIN,
    FoldedRows,
    FoldLayout,
    assign_folds,
    folds_of_blocks,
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
from skshift._numerics._serial_tests import centred_scores, contrast_scores, measure_dependence

__all__ = [
    "FAY",
    "FOLDS_PER_SPLIT",
    "FULL_CELL",
    "INDEPENDENT",
    "MAX_THIN_SHARE",
    "MULTIPLIERS",
    "N_SPLITS",
    "USUAL_MARGIN",
    "Cells",
    "Dependence",
    "Estimate",
    "FactorDesign",
    "FoldLayout",
    "FoldedRows",
    "LeastSquaresFit",
    "Replicated",
    "assign_folds",
    "balanced_weights",
    "cells_of",
    "centred_scores",
    "chunks",
    "commonest_first",
    "contrast_scores",
    "dependence_of",
    "distinct_rows",
    "effective_count",
    "estimate_by_design",
    "estimate_each",
    "estimate_from_blocks",
    "estimate_from_scores",
    "even_cut",
    "folds_of_blocks",
    "improves",
    "in_blocks",
    "joint_codes",
    "least_squares",
    "measure_dependence",
    "orthonormaliser",
    "positions_at",
    "quantile_bins",
    "renumber",
    "resample",
    "step_variance",
    "strongest",
    "sum_by",
    "time_blocks",
    "totals_by",
    "weighted_quantiles",
]

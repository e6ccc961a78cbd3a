"""Rows at values of the parents that only one sample has."""

from collections.abc import Sequence
from math import log

import numpy as np

from skshift._data import Bools, Column, Floats, Ints, few_values
from skshift._numerics import joint_codes

#: Rows lie in one sample by design, and not by chance, if chance is less likely than this. It is
#: small because the question is asked of every parent and both tails.
_CHANCE = 1e-4
#: Combinations of categories are compared one by one if they average this many rows. With fewer,
#: many would lie in one sample by chance, and their rows would be lost.
ROWS_PER_CELL = 12
#: A number is stranded beyond this share of the other sample's range, outside that range. Equal
#: samples seldom reach so far past each other unless their tails are heavy.
_REACH = 0.25


def full_cells(variables: Sequence[Ints], tallied: bool = False) -> Ints | None:
    """Each row's combination of codes; None if several variables leave those too thin.

    Rows that are ``tallied`` each stand for many, and are never too thin.
    """
    cells = joint_codes(variables)
    is_thin = len(variables) > 1 and not tallied and cells.max() >= len(cells) / ROWS_PER_CELL
    return None if is_thin else cells


def one_sided(codes: Ints, is_new: Bools) -> Bools:
    """The rows whose code lies in one sample only."""
    counts, new = np.bincount(codes), np.bincount(codes, is_new)
    return ((new == 0) | (new == counts))[codes]


def stranded(codes: Ints, is_new: Bools) -> Bools:
    """The rows whose code lies in one sample only, and is too common to do so by chance.

    m rows all fall in a sample that has the share s of the rows with chance sᵐ.
    """
    counts, shares = np.bincount(codes), np.where(is_new, is_new.mean(), 1 - is_new.mean())
    unlikely = counts[codes] * np.log(shares) < log(_CHANCE / np.count_nonzero(counts))
    return one_sided(codes, is_new) & unlikely


def beyond_reach(values: Floats, is_new: Bools) -> Bools:
    """The rows that lie well outside the range of the other sample."""
    far = np.zeros(len(values), dtype=bool)
    for other in (~is_new, is_new):
        low, high = np.fmin.reduce(values[other]), np.fmax.reduce(values[other])
        far |= (values < low - _REACH * (high - low)) | (values > high + _REACH * (high - low))
    return far


def _in_range(values: Floats, is_new: Bools) -> Bools:
    """Leave out a tail that only one sample reaches, unless chance explains its few rows."""
    inside = np.ones(len(values), dtype=bool)
    sides = values[~is_new], values[is_new]
    for own, other in (sides, sides[::-1]):
        if len(own) and len(other):
            for beyond in (values < np.fmin.reduce(other), values > np.fmax.reduce(other)):
                if np.count_nonzero(beyond) * log(len(own) / len(values)) < log(_CHANCE):
                    inside &= ~beyond
    return inside


def comparable_rows(
    parents: Sequence[Column], is_new: Bools, tallied: bool = False
) -> tuple[Bools, Column | None]:
    """The rows whose parents' values occur in both samples, and the parent that loses most."""
    kept = np.ones(len(is_new), dtype=bool)
    variables, worst, fewest = [], None, len(kept)
    for parent in parents:
        codes = few_values(parent)
        inside = np.ones(len(kept), dtype=bool)
        if codes is None:
            inside = _in_range(parent.values, is_new)
            missing = parent.missing
            codes = missing.astype(np.intp) if missing.any() else None
        if codes is not None:
            inside &= ~one_sided(codes, is_new)
            variables.append(codes)
        kept &= inside
        if np.count_nonzero(inside) < fewest:
            worst, fewest = parent, int(np.count_nonzero(inside))
    if len(variables) > 1 and (cells := full_cells(variables, tallied)) is not None:
        kept &= ~one_sided(cells, is_new)
    return kept, worst

"""Attributions move smoothly while the data cross the thresholds that switch how they are fitted.

Each sweep holds its noise fixed and moves one thing in small steps. The attributions should follow
what the known mechanisms give on that noise, whichever fit is in use.
"""

import numpy as np
import pandas as pd
import pytest

from skshift import DistributionChangeAttributor

pytestmark = pytest.mark.filterwarnings("ignore::skshift.exceptions.ExtrapolationWarning")

N_ROWS = 600
IS_NEW = np.repeat([0, 1], N_ROWS)


def noises(seed):
    """Two normal columns, and each row's place in a random order of its sample."""
    rng = np.random.default_rng(seed)
    places = np.concatenate([rng.permutation(N_ROWS), rng.permutation(N_ROWS)])
    return *rng.normal(size=(2, 2 * N_ROWS)), places


def moved(values):
    return values[IS_NEW == 1].mean() - values[IS_NEW == 0].mean()


def additive(x, effect, own, groups=None):
    """The case t = effect(x) + own, in which each term's change belongs to its node."""
    return pd.DataFrame({"x": x, "t": effect + own}), groups, [moved(effect), moved(own)]


def shifted_parent(shift, u, v, places):
    x = u + shift * IS_NEW
    return additive(x, x, v + 0.5 * IS_NEW)


def growing_effect(size, u, v, places):
    x = u + 0.5 * IS_NEW
    return additive(x, x, v + size * IS_NEW)


def growing_root(size, u, v, places):
    x = u + size * IS_NEW
    return additive(x, x, v + 0.5 * IS_NEW)


def code_in_the_child(code, u, v, places):
    x = u + 0.5 * IS_NEW
    return additive(x, x, v + 0.5 * IS_NEW + code * (places < 3))


def code_in_the_parent(code, u, v, places):
    x = u + 0.5 * IS_NEW
    return additive(np.where(places < 3, code, x), x, v + 0.5 * IS_NEW)


def mass_in_the_parent(n_rows, u, v, places):
    x = np.where(places < n_rows, 0, 2 + u + 0.5 * IS_NEW)
    return additive(x, x, v + 0.5 * IS_NEW)


def mass_in_the_child(n_rows, u, v, places):
    x, kept = u + 0.5 * IS_NEW, places >= n_rows
    X = pd.DataFrame({"x": x, "t": np.where(kept, 2 + x + v + 0.5 * IS_NEW, 0)})
    return X, None, [kept.mean() * moved(x), moved(X.t) - kept.mean() * moved(x)]


def thin_cells(n_rows, u, v, places):
    """Six rare levels have this many rows each, in each sample."""
    level = np.where(places < 6 * n_rows, 2 + places % 6, u + 0.5 * IS_NEW > 0)
    return additive(level.astype(str), 1.0 * (level % 2), v + 0.5 * IS_NEW)


def launched_level(n_rows, u, v, places):
    level = np.where((places < n_rows) & (IS_NEW == 1), 2, u + 0.5 * IS_NEW > 0)
    return additive(level.astype(str), 1.0 * level, v + 0.5 * IS_NEW)


def skewed_parent(sigma, u, v, places):
    x = np.expm1(sigma * (u + 0.5 * IS_NEW)) / sigma
    return additive(x, x, v + 0.5 * IS_NEW)


def skewed_child(sigma, u, v, places):
    x = u + 0.5 * IS_NEW
    return additive(x, x, np.expm1(sigma * (2 * v + IS_NEW)) / sigma)


def more_groups(n_groups, u, v, places):
    x = u + 0.5 * IS_NEW
    return additive(x, x, v + 0.5 * IS_NEW, groups=places % n_groups + n_groups * IS_NEW)


def excess_moves(make, steps, seed):
    """Each step's move of each attribution less the truth's, in half-widths of its interval."""
    errors, margins = [], []
    for step in steps:
        X, groups, truth = make(step, *noises(seed))
        why = DistributionChangeAttributor("x -> t").fit(X, IS_NEW, groups=groups)
        errors.append(why.attributions_ - truth)
        margins.append((why.intervals_.high - why.intervals_.low) / 2)
    margins = np.array(margins)
    return np.abs(np.diff(errors, axis=0)) / ((margins[1:] + margins[:-1]) / 2)


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (growing_root, np.arange(0, 0.3, 0.02)),  # from undetected to a player
        (code_in_the_child, np.geomspace(60, 600, 14)),  # wild from about 250
        (mass_in_the_parent, range(12, 26, 2)),  # a point mass from 3% of the rows
        (mass_in_the_child, range(12, 26, 2)),
        (thin_cells, range(1, 9)),  # a cell is full with 5 rows
        (launched_level, range(0, 35, 2)),  # lent to the old sample, up to √1200 rows
        (skewed_parent, np.arange(0.02, 0.7, 0.04)),  # a logarithm is offered from about 0.15
        (skewed_child, np.arange(0.02, 0.5, 0.04)),
        (more_groups, [2, 3, 4, 5, 6, 8, 12, 16, 17, 31, 32, 33]),  # tested from 4; 32 folds
    ],
)
def test_no_step_moves_an_attribution_by_a_quarter_of_its_margin(make, steps):
    assert excess_moves(make, steps, seed=0).max() < 0.25


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (shifted_parent, np.arange(0.8, 2.6, 0.1)),  # one fit to both samples from about 1.3
        (growing_effect, np.arange(0, 0.34, 0.02)),  # from undetected to a player
        (code_in_the_parent, np.geomspace(3, 600, 20)),  # wild from about 170
    ],
)
def test_a_switch_between_fits_moves_an_attribution_by_under_half_of_its_margin(make, steps):
    """These cross from one estimator to another, and those differ by chance on some samples."""
    assert excess_moves(make, steps, seed=0).max() < 0.5

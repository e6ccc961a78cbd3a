"""Oracles: each error that the library reports, derived again slowly and without its code."""

from itertools import permutations

import numpy as np
import pytest


@pytest.fixture
def shapley():
    """Return the definition: each player's gain, averaged over every order of the players."""

    def values(value, players):
        orders, known = list(permutations(players)), {}

        def worth(members):
            coalition = frozenset(members)
            if coalition not in known:
                known[coalition] = value(coalition)
            return known[coalition]

        gains = dict.fromkeys(players, 0.0)
        for order in orders:
            for k, player in enumerate(order):
                gains[player] += (worth(order[: k + 1]) - worth(order[:k])) / len(orders)
        return np.array(list(gains.values()))

    return values


@pytest.fixture
def assert_widths(record_property):
    """Return a check that half-widths, of shape (fits, quantities), are within 10% of an oracle's.

    A variance from 31 replicates gives a width that varies by 13%. Squares are therefore averaged
    over the fits, and their ratios over the quantities: 48 widths leave an error of 2%, which tells
    a right interval from one that is 15% too narrow. One quantity alone is held to 15%.
    """

    def check(found, expected):
        found, expected = np.broadcast_arrays(*np.atleast_2d(found, expected))
        ratios = np.sqrt(np.mean(found**2, axis=0) / np.mean(expected**2, axis=0))
        record_property("width ratios", ratios.round(3).tolist())
        assert ratios.mean() == pytest.approx(1, abs=0.1)
        assert ratios == pytest.approx(1, abs=0.15)

    return check

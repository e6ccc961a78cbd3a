"""What a row's node would have been under another mechanism, or other parents.

A number keeps its rank. A category stays as it is as often as its chances allow (the maximal
coupling), which does not depend on any order of the levels. Where a row leaves its noise open, it
has several copies. Most of those come out alike, so a mechanism runs once for each distinct one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._causal import BELOW_ONE, CategoricalMechanism, Mechanism, NumericMechanism
from skshift._data import Floats, Ints, Parents
from skshift._numerics import distinct_rows

Replay = Callable[[Any, Parents, Floats | None], Any]


def replay_of(
    new: Mechanism, parents: Parents, values: NDArray[Any], owners: Ints, u: Floats
) -> Replay:
    """Recover the rows' noise. ``owners`` holds each copy's row, and ``u`` its random number.

    The result maps a mechanism, the copies' parents and the numbers of levels to their values.
    """
    parents = [parent[None] for parent in parents]
    if isinstance(new, CategoricalMechanism):
        chances = np.broadcast_to(new.probabilities(parents)[:, 0], (new.n_levels, len(values)))
        return partial(_keep_level, chances, values, owners, u[0])
    assert isinstance(new, NumericMechanism)
    low, width = (side[0, owners] for side in new.ranks(parents, values[None]))
    return partial(_keep_rank, np.minimum(low + u * width, BELOW_ONE))


def _keep_rank(
    ranks: Floats, mechanism: NumericMechanism, parents: Parents, numbers: None
) -> Floats:
    first, inverse, _ = distinct_rows([ranks, *parents])
    return mechanism.draw([parent[:, first] for parent in parents], ranks[:, first])[:, inverse]


def _keep_level(
    factual: Floats,
    codes: Ints,
    owners: Ints,
    u: Floats,
    mechanism: CategoricalMechanism,
    parents: Parents,
    numbers: Floats | None,
) -> Any:
    """Keep each level with chance min(1, other / factual), else move to a level that gained.

    With ``numbers``, return the expected sum of present values and their chance instead.
    """
    first, inverse, _ = distinct_rows([owners, *parents])
    factual, codes, places = factual[:, owners[first]], codes[owners[first]], np.arange(len(first))
    other = mechanism.probabilities([parent[:, first] for parent in parents])[:, 0]
    other = np.broadcast_to(other, factual.shape)
    before, after = factual[codes, places], other[codes, places]
    known = (codes >= 0) & (before > 0)
    stays = np.where(known, np.minimum(after / np.where(known, before, 1), 1), 0)
    gains = np.maximum(other - known * factual, 0)
    gains *= (1 - stays) / np.maximum(gains.sum(axis=0), 1e-300)
    if numbers is not None:
        values = np.array([np.nan_to_num(numbers), ~np.isnan(numbers)])
        return tuple((values @ gains + stays * values[:, codes])[:, inverse])
    levels, moves = codes[inverse], np.flatnonzero(u >= stays[inverse])
    edges = stays + np.cumsum(gains, axis=0)[:-1]
    levels[moves] = np.sum(edges[:, inverse[moves]] <= u[moves], axis=0)
    return levels[None]

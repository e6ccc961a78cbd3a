"""Making two samples alike in one changed column, so that a statistic no longer feels it.

A shift is undone by weights. A spoiled measurement is done to the old rows too or, where no common
fault accounts for it, the column is drawn afresh in both samples. Logged predictions must then
follow, so a fit of them to the features stands in for the model.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skshift._accounts._explanation import Explanation
from skshift._accounts._halves import HalfFits
from skshift._accounts._odds import fitted_leads, log_odds, overlap_factors, shift_design
from skshift._accounts._screen import TwoSides
from skshift._accounts._search import shares_enough
from skshift._accounts._terms import ColumnTerms
from skshift._comparison import Study
from skshift._data import Bools, Floats, Ints, Name, Names
from skshift._numerics import resample

#: What is done at random is done to so many copies of the rows, within this many rows in all. More
#: narrow an interval by a few percent, and each costs a call of the model.
_COPIES, _COPIED_ROWS = 4, 40_000
#: The most shifts that weights undo. With more the samples seldom share enough, and a regression
#: values the rest.
_MAX_SHIFTS = 5
#: A value is drawn from among so many old rows with like neighbours. Fewer repeat rows.
_DONORS = 30


class Undoing:
    """Each sample's rows, with any of an explanation's changes undone.

    One that ``mends`` takes a fault out of the new rows where it can, and spares the old ones.
    """

    def __init__(self, study: Study, explanation: Explanation, mends: bool = False) -> None:
        self._study, self._explanation, self._mends = study, explanation, mends
        self._rows = [np.flatnonzero(study.samples.is_new == sample) for sample in (0, 1)]
        self._copies = int(np.clip(_COPIED_ROWS // study.n_rows, 1, _COPIES))
        self._altered: dict[tuple[Name, int], dict[Name, NDArray[Any]]] = {}

    def _log_ratio(self, name: Name, parents: Names, contrast: TwoSides) -> Floats:
        """log p_new(x | parents) / p_old(x | parents): the odds given both, less the parents'."""
        terms = ColumnTerms.of(self._study.take((name, *parents), slice(None)))
        odds = log_odds(shift_design(terms, {name: parents}, contrast), contrast)
        return odds - log_odds(terms.take(parents), contrast) if parents else odds

    @cached_property
    def _ratios(self) -> tuple[dict[Name, Floats], Names]:
        samples, ratios, apart = self._study.samples, dict[Name, Floats](), []
        contrast = TwoSides.of(samples)
        for name, parents in list(self._explanation.shifted.items())[:_MAX_SHIFTS]:
            ratio = self._log_ratio(name, parents, contrast)
            if not shares_enough(samples, overlap_factors(ratio, samples.is_new)):
                apart.append(name)
            elif shares_enough(
                samples, overlap_factors(sum(ratios.values(), ratio), samples.is_new)
            ):
                ratios[name] = ratio
        return ratios, tuple(apart)

    @property
    def weighed(self) -> Names:
        """The shifted columns that weights can undo."""
        return tuple(self._ratios[0])

    @property
    def apart(self) -> Names:
        """The shifted columns in which the samples share too little for that."""
        return self._ratios[1]

    def _spared(self, name: Name) -> Bools | None:
        fault = self._explanation.spoiled.get(name)
        mends = self._mends and fault is not None and len(self.group(name)) == 1
        return fault.spares(self._study.columns[name].values) if fault and mends else None

    def weights(self, undone: Collection[Name]) -> Floats:
        weights, is_new = self._study.samples.weights, self._study.samples.is_new
        if odds := [ratio for name, ratio in self._ratios[0].items() if name in undone]:
            weights = weights * overlap_factors(np.sum(odds, axis=0), is_new)
        for name in undone:
            if (spared := self._spared(name)) is not None:
                weights = weights * spared
        return weights

    def group(self, name: Name) -> Names:
        """A spoiled column, and those that were computed from it."""
        return (name, *self._explanation.followers.get(name, ()))

    def _donors(self, name: Name, rows: Ints, rng: np.random.Generator) -> Ints:
        """For each row, an old one in which the column's neighbours foretell much the same."""
        study, old, after = self._study, self._rows[0], self._explanation.after
        given = [n for n in self._explanation.neighbours[name] if n not in after]
        given = [n for n in given if n != self._explanation.parts.target]
        terms = ColumnTerms.of(study.take((name, *given), slice(None)))
        fitted = fitted_leads(terms, name, given, study.samples.weights * ~study.samples.is_new)[1]
        keys = fitted[:1].sum(axis=0).round(9)
        pool = rng.permutation(old[resample(study.samples.weights[old], len(old))])
        pool = pool[np.argsort(keys[pool], kind="stable")]
        first, last = (np.searchsorted(keys[pool], keys[rows], side) for side in ("left", "right"))
        low, high = (first - _DONORS // 2).clip(0), (last + _DONORS // 2).clip(max=len(pool))
        return pool[rng.integers(low, high)]

    def _alter(self, name: Name, sample: int) -> dict[Name, NDArray[Any]]:
        """The values of a spoiled column's group in a sample, once its change is undone."""
        study, rows, fault = self._study, self._rows[sample], self._explanation.spoiled[name]
        rng = np.random.default_rng((study.seed, study.precedence[name], sample))
        if fault is None or len(self.group(name)) > 1:
            donors = self._donors(name, np.tile(rows, self._copies), rng)
            return {column.name: column.values for column in study.take(self.group(name), donors)}
        values = study.columns[name].values[rows]
        if self._mends and (repaired := fault.repair(values)) is not None:
            return {name: repaired} if sample else {}
        if sample or self._spared(name) is not None:
            return {}
        copies = range(self._copies if fault.random else 1)
        return {name: np.concatenate([fault.apply(values, rng) for _ in copies])}

    @cached_property
    def _stand_ins(self) -> dict[Name, HalfFits]:
        """For each logged column, a fit to the features in both samples."""
        study, rows = self._study, self._study.by_fold
        inputs = study.take(self._explanation.features, rows)
        logged = study.take(self._explanation.parts.logged, rows)
        return {column.name: HalfFits(column, inputs, study.rows(rows)) for column in logged}

    def _answers(self, name: Name, rows: Ints, values: Mapping[Name, NDArray[Any]]) -> NDArray[Any]:
        """The median of a logged column given these features."""
        inputs = [values[feature] for feature in self._explanation.features]
        middle = np.full((1, len(rows)), 0.5)
        answers = self._stand_ins[name].draw(inputs, self._study.folds[rows], middle)[0]
        logged = self._study.columns[name].values
        return answers.clip(logged.min(), logged.max())

    def sample(
        self, sample: int, undone: Sequence[Name], names: Names
    ) -> tuple[Ints, dict[Name, NDArray[Any]]]:
        """A sample's rows, perhaps several times over, and the values of ``names`` in them.

        ``undone`` are spoiled or logged columns.
        """
        explanation = self._explanation
        altered: dict[Name, NDArray[Any]] = {}
        for name in undone:
            if name in explanation.spoiled:
                if (name, sample) not in self._altered:
                    self._altered[name, sample] = self._alter(name, sample)
                altered |= self._altered[name, sample]
        size = max(map(len, [self._rows[sample], *altered.values()]))
        rows = np.resize(self._rows[sample], size)
        logged = explanation.parts.logged if undone else ()
        values = {
            name: np.resize(altered[name], size)
            if name in altered
            else self._study.columns[name].values[rows]
            for name in {*names, *(explanation.features if logged else ())}
        }
        return rows, values | {name: self._answers(name, rows, values) for name in logged}

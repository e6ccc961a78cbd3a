"""The few columns that say most about another."""

from collections.abc import Collection, Iterable

import numpy as np

from skshift._accounts._screen import TwoSides
from skshift._accounts._terms import ColumnTerms
from skshift._comparison import Study
from skshift._data import Floats, Name, Names

#: The search reads at most this many rows of each sample; the tests read all. More would name the
#: right column for a fainter change, at a cost in time and memory.
SEARCH_ROWS = 20_000
#: The neighbours that an unchanged column is tested on. More show a faint change in it more
#: clearly, and cost time (benchmarks.features --speed).
FEW_PARENTS = 3
#: Those of a target. More leave less noise in its residuals, and cost time (benchmarks.features).
OUTCOME_PARENTS = 10
#: A neighbour's best term must explain this much, as a χ². Less lets in columns by chance, which
#: cost the tests time and power; more leaves out weak parents (benchmarks.features).
_LEAST_GAIN = 20
#: A term counts as explained once this share of its variance is left.
_EXPLAINED = 1e-3


class Neighbourhood:
    """Forward selection in both samples at once, so that a link counts if either has it."""

    def __init__(self, terms: ColumnTerms, contrast: TwoSides) -> None:
        centred = contrast.centred(terms.values) * np.sqrt(contrast.weights)
        parts = [centred[:, side] for side in contrast.sides if side.any()]
        self._covariances = np.array([part @ part.T for part in parts])
        self._sizes = np.array([1 / contrast.squares[s].sum() for s in contrast.sides if s.any()])
        self._terms = terms

    def select(self, name: Name, among: Iterable[Name], most: int) -> Names:
        """Add the column whose best term has the largest n Σ ρ² with the leads, ρ being partial."""
        among = [other for other in among if other != name]
        leads = self._terms.places([name], leads=True)
        places, owners = np.append(leads, self._terms.places(among)), self._terms.owners(among)
        left = self._covariances[:, places[:, None], places]
        chosen: list[Name] = []
        while len(chosen) < most and len(owners) and len(leads):
            variances = np.einsum("sii->si", left).clip(0) + _EXPLAINED
            own, other = variances[:, : len(leads), None], variances[:, None, len(leads) :]
            squares = left[:, : len(leads), len(leads) :] ** 2 / (own * other)
            gains = self._sizes @ squares.sum(axis=1)
            if gains.max() < _LEAST_GAIN + 2 * len(leads):
                break
            best = owners[gains.argmax()]
            chosen.append(among[best])
            left = _partialled(left, len(leads) + np.flatnonzero(owners == best))
        return tuple(dict.fromkeys(chosen))


def _partialled(covariances: Floats, places: np.ndarray) -> Floats:
    """Σ − Σ_·k Σ_kk⁻¹ Σ_k·: the covariances given the terms k."""
    rows = covariances[:, places]
    block = rows[:, :, places] + 1e-8 * np.eye(len(places))
    return covariances - rows.swapaxes(1, 2) @ np.linalg.solve(block, rows)


def usual_neighbours(study: Study, outcomes: Collection[Name]) -> dict[Name, Names]:
    """Each column's neighbours among those that are not ``outcomes``, in a study of one sample."""
    rows = study.by_fold[:: 1 + study.n_rows // SEARCH_ROWS]
    terms = ColumnTerms.of(study.take(study.ordered(study.columns), rows))
    near = Neighbourhood(terms, TwoSides.of(study.samples.take(rows)))
    features = [name for name in terms.names if name not in outcomes]
    return {
        name: near.select(name, features, OUTCOME_PARENTS if name in outcomes else FEW_PARENTS)
        for name in study.columns
    }

"""How many rows, and how many clusters of them, stand behind each score in each scenario."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from skshift._data import Floats, Ints
from skshift._numerics import joint_codes, totals_by
from skshift._tilting._tilts import Tilts

#: The groups of ``by`` that a score is about; none for a score of all rows.
Scope = tuple[int, ...]


def _counts(weights: Floats, codes: Ints, size: int) -> Floats:
    """Return (Σ w)² / Σ w² for each code; 0 where there is no weight."""
    squares = totals_by(codes, weights * weights, size)
    return np.divide(totals_by(codes, weights, size) ** 2, squares, out=squares, where=squares > 0)


def _cluster_freedom(weights: Floats, clusters: Ints, owners: Ints, size: int) -> Floats:
    """Return the degrees of freedom that the clusters leave each of their owners.

    With W a cluster's stressed weight, they are (ΣW²)² / ΣW⁴ - 1: Satterthwaite's (1946), for a
    variance that is a sum over clusters whose effects grow with their weight.
    """
    return _counts(totals_by(clusters, weights, len(owners)) ** 2, owners, size) - 1


@dataclass(frozen=True, eq=False)
class GroupSupport:
    """Scenarios by groups of ``by``. ``freedom`` has a last column for all rows together."""

    ess: Floats
    variance_ess: Floats
    freedom: Floats

    @classmethod
    def of(
        cls,
        weightings: Iterable[tuple[int, Floats]],
        n_scenarios: int,
        by: Ints | None,
        clusters: Ints | None,
    ) -> "GroupSupport":
        """Count under the weights of each scenario that has any."""
        size = 0 if by is None else int(by.max()) + 1
        ess, variance_ess = np.full((2, n_scenarios, size), np.nan)
        freedom = np.full((n_scenarios, size + 1), np.inf)
        if clusters is not None:
            one_owner = np.zeros(clusters.max() + 1, np.intp)
        if clusters is not None and by is not None:
            parts = joint_codes([clusters, by])
            owners = np.zeros(parts.max() + 1, np.intp)
            owners[parts] = by
        for scenario, weights in weightings if size or clusters is not None else ():
            if by is not None:
                ess[scenario] = _counts(weights, by, size)
                variance_ess[scenario] = _counts(weights * weights, by, size)
            if clusters is not None:
                freedom[scenario, -1:] = _cluster_freedom(weights, clusters, one_owner, 1)
            if clusters is not None and by is not None:
                freedom[scenario, :-1] = _cluster_freedom(weights, parts, owners, size)
        return cls(ess, variance_ess, freedom)

    def of_scope(self, tilts: Tilts, scope: Scope) -> tuple[Tilts, Floats]:
        """Return the tilts as the weakest of these groups sees them, and its clusters' freedom."""
        if not scope:
            return tilts, self.freedom[:, -1]
        ess, variance_ess, freedom = (
            counts[:, list(scope)].min(axis=1)
            for counts in (self.ess, self.variance_ess, self.freedom)
        )
        # A heavy row's share of a group's weight is larger, as the group's rows are fewer.
        heavy_weight = tilts.heavy_weight * tilts.ess / np.maximum(ess, 1)
        return replace(
            tilts, ess=ess, variance_ess=variance_ess, heavy_weight=heavy_weight
        ), freedom

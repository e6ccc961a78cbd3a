"""The error of a cut that is a quantile of the sample, as a shortfall's is if no other is given."""

import numpy as np

from skshift._data import Floats


class SampleCut:
    """A quantile of ``values`` under the ``base`` weights, which sum to 1."""

    def __init__(self, values: Floats, base: Floats, cut: float) -> None:
        self._base = base
        sides = [np.flatnonzero(side & (base > 0)) for side in (values <= cut, values > cut)]
        masses = np.array([base[side].sum() for side in sides])
        level = masses[0] / masses.sum()
        # Row i moves the cut past this much weight, upward: −bᵢ (1{xᵢ ≤ cut} − α).
        self._passed = np.where(np.isnan(values), 0, base * (level - (values <= cut)))
        if base @ (values == cut) > np.linalg.norm(self._passed):
            self._passed[:] = 0  # More weight is tied at the cut than chance could move it past.
        count = int(2 * np.sqrt(min(len(side) for side in sides)))
        self._nearest = [side[np.argsort(np.abs(values[side] - cut))[:count]] for side in sides]

    def effects(self, at_fixed_cut: Floats) -> Floats:
        """Return each row's effect through the cut, given the rows' effects with the cut fixed.

        Weight that the cut passes gives up the effect of a row just above it for that of a row just
        below. Each is taken from the nearest rows on its side.
        """
        below, above = (at_fixed_cut[rows].sum() / self._base[rows].sum() for rows in self._nearest)
        return self._passed * (below - above)

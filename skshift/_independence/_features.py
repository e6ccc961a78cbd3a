"""What a variable does beyond what the conditioning variables predict, as bounded features."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from skshift._data import Bools, Column, Floats, Ints, Profile, few_values, spread_sample
from skshift._independence._basis import CurveBasis
from skshift._independence._clusters import agreement_in_clusters
from skshift._independence._growth import fitted_curves, fitting_size, grow
from skshift._independence._irls import squared_loss
from skshift._independence._predictors import Numbers, buckets
from skshift._independence._residuals import normal_scores, scaled_residuals
from skshift._independence._rows import RowIndex, WeightedRows, subsample
from skshift._numerics import orthonormaliser, renumber

#: The roles of the first four orthonormal polynomials of a normal score, as in Neyman's (1937)
#: smooth test. More would take level from these (benchmarks.calibration, power).
_MOMENTS = ("location", "scale", "skew", "tails")
#: The commonest levels' chances are fitted, and the others' left to the projection. Each costs a
#: search for terms; fewer risk false alarms (benchmarks.calibration, "rare levels, child").
_MODELLED_LEVELS = 3
#: The largest point mass is set apart if it is this many times the next. With less, a shift between
#: a floor and a cap is split over two blocks and shows less; with more, a changed share of zeros
#: does (tests/independence/test_special_paths.py, and benchmarks.calibration, "zero-inflated").
_DOMINANT = 2


@dataclass(eq=False)
class Features:
    """Features of one variable, each with a role, and the terms that helped to predict it.

    A number gives polynomials of its residual's normal score, in the roles "location", "scale",
    "skew" and "tails". Indicators have the roles "level", "spike" (a point mass) and "missing".
    ``leads`` are the features that best stand for the variable. ``states`` codes each row's level
    or, for a number, whether it is ordinary (0), on the spike (1) or missing (2); the
    ordinary rows have ``residuals``.
    """

    basis: CurveBasis
    roles: list[str] = field(default_factory=list)
    leads: list[int] = field(default_factory=list)
    fitted: list[Numbers] = field(default_factory=list)
    readers: list[Callable[[RowIndex], Floats]] = field(default_factory=list)
    states: Ints | None = None
    residuals: Floats | None = None

    def having(self, *roles: str) -> list[int]:
        return [k for k, role in enumerate(self.roles) if role in roles]

    def cluster_agreement(self, rows: WeightedRows, is_new: Bools | None = None) -> float:
        """How nearly the variable is a category of whole clusters; 0 for a number."""
        if self.states is None or self.residuals is not None:
            return 0.0
        return agreement_in_clusters(self.states, rows, is_new)

    def read(self, index: RowIndex) -> Floats:
        """The features of some rows, in the order of ``roles``."""
        parts = [read(index) for read in self.readers]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _powers(scores: Floats) -> Floats:
    powers = np.ones((len(_MOMENTS) + 1, len(scores)))
    for k in range(len(_MOMENTS)):
        np.multiply(powers[k], scores, out=powers[k + 1])
    return powers


def _main_point_mass(values: Floats) -> float | None:
    """The point mass that gets an indicator. Any others stay among the ordinary values, as ties."""
    some = spread_sample(values)
    counts = {atom: np.count_nonzero(some == atom) for atom in Profile.of(some).atoms}
    ranked = sorted(counts, key=counts.__getitem__, reverse=True)
    if not ranked or (len(ranked) > 1 and counts[ranked[0]] < _DOMINANT * counts[ranked[1]]):
        return None
    return ranked[0]


class _FeatureBuilder:
    """Adds one column's features. Each is 0 in the rows where it is not ``observed``."""

    def __init__(
        self, column: Column, basis: CurveBasis, rows: WeightedRows, rng: np.random.Generator
    ) -> None:
        # A weighted fit would shrink the residuals of heavy rows, and so of the sample with more.
        # Rows of several records keep their weights, which count those.
        self.rows = (
            rows if rows.squares is not None else WeightedRows(np.ones(len(rows)), rows.groups)
        )
        self.start, self.rng = basis, rng
        self.missing = column.missing
        self.features = Features(basis)

    def _fitting_rows(self, observed: Bools | None) -> RowIndex:
        """Rows to fit on, chosen without regard to anything but the variable's being observed."""
        size = fitting_size(len(self.rows), self.start)
        if observed is None or observed.all():
            return subsample(len(self.rows), size, self.rng)
        candidates = np.flatnonzero(observed)
        return candidates[subsample(len(candidates), size, self.rng)]

    def _add(
        self, roles: list[str], part: Callable[[RowIndex], Floats], observed: Bools | None
    ) -> None:
        self.features.roles += roles
        if observed is None or observed.all():
            self.features.readers.append(part)
        else:
            self.features.readers.append(lambda index: np.where(observed[index], part(index), 0.0))

    def add_moments(self, values: Floats) -> None:
        """Add the polynomials of the residuals' normal scores."""
        observed = ~np.isnan(values)
        index = self._fitting_rows(observed)
        residuals, basis, fitted = scaled_residuals(
            values, self.start, index, self.rows.take(index)
        )
        scores = normal_scores(residuals)
        polynomials = orthonormaliser(_powers(spread_sample(scores)))[1:]
        self.features.residuals = residuals
        self.features.basis |= basis
        self.features.fitted += fitted
        if len(polynomials):
            self.features.leads.append(len(self.features.roles))
            roles = list(_MOMENTS[: len(polynomials)])
            self._add(roles, lambda index: polynomials @ _powers(scores[index]), observed)

    def add_indicators(self, role: str, codes: Ints, count: int, observed: Bools | None) -> None:
        """Add the first ``count`` codes' indicators, the first few less their predictions."""
        levels = np.arange(count)[:, None]
        index = self._fitting_rows(observed)
        rows = self.rows.take(index)
        targets = (codes[index] == levels[:_MODELLED_LEVELS]).astype(float)
        totals = np.bincount(codes[index], rows.weights, count)
        shares = totals[:count, None] / rows.weights.sum()
        model = grow(self.start, index, rows, squared_loss(targets, rows.weights))
        chances = model.predict(slice(0, len(codes)))
        self.features.basis |= model.basis
        self.features.fitted += fitted_curves(chances, self.start, rows.n_units())

        def part(index: RowIndex) -> Floats:
            indicators = (codes[index] == levels).astype(float)
            indicators[: len(chances)] -= chances[:, index].clip(0, 1)
            indicators[len(chances) :] -= shares[len(chances) :]
            return indicators

        if not self.features.leads:
            self.features.leads = [len(self.features.roles) + k for k in range(len(chances))]
        self._add([role] * count, part, observed)

    def add_levels(self, codes: Ints, limit: int) -> None:
        """Add indicators of all but the last of at most ``limit`` levels."""
        observed = ~self.missing
        codes = renumber(codes)
        weights = self.rows.weights * observed
        if not weights.any():
            return
        count = min(int(np.count_nonzero(np.bincount(codes, weights))), limit) - 1
        if count:
            self.add_indicators("level", buckets(codes, weights, limit), count, observed)


def read_features(
    column: Column, basis: CurveBasis, rows: WeightedRows, rng: np.random.Generator, max_levels: int
) -> Features:
    """A column's features; the levels past the ``max_levels`` commonest are pooled."""
    builder = _FeatureBuilder(column, basis, rows, rng)
    missing, states = builder.missing, few_values(column)
    if states is not None:
        builder.add_levels(states, max_levels)
    else:
        spike = _main_point_mass(column.values)
        if spike is None:
            builder.add_moments(column.values)
            states = 2 * missing.astype(np.intp) if missing.any() else None
        else:
            states = (column.values == spike) + 2 * missing.astype(np.intp)
            builder.add_moments(np.where(states, np.nan, column.values))
            builder.add_indicators("spike", 1 - states, 1, ~missing)
    if missing.any() and not missing.all():
        builder.add_indicators("missing", (~missing).astype(np.intp), 1, None)
    builder.features.states = states
    return builder.features

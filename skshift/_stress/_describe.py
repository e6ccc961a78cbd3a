"""A solved scenario, labelled for users."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from skshift._data import Floats
from skshift._stress._causes import absence_note
from skshift._stress._features import FeatureTable
from skshift._stress._panel import Panel, Role
from skshift._stress._results import by_score, labelled
from skshift._stress._sample import StressSample
from skshift._stress._scenario import StressScenario
from skshift._tilting import REASONS, Sweep


def _estimates(panel: Panel, solved: Sweep, positions: list[int], value: str) -> dict[str, Floats]:
    columns = zip((value, "low", "high"), solved.estimates[positions, :, 0].T, strict=True)
    return {"original": panel.baseline[positions], **dict(columns)}


def _summary(panel: Panel, solved: Sweep, overall: bool) -> pd.DataFrame:
    positions = [
        at
        for kind in ("influence", "performance")
        for at in panel.positions("value", kind, overall)
    ]
    rows = np.arange(len(positions))
    owners = panel.owners(positions, "value", overall)
    table = pd.DataFrame(
        {title: labelled(names, rows) for title, names in owners.items()}
        | _estimates(panel, solved, positions, "stressed")
    )
    subjects = [(panel.entries[at].kind, panel.entries[at].name) for at in positions]
    return table.set_axis(pd.MultiIndex.from_tuples(subjects, names=["kind", "name"]))


def _contrasts(panel: Panel, solved: Sweep, role: Role) -> pd.DataFrame:
    positions = panel.positions(role)
    if not positions:
        return pd.DataFrame()
    keys = panel.owners(positions, role, False) | panel.subjects(positions, None)
    return pd.DataFrame(
        {title: labelled(names, np.arange(len(positions))) for title, names in keys.items()}
        | _estimates(panel, solved, positions, "difference")
        | {"detail": labelled(REASONS, solved.reasons[positions, 0])}
    )


def _remarks(sample: StressSample, solved: Sweep, moved: Sequence[Hashable]) -> Iterator[str]:
    reasons = solved.reasons[:, 0]
    for code in np.unique(reasons[reasons > 0]).tolist():
        lead = "No interval: " if (reasons == code).all() else "Some intervals are withheld: "
        yield (lead if sample.inputs.interval else "Note: ") + REASONS[code] + "."
    if absent := sample.graph.absent(moved):
        yield absence_note(absent)


def describe_scenario(
    sample: StressSample,
    solved: Sweep,
    weights: Floats,
    aims: pd.DataFrame,
    moved: Sequence[Hashable],
    table: FeatureTable,
    remarks: Sequence[str] = (),
    kl_interval: tuple[float, float] = (np.nan, np.nan),
) -> StressScenario:
    """Label a solved grid of one scenario, which moves those columns of the ``table``.

    ``aims`` has the columns ``target``, ``achieved`` and ``xi``.
    """
    panel, tilts, values = sample.panel, solved.tilts, solved.estimates[:, 0, 0]
    return StressScenario(
        weights=weights / weights.mean(),
        influence=by_score(panel, values, "influence", False, "influence"),
        performance=by_score(panel, values, "performance", False, "value"),
        targets=aims["target"],
        achieved=aims["achieved"],
        xi=aims["xi"],
        differences=_contrasts(panel, solved, "difference"),
        gaps=_contrasts(panel, solved, "gap"),
        ess=float(tilts.ess[0]),
        kl=float(tilts.kl[0]),
        kl_interval=kl_interval,
        shift_rows=float(tilts.shift_rows[0]),
        detail=" ".join([*remarks, *_remarks(sample, solved, moved)]),
        feasible=True,
        _summaries=(_summary(panel, solved, False), _summary(panel, solved, True)),
        _features=sample.table,
        _table=table,
        _base=sample.inputs.base,
        _models=sample.models,
    )

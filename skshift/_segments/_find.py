"""The segments that stand out in rate or in volume, and what each adds to the change."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from skshift._data import Floats
from skshift._numerics import Estimate, totals_by
from skshift._segments._baseline import Weighting
from skshift._segments._cells import quotient
from skshift._segments._clusters import Clusters, ScoredRows
from skshift._segments._evidence import by_cells
from skshift._segments._fit import ChangeFit, fit_changes
from skshift._segments._grid import LevelGrid
from skshift._segments._mix import plain_weighting
from skshift._segments._rows import RATE, SegmentRows
from skshift._segments._scales import Scale, possible_scales
from skshift._segments._search import SearchOptions, SegmentAccount, SegmentSearch, search_scales
from skshift._segments._space import Segment, Space, check_size, lies_within, members

#: The columns of the result.
_COLUMNS = "segment old_size new_size old new contribution low high pvalue expected kind".split()  # noqa: SIM905
#: With fewer degrees of freedom than this for the noise, or less than this share of the smaller
#: sample in cells that can be compared, the result says that the search had little to go on.
_FEW_FREEDOM, _LITTLE_OVERLAP = 10, 0.05


@dataclass(frozen=True)
class Found:
    """The segments of one kind in the order of their discovery, and the scale that suits them."""

    segments: tuple[Segment, ...]
    scale: Scale


def _excess(found: Found, place: int, whole: ChangeFit, plain: Weighting) -> ChangeFit:
    """The fit whose last effect is what one segment's new rate has over what it would have had.

    Segments that were found within it later count as part of it. Cells weigh their units.
    """
    segment, table = found.segments[place], whole.table
    later = (other for other in found.segments[place + 1 :] if not lies_within(other, segment))
    masks = [members(each, table.codes) for each in (*found.segments[:place], *later, segment)]
    return fit_changes(plain, Scale(found.scale.kind, shifts_segments=True), masks, whole)


def _worth(rows: SegmentRows, kind: str, segment: Segment, excess: float, is_both: bool) -> float:
    """What one unit of a segment's excess adds to the statistic.

    Units that came are worth the new rate, and those that went the old one. So are all, if the
    segment's change of rate is counted too.
    """
    table = rows.tables[RATE]
    inside = members(segment, table.codes)
    units = table.units @ inside
    if kind == RATE:
        return units[1] / (1 if rows.ledger.is_total else table.units[1].sum())
    sample = int(not units[0] or (units[1] > 0 and excess > 0 and not is_both))
    rate = quotient((table.units * table.rates) @ inside, units)[sample]
    return rate * (rows.tables[kind].units[1] @ inside)


def _contribution(
    rows: SegmentRows,
    kind: str,
    segment: Segment,
    fit: ChangeFit,
    account: SegmentAccount,
    clusters: Clusters,
    is_both: bool,
) -> Estimate:
    coefficients, means = fit.inverse[-1] @ fit.masks, account.fit.outer_means
    verdict = by_cells(fit, account.noise, coefficients, account.noise.means)
    verdict = clusters.judge(verdict, ScoredRows(fit, means), coefficients, segment)
    worth = _worth(rows, kind, segment, fit.effects[-1], is_both)
    return Estimate(
        *np.array([[worth * fit.effects[-1], worth**2 * verdict.variance, verdict.freedom]]).T
    )


def _row(rows: SegmentRows, segment: Segment, contribution: float) -> dict[str, float]:
    """A segment's sizes and statistic, straight from its rows."""
    ledger, inside = rows.ledger, members(segment, rows.codes)
    sides = 1 * ledger.samples.is_new[inside]
    sizes, values = (totals_by(sides, x[inside], 2) for x in (ledger.units, ledger.amounts))
    excess = contribution
    if not ledger.is_total:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = values / sizes
            excess = contribution * (ledger.units @ ledger.samples.is_new) / sizes[1]
    named = {"old_size": sizes[0], "new_size": sizes[1], "old": values[0], "new": values[1]}
    return named | {"contribution": contribution, "expected": values[1] - excess}


def _shortcoming(account: SegmentAccount) -> str:
    """Why the search could see little, if so."""
    fit, samples = account.fit, account.fit.table.ledger.samples
    if fit.contrasts.sum() < _LITTLE_OVERLAP * fit.weighting.weights.sum(axis=1).min():
        return "The samples share few segments, so few rates could be compared."
    if account.noise.freedom < _FEW_FREEDOM:
        return "The table has too few rows or cells to show how much a segment varies by chance."
    if samples.groups is not None and np.unique(samples.groups).size <= 2:
        return "So few groups do not show how groups vary, so the rows were taken as independent."
    return ""


@dataclass(frozen=True, eq=False)
class Findings:
    """The result's ``table``, its ``segments`` in that order, and by kind what was ``found``."""

    table: pd.DataFrame
    segments: tuple[Segment, ...] = ()
    found: Mapping[str, Found] | None = None
    detail: str = ""


def _as_table(records: list[dict]) -> pd.DataFrame:
    dtypes = dict.fromkeys(_COLUMNS, float) | {"segment": object, "kind": str}
    return pd.DataFrame(records, columns=_COLUMNS).astype(dtypes)


def _search(
    rows: SegmentRows, kind: str, space: Space, options: SearchOptions
) -> tuple[SegmentSearch, SegmentAccount]:
    table, (lowest, highest) = rows.tables[kind], rows.bounds(kind)
    grid = LevelGrid(space, table.codes, options.n_jobs, options.verbose)
    first, *others = possible_scales(table, lowest, highest)
    search = SegmentSearch(
        grid=grid,
        clusters=Clusters(grid),
        weighting=plain_weighting(table, grid),
        scale=first,
        is_share=lowest == 0 and highest <= 1,
        alpha=options.alpha / len(rows.tables),
        max_segments=options.max_segments,
    )
    return search, search_scales(search, others)


def find_segments(
    rows: SegmentRows, space: Space, options: SearchOptions, confidence: float
) -> Findings:
    """Search each kind of table at its share of α. Intervals pay the same price as p-values."""
    if not space.dimensions:
        return Findings(_as_table([]), detail="No column could be searched.")
    check_size(len(space.dimensions), space.max_depth, rows.layout.n_cells)
    n_kinds, found, detail = len(rows.tables), {}, ""
    parts: dict[Segment, dict[str, tuple[float, Estimate]]] = {}
    for kind in rows.tables:
        search, account = _search(rows, kind, space, options)
        found[kind] = Found(tuple(account.pvalues), account.fit.scale)
        detail = detail or _shortcoming(account)
        # The fit's many arrays are let go before the next ones are made.
        account = replace(account, fit=replace(account.fit))
        for place, (segment, pvalue) in enumerate(account.pvalues.items()):
            fit = _excess(found[kind], place, account.fit, search.weighting)
            estimate = _contribution(
                rows, kind, segment, fit, account, search.clusters, segment in parts
            )
            parts.setdefault(segment, {})[kind] = n_kinds * pvalue, estimate

    records: dict[Segment, dict[str, Any]] = {}
    for segment, by_kind in parts.items():
        pvalues, (estimate, *more) = zip(*by_kind.values(), strict=True)
        for other in more:
            estimate = estimate.widened(other.variances, other.freedom)
            estimate = estimate._replace(values=estimate.values + other.values)
        tail = (1 - confidence) / n_kinds * np.exp(-space.price(segment))
        margin, value = _margin(estimate, tail), float(estimate.values[0])
        records[segment] = _row(rows, segment, value) | {
            "segment": space.describe(segment),
            "low": value - margin,
            "high": value + margin,
            "pvalue": min(pvalues),
            "kind": " and ".join(by_kind),
        }
    order = sorted(records, key=lambda each: -abs(records[each]["contribution"]))
    order = order[: options.max_segments]
    return Findings(_as_table([records[each] for each in order]), tuple(order), found, detail)


def _margin(estimate: Estimate, tail: float) -> float:
    """Half the width of an interval that misses with a chance too small to subtract from 1."""
    return float(-stdtrit(estimate.freedom[0], tail / 2) * np.sqrt(estimate.variances[0]))


def contributions_on(rows: SegmentRows, space: Space, findings: Findings) -> Floats:
    """What the segments that were found add to the change in other rows."""
    values = dict.fromkeys(findings.segments, 0.0)
    counted: set[Segment] = set()
    for kind, found in (findings.found or {}).items():
        if not found.segments:
            continue
        table = rows.tables[kind]
        plain = plain_weighting(table, LevelGrid(space, table.codes))
        masks = [members(segment, table.codes) for segment in found.segments]
        whole = fit_changes(plain, found.scale, masks)
        for place, segment in enumerate(found.segments):
            if segment in values:
                excess = _excess(found, place, whole, plain).effects[-1]
                values[segment] += excess * _worth(rows, kind, segment, excess, segment in counted)
        counted |= set(found.segments)
    return np.array(list(values.values()))

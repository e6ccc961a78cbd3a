"""The pictures of an attribution's page: its waterfall, and how each main driver moved."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skshift.display._notation import Notation
from skshift.display._sketches import Bar, BarRow, Sketch, bar_sketch, curve_sketch
from skshift.display._steps import direction_words, waterfall_steps
from skshift.display._story import Story
from skshift.display._style import shorten
from skshift.display._wording import listing, remainder_text

#: The steps of the waterfall, and the levels in a driver's picture.
_MAX_STEPS, _MAX_LEVELS = 12, 6
_SAMPLES = ("old", "new")


def step_names(story: Story) -> pd.DataFrame:
    """The summary, with each node named for what its change means."""
    graph, names = story.attributor.graph_, []
    for node in story.summary.index:
        name = shorten(story.terms.name(node), 80)
        if node in graph.blocks and story.attributor.graph is None:
            name = f"mix of {listing([story.terms.name(c) for c in graph.members(node)], 2)}"
        elif story.is_volume(node):
            name = "number of rows" if story.attributor.per is None else f"volume of {name}"
        elif story.is_conditional(node):
            name += ", like for like"
        if story.is_entangled[node]:
            name += ", or what depends on it: the data cannot tell"
        names.append(name)
    return story.summary.set_axis(names)


def waterfall_sketch(story: Story) -> Sketch:
    notation, level = story.notation, story.attributor.confidence_level
    first, last = story.terms.samples(story.attributor)
    old, new = notation.levels(story.old, story.new, story.margin)
    rows, at = [BarRow(first, old, [Bar(story.old, story.old, "level")], True)], story.old
    for step in waterfall_steps(step_names(story), _MAX_STEPS, notation, level).to_dict("records"):
        kind = "noise" if step["is_noise"] else "up" if step["attribution"] > 0 else "down"
        bars = [Bar(at, at + step["attribution"], kind + " extrapolated" * step["extrapolated"])]
        bars.append(Bar(at + step["low"], at + step["high"], "interval"))
        rows.append(BarRow(step["node"], step["note"], bars))
        at += step["attribution"]
    left = remainder_text(story.unexplained, story.change, story.margin, notation)
    if left[0] in "+−":
        rows.append(BarRow("not accounted for", left, [Bar(at, story.new, "noise")]))
    rows.append(BarRow(last, new, [Bar(story.new, story.new, "level")], True))
    used = {k for row in rows for bar in row.bars if bar.end == bar.end for k in bar.kind.split()}
    legend = dict(zip(("up", "down"), direction_words(story.better, story.as_groups), strict=True))
    legend |= {"extrapolated": "extrapolated", "interval": f"{100 * level:g}% interval"}
    return bar_sketch(rows, {kind: text for kind, text in legend.items() if kind in used})


def _pair(story: Story, name: str, old: float, new: float, notation: Notation) -> BarRow:
    coarsest = max(abs(new - old) / 3, abs(old) / 100)  # a bar shows no finer difference
    note = (" vs " if story.as_groups else " → ").join(notation.levels(old, new, coarsest))
    return BarRow(name, note, [Bar(0, old, "old"), Bar(0, new, "new")])


def _ends(of_dates: bool) -> Any:
    if of_dates:
        return lambda *ends: tuple(f"{pd.Timestamp(end, unit='s'):%Y-%m-%d}" for end in ends)
    return Notation().levels


def driver_sketch(story: Story, node: Hashable, movement: Any) -> Sketch:
    """The old and the new sample's volume, shares, distribution, or means along a cause."""
    terms, attributor = story.terms, story.attributor
    legend = dict(zip(_SAMPLES, terms.samples(attributor), strict=True))
    if story.is_volume(node):
        name = "Rows" if attributor.per is None else terms.name(node)
        old, new = story.samples["volume"]
        return bar_sketch([_pair(story, "", old, new, Notation())], legend, name, "small")
    table, name = movement.table, shorten(terms.name(movement.column), 80)
    if movement.measure == "missing":
        row = _pair(story, "missing", movement.old, movement.new, Notation(is_share=True))
        return bar_sketch([row], legend, f"Gaps in {name}", "small")
    figure, notation = "share", Notation(is_share=True)
    units = "rows" if attributor.per is None else terms.name(attributor.per)
    title = f"{name}{', like for like' * movement.like_for_like}: share of {units}"
    if movement.parent is not None:
        figure, title = "mean", f"Share of {terms.name(movement.level)} in {name}"
        if movement.measure != "share":
            is_target = node == attributor.target_
            notation, title = story.target_notation if is_target else Notation(), f"Average {name}"
            title += f" per {terms.name(attributor.per)}" * (
                is_target and attributor.per is not None
            )
        title += f", by {shorten(terms.name(movement.parent), 80)}"
    if "level" in table:
        both = table.pivot_table(figure, "level", "sample", sort=False).reindex(columns=_SAMPLES)
        if movement.parent is None and len(both) > _MAX_LEVELS:
            both = both.loc[(both["new"] - both["old"]).abs().nlargest(_MAX_LEVELS).index]
        rows = [
            _pair(story, shorten(terms.name(level), 60), old, new, notation)
            for level, old, new in both.head(_MAX_LEVELS).itertuples()
        ]
        return bar_sketch(rows, legend, title, "small")
    at = table["at"] if "at" in table else table["left"] + (table["right"] - table["left"]) / 2
    of_dates = at.dtype.kind == "M"
    x = np.array([each.timestamp() for each in at]) if of_dates else at.to_numpy(float)
    curves = {
        sample: (x[rows], table[figure].to_numpy(float)[rows])
        for sample in _SAMPLES
        if (rows := (table["sample"] == sample).to_numpy()).any()
    }
    across = shorten(
        terms.name(movement.column if movement.parent is None else movement.parent), 30
    )
    write_y = None if movement.parent is None else notation.levels
    return curve_sketch(curves, legend, title, across, _ends(of_dates), write_y)

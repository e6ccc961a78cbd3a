"""An attribution's opening: what moved, what drove it, where, and what could not be told."""

import math
import re
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from skshift.display._base import by_features
from skshift.display._notation import Notation
from skshift.display._story import Story
from skshift.display._wording import listing

#: The drivers that get a clause and a picture.
MAX_DRIVERS = 3
#: An unexplained part is worth a sentence above this share of the change.
_NOTABLE_SHARE = 0.1
#: What a model's readers call each account of a change.
_DIAGNOSES = {
    "spoiled measurement": "a data fault",
    "shifted population": "covariate shift",
    "changed rule": "concept drift",
    "changed model": "a changed model",
}
_PERCENT, _PLAIN = Notation(is_share=True), Notation()


def main_drivers(story: Story) -> list[Hashable]:
    return story.summary.index[story.is_clear][:MAX_DRIVERS].tolist()


def _compared(summary: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that were no candidates, such as identifiers and logged predictions."""
    return summary[~summary["detail"].str.startswith(("set aside", "taken to come"))]


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _moved(story: Story, old: Any, new: Any, notation: Notation) -> str:
    """Such as "rose from 40% to 52%", or between groups "is 52% against 40%"."""
    if isinstance(old, pd.Timestamp):
        return f"moved from {old:%Y-%m-%d} to {new:%Y-%m-%d}"
    before, after = notation.levels(old, new)
    if story.as_groups:
        return f"is {after} against {before}"
    if before == after:
        return f"stayed near {after} but changed in other ways"
    return f"{'rose' if new > old else 'fell'} from {before} to {after}"


def what_moved(story: Story) -> str:
    first, second = story.terms.samples(story.attributor, quoted=True)
    margin = min(story.margin, 3 * abs(story.change))  # so that the change keeps one digit
    old, new = story.notation.levels(story.old, story.new, margin)
    size = story.notation.change(abs(story.change), margin, signed=False)
    rose = story.change > 0
    if story.change == 0:
        verb = "is" if story.as_groups else "stayed at"
        return f"The {story.name} {verb} {old} in both {first} and {second}."
    if story.as_groups:
        text = f"is {size} {'higher' if rose else 'lower'} for {second} than for {first}"
        text += f" ({new} against {old})"
    else:
        text = f"{'rose' if rose else 'fell'} by {size}, from {old} in {first} to {new} in {second}"
    if not math.isnan(story.margin):
        level = f"{100 * story.attributor.confidence_level:g}% interval"
        verdict = "within noise" if story.is_within_noise else "more than noise"
        text += f", which is {verdict} ({level} {story.notation.span(*story.interval)})"
    if story.better and not story.is_within_noise:
        text += f": the model {'does' if story.as_groups else 'got'} "
        text += "better" if story.better * story.change > 0 else "worse"
    lead = (
        "By an estimate, since new outcomes are missing, the"
        if story.attributor.is_estimate_
        else "The"
    )
    return f"{lead} {story.name} {text}."


def diagnosis(story: Story, node: Hashable) -> str:
    """What a change in this node is, for a model."""
    row = story.summary.loc[[node]].iloc[0]
    named = [words for account, words in _DIAGNOSES.items() if row["detail"].startswith(account)]
    if named:
        return named[0]
    if row["kind"] == "missingness":
        return "a data fault"
    return "concept drift" if node == story.attributor.target_ else "covariate shift"


def how_it_moved(story: Story, node: Hashable, movement: Any) -> str:
    """A driver's own change. Where it has causes, that is among rows with the same ones."""
    terms, attributor = story.terms, story.attributor
    if story.is_volume(node):
        subject = "number of rows" if attributor.per is None else f"volume of {terms.quoted(node)}"
        old, new = story.samples["volume"]
        return f"the {subject} {_moved(story, old, new, _PLAIN)}"
    column, is_target = terms.quoted(movement.column), node == attributor.target_
    if is_target and attributor.per is not None:
        column += f" per {terms.quoted(attributor.per)}"
    if is_target and story.better and movement.measure != "missing":
        return f"the same inputs now go with other values of {column}"
    level = "missing values" if movement.level is None else terms.quoted(movement.level)
    subject, notation = {
        "share": (f"the share of {level} in {column}", _PERCENT),
        "missing": (f"the share of missing values in {column}", _PERCENT),
        "spread": (f"the spread of {column}", story.target_notation if is_target else _PLAIN),
        "mean": (f"the average {column}", story.target_notation if is_target else _PLAIN),
    }[movement.measure]
    if math.isnan(movement.old if isinstance(movement.old, float) else 0):
        return f"{column} changed"
    text = f"{subject} {_moved(story, movement.old, movement.new, notation)}"
    verb = "differs" if story.as_groups else "changed"
    if len(attributor.graph_.members(node)) > 1:
        text = f"the mix of {_block_name(story, node)} {verb} (most of all, {text})"
    elif movement.measure == "share" and not is_target and movement.table["level"].nunique() > 2:
        text = f"the mix of {column} {verb} (most of all, {text.replace(f' in {column}', '', 1)})"
    return f"like for like, {text}" if movement.like_for_like else text


def _block_name(story: Story, node: Hashable) -> str:
    return "the other columns" if story.attributor.graph is None else story.terms.quoted(node)


def _effect(story: Story, row: Mapping[Any, Any]) -> str:
    value = row["attribution"]
    size = story.notation.change(abs(value), (row["high"] - row["low"]) / 2, signed=False)
    if story.better:
        return f"made the model {'better' if story.better * value > 0 else 'worse'} by {size}"
    if story.as_groups:
        return f"{'accounts for' if value * story.change >= 0 else 'narrows the gap by'} {size}"
    return f"{'added' if value > 0 else 'took off'} {size}"


def _driver(story: Story, node: Hashable, movement: Any) -> str:
    row, attributor = story.summary.loc[[node]].to_dict("records")[0], story.attributor
    text, is_unknown = how_it_moved(story, node, movement), story.is_entangled[node]
    is_own_mean = node == attributor.target_ and attributor.statistic_.name.split()[0] in (
        "mean",
        "share",
    )
    cause = re.search(r"(spoiled measurement|changed rule): ([^;]+)", row["detail"])
    how = f" ({story.terms.reworded(cause[2])})" if cause else ""
    text += how
    if cause and cause[1] == "spoiled measurement":
        return f"a data fault in {story.terms.quoted(node)}{how} {_effect(story, row)}"
    if story.better:
        text = f"{diagnosis(story, node)}, in that {text}"
    elif is_own_mean and movement.measure != "missing" and story.is_conditional(node):
        # The attribution is this very difference, and a second estimate would only confuse.
        size = story.notation.change(
            abs(row["attribution"]), (row["high"] - row["low"]) / 2, signed=False
        )
        subject, rose = (
            re.sub("^share", "the share", story.name.removeprefix("mean of ")),
            row["attribution"] > 0,
        )
        if story.as_groups:
            return f"like for like, {subject} is {size} {'higher' if rose else 'lower'}"
        return f"like for like, {subject} {'rose' if rose else 'fell'} by {size}"
    return text if is_unknown else f"{text}, which {_effect(story, row)}"


def what_drove_it(story: Story, movements: Mapping[Hashable, Any]) -> str:
    drivers, summary = main_drivers(story), story.summary
    if not drivers:
        if (_compared(summary)["status"] == "untestable").any():
            return "The data cannot say what drove it."
        return "No driver stands out from noise."
    clauses = [_driver(story, node, movements.get(node)) for node in drivers]
    smaller, noise = summary[story.is_clear].iloc[len(drivers) :], summary[~story.is_clear]
    if len(smaller):
        total = story.notation.change(smaller["attribution"].sum(), story.margin)
        names = listing([story.terms.quoted(node) for node in smaller.index], 3)
        clauses.append(f"{names} {'come' if len(smaller) > 1 else 'comes'} to {total}")
    if (noise["attribution"] != 0).any() and noise["low"].notna().any():
        clauses.append("the rest is within noise")
    text = "; ".join(clauses)
    return f"Yet {text}." if story.is_within_noise else f"{_capitalised(text)}."


def open_questions(story: Story) -> list[str]:
    """What the answer could not tell, and why, the weightiest first."""
    summary, questions = _compared(story.summary), []

    def names(rows: pd.DataFrame) -> str:
        return listing([story.terms.quoted(node) for node in rows.index])

    def by_reason(marker: str, rows: pd.DataFrame) -> Any:
        reasons = rows["detail"].str.partition(marker)[2] if marker else rows["detail"]
        reasons = reasons.map(lambda reason: story.terms.reworded(reason.partition("; ")[0]))
        return rows[reasons != ""].groupby(reasons, sort=False) if len(rows) else ()

    if story.attributor.is_estimate_:
        target = story.terms.quoted(story.attributor.target_)
        questions.append(f"Whether the rule for {target} changed: that was assumed not to be so.")
    ranges = (
        summary["max"] - summary["min"] if by_features(story.attributor) else 0 * summary["low"]
    )
    if len(open_ := summary[ranges > story.margin]):
        questions.append(
            f"How much is due to {names(open_)} cannot be told: several accounts fit alike."
        )
    for reason, rows in by_reason("no interval: ", summary):
        what = "Whether any of this is noise"
        what = f"How much is due to {names(rows)}" if story.is_entangled[rows.index].any() else what
        questions.append(f"{what} cannot be told: {reason}.")
    questions += [
        f"The figures for {names(rows)} rest on extrapolation: {reason}."
        for reason, rows in by_reason("extrapolated: ", summary)
    ]
    if abs(story.unexplained) > _NOTABLE_SHARE * max(
        abs(story.change), summary["attribution"].abs().sum(), story.margin
    ):
        held = summary[summary["status"] == "invariant"]
        reason = "the graph may lack an edge, or a fit may be poor"
        reason = (
            f"it may lie in {names(held)}, assumed not to have changed" if len(held) else reason
        )
        questions.append(
            f"{story.notation.change(story.unexplained)} is not accounted for: {reason}."
        )
    marked = summary["detail"].str.contains("no interval: |extrapolated: ")
    questions += [
        f"Whether {names(rows)} changed cannot be told: {reason}."
        for reason, rows in by_reason("", summary[(summary["status"] == "untestable") & ~marked])
    ]
    if story.better and story.attributor.graph is None and len(summary) > 1:
        questions.append(
            "Which feature is at fault cannot be told, and a data fault can pass for concept "
            "drift, since no graph was given."
        )
    return questions


def opening(story: Story, movements: Mapping[Hashable, Any], where: str) -> list[str]:
    """``where`` is the sentence on segments, or empty."""
    sentences = [what_moved(story), what_drove_it(story, movements), where]
    return list(filter(None, [*sentences, *open_questions(story)[:1]]))

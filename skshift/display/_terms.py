"""The reader's names for columns, samples and the statistic."""

import calendar
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

import pandas as pd

from skshift._types import LabelsLike
from skshift.display._style import shorten

#: Words that place a sample in time, where they stand in its label or in the name of ``domain``.
_TIME_WORDS = """
    old new before after pre post last this previous prior current next past now today yesterday
    earlier later early late recent then first second base baseline reference ref train training
    test validation prod production live serving source target period phase sample domain time date
    day week month quarter year yr season era run spring summer autumn fall winter
"""
_CALENDAR = (*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr)
_OF_TIME = {*_TIME_WORDS.split(), *map(str.lower, _CALENDAR)}


def _speaks_of_time(text: object) -> bool:
    return not _OF_TIME.isdisjoint(re.findall("[a-z]+", str(text).lower()))


def are_groups(labels: tuple[Hashable, Hashable], domain: Hashable | None) -> bool:
    """Whether the samples seem to be two groups, and not a before and an after.

    Dates, counts, and text with a digit or a word of time are successive. Other text names groups,
    as does a flag, 0 and 1, in a column whose name does not speak of time.
    """
    if isinstance(labels[0], date | pd.Period) or _speaks_of_time(domain or ""):
        return False
    if isinstance(labels[0], str):
        return not any(_speaks_of_time(label) or re.search(r"\d", str(label)) for label in labels)
    return isinstance(domain, str) and set(labels) == {0, 1}


@dataclass(frozen=True)
class Wording:
    """``words`` replace names, and ``pair`` the names of the two samples."""

    words: Mapping[Any, str]
    pair: tuple[str, str] | None = None

    @classmethod
    def of(cls, labels: LabelsLike | None) -> "Wording":
        if labels is None or isinstance(labels, Mapping):
            return cls(labels or {})
        if isinstance(labels, str) or not isinstance(labels, Sequence) or len(labels) != 2:
            raise ValueError(
                "`labels` must map names to the reader's words, or be the names of the two "
                f"samples, but is {labels!r}."
            )
        return cls({}, (str(labels[0]), str(labels[1])))

    def name(self, node: Hashable) -> str:
        return str(self.words.get(node, node))

    def quoted(self, node: Hashable) -> str:
        """A name for a sentence. A column's own stands in quotes, and the reader's words do not."""
        text = shorten(self.name(node), 60)
        return text if node in self.words else f"“{text}”"

    def reworded(self, detail: str) -> str:
        """A reason that an estimator gave, with the reader's words for the columns in it."""
        names = {repr(name): str(words) for name, words in self.words.items()}
        pattern = "|".join(re.escape(name) for name in names if name[0] in "'\"")
        return re.sub(pattern, lambda found: names[found[0]], detail) if pattern else detail

    def renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        names = [self.words.get(node, node) for node in table.index]
        return table.set_axis(pd.Index(names, name=table.index.name, tupleize_cols=False))

    def samples(self, estimator: Any, quoted: bool = False) -> tuple[str, str]:
        """The names of the old and the new sample."""
        labels, domain = tuple(estimator.labels_), estimator.domain
        if self.pair is not None:
            return self.pair
        is_flag = set(labels) == {0, 1} and (domain is None or _speaks_of_time(domain))
        if labels == ("old", "new") or (is_flag and labels[0] not in self.words):
            return f"{'the ' * quoted}old sample", f"{'the ' * quoted}new sample"

        def name(label: Hashable) -> str:
            if label in self.words or isinstance(label, str):
                return self.quoted(label) if quoted else self.name(label)
            if domain is None or not isinstance(label, Real):
                return str(label).removesuffix(" 00:00:00")
            return f"{self.name(domain)}{' = ' if set(labels) == {0, 1} else ' '}{label}"

        return name(labels[0]), name(labels[1])

    def quantity(self, estimator: Any) -> str:
        """Name what an estimator explains, such as "mean of received"."""
        statistic, target = estimator.statistic_, shorten(self.name(estimator.target_), 60)
        name = statistic.name
        if hasattr(statistic, "scoring"):
            name = name.removeprefix("neg_").replace("roc_auc", "ROC AUC").replace("_", " ")
            return f"model's {name}"
        if name.startswith("share of "):
            return f"share of {self.name(statistic.value)} in {target}"
        if name.startswith("share above "):
            return f"share of {target}{name.removeprefix('share')}"
        if (per := getattr(estimator, "per", None)) is not None and name != "sum":
            target = f"{target} per {shorten(self.name(per), 60)}"
            return target if name == "mean" else f"{name} of {target}"
        return f"{name} of {target}"


def natural_sign(estimator: Any) -> int:
    """−1 for an error that scikit-learn negates, which a reader knows as a positive number."""
    statistic = estimator.statistic_
    return -1 if hasattr(statistic, "scoring") and statistic.name.startswith("neg_") else 1

"""From a table as it was read to the attributor's answer, with or without a graph and labels."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace

from skshift._accounts import ColumnParts, Explanations, explain_without_graph, listed
from skshift._attribution import (
    Answer,
    Question,
    Settings,
    answer,
    answer_by_features,
    ask,
    default_graph,
    with_estimate,
    with_set_aside,
)
from skshift._comparison import CHANGED, Detection, FitCache, Workers
from skshift._estimators._reading import Reading
from skshift._parallel import one_thread
from skshift._unlabelled import Unlabelled, estimate_without_labels, lacks_labels
from skshift.graph import CausalGraph
from skshift.statistics import Statistic


@dataclass(frozen=True, eq=False)
class Inquiry:
    """A question and its graph, the accounts ``found`` without one, and any ``unlabelled`` estimate.

    The ``reading`` has drawn outcomes in place of those that are still to come.
    """

    reading: Reading
    graph: CausalGraph
    question: Question
    found: Explanations | None
    unlabelled: Unlabelled | None

    @classmethod
    def of(
        cls,
        given: Reading,
        target: Hashable,
        statistic: Statistic,
        per: Hashable | None,
        by_features: bool,
        workers: Workers,
    ) -> "Inquiry":
        graph = given.graph or default_graph(target, list(given.study.columns))
        reading = given.about(target, graph, per)
        study, found, unlabelled = reading.study, None, None
        estimates = target in reading.rule.invariant and lacks_labels(
            study.columns[target], study.samples
        )
        question = None if estimates else ask(study, statistic, target, per)
        with one_thread():
            if by_features:
                parts = ColumnParts(
                    target, statistic.reads(list(study.columns)), statistic.logged, not estimates
                )
                found = explain_without_graph(reading.cache.using(workers), reading.rule, parts)
                graph = found.best.graph
            if question is None:
                unlabelled = estimate_without_labels(study, statistic, target, found and found.best)
                reading = reading.with_column(unlabelled.completed)
                question = replace(
                    ask(reading.study, statistic, target, per), estimated=unlabelled.value
                )
        return cls(reading, graph, question, found, unlabelled)

    @property
    def detection(self) -> Detection | None:
        return None if self.found is None else self.found.best.detection

    def answer(
        self, oriented: tuple[list[CausalGraph], bool], cache: FitCache, settings: Settings
    ) -> Answer:
        """Without a graph, any method but the default works on the graph that was found."""
        if self.found is not None and settings.method == "auto" and settings.interval != "bca":
            with one_thread():
                found = answer_by_features(self.question, self.found, cache, settings)
        else:
            found = answer(self.question, self.graph, oriented, self.reading.rule, cache, settings)
        found = found if self.unlabelled is None else with_estimate(found, self.unlabelled)
        return with_set_aside(found, self.reading.aside)

    def warn(self) -> None:
        """Of what a reader of the values alone would miss."""
        target = self.question.measure.columns[0]
        if self.found is not None:
            changed = self.found.best.detection.having(CHANGED)
            if leaks := tuple(name for name in self.found.leaks if name in changed):
                warnings.warn(
                    f"The change in {target!r} goes to {listed(leaks)}, from which it all but follows. "
                    "Leave out any column that was computed from the target.",
                    UserWarning,
                    stacklevel=4,
                )
        if self.unlabelled is not None and self.unlabelled.departure:
            warnings.warn(
                f"The new values of {target!r} contradict the old rule, or those that came first are "
                "not typical. The estimate leans on them. To attribute a changed rule, leave the "
                "target out of `invariant`.",
                UserWarning,
                stacklevel=4,
            )

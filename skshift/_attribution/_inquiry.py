"""From two samples to an answer, with or without a graph, and with or without the new outcomes."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

from skshift._accounts import ColumnParts, Explanations, explain_without_graph, listed
from skshift._attribution._answer import Answer, answer
from skshift._attribution._estimated import with_estimate
from skshift._attribution._features import answer_by_features, with_set_aside
from skshift._attribution._marks import warn_of_extrapolation
from skshift._attribution._question import Question, ask
from skshift._attribution._settings import Settings
from skshift._comparison import CHANGED, DecisionRule, Detection, FitCache
from skshift._data import Name, require_columns
from skshift._parallel import one_thread
from skshift._unlabelled import Unlabelled, estimate_without_labels, lacks_labels
from skshift.graph import CausalGraph
from skshift.statistics import Statistic


@dataclass(frozen=True, eq=False)
class Inquiry:
    """A question, its graph, the accounts ``found`` without one, and an ``unlabelled`` estimate.

    The study of the ``cache`` has drawn outcomes in place of those that are still to come.
    """

    cache: FitCache
    rule: DecisionRule
    graph: CausalGraph
    question: Question
    found: Explanations | None
    unlabelled: Unlabelled | None

    @classmethod
    def of(
        cls,
        cache: FitCache,
        rule: DecisionRule,
        graph: CausalGraph | None,
        statistic: Statistic,
        target: Name,
        per: Name | None = None,
    ) -> "Inquiry":
        """Without a ``graph``, one is sought."""
        study, found, unlabelled = cache.study, None, None
        if graph is None and study.samples.summary:
            raise ValueError(
                "graph='features' finds its order by tests, and a table with one row a segment has "
                "none. Give a graph, such as 'product -> revenue', or graph=None."
            )
        waits = target in rule.invariant and lacks_labels(study.columns[target], study.samples)
        question = None if waits else ask(study, statistic, target, per)
        with one_thread():
            if graph is None:
                reads = statistic.reads(list(study.columns))
                parts = ColumnParts(target, reads, statistic.logged, is_labelled=not waits)
                require_columns(parts.logged, study.columns, "ModelScore")
                found = explain_without_graph(cache, rule, parts)
                graph = found.best.graph
            if question is None:
                best = None if found is None else found.best
                unlabelled = estimate_without_labels(cache, statistic, target, best)
                study = replace(study, columns={**study.columns, target: unlabelled.completed})
                cache = FitCache(study, cache.workers)
                question = replace(ask(study, statistic, target, per), estimated=unlabelled.value)
        return cls(cache, rule, graph, question, found, unlabelled)

    @property
    def detection(self) -> Detection | None:
        return None if self.found is None else self.found.best.detection

    def answer(
        self,
        oriented: tuple[list[CausalGraph], bool],
        settings: Settings,
        aside: Mapping[Name, str],
    ) -> Answer:
        """Without a graph, any method but the default works on the one that was found."""
        if self.found is not None and settings.method == "auto" and settings.interval != "bca":
            with one_thread():
                found = answer_by_features(self.question, self.found, self.cache, settings)
        else:
            found = answer(self.question, self.graph, oriented, self.rule, self.cache, settings)
        found = found if self.unlabelled is None else with_estimate(found, self.unlabelled)
        return with_set_aside(found, aside)

    def warn(self, found: Answer) -> None:
        """Of what a reader of the values alone would miss."""
        warn_of_extrapolation(found.table, found.marks)
        target, texts = self.question.measure.columns[0], []
        if self.found is not None:
            changed = self.found.best.detection.having(CHANGED)
            if leaks := tuple(name for name in self.found.leaks if name in changed):
                texts.append(
                    f"The change in {target!r} goes to {listed(leaks)}, from which it all but "
                    "follows. Leave out any column that was computed from the target."
                )
        if self.unlabelled is not None and self.unlabelled.departure:
            texts.append(
                f"The new values of {target!r} contradict the old rule, or those that came first "
                "are not typical. The estimate leans on them. To attribute a changed rule, leave "
                "the target out of `invariant`."
            )
        for text in texts:
            warnings.warn(text, UserWarning, stacklevel=4)

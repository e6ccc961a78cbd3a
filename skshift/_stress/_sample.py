"""What a stress test keeps of its data, so that later questions need neither X nor the model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from skshift._scoring import Metric, Score
from skshift._stress._arguments import FitArguments
from skshift._stress._causes import StressGraph
from skshift._stress._features import FeatureTable
from skshift._stress._groups import ComparedGroups
from skshift._stress._models import Models
from skshift._stress._panel import Kind, ModelScores, Panel
from skshift._tilting import GridSettings, RowSource, SweepInputs


@dataclass(frozen=True, eq=False)
class StressSample:
    """Private copies of the rows, predictions and outcomes, with the settings at fit.

    The scores in ``inputs`` are those of the ``panel``.
    """

    table: FeatureTable
    data: FitArguments
    models: Models
    graph: StressGraph
    groups: ComparedGroups | None
    settings: GridSettings
    panel: Panel
    inputs: SweepInputs

    @classmethod
    def of(
        cls,
        explainer: Any,
        table: FeatureTable,
        data: FitArguments,
        models: Models,
        graph: StressGraph,
        groups: ComparedGroups | None,
        seed: int,
    ) -> "StressSample":
        """Express each output, and each metric, as a function of the rows' weights.

        Of the ``explainer``, only parameters are read.
        """
        base = data.base
        scores = _influences(models)
        if data.y is not None and models.first.responses is not None:
            metrics = _performances(models, [one.metrics for one in models.explained], data)
            scores = [{**first, **second} for first, second in zip(scores, metrics, strict=True)]
        panel = Panel.of(scores, models.names, groups, base)
        inputs = SweepInputs(
            base=base,
            scores=panel.scores,
            scopes=[entry.scope for entry in panel.entries],
            interval=explainer.interval,
            confidence_level=explainer.confidence_level,
            seed=seed,
            groups=data.clusters(),
            by=None if groups is None else groups.codes,
        )
        ranked = explainer.scale == "rank"
        settings = GridSettings(explainer.n_taus, explainer.tail, ranked, graph.causes)
        return cls(table, data, models, graph, groups, settings, panel, inputs)

    def _following(self, scores: Sequence[ModelScores]) -> "StressSample":
        panel = Panel.of(scores, self.models.names, self.groups, self.inputs.base)
        scopes = [entry.scope for entry in panel.entries]
        return replace(
            self, panel=panel, inputs=replace(self.inputs, scores=panel.scores, scopes=scopes)
        )

    def with_metrics(self, metrics: Sequence[Mapping[str, Metric]]) -> "StressSample":
        """Return the sample with these metrics, for each model, and no other score."""
        return self._following(_performances(self.models, metrics, self.data))

    def without_metrics(self) -> "StressSample":
        return self._following(_influences(self.models))

    def source(self, names: Iterable[Hashable], table: FeatureTable | None = None) -> RowSource:
        """Read these columns and their parents, of the fitted table or of one that extends it."""
        own = list(names)
        columns = (table or self.table).columns([*own, *self.graph.parents(own)])
        return RowSource(columns, self.inputs.base)


def _influences(models: Models) -> list[ModelScores]:
    kind: Kind = "influence"
    return [
        {(kind, label): score for label, score in zip(one.labels, one.scores(), strict=True)}
        for one in (explained.outputs for explained in models.explained)
    ]


def _performances(
    models: Models, metrics: Sequence[Mapping[str, Metric]], data: FitArguments
) -> list[ModelScores]:
    found: list[ModelScores] = []
    for explained, own in zip(models.explained, metrics, strict=True):
        if data.y is None or explained.responses is None:
            raise ValueError("Performance needs y, and an estimator or y_pred, to be given to fit.")
        scores: dict[tuple[Kind, Hashable], Score] = {}
        for name, metric in own.items():
            bound = metric.bind_sample(data.y, explained.responses, data.base, "these rows")
            scores["performance", name] = bound
        found.append(scores)
    return found

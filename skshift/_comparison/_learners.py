"""The user's choice of learners, checked and resolved for each column."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from skshift._boundary import is_estimator, unfitted_copy
from skshift._causal import Learners
from skshift._data import Column, require_columns
from skshift._learners import check_learner
from skshift.graph import CausalGraph


@dataclass(frozen=True)
class LearnerChoice:
    """The learners of all nodes, and those of the columns that have their own."""

    common: Learners = field(default_factory=Learners)
    special: Mapping[Hashable, Learners] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        regressor: Any,
        classifier: Any,
        mechanisms: Mapping[Hashable, Any] | None,
        graph: CausalGraph,
        columns: Mapping[Hashable, Column],
    ) -> "LearnerChoice":
        common = Learners(
            None if regressor is None else _checked(regressor, "`regressor`", "regressor"),
            None if classifier is None else _checked(classifier, "`classifier`", "classifier"),
        )
        special = {}
        require_columns(mechanisms or (), graph.columns, "`mechanisms`")
        for name, given in (mechanisms or {}).items():
            if (
                graph.edges
                and name in graph.nodes
                and not (graph.parents(name) or graph.neighbors(name))
            ):
                raise ValueError(
                    f"`mechanisms` names {name!r}, which has no parents to learn from: a root is "
                    "drawn from its own values."
                )
            special[name] = _own_learners(common, given, columns[name])
        return cls(common, special)

    def of(self, name: Hashable) -> Learners:
        return self.special.get(name, self.common)

    def is_users(self, name: Hashable) -> bool:
        """Whether the user gave a learner or a formula that may serve this column."""
        own = self.of(name)
        return any(each is not None for each in (own.regressor, own.classifier, own.formula))

    @property
    def all_default(self) -> bool:
        return self.common == Learners() and not self.special


def _checked(learner: Any, parameter: str, kind: str) -> Any:
    check_learner(learner, parameter, kind)
    return unfitted_copy(learner)


def _own_learners(common: Learners, given: Any, column: Column) -> Learners:
    parameter = f"`mechanisms[{column.name!r}]`"
    if not is_estimator(given):
        if not callable(given):
            raise ValueError(f"{parameter} must be a learner or a function, but is {given!r}.")
        return replace(common, formula=given)
    if column.is_categorical:
        return replace(common, classifier=_checked(given, parameter, "classifier"))
    if not is_classifier(given):
        return replace(common, regressor=_checked(given, parameter, "regressor"))
    if len(np.unique(column.values[~column.missing])) > 2:
        raise ValueError(
            f"{parameter} is a classifier, but the column holds numbers. Pass a regressor, or "
            "name the column in `categorical`."
        )
    return replace(common, classifier=_checked(given, parameter, "classifier"))

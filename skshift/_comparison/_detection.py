"""Each node's test, and the decisions that follow after correction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skshift._comparison._study import Factorisation, Study
from skshift._data import Name, Names
from skshift._independence import Finding, adjust_pvalues, compare_linear_fits, compare_mechanism
from skshift._learners import Formula
from skshift._overlap import AMPLE_AREA
from skshift._parallel import run_tasks

CHANGED, NOT_DETECTED, UNTESTABLE, INVARIANT = "changed", "not_detected", "untestable", "invariant"

_DECISIVE = 1e-6


def _test_column(study: Study, test: Any, name: Name, given: Names) -> Finding:
    child, parents = study.columns[name], [study.columns[parent] for parent in given]
    function, expected = study.learners.of(name).formula, None
    if function is not None and parents:
        expected = Formula(function, child, parents).predict([parent.values for parent in parents])
    return compare_mechanism(
        child, parents, study.samples, test=test, seed=study.seed, expected=expected
    )


def _test_node(study: Study, test: Any, node: Factorisation) -> Finding:
    """Test a column; or a block's columns, each alone and each given those before it."""
    if len(node.members) == 1:
        return _test_column(study, test, node.members[0], node.given)
    found = [(name, _test_column(study, test, name, node.given)) for name in node.members]
    n_tests = 2 * len(node.members) - 1
    if not any(finding.pvalue * n_tests < _DECISIVE for _, finding in found):
        found += [
            (name, _test_column(study, test, name, given)) for name, given in node.chain()[1:]
        ]
    tested = [(name, finding) for name, finding in found if finding.testable]
    if not tested:
        return found[0][1]
    name, clearest = min(tested, key=lambda pair: pair[1].pvalue)
    detail = f"clearest in {name!r}" + (f": {clearest.detail}" if clearest.detail else "")
    pvalue = min(1.0, n_tests * clearest.pvalue)
    exact = all(finding.exact for _, finding in found)
    return replace(clearest, pvalue=pvalue, overlap=found[0][1].overlap, detail=detail, exact=exact)


class Tests:
    """The tests of one study. Each is run once, however many graphs ask for it."""

    def __init__(
        self,
        study: Study,
        test: Any,
        alpha: float,
        correction: str | None,
        invariant: Collection[Name],
    ) -> None:
        self._study, self._test, self._invariant = study, test, invariant
        self._alpha, self._correction = alpha, correction
        self._findings: dict[Factorisation, Finding] = {}
        self._linear: dict[Factorisation, float] = {}

    def run(
        self, nodes: Mapping[Name, Sequence[Factorisation]], n_jobs: int | None, verbose: bool
    ) -> dict[Name, Factorisation]:
        """Test each node under each of its possible sets of parents.

        Return, for each, the set with the least evidence of change: a node counts as changed only
        if it did however the graph is oriented.
        """
        wanted = (
            way for node, ways in nodes.items() if node not in self._invariant for way in ways
        )
        absent = [way for way in dict.fromkeys(wanted) if way not in self._findings]
        if absent:
            found = run_tasks(
                _test_node,
                [(way,) for way in absent],
                shared=(self._study, self._test),
                n_jobs=n_jobs,
                verbose=verbose,
                description="Testing mechanisms",
                small=self._test == "residual" and self._study.is_small(len(absent)),
            )
            self._findings.update(zip(absent, found, strict=True))

        def doubt(way: Factorisation) -> float:
            finding = self._findings.get(way)
            return finding.pvalue if finding and finding.testable else self._alpha

        return {node: max(ways, key=doubt) for node, ways in nodes.items()}

    def table(self, nodes: Mapping[Name, Factorisation]) -> pd.DataFrame:
        """The decision on each node, which ``run`` has tested."""
        untested = Finding(np.nan, False, np.nan, None, "")
        found = [untested if n in self._invariant else self._findings[w] for n, w in nodes.items()]
        pvalues = np.array([finding.pvalue for finding in found], dtype=float)
        adjusted = adjust_pvalues(pvalues, self._correction)
        changed = adjusted <= self._alpha
        status = np.select(
            [[f is untested for f in found], [not f.testable for f in found], changed],
            [INVARIANT, UNTESTABLE, CHANGED],
            NOT_DETECTED,
        )
        columns = {
            "status": status,
            "pvalue": pvalues,
            "adjusted_pvalue": adjusted,
            "kind": [f.kind if flag else None for f, flag in zip(found, changed, strict=True)],
            "overlap": [finding.overlap for finding in found],
            "detail": [
                "" if state == NOT_DETECTED else finding.detail
                for finding, state in zip(found, status, strict=True)
            ],
        }
        return pd.DataFrame(columns, index=pd.Index(list(nodes), name="node", tupleize_cols=False))

    def overlap(self, node: Factorisation) -> float:
        return self._findings[node].overlap

    def lacks_overlap(self, node: Factorisation) -> bool:
        """Whether the parents, and not a mere shortage of rows, keep a node from being tested."""
        return bool(node.given) and self.overlap(node) < AMPLE_AREA

    def is_exact(self, node: Factorisation) -> bool:
        return self._findings[node].exact

    def compare_linearly(self, nodes: Mapping[Name, Factorisation]) -> dict[Name, bool]:
        """Of untestable nodes, those linear in both samples, and whether the two fits differ."""
        columns = self._study.columns
        for way in nodes.values():
            if way not in self._linear:
                child, parents = columns[way.members[0]], [columns[name] for name in way.given]
                alone = len(way.members) == 1
                self._linear[way] = (
                    compare_linear_fits(child, parents, self._study.samples) if alone else np.nan
                )
        pvalues = np.array([self._linear[way] for way in nodes.values()], dtype=float)
        adjusted = zip(nodes, adjust_pvalues(pvalues, self._correction), strict=True)
        return {node: bool(p <= self._alpha) for node, p in adjusted if not np.isnan(p)}

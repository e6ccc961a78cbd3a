"""Each node's test, and the decisions that follow after correction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skshift._comparison._cache import FitCache
from skshift._comparison._study import Factorisation, Study
from skshift._comparison._summaries import NO_CHANCE
from skshift._data import Name, Names
from skshift._independence import Finding, adjust_pvalues, compare_linear_fits, compare_mechanism
from skshift._learners import Formula
from skshift._numerics import INDEPENDENT, Dependence, in_blocks
from skshift._overlap import AMPLE_AREA
from skshift._types import TestLike

#: A node's statuses.
CHANGED, NOT_DETECTED, UNTESTABLE, INVARIANT = "changed", "not_detected", "untestable", "invariant"
#: Once one column of a block is this clear, the tests of its chain are skipped. That saves time,
#: and can only raise a p-value that is far below any usual level.
_DECISIVE = 1e-6


@dataclass(frozen=True)
class DecisionRule:
    """The estimators' parameters of these names."""

    test: TestLike
    alpha: float
    correction: str | None
    invariant: Collection[Name]


@dataclass(frozen=True, eq=False)
class Detection:
    """The decision on each node, and the parents and the finding that it rests on.

    ``table`` has one row a node. An invariant node has no finding.
    """

    rule: DecisionRule
    nodes: Mapping[Name, Factorisation]
    findings: Mapping[Name, Finding]
    table: pd.DataFrame

    def status(self, node: Name) -> str:
        return self.table["status"][node]

    def having(self, status: str) -> dict[Name, Factorisation]:
        statuses = zip(self.nodes.items(), self.table["status"], strict=True)
        return dict(item for item, own in statuses if own == status)

    def dependence(self, node: Name) -> Dependence:
        return self.findings[node].dependence if node in self.findings else INDEPENDENT

    def depends_in_time(self, nodes: Iterable[Name]) -> bool:
        return any(self.dependence(node).in_time for node in nodes)

    def is_exact(self, node: Name) -> bool:
        """Whether one formula of the parents gives the node in every row of both samples."""
        return node in self.findings and self.findings[node].exact

    def lacks_overlap(self, node: Name) -> bool:
        """Whether the parents, and not a mere shortage of rows, keep a node from being tested."""
        finding = self.findings.get(node)
        if finding is None or finding.testable or not self.nodes[node].given:
            return False
        return finding.overlap < AMPLE_AREA


def _test_column(study: Study, test: TestLike, name: Name, given: Names) -> Finding:
    child, parents = study.columns[name], [study.columns[parent] for parent in given]
    function, expected = study.learners.of(name).formula, None
    if function is not None and parents:
        expected = Formula(function, child, parents).predict([parent.values for parent in parents])
    samples = study.samples
    if samples.order is not None and samples.order.times.column == name:
        samples = replace(samples, order=None)  # time itself is in order by definition
    return compare_mechanism(child, parents, samples, test=test, seed=study.seed, expected=expected)


def _test_node(study: Study, node: Factorisation, test: TestLike) -> Finding:
    """Test a column; or a block's columns, each alone and each given those before it.

    A block of m columns has 2m − 1 tests, and its p-value is Bonferroni's.
    """
    if study.samples.summary:
        return Finding(np.nan, False, np.nan, None, NO_CHANCE)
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
    dependence = max((each.dependence for _, each in found), key=lambda d: (d.in_time, d.inflation))
    return Finding(pvalue, True, found[0][1].overlap, clearest.kind, detail, exact, dependence)


def _decisions(
    nodes: Sequence[Name], findings: Mapping[Name, Finding], rule: DecisionRule
) -> pd.DataFrame:
    untested = Finding(np.nan, False, np.nan, None, "")
    found = [findings.get(node, untested) for node in nodes]
    pvalues = np.array([finding.pvalue for finding in found], dtype=float)
    adjusted = adjust_pvalues(pvalues, rule.correction)
    changed = adjusted <= rule.alpha
    status = np.select(
        list(
            np.array(
                [[f is untested for f in found], [not f.testable for f in found], changed], bool
            )
        ),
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
    return pd.DataFrame(columns, index=pd.Index(nodes, name="node", tupleize_cols=False))


def detect_changes(
    cache: FitCache, candidates: Mapping[Name, Sequence[Factorisation]], rule: DecisionRule
) -> Detection:
    """Test each node under each of its possible sets of parents, and correct for the nodes.

    The set with the least evidence decides, so a node counts as changed only if it did however the
    graph is oriented. That is an intersection-union test, which needs no further correction.
    """
    tested = [node for node in candidates if node not in rule.invariant]
    wanted = [each for node in tested for each in candidates[node]]
    results = cache.with_folds(in_time=False).compute(
        _test_node,
        [(each,) for each in wanted],
        "Testing mechanisms",
        further=lambda _: (rule.test,),
        is_light=rule.test == "residual",
    )
    found = dict(zip(wanted, results, strict=True))

    def pvalue(factorisation: Factorisation) -> float:
        """An untestable set of parents outweighs evidence of change, and nothing else."""
        finding = found.get(factorisation)
        return finding.pvalue if finding and finding.testable else rule.alpha

    nodes = {node: max(options, key=pvalue) for node, options in candidates.items()}
    findings = {node: found[nodes[node]] for node in tested}
    return Detection(rule, nodes, findings, _decisions(list(nodes), findings, rule))


def _linear_pvalue(study: Study, node: Factorisation, dependence: Dependence) -> float:
    if len(node.members) > 1:
        return np.nan
    child, parents = study.columns[node.members[0]], [study.columns[name] for name in node.given]
    return compare_linear_fits(child, parents, in_blocks(study.samples, dependence))


def compare_linearly(
    cache: FitCache, detection: Detection, nodes: Sequence[Name]
) -> dict[Name, bool]:
    """Of untestable nodes, those that are linear in both samples, and whether their fits differ."""
    keys = [(detection.nodes[node], detection.dependence(node)) for node in nodes]
    pvalues = cache.compute(_linear_pvalue, keys, None)
    adjusted = adjust_pvalues(np.array(pvalues, dtype=float), detection.rule.correction)
    return {
        node: bool(pvalue <= detection.rule.alpha)
        for node, pvalue in zip(nodes, adjusted, strict=True)
        if not np.isnan(pvalue)
    }

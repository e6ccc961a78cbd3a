"""Testing a graph against data, and finding the edges that would mend it."""

from collections.abc import Hashable, Sequence
from itertools import groupby, islice
from typing import Literal, TypedDict

import numpy as np
import pandas as pd

from skshift._data import Floats, as_frame
from skshift._independence import adjust_pvalues
from skshift._parallel import run_tasks, spawn_seeds
from skshift._parameters import check_fraction
from skshift._types import ColumnLike, NamesLike, SeedLike, TableLike
from skshift.discovery._implied import Claim, claims_between, implied_claims, is_linked
from skshift.discovery._tests import EdgeTests, read_tests
from skshift.graph import CausalGraph, Edge, GraphLike, read_graph

#: Other missing edges that are tried as the explanation of a finding. Each costs a test. With
#: fewer, the wrong edge is named more often (benchmarks.discovery, check).
_RIVALS = 5
#: The share of each test's level that is spent on dependences that cancel over all the rows. Any
#: share keeps the level, and more takes power from the others (the same benchmark).
_LOCAL_SHARE = 0.1
#: P-values under this are too small to compare, and are ranked again on one row in this many. Both
#: change only the order of the findings, and so which of two rival edges is named.
_UNDERFLOW, _THINNING = 1e-300, 3


class _JobOptions(TypedDict):
    n_jobs: int | None
    verbose: bool


def check_graph(
    graph: GraphLike,
    X: TableLike,
    y: ColumnLike | None = None,
    *,
    domain: Hashable | None = None,
    reference: Hashable | None = None,
    categorical: NamesLike | None = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    counts: ColumnLike | None = None,
    time: Hashable | None = "auto",
    test: Literal["residual", "kci"] = "residual",
    alpha: float = 0.05,
    correction: Literal["holm", "fdr_bh", "fdr_by"] | None = "holm",
    n_jobs: int | None = None,
    random_state: SeedLike = 0,
    verbose: bool = False,
) -> pd.DataFrame:
    """List the independences that a graph implies and the data reject.

    Each pair of nodes without an edge is tested, given the parents of both. An empty table does
    not prove the graph: a needless edge implies nothing to test, and a reversed one often implies
    the same independences.

    Parameters
    ----------
    graph : str, pairs, DataFrame, networkx.DiGraph or CausalGraph
        The graph to check. It may have blocks and undirected edges.
    X : DataFrame or array
        The data. Columns outside the graph are read only for the rows' order in time.
    y : array-like, default=None
        Each row's sample label, if `X` stacks two samples. Every test is then also given the
        label, so a changed mechanism is no finding.
    domain, reference, categorical, sample_weight, groups, counts, time, test
        As for :func:`learn_graph`.
    alpha : float, default=0.05
        The level after correction: with ``"holm"``, the chance of any finding on a true graph.
    correction : {"holm", "fdr_bh", "fdr_by", None}, default="holm"
        The correction for the number of tests.
    n_jobs, random_state, verbose
        As for :func:`learn_graph`.

    Returns
    -------
    DataFrame
        One row for each rejected independence, strongest first. The columns ``first`` and
        ``second`` are dependent although those in ``given`` are held fixed, with ``pvalue`` and
        ``adjusted_pvalue``. ``edge`` is the (cause, effect) pair of nodes that would mend it, and
        can be the same for several rows; ``directed`` is false if its direction is open.
        ``attrs["n_tests"]`` counts the independences tested, and ``attrs["time"]`` says which order
        in time they allowed for.

    See Also
    --------
    learn_graph : Learn a graph from data.

    References
    ----------
    The independences tested are the basis set of Shipley (2000), and the default correction is that
    of Holm (1979).

    - B. Shipley (2000). A new inferential test for path models based on directed acyclic graphs.
      *Structural Equation Modeling* 7(2).
    - S. Holm (1979). A simple sequentially rejective multiple test procedure. *Scandinavian Journal
      of Statistics* 6(2).

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from skshift.discovery import check_graph
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=["a", "b", "c"])
    >>> X["b"] += X["a"]
    >>> X["c"] += X["a"] + X["b"]
    >>> check_graph("a -> b -> c", X)[["first", "second", "given", "edge"]]
      first second given    edge
    0     a      c  (b,)  (a, c)
    """
    check_fraction("alpha", alpha)
    adjust_pvalues(np.empty(0), correction)  # refuses an unknown correction before the tests run
    frame = as_frame(X)
    graph = read_graph(graph, [name for name in frame.columns if domain is None or name != domain])
    tests, times = read_tests(
        frame,
        graph.columns,
        y,
        domain=domain,
        reference=reference,
        categorical=categorical,
        sample_weight=sample_weight,
        groups=groups,
        counts=counts,
        time=time,
        test=test,
        seed=spawn_seeds(random_state, 1)[0],
        has_graph=True,
    )
    tests.warn_if_few_rows(stacklevel=3)
    dispatch: _JobOptions = {"n_jobs": n_jobs, "verbose": verbose}
    claims = implied_claims(graph)
    pvalues = _test_claims(tests, claims, dispatch)
    adjusted = adjust_pvalues(pvalues, correction)
    rejected = np.flatnonzero(adjusted <= alpha)
    order = _rank(tests, [claims[i] for i in rejected], pvalues[rejected], dispatch)
    rejected = rejected[order]
    findings = [claims[i] for i in rejected]
    # Whatever is no stronger than the strongest dependence that passed counts as mended.
    level = max(alpha / max(len(claims), 1), pvalues[rejected].max(initial=0))
    mends = _find_mends(tests, graph, findings, level, dispatch)
    table = pd.DataFrame([claim[:3] for claim in findings], columns=["first", "second", "given"])
    table["pvalue"], table["adjusted_pvalue"] = pvalues[rejected], adjusted[rejected]
    table["edge"] = pd.Series([edge for edge, _ in mends], dtype=object)
    table["directed"] = np.array([directed for _, directed in mends], dtype=bool)
    table.attrs.update(n_tests=len(claims), time=times.description)
    return table


def _pvalue(tests: EdgeTests, claim: Claim, also: Sequence[Hashable] = ()) -> float:
    """min(overall / (1 − s), local / s): Bonferroni's test, with the share s for the local one."""
    question = claim.first, claim.second, tuple(dict.fromkeys((*claim.given, *also)))
    overall, local = tests.pvalue(*question), tests.local_pvalue(*question)
    return min(1.0, overall / (1 - _LOCAL_SHARE), local / _LOCAL_SHARE)


def _pvalues(tests: EdgeTests, claims: Sequence[Claim]) -> list[float]:
    return [_pvalue(tests, claim) for claim in claims]


def _test_claims(tests: EdgeTests, claims: Sequence[Claim], dispatch: _JobOptions) -> Floats:
    batches = [(list(batch),) for _, batch in groupby(claims, key=lambda claim: claim.first)]
    found = run_tasks(_pvalues, batches, shared=(tests,), description="Independences", **dispatch)
    return np.array([pvalue for batch in found for pvalue in batch], dtype=float)


def _rank(
    tests: EdgeTests, claims: list[Claim], pvalues: Floats, dispatch: _JobOptions
) -> list[int]:
    """Order by p-value; those too small for a float are compared on fewer rows."""
    order = np.argsort(pvalues, kind="stable").tolist()
    tied = order[: np.count_nonzero(pvalues < _UNDERFLOW)]
    if len(tied) > 1:
        fewer, again = tests.thinned(1 / _THINNING), [claims[i] for i in tied]
        ranks = _rank(fewer, again, _test_claims(fewer, again, dispatch), dispatch)
        order[: len(tied)] = [tied[rank] for rank in ranks]
    return order


def _find_mends(
    tests: EdgeTests,
    graph: CausalGraph,
    findings: list[Claim],
    level: float,
    dispatch: _JobOptions,
) -> list[tuple[Edge, bool]]:
    """Give each finding an edge: one missing edge also makes its ends' relatives dependent.

    A *mend* is the edge to add, and whether its direction is known. A finding's *rivals* are the
    edges of other findings that could explain it too.
    """
    pairs = list(dict.fromkeys(claim.nodes for claim in findings))
    tasks = [(claim, _rivals(graph, claim, pairs)) for claim in findings]
    shared = (tests, graph, level)
    chosen = run_tasks(_explain, tasks, shared=shared, description="Mends", **dispatch)
    # Two findings can explain each other; a rival counts if it stands itself, or is the stronger.
    standing = {c.nodes for c, rivals in zip(findings, chosen, strict=True) if not rivals}
    mends = []
    for claim, rivals in zip(findings, chosen, strict=True):
        strongest = min([claim.nodes, *rivals], key=pairs.index)
        mends.append(next((rival for rival in rivals if rival in standing), strongest))
    distinct = [(pair,) for pair in dict.fromkeys(mends)]
    directed = run_tasks(_direct, distinct, shared=shared, n_jobs=dispatch["n_jobs"])
    by_pair = dict(zip(dict.fromkeys(mends), directed, strict=True))
    return [by_pair[pair] for pair in mends]


def _rivals(graph: CausalGraph, claim: Claim, pairs: list[Edge]) -> list[tuple[Edge, Hashable]]:
    """List the strongest other missing edges that could give one of the two nodes a new parent."""
    later = {node: {node, *graph.descendants(node)} for node in claim.nodes}
    rivals = (
        (pair, cause)
        for pair in pairs
        for cause, effect in (pair, pair[::-1])
        if effect in later and cause not in later and cause not in later[effect]
    )
    return list(islice(rivals, _RIVALS))


def _explain(
    tests: EdgeTests,
    graph: CausalGraph,
    level: float,
    claim: Claim,
    rivals: list[tuple[Edge, Hashable]],
) -> list[Edge]:
    """Keep the rivals whose new parent removes the dependence, the best at that first."""
    pvalues = {pair: _pvalue(tests, claim, graph.members(cause)) for pair, cause in rivals}
    return sorted((pair for pair in pvalues if pvalues[pair] > level), key=lambda p: -pvalues[p])


def _direct(tests: EdgeTests, graph: CausalGraph, level: float, pair: Edge) -> tuple[Edge, bool]:
    """Direct a new edge if only one direction avoids a cycle, or only one agrees with the data."""

    def is_refuted(cause: Hashable, effect: Hashable) -> bool:
        # With the edge, each end's parents must be independent of the other end.
        claims = [
            claim
            for end, other, also in ((cause, effect, [cause]), (effect, cause, []))
            for parent in graph.parents(end)
            if not is_linked(graph, parent, other)
            for claim in claims_between(graph, parent, other, also)
        ]
        return min(_pvalues(tests, claims), default=1) <= level

    if pair[0] in graph.ancestors(pair[1]):
        return pair, True
    if graph.undirected_edges:
        return pair, False
    possible = [edge for edge in (pair, pair[::-1]) if not is_refuted(*edge)]
    return (possible[0], True) if len(possible) == 1 else (pair, False)

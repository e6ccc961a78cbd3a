"""Learning a partly directed graph from data."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Literal

from skshift._data import Column, Samples, as_frame
from skshift._parallel import spawn_seeds
from skshift._parameters import check_fraction
from skshift._types import ColumnLike, NamesLike, SeedLike, TableLike, TestLike
from skshift.discovery._directions import find_directions
from skshift.discovery._knowledge import Knowledge, TiersLike
from skshift.discovery._skeleton import Search
from skshift.discovery._tests import EdgeTests, read_tests
from skshift.graph import CausalGraph, GraphLike

#: The default level. More keeps false edges; less loses weak ones (benchmarks.discovery, learn).
_ALPHA = 0.01
#: The default limit on sets of one size. More cost time; fewer leave extra edges where a graph is
#: dense (the same benchmark, with ``--nodes 30``).
_MAX_SETS = 32


def learn_graph(
    X: TableLike,
    y: ColumnLike | None = None,
    *,
    tiers: TiersLike | None = None,
    required: GraphLike | None = None,
    forbidden: GraphLike | None = None,
    orient_by_shift: bool = True,
    domain: Hashable | None = None,
    reference: Hashable | None = None,
    categorical: NamesLike | None = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    counts: ColumnLike | None = None,
    time: Hashable | None = "auto",
    test: Literal["residual", "kci"] = "residual",
    alpha: float = _ALPHA,
    max_sets: int | None = _MAX_SETS,
    n_jobs: int | None = None,
    random_state: SeedLike = 0,
    verbose: bool = False,
) -> CausalGraph:
    """Learn a causal graph by the order-independent PC algorithm.

    Two columns are joined unless some set of others makes them independent. An edge is directed
    only where your knowledge or the tests settle it. The method assumes that no common cause of
    two columns is missing from `X`, and it misses effects too weak for the rows to show.

    Parameters
    ----------
    X : DataFrame or array
        Each column becomes a node, but those that other parameters name as the sample label, time,
        weights, groups or counts. Numbers, categories and missing values may mix.
    y : array-like, default=None
        Each row's sample label, if `X` stacks two samples. The label acts as a further root, so
        a shift does not pass for an edge, and a changed mechanism helps to direct its edges. It
        is not a node of the result.
    tiers : list or dict, default=None
        Groups of columns, earliest first: no column causes one in an earlier group. Columns that
        are left out may stand anywhere.
    required, forbidden : str or pairs, default=None
        Edges that the graph must have and must not have, in any form that a graph takes.
        ``"a -- b"`` requires an edge in either direction, or forbids both directions.
    orient_by_shift : bool, default=True
        Direct an edge if one way explains the two samples by a change in just one of its ends.
        That is wrong if both ends changed, by amounts that happen to look like a single change;
        ``False`` leaves such edges undirected.
    domain : str or int, default=None
        The column of `X` that holds the sample label, in place of `y`.
    reference : label, default=None
        The old sample's label, required if the labels are text.
    categorical : list, default=None
        Further columns to read as categories.
    sample_weight : array-like or column name, default=None
        Survey weights.
    groups : array-like or column name, default=None
        Marks rows that are not independent of each other.
    counts : array-like or column name, default=None
        How many identical rows each row stands for.
    time : "auto", column name or None, default="auto"
        The rows' order in time, along which they may depend on each other. ``"auto"`` is a date
        index, else the only date column, else the order of the rows unless they are sorted by a
        column. None says that rows are independent.
    test : {"residual", "kci"}, default="residual"
        The independence test. ``"kci"``, the kernel test, is far slower, and takes at most 5,000
        rows unless all columns are categorical.
    alpha : float, default=0.01
        The level of each test. A larger value keeps more edges.
    max_sets : int or None, default=32
        The most conditioning sets of one size that are tried on an edge, likeliest first; the
        number halves with each size beyond three. It binds only in dense parts of a graph, where
        it can leave extra edges. ``None`` tries all, in time exponential in a node's edges.
    n_jobs : int, default=None
        The number of parallel jobs. The result does not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the tests.
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    CausalGraph
        Its ``undirected_edges`` are those whose direction is left open.

    See Also
    --------
    check_graph : Test a graph that you already have.

    References
    ----------
    The search is the PC algorithm of Spirtes, Glymour and Scheines (2000), in the stable form of
    Colombo and Maathuis (2014). Arrows spread by the rules of Meek (1995). The sample label directs
    edges as in Huang et al. (2020).

    - P. Spirtes, C. Glymour and R. Scheines (2000). *Causation, Prediction, and Search*, second
      edition. MIT Press.
    - D. Colombo and M. H. Maathuis (2014). Order-independent constraint-based causal structure
      learning. *Journal of Machine Learning Research* 15.
    - C. Meek (1995). Causal inference and causal explanation with background knowledge.
      *Uncertainty in Artificial Intelligence* 11.
    - B. Huang, K. Zhang, J. Zhang, J. Ramsey, R. Sanchez-Romero, C. Glymour and B. Schölkopf
      (2020). Causal discovery from heterogeneous/nonstationary data. *Journal of Machine Learning
      Research* 21.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from skshift.discovery import learn_graph
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=["a", "b", "c"])
    >>> X["b"] += X["a"]
    >>> X["c"] += np.tanh(X["b"])
    >>> learn_graph(X)
    CausalGraph('a -- b; b -- c')
    >>> learn_graph(X, required="a -> b")
    CausalGraph('a -> b; b -> c')
    """
    check_fraction("alpha", alpha)
    if max_sets is not None and (not isinstance(max_sets, Integral) or max_sets < 2):
        raise ValueError(f"max_sets must be None or an integer of at least 2; got {max_sets!r}.")
    frame = as_frame(X)
    names = [name for name in frame.columns if domain is None or name != domain]
    if not names:
        raise ValueError("X has no columns to learn a graph of.")
    tests, _ = read_tests(
        frame,
        names,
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
        has_graph=False,
    )
    knowledge = Knowledge(list(tests.columns), tiers, required, forbidden)
    return _learn(Search(tests, knowledge, alpha, max_sets, n_jobs, verbose), orient_by_shift)


def learn_from_columns(
    columns: Mapping[Hashable, Column],
    samples: Samples | None,
    *,
    test: TestLike | str = "residual",
    seed: int,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> CausalGraph:
    """Run `learn_graph` with its defaults on columns already read, for ``graph="learn"``.

    A function as `test` compares two samples and cannot test two columns, so the search then
    uses the default test.
    """
    tests = EdgeTests.of_samples(columns, samples, "residual" if callable(test) else test, seed)
    return _learn(Search(tests, Knowledge(list(columns)), _ALPHA, _MAX_SETS, n_jobs, verbose))


def _learn(search: Search, by_shift: bool = True) -> CausalGraph:
    search.tests.warn_if_few_rows(stacklevel=4)
    return find_directions(search, *search.find_skeleton(), by_shift)

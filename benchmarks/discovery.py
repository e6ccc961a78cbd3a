"""Learning and checking graphs, on random non-linear models of mixed types.

Run ``python -m benchmarks.discovery STUDY``:

peer   skeleton F1 and time beside causal-learn's PC with its kernel test
learn  skeleton F1, directions and time alone; try ``--nodes 30 --rows 10000 --graphs 1``
check  check_graph's false findings, and how often it names a removed strong edge first
real   time on 25 mixed columns of flights and weather; try ``--rows 3000``

The peer needs many minutes a graph at 1,000 rows a sample, so its results, with their times, are
kept in ``benchmarks/.cache``. Delete that folder to measure them again.
"""

import argparse
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import Memory

from benchmarks.cases import wide_flights
from benchmarks.discovery_cases import make_case, skeleton_f1
from benchmarks.peers import HERE, print_table, run_peer, use_one_core
from skshift.discovery import check_graph, learn_graph
from skshift.graph import CausalGraph

STRONG = 0.7  # an edge's effect, in standard deviations of its child's noise


def learn(case, options):
    start = perf_counter()
    graph = learn_graph(case.X, case.y)
    seconds = perf_counter() - start
    return {
        "edges": len(case.edges),
        "F1": skeleton_f1(graph.edges + graph.undirected_edges, case.edges),
        "directed rightly": sum(edge in case.weights for edge in graph.edges),
        "reversed": sum(edge[::-1] in case.weights for edge in graph.edges),
        "undirected": len(graph.undirected_edges),
        "seconds": seconds,
    }


def as_numbers(case):
    """The peer's table: categories as codes, and the sample label as a last column."""
    codes = {name: pd.factorize(v)[0] for name, v in case.X.items() if v.dtype.kind not in "fi"}
    return np.column_stack([case.X.assign(**codes), case.y]).astype(float)


def peer(case, options):
    ours = learn(case, options)
    cached = Memory(HERE / ".cache", verbose=0).cache(run_peer)
    (pairs, n_tests), seconds = cached(
        "benchmarks.peer_causal_learn", "pc_skeleton", as_numbers(case), options.peer_alpha
    )
    names = case.X.columns
    links = [(names[a], names[b]) for a, b in pairs if b < len(names)]
    return {
        "F1": ours["F1"],
        "peer F1": skeleton_f1(links, case.edges),
        "seconds": ours["seconds"],
        "peer seconds": seconds,
        "peer tests": n_tests,
        "times faster": seconds / ours["seconds"],
    }


def check(case, options):
    def findings(edges):
        return check_graph(CausalGraph(edges, nodes=case.X.columns), case.X, case.y)

    row = {"finding on the true graph": not findings(case.edges).empty}
    if strong := sorted(edge for edge in case.edges if case.weights[edge] >= STRONG):
        removed = strong[len(strong) // 2]
        table = findings([edge for edge in case.edges if edge != removed])
        first = list(table.head(1).itertuples())
        row["removed edge first"] = any(set(f.edge) == set(removed) for f in first)
        row["and directed rightly"] = any(f.directed and f.edge == removed for f in first)
        row["and reversed"] = any(f.directed and f.edge == removed[::-1] for f in first)
    return row


def real(case, options):
    X, y = wide_flights(options.rows)
    start = perf_counter()
    graph = learn_graph(X, y)
    return {"edges": len(graph.edges + graph.undirected_edges), "seconds": perf_counter() - start}


STUDIES = {"real": (real, 1), "peer": (peer, 3), "learn": (learn, 50), "check": (check, 300)}


def main():
    use_one_core()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=STUDIES, nargs="?", default="peer")
    parser.add_argument("--graphs", type=int, help="default: 3, 50 and 300, by study")
    parser.add_argument("--nodes", type=int, default=10)
    parser.add_argument("--rows", type=int, default=1000, help="rows in each sample")
    parser.add_argument("--peer-alpha", type=float, default=0.05, help="default: the peer's own")
    options = parser.parse_args()
    study, n_graphs = STUDIES[options.study]
    cases = (make_case(s, options.nodes, options.rows) for s in range(options.graphs or n_graphs))
    table = pd.DataFrame([study(case, options) for case in cases]).astype(float)
    size = f"{25 if study is real else options.nodes} nodes, {options.rows:,} rows a sample"
    if study is peer:
        print_table(table, f"Each graph: {size}")
    print_table([table.mean()], f"Mean of {len(table)} graphs: {size}")


if __name__ == "__main__":
    main()

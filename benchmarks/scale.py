"""Many rows, many nodes and two workers, against DoWhy's time for 20 nodes and 10,000 rows.

python -m benchmarks.scale [--studies rows nodes workers dowhy]
"""

import argparse
from functools import partial

from benchmarks import cases
from benchmarks.dowhy_speed import CASES, run_dowhy
from benchmarks.peers import print_table, use_one_core
from benchmarks.timing import peak_megabytes, seconds
from skshift import DistributionChangeAttributor, datasets


def fit(data, **options):
    return DistributionChangeAttributor(data.graph, **options).fit(data.X, data.y)


def rows():
    table = []
    for n_rows in (10_000, 100_000, 1_000_000):
        data = datasets.make_random_graph(20, 5, n_rows=n_rows)
        took, why = seconds(partial(fit, data))
        peak, size = peak_megabytes(partial(fit, data)), data.X.memory_usage().sum() / 1e6
        error = cases.generated(data).error(why.attributions_)
        table.append(
            {"rows": n_rows, "s": took, "peak MB": peak, "over input": peak / size, "error": error}
        )
    print_table(table, "Twenty nodes, five changed")


def nodes():
    data = datasets.make_random_graph(200, 40, n_rows=10_000)
    took, why = seconds(partial(fit, data))
    # Both runs share their draws and mechanisms, so they differ by the sampling of coalitions.
    why.set_params(n_draws=1024, interval=None)
    usual = why.explain().attributions_
    closer = why.set_params(max_coalitions=4096).explain().attributions_
    row = {"s": took, "players": int((usual != 0).sum())}
    row["sampling error (ℓ1) over the change"] = (usual - closer).abs().sum() / why.observed_change_
    print_table([row], "Two hundred nodes, 40 changed, 10,000 rows")


def workers():
    work = {
        "heavy": partial(fit, datasets.make_random_graph(14, 10, n_rows=5000), n_draws=2**17),
        "small": partial(fit, datasets.make_quadratic(1000)),
    }
    work["heavy"](n_jobs=2)  # starts the workers
    table = []
    for name, call in work.items():
        one, two = (
            seconds(partial(call, n_jobs=n), 2 if name == "heavy" else 21)[0] for n in (1, 2)
        )
        table.append({"work": name, "n_jobs=1": one, "n_jobs=2": two, "speed-up": one / two})
    print_table(table, "Seconds by workers")


def dowhy():
    print_table([{"s": run_dowhy(CASES["twenty_nodes"]())[1]}], "DoWhy: twenty nodes, 10,000 rows")


def main():
    studies = {study.__name__: study for study in (rows, nodes, workers, dowhy)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", choices=studies, nargs="+", default=list(studies))
    chosen = parser.parse_args().studies
    use_one_core(pin=False)
    for name in chosen:
        studies[name]()


if __name__ == "__main__":
    main()

"""Reports of stories with a planted cause: their openings, time and size.

    python -m benchmarks.reports [--folder pages] [--seed 0]

With a folder, each page is written there, to be read or looked at in a browser.
"""

import argparse
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.peers import print_table, use_one_core
from benchmarks.timing import seconds
from skshift import DistributionChangeAttributor, MechanismChangeDetector, MechanismChangeMonitor
from skshift.datasets import load_adult, make_random_graph
from skshift.statistics import ModelScore

SHOP = "region -> device -> basket; region -> basket; age -> basket"


def _orders(rng, n, week, mobile=0.4, price=1.0, in_segment=0.0):
    region = rng.choice(["north", "south", "east", "west"], n)
    device = np.where(rng.random(n) < mobile + 0.1 * (region == "south"), "mobile", "desktop")
    age = rng.normal(40, 10, n).round()
    basket = price * (60 - 25 * (device == "mobile") + 0.3 * age) * rng.lognormal(0, 0.3, n)
    basket += in_segment * (region == "east") * (device == "mobile")
    columns = {"week": week, "region": region, "device": device, "age": age, "basket": basket}
    return pd.DataFrame(columns)


def _shop(rng, **change):
    X = pd.concat([_orders(rng, 8000, 41), _orders(rng, 8000, 42, **change)], ignore_index=True)
    return DistributionChangeAttributor(SHOP, domain="week"), X, {"unit": "$"}


def no_overlap(rng):
    discount = np.concatenate([rng.uniform(0, 5, 2000), rng.uniform(20, 30, 2000)])
    sales = 100 + 30 * np.sin(discount / 2) + rng.normal(0, 3, 4000)
    X = pd.DataFrame({"week": np.repeat([1, 2], 2000), "discount": discount, "sales": sales})
    return DistributionChangeAttributor("discount -> sales", domain="week"), X, {}


def pay_gap(rng):
    woman = rng.random(10_000) < 0.5
    role = np.where(rng.random(10_000) < 0.35 - 0.15 * woman, "engineer", "support")
    years = rng.gamma(4, 2, 10_000)
    salary = 45_000 + 30_000 * (role == "engineer") + 900 * years - 2500 * woman
    X = pd.DataFrame({"sex": np.where(woman, "women", "men"), "role": role, "years": years})
    X["salary"] = salary + rng.normal(0, 6000, 10_000)
    graph = "role -> salary; years -> salary"
    return DistributionChangeAttributor(graph, domain="sex", reference="men"), X, {"unit": "€"}


def broken_feature(rng):
    columns = ["age", "education-num", "hours-per-week", "capital-gain", "relationship", "income"]
    adult = load_adult()[columns].astype({"relationship": "category"})
    train, X = np.split(rng.permutation(len(adult))[:20_000], [12_000])
    train, X = adult.iloc[train], adult.iloc[X].assign(week=np.repeat([1, 2], 4000))
    model = HistGradientBoostingClassifier(max_iter=30).fit(train[columns[:-1]], train["income"])
    X["education-num"] = X["education-num"] * np.where(X["week"] == 2, 12, 1)  # months for years
    score = ModelScore(model, "neg_log_loss")
    why = DistributionChangeAttributor("features", target="income", statistic=score, domain="week")
    return why, X, {}


def timeline(rng):
    weeks = pd.date_range("2026-01-05", periods=26, freq="7D")
    parts = [_orders(rng, 1500, week, price=1.08 if k >= 16 else 1) for k, week in enumerate(weeks)]
    monitor = MechanismChangeMonitor(SHOP, time="week", target="basket")
    return monitor, pd.concat(parts, ignore_index=True), {"unit": "$"}


def billions(rng):
    units = rng.integers(10**5, 10**6, 120) * np.repeat([1, 1.1], 60)
    prices = np.tile(rng.lognormal(6, 1, 60), 2) * np.repeat([1, 1.04], 60)
    names = {"year": np.repeat([2025, 2026], 60), "product": [f"P{k % 60}" for k in range(120)]}
    why = DistributionChangeAttributor(statistic="sum", per="units", domain="year")
    return why, pd.DataFrame(names | {"units": units, "revenue": units * prices}), {"unit": "$"}


def _wide(rng):
    """Forty nodes, with long names in several scripts."""
    data = make_random_graph(40, n_rows=2000, random_state=int(rng.integers(1000)))
    stems = [
        "average_number_of_support_tickets_per_active_customer_",
        "每位顾客的平均订单金额",
        "Средний чек ",
    ]
    names = {name: f"{stems[k % 3]}{k}" for k, name in enumerate(data.X)}
    graph = [(names[a], names[b]) for a, b in data.graph]
    return graph, data.X.rename(columns=names).assign(week=data.y + 1), names[data.target]


def forty_nodes(rng):
    graph, X, target = _wide(rng)
    return DistributionChangeAttributor(graph, target=target, domain="week"), X, {}


def forty_tests(rng):
    graph, X, _ = _wide(rng)
    return MechanismChangeDetector(graph, domain="week"), X, {}


STORIES = {
    "mix": partial(_shop, mobile=0.55),
    "rate": partial(_shop, price=1.08),
    "one_segment": partial(_shop, in_segment=-18),
    "noise": _shop,
    **{
        story.__name__: story
        for story in (
            no_overlap,
            pay_gap,
            broken_feature,
            timeline,
            billions,
            forty_nodes,
            forty_tests,
        )
    },
}


def _import_seconds():
    code = "import time; t = time.time(); import matplotlib.pyplot; print(time.time() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main():
    use_one_core()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", nargs="+", choices=STORIES, default=list(STORIES))
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments, rows, importing = parser.parse_args(), [], _import_seconds()
    warnings.simplefilter("ignore")
    for name in arguments.stories:
        estimator, X, options = STORIES[name](np.random.default_rng(arguments.seed))
        fit, _ = seconds(partial(estimator.fit, X))
        print(f"\n{name}\n{estimator.to_text(**options)}")
        report, page = seconds(partial(estimator.to_html, **options), 3)
        if arguments.folder:
            (arguments.folder / f"{name}.html").write_text(page, encoding="utf-8")
        row = {"story": name, "fit": fit, "report": report, "ratio": report / max(fit, importing)}
        rows.append(row | {"kB": len(page.encode()) / 1000})
    print_table(rows, f"Seconds, and the report over the fit or the import ({importing:.2f} s)")


if __name__ == "__main__":
    main()

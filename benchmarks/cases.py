"""Data sets with a graph, a target and, where there is one, a known answer.

Only Adult comes with skshift. The others are read from ``../shared/data``, beside the
repository. Where they are absent a loader raises `DataAbsent`, which pytest takes as a skip.
"""

from dataclasses import dataclass, field
from pathlib import Path
from unittest import SkipTest

import numpy as np
import pandas as pd

from skshift import datasets, stack_samples, statistics

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LIGHT_TUNNEL_EXPERIMENTS = [
    "red_mid",
    "red_strong",
    *(f"t_ir_{sensor}_{strength}" for sensor in (1, 2, 3) for strength in ("weak", "strong")),
]


class DataAbsent(SkipTest):
    """A case's files are not on this machine."""


@dataclass(frozen=True, eq=False)
class Case:
    """Two samples and the question to ask of them.

    ``DistributionChangeAttributor(case.graph, **case.options).fit(case.X, case.y,
    sample_weight=case.sample_weight)`` asks it.
    """

    X: pd.DataFrame
    y: np.ndarray
    graph: list[tuple[str, str]]
    target: str
    level: str | None = None
    """For a categorical target, the level whose share is explained."""
    truth: dict[str, float] = field(default_factory=dict)
    """The known attributions of the mean or share. Nodes that are left out are not known."""
    standard_errors: dict[str, float] = field(default_factory=dict)
    changed: list[str] | None = None
    """The mechanisms known to differ."""
    sample_weight: np.ndarray | None = None
    groups: np.ndarray | None = None
    """Clusters of dependent rows, to be passed when a study asks for them."""

    @property
    def options(self):
        """The attributor's keyword arguments."""
        statistic = "mean" if self.level is None else statistics.Share(self.level)
        return {"target": self.target, "statistic": statistic}

    @property
    def samples(self):
        """The old and the new rows of the graph's columns."""
        nodes = list(dict.fromkeys(node for edge in self.graph for node in edge))
        return self.X.loc[self.y == 0, nodes], self.X.loc[self.y == 1, nodes]

    def error(self, attributions):
        """The ℓ1 distance of a Series or dict of attributions from the known ones."""
        return sum(abs(attributions[node] - value) for node, value in self.truth.items())


def generated(data):
    """A generator's data set as a case."""
    truth = data.attributions().to_dict()
    return Case(data.X, data.y, data.graph, data.target, truth=truth, changed=data.changed)


def adult():
    """Women to men: the share who earn over 50K. The answer is exact, from cell frequencies."""
    X = datasets.load_adult().dropna(subset="occupation")
    graph = [("education", "occupation"), ("education", "income"), ("occupation", "income")]
    truth = {"education": 0.0109, "occupation": 0.0135, "income": 0.1759}
    return Case(X, _flags(X.sex == "Male"), graph, "income", level=">50K", truth=truth)


def supply_chain():
    """One week to the next: units received. The answer is that of the generator."""
    X = _read("supply_chain/weeks.csv.gz")
    truth = {"demand": 3.0, "constraint": 0.0, "submitted": 0.0, "confirmed": 3.0, "received": 0.0}
    graph, changed = _graph("supply_chain"), ["demand", "confirmed"]
    return Case(X, _flags(X.week == "w2"), graph, "received", truth=truth, changed=changed)


def microservices():
    """A website's latency, after one service slowed beyond all of its old values."""
    old, new = _read("microservices/old.csv.gz"), _read("microservices/new.csv.gz")
    X, y = stack_samples(old, new)
    cause = "Caching Service"
    truth = dict.fromkeys(X, 0.0) | {cause: new.Website.mean() - old.Website.mean()}
    return Case(X, y, _graph("microservices"), "Website", truth=truth, changed=[cause])


def cps2015():
    """Men to women: the hourly wage, with survey weights. The answer is a published estimate."""
    table = _read("cps2015/cps2015.csv.gz")
    X = table.assign(
        education=table[["lhs", "hsg", "sc", "cg", "ad"]].idxmax(axis=1),
        occupation=table.occ2.astype("category"),
    )
    return Case(
        X,
        _flags(X.female == 1),
        _graph("cps2015"),
        "wage",
        truth={"education": 1.12, "occupation": -1.87, "wage": -6.89},
        standard_errors={"education": 0.11, "occupation": 0.21, "wage": 0.34},
        sample_weight=X.weight.to_numpy(),
    )


def light_tunnel(experiment="t_ir_1_weak"):
    """A physical intervention on one sensor or on the red light; see LIGHT_TUNNEL_EXPERIMENTS.

    The polarisers' angle sensors drift between runs, and are left out. `red` leaves its old
    range, so its children did not change but cannot be tested.
    """
    old = _read("light_tunnel/uniform_reference.csv.gz")
    X, y = stack_samples(old, _read(f"light_tunnel/uniform_{experiment}.csv.gz"))
    graph = [edge for edge in _graph("light_tunnel") if not edge[1].startswith("angle")]
    cause = experiment.removeprefix("t_").rpartition("_")[0]
    return Case(X, y, graph, "ir_1" if cause == "red" else cause, changed=[cause])


def bike():
    """2011 to 2012: hourly rentals, which are exactly casual plus registered riders."""
    X = _read("bike/hour.csv.gz").astype({"season": "category", "weathersit": "category"})
    drivers = ["season", "hr", "workingday", "weathersit", "temp", "hum"]
    graph = [
        ("season", "weathersit"),
        *((cause, "temp") for cause in ("season", "hr", "weathersit")),
        *((cause, "hum") for cause in ("season", "hr", "weathersit", "temp")),
        *((cause, riders) for riders in ("casual", "registered") for cause in drivers),
        ("casual", "cnt"),
        ("registered", "cnt"),
    ]
    return Case(X, _flags(X.yr == 1), graph, "cnt", truth={"cnt": 0.0}, groups=X.dteday.to_numpy())


def flights():
    """May to June 2013: arrival delay in New York, uncleaned. No answer is known."""
    trips = _read("flights/flights.csv.xz").query("month in (5, 6)")
    keys = ["origin", "time_hour"]
    weather = _read("flights/weather.csv.gz")[[*keys, "precip", "visib", "wind_speed"]]
    X = trips.merge(weather, how="left", on=keys, validate="many_to_one")
    days = (100 * X.month + X.day).to_numpy()
    return Case(X, _flags(X.month == 6), _graph("flights"), "arr_delay", groups=days)


def _read(name):
    if not (DATA / name).exists():
        raise DataAbsent(f"{name} is not distributed with skshift, and is not in {DATA}")
    return pd.read_csv(DATA / name)


def _graph(folder):
    return list(_read(f"{folder}/graph.csv").itertuples(index=False, name=None))


def _flags(is_new):
    return is_new.to_numpy(dtype=int)


def wide_flights(n_rows, seed=0):
    """So many flights of May and of June, in 25 mixed columns with gaps, and their months."""
    weather = _read("flights/weather.csv.gz").drop(columns=["year", "month", "day", "hour"])
    table = _read("flights/flights.csv.xz").query("month in (5, 6)")
    table = table.groupby("month").sample(n_rows, random_state=seed)
    table = table.merge(weather, how="left", on=["origin", "time_hour"])
    table["weekday"] = pd.to_datetime(table[["year", "month", "day"]]).dt.day_name()
    last = table.pop("arr_delay")
    X = table.drop(columns=["year", "month", "tailnum", "time_hour"]).assign(arr_delay=last)
    return X, (table["month"] == 6).to_numpy()

"""The same answer on any number of workers, of any kind."""

import os
import signal
import subprocess
import sys
import time

import dask
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import LinearRegression

from skshift import DistributionChangeAttributor, MeanStressExplainer, _parallel, datasets
from skshift._comparison import Study

DATA = datasets.make_mediators(1500)
#: Without a port of its own, a scheduler warns if another cluster on this machine has the default.
LOCAL = {
    "host": "127.0.0.1",
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    "silence_logs": 50,
}


def answer(**options):
    why = DistributionChangeAttributor(DATA.graph, **options).fit(DATA.X, DATA.y)
    return why.summary(), why.transform(DATA.X), why.detector_.summary()


def assert_identical(found, expected):
    for one, other in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize(
    "options",
    [
        {"statistic": "median"},
        {"method": "robust"},
        {"interval": "bca", "n_resamples": 20, "n_draws": 256},
    ],
)
def test_results_do_not_depend_on_workers(options):
    options["regressor"] = LinearRegression()  # with a user's learner, even small work is sent out
    expected = answer(**options)
    assert_identical(answer(n_jobs=2, **options), expected)
    with joblib.parallel_config(backend="threading"):
        assert_identical(answer(n_jobs=5, **options), expected)


def test_results_are_the_same_in_another_process():
    code = (
        "from skshift import DistributionChangeAttributor as A, datasets;"
        "d = datasets.make_mediators(1500); print(A(d.graph).fit(d.X, d.y).summary().to_csv())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123", "OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == answer()[0].to_csv().split()


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_verbose_shows_progress(capsys, n_jobs):
    answer(verbose=True, n_jobs=n_jobs, regressor=LinearRegression())
    printed = capsys.readouterr().err
    assert all(f"{step}: 100%" in printed for step in ("Testing mechanisms", "Valuing coalitions"))


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupt_stops_the_workers(tmp_path):
    code = f"""
import os, pathlib, signal, time
from skshift import MechanismChangeDetector, datasets
signal.signal(signal.SIGINT, signal.default_int_handler)
def slow(child, parents, is_new):
    pathlib.Path({str(tmp_path)!r}, str(os.getpid())).touch()
    time.sleep(600)
d = datasets.make_quadratic(200)
MechanismChangeDetector(d.graph, test=slow, n_jobs=2).fit(d.X, d.y)
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as run:
        while len(list(tmp_path.iterdir())) < 2 and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in run.communicate(timeout=120)[1]
    for worker in tmp_path.iterdir():
        with pytest.raises(ProcessLookupError):
            os.kill(int(worker.name), 0)


@pytest.fixture(scope="module")
def client():
    with (
        # Every two seconds, this manager drops the copies that no task is using at that moment.
        dask.config.set({"distributed.scheduler.active-memory-manager.start": False}),
        LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_dask_gives_the_same_answer(client):
    with joblib.parallel_config(backend="dask"):
        found = answer()
    assert_identical(found, answer())
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_dask_sends_the_data_to_each_worker_once(client):
    def count_arrivals():
        Study.arrivals = 0

        def arrive(study, state):
            Study.arrivals += 1
            study.__dict__.update(state)

        Study.__setstate__ = arrive

    client.run(count_arrivals)
    data = datasets.make_random_graph(12, 3, n_rows=500)
    with joblib.parallel_config(backend="dask"):
        DistributionChangeAttributor(data.graph).fit(data.X, data.y)
    assert list(client.run(lambda: Study.arrivals).values()) == [1, 1]


def test_dask_finishes_when_a_worker_is_lost(client, tmp_path):
    here, marker = os.getpid(), tmp_path / "died"

    def fragile(values):
        if os.getpid() != here and not marker.exists():
            marker.touch()
            os._exit(1)
        return np.mean(values)

    with joblib.parallel_config(backend="dask"):
        found = answer(statistic=fragile)
    assert marker.exists()
    assert_identical(found, answer(statistic=fragile))


def test_dask_gives_the_same_stress_test(client):
    def influence():
        return MeanStressExplainer(n_taus=3).fit(DATA.X, DATA.X[DATA.target]).influence_

    with joblib.parallel_config(backend="dask"):
        found = influence()
    assert_identical([found], [influence()])


def test_dask_holds_resident_data_for_every_call_and_then_lets_go(client):
    def held():
        return {key for keys in client.has_what().values() for key in keys if "ndarray" in key}

    values = np.arange(1000.0)
    with joblib.parallel_config(backend="dask"), _parallel.resident(values):
        sent = held()
        for _ in range(2):
            assert _parallel.run_tasks(np.take, [(3,), (5,)], shared=(values,)) == [3, 5]
            assert held() == sent
    assert len(sent) == 1
    deadline = time.monotonic() + 30
    while held() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not held()


def test_tasks_get_their_data_when_the_cluster_shrinks_to_one_thread(monkeypatch):
    monkeypatch.setattr(_parallel, "n_workers", lambda *_: 2)  # as counted before the loss
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **LOCAL) as cluster,
        Client(cluster, set_as_default=False) as own,
        joblib.parallel_config(backend="dask", client=own),
    ):
        assert _parallel.run_tasks(np.take, [(3,), (5,)], shared=(np.arange(9),)) == [3, 5]

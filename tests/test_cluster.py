"""One scheduler and two worker processes on loopback serve all of these, in this order."""

import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB
from troubled import Deadly, Stuck

import tenfold as tf

X, Y = (part[::3] for part in load_breast_cancer(return_X_y=True))
X = X[:, :5]
LOOPBACK = "127.0.0.1"


def scheduler():
    no_dashboard = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    return LocalCluster(n_workers=0, host=LOOPBACK, scheduler_kwargs=no_dashboard)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with scheduler() as cluster, Client(cluster, set_as_default=False) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", LOOPBACK, "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", f"{LOOPBACK}:0"]
        command += ["--local-directory", tmp_path_factory.mktemp("workers")]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        workers = [
            subprocess.Popen([*command, "--nthreads", n], env=env, stderr=subprocess.DEVNULL)
            for n in "12"
        ]
        try:
            client.wait_for_workers(2, timeout=60)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def parcels(client):
    """For each worker, the engines in each parcel that it holds."""

    def look(dask_worker):
        own = [one.contents for name, one in dask_worker.plugins.items() if "tenfold" in name]
        return [{n: id(e) for n, e in getattr(kit, "engines", {}).items()} for kit in own]

    return client.run(look)


def assert_same(remote, local):
    pd.testing.assert_frame_equal(remote.scores, local.scores, rtol=1e-12)
    assert remote.engine == local.engine
    for end in ("value", "low", "high"):
        assert getattr(remote.estimate(), end) == pytest.approx(getattr(local.estimate(), end))


def test_results_equal_the_local_ones_and_engines_start_once(client, monkeypatch):
    monkeypatch.setattr("tenfold.resampling.batches._MOST_PER_BATCH", 12)
    models, seen = ["tree", GaussianNB()], set()

    def progress(name, done, total):
        if done % 6 == 0:
            for worker, (engines,) in parcels(client).items():
                seen.update((worker, *pair) for pair in engines.items())

    remote = tf.compare(models, X, Y, client=client, progress=progress)
    local = tf.compare(models, X, Y)
    for name in local:
        assert_same(remote[name], local[name])
    assert [result.engine for result in remote.values()] == ["tree", "refit"]
    assert len({worker for worker, _, _ in seen}) == 2
    assert len(seen) == len({(worker, number) for worker, number, _ in seen})
    assert list(parcels(client).values()) == [[], []]


@pytest.mark.parametrize("options", [{"cv": "loo"}, {"cv": tf.BootstrapSplit(10)}])
def test_a_search_and_further_fits(client, options):
    remote, local = (
        tf.tune("tree", {"max_depth": [1, 3]}, X, Y, client=own, **options)
        for own in (client, None)
    )
    assert_same(remote, local)
    assert remote.best_params == local.best_params


def test_coefficients(client):
    remote, local = (
        tf.coefficients("linear", X[:, 1:], X[:, 0], n_resamples=50, client=own).replicates
        for own in (client, None)
    )
    pd.testing.assert_frame_equal(remote, local, rtol=1e-9)


def test_a_study_sends_its_table_once(client, monkeypatch):
    sizes, register = [], client.register_plugin

    def spy(plugin, name):
        sizes.append(len(plugin._packed))
        register(plugin, name=name)

    monkeypatch.setattr(client, "register_plugin", spy)
    wide, options = np.tile(X, 20), {"schemes": ["split-70/30"], "n_seeds": 1, "n_samples": 0}
    remote, local = (tf.study("tree", wide, Y, client=own, **options) for own in (client, None))
    for own, other in zip(remote.summary.schemes, local.summary.schemes, strict=True):
        assert own.scores["tree"].estimate == other.scores["tree"].estimate
    assert [size > wide.nbytes for size in sizes] == [True, False, False, False]


def test_the_command_line_takes_an_address(client, tenfold):
    address = client.scheduler.address
    status, output, _ = tenfold("evaluate", "iris", "--model", "tree", "--scheduler", address)
    assert status == 0
    assert "accuracy" in output
    arguments = "breast_cancer", "--column", "mean radius", "--scheduler", address
    status, _, errors = tenfold("bootstrap", *arguments)
    assert status == 2
    assert "cannot use a cluster" in errors


def test_a_model_that_the_workers_cannot_load(client):
    class Unloadable(GaussianNB):
        def __setstate__(self, state):
            raise ImportError("no module of that name")

    with pytest.raises(tf.InputError, match=r"could not load.*no module of that name"):
        tf.evaluate(Unloadable(), X, Y, client=client)
    assert list(parcels(client).values()) == [[], []]


def test_a_time_limit_clears_the_cluster(client):
    board = tf.compare(["tree", Stuck(1)], X, Y, client=client, time_limit=1)
    assert list(board) == ["tree"]
    assert board.summary.is_partial
    assert list(parcels(client).values()) == [[], []]


def test_a_worker_killed_midway_changes_nothing(client):
    pids = list(client.run(os.getpid).values())

    def kill_one(name, done, total):
        if done and len(pids) == 2:
            os.kill(pids.pop(), 9)

    remote = tf.evaluate(Stuck(0.02), X, Y, client=client, progress=kill_one)
    assert len(client.nthreads()) == 1
    assert_same(remote, tf.evaluate(GaussianNB(), X, Y))


def test_a_cluster_that_loses_all_its_workers(client, monkeypatch):
    monkeypatch.setattr("tenfold.engines.cluster.site._SECONDS_FOR_A_NEW_WORKER", 0.3)
    with pytest.raises(tf.FitError, match="lost all of its workers"):
        tf.evaluate(Deadly(), X, Y, client=client)
    monkeypatch.setattr("tenfold.engines.cluster.link._SECONDS_FOR_A_WORKER", 0.2)
    with pytest.raises(tf.InputError, match="has no workers"):
        tf.evaluate("tree", X, Y, client=client)


def test_no_scheduler_and_no_dask(monkeypatch):
    monkeypatch.setattr("tenfold.engines.cluster.link._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind((LOOPBACK, 0))
        with pytest.raises(tf.InputError, match="No Dask scheduler answers"):
            tf.evaluate("tree", X, Y, client=f"tcp://{LOOPBACK}:{silent.getsockname()[1]}")
    with pytest.raises(tf.InputError, match="must be an open Dask Client"):
        tf.evaluate("tree", X, Y, client=3)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tf.InputError, match=r"tenfold\[dask\]"):
        tf.evaluate("tree", X, Y, client="anywhere")

"""Dask input, on a real cluster of processes that the tests start on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs

from smedoids_nb import InputError, Smedoids, load, save
from smedoids_nb.selection.distributed import connect

X, GROUP = make_blobs(24_000, 6, centers=8, shuffle=False, random_state=0)
ROWS = da.from_array(X, chunks=((0, 5000, 3000, 0, 6000, 1, 9999), 4))


@pytest.fixture(scope="module")
def cluster():
    Smedoids(8).fit(ROWS)  # compile once, here, for the workers too
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


def test_array_on_a_cluster(cluster):
    with connect(cluster.scheduler_address):
        model = Smedoids(8).fit(ROWS)
        lazy = model.labels_, model.predict(ROWS), model.score_samples(ROWS), model.transform(ROWS)
        assert all(isinstance(result, da.Array) for result in lazy)
        labels, predicted, scores, codes = da.compute(*lazy)
    assert np.array_equal(model.indices_, Smedoids(8).fit(ROWS).indices_)
    assert np.array_equal(model.representatives_, X[model.indices_])
    assert len(set(GROUP[model.indices_])) == 8
    assert np.array_equal(labels, model.predict(X)) and np.array_equal(predicted, labels)
    assert np.array_equal(model.weights_, np.bincount(labels))
    assert np.isclose(-scores.mean(), model.error_) and abs(codes - model.transform(X)).max() < 1e-6


def test_a_worker_dies_mid_run(cluster, tmp_path):
    marker, parent = tmp_path / "died", os.getpid()

    def die_once(block):
        if len(block) == 6000 and os.getpid() != parent and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    with Client(cluster):
        picks = Smedoids(8).fit(ROWS.rechunk({1: -1}).map_blocks(die_once, meta=X[:0])).indices_
    assert marker.exists() and np.array_equal(picks, Smedoids(8).fit(ROWS).indices_)


@pytest.mark.parametrize("form", ["series", "array", "numpy"])
def test_dataframe_with_weights_and_kept_rows(form):
    frame = pd.DataFrame(X, np.arange(len(X)) * 2, list("abcdef")).assign(w=GROUP % 4, g=GROUP)
    table = dd.from_pandas(frame, npartitions=8).query("g != 2")
    frame = frame.query("g != 2")
    weights = {"series": table.w, "array": table.w.values, "numpy": frame.w.to_numpy()}[form]
    model = Smedoids(7).fit(table[list("abcdef")], sample_weight=weights, keep=[20_000, 5])
    assert model.indices_[:2].tolist() == [20_000, 5]
    pd.testing.assert_frame_equal(model.representatives_, frame.iloc[model.indices_, :6])
    labels = model.predict(table[list("abcdef")]).compute()
    assert np.array_equal(model.weights_, np.bincount(labels, frame.w, 7))


def test_bad_input():
    spoilt = X.copy()
    spoilt[8007, 2] = np.nan
    with pytest.raises(ValueError, match="partition 1: X contains NaN in row 7"):
        Smedoids().fit(da.from_array(spoilt, 8000))
    with pytest.raises(ValueError, match="No row"):
        Smedoids().fit(ROWS[:0])
    with pytest.raises(ValueError, match="24000 rows"):
        Smedoids().fit(ROWS, sample_weight=da.ones(5))


def test_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[dask\]"'):
        connect("127.0.0.1:1")


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "tpc://127.0.0.1:{}", "127.0.0.1:port"])
def test_a_scheduler_that_cannot_be_reached(monkeypatch, address):
    monkeypatch.setattr("smedoids_nb.selection.distributed.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        connect(address.format(deaf.getsockname()[1]))
    assert da.ones(3).sum().compute() == 3


def test_overlapping_calls_leave_dask_as_it_was():
    model, rows = Smedoids(3).fit(X[:99]), da.from_array(X, (100, 3))
    with dask.config.set({"optimization.tune.active": True}), ThreadPoolExecutor(4) as pool:
        list(pool.map(model.predict, [rows] * 4))
        assert dask.config.get("optimization.tune.active")


def shuffled(how, **options):
    frame = pd.DataFrame(X[::12], columns=list("abcdef")).assign(key=np.arange(2000) % 40)
    table = dd.from_pandas(frame.assign(w=GROUP[::12] + 1), npartitions=5)
    if how == "merge":
        other = dd.from_pandas(pd.DataFrame({"key": range(40), "z": 1.0}), npartitions=3)
        return table.merge(other, on="key", **options)
    return getattr(table, how)("key", **options)


def assert_right(table):
    model = Smedoids(8).fit(table[list("abcde")], sample_weight=table.w, keep=[1500, 7])
    frame = table.compute()
    assert model.indices_[:2].tolist() == [1500, 7]
    pd.testing.assert_frame_equal(model.representatives_, frame[list("abcde")].iloc[model.indices_])
    labels = model.labels_.compute()
    assert np.array_equal(labels, model.predict(frame[list("abcde")]))
    assert np.array_equal(model.weights_, np.bincount(labels, frame.w, 8))


@pytest.mark.parametrize("how", ["merge", "set_index", "shuffle", "sort_values"])
def test_rows_without_a_lasting_order_are_refused_and_the_cure_works(how):
    table, settled = shuffled(how), shuffled(how).persist()
    rows, model = table[list("abcde")], Smedoids(3).fit(settled[list("abcde")])
    for use in (
        lambda: Smedoids(8).fit(rows),
        lambda: Smedoids(8).fit(rows.values),
        lambda: Smedoids(8).fit(settled[list("abcde")], sample_weight=table.w),
        lambda: model.predict(rows).compute(),
    ):
        with pytest.raises(InputError, match=r"change order.*persist\(\)"):
            use()
    assert_right(settled)


@pytest.mark.parametrize("method", ["tasks", "p2p"])
@pytest.mark.parametrize("how", ["merge", "shuffle"])
def test_so_are_those_of_a_cluster(how, method):
    with pytest.raises(InputError, match="change order"):
        Smedoids(8).fit(shuffled(how, shuffle_method=method)[list("abcde")])


def test_an_order_that_lasts_needs_no_cure():
    table = shuffled("shuffle")
    assert_right(table.set_index("f"))
    assert_right(table.persist().merge(pd.DataFrame({"key": range(40), "z": 1.0})))
    backwards = Smedoids(3).fit(ROWS[np.arange(3000)[::-1]])
    assert np.array_equal(backwards.representatives_, X[2999 - backwards.indices_])


def test_rows_that_change_between_readings_are_noticed():
    readings = count()

    def changing(after):
        return ROWS[:3000].map_blocks(
            lambda block: block[::-1] if len(block) and next(readings) >= after else block,
            meta=X[:0],
        )

    with pytest.raises(InputError, match="changed between two readings"):
        Smedoids(4).fit(changing(after=1).rechunk(-1))
    readings = count()
    model = Smedoids(4).fit(changing(after=10))
    readings = count(10)
    with pytest.raises(InputError, match="changed between two readings"):
        model.labels_.compute()


@pytest.mark.parametrize("form", ["column", "computed", "values", "cut otherwise", "numpy"])
def test_weights_from_parquet(tmp_path, form):
    frame = pd.DataFrame(X[::12], columns=list("abcdef")).assign(w=GROUP[::12] + 1)
    dd.from_pandas(frame, npartitions=10).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path)
    weights = {
        "column": table["w"],
        "computed": table["w"] * 2 - table["w"],
        "values": table["w"].values,
        "cut otherwise": table["w"].repartition(npartitions=3),
        "numpy": frame.w.to_numpy(),
    }[form]
    model = Smedoids(8).fit(table[list("abc")], sample_weight=weights, keep=[1999])
    assert np.array_equal(model.representatives_, frame.iloc[model.indices_, :3])
    assert np.array_equal(model.weights_, np.bincount(model.labels_.compute(), frame.w, 8))
    assert model.predict(table[list("abc")]).npartitions == 10


def test_an_xarray_of_dask():
    rows = xr.DataArray(X, {"row": np.arange(len(X)) * 2}, ("row", "column"))
    lazy = rows.chunk({"row": 9000})
    model = Smedoids(8).fit(lazy, sample_weight=xr.ones_like(lazy[:, 0]))
    xr.testing.assert_identical(model.representatives_, rows[model.indices_])
    assert np.array_equal(model.predict(lazy).compute(), model.predict(rows))


@pytest.mark.parametrize("resumable", [False, True])
def test_a_model_fitted_on_dask_can_be_saved(tmp_path, resumable):
    model = Smedoids(8).fit(ROWS)
    save(model, tmp_path / "m", resumable=resumable)
    loaded = load(tmp_path / "m")
    assert np.array_equal(loaded.predict(X), model.labels_.compute())
    assert np.array_equal(loaded.weights_, model.weights_) and not hasattr(loaded, "labels_")
    if resumable:
        assert np.array_equal(*(m.partial_fit(X[:99]).indices_ for m in (loaded, model)))


def test_a_fit_leaves_blas_as_it_was():
    code = """
import dask.array as da, numpy as np, scipy.linalg
from threadpoolctl import threadpool_info
from smedoids_nb import Smedoids
threads = lambda: [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
before = threads()
rows = da.from_array(np.random.default_rng(0).normal(size=(60_000, 6)), (7500, -1))
Smedoids(8).fit(rows).labels_.compute()
assert threads() == before, (before, threads())
"""
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    subprocess.run([sys.executable, "-c", code], check=True, env=env)

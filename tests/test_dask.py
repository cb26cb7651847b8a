"""Dask input, on a real cluster of processes that the tests start on loopback."""

import os
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs

from smedoids_nb import Smedoids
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

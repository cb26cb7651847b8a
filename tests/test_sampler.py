"""`SmedoidsSampler`: quotas, containers and bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import euclidean_distances
from sklearn.utils.estimator_checks import check_estimator

from smedoids_nb import Smedoids, SmedoidsSampler

MODES = [True, False, "neighbors"]


@pytest.fixture
def uneven():
    X, y = make_blobs([200, 50, 1], n_features=4, cluster_std=4, random_state=0)
    return X, np.array(["common", "rare", "single"])[y]


def counts(labels):
    return np.unique(labels, return_counts=True)[1].tolist()


@pytest.mark.parametrize("refine", MODES)
@pytest.mark.parametrize(
    ("quota", "expected"),
    [
        (10, [10, 10, 1]),
        (1, [1, 1, 1]),
        (np.int64(60), [60, 50, 1]),
        (0.1, [20, 5, 1]),
        (1.0, [200, 50, 1]),
        ({"common": 7}, [7, 50, 1]),
        ({"common": 0.05, "rare": 49}, [10, 49, 1]),
        (pd.Series({"common": 3, "rare": 2}), [3, 2, 1]),
    ],
)
def test_quotas(uneven, quota, expected, refine):
    X, y = uneven
    sampler = SmedoidsSampler(quota, refine=refine)
    X_small, y_small = sampler.fit_resample(X, y)
    assert counts(y_small) == expected
    assert len(set(sampler.sample_indices_)) == sum(expected)
    assert np.array_equal(X_small, X[sampler.sample_indices_])


def test_auto_counts_are_those_of_smedoids(uneven):
    X, y = uneven
    sampler = SmedoidsSampler("auto")
    alone = Smedoids("auto", locality=sampler.locality)
    expected = [len(alone.fit(X[y == label]).indices_) for label in np.unique(y)]
    assert counts(sampler.fit_resample(X, y)[1]) == expected


@pytest.mark.parametrize("settings", [{"locality": 0.3}, {"solver": "paper", "kernel": "cosine"}])
def test_unrefined_picks_are_smedoids_on_each_class(settings):
    X, y = load_iris(return_X_y=True)
    picks = SmedoidsSampler(4, refine=False, random_state=3, **settings).fit(X, y).sample_indices_
    for label in range(3):
        alone = Smedoids(4, random_state=3, **settings).fit(X[y == label])
        assert set(picks[y[picks] == label]) == set(50 * label + alone.indices_)


@pytest.mark.parametrize("seed", range(12))
def test_properties_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, quota = rng.integers(20, 400), int(rng.choice([1, 3, 12, 55]))
    X, y = rng.normal(size=(n, rng.integers(1, 12))), rng.geometric(rng.uniform(0.1, 0.7), n)
    weights = rng.exponential(size=n) * (rng.random(n) > 0.2)
    keep = rng.choice(n, rng.integers(6), replace=False)
    before = X.copy()
    sampler = SmedoidsSampler(quota, refine=MODES[seed % 3]).fit(X, y, weights, keep)
    picks = sampler.sample_indices_
    assert np.array_equal(X, before) and len(set(picks)) == len(picks)
    assert set(keep) <= set(picks) and weights[np.setdiff1d(picks, keep)].all()
    for label in sampler.classes_:
        members, own = np.flatnonzero(y == label), y[picks] == label
        kept = np.intersect1d(members, keep)
        present = np.union1d(members[weights[members] > 0], kept)
        assert own.sum() == min(max(quota, len(kept)), len(present))
        if not own.any():
            assert np.all(sampler.labels_[members] == -1)
            continue
        nearest = np.flatnonzero(own)[euclidean_distances(X[members], X[picks[own]]).argmin(axis=1)]
        assert np.array_equal(sampler.labels_[members], nearest)
        totals = np.bincount(nearest, weights[members], len(picks))[own]
        assert np.allclose(sampler.weights_[own], totals) and np.all(np.diff(totals) <= 0)


def test_weights_count_as_repeats():
    X, y = np.c_[[0.0, 1, 10, 50, 51, 52]], [0, 0, 0, 1, 1, 1]
    sampler = SmedoidsSampler(1).fit(X, y, sample_weight=[1, 1, 100, 1, 1, 1])
    assert sampler.sample_indices_.tolist() == [2, 4] and sampler.weights_.tolist() == [102, 3]


def test_data_frames_keep_their_labels(uneven):
    X, y = uneven
    frame = pd.DataFrame(X, columns=[*"abcd"], index=[f"row{i}" for i in range(len(X))])
    frame["d"] = frame["d"].astype(int)
    target = pd.Series(y, frame.index, "category", name="kind")
    sampler = SmedoidsSampler(5)
    X_small, y_small = sampler.fit_resample(frame, target)
    pd.testing.assert_frame_equal(X_small, frame.iloc[sampler.sample_indices_])
    pd.testing.assert_series_equal(y_small, target.iloc[sampler.sample_indices_])
    assert sampler.get_feature_names_out().tolist() == [*"abcd"]


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist])
def test_other_containers_come_back_as_they_went_in(uneven, container):
    X, y = uneven
    sampler = SmedoidsSampler(5)
    X_small, y_small = sampler.fit_resample(container(X), y.tolist())
    assert type(X_small) is type(container(X))
    assert np.array_equal(sparse.csr_array(X_small).toarray(), X[sampler.sample_indices_])
    assert y_small == y[sampler.sample_indices_].tolist()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_polars_comes_back_as_given(uneven, dtype):
    X, y = uneven
    frame = pl.DataFrame(X, schema=[*"abcd"]).with_columns(pl.col("d").cast(pl.Int16))
    target, sampler = pl.Series("kind", y.tolist(), dtype), SmedoidsSampler(5)
    X_small, y_small = sampler.fit_resample(frame, target, sample_weight=frame["a"].abs())
    assert X_small.equals(frame[sampler.sample_indices_]) and X_small.schema == frame.schema
    assert y_small.equals(target[sampler.sample_indices_], check_dtypes=True, check_names=True)
    assert sampler.get_feature_names_out().tolist() == [*"abcd"]


def test_xarray_comes_back_as_given(uneven):
    X, y = uneven
    rows = xr.DataArray(X, {"day": 10 * np.arange(len(X)), "band": [*"abcd"]}, attrs={"unit": "K"})
    target, sampler = xr.DataArray(y, {"day": rows.day}, name="kind"), SmedoidsSampler(5)
    X_small, y_small = sampler.fit_resample(rows, target)
    assert np.array_equal(sampler.sample_indices_, SmedoidsSampler(5).fit(X, y).sample_indices_)
    xr.testing.assert_identical(X_small, rows[sampler.sample_indices_])
    xr.testing.assert_identical(y_small, target[sampler.sample_indices_])


def test_kind_of_label_does_not_matter():
    X, y = make_blobs(120, centers=2, cluster_std=4, random_state=0)
    expected = SmedoidsSampler(3).fit(X, y).sample_indices_
    for labels in (y > 0, 1.0 * y, y.astype(str), y.astype("M8[D]"), pd.array(y, "Int64")):
        assert np.array_equal(SmedoidsSampler(3).fit(X, labels).sample_indices_, expected)


def test_one_class():
    X = np.random.default_rng(0).normal(size=(50, 3))
    assert SmedoidsSampler(4).fit_resample(X, ["only"] * 50)[0].shape == (4, 3)


def test_copies_are_picked_only_when_nothing_else_is_left():
    X, y = np.repeat(np.random.default_rng(0).normal(size=(10, 2)), 8, axis=0), np.arange(80) // 40
    assert len(np.unique(SmedoidsSampler(5).fit_resample(X, y)[0], axis=0)) == 10
    with pytest.warns(UserWarning, match="5"):
        sampler = SmedoidsSampler(7).fit(X, y)
    assert len(set(sampler.sample_indices_)) == 14
    assert len(np.unique(X[sampler.sample_indices_], axis=0)) == 10


def test_threads_do_not_change_the_picks():
    X, y = make_blobs(1500, n_features=5, centers=15, cluster_std=4, random_state=0)
    one, four = (SmedoidsSampler(4, n_jobs=n).fit(X, y).sample_indices_ for n in (1, 4))
    assert np.array_equal(one, four)
    assert not np.array_equal(one, SmedoidsSampler(4, random_state=1).fit(X, y).sample_indices_)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions():
    check_estimator(SmedoidsSampler(3))


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (None, "y is None"),
        ([0, 0, 1], "4 rows but y has 3"),
        ([0, 1, np.nan, 1], "no label .* row 2"),
        (["a", None, "b", "b"], "no label .* row 1"),
        (["a", "b", "b", np.nan], "no label .* row 3"),
        (pd.Series(["a", pd.NA, "b", "b"], dtype="string"), "no label .* row 1"),
        (pd.Series([0, None, 1, 1], dtype="Int64"), "no label .* row 1"),
        (pd.Categorical(["a", None, "b", "b"]), "no label .* row 1"),
        (np.ma.masked_equal([0, 9, 1, 1], 9), "no label .* row 1"),
        ([0.1, 0.7, np.nan, 2.9], "no label .* row 2"),
        (["a", 1, "a", 1], "mixes"),
        (np.eye(4), "one label a row"),
    ],
)
def test_bad_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        SmedoidsSampler(1).fit(np.eye(4), y)


@pytest.mark.parametrize(
    "settings",
    [{"n_per_class": bad} for bad in (0, -1, 1.5, 0.0, True, "all", None, {2: 1}, {0: -1})]
    + [{"refine": "x"}, {"kernel": "precomputed"}, {"effort": 0}, {"random_state": -1}]
    + [{"target": "x"}]
    + [{"solver": "other"}, {"locality": 2}, {"sparsity": 0}, {"kernel": "other"}],
)
def test_bad_settings_are_named_even_if_all_rows_are_kept(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        SmedoidsSampler(**settings).fit(np.eye(4), [0, 0, 1, 1])


def test_bad_rows_are_named_by_their_place_in_the_whole_table():
    X = np.eye(4)
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in row 3"):
        SmedoidsSampler(1).fit(X, [0, 0, 1, 1])


def test_a_dask_frame_is_refused_with_the_cure():
    frame = pytest.importorskip("dask.dataframe").from_dict({"x": range(8), "y": [0, 1] * 4}, 2)
    with pytest.raises(ValueError, match="Dask frame; compute it"):
        SmedoidsSampler(2).fit_resample(frame[["x"]], frame["y"])

"""Smedoids with so many picks that the work is done group by group."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

from smedoids_nb import Smedoids, SmedoidsSampler, load, save

COUNT = 1100
rng = np.random.default_rng(0)
X = make_blobs(2500, 16, centers=8, cluster_std=3, random_state=0)[0]
TABLES = {
    "heavy tails": (rng.standard_cauchy((2000, 3)), {}),
    "whole numbers": (rng.integers(0, 3, (2500, 16)), {}),
    "repeated": (X[rng.integers(0, 1500, 6000)], {"kernel": "cosine"}),
    "sparse": (sparse.random_array((1300, 600), density=0.02, rng=0, format="csr"), {}),
    "function": (X[:1300] / 9, {"kernel": lambda A, B: (A @ B.T / 16 + 1) ** 2}),
    "precomputed": (rbf_kernel(X[:1300], gamma=1e-3), {"kernel": "precomputed"}),
    "radius": (X[:1200], {"l1_radius": 0.5, "kernel": "linear"}),
}


@pytest.fixture(scope="module")
def model():
    return Smedoids(COUNT, n_jobs=1).fit(X)


def cost(rows, picks):
    return cdist(rows, picks, "sqeuclidean").min(axis=1).mean()


@pytest.mark.parametrize("name", TABLES)
def test_the_results_agree_with_each_other(name):
    rows, options = TABLES[name]
    model = Smedoids(COUNT, max_iter=1, **options).fit(rows)
    assert len(set(model.indices_)) == COUNT
    assert np.array_equal(model.labels_[model.indices_], np.arange(COUNT))
    assert np.array_equal(model.weights_, np.bincount(model.labels_))
    assert np.array_equal(model.predict(rows), model.labels_)
    assert np.array_equal(model.predict(rows[::-7]), model.labels_[::-7])


def test_codes_leave_the_error_that_is_reported():
    model = Smedoids(COUNT, kernel="linear", max_iter=1).fit(X)
    errors = np.sum((X - model.transform(X) @ model.representatives_) ** 2, axis=1)
    assert np.allclose(errors, -model.score_samples(X)) and np.isclose(errors.mean(), model.error_)


def test_threads_change_nothing(model):
    other = Smedoids(COUNT, n_jobs=3).fit(X)
    assert np.array_equal(other.indices_, model.indices_) and other.error_ == model.error_


def test_a_saved_model_is_small_and_answers_alike(model, tmp_path):
    save(model, tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < COUNT**2
    loaded = load(tmp_path / "m")
    assert np.array_equal(loaded.predict(X + 1), model.predict(X + 1))
    assert (loaded.transform(X[:50]) != model.transform(X[:50])).nnz == 0


@pytest.mark.parametrize("count", [8, 100, 400])
def test_a_prefix_is_as_good_as_a_smaller_fit(model, count):
    smaller = Smedoids(count).fit(X).representatives_
    assert cost(X, model.representatives_[:count]) < 1.05 * cost(X, smaller)


def test_kept_rows_come_first_and_new_picks_go_elsewhere():
    keep = rng.permutation(np.flatnonzero(X[:, 0] < np.median(X[:, 0])))
    picks = Smedoids(len(keep) + 40).fit(X, keep=keep).indices_
    assert np.array_equal(picks[:-40], keep) and len(set(picks)) == len(picks)
    others = np.setdiff1d(np.arange(len(X)), keep)
    assert cost(X, X[picks]) < 0.97 * cost(X, X[np.r_[keep, others[:40]]])


def test_picks_go_where_they_gain_and_not_where_rows_are():
    rows = np.vstack([rng.normal(0, 0.001, (3000, 4)), rng.normal(9, 1, (1000, 4))])
    assert 580 < np.sum(Smedoids(600).fit(rows).indices_ >= 3000) < 600


def test_weights_count_and_rows_without_any_are_not_picked():
    weights = np.resize([0, 1, 50], len(X))
    model = Smedoids(600).fit(X, sample_weight=weights)
    assert weights[model.indices_].all() and np.mean(weights[model.indices_] == 50) > 0.95
    assert model.weights_.sum() == weights.sum()


def test_a_start_from_earlier_picks_stays_near_them(model):
    again = Smedoids(COUNT, init=model.representatives_ + 1e-6, random_state=1).fit(X)
    assert np.isin(again.indices_, model.indices_).mean() > 0.85
    assert len(again.history_) > 1 and (np.diff(again.history_) <= 1e-12).all()
    assert again.error_ < 1.005 * model.error_


def test_all_the_rows_and_too_few_distinct_ones():
    assert sorted(Smedoids(1200).fit(X[:1200]).indices_) == list(range(1200))
    with pytest.warns(UserWarning, match="only 30 distinct"):
        model = Smedoids(COUNT).fit(np.repeat(X[:30], 50, axis=0))
    assert model.weights_.tolist() == [50] * 30 + [0] * (COUNT - 30)


def test_streams_merges_and_dask(model):
    stream = Smedoids(COUNT).partial_fit(X[:900]).partial_fit(X[900:])
    assert -stream.score(X) < 1.03 * model.error_
    merged = Smedoids.merge([model, model])
    assert np.array_equal(merged.indices_, np.r_[model.indices_, model.indices_ + len(X)])
    spread = Smedoids(COUNT, max_iter=1).fit(
        pytest.importorskip("dask.array").from_array(X, (1300, -1))
    )
    assert np.array_equal(spread.weights_, np.bincount(spread.labels_.compute()))


def test_the_sampler_takes_as_many():
    y = np.arange(len(X)) < 2000
    sampler = SmedoidsSampler({True: COUNT, False: 5}, refine=False, max_iter=1).fit(X, y)
    assert np.array_equal(sampler.labels_[sampler.sample_indices_], np.arange(COUNT + 5))

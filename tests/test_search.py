"""What the search must find: far groups, picks suited to a radius, and the count of blobs."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

from smedoids_nb import Smedoids


def with_groups(n, columns, size, distance, n_groups=1, seed=0):
    """Gaussian rows with tight groups among them, and each row's group, or -1."""
    rng = np.random.default_rng(seed)
    X, group = rng.normal(size=(n, columns)), np.full(n, -1)
    for number, rows in enumerate(rng.choice(n, (n_groups, size), replace=False)):
        direction = rng.normal(size=columns)
        X[rows] = 0.1 * X[rows] + distance * direction / np.linalg.norm(direction)
        group[rows] = number
    return X, group


@pytest.mark.parametrize(
    ("table", "count"),
    [
        ((10_000, 5, 10, 12), 20),
        ((200_000, 5, 50, 12), 20),
        ((200_000, 5, 3, 160), 20),
        ((10_000, 50, 4, 40), 20),
        ((10_000, 5, 5, 100, 6), 20),
        ((10_000, 5, 3, 200), 3),
    ],
)
def test_each_far_group_gets_one_pick(table, count):
    for seed in range(3):
        X, group = with_groups(*table, seed=seed)
        picked = group[Smedoids(count, random_state=seed).fit(X).indices_]
        assert sorted(picked[picked >= 0]) == list(range(group.max() + 1))


@pytest.mark.parametrize(
    "route", ["stream", "merge", "dask", "sparse", "weights", "shares", "radius"]
)
def test_far_groups_are_picked_and_a_wild_value_is_not(route):
    X, group = with_groups(60_000, 5, 4, 40, 2)
    X[7, 0], model = 1e6, Smedoids(20)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(X))
    if route == "stream":
        for batch in np.split(X, 12):
            model.partial_fit(batch)
    elif route == "merge":
        model = Smedoids.merge([Smedoids(20).fit(part) for part in np.split(X, 4)], 20)
    elif route == "dask":
        model.fit(pytest.importorskip("dask.array").from_array(X, chunks=(10_000, 5)))
    elif route == "radius":
        model.set_params(l1_radius=1).fit(X)
    elif route == "sparse":
        model.fit(sparse.csr_array(X + 100))
    else:
        model.fit(X, sample_weight=weights if route == "weights" else weights / weights.sum())
    assert set(group[model.indices_]) == {-1, 0, 1} and 7 not in model.indices_


def test_a_heavy_far_row_is_a_group():
    X, weights = with_groups(10_000, 5, 1, 20)[0], np.ones(10_000)
    far = np.linalg.norm(X, axis=1).argmax()
    assert far not in Smedoids(20).fit(X).indices_
    weights[far] = 5
    assert far in Smedoids(20).fit(X, sample_weight=weights).indices_


@pytest.mark.parametrize("radius", [0.05, 1, 100])
@pytest.mark.parametrize(
    ("kernel", "positive"), [("rbf", True), ("cosine", False), ("linear", True)]
)
def test_radius_leaves_no_more_error_than_algorithm_1(kernel, positive, radius):
    X = load_digits().data[1000:1400]
    model = Smedoids(12, kernel=kernel, positive=positive, l1_radius=radius).fit(X)
    paper = Smedoids(**model.get_params() | {"solver": "paper"}).fit(X)
    assert model.error_ <= paper.error_
    assert (np.diff(model.history_) <= 1e-9 * model.history_[0]).all()


def test_picks_suit_their_own_radius():
    X, radii = load_digits().data[:600], (0.05, 100)
    picks = [Smedoids(15, l1_radius=radius).fit(X).indices_ for radius in radii]
    errors = [[Smedoids(15, l1_radius=r).fit(X, keep=p).error_ for p in picks] for r in radii]
    assert errors[0][0] < errors[0][1] and errors[1][1] < errors[1][0]


@pytest.mark.parametrize(
    "centres",
    [
        [[0, 0], [0, 20], [20, 0], [20, 20]],
        [[0, 0], [0, 8], [8, 0], [8, 8]],
        15 * np.eye(7),
        [[0, 0], [30, 0]],
    ],
)
def test_auto_gives_one_pick_a_blob(centres):
    for seed in range(10):
        X, blob = make_blobs(50 * len(centres), centers=centres, random_state=seed)
        assert sorted(blob[Smedoids("auto").fit(X).indices_]) == list(range(len(centres)))


@pytest.mark.parametrize("n", [200, 2100])
def test_negative_eigenvalue_is_named_and_made_up_for(n):
    X, blob = make_blobs(n, centers=[[0, 0], [0, 9], [9, 0]], random_state=0)
    K = np.maximum(1 - cdist(X, X, "sqeuclidean") / 30, 0)
    with pytest.warns(UserWarning, match="negative eigenvalue"):
        model = Smedoids(3, kernel="precomputed").fit(K)
    assert set(blob[model.indices_]) == {0, 1, 2} and model.error_ > 0
    assert np.array_equal(model.predict(K), model.labels_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_true_kernels_raise_no_warning(dtype, scale):
    X = np.random.default_rng(0).normal(size=(700, 3))
    for K in (X @ X.T, np.exp(-cdist(X, X, "sqeuclidean") / 500)):
        with warnings.catch_warnings(action="error"):
            Smedoids(3, kernel="precomputed").fit((scale * K).astype(dtype))


@pytest.mark.parametrize("count", [5, 12, 40])
@pytest.mark.parametrize("options", [{}, {"kernel": "linear", "l1_radius": 1.0}, {"balance": True}])
def test_copies_count_as_weight_and_are_picked_last(count, options):
    rng = np.random.default_rng(0)
    distinct, copies = rng.normal(size=(12, 3)), rng.integers(12, size=600)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "There are only 12 distinct rows")
        model = Smedoids(count, **options).fit(distinct[copies], keep=[599])
    assert model.indices_[0] == 599 and len(set(model.indices_)) == count
    assert len(set(copies[model.indices_])) == min(count, 12) and model.weights_.sum() == 600


def test_sparse_rows_that_are_mostly_empty():
    X = sparse.csr_array(np.eye(3)[[0, 1, 2, 2]].repeat(5, axis=0))
    X = sparse.vstack([X, sparse.csr_array((80, 3))], "csr")
    assert sorted(Smedoids(4, balance=True).fit(X).weights_) == [5, 5, 10, 80]

"""MKKLV on ordinary tables: uneven clusters, stray columns, its own count, and noise."""

import os
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from smedoids_nb import MKKLV, InputError, TableEncoder, load, save

each_count = pytest.mark.parametrize("count", ["given", "auto"])
TRIANGLE = [[0, 0], [10, 0], [5, 9]]


def blobs(n=600, centres=TRIANGLE, seed=0):
    return make_blobs(n, centers=centres, random_state=seed)


@each_count
@pytest.mark.parametrize("form", ["view", "matrix", "scaled", "encoded"])
@pytest.mark.parametrize("stray", [["yes", "no"], list("NESW"), [1, 2, 3, 4, 5]])
def test_a_stray_column_changes_nothing(count, form, stray):
    X, groups = blobs(centres=TRIANGLE if len(stray) == 4 else [[0, 0], [10, 0], [20, 0]])
    column = pd.DataFrame({"stray": np.random.default_rng(1).choice(stray, len(X))})
    numbers = pd.get_dummies(column).to_numpy(float)
    if form == "encoded":
        data = TableEncoder().fit_transform(column.assign(x=X[:, 0], y=X[:, 1]))
    else:
        matrix = np.c_[X, numbers]
        data = {"view": [X, numbers], "matrix": matrix, "scaled": scale(matrix)}[form]
    assert ari(groups, MKKLV(3 if count == "given" else count).fit_predict(data)) > 0.99


@each_count
def test_strays_beside_a_real_category_or_rounded_numbers(count):
    (X, groups), rng = blobs(), np.random.default_rng(1)
    region, score = np.eye(4)[rng.integers(4, size=600)], rng.integers(5, size=600)
    for data in ([X, np.c_[np.eye(3)[groups], region, score]], np.c_[X.round(), score]):
        assert ari(groups, MKKLV(3 if count == "given" else count).fit_predict(data)) > 0.99


def test_a_category_that_matters_is_used():
    X, groups = blobs(centres=[[0, 0], [2, 0], [12, 0]])
    assert ari(groups, MKKLV(3).fit_predict(np.c_[X, np.eye(3)[groups]])) == 1


def noisy_copy(groups, share, rng):
    """One-hot `groups` in `share` of the rows, and a random group in the rest."""
    n = len(groups)
    return np.eye(3)[np.where(rng.random(n) < share, groups, rng.integers(3, size=n))]


@each_count
@pytest.mark.parametrize("share", [0.3, 0.7, 0.9])
def test_a_related_category_does_not_overpower_clear_numbers(count, share):
    X, groups = blobs()
    views = [X, noisy_copy(groups, share, np.random.default_rng(1))]
    for data in (views, scale(np.hstack(views))):
        assert ari(groups, MKKLV(3 if count == "given" else count).fit_predict(data)) > 0.99


@pytest.mark.parametrize("width", [2, 6])
def test_a_category_parts_what_the_numbers_cannot(width):
    X, groups = blobs(centres=np.outer([0, 0, 10], np.eye(width)[0]))
    for count, category in [(3, np.eye(3)[groups]), ("auto", np.eye(3)[groups]), (3, groups == 0)]:
        for data in ([X, category], np.c_[X, category]):
            assert ari(groups, MKKLV(count).fit_predict(data)) > 0.97


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_matrix_with_categories_is_still_one_view(form, tmp_path):
    X, groups = blobs(centres=[[0, 0], [0, 0], [10, 0]])
    X = form(np.c_[X, np.eye(3)[groups]])
    save(MKKLV(3).fit(X[::2], view_weights=[2]), tmp_path / "model")
    model = load(tmp_path / "model")
    assert ari(groups[1::2], model.predict(X[1::2])) == 1 and model.score(X[1::2]) > 0.8
    assert np.allclose(model.view_weights_, [1]) and model.row_agreement_.shape == (300, 1)
    assert not model.contradicted_.any()


@pytest.mark.parametrize("n, noise", [(200, 0.05), (300, 0.06), (600, 0.07)])
def test_small_noisy_rings_are_real(n, noise):
    X, ring = make_circles(n, factor=0.5, noise=noise, random_state=7)
    assert MKKLV(2).fit(X).strength_ > 0.5 and ari(ring, MKKLV("auto").fit_predict(X)) > 0.95


@pytest.mark.parametrize("shift", [0, 1])
def test_categories_lead_when_the_numbers_have_no_clusters(shift):
    (X, groups), rng = blobs(centres=shift * np.eye(3)), np.random.default_rng(1)
    categories = np.hstack([noisy_copy(groups, 0.95, rng) for _ in range(3)])
    assert ari(groups, MKKLV(3).fit_predict([X, categories])) > 0.95


@pytest.mark.parametrize("seed", range(2))
def test_clear_categories_outweigh_numbers_with_a_faint_gap(seed):
    rng, groups = np.random.default_rng(seed), np.arange(300) % 2
    X = rng.normal(size=(300, 4))
    X[:, :2] += np.c_[3.8 * rng.integers(2, size=300), groups]
    flags = groups[:, None] ^ (rng.random((300, 8)) < 0.2)
    assert ari(groups, MKKLV(2).fit_predict([X, flags])) > 0.7


def test_a_small_piece_within_a_cloud_is_no_cluster():
    X, digit = load_digits(return_X_y=True)  # 27 of the ones are each other's only neighbours
    labels = MKKLV(10).fit_predict(X)
    assert np.bincount(labels).min() > 100 and ari(digit, labels) > 0.88


@pytest.mark.parametrize("seed", range(4))
def test_auto_keeps_thin_curves_whole(seed):
    rng, ring = np.random.default_rng(seed), np.arange(800) % 2
    angles = rng.uniform(0, 2 * np.pi, 800)
    X = np.c_[np.cos(angles), np.sin(angles), ring] + rng.normal(0, 0.04, (800, 3))
    assert ari(ring, MKKLV("auto").fit_predict(X)) == 1
    assert MKKLV("auto").fit(blobs([900, 100], [[0], [100]], seed)[0]).n_clusters_ == 2


@pytest.mark.parametrize("width", [1, 3, 20])
def test_a_few_rows_are_clusters_only_if_repeated(width):
    rows = np.random.default_rng(width).normal(size=(5, width))
    model = MKKLV("auto").fit(np.repeat(rows, 60, axis=0))
    assert model.n_clusters_ == 5 and model.strength_ > 0.9
    assert MKKLV("auto").fit(rows).n_clusters_ == 1 and MKKLV(2).fit(rows[:2]).strength_ == 0


@pytest.mark.parametrize("seed", range(10))
def test_kernels_that_are_all_alike(seed):
    rows = np.random.default_rng(seed).normal(size=(5, 20))
    assert MKKLV("auto").fit(np.repeat(rows, 1 + seed, axis=0)).n_clusters_ <= 5


@each_count
@pytest.mark.parametrize(
    "sizes, centres",
    [([2000, 200, 20], [[0, 0], [100, 0], [0, 100]]), ([900, 100], [[0], [100]])],
)
def test_uneven_blobs(count, sizes, centres):
    X, groups = blobs(sizes, centres)
    model = MKKLV(len(sizes) if count == "given" else count).fit(X)
    assert ari(groups, model.labels_) == 1 and model.strength_ > 0.95


def test_near_pieces_are_joined_before_far_ones():
    X, groups = blobs(400, [[0, 0], [15, 0], [100, 100], [115, 100]])
    model = MKKLV(2).fit(X)
    assert ari(groups // 2, model.labels_) == 1 and model.other_counts_[0] == 4
    assert ari(groups, model.labels_at(4)) == 1


@pytest.mark.parametrize("kind", ["random", "standard_normal", "standard_exponential"])
@pytest.mark.parametrize("width", [2, 4, 50])
def test_noise_has_no_clusters(kind, width):
    X = getattr(np.random.default_rng(width), kind)(size=(600, width))
    found, forced = MKKLV("auto").fit(X), MKKLV(6).fit(X)
    assert found.n_clusters_ == 1 and not found.labels_.any() and found.strength_ == 0
    assert forced.strength_ < 0.1 and forced.score(X) < 0.1


@pytest.mark.parametrize("kind", ["random", "standard_normal", "standard_exponential"])
def test_noise_with_more_columns_than_rows_has_no_clusters(kind):
    X = getattr(np.random.default_rng(0), kind)(size=(150, 400))
    assert MKKLV("auto").fit(X).n_clusters_ == 1 and MKKLV(4).fit(X).strength_ < 0.1


def test_auto_finds_small_groups_in_many_columns():
    X, groups = blobs(90, 4.5 * np.eye(3, 30))
    model = MKKLV("auto").fit(X)
    assert model.n_clusters_ == 3 and ari(groups, model.labels_) > 0.8


def test_auto_parts_a_dense_cloud_from_a_sparse_one():
    X, groups = make_blobs(200, centers=[[0, 0], [3, 0]], cluster_std=[0.1, 1], random_state=0)
    assert ari(groups, MKKLV("auto").fit_predict(X)) > 0.9


def test_the_map_of_noise_has_no_islands():
    places = MKKLV(6).fit(np.random.default_rng(0).random((1000, 4))).embedding_
    assert MKKLV(6).fit(places[:, :2]).strength_ < 0.15


@each_count
@pytest.mark.parametrize("precomputed", [False, True])
def test_counts_are_nested_and_survive_saving(count, precomputed, tmp_path):
    X, groups = blobs(300)
    X, kernel = (rbf_kernel(X, gamma=0.1), "precomputed") if precomputed else (X, "auto")
    save(MKKLV(3 if count == "given" else count, kernel=kernel).fit(X), tmp_path / "model")
    model = load(tmp_path / "model")
    assert ari(groups, model.labels_) == 1 and model.score(X) > 0.9
    assert np.array_equal(model.labels_at(3), model.labels_)
    for k in range(1, 30):
        coarse, fine = model.labels_at(k), model.labels_at(k + 1)
        assert set(coarse) == set(range(k)) and len(set(zip(coarse, fine))) == k + 1
    with pytest.raises(InputError, match="at most"):
        model.labels_at(301)


def test_score_falls_for_rows_unlike_the_fitted_ones():
    model = MKKLV(3).fit(blobs()[0])
    scattered = np.random.default_rng(0).uniform(-10, 20, (300, 2))
    assert model.score(blobs(seed=1)[0]) > 0.9 > 0.5 > model.score(scattered)


def test_view_weights_choose_between_views():
    (a, by_a), (b, by_b) = blobs(300), blobs(300, seed=1)
    for weights, groups in [([10, 1], by_a), ({"b": 10}, by_b), ({"a": 0}, by_b)]:
        model = MKKLV(3).fit({"a": a, "b": b}, view_weights=weights)
        assert ari(groups, model.labels_) == 1 and np.isclose(model.view_weights_.sum(), 1)
    assert model.view_weights_.tolist() == [0, 1]
    for bad in ([1], [0, 0], [1, -1], [1, np.nan], {"c": 1}, "ab"):
        with pytest.raises(InputError, match="view_weights"):
            MKKLV(3).fit({"a": a, "b": b}, view_weights=bad)


def test_views_that_share_no_row_are_refused():
    a, b = blobs(100)[0], blobs(100)[0]
    a[:50] = b[50:] = np.nan
    with pytest.raises(InputError, match="share no row"):
        MKKLV(3).fit([a, b])


def test_a_view_left_out_of_predict_is_absent():
    (a, groups), rng = blobs(300), np.random.default_rng(0)
    b, noise = pd.DataFrame(a + rng.normal(size=a.shape), columns=["x", "y"]), rng.random((300, 5))
    model = MKKLV(3).fit({"a": a, "b": b, "noise": noise})
    assert ari(groups, model.predict({"a": a + 0.01})) == 1
    with pytest.raises(InputError, match="set aside"):
        model.predict({"noise": noise})


@pytest.mark.parametrize("seed", range(12))
def test_auto_on_tiny_and_repeated_input(seed):
    rng = np.random.default_rng(seed)
    n = [1, 2, 3, 9, 30, 80][seed % 6]
    views = [rng.integers(3, size=(n, width)) for width in [1, 3][: 1 + seed // 6]]
    model = MKKLV("auto").fit(views)
    assert set(model.labels_) == set(range(model.n_clusters_)) and 0 <= model.strength_ <= 1


def test_many_clusters():
    X, groups = make_blobs(3000, 16, centers=300, random_state=0)
    assert ari(groups, MKKLV(300).fit_predict(X)) > 0.98


@pytest.mark.skipif(os.name != "posix", reason="needs a timer signal")
def test_ctrl_c_stops_a_fit_of_many_clusters():
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    X = np.random.default_rng(0).normal(size=(10_000, 16))
    MKKLV(60).fit(X[:300].astype(float))  # compiles
    before, start = signal.signal(signal.SIGPROF, signal.default_int_handler), time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.5)
            MKKLV(1000).fit(X)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    assert time.process_time() - start < 3

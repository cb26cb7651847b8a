"""MKKLV, MKKM and KernelKMeans on awkward input."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from smedoids_nb import MKKLV, MKKM, KernelKMeans
from smedoids_nb.dev.seeds import MIXED_UP, seeds

each_estimator = pytest.mark.parametrize("estimator", [MKKLV, MKKM, KernelKMeans])
each_with_views = pytest.mark.parametrize("estimator", [MKKLV, MKKM])


def blob_views(n=60, k=3, m=3, noise=0.6, seed=0):
    rng, groups = np.random.default_rng(seed), np.arange(n) % k
    centres = [6 * np.eye(k, k + 2 + p) for p in range(m)]
    return [c[groups] + rng.normal(scale=noise, size=(n, c.shape[1])) for c in centres], groups


def documents(n=120, seed=0):
    rng, topics = np.random.default_rng(seed), np.arange(n) % 3
    rates = 0.01 + 0.2 * (np.arange(600) // 100 == topics[:, None])
    return rng.poisson(rates).astype(float), topics


def is_partition(labels, k):
    return set(labels) == set(range(k))


@each_estimator
def test_scikit_learn_checks(estimator):
    check_estimator(estimator(3), on_skip=None)


@each_estimator
@pytest.mark.filterwarnings("ignore:.*negative eigenvalue")
@pytest.mark.parametrize("sizes", [(20, 20, 20), (3, 4, 5), (200, 8, 30)])
@pytest.mark.parametrize("kind", ["ones", "adjacency", "random", "sparse"])
def test_unconnected_blocks(estimator, sizes, kind):
    blocks = np.repeat([0, 1, 2], sizes)
    K = linalg.block_diag(*[np.ones((size, size)) for size in sizes])
    if kind == "adjacency":
        K -= np.eye(len(K))
    elif kind != "ones":
        K *= rbf_kernel(np.random.default_rng(0).random((len(K), 8)), gamma=0.05)
    K = sparse.csr_array(K) if kind == "sparse" else K
    assert ari(blocks, estimator(3, kernel="precomputed").fit_predict(K)) == 1
    for seed in range(4):
        with pytest.warns(UserWarning, match="3 unconnected pieces"):
            labels = estimator(2, kernel="precomputed", random_state=seed).fit_predict(K)
        assert is_partition(labels, 2) and len(set(zip(blocks, labels))) == 3


@each_with_views
@pytest.mark.parametrize("unit", [1e6, 1e-6, 1e150])
def test_unit_of_a_view_does_not_matter(estimator, unit):
    views, _ = blob_views(120, noise=2.5)
    views[2] = documents()[0]
    expected = estimator(3).fit_predict(views)
    for p in (0, 2):
        scaled = [view * unit if q == p else view for q, view in enumerate(views)]
        assert np.array_equal(estimator(3).fit_predict(scaled), expected)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, np.ma.masked_invalid])
def test_absent_rows_are_labelled(form):
    views, groups = blob_views()
    views[1][:10] = np.nan
    model = MKKLV(3).fit([form(view) for view in views])
    assert ari(groups, model.labels_) == 1
    assert (model.latent_[:10, 1] == 0).all() and np.isnan(model.row_agreement_[:10, 1]).all()
    assert np.allclose(model.latent_.mean(axis=0), 1) and model.view_agreement_.min() > 0.9
    assert np.array_equal(model.predict([view + 0.01 for view in views]), model.labels_)


def test_absent_rows_in_nullable_frames_and_kernels():
    views, groups = blob_views()
    frame = pd.DataFrame(views[1]).astype("Float64")
    frame.iloc[:10] = pd.NA
    assert ari(groups, MKKLV(3).fit_predict([views[0], frame])) == 1
    kernels = [rbf_kernel(view, gamma=0.1) for view in views]
    kernels[1][:10] = kernels[1][:, :10] = np.nan
    model = MKKLV(3, kernel="precomputed").fit(kernels)
    assert ari(groups, model.labels_) == 1
    assert np.array_equal(model.predict([K[5:] * 0.99 for K in kernels]), model.labels_[5:])


def test_no_row_has_every_view():
    views, groups = blob_views(180)
    for p, view in enumerate(views):
        view[60 * p : 60 * p + 60] = np.nan
    assert ari(groups, MKKLV(3).fit_predict(views)) == 1


def test_empty_documents_do_not_form_a_cluster():
    (one, topics), (two, _) = documents(seed=1), documents(seed=2)
    two[:50] = 0
    assert ari(topics, MKKLV(3).fit_predict([one, sparse.csr_array(two)])) == 1
    assert ari(topics[3:], MKKLV(3).fit_predict(one * (np.arange(120) > 2)[:, None])[3:]) == 1


def test_gaps_that_cannot_be_read_are_named():
    views, _ = blob_views()
    for view in views:
        view[7] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        MKKLV(3).fit(views)
    views, _ = blob_views()
    views[2][11, 0] = np.nan
    with pytest.raises(ValueError, match="view 2 contains NaN in row 11"):
        MKKLV(3).fit(views)
    with pytest.raises(ValueError, match="Every row of view 1"):
        MKKLV(3).fit([views[0], views[1] * np.nan])


@each_with_views
def test_views_must_line_up(estimator):
    (a, b, _), _ = blob_views()
    with pytest.raises(ValueError, match="view 0 has 60, view 1 has 59"):
        estimator(3).fit([a, b[1:]])
    with pytest.raises(ValueError, match="another order"):
        estimator(3).fit([pd.DataFrame(a), pd.DataFrame(b)[::-1]])
    model = estimator(3).fit({"a": pd.DataFrame(a).add_prefix("a"), "b": b})
    assert np.array_equal(model.predict({"b": b + 0.01, "a": a + 0.01}), model.labels_)
    with pytest.raises(ValueError, match="fitted on 2 views, not 1"):
        model.predict(a)
    with pytest.raises(ValueError, match="view 0 has 6 columns"):
        model.predict([b, a])
    with pytest.raises(ValueError, match="same order"):
        model.predict([pd.DataFrame(a).add_prefix("a").iloc[:, ::-1], b])


@each_estimator
def test_kernels_that_are_not_kernels(estimator):
    (X, *_), groups = blob_views()
    K, model = rbf_kernel(X, gamma=0.1), estimator(3, kernel="precomputed")
    with pytest.warns(UserWarning, match="negative eigenvalue"):
        model.fit(K - 0.9 * np.eye(60))
    assert ari(groups, model.labels_) == 1 and (model.history_ >= 0).all()
    for bad, reason in [
        (np.triu(K), "symmetric"),
        (K[1:], "square"),
        (pairwise_distances(X), "distances"),
    ]:
        with pytest.raises(ValueError, match=reason):
            model.fit(bad)


@each_estimator
@pytest.mark.parametrize("precomputed", [False, True])
def test_new_rows_get_their_blobs_label(estimator, precomputed):
    views, groups = blob_views(120, m=1 if estimator is KernelKMeans else 3)
    if precomputed:
        views = [rbf_kernel(view, view[:90], gamma=0.1) for view in views]
    model = estimator(3, **{"kernel": "precomputed"} if precomputed else {})
    model.fit([view[:90] for view in views])
    batch = model.predict([view[90:] for view in views])
    assert ari(groups, np.append(model.labels_, batch)) == 1
    assert [model.predict([view[[i]] for view in views])[0] for i in range(90, 120)] == list(batch)


@each_estimator
def test_repeated_rows(estimator):
    (X, *_), groups = blob_views()
    assert ari(np.repeat(groups, 25), estimator(3).fit_predict(np.repeat(X, 25, axis=0))) == 1
    few = np.repeat(X[:5], 8, axis=0)
    for k in range(1, 6):
        labels = estimator(k).fit_predict(few)
        assert is_partition(labels, k) and (labels.reshape(5, 8) == labels[::8, None]).all()
    with pytest.raises(ValueError, match="6 clusters.*only 5 distinct rows"):
        estimator(6).fit(few)


def test_a_cluster_of_copies_stays_apart():
    (X, *_), groups = blob_views(90)
    X[groups == 2] = X[2]
    assert ari(groups, MKKLV(3).fit_predict(X)) == 1


@each_with_views
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_constant_view(estimator, value):
    views, groups = blob_views()
    for others in (views, views[:1]):
        model = estimator(3).fit([np.full((60, 4), value), *others])
        assert ari(groups, model.labels_) == 1 and model.kernel_weights_[0] == 0


@pytest.mark.parametrize("n_honest", [1, 3])
@pytest.mark.parametrize("kind", ["narrow", "wide", "coin"])
def test_noise_is_set_aside(n_honest, kind):
    views, groups = blob_views(300, m=n_honest, noise=1.2)
    rng = np.random.default_rng(1)
    noise = {"narrow": rng.random((300, 2)), "wide": rng.normal(size=(300, 80))}
    model = MKKLV(3).fit([*views, noise.get(kind, rng.integers(2, size=300))])
    assert ari(groups, model.labels_) > 0.95 and model.kernel_weights_[n_honest] == 0
    assert abs(model.view_agreement_[-1]) < 0.1 and model.view_agreement_[0] > 0.9


@pytest.mark.parametrize("count", [3, "auto"])
def test_mixed_up_rows_are_found(count):
    found = MKKLV(count).fit(seeds()).contradicted_.T
    assert found[MIXED_UP].mean() > 0.8 and found[~MIXED_UP].mean() < 0.02


@pytest.mark.parametrize("count", [3, 10, "auto"])
def test_a_weak_view_of_few_rows_is_kept_at_any_count(count):
    ([clear], _), ([weak], _) = blob_views(120, m=1), blob_views(120, m=1, noise=4, seed=1)
    noise = np.random.default_rng(2).normal(size=(120, 5))
    weights = MKKLV(count).fit([clear, weak, noise]).view_weights_
    assert (weights > 0).tolist() == [True, True, False]


def test_views_that_each_tell_half():
    rng, groups = np.random.default_rng(0), np.arange(200) % 4
    high, again, low = (
        8 * bit[:, None] + rng.normal(size=(200, 3))
        for bit in (groups // 2, groups // 2, groups % 2)
    )
    for views in ([high, low], [high, again, low], [groups // 2, (groups % 2)[:, None]]):
        assert ari(groups, MKKLV(4).fit_predict(views)) == 1


@pytest.mark.parametrize("sizes", [[1000, 50, 50], [600, 200, 20]])
def test_small_clusters_are_not_sacrificed(sizes):
    X, groups = make_blobs(sizes, centers=[[0, 0], [9, 0], [0, 9]], random_state=1)
    assert ari(groups, MKKLV(3).fit_predict(X)) > 0.99


def test_rings_with_a_wild_value_far_from_the_origin():
    X, ring = make_circles(400, factor=0.4, noise=0.05, random_state=0)
    X += 1e6
    X[0, 0] = -1e12
    assert ari(ring[1:], MKKLV(2).fit_predict(X)[1:]) == 1


def test_graph_in_many_more_pieces_than_clusters():
    X, pieces = make_blobs(1200, 5, centers=60, cluster_std=0.01, random_state=0)
    labels = MKKLV(4).fit_predict(X)
    assert is_partition(labels, 4) and len(set(zip(pieces, labels))) == 60
    with pytest.warns(UserWarning, match="200 unconnected pieces"):
        assert is_partition(MKKLV(4, kernel="precomputed").fit_predict(np.eye(200)), 4)


def test_storage_does_not_matter_and_input_is_untouched():
    text, _ = documents()
    (X, *_), _ = blob_views(120, noise=3)
    text.flags.writeable = X.flags.writeable = False
    expected = MKKLV(3).fit([text, X])
    for form in (
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        np.asfortranarray,
        np.ndarray.tolist,
    ):
        model = MKKLV(3).fit([form(text), form(X)])
        assert np.array_equal(model.labels_, expected.labels_)
        assert np.allclose(model.latent_, expected.latent_, atol=1e-3)
    assert np.array_equal(MKKLV(3).fit_predict(X.tolist()), MKKLV(3).fit_predict([X]))


@pytest.mark.filterwarnings("ignore:.*unconnected pieces")
@pytest.mark.parametrize("seed", range(40))
def test_invariants_on_random_small_input(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 150), rng.integers(1, 4)
    makers = [
        rng.normal,
        lambda size: rng.integers(3, size=size),
        lambda size: rng.random(size) < 0.03,
    ]
    views = [
        rng.choice(makers)(size=(n, rng.choice([1, 2, 20, 300]))).astype(float) for _ in range(m)
    ]
    k = min(rng.integers(1, 12), len(np.unique(np.hstack(views), axis=0)))
    if seed % 3 == 0:
        views = [view @ view.T for view in views]
    elif m > 1:
        views[1][1:][rng.random(n - 1) < 0.3] = np.nan
        k = min(k, len(np.unique(np.nan_to_num(np.hstack(views), nan=9), axis=0)))
    with np.errstate(all="raise", under="ignore"):
        model = MKKLV(k, kernel="auto" if seed % 3 else "precomputed", random_state=seed).fit(views)
    assert is_partition(model.labels_, k) and (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert (np.diff(model.history_) <= 1e-12).all()
    assert model.kernel_weights_.min() >= 0 and np.isclose(model.kernel_weights_.sum(), 1)
    assert model.latent_.min() >= 0 and np.allclose(model.latent_.mean(axis=0), 1)
    assert model.embedding_.shape == (n, max(k - 1, 2)) and np.isfinite(model.embedding_).all()
    assert np.isfinite(model.view_agreement_).all()
    assert np.array_equal(model.predict(views), model.labels_)
    new = [view + 0.5 for view in views]
    placed = pickle.loads(pickle.dumps(model)).predict(new)
    assert np.array_equal(placed, model.predict(new)) and set(placed) <= set(range(k))


def test_large_input_is_repeatable_and_needs_no_square_array():
    views, groups = blob_views(12_000, k=4, m=2, noise=1.0)
    views[1] = sparse.hstack(
        [sparse.csr_array(views[1] * (views[1] > 2)), sparse.eye_array(12_000, 10**6)]
    )
    tracemalloc.start()
    model = MKKLV(4, n_jobs=1).fit(views)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2 and ari(groups, model.labels_) > 0.99
    assert np.array_equal(MKKLV(4, n_jobs=3).fit(views).latent_, model.latent_)


def test_as_good_as_spectral_clustering_in_strong_noise():
    X, groups = make_blobs(900, 150, centers=6, cluster_std=22, random_state=5)
    peer = SpectralClustering(6, affinity="nearest_neighbors", random_state=0).fit_predict(X)
    assert ari(groups, MKKLV(6).fit_predict(X)) > ari(groups, peer)


@pytest.mark.parametrize("precomputed", [False, True])
def test_representatives(precomputed):
    views, _ = blob_views()
    views = [rbf_kernel(view, gamma=0.1) for view in views] if precomputed else views
    model = MKKLV(3, kernel="precomputed" if precomputed else "auto").fit(views)
    for asked, given in [(1, 1), (4, 4), (50, 20)]:
        for cluster, picks in enumerate(model.representatives(asked)):
            assert len(set(picks)) == given and (model.labels_[picks] == cluster).all()


def test_several_kernels_of_one_matrix():
    (X, *_), groups = blob_views()
    model = MKKM(3, kernel=["rbf", "cosine", rbf_kernel]).fit(X)
    assert len(model.kernel_weights_) == 3 and ari(groups, model.predict(X + 0.1)) == 1


@pytest.mark.parametrize(
    "model, message",
    [
        (MKKLV(0), "n_clusters"),
        (MKKLV(2.5), "n_clusters"),
        (MKKLV(2, kernel="rbf"), "'auto' or 'precomputed'"),
        (MKKLV(2, diversity=-1), "diversity"),
        (MKKLV(2, smoothness=np.nan), "smoothness"),
        (MKKLV(2, n_neighbors=0), "n_neighbors"),
        (MKKM(2, kernel=["rbf", "rbf"]), "2 kernels for 3 views"),
        (MKKM(2, kernel="gauss"), "kernel must be"),
        (KernelKMeans(2), "one matrix"),
    ],
)
def test_bad_settings(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(blob_views()[0])


def test_stored_kernels_have_a_limit():
    with pytest.raises(ValueError, match="use MKKLV"):
        KernelKMeans(2).fit(np.arange(30_000.0)[:, None])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel, held", [("linear", 3), ("cosine", 3), ("rbf", 60)])
def test_mkkm_holds_only_the_rows_that_predict_needs(kernel, held, form):
    (X, *_), _ = blob_views(noise=2.5)
    X = np.tile(X, (2, 1))
    views = [form(X), form(np.ones((120, 2)))]
    model = MKKM(3, kernel=kernel).fit(views)
    assert [term.rows.shape[0] for term in model._expansions] == [held]
    assert np.array_equal(model.predict(views), model.labels_)

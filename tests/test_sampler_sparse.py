"""On sparse rows, cost follows the entries and not the width."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from smedoids_nb import SmedoidsSampler, SparseRepresentationClassifier
from smedoids_nb.kernels import Kernel


def documents(n_rows, width, seed=0):
    """Rows of 20 entries among 4,000 columns spread over `width`; each class favours its own."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 4
    words = np.c_[rng.integers(4000, size=(n_rows, 15)), rng.integers(25, size=(n_rows, 5))]
    words[:, 15:] += 25 * y[:, None]
    columns, starts = (words.ravel() * (width // 4000)).astype(np.int32), np.arange(n_rows + 1)
    X = sparse.csr_matrix((rng.uniform(0.5, 1, words.size), columns, 20 * starts), (n_rows, width))
    X.sum_duplicates()
    return X, y


def peak_megabytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kernel", ["rbf", "cosine", "linear"])
@pytest.mark.parametrize("refine", [True, False, "neighbors"])
def test_the_sampler_keeps_rows_sparse(kernel, refine):
    sampler = SmedoidsSampler(5, kernel=kernel, refine=refine, n_jobs=1)
    narrow = sampler.fit(*documents(200, 4000)).sample_indices_
    X, y = documents(200, 400_000)
    assert peak_megabytes(lambda: sampler.fit(X, y)) < 30  # the dense rows take 305
    assert np.array_equal(sampler.sample_indices_, narrow)


@pytest.mark.parametrize("kernel", ["rbf", "cosine", "linear"])
def test_the_classifier_keeps_rows_sparse(kernel):
    model = SparseRepresentationClassifier(kernel=kernel, n_jobs=1)
    narrow = model.fit(*documents(200, 4000)).predict(documents(50, 4000, seed=1)[0])
    (X, y), (X_new, _) = documents(200, 400_000), documents(50, 400_000, seed=1)
    assert peak_megabytes(lambda: model.fit(X, y).predict(X_new)) < 30
    assert np.array_equal(model.predict(X_new), narrow)


def test_picks_of_wide_rows_train_a_good_classifier():
    small = SmedoidsSampler(10).fit_resample(*documents(2000, 1_000_000))
    assert SVC(C=10).fit(*small).score(*documents(500, 1_000_000, seed=1)) > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_products_of_very_wide_rows(seed):
    A, B = documents(30, 2_000_000_000, seed)[0], documents(7, 2_000_000_000, seed + 1)[0]
    narrow_A, narrow_B = documents(30, 4000, seed)[0], documents(7, 4000, seed + 1)[0]
    assert np.allclose(Kernel()(A, B), (narrow_A @ narrow_B.T).toarray())
    assert not Kernel()(A, sparse.csr_matrix(B.shape)).any()

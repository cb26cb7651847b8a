"""`SparseRepresentationClassifier`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.utils.estimator_checks import check_estimator

from smedoids_nb import SparseRepresentationClassifier


@pytest.fixture
def subspaces():
    """Rows from four 3-dimensional subspaces of 30 dimensions: 40 to train, 160 to test."""
    rng = np.random.default_rng(0)
    y = np.arange(200) % 4
    X = np.einsum("ik,ikj->ij", rng.normal(size=(200, 3)), rng.normal(size=(4, 3, 30))[y])
    return X[:40], y[:40], X[40:], y[40:]


def test_residuals_worked_by_hand():
    model = SparseRepresentationClassifier().fit(np.diag([5.0, 1, 2]), ["a", "a", "b"])
    assert np.allclose(model.residuals([[2, 2, 1]]), [[1 / 3, np.sqrt(8) / 3]])
    assert np.allclose(model.decision_function([[2, 2, 1]]), (1 - np.sqrt(8)) / 3)
    assert model.predict([[2, 2, 1], [1, 1, 2]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("rule", [{}, {"l1_radius": 5.0}])
def test_subspaces_are_told_apart(subspaces, rule):
    X, y, X_test, y_test = subspaces
    model = SparseRepresentationClassifier(positive=False, **rule).fit(X, y)
    assert model.score(X_test, y_test) == 1


def test_containers_kernels_and_threads_agree(subspaces):
    X, y, X_test, _ = subspaces
    expected = SparseRepresentationClassifier(n_jobs=1).fit(X, y).residuals(X_test)
    for container in (sparse.csr_matrix, pd.DataFrame, lambda rows: rows * 1e100):
        model = SparseRepresentationClassifier(n_jobs=4).fit(container(X), y)
        assert np.allclose(model.residuals(container(X_test)), expected, atol=1e-5)
    model = SparseRepresentationClassifier(kernel=cosine_similarity).fit(X, y)
    assert np.allclose(model.residuals(X_test), expected, atol=1e-5)


def test_rbf_kernel_copes_with_two_columns():
    X, y = make_moons(400, noise=0.1, random_state=0)
    model = SparseRepresentationClassifier(kernel="rbf").fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


def test_rows_of_zeros_give_finite_residuals(subspaces):
    X, y, _, _ = subspaces
    X[0] = 0
    assert np.isfinite(SparseRepresentationClassifier().fit(X, y).residuals(X)).all()


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions():
    check_estimator(SparseRepresentationClassifier())


def test_refusals():
    with pytest.raises(ValueError, match="12,001 training rows.*SmedoidsSampler"):
        SparseRepresentationClassifier().fit(np.ones((12_001, 2)), np.arange(12_001) % 2)
    with pytest.raises(ValueError, match="precomputed"):
        SparseRepresentationClassifier(kernel="precomputed").fit(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match="continuous"):
        SparseRepresentationClassifier().fit(np.eye(2), [0.5, 1.5])

"""The selectors that Smedoids is compared with."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

from smedoids_nb.selection.baselines.kmedoids import KMedoids
from smedoids_nb.selection.baselines.random import RandomSelector
from smedoids_nb.selection.baselines.smrs import SMRS, self_representation

every_baseline = pytest.mark.parametrize("baseline", [RandomSelector, KMedoids, SMRS])


@every_baseline
@pytest.mark.parametrize("seed", range(4))
def test_picks_are_distinct_and_repeatable(baseline, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(30, 1 + 2 * seed))  # many ties and copies
    count = int(rng.integers(1, 29))
    picks = baseline(count).fit(X).indices_
    assert len(set(picks)) == len(picks) == count and set(picks) <= set(range(30))
    assert np.array_equal(picks, baseline(count).fit(X).indices_)


@every_baseline
def test_identical_rows(baseline):
    assert len(set(baseline(3).fit(np.ones((6, 2))).indices_)) == 3


@every_baseline
def test_sparse_rows_give_the_same_picks(baseline):
    X = np.random.default_rng(0).normal(size=(60, 8))
    assert set(baseline(4).fit(sparse.csr_matrix(X)).indices_) == set(baseline(4).fit(X).indices_)


@every_baseline
def test_more_picks_than_rows(baseline):
    with pytest.warns(UserWarning, match="5 picks .* only 3 rows"):
        assert baseline(5).fit(np.eye(3)).indices_.tolist() == [0, 1, 2]


@every_baseline
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions(baseline):
    check_estimator(baseline(2))


def test_kmedoids_takes_the_row_nearest_each_centre():
    X, y = make_blobs(200, centers=[[0, 0], [20, 0], [0, 20], [20, 20]], random_state=0)
    means = [X[y == blob].mean(axis=0) for blob in range(4)]
    expected = {np.linalg.norm(X - mean, axis=1).argmin() for mean in means}
    assert set(KMedoids(4).fit(X).indices_) == expected


def test_smrs_finds_the_corners_of_a_simplex():
    rng = np.random.default_rng(0)
    corners = rng.normal(size=(4, 10))
    X = np.vstack([rng.dirichlet(np.full(4, 3), 80) @ corners, corners])
    assert set(SMRS(4).fit(X).indices_) == {80, 81, 82, 83}


def test_smrs_meets_the_conditions_for_an_optimum_on_all_rows():
    X = np.random.default_rng(0).normal(size=(120, 15))
    gram, penalty = X @ X.T, 20.0
    active, C = self_representation(gram, penalty, tol=1e-6)
    pull = gram - gram[:, active] @ C
    multipliers = pull[active] - penalty * C / np.linalg.norm(C, axis=1, keepdims=True)
    assert np.allclose(C.sum(axis=0), 1, atol=1e-4)
    assert np.allclose(multipliers, multipliers[0], atol=0.05)
    assert np.linalg.norm(pull - multipliers[0], axis=1).max() < 1.01 * penalty


def test_smrs_refuses_what_would_not_fit():
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        SMRS(3).fit(np.zeros((10_001, 1)))

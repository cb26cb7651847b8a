"""The refinement helps on rows that it has not seen, also where the data is awkward."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from smedoids_nb import SmedoidsSampler, SparseRepresentationClassifier
from smedoids_nb.datasets import load_usps
from smedoids_nb.dev.sampling import PAPER_SETTINGS, split_by_class


def error(split, count, classifier=None, **settings):
    X, X_test, y, y_test = split
    small = SmedoidsSampler(count, **settings).fit_resample(X, y)
    return 1 - (classifier or SVC(C=10)).fit(*small).score(X_test, y_test)


@pytest.fixture
def digits():
    return train_test_split(*load_digits(return_X_y=True), test_size=0.4, random_state=1)


@pytest.mark.parametrize(
    ("refine", "classifier", "container"),
    [
        (True, SVC(C=10), np.asarray),
        (True, SVC(C=10), sparse.csr_matrix),
        ("neighbors", KNeighborsClassifier(1), np.asarray),
    ],
)
def test_fewer_errors_than_without(refine, classifier, container):
    X, y = load_digits(return_X_y=True)
    splits = [train_test_split(container(X), y, random_state=seed) for seed in range(3)]
    plain, refined = (
        sum(error(split, 2, classifier, refine=mode) for split in splits)
        for mode in (False, refine)
    )
    assert refined < 0.9 * plain


def test_wrong_labels_are_not_picked(digits):
    X, _, y, _ = digits
    rng = np.random.default_rng(0)
    wrong = rng.random(len(y)) < 0.05
    digits[2] = np.where(wrong, (y + rng.integers(1, 10, len(y))) % 10, y)
    assert wrong[SmedoidsSampler(5).fit(X, digits[2]).sample_indices_].sum() <= 1
    assert error(digits, 5) < 0.8 * error(digits, 5, refine=False)


def test_many_classes():
    X, y = make_blobs(9000, n_features=8, centers=100, cluster_std=3, random_state=0)
    split = train_test_split(X, y, random_state=0, stratify=y)
    assert error(split, 3) < error(split, 3, refine=False)


def test_many_picks_a_class():
    split = train_test_split(*make_moons(8000, noise=0.35, random_state=0), random_state=0)
    neighbor = KNeighborsClassifier(1)
    assert error(split, 120, neighbor) < 0.8 * error(split, 120, neighbor, refine=False)


def test_a_rare_class_counts_as_much_as_a_common_one():
    X, y = make_blobs([6000, 200], centers=[[0, 0], [2.5, 0]], random_state=0)
    X_test, y_test = make_blobs([2000, 2000], centers=[[0, 0], [2.5, 0]], random_state=1)
    assert error((X, X_test, y, y_test), 8) < 0.125  # the least possible is 0.106


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", ["times 1e150", "plus 1e9", "one wild value", "one zero row"])
def test_awkward_numbers(digits, change):
    X, X_test, y, y_test = digits
    changed = X * 1e150 if change == "times 1e150" else X + 1e9 * (change == "plus 1e9")
    if change == "one wild value":
        changed[0, 5] = 1e30
    if change == "one zero row":
        changed[0] = 0
    picks = SmedoidsSampler(3).fit(changed, y).sample_indices_
    assert SVC(C=10).fit(X[picks], y[picks]).score(X_test, y_test) > 0.93


def test_usps_under_the_protocol_of_table_1():
    X, y = load_usps()
    X, (train, test) = normalize(X), split_by_class(y, 1000, seed=0)
    split = X[train], X[test], y[train], y[test]
    assert 1 - error(split, 10, **PAPER_SETTINGS) == pytest.approx(0.907, abs=0.03)
    small = SmedoidsSampler(10).fit_resample(X[train], y[train])
    assert SVC(C=10).fit(*small).score(X[test], y[test]) > 0.925
    assert SparseRepresentationClassifier().fit(*small).score(X[test], y[test]) > 0.87

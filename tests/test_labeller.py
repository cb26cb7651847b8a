"""`Labeller`: scikit-learn's checks, labels as users hold them, and awkward pools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_circles, make_classification, make_moons
from sklearn.utils.estimator_checks import check_classifiers_classes, check_estimator

from smedoids_nb import InputError, Labeller, load, save
from smedoids_nb.labelling import estimator, ridge

X, GROUPS = make_blobs(90, 5, centers=3, random_state=0)
NAMES = np.array(["fig", "pear", "plum"])[GROUPS]
FEW = np.where(np.arange(90) < 12, GROUPS, -1)


def in_rounds(X, truth, *counts):
    model = Labeller().fit(X, y := np.full(len(truth), -1))
    for count in counts:
        batch = model.suggest(count)
        assert len(set(batch)) == count and (y[batch] == -1).all()
        y[batch] = truth[batch]
        model.fit(X, y)
    return model


def test_estimator_checks():
    # scikit-learn spares its own semi-supervised classifiers a class called -1, by their names.
    excused = {
        "check_classifiers_classes": "-1 means unlabelled",
        "check_supervised_y_no_nan": "so does NaN",
    }
    check_estimator(Labeller(), expected_failed_checks=excused)
    check_classifiers_classes("LabelSpreading", Labeller())


@pytest.mark.parametrize("blank", [-1, None, np.nan, pd.NA, ""], ids=repr)
@pytest.mark.parametrize("container", [list, pd.Series, pd.DataFrame, np.array])
@pytest.mark.filterwarnings("ignore:A column-vector")
def test_text_labels(blank, container):
    model = Labeller().fit(X, container([*NAMES[:12].tolist(), *[blank] * 78]))
    assert model.classes_.tolist() == ["fig", "pear", "plum"]
    assert (model.transduction_ == NAMES).all() and (model.predict(X) == NAMES).all()


@pytest.mark.parametrize("labels", [NAMES, GROUPS + 5, GROUPS > 0], ids=["text", "number", "bool"])
def test_columns_with_gaps(labels):
    polars = pytest.importorskip("polars")
    y = [*labels[:12].tolist(), *[None] * 78]
    for column in (y, polars.Series(y), pd.Series(pd.array(y)), pd.Categorical(y)):
        model = Labeller().fit(X, column)
        assert (model.transduction_ == labels).all() and model.score(X, column) == 1


@pytest.mark.parametrize("y", [None, [None] * 90, np.full(90, np.nan), np.full(90, -1)])
def test_no_labels(y):
    model = Labeller().fit(X, y)
    assert set(GROUPS[model.suggest(3)]) == {0, 1, 2}
    assert set(model.transduction_) == set(model.predict(X)) == {-1}
    assert not model.confidence_.any() and model.predict_proba(X).shape == (90, 0)


def test_one_class_and_then_the_unseen_ones():
    model = Labeller().fit(X, y := np.where(FEW == 0, "fig", None))
    assert set(model.transduction_) == set(model.predict(X)) == {"fig"}
    assert np.array_equal(model.confidence_, y == "fig") and not len(model.suspects_)
    assert set(GROUPS[model.suggest(2)]) == {1, 2}
    assert GROUPS[Labeller().fit(X, np.where(FEW < 2, FEW, -1)).suggest(1)] == 2


@pytest.mark.parametrize("seed", range(25))
def test_tiny_pools_with_copies(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(seed % 3 + 1, size=(rng.integers(1, 14), rng.choice([1, 2, 70])))
    rows = rows[rng.integers(len(rows), size=len(rows))]
    y = np.where(rng.random(len(rows)) < 0.5, rng.integers(3, size=len(rows)), -1)
    model = Labeller().fit(sparse.csr_matrix(rows) if seed % 2 else rows, y)
    assert np.array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert ((model.confidence_ >= 0) & (model.confidence_ <= 1)).all()
    left = set(map(tuple, rows)) - set(map(tuple, rows[y >= 0]))
    assert sorted(map(tuple, rows[model.suggest(20)])) == sorted(left)


@pytest.mark.parametrize(
    "data",
    [
        make_moons(600, noise=0.07, random_state=1),
        make_circles(600, noise=0.05, factor=0.5, random_state=1),
    ],
    ids=["moons", "rings"],
)
def test_curved_classes(data):
    assert in_rounds(*data, 10, 10).score(*data) > 0.98


def test_a_common_class_stays_common():
    rows, truth = make_classification(1000, n_informative=6, weights=[0.9], random_state=0)
    assert in_rounds(rows, truth, 20, 20).score(rows, truth) > 0.87


def test_wrong_labels_are_kept_and_pointed_out():
    rows, truth = load_digits(return_X_y=True)
    y = np.where(np.arange(len(truth)) % 4, -1, truth)
    y[::80] = (y[::80] + 3) % 10
    model = Labeller().fit(rows, y)
    assert np.array_equal(model.transduction_[::4], y[::4])
    assert (model.transduction_ == truth)[y < 0].mean() > 0.95
    found = model.suspects_ % 80 == 0
    assert found.sum() >= 18 and found.mean() > 0.7
    assert (model.suspected_labels_ == truth[model.suspects_])[found].mean() > 0.9


def test_wide_sparse_rows():
    rng = np.random.default_rng(0)
    words = 1000 * (rng.integers(600, size=(90, 60)) + 400 * GROUPS[:, None])
    counts = sparse.coo_array((np.ones(words.size), (np.repeat(range(90), 60), words.ravel())))
    assert Labeller().fit(counts, FEW).score(counts, GROUPS) > 0.95


def test_past_the_pool_and_the_centres(monkeypatch):
    for module, name in (
        (estimator, "POOL_ROWS"),
        (estimator, "MOST_LABELS"),
        (ridge, "MOST_CENTRES"),
    ):
        monkeypatch.setattr(module, name, 20 if module is ridge else 100)
    rows, truth = make_blobs([3000, 3000, 10], 8, random_state=0)
    y = np.where(np.arange(len(truth)) % 2, -1, truth)
    model = Labeller().fit(rows, y)
    assert np.array_equal(model.transduction_, truth) and (y[model.suggest(50)] == -1).all()
    assert len(model._smoother.smoothed) == 200


def test_threads_and_storage_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(estimator, "ROWS_AT_ONCE", 16)
    model = Labeller(n_jobs=1).fit(X, FEW)
    save(model, tmp_path / "m.smedoids")
    copies = load(tmp_path / "m.smedoids"), pickle.loads(pickle.dumps(model))
    for other in (*copies, Labeller(n_jobs=2).fit(X, FEW)):
        assert np.array_equal(other.predict_proba(X + 1), model.predict_proba(X + 1))
        assert np.array_equal(other.suggest(5), model.suggest(5))
    assert np.allclose(model.predict_proba(X).max(axis=1)[12:], model.confidence_[12:])


def test_an_interrupted_fit_leaves_the_model_as_it_was(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = Labeller().fit(X, FEW)
    monkeypatch.setattr(estimator, "fit_temperature", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2], NAMES)
    assert np.array_equal(model.predict(X), GROUPS)


def test_refusals():
    for y, cause in [
        (X[:, 0], "continuous"),
        (np.full(90, np.inf), "inf"),
        ([0, 1], "90 rows"),
        ([1, "a", None] * 30, "mixes"),
    ]:
        with pytest.raises(InputError, match=cause):
            Labeller().fit(X, y)
    model = Labeller().fit(X, FEW)
    for n in (-1, 2.5, "3"):
        with pytest.raises(InputError, match="whole number"):
            model.suggest(n)
    with pytest.raises(InputError, match="no label"):
        model.score(X, [-1] * 90)


def test_the_only_label_of_a_class_is_no_suspect():
    kind = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, 3)) + 20 * np.eye(3)[kind]
    assert not len(Labeller().fit(X, np.where(np.arange(60) < 3, kind, -1)).suspects_)


def test_wrong_labels_are_discounted(monkeypatch):
    rows, truth = make_blobs(400, 100, centers=20, cluster_std=5, random_state=0)
    y = np.r_[(truth[:20] + 1) % 20, truth[20:]]

    def belief_in_the_mistakes():
        return Labeller().fit(rows, y).predict_proba(rows)[np.arange(20), y[:20]].mean()

    belief = belief_in_the_mistakes()
    monkeypatch.setattr(estimator, "discounted", lambda fit, *_: fit.ridge)
    assert belief < 0.7 * belief_in_the_mistakes()


def test_classes_that_differ_along_a_minor_axis():
    rng, truth = np.random.default_rng(0), np.arange(1200) % 2
    rows = rng.normal(size=(1200, 171))
    rows[:, -1] = truth - 0.5
    y = np.where(np.arange(1200) < 900, truth, -1)
    assert Labeller().fit(rows, y).score(rows[900:], truth[900:]) > 0.9


def test_a_batch_from_a_sample_beside_many_labels(monkeypatch):
    monkeypatch.setattr(estimator, "LEAST_OFFERED", 100)
    rows, truth = make_blobs([1000, 1000, 60], 8, shuffle=False, random_state=0)
    y = np.where((np.arange(2060) % 3 == 0) & (truth < 2), truth, -1)
    model = Labeller().fit(rows, y)
    batch = model.suggest(10)
    assert truth[batch[0]] == 2 and len(set(batch)) == 10 and (y[batch] == -1).all()
    assert sorted(model.suggest(5000)) == np.flatnonzero(y < 0).tolist()

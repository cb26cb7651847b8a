"""The sampler on mixed tables, for regressions, and for boosted trees."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from smedoids_nb import InputError, SmedoidsSampler


def customers(n=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(10, 0.5, n),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 80, n)),
            "plan": rng.choice(["basic", "plus", "max", None], n),
            "since": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 999, n), "D"),
        },
        index=[f"c{i}" for i in range(n)],
    )
    signal = 2 * np.sin(6 * np.log(frame.income)) * (frame.plan == "plus") + (frame.age > 50) - 0.5
    return frame, signal + rng.normal(size=n)


@pytest.mark.parametrize("refine", [True, False, "trees"])
@pytest.mark.parametrize("regression", [False, True])
def test_a_mixed_frame_gives_its_own_rows(refine, regression):
    frame, y = customers()
    y, weights = y if regression else y.gt(0).map({True: "yes", False: "no"}), np.arange(600) % 5
    sampler = SmedoidsSampler(60, refine=refine)
    small, y_small = sampler.fit_resample(frame, y, sample_weight=weights, keep=[0, 1])
    picks = sampler.sample_indices_
    pd.testing.assert_frame_equal(small, frame.iloc[picks])
    assert y_small.equals(y.iloc[picks]) and len(set(picks)) == (60 if regression else 120)
    assert {0, 1} <= set(picks) and weights[picks[picks > 0]].all()
    assert np.allclose(np.bincount(sampler.labels_, weights), sampler.weights_)
    assert (sampler.classes_ is None) == regression


def test_polars_and_one_thread_give_the_same_picks():
    frame, y = customers()
    picks = SmedoidsSampler(0.2, refine="trees").fit(frame, y).sample_indices_
    other = SmedoidsSampler(0.2, refine="trees", n_jobs=1)
    small, _ = other.fit_resample(pl.from_pandas(frame), pl.Series(y.to_numpy()))
    assert isinstance(small, pl.DataFrame) and np.array_equal(other.sample_indices_, picks)


def test_many_picks_train_better_trees_than_random_rows():
    frame, y = customers(12_000)
    frame, y = frame.drop(columns="since").astype({"plan": "category"}), y > 0
    X, test = frame[:7000], (frame[7000:], y[7000:])
    picked = SmedoidsSampler(0.15).fit_resample(X, y[:7000])

    def error(rows, labels):
        return 1 - HistGradientBoostingClassifier().fit(rows, labels).score(*test)

    whole, random = error(X, y[:7000]), error(X[:1050], y[:1050])
    assert error(*picked) < (whole + random) / 2


def test_trees_take_wide_sparse_rows_and_tiny_or_absent_classes():
    X = sparse.random_array((400, 300), density=0.05, rng=0, format="csr")
    y = np.r_[np.arange(396) % 2, 2, 3, 3, 3]
    sampler = SmedoidsSampler(40, refine="trees").fit(X, y, sample_weight=y != 3)
    assert np.bincount(y[sampler.sample_indices_]).tolist() == [40, 40, 1]


def test_whole_numbers_are_classes_unless_they_look_measured():
    X = np.random.default_rng(0).normal(size=(600, 2))
    prices = np.exp(5 + X[:, 0]).round().astype(int)
    with pytest.warns(UserWarning, match="regression target"):
        assert len(SmedoidsSampler(0.1).fit(X, prices).sample_indices_) == 60
    assert len(SmedoidsSampler(9, target="numbers").fit(X, prices % 5).sample_indices_) == 9
    classes = SmedoidsSampler(0.1, refine=False, target="classes").fit(X, prices).classes_
    assert np.array_equal(classes, np.unique(prices))


@pytest.mark.parametrize(
    "settings", [{"sampling_strategy": "majority"}, {"n_per_class": 0.5, "refine": "neighbors"}]
)
def test_settings_for_classes_make_classes_of_any_whole_numbers(settings):
    X, codes = np.random.default_rng(0).normal(size=(181, 2)), np.arange(181) // 3 * 7
    assert len(SmedoidsSampler(**settings).fit(X, codes).classes_) == 61


def test_the_units_of_the_target_do_not_matter():
    X = np.random.default_rng(0).normal(size=(300, 3))
    sampler = SmedoidsSampler(60, refine="trees", target="numbers")
    usual, huge = (sampler.fit(X, X.prod(axis=1) * unit).sample_indices_ for unit in (1, 2.0**200))
    assert np.array_equal(usual, huge)


def test_an_identifier_is_named_and_comes_back():
    frame, y = customers()
    with pytest.warns(UserWarning, match=r"identifiers: index\.$"):
        assert "index" in SmedoidsSampler(5).fit_resample(frame.reset_index(), y)[0]


@pytest.mark.parametrize(
    ("settings", "y", "cause"),
    [
        ({"target": "classes"}, [0.1, 0.7, 1.3, 2.9], "continuous"),
        ({"target": "numbers"}, [*"abab"], "finite number"),
        ({}, [], "0 labels"),
        ({"refine": "svm"}, [0.1, 0.7, 1.3, 2.9], "is for classes"),
        ({"n_per_class": {0: 1}}, [0.1, 0.7, 1.3, 2.9], "no classes"),
        ({"n_per_class": "auto", "refine": "trees"}, [0, 0, 1, 1], "needs a count"),
    ],
)
def test_settings_that_do_not_fit_the_target(settings, y, cause):
    with pytest.raises(InputError, match=cause):
        SmedoidsSampler(**{"n_per_class": 1} | settings).fit(np.eye(4), y)


@pytest.mark.parametrize(
    ("n_per_class", "columns", "model"),
    [
        (0.5, 2, "trees"),
        (np.float32(0.5), 2, "trees"),
        ({0: 0.5, 1: 0.5}, 2, "trees"),
        ({0: 0.5, 1: 500}, 2, "svm"),
        (500, 2, "svm"),
        (0.4, 2, "svm"),
        (0.5, 101, "svm"),
    ],
)
def test_the_default_is_trees_only_for_a_large_share_of_a_table(
    n_per_class, columns, model, monkeypatch
):
    class Reached(Exception):
        pass

    def stop(name):
        def refine(*_):
            raise Reached(name)

        return refine

    monkeypatch.setattr("smedoids_nb.sampling.sampler.grow_picks", stop("trees"))
    monkeypatch.setattr("smedoids_nb.sampling.sampler.refine_picks", stop("svm"))
    X = np.random.default_rng(0).normal(size=(2000, columns))
    with pytest.raises(Reached, match=model):
        SmedoidsSampler(n_per_class, effort=0.1).fit(X, np.arange(2000) % 2)


@pytest.mark.parametrize("n_per_class", [5, 0.1, "auto"])
def test_one_class_of_some_weight_is_not_refined(n_per_class):
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    default, plain = (
        SmedoidsSampler(n_per_class, refine=refine).fit(X, y, sample_weight=y).sample_indices_
        for refine in (True, False)
    )
    assert np.array_equal(default, plain) and y[default].all()

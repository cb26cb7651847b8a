"""`SmedoidsSampler` in imbalanced-learn's pipelines and ensembles."""

import subprocess
import sys

import numpy as np
import pytest
from imblearn.ensemble import BalancedBaggingClassifier, EasyEnsembleClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn import config_context
from sklearn.datasets import load_iris, make_blobs
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from smedoids_nb import InputError, SmedoidsSampler

X, codes = make_blobs([200, 40], centers=[[0, 0], [4, 0]], random_state=0)
y = np.array(["common", "rare"])[codes]
WEIGHTS = np.random.default_rng(0).integers(3, size=len(y))


def test_in_an_imbalanced_learn_pipeline():
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), SmedoidsSampler(), SVC(C=10))
    search = GridSearchCV(pipeline, {"smedoidssampler__n_per_class": [5]}, cv=3).fit(X, y)
    assert search.best_score_ > 0.9 and search.best_estimator_[-1].shape_fit_ == (15, 4)
    assert len(search.predict(X)) == 150


def test_imbalanced_learn_is_not_imported_and_may_be_imported_last():
    code = """
import sys, sklearn
from smedoids_nb import SmedoidsSampler
sklearn.set_config(enable_metadata_routing=True)
sampler = SmedoidsSampler().set_fit_resample_request(sample_weight=True)
assert "imblearn" not in sys.modules
from imblearn.pipeline import make_pipeline
pipeline = sklearn.clone(make_pipeline(sampler, "passthrough"))
pipeline.fit([[0], [1]], [0, 1], sample_weight=[2, 3])
assert pipeline[0].weights_.tolist() == [2, 3]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("strategy", "expected"), [("auto", [5, 5]), ({"common": 8, "rare": 3}, [8, 3])]
)
def test_balanced_bagging(strategy, expected, routing):
    model = BalancedBaggingClassifier(
        SVC(C=10), 3, sampler=SmedoidsSampler(5), sampling_strategy=strategy, random_state=0
    )
    with config_context(enable_metadata_routing=routing):
        assert model.fit(X, y).score(X, y) > 0.9
    for member, rows in zip(model.estimators_, model.estimators_samples_):
        assert np.bincount(codes[rows][member[0].sample_indices_]).tolist() == expected
    assert len({member[0].random_state for member in model.estimators_}) == 3


@pytest.mark.parametrize("ensemble", [BaggingClassifier, EasyEnsembleClassifier])
def test_a_pipeline_as_the_member_of_an_ensemble(ensemble):
    member = make_pipeline(SmedoidsSampler(5), SVC(C=10))
    assert ensemble(estimator=member, n_estimators=2, random_state=0).fit(X, y).score(X, y) > 0.9


def test_after_another_sampler():
    pipeline = make_pipeline(SMOTE(random_state=0), SmedoidsSampler(60))
    assert np.bincount(pipeline.fit_resample(X, codes)[1]).tolist() == [60, 60]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [("majority", [40, 40]), (0.8, [50, 40]), ({1: 7}, [200, 7]), (lambda y: {0: 9}, [9, 40])],
)
def test_sampling_strategy(strategy, expected):
    sampler = SmedoidsSampler(refine=False, sampling_strategy=strategy)
    assert np.bincount(sampler.fit_resample(X, codes)[1]).tolist() == expected


@pytest.mark.parametrize("strategy", ["most", "minority", 0.01, {0: 0}, {0: 999}, {5: 1}, None])
def test_bad_sampling_strategy(strategy):
    with pytest.raises(InputError, match="sampling_strategy"):
        SmedoidsSampler(sampling_strategy=strategy).fit(X, codes)


@pytest.mark.parametrize("setter", ["set_fit_resample_request", "set_fit_request"])
@config_context(enable_metadata_routing=True)
def test_routed_weights(setter):
    sampler = getattr(SmedoidsSampler(5), setter)(sample_weight=True)
    svm = SVC().set_fit_request(sample_weight=False)
    train, test = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    results = cross_validate(
        make_pipeline(sampler, svm),
        X,
        y,
        cv=[(train, test)],
        params={"sample_weight": WEIGHTS},
        scoring=lambda *_: 0,
        return_estimator=True,
    )
    direct = SmedoidsSampler(5).fit(X[train], y[train], WEIGHTS[train])
    assert np.array_equal(results["estimator"][0][0].weights_, direct.weights_)


@config_context(enable_metadata_routing=True)
def test_weights_that_nobody_asked_for_are_not_dropped_in_silence():
    pipeline = make_pipeline(SmedoidsSampler(5), SVC().set_fit_request(sample_weight=False))
    with pytest.raises(UnsetMetadataPassedError, match="SmedoidsSampler"):
        pipeline.fit(X, y, sample_weight=WEIGHTS)

"""The sampler and the classifier survive storing, and hold the rows that their docstrings say.

`sampling.pickle` was written by 0.1.0. It holds models, each with the results that it gave then.
"""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from smedoids_nb import SmedoidsSampler, SparseRepresentationClassifier, load, load_pickle, save

OLD = load_pickle(Path(__file__).parent / "stored" / "0.1.0" / "more" / "sampling.pickle")
X, y = OLD["X"], OLD["y"]


def rows_for(name):
    if "frame" in name:
        return pd.DataFrame(X, columns=[*"vwxyz"])
    return sparse.csr_matrix(X) if "sparse" in name else X


def copies(model, folder):
    """The model itself, a pickled copy and, unless it holds a function, a saved copy."""
    yield model
    yield pickle.loads(pickle.dumps(model))
    if not callable(model.kernel):
        save(model, folder / "model")
        yield load(folder / "model")


@pytest.mark.parametrize("name", OLD["classifiers"])
def test_classifiers(name, tmp_path):
    (old, residuals), rows = OLD["classifiers"][name], rows_for(name)
    for model in (old, clone(old).fit(rows[:24], y[:24])):
        for copy in copies(model, tmp_path):
            assert np.allclose(copy.residuals(rows[24:]), residuals, atol=1e-6)
            assert np.array_equal(copy.predict(rows[24:]), model.predict(rows[24:]))


@pytest.mark.parametrize("name", OLD["samplers"])
def test_samplers(name, tmp_path):
    old, attributes = OLD["samplers"][name]
    fresh = clone(old).fit(rows_for(name), y)
    for model, expected in (old, attributes), (fresh, vars(fresh)):
        for copy in copies(model, tmp_path):
            assert copy.n_per_class == old.n_per_class and copy.sampling_strategy == "auto"
            assert all(np.array_equal(getattr(copy, key), expected[key]) for key in attributes)


def test_unfitted_models_keep_their_settings(tmp_path):
    fresh = (
        SmedoidsSampler({"a": 2}, refine="neighbors"),
        SparseRepresentationClassifier(4, kernel="rbf"),
    )
    for old, expected in zip(OLD["unfitted"], fresh):
        for copy in copies(old, tmp_path):
            assert copy.get_params() == expected.get_params()


def test_the_sampler_holds_no_values_of_the_rows(tmp_path):
    sampler = SmedoidsSampler(2).fit(X, y)
    save(sampler, tmp_path / "model", resumable=True)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        stored = pickle.dumps(sampler) + b"".join(map(archive.read, archive.namelist()))
    assert not any(value.tobytes() in stored for value in X[X > 0])
    learnt = {"sample_indices_", "weights_", "labels_", "classes_", "n_features_in_"}
    assert set(vars(sampler)) == learnt | set(sampler.get_params())

"""Clusterers in their other states: pickled by 0.1.0, and saved today.

`clusterers.pickle` maps each of `cases` to the model that 0.1.0 fitted and its predictions.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from smedoids_nb import MKKLV, MKKM, KernelKMeans, load, load_pickle, save

PICKLE = Path(__file__).parent / "stored" / "0.1.0" / "more" / "clusterers.pickle"


def cases():
    rng, groups = np.random.RandomState(0), np.arange(60) % 3
    a, b = (3 * np.eye(3)[groups] + rng.normal(size=(60, 3)) for _ in range(2))
    words = rng.poisson(0.02 + 0.5 * (np.arange(120) // 10 == groups[:, None])).astype(float)
    words, gaps = sparse.csr_array(words), np.where(np.arange(60)[:, None] % 7, b, np.nan)
    frame, kernels = pd.DataFrame(a).add_prefix("a"), [rbf_kernel(X, X[:40]) for X in (a, b)]
    models = {
        "mkklv, one frame": (MKKLV(3), [frame]),
        "mkklv, words and gaps": (MKKLV(3), [words, gaps]),
        "mkklv, precomputed": (MKKLV(3, kernel="precomputed"), kernels),
        "mkkm, three kernels": (MKKM(3, kernel=["rbf", "cosine", "linear"]), [frame]),
        "mkkm, precomputed": (MKKM(3, kernel="precomputed"), kernels),
        "kernel k-means, sparse": (KernelKMeans(3, kernel="cosine"), [words]),
    }
    return {
        name: (model, [view[:40] for view in views], [view[40:] for view in views])
        for name, (model, views) in models.items()
    }


@pytest.mark.parametrize("name", cases())
def test_old_models_predict_as_they_did(name, tmp_path):
    (model, expected), (_, old, new) = load_pickle(PICKLE)[name], cases()[name]
    save(model, tmp_path / "model")
    for opened in (model, load(tmp_path / "model")):
        assert np.array_equal(opened.predict(new), expected)
        assert np.array_equal(opened.predict(old), model.labels_)


def test_old_unfitted_models_can_be_fitted():
    for model in load_pickle(PICKLE)["unfitted"]:
        assert set(model.fit_predict(cases()["mkklv, one frame"][1])) == {0, 1, 2}


@pytest.mark.parametrize("name", cases())
def test_new_models_survive_saving(name, tmp_path):
    model, old, new = cases()[name]
    save(model.fit(old), tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(new), model.predict(new))

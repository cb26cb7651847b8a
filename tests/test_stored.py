"""What users stored with 0.1.0 opens whole, and gives the results that it gave then."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from smedoids_nb import InputError, Smedoids, load, load_pickle, save
from smedoids_nb.cli.main import main

STORED = Path(__file__).parent / "stored" / "0.1.0"
EXPECTED = np.load(STORED / "expected.npz")
OLD_ROWS, NEW_ROWS = EXPECTED["X"][:180], EXPECTED["X"][180:]


@pytest.fixture(params=["as stored", "pickled again", "saved again"])
def opened(request, tmp_path):
    def open_model(name):
        model = load_pickle(STORED / f"{name}.pickle")
        if request.param == "saved again":
            save(model, tmp_path / name, resumable=True)
            return load(tmp_path / name)
        return pickle.loads(pickle.dumps(model)) if request.param == "pickled again" else model

    return open_model


@pytest.mark.parametrize("name", ["smedoids", "stream", "sampler"])
def test_picks(opened, name):
    """The stream holds no picks, so a change to the search's draws or moves can break this."""
    model = opened(name)
    indices = model.sample_indices_ if name == "sampler" else model.indices_
    assert indices.tolist() == EXPECTED[f"{name}_indices"].tolist()


@pytest.mark.parametrize("name", ["smedoids", "classifier", "kernel_kmeans", "mkkm", "mkklv"])
def test_predictions(opened, name):
    rows = [NEW_ROWS[:, :3], NEW_ROWS[:, 3:]] if name.startswith("mkk") else NEW_ROWS
    assert opened(name).predict(rows).tolist() == EXPECTED[name].tolist()


@pytest.mark.parametrize("name", ["smedoids", "stream"])
def test_more_rows_and_merging(opened, name):
    continued = opened(name).partial_fit(NEW_ROWS)
    merged = Smedoids.merge([opened(name), Smedoids(6).fit(NEW_ROWS)], 6)
    for model in continued, merged:
        assert model.weights_.sum() == pytest.approx(240)
        assert np.array_equal(model.representatives_, EXPECTED["X"][model.indices_])


def test_encoder(opened):
    encoded = opened("encoder").transform(pd.read_csv(STORED / "table.csv").head(20))
    encoded = encoded.toarray() if sparse.issparse(encoded) else encoded
    np.testing.assert_allclose(encoded, EXPECTED["encoder"], atol=1e-6)


def test_plain_pickle_names_the_cure():
    with pytest.raises(InputError, match="load_pickle"):
        Smedoids().__setstate__({"n_representatives": 6, "_sklearn_version": "1.9.1"})


def test_picks_can_be_kept(tmp_path):
    table, earlier, out = STORED / "table.csv", STORED / "picks.csv", tmp_path / "more.csv"
    assert main(["select", str(table), "-n", "8", "--keep", str(earlier), "-o", str(out)]) == 0
    assert set(pd.read_csv(earlier).smedoids_row) < set(pd.read_csv(out).smedoids_row)


@pytest.mark.parametrize("edited", [False, True])
def test_a_summary_is_replaced_unless_edited(tmp_path, edited):
    summary = shutil.copytree(STORED / "summary", tmp_path / "summary")
    if edited:
        (summary / "summary.csv").write_text("my notes")
    status = main(["images", str(STORED / "pictures"), "-n", "3", "-o", str(summary)])
    assert status == edited
    assert len(list(summary.glob("0*.png"))) == (2 if edited else 3)
    assert ((summary / "summary.csv").read_text() == "my notes") == edited

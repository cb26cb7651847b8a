"""Encoders from 0.1.0 give the matrices that they gave then, and new ones survive being saved."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from smedoids_nb import TableEncoder, load, load_pickle, save
from smedoids_nb.support.validation import dense

pytestmark = pytest.mark.filterwarnings("ignore::smedoids_nb.ColumnWarning")


@pytest.fixture(scope="module")
def old():
    """Each encoder, with a table of which it saw the first rows, and what 0.1.0 made of it."""
    return load_pickle(Path(__file__).parent / "stored/0.1.0/more/encoders.pickle")


def copies(encoder, folder):
    save(encoder, folder / "e.smedoids")
    return [encoder, load(folder / "e.smedoids"), pickle.loads(pickle.dumps(encoder))]


@pytest.mark.parametrize("name", ["mixed", "array", "sparse", "chosen", "one row"])
def test_old_encoders(old, name, tmp_path):
    case = old[name]
    table = pd.DataFrame(case["table"]) if isinstance(case["table"], dict) else case["table"]
    for encoder in copies(case["encoder"], tmp_path):
        X = encoder.transform(table)
        assert sparse.issparse(X) == case["sparse"]
        assert isinstance(X, pd.DataFrame) == (name == "chosen")
        np.testing.assert_allclose(dense(X), case["matrix"], atol=1e-6)
        assert list(encoder.get_feature_names_out()) == case["names"]
        assert encoder.kinds_ == case["kinds"] and encoder.summary()
        assert set(vars(encoder)) == set(vars(pickle.loads(pickle.dumps(encoder)).fit(table)))


def test_an_old_encoder_has_slices(old):
    encoder = old["mixed"]["encoder"]
    sources = pd.Series(encoder.get_feature_names_out()).str.extract(r"(\w+)")[0]
    assert {key: set(sources[part]) for key, part in encoder.slices_.items()} == {
        "numbers": {"price", "day", "zoned", "gaps"},
        "vector": {"vector"},
        "text": {"review", "note"},
        "categories": {"town", "kind"},
    }


def test_an_old_unfitted_encoder(old):
    assert old["unfitted"].get_params() == TableEncoder(ignore=["id"], decimal=",").get_params()


@pytest.mark.parametrize(
    "names",
    [
        ["kind", "parts", "", " ", "a\nb", "numbers", "text", "価格", "a", "a"],
        range(10),
        pd.date_range("2024-01-01", periods=10, tz="UTC"),
        pd.MultiIndex.from_product([["a", "b"], range(5)]),
    ],
)
def test_new_encoders(old, names, tmp_path):
    frame = pd.DataFrame(old["mixed"]["table"]).astype({"town": "category"})
    frame["zoned"] = pd.to_datetime(frame["zoned"]).dt.tz_convert("Asia/Kolkata")
    frame.columns = names
    for columns in None, frame.columns[4:]:
        encoder = TableEncoder(columns=columns).fit(frame)
        assert b"pyarrow" not in pickle.dumps(TableEncoder().fit(frame))
        for copy in copies(encoder, tmp_path):
            np.testing.assert_array_equal(copy.transform(frame), encoder.transform(frame))
            assert (copy.summary(), copy.slices_) == (encoder.summary(), encoder.slices_)

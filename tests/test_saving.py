"""`save`, `load` and `load_pickle`: what the file holds, and files that cannot be opened."""

import contextlib
import datetime
import io
import json
import pickle
import pickletools
import zipfile
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

import smedoids_nb
from smedoids_nb import InputError, Smedoids, load, load_pickle, save

X = np.random.default_rng(0).normal(size=(60, 4))
Y = np.arange(60) % 3
PUBLIC = [getattr(smedoids_nb, name) for name in smedoids_nb.__all__]
ESTIMATORS = [cls for cls in PUBLIC if isinstance(cls, type) and issubclass(cls, BaseEstimator)]


@pytest.fixture
def saved(tmp_path):
    save(Smedoids(3).fit(X), path := tmp_path / "model.smedoids")
    return path


def again(value, folder):
    save(value, folder / "value.smedoids")
    return load(folder / "value.smedoids")


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, change(data) if member == name else data)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_every_estimator_is_stored_without_naming_a_private_class(cls, tmp_path):
    assert again(cls(), tmp_path).get_params() == cls().get_params()
    model = cls().fit(pd.DataFrame(X, columns=list("abcd")), Y)
    opened = again(model, tmp_path)
    assert type(opened) is cls and vars(opened).keys() == vars(model).keys()
    texts = {str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(model))}
    assert {text for text in texts if text.startswith("smedoids_nb")} == {cls.__module__}


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3, name="row"),
        pd.Index(["a", None, "=1"]),
        pd.Index([1, "a", (2, 3)], dtype=object),
        pd.Index([datetime.date(2020, 1, 1), Decimal("1.10"), pd.NA], dtype=object),
        pd.Index([datetime.timedelta(1), pd.NaT, pd.Timedelta(5)], dtype=object),
        pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.interval_range(0, 3),
        pd.to_timedelta([1, 2, 3], "s"),
        pd.CategoricalIndex(["b", "a", "b"], categories=["b", "a", "c"], ordered=True),
        pd.CategoricalIndex(pd.cut([1, 2, 3], 2)),
        pd.CategoricalIndex([1, "a", None]),
        pd.CategoricalIndex(pd.period_range("2020-01", periods=3, freq="M")),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["x", None]),
    ],
    ids=lambda index: str(index.dtype),
)
def test_frames_come_back_as_they_were(index, tmp_path):
    columns = {"a": [1.5, 2, 3], 2: [True, False, True], "c": pd.array([1, None, 3], "Int16")}
    columns["d"] = pd.arrays.SparseArray([0, 0, 1.0], fill_value=0)
    for frame in pd.DataFrame(columns, index), pd.DataFrame(np.eye(3), index, index):
        pd.testing.assert_frame_equal(again(frame, tmp_path), frame, check_freq=False)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_matrices_keep_their_class(container, tmp_path):
    opened = again(container(X), tmp_path)
    assert type(opened) is container and np.array_equal(opened.toarray(), X)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_goes_on_where_it_was(make, tmp_path):
    model = Smedoids(3, random_state=make(1)).fit(X)
    assert again(model, tmp_path).random_state.bytes(8) == model.random_state.bytes(8)


def test_a_function_is_refused_and_the_earlier_file_kept(saved):
    before, model = saved.read_bytes(), Smedoids(3, kernel=np.inner).fit(X)
    with pytest.raises(InputError, match="use pickle"):
        save(model, saved)
    assert saved.read_bytes() == before
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X + 1), model.predict(X + 1))


def test_a_file_cut_or_altered_anywhere_is_refused_or_unharmed(saved):
    whole, expected = saved.read_bytes(), load(saved).score_samples(X)
    for place in np.random.default_rng(0).integers(len(whole), size=100):
        saved.write_bytes(whole[:place])
        with pytest.raises(InputError, match="cut short|not a saved model"):
            load(saved)
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with contextlib.suppress(InputError):
            assert np.array_equal(load(saved).score_samples(X), expected)


@pytest.mark.parametrize("write", [np.savez, np.save, np.savetxt, lambda f, x: pickle.dump(x, f)])
def test_a_foreign_file(tmp_path, write):
    with open(tmp_path / "other", "wb") as file:
        write(file, X)
    with pytest.raises(InputError, match="not a saved model"):
        load(tmp_path / "other")


def test_a_newer_file_or_pickle(saved):
    rewrite(saved, "smedoids.json", lambda _: json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="newer.*upgrade"):
        load(saved)
    with pytest.raises(InputError, match="newer.*upgrade"):
        Smedoids().__setstate__({"format_version": 99})


def test_opening_runs_no_code(saved, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.save(array := io.BytesIO(), np.array([Touch()]))
    rewrite(saved, "0.npy", lambda _: array.getvalue())
    (tmp_path / "pickled").write_bytes(pickle.dumps(Touch()))
    for path in saved, tmp_path / "pickled":
        with pytest.raises(InputError):
            load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("compress", [0, 3])
def test_load_pickle_opens_todays_pipelines_from_joblib(tmp_path, compress):
    pipeline = make_pipeline(Smedoids(3)).fit(X)
    joblib.dump(pipeline, tmp_path / "p.joblib", compress)
    assert np.array_equal(load_pickle(tmp_path / "p.joblib").predict(X), pipeline.predict(X))


def test_load_pickle_names_a_cut_or_foreign_file(saved, tmp_path):
    whole = pickle.dumps(Smedoids(3).fit(X))
    for data in [saved.read_bytes(), b"a,b\n1,2\n", *(whole[:n] for n in range(0, len(whole), 97))]:
        (tmp_path / "bad").write_bytes(data)
        with pytest.raises(InputError, match="cut short or is not a pickle"):
            load_pickle(tmp_path / "bad")


@pytest.mark.parametrize("compress", [0, 3, "gzip"])
def test_load_pickle_names_a_cut_joblib_file(tmp_path, compress):
    joblib.dump(Smedoids(3).fit(X), path := tmp_path / "model.joblib", compress)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 97, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            load_pickle(path)


def test_a_model_of_rows_indexed_by_bins_can_be_unpickled():
    model = Smedoids(3).fit(pd.DataFrame(X, pd.cut(X[:, 0], 4)))
    opened = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(opened.representatives_, model.representatives_)

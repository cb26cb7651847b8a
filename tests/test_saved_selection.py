"""What a Smedoids holds, in memory and in a saved file."""

import copy
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from smedoids_nb import (
    SMRS,
    InputError,
    KMedoids,
    RandomSelector,
    Smedoids,
    load,
    load_pickle,
    save,
)

STORED = Path(__file__).parent / "stored" / "0.1.0"
X = np.random.default_rng(0).normal(size=(300, 4))
RISING = np.sort(X, axis=0)  # the median of each column lies in one row
FITS = {
    "fit": lambda rows: Smedoids(3).fit(rows),
    "linear": lambda rows: Smedoids(3, kernel="linear", l1_radius=1).fit(rows),
    "paper": lambda rows: Smedoids(3, kernel="cosine", solver="paper").fit(rows),
    "init": lambda rows: Smedoids(3, init=rows[:9]).fit(rows),
    "stream": lambda rows: Smedoids(3, init=rows[:9]).partial_fit(rows[:99]).partial_fit(rows[99:]),
    "merge": lambda rows: Smedoids.merge(
        [Smedoids(3).fit(rows[:99]), Smedoids(3).fit(rows[99:])], 4
    ),
}


def rows_in(data, rows):
    """The positions of the rows of which any cell is among the bytes."""
    return {i for i, row in enumerate(rows) if any(cell.tobytes() in data for cell in row)}


def saved_bytes(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_fit_holds_24_rows_a_pick(count):
    model = Smedoids(count).fit(X)
    assert set(model.indices_) < rows_in(pickle.dumps(model), X)
    assert len(rows_in(pickle.dumps(model), X)) <= 24 * count


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("rows", [X, RISING], ids=["scattered", "rising"])
@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_a_saved_model_holds_its_picks_alone_and_answers_alike(tmp_path, fit, rows, form):
    model = fit(form(rows))
    save(model, tmp_path / "m")
    assert rows_in(saved_bytes(tmp_path / "m"), rows) == set(model.indices_)
    loaded = load(tmp_path / "m")
    assert np.array_equal(loaded.predict(form(X)), model.predict(form(X)))
    assert np.array_equal(loaded.score_samples(form(X)), model.score_samples(form(X)))
    assert (loaded.transform(form(X)) != model.transform(form(X))).nnz == 0
    assert np.array_equal(loaded.weights_, model.weights_) and loaded.error_ == model.error_


@pytest.mark.parametrize("name", ["smedoids", "stream"])
def test_so_does_one_from_an_old_pickle(tmp_path, name):
    model, rows = load_pickle(STORED / f"{name}.pickle"), np.load(STORED / "expected.npz")["X"]
    save(model, tmp_path / "m")
    data = saved_bytes(tmp_path / "m")  # these rows are rounded, so they share cells
    assert {i for i, row in enumerate(rows) if row.tobytes() in data} == set(model.indices_)
    centre = load(tmp_path / "m")._selection.picks.dictionary.kernel.centre
    assert centre.tolist() in model.representatives_.tolist()
    assert np.allclose(load(tmp_path / "m").score_samples(rows), model.score_samples(rows))


@pytest.mark.parametrize("levels", [1, 2])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_nor_does_it_name_other_rows(tmp_path, dtype, levels):
    names = pd.Index([f"patient {i:03}" for i in range(len(X))], dtype, name="who")
    frame = pd.DataFrame(X).set_index([names, np.arange(len(X))][:levels])
    model = Smedoids(3).fit(frame)
    save(model, tmp_path / "m")
    data, picks = saved_bytes(tmp_path / "m"), load(tmp_path / "m").representatives_
    assert {i for i, name in enumerate(names) if name.encode() in data} == set(model.indices_)
    pd.testing.assert_frame_equal(picks, model.representatives_, check_categorical=False)


def test_and_one_of_a_precomputed_kernel(tmp_path):
    K = rbf_kernel(X)
    model = Smedoids(3, kernel="precomputed").fit(K)
    save(model, tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < K.nbytes / 20
    assert np.array_equal(load(tmp_path / "m").predict(K), model.labels_)


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_only_a_resumable_file_goes_on(tmp_path, fit):
    model = fit(X)
    save(model, tmp_path / "picks")
    loaded = load(tmp_path / "picks")
    for go_on in lambda: loaded.partial_fit(X), lambda: Smedoids.merge([model, loaded]):
        with pytest.raises(InputError, match="resumable=True"):
            go_on()
    assert np.array_equal(loaded.indices_, model.indices_)
    save(model, tmp_path / "all", resumable=True)
    twins = load(tmp_path / "all"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    expected = model.partial_fit(X + 3).indices_
    assert all(np.array_equal(twin.partial_fit(X + 3).indices_, expected) for twin in twins)


@pytest.mark.parametrize("cls", [RandomSelector, KMedoids, SMRS, Smedoids])
def test_every_selector_round_trips_fitted_or_not(tmp_path, cls):
    model = cls(4).fit(X[:60])
    save([cls(4), model], tmp_path / "m")
    unfitted, loaded = load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(loaded.indices_, model.indices_)
    assert np.array_equal(unfitted.fit(X[:60]).indices_, model.indices_)


MORE = np.load(STORED / "more" / "selection.npz")


@pytest.mark.parametrize("again", ["as stored", "pickled", "saved", "saved resumable"])
def test_other_states_of_0_1_0(tmp_path, again):
    models, rows = load_pickle(STORED / "more" / "selection.pickle"), MORE["X"]
    if again == "pickled":
        models = pickle.loads(pickle.dumps(models))
    elif again != "as stored":
        del models["function"]
        save(models, tmp_path / "m", resumable="resumable" in again)
        models = load(tmp_path / "m")
    assert len(models.pop("unfitted").fit(rows).indices_) == 3
    for name, model in models.items():
        assert np.array_equal(model.indices_, MORE[f"{name} indices"]), name
        if not isinstance(model, Smedoids):
            continue
        new = pd.DataFrame(rows[40:], columns=list("abc")) if name == "frame" else rows[40:]
        new = rbf_kernel(new, rows[:40]) if name == "precomputed" else new
        assert np.array_equal(model.predict(new), MORE[f"{name} labels"]), name
        assert np.allclose(model.score_samples(new), MORE[f"{name} scores"]), name
        assert np.allclose(model.transform(new).toarray(), MORE[f"{name} codes"]), name
        assert np.array_equal(model.weights_, MORE[f"{name} weights"]), name
        if again != "saved" and name != "precomputed":
            assert model.partial_fit(new).weights_.sum() == pytest.approx(len(rows)), name


@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_dictionaries_list_no_other_rows(tmp_path, in_pandas):
    names = pa.array([f"patient {i:03}" for i in range(len(X))]).dictionary_encode()
    table = pa.table({name: pa.array(x).dictionary_encode() for name, x in zip("abcd", X.T)})
    if in_pandas:
        table = table.append_column("who", names).to_pandas(types_mapper=pd.ArrowDtype)
        table = table.set_index("who")
    model = copy.deepcopy(Smedoids(3).fit(table))
    save(model, tmp_path / "m")
    data, picks = saved_bytes(tmp_path / "m"), load(tmp_path / "m").representatives_
    assert rows_in(data, X) == set(model.indices_) and data.count(b"patient") == 3 * in_pandas
    assert type(picks) is type(table) and np.array_equal(picks["a"], X[model.indices_, 0])
    if in_pandas:
        assert list(picks.index) == names.take(model.indices_).to_pylist()

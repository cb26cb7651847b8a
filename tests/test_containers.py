"""Picks come back in the container that the rows were given in."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from sklearn import config_context
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from smedoids_nb import InputError, Smedoids, load, save
from smedoids_nb.plots.selection import plot_picks

X, _ = make_blobs(14_000, 3, centers=5, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abc")).assign(b=lambda f: f.b.round().astype("int16"))
X = FRAME.to_numpy()
GRID = xr.DataArray(X.reshape(140, 100, 3), {"y": range(140), "x": range(100)}, ("y", "x", "band"))
TABLES = {
    "pandas": FRAME.rename(index="row {}".format),
    "polars": pl.from_pandas(FRAME),
    "arrow": pa.table(FRAME),
    "xarray": xr.DataArray(X, {"id": np.arange(len(X)) * 2, "band": list("abc")}, ("id", "band")),
    "bare xarray": xr.DataArray(X, name="cells", attrs={"unit": "m"}),
    "stacked xarray": GRID.stack(pixel=("y", "x")).T,
}


def assert_as_given(model, table):
    picks = model.representatives_
    expected = table.take(model.indices_) if hasattr(table, "take") else table[model.indices_]
    assert type(picks) is type(table)
    assert picks.identical(expected) if hasattr(picks, "identical") else picks.equals(expected)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_through_fit_stream_merge_and_save(table, tmp_path):
    parts = [table[start : start + 3500] for start in range(0, len(X), 3500)]
    fitted, stream = Smedoids(5).fit(table), Smedoids(5)
    for part in parts:
        stream.partial_fit(part)
    merged = Smedoids.merge([Smedoids(5).fit(part) for part in parts], 5)
    save(Smedoids(5).fit(parts[0]), tmp_path / "m", resumable=True)
    resumed = load(tmp_path / "m").partial_fit(parts[1])
    assert np.array_equal(fitted.indices_, Smedoids(5).fit(X).indices_)
    for model in fitted, stream, merged, resumed:
        save(model, tmp_path / "m")
        assert_as_given(model, table)
        assert_as_given(load(tmp_path / "m"), table)
    assert np.array_equal(fitted.predict(table), fitted.labels_)
    assert len(plot_picks(fitted, table).axes) == 2


def test_mixed_containers_give_an_array():
    model = Smedoids(5).partial_fit(FRAME[:50]).partial_fit(TABLES["polars"][50:99])
    assert np.array_equal(model.representatives_, X[model.indices_])


def test_columns_that_do_not_fit_are_named():
    with pytest.raises(InputError, match="Column 'town'"):
        Smedoids(1).fit(pl.DataFrame({"size": [1, 2], "town": ["Ely", "Rye"]}))
    with pytest.raises(InputError, match="NaN in row 1, column 0"):
        Smedoids(1).fit(pl.DataFrame({"size": [1, None], "old": [True, False]}))
    with pytest.raises(InputError, match="same order"):
        Smedoids(1).partial_fit(TABLES["xarray"][:9]).partial_fit(TABLES["xarray"][:9, ::-1])


def test_what_is_not_yet_a_table_is_told_the_cure():
    for given, cure in (TABLES["polars"].lazy(), "collect"), (FRAME.to_xarray(), "to_dataframe"):
        with pytest.raises(InputError, match=cure):
            Smedoids().fit(given)


@pytest.mark.parametrize("library", [pd, pl])
def test_codes_as_a_frame(library):
    table = TABLES["pandas"][:200]
    expected = make_pipeline(StandardScaler(), Smedoids(4)).fit_transform(table).toarray()
    with config_context(transform_output=library.__name__):
        in_pipeline = make_pipeline(StandardScaler(), Smedoids(4)).fit_transform(table)
        assert Smedoids(4).set_output(transform="default").fit_transform(table).format == "csr"
    model = Smedoids(4).set_output(transform=library.__name__)
    for codes in in_pipeline, model.fit_transform(StandardScaler().fit_transform(table)):
        assert isinstance(codes, library.DataFrame) and codes.columns[3] == "smedoids3"
        assert np.allclose(codes, expected)
    assert library is pl or in_pipeline.index.equals(table.index)


@pytest.mark.parametrize("cells", [["a", "b", "c"], pd.date_range("2020", periods=3)])
def test_an_arrow_column_that_is_not_numbers_is_named(cells):
    with pytest.raises(InputError, match="Column 'odd'"):
        Smedoids(2).fit(pa.table({"size": [1.0, 2, 4], "odd": cells}))


def test_arrow_batches_with_no_common_type():
    model = Smedoids(2).partial_fit(pa.table({"a": [True, True]}))
    assert model.partial_fit(pa.table({"a": [7.5]})).representatives_.tolist() == [[1], [7.5]]


def test_an_xarray_with_its_columns_in_another_order_is_refused():
    rows = xr.DataArray(np.eye(3), {"column": list("abc")}, ("row", "column"))
    with pytest.raises(InputError, match="'c' where earlier ones had 'a'"):
        Smedoids(2).fit(rows).predict(rows[:, ::-1])

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import clone, config_context
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.utils.estimator_checks import check_estimator

from smedoids_nb import InputError, TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::smedoids_nb.ColumnWarning")
N = 300
WORDS = "parcel came late box torn great price works as it should broke after a week".split()  # noqa: SIM905


def mixed(n=N, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "customer_id": rng.integers(10**6, size=n),
            "grams": rng.normal(5e4, 1e4, n),
            "share": rng.random(n),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=n), "D"),
            "flag": rng.random(n) < 0.2,
            "shop": rng.choice([f"shop {i}" for i in range(60)], n),
            "embedding": list(rng.normal(size=(n, 12)) * np.arange(1, 13)),
            "review": [" ".join(rng.choice(WORDS, 6)) for _ in range(n)],
            "email": [f"user{i}@example.org" for i in range(n)],
            "currency": "EUR",
        }
    )


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def test_scikit_learn_conventions():
    results = check_estimator(TableEncoder(), on_skip=None, on_fail=None)
    assert not [result for result in results if result["status"] == "failed"]


def test_each_column_has_an_equal_say():
    frame = mixed()
    before = frame.copy()
    encoder = TableEncoder().fit(frame)
    assert " ".join(encoder.kinds_.values()) == (
        "identifier numbers numbers dates categories categories vectors text identifier constant"
    )
    variances = pd.Series(dense(encoder.transform(frame)).var(axis=0))
    sources = pd.Series(encoder.get_feature_names_out()).str.extract(r"^(\w+)")[0]
    np.testing.assert_allclose(variances.groupby(sources).sum(), np.ones(7), atol=1e-3)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("factor, shift", [(1e6, 0), (1e-200, 0), (1e200, 0), (1, 1e11), (-3, 7)])
def test_units_make_no_difference(factor, shift):
    frame = mixed()
    expected = TableEncoder().fit_transform(frame)
    frame["grams"] = frame["grams"] * factor + shift
    actual = TableEncoder().fit_transform(frame)
    np.testing.assert_allclose(pdist(dense(actual)), pdist(dense(expected)), atol=1e-4)


@pytest.mark.parametrize("wild", [1e12, -1e300, np.inf])
def test_a_wild_value_does_not_flatten_its_column(wild):
    frame = mixed()[["share"]]
    frame.loc[7, "share"] = wild
    X = TableEncoder().fit_transform(frame)
    assert np.isfinite(X).all() and 0.8 < np.delete(X[:, 0], 7).std() < 1.1


@pytest.mark.parametrize("names", [None, "pixel{}", "column of words"])
def test_pixels_are_not_distorted(names):
    pixels = load_digits().data[:N]
    labels = (
        [names.format(i) if "{" in names else "ab"[i % 2] * (i + 1) for i in range(64)]
        if names
        else None
    )
    X = TableEncoder().fit_transform(pd.DataFrame(pixels, columns=labels) if names else pixels)
    ratios = pdist(X) / pdist(pixels)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)


def test_many_columns_in_different_units_are_each_scaled():
    measures = load_breast_cancer().data
    within_fences = TableEncoder().fit_transform(measures).clip(-8, 8)
    assert np.allclose(within_fences.std(axis=0), 1, atol=0.1)
    ratios = pdist(TableEncoder(scale="together").fit_transform(measures)) / pdist(measures)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)
    spreads = TableEncoder(scale="each").fit_transform(load_digits().data).std(axis=0)
    assert np.isclose(np.median(spreads), 1)


@pytest.mark.parametrize("spell", [list, np.array, str, lambda v: str(np.array(v))])
def test_vectors_keep_their_geometry(spell):
    points = (np.random.default_rng(0).normal(size=(50, 20)) * np.arange(1, 21)).round(3)
    X = TableEncoder().fit_transform(pd.DataFrame({"v": [spell(p.tolist()) for p in points]}))
    ratios = pdist(X) / pdist(points)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)


@pytest.mark.parametrize(
    "cells, message",
    [
        ([[1.0, 2], [3, 4], [0, 1], [5.0]], "of 2 numbers and of 1"),
        (["[1 2 ... 3]"] * 2, "cut short"),
    ],
)
def test_broken_vectors_are_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit_transform(pd.DataFrame({"v": cells}))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", "n/a", "?", "#DIV/0!", "ask Bob"])
def test_a_gap_neither_drops_the_row_nor_makes_it_typical(gap):
    frame = mixed()[["grams", "share"]].astype(object)
    frame.iloc[5] = gap
    encoder = TableEncoder().fit(frame)
    X = encoder.transform(frame)
    assert set(encoder.kinds_.values()) == {"numbers"}
    np.testing.assert_allclose(X[5], [0, 0, np.sqrt(2)])
    assert np.flatnonzero(encoder.blank_rows(frame)).tolist() == [5]


def test_gaps_in_every_kind_of_column():
    frame = mixed().astype({"flag": "boolean", "customer_id": "Int64"})
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    encoder = TableEncoder().fit(frame)
    assert (
        list(encoder.kinds_.values())[:-1] == list(TableEncoder().fit(mixed()).kinds_.values())[:-1]
    )
    assert np.isfinite(dense(encoder.transform(frame))).all()


@pytest.mark.parametrize(
    "common, rare", [(0.0, 1.0), ("ok", "fraud"), (None, "fraud"), (None, 3.5)]
)
def test_a_rare_flag_in_a_long_table_is_not_constant(common, rare):
    flags = [common] * 200_000
    flags[123_456] = rare
    X = TableEncoder().fit_transform(pa.table({"flag": flags, "x": np.linspace(0, 1, len(flags))}))
    assert np.linalg.norm(X[123_456] - X[123_455]) > 4


def test_columns_and_ignore_overrule():
    frame = mixed()
    assert TableEncoder(columns=["customer_id"]).fit_transform(frame).shape == (N, 1)
    kinds = TableEncoder(columns="grams:flag", ignore=["SHARE"]).fit(frame).kinds_
    assert [name for name in kinds if kinds[name] != "ignored"] == ["grams", "when", "flag"]
    with pytest.raises(ValueError, match="did you mean 'grams'"):
        TableEncoder(ignore=["gram"]).fit(frame)


@pytest.mark.parametrize("container", [pd.Index, np.array, pd.Series, tuple, set])
@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2]])
def test_columns_may_come_in_any_container(container, names):
    frame = pd.DataFrame(np.eye(3), columns=names)
    encoder = TableEncoder(columns=container(names[:2]), ignore=container(names[:1])).fit(frame)
    assert list(clone(encoder).fit(frame).kinds_.values()) == ["ignored", "numbers", "ignored"]


def test_polars_gives_what_pandas_does():
    frame = mixed(25_000).astype({"shop": "category"})
    frame["when"] = frame["when"].dt.tz_localize("Asia/Tokyo")
    other = pl.from_pandas(frame)
    encoder = TableEncoder().fit(other)
    assert list(encoder.feature_names_in_) == list(frame)
    assert np.array_equal(encoder.transform(other), TableEncoder().fit_transform(frame))


@pytest.mark.parametrize("library", [pd, pl])
def test_set_output_holds_for_many_levels_too(library):
    frame = pd.DataFrame({"town": [f"t{i % 150}" for i in range(N)], "town=t1": np.arange(N) / 7})
    frame.index += 1000
    expected = TableEncoder().fit_transform(frame)
    with config_context(transform_output=library.__name__):
        configured = TableEncoder().fit_transform(frame)
    for X in configured, TableEncoder().set_output(transform=library.__name__).fit_transform(frame):
        assert isinstance(X, library.DataFrame) and len(set(X.columns)) == 151
        assert np.array_equal(X.to_numpy(), expected.toarray())
        assert library is pl or X.index.equals(frame.index)


def test_new_rows_are_encoded_alone_as_in_a_batch():
    encoder = pickle.loads(pickle.dumps(TableEncoder().fit(mixed())))
    new = mixed(5, seed=1).assign(shop="unheard of")
    batch = dense(encoder.transform(new))
    np.testing.assert_array_equal(dense(encoder.transform(new.iloc[[3], ::-1])), batch[[3]])
    with pytest.raises(ValueError, match="lacks the column 'shop'"):
        encoder.transform(new.drop(columns="shop"))


def test_many_levels_give_a_sparse_matrix_across_blocks():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(70_000), "town": rng.integers(500, size=70_000)})
    frame["town"] = "town " + frame["town"].astype(str)
    encoder = TableEncoder().fit(frame)
    X = encoder.transform(frame)
    assert X.format == "csr" and X.dtype == np.float32 and X.nnz == 140_000
    assert (encoder.get_feature_names_out()[X.indices[1::2]] == "town=" + frame["town"]).all()


def test_less_usual_types():
    n = np.arange(40)
    frame = pd.DataFrame(
        {
            "zoned": pd.date_range("2024-03-30", periods=40, freq="h", tz="Europe/Paris"),
            "wait": pd.to_timedelta(n**2, "s"),
            "month": pd.period_range("2020-01", periods=40, freq="M"),
            "band": pd.cut(n, 3),
            "region": pd.Categorical(n % 3),
            "half": (n / 7).astype(np.float16),
            "tags": [["red", "big"][: 1 + i % 2] for i in n],
            "place": [{"x": i / 3, "town": "AB"[i % 2]} for i in n],
            "picture": [bytes([i]) for i in n],
            "nothing": None,
        }
    )
    encoder = TableEncoder().fit(frame)
    assert " ".join(encoder.kinds_.values()) == (
        "dates dates dates categories categories numbers categories numbers categories "
        "binary constant"
    )
    assert np.isfinite(encoder.transform(frame)).all()


def test_slices_cover_the_output_by_kind():
    frame = mixed().iloc[:, ::-1]
    encoder = TableEncoder().fit(frame)
    sources = pd.Series(encoder.get_feature_names_out()).str.extract(r"^(\w+)")[0]
    assert {key: set(sources[part]) for key, part in encoder.slices_.items()} == {
        "numbers": {"grams", "share", "when"},
        "embedding": {"embedding"},
        "categories": {"flag", "shop"},
        "text": {"review"},
    }
    assert TableEncoder().fit(frame[["grams"]]).slices_ == {"numbers": slice(0, 1)}


def test_each_slice_holds_its_own_gaps():
    frame = mixed()[["grams", "embedding", "review"]].set_axis(["x", "text", "t"], axis=1)
    frame.loc[0, "x"] = frame.loc[1, "text"] = None
    encoder = TableEncoder().fit(frame)
    X = encoder.transform(frame)
    assert list(encoder.slices_) == ["numbers", "text (vectors)", "text"]
    assert X[:2, encoder.slices_["numbers"]][:, -1].tolist() == [1, 0]
    assert X[:2, encoder.slices_["text (vectors)"]][:, -1].tolist() == [0, 1]


def test_polars_integers_of_128_bits():
    frame = pl.DataFrame({"x": [1, None, 5, 9]})
    X = TableEncoder().fit_transform(frame.cast(pl.Int128))
    assert np.array_equal(X, TableEncoder().fit_transform(frame))


@pytest.mark.parametrize(
    "X, message",
    [
        (pd.DataFrame({"x": ["caf\udce9", "tea"]}, dtype=object), "caf.* is not valid Unicode"),
        (pl.LazyFrame({"x": [1, 2]}), "X.collect"),
        ([[1, 2], [3]], "cannot be taken as a table"),
    ],
)
def test_what_is_no_table_is_refused(X, message):
    with pytest.raises(InputError, match=message):
        TableEncoder().fit(X)


def test_an_xarray_is_a_matrix():
    X = load_breast_cancer().data
    assert np.array_equal(
        TableEncoder().fit_transform(xr.DataArray(X)), TableEncoder().fit_transform(X)
    )

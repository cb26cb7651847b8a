"""Which columns the encoder uses, how it reads their spellings, and what it tells the user."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from smedoids_nb import ColumnWarning, InputError, Smedoids, TableEncoder
from smedoids_nb.tables.dates import date_style
from smedoids_nb.tables.features import labels_of
from smedoids_nb.tables.numbers import number_style

pytestmark = pytest.mark.filterwarnings("error::smedoids_nb.ColumnWarning")
rng = np.random.default_rng(0)
SCORES = rng.permutation(np.arange(20, 95))[:40]


def beside_a_measurement(name, values):
    return pd.DataFrame({name: values, "mass": np.random.default_rng(0).normal(size=len(values))})


@pytest.mark.parametrize("spell", [int, float, str])
@pytest.mark.parametrize(
    "name, values",
    [
        ("score", SCORES),
        ("score", np.sort(SCORES)),
        ("index", SCORES),
        ("atomic number", SCORES),
        ("No", SCORES * 101 + 7),
        ("number", np.sort(SCORES)),
        ("place", rng.permutation(50) + 1),
        ("nm", np.arange(400, 700)),
        ("Year", np.arange(800, 2025)),
        ("age", np.arange(100)),
        ("gdp", rng.integers(10**14, 10**15, 30)),
    ],
)
def test_whole_numbers_that_all_differ_are_used(name, values, spell):
    frame = beside_a_measurement(name, list(map(spell, values)))
    assert TableEncoder().fit(frame).kinds_[name] == "numbers"


def test_distinct_scores_in_a_matrix_are_used():
    assert TableEncoder().fit_transform(np.column_stack([SCORES, SCORES % 7])).shape == (40, 2)


@pytest.mark.parametrize(
    "name, values",
    [
        ("PassengerId", SCORES),
        ("x", np.arange(1, 41)),
        ("", SCORES),
        ("Unnamed: 0", SCORES),
        ("index", np.sort(SCORES)),
        ("Invoice No.", SCORES + 530_000),
        ("order", rng.permutation(30_000) + 10**6),
        ("account", [f"{i:05}" for i in SCORES]),
        ("email", [f"u{i}@example.org" for i in SCORES]),
    ],
)
def test_python_users_are_told_of_an_identifier(name, values):
    frame, name = beside_a_measurement(name, values), name or "column_1"
    with pytest.warns(ColumnWarning, match=f"Left out as identifiers: {name}; name them"):
        assert TableEncoder().fit_transform(frame).shape[1] == 1
    TableEncoder(ignore=[name]).fit(frame)
    assert TableEncoder(columns=[name, "mass"]).fit_transform(frame).shape[1] > 1


def test_marks_and_titles_are_used():
    assert TableEncoder().fit(beside_a_measurement("flag", ["", "*"] * 9)).kinds_["flag"] == (
        "categories"
    )
    titles = [f"{a} {b}" for a in ("red", "blue", "old") for b in ("hat", "cup", "pen", "bag")]
    assert TableEncoder().fit(pd.DataFrame({"title": titles})).kinds_ == {"title": "text"}


@pytest.mark.parametrize("ids", [[1, 2], ["A-17", "A-18"], [7]])
def test_rows_alike_but_for_an_id_are_one_pick(ids):
    frame = pd.DataFrame({"id": ids, "x": 1.5, "colour": "red"})
    with pytest.warns(ColumnWarning, match="No column tells the rows apart"):
        encoder = TableEncoder().fit(frame)
    X = encoder.transform(frame)
    assert X.tolist() == [[0]] * len(ids) and encoder.slices_ == {}
    assert not encoder.blank_rows(frame).any() and len(encoder.get_feature_names_out()) == 1
    assert Smedoids(1).fit(X).weights_.tolist() == [len(ids)]


def test_classes_are_exact_and_merged_spellings_are_said():
    frame = pd.DataFrame({"grade": list("AaBb") * 5})
    assert labels_of(pa.array(frame["grade"]))[0].to_pylist() == list("AaBb")
    with pytest.warns(ColumnWarning, match=r"Spellings merged: grade \(such as 'A' and 'a'\)"):
        merged = TableEncoder().fit_transform(frame)
    assert np.array_equal(merged, TableEncoder().fit_transform(frame.map(str.lower)))
    assert TableEncoder(merge_spellings=False).fit_transform(frame).shape == (20, 4)
    with pytest.warns(ColumnWarning, match="Spellings merged: grade"):
        TableEncoder().fit(beside_a_measurement("grade", list("Aa") * 5))


def test_the_summary_names_every_column():
    names = [a + b for a in "abcdefgh" for b in "klmnopq"]
    frame = pd.DataFrame(rng.normal(size=(30, 56)) * 2.0 ** np.arange(56), columns=names)
    frame.iloc[0] = np.nan
    numbers, gaps = TableEncoder().fit(frame).summary().splitlines()
    assert numbers == "Numbers: " + ", ".join(names)
    assert gaps == "With gaps: " + ", ".join(f"{name} (3%)" for name in names)


def test_a_range_in_the_summary_holds_just_its_columns():
    frame = pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("p").assign(p9=0.0)
    assert TableEncoder().fit(frame).summary().splitlines() == [
        "Numbers on one scale: p0 to p8 (9 columns), p10 to p39 (30 columns)",
        "Left out as constant: p9",
    ]


@pytest.mark.parametrize(
    "day",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d-%m-%y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d %B %Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%A, %B %d, %Y",
        "%a, %d %b %Y",
        "%Y年%m月%d日",
    ],
)
@pytest.mark.parametrize("time", ["", " %H:%M", "T%H:%M:%S.%f", " %I:%M %p", " %H:%M:%S+00:00"])
def test_date_spellings(day, time):
    seconds = np.random.default_rng(0).integers(20_000, size=40) * 86_400
    seconds += np.arange(40) * 1860 * bool(time)
    frame = pd.DataFrame({"when": pd.to_datetime(seconds, unit="s")})
    spelled = pd.DataFrame({"when": frame["when"].dt.strftime(day + time)})
    encoder = TableEncoder().fit(spelled)
    assert encoder.read_scalars(pa.table(spelled))[:, 0].tolist() == seconds.tolist()


@pytest.mark.parametrize(
    "cells", [["01/02/2024", "03/04/2024"], ["13/01/2024", "14/01/2024", "01/13/2024", "1/2/2024"]]
)
def test_doubtful_dates_are_not_guessed(cells):
    with pytest.raises(InputError, match="day or the month first"):
        date_style(pa.array(cells), "when")


@pytest.mark.parametrize(
    "cell, whole, value",
    [("1.234", 987, 1234), ("2.500", 7, 2500), ("1,234", 7, 1.234), ("512,125", 987, 512.125)],
)
def test_doubtful_numbers_are_not_guessed(cell, whole, value):
    cells = pa.array([cell, str(whole)])
    with pytest.raises(InputError, match=f"{cell} could mark decimals or thousands"):
        number_style(cells, "x")
    assert number_style(cells, "x", ",").read(cells).tolist() == [value, whole]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "cells",
    [
        "1.234 7 2.125",
        "22 80 29.699 4 29.699",
        "101.325 100 998",
        "0 1.250 3.000",
        "1,234 987",
        "$7 $12,500",
        "0 0 1,234",
    ],
)
def test_english_numbers_need_no_option(cells):
    table = pa.table({"x": cells.split()})
    expected = [float(cell.replace(",", "").strip("$")) for cell in cells.split()]
    assert TableEncoder().fit(table).read_scalars(table)[:, 0].tolist() == expected


@pytest.mark.parametrize("levels", ["0 1 2 0 1 3+", "<1 1 2 3 4 5", "1A 2A 3A 4A 5A 1B"])
def test_a_level_that_is_no_number_is_not_a_gap(levels):
    assert TableEncoder().fit(pa.table({"x": levels.split() * 9})).kinds_["x"] == "categories"


def test_one_doubtful_cell_among_many_is_noticed():
    cells = [str(i) for i in range(1000)]
    cells[501] = "1.234"
    with pytest.raises(InputError, match="1.234 could mark"):
        TableEncoder().fit(pd.DataFrame({"x": cells}))


def test_one_cell_anywhere_in_the_sample_settles_the_decimal_mark():
    cells = pa.array(["1,234", "2,5"] + ["1,234", "987"] * 2000)
    with warnings.catch_warnings(action="error"):
        assert number_style(cells, "x").decimal == ","


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_column_of_mostly_gaps_keeps_its_kind(gap):
    frame = pd.DataFrame({"speed": gap, "day": gap}, range(5000))
    frame.iloc[[7, 8, 9]] = [["90,5", "13/1/2024"], ["95", "14/1/2024"], ["112", "15/1/2024"]]
    assert TableEncoder().fit(frame).kinds_ == {"speed": "numbers", "day": "dates"}

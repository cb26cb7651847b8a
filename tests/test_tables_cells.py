"""Cells are read as they were typed, and written as they were read."""

import csv
import errno
import io
import json
import uuid
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from smedoids_nb.cli.main import main
from smedoids_nb.tables.cells import Table
from smedoids_nb.tables.large import open_source
from smedoids_nb.tables.reading import read_table, read_views
from smedoids_nb.tables.writing import check_output, write_table

pytestmark = pytest.mark.filterwarnings("ignore:Text that a spreadsheet")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def column(path, name, **options):
    return read_table(path, **options).column(name).to_pylist()


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_backslash_is_an_ordinary_character(separator):
    cells = [json.dumps({"say": 'a "b", c'}), r"\"{o} \alpha", "C:\\new\\", 'ends in \\"']
    pd.DataFrame({"n": [4, 1, 9, 2], "cell": cells}).to_csv("t.csv", sep=separator, index=False)
    assert column("t.csv", "cell") == cells


def test_quotes_escaped_with_backslashes_throughout_are_read():
    Path("t.csv").write_text('n,cell\n1,"say \\"hi\\", Ann"\n5,plain\n')
    assert column("t.csv", "cell") == ['say "hi", Ann', "plain"]


@pytest.mark.parametrize("name, separator", [("t.tsv", "\t"), ("t.txt", "\t"), ("t.csv", ",")])
@pytest.mark.parametrize("second", ['12" single', "none"])
def test_stray_quotes_are_text(name, separator, second):
    titles = [f"song {i}" for i in range(300)]
    titles[100], titles[150] = '"Weird Al', second
    lines = [f"{title}{separator}{i % 7}" for i, title in enumerate(titles)]
    Path(name).write_text("\n".join([f"title{separator}n", *lines]))
    assert column(name, "title") == titles


def test_stray_quotes_that_pair_up_in_a_tsv_file_are_text():
    Path("t.tsv").write_text('n\ttitle\n4\t"Weird Al\n1\tother\n9\tsingle 12"\n')
    assert column("t.tsv", "title") == ['"Weird Al', "other", 'single 12"']


@pytest.mark.parametrize(
    "word, encoding",
    [(word, "utf-8") for word in ("NÃO", "CÔTE", "SÌ")]
    + [("Łódź", "cp1250"), ("Zürich", "cp1252"), ("Ольга", "cp1251"), ("東京都", "cp932")],
)
def test_words_are_read_as_typed(word, encoding):
    Path("t.csv").write_bytes(f"word,n\nab,1\n{word},2\n".encode(encoding))
    assert column("t.csv", "word")[-1] == word


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_a_file_is_read(encoding):
    Path("t.csv").write_bytes(("word,n\n" + "ab,1\n" * 50_000 + "Zürich,2\n").encode(encoding))
    assert column("t.csv", "word")[-1] == "Zürich"


@pytest.mark.parametrize("labels", ["Y", "answers"])
def test_labels_are_never_a_view_unasked(labels):
    X = np.random.default_rng(0).normal(size=(20, 2))
    np.savez("t.npz", X=X, **{labels: np.eye(5)[np.arange(20) % 5]})
    [view] = read_views("t.npz")
    assert np.array_equal(view.cells, X) and labels in view.notes[0]
    assert np.array_equal(read_table("t.npz").cells, X)
    assert len(read_views("t.npz", sheet=f"X,{labels}")) == 2
    np.savez("t.npz", X=X, Y=X + 1)
    assert len(read_views("t.npz")) == 2


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.jsonl"])
def test_a_transposed_file_gives_the_same_table(name):
    frame = pd.DataFrame({"id": ["x", "y"], "a": [1.5, 7], "b": [4, 2.5], "c": [3, 8.5]})
    save = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    if name == "t.jsonl":
        frame.to_json(name, orient="records", lines=True)
    else:
        save[name[2:]](name, index=False)
    table = open_source(name, transpose=True).head
    assert table.names == ["id", "x", "y"] and table.column("id").to_pylist() == ["a", "b", "c"]
    assert list(map(float, table.column("y").to_pylist())) == [7, 2.5, 8.5]


def test_transposed_files_with_their_samples_in_other_orders_need_a_key(capsys):
    X = np.random.default_rng(0).normal(size=(3, 12)).round(2)
    frame = pd.DataFrame(X, ["a", "b", "c"]).add_prefix("s")
    frame.to_csv("genes.csv", index_label="gene")
    frame.iloc[:, ::-1].to_csv("proteins.csv", index_label="protein")
    command = "cluster genes.csv proteins.csv -k 2 --transpose"
    assert main(command.split()) == 1 and "--key sample" in capsys.readouterr().err
    assert main(f"{command} --key sample".split()) == 0


def test_transposing_a_matrix_and_a_file_with_a_title():
    np.save("t.npy", X := np.arange(6.0).reshape(2, 3))
    assert np.array_equal(open_source("t.npy", transpose=True).head.cells, X.T)
    Path("t.csv").write_text("Counts\n\ngene,s1,s2,s3\nkind,ill,well,ill\nTP53,4,1,9\n")
    assert column("t.csv", "kind", transpose=True) == ["ill", "well", "ill"]


@pytest.mark.parametrize("in_pieces", [False, True])
def test_parquet_cells_are_as_pandas_shows_them(in_pieces):
    key = uuid.UUID(int=7)
    frame = pd.DataFrame({"month": pd.PeriodIndex(["2020-04", None], freq="M")})
    cells = pa.Table.from_pandas(frame.assign(span=pd.interval_range(0, 2)))
    cells = cells.append_column("key", pa.array([key.bytes, None], pa.uuid()))
    cells = cells.append_column("word", pa.array(["a", "b"], pa.string_view()))
    Path("t/zip=00501/year=2024").mkdir(parents=True)
    parquet.write_table(cells, "t/zip=00501/year=2024/part.parquet")
    write_table("out.csv", {"n": [1, 0]}, open_source("t", in_pieces).take(np.array([1, 0])))
    assert Path("out.csv").read_text().splitlines()[1:] == [
        '1,,"(1, 2]",,b,00501,2024',
        f'0,2020-04,"(0, 1]",{key},a,00501,2024',
    ]


@pytest.mark.parametrize("folder", ["lake", "lake/year=2024"])
def test_a_delta_lake_table_is_refused_by_name(folder):
    Path("lake/_delta_log").mkdir(parents=True)
    parquet.write_to_dataset(pa.table({"year": [2024], "x": [1]}), "lake", ["year"])
    with pytest.raises(ValueError, match="Delta Lake"):
        open_source(folder)


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_with_no_stored_value_are_named(engine):
    frame = pd.DataFrame({"x": [4, 1, 9], "twice": [f"=A{row}*2" for row in (2, 3, 4)]})
    frame.to_excel("t.xlsx", index=False, engine=engine)
    table = read_table("t.xlsx")
    assert table.column("twice").null_count == 3
    assert "Formulas in twice have no stored value" in table.notes[0]


def test_formulas_are_guarded_and_our_outputs_read_back(capsys):
    cells = ["=1+1", "@SUM(A1)", "'=2", "-3+x", "a\rb", "-4.5"]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows([["=name", "x"], *zip(cells, [-1, 5, -20, 9, 40, 2])])

    def select(arguments):
        assert main(["select", "t.csv", *arguments.split()]) == 0
        out, err = capsys.readouterr()
        return {row[-2]: row[-1] for row in csv.reader(io.StringIO(out, newline=""))}, err

    with pytest.warns(UserWarning, match="--exact"):
        write_table("out.csv", {"smedoids_row": np.arange(6)}, read_table("t.csv"))
    assert column("out.csv", "=name") == cells
    written, _ = select("-n 6 --keep out.csv")
    assert list(written) == ["'=name", "'=1+1", "'@SUM(A1)", "''=2", "'-3+x", "a\rb", "-4.5"]
    assert written["'=1+1"] == "-1"
    written, notes = select("-n 6 --exact")
    assert set(written) == {"=name", *cells} and "apostrophe" not in notes


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("formula", ["=1", " @a", "'+x", "-1-x", "＝1"])
def test_a_lone_formula_is_guarded_in_any_slice_of_a_column(formula, kind):
    cells = pa.table({"x": pa.array(["a", "b", "c", "d", "-4", None, formula, ""], kind)})[4:]
    write_table("out.csv", {"n": range(4)}, Table("t", cells))
    assert Path("out.csv").read_text("utf-8") == f"n,x\n0,-4\n1,\n2,'{formula}\n3,\n"


def test_a_workbook_keeps_all_digits():
    numbers = [0.1 + 0.2, 1234567.8901234567, 1e-7, 1e22]
    write_table("t.xlsx", {"x": numbers})
    assert [row[0] for row in openpyxl.load_workbook("t.xlsx").active.values][1:] == numbers


@pytest.mark.parametrize(
    "cells, message",
    [(pa.table({"x": ["😀" * 20_000]}), "too long"), (np.ones((1, 16_383)), "16,384 columns")],
)
def test_what_a_sheet_cannot_hold_is_refused_before_the_work(cells, message):
    with pytest.raises(ValueError, match=message):
        check_output("out.xlsx", table=Table("t", cells))


def test_a_full_disk_is_an_ordinary_error_for_a_workbook(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("xlsxwriter.packager.Packager._create_package", full)
    with pytest.raises(OSError, match="No space"):
        write_table("out.xlsx", {"x": [1]})
    assert not list(Path().iterdir())


PIECES = ["a", "né", "total", "NA", "7", "007", " ", ",", ";", "|", "\t", "\n", "\r\n", '"', "'"]
PIECES += ["\\", '\\"', "=", "-", "@", "#", "😀", "{}", "1,5", "word", "other words"]


def random_frame(rng):
    n = int(rng.choice([3, 8, 30, 150]))
    makers = [
        lambda: rng.integers(-(10**6), 10**6, n),
        lambda: rng.choice(["red", "green", "All", "a|b"], n),
        lambda: pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**7, size=n), "s"),
        lambda: rng.random(n) < 0.5,
        *[lambda: ["".join(rng.choice(PIECES, rng.integers(1, 6))) + "." for _ in range(n)]] * 3,
    ]
    names = rng.permutation(["size", "kind of thing", "x2", "Total", "a, b", "=c"])
    frame = pd.DataFrame({name: rng.choice(makers)() for name in names[: rng.integers(1, 6)]})
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame.insert(int(rng.integers(frame.shape[1] + 1)), "value", rng.normal(size=n).round(6))
    return frame


def save_and_load(frame, kind, rng):
    """Have pandas write the frame, and return the cells that the file holds, as text."""
    if kind in ("csv", "tsv"):
        separator = "\t" if kind == "tsv" else str(rng.choice([",", ";"]))
        frame.to_csv(f"t.{kind}", sep=separator, index=False)
        return pd.read_csv(f"t.{kind}", sep=separator, dtype=str, keep_default_na=False)
    if kind == "xlsx":
        settings = {"options": {"strings_to_formulas": False}}
        frame.to_excel("t.xlsx", index=False, engine="xlsxwriter", engine_kwargs=settings)
    elif kind == "jsonl":
        frame.to_json("t.jsonl", orient="records", lines=True, date_format="iso")
    else:
        frame.to_parquet("t.parquet")
    return frame


@pytest.mark.parametrize("seed", range(100))
def test_any_frame_from_pandas_is_read_picked_and_written_intact(seed):
    rng = np.random.default_rng(seed)
    frame, kind = random_frame(rng), ["csv", "csv", "tsv", "xlsx", "jsonl", "parquet"][seed % 6]
    expected = save_and_load(frame, kind, rng)
    source = open_source(f"t.{kind}")
    assert len(source) == len(frame) and source.head.names == list(frame)
    if seed < 12:  # the whole command; for the rest, any rows will do
        assert main(f"select t.{kind} -n 2 -o out.csv".split()) == 0
    else:
        rows = rng.permutation(len(frame))
        write_table("out.csv", {"smedoids_row": rows}, source.take(rows))
    picks = read_table("out.csv")
    expected = expected.iloc[list(map(int, picks.column("smedoids_row").to_pylist()))]
    for name, cells in expected.items():
        for got, cell in zip(picks.column(name).to_pylist(), cells, strict=True):
            if pd.isna(cell) or isinstance(cell, str):
                assert (got or "") == ("" if pd.isna(cell) else cell)
            elif isinstance(cell, pd.Timestamp):
                assert pd.Timestamp(got) == cell
            else:
                assert json.loads(got) == cell

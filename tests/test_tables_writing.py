import csv
import datetime as dt

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from smedoids_nb.tables.cells import Table, as_text, spell
from smedoids_nb.tables.csv_text import csv_text
from smedoids_nb.tables.reading import read_table
from smedoids_nb.tables.writing import check_output, table_writer, write_table

HEADER = ["zip", "card", "land", "note", "version", "size", "size", "=name"]
ROWS = [
    ["00123", "12345678901234567890", "NA", "=1+1", "1.10", "2.5", "7", "Zoë"],
    [
        "04109",
        "9007199254740993",
        "DE",
        '@SUM(A1), "so"\nhttp://example.org',
        "1.2",
        "3",
        "NA",
        " x ",
    ],
]


@pytest.fixture
def table(tmp_path):
    with open(tmp_path / "in.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([HEADER, *ROWS])
    return read_table(tmp_path / "in.csv")


def test_csv_has_the_cells_and_the_header_unchanged(table, tmp_path):
    write_table(tmp_path / "out.CSV", {"n": [1, 0]}, table.take([1, 0]), exact=True)
    with open(tmp_path / "out.CSV", encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["n", *HEADER], ["1", *ROWS[1]], ["0", *ROWS[0]]]


def test_a_workbook_has_text_as_text_and_no_formula(table, tmp_path):
    write_table(tmp_path / "out.xlsx", {"n": [0, 1]}, table)
    cells = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_col=2))
    assert [[str(cell.value) for cell in row] for row in cells] == [HEADER, *ROWS]
    assert ["".join(cell.data_type for cell in row) for row in cells] == [
        "s" * 8,
        "sssssnns",
        "sssssnss",
    ]


def test_parquet_has_numbers_only_where_nothing_changes(table, tmp_path):
    write_table(tmp_path / "out.parquet", {"n": [0, 1]}, table)
    first = parquet.read_table(tmp_path / "out.parquet").to_pylist()[0]
    assert list(first.values()) == [0, *ROWS[0][:5], 2.5, *ROWS[0][6:]]


def test_typed_cells_keep_their_types(tmp_path):
    moment = dt.datetime(2024, 5, 1, 9, 30)
    values = ["12", 2**60 + 1, 0.1 + 0.2, True, moment, moment.replace(tzinfo=dt.UTC), [1.5, 2]]
    table = Table("typed", pa.table({f"c{i}": [value] for i, value in enumerate(values)}))
    for name in ("t.parquet", "t.xlsx", "t.csv"):
        write_table(tmp_path / name, {"n": [0]}, table)
    assert parquet.read_table(tmp_path / "t.parquet").drop(["n"]).equals(table.cells)
    assert list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.values)[1][1:] == (
        "12",
        str(2**60 + 1),
        pytest.approx(0.3),
        True,
        moment,
        "2024-05-01 09:30:00+00:00",
        "[1.5, 2.0]",
    )
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == (
        f'0,12,{2**60 + 1},{0.1 + 0.2},true,{moment},{moment}+00:00,"[1.5, 2.0]"'
    )


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_blocks_are_joined_and_an_interrupt_leaves_the_old_file(name, tmp_path):
    with table_writer(tmp_path / name) as write:
        for start in (0, 2):
            write({"n": np.arange(start, start + 2)}, Table("x", np.ones((2, 1), ">f4")))
    before = (tmp_path / name).read_bytes()
    assert [int(n) for n in read_table(tmp_path / name).column("n").to_pylist()] == [0, 1, 2, 3]
    with pytest.raises(KeyboardInterrupt), table_writer(tmp_path / name) as write:
        write({"n": [5]}, None)
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Cannot write .xls files"):
        check_output(tmp_path / "out.xls")
    with pytest.raises(ValueError, match="1,048,575 rows"):
        check_output(tmp_path / "out.xlsx", n_rows=2**20)
    with pytest.raises(ValueError, match="too long for a workbook"):
        write_table(tmp_path / "out.xlsx", {"text": ["x" * 40_000]})
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:Text that a spreadsheet")
@pytest.mark.parametrize("seed", range(20))
def test_columns_are_written_as_pythons_writer_writes_rows(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("smedoids_nb.tables.writing._CELLS_AT_ONCE", 200)
    rng = np.random.default_rng(seed)
    pieces = [*"a7 ,\t\"\r\n'=-+@.é＝", "-1.5"][: rng.integers(1, 18)]
    n, exact = rng.integers(1, 150), bool(seed % 2)
    rows = [
        [
            None if size > 3 else "".join(rng.choice(pieces, size))
            for size in rng.integers(5, size=3)
        ]
        for _ in range(n)
    ]
    columns = [pa.chunked_array([c[:9], c[9:]], pa.string()) for c in zip(*rows)]
    for name, separator in {"out.csv": ",", "out.tsv": "\t"}.items():
        table = Table("", pa.table(columns, list("xyz")))
        write_table(tmp_path / name, {"n": np.arange(n)}, table, exact=exact)
        expected = csv_text(
            [list("nxyz"), *([i, *r] for i, r in enumerate(rows))], separator, exact
        )
        assert (tmp_path / name).read_bytes().decode() == expected


@pytest.mark.parametrize(
    "values",
    [
        [None, None],
        [dt.date(2024, 2, 29), dt.date(812, 1, 1), None],
        [dt.datetime(2024, 2, 29), dt.datetime(1960, 1, 1, 23, 59, 7), None],
        [dt.datetime(2024, 2, 29), dt.datetime(2024, 2, 29, 1, 2, 3, 500)],
        [dt.datetime(2024, 2, 29, tzinfo=dt.UTC)],
    ],
)
def test_dates_are_spelled_as_in_python(values):
    assert as_text(pa.array(values)).to_pylist() == list(map(spell, values))

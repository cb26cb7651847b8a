"""A file as people save it gives the same matrix as the clean file, or a message that says why."""

import bz2
import csv
import datetime as dt
import gzip
import io
import json
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat
from scipy.spatial.distance import pdist

from smedoids_nb.tables import formats
from smedoids_nb.tables.encoder import TableEncoder
from smedoids_nb.tables.reading import read_table, read_views

N = 40
HEADER = ["id", "city", "day", "price", "count", "paid"]
rng = np.random.default_rng(0)
RECORDS = [
    [
        f"{i:05d}",
        str(rng.choice(["Zürich", "São Paulo", "New York, NY"])),
        dt.date(2023, 1, 1) + dt.timedelta(int(rng.integers(600))),
        round(float(rng.normal(2000, 1500)), 2),
        int(rng.integers(1, 3000)),
        str(rng.choice(["yes", "no"])),
    ]
    for i in range(N)
]
SUMS = [round(sum(record[i] for record in RECORDS), 2) for i in (3, 4)]


def rows(number=str, day="%Y-%m-%d"):
    return [[a, b, c.strftime(day), number(d), number(e), f] for a, b, c, d, e, f in RECORDS]


def text(body=None, header=HEADER, above=(), below=(), **dialect):
    out = io.StringIO()
    lines = [*above, *([header] if header else []), *(body or rows()), *below]
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(lines)
    return out.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def save(folder, content, name="t.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def distances(path, decimal=None, day_first=None, **options):
    cells = read_table(path, **options).cells
    return pdist(TableEncoder(decimal=decimal, day_first=day_first).fit_transform(cells))


@pytest.fixture(scope="module")
def clean():
    """The distances worked out by hand: standard scores, and one-hot columns of variance 1."""
    _, city, day, price, count, paid = zip(*RECORDS)
    parts = [np.array([column], float).T for column in ([d.toordinal() for d in day], price, count)]
    parts += [np.equal.outer(column, np.unique(column)) * 1.0 for column in (city, paid)]
    return pdist(np.hstack([part / np.sqrt(part.var(axis=0).sum()) for part in parts]))


PAD = [""] * 5
VARIANTS = {
    "clean": text(),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "spaces": text(delimiter=" "),
    "aligned with spaces": text(delimiter=" ").replace(" 20", "    20").replace("\n", " \n  "),
    "semicolons and decimal commas": text(rows(lambda x: str(x).replace(".", ",")), delimiter=";"),
    "the same without a header": text(rows(german), header=None, delimiter=";"),
    "quoted decimal commas": text(rows(german)),
    "thousands commas": text(rows("{:,}".format)),
    "thousands points": text(rows(german), delimiter=";"),
    "thousands spaces": text(rows(lambda x: german(x).replace(".", "\u202f")), delimiter=";"),
    "thousands apostrophes": text(rows(lambda x: f"{x:,}".replace(",", "'"))),
    "dollars": text(rows(lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}")),
    "euros": text(rows(lambda x: german(x) + "\u00a0€"), delimiter=";"),
    "units in cells": text(rows("{} kg".format)),
    "percentages": text(rows("{}%".format)),
    "exponents": text(rows("{:.8E}".format)),
    "typographic minus": text(rows(lambda x: str(x).replace("-", "−"))),
    "day first": text(rows(day="%d/%m/%Y")),
    "month first": text(rows(day="%m/%d/%y")),
    "dates with dots": text(rows(day="%d.%m.%Y")),
    "month names": text(rows(day="%B %d, %Y")),
    "zoned times": text(rows(day="%Y-%m-%dT12:00:00+02:00")),
    "byte-order mark": text().encode("utf-8-sig"),
    "Windows-1252": text(lineterminator="\r\n").encode("cp1252"),
    "UTF-16": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "old Mac line ends": text(lineterminator="\r"),
    "no last line end": text().rstrip(),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "space after separator": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "separator line": "sep=;\n" + text(delimiter=";"),
    "title": text(above=[["Sales, 2024"], []]),
    "title with commas": "Sales, north, 2024\nBy Ann\n" + text(),
    "padded title": text(above=[["Sales", *PAD], ["", *PAD]]),
    "details": text(above=[["Exported", "2024-05-01", *PAD[1:]], ["Rows", "40", *PAD[1:]], []]),
    "comments": "# made by a script\n# seed: 1\n" + text(),
    "group names": text(above=[["Who", "", "", "What", "", ""]]),
    "units": text([["", "", "", "EUR", "pieces", ""], *rows()]),
    "units in brackets": text([["[-]", "[-]", "[date]", "[m/s2]", "[1]", "[-]"], *rows()]),
    "ruled header": text([["---"] * 6, *rows()]),
    "totals": text(below=[["Total", "", "", *SUMS, ""]]),
    "totals and means": text(
        below=[
            [],
            ["Sum", "", "", *SUMS, ""],
            ["Mean", "", "", *(round(s / N, 1) for s in SUMS), ""],
        ]
    ),
    "short totals": text(below=[["Total", "", "", *SUMS]]),
    "totals first": text([["Total", "", "", *SUMS, ""], *rows()]),
    "totals and a source": text(below=[["Total", "", "", *SUMS, ""], ["Source: us", *PAD]]),
    "long comments": "##made by a script\n" * 70 + text(delimiter="\t"),
    "footnotes": text(below=[[], ["Source: our own count"], ["(40 rows)"]]),
    "everything": text(
        [["", "", "", "€", "", ""], *rows(german, "%d.%m.%Y")],
        above=[["Umsatz"], []],
        below=[["Summe", "", "", *map(german, SUMS), ""], [], ["Quelle: Kasse"]],
        delimiter=";",
        lineterminator="\r\n",
    ).encode("cp1252"),
    "blank rows": text([[], *rows()[:9], [], ["  "], ["", *PAD], *rows()[9:], ["", *PAD], []]),
    "joined files": text(rows()[:20]) + text(rows()[20:]),
    "no header": text(header=None),
    "title and no header": text(header=None, above=[["Sales"]]),
    "repeated names": text(header=["x", "x", "y", "y", "y", ""]),
    "numbers for names": text(header=range(6)),
    "row names from R": text(header=HEADER[1:], quoting=csv.QUOTE_ALL),
    "index from pandas": text([[i, *row] for i, row in enumerate(rows())], ["", *HEADER]),
    "trailing separators": text([[*row, ""] for row in rows()], [*HEADER, ""]),
    "trailing separators below the header": text([[*row, ""] for row in rows()]),
    "line breaks in cells": text([[a, b.replace(" ", "\n"), *c] for a, b, *c in rows()]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants(variant, clean, tmp_path):
    np.testing.assert_allclose(distances(save(tmp_path, VARIANTS[variant])), clean, atol=1e-5)


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)


FRAME = pd.DataFrame(RECORDS, columns=HEADER)
JSON = [dict(zip(HEADER, row)) for row in rows(lambda x: x)]
FORMATS = {
    "T.CSV": lambda path: path.write_bytes(text().encode()),
    "t.csv.GZ": lambda path: path.write_bytes(gzip.compress(text().encode())),
    "t.tsv.bz2": lambda path: path.write_bytes(bz2.compress(text(delimiter="\t").encode())),
    "t.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, JSON))),
    "t.json": lambda path: path.write_text(json.dumps(JSON, indent=1)),
    "t.parquet": FRAME.to_parquet,
    "categories.parquet": FRAME.astype({"city": "category", "day": "datetime64[ns]"}).to_parquet,
    "T.XLSX": lambda path: workbook(path, data=[HEADER, *RECORDS]),
    "report.xlsx": lambda path: workbook(
        path,
        cover=[["Read me"]],
        data=[[], ["Sales"], [], HEADER, [*PAD[:3], "EUR"], *RECORDS, ["Total", "", "", *SUMS]],
    ),
    "formulas.xlsx": lambda path: workbook(
        path, data=[HEADER, *RECORDS, ["Total", "", "", "=SUM(D2:D41)", "=SUM(E2:E41)"]]
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(name, clean, tmp_path):
    FORMATS[name](tmp_path / name)
    np.testing.assert_allclose(distances(tmp_path / name), clean, atol=1e-5)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack, clean, monkeypatch):
    stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(pack(text().encode()))))
    monkeypatch.setattr("sys.stdin", stream)
    np.testing.assert_allclose(distances("-"), clean, atol=1e-5)


@pytest.mark.parametrize("width", [1, 2, 5, 70])
@pytest.mark.parametrize("kind", ["floats", "digits"])
def test_a_matrix_is_the_same_in_every_format(width, kind, tmp_path):
    X = np.random.default_rng(width).normal(size=(30, width)).round(4) * 3
    X = X if kind == "floats" else np.abs(X).astype(int)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "swapped.npy", np.asfortranarray(X.astype(">f8")))
    np.savez(tmp_path / "x.npz", y=np.arange(3), X=X)
    savemat(tmp_path / "x.mat", {"gnd": np.arange(3), "fea": X})
    np.savetxt(tmp_path / "x.txt", X, header="made by savetxt")
    np.savetxt(tmp_path / "bare.csv", X, "%g", ",")
    pd.DataFrame(X).add_prefix("x").to_csv(tmp_path / "named.csv", index=False)
    pd.DataFrame(X).to_csv(tmp_path / "index.csv")
    if kind == "floats" and width > 1:
        pd.DataFrame(X).to_csv(tmp_path / "numbered.csv", index=False)
    expected = pdist(TableEncoder().fit_transform(X))
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(distances(path), expected, atol=1e-4, err_msg=path.name)


@pytest.mark.parametrize(
    "content, names, n_rows",
    [
        ("x\n1\n", "x", 1),
        ("0\n1\n10\n", "column_1", 3),
        ("x,w\n0,1\n1,1\n10,100\n", "x w", 3),
        ("a,b\n1,2\n2,3\n3,5\n", "a b", 3),
        ("1,2,3\n4,5,6\n7,8,9\n", "column_1 column_2 column_3", 3),
        ("firm,sales\nShell,380\nBP,240\nEni,130\nTotal,260\n", "firm sales", 4),
        ("name,age\nAnn,refused\nBo,31\nCy,45\nDi,28\n", "name age", 4),
        ("name,age,size\nAnn,,\nBo,31,2\nCy,45,3\nDi,28,1\nZoe,,\n", "name age size", 5),
        ("a,b\nNA,NA\n1,2\n4,3\n?,?\n", "a b", 4),
        ("name,age,size\nAnn,refused,refused\nBo,31,2\nCy,45,3\nDi,28,1\n", "name age size", 4),
        ("name,age,size\nAnn,away,declined\nBo,31,2\nCy,45,3\nDi,28,1\n", "name age size", 4),
        ("age,size\nrefused,4\n31,2\n45,3\n28,1\n", "age size", 4),
        ("name,n,note\nAnn,1,a\nBo,2,b\nCy,3,c\nDi,6,\n", "name n note", 4),
        ("review,stars\nfine,4\ngood,5\nso so,3\nit broke after a week,\n", "review stars", 4),
        ("review,mood\nfine,up\ngood,up\nbad,down\nit broke after a week,\n", "review mood", 4),
        ("film,year\nUp,2009\nJaws,1975\nAlien,1979\nTotal Recall,1990\n", "film year", 4),
        ("sex,n\nF,1\nM,2\nTotal,3\nF,4\nM,5\nTotal,7\nF,2\n", "sex n", 7),
        (",text\n0,foo bar\n1,baz\n2,qux\n", "column_1 text", 3),
        ("body mass in kg\n70.5\n81\n64\n", None, 3),
        ("a,,c\nx,1,2\ny,5,3\nz,4,4\n", "a column_2 c", 3),
        ("a;b\n1;x,,,\n2;y,,,\n7;z,,,\n" + ";;;;,,,\n" * 114, "a b", 3),
        ("a,b,c,d\n1,x,7,2\n;;;;,,,\n2,y,1,1\n7,z,3,0\n" + ";;;;,,,\n" * 114, "a b c d", 3),
        ("land,2019,2020,2021\nChad,1,7,3\nPeru,3,2,2\n", "land 2019 2020 2021", 2),
        ("id,400,402,404,406,408,410\na,1,5,2,4,3,1\nb,3,1,1,2,8,2\n", None, 2),
        ("1x1,1x2,1x3\n0,4,2\n7,0,0\n", "1x1 1x2 1x3", 2),
        ("x1,x2\n1.5,2\n3,4\n", "x1 x2", 2),
        ("colour,size\nred,S\nblue,M\nred,M\n", "colour size", 3),
        ("red,S\nblue,M\nred,M\nblue,S\n", "column_1 column_2", 4),
        ("Survey\n\ncolour,size\nred,S\nblue,M\nred,M\n", "colour size", 3),
        ("name\nAnn Lee\nBo Kim\nCy Ng\n", "name", 3),
        ("review\nIt came 2 days late\nWorks as it should\n", "review", 2),
        ("It came two days late\nWorks just as it should\n", "column_1", 2),
        ('a\tb\n5" disk\t1\n"half\t2\nx\t3\n', "a b", 3),
        ("tag,n\n#1,1\n# 2,2\n'tis,3\nit's,4\n", "tag n", 4),
        ('a,b\n1,"two\nlines"\n2,"three\n\nlines"\n', "a b", 2),
        ("x;y\na, b;1,5\nc, d;2,5\n", "x y", 2),
        ("room\nRoom 12\nRoom 7\nHall 3\n", "room", 3),
        ("2024-01-01 10:00\n2024-01-02 11:30\n", "column_1", 2),
        ("mass\n300 g\n2 kg\n5 kg\n7 kg\n", "mass", 4),
        ("male,age,size\nmale,31,2\nfemale,45,3\nmale,28,1\n", "male age size", 3),
        ("name,age,size\nAnn,50,1\nBo,31,2\nCy,45,3\nMax,28,\n", "name age size", 4),
        ("land,1/22/20,1/23/20\nChad,1,7\nPeru,3,2\n", "land 1/22/20 1/23/20", 2),
        ("a,b\n1,2\n4,3\n7,1\n2,2\n5,9\nrefused,refused\n", "a b", 6),
        ("1,,4\r\r\n7,3,2\r\r\n5,9,1\r\r\n8,2,2\r\r\n", None, 4),
        ("t\n" + "good; very good\nbad; so\na; b; c\nfine\n" * 6, "t", 24),
        ("film,x\n" + "Up,100\n" * 300 + "Total Recall,90\nUp,100\nTotal,30190\n", "film x", 302),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", "id tags", 2),
    ],
)
def test_what_only_resembles_clutter_is_data(content, names, n_rows, tmp_path):
    table = read_table(save(tmp_path, content))
    assert len(table) == n_rows
    assert names is None or table.names == names.split()


DETAILS = ["Unit,000,000", "Frequency,Month,Month", "Start,Feb-1978,Feb-1978", "No. Obs,12,12"]
DETAILS += [f"Detail {letter},{letter},{letter}" for letter in "ABCDE"]
MONTHS = [f"2024-{m:02}-01,{m % 5},{m}.5" for m in range(1, 13)]
SERIES = "\n".join([",men,women", *DETAILS, *MONTHS])


@pytest.mark.parametrize(
    "content, message, option, n_rows",
    [
        ("x;y\n1.234;1\n987;5\n2.500;3\n", "--decimal", {"decimal": ","}, 3),
        ("d\n01/02/2024\n03/04/2024\n05/05/2024\n", "--day-first", {"day_first": True}, 3),
        ("0,1,2\n7,1,9\n4,4,2\n8,3,3\n", "--no-header", {"header": False}, 4),
        ("0,1,2\n7,1,9\n4,4,2\n8,3,3\n", "--header", {"header": True}, 3),
        ("x\n1,5\n2,25\n7,1\n", "--separator", {"separator": ";"}, 3),
        ("x\n1\n2,25\n7\n", "--separator", {"separator": ";"}, 3),
        ("a,b\n1,2\n3,1\n4,4\n7,2\nfoo,\n", "row 6 .*--footer 1", {"footer": 1}, 4),
        (text(below=[["", "", "", *SUMS, ""]]), "row 42 .*--footer 1", {"footer": 1}, N),
        (text(below=[["Yhteensä", "-", "-", *SUMS, "-"]]), "--footer 0", {"footer": 0}, N + 1),
        (text(below=[["Total", "", "", 7, 9, ""]]), "row 42 .Total", {"footer": 1}, N),
        ("name,age\n,refused\nBo,3\nCy,5\nDi,4\n", "row 2 ", {"header": True}, 4),
        ("k,x\nN,1\nN,2\nN total,3\nS,5\nS,6\nS total,11\n", "rows 4,7", {"footer": 0}, 6),
        ("k,x\na,1\nb,2\nSubtotal,3\nc,5\nTotal,8\n", "--skip-rows 4,6", {"footer": 0}, 5),
        ("name,a,b\nAnn,5,2\nBo,1,5\nCy,3,3\nMax,5,5\n", "row 5 ", {"footer": 0}, 4),
        ("word,a,b\nx,1,0\ny,0,1\nz,0,0\ntotal,0,1\n", "row 5 ", {"footer": 0}, 4),
        ("S1,ND,4.5\nS2,3,1.5\nS3,7,2.5\nS4,1,9\n", "--no-header", {"header": False}, 4),
        (text(below=[[], ["", "Source: us", *PAD[1:]]]), "--footer 1", {"footer": 1}, N),
        (text() + "\n" + text(rows()[:3], "uvwxyz"), "43-46", {"skip_rows": [range(43, 47)]}, N),
        (SERIES, "rows 2-10 .*Unit.*--skip-rows 2-10", {"skip_rows": [range(2, 11)]}, 12),
        ("x,y\nkg,cm\n1,7\n5,2\n3,3\n", "--skip-rows 2", {"skip_rows": [range(2, 3)]}, 3),
        ("id,x,y\nno.,kg,cm\na,1,7\nb,5,2\nc,3,3\n", "--header for data", {"header": True}, 4),
        ("By,Ann\nRows,4\n\nx,y\n1,7\n5,2\n3,3\n8,1\n2,2\n9,4\n", "--skip 3", {"skip": 3}, 6),
        ("a,b,c\n1,2,9\n4,3,1\n5,5,5\nby,Ann\n", "--footer", {"footer": 1}, 3),
    ],
)
def test_doubts_name_the_option_that_settles_them(content, message, option, n_rows, tmp_path):
    path = save(tmp_path, content)
    with pytest.raises(ValueError, match=message):
        distances(path)
    assert len(distances(path, **option)) == n_rows * (n_rows - 1) // 2


def test_options_overrule_guesses(tmp_path):
    assert len(read_table(save(tmp_path, VARIANTS["totals"]), footer=0)) == N + 1
    assert len(read_table(save(tmp_path, VARIANTS["units"]), header=True)) == N + 1
    assert len(read_table(save(tmp_path, VARIANTS["clean"]), skip=11)) == N - 10
    assert len(read_table(save(tmp_path, "a,b\n,\n1,2\n,\n3,4\n"), keep_gaps=True)) == 4
    FORMATS["report.xlsx"](tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", skip=3).names == HEADER
    with pytest.raises(ValueError, match="did you mean 'data'"):
        read_table(tmp_path / "t.xlsx", sheet="date")


@pytest.mark.parametrize("line", [2, 3, 20, N + 1])
@pytest.mark.parametrize("damage", ["{},7", "00007,Bern", "00007"])
def test_a_ragged_row_is_refused_by_its_line(line, damage, tmp_path):
    lines = text().splitlines()
    lines[line - 1] = damage.format(lines[line - 1])
    with pytest.raises(ValueError, match=f"Line {line} of"):
        read_table(save(tmp_path, "\n".join(lines)))


def test_a_long_file_has_its_totals_and_its_ragged_line_found(tmp_path):
    X = np.random.default_rng(0).integers(100, size=(5000, 2))
    lines = ["a,b", *(f"{a},{b}" for a, b in [*X, X.sum(axis=0)])]
    with pytest.raises(ValueError, match="row 5002"):
        read_table(save(tmp_path, "\n".join(lines)))
    lines.pop()
    lines[4321] += ",1"
    with pytest.raises(ValueError, match="Line 4,322 of"):
        read_table(save(tmp_path, "\n".join(lines)))


NOISE = np.random.default_rng(0).bytes(4000)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("t.csv", b"", "is empty"),
        ("t.xlsx", b"", "is empty"),
        ("t.csv", b"\n \n,,\n", "is empty"),
        ("t.csv", b"\r\n", "is empty"),
        ("t.csv", "é,1\n".encode() * 500_000 + b"\xe9,2\n", "as utf-8"),
        ("t.csv", b"\xef\xbb\xbf", "is empty"),
        ("t.csv", b"a,b,c\n", "header but no rows"),
        ("t.csv", b"price", "header but no rows"),
        ("t.csv", b"name,price\nA,1,5\nB,2,25\nC,7,1\n", "Line 1 of"),
        ("t.csv", NOISE, "is binary"),
        ("t.csv", bytes(1000), "is binary"),
        ("t.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + NOISE[:40], "is binary"),
        ("t.csv", b'a,b\n1,"x"\n2,"y\n3,z\n4,w\n', "line 3 .* never closed"),
        ("t.csv.gz", gzip.compress(text().encode())[:-30], "compressed"),
        ("t.xlsx", NOISE, "as a workbook"),
        ("t.parquet", NOISE, "as Parquet"),
        ("t.mat", NOISE, "MATLAB"),
        ("t.npy", pickle.dumps([1, 2]), "never loaded"),
        ("t.npz", NOISE, "NumPy"),
        ("t.pkl", pickle.dumps([1, 2]), "pickle"),
        ("t.jsonl", b'{"a": 1}\n{"a": \n', "Line 2 of"),
        ("t.jsonl", b'{"a": 1}\n7\n', "Line 2 of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_one_sentence(name, content, message, tmp_path):
    with pytest.raises(ValueError, match=message) as error:
        read_table(save(tmp_path, content, name))
    assert "\n" not in str(error.value)


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="over the limit of 100,000"):
        read_table(save(tmp_path, "1," * 100_001), separator=",")
    monkeypatch.setattr(formats, "MOST_BYTES", 1000)
    for name in ("T.CSV", "t.csv.GZ", "T.XLSX", "t.jsonl"):
        FORMATS[name](tmp_path / name)
        with pytest.raises(ValueError, match="the limit for its format"):
            read_table(tmp_path / name)


def test_a_row_longer_than_a_block_is_read(tmp_path):
    assert len(read_table(save(tmp_path, "a,b\n1," + "x" * 9_000_000 + "\n2,y\n"))) == 2


def test_json_keys_may_come_late_and_change_type(tmp_path):
    records = [{"n": i} for i in range(5000)] + [{"n": "n/a", "big": 10**20, "at": {"x": 1}}]
    cells = read_table(save(tmp_path, "\n".join(map(json.dumps, records)), "t.jsonl")).cells
    assert cells["n"].to_pylist()[-2:] == ["4999", "n/a"]
    assert cells["big"].to_pylist()[-2:] == [None, str(10**20)]


def test_a_folder_is_read_in_natural_order_with_merged_types(tmp_path):
    for name, values in {"part-10": [2.5], "part-2": [1], "_hidden": [9]}.items():
        parquet.write_table(pa.table({"x": values}), tmp_path / f"{name}.parquet")
    assert read_table(tmp_path).column("x").to_pylist() == [1, 2.5]


def test_sparse_matrices_and_views(tmp_path):
    S = sparse.random_array((6, 9), density=0.3, rng=np.random.default_rng(0))
    sparse.save_npz(tmp_path / "s.npz", S)
    assert (read_table(tmp_path / "s.npz").cells != S).nnz == 0
    views = np.empty(2, object)
    views[:] = np.ones((4, 6)), S.T.tocsc()
    savemat(tmp_path / "v.mat", {"X": views, "y": np.arange(6)})
    assert [view.cells.shape for view in read_views(tmp_path / "v.mat")] == [(6, 4), (6, 9)]
    with pytest.raises(ValueError, match="2 views"):
        read_table(tmp_path / "v.mat")


@pytest.mark.parametrize("seed", range(60))
def test_random_clean_tables_lose_no_row_and_no_cell(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 8, 30, 150]))
    words = ["total", "it's", "a; b", "né", "the", "cat,", '"so"', "mean", "7"]
    makers = [
        lambda: f"{rng.normal():.3f}",
        lambda: str(rng.integers(4)),
        lambda: str(rng.integers(10**6)),
        lambda: str(rng.choice(["red", "green", "All", "NA", "a|b"])),
        lambda: f"u{rng.integers(10**6)}",
        lambda: " ".join(rng.choice(words, rng.integers(1, 9))),
        lambda: f"2024-01-{rng.integers(1, 29):02d} 10:30",
    ]
    columns = [makers[0], *rng.choice(makers, rng.integers(1, 6))]
    body = [
        [make() if i == 0 or rng.random() > 0.1 else "" for i, make in enumerate(columns)]
        for _ in range(n)
    ]
    order = rng.permutation(len(columns))
    body = [[row[i] for i in order] for row in body]
    header = ["size", "kind of thing", "x2", "Total", "when", "b"][: len(columns)]
    path = save(tmp_path, text(body, header, delimiter=str(rng.choice([*",;\t"]))))
    table = read_table(path)
    assert table.names == header
    assert [[cell or "" for cell in row.values()] for row in table.cells.to_pylist()] == body


def test_a_label_merged_down_a_column_belongs_to_each_row(tmp_path):
    index = pd.MultiIndex.from_product([["north", "south"], ["a", "b"]], names=["side", "shop"])
    pd.DataFrame({"sales": [4, 1, 9, 2]}, index).to_excel(
        tmp_path / "t.xlsx", startrow=2, startcol=1
    )
    assert (
        read_table(tmp_path / "t.xlsx").column("side").to_pylist() == ["north"] * 2 + ["south"] * 2
    )

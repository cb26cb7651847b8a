import csv
import io
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from smedoids_nb import Smedoids, TableEncoder
from smedoids_nb.cli.main import main
from smedoids_nb.tables import large

N = 600


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2, 3], [300, 200, 95, 5])
    return pd.DataFrame(
        {
            "id": [f"{i:05d}" for i in range(N)],
            "x": (rng.normal(size=N) + 30 * (group % 2)).round(4),
            "y": (1000 * (rng.normal(size=N) + 30 * (group // 2))).round(1),
            "land": np.array(["NA", "Côte d'Ivoire", "US", "DE"])[group],
            "w": rng.integers(1, 4, N),
        }
    )


@pytest.fixture
def run(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)

    def run(arguments, status=0):
        assert main(["select", *arguments.split()]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        picks = pd.read_csv(io.StringIO(out), keep_default_na=False) if out else None
        return SimpleNamespace(out=out, err=err, picks=picks)

    return run


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a file of a few hundred rows a large one."""
    monkeypatch.setattr(large, "PIECE_BYTES", 2**12)
    monkeypatch.setattr(large, "BLOCK_BYTES", 2**12)


def test_the_picks_are_those_of_the_library_with_the_cells_unchanged(run, frame):
    result = run("t.csv -n 9 --seed 3 --no-balance")
    model = Smedoids(9, random_state=3).fit(TableEncoder(ignore="id").fit_transform(frame))
    with open("t.csv", encoding="utf-8") as file:
        header, *lines = csv.reader(file)
    assert list(csv.reader(io.StringIO(result.out))) == [
        ["smedoids_row", "smedoids_weight", *header],
        *([str(row), str(int(w)), *lines[row]] for row, w in zip(model.indices_, model.weights_)),
    ]
    assert [line for line in result.err.splitlines() if not line.startswith(("What", " "))] == [
        "Numbers: x, y, w",
        "Categories: land (4)",
        "Left out as identifiers: id",
        "Picked 9 of 600 rows.",
    ]


def test_every_format_gives_the_same_picks(run, frame):
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_csv("german.csv.gz", index=False, sep=";", decimal=",", encoding="cp1252")
    expected = run("t.csv -n 9").picks.smedoids_row.tolist()
    for name in ("t.parquet", "t.xlsx", "t.jsonl", "german.csv.gz"):
        assert run(f"{name} -n 9").picks.smedoids_row.tolist() == expected, name


def test_dense_and_sparse_matrices(run, frame):
    X = frame[["x", "y"]].to_numpy()
    np.save("x.npy", X)
    picks = run("x.npy -n 5").picks
    assert (
        picks.smedoids_row.tolist() == run("t.csv -n 5 --columns x,y").picks.smedoids_row.tolist()
    )
    np.testing.assert_array_equal(picks[["column_1", "column_2"]], X[picks.smedoids_row])
    sparse.save_npz("s.npz", sparse.csr_array(X))
    expected = Smedoids(5).fit(sparse.csr_array(X[:, :1])).indices_
    assert run("s.npz -n 5 --ignore column_2").picks.smedoids_row.tolist() == expected.tolist()


def test_the_count_is_chosen_and_covers_every_group(run):
    picks = run("t.csv --ignore w").picks
    assert picks.land.nunique() == 4 and len(picks) <= 12


def test_more_picks_than_rows(run, frame):
    for n in (1, 3):
        frame[:n].to_csv("few.csv", index=False)
        result = run("few.csv -n 7")
        assert sorted(result.picks.smedoids_row) == list(range(n))
        assert "7 representatives" in result.err and f"only {n} row" in result.err


def test_weights_count_as_copies_and_are_no_feature(run, frame):
    result = run("t.csv -n 6 --weight W")
    assert result.picks.smedoids_weight.sum() == frame.w.sum() and "Ignored: w" in result.err


@pytest.mark.parametrize("name", ["first.csv", "first.xlsx", "first.parquet"])
def test_keep_goes_from_few_picks_to_more(run, name):
    first = run("t.csv -n 5").picks.smedoids_row.tolist()
    assert run(f"t.csv -n 5 -o {name}").out == ""
    more = run(f"t.csv -n 10 --keep {name} --seed 1").picks.smedoids_row.tolist()
    assert more[:5] == first and len(set(more)) == 10


def test_keep_takes_a_labelled_copy_but_not_a_changed_input(run, frame):
    first = run("t.csv -n 5").picks
    first.assign(label="good")[::-1].to_csv("labelled.csv", index=False, sep=";", decimal=",")
    assert set(first.smedoids_row) < set(run("t.csv -n 8 --keep labelled.csv").picks.smedoids_row)
    assert "count towards" in run("t.csv -n 3 --keep labelled.csv", 1).err
    frame[::-1].to_csv("t.csv", index=False)
    assert "not at those positions" in run("t.csv -n 8 --keep labelled.csv", 1).err


def test_an_output_can_be_an_input(run):
    run("t.csv -n 30 -o first.csv")
    assert "Ignored: smedoids_row, smedoids_weight" in run("first.csv -n 4").err


@pytest.mark.parametrize("options", ["-n 4", "-n 2 --by land"])
def test_assign_agrees_with_the_picks_and_finds_the_odd_row(run, frame, options):
    frame.assign(x=frame.x.mask(frame.index == 77, 15)).to_csv("t.csv", index=False)
    picks = run(f"t.csv {options} --ignore w --assign all.csv --plot map.PNG").picks
    rows = pd.read_csv("all.csv", dtype={"id": str})
    assert rows.smedoids_row.tolist() == list(range(N)) and rows.id.equals(frame.id)
    counts = rows.smedoids_representative.value_counts()
    assert counts[picks.smedoids_row].tolist() == picks.smedoids_weight.tolist()
    assert rows.smedoids_score.idxmin() == 77
    with Image.open("map.PNG") as picture:
        assert picture.format == "PNG"


def test_by_picks_from_each_class(run):
    picks = run("t.csv -n 10 --by land").picks
    assert picks.smedoids_row.is_unique
    totals = picks.groupby("land").smedoids_weight.agg(["size", "sum"])
    assert totals.loc[["NA", "US", "DE"]].to_numpy().tolist() == [[10, 300], [10, 95], [5, 5]]


@pytest.mark.parametrize("options", ["-n 8", "-n 8 --weight w", "-n 3 --by land --weight w"])
@pytest.mark.parametrize("name", ["t.parquet", "folder"])
def test_large_parquet(run, frame, small_pieces, name, options):
    frame.to_parquet("t.parquet", row_group_size=250)
    os.mkdir("folder")
    for i, start in enumerate([*range(0, N, 50), N]):
        frame[start : start + 50].to_parquet(f"folder/part-{i}.parquet")
    assert not large.open_source(name).whole
    frame.iloc[[451, 3]].rename_axis("smedoids_row").to_csv("kept.csv")
    picks = run(f"{name} {options} --keep kept.csv --assign all.parquet --plot map.png").picks
    assert {3, 451} < set(picks.smedoids_row) and picks.land.nunique() >= 3
    assert picks.x.tolist() == frame.x[picks.smedoids_row].tolist()
    rows = pd.read_parquet("all.parquet").assign(w=frame.w if "--weight" in options else 1)
    totals = rows.groupby("smedoids_representative").w.sum()
    assert totals[picks.smedoids_row].tolist() == picks.smedoids_weight.tolist()
    assert rows.id.equals(frame.id)


@pytest.mark.parametrize("order", "CF")
def test_a_large_array_is_never_held_whole(run, monkeypatch, order):
    import tracemalloc

    monkeypatch.setattr(large, "PIECE_BYTES", 2**23)
    monkeypatch.setattr(large, "BLOCK_BYTES", 2**22)
    X = np.random.default_rng(0).integers(20, size=(300_000, 8, 8), dtype=np.uint8)
    X[200_000:210_000, 0] += 40
    np.save("x.npy", np.asarray(X, order=order))
    np.save("start.npy", X[:40_000])
    run("start.npy -n 10")  # loads the compiled code
    tracemalloc.start()
    picks = run("x.npy -n 10").picks
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * X.size * 0.8
    assert picks.smedoids_weight.sum() == len(X)
    assert picks.smedoids_weight[picks.smedoids_row // 10_000 == 20].sum() == pytest.approx(
        10_000, 0.01
    )
    np.testing.assert_array_equal(picks.iloc[:, 2:], X[picks.smedoids_row].reshape(10, 64))


def test_a_cluster_gives_the_same_picks(run, frame, small_pieces):
    distributed = pytest.importorskip("distributed")
    frame.to_parquet("t.parquet", row_group_size=100)
    alone = run("t.parquet -n 8 --weight w").out
    with distributed.LocalCluster(
        n_workers=2,
        processes=False,
        protocol="tcp://",
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
    ) as cluster:
        address = cluster.scheduler_address
        assert run(f"t.parquet -n 8 --weight w --scheduler {address}").out == alone
        assert cluster.scheduler.n_tasks > 18
        assert "save it as Parquet" in run(f"t.csv --scheduler {address}", 1).err


@pytest.mark.parametrize(
    "content, options, message",
    [
        (b"", "", "is empty"),
        (b"a,b\n", "", "header but no rows"),
        (b"size,b\n1,2\n5,3\n", "--columns sise", "did you mean 'size'"),
        (b"size,b\n1,2\n5,3\n", "--by sise", "did you mean 'size'"),
        (b"size,b\n1,2\n5,3\n", "--weight *", "just one"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "", "Line 3 of"),
        (np.random.default_rng(0).bytes(3000), "", "is binary"),
        (b"a,w\n1,2\n3,-1\n6,7\n", "--weight w", "'-1' in data row 1"),
        (b"a,w\n1,2\n3,\n6,7\n", "--weight w", "'' in data row 1"),
        (b"a,w\n1,0\n3,0\n", "--weight w", "zero"),
        (b"a,c\n1,x\n3,\n6,y\n", "--by c", "no class in data row 1"),
        (None, "--by x", "not classes"),
        (None, "--keep in.csv", "no column smedoids_row"),
        (None, "--keep nowhere.csv", "No such file"),
        (None, "-o nowhere/out.csv", "folder does not exist"),
        (None, "-o in.csv", "also an input"),
        (None, "-o out.docx", "Cannot write .docx"),
        (None, "--assign out.csv", "same place"),
        (None, "--plot map.pdf", "PNG"),
        (None, "--encoding klingon", "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_ends_in_one_sentence_and_writes_nothing(run, content, options, message):
    os.rename("t.csv", "in.csv")
    if content is not None:
        with open("in.csv", "wb") as file:
            file.write(content)
    result = run(f"in.csv -n 2 -o out.csv {options}", 1)
    assert message in result.err.splitlines()[-1] and result.err.count("smedoids: ") == 1
    assert os.listdir() == ["in.csv"]


def test_an_interrupt_while_writing_leaves_no_output(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("smedoids_nb.tables.writing._excel_sink", interrupt)
    assert "Interrupted" in run("t.csv -n 3 -o a.xlsx --assign b.csv --plot c.png", 130).err
    assert os.listdir() == ["t.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_in_one_sentence(tmp_path):
    code = "import sys; from smedoids_nb.cli.main import main; sys.exit(main())"
    with subprocess.Popen(
        [sys.executable, "-c", code, "select", "-", "-o", tmp_path / "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"1,2\n" * 100_000)  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1].decode()
    assert process.returncode == 130 and errors.count("\n") == 1 and "Interrupted" in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["grades.csv", "grades.parquet"])
def test_by_keeps_classes_that_differ_in_case(run, frame, small_pieces, name):
    grades = frame[["x", "y"]].assign(grade=np.resize(["A", "a", "B", "b", "Nan"], N))
    grades.loc[595, "grade"] = "A "
    grades.to_csv("grades.csv", index=False)
    grades.to_parquet("grades.parquet", row_group_size=100)
    result = run(f"{name} -n 2 --by grade")
    totals = result.picks.groupby(result.picks.grade.str.strip()).smedoids_weight.agg(
        ["size", "sum"]
    )
    assert totals.to_numpy().tolist() == [[2, 120]] * 5
    assert "Different classes: 'A' and 'a', 'B' and 'b'" in result.err
    assert "Taken as one class: 'A' and 'A '" in result.err


@pytest.mark.parametrize("options", ["", "-n 1"])
def test_two_rows_alike_but_for_an_id_give_one_pick(run, options):
    pd.DataFrame({"id": ["A1", "B2"], "size": 7, "town": "Ely"}).to_csv("two.csv", index=False)
    assert run(f"two.csv {options}").picks.smedoids_weight.tolist() == [2]


def test_a_plain_run_does_not_wait_for_scikit_learn(tmp_path):
    rng = np.random.default_rng(0)
    words = [" ".join(rng.choice([f"word{i}" for i in range(400)], 9)) for _ in range(90)]
    mixed = pd.DataFrame({"size": rng.random(90), "town": ["Ely", "Rye", "Wye"] * 30})
    mixed.to_csv(tmp_path / "mixed.csv", index=False)
    mixed.assign(note=words).to_csv(tmp_path / "texts.csv", index=False)
    np.save(tmp_path / "numbers.npy", rng.random((90, 3)))
    code = """import sys; from smedoids_nb.cli.main import main
import smedoids_nb.jobs.select as job; job.LONG_FILE_BYTES = 0  # so that a thread imports, too
for file in "mixed.csv", "texts.csv", "numbers.npy":
    assert main(["select", file, "-n", "5", "--assign", file + ".all.csv"]) == 0
assert not {"sklearn", "matplotlib"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, cwd=tmp_path)


def test_a_text_file_can_be_parsed_before_the_slow_libraries_load():
    code = """import sys, smedoids_nb.jobs.select
assert not {"scipy.sparse", "pandas", "numba"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_long_parquet_file_is_not_read_while_pandas_loads(tmp_path):
    pd.DataFrame({"x": [1.5, 2, 4]}).to_parquet(tmp_path / "t.parquet")
    code = """import smedoids_nb.jobs.select as job; job.LONG_FILE_BYTES = 0
assert len(job._open("t.parquet", False, {})) == 3
import sys; assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, cwd=tmp_path)


def test_help_loads_no_large_library_and_jobs_need_no_command():
    code = (
        "import sys; from smedoids_nb.cli.main import main; main(['select', '--help']);"
        "assert not {'numpy', 'pyarrow', 'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    code = (
        "import sys, smedoids_nb.jobs.select;"
        "assert not {'click', 'smedoids_nb.cli', 'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_group_far_along_one_column_gets_a_pick(seed, tmp_path):
    X = np.random.default_rng(seed).normal(size=(60_000, 5))
    X[:20] = X[:20] / 10 + [12, 0, 0, 0, 0]
    pd.DataFrame(X, columns=list("abcde")).to_parquet(table := tmp_path / "t.parquet")
    assert main(["select", str(table), "-n", "20", "-o", str(tmp_path / "picks.csv")]) == 0
    assert pd.read_csv(tmp_path / "picks.csv").smedoids_row.min() < 20

"""`smedoids label`, over several rounds, with files as a spreadsheet saves them."""

import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet
from scipy import sparse

from smedoids_nb.cli.main import main

N = 210
LABELS = np.array(["007", "1.0", "NA", "None", "-1", "true", "=x"])
TRUTH = LABELS[np.arange(N) % 7]
OURS = ["row", "label", "confidence", "given", "looks_like"]


def read(path):
    if path.endswith(".xlsx"):
        return pd.read_excel(path, engine="calamine", dtype=str, keep_default_na=False)
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def frame():
    X = np.random.default_rng(0).normal(size=(N, 7)) + 20 * np.eye(7)[np.arange(N) % 7]
    frame = pd.DataFrame(X.round(3), columns=list("abcdefg"))
    return frame.assign(id=[f"{i:04d}" for i in range(N)])


@pytest.fixture
def mine(frame):
    """The first 28 rows, labelled."""
    return frame[:28].rename_axis("smedoids_row").reset_index().assign(label=TRUTH[:28])


@pytest.fixture
def run(frame, mine, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)
    mine.to_csv("mine.csv", index=False)

    def run(arguments, status=0, command="label"):
        assert main([command, *arguments.split(), "--exact"]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        if not out:
            return SimpleNamespace(err=err)
        with open("stdout.csv", "w", encoding="utf-8") as file:
            file.write(out)
        return SimpleNamespace(err=err, rows=read("stdout.csv"))

    return run


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_one_file_grows_over_the_rounds(run, kind):
    run(f"t.csv -n 14 -o 0.{kind}", command="select")
    for i in range(2):
        sheet = read(f"{i}.{kind}").sample(frac=1, random_state=i)
        sheet = sheet.assign(label=TRUTH[sheet.smedoids_row.astype(int)], note=sheet.id + "!")
        if kind == "csv":
            sheet.to_csv(f"{i}.csv", index=False, sep=";", encoding="utf-8-sig")
        else:
            options = {"options": {"strings_to_formulas": False}}
            sheet.to_excel(f"{i}.xlsx", index=False, engine="xlsxwriter", engine_kwargs=options)
        result = run(f"t.csv {i}.{kind} --next 5 {i + 1}.{kind}")
        rows, following = result.rows, read(f"{i + 1}.{kind}")
        assert list(rows)[:5] == [f"smedoids_{name}" for name in OURS]
        assert rows.smedoids_label.tolist() == TRUTH.tolist() and "note" not in result.err
        assert set(rows.id[rows.smedoids_given == "true"]) == set(sheet.id)
        assert set(rows.id[rows.label != ""]) == set(rows.id[rows.note != ""]) == set(sheet.id)
        assert following.label.tolist() == [*sheet.label, *[""] * 5]
        assert following.note[:-5].tolist() == sheet.note.tolist() and following.id.is_unique
        assert (following.smedoids_new.str.lower() == "true").equals(following.label == "")


def test_a_blank_label_is_none_and_a_row_with_a_note_is_not_asked_again(run, mine):
    mine.loc[[3, 4], "label"], mine.loc[3, "note"] = " ", "cannot tell"
    mine.to_csv("mine.csv", index=False)
    assert run(f"t.csv mine.csv --next {N} next.csv").rows.smedoids_given[3] == "false"
    following = read("next.csv").set_index("smedoids_row")
    assert len(following) == N and following.index.is_unique
    assert following.loc["3", ["note", "smedoids_new"]].tolist() == ["cannot tell", "false"]
    assert following.smedoids_new["4"] == "true"


def test_with_a_key_labelled_rows_that_have_left_are_kept_and_still_teach(run, frame, mine):
    mine.assign(id=mine.id.astype(int)).to_csv("mine.csv", index=False)
    changed = frame.drop([0, 7, 14, 21]).sample(frac=1, random_state=0)
    changed.to_csv("t.csv", index=False)
    assert "--key" in run("t.csv mine.csv", 1).err
    result = run("t.csv mine.csv --key id --next 3 next.csv")
    assert result.rows.smedoids_label.tolist() == TRUTH[changed.index].tolist()
    assert "Ignored: id" in result.err and "4 of these rows (0, 7, 14" in result.err
    following = read("next.csv")
    assert following.label[:28].tolist() == mine.label.tolist()
    assert following.index[following.smedoids_row == ""].tolist() == [0, 7, 14, 21]


def test_the_files_own_labels_are_given_and_no_feature(run, frame, mine):
    frame.assign(label=["wrong", *[""] * (N - 2), "own"]).to_csv("t.csv", index=False)
    result = run("t.csv mine.csv --columns *")
    assert result.rows.label.tolist() == [*mine.label, *[""] * (N - 29), "own"]
    assert "label (1) differ from t.csv" in result.err and "Ignored: label" in result.err
    assert result.rows.smedoids_given[N - 1] == "true" and "wrong (1)" not in result.err
    assert run("t.csv mine.csv --ignore label").rows.smedoids_label.tolist() == TRUTH.tolist()


def test_a_label_for_every_row_is_being_replaced(run, frame):
    frame.assign(label="old").to_csv("t.csv", index=False)
    result = run("t.csv mine.csv --next 3 next.csv")
    assert result.rows.smedoids_label.tolist() == TRUTH.tolist() and "not used" in result.err
    assert set(result.rows.label[28:]) == {"old"} and set(read("next.csv").label[28:]) == {""}
    os.rename("stdout.csv", "all.csv")
    assert run("t.csv all.csv").rows.equals(result.rows)


@pytest.mark.parametrize("files", ["t.csv all.csv", "all.csv mine.csv", "all.csv all.csv"])
def test_an_output_fed_back_gives_no_predictions(run, files):
    run("t.csv mine.csv -o all.csv")
    assert run(f"{files} --next 2 next.csv").rows.equals(read("all.csv"))
    assert len(read("next.csv")) == 30
    assert "not your labels" in run(f"{files} --target smedoids_label", 1).err


def test_labels_that_look_alike_or_wrong_are_pointed_out(run, frame):
    labels = TRUTH.astype(object)
    labels[[1, 2, 3, 14]] = ["1", "na", "None ", "true"]
    frame.assign(label=np.where(frame.index < 140, labels, "")).to_csv("copy.csv", index=False)
    result = run("t.csv copy.csv")
    for note in ["'1' and '1.0'", "'NA' and 'na'", "one class: 'None' and 'None '", "look wrong"]:
        assert note in result.err
    assert result.rows.loc[14, ["smedoids_label", "smedoids_looks_like"]].tolist() == [
        "true",
        "007",
    ]


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_a_matrix(run, frame, name):
    np.save("x.npy", X := frame[list("abcdefg")].to_numpy())
    sparse.save_npz("x.npz", sparse.csr_array(X))
    picks = run(f"{name} -n 14", command="select").rows
    picks.assign(label=TRUTH[picks.smedoids_row.astype(int)]).to_csv("mine.csv", index=False)
    rows = run(f"{name} mine.csv --next 2 next.csv").rows
    assert rows.smedoids_label.tolist() == TRUTH.tolist() and list(rows)[5:] == ["label"]
    assert list(read("next.csv"))[3:] == [*picks.columns[2:], "label"]


def test_pictures_are_found_by_their_paths(run):
    os.mkdir("pictures")
    for i in range(12):
        colour = (250 - 3 * i, 0, 0) if i % 2 else (0, 0, 250 - 3 * i)
        Image.new("RGB", (32, 32), colour).save(f"pictures/{i:02d}.png")
    pd.DataFrame({"path": ["00.png", "02.png", "03.png"], "label": list("bbr")}).to_csv("mine.csv")
    os.remove("pictures/00.png")
    assert "".join(run("pictures mine.csv --next 1 next.csv").rows.smedoids_label) == "rb" * 5 + "r"
    assert read("next.csv").label.tolist() == ["b", "b", "r", ""]


def test_a_rerun_never_replaces_new_labels(run):
    for _ in range(2):
        run("t.csv mine.csv --next 3 next.csv -o all.csv")
    for name in ("next.csv", "all.csv"):
        before = read(name)
        before.replace({"label": {"": "typed"}}).to_csv(name, index=False)
        assert (
            f"{name} has cells in label"
            in run("t.csv mine.csv --next 3 next.csv -o all.csv", 1).err
        )
        assert "typed" in set(read(name).label)
        before.to_csv(name, index=False)


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda mine: mine.drop(columns="label"), "", "add it"),
        (lambda mine: mine.rename(columns={"label": "kind"}), "", "(kind) with --target"),
        (lambda mine: pd.concat([mine, mine.label], axis=1), "", "several columns"),
        (lambda mine: mine.assign(label=""), "", "no labels"),
        (lambda mine: pd.concat([mine, mine[:1].assign(label="b")]), "", "both '007' and 'b'"),
        (lambda mine: mine.drop(columns="smedoids_row"), "", "--key"),
        (lambda mine: mine.assign(id=""), "--key id", "no 'id' in 28"),
        (lambda mine: mine.assign(id="z" + mine.id), "--key id", "No id of mine.csv"),
        (None, "--key id --target id", "not your labels"),
        (None, "--ignore a:g", "tells its rows apart"),
        (None, "--next 3 mine.csv", "has your labels"),
        (None, "--next 3 t.csv", "also an input"),
        (None, "--next 3 out.csv", "same place"),
        (None, "--next 3 nowhere/next.csv", "does not exist"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_ends_in_one_sentence_and_writes_nothing(run, mine, change, options, message):
    (change(mine) if change else mine).to_csv("mine.csv", index=False)
    result = run(f"t.csv mine.csv -o out.csv {options}", 1)
    assert message in result.err.splitlines()[-1] and result.err.count("smedoids: ") == 1
    assert sorted(os.listdir()) == ["mine.csv", "t.csv"]


def test_an_interrupt_while_writing_leaves_no_output(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("smedoids_nb.tables.writing._excel_sink", interrupt)
    run("t.csv mine.csv -o all.xlsx --next 3 next.csv", 130)
    assert sorted(os.listdir()) == ["mine.csv", "t.csv"]


def test_labels_that_a_spreadsheet_respelled_are_the_files_own(run, frame, mine):
    frame.assign(label=np.where(frame.index >= N - 7, TRUTH, "")).to_csv("t.csv", index=False)
    respelled = {"007": "7", "1.0": "1", "true": "TRUE"}
    mine.replace({"label": respelled}).to_csv("mine.csv", index=False)
    assert run("t.csv mine.csv").rows.smedoids_label.tolist() == TRUTH.tolist()


def test_a_file_that_is_labelled_in_place_has_no_notes_as_features(run, frame, mine):
    frame.assign(kind=mine.label, why=mine.label + " I think").to_csv("t.csv", index=False)
    result = run("t.csv t.csv --target Kind")
    assert result.rows.smedoids_label.tolist() == TRUTH.tolist()
    assert "Ignored: kind, why" in result.err


def test_nan_in_a_column_of_floats_is_no_label(run, frame):
    labels = np.where(frame.index < 14, frame.index % 7, np.nan)
    parquet.write_table(pa.table({**frame, "label": pa.array(labels)}), "t.parquet")
    assert "nan" in set(run("t.parquet -n 9", command="select").rows.label)
    os.rename("stdout.csv", "picks.csv")
    assert run("t.parquet picks.csv").rows.smedoids_label.astype(int).tolist() == [*range(7)] * 30

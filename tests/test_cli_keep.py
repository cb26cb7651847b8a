"""`select --keep` and `--key`, with files as a spreadsheet saves them."""

import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from smedoids_nb.cli.main import main

N = 120


def read(path):
    if path.endswith(".xlsx"):
        return pd.read_excel(path, engine="calamine", dtype=str, keep_default_na=False)
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    words = ["card", "fee", "refund", "Zoë", "phone", "login", "parcel", "late", "bank", "app"]
    return pd.DataFrame(
        {
            "id": [f"{i:04d}" for i in range(N)],
            "x": rng.normal(size=N).round(8),
            "day": pd.date_range("2025-01-01", periods=N).strftime("%Y-%m-%d"),
            "text": [" ".join(rng.choice(words, 8)) for _ in range(N)],
        }
    )


@pytest.fixture
def run(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)

    def run(arguments, status=0):
        assert main(["select", *arguments.split()]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        with open("stdout.csv", "w", encoding="utf-8") as file:
            file.write(out)
        return SimpleNamespace(err=err, picks=read("stdout.csv") if out else None)

    return run


@pytest.fixture
def first(run):
    labels = ["007", "1.0", "NA", "None", "-1", "true", "=x", ""]
    return run("t.csv -n 8").picks.assign(label=labels, note=["", "odd"] * 4)


@pytest.mark.parametrize("output", ["more.csv", "more.xlsx", "more.parquet"])
def test_added_columns_stay_and_new_rows_are_marked(run, first, output):
    first.to_csv("mine.csv", index=False)
    run(f"t.csv -n 10 --keep mine.csv -o {output}")
    more = run(f"t.csv -n 12 --keep {output} --exact").picks
    assert list(more) == ["smedoids_row", "smedoids_weight", "smedoids_new", *first.columns[2:]]
    assert more[:8].iloc[:, 3:].equals(first.iloc[:, 2:])
    assert more.smedoids_new.tolist() == ["false"] * 10 + ["true"] * 2
    assert set(more.label[8:]) == {""}


@pytest.mark.parametrize("options", ["", "--key id"])
def test_respelled_cells_are_the_files_own_again(run, first, options):
    saved = first.assign(
        id=first.id.astype(int),
        x=first.x.astype(float).map("{:.5E}".format).str.replace(".", ","),
        day=pd.to_datetime(first.day).dt.strftime("%d/%m/%Y"),
        text=first.text.str.encode("utf-8").str.decode("cp1252"),
    )
    saved.iloc[::-1, ::-1].to_csv("mine.csv", index=False, sep=";", encoding="utf-16")
    result = run(f"t.csv -n 9 --keep mine.csv --exact {options}")
    assert result.picks[first.columns[2:]][7::-1].reset_index(drop=True).equals(first.iloc[:, 2:])
    assert "differ" not in result.err


def test_corrected_cells_stay(run, first):
    first.loc[2, "text"], first.loc[3, "x"] = "put right", "unknown size"
    first.to_csv("mine.csv", index=False)
    result = run("t.csv -n 9 --keep mine.csv")
    assert result.picks.text[2] == "put right" and result.picks.x[3] == "unknown size"
    assert "x (1), text (1) differ" in result.err


@pytest.mark.parametrize("seed", range(4))
def test_with_a_key_the_export_may_change(run, frame, first, seed):
    first.to_excel("mine.xlsx", index=False)
    gone = first.id[seed]
    changed = frame[frame.id != gone].sample(frac=1, random_state=seed).assign(extra=1)
    changed.loc[changed.id == first.id[5], "text"] = "rewritten"
    changed.to_csv("t.csv", index=False)
    assert "--key" in run("t.csv -n 10 --keep mine.xlsx", 1).err

    more = run("t.csv -n 10 --keep mine.xlsx --key id --exact").picks.set_index("id")
    assert more.note[first.id].tolist() == first.note.tolist()
    assert more.label[first.id[:6]].tolist() == first.label[:6].tolist()
    assert more.loc[gone, ["smedoids_row", "smedoids_weight"]].tolist() == ["", "0"]
    assert changed.id.iloc[more.smedoids_row[:10].astype(int)].tolist() == list(more.index[:10])
    assert more.text[first.id[5]] == "rewritten"
    assert more.smedoids_earlier[first.id[5]] == f"text: {first.text[5]}"

    os.rename("stdout.csv", "more.csv")
    frame.to_csv("t.csv", index=False)
    again = run("t.csv -n 12 --keep more.csv --key id").picks.set_index("id")
    assert again.smedoids_row[gone] == str(int(gone)) and again.label[gone] == first.label[seed]


@pytest.mark.parametrize("columns", [["text"], ["index", "text"], ["id", "x", "text"]])
def test_without_a_key_one_moved_row_is_refused(run, frame, columns):
    frame.reset_index()[columns].to_csv("t.csv", index=False)
    run("t.csv -n 20 -o first.csv")
    last = read("first.csv").smedoids_row.astype(int).nlargest(2).iloc[1]
    frame.drop(last + 1).reset_index(drop=True).reset_index()[columns].to_csv("t.csv", index=False)
    assert "--key" in run("t.csv -n 22 --keep first.csv", 1).err


@pytest.mark.parametrize("spelling", ["{:.5E}", "{:.15g}"])
def test_long_keys_that_became_numbers_are_found_by_their_cells(run, frame, spelling):
    frame = frame.assign(id=[str(1234567890123456789 + 7 * i) for i in range(N)])
    frame.to_csv("t.csv", index=False)
    first = run("t.csv -n 5 --key id").picks
    rounded = first.assign(id=first.id.astype(float).map(spelling.format))
    rounded.to_csv("mine.csv", index=False)
    frame[::-1].to_csv("t.csv", index=False)
    assert run("t.csv -n 6 --keep mine.csv --key id").picks.id[:5].equals(first.id)
    rounded[["id"]].to_csv("mine.csv", index=False)
    assert "fits several rows" in run("t.csv -n 6 --keep mine.csv --key id", 1).err


def test_copies_of_a_row_lose_nothing(run, first):
    copies = [first[:2].assign(label=""), first, first[:1], first[1:2].assign(label="other")]
    pd.concat(copies).to_csv("mine.csv", index=False)
    more = run("t.csv -n 8 --keep mine.csv --exact").picks
    assert more.label.tolist() == [*first.label, "other"] and more.smedoids_weight[8] == "0"


def test_unnamed_columns_are_not_taken_for_added_ones(run, frame):
    frame.to_csv("t.csv")
    run("t.csv -n 3 -o first.parquet")
    assert len(run("t.csv -n 5 --keep first.parquet").picks.columns) == 3 + 5


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_matrices_keep_labels_too(run, name):
    X = np.random.default_rng(0).random((N, 3), np.float32)
    np.save("x.npy", X)
    sparse.save_npz("x.npz", sparse.csr_array(X))
    run(f"{name} -n 3").picks.assign(label=list("abc")).to_csv("mine.csv", index=False)
    result = run(f"{name} -n 4 --keep mine.csv")
    assert result.picks.label.tolist() == ["a", "b", "c", ""] and "differ" not in result.err


def test_the_key_is_no_feature_and_names_each_row_once(run, frame):
    assert "Ignored: x" in run("t.csv -n 3 --key x").err
    assert "needs one column" in run("t.csv --key code", 1).err
    for key in ("0001", " "):
        frame.assign(id=frame.id.mask(frame.index == 9, key)).to_csv("t.csv", index=False)
        assert "row 9 of t.csv is empty or repeated" in run("t.csv --key id", 1).err


def test_a_labelled_output_is_replaced_only_if_its_labels_are_kept(run, first):
    first.to_csv("picks.csv", index=False)
    assert "label, note that would be lost" in run("t.csv -n 8 -o picks.csv", 1).err
    for _ in range(2):
        run("t.csv -n 9 --keep picks.csv -o more.csv")
    read("more.csv").assign(label="mine").to_csv("more.csv", index=False)
    assert "would be lost" in run("t.csv -n 9 --keep picks.csv -o more.csv", 1).err
    read("picks.csv").assign(label="mine").to_csv("picks.csv", index=False)
    run("t.csv -n 10 --keep more.csv -o picks.csv")


def test_dates_serve_as_keys_after_a_spreadsheet(run, frame, first):
    days = pd.to_datetime(first.day).dt.strftime("%m/%d/%Y")
    with pd.ExcelWriter("mine.xlsx") as book:
        frame.to_excel(book, sheet_name="scratch")
        first.assign(day=days).to_excel(book, sheet_name="picks", index=False)
    frame[::-1].to_csv("t.csv", index=False)
    more = run("t.csv -n 9 --keep mine.xlsx --key day").picks
    assert more[["day", "note"]][:8].equals(first[["day", "note"]])


def test_labels_are_not_replaced_after_the_export_has_changed(run, frame, first):
    first.to_csv("picks.csv", index=False)
    frame[::-1].assign(extra=1, label="").to_csv("t.csv", index=False)
    assert "label, note that would be lost" in run("t.csv -n 8 -o picks.csv", 1).err
    frame[["x"]].set_axis(["other"], axis=1)[:9].to_csv("other.csv", index=False)
    run("other.csv -n 2 -o picks.csv")


def test_another_tables_picks_are_replaced_but_a_trimmed_labelled_file_is_not(run, frame, first):
    run("t.csv -n 8 -o out.csv")
    frame[["x"]].set_axis(["other"], axis=1).to_csv("other.csv", index=False)
    run("other.csv -n 2 -o out.csv")
    first[["smedoids_row", "note"]].to_csv("out.csv", index=False)
    for table in (frame, frame[:3]):
        table.to_csv("t.csv", index=False)
        assert "note that would be lost" in run("t.csv -n 2 -o out.csv", 1).err

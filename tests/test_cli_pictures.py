"""A folder of pictures as a table."""

import os
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from smedoids_nb.cli.main import main
from smedoids_nb.dev.synthetic import scene
from smedoids_nb.tables import pictures
from smedoids_nb.tables.reading import read_table


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """Three subjects, each taken twelve times along a pan."""
    monkeypatch.chdir(tmp_path)
    for subject in range(3):
        Path(f"photos/{subject}").mkdir(parents=True)
        view = Image.fromarray(scene(subject, (140, 72)))
        for take in range(12):
            view.crop((take, 0, 128 + take, 72)).save(f"photos/{subject}/{take:02}.jpg")


def run(command):
    return main(command.split())


def test_select_and_cluster_find_the_subjects():
    assert run("select photos -n 3 -o picks.csv") == 0
    picks = pd.read_csv("picks.csv")
    assert list(picks) == ["smedoids_row", "smedoids_weight", "path"]
    assert sorted(picks.path.str[0]) == ["0", "1", "2"] and set(picks.smedoids_weight) == {12}
    assert run("cluster photos -k 3 -o clusters.csv") == 0
    clusters = pd.read_csv("clusters.csv")
    assert sorted(pd.crosstab(clusters.path.str[0], clusters.smedoids_cluster).max()) == [12] * 3


def test_each_picture_is_decoded_once_and_a_broken_one_is_named(monkeypatch, capsys):
    Path("photos/0/cut.jpg").write_bytes(Path("photos/0/00.jpg").read_bytes()[:900])
    opened, read = [], pictures.read_picture
    monkeypatch.setattr(pictures, "read_picture", lambda *a: opened.append(a[0]) or read(*a))
    assert run("select photos -n 3 -o picks.csv --assign all.csv --plot plot.png") == 0
    assert len(opened) == len(set(opened)) == 37 and len(pd.read_csv("all.csv")) == 36
    assert capsys.readouterr().err.count("cut.jpg") == 1


def test_any_name_survives_a_round():
    Path("odd").mkdir()
    for seed, name in enumerate(["東京.png", os.fsdecode(b"caf\xe9.png"), "=1+1.png", 'a,"b.png']):
        Image.fromarray(scene(seed)).save(Path("odd", name))
    assert run("select odd -n 3 -o picks.csv") == 0
    assert run("select odd -n 4 --keep picks.csv -o more.parquet") == 0
    paths = set(pd.read_parquet("more.parquet").path)
    assert paths == {"東京.png", "caf\\xe9.png", "=1+1.png", 'a,"b.png'}


def test_outputs_in_the_folder_are_never_inputs(capsys):
    before = read_table("photos").cells
    for command in ["select photos -o photos/picks.parquet", "images photos -o photos/summary"] * 2:
        assert run(command) == 0
    for plot, cause in [("photos/plot.png", "would become one"), ("photos/0/00.jpg", "an input")]:
        assert run(f"select photos --plot {plot}") == run(f"cluster photos --plot {plot}") == 1
        assert capsys.readouterr().err.count(cause) == 2
    assert read_table("photos").cells == before


def test_a_folder_of_parquet_may_hold_a_picture():
    pd.DataFrame({"x": [1, 2]}).to_parquet("photos/data.parquet")
    assert read_table("photos").names == ["x"]


def test_a_round_survives_pictures_that_come_and_go():
    assert run("select photos -n 3 -o picks.csv") == 0
    picks = pd.read_csv("picks.csv").assign(label=["a", "b", "c"])
    picks.to_csv("picks.csv", index=False)
    Path("photos", picks.path[0]).unlink()
    Image.fromarray(scene(9)).save("photos/0/0.png")
    assert run("select photos -n 5 --keep picks.csv -o more.csv") == 0
    more = pd.read_csv("more.csv")
    assert dict(zip(more.path, more.label)).items() >= dict(zip(picks.path, picks.label)).items()
    assert "0/0.png" in set(more.path)


def test_copies_and_odd_pictures_are_noted_and_listed(capsys):
    Path("web").mkdir()
    for seed in range(30):
        Image.fromarray(scene(seed, (200, 150))).save(f"web/{seed}.png")
    with Image.open("web/7.png") as original:
        for i in range(12):  # more copies than a picture has neighbours
            original.crop((i, i // 2, 200, 150)).resize((90 + i, 70)).save(f"web/copy{i}.jpg")
    for name in "ab":
        Image.new("RGB", (50, 50), "white").save(f"web/blank_{name}.png")
    for command in ["select web -o a.csv", "cluster web -o b.csv", "images web -o out"]:
        assert run(command) == 0
        notes = capsys.readouterr().err
        assert "Near-copies (13)" in notes and "Odd pictures (1)" in notes
    listed = pd.read_csv("out/to_check.csv", index_col="path")
    assert listed.copy_of.value_counts().to_dict() == {"web/7.png": 12, "web/blank_a.png": 1}
    assert listed.odd.dropna().index.tolist() == ["web/blank_a.png", "web/blank_b.png"]

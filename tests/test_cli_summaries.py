"""`smedoids video`, `smedoids images` and `smedoids demo`."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from smedoids_nb.cli.main import main
from smedoids_nb.dev.synthetic import scene, shot, write_clip


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip("clip.mp4", shot(0, 30) + shot(1, 30, speed=3))
    Path("photos").mkdir()
    for seed in range(6):
        Image.fromarray(scene(seed)).save(f"photos/{seed}.png")


@pytest.mark.parametrize(
    ("command", "columns"),
    [("video clip.mp4", "position time share start end"), ("images photos", "position path share")],
)
def test_the_table_goes_to_standard_output(capsys, command, columns):
    assert main([*command.split(), "-n", "3"]) == 0
    printed = capsys.readouterr()
    rows = list(csv.DictReader(printed.out.splitlines()))
    assert [list(row) for row in rows] == [columns.split()] * 3
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1, abs=1e-5)
    assert printed.err == ""
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "photos"]


@pytest.mark.parametrize("command", ["video clip.mp4", "images photos"])
def test_a_second_run_replaces_the_first(capsys, command):
    assert main([*command.split(), "-n", "5", "-o", "out"]) == 0
    Path("out/notes.txt").write_text("mine")
    assert main([*command.split(), "-n", "2", "-o", "out", "--seed", "1", "--progress"]) == 0
    files = [row["file"] for row in csv.DictReader(Path("out/summary.csv").read_text().split())]
    others = ["contact_sheet.png", "notes.txt", "summary.csv"]
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == files + others
    for name in files:
        with Image.open(Path("out", name)) as image:
            assert image.size == (128, 72)
    assert len(files) == 2
    assert capsys.readouterr().out == ""


def test_an_unreadable_picture_is_a_note(capsys):
    Path("photos/empty.jpg").touch()
    assert main(["images", "photos"]) == 0
    assert "empty.jpg: the file is empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("video missing.mp4 -o out", "no file missing.mp4"),
        ("video photos", "no videos in photos"),
        ("video clip.mp4 missing.mp4", "no file missing.mp4"),
        ("video clip.mp4 --from 1:75", "not a time"),
        ("video clip.mp4 --from -1", "not a time"),
        ("video clip.mp4 --from 1 --to 0:01", "not after"),
        ("video clip.mp4 --from 5", "runs from 0:00.0 to 0:02.0"),
        ("video clip.mp4 -n 0", "not a count"),
        ("video clip.mp4 -o clip.mp4", "clip.mp4 is a file"),
        ("video clip.mp4 -o clip.mp4/out", "clip.mp4 is a file"),
        ("images missing -o out", "no folder missing"),
        ("images clip.mp4", "give the folder"),
    ],
)
def test_a_mistake_is_one_sentence(capsys, command, cause):
    assert main(command.split()) != 0
    printed = capsys.readouterr()
    assert printed.out == ""
    assert cause in printed.err and printed.err.count("\n") == 1
    assert not Path("out").exists()


@pytest.mark.parametrize(("option", "cell"), [([], "'=1+1.png"), (["--exact"], "=1+1.png")])
def test_a_name_like_a_formula_stays_text(capsys, option, cell):
    Path("photos/0.png").rename("=1+1.png")
    assert main(["images", ".", "-n", "6", *option]) == 0
    printed = capsys.readouterr()
    assert f",{cell}," in printed.out and ("--exact" in printed.err) == (not option)
    assert main(["images", ".", "-n", "6", "-o", "out", *option]) == 0
    assert f",{cell}," in Path("out/summary.csv").read_text()


def test_the_demo_replaces_only_its_own_picture(capsys):
    assert main(["images", "photos", "-o", "out"]) == 0
    summary = set(Path("out").glob("[!.]*"))
    Path("out/picks.png").write_text("mine")
    assert main(["demo", "-o", "out"]) == 1
    assert "would replace out/picks.png" in capsys.readouterr().err
    assert Path("out/picks.png").read_text() == "mine"
    Path("out/picks.png").unlink()
    for seed in "01":
        assert main(["demo", "-o", "out", "--seed", seed]) == 0
    assert set(Path("out").glob("[!.]*")) == summary | {Path("out/picks.png")}
    assert main(["images", "photos", "-o", "out"]) == 0
    assert Path("out/picks.png").exists()


def test_help_loads_no_heavy_library(monkeypatch):
    monkeypatch.undo()
    code = """
import sys
from smedoids_nb.cli.main import main
assert not any(main([name, "--help"]) for name in ["video", "images", "demo"])
assert not {"numpy", "av", "PIL", "sklearn", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_video_is_summarised_without_the_slow_imports():
    code = """
import sys
from smedoids_nb.cli.main import main
assert main(["video", "clip.mp4", "-o", "out"]) == 0
assert not {"sklearn", "pandas", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)

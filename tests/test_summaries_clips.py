"""Several videos in one summary."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from smedoids_nb import InputError, summarize_video
from smedoids_nb.cli.main import main
from smedoids_nb.dev.synthetic import shot, write_clip

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def trip(tmp_path, monkeypatch):
    """Two clips of one name. The second opens on the first's last shot, smaller and slower."""
    monkeypatch.chdir(tmp_path)
    for day in "ab":
        Path("trip", day).mkdir(parents=True)
    large = [shot(seed, 30, size=(256, 144)) for seed in range(3)]
    write_clip("trip/a/clip.mp4", large[0] + large[1])
    small = [np.asarray(Image.fromarray(f).resize((150, 84))) for f in large[1] + large[2]]
    write_clip("trip/b/clip.mp4", small[::2], rate=15, options={"crf": "32"})


def test_a_shot_in_two_clips_appears_once():
    with pytest.warns(UserWarning, match="only 3"):
        asked = summarize_video(["trip/a/clip.mp4", "trip/b", "trip"], 4)
    for summary in (asked, summarize_video("trip")):
        assert [path.parent.name for path in summary.clips] == ["a", "a", "b"]
        assert summary.shares == pytest.approx([0.25, 0.5, 0.25])
        assert summary.times == pytest.approx(summary.indices / [30, 30, 15])
        assert [image.width for image in summary.images] == [256, 256, 150]
        assert [stretch.label for stretch in summary.stretches] == [0, 1, 1, 2]


@pytest.mark.parametrize("part", [np.s_[:], np.s_[1::3], np.s_[20:50]])
def test_a_moving_shot_is_not_repeated_however_it_is_trimmed(part):
    pan = shot(5, 60, speed=2)
    write_clip("pan.mp4", pan)
    write_clip("again.mp4", pan[part], options={"crf": "30"})
    summary = summarize_video(["pan.mp4", "again.mp4"])
    assert summary.indices.tolist() == summarize_video("pan.mp4").indices.tolist()


def test_the_command_names_each_frame_for_its_clip():
    assert main(["video", "trip", "--from", "0.5", "-o", "trip/out"]) == 0
    rows = list(csv.DictReader(Path("trip/out/summary.csv").read_text().splitlines()))
    assert [row["file"][:10] for row in rows] == ["01_a_clip_", "02_a_clip_", "03_b_clip_"]
    assert [(float(r["start"]), float(r["end"])) for r in rows] == [(0.5, 1), (1, 2), (1, 2)]
    assert "2,0.500,1.000,trip/b/clip.mp4" in Path("trip/out/stretches.csv").read_text()


def test_a_broken_clip_is_skipped_unless_all_are():
    Path("trip/a/broken.mp4").write_bytes(Path("trip/a/clip.mp4").read_bytes()[:999])
    Path("trip/empty.mov").touch()
    with pytest.warns(UserWarning, match="Skipped a video: trip/(a/broken|empty)"):
        summary = summarize_video("trip")
    assert len(summary) == 3 and len(summary.skipped) == 2
    with pytest.raises(InputError, match="None of the videos"):
        summarize_video(summary.skipped)


def test_the_comparison_places_each_pick():
    summary = summarize_video("trip")
    comparison = summary.comparison
    assert comparison.groups[comparison.picks].tolist() == [0, 1, 2]
    assert np.array_equal(summary.labels[comparison.items], comparison.groups)
    own = comparison.features[comparison.picks[comparison.groups]]
    assert np.abs(comparison.features - own.astype(float)).mean(axis=1).max() < 8

"""Folders of pictures as people have them, and the folders that summaries are saved in."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from smedoids_nb import summarize_images
from smedoids_nb.dev.synthetic import scene
from smedoids_nb.summaries.images import find_pictures
from smedoids_nb.support.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def picture(seed, size=(96, 64)):
    return Image.fromarray(scene(seed, size))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(5):
        picture(seed).save(tmp_path / "photos" / f"good{seed}.jpg", quality=95)
    return tmp_path / "photos"


# Reading


def test_unreadable_pictures_are_reported_and_others_ignored(folder):
    (folder / "cut.jpg").write_bytes((folder / "good0.jpg").read_bytes()[:1500])
    (folder / "empty.jpg").touch()
    (folder / "dangling.png").symlink_to("nowhere")
    for name in ["notes.txt", "README", "._good0.jpg", "data.h5", "film.mpg"]:
        (folder / name).write_text("Not a picture.")
    with pytest.warns(UserWarning) as notes:
        summary = summarize_images(folder, 3)
    bad = ["cut.jpg", "dangling.png", "empty.jpg"]
    assert [path.name for path in summary.skipped] == bad
    assert all(name in str(note.message) for name, note in zip(bad, notes, strict=True))
    assert summary.labels[:3].tolist() == [-1] * 3
    assert summary.shares.sum() == pytest.approx(1)
    for index, path, image in zip(summary.indices, summary.paths, summary.images, strict=True):
        assert path == find_pictures(folder)[index]
        assert difference(image, picture(int(path.stem[-1]))) < 8


@pytest.mark.parametrize(
    ("mode", "ending"),
    [
        *[(mode, "png") for mode in ["1", "L", "LA", "P", "RGBA", "I;16"]],
        *[(mode, "tif") for mode in ["CMYK", "LAB", "F", "I", "I;16B", "PA", "YCbCr"]],
        *[(mode, "JPEG") for mode in ["L", "CMYK"]],
        *[
            ("RGB", ending)
            for ending in ["webp", "gif", "bmp", "ppm", "tga", "jp2", "avif", "jfif"]
        ],
    ],
)
def test_modes_and_formats(tmp_path, mode, ending):
    if (mode == "YCbCr" or ending == "avif") and int(Image.__version__.split(".")[0]) < 13:
        pytest.skip("An older Pillow cannot read this, and the picture is reported as skipped.")
    expected = picture(0)
    if mode[0] in "IF":
        levels = np.asarray(expected.convert("L"), float)
        levels = (levels - levels.min()) / np.ptp(levels)
        dtype, top = {"F": ("f4", 1), "I": ("i4", 1e6), "I;16": ("<u2", 65535)}.get(
            mode, (">u2", 65535)
        )
        saved, expected = (
            Image.fromarray((levels * top).astype(dtype)),
            Image.fromarray(levels * 255),
        )
    else:
        saved = expected.convert(mode)
        expected = saved if mode in ("1", "L", "LA") else expected
    saved.save(tmp_path / f"picture.{ending}")
    (image,) = summarize_images(tmp_path).images
    assert image.mode == "RGB"
    assert difference(image, expected.convert("RGB")) < 20


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("tag", range(2, 9))
def test_pictures_are_upright(tmp_path, tag, ending):
    turns = ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_90"]
    stored = picture(0).transpose(Image.Transpose[[*turns, "TRANSVERSE", "ROTATE_270"][tag - 2]])
    exif = Image.Exif()
    exif[0x0112] = tag
    stored.save(tmp_path / f"turned.{ending}", exif=exif)
    assert difference(read_picture(tmp_path / f"turned.{ending}"), picture(0)) < 10


@pytest.mark.filterwarnings("ignore:.*EXIF")
def test_garbled_tags_flat_pictures_and_single_pixels(tmp_path):
    picture(0).save(tmp_path / "garbled.jpg", exif=b"Exif\0\0nonsense")
    Image.new("RGB", (1, 1)).save(tmp_path / "black.png")
    Image.new("RGB", (3000, 2), "white").save(tmp_path / "white.png")
    Image.fromarray(np.array([[np.nan, 0], [1, np.inf]], "f4")).save(tmp_path / "holes.tif")
    summary = summarize_images(tmp_path, 4)
    assert len(summary) == 4
    assert summary.sheet().mode == "RGB"


def test_folders_without_pictures(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        summarize_images(tmp_path / "missing")
    with pytest.raises(ValueError, match="no pictures"):
        summarize_images(tmp_path)
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    with pytest.raises(ValueError, match="No picture.*phone.heic"):
        summarize_images(tmp_path)
    with pytest.raises(NotADirectoryError, match="give the folder"):
        summarize_images(tmp_path / "phone.heic")


# Picking


@pytest.mark.parametrize("seed", range(3))
def test_every_subject_is_shown_despite_framing_and_exposure(tmp_path, seed):
    rng, takes = np.random.default_rng(seed), [60, 20, 8, 3, 3]
    for subject, count in enumerate(takes):
        view = picture(100 * seed + subject + 50, (110, 80))
        (tmp_path / str(subject)).mkdir()
        for take in range(count):
            photo = view.crop(rng.integers([0, 0, 102, 74], [9, 7, 111, 81]).tolist())
            photo = ImageEnhance.Brightness(photo).enhance(rng.uniform(0.6, 1.2))
            photo.save(tmp_path / f"{subject}/{take}.jpg")
    summary = summarize_images(tmp_path, 5)
    assert sorted(path.parent.name for path in summary.paths) == list("01234")
    assert summary.shares == pytest.approx(np.divide(takes, sum(takes)))
    assert summary.labels[summary.indices].tolist() == list(range(5))
    automatic = summarize_images(tmp_path)
    assert len({path.parent for path in automatic.paths}) == 5
    assert len(automatic) <= 12


def test_the_automatic_count_shows_a_few_unrelated_pictures_all(folder):
    assert len(summarize_images(folder)) == 5
    assert len(summarize_images(folder, features=np.eye(3)[[0, 0, 1, 1, 2]])) == 3


def test_copies_are_shown_once(folder):
    for copy in range(4):
        shutil.copy(folder / "good0.jpg", folder / f"copy{copy}.jpg")
    for count in (7, 20):
        with pytest.warns(UserWarning, match=f"{count} pictures.* only 5") as notes:
            summary = summarize_images(folder, count)
        assert len(notes) == 1
        assert summary.shares == pytest.approx(np.array([5, 1, 1, 1, 1]) / 9)


def test_a_large_count_is_all_saved_but_not_all_on_the_sheet(tmp_path):
    for seed in range(330):
        picture(seed, (16, 12)).save(tmp_path / f"{seed}.png")
    summary = summarize_images(tmp_path, 320)
    assert len(names(summary.save(tmp_path / "out"))) == 322
    assert summary.sheet().size == summarize_images(tmp_path, 300).sheet().size


def test_features_as_a_matrix_or_a_function(folder):
    (folder / "bad.jpg").touch()
    matrix = [[np.nan], [0], [0.1], [0.2], [50], [0.1]]
    with pytest.warns(UserWarning, match="bad.jpg"):
        assert summarize_images(folder, 2, features=matrix).paths[1].name == "good3.jpg"
    picture(0, (64, 96)).save(folder / "bad.jpg")
    summary = summarize_images(sorted(folder.iterdir()), 2, features=lambda image: image.size)
    assert summary.paths[1].name == "bad.jpg"


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (np.ones((4, 3)), r"shape \(4, 3\) but there are 5"),
        ([[0], [1], [np.nan], [3], [4]], "good2.jpg"),
        (lambda image: None, "good0.jpg"),
        (lambda image: np.unique(np.asarray(image)[0]), "the same number"),
    ],
)
def test_unusable_features_are_refused(folder, features, cause):
    with pytest.raises(ValueError, match=cause):
        summarize_images(folder, 2, features=features)


# Saving


def test_saved_files_are_the_originals_and_match_the_table(folder, tmp_path):
    out = summarize_images(folder, 3).save(tmp_path / "new" / "out")
    rows = list(csv.DictReader((out / "summary.csv").read_text().splitlines()))
    assert list(rows[0]) == ["position", "path", "share", "file"]
    assert names(out) == [row["file"] for row in rows] + ["contact_sheet.png", "summary.csv"]
    for row in rows:
        assert (out / row["file"]).read_bytes() == Path(row["path"]).read_bytes()


def test_a_second_run_removes_only_its_own_stale_files(folder, tmp_path):
    out = summarize_images(folder, 5).save(tmp_path / "out")
    edited = out / names(out)[4]
    edited.write_bytes(b"retouched")
    (out / "06_good0.jpg").write_bytes(b"mine")
    summarize_images(folder, 2).save(out)
    assert len(names(out)) == 2 + 2 + 2
    assert (edited.read_bytes(), (out / "06_good0.jpg").read_bytes()) == (b"retouched", b"mine")


def test_a_file_of_the_users_is_never_replaced(folder, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="summary.csv"):
        summarize_images(folder, 2).save(tmp_path)
    assert names(tmp_path) == ["photos", "summary.csv"]
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_a_failed_save_leaves_the_earlier_summary(folder, tmp_path):
    out = summarize_images(folder, 4).save(tmp_path / "out")
    before = {path: path.read_bytes() for path in out.iterdir()}
    summary = summarize_images(folder, 2)
    summary.paths[1].unlink()
    with pytest.raises(OSError, match=summary.paths[1].name):
        summary.save(out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.parametrize("where", ["", "summary"])
def test_a_summary_saved_among_the_pictures_is_not_summarised(folder, where):
    first = summarize_images(folder, 3)
    first.save(folder / where)
    second = summarize_images(folder, 3)
    second.save(folder / where)
    assert second.all_paths == first.all_paths


def test_summarising_a_summary_does_not_replace_it(folder, tmp_path):
    out = summarize_images(folder, 4).save(tmp_path / "out")
    with pytest.raises(FileExistsError):
        summarize_images(out, 2).save(out)


def test_awkward_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    awkward = [
        "=1+1.png",
        'a,"b"\n.png',
        "a\rb.png",
        "née 写真.png",
        "caf\udce9.png",
        "x" * 250 + ".png",
    ]
    for seed, name in enumerate(awkward):
        picture(seed).save(name)
    summary = summarize_images(".", len(awkward))
    monkeypatch.chdir(tmp_path.parent)
    with pytest.warns(UserWarning, match="apostrophe"):
        out = summary.save(tmp_path / "out")
    with open(out / "summary.csv", newline="", encoding="utf-8", errors="surrogateescape") as file:
        assert {row["path"] for row in csv.DictReader(file)} == {"'=1+1.png", *awkward[1:]}

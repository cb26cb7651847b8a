"""Pictures from phones, cameras and drawing programs look as they do in a viewer."""

import shutil
from pathlib import Path

import numpy as np
import pi_heif
import pytest
from PIL import Image, ImageDraw

from smedoids_nb import InputError, summarize_images
from smedoids_nb.dev.synthetic import scene
from smedoids_nb.summaries.images import find_pictures
from smedoids_nb.support.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

HEIC = Path(__file__).parent / "pictures"
P3_AS_SRGB = 216, 69, 50  # (200, 80, 60) in Display P3


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "a.heif", "renamed.jpg", "no_ending"])
def test_heic_is_read_upright_and_pillow_is_left_as_it_was(tmp_path, name):
    before = dict(Image.registered_extensions()), Image.MAX_IMAGE_PIXELS
    shutil.copy(HEIC / "turned.heic", tmp_path / name)
    (image,) = summarize_images(tmp_path).images
    assert np.abs(np.asarray(image, float) - scene(0, (96, 64))).mean() < 8
    assert (Image.registered_extensions(), Image.MAX_IMAGE_PIXELS) == before


@pytest.mark.parametrize(
    ("name", "colour"),
    [("p3_profile.heic", P3_AS_SRGB), ("p3_tags.heic", P3_AS_SRGB), ("pq.hif", [108] * 3)],
)
def test_heic_colours(name, colour):
    assert read_picture(HEIC / name).getpixel((9, 9)) == pytest.approx(colour, abs=4)


def test_a_cut_heic_is_skipped(tmp_path):
    shutil.copy(HEIC / "clear.heic", tmp_path)
    (tmp_path / "cut.heic").write_bytes((HEIC / "turned.heic").read_bytes()[:900])
    with pytest.warns(UserWarning, match="Skipped .*cut.heic"):
        (image,) = summarize_images(tmp_path).images
    assert image.getpixel((32, 32))[0] > image.getpixel((2, 2))[0] + 100


@pytest.mark.parametrize(
    ("mode", "ending"), [("RGB", "jpg"), ("RGBA", "png"), ("P", "png"), ("RGB", "tif")]
)
def test_a_colour_profile_is_applied_unless_damaged(tmp_path, mode, ending):
    profile = pi_heif.open_heif(HEIC / "p3_profile.heic").info["icc_profile"]
    picture, path = Image.new(mode, (64, 64), (200, 80, 60)), tmp_path / f"a.{ending}"
    for icc, colour in [(profile, P3_AS_SRGB), (profile[:99], (200, 80, 60))]:
        picture.save(path, icc_profile=icc)
        for side in (None, 16):
            assert read_picture(path, side).getpixel((9, 9)) == pytest.approx(colour, abs=2)


@pytest.mark.parametrize("level", [255, 225, 128, 64, 0])
@pytest.mark.parametrize(("mode", "ending"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "gif")])
def test_shapes_of_any_shade_show_on_a_transparent_ground(tmp_path, level, mode, ending):
    for sides in (3, 4, 5, 30):
        icon = Image.new("RGBA", (90, 90), (level, level, level, 0))
        ImageDraw.Draw(icon).regular_polygon((45, 45, 40), sides, fill=(level,) * 3)
        icon.convert(mode).save(tmp_path / f"{sides}.{ending}")
    summary = summarize_images(tmp_path, 4)
    assert len(summary) == 4
    for image in summary.images:
        assert image.getpixel((45, 45))[0] == level
        assert abs(image.getpixel((0, 0))[0] - level) >= 48


@pytest.mark.parametrize(
    ("dtype", "white", "ending"),
    [("<u2", 65535, "png"), (">u2", 65535, "tif"), ("i4", 65535, "pgm"), ("f4", 1, "tif")],
)
def test_deep_pictures_keep_their_brightness(tmp_path, dtype, white, ending):
    ramp = np.tile(np.linspace(0, 1, 64), (48, 1))
    parts = [ramp, ramp / 64, np.ones_like(ramp), np.full_like(ramp, 0.5), ramp * 0]
    for i, part in enumerate(parts):
        Image.fromarray((part * white).astype(dtype)).save(tmp_path / f"{i}.{ending}")
    summary = summarize_images(tmp_path, 5)
    for index, image in zip(summary.indices, summary.images):
        assert np.abs(np.asarray(image)[..., 0] - 255 * parts[index]).max() < 1


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("ending", ["tif", "png"])
def test_a_picture_stored_on_its_side_is_turned(tmp_path, mode, ending):
    upright, exif = Image.fromarray(scene(0, (96, 64))).convert(mode), Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(path := tmp_path / f"a.{ending}", exif=exif)
    assert np.array_equal(read_picture(path), upright.convert("RGB"))


def test_a_200_megapixel_photograph_is_read_but_not_a_larger_one(tmp_path):
    limit, tags = Image.MAX_IMAGE_PIXELS, Image.Exif()
    tags[0x010F] = "a camera"
    Image.new("L", (16320, 12240), 90).save(tmp_path / "phone.jpg", exif=tags)
    data = (tmp_path / "phone.jpg").read_bytes()
    size = (12240).to_bytes(2) + (16320).to_bytes(2)
    (tmp_path / "huge.jpg").write_bytes(data.replace(size, (60000).to_bytes(2) * 2, 1))
    with pytest.warns(UserWarning, match="huge.jpg.*exceeds limit"):
        summary = summarize_images(tmp_path)
    assert [path.name for path in summary.paths] == ["phone.jpg"]
    assert summary.sheet().getpixel((200, 200)) == (90, 90, 90)
    assert limit == Image.MAX_IMAGE_PIXELS


def test_formats_that_are_not_read_are_named(tmp_path):
    names = ["a.dng", "b.CR2", "c.nef", "d.jxl", "e.arw"]
    for name in names:  # A raw file opens as a TIFF of its preview.
        Image.fromarray(scene(1)).save(tmp_path / name, "TIFF")
    with pytest.raises(InputError, match="a.dng: camera raw"):
        summarize_images(tmp_path)
    Image.fromarray(scene(0)).save(tmp_path / "z.jpg")
    assert find_pictures(tmp_path) == [tmp_path / "z.jpg"]
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        with pytest.warns(UserWarning) as notes:
            summary = summarize_images(given)
        assert [path.name for path in summary.skipped] == names
        assert len(notes) == 2
        assert all(any(name in str(note.message) for note in notes) for name in names)

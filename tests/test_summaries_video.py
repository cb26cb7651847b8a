"""Videos as people have them, made here so that every frame is known."""

import http.server
import pickle
import threading
import tracemalloc
import wave
from contextlib import nullcontext
from fractions import Fraction
from itertools import chain

import av
import numpy as np
import pytest
from PIL import Image

from smedoids_nb import InputError, summarize_video
from smedoids_nb.datasets import fetch
from smedoids_nb.dev.synthetic import blend, scene, shot, write_clip
from smedoids_nb.summaries import decoding
from smedoids_nb.summaries.display import set_matrix

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BLACK = np.zeros_like(scene(0))


@pytest.fixture
def clip(tmp_path):
    def make(frames, name="clip.mp4", **settings):
        write_clip(tmp_path / name, frames, **settings)
        return tmp_path / name

    return make


def per_part(summary, lengths):
    return np.histogram(summary.indices, np.cumsum([0, *lengths]) - 0.5)[0].tolist()


def decoded(path):
    with av.open(path) as container:
        return list(container.decode(video=0))


def assert_pictures_match(summary, frames):
    for index, image in zip(summary.indices, summary.images, strict=True):
        expected = frames[index].to_ndarray(format="rgb24", interpolation="BICUBIC")
        assert np.array_equal(image, expected)


# Which frames are picked


@pytest.mark.parametrize("count", [6, 8, "auto"])
def test_every_shot_of_the_bunny_has_a_frame(count):
    summary = summarize_video(fetch("big_buck_bunny.mp4"), count)
    first, dissolve, *others = per_part(summary, [30, 60, 335, 201, 110, 75, 29])
    assert dissolve == 0
    assert min(first, *others) >= 1
    assert count in ("auto", len(summary))


@pytest.mark.parametrize("seed", range(4))
def test_every_shot_of_an_uneven_splice_has_a_frame(clip, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.permutation([3, 6, 12, 60, 400])
    shots = [shot(10 * seed + i, n, rng.choice([0, 1, 3])) for i, n in enumerate(lengths)]
    path = clip(chain(*shots))
    assert per_part(summarize_video(path, 5), lengths) == [1] * 5
    assert min(per_part(summarize_video(path), lengths)) >= 1


def test_jump_cuts_do_not_crowd_out_a_brief_shot(clip):
    jumps = []
    for left in range(0, 120, 20):
        frame = scene(0).copy()
        frame[30:45, left : left + 15] = 255
        jumps += [frame] * 40
    path = clip(jumps + shot(1, 3) + shot(2, 100, speed=1))
    assert per_part(summarize_video(path, 3), [240, 3, 100]) == [1, 1, 1]


def test_a_busy_shot_gets_more_frames_than_a_longer_quiet_one(clip):
    rng = np.random.default_rng(0)
    quiet = [(frame + rng.normal(0, 6, frame.shape)).clip(0, 255) for frame in shot(0, 200)]
    path = clip([frame.astype(np.uint8) for frame in quiet] + shot(1, 50, speed=2))
    for count in (6, "auto"):
        quiet, busy = per_part(summarize_video(path, count), [200, 50])
        assert 1 <= quiet < busy


@pytest.mark.parametrize("count", [2, "auto"])
@pytest.mark.parametrize("level", [0, 255])
def test_blanks_and_fades_are_not_picked(clip, level, count):
    blank = BLACK + np.uint8(level)
    frames = [blank] * 90 + blend(blank, scene(0), 30) + shot(0, 20) + shot(1, 20)
    summary = summarize_video(clip(frames), count)
    assert per_part(summary, [120, 20, 20]) == [0, 1, 1]
    assert (summary.labels[:115] == -1).all()


def test_fades_do_not_make_up_the_count(clip):
    frames = shot(0, 20) + blend(scene(0), scene(1), 20) + shot(1, 20) + blend(scene(1), BLACK, 20)
    with pytest.warns(UserWarning, match="5 frames.* only 2"):
        summary = summarize_video(clip(frames + [BLACK] * 5), 5)
    assert per_part(summary, [20, 20, 20, 25]) == [1, 0, 1, 0]


def test_white_between_black_bars_is_blank(clip):
    white = BLACK.copy()
    white[10:-10] = 255
    assert per_part(summarize_video(clip([white] * 60 + shot(0, 10))), [60, 10]) == [0, 1]


def test_plain_colours_and_titles_are_not_blank(clip):
    title = BLACK.copy()
    title[34:37, 40:90:3] = 255
    cards = [BLACK + np.uint8(colour) for colour in ([0, 0, 200], [60] * 3, [120] * 3, [180] * 3)]
    frames = [card for card in [*cards, title] for _ in range(8)]
    assert per_part(summarize_video(clip(frames)), [8] * 5) == [1] * 5


def watermarked(frame, rows=np.s_[4:12], columns=np.s_[106:124], colour=255):
    frame = frame.copy()
    frame[rows, columns] = colour
    return frame


@pytest.mark.parametrize(
    ("level", "mark"),
    [
        (0, {}),
        (0, {"colour": 60, "rows": np.s_[62:68]}),
        (0, {"colour": (230, 20, 20), "rows": np.s_[57:67], "columns": np.s_[7:27]}),
        (255, {"colour": (0, 60, 200), "columns": np.s_[5:20]}),
    ],
)
def test_a_watermark_does_not_make_a_blank_worth_showing(clip, level, mark):
    blank = BLACK + np.uint8(level)
    frames = shot(0, 30) + [blank] * 30 + blend(blank, scene(1), 20) + shot(1, 30)
    summary = summarize_video(clip([watermarked(frame, **mark) for frame in frames]))
    assert per_part(summary, [30, 50, 30]) == [1, 0, 1]
    assert (summary.labels[30:75] == -1).all()


def test_titles_and_subtitles_beside_a_watermark_are_not_blank(clip):
    places = [np.s_[33:39, 56:72], np.s_[62:66, 45:85], np.s_[50:72, 0:40]]
    frames = [watermarked(watermarked(BLACK), *place) for place in places for _ in range(10)]
    assert per_part(summarize_video(clip(frames)), [10] * 3) == [1] * 3


def test_a_shot_that_only_changes_colour_is_content(clip):
    frames = shot(2, 20) + blend(scene(0), scene(1), 60) + shot(3, 20)
    assert per_part(summarize_video(clip(frames), 5), [20, 60, 20]) == [1, 3, 1]


def test_a_flash_is_not_a_shot(clip):
    frames = shot(0, 30) + [scene(0) // 2 + 127] + shot(0, 30) + shot(1, 30)
    assert per_part(summarize_video(clip(frames)), [30, 1, 30, 30]) in ([1, 0, 0, 1], [0, 0, 1, 1])


def test_slides_that_share_a_template_each_get_a_frame(clip):
    rng, slides = np.random.default_rng(0), []
    for _ in range(7):
        slide = BLACK + np.uint8(250)
        slide[:14] = (20, 40, 120)
        for line in range(22, 66, 9):
            slide[line : line + 3, 10 : rng.integers(30, 120) : 2] = 30
        slides += [slide] * 25
    assert per_part(summarize_video(clip(slides)), [25] * 7) == [1] * 7


def test_a_slide_show_of_one_frame_a_slide(clip):
    summary = summarize_video(clip([scene(seed) for seed in range(8)], rate=1))
    assert summary.indices.tolist() == list(range(8))


@pytest.mark.parametrize("length", [1, 2, 50])
def test_identical_frames_give_one_key_frame(clip, length):
    path = clip(shot(0, length))
    assert len(summarize_video(path)) == 1
    with pytest.warns(UserWarning, match="9 frames.* only 1"):
        assert summarize_video(path, 9).shares.tolist() == [1]


def test_a_wholly_black_video_gives_one_frame_and_says_why(clip):
    with pytest.warns(UserWarning, match="nothing but blank"):
        assert len(summarize_video(clip([BLACK] * 20), 3)) == 1


def test_one_frame_stands_for_every_return_to_a_view(clip):
    summary = summarize_video(clip((shot(0, 30) + shot(1, 10)) * 3))
    assert sorted(summary.shares) == pytest.approx([0.25, 0.75])
    assert np.array_equal(summary.labels[:40], summary.labels[80:])


def test_memory_is_flat_and_a_brief_shot_survives_a_long_video(clip):
    def measure(length):
        size = (32, 24)
        pans = [shot(seed, 500, speed=1, size=size) for seed in range(length // 500)]
        pans.insert(2, shot(99, 4, size=size))
        path = clip(chain(*pans), options={"preset": "ultrafast"})
        tracemalloc.start()
        summary = summarize_video(path, len(pans))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert per_part(summary, map(len, pans)) == [1] * len(pans)
        return peak

    summarize_video(clip(shot(0, 20, speed=2)), 2)  # Compiling takes memory of its own.
    assert measure(25_000) < measure(2_500) + 25e6


# Numbers, times and pictures


def test_number_time_and_picture_agree_at_a_varying_rate(clip):
    ticks = [*range(30), *range(30, 90, 6)]
    path = clip(shot(0, 30, speed=2) + shot(1, 10, speed=6), ticks=ticks)
    summary = summarize_video(path, 8)
    assert summary.indices[-1] > 31
    assert summary.times == pytest.approx(np.take(ticks, summary.indices) / 30)
    assert summary.shares[summary.indices >= 30].sum() > 0.6  # Shares are of time, not of frames.
    assert_pictures_match(summary, decoded(path))


FORMATS = {
    "stretches.mp4": {"options": {"x264-params": "keyint=8"}},
    "headers.mp4": {"options": {"x264-params": "keyint=8:repeat-headers=1"}},
    "bare.m2v": {"codec": "mpeg2video"},
    "bare.hevc": {"codec": "libx265", "options": {"x265-params": "log-level=none"}},
    "frames.y4m": {"codec": "wrapped_avframe"},
    "vp8.ogv": {"codec": "libvpx", "options": {"deadline": "realtime"}},
    "open_gop.mp4": {"options": {"x264-params": "open-gop=1:keyint=10:scenecut=0"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1:keyint=10"}},
    "interlaced.ts": {"options": {"x264-params": "interlaced=1:keyint=10"}},
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "no_stamps.h264": {},
    "h264.avi": {},
    "h264.flv": {},
    "deep.mkv": {"pixel_format": "yuv420p10le"},
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "log-level=none:keyint=10"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "g": "10"}},
    "xvid.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "dvd.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "old.wmv": {"codec": "wmv2"},
    "camera.avi": {"codec": "mjpeg", "pixel_format": "yuvj422p"},
    "raw.avi": {"codec": "rawvideo", "pixel_format": "bgr24"},
    "grey.mkv": {"codec": "ffv1", "pixel_format": "gray16le"},
    "alpha.mov": {"codec": "png", "pixel_format": "rgba"},
    "animation.gif": {"codec": "gif", "pixel_format": "rgb8"},
}


@pytest.mark.parametrize("name", FORMATS)
def test_formats(clip, name):
    frames = [BLACK] * 5 + shot(0, 25, speed=3) + shot(1, 5) + shot(2, 15, speed=3)
    path = clip(frames, name, rate=25, **FORMATS[name])
    summary = summarize_video(path, 12)
    blank, *shots = per_part(summary, [5, 25, 5, 15])
    assert blank == 0 and min(shots) >= 1
    assert summary.times - summary.times[0] == pytest.approx(
        (summary.indices - summary.indices[0]) / 25
    )
    assert summary.duration == pytest.approx(2, abs=0.1)
    assert_pictures_match(summary, decoded(path))


@pytest.mark.parametrize("name", FORMATS)
def test_a_part_has_the_numbers_times_and_pictures_of_the_whole(clip, name):
    frames = shot(0, 25, speed=3) + shot(1, 5) + shot(2, 20, speed=3)
    path = clip(frames, name, rate=25, **FORMATS[name])
    summary = summarize_video(path, 3, start=0.88, end="0:01.6")
    assert per_part(summary, [21, 4, 5, 11, 9]) == [0, 1, 1, 1, 0]
    assert summary.times == pytest.approx(summary.indices / 25, abs=0.041)
    assert summary.duration == pytest.approx(0.72)
    assert_pictures_match(summary, decoded(path))


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv", "long.flv", "long.ts"])
def test_only_the_part_is_decoded(clip, monkeypatch, name):
    path, seen = clip(shot(0, 1500, 1, (32, 24)), name, options={"g": "50"}), []
    monkeypatch.setattr(decoding, "set_matrix", lambda frame: seen.append(set_matrix(frame)))
    summary = summarize_video(path, 1, start="0:35", end=36)
    assert len(summary.labels) == 30 and len(seen) < 250
    assert_pictures_match(summary, decoded(path))


@pytest.mark.parametrize("window", [{"start": 1}, {"end": 1}])
def test_a_break_is_reported_if_the_part_reaches_it(clip, window):
    path = clip(chain(*(shot(seed, 30, speed=3) for seed in range(6))), "cut.mkv")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(UserWarning, match="breaks off") if "start" in window else nullcontext():
        assert summarize_video(path, **window).duration < 3


def test_a_part_of_joined_recordings(clip):
    parts = []
    for seed, start in enumerate([600, 3600, 0]):
        path = clip(shot(seed, 100), "joined.ts", rate=25, ticks=np.arange(100) + 25 * start)
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    summary = summarize_video(path, start=7, end=10)
    assert [*summary.starts, *summary.ends] == pytest.approx([7, 8, 8, 10])


@pytest.mark.parametrize(("name", "header"), [("joined.ts", 0), ("joined.flv", 13)])
def test_joined_recordings_keep_time_running(clip, name, header):
    first = clip(shot(0, 40), name, options={"g": "8"}).read_bytes()
    path = clip(shot(1, 80, size=(64, 48)), name, options={"g": "8"})
    path.write_bytes(first + path.read_bytes()[header:])
    summary = summarize_video(path)
    assert summary.times == pytest.approx(summary.indices / 30, abs=2e-3)
    assert [image.size for image in summary.images] == [(128, 72), (64, 48)]
    assert_pictures_match(summary, decoded(path))


@pytest.mark.parametrize(
    ("name", "codec"), [("joined.ts", "libx264"), ("joined.mpg", "mpeg2video")]
)
@pytest.mark.parametrize(
    "starts", [(0, 3600), (3600, 0), (0, 20), (20, 0), (0, 2), (600, 3600, 0), (0, 900, 300)]
)
def test_joined_clips_have_equal_shares_whatever_their_clocks(clip, name, codec, starts):
    parts = []
    for seed, start in enumerate(starts):
        path = clip(shot(seed, 100), name, rate=25, codec=codec, ticks=np.arange(100) + 25 * start)
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    summary = summarize_video(path)
    assert summary.duration == pytest.approx(4 * len(starts), abs=0.1)
    assert summary.shares == pytest.approx(1 / len(starts), abs=0.01)


def test_joined_clips_whose_streams_are_numbered_differently(clip):
    parts = []
    for seed, number in enumerate(["256", "300"]):
        path = clip(shot(seed, 120), "part.ts", container_options={"mpegts_start_pid": number})
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    assert summarize_video(path).shares == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("name", ["still.mp4", "still.mkv", "still.ts"])
def test_a_picture_that_is_held_is_not_a_jump_of_the_clock(clip, tmp_path, name):
    path = clip(shot(0, 30) + shot(1, 30), name, ticks=[*range(30), *range(600, 630)])
    if name.endswith(".ts"):  # Here only the sound can tell.
        path = with_sound(path, tmp_path / "sound.ts", 21)
    assert summarize_video(path).shares == pytest.approx([20 / 21, 1 / 21], abs=0.01)


def write_colour(path, size, planes, pixel_format="yuv420p", codec="libx264", **tags):
    """Write three frames of one luma and chroma, under the given H.273 numbers."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, width=size[0], height=size[1])
        stream.codec_context.pix_fmt = pixel_format
        for name, number in tags.items():
            setattr(stream.codec_context, name, number)
        frame = av.VideoFrame(*size, pixel_format)
        for plane, level in zip(frame.planes, planes):
            plane.update(bytes([level]) * plane.buffer_size)
        for frame.pts in range(3):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("size", "tags", "red", "blue"),
    [
        ((1280, 720), {}, 0.2126, 0.0722),
        ((720, 1280), {}, 0.2126, 0.0722),
        ((720, 576), {}, 0.299, 0.114),
        ((1280, 720), {"colorspace": 5}, 0.299, 0.114),
        ((1280, 720), {"colorspace": 6}, 0.299, 0.114),
        ((64, 48), {"colorspace": 1}, 0.2126, 0.0722),
        ((64, 48), {"colorspace": 3}, 0.299, 0.114),
        ((64, 48), {"colorspace": 7}, 0.212, 0.087),
        ((64, 48), {"colorspace": 9}, 0.2627, 0.0593),
    ],
)
def test_the_colour_matrix_is_the_tagged_one_or_goes_by_the_size(tmp_path, size, tags, red, blue):
    rgb = np.array([30, 200, 60])
    luma = rgb @ [red, 1 - red - blue, blue]
    chroma = (rgb[[2, 0]] - luma) / (2 - 2 * np.array([blue, red]))
    planes = np.rint([16 + luma * 219 / 255, *(128 + chroma * 224 / 255)]).astype(int)
    (image,) = summarize_video(write_colour(tmp_path / "green.mp4", size, planes, **tags)).images
    assert image.getpixel((20, 20)) == pytest.approx(rgb, abs=3)


@pytest.mark.parametrize(("number", "name"), [(8, "YCgCo"), (14, "ICtCp"), (10, "constant lum")])
@pytest.mark.parametrize(("codec", "layout"), [("libx264", "yuv420p"), ("ffv1", "yuv411p")])
def test_a_matrix_that_cannot_be_converted_is_named(tmp_path, number, name, codec, layout):
    path = write_colour(tmp_path / "a.mkv", (64, 48), [99] * 3, layout, codec, colorspace=number)
    with pytest.raises(InputError, match=name):
        summarize_video(path)


@pytest.mark.parametrize("name", ["late.mkv", "late.mp4", "late.ts", "late.flv"])
def test_time_counts_from_the_start_of_the_file(clip, name):
    summary = summarize_video(clip(shot(0, 15) + shot(1, 15), name, ticks=range(300, 330)))
    assert summary.times == pytest.approx(summary.indices / 30, abs=2e-3)


def test_a_trimmed_video_hides_its_first_frames(clip):
    path = clip(shot(0, 10) + shot(1, 40, speed=3), ticks=range(-10, 40))
    summary = summarize_video(path, 5)
    assert len(summary.labels) == 40
    assert summary.times == pytest.approx(summary.indices / 30)
    assert_pictures_match(summary, decoded(path))


@pytest.mark.parametrize(
    ("settings", "is_shared"), [("keyint=40", True), ("keyint=40:repeat-headers=1", False)]
)
def test_small_h264_is_shared_among_decoders_unless_it_may_change(clip, settings, is_shared):
    path, log = clip(shot(0, 130, speed=1), options={"x264-params": settings}), decoding.PacketLog()
    with decoding.open_video(path) as stream:
        assert sum(map(len, decoding.read_thumbnails(stream, log))) == 130
    assert log.is_shared == is_shared


def test_frames_are_counted_when_the_short_cut_finds_none(clip, monkeypatch):
    monkeypatch.setattr(decoding, "_decode_only", lambda *_: {})
    path = clip(shot(0, 30, speed=3))
    assert_pictures_match(summarize_video(path, 4), decoded(path))


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_pictures_are_turned_as_a_player_turns_them(clip, rotation, mirror):
    stored = scene(0, (64, 32))
    (image,) = summarize_video(clip([stored] * 3, rotation=rotation, mirror=mirror)).images
    expected = np.rot90(stored, rotation // 90)[:, :: -1 if mirror else 1]
    assert image.size == ((32, 64) if rotation % 180 else (64, 32))
    assert np.abs(np.asarray(image, float) - expected).mean() < 12


@pytest.mark.parametrize("settings", [{"options": {"g": "8"}}, {"codec": "mpeg4"}])
def test_every_pick_is_turned_whichever_decoder_fetches_it(clip, settings):
    path = clip(shot(0, 100, speed=1), rotation=90, **settings)
    assert [image.size for image in summarize_video(path, 6).images] == [(72, 128)] * 6


def test_pixels_that_are_not_square(clip):
    path = clip(shot(0, 3, size=(72, 48)), pixel_aspect=Fraction(4, 3))
    assert summarize_video(path).images[0].size == (96, 48)


@pytest.mark.parametrize("size", [(2, 2), (33, 25), (400, 6)])
def test_odd_sizes(clip, size):
    path = clip(shot(0, 5, size=size) + shot(1, 5, size=size), "odd.mkv", codec="ffv1")
    summary = summarize_video(path)
    assert [image.size for image in summary.images] == [size, size]
    assert summary.sheet().width >= 420


def test_a_summary_can_be_pickled_and_repeated(clip):
    path = clip(shot(0, 40, speed=2))
    summary, again = summarize_video(path, 4), pickle.loads(pickle.dumps(summarize_video(path, 4)))
    assert again.indices.tolist() == summary.indices.tolist()
    assert again.images == summary.images
    assert again._repr_png_().startswith(b"\x89PNG")


# Files that are broken, or are not videos


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi", "cut.flv"])
def test_a_video_that_breaks_off_is_summarised_up_to_there(clip, name):
    index_first = {"movflags": "faststart"} if name.endswith("mp4") else None
    frames = chain(*(shot(seed, 30, speed=3) for seed in range(6)))
    path = clip(frames, name, container_options=index_first)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(UserWarning, match=r"breaks off at 0:0[23]\.\d of 0:06"):
        summary = summarize_video(path)
    assert min(per_part(summary, [30, 30, 30])) >= 1
    assert summary.duration < 4


def test_damage_in_the_middle_is_stepped_over(clip):
    path = clip(chain(*(shot(seed, 40, speed=3) for seed in range(5))))
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 1500] = bytes(1500)
    path.write_bytes(data)
    with pytest.warns(UserWarning, match="damaged near 0:0[12]"):
        summary = summarize_video(path)
    assert summary.times[-1] > 5.4


def write_sound(container, seconds, start=0):
    stream = container.add_stream("aac", rate=8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), "f4"), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 8000 * start
    return stream.encode(frame) + stream.encode()


def with_sound(path, new_path, seconds, start=0):
    with av.open(path) as source, av.open(new_path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = write_sound(target, seconds, start)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                packets.append(packet)
        target.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return new_path


def test_sound_that_outlasts_the_pictures_is_not_a_break(clip, tmp_path):
    path = with_sound(clip(shot(0, 30)), tmp_path / "long.mkv", 5)
    assert summarize_video(path).duration == pytest.approx(1, abs=0.2)


def test_the_sound_of_another_clip_does_not_fill_a_jump(clip, tmp_path):
    parts = []
    for seed, start in enumerate([0, 60, 30]):
        path = clip(shot(seed, 120), "part.ts", ticks=np.arange(120) + 30 * start)
        parts.append(with_sound(path, tmp_path / "sound.ts", 4, start).read_bytes())
    path.write_bytes(b"".join(parts))
    assert summarize_video(path).shares == pytest.approx(1 / 3, abs=0.01)


def test_files_that_are_not_videos(clip, tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with av.open(tmp_path / "cover.mp4", "w") as song:
        cover = song.add_stream("mjpeg", width=128, height=72, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic.value
        song.mux(write_sound(song, 1))
        song.mux(cover.encode(av.VideoFrame.from_image(Image.fromarray(scene(0)))))
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 200)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "no_index.mp4").write_bytes(clip(shot(0, 30, speed=3)).read_bytes()[:2000])
    for name, cause in {
        "missing.mp4": "There is no file",
        "sound.wav": "no video stream",
        "cover.mp4": "no video stream",
        "notes.txt": "no video stream",
        "empty.mp4": "cannot be read as a video",
        "no_index.mp4": "cannot be read as a video",
    }.items():
        with pytest.raises((ValueError, OSError), match=cause):
            summarize_video(tmp_path / name)


@pytest.mark.parametrize("count", [0, -1, 2.5, True, "nine", None])
def test_a_bad_count_is_refused_before_reading(count):
    with pytest.raises(ValueError, match="whole number"):
        summarize_video("unread.mp4", count)


@pytest.mark.parametrize("name", ["pipe:0.mp4", "take %03d.mp4", "-née 映画.mp4", "no_ending"])
def test_any_name_is_a_local_file(clip, tmp_path, monkeypatch, name):
    clip(shot(0, 5)).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(summarize_video(name)) == 1


def test_neither_an_address_nor_a_playlist_is_followed(tmp_path):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/clip.ts"
        playlist = tmp_path / "list.m3u8"
        playlist.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        with pytest.raises(FileNotFoundError):
            summarize_video(address)
        with pytest.raises(ValueError, match="cannot be read"):
            summarize_video(playlist)
        server.shutdown()
    assert requests == []


def test_a_title_that_is_not_utf_8(tmp_path):
    path = tmp_path / "old.avi"
    with av.open(path, "w") as clip:
        clip.metadata["title"] = "Cafe noir"
        stream = clip.add_stream("mjpeg", 5, width=64, height=32, pix_fmt="yuvj420p")
        pixels = np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)
        clip.mux([*stream.encode(av.VideoFrame.from_ndarray(pixels)), *stream.encode()])
    assert b"Cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert list(summarize_video(path, 1).indices) == [0]

"""MP4 files. Their boxes are parsed here, and colours follow from BT.709's own formulas."""

import errno
import struct
import sys
import weakref
from pathlib import Path

import av
import numpy as np
import pytest

from tack.rendering import Image, save_animation
from tests.cli.test_commands import tack  # noqa: F401 (a fixture)

# ruff: noqa: F811

COLORS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0), (68, 1, 84)]


def plain(color, size=(64, 48)):
    return Image(np.full((*size[::-1], len(color)), color))


def box(content, name, form, offset=0):
    return struct.unpack_from(form, content, content.index(name) + 4 + offset)


def decoded(path):
    """Each frame's red, green and blue, from the luma and chroma that the stream holds."""
    with av.open(str(path)) as video:
        for frame in video.decode(video=0):
            assert frame.format.name == "yuv420p"
            y, u, v = (
                np.frombuffer(p, np.uint8).reshape(-1, p.line_size)[: p.height, : p.width] + 0.0
                for p in frame.planes
            )
            luma, (u, v) = (
                (y - 16) / 219,
                ((c.repeat(2, 0).repeat(2, 1) - 128) / 224 for c in (u, v)),
            )
            red, blue = luma + 2 * (1 - 0.2126) * v, luma + 2 * (1 - 0.0722) * u
            yield 255 * np.dstack([red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("size", "even", "fps"),
    [((64, 48), (64, 48), 120), ((65, 47), (66, 48), 29.97), ((1, 1), (2, 2), 0.01)],
)
def test_a_video_has_its_frames_size_duration_and_colours(tmp_path, size, even, fps):
    path = tmp_path / "film.MP4"
    assert save_animation(path, (plain(color, size) for color in COLORS), fps=fps) == [path]
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    index = content[content.index(b"moov") :]
    assert box(index, b"stsz", ">I", 8) == (len(COLORS),) and box(index, b"avc1", ">HH", 24) == even
    ticks_per_second, ticks = box(index, b"mdhd", ">II", 12)
    assert ticks / ticks_per_second == pytest.approx(len(COLORS) / fps)
    # BT.709's primaries and matrix, sRGB's curve, and the limited range.
    assert box(index, b"colr", ">4sHHHB") == (b"nclx", 1, 13, 1, 0)
    for frame, color in zip(decoded(path), COLORS, strict=True):
        np.testing.assert_allclose(frame, np.broadcast_to(color, frame.shape), atol=3)


def test_an_odd_picture_is_not_stretched_and_transparency_is_white(tmp_path):
    pixels = np.zeros((33, 35, 4), np.uint8)
    pixels[..., 3] = np.random.default_rng(0).choice([0, 102, 255], (33, 35))
    save_animation(tmp_path / "a.mp4", [Image(pixels)])
    (frame,) = decoded(tmp_path / "a.mp4")
    assert abs(frame[:33, :35] - (255 - pixels[..., 3:])).mean() < 4


def test_frames_are_let_go_as_they_are_written(tmp_path):
    earlier = []

    def images():
        for _ in range(20):
            assert all(each() is None for each in earlier[:-1])
            earlier.append(weakref.ref(image := plain(COLORS[0])))
            yield image

    save_animation(tmp_path / "a.mp4", images())
    assert len(earlier) == len(list(decoded(tmp_path / "a.mp4"))) == 20


def test_a_failure_leaves_the_old_file(tmp_path):
    def failing(error):
        yield from map(plain, COLORS)
        raise error

    (target := tmp_path / "a.mp4").write_bytes(b"old")
    for images, error, message in [
        ([], ValueError, "at least one image"),
        ([plain(COLORS[0]), plain(COLORS[0], (9, 9))], ValueError, "frames must have one size"),
        ([plain(COLORS[0], (16385, 1))], ValueError, "at most 16,384 pixels each way"),
        (failing(KeyboardInterrupt("stop")), KeyboardInterrupt, "stop"),
        (failing(OSError(errno.ENOENT, "gone", "step.vtu")), FileNotFoundError, r"step\.vtu"),
    ]:
        with pytest.raises(error, match=message):
            save_animation(target, images)
    with pytest.raises(ValueError, match=r"fps must be a number from 0\.01 to 1,000"):
        save_animation(target, [plain(COLORS[0])], fps=2000)
    with pytest.raises(FileNotFoundError, match=r"there is no folder.*b\.mp4"):
        save_animation(tmp_path / "none" / "b.mp4", [plain(COLORS[0])])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_the_shell_writes_a_video_or_names_the_extra(tack, monkeypatch):
    line = "render ball.vti --volume distance --size 65x47 --orbit 3 --fps 60 -o a.mp4"
    assert tack(line).out == "Wrote a.mp4: 3 frames\n"
    assert np.shape(list(decoded("a.mp4"))) == (3, 48, 66, 3)
    before = Path("a.mp4").read_bytes()
    monkeypatch.setitem(sys.modules, "av", None)
    result = tack(line)
    assert (result.status, result.err.count("\n")) == (1, 1) and "`video` extra" in result.err
    assert Path("a.mp4").read_bytes() == before

"""`render`'s arguments, and what can be done with an `Image`."""

import errno
import io
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import tack.dataset as td
from tack.rendering import Camera, render
from tests.rendering.scenes import SIZE, soup
from tests.support import run_script


@pytest.fixture
def triangle():
    data = soup(np.eye(3))
    data.fields["heat"] = np.arange(3, dtype=np.float32)
    return data


@pytest.fixture
def image(triangle):
    return render(triangle, size=SIZE)


def decoded(file):
    with PIL.Image.open(file, formats=["PNG"]) as picture:
        return np.asarray(picture.convert("RGBA"))


def test_the_default_picture(triangle):
    image = render(triangle)
    assert (image.numpy().shape, image.numpy().dtype) == ((768, 1024, 4), np.uint8)
    np.testing.assert_array_equal(np.isinf(image.depth), (image.numpy() == 255).all(axis=-1))


def test_the_file_and_the_notebook_show_the_pixels(image, tmp_path):
    image.numpy()[:] = 0
    image.save(tmp_path / "picture.PNG")
    assert len(np.unique(image.numpy())) > 5
    np.testing.assert_array_equal(decoded(tmp_path / "picture.PNG"), image.numpy())
    np.testing.assert_array_equal(decoded(io.BytesIO(image._repr_png_())), np.asarray(image))
    assert [path.name for path in tmp_path.iterdir()] == ["picture.PNG"]


def test_a_full_disk_leaves_the_old_file(image, tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    target = tmp_path / "picture.png"
    target.write_bytes(b"old")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match=r"No space left.*picture\.png"):
        image.save(target)
    assert target.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_bad_path_is_named_and_leaves_nothing(image, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.picture\.png"):
        image.save(tmp_path / "absent" / "picture.png")
    with pytest.raises(ValueError, match=r"picture\.xyz.*must end in \.png"):
        image.save(tmp_path / "picture.xyz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": (0, 10)}, ValueError, "size must be from 1 to 16,384"),
        ({"size": (10, -1)}, ValueError, "size must be from 1 to 16,384"),
        ({"size": (16385, 10)}, ValueError, "size must be from 1 to 16,384"),
        ({"size": (10.5, 10)}, TypeError, "size must be two whole numbers"),
        ({"size": 100}, TypeError, "size must be two whole numbers"),
        ({"camera": (0, 0, 1)}, TypeError, "camera must be a Camera"),
        ({"color": "haet"}, KeyError, "no field 'haet': the fields are 'heat'"),
        ({"color": "#12"}, ValueError, "color must be a field"),
        ({"color": (255, 0, 0)}, ValueError, "from 0 to 1"),
        ({"color": np.zeros(1000)}, ValueError, "color must be a field"),
        ({"color": "heat", "cmap": "virdis"}, ValueError, "no colour map 'virdis': try 'viridis'"),
        ({"color": "heat", "cmap": 3}, TypeError, "cmap must be"),
        ({"color": "heat", "clim": (2, 1)}, ValueError, "clim must be two finite numbers"),
        ({"color": "heat", "clim": (0, np.inf)}, ValueError, "clim must be two finite numbers"),
        ({"color": "heat", "clim": 3}, ValueError, "clim must be two finite numbers"),
    ],
)
def test_a_bad_option_is_named(triangle, options, error, message):
    with pytest.raises(error, match=message):
        render(triangle, **options)


def test_what_cannot_be_drawn_is_refused(triangle):
    with pytest.raises(TypeError, match="data must be a DataSet"):
        render(np.eye(3))
    with pytest.raises(ValueError, match="needs a field on points or cells"):
        render(triangle, color=td.face_geometry(triangle).area)
    with pytest.raises(ValueError, match="belongs to another mesh"):
        render(soup(np.eye(3)), color=triangle.fields["heat"])


def test_volumes_lines_and_points_are_drawn_where_they_are():
    ball = td.clip(td.wavelet(4), td.Sphere((0, 0, 0), 3), inside=True)
    camera = Camera(position=(0, 0, 20), look_at=(0, 0, 0), up=(0, 1, 0))
    for data in (ball, td.extract_edges(ball), td.point_cloud(ball.positions())):
        assert render(data, size=(300, 300), camera=camera).depth.min() == pytest.approx(
            17, abs=0.05
        )


def test_an_empty_contour_can_be_coloured():
    empty = td.contour(td.wavelet(2), "RTData", 1e6)
    assert np.isposinf(render(empty, color="RTData", size=(320, 240)).depth).all()


def test_only_a_colour_map_needs_matplotlib(triangle, tmp_path, monkeypatch):
    source = """
        import sys, tack.rendering
        print([name for name in sys.modules if name.startswith(("matplotlib", "PIL", "vtk"))])
    """
    assert run_script(tmp_path, source) == "[]\n"
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    render(triangle, color="red", size=SIZE).save(tmp_path / "plain.png")
    with pytest.raises(ImportError, match=r"matplotlib is not installed.*`vis` extra"):
        render(triangle, color="heat", size=SIZE)

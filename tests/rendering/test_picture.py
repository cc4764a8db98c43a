"""`render`'s arguments, and what can be done with an `Image`."""

import errno
import io
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import tack
import tack.dataset as td
from tack.rendering import Image, Scene, render, save_animation
from tests.rendering.scenes import SIZE, pixel_camera, soup, wall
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


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 5, 3), (5, 7, 4)])
def test_a_picture_of_one_s_own_pixels(tmp_path, shape):
    given = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    expected = np.asarray(PIL.Image.fromarray(given).convert("RGBA")).copy()
    images = [Image(given), Image(tack.array(given / 255, tack.vec(shape[2])))]
    given[:] = 0
    for image in images:
        image.save(tmp_path / "a.png")
        np.testing.assert_array_equal(decoded(tmp_path / "a.png"), expected)
        np.testing.assert_array_equal(image.depth, np.full(shape[:2], np.inf, "f4"), strict=True)


def test_floats_are_clipped_and_other_pixels_refused():
    assert Image([[[-1, np.nan, np.inf]]]).numpy().tolist() == [[[0, 0, 255, 255]]]
    with pytest.raises(ValueError, match=r"3 or 4\), not \(4, 4\)"):
        Image(np.zeros((4, 4)))
    with pytest.raises(ValueError, match="whole numbers from 0 to 255"):
        Image([[[0, 0, 256]]])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_file_keeps_its_permissions(image, tmp_path):
    (target := tmp_path / "a.png").touch(0o600)
    image.save(target)
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_write_protected_file_is_kept(image, tmp_path, monkeypatch):
    (target := tmp_path / "picture.png").write_bytes(b"old")
    monkeypatch.setattr("os.access", lambda *_: False)  # A mode would not stop root.
    with pytest.raises(PermissionError, match=r"picture\.png"):
        image.save(target)
    assert target.read_bytes() == b"old"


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
    with pytest.raises(FileNotFoundError, match=r"absent\W+picture\.png"):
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
        ({"color": "heat", "clim": (0, 1), "log": True}, ValueError, "clim that is above 0"),
        ({"color": "heat", "component": 1}, ValueError, "component must be .* from 0 to 0"),
        ({"color": "heat", "nan_color": "gery"}, ValueError, "nan_color must be a colour"),
        ({"opacity": 50}, ValueError, "opacity must be a number from 0 to 1"),
        ({"edges": "thin"}, ValueError, "edges must be True or a colour"),
        ({"line_width": 0}, ValueError, "line_width must be a number from 0.1 to 1,000"),
        ({"radius": -1}, ValueError, "radius must be more than 0"),
        ({"tolerance": 0}, ValueError, "tolerance is a fraction"),
        ({"background": "clear"}, ValueError, "background must be None or a colour"),
        ({"title": 3}, TypeError, "title must be text"),
        ({"colour": "red"}, TypeError, "no option 'colour': did you mean 'color'"),
        ({"scalars": "heat"}, TypeError, "no option 'scalars': it has axes, background"),
        ({"color": "heat", "cmap": []}, ValueError, "cmap must have at least one colour"),
        ({"color": "heat", "cmap": ["red", 3]}, ValueError, "each item of cmap must be a colour"),
        ({"color": "heat", "rgb": True}, ValueError, "rgb needs a field of red, green and blue"),
    ],
)
def test_a_bad_option_is_named(triangle, options, error, message):
    with pytest.raises(error, match=message):
        render(triangle, **options)


@pytest.mark.parametrize("option", [{"cmap": "magma"}, {"clim": (0, 1)}, {"component": 0}])
def test_a_colour_scale_with_no_field_warns(triangle, option):
    with pytest.warns(UserWarning, match="need a field: pass its name as color="):
        render(triangle, size=SIZE, **option)


def test_what_cannot_be_drawn_is_refused(triangle):
    with pytest.raises(TypeError, match="data must be a DataSet"):
        render(np.eye(3))
    with pytest.raises(ValueError, match="needs a field on points or cells"):
        render(triangle, color=td.face_geometry(triangle).area)
    with pytest.raises(ValueError, match="belongs to another mesh"):
        render(soup(np.eye(3)), color=triangle.fields["heat"])


def test_nothing_at_all_gives_the_background():
    empty = soup(np.empty((0, 3, 3)))
    empty.fields["u"] = np.empty(0, np.float32)
    scene = Scene().add(empty, color="u", edges=True).add_volume(empty, "u").add_outline(empty)
    for each in (scene, Scene(), Scene().add(td.PartitionedDataSet([]), color="u")):
        assert (each.render(size=(320, 240), shadows=True).numpy()[:, :240] == 255).all()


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


def test_a_clear_background_is_kept_in_png_and_is_white_in_jpeg(tmp_path):
    half = wall(0, upper=(20.5, 99))
    image = render(half, color="red", background=None, camera=pixel_camera(), size=SIZE)
    image.save(tmp_path / "a.png")
    image.save(tmp_path / "a.JPG")
    row = decoded(tmp_path / "a.png")[9]
    assert row[19:22, 3].tolist() == [255, 128, 0]
    np.testing.assert_allclose(row[20, :3], (255, 0, 0), atol=9)
    with PIL.Image.open(tmp_path / "a.JPG", formats=["JPEG"]) as picture:
        np.testing.assert_allclose(
            np.asarray(picture)[9, [5, 50]], [(255, 0, 0), (255,) * 3], atol=10
        )


def test_a_scene_keeps_what_it_was_given(triangle):
    scene = Scene().add(triangle, color="heat")
    before = scene.render(size=SIZE).numpy()
    triangle.geometry.values[0], triangle.fields["heat"].values[0] = (5, 5, 5), 9
    np.testing.assert_array_equal(scene.render(size=SIZE).numpy(), before)
    assert list(triangle.fields) == ["heat"]


def test_an_animation_is_a_gif_or_numbered_frames(triangle, tmp_path):
    images = [render(triangle, color=color, size=SIZE) for color in ("red", "green", "heat")]
    assert save_animation(tmp_path / "a.gif", iter(images), fps=5) == [tmp_path / "a.gif"]
    files = save_animation(tmp_path / "a.png", iter(images))
    assert [file.name for file in files] == ["a-0000.png", "a-0001.png", "a-0002.png"]
    with PIL.Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (3, 200, 0)
        for number, image in enumerate(images):
            gif.seek(number)
            np.testing.assert_allclose(
                np.asarray(gif.convert("RGBA")), image.numpy().astype(int), atol=12
            )
            is_white = (image.numpy() == 255).all(axis=2)
            assert is_white[0, 0] and (np.asarray(gif.convert("RGB"))[is_white] == 255).all()
            np.testing.assert_array_equal(decoded(files[number]), image.numpy())


def test_a_bad_animation_leaves_the_old_file(triangle, image, tmp_path):
    (target := tmp_path / "a.gif").write_bytes(b"old")
    for images, error, message in [
        ([], ValueError, "at least one image"),
        ([image, image.numpy()], TypeError, "frame 1 must be an Image"),
        ([image, render(triangle, size=(9, 9))], ValueError, "frames must have one size"),
    ]:
        with pytest.raises(error, match=message):
            save_animation(target, images)
    with pytest.raises(TypeError, match="the path comes first"):
        save_animation([image], target)
    with pytest.raises(ValueError, match=r"must end in \.gif, \.mp4, \.png"):
        save_animation(tmp_path / "a.avi", [image])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]

"""A colour bar's options, the legend, labels, the ticked box, fonts, and the view of flat data."""

import itertools

import matplotlib
import numpy as np
import PIL.ImageDraw
import pytest
from scipy import ndimage

import tack.dataset as td
from tack.rendering import Camera, Image, Scene, render
from tack.rendering.annotations.ticks import ticks_with_ends
from tests.rendering.scenes import OUTSIDE, RAMP, SIZE, levels, pixel_camera, rays, wall
from tests.rendering.test_annotations import ball, beam, lettered, number


@pytest.fixture
def written(monkeypatch):
    """Each text that Pillow draws, with its box and its font."""
    found, text = [], PIL.ImageDraw.ImageDraw.text

    def spy(self, place, string, fill, font, **options):
        found.append((string, self.textbbox(place, string, font, anchor=options["anchor"]), font))
        text(self, place, string, fill, font, **options)

    monkeypatch.setattr(PIL.ImageDraw.ImageDraw, "text", spy)
    return found


def strings(written):
    return [text for text, _, _ in written]


def assert_apart(written):
    for (_, a, _), (_, b, _) in itertools.combinations(written, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


@pytest.mark.parametrize("camera", [None, Camera((4, -3, 0.5), (4, 0, 0.5), (0, 0, 1))])
@pytest.mark.parametrize("location", ["left", "right", "top", "bottom"])
def test_a_bar_is_at_its_side_and_clear_of_the_data(location, camera):
    image = render(beam(), color="x", bar_location=location, camera=camera, size=(400, 300))
    bar = np.argwhere(lettered(image) & (np.ptp(image.numpy()[..., :3], axis=-1) > 40))
    data, axis = np.argwhere(np.isfinite(image.depth)), int(location in ("left", "right"))
    first, second = (bar, data) if location in ("left", "top") else (data, bar)
    assert first[:, axis].max() < second[:, axis].min()
    assert np.ptp(bar[:, 1 - axis]) > 8 * np.ptp(bar[:, axis])


@pytest.mark.parametrize(
    ("format", "ends"),
    [(".2f", ["0.00", "8.00"]), ("%.0e", ["0e+00", "8e+00"]), ("{:d} m", ["0 m", "8 m"])],
)
def test_a_bar_has_its_format(format, ends, written):
    render(beam(), color="x", bar_format=format, size=(400, 300))
    assert [strings(written)[k] for k in (1, -1)] == ends


@pytest.mark.parametrize(
    "options",
    [
        {"bar_format": "{0.real}"},
        {"bar_format": ".999f"},
        {"bar_location": "up"},
        {"bands": 0},
        {"center": "a"},
    ],
    ids=str,
)
def test_a_bad_option_of_a_bar_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        render(beam(), color="x", **options)


def strip(**options):
    data = wall(0, (0, 0), SIZE)
    return render(data, color="x", camera=pixel_camera(), size=SIZE, **options)


def test_bands_are_discrete_and_the_bar_has_their_borders(written):
    expected = matplotlib.colormaps["viridis"].resampled(3)([0, 1, 2])[:, :3].repeat(22, 0) * 255
    np.testing.assert_allclose(strip(bands=3).numpy()[9, :, :3], expected, atol=2)
    render(beam(), color="x", bands=5, size=(400, 300))
    assert [*map(number, strings(written)[1:])] == pytest.approx(np.linspace(0, 8, 6))


@pytest.mark.parametrize("clim", [None, (0, 66)])
def test_the_centre_has_the_middle_colour(clim):
    x = np.arange(SIZE[0]) + 0.5
    found = levels(strip(cmap=RAMP, center=16, clim=clim))[9]
    np.testing.assert_allclose(found, 0.5 + (x - 16) / 100, atol=0.02)


@pytest.mark.parametrize(("low", "high"), [(1234567.0, 84920000.0), (0.5, 3e6), (120.0, 98765.0)])
@pytest.mark.parametrize("is_log", [False, True])
def test_the_labels_of_a_bar_have_one_notation(low, high, is_log):
    labels = [label for _, label in ticks_with_ends(low, high, 6, 0.05, is_log=is_log)]
    assert len({label.isascii() for label in labels}) == 1


@pytest.mark.parametrize(
    "title", ["turbulent_kinetic_energy_dissipation", "Equivalent plastic strain at nodes"]
)
def test_a_long_title_is_written_whole(title, written):
    render(beam(), color="x", color_bar=title, size=(640, 480))
    assert title in " ".join(strings(written))


def test_the_legend_has_each_labelled_colour_once(written):
    scene = Scene().add(ball(), color="red", label="shell").add(ball(), color="red", label="shell")
    scene.add(td.uniform_grid((2,)), color="blue", label="rod").add(ball(), color="lime")
    image = scene.render(size=(400, 300))
    assert strings(written) == ["shell", "rod"]
    colors = {tuple(each) for each in image.numpy()[lettered(image)][:, :3].tolist()}
    assert colors >= {(255, 0, 0), (0, 0, 255)} and (0, 255, 0) not in colors


def test_to_pixels_undoes_the_rays_of_a_camera():
    points = OUTSIDE.position + rays(OUTSIDE) * 4
    image = render(ball(), camera=OUTSIDE, size=SIZE)
    np.testing.assert_allclose(image.to_pixels(points), np.mgrid[: SIZE[0], : SIZE[1]].T + 0.5)
    assert np.isnan(image.to_pixels(np.multiply(OUTSIDE.position, 2))).all()
    with pytest.raises(ValueError, match="has no camera"):
        Image(image).to_pixels([0, 0, 0])


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("location", ["left", "right", "top"])
def test_to_pixels_finds_points_in_a_picture_that_shrank_for_its_bar(location, parallel):
    points = np.float32([[-2, 0, -1.4], [0.3, 1, 1.5], [2, 0, 0]])
    camera = Camera((0, -6, 0), (0, 0, 0), (0, 0, 1), parallel=parallel)
    options = {"point_size": 8, "bar_location": location, "camera": camera, "size": (400, 300)}
    image = render(td.point_cloud(points), color="x", **options)
    blobs, count = ndimage.label(np.isfinite(image.depth))
    centres = np.array(ndimage.center_of_mass(blobs > 0, blobs, range(1, count + 1)))[:, ::-1] + 0.5
    np.testing.assert_allclose(image.to_pixels(points), sorted(centres.tolist()), atol=0.5)


def test_labels_stand_by_their_points_and_apart(written):
    scene = Scene().add(ball())
    for text in "north", "pole", "top":
        scene.add_label((0, 0, 1), text)
    image = scene.add_label((9, -12, 6), "behind").render(camera=OUTSIDE, size=(400, 300))
    assert strings(written) == ["north", "pole", "top"]
    assert_apart(written)
    point = image.to_pixels((0, 0, 1))
    for _, box, _ in written:
        assert np.hypot(*(np.clip(point, box[:2], box[2:]) - point)) < 12
    assert image.numpy()[int(point[1]), int(point[0]), :3].max() < 60


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("angles", [(-60, 25), (20, 8), (135, 60), (200, -35), (93, 45)])
def test_the_box_has_numbers_at_their_places_and_hides_nothing(angles, parallel, written):
    data = td.uniform_grid((2, 2, 2), (1.5, 110, -61), (7, 6, 5.5))
    scene = Scene().add(data, color="red").add_axes(("X", "Y", "Z"))
    camera = Camera.fit(
        scene, azimuth=angles[0], elevation=angles[1], parallel=parallel, size=(500, 400)
    )
    image = scene.render(camera=camera, size=(500, 400))
    assert_apart(written)
    assert set("XYZ") <= set(strings(written))
    numbers = [(number(text), box) for text, box, _ in written if text not in "XYZ"]
    axes = [0 if 0 < value < 10 else 1 if value > 100 else 2 for value, _ in numbers]
    assert min(np.bincount(axes)) >= 2
    for axis, (value, box) in zip(axes, numbers, strict=True):
        ticks = data.positions().astype(float)
        ticks[:, axis] = value
        pixels = image.to_pixels(ticks)
        assert np.hypot(*(np.clip(pixels, box[:2], box[2:]) - pixels).T).min() < 12
    bare = render(data, color="red", camera=camera, size=(500, 400))
    inside = ndimage.binary_erosion(np.isfinite(bare.depth), iterations=3)
    np.testing.assert_array_equal(image.numpy()[inside], bare.numpy()[inside])


def test_a_letter_that_the_font_lacks_comes_from_another(written):
    render(ball(), title="field ℊ", size=(400, 300))
    assert [(text, font.getname()[0]) for text, _, font in written] == [
        ("field ", "DejaVu Sans"),
        ("ℊ", "STIXGeneral"),
    ]


def is_face_on(scene):
    camera = Camera.fit(scene)
    return np.allclose(np.subtract(camera.position, camera.look_at)[[0, 2]], 0)


def test_flat_data_stays_face_on_with_glyphs_and_lines():
    sheet = td.uniform_grid((6, 1, 6))
    sheet.fields["v"] = np.float32(sheet.positions() * (1, 0, -1) + (1, 0.5, 0))
    arrows, rod = td.glyphs(sheet, "v"), td.uniform_grid((6,), (0, 0, 2))
    assert is_face_on(Scene().add(sheet).add(arrows).add(rod, radius=0.3))
    assert is_face_on(Scene().add(td.tubes(rod, 0.1)).add(sheet))
    assert is_face_on(Scene().add(arrows)) and is_face_on(arrows)
    assert not is_face_on(Scene().add(sheet).add(td.uniform_grid((2, 2, 2))))
    assert not is_face_on(Scene().add(td.uniform_grid((21, 2, 21))))


def test_the_contour_of_a_block_of_lines_is_no_large_dot():
    blocks = td.PartitionedDataSet([td.uniform_grid((5, 5)), td.uniform_grid((5,), (0, -1, 0))])
    image = render(td.contour(blocks, "x", 1.5), size=(768, 768))
    assert np.isfinite(image.depth).sum(axis=1).max() <= 3

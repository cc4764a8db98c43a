"""Pieces give the picture of the uncut data: in one process, on two devices, and on ranks."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.rendering import Scene, render
from tests.pieces.blocks import bracket, channel
from tests.ranks import run_on_ranks
from tests.rendering.scenes import OUTSIDE, SIZE, difference, mesh, pixel_camera, sphere, wall
from tests.rendering.test_gltf import parts_in
from tests.rendering.test_thin_solids import THIN, layered, placed
from tests.rendering.test_volumes import BLACK, TURNED, cube, filled, tetrahedra


def ball():
    points, triangles = sphere(7)
    return filled(mesh(points * (1.2, 1, 0.8), triangles), lambda x, y, z: x * y + z)


def fog():
    return filled(cube(), lambda x, y, z: np.sin(3 * x) + y * z)


def floor():
    return wall(-0.9, -2, 2)


def pictures(cut):
    """`cut` takes a dataset and a number of pieces."""
    size, shell = (180, 130), cut(ball(), 3)
    yield Scene().add(shell, color="u").add(floor()).render(size=size, shadows=True)
    yield Scene().add(shell, color="u", opacity=0.5).add_outline(shell).render(size=size)
    scene = Scene().add_volume(cut(fog(), 4), "u", opacity=[0, 0.1]).add(floor(), opacity=0.3)
    yield scene.add(shell, color="red", opacity=0.3).render(size=size)
    solid = cut(filled(tetrahedra(), lambda x, y, z: x + y * 2), 2)
    yield Scene().add_volume(solid, "u", opacity=0.05, resolution=12).render(size=size)
    duct = cut(placed(layered(2, lambda x, y, z: 1 - abs(z)), TURNED * (1, 1, THIN)), 2)
    yield Scene().add_volume(duct, "u", resolution=12).render(size=size)
    for look in ({"shade": True}, {"mode": "maximum"}, {"mode": "integral"}):
        scene = Scene().add_volume(cut(fog(), 4), "u", **look)
        yield scene.add(ball(), color="red").render(size=size)
        yield Scene().add_volume(solid, "u", resolution=12, **look).render(size=size)
    yield Scene().add_volume(fog(), "u", mode="integral").add(shell).render(size=size)


def assert_alike(image, expected):
    assert np.ptp(expected.numpy()) > 100
    assert difference(image, expected).max() <= 2
    np.testing.assert_allclose(image.depth, expected.depth, rtol=1e-5)


@pytest.mark.parametrize("ghost_layers", [0, 1])
def test_pieces_give_the_uncut_picture(ghost_layers):
    uncut = pictures(lambda data, count: data)
    for image in pictures(lambda data, count: td.split(data, count, ghost_layers)):
        assert_alike(image, next(uncut))


def test_a_translucent_solid_has_no_walls_between_its_pieces():
    options = {"color": "u", "opacity": 0.5, "camera": OUTSIDE, "size": SIZE}
    assert_alike(render(td.split(fog(), 3), **options), render(fog(), **options))


@pytest.mark.parametrize("blocks", [channel, bracket])
def test_blocks_of_different_dimensions_give_the_merged_picture(blocks):
    def scenes(data):
        yield Scene().add(data, color="u", edges=True)
        yield Scene().add(data, color="c", opacity=0.5)
        yield Scene().add_volume(data, "c", resolution=12)

    for scene, merged in zip(scenes(blocks()), scenes(td.merge_pieces(blocks())), strict=True):
        assert_alike(scene.render(size=(180, 130)), merged.render(size=(180, 130)))


def test_a_block_of_lines_leaves_a_volume_of_integers_as_it_is():
    grid, line = cube(), td.uniform_grid((5,), (0, -3, 0))
    grid.fields["id"], grid.name = 1_700_000_000 + np.arange(grid.num_cells), "fluid"
    blocks = td.PartitionedDataSet([grid, line])
    assert_alike(*(Scene().add_volume(data, "id").render(size=SIZE) for data in (blocks, grid)))


def test_a_block_of_lines_leaves_a_plate_whole():
    plate = td.uniform_grid((5, 5), (10, 10, 0), 8)
    line = td.uniform_grid((5,), (10, 4, 0), 8)
    image = render(td.PartitionedDataSet([plate, line]), camera=pixel_camera(), size=SIZE)
    assert np.isfinite(image.depth[10:42, 10:42]).all()
    assert np.isfinite(image.depth[3:5, 10:42]).all() and np.isinf(image.depth[6:9]).all()


def test_a_ray_along_a_seam_is_counted_once():
    grid = filled(td.uniform_grid((5, 5, 5), (0.5, 0.5, 0), 16))
    for parallel in (False, True):
        options = {"camera": pixel_camera((65, 65), parallel), "size": (65, 65)}
        uncut, cut = (
            Scene().add_volume(data, "u", cmap=BLACK, opacity=0.05).render(**options)
            for data in (grid, td.split(grid, 8))
        )
        assert_alike(cut, uncut)


@pytest.mark.backends("opencl")
def test_pieces_may_be_on_different_devices(backend):
    with tack.device("cpu"):
        uncut, cut = (ball(), fog()), (td.split(ball(), 2), td.split(fog(), 2))
        ground = floor()

    def drawn(shell, medium):
        # With no smoothing, the seams need no kernels, which are slow to compile here.
        scene = Scene().add(shell, color="u", feature_angle=0).add(ground, opacity=0.5)
        return scene.add_volume(medium, "u", opacity=0.02).render(size=(320, 130), shadows=True)

    mixed = (td.PartitionedDataSet([a, b.to_device(backend.device)]) for a, b in cut)
    image, expected = drawn(*mixed), drawn(*uncut)
    assert np.ptp(expected.numpy()) > 100
    assert (difference(image, expected) > 2).mean() < 0.002


def test_ghost_and_hidden_cells_are_not_drawn_and_do_not_set_the_scale():
    grid = td.uniform_grid((5, 2, 2), (10, 10, 0), 10)
    grid.fields["u"] = np.float32([1, 99, 2, -99])
    grid.ghosts.cells = [0, 32, 0, 1]
    options = {"color": "u", "cmap": "gray", "background": "red", "size": SIZE}
    row = render(grid, camera=pixel_camera(parallel=True), **options).numpy()[15, 15:50:10, :3]
    assert row.tolist() == [[0, 0, 0], [255, 0, 0], [255, 255, 255], [255, 0, 0]]


def test_bytes_of_red_green_and_blue_stay_bytes_where_a_block_lacks_them():
    left, right = wall(0, 0, 20), wall(0, (30, 0), (50, 20))
    left.fields["RGB"], left.name = np.uint8([[255, 51, 0]] * 2), "left"
    options = {"color": "RGB", "nan_color": "blue", "camera": pixel_camera(), "size": SIZE}
    pixels = render(td.PartitionedDataSet([left, right]), rgb=True, **options).numpy()
    assert pixels[9, [15, 40], :3].tolist() == [[255, 51, 0], [0, 0, 255]]


def test_a_block_that_lacks_the_field_has_the_colour_of_nan():
    left, right = wall(0, 0, 20), wall(0, (30, 0), (50, 20))
    left.fields["id"], left.name = np.int32([1_700_000_001, 1_700_000_002]), "left"
    options = {"color": "id", "nan_color": "red", "camera": pixel_camera(), "size": SIZE}
    pixels = render(td.PartitionedDataSet([left, right]), **options).numpy()
    assert pixels[9, 40].tolist() == [255, 0, 0, 255]
    assert [pixels[2, 15, :3].tolist(), pixels[15, 2, :3].tolist()] == [[68, 1, 84], [253, 231, 37]]


@pytest.mark.slow
def test_ranks_change_actors_and_make_figures_and_models_together(tmp_path):
    source = """
        from matplotlib.figure import Figure
        from tack.rendering import Scene
        from tests.rendering.scenes import difference
        from tests.rendering.test_actors import assert_cells_are_the_pieces_own, block
        from tests.rendering.test_figures import LEVELS, PLACES, grey_at, sheet

        data, size = td.split(block(), 2, comm=comm), (200, 150)
        look = {"color": "c", "contour_field": "u", "lic": "v", "bar_location": "top"}
        scene, whole = Scene().add(data, color="u"), Scene().add(block(), **look)
        scene.actors[0].update(**look)
        image, expected = (s.add_axes().render(size=size, ids=True) for s in (scene, whole))
        assert (difference(image, expected) > 2).mean() < 0.01
        cells = data.gather(lambda piece: piece.fields["c"].numpy())
        assert_cells_are_the_pieces_own(Scene().add(data).render(size=size, ids=True), cells)
        for name in "a.glb", "a.pdf":
            scene.save(name)
        left, right = Figure((8, 3), dpi=80).subplots(1, 2)
        td.split(sheet(), 2, comm=comm).plot(left, color="u", cmap="gray")
        td.split(td.uniform_grid((5,)), 2, comm=comm).plot(right, y="2 * x")
        assert right.lines[0].get_ydata().tolist() == [0, 2, 4, 6, 8]
        if comm.rank == 2:
            np.testing.assert_allclose(grey_at(left, PLACES), LEVELS, atol=0.02)
    """
    run_on_ranks(tmp_path, 3, source)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert sum(part.GetNumberOfPolys() for part in parts_in(tmp_path / "a.glb")) == 64


@pytest.mark.slow
def test_every_rank_gets_the_uncut_picture_or_the_same_error(tmp_path):
    # Of the three ranks, one has no piece of the tetrahedra, and one has two of the grid.
    source = """
        from tack.rendering import render
        from tests.rendering.test_pieces import ball, pictures

        def cut(data, count):
            return td.split(data, count, comm=comm)

        images = list(pictures(cut))
        np.savez(f"{comm.rank}.npz", [x.numpy() for x in images], [x.depth for x in images])
        with pytest.raises(KeyError, match="no field 'v'"):
            render(cut(ball(), 1), color="v")
    """
    run_on_ranks(tmp_path, 3, source)
    results = []
    for rank in range(3):
        with np.load(tmp_path / f"{rank}.npz") as file:
            results.append((file["arr_0"], file["arr_1"]))
    np.testing.assert_equal(results[1:], results[:2])
    for pixels, depth, expected in zip(*results[0], pictures(lambda data, _: data), strict=True):
        np.testing.assert_allclose(pixels, expected.numpy().astype(int), atol=2)
        np.testing.assert_allclose(depth, expected.depth, rtol=1e-5)

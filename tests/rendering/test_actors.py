"""Changing an actor gives a new scene's picture without the work, and pixels know their cells."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene, render
from tests.pieces.blocks import bracket, channel
from tests.rendering.scenes import (
    OUTSIDE,
    SIZE,
    assert_same,
    cast,
    mesh,
    pixel_camera,
    portable,
    rays,
    sphere,
    wall,
)

CORNER = Camera((9, -8, 7), (1.5, 1, 1), (0, 0, 1))

COSTLY = ("_mark_outer_cells", "_clip_ears", "normals._measure", "box_tree._build_level")
"""The kernels that extract a grid's surface, split faces, and make normals and trees."""


def block():
    grid = td.uniform_grid((4, 3, 3))
    grid.fields["u"] = (grid.positions() @ [1, 2, 3]).astype("f4")
    grid.fields["v"] = np.sin(grid.positions()).astype("f4")
    grid.fields["c"] = np.arange(grid.num_cells, dtype="f4")
    return grid


def costly_work(profile):
    return [name for name in COSTLY if name in repr(profile)]


CHANGES = [
    {"color": "c"},
    {"color": "v", "component": 1},
    {"color": "v", "rgb": True},
    {"color": "u * x"},
    {"color": "red"},
    {"cmap": "gray", "clim": (2, 6), "bands": 3},
    {"log": True},
    {"opacity": 0.5},
    {"contours": 4},
]


@pytest.mark.parametrize("pieces", [1, 3])
@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_a_change_gives_the_new_picture_with_no_costly_work(change, pieces):
    data = block() if pieces == 1 else td.split(block(), pieces)
    view = {"camera": CORNER, "size": SIZE}
    scene = Scene().add(data, color="u")
    before = scene.render(**view)
    with tack.profile() as profile:
        scene.actors[0].update(**change)
        after = scene.render(**view)
    assert not costly_work(profile)
    assert_same(after, render(data, **{"color": "u"} | change, **view))
    assert (after.numpy() != before.numpy()).any()


def test_the_tree_for_shadows_serves_every_camera_and_look():
    def scene(color):
        ball = mesh(*sphere(6))
        rod = td.uniform_grid((3,), (-1, -1.5, 0.5))
        return Scene().add(ball, color=color).add(wall(-1, -3, 3)).add(rod).add(block(), color="u")

    with tack.profile() as first:
        (kept := scene("red")).render(camera=OUTSIDE, size=SIZE, shadows=True)
    assert costly_work(first) == [*COSTLY]
    view = {"camera": Camera((-5, -4, 4), (0, 0, 0), (0, 0, 1)), "size": SIZE}
    with tack.profile() as later:
        kept.actors[0].color, kept.actors[1].visible = "z", False
        kept.render(camera=OUTSIDE, size=SIZE, shadows=True)
        kept.actors[1].visible = True
        image = kept.render(shadows=True, **view)
    assert not costly_work(later)
    assert_same(image, scene("z").render(shadows=True, **view))
    assert (image.numpy() != kept.render(**view).numpy()).any()


def test_a_hidden_or_removed_actor_leaves_the_picture_its_frame_and_its_bars():
    alone = render(mesh(*sphere(4)), color="red", size=(200, 150))
    scene = Scene().add(mesh(*sphere(4)), color="red").add(block(), color="u")
    scene.actors[1].visible = False
    assert_same(scene.render(size=(200, 150)), alone)
    scene.actors[1].visible = True
    assert_same(scene.remove(scene.actors[1]).render(size=(200, 150)), alone)


def test_a_refused_change_changes_nothing():
    scene = Scene().add(block(), color="u")
    before, (actor,) = scene.render(size=SIZE), scene.actors
    with pytest.raises(KeyError, match="no field 'q'"):
        actor.update(opacity=0.2, color="q")
    with pytest.raises(TypeError, match="did you mean 'color'"):
        actor.update(colour="c")
    assert (actor.color, actor.opacity, actor.limits) == ("u", 1, (0, 13))
    assert_same(scene.render(size=SIZE), before)


def test_only_a_new_field_reads_the_dataset_again():
    data = block()
    scene = Scene().add(data, color="u")
    expected = render(data, color="u", opacity=0.5, size=SIZE)
    data.fields["u"].values[:] = data.positions()[:, 0]
    scene.actors[0].opacity = 0.5
    assert_same(scene.render(size=SIZE), expected)
    data.geometry = data.positions() * (1, 2, 1)
    scene.actors[0].color = "u"
    assert_same(scene.render(size=SIZE), render(data, color="u", opacity=0.5, size=SIZE))


def test_a_volume_takes_other_colours_without_new_bricks():
    scene, change = Scene().add_volume(block(), "u"), {"cmap": "gray", "opacity": [0.5, 0]}
    with tack.profile() as profile:
        scene.actors[0].update(**change)
    assert "volumes.bricks" not in repr(profile)
    assert_same(
        scene.render(size=SIZE), Scene().add_volume(block(), "u", **change).render(size=SIZE)
    )
    scene.actors[0].update(field="c")
    assert_same(
        scene.render(size=SIZE), Scene().add_volume(block(), "c", **change).render(size=SIZE)
    )


def test_edges_come_and_go():
    scene, view = Scene().add(block(), color="u"), {"camera": CORNER, "size": SIZE}
    scene.actors[0].update(edges=True)
    with tack.profile() as profile:
        images = [scene.actors[0].update(edges=e) and scene.render(**view) for e in (False, "red")]
    assert not costly_work(profile)
    for image, edges in zip(images, (False, "red"), strict=True):
        assert_same(image, render(block(), color="u", edges=edges, **view))


def with_boundary_values():
    grid = block()
    walls = td.boundary(grid)
    values = {walls: 20 + np.arange(len(walls), dtype="f4")}
    grid.fields["c"] = td.Field(td.Constant(grid), grid.fields["c"].values, boundary=values)
    return grid


def discontinuous():
    sheet = wall(0, 0, 3)
    sheet.fields["c"] = td.Field(td.L2(sheet), np.float32([0, 1, 2, 5, 4, 3]))
    return sheet


def polyline():
    turns = np.linspace(0, 20, 400)
    cells = td.UnstructuredTopology([4], [0, 400], range(400))
    points = np.float32([np.cos(turns), np.sin(turns), turns / 9]).T
    return td.DataSet(cells, points, {"c": np.float32(turns)})


def disagreeing_at_seams():
    halves = td.split(block(), 2)
    halves.fields["c"] = [np.full(piece.num_points, k, "f4") for k, piece in enumerate(halves)]
    return halves


def small_pieces():
    return td.split(block(), 12)


@pytest.mark.parametrize(
    "make",
    [with_boundary_values, discontinuous, polyline, small_pieces, disagreeing_at_seams, channel],
)
def test_any_field_is_found_again_on_any_data(make):
    scene = Scene().add(data := make())
    with tack.profile() as profile:
        scene.actors[0].color = "c"
    assert not costly_work(profile)
    assert_same(scene.render(size=SIZE), render(data, color="c", size=SIZE))


def test_a_quadratic_field_is_subdivided_for():
    data = wall(0, (0, 0), (60, 20))
    space = td.H1(data, order=2)
    data.fields["u"] = td.Field(space, ((space.positions()[:, 0] / 30 - 1) ** 2).astype("f4"))
    scene = Scene().add(data)
    scene.actors[0].color = "u"
    assert_same(scene.render(size=SIZE), render(data, color="u", size=SIZE))
    with tack.profile() as profile:
        scene.actors[0].update(clim=(0, 0.5), cmap="gray")
    assert not costly_work(profile)
    assert_same(
        scene.render(size=SIZE), render(data, color="u", clim=(0, 0.5), cmap="gray", size=SIZE)
    )


def test_a_hidden_block_is_gone_and_keeps_its_share_of_the_scale():
    data = bracket()
    first, *others = data.blocks
    scene = Scene().add(data, color="u")
    limits = scene.actors[0].update(hidden_blocks=first).limits
    assert limits == Scene().add(data, color="u").actors[0].limits
    rest = td.PartitionedDataSet([piece for piece in data if piece.name in others])
    assert_same(scene.render(size=SIZE), render(rest, color="u", clim=limits, size=SIZE))
    with pytest.raises(KeyError, match="no block 'nothing'"):
        scene.actors[0].update(hidden_blocks=["nothing"])


@portable
def test_each_pixel_has_the_cell_that_a_ray_meets(backend):
    rng = np.random.default_rng(1)
    data = mesh(rng.uniform(-1.3, 1.3, (30, 3)), range(30))
    scene = Scene().add(wall(9, 50, 51)).add(data, opacity=0.5)
    image = scene.render(camera=OUTSIDE, size=SIZE, ids=True)
    depth, seen, is_plain = cast(data, OUTSIDE)
    assert len(np.unique(seen[is_plain])) > 6
    np.testing.assert_array_equal(image.cell_ids[is_plain], seen[is_plain])
    np.testing.assert_array_equal(image.actor_ids[is_plain], np.where(seen < 0, -1, 1)[is_plain])
    y, x = np.argwhere(is_plain & (seen >= 0))[0]
    actor, piece, cell, position = image.pick(x, y)
    assert (actor, piece, cell) == (scene.actors[1], 0, seen[y, x])
    np.testing.assert_allclose(
        position, OUTSIDE.position + rays(OUTSIDE)[y, x] * depth[y, x], atol=2e-3
    )
    assert image.pick(0, 0) is image.pick(-1, 999) is None


def assert_cells_are_the_pieces_own(image, pieces):
    """`pieces` has each piece's values of "c", which are the cells' ids in the whole `block`."""
    y, x = np.argwhere(image.cell_ids >= 0).T
    picks = [*map(image.pick, x, y)]
    places = np.array([pick.position for pick in picks])
    is_plain = (abs(places % 1 - 0.5) < 0.3).sum(axis=1) == 2
    expected = np.clip(places, 0, (2.5, 1.5, 1.5)).astype(int) @ (1, 3, 6)
    found = np.array([pieces[pick.piece][pick.cell] for pick in picks])
    assert len(set(found[is_plain])) == 10
    np.testing.assert_array_equal(found[is_plain], expected[is_plain])


@pytest.mark.parametrize(("count", "ghost_layers"), [(1, 0), (3, 0), (3, 1), (12, 0)])
def test_cells_are_those_of_the_pieces_that_were_added(count, ghost_layers):
    data = td.split(block(), count, ghost_layers)
    options = {"color": "u", "bar_location": "left", "camera": Camera.fit(data, size=(200, 150))}
    image = render(data, size=(200, 150), ids=True, **options)
    assert_cells_are_the_pieces_own(image, [piece.fields["c"].numpy() for piece in data])


def test_points_and_lines_have_their_cells():
    cloud = td.point_cloud(np.float32([[10, 10, 0], [30, 10, 0]]))
    scene = Scene().add(cloud, point_size=6).add(td.uniform_grid((4,), (5, 30, 0), 15))
    image = scene.render(camera=pixel_camera(), size=SIZE, ids=True)
    assert image.cell_ids[10, [10, 20, 30]].tolist() == [0, -1, 1]
    assert image.cell_ids[30, [12, 27, 42]].tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="render it with ids=True"):
        scene.render(size=SIZE).pick(1, 1)

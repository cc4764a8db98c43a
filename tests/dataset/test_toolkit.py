"""Filters that users write with the toolkit, and their mistakes."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.dataset import toolkit as tk
from tests.dataset import surfaces

CUT = tk.Relation.CUT


@tack.func
def half(edge):
    return 0.5


@tack.func
def append_first_point(c, rows, out):
    tk.append(out, rows.item(c, 0))


def square():
    """Two triangles on four points."""
    return td.triangulate(td.uniform_grid((2, 2)))


def triangle(ids=(0, 1, 2), parents=(0,), points=None, **options):
    cells = tk.CellArray.of_shape(tk.TRIANGLE, np.array(ids), np.array(parents))
    return tk.assemble(tk.FieldSelection(square()), [cells], CUT, points, **options)


def on_edges(*edges):
    return tk.merge_edges(tack.array(edges, tack.vec2(tack.i32)), half)


def cells():
    return tk.CellArray.of(square().topology)


def rows():
    return square().topology.cell_points


MISTAKES = {
    "id 4, but there are 4 points": lambda: triangle([0, 1, 4]),
    "id -1, but there are 4 points": lambda: triangle([0, 1, -1]),
    "id 2, but there are 2 input cells": lambda: triangle(parents=[2]),
    "parents has 2 values, but there are 1 cells": lambda: triangle(parents=[0, 1]),
    "takes 3 integer ids": lambda: triangle([0, 1, 2, 3]),
    "w has 3 values": lambda: triangle(point_values={"w": tack.zeros(3)}),
    "positions has 1 values": lambda: triangle(positions=tack.zeros(1, tack.vec3())),
    "edges holds the id 9": lambda: triangle(points=on_edges([0, 1], [1, 2], [2, 9])[0]),
    "points must be the points that": lambda: triangle(points=on_edges([0, 1])),
    "ids holds the id -1": lambda: cells().chosen(tack.array([-1])),
    "ids must be integers": lambda: cells().chosen(np.array([True, False])),
    "but there are 2 classes": lambda: tk.classify_cells(rows(), tack.zeros(2, tack.u8)),
    "one or more CellArrays": lambda: tk.assemble(tk.FieldSelection(square()), cells(), CUT),
    "must be a FieldSelection": lambda: tk.assemble(square(), [cells()], CUT),
    "must be a Relation": lambda: tk.assemble(tk.FieldSelection(square()), [cells()], "CUT"),
    "decorate the filter": lambda: tk.FieldSelection(td.split(square(), 2)),
    "takes what the filter gives": lambda: tk.on_pieces(square),
    "must be a DataSet, not int": lambda: tk.on_pieces(td.DataSet)(lambda d: 1)(
        td.split(square(), 2)
    ),
    "a type for each stream": lambda: tk.scatter(append_first_point, 2, tack.i32, rows()),
    "out of bounds": lambda: tk.scatter(append_first_point, 3, [tack.i32], rows()),
    "one value at each point": lambda: tk.point_scalars(
        data := square(), td.Field(td.Constant(data), [1.0, 2.0])
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises((IndexError, TypeError, ValueError), match=message):
        MISTAKES[message]()


def test_the_same_call_with_no_mistake():
    assert td.integrate(triangle()) == 0.5


def test_pieces_that_list_an_edge_in_opposite_directions_share_its_point():
    pieces = []
    for edge in [0, 1], [1, 0]:
        data = square()
        data.global_ids.points = np.arange(4)
        points, corners = on_edges(edge)
        vertex = tk.CellArray.of_shape(tk.VERTEX, corners, [0])
        pieces.append(tk.assemble(tk.FieldSelection(data), [vertex], CUT, points))
    assert td.merge_pieces(td.PartitionedDataSet(pieces)).num_points == 1


def test_the_centres_of_coinciding_cells_stay_apart():
    @tk.on_pieces(td.DataSet)
    def centres(data):
        ids = tack.arange(data.num_cells)
        vertices = tk.CellArray.of_shape(tk.VERTEX, ids, ids)
        points = tk.PointAverage(data.topology.cell_points)
        return tk.assemble(tk.FieldSelection(data), [vertices], tk.Relation.SAMPLED, points)

    twice = td.generate_global_ids(td.PartitionedDataSet([square(), square()]))
    assert td.merge_pieces(centres(twice)).num_points == 4


@pytest.mark.parametrize("kind", ["voxels", "hexahedra", "mirrored"])
def test_every_case_is_cut_alike_in_a_grid_in_cells_and_in_a_batch(kind):
    grid = td.uniform_grid((15, 15, 15), dtype=tack.f32)
    grid.fields["u"] = values = np.random.default_rng(0).random(grid.num_points, "f4")
    above = values.reshape(15, 15, 15) >= 0.5
    windows = np.lib.stride_tricks.sliding_window_view(above, (2, 2, 2)).reshape(-1, 8)
    assert len(np.unique(windows, axis=0)) == 256
    if kind != "voxels":
        grid = td.DataSet(td.StructuredTopology((15, 15, 15)), grid.positions(), {"u": values})
    if kind == "mirrored":
        grid = td.transform(grid, np.diag([1, -1, 1]))

    whole = td.contour(grid, "u", 0.5)
    assert whole.num_points == sum(np.diff(above, axis=axis).sum() for axis in range(3))
    others = [td.merge_pieces(td.contour(td.split(grid, 27), "u", 0.5))]
    if kind != "mirrored":
        others.append(td.contour(td.extract_cells(grid, np.arange(grid.num_cells)), "u", 0.5))
    for other in others:
        assert other.num_points == whole.num_points
        assert len(surfaces.open_edges(other)) == len(surfaces.open_edges(whole))
        assert surfaces.area(other) == pytest.approx(surfaces.area(whole), rel=1e-6)

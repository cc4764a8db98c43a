"""Faces, edges and links, against sets and dictionaries on the host."""

import pickle
from collections import defaultdict

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import POLYHEDRON, TETRA, TRIANGLE, cells_of, dataset, faces_of

CUBE = faces_of((meshes.HEXAHEDRON, range(8)))
MESHES = {
    "solids": meshes.solids,
    "tetrahedra": lambda: meshes.solids(2, [TETRA]),
    "sheet": meshes.sheet,
    "grid": lambda: td.uniform_grid((4, 3, 3)),
    "flat grid": lambda: td.DataSet(td.StructuredTopology((3, 1, 4)), np.zeros((12, 3), "f4")),
}


def same_cycle(a, b):
    return any(list(a) == b[k:] + b[:k] for k in range(len(b)))


@pytest.mark.parametrize("name", MESHES)
def test_faces_edges_and_links_are_those_of_the_cells(backend, name):
    data = MESHES[name]()
    topology, cells, sides, links = (
        data.topology,
        cells_of(data),
        defaultdict(list),
        defaultdict(list),
    )
    for c, cell in enumerate(cells):
        for face in faces_of(cell):
            sides[frozenset(face)].append((c, face))
        for point in {p for face in faces_of(cell) for p in face}:
            links[point].append(c)

    assert topology.num_faces == len(sides)
    assert {frozenset(face.tolist()) for face in topology.face_points} == sides.keys()
    for face, pair in zip(topology.face_points, topology.face_cells.numpy(), strict=True):
        (first, wound), *others = sides[frozenset(face.tolist())]
        assert pair.tolist() == [first, others[0][0] if others else -1]
        assert same_cycle(face, wound)

    rings = [face for cell in cells for face in faces_of(cell)]
    edges = {tuple(sorted(e)) for f in rings for e in zip(f, f[1:] + f[:1], strict=True)}
    assert sorted(map(tuple, topology.edge_points.numpy().tolist())) == sorted(edges)
    assert [row.tolist() for row in topology.point_cells] == [links[p] for p in sorted(links)]


def test_only_the_highest_dimension_has_faces_and_three_cells_may_meet_at_one(backend):
    pages = [(TRIANGLE, [0, 1, tip]) for tip in (2, 3, 4)]
    book = dataset(np.eye(6, 3), [(meshes.LINE, [4, 5]), *pages])
    assert (book.topology.num_faces, book.topology.num_edges) == (7, 8)
    assert book.topology.face_points[0].tolist() == [0, 1]
    assert td.boundary(book).numpy().tolist() == [1, 2, 3, 4, 5, 6]
    assert td.boundary(book, "cells").numpy().tolist() == [1, 2, 3]
    assert td.boundary(book, "points").numpy().tolist() == [0, 1, 2, 3, 4]
    book.fields["tag"] = [0.0, 1.0, 2.0, 3.0]
    traces = td.project(book, "tag", td.SideTraces(book)).numpy()
    np.testing.assert_array_equal(traces[:4], [1, 1, np.nan, np.nan])


def test_a_curve_s_faces_are_its_cells_ends():
    topology = meshes.curves().topology
    assert topology.face_points.numpy().tolist() == [[0], [2], [3], [5]]
    assert topology.face_cells.numpy().tolist() == [[0, -1], [0, 1], [1, 2], [2, -1]]
    assert topology.num_edges == 5


def test_a_collapsed_quad_is_the_triangle_that_it_looks_like():
    wedge_as_hexahedron = (meshes.HEXAHEDRON, [0, 1, 2, 2, 3, 4, 5, 5])
    data = dataset(np.zeros((7, 3)), [wedge_as_hexahedron, (TETRA, [3, 4, 5, 6])])
    assert (data.topology.face_cells.numpy()[:, 1] == 1).sum() == 1


def test_many_cells_at_one_point_take_no_longer_each():
    """Comparing them in pairs would take minutes."""
    n = 300_000
    rim = np.arange(n)
    ids = np.stack([0 * rim, 1 + rim, 1 + (rim + 1) % n], axis=1).ravel()
    fan = td.UnstructuredTopology(np.full(n, TRIANGLE), np.arange(n + 1) * 3, ids)
    assert fan.num_faces == fan.num_edges == 2 * n
    np.testing.assert_array_equal(fan.point_cells[0], rim)


def test_a_polyhedron_s_faces_are_wound_alike_however_they_come(backend):
    rng = np.random.default_rng(1)
    cells = [[CUBE[0], *(f[:: rng.choice([1, -1])] for f in CUBE[1:])] for _ in range(8)]
    data = td.DataSet(td.from_cell_faces(cells), np.zeros((8, 3), "f4"))
    for _, faces in cells_of(data):
        assert all(map(same_cycle, faces, CUBE))


def test_ids_are_as_wide_as_asked_or_as_a_tack_array():
    ids = tack.array([0, 1, 2], tack.i64)
    assert td.UnstructuredTopology([5], [0, 3], ids).id_dtype == tack.i64
    for asked in (tack.i32, tack.i64):
        topology = td.UnstructuredTopology([5], [0, 3], [0, 1, 2], id_dtype=asked)
        assert topology.connectivity.dtype == topology.face_points.dtype == asked
        assert td.uniform_grid((2, 2), id_dtype=asked).topology.connectivity.dtype == asked


@pytest.mark.parametrize("name", ["solids", "grid"])
def test_a_dataset_survives_pickling(name):
    data = MESHES[name]()
    data.fields["area"] = td.face_geometry(data).area
    data.sets["outside"] = td.boundary(data)
    copy = pickle.loads(pickle.dumps(data))
    assert cells_of(copy) == cells_of(data)
    assert td.statistics(copy, "area", where="outside").sum == pytest.approx(
        6 if name == "solids" else 32
    )


def polyhedron(faces, corners=8):
    return td.UnstructuredTopology(
        [1, POLYHEDRON], [0, 1, 1 + corners], [0, *range(corners)], polyhedra=faces
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: td.UnstructuredTopology([5, 5], [0, 3, 5], range(5)), "cell 1 is a triangle"),
        (lambda: td.UnstructuredTopology([3, 7], [0, 2, 4], range(4)), "cell 1 is a polygon, with"),
        (lambda: td.UnstructuredTopology([5, 99], [0, 3, 6], range(6)), "cell 1 has the type code"),
        (lambda: td.UnstructuredTopology([261], [0, 3], range(3)), "type code 261"),
        (lambda: td.UnstructuredTopology([5], [0, 3], [0.0, 1.0, 2.0]), "connectivity must be int"),
        (lambda: td.UnstructuredTopology([3, 3], [0, 4, 2], range(2)), "decrease, but cell 1"),
        (lambda: td.UnstructuredTopology([3, 3], [0, 2], range(4)), "one entry more"),
        (lambda: td.UnstructuredTopology([3], [0, 2], range(3)), "to the 3 ids"),
        (lambda: td.UnstructuredTopology([3, 3], [0, 2, 4], [0, 1, -1, 2]), r"cell 1 .*\[-1, 2\]"),
        (lambda: dataset(np.zeros((3, 3)), [(3, [0, 1]), (3, [1, 2**40])]), "cell 1 .* 3 points"),
        (lambda: td.UnstructuredTopology([1], [0, 1], [2**40], id_dtype=tack.i32), "id_dtype"),
        (lambda: polyhedron([CUBE[1:]]), "cell 1 is an open polyhedron"),
        (lambda: polyhedron([CUBE], corners=7), "cell 1 .* not all among its own"),
        (lambda: polyhedron([[*CUBE, [0, 1]]]), "cell 1 .* fewer than 3"),
        (lambda: polyhedron([[]]), "cell 1 is a polyhedron, but has no faces"),
        (lambda: polyhedron(None), "faces of 0 cells, but 1"),
        (lambda: polyhedron([CUBE * 3000]), "limit"),
        (lambda: td.StructuredTopology((2, -1)), "1 to 3 numbers of points"),
    ],
)
def test_a_bad_cell_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(("kept", "is_shuffled"), [(1, False), (0.6, True)])
def test_no_outer_face_is_lost_among_many(backend, kept, is_shuffled):
    """Regular ids are what makes the hashes of different faces cancel, if anything does."""
    n, rng = 40, np.random.default_rng(0)
    grid = td.tetrahedralize(td.uniform_grid([n + 1] * 3, dtype=tack.f32))
    corners = grid.topology.connectivity.numpy().reshape(-1, 4)
    corners = corners[rng.random(len(corners)) < kept]
    corners = rng.permutation(corners) if is_shuffled else corners
    sides = np.sort(corners[:, [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]]].reshape(-1, 3))
    keys, counts = np.unique(sides @ np.int64([2**40, 2**20, 1]), return_counts=True)

    offsets, types = np.arange(len(corners) + 1) * 4, np.full(len(corners), TETRA, "u1")
    data = td.DataSet(td.UnstructuredTopology(types, offsets, corners.ravel()), grid.positions())
    data.fields["id"] = td.Field(td.H1(data), np.arange(data.num_points, dtype="i4"))
    surface = td.extract_surface(data)
    found = np.sort(surface.fields["id"].numpy()[surface.triangles()]) @ np.int64([2**40, 2**20, 1])
    np.testing.assert_array_equal(np.sort(found), keys[counts == 1])

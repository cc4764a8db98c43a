"""Meshes whose answers are known, built on the host with no help from the library."""

import functools
import itertools

import numpy as np

import tack.dataset as td

VERTEX, LINE, POLYLINE, TRIANGLE, POLYGON, PIXEL, QUAD = 1, 3, 4, 5, 7, 8, 9
TETRA, VOXEL, HEXAHEDRON, WEDGE, PYRAMID, POLYHEDRON = 10, 11, 12, 13, 14, 42
SOLIDS = (TETRA, VOXEL, HEXAHEDRON, WEDGE, PYRAMID)


@functools.cache
def vtk_cell(code):
    from vtkmodules.vtkCommonDataModel import vtkGenericCell

    generic = vtkGenericCell()
    generic.SetCellType(code)
    cell = generic.GetRepresentativeCell()
    for j in range(cell.GetNumberOfPoints()):
        cell.GetPointIds().SetId(j, j)
    return cell


def reference_corners(code):
    cell = vtk_cell(code)
    corners = np.reshape(cell.GetParametricCoords(), (-1, 3))
    if code == PYRAMID:
        corners[4] = 0.5, 0.5, 1
    return corners


@functools.cache
def vtk_faces(code):
    """Each in turn around it, as VTK winds it."""
    cell, faces = vtk_cell(code), []
    for k in range(cell.GetNumberOfFaces()):
        face = cell.GetFace(k)
        ids = [face.GetPointId(j) for j in range(face.GetNumberOfPoints())]
        faces.append([ids[j] for j in (0, 1, 3, 2)] if face.GetCellType() == PIXEL else ids)
    return faces


@functools.cache
def rotations(code):
    """The renumberings of a solid's corners that keep it right side out."""

    def cycles(faces):
        return {tuple(np.roll(face, -np.argmin(face))) for face in faces}

    faces, count = vtk_faces(code), len(reference_corners(code))
    if count == 8:
        corners = reference_corners(code) - 0.5
        signs = itertools.product((1, -1), repeat=3)
        turned = (corners[:, a] * s for s in signs for a in itertools.permutations(range(3)))
        orders = [[corners.tolist().index(p) for p in each.tolist()] for each in turned]
    else:
        orders = map(list, itertools.permutations(range(count)))
    return [o for o in orders if cycles([[o[j] for j in f] for f in faces]) == cycles(faces)]


def dataset(points, cells, dtype=np.float32):
    """`cells` are pairs of a type code and the point ids, or for a polyhedron its faces."""
    shells = [rows for code, rows in cells if code == POLYHEDRON]
    corners = [sorted({*itertools.chain(*r)}) if code == POLYHEDRON else r for code, r in cells]
    topology = td.UnstructuredTopology(
        [code for code, _ in cells],
        np.cumsum([0, *map(len, corners)]),
        [*itertools.chain(*corners)],
        polyhedra=shells or None,
    )
    return td.DataSet(topology, np.asarray(points, dtype))


def cells_of(data):
    """The reverse of `dataset`."""
    topology = data.topology
    shells = getattr(topology, "polyhedra", None)
    if shells:
        starts, offsets, ids = (np.asarray(each).tolist() for each in shells)
        faces = [ids[a:b] for a, b in itertools.pairwise(offsets)]
    rows = zip(np.asarray(topology.types).tolist(), topology.cell_points, strict=True)
    return [
        (code, faces[starts[c] : starts[c + 1]] if code == POLYHEDRON else row.tolist())
        for c, (code, row) in enumerate(rows)
    ]


def faces_of(cell):
    """A solid's polygons, or a flat cell's sides."""
    code, ids = cell
    if code in SOLIDS:
        return [[ids[j] for j in face] for face in vtk_faces(code)]
    if code == POLYHEDRON:
        return ids
    ring = [ids[j] for j in (0, 1, 3, 2)] if code == PIXEL else ids
    return [list(side) for side in zip(ring, ring[1:] + ring[:1], strict=True)]


def fan(points, face):
    """The triangles about a face's mean point, as `(n, 3, 3)`."""
    ring = np.asarray(points, float)[face]
    return np.stack([np.broadcast_to(ring.mean(0), ring.shape), ring, np.roll(ring, -1, 0)], 1)


def volume_of(points, cell):
    """A bilinear face encloses what its fan does, so this is exact for every solid."""
    triangles = np.concatenate([fan(points, face) for face in faces_of(cell)])
    return np.linalg.det(triangles - triangles[0, 0]).sum() / 6


def solids(n=3, kinds=(*SOLIDS, POLYHEDRON), *, seed=0, jitter=0.0, dtype=np.float32):
    """The unit cube as `n`³ small ones, filled with conforming cells that are turned at random.

    `jitter` moves the inner points by that fraction of a cell, which warps the faces.
    """
    rng, cells = np.random.default_rng(seed), []
    lattice = np.arange((n + 1) ** 3).reshape((n + 1,) * 3).T
    points = [np.array(index[::-1], float) for index in np.ndindex(lattice.shape)]
    cubes = {
        index: [
            lattice[tuple(index + corner)] for corner in reference_corners(HEXAHEDRON).astype(int)
        ]
        for index in np.ndindex(n, n, n)
    }
    fillings = {
        index: kinds[k % len(kinds)] for index, k in zip(cubes, rng.permutation(n**3), strict=True)
    }
    diagonals = _diagonals(cubes, fillings, kinds)
    for index, cube in cubes.items():
        cells += _fill(cube, fillings[index], diagonals, points, kinds)

    points = np.array(points)
    is_inner = ((points > 0) & (points < n)).all(axis=1)
    points[is_inner] += rng.uniform(-jitter, jitter, (is_inner.sum(), 3))
    for c, (code, ids) in enumerate(cells):
        if code != POLYHEDRON:
            cells[c] = code, [ids[j] for j in rng.choice(rotations(code))]
    return dataset(points / n, [cells[c] for c in rng.permutation(len(cells))], dtype)


def _diagonals(cubes, fillings, kinds):
    """Which quads are split, and from which corner. Wedges and tetrahedra need that of theirs."""
    diagonals, whole = {}, set()
    for wanted in (WEDGE, HEXAHEDRON, VOXEL, PYRAMID, TETRA):
        for index in (index for index in cubes if fillings[index] == wanted):
            faces = faces_of((HEXAHEDRON, cubes[index]))
            for k, face in enumerate(faces):
                key = frozenset(face)
                if wanted == TETRA or (wanted == WEDGE and k >= 4):
                    if key not in whole:
                        diagonals[key] = min(face)
                elif key not in diagonals:
                    whole.add(key)
    return diagonals


def _fill(cube, wanted, diagonals, points, kinds):
    faces = []
    for face in faces_of((HEXAHEDRON, cube)):
        a, b, c, d = np.roll(face, -np.argmin(face)).tolist()
        faces += [[a, b, c], [a, c, d]] if frozenset(face) in diagonals else [face]
    if wanted == POLYHEDRON:
        return [(POLYHEDRON, faces)]
    if wanted in (HEXAHEDRON, VOXEL) and len(faces) == 6:
        order = range(8) if wanted == HEXAHEDRON else (0, 1, 3, 2, 4, 5, 7, 6)
        return [(wanted, [cube[j] for j in order])]
    if wanted == WEDGE and [len(face) for face in faces] == [4] * 4 + [3] * 4:
        return [(WEDGE, [cube[j + z] for z in (0, 4) for j in t]) for t in ((0, 1, 2), (0, 2, 3))]
    points.append(np.mean([points[p] for p in cube], axis=0))
    return [(TETRA if len(f) == 3 else PYRAMID, [*f[::-1], len(points) - 1]) for f in faces]


def sheet(n=4, kinds=(TRIANGLE, QUAD, PIXEL, POLYGON), *, seed=0, jitter=0.0, dtype=np.float32):
    """The unit square in the plane z = 0, as conforming flat cells."""
    rng, cells = np.random.default_rng(seed), []
    points = np.array([(x, y, 0) for y in range(n + 1) for x in range(n + 1)], float)
    for k, (j, i) in zip(rng.permutation(n * n), np.ndindex(n, n), strict=True):
        first, kind = i + (n + 1) * j, kinds[k % len(kinds)]
        a, b, c, d = np.roll([first, first + 1, first + n + 2, first + n + 1], rng.integers(4))
        rows = {TRIANGLE: [[a, b, c], [a, c, d]], PIXEL: [[a, b, d, c]]}.get(kind, [[a, b, c, d]])
        cells += [(kind, row) for row in rows]
    is_inner = ((points > 0) & (points < n))[:, :2].all(axis=1)
    points[is_inner, :2] += rng.uniform(-jitter, jitter, (is_inner.sum(), 2))
    return dataset(points / n, cells, dtype)


def curves(dtype=np.float32):
    """A line and two polylines, end to end, 7 long."""
    points = [[0, 0, 0], [1, 0, 0], [1, 2, 0], [1, 2, 1], [3, 2, 1], [3, 2, 2]]
    return dataset(points, [(POLYLINE, [0, 1, 2]), (LINE, [2, 3]), (POLYLINE, [3, 4, 5])], dtype)


def filled(space, function):
    """A field of a function of NumPy positions, in the precision of the geometry."""
    positions = space.positions()
    return td.Field(space, np.asarray(function(positions.astype(float)), positions.dtype))


def linear(p):
    return 1 + p @ [1, 2, 3]


def quadratic(p):
    x, y, z = p.T
    return x * x - 2 * x * y + 3 * y * z + z * z / 2 + y

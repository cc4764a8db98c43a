"""MED's meshes, with their groups."""

from __future__ import annotations

import bisect
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tack.dataset import Polyhedra, shapes
from tack.interop.host.cell_types import QUADRATIC_POLYGON, Cells
from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray, offsets_of
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import (
    ArrayMesh,
    Grid,
    Unstructured,
    curvilinear,
    joined,
    node_order,
    point_cloud,
    rectilinear,
)
from tack.io.formats.med.storage import (
    NO_STEP,
    Step,
    indices_in,
    members,
    names_in,
    step_of,
    table_in,
    text_of,
)
from tack.notices import warn

_TETRAHEDRON = node_order(shapes.TETRAHEDRON, "01 12 02 03 13 23", (0, 2, 1, 3))
_PYRAMID = node_order(shapes.PYRAMID, "01 12 23 03 04 14 24 34 0123", (0, 3, 2, 1, 4))
_WEDGE = node_order(shapes.WEDGE, "01 12 02 34 45 35 03 14 25 0134 1245 0235", (0, 2, 1, 3, 5, 4))
_HEXAHEDRON = node_order(
    shapes.HEXAHEDRON,
    "01 12 23 03 45 56 67 47 04 15 26 37 0123 0145 1256 2367 0347 4567 01234567",
    (0, 3, 2, 1, 4, 7, 6, 5),
)
_TYPES = {
    name: (code, [*order][:size])
    for order, types in [
        (range(4), {"PO1": (1, 1), "SE2": (3, 2), "SE3": (21, 3), "SE4": (35, 4)}),
        (range(7), {"TR3": (5, 3), "TR6": (22, 6), "TR7": (34, 7)}),
        (range(9), {"QU4": (9, 4), "QU8": (23, 8), "QU9": (28, 9)}),
        (_TETRAHEDRON, {"TE4": (10, 4), "T10": (24, 10)}),
        (_PYRAMID, {"PY5": (14, 5), "P13": (27, 13)}),
        (_WEDGE, {"PE6": (13, 6), "P15": (26, 15), "P18": (32, 18)}),
        (_HEXAHEDRON, {"HE8": (12, 8), "H20": (25, 20), "H27": (29, 27)}),
        ([0, 5, 4, 3, 2, 1, 6, 11, 10, 9, 8, 7], {"O12": (16, 12)}),
    ]
    for name, (code, size) in types.items()
}
"""VTK's code for each type, and where MED has VTK's nodes. MED winds its solids the other way."""

_POLYGONS = {"POG": shapes.POLYGON.code, "PO2": QUADRATIC_POLYGON}
_AXES = "IN1", "IN2", "IN3"
_ENTITIES = "MAI", "FAC", "ARE"
"""Cells, faces and edges. All become cells."""

_MESHIO = "Mesh created with meshio"
"""The description of a mesh whose nodes are in VTK's order."""


_Paths = dict[str, dict[str, str]]
"""For the nodes, `NOE`, and for each type of cell, the paths of its datasets by their names."""


class CellRange(NamedTuple):
    """The numbers of the cells of one type, and where the file has VTK's nodes in each."""

    cells: range
    order: list[int]


def states_of(mesh: Any) -> dict[Step, Any]:
    """A mesh's groups in order of time. Each has what changed. Version 2 has only one state."""
    if "NOE" in mesh:
        return {NO_STEP: mesh}
    states = {step_of(each): each for each in mesh.values() if "NDT" in each.attrs}
    return dict(sorted(states.items()))


def mesh_at(
    file: Any, name: str, group: Any, step: Step, stamp: Any
) -> tuple[ArrayMesh, dict[str, CellRange]]:
    """The mesh at a step, and its cell ranges by the names that fields use, such as `MAI.TE4`.

    Args:
        stamp: That of the file. What the step before had from the same datasets is not read again.
    """
    states = recall("MED states", (stamp, name), lambda: _paths_by_state(group))
    _, paths = states[max(bisect.bisect(states, step, key=lambda state: state[0]) - 1, 0)]
    if "STR" in paths:
        raise BadFileError("it has structural elements, which Tack does not read")
    place = None if group.attrs.get("TYP") else paths["NOE"].get("COO")
    points = recall("MED points", (stamp, place), lambda: _points_at(file, group, place))
    others = {key: [x for x in own.values() if x != place] for key, own in paths.items()}
    mesh, ranges = recall(
        "MED mesh",
        (stamp, name, others, len(points)),
        lambda: _read(file, name, group, paths, points),
    )
    mesh = mesh.for_one_step()
    if isinstance(mesh.mesh, Unstructured):
        mesh.mesh = mesh.mesh._replace(points=points)
    return mesh, ranges


def _points_at(file: Any, mesh: Any, path: str | None) -> HostArray:
    return np.empty((0, 3)) if path is None else _points(mesh, {"COO": file[path]})


def _read(
    file: Any, name: str, group: Any, paths: _Paths, points: HostArray
) -> tuple[ArrayMesh, dict[str, CellRange]]:
    stored = {key: {x: file[path] for x, path in own.items()} for key, own in paths.items()}
    nodes = stored.pop("NOE", {})
    if "COO" in nodes and (nodes["COO"].attrs.get("REP") or group.attrs.get("REP")):
        raise BadFileError(f"the mesh {name!r} has cylindrical or spherical coordinates")
    if group.attrs.get("TYP"):
        mesh = ArrayMesh(grid := _grid(name, group, nodes))
        key = "MAI." + ("SE2", "QU4", "HE8")[len(grid.dims) - 1]
        ranges = {key: CellRange(range(mesh.num_cells), [])}
    else:
        cells, ranges = _cells(stored, text_of(group.attrs.get("DES", "")) == _MESHIO)
        mesh = ArrayMesh(Unstructured(points, cells) if ranges else point_cloud(points))
        # Some files number their faces or edges as such, and list the nodes of those as cells.
        twins = {key: "MAI" + key[3:] for key in stored if key not in ranges}
        ranges |= {key: ranges[twin] for key, twin in twins.items() if twin in ranges}
    if any(
        "FAM" in each and each["FAM"][()].any() for k, each in stored.items() if k not in ranges
    ):
        warn(f"the groups on the faces and edges of {name!r} are left out: it does not list those")

    families = group["FAS"] if "FAS" in group else members(file, "FAS").get(name, {})
    of_nodes, of_cells = (
        {int(each.attrs["NUM"]): each for each in members(families, kind).values()}
        for kind in ("NOEUD", "ELEME")
    )
    if "FAM" in nodes:
        tags = mesh.point_arrays["point_tags"] = nodes["FAM"][()]
        mesh.node_sets = _groups(of_nodes, tags)
    if tagged := {key: stored[key]["FAM"] for key in ranges if "FAM" in stored.get(key, ())}:
        tags = mesh.cell_arrays["cell_tags"] = np.zeros(mesh.num_cells, int)
        for key, numbers in tagged.items():
            tags[ranges[key].cells.start : ranges[key].cells.stop] = numbers[()]
        # The MED library files a family by its sign, and some writers give cells positive ones.
        mesh.cell_sets = _groups(of_nodes | of_cells, tags)
    return mesh, ranges


def _paths_by_state(mesh: Any) -> list[tuple[Step, _Paths]]:
    """Each state with the latest datasets, which may be an earlier state's."""
    found: list[tuple[Step, _Paths]] = []
    paths: _Paths = {"NOE": {}}
    for step, state in states_of(mesh).items():
        groups = {"NOE": members(state, "NOE")}
        for entity in _ENTITIES:
            groups |= {f"{entity}.{x}": members(each) for x, each in members(state, entity).items()}
        paths = paths | ({"STR": {}} if members(state, "STR") else {})
        for key, datasets in groups.items():
            paths[key] = paths.get(key, {}) | {x: each.name for x, each in datasets.items()}
        found.append((step, paths))
    return found or [(NO_STEP, paths)]


def _points(mesh: Any, nodes: dict[str, Any]) -> HostArray:
    width = int(mesh.attrs.get("ESP", mesh.attrs["DIM"]))
    return np.ascontiguousarray(table_in(nodes["COO"], width))


def _grid(name: str, mesh: Any, nodes: dict[str, Any]) -> Grid:
    axes = [nodes[key] for key in _AXES if key in nodes]
    if "COO" in nodes:
        in_version_2 = [nodes["COO"].attrs[key] for key in _AXES if key in nodes["COO"].attrs]
        dims = [axis[()] for axis in axes] or in_version_2
        return curvilinear([count.item() for count in dims], _points(mesh, nodes))
    if mesh.attrs.get("GTY") == 1 or mesh.attrs.get("REP"):
        raise BadFileError(f"the grid {name!r} has polar coordinates, which Tack does not read")
    return rectilinear([axis[()] for axis in axes])


def _cells(
    stored: dict[str, dict[str, Any]], is_as_vtk: bool
) -> tuple[Cells, dict[str, CellRange]]:
    ranges, total, polyhedral = {}, 0, None
    types, sizes, nodes = [np.empty(0, np.uint8)], [np.empty(0, int)], [np.empty(0, int)]
    for key, datasets in stored.items():
        type = key[4:]
        order: list[int] = []
        if "NOD" not in datasets:
            if "DES" in datasets:
                raise BadFileError(f"its {type} cells have descending connectivity, and no nodal")
            continue
        if type in _TYPES:
            code, order = _TYPES[type]
            order = sorted(order) if is_as_vtk else order
            table = table_in(datasets["NOD"], len(order))
            ids = np.subtract(table.T[order].T, 1, order="C").ravel()
            counts = np.full(len(table), len(order))
        elif type in _POLYGONS:
            code, ids = _POLYGONS[type], indices_in(datasets["NOD"])
            counts = np.diff(datasets["INN"][()])
        elif type == "POE":
            code, polyhedral = shapes.POLYHEDRON.code, (total, _polyhedra(datasets))
            counts, ids = _points_of(polyhedral[1])
        else:
            raise BadFileError(f"it has cells of MED's type {type}, which Tack does not read")
        ranges[key] = CellRange(range(total, total := total + len(counts)), order)
        types.append(np.full(len(counts), code, np.uint8))
        sizes.append(counts)
        nodes.append(ids)
    cells = Cells(joined(types), offsets_of(joined(sizes)), joined(nodes))
    if polyhedral:
        first, faces = polyhedral
        starts = np.pad(faces.cell_offsets, (first, total + 1 - first - len(faces[0])), "edge")
        cells = cells._replace(polyhedra=faces._replace(cell_offsets=starts))
    return cells, ranges


def _polyhedra(datasets: dict[str, Any]) -> Polyhedra:
    """Versions 2 and 3 swap the names of the two indexes. That of the cells is the shorter."""
    of_cells, of_faces = sorted((indices_in(datasets[key]) for key in ("IFN", "INN")), key=len)
    return Polyhedra(of_cells, of_faces, indices_in(datasets["NOD"]))


def _points_of(faces: Polyhedra) -> tuple[HostArray, HostArray]:
    """How many distinct points each polyhedron has, and those points."""
    count, points = len(faces.cell_offsets) - 1, faces.face_points
    cells = np.repeat(np.arange(count), np.diff(faces.face_offsets[faces.cell_offsets]))
    order = np.lexsort((points, cells))
    is_new = (np.diff(points[order], prepend=-2) != 0) | (np.diff(cells, prepend=-1) != 0)
    return np.bincount(cells[is_new], minlength=count), points[order][is_new]


def _groups(families: dict[int, Any], tags: HostArray) -> dict[str, HostArray]:
    """Each node or cell is in one family, and a family lists the groups that it is in."""
    numbers = defaultdict(list)
    for number, family in families.items():
        if "GRO" in family:
            for name in names_in(family["GRO/NOM"][()], 80, int(family["GRO"].attrs["NBR"])):
                numbers[name].append(number)
    found = (np.flatnonzero(np.isin(tags, each, kind="sort")) for each in numbers.values())
    return {name: ids for name, ids in zip(numbers, found, strict=True) if len(ids)}

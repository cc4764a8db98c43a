"""meshio's meshes as datasets, and back. It needs the `vis` extra."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tack import Device
from tack.dataset import H1, Constant, DataSet, Polyhedra, project, shapes
from tack.dataset.model.dataset import check_dataset
from tack.dataset.topology.polyhedra import from_nested
from tack.extras import require
from tack.interop.host import boundary_arrays, truth_arrays
from tack.interop.host.attributes import GHOSTS
from tack.interop.host.exporting import UNALIGNED, node_order
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray, offsets_of, runs, table_of
from tack.interop.host.reserved_names import unreserved
from tack.lang.types import DTypeLike
from tack.notices import warn

__all__ = ["dataset_to_meshio", "meshio_to_dataset"]

_NAMES = {
    shapes.VERTEX: "vertex",
    shapes.LINE: "line",
    shapes.TRIANGLE: "triangle",
    shapes.QUAD: "quad",
    shapes.TETRAHEDRON: "tetra",
    shapes.HEXAHEDRON: "hexahedron",
    shapes.WEDGE: "wedge",
    shapes.PYRAMID: "pyramid",
    shapes.POLYGON: "polygon",
}
"""A cell with further nodes has their number after its name."""

_FIRST_LAGRANGE_CODE = 68
_NOT_A_SET = "gmsh:bounding_entities"


def meshio_to_dataset(
    mesh: Any, *, dtype: DTypeLike | None = None, device: str | Device | None = None
) -> DataSet:
    """Convert a `meshio.Mesh`, with its data and sets, as `tack.io.read` converts a file.

    Args:
        mesh: The mesh. Its blocks of cells come one after another in the dataset.
        dtype: `tack.f32` or `tack.f64`, for the geometry and every float field. By default each
            keeps its own.
        device: Where the dataset is to live. By default, on the default device.

    Returns:
        The dataset. On the CPU it shares the arrays that need no change.

    Raises:
        ValueError: A cell, an array or a set does not fit the mesh.

    Examples:
        >>> import meshio
        >>> mesh = meshio.Mesh(np.eye(3), [("triangle", [[0, 1, 2]])])
        >>> tack.interop.meshio.meshio_to_dataset(mesh)
        DataSet of 3 points and 1 triangle cells on cpu
    """
    if not isinstance(mesh, meshio_module().Mesh):
        raise TypeError(f"mesh must be a meshio.Mesh, not {type(mesh).__name__}")
    return convert_meshio(mesh, Placement(dtype, device))


def dataset_to_meshio(data: DataSet) -> Any:
    """Copy a dataset into a `meshio.Mesh`, which meshio can write in any of its formats.

    If anything continuous is quadratic, all cells are. Polylines become lines. Fields that are not
    on points or cells, boundary values and sets of faces are left out with a warning.

    Args:
        data: One dataset. Use `merge_pieces` on pieces first.

    Returns:
        The mesh, with a block for each kind of cell, in order of appearance.
    """
    check_dataset(data)
    on_points = {name: f for name, f in data.fields.items() if isinstance(f.space, H1)}
    on_cells = {n: f.numpy() for n, f in data.fields.items() if isinstance(f.space, Constant)}
    sets = {name: chosen for name, chosen in data.sets.items() if chosen.on != "faces"}
    lost = [name for name in data.fields if name not in on_points and name not in on_cells]
    lost += [
        boundary_arrays.PREFIX + n for n, f in data.fields.items() if f.sparse_boundary is not None
    ]
    if lost := lost + [name for name in data.sets if name not in sets]:
        warn(f"meshio has no place for {', '.join(map(repr, lost))}, which are left out")

    nodal = [data.geometry, *on_points.values()]
    space = H1(data, order=max(f.space.order for f in nodal if isinstance(f.space, H1)))
    points, *values = ((f if f.space == space else project(data, f, space)).numpy() for f in nodal)
    point_data = unreserved(dict(zip(on_points, values, strict=True)), "points", ())
    on_cells = unreserved(on_cells, "cells", ())
    if data.ghosts.points is not None:
        point_data[GHOSTS] = np.pad(data.ghosts.points, (0, space.size - data.num_points))
    if data.ghosts.cells is not None:
        on_cells[GHOSTS] = np.asarray(data.ghosts.cells)

    on_cells = truth_arrays.as_bytes(on_cells)
    blocks = sorted(_blocks(space), key=lambda block: block.cells[0])
    return meshio_module().Mesh(
        points,
        [(block.type, block.nodes) for block in blocks],
        truth_arrays.as_bytes(point_data),
        {name: [each[block.cells] for block in blocks] for name, each in on_cells.items()},
        field_data={
            name: np.array(value, ndmin=1)
            for name, value in data.metadata.items()
            if np.asarray(value).dtype.kind in "iuf"
        },
        point_sets={name: chosen.numpy() for name, chosen in sets.items() if chosen.on == "points"},
        cell_sets={
            name: [np.flatnonzero(np.isin(block.cells, chosen)) for block in blocks]
            for name, chosen in sets.items()
            if chosen.on == "cells"
        },
    )


def meshio_module() -> Any:
    """Import meshio, and add to its table of dimensions two cells that its readers make."""
    meshio = require("meshio", "vis")
    meshio._mesh.topological_dimension.update(wedge15=3, pyramid13=3)
    return meshio


def convert_meshio(mesh: Any, placement: Placement) -> DataSet:
    if mesh.points.ndim != 2 or mesh.points.shape[1] > 3:
        raise ValueError(f"its points have the shape {mesh.points.shape}, and should be (n, 3)")
    counts = [len(block) for block in mesh.cells]
    types = np.repeat(np.array([_code(block.type) for block in mesh.cells], np.uint8), counts)
    sizes, nodes = zip((np.empty(0, int),) * 2, *map(_rows, mesh.cells), strict=True)
    nested = [cell for block in mesh.cells if _is_polyhedron(block.type) for cell in block.data]
    host = HostMesh(
        mesh.points,
        types,
        offsets_of(np.concatenate(sizes)),
        np.concatenate(nodes, dtype=np.int64, casting="same_kind"),
        Polyhedra(*map(np.asarray, from_nested(nested, types))) if nested else None,
        point_arrays=mesh.point_data,
        cell_arrays={name: np.concatenate(each) for name, each in mesh.cell_data.items() if each},
        node_sets=mesh.point_sets,
        cell_sets={
            n: _members(each, counts) for n, each in mesh.cell_sets.items() if n != _NOT_A_SET
        },
    )
    data = to_dataset(host, placement)
    for name, value in mesh.field_data.items():
        is_one = isinstance(value, np.ndarray) and value.size == 1
        data.metadata[name] = value.item() if is_one else value
    return data


def _is_polyhedron(type: str) -> bool:
    return type.startswith("polyhedron")


def _code(type: str) -> int:
    """VTK's code for a type of meshio's. Higher orders become Lagrange cells."""
    codes: dict[str, int] = meshio_module()._vtk_common.meshio_to_vtk_type
    if _is_polyhedron(type):
        return shapes.POLYHEDRON.code
    if type == "pyramid14":
        return codes["pyramid13"]
    if type in codes:
        return codes[type]
    of_any_order = [name for shape, name in _NAMES.items() if shape.is_fixed and shape.dimension]
    return _FIRST_LAGRANGE_CODE + of_any_order.index(type.rstrip("0123456789"))


def _rows(block: Any) -> tuple[HostArray, HostArray]:
    """How many nodes each cell of a block has, and all those nodes."""
    if _is_polyhedron(block.type):
        rows = [dict.fromkeys(itertools.chain.from_iterable(faces)) for faces in block.data]
        return np.array([*map(len, rows)], int), np.fromiter(itertools.chain(*rows), int)
    if not len(block):
        return np.empty(0, int), np.empty(0, int)
    if block.data.ndim != 2 or block.data.dtype.kind not in "iu":
        raise ValueError(f"its {block.type} cells are not rows of whole numbers")
    return np.full(len(block), block.data.shape[1]), block.data.ravel()


def _members(in_blocks: list[Any], counts: list[int]) -> HostArray:
    """A set's cells, from their places in each block. A block's entry may be None or missing."""
    pairs = zip(offsets_of(np.array(counts)), in_blocks, strict=False)
    found = [first + np.asarray(ids, np.int64) for first, ids in pairs if ids is not None]
    return np.concatenate([np.empty(0, np.int64), *found])


class _CellBlock(NamedTuple):
    """`cells` are the dataset's cells that the rows of `nodes` come from."""

    type: str
    cells: HostArray
    nodes: Any


def _blocks(space: H1) -> Iterator[_CellBlock]:
    dofs = space.cell_dofs()
    offsets, ids = np.asarray(dofs.offsets), np.asarray(dofs.values)
    types, sizes = np.asarray(space.topology.types), np.diff(offsets)
    for shape in space.topology.shapes:
        of_shape = np.flatnonzero(types == shape.code)
        if shape is shapes.POLYLINE:
            starts = runs(offsets[of_shape], sizes[of_shape] - 1)
            lines = np.column_stack([ids[starts], ids[starts + 1]])
            yield _CellBlock("line", np.repeat(of_shape, sizes[of_shape] - 1), lines)
            continue
        nested = _nested_faces(space.topology) if shape is shapes.POLYHEDRON else []
        for size in np.unique(sizes[of_shape]).tolist():
            cells = of_shape[sizes[of_shape] == size]
            if shape is shapes.POLYHEDRON:
                yield _CellBlock(f"polyhedron{size}", cells, [nested[cell] for cell in cells])
                continue
            kind, nodes = UNALIGNED.get(shape, shape), table_of(offsets, ids, cells, size)
            if kind is not shape:
                nodes = nodes[:, node_order(shape, space.order)]
            suffix = str(size) if 0 < len(kind.corners) < size else ""
            yield _CellBlock(_NAMES[kind] + suffix, cells, nodes)


def _nested_faces(topology: Any) -> list[list[HostArray]]:
    """Each cell's faces, if it is a polyhedron."""
    starts, offsets, ids = map(np.asarray, topology.polyhedra)
    faces = np.split(ids, offsets[1:-1])
    return [faces[first:stop] for first, stop in itertools.pairwise(starts)]

"""meshio's meshes as datasets, and back. It needs the `vis` extra."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tack import Device
from tack.dataset import H1, Constant, DataSet, Polyhedra, shapes
from tack.dataset.model.dataset import check_dataset
from tack.dataset.shapes.elements import MAX_ORDER, element
from tack.dataset.topology.polyhedra import from_nested
from tack.extras import require
from tack.interop.host import boundary_arrays, truth_arrays
from tack.interop.host.attributes import GHOSTS
from tack.interop.host.cell_types import LAGRANGE, OF_ANY_ORDER
from tack.interop.host.exporting import UNALIGNED, NodeValues, node_order
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.node_orders import from_gmsh
from tack.interop.host.other_nodes import adds_nothing_off_edges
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

    Cells get the highest continuous field's order. Polylines become lines. Fields that are not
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
    points, *values = map(np.array, map(NodeValues(space), nodal))
    is_short = data.is_serendipity and space.order == 2
    if is_short := is_short and adds_nothing_off_edges(space, [points, *values]):
        # The nodes of the points and the edges come first.
        points, *values = (
            v[: data.num_points + data.topology.num_edges] for v in (points, *values)
        )
    point_data = unreserved(dict(zip(on_points, values, strict=True)), "points", ())
    on_cells = unreserved(on_cells, "cells", ())
    if data.ghosts.points is not None:
        point_data[GHOSTS] = np.pad(data.ghosts.points, (0, len(points) - data.num_points))
    if data.ghosts.cells is not None:
        on_cells[GHOSTS] = np.asarray(data.ghosts.cells)

    on_cells = truth_arrays.as_bytes(on_cells)
    blocks = sorted(_blocks(space, is_short), key=lambda block: block.cells[0])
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
    return LAGRANGE + [_NAMES[shape] for shape in OF_ANY_ORDER].index(type.rstrip("0123456789"))


def _rows(block: Any) -> tuple[HostArray, HostArray]:
    """How many nodes each cell of a block has, and all those nodes."""
    if _is_polyhedron(block.type):
        rows = [dict.fromkeys(itertools.chain.from_iterable(faces)) for faces in block.data]
        return np.array([*map(len, rows)], int), np.fromiter(itertools.chain(*rows), int)
    if not len(block):
        return np.empty(0, int), np.empty(0, int)
    if block.data.ndim != 2 or block.data.dtype.kind not in "iu":
        raise ValueError(f"its {block.type} cells are not rows of whole numbers")
    nodes, code = block.data, _code(block.type)
    if code >= LAGRANGE and block.type[-1].isdigit():
        # meshio leaves the higher elements that it reads from Gmsh's files in Gmsh's order.
        shape = OF_ANY_ORDER[code - LAGRANGE]
        sizes = [len(element(shape, order).rows) for order in range(1, MAX_ORDER + 1)]
        if nodes.shape[1] in sizes[2:]:
            nodes = nodes[:, from_gmsh(shape, sizes.index(nodes.shape[1]) + 1)]
    return np.full(len(block), nodes.shape[1]), nodes.ravel()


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


def _blocks(space: H1, is_serendipity: bool) -> Iterator[_CellBlock]:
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
            if shape.is_fixed and shape.dimension:
                count = len(kind.corners + kind.edges) if is_serendipity else size
                nodes = nodes[:, node_order(shape, space.order)[:count]]
            yield _CellBlock(_name(kind, space.order, nodes.shape[1]), cells, nodes)


def _name(shape: shapes.Shape, order: int, size: int) -> str:
    if order > 2 and shape.dimension:
        codes = meshio_module()._vtk_common.vtk_to_meshio_type
        return str(codes[LAGRANGE + OF_ANY_ORDER.index(shape)])
    return _NAMES[shape] + (str(size) if 0 < len(shape.corners) < size else "")


def _nested_faces(topology: Any) -> list[list[HostArray]]:
    """Each cell's faces, if it is a polyhedron."""
    starts, offsets, ids = map(np.asarray, topology.polyhedra)
    faces = np.split(ids, offsets[1:-1])
    return [faces[first:stop] for first, stop in itertools.pairwise(starts)]

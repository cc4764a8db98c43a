"""Writing the cells for which VTK has other nodes than Tack: serendipity cells and pyramids."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tack.dataset import H1, L2
from tack.dataset.shapes import PYRAMID, Shape
from tack.interop.host.attributes import IS_PYRAMID
from tack.interop.host.cell_types import LAGRANGE, OF_ANY_ORDER
from tack.interop.host.curved import groups_in
from tack.interop.host.elevation import blending_weights
from tack.interop.host.file_elements import Lagrange, as_hexahedron
from tack.interop.host.importing import HostMesh
from tack.interop.host.interpolation import blended, is_unit
from tack.interop.host.ragged import HostArray, offsets_of, runs, table_of
from tack.notices import warn

_PYRAMID = 27
_SERENDIPITY = {28: (23, 8), 29: (25, 20), 32: (26, 15)}
"""By a complete quadratic cell's code, the code and size of the cell with nodes on edges alone."""


def adds_nothing_off_edges(space: H1 | L2, arrays: Sequence[HostArray]) -> bool:
    """Whether serendipity cells hold these values of a quadratic space."""
    return all(
        _is_blended(values, shape, nodes)
        for shape, _, nodes, _ in groups_in(space)
        for values in arrays
    )


def drop_blended_nodes(mesh: HostMesh, space: H1 | L2, is_serendipity: bool) -> None:
    """Leave out the nodes that the file had not, if that loses nothing, and a pyramid's base."""
    named = {"the geometry": mesh.points, **{repr(n): v for n, v in mesh.point_arrays.items()}}
    is_lossless = is_serendipity and adds_nothing_off_edges(space, [*named.values()])
    if not (is_lossless or PYRAMID in space.topology.shapes):
        return
    sizes, is_pyramid = np.diff(mesh.offsets), mesh.types == _PYRAMID
    pyramids = table_of(mesh.offsets, mesh.connectivity, np.flatnonzero(is_pyramid), 14)
    sizes, mesh.types = sizes - is_pyramid, mesh.types.copy()
    for code, (other, size) in _SERENDIPITY.items() if is_lossless else ():
        sizes[mesh.types == code] = size
        mesh.types[mesh.types == code] = other
    is_kept = _keep(mesh, mesh.connectivity[runs(mesh.offsets[:-1], sizes)], sizes)
    for name, values in named.items():
        if not _is_blended(values, PYRAMID, pyramids[~is_kept[pyramids[:, -1]]]):
            warn(f"VTK's pyramids have no node in their base, so {name} loses its values there")


def _is_blended(values: HostArray, shape: Shape, nodes: HostArray) -> bool:
    """Whether floats at the nodes off the edges are what those on the edges give, as rounded."""
    if values.dtype.kind != "f":
        return True
    for n in range(len(shape.corners + shape.edges), len(shape.nodes)):
        weights = blending_weights(shape, shape.nodes[n])
        around = values[nodes[:, list(weights)]].astype(float)
        with np.errstate(invalid="ignore", over="ignore"):
            miss = np.moveaxis(around, 1, -1) @ [*weights.values()] - values[nodes[:, n]]
            rounding = 16 * np.finfo(values.dtype).eps * abs(around).max(axis=1)
            if (abs(miss) > rounding).any():
                return False
    return True


def pyramids_as_hexahedra(mesh: HostMesh, order: int) -> None:
    """VTK cannot show a Lagrange pyramid, so each becomes a hexahedron with the same polynomial."""
    own, cube = Lagrange.of(PYRAMID, order), as_hexahedron(order)
    is_pyramid = mesh.types == LAGRANGE + OF_ANY_ORDER.index(PYRAMID)
    cells, matrix = np.flatnonzero(is_pyramid), own.weights(cube.places)
    nodes = table_of(mesh.offsets, mesh.connectivity, cells, matrix.shape[1])
    is_new, nearest = ~is_unit(matrix), nodes[:, matrix.argmax(axis=1)]
    rows = nearest.astype(np.int64)
    rows[:, is_new] = len(mesh.points) + np.arange(rows[:, is_new].size).reshape(len(rows), -1)

    def extended(values: HostArray) -> HostArray:
        is_float = values.dtype.kind == "f"
        more = blended(matrix[is_new], values[nodes]) if is_float else values[nearest[:, is_new]]
        return np.concatenate([values, more.reshape(-1, *values.shape[1:])], dtype=values.dtype)

    mesh.points = extended(mesh.points)
    mesh.point_arrays = {name: extended(values) for name, values in mesh.point_arrays.items()}
    mesh.cell_arrays = {**mesh.cell_arrays, IS_PYRAMID: is_pyramid.view(np.uint8)}
    mesh.types = np.where(is_pyramid, LAGRANGE + OF_ANY_ORDER.index(cube.shape), mesh.types)
    starts, sizes = mesh.offsets[:-1].astype(np.int64), np.diff(mesh.offsets)
    starts[cells] = len(mesh.connectivity) + len(matrix) * np.arange(len(cells))
    sizes[cells] = len(matrix)
    _keep(mesh, np.append(mesh.connectivity, rows)[runs(starts, sizes)], sizes)


def _keep(mesh: HostMesh, connectivity: HostArray, sizes: HostArray) -> HostArray:
    """Give the mesh other rows, drop the nodes that only its old ones had, and say which stay."""
    is_kept = np.ones(len(mesh.points), bool)
    is_kept[mesh.connectivity] = False
    is_kept[connectivity] = True
    mesh.offsets, mesh.connectivity = offsets_of(sizes), (is_kept.cumsum() - 1)[connectivity]
    mesh.points = mesh.points[is_kept]
    mesh.point_arrays = {name: values[is_kept] for name, values in mesh.point_arrays.items()}
    return is_kept

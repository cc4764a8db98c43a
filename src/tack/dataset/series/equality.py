"""Comparing the cells and the positions of two steps by value."""

from __future__ import annotations

from typing import Any

from tack import kernel
from tack.arrays import CartesianProduct, UniformCoordinates
from tack.arrays.computed import AnyArray
from tack.arrays.reductions import numbers_in
from tack.dataset.topology.base import Topology


def axes_of(nodes: CartesianProduct) -> tuple[AnyArray, ...]:
    return nodes.x, nodes.y, nodes.z


def are_equal_nodes(one: Any, other: Any) -> bool:
    if one.dtype != other.dtype or getattr(one, "dims", None) != getattr(other, "dims", None):
        return False
    if isinstance(one, UniformCoordinates) and isinstance(other, UniformCoordinates):
        return (one.base, one.first, one.steps) == (other.base, other.first, other.steps)
    if isinstance(one, CartesianProduct) and isinstance(other, CartesianProduct):
        return all(map(are_equal, axes_of(one), axes_of(other)))
    return are_equal(one, other)


def are_equal_topologies(one: Topology, other: Topology) -> bool:
    if one is other:
        return True
    if _outline(one) != _outline(other):
        return False
    return all(map(are_equal, _lists(one), _lists(other)))


def _outline(topology: Topology) -> tuple[Any, ...]:
    grid = topology.grid
    sizes = topology.num_points, topology.num_cells, topology.dimension
    return topology.device, topology.shapes, sizes, grid and (grid.point_dims, grid.is_mirrored)


def _lists(topology: Topology) -> list[AnyArray]:
    """The arrays that the outline does not imply."""
    if topology.grid:
        return []
    lists = [topology.connectivity]
    if not (topology.shape and topology.shape.is_fixed):
        lists += [topology.offsets, topology.types]
    if faces := topology.polyhedron_faces:
        lists += [faces.starts, faces.corners.offsets, faces.corners.values]
    return lists


def are_equal(one: Any, other: Any) -> bool:
    """Whether two arrays are equal, NaN for NaN. Anything else equals only itself."""
    if one is other or not (isinstance(one, AnyArray) and isinstance(other, AnyArray)):
        return one is other
    are_alike = (len(one), one.dtype, one.device) == (len(other), other.dtype, other.device)
    return are_alike and not _count_differences(one, other)


@kernel
def _count_differences(one: AnyArray, other: AnyArray) -> int:
    count = 0
    for i in range(len(one)):
        for a, b in zip(numbers_in(one[i]), numbers_in(other[i]), strict=True):
            count += a != b and (a == a or b == b)
    return count

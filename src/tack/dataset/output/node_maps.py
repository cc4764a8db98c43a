"""Finding an output's nodes among those of its cells' parents, for orders above 2.

A new cell is its parent, or a face or an edge of it, with its corners in any order. Its lattice is
thus an affine image of a part of its parent's, which its corners determine.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tack import Array, Device, array, atomic_max, device_class, func, kernel, vec3
from tack.arrays.computed import AnyArray
from tack.dataset.fields.spaces import H1, L2
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.shapes import SHAPES, Shape
from tack.dataset.shapes.elements import element
from tack.lang.types import i32


def find_nodes(old: H1 | L2, new: H1 | L2, origins: Origins, out: Array) -> None:
    """Store twice the place of each new value's old one."""
    renamed, is_whole = getattr(origins.points, "ids", None), origins.relation is Relation.WHOLE
    _find_nodes(_Lattices(old, None), _Lattices(new, renamed), origins.cells, is_whole, out)


@device_class
class _Lattices:
    """A space's nodes in each cell, and by type code the tables of the cell's element."""

    def __init__(self, space: H1 | L2, renamed: AnyArray | None) -> None:
        topology, self.order, self.renamed = space.topology, space.order, renamed
        self.dofs, self.corners, self.types = (
            space.cell_dofs(),
            topology.cell_points,
            topology.types,
        )
        self.places, self.numbers, self.ends = _tables(
            topology.shapes, space.order, topology.device
        )

    @func
    def point(self, c: int, j: int) -> Any:
        point = self.corners.item(c, j)
        return point if self.renamed is None else self.renamed[point]

    @func
    def step(self, c: int, start: int, point: int) -> Any:
        """The step from a corner to the nearest other one at a point: corners may coincide."""
        best, least, code = vec3(i32(0)), 4, self.types[c]
        for j in range(self.corners.count(c)):
            step = i32((self.places[code, j] - self.places[code, start]) // self.order)
            if j != start and self.point(c, j) == point and abs(step).sum() < least:
                best, least = step, abs(step).sum()
        return best

    @func
    def node_at(self, c: int, place: Any) -> Any:
        is_inside = all(place >= 0) and all(place <= self.order)
        return self.numbers[self.types[c], place.x, place.y, place.z] if is_inside else -1


@functools.cache
def _tables(shapes: tuple[Shape, ...], order: int, device: Device) -> tuple[Array, Array, Array]:
    """Each node's place in the lattice, the node at each place, and the ends of the axes."""
    elements, codes = [element(shape, order) for shape in shapes], max(SHAPES) + 1
    places = np.zeros((codes, max(map(len, elements), default=0), 3), np.int32)
    numbers, ends = (
        np.full((codes, *(order + 1,) * 3), -1, np.int32),
        np.zeros((codes, 3), np.int32),
    )
    for each in elements:
        code = each.shape.code
        places[code, : len(each)], numbers[code] = each.lattice, each.numbers
        ends[code, : each.shape.dimension] = each.shape.axis_ends
    return (
        array(places, vec3(i32), device=device),
        array(numbers, device=device),
        array(ends, device=device),
    )


@func
def _in_parent(old: _Lattices, parent: int, frame: Any, place: Any) -> Any:
    origin, axes = frame
    return old.node_at(parent, origin + sum(place[k] * axes[k] for k in range(3)))


@func
def _frame(old: _Lattices, parent: int, new: _Lattices, c: int) -> Any:
    """Where a new cell's first corner is in its parent's lattice, and the steps along its axes."""
    code, zero = new.types[c], vec3(i32(0))
    for start in range(old.corners.count(parent)):
        if old.point(parent, start) == new.point(c, 0):
            axes = tuple(old.step(parent, start, new.point(c, new.ends[code, k])) for k in range(3))
            frame, fits = (old.places[old.types[parent], start], axes), True
            for j in range(new.corners.count(c)):
                m = _in_parent(old, parent, frame, new.places[code, j])
                fits &= 0 <= m < old.corners.count(parent) and old.point(parent, m) == new.point(
                    c, j
                )
            if fits:
                return frame
    return zero - 1, (zero, zero, zero)


@kernel(lanes=1)
def _find_nodes(
    old: _Lattices, new: _Lattices, parents: AnyArray | None, is_whole: bool, out: Array
) -> None:
    for c in range(len(new.dofs)):
        parent = c if parents is None else parents[c]
        frame = _frame(old, parent, new, c)
        for n in range(new.dofs.count(c)):
            m = n if is_whole else _in_parent(old, parent, frame, new.places[new.types[c], n])
            if m >= 0:
                # Where merged cells disagree, the same one wins on every run.
                atomic_max(out, new.dofs.item(c, n), 2 * old.dofs.item(parent, m))

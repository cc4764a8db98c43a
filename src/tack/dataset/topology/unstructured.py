"""Cells that list their points."""

from __future__ import annotations

import copy
import itertools
import weakref
from collections.abc import MutableMapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from tack import Array, Device, array
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.frozen import frozen, snapshot
from tack.dataset.shapes import POLYHEDRON, Shape
from tack.dataset.topology import checks
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ids import as_ids
from tack.dataset.topology.polyhedra import (
    Polyhedra,
    checked_faces,
    edges_of,
    from_nested,
    with_point_ids,
)
from tack.dataset.topology.ragged import CSR, fixed_rows
from tack.dataset.topology.shares import Reach
from tack.dataset.topology.sub_entities import ListedSubEntities
from tack.lang.types import DTypeLike, u8
from tack.runtime.devices import backend_of


class UnstructuredTopology(Topology):
    """Cells of VTK's types, freely mixed, with their corners in VTK's order.

    Cell `c` has the points `connectivity[offsets[c]:offsets[c + 1]]`. The cells are checked, and
    an error names the first bad one. The arrays are copied, unless they are another topology's.

    Args:
        polyhedra: The polyhedra's faces: a `Polyhedra`, or a list of faces for each in turn.
            A cell's faces may be wound either way, and are made to agree with its first.
        id_dtype: i32 or i64. By default a Tack array's own, or else i32 if that is wide enough.

    >>> import tack.dataset as td
    >>> cells = td.UnstructuredTopology([5, 9], [0, 3, 7], [0, 1, 2, 1, 3, 4, 2])
    >>> cells.face_points[1].tolist(), cells.face_cells[1].tolist()
    ([1, 2], [0, 1])
    """

    def __init__(
        self,
        types: Any,
        offsets: Any,
        connectivity: Any,
        *,
        polyhedra: Polyhedra | Sequence[Any] | None = None,
        id_dtype: DTypeLike | None = None,
        device: str | Device | None = None,
    ) -> None:
        given = (types, offsets, connectivity)
        placed = [x.device for x in given if isinstance(x, Array | ComputedArray)]
        place = backend_of(device or next(iter(placed), None)).device
        types = _type_codes(types, place)
        offsets = as_ids("offsets", offsets, place)
        connectivity = as_ids("connectivity", connectivity, place, id_dtype)
        checks.check_offsets("offsets", offsets, len(types), len(connectivity), "cell")
        shapes = checks.checked_shapes(types, offsets)
        types = types if types.dtype is u8 else types.astype(u8)
        self._assemble(shapes, types, CSR(offsets, connectivity))

        self._reach = reach = Reach.of(self.cell_points)
        if reach.lowest < 0:
            checks.check_ids(self.cell_points, None)
        self.num_points = reach.highest + 1

        faces = None
        if polyhedra is not None or POLYHEDRON in shapes:
            if not isinstance(polyhedra, Polyhedra):
                polyhedra = from_nested(() if polyhedra is None else polyhedra, types)
            faces = checked_faces(polyhedra, self.types, self.cell_points)
        self.polyhedron_faces = frozen(faces) if POLYHEDRON in shapes else None

    @classmethod
    def from_cell_faces(
        cls,
        cells: Sequence[Sequence[Sequence[int]]],
        *,
        id_dtype: DTypeLike | None = None,
        device: str | Device | None = None,
    ) -> Self:
        """Polyhedra, each given as a list of faces, and each face as its points in turn.

        >>> import tack.dataset as td
        >>> td.from_cell_faces([[[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]])
        UnstructuredTopology(1 polyhedron cells)
        """
        types = np.full(len(cells), POLYHEDRON.code, np.uint8)
        polyhedra = from_nested(cells, types)
        points = [dict.fromkeys(itertools.chain.from_iterable(cell)) for cell in cells]
        offsets = np.cumsum([0, *map(len, points)])
        ids = list(itertools.chain.from_iterable(points))
        return cls(types, offsets, ids, polyhedra=polyhedra, id_dtype=id_dtype, device=device)

    @classmethod
    def unchecked(
        cls,
        types: Any,
        cells: CSR,
        num_points: int,
        faces: tuple[Any, CSR] | None = None,
        *,
        shapes: tuple[Shape, ...] | None = None,
        dimension: int = 0,
    ) -> Self:
        """Cells that a filter has made, which are neither checked nor copied.

        Args:
            types: The cells' codes, or their one `Shape`.
            faces: Where each cell's faces start, and the faces' corners, if any is a polyhedron.
            shapes: The shapes that the codes stand for, if the caller knows them.
            dimension: The least dimension to report. Cells of a lower one have no faces.
        """
        topology = cls.__new__(cls)
        if shapes is None:
            shapes = (types,) if isinstance(types, Shape) else checks.shapes_in(types)
        topology._assemble(shapes, types, cells)
        topology.num_points, topology._least_dimension = num_points, dimension
        topology.polyhedron_faces = (
            ListedSubEntities(topology.cell_points, *frozen(faces))
            if faces and POLYHEDRON in shapes
            else None
        )
        return topology

    @classmethod
    def of_shape(cls, shape: Shape, connectivity: AnyArray, num_points: int) -> Self:
        """Unchecked cells of one fixed shape."""
        return cls.unchecked(shape, fixed_rows(connectivity, len(shape.corners)), num_points)

    def _assemble(self, shapes: tuple[Shape, ...], types: Any, cells: CSR) -> None:
        if len(shapes) != 1:
            self.shapes, self.types, self.cell_points = shapes, frozen(types), frozen(cells)
        else:
            width = len(shapes[0].corners)
            self._set_one_shape(shapes[0], fixed_rows(cells.values, width) if width else cells)

    @property
    def polyhedra(self) -> Polyhedra | None:
        """The polyhedra's faces, or None if there are none."""
        return None if self.polyhedron_faces is None else with_point_ids(self.polyhedron_faces)

    def to_device(self, device: str | Device) -> Self:
        if backend_of(device).device == self.device:
            return self

        def moved(rows: CSR) -> CSR:
            return CSR(rows.offsets.to_device(device), rows.values.to_device(device))

        faces = self.polyhedron_faces
        stored = None if faces is None else (faces.starts.to_device(device), moved(faces.corners))
        types = self.shape or self.types.to_device(device)
        cells, least = moved(self.cell_points), self._least_dimension
        return self.unchecked(types, cells, self.num_points, stored, dimension=least)

    def for_points(self, count: int) -> Self:
        """Points that no cell uses may follow the others, and what is derived has rows for them."""
        if count == self.num_points:
            return self
        if (other := self._by_num_points.get(count)) is None:
            if count < self.num_points:
                checks.check_ids(self.cell_points, count)
            other = self._by_num_points[count] = copy.copy(self)
            vars(other).update(num_points=count, _by_num_points=self._by_num_points)
        return other

    @cached_property
    def _by_num_points(self) -> MutableMapping[int, Self]:
        """The topologies that share these arrays, so that like datasets have the same one."""
        return weakref.WeakValueDictionary({self.num_points: self})

    def polyhedron_entities(self, kind: str) -> ListedSubEntities:
        assert self.polyhedron_faces
        return self._polyhedron_edges if kind == "edges" else self.polyhedron_faces

    @cached_property
    def _polyhedron_edges(self) -> ListedSubEntities:
        return frozen(edges_of(self.polyhedron_entities("faces")))

    def __repr__(self) -> str:
        return f"UnstructuredTopology({self.num_cells:,} {self.shape or 'mixed'} cells)"


def _type_codes(types: Any, device: Device) -> AnyArray:
    """Bytes as they are, and wider integers as ids, so that no wrong code wraps to a right one."""
    if getattr(types, "ndim", 0) != 1 or types.dtype not in (u8, np.uint8):
        return as_ids("types", types, device)
    is_placed = isinstance(types, Array | ComputedArray)
    return snapshot(types.to_device(device)) if is_placed else array(types, device=device)

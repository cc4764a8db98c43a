"""Spaces: how many values a field has, where each one sits, and which belong to each cell."""

from __future__ import annotations

from typing import Any, Protocol, Self

import numpy as np
import numpy.typing as npt

from tack import Array
from tack.algorithms.ids import id_type
from tack.arrays import CountingArray
from tack.arrays.computed import AnyArray
from tack.arrays.frozen import WriteOnce, frozen
from tack.dataset.fields import sampling
from tack.dataset.shapes.elements import checked_order, order_name
from tack.dataset.topology.base import Topology
from tack.dataset.topology.faces import Edges, Faces
from tack.dataset.topology.nodes import check_fixed, node_offsets
from tack.dataset.topology.ragged import RaggedArray, fixed_rows, ranges
from tack.dataset.views.cells import CellView
from tack.dataset.views.entities import Cornered, Entities, FaceView
from tack.dataset.views.fields import CellsOnFaces, ConstantOnCells, NodalOnCells, PointsOnEntities
from tack.dataset.views.launch import Viewed
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.nodal import FieldView
from tack.lang.types import ElementType


class HasMesh(Protocol):
    @property
    def mesh(self) -> Mesh: ...


def mesh_of(data: HasMesh | Mesh, user: str) -> Mesh:
    mesh = getattr(data, "mesh", data)
    if not isinstance(mesh, Mesh):
        raise TypeError(f"{user} takes a DataSet, not {type(data).__name__}")
    return mesh


class Space(WriteOnce):
    """Where a field's values sit. Given a `PartitionedDataSet`, it makes one for each piece.

    Attributes:
        size: The number of values in a field of this space.
        entities: What the values sit on, in words.
    """

    entities: str
    size: int
    _options: tuple[Any, ...] = ()

    def __new__(cls, data: Any = None, *args: Any, **options: Any) -> Any:
        if hasattr(data, "per_piece"):
            return data.per_piece(lambda piece: cls(piece, *args, **options))
        return super().__new__(cls)

    def __init__(self, data: HasMesh | Mesh) -> None:
        self.mesh = mesh_of(data, type(self).__name__)

    @property
    def topology(self) -> Topology:
        """The cells that the space is on."""
        return self.mesh.topology

    def positions(self) -> npt.NDArray[Any]:
        """Where each value sits, as `(size, 3)`, so that a field can be filled from NumPy."""
        return np.asarray(self.device_positions())

    def cell_dofs(self) -> RaggedArray:
        """The indices of each cell's values among a field's. Up to order 2, that is VTK's order."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space):
            return NotImplemented
        return self.kind == other.kind and self.mesh.is_like(other.mesh)

    def __hash__(self) -> int:
        return hash((self.kind, self.topology))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.size:,} {self.entities})"

    @property
    def kind(self) -> tuple[Any, ...]:
        """What tells this space from the other spaces of a mesh."""
        return type(self), *self._options

    def on_mesh(self, data: HasMesh | Mesh) -> Self:
        """The same kind of space on another mesh."""
        return type(self)(data, *self._options)

    def device_positions(self) -> Any:
        """Where each value sits, on the mesh's device."""
        return self.sample(sampling.Geometry(self.mesh), self.mesh.nodes.dtype)

    def sample(self, source: Viewed, dtype: ElementType) -> Array:
        """A field that has a basis, where this space's values sit."""
        raise NotImplementedError

    def view(self, values: AnyArray, entities: Entities) -> FieldView:
        """A field's values, for a kernel that visits these entities."""
        return FieldView(values)


class _Lagrange(Space):
    def __init__(self, data: HasMesh | Mesh, order: int = 1) -> None:
        super().__init__(data)
        (self.order,) = self._options = (checked_order(order),)
        if order > 1:
            check_fixed(self.topology, self.order)

    def _sample_in_cells(self, source: Viewed, dtype: ElementType) -> Array:
        if self.order > 2:
            return sampling.at_nodes(self.mesh, source, dtype, self.order, self.cell_dofs().offsets)
        sites = "nodes" if self.order > 1 else "corners"
        return sampling.in_cells(self.mesh, source, dtype, sites, self.cell_dofs().offsets)

    def view(self, values: AnyArray, entities: Entities) -> FieldView:
        if isinstance(entities, CellView):
            return NodalOnCells(values, self.cell_dofs(), self.order, entities, self.mesh)
        return super().view(values, entities)


class H1(_Lagrange):
    """Continuous fields: one value for each point.

    With an `order` from 2 to 16 they are polynomials of that order in each cell. The points' values
    come first, then those within edges, triangles, quads and solids. `positions` says where.

    >>> import tack.dataset as td
    >>> td.H1(td.uniform_grid((2, 2)), order=2)
    H1(9 quadratic nodes)
    """

    def __init__(self, data: HasMesh | Mesh, order: int = 1) -> None:
        super().__init__(data, order)
        self.size = self.mesh.num_points if order == 1 else self.topology.nodes(self.order).size
        self.entities = "points" if order == 1 else f"{order_name(self.order)} nodes"

    def cell_dofs(self) -> RaggedArray:
        return self.mesh.cell_nodes(self.order)

    def device_positions(self) -> Any:
        mesh = self.mesh
        if self.order in (1, mesh.order):
            return mesh.points if self.order == 1 else mesh.nodes
        positions = super().device_positions()
        positions[: mesh.num_points] = mesh.points
        return positions

    def sample(self, source: Viewed, dtype: ElementType) -> Array:
        return sampling.shared(self._sample_in_cells(source, dtype), self.cell_dofs(), self.size)

    def view(self, values: AnyArray, entities: Entities) -> FieldView:
        if isinstance(entities, Cornered) and not isinstance(entities, CellView):
            return PointsOnEntities(values, entities)
        return super().view(values, entities)


class L2(_Lagrange):
    """Discontinuous fields: cell `c` has the values from `offsets[c]` up to `offsets[c + 1]`.

    They sit at its corners, or with a higher `order` at the nodes that `H1` has in it.

    >>> import tack.dataset as td
    >>> td.L2(td.uniform_grid((3, 2))).offsets.numpy().tolist()
    [0, 4, 8]
    """

    def __init__(self, data: HasMesh | Mesh, order: int = 1) -> None:
        super().__init__(data, order)
        topology = self.topology
        if order == 1:
            self.offsets, self.size = topology.offsets, len(topology.connectivity)
        else:
            self.offsets, self.size = frozen(node_offsets(topology, self.order))
        nodes = "corners" if order == 1 else f"{order_name(self.order)} nodes"
        self.entities = f"cells' own {nodes}"

    def cell_dofs(self) -> RaggedArray:
        return ranges(self.offsets, self.size)

    def sample(self, source: Viewed, dtype: ElementType) -> Array:
        return self._sample_in_cells(source, dtype)

    def view(self, values: AnyArray, entities: Entities) -> FieldView:
        if isinstance(entities, FaceView):
            return CellsOnFaces(values, self.cell_dofs(), entities)
        return super().view(values, entities)


class Constant(Space):
    """One value for each cell, which sits at its centroid.

    >>> import tack.dataset as td
    >>> td.Constant(td.uniform_grid((4, 3)))
    Constant(6 cells)
    """

    entities = "cells"

    def __init__(self, data: HasMesh | Mesh) -> None:
        super().__init__(data)
        self.size = self.topology.num_cells

    def cell_dofs(self) -> RaggedArray:
        ids = CountingArray(self.size, dtype=id_type(self.size), device=self.topology.device)
        return fixed_rows(ids, 1)

    def sample(self, source: Viewed, dtype: ElementType) -> Array:
        return sampling.in_cells(self.mesh, source, dtype, "mean", self.cell_dofs().offsets)

    def view(self, values: AnyArray, entities: Entities) -> FieldView:
        if isinstance(entities, CellView):
            return ConstantOnCells(values, entities)
        if isinstance(entities, FaceView):
            return CellsOnFaces(values, None, entities)
        return super().view(values, entities)


class Values(Space):
    """One value in the middle of each of the "faces" or "edges", with no basis.

    Oriented values, such as fluxes, are measured out of a face's side 0, or from an edge's lower
    point to its higher. They change sign where a filter turns the face or the edge around.

    >>> import tack.dataset as td
    >>> td.Values(td.uniform_grid((2, 2, 2)), "edges")
    Values(12 edges)
    """

    def __init__(self, data: HasMesh | Mesh, on: str, oriented: bool = False) -> None:
        super().__init__(data)
        if on not in ("faces", "edges"):
            raise ValueError(
                f"on must be 'faces' or 'edges', not {on!r}: points have H1, and cells Constant"
            )
        self.on, self.oriented = self._options = on, bool(oriented)
        self.entities, self.size = on, self.mesh.count(on)

    def cell_dofs(self) -> RaggedArray:
        return self.entity_points.of_cells

    @property
    def entity_points(self) -> Faces | Edges:
        """The points of each face or edge."""
        return self.topology.faces if self.on == "faces" else self.topology.edges

    def sample(self, source: Viewed, dtype: ElementType) -> Array:
        dofs = self.cell_dofs().packed()
        seen = sampling.in_cells(self.mesh, source, dtype, self.on, dofs.offsets)
        return sampling.shared(seen, dofs, self.size)

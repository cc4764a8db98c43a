"""MFEM's meshes and grid functions as a dataset. It needs the `mfem` extra.

MFEM evaluates each function at the nodes of Tack's space, so its own bases and orderings, of which
it has many, never matter here.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tack import Device
from tack.dataset import H1, L2, Constant, DataSet, Field, UnstructuredTopology, shapes
from tack.dataset.shapes.elements import MAX_ORDER, element
from tack.extras import require
from tack.interop.host.curved import RATIONAL_ORDERS
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.interop.host.side_sets import Sides, set_of_sides
from tack.interop.host.winding import with_cells_oriented
from tack.lang.types import DTypeLike
from tack.notices import warn

__all__ = ["mfem_to_dataset"]

_SHAPES = (
    *(shapes.VERTEX, shapes.LINE, shapes.TRIANGLE, shapes.QUAD),
    *(shapes.TETRAHEDRON, shapes.HEXAHEDRON, shapes.WEDGE, shapes.PYRAMID),
)
"""The shapes, by MFEM's numbers. Its reference cells have the same corners in the same order."""


def mfem_to_dataset(
    mesh: Any,
    fields: Mapping[str, Any] | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: str | Device | None = None,
) -> DataSet:
    """Copy a PyMFEM mesh, and grid functions on it, into a dataset.

    Continuous functions become `H1` fields, and all others `L2` or `Constant` ones. Functions and
    curved geometry keep their order. Splines are interpolated, with a warning.

    Args:
        mesh: An `mfem.ser.Mesh`.
        fields: Its `GridFunction`s, by the names that they are to have.
        dtype: `tack.f32` or `tack.f64`, for the geometry and every float field. By default each
            keeps its own.
        device: Where the dataset is to live. By default, on the default device.

    Returns:
        The dataset. The elements' attributes are its field `attribute`, and each boundary attribute
            is a set of faces such as `boundary_1`.

    Raises:
        ValueError: A function is on another mesh, or was not updated after its mesh changed.
    """
    if not hasattr(mesh, "GetElementBaseGeometry"):
        raise TypeError(f"mesh must be MFEM's Mesh, not {type(mesh).__name__}")
    return convert_mfem(mesh, Placement(dtype, device), fields)


def convert_mfem(
    mesh: Any, placement: Placement, fields: Mapping[str, Any] | None = None
) -> DataSet:
    elements = _Elements(mesh)
    cells = _lists([mesh.GetElementVertices(e) for e in range(mesh.GetNE())])
    nodes, count = mesh.GetNodes(), mesh.GetNV()
    # A periodic mesh joins vertices that are in different places.
    is_torn = nodes is not None and not _is_continuous(nodes)
    if is_torn:
        count, cells = len(cells.nodes), cells._replace(nodes=np.arange(len(cells.nodes)))
    positions = np.zeros((count, 3))
    if nodes is not None:
        positions[cells.nodes] = _in_space(elements.values(nodes, 1))
    elif count:
        positions = _in_space(np.array(mesh.GetVertexArray()))
    codes = np.array([shape.code for shape in _SHAPES], np.uint8)[elements.kinds]
    topology = UnstructuredTopology(codes, cells.offsets, cells.nodes, device=placement.device)
    data = DataSet(topology, placement.adopt("the geometry", positions))
    if nodes is not None and (order := _order(nodes, "the geometry")) > 1:
        values = _in_space(elements.values(nodes, order))
        data = DataSet(topology, _field(H1(data, order), "the geometry", values, placement))

    attributes = np.array(mesh.GetAttributeArray(), np.int32)
    data.fields["attribute"] = Field(Constant(data), placement.adopt("attribute", attributes))
    for name, function in (fields or {}).items():
        order = _order(_checked(function, name, mesh), repr(name))
        if function.FESpace().FEColl().GetRangeType(mesh.Dimension()) and data.mesh.order > 1:
            # Piola's map of a curved cell makes a rational function of the polynomial.
            order = min(order + RATIONAL_ORDERS, MAX_ORDER)
        kind = H1 if _is_continuous(function) else L2
        space = kind(data, order=order) if order else Constant(data)
        values = elements.values(function, order)
        data.fields[name] = _field(
            space, name, values[:, 0] if values.shape[1] == 1 else values, placement
        )
    for attribute, sides in _boundary(mesh, cells if is_torn else None).items():
        data.sets[f"boundary_{attribute}"] = set_of_sides(data, f"boundary_{attribute}", sides)
    if mesh.Nonconforming():
        warn(
            "the mesh may have hanging nodes, at which Tack's cells do not meet: "
            "for its outside, use the sets boundary_1 and so on"
        )
    return with_cells_oriented(data)


class _Elements:
    """Evaluates grid functions at the nodes that Tack's cells have."""

    def __init__(self, mesh: Any) -> None:
        self._mesh, self._mfem = mesh, require("mfem.ser", "mfem")
        self.kinds = [mesh.GetElementBaseGeometry(e) for e in range(mesh.GetNE())]

    def values(self, function: Any, order: int) -> HostArray:
        """A row for each node of each element in turn."""
        rules = {kind: self._nodes(_SHAPES[kind], order) for kind in set(self.kinds)}
        matrix, rows = self._mfem.DenseMatrix(), [np.empty((0, function.VectorDim()))]
        for number, kind in enumerate(self.kinds):
            transformation = self._mesh.GetElementTransformation(number)
            function.GetVectorValues(transformation, rules[kind], matrix)
            rows.append(matrix.GetDataArray().T.copy())
        return np.concatenate(rows)

    def _nodes(self, shape: shapes.Shape, order: int) -> Any:
        places = np.array(element(shape, order or 1).coordinates)
        if shape.apex is not None:
            # MFEM's pyramid is the reference cell itself, and not a cube that collapses.
            places[:, :2] *= 1 - places[:, 2:]
        places = places if order else places.mean(axis=0, keepdims=True)
        rule = self._mfem.IntegrationRule(len(places))
        for index, place in enumerate(places.tolist()):
            rule.IntPoint(index).Set3(*place)
        return rule


def _checked(function: Any, name: str, mesh: Any) -> Any:
    if not hasattr(function, "FESpace"):
        raise TypeError(f"the field {name!r} is a {type(function).__name__}, not a GridFunction")
    space = function.FESpace()
    if space.GetMesh().this != mesh.this:
        raise ValueError(f"the field {name!r} is on another mesh")
    if (space.GetElementToDofTable().Size(), function.Size()) != (mesh.GetNE(), space.GetVSize()):
        raise ValueError(f"the field {name!r} was not updated after its mesh changed")
    return function


def _is_continuous(function: Any) -> bool:
    collection = function.FESpace().FEColl()
    return bool(collection.GetContType() == collection.CONTINUOUS)


def _order(function: Any, owner: str) -> int:
    order: int = function.FESpace().GetMaxElementOrder()
    if function.FESpace().GetNURBSext() is not None:
        order = min(order + RATIONAL_ORDERS, MAX_ORDER)
        warn(f"{owner} is a spline, and is interpolated at order {order}")
    elif order > MAX_ORDER:
        warn(f"{owner} has order {order}, and is interpolated at order {MAX_ORDER}")
    return min(order, MAX_ORDER)


def _field(space: Any, name: str, of_cells: HostArray, placement: Placement) -> Field:
    values = np.zeros((space.size, *of_cells.shape[1:]))
    values[space.cell_dofs().values.numpy()] = of_cells
    return Field(space, placement.adopt(name, values))


def _boundary(mesh: Any, torn: Sides | None) -> dict[int, Sides]:
    """The boundary elements of each attribute."""
    found: dict[int, list[list[int]]] = {}
    for side in range(mesh.GetNBE()):
        corners = mesh.GetBdrElementVertices(side)
        if torn:
            cell = mesh.GetBdrElementAdjacentElement(side)[0]
            own = mesh.GetElementVertices(cell)
            corners = [torn.offsets[cell] + own.index(corner) for corner in corners]
        found.setdefault(mesh.GetBdrAttribute(side), []).append(corners)
    return {attribute: _lists(found[attribute]) for attribute in sorted(found)}


def _lists(rows: list[list[int]]) -> Sides:
    offsets = np.cumsum([0, *map(len, rows)])
    return Sides(offsets, np.array([item for row in rows for item in row], np.int64))


def _in_space(positions: HostArray) -> HostArray:
    return np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])

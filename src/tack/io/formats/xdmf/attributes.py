"""XDMF's attributes, sets and information, as fields, sets and metadata."""

from __future__ import annotations

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tack.dataset import shapes
from tack.interop.host.cell_types import Cells
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import ArrayMesh, BrokenField, Unstructured, node_order, scattered
from tack.io.formats.xdmf.document import Document, setting
from tack.io.formats.xdmf.items import array_in, arrays_in, as_integers
from tack.io.formats.xdmf.series import Leaf
from tack.io.loaders import Request
from tack.notices import warn

_FROM_TENSOR6 = [0, 3, 5, 1, 4, 2]
"""XDMF lists the upper triangle by rows: XX, XY, XZ, YY, YZ, ZZ."""

_SIMPLICES = {
    shapes.LINE.code: (shapes.LINE, 21, "01"),
    shapes.TRIANGLE.code: (shapes.TRIANGLE, 22, "12 02 01"),
    shapes.TETRAHEDRON.code: (shapes.TETRAHEDRON, 24, "23 13 12 03 02 01"),
}
"""The shape, VTK's code for its quadratic cell, and FEniCS's order of its edges."""


def add_contents(
    mesh: ArrayMesh, document: Document, leaf: Leaf, cells: HostArray | None, request: Request
) -> None:
    """Add what a grid has. `cells` are the mesh's numbers for its cells, if they differ."""
    for holder in (*leaf.parents, leaf.grid):
        for each in document.children(holder, "Information"):
            mesh.metadata[each.get("Name", each.tag)] = (
                each.get("Value") or (each.text or "").strip()
            )
        for each in document.children(holder, "Attribute") if holder.tag == "Grid" else ():
            _add_attribute(mesh, document, each, cells, request)
    for index, each in enumerate(document.children(leaf.grid, "Set")):
        name, on = (
            each.get("Name") or f"set_{index}",
            setting(each, "SetType", "Type", default="node"),
        )
        if on not in ("node", "cell"):
            warn(f"the set {name!r} is left out: it is of {on}s")
            continue
        ids = as_integers(array_in(document, each), f"the set {name!r}").ravel()
        if on == "node":
            mesh.node_sets[name] = ids
        else:
            mesh.cell_sets[name] = ids if cells is None else cells[ids]
        if document.children(each, "Attribute"):
            warn(f"the attributes of the set {name!r} are left out")


def _add_attribute(
    mesh: ArrayMesh,
    document: Document,
    attribute: Element,
    cells: HostArray | None,
    request: Request,
) -> None:
    name, center = attribute.get("Name", "Attribute"), setting(attribute, "Center", default="node")
    is_function = setting(attribute, "ItemType") == "finiteelementfunction"
    if center in ("grid", "other") and not is_function:
        mesh.metadata[name] = _plain(array_in(document, attribute))
        return
    if center not in ("node", "cell") and not is_function:
        warn(f"the attribute {name!r} is left out: it is on {center}s")
        return
    taken = mesh.cell_arrays if center == "cell" else {**mesh.point_arrays, **mesh.broken_fields}
    taken = {**taken, **mesh.cell_arrays} if is_function else taken
    given, copies = name, 1
    while name in taken:
        name = f"{given}_{(copies := copies + 1)}"
    if not (request.wants(name) or any(f.startswith(f"{given}_") for f in request.fields or ())):
        return
    if is_function:
        if cells is not None or not _add_function(
            mesh, name, attribute, arrays_in(document, attribute)
        ):
            element = f"{attribute.get('ElementFamily')}{attribute.get('ElementDegree')}"
            warn(f"the function {name!r} is left out: Tack has no {element} element on its cells")
        return
    count = mesh.num_nodes if center == "node" else mesh.num_cells if cells is None else len(cells)
    kind = setting(attribute, "AttributeType", "Type", default="scalar")
    values = _rows(name, array_in(document, attribute), count, center, kind == "scalar")
    if kind == "tensor6" and values.shape[1:] == (6,):
        values = values[:, _FROM_TENSOR6]
    if center == "node":
        mesh.point_arrays[name] = values
    else:
        mesh.cell_arrays[name] = (
            values if cells is None else scattered(mesh.num_cells, [(cells, values)])
        )


def _plain(values: HostArray) -> Any:
    return values.item() if values.size == 1 else values


def _rows(name: str, values: HostArray, count: int, center: str, is_scalar: bool) -> HostArray:
    """A row for each node or cell. The leading axes count those, unless the array is flat."""
    if values.dtype.kind not in "biuf":
        return values
    leading = np.cumprod(values.shape).tolist()
    is_flat = values.ndim == 1 and not is_scalar and count and values.size % count == 0
    if not (count in leading or is_flat or values.size == count):
        raise BadFileError(f"the attribute {name!r} is {values.shape}, for {count:,} {center}s")
    return values.ravel() if values.size == count else values.reshape(count, -1)


def _add_function(mesh: ArrayMesh, name: str, attribute: Element, arrays: list[HostArray]) -> bool:
    """Add a checkpoint of FEniCS, if it is of Lagrange elements that Tack has.

    Its arrays are each cell's degrees of freedom, one component after another, and their values.
    """
    family, degree = setting(attribute, "ElementFamily"), setting(attribute, "ElementDegree")
    values = arrays[1].ravel()[as_integers(arrays[0], f"the function {name!r}").ravel()]
    if family in ("dg", "dq") and degree == "0":
        mesh.cell_arrays[name] = _rows(name, values, mesh.num_cells, "cell", is_scalar=False)
        return True
    linear = mesh.breakable
    codes = np.unique(linear.cells.types).tolist() if linear else []
    is_lagrange = family in ("cg", "dg") and degree in ("1", "2")
    if not (linear and is_lagrange and len(codes) == 1 and codes[0] in _SIMPLICES):
        return False
    shape, quadratic, edges = _SIMPLICES[codes[0]]
    entities, code = (shape.vertices, shape.code) if degree == "1" else (shape.nodes, quadratic)
    count, size = mesh.num_cells, len(entities)
    by_node = values.reshape(count, -1, size).transpose(0, 2, 1)[:, node_order(shape, edges)[:size]]
    corners = linear.broken().points.reshape(count, len(shape.corners), -1)
    points = np.stack([corners[:, entity].mean(axis=1) for entity in entities], axis=1)
    apart = Cells(np.full(count, code, "u1"), np.arange(count + 1) * size, np.arange(count * size))
    mesh.broken_fields[name] = BrokenField(
        Unstructured(points.reshape(count * size, -1), apart),
        by_node.reshape(count * size, -1),
        is_continuous=family == "cg",
    )
    return True

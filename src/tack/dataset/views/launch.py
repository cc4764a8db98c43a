"""Running a kernel over a mesh: once for each shape of cell, with views for its arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack import Array
from tack.dataset.shapes import Shape
from tack.dataset.topology.groups import groups_of
from tack.dataset.views.cells import CellView
from tack.dataset.views.entities import EdgeView, Entities, FaceView, PointView
from tack.dataset.views.fixed_cells import fixed_view
from tack.dataset.views.mesh import Mesh
from tack.dataset.views.variable_cells import PolygonCells, PolyhedronCells, PolylineCells

_VIEWS = {"points": PointView, "edges": EdgeView, "faces": FaceView}
_VARIABLE_VIEWS: dict[Shape, type[CellView]] = {
    v.SHAPE: v for v in (PolylineCells, PolygonCells, PolyhedronCells)
}
DOMAINS = ("cells", "faces", "edges", "points")


class Viewed:
    """An argument that a kernel gets in a form that suits what it visits."""

    def view(self, entities: Any) -> Any:
        raise NotImplementedError


class PerShape(Viewed):
    """An argument that is made for each shape, such as a table."""

    def __init__(self, make: Callable[[Shape], Any]) -> None:
        self.make = make

    def view(self, entities: CellView) -> Any:
        return self.make(entities.SHAPE)


def launch(
    kernel: Callable[..., Any],
    mesh: Mesh,
    domain: str,
    *args: Any,
    ids: Array | None = None,
    dimension: int | None = None,
) -> list[Any]:
    """What each launch returns. `ids` and `dimension` choose among the entities."""
    if domain != "cells":
        return [_run(kernel, _VIEWS[domain](mesh, ids), args)]
    return [
        _run(kernel, view_of(shape)(mesh, cells), args)
        for shape, cells in groups_of(mesh.topology, ids).items()
        if dimension in (None, shape.dimension)
    ]


def view_of(shape: Shape) -> type[CellView]:
    return fixed_view(shape) if shape.is_fixed else _VARIABLE_VIEWS[shape]


def _run(kernel: Callable[..., Any], entities: Entities, args: tuple[Any, ...]) -> Any:
    return kernel(entities, *_viewed(args, entities))


def _viewed(argument: Any, entities: Entities) -> Any:
    if type(argument) is tuple:
        return tuple(_viewed(item, entities) for item in argument)
    return argument.view(entities) if isinstance(argument, Viewed) else argument

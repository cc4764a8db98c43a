"""Evaluating a field cell by cell, where another space's values sit."""

from __future__ import annotations

from typing import Any

from tack import Array, array, empty, kernel, vec3
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import Shape
from tack.dataset.shapes.elements import element
from tack.dataset.topology.averaging import mean_over
from tack.dataset.topology.links import transposed
from tack.dataset.topology.ragged import RaggedArray, fixed_rows
from tack.dataset.topology.sub_entities import SubEntities, sub_entities
from tack.dataset.views.cells import CellView
from tack.dataset.views.fields import NodalOnCells
from tack.dataset.views.launch import PerShape, Viewed, launch
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ElementType


class Geometry(Viewed):
    """The positions, as a field on the cells."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh

    def view(self, entities: CellView) -> NodalOnCells:
        mesh = self.mesh
        return NodalOnCells(mesh.nodes, mesh.cell_nodes(mesh.order), mesh.order, entities, mesh)


def in_cells(
    mesh: Mesh, source: Viewed, dtype: ElementType, sites: str, offsets: AnyArray
) -> Array:
    """What each cell sees, from its place in `offsets` on.

    `sites` is "mean", "corners", or a kind of sub-entity whose middles are wanted.
    """
    out = empty(offsets[-1], dtype, device=mesh.topology.device)
    if sites in ("mean", "corners"):
        launch(_means if sites == "mean" else _corners, mesh, "cells", source, offsets, out)
    else:
        entities = PerShape(lambda shape: sub_entities(mesh.topology, sites, shape))
        launch(_middles, mesh, "cells", source, entities, offsets, out)
    return out


def at_nodes(
    mesh: Mesh, source: Viewed, dtype: ElementType, order: int, offsets: AnyArray
) -> Array:
    """What each cell sees at its nodes of some order, from its place in `offsets` on."""
    out = empty(offsets[-1], dtype, device=mesh.topology.device)

    def places(shape: Shape) -> Array:
        return array(element(shape, order).coordinates, vec3(dtype.scalar), device=out.device)

    launch(_at_places, mesh, "cells", source, PerShape(places), offsets, out)
    return out


def shared(seen: Array, dofs: RaggedArray, size: int) -> Array:
    """For each value that cells share, the mean of what they see there."""
    return mean_over(transposed(fixed_rows(dofs.values, 1), size), seen)


@kernel
def _means(cells: CellView, u: Any, offsets: Array, out: Array) -> None:
    for c in cells:
        out[c] = u.mean(c)


@kernel(lanes=1)
def _corners(cells: CellView, u: Any, offsets: Array, out: Array) -> None:
    for c in cells:
        for j in range(cells.num_points(c)):
            out[offsets[c] + j] = u.corner_value(c, j)


@kernel(lanes=1)
def _middles(cells: CellView, u: Any, entities: SubEntities, offsets: Array, out: Array) -> None:
    for c in cells:
        for k in range(entities.count(c)):
            out[offsets[c] + k] = u.entity_value(c, entities, k)


@kernel(lanes=1)
def _at_places(cells: Any, u: Any, places: Array, offsets: Array, out: Array) -> None:
    for c in cells:
        for j in range(cells.CORNERS):
            out[offsets[c] + j] = u.corner_value(c, j)
        for n in range(cells.CORNERS, len(places)):
            out[offsets[c] + n] = u.value(c, places[n])

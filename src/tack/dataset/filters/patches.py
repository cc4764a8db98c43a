"""Integrals over cells that have a normal: surfaces, lines, sets of faces and solids' outsides."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tack import Array, func
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import Constant
from tack.dataset.filters.surface import outer_surface
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.take import take_cells, take_faces
from tack.dataset.output.winding import cell_normals
from tack.dataset.reductions.degenerate import filled_in_degenerate_cells
from tack.dataset.reductions.missing import cells_without_nan
from tack.dataset.reductions.ownership import counted_ids, needs_for_faces, without_cells
from tack.dataset.reductions.totals import carrying
from tack.dataset.topology.masks import Equals


class Patch(NamedTuple):
    """Flat cells or lines to integrate over.

    Attributes:
        u: The integrand's field, on `data`.
        ids: The cells that count, or None for all.
        ups: A line's normal is to its right, seen from its vector here, or else from +z.
        sign: -1 if the normals that are meant are opposite to those of the cells.
    """

    data: DataSet
    u: Field
    ids: Array | None
    ups: Field | None
    sign: int


def chosen_patch(data: DataSet, where: str | Set | None) -> Set | None:
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and chosen.on == "points":
        raise ValueError("a set of points has no area: give a set of faces or of cells")
    return chosen


def needs_for_patches(data: DataSet, where: str | Set | None) -> Needs:
    chosen = None if where is None else data.sets.resolve(where)
    if chosen is not None and chosen.on == "faces":
        return needs_for_faces(chosen)
    return Needs(data.topology.dimension == 3)


def over_patches(
    integrals: Callable[[Patch, int], list[Any]],
    data: DataSet,
    u: Field,
    chosen: Set | None,
    skip_nan: bool,
) -> list[tuple[int, Any]]:
    """An integral's terms, each with the dimension of the cells that it belongs to.

    Args:
        integrals: Gives the terms over a patch's cells of one dimension.
    """

    def over(
        cells: DataSet, u: Field, among: Set | None = None, ups: Field | None = None, sign: int = 1
    ) -> list[tuple[int, Any]]:
        ids = counted_ids(cells, Constant(cells), among)
        patch = Patch(cells, u, cells_without_nan(u, ids) if skip_nan else ids, ups, sign)
        return [(dimension, term) for dimension in (1, 2) for term in integrals(patch, dimension)]

    if chosen is not None and chosen.on == "faces":
        faces = _as_cells(data, u, chosen)
        u, ups = faces.fields["u"], faces.fields.get("up")
        if chosen.sides is None:
            return over(faces, u, ups=ups)
        # Where the set's side has lost its cell, the face was taken from the other side.
        is_turned = without_cells(chosen)
        return [
            term
            for sign, mask in ((1, Equals(is_turned, 0)), (-1, is_turned))
            for term in over(faces, u, Set(faces, "cells", mask), ups, sign)
        ]
    if data.topology.dimension < 3:
        return over(data, u, chosen)
    selection = carrying(data, u=u)
    cells = selection.data if chosen is None else take_cells(selection, chosen.ids)
    if all(shape.dimension < 3 for shape in cells.topology.shapes) or not cells.num_cells:
        return over(cells, cells.fields["u"])
    skin = outer_surface(FieldSelection(cells), solids_only=True)
    return [(3, term) for _, term in over(skin, skin.fields["u"])]


def _as_cells(data: DataSet, u: Field, chosen: Set) -> DataSet:
    """A flat cell's side faces away from it, within it, whichever way the cell is wound."""
    if data.topology.dimension == 1 and len(chosen):
        raise ValueError("the faces of lines are points, which have no area: use upwind_flux()")
    fields = {"u": u}
    if data.topology.dimension == 2:
        normals = Field(Constant(data), cell_normals(data.mesh))
        fields["up"] = filled_in_degenerate_cells(data, normals)
    return take_faces(carrying(data, **fields), chosen.ids, chosen.sides)


@func
def area_vector(tangents: Any, up: Any) -> Any:
    return tangents[0].cross(tangents[1] if len(tangents) == 2 else up)

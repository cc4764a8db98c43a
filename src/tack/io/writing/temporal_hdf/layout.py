"""What a VTKHDF file fixes for all its steps: its blocks, and the class of its meshes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack.dataset import DataSet
from tack.interop.vtk import exporting
from tack.io.writing.vtk_writers import quoted
from tack.notices import warn

CELLS = "UnstructuredGrid"


class Layout(NamedTuple):
    """The form of a file's steps, as JSON can hold it.

    Attributes:
        kind: VTK's class of all meshes. Only a lone mesh is a grid.
        frame: The attributes that describe a grid.
        blocks: By name, a block's number of parts. VTK's reader loses parts if their number
            changes, so empty ones make it up.
    """

    kind: str
    frame: dict[str, list[Any]]
    blocks: dict[str, int]


def layout_for(pieces: Sequence[DataSet], old: Layout | None, *, has_points: bool) -> Layout:
    """The narrowest layout that holds a step and those before it, which may have no points."""
    blocks = dict(Counter(piece.name for piece in pieces))
    if old and len(old.blocks) == len(blocks) == 1:
        blocks = {name: _room(was, len(pieces)) for name, was in old.blocks.items()}
    elif old and not (new := {p.name for p in pieces if p.num_points} - old.blocks.keys()):
        blocks = {name: _room(was, blocks.get(name, 0)) for name, was in old.blocks.items()}
    elif old and has_points:
        raise ValueError(
            f"the steps before have no block {quoted(new)}: the format has the same blocks in all "
            "steps, so write .pvd instead"
        )
    are_grids = [exporting.is_plain_grid(piece) and piece.num_points > 1 for piece in pieces]
    if [*blocks.values()] == [1] and are_grids == [True] and (grid := _grid(pieces[0], old)):
        return Layout(*grid, blocks)
    if any(are_grids) or (old and old.kind != CELLS):
        warn(
            "the format has only one grid, of one size, so grids are written as unstructured "
            "cells: .pvd would keep them"
        )
    return Layout(CELLS, {}, blocks)


def _room(parts: int, needed: int) -> int:
    """More parts mean writing all steps again, so their number at least doubles."""
    return parts if needed <= parts else max(needed, 2 * parts)


def _grid(piece: DataSet, old: Layout | None) -> tuple[str, dict[str, list[Any]]] | None:
    dims = [*piece.topology.grid.point_dims]  # type: ignore[union-attr]
    if old and old.frame.get("Dimensions") != dims:
        return None
    frame: dict[str, list[Any]] = {"Dimensions": dims}
    if exporting.is_uniform(piece):
        origin, spacing, direction = exporting.frame_of(piece.geometry.values)
        image = frame | {
            "WholeExtent": [end for count in dims for end in (0, count - 1)],
            "Origin": origin.tolist(),
            "Spacing": spacing.tolist(),
            "Direction": direction.ravel().tolist(),
        }
        if not old or old.frame == image:
            return "ImageData", image
    if exporting.axes_of(piece) is not None and (not old or _is_along_axes(old)):
        return "RectilinearGrid", frame
    return "StructuredGrid", frame


def _is_along_axes(layout: Layout) -> bool:
    is_upright = layout.frame.get("Direction") == np.eye(3).ravel().tolist()
    return is_upright or layout.kind == "RectilinearGrid"

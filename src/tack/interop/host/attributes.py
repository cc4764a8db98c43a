"""Arrays on points and on cells as a dataset's fields, sets and ghost flags."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from tack.dataset import H1, Constant, DataSet, Field
from tack.dataset.model.ghosts import blanked
from tack.dataset.model.members import unknown
from tack.interop.host import boundary_arrays, set_arrays, truth_arrays
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.lang.types import i32, i64
from tack.notices import warn

IS_MIRRORED = "tack:is_mirrored"
"""An array on the cells of a flat grid that faces the other way than its axes say."""

DEGREES, RATIONAL_WEIGHTS = "HigherOrderDegrees", "RationalWeights"
"""VTK's names for the roles of the arrays with cells' degrees, and with control points' weights."""

IS_PYRAMID = "tack:is_pyramid"
"""An array on cells that marks the Lagrange hexahedra that stand for pyramids."""

SHAPING = IS_MIRRORED, IS_PYRAMID, DEGREES, RATIONAL_WEIGHTS
"""The arrays that are part of the mesh, and no fields."""

GHOSTS = "vtkGhostType"
GLOBAL_IDS = {"points": "GlobalPointIds", "cells": "GlobalCellIds"}
"""What VTK calls the global ids that it generates. Such an array is no field."""

EXODUS_IDS = {"points": "GlobalNodeId", "cells": "GlobalElementId"}
"""These stay fields, and in a file of several pieces are their global ids too."""


class Arrays(NamedTuple):
    """Named arrays with a row for each of `rows` points or cells.

    Attributes:
        arrange: From an array to the values of a field in `space`.
    """

    by_name: Mapping[str, HostArray]
    space: H1 | Constant
    rows: int
    arrange: Callable[[HostArray], HostArray] = np.asarray

    @property
    def on(self) -> str:
        return "cells" if isinstance(self.space, Constant) else "points"

    def values(self, name: str) -> HostArray:
        given = self.by_name[name]
        if (count := len(given)) != self.rows:
            raise ValueError(f"the array {name!r} has {count:,} values for {self.rows:,} {self.on}")
        return self.arrange(given)

    def is_field(self, name: str) -> bool:
        values = self.by_name[name]
        is_ids = name == GLOBAL_IDS[self.on] and values.dtype.kind in "iu" and values.ndim == 1
        is_mask = set_arrays.is_mask(name, values, self.on)
        is_flags = name == GHOSTS and values.ndim == 1 and _are_bytes(values)
        return not (is_flags or is_ids or is_mask or self.is_boundary(name))

    def is_boundary(self, name: str) -> bool:
        is_there = self.on == "cells" and name in self.by_name
        return is_there and boundary_arrays.is_boundary(name, self.by_name)


def _are_bytes(values: HostArray) -> bool:
    return values.dtype == np.uint8 or bool(np.isin(values, range(256)).all())


def field_list(fields: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """The names that a `fields=` option gives, or None for all."""
    return None if fields is None else (fields,) if isinstance(fields, str) else tuple(fields)


def attach(
    data: DataSet,
    points: Arrays,
    cells: Arrays,
    placement: Placement,
    fields: Collection[str] | None,
) -> None:
    """Give a dataset its ghost flags, global ids and sets, and all its fields or those named."""
    points, cells = (
        x._replace(by_name=truth_arrays.from_bytes(x.by_name)) for x in (points, cells)
    )
    on_points, on_cells = ([*filter(each.is_field, each.by_name)] for each in (points, cells))
    found = {name: (points, name) for name in on_points}
    found |= {
        name: (cells, given) for given, name in _cell_field_names(on_points, on_cells).items()
    }
    for name in fields or ():
        if name not in found:
            raise unknown("field", name, found)
    for name in found if fields is None else fields:
        arrays, given = found[name]
        if (kind := arrays.by_name[given].dtype.kind) in "biuf":
            field = Field(arrays.space, placement.adopt(name, arrays.values(given)))
            if arrays.is_boundary(rows := boundary_arrays.PREFIX + given):
                field = boundary_arrays.with_boundary(data, field, rows, arrays.values(rows))
            data.fields[name] = field
        else:
            held = "complex numbers" if kind == "c" else "text"
            warn(f"the array {name!r} holds {held}, so it is left out")

    for arrays in (points, cells):
        for name in (name for name in arrays.by_name if not arrays.is_field(name)):
            values = arrays.values(name)[: data.mesh.count(arrays.on)]
            if name == GHOSTS:
                flags = values.astype(np.uint8, copy=False)
                setattr(data.ghosts, arrays.on, placement.adopt(name, flags))
            elif name == GLOBAL_IDS[arrays.on]:
                setattr(data.global_ids, arrays.on, placement.adopt(name, values))
            elif not arrays.is_boundary(name):
                set_arrays.add_set(data, name, values, arrays.on)
    if GHOSTS in points.by_name.keys() - on_points and points.space.size > data.num_points:
        # Only corners keep their flags, but any hidden node hides its cells.
        nodes = placement.adopt(GHOSTS, points.values(GHOSTS).astype(np.uint8))
        data.ghosts.cells = blanked(data.ghosts.cells, nodes, data.mesh, data.mesh.order)


def adopt_ids(data: DataSet, on: str, marked: str | None) -> None:
    """Unless there are global ids, take the field that is `marked` as them, or else Exodus's."""
    for field in (data.fields.get(name) for name in (marked, EXODUS_IDS[on]) if name):
        is_there = field and isinstance(field.space, H1 if on == "points" else Constant)
        if field and is_there and field.values.dtype in (i32, i64) and not data.global_ids.has(on):
            setattr(data.global_ids, on, field.values[: data.mesh.count(on)])


def cell_array_names(on_points: Collection[str], on_cells: Collection[str]) -> list[str]:
    """The inverse of `_cell_field_names`: `u_cells` beside a point field `u` is `u` again."""
    names = list(on_cells)
    for index, name in enumerate(on_cells):
        while name.endswith("_cells"):
            name = name.removesuffix("_cells")
            tried = [*names[:index], name, *names[index + 1 :]]
            if name in on_points and [*_cell_field_names(on_points, tried).values()] == list(
                on_cells
            ):
                names = tried
    return names


def _cell_field_names(on_points: Iterable[str], on_cells: Collection[str]) -> dict[str, str]:
    """For each cell array, a field's name that no other array has or gets."""
    taken, names = set(on_points), {}
    for given in on_cells:
        name = given
        while name in taken or (name != given and name in on_cells):
            name += "_cells"
        taken.add(name)
        names[given] = name
    return names

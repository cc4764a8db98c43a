"""Mapping fields, sets, ghost flags and global ids onto a filter's output."""

from __future__ import annotations

import copy
import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from tack import Array, device_class, empty, func, kernel
from tack.algorithms.selection import take
from tack.arrays import Transform
from tack.arrays.computed import AnyArray
from tack.arrays.frozen import frozen
from tack.dataset.fields.boundary_values import BoundaryValues
from tack.dataset.fields.field import Field
from tack.dataset.fields.sets import Set
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.lineage import Lineage, is_making_a_step
from tack.dataset.model.members import chosen_among
from tack.dataset.model.needs import unshared_ids
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output import entity_maps
from tack.dataset.output.origins import (
    EdgeInterpolation,
    Origins,
    PointOrigins,
    PointSubset,
    Relation,
)
from tack.dataset.topology.base import Topology
from tack.dataset.topology.masks import Equals, flagged
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.views.mesh import Mesh
from tack.lang.types import f32, i64
from tack.notices import warn


class FieldSelection:
    """The fields and sets of a dataset that a filter maps onto its output.

    Make the selection before any long work, since an unknown name raises `KeyError`.

    Args:
        data: The filter's input.
        names: The filter's `fields=` argument. By default, all fields and sets.

    >>> import tack.dataset as td
    >>> from tack.dataset import toolkit as tk
    >>> list(tk.FieldSelection(td.wavelet()).fields)
    ['RTData']
    """

    def __init__(self, data: DataSet, names: str | Iterable[str] | None = None) -> None:
        if isinstance(data, PartitionedDataSet):
            raise TypeError(
                "a FieldSelection is of one DataSet: decorate the filter with on_pieces"
            )
        check_dataset(data)
        names = chosen_among(names, [*data.fields, *data.sets], data.fields)
        self.data = data
        self.fields = data.fields.selected(dict.fromkeys(names))
        self.sets = {name: data.sets[name] for name in names if name in data.sets}

    @property
    def needs_parents(self) -> bool:
        """Whether anything is carried that is not on the points alone."""
        spaces = (field.space for field in (self.data.geometry, *self.fields.values()))
        is_marked = self.data.ghosts or self.data.global_ids.has("cells")
        return bool(self.sets or is_marked) or any(space.kind != (H1, 1) for space in spaces)

    def as_dataset(self) -> DataSet:
        """The dataset with nothing else on it."""
        return self.data.with_members(self.fields, self.sets)

    def without(self, names: Collection[str]) -> FieldSelection:
        """The selection less some fields."""
        selection = copy.copy(self)
        selection.fields = {name: field for name, field in self.fields.items() if name not in names}
        return selection

    def map_onto(
        self,
        topology: Topology,
        origins: Origins,
        positions: Any = None,
        point_values: Mapping[str, Array] = {},
    ) -> DataSet:
        """The output, with all that can be carried. A warning names the rest.

        Args:
            positions: The new positions, if the filter has them. Otherwise they are mapped too.
            point_values: By name, the values of point fields that the filter has computed itself.
        """
        data = self.data
        count = data.num_points if origins.points is None else len(origins.points)
        mapper = _FieldMapper(data.mesh, Mesh(topology, positions, count), origins)
        output = DataSet(topology, mapper.field(data.geometry) if positions is None else positions)
        mapper.new = output.mesh
        fields = {
            name: Field(H1(output), point_values[name])
            if name in point_values
            else mapper.field(self.fields[name])
            for name in {**self.fields, **point_values}
        }
        sets = {name: mapper.set(chosen) for name, chosen in self.sets.items()}
        output.fields.update({name: field for name, field in fields.items() if field is not None})
        output.sets.update({name: chosen for name, chosen in sets.items() if chosen is not None})
        if data.ghosts.points is not None:
            output.ghosts.points = mapper.on_points(data.ghosts.points)
        if data.ghosts.cells is not None and mapper.has_parents:
            output.ghosts.cells = mapper.on_cells(data.ghosts.cells)
        self._identify(output, origins)
        output.lineage = data.lineage
        if data.lineage is None and is_making_a_step.get():
            output.lineage = Lineage.starting(data.num_points, data.device)
        if output.lineage and origins.points is not None:
            output.lineage = output.lineage.mapped(functools.partial(global_ids_of, origins.points))
        if lost := [name for name, new in (*fields.items(), *sets.items()) if new is None]:
            warn(f"left out, since the output has no place for them: {', '.join(map(repr, lost))}")
        return output.named_as(data)

    def _identify(self, output: DataSet, origins: Origins) -> None:
        """Only a cell that is still the same one keeps its id."""
        old, new = self.data.global_ids, output.global_ids
        edges = origins.points.points if isinstance(origins.points, PointSubset) else origins.points
        if origins.are_apart:
            new.points = unshared_ids(output.num_points, output.device)
        elif origins.points is None:
            new.share(old, "points")
        elif old.has("points") and isinstance(edges, EdgeInterpolation):
            new.defer("points", functools.partial(global_ids_of, origins.points, old.points))
        elif old.has("points"):
            new.points = global_ids_of(origins.points, old.points)
        if origins.cells is None and origins.relation is not Relation.SAMPLED:
            new.share(old, "cells")
        elif old.has("cells") and origins.relation is Relation.WHOLE:
            new.cells = take(old.cells, origins.cells)


def global_ids_of(points: PointOrigins, ids: AnyArray) -> Array:
    out = empty(len(points), i64, device=ids.device)
    _identify(points, ids, out)
    return out


def interpolated(values: AnyArray, points: PointOrigins) -> Array:
    """Values on the input's points, at new ones."""
    out = empty(len(points), values.dtype, device=values.device)
    _blend(points, _AtPoints(values), out)
    return out


class _Marked(NamedTuple):
    """Which of `size` cells or faces get a boundary value, and the place of each such value."""

    ids: Array
    sources: Array
    size: int

    @staticmethod
    def of(marks: Array | None) -> _Marked | None:
        if marks is None or not len(ids := flagged(marks)):
            return None
        return _Marked(frozen(ids), Transform(take(marks, ids), _less_one).copy(), len(marks))


class _FieldMapper:
    def __init__(self, old: Mesh, new: Mesh, origins: Origins) -> None:
        self.old, self.new, self.origins = old, new, origins
        self.has_parents = origins.relation is not Relation.SAMPLED or origins.cells is not None
        self._maps: dict[tuple[Any, ...], Array] = {}
        self._boundary_maps: dict[int, tuple[_Marked | None, _Marked | None]] = {}

    def field(self, field: Field) -> Field | None:
        mapped = self._without_units(field)
        return mapped.with_units(field.units) if mapped is not None and field.units else mapped

    def _without_units(self, field: Field) -> Field | None:
        space, values, origins = field.space, field.values, self.origins
        if isinstance(space, Constant):
            return self._cell_field(field) if self.has_parents else None
        if origins.relation is Relation.SAMPLED and not isinstance(space, H1):
            return None
        if origins.resample and getattr(space, "order", 1) > 1:
            return origins.resample(field, self.new)
        if isinstance(space, H1 | L2) and not self._keeps_nodes(space):
            return Field(type(space)(self.new), self._on_corners(space, values))
        if (target := self._target(space)) is None:
            return None
        out = self._moved(values, space, target)
        if isinstance(space, H1):
            out[: self.new.num_points] = self.on_points(values[: self.old.num_points])
        return Field(target, out)

    def set(self, chosen: Set) -> Set | None:
        if chosen.on == "points":
            # A new point is a member if all the points that it is interpolated from are.
            mask = Equals(self.on_points(chosen.mask().astype(f32)), 1)
            return Set.unchecked(self.new, "points", flagged(mask))
        if chosen.on == "cells":
            marks = self.on_cells(chosen.mask()) if self.has_parents else None
        else:
            marks = self._face_marks(chosen.signs(), is_oriented=chosen.sides is not None)
        on = "cells" if self.origins.sides is not None else chosen.on
        if marks is not None and on == "faces" and chosen.sides is not None:
            return Set.of_signs(self.new, marks)
        return None if marks is None else Set.unchecked(self.new, on, flagged(marks))

    def on_points(self, values: AnyArray) -> AnyArray:
        return values if self.origins.points is None else interpolated(values, self.origins.points)

    def on_cells(self, values: Any) -> Any:
        return values if self.origins.cells is None else take(values, self.origins.cells)

    def _cell_field(self, field: Field) -> Field:
        """Boundary values stay on their faces, and go to the cells that lie in those."""
        space, values = Constant(self.new), self.on_cells(field.values)
        if (boundary := field.sparse_boundary) is None:
            return Field(space, values)
        if (key := id(boundary.faces)) not in self._boundary_maps:
            self._boundary_maps[key] = self._boundary_map(boundary.places())
        in_cells, on_faces = (
            places
            and BoundaryValues(places.ids, take(boundary.stored, places.sources), places.size)
            for places in self._boundary_maps[key]
        )
        if in_cells is not None:
            in_cells.overwrite(values := values.copy())
        return Field(space, values, boundary=on_faces)

    def _boundary_map(self, marks: Array) -> tuple[_Marked | None, _Marked | None]:
        """The new cells and the new faces that lie in marked faces."""
        old, new, moved = self.old.topology, self.new.topology, self._face_marks(marks)
        if self.origins.sides is not None:
            return _Marked.of(moved), None
        cells = None
        if self.origins.relation is Relation.CUT and new.dimension < old.dimension:
            cells = entity_maps.faces_around_cells(old.faces, new.cell_points, self.origins, marks)
        return _Marked.of(cells), _Marked.of(moved)

    def _face_marks(self, marks: Array, *, is_oriented: bool = False) -> Array | None:
        """Integers on the old faces, on the new faces or cells that lie in those, and else 0."""
        space = Values(self.old, "faces", is_oriented)
        if self.origins.relation is Relation.CUT:
            old, new = self.old.topology.faces, self.new.topology.faces
            return entity_maps.enclosing_faces(old, new, self.origins, marks, is_oriented)
        if self.origins.relation is Relation.SAMPLED or (target := self._target(space)) is None:
            return None
        return self._moved(marks, space, target)

    def _moved(self, values: AnyArray, space: Space, target: Space) -> Array:
        if space.kind not in self._maps:
            self._maps[space.kind] = entity_maps.sources(space, target, self.origins)
        return entity_maps.moved(values, self._maps[space.kind], getattr(space, "oriented", False))

    def _keeps_nodes(self, space: H1 | L2) -> bool:
        """Whether the values are found again cell by cell, and not blended from the corners'."""
        relation = self.origins.relation
        if space.order == 1:
            return isinstance(space, L2) and relation is Relation.WHOLE
        is_same = relation in (Relation.WHOLE, Relation.REARRANGED)
        return is_same and all(s.is_fixed for s in self.new.topology.shapes)

    def _on_corners(self, space: H1 | L2, values: AnyArray) -> AnyArray:
        if isinstance(space, H1):
            return self.on_points(values if space.order == 1 else values[: self.old.num_points])
        corners = self.new.topology.cell_points
        out = empty(len(corners.values), values.dtype, device=values.device)
        source = _AtCorners(values, space.cell_dofs(), self.old.topology.cell_points)
        _blend_in_cells(corners, self.origins.cells, self.origins.points, source, out)
        return out

    def _target(self, space: Space) -> Space | None:
        """The output's space with the same nodes, faces or edges, if it has one."""
        relation, entities = self.origins.relation, space.entities
        if relation is Relation.CUT:
            return None
        if isinstance(space, H1 | L2) or entities == "edges":
            return space.on_mesh(self.new)
        if entities == "faces" and self.origins.sides is not None:
            return Constant(self.new)
        old, new = self.old.topology, self.new.topology
        if new.num_cells and old.dimension != new.dimension:
            return None
        is_kept = entities == "faces" or relation is Relation.WHOLE
        return space.on_mesh(self.new) if is_kept else None


@func
def _less_one(number: int) -> int:
    return number - 1


@device_class
class _AtPoints:
    def __init__(self, values: AnyArray) -> None:
        self.values, self.dtype = values, values.dtype

    @func
    def __call__(self, point: int, _: Any) -> Any:
        return self.values[point]


@device_class
class _AtCorners:
    """A discontinuous field at the points of one cell."""

    def __init__(self, values: AnyArray, dofs: RaggedArray, corners: RaggedArray) -> None:
        self.values, self.dtype, self.dofs, self.corners = values, values.dtype, dofs, corners

    @func
    def __call__(self, point: int, cell: int) -> Any:
        return self.values[self.dofs.item(cell, max(self.corners.find(cell, point), 0))]


@kernel(lanes=1)
def _blend(points: PointOrigins, source: _AtPoints, out: Array) -> None:
    for p in range(len(out)):
        out[p] = points.interpolate(p, source, None)


@kernel(lanes=1)
def _identify(points: PointOrigins, ids: Array, out: Array) -> None:
    for p in range(len(out)):
        out[p] = points.global_id(p, ids)


@kernel(lanes=1)
def _blend_in_cells(
    corners: CSR,
    parents: AnyArray | None,
    points: PointOrigins | None,
    source: _AtCorners,
    out: Array,
) -> None:
    for c in range(len(corners)):
        parent = c if parents is None else parents[c]
        for j in range(corners.count(c)):
            p = corners.item(c, j)
            value = source(p, parent) if points is None else points.interpolate(p, source, parent)
            out[corners.start(c) + j] = value

"""Joining datasets into one, in order, with no welding."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from tack.arrays import CountingArray
from tack.arrays.array import Array
from tack.arrays.creation import empty, full
from tack.dataset.core.dataset import DataSet
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.sets import Set, flagged
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.dataset.ops.assemble import Block, firsts, joined, stacked
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ids import id_type
from tack.dataset.topology.lists import Lists
from tack.dataset.views.mesh import Mesh
from tack.lang.types import ElementType, i64, scalar_type, shaped
from tack.notices import warn
from tack.runtime.kernel import kernel


def append(parts: Sequence[DataSet]) -> DataSet:
    """One or more datasets of one device as one. A float field that one lacks is NaN there."""
    joiner = _Joiner([part._mesh for part in parts])
    output = DataSet(joiner.mesh.topology, joiner.field("geometry", [p.geometry for p in parts]))
    joiner.mesh = output._mesh
    for name in dict.fromkeys(name for part in parts for name in part.fields):
        if (field := joiner.field(name, [part.fields.get(name) for part in parts])) is not None:
            output.fields[name] = field
    for name in dict.fromkeys(name for part in parts for name in part.sets):
        masks = [_mask(part.sets[name]) if name in part.sets else None for part in parts]
        mask = joiner.field(name, masks, missing=0)
        assert mask
        output.sets[name] = Set._trusted(output._mesh, mask.space.entities, flagged(mask.values))
    for on, space in (("points", H1), ("cells", Constant)):
        flags = [getattr(part.ghosts, on) for part in parts]
        if any(each is not None for each in flags):
            fields = [
                None if f is None else Field(space(p), f) for p, f in zip(parts, flags, strict=True)
            ]
            setattr(output.ghosts, on, joiner.field("ghosts", fields, missing=0))
    if all(part.global_ids._has("points") for part in parts):
        output.global_ids.points = joined([part.global_ids.points for part in parts], i64)
    return output._named_as(parts[0])


def _mask(chosen: Set) -> Field:
    mesh = chosen._mesh
    space = {"points": H1, "cells": Constant}.get(chosen.on, lambda m: Values(m, "faces"))(mesh)
    return Field(space, chosen._mask())


class _Joiner:
    def __init__(self, meshes: Sequence[Mesh]) -> None:
        self.meshes = meshes
        self.first_points = firsts([mesh.num_points for mesh in meshes])
        self.first_cells = firsts([mesh.topology.num_cells for mesh in meshes])
        topology = _topology([mesh.topology for mesh in meshes], self.first_points)
        self.mesh = Mesh(topology, None, self.first_points[-1])

    def field(
        self, name: str, fields: Sequence[Field | None], missing: float = math.nan
    ) -> Field | None:
        space, dtype = self._common(name, fields)
        lacking = any(f is None and m.num_points for f, m in zip(fields, self.meshes, strict=True))
        if not dtype.scalar.is_float and math.isnan(missing):
            if lacking:
                warn(f"only some pieces have {name!r}, and integers have no NaN, so it is left out")
                return None
            missing = 0
        is_stacked = isinstance(space, Constant) or space._kind == (H1, 1)
        device = self.mesh.topology.device
        out = (
            empty(space.size, dtype, device=device)
            if is_stacked and not lacking
            else full(space.size, missing, dtype, device=device)
        )
        dofs = None if is_stacked else space.cell_dofs()
        for field, mesh, point, cell in zip(
            fields, self.meshes, self.first_points, self.first_cells, strict=False
        ):
            if field is None or not mesh.num_points:
                continue
            field = projected(field, space._on(mesh))
            if dofs is not None:
                _scatter(field.space.cell_dofs(), field.values, dofs, cell, out)
            if isinstance(space, H1):
                out[point : point + mesh.num_points] = field.values[: mesh.num_points]
            elif isinstance(space, Constant):
                out[cell : cell + len(field.values)] = field.values
        return Field(space, out)

    def _common(self, name: str, fields: Sequence[Field | None]) -> tuple[Space, ElementType]:
        """The space and the type that hold every piece's values."""
        held = [(index, field) for index, field in enumerate(fields) if field is not None]
        held = [(index, field) for index, field in held if field.space.size] or held[:1]
        (first_index, first), order = held[0], max(getattr(f.space, "order", 0) for _, f in held)
        for index, field in held:
            is_alike = type(field.space) is type(first.space) and (
                order or field.space._kind == first.space._kind
            )
            if not is_alike or field.values.dtype.shape != first.values.dtype.shape:
                raise ValueError(
                    f"{name!r} is {first!r} in piece {first_index}, but {field!r} in piece {index}"
                )
        scalar = scalar_type(np.result_type(*{f.values.dtype.scalar.dtype for _, f in held}))
        dtype = shaped(first.values.dtype.shape, scalar)
        if not isinstance(first.space, H1 | L2):
            return first.space._on(self.mesh), dtype
        if order == 2 and not all(shape.is_fixed for shape in self.mesh.topology.shapes):
            warn(f"some pieces have cells with no quadratic form, so {name!r} is made linear")
            order = 1
        return type(first.space)(self.mesh, order), dtype


def _topology(parts: Sequence[Topology], first_points: Sequence[int]) -> Topology:
    count, device = first_points[-1], parts[0].device
    ids = i64 if any(part.id_dtype is i64 for part in parts) else id_type(count)
    numbers = [
        CountingArray(count - first, first, dtype=ids, device=device) for first in first_points
    ]
    return stacked([Block.of(part) for part in parts], numbers, count, ids)


@kernel(lanes=1)
def _scatter(own: Lists, values: Array, whole: Lists, first_cell: int, out: Array) -> None:
    for c in range(len(own)):
        for n in range(min(own.count(c), whole.count(first_cell + c))):
            if own.item(c, n) >= 0:
                out[whole.item(first_cell + c, n)] = values[own.item(c, n)]

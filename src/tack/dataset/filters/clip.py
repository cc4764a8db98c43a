"""Keeping the part of a mesh on one side of a level."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import Any

from tack.algorithms.selection import take
from tack.arrays.array import Array
from tack.arrays.creation import array, concat
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.implicit import suited
from tack.dataset.core.lifting import on_pieces
from tack.dataset.core.origins import Extended, Relation
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.ops.assemble import Block, assemble
from tack.dataset.ops.classes import ABOVE, BELOW, having
from tack.dataset.ops.cutting.by_face import Keep, Scraps
from tack.dataset.ops.cutting.crossings import Signs
from tack.dataset.ops.cutting.loops import close_loops
from tack.dataset.ops.cutting.prepare import Prepared, prepare
from tack.dataset.ops.cutting.shells import solids_of
from tack.dataset.ops.linearize import TOLERANCE
from tack.dataset.topology.lists import Chosen
from tack.dataset.views.launch import groups_of
from tack.runtime.kernel import kernel


@on_pieces(DataSet)
def clip(
    data: DataSet,
    by: Any,
    value: float = 0.0,
    *,
    inside: bool = False,
    fields: Iterable[str] | None = None,
    tolerance: float = TOLERANCE,
) -> DataSet:
    """Where a scalar field or an implicit function is at least `value`, or with `inside` the rest.

    Whole cells keep their shape and come first. What is left of a cut one may be a polyhedron, and
    faces conform. Fields are cut as by `contour`, whose options these are.

    >>> import tack.dataset as td
    >>> box = td.uniform_grid((3, 3, 3))
    >>> corner = td.clip(box, td.Plane((0.5, 0, 0), (1, 1, 1)), inside=True)
    >>> corner, round(td.integrate(corner) * 48, 4)
    (DataSet of 4 points and 1 tetrahedron cells on cpu, 1.0)
    """
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"value must be a finite number, not {value!r}")
    prepared = prepare(
        "clip", Cargo(data, fields), suited(by, data), [value], tolerance, keeps_cells=True
    )
    cargo, mesh = _with_cut_field(prepared), prepared.cargo.data._mesh
    signs, keep = Signs(mesh, prepared.values, value), Keep.BELOW if inside else Keep.ABOVE
    whole = having(
        signs.cells, lambda has: has & BELOW and not has & ABOVE if inside else not has & BELOW
    )
    crossed = having(signs.cells, lambda has: has & BELOW and has & ABOVE)

    scraps = {
        d: Scraps(signs, cells, d, keep) for d, cells in _by_dimension(cargo.data, crossed).items()
    }
    crossings, numbers_of = signs.merged([each.keys for each in scraps.values()])
    blocks = [Block.of(mesh.topology).chosen(whole)]
    for (dimension, each), its_numbers in zip(scraps.items(), numbers_of, strict=True):
        each.resolve(its_numbers, mesh.num_points, min(dimension + 1, 3))
        blocks.append(_cells_of(each, dimension, inside))
    if not scraps:
        return assemble(cargo, blocks, Relation.WHOLE)
    output = assemble(cargo, blocks, Relation.CUT, Extended(mesh.num_points, crossings))
    for name in prepared.names:
        _clamp(output.fields[name].values, value, inside)
    return output


def _with_cut_field(prepared: Prepared) -> Cargo:
    """It is carried as the floats on points that were cut."""
    cargo, values, names = prepared
    for name in names:
        is_float = values.dtype.is_float
        cargo.fields[name] = Field(
            H1(cargo.data), values if is_float else array(values, float_type(values.dtype))
        )
    return cargo


def _by_dimension(data: DataSet, cells: Array) -> dict[int, Array]:
    if len({shape.dimension for shape in data.topology.shapes}) == 1:
        return {data.topology.dimension: cells} if len(cells) else {}
    groups: dict[int, list[Array]] = {}
    for shape, ids in groups_of(data.topology, cells):
        groups.setdefault(shape.dimension, []).append(ids)
    return {dimension: concat(parts) for dimension, parts in groups.items()}


def _cells_of(scraps: Scraps, dimension: int, inside: bool) -> Block:
    if dimension == 3:
        close_loops(scraps, inside, None)
        return solids_of(scraps)
    kept = scraps.polygons.filled()
    return Block.of_flat(Chosen(scraps.polygons, kept), take(scraps.parents, kept), dimension)


@kernel
def _clamp(values: Array, level: float, inside: bool) -> None:
    """Rounding leaves some crossings just past the level."""
    for i in range(len(values)):
        values[i] = min(values[i], level) if inside else max(values[i], level)

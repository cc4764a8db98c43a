"""Keeping the part of a mesh on one side of a level."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

from tack.algorithms import compress
from tack.arrays.array import Array
from tack.arrays.creation import array, empty
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.implicit import suited
from tack.dataset.core.origins import Extended, Relation
from tack.dataset.fields.averaging import float_type
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.ops.assemble import Block, assemble
from tack.dataset.ops.classes import ABOVE, BELOW, TIE, having
from tack.dataset.ops.cutting.by_example import ExampleCut
from tack.dataset.ops.cutting.by_face import Keep
from tack.dataset.ops.cutting.crossings import Signs
from tack.dataset.ops.cutting.prepare import Prepared, prepare
from tack.dataset.ops.cutting.shells import Remains
from tack.dataset.ops.linearize import TOLERANCE
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.base import Equals
from tack.dataset.topology.lists import Lists
from tack.dataset.views.launch import groups_of
from tack.lang.types import u8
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
    if not isinstance(value, Real) or not math.isfinite(value):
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

    cuts = list(_cuts(signs, crossed, keep))
    crossings, numbers_of = signs.merged(cuts)
    blocks = [Block.of(mesh.topology).chosen(whole)]
    blocks += [cut.remains(numbers) for cut, numbers in zip(cuts, numbers_of, strict=True)]
    del cuts, signs
    if len(blocks) == 1:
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


def _cuts(signs: Signs, cells: Array, keep: Keep) -> Iterator[Any]:
    """Solids of a fixed shape have tables, unless they touch the level or are collapsed."""
    topology = signs.mesh.topology
    for shape, ids in groups_of(topology, cells) if len(cells) else ():
        if shape.is_fixed and shape.dimension == 3:
            is_special = empty(len(ids), u8, device=ids.device)
            _find_special(topology.cell_points, ids, signs.cells, is_special)
            plain, ids = compress(Equals(is_special, 0), ids), compress(is_special, ids)
            if len(plain):
                yield ExampleCut(signs, shape, plain, keep)
        if len(ids):
            yield Remains(signs, shape.dimension, ids, keep)


@kernel(lanes=1)
def _find_special(corners: Lists, cells: Array, classes: Array, is_special: Array) -> None:
    for i in range(len(cells)):
        c, repeats = cells[i], 0
        for j in range(corners.count(c)):
            for k in range(j):
                repeats |= corners.item(c, j) == corners.item(c, k)
        is_special[i] = repeats or classes[c] & TIE


@kernel
def _clamp(values: Array, level: float, inside: bool) -> None:
    """Rounding leaves some crossings just past the level."""
    for i in range(len(values)):
        values[i] = min(values[i], level) if inside else max(values[i], level)

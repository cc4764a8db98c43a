"""Making a filter's output from blocks of cells, with no unused points."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from tack.algorithms import exclusive_scan
from tack.algorithms.selection import take
from tack.arrays import ConstantArray
from tack.arrays.array import Array
from tack.arrays.creation import empty, zeros
from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.origins import Origins, PointOrigins, Relation, Subset, Taken
from tack.dataset.fields.sets import flagged, mark_rows
from tack.dataset.shapes import LINE, POLYGON, POLYLINE, QUAD, TRIANGLE, VERTEX, Shape
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ids import id_type
from tack.dataset.topology.lists import Chosen, Lists, Packed, even_lists, even_offsets, ranges
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import DTypeLike, ElementType, ScalarType, i64, u8, u16
from tack.runtime.kernel import kernel


class Block(NamedTuple):
    """Some of an output's cells.

    Attributes:
        types: Their codes, or their one shape.
        parents: The input cell that each comes from.
        shells: If any is a polyhedron: where each cell's faces start, and the faces' corners.
    """

    types: Any
    rows: Lists
    parents: Any
    shells: tuple[Any, Packed] | None = None

    @staticmethod
    def of(topology: Topology) -> Block:
        faces = topology._shells
        shells = None if faces is None else (faces.starts, faces.corners)
        return Block(topology.shape or topology.types, topology.cell_points, None, shells)

    @staticmethod
    def of_flat(rows: Lists, parents: Any, dimension: int) -> Block:
        """Vertices, chains or polygons, each with the type that its number of points gives."""
        if dimension == 0:
            return Block(VERTEX, rows, parents)
        shapes = (LINE, LINE, POLYLINE) if dimension == 1 else (TRIANGLE, QUAD, POLYGON)
        types = empty(len(rows), u8, device=rows.device)
        _types_by_size(rows, 2 * dimension - 1, tuple(shape.code for shape in shapes), types)
        return Block(types, rows, parents)

    def chosen(self, ids: Any) -> Block:
        """These of its cells, in this order."""
        types = self.types if isinstance(self.types, Shape) else take(self.types, ids)
        parents, shells = ids if self.parents is None else take(self.parents, ids), None
        if self.shells:
            starts, corners = self.shells
            faces = Chosen(ranges(starts, len(corners)), ids).packed()
            shells = faces.offsets, Chosen(corners, faces.values).packed()
        return Block(types, Chosen(self.rows, ids), parents, shells)


def assemble(
    cargo: Cargo,
    blocks: Sequence[Block],
    relation: Relation,
    points: PointOrigins | None = None,
    *,
    id_dtype: DTypeLike | None = None,
    dimension: int = 0,
    **details: Any,
) -> DataSet:
    """
    Args:
        points: What the blocks' ids stand for, if not for the input's points.
        dimension: The least that the output has, whatever its cells are.
        details: The rest of the `Origins`.
    """
    data = cargo.data
    count = data.num_points if points is None else len(points)
    is_used = zeros(count, u8, device=data.device)
    for block in blocks:
        mark_rows(block.rows, None, is_used)
    type = id_type(count, id_dtype or (i64 if data.topology.id_dtype is i64 else None))
    numbers = exclusive_scan(is_used, out=empty(count, type, device=data.device))[0]
    used = flagged(is_used)
    topology = stacked(blocks, [numbers] * len(blocks), len(used), type)
    topology._least_dimension = dimension
    del is_used, numbers
    origins = Taken(used) if points is None else Subset(points, used)
    parents = [block.parents for block in blocks]
    is_joined = len(blocks) > 1 and cargo.needs_parents
    cells = joined(parents, id_type(data.num_cells)) if is_joined else parents[0]
    return cargo.onto(topology, Origins(origins, cells, relation, **details))


def stacked(
    blocks: Sequence[Block], numbers: Sequence[Any], num_points: int, ids: ScalarType
) -> UnstructuredTopology:
    """The blocks one after another. `numbers` has the new id of each point, for each block."""
    device, first_cells = blocks[0].rows.device, firsts([len(block.rows) for block in blocks])
    held = [block for block in blocks if len(block.rows)] or blocks[:1]
    types = held[0].types
    if _width(held[0]) and all(block.types is types for block in held):
        width = len(types.corners)
        cells = even_lists(empty(first_cells[-1] * width, ids, device=device), width)
    else:
        offsets = joined_offsets([_offsets_of(block) for block in held])
        cells = Packed(offsets, empty(offsets[-1], ids, device=device))
        is_stored = len(held) == 1 and isinstance(types, Array)
        types = types if is_stored else joined([codes_of(block) for block in held], u8)
    for block, its_numbers, first in zip(blocks, numbers, first_cells, strict=False):
        if len(block.rows):
            _renumber(block.rows, its_numbers, cells, first)
    return UnstructuredTopology._trusted(types, cells, num_points, joined_shells(held))


def firsts(counts: Sequence[int]) -> list[int]:
    """Where each of these runs starts, and then where the last ends."""
    return list(itertools.accumulate(counts, initial=0))


def joined(parts: Sequence[Any], dtype: ElementType, shifts: Sequence[int] = ()) -> Array:
    """Arrays end to end, each plus its shift."""
    starts = firsts([len(part) for part in parts])
    out = empty(starts[-1], dtype, device=parts[0].device)
    for part, start, shift in zip(parts, starts, shifts or itertools.repeat(0), strict=False):
        _shift(part, shift, out[start:])
    return out


def _width(block: Block) -> int:
    return len(block.types.corners) if isinstance(block.types, Shape) else 0


def _offsets_of(block: Block) -> Any:
    width = _width(block)
    return even_offsets(len(block.rows), width, block.rows) if width else block.rows.offsets


def codes_of(block: Block) -> Any:
    if isinstance(block.types, Shape):
        return ConstantArray(len(block.rows), block.types.code, u8, device=block.rows.device)
    return block.types


def joined_offsets(parts: Sequence[Any]) -> Any:
    if len(parts) == 1 and isinstance(parts[0], Array):
        return parts[0]
    shifts = firsts([offsets[-1] for offsets in parts])
    return joined([*(each[:-1] for each in parts[:-1]), parts[-1]], id_type(shifts[-1]), shifts)


def joined_shells(blocks: Sequence[Block]) -> tuple[Any, Packed] | None:
    faces = [block.shells[1] for block in blocks if block.shells]
    if not faces:
        return None
    device = faces[0].device
    starts = [
        block.shells[0]
        if block.shells
        else ConstantArray(len(block.rows) + 1, 0, i64, device=device)
        for block in blocks
    ]
    offsets = joined_offsets([each.offsets for each in faces])
    corners = faces[0].values if len(faces) == 1 else joined([each.values for each in faces], u16)
    return joined_offsets(starts), Packed(offsets, corners)


@kernel(lanes=1)
def _renumber(rows: Lists, numbers: Array, out: Packed, first: int) -> None:
    for i in range(len(rows)):
        start = out.start(first + i)
        for j in range(rows.count(i)):
            out.flat[start + j] = numbers[rows.item(i, j)]


@kernel
def _shift(values: Array, by: int, out: Array) -> None:
    for i in range(len(values)):
        out[i] = values[i] + by


@kernel(lanes=1)
def _types_by_size(rows: Lists, least: int, codes: Any, types: Array) -> None:
    for i in range(len(types)):
        types[i] = codes[min(max(rows.count(i) - least, 0), 2)]

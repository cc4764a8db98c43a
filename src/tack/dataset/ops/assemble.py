"""Making a filter's output from blocks of cells, with no unused points."""

from __future__ import annotations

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
from tack.dataset.ops.concatenate import concat_offsets, concat_shifted, run_starts
from tack.dataset.shapes import LINE, POLYGON, POLYLINE, QUAD, TRIANGLE, VERTEX, Shape
from tack.dataset.topology.base import Topology
from tack.dataset.topology.ids import id_type
from tack.dataset.topology.lists import Chosen, Lists, Packed, even_lists, even_offsets, ranges
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.lang.types import DTypeLike, ScalarType, i64, u8, u16
from tack.runtime.kernel import kernel


class Block(NamedTuple):
    """A run of cells for an output, in which a filter gives its result.

    Attributes:
        types: Their type codes, or their one shape.
        rows: Each one's point ids.
        parents: The input cell that each comes from, or None if that has the same number.
        shells: If any is a polyhedron: where each cell's faces start, and the faces' corners.
    """

    types: Any
    rows: Lists
    parents: Any
    shells: tuple[Any, Packed] | None = None

    @staticmethod
    def of(topology: Topology) -> Block:
        """All of a topology's cells."""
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
    """Make a dataset of some blocks, with only the points that they use, and carry the cargo.

    Args:
        relation: What the new cells are to their parents.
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
    topology = stack_blocks(blocks, [numbers] * len(blocks), len(used), type)
    topology._least_dimension = dimension
    del is_used, numbers
    origins = Taken(used) if points is None else Subset(points, used)
    parents = [block.parents for block in blocks]
    is_joined = len(blocks) > 1 and cargo.needs_parents
    cells = concat_shifted(parents, id_type(data.num_cells)) if is_joined else parents[0]
    return cargo.onto(topology, Origins(origins, cells, relation, **details))


def stack_blocks(
    blocks: Sequence[Block], numbers: Sequence[Any], num_points: int, ids: ScalarType
) -> UnstructuredTopology:
    """The blocks one after another. `numbers` has the new id of each point, for each block."""
    device, first_cells = blocks[0].rows.device, run_starts([len(block.rows) for block in blocks])
    held = [block for block in blocks if len(block.rows)] or blocks[:1]
    types = held[0].types
    if _width(held[0]) and all(block.types is types for block in held):
        width = len(types.corners)
        cells = even_lists(empty(first_cells[-1] * width, ids, device=device), width)
    else:
        offsets = concat_offsets([_offsets_of(block) for block in held])
        cells = Packed(offsets, empty(offsets[-1], ids, device=device))
        is_stored = len(held) == 1 and isinstance(types, Array)
        types = types if is_stored else concat_shifted([type_codes(block) for block in held], u8)
    for block, its_numbers, first in zip(blocks, numbers, first_cells, strict=False):
        if len(block.rows):
            _renumber(block.rows, its_numbers, cells, first)
    return UnstructuredTopology._trusted(types, cells, num_points, concat_shells(held))


def _width(block: Block) -> int:
    return len(block.types.corners) if isinstance(block.types, Shape) else 0


def _offsets_of(block: Block) -> Any:
    width = _width(block)
    return even_offsets(len(block.rows), width, block.rows) if width else block.rows.offsets


def type_codes(block: Block) -> Any:
    if isinstance(block.types, Shape):
        return ConstantArray(len(block.rows), block.types.code, u8, device=block.rows.device)
    return block.types


def concat_shells(blocks: Sequence[Block]) -> tuple[Any, Packed] | None:
    """The polyhedra's faces in all the blocks, or None if they have none."""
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
    offsets = concat_offsets([each.offsets for each in faces])
    corners = (
        faces[0].values if len(faces) == 1 else concat_shifted([each.values for each in faces], u16)
    )
    return concat_offsets(starts), Packed(offsets, corners)


@kernel(lanes=1)
def _renumber(rows: Lists, numbers: Array, out: Packed, first: int) -> None:
    for i in range(len(rows)):
        start = out.start(first + i)
        for j in range(rows.count(i)):
            out.flat[start + j] = numbers[rows.item(i, j)]


@kernel(lanes=1)
def _types_by_size(rows: Lists, least: int, codes: Any, types: Array) -> None:
    for i in range(len(types)):
        types[i] = codes[min(max(rows.count(i) - least, 0), 2)]

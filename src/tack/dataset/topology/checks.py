"""Checking a user's cells. Each error names the first bad one."""

from __future__ import annotations

from typing import Any

from tack import Array, constant, kernel
from tack.arrays.computed import AnyArray
from tack.dataset.shapes import POLYGON, POLYHEDRON, POLYLINE, SHAPES, Shape
from tack.dataset.topology.ragged import CSR
from tack.lang.types import i64

_MIN_CORNERS = {POLYLINE: 2, POLYGON: 3, POLYHEDRON: 3}
_CODES = constant(tuple(SHAPES))


def _corner_range(code: int) -> tuple[int, int]:
    if (shape := SHAPES.get(code)) is None:
        return 1, 0
    return (len(shape.corners),) * 2 if shape.is_fixed else (_MIN_CORNERS[shape], 2**62)


_CORNER_RANGES = constant(tuple(map(_corner_range, range(max(SHAPES) + 2))))


def check_offsets(name: str, offsets: AnyArray, rows: int, total: int, row: str) -> None:
    """Check that `offsets` cuts `total` items into so many rows."""
    if len(offsets) != rows + 1:
        raise ValueError(f"{name} needs one entry more than the {rows} {row}s, not {len(offsets)}")
    if (bad := _first_decrease(offsets)) < rows:
        raise ValueError(
            f"{name} must not decrease, but {row} {bad} runs "
            f"from {offsets[bad]} to {offsets[bad + 1]}"
        )
    if (ends := (offsets[0], offsets[-1])) != (0, total):
        raise ValueError(f"{name} must run from 0 to the {total} ids, not {ends}")


def checked_shapes(types: AnyArray, offsets: AnyArray) -> tuple[Shape, ...]:
    """The shapes of cells whose codes and sizes agree."""
    bad, lowest, highest = _survey(types, offsets)
    if bad < len(types):
        raise ValueError(_complaint(bad, types[bad], offsets[bad + 1] - offsets[bad]))
    return (SHAPES[lowest],) if lowest == highest else shapes_in(types)


def shapes_in(types: AnyArray) -> tuple[Shape, ...]:
    return tuple(s for s, found in zip(SHAPES.values(), _find_codes(types), strict=True) if found)


def check_ids(cells: CSR, count: int | None) -> None:
    """Check that no id is negative, or `count` or more."""
    bad = _first_with_bad_id(cells, i64.max if count is None else count)
    if bad < len(cells):
        ids = cells[bad].tolist()
        listed = f"{ids[:24]}".replace("]", ", ...]" if ids[24:] else "]")
        limit = "none may be negative" if count is None else f"there are {count} points"
        raise ValueError(f"cell {bad} has the point ids {listed}, but {limit}")


def _complaint(cell: int, code: int, corners: int) -> str:
    if code not in SHAPES:
        known = ", ".join(f"{shape.code} ({shape})" for shape in SHAPES.values())
        return f"cell {cell} has the type code {code}, but the supported codes are {known}"
    shape = SHAPES[code]
    needed = len(shape.corners) or f"at least {_MIN_CORNERS[shape]}"
    return f"cell {cell} is a {shape}, with {needed} corners, but offsets gives it {corners}"


@kernel
def _first_decrease(offsets: Array) -> int:
    bad = len(offsets)
    for i in range(len(offsets) - 1):
        bad = min(bad, i if offsets[i + 1] < offsets[i] else len(offsets))
    return bad


@kernel
def _survey(types: Array, offsets: Array) -> tuple[int, int, int]:
    """The first cell whose type or size is wrong, and the range of the type codes."""
    bad, lowest, highest = len(types), 255, 0
    for c in range(len(types)):
        code = i64(types[c])
        fewest, most = _CORNER_RANGES[max(0, min(code, len(_CORNER_RANGES) - 1))]
        if not fewest <= i64(offsets[c + 1]) - offsets[c] <= most:
            bad = min(bad, c)
        lowest = min(lowest, code)
        highest = max(highest, code)
    return bad, lowest, highest


@kernel
def _find_codes(types: Array) -> Any:
    found: Any = [0 for _ in _CODES]
    for c in range(len(types)):
        found = max(found, [int(types[c] == code) for code in _CODES])
    return found


@kernel
def _first_with_bad_id(cells: CSR, num_points: int) -> int:
    bad = len(cells)
    for c in range(len(cells)):
        for j in range(cells.count(c)):
            if not 0 <= cells.item(c, j) < num_points:
                bad = min(bad, c)
    return bad

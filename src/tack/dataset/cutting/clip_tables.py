"""What a clip leaves of the solids of a fixed shape in each case, as tables on a device."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sized
from typing import Any, NamedTuple

from tack import Array, Device, array
from tack.dataset.output.cells import CellArray
from tack.dataset.shapes import Shape
from tack.dataset.shapes.clipping import clip_children
from tack.dataset.topology.concatenate import run_starts
from tack.dataset.topology.ragged import CSR, ranges
from tack.lang.types import ScalarType, i32, u8, u16


class ClipTables(NamedTuple):
    """The cases are numbered as `ShapeTables` numbers them.

    Attributes:
        firsts: Where each case's children start.
        children: The children of all cases. Their points are numbered as `shapes.clipping` says.
    """

    firsts: Array
    children: CellArray


@functools.cache
def clip_tables(shapes: tuple[Shape, ...], keeps_above: bool, device: Device) -> ClipTables:
    cases = [
        clip_children(shape, case, keeps_above)
        for shape in shapes
        for case in range(1 << len(shape.corners))
    ]
    children = [*itertools.chain(*cases)]
    faces = [face for child in children for face in child.faces]

    def offsets(rows: Iterable[Sized]) -> Array:
        return array(run_starts([*map(len, rows)]), i32, device=device)

    def stored(rows: list[Any], type: ScalarType) -> CSR:
        return CSR(offsets(rows), array([*itertools.chain(*rows)], type, device=device))

    types = array([child.shape.code for child in children], u8, device=device)
    points = stored([child.points for child in children], i32)
    of_children = ranges(offsets(child.faces for child in children), len(faces))
    shells = (of_children, stored(faces, u16)) if faces else None
    return ClipTables(offsets(cases), CellArray(types, points, None, shells))

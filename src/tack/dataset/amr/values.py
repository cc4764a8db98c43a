"""A field on all the boxes, as one argument of a kernel."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, array, array_from_ptr, concat, device_class, empty, func, vec
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.generated import grid_indices
from tack.dataset.amr.boxes import Boxes
from tack.dataset.amr.overlaps import Integers, starts_of
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.model.collective import own_item
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.model.schema import Form
from tack.lang.types import ElementType, i64, shaped

ON = {(Constant,): "cells", (H1, 1): "points"}
"""The kinds of space that have their values in boxes."""


class Window(ComputedArray):
    """A view of a solver's array, with z, y, x and then the components as its axes, in one row."""

    def __init__(self, values: Array) -> None:
        self.values = values
        dtype = shaped(values.shape[3:], values.dtype.scalar)
        super().__init__(math.prod(values.shape[:3]), dtype, values.device)

    @func
    def element(self, index: int) -> Any:
        values, shape = self.values, self.dtype.shape
        i, j, k = grid_indices(index, values.shape[2], values.shape[1])
        if len(shape) == 2:
            return [[values[k, j, i, r, c] for c in range(shape[1])] for r in range(shape[0])]
        return [values[k, j, i, c] for c in range(shape[0])] if len(shape) else values[k, j, i]


@device_class
class BoxValues:
    """Values in one array, of elements or of their components.

    Attributes:
        rows: For each box, the offset of its first value, and the strides of x, y, z and of the
            components.
        owners: On the host, whatever must stay alive while the values are read.
    """

    def __init__(self, flat: Array, rows: Array, dtype: ElementType, owners: Any = None) -> None:
        self.flat, self.rows, self.dtype, self.owners = flat, rows, dtype, owners

    @func
    def offset(self, place: Any) -> int:
        row = self.rows[place[0]]
        return row[0] + row[1:4].dot(i64(place[1:]))  # type: ignore[no-any-return]

    @func
    def strides(self, place: Any) -> Any:
        return self.rows[place[0]][1:4]

    @func
    def read(self, place: Any, offset: int) -> Any:
        """The value at an offset within the box of a place."""
        flat, shape, step = self.flat, self.dtype.shape, self.rows[place[0]][4]
        if len(flat.dtype.shape) == len(shape):
            return flat[offset]
        if len(shape) == 1:
            return [flat[offset + c * step] for c in range(shape[0])]
        return [
            [flat[offset + (r * shape[1] + c) * step] for c in range(shape[1])]
            for r in range(shape[0])
        ]

    @func
    def at(self, place: Any) -> Any:
        return self.read(place, self.offset(place))


def rows_of(dims: Integers, starts: Integers, boxes: Boxes) -> Array:
    """The rows of `BoxValues` for boxes whose elements have no gaps."""
    ones = np.ones_like(starts)
    rows = np.column_stack([starts, ones, dims[:, 0], dims[:, 0] * dims[:, 1], ones])
    return array(rows, vec(5, i64), device=boxes.device)


class BoxField(NamedTuple):
    """A field on the "cells" or the "points" of this rank's boxes."""

    on: str
    values: BoxValues
    units: str = ""


def box_field(data: PartitionedDataSet, boxes: Boxes, given: Any) -> BoxField | None:
    """A filter's `field` argument, or None if it is in another space. It is collective."""
    fields = _fields_of(data, given)
    arrays = [field.values for field in fields]
    known = boxes.memory.setdefault("fields", {})
    references = [*map(weakref.ref, arrays)]
    held = known.get(id(arrays[0])) if arrays else None
    if held and not all(map(operator.is_, held[0], references)):
        held = None
    told = data.allgather(
        [(held[1] if held else {*map(Form.of, fields)}, f.units) for f in fields[:1]]
    )
    forms, units = {form for own, _ in told for form in own}, told[0][1]
    if len(forms) > 1:
        listed = " and ".join(sorted(f"{f.dtype} in {f.kind[0].__name__}" for f in forms))
        raise ValueError(f"a field must be alike in all boxes, but is {listed}")
    if (form := forms.pop()).kind not in ON:
        return None
    on = ON[form.kind]
    if held:
        return BoxField(on, held[2], units)
    dims = boxes.dims_on(on)[: boxes.count]
    if not (arrays and boxes.device.type == "cpu"):
        flat = concat(arrays) if arrays else empty(0, form.dtype, device=boxes.device)
        rows = rows_of(dims, starts_of(dims.prod(axis=1))[:-1], boxes)
        return BoxField(on, BoxValues(flat, rows, form.dtype), units)
    values = _in_place(arrays, dims, form.dtype)
    if not values.owners:
        key = id(arrays[0])
        known[key] = references, [form], values, weakref.ref(arrays[0], lambda _: known.pop(key, 0))
    return BoxField(
        on, BoxValues(values.flat, values.rows, form.dtype, [arrays, values.owners]), units
    )


def _fields_of(data: PartitionedDataSet, given: Any) -> list[Field]:
    if isinstance(given, str):
        try:
            return [piece.fields[given] for piece in data.pieces]
        except KeyError as error:
            if given in data.fields:
                error.add_note(f"Other boxes have {given!r}, and a field must be in all of them.")
            raise
    if not isinstance(given, PerPiece):
        raise TypeError(
            f"field must be a name or a field of these boxes, not {type(given).__name__}"
        )
    return [p.fields.resolve(own_item(given, k, len(data))) for k, p in enumerate(data.pieces)]


def _in_place(arrays: Sequence[AnyArray], dims: Integers, dtype: ElementType) -> BoxValues:
    """The host's arrays where they are, as offsets into the range of addresses that spans them."""
    size, copies, table = dtype.scalar.itemsize, [], []
    for values, (nx, ny, _) in zip(arrays, dims.tolist(), strict=True):
        if (row := _row_in_bytes(values, nx, ny)) is None:
            copies.append(values.copy())
            row = _row_in_bytes(copies[-1], nx, ny)
        table.append(row)
    rows = np.array(table, np.int64) // size
    reach = rows[:, 1:] * (np.pad(dims, [(0, 0), (0, 1)], constant_values=dtype.size) - 1)
    lowest = int((rows[:, 0] + np.minimum(reach, 0).sum(axis=1)).min())
    highest = int((rows[:, 0] + np.maximum(reach, 0).sum(axis=1)).max())
    rows[:, 0] -= lowest
    flat = array_from_ptr(lowest * size, highest + 1 - lowest, dtype.scalar, device="cpu")
    return BoxValues(flat, array(rows, vec(5, i64), device="cpu"), dtype, copies)


def _row_in_bytes(values: AnyArray, nx: int, ny: int) -> tuple[int, ...] | None:
    """An array's address and strides, or None if those do not describe it."""
    stored = values.values if isinstance(values, Window) else values
    if not isinstance(stored, Array):
        return None
    view, shape = np.from_dlpack(stored), values.dtype.shape
    step, x = view.strides[-1], view.strides[0]
    if not view.flags.aligned or (len(shape) == 2 and view.strides[-2] != shape[1] * step):
        return None
    strides = view.strides[2::-1] if isinstance(values, Window) else (x, nx * x, nx * ny * x)
    return view.__array_interface__["data"][0], *strides, step

"""A row of ids for each cell, face or point, however it is stored or computed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Array, Device, device_class, empty, func, kernel, vec
from tack.algorithms import nonzero
from tack.algorithms.ids import id_type
from tack.arrays import CountingArray, Strided
from tack.arrays.computed import AnyArray
from tack.arrays.frozen import WriteOnce
from tack.arrays.inputs import position
from tack.dataset.topology.ids import new_counts, to_offsets
from tack.lang.intrinsics import prefetch
from tack.lang.types import ScalarType, i64


@device_class
class RaggedArray(WriteOnce):
    """Rows of ids whose lengths may differ.

    Kernels use `len`, `count(i)` and `item(i, j)`. On the host, indexing and iteration give rows
    as NumPy arrays.
    """

    dtype: ScalarType
    device: Device

    @func
    def __len__(self) -> int:
        raise NotImplementedError

    @func
    def count(self, i: int) -> int:
        """The length of a row."""
        raise NotImplementedError

    @func
    def item(self, i: int, j: int) -> Any:
        """Item `j` of row `i`."""
        raise NotImplementedError

    @func
    def row(self, i: int, count: int) -> Any:
        """The first few items as a vector. `count` is a constant."""
        return [self.item(i, j) for j in range(count)]

    @func
    def prefetch(self, i: int) -> None:
        """Say that a row will soon be read."""

    @func
    def look_ahead(self, i: int, distance: int) -> None:
        """Say that a loop over the rows is at row `i`, and prefetch the row so far ahead."""
        self.prefetch(min(i + distance, len(self) - 1))

    @func
    def count_in(self, first: int, rows: int) -> int:
        """How many items some consecutive rows have."""
        total = i64(0)
        for i in range(first, first + rows):
            total += self.count(i)
        return total  # type: ignore[no-any-return]

    @func
    def copy_rows(self, first: int, rows: int, out: Array, place: int) -> None:
        """Store the items of some consecutive rows in an array, from a place on."""
        for i in range(first, first + rows):
            for j in range(self.count(i)):
                out[place + j] = self.item(i, j)
            place += self.count(i)

    @func
    def find(self, i: int, value: int) -> int:
        """The first place in a row that has this value, or -1."""
        for j in range(self.count(i)):
            if self.item(i, j) == value:
                return j
        return -1

    @property
    def offsets(self) -> Any:
        """Where each row starts in `values`, and then where the last ends."""
        counts = new_counts(len(self), self.device)
        _count(self, counts)
        return to_offsets(counts)[0]

    @property
    def values(self) -> Any:
        """All the rows, one after another."""
        return self.packed().values

    def packed(self) -> CSR:
        """The same rows as CSR."""
        offsets = self.offsets
        values = empty(offsets[-1], self.dtype, device=self.device)
        _pack(self, offsets, values)
        return CSR(offsets, values)

    def numpy(self) -> npt.NDArray[Any]:
        """The rows on the host, as a table that is padded with -1."""
        packed = self.packed()
        counts = np.diff(packed.offsets)
        table = np.full((len(counts), counts.max(initial=0)), -1, self.dtype.dtype)
        table[np.arange(table.shape[1]) < counts[:, None]] = packed.values.numpy()
        return table

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __getitem__(self, index: int) -> npt.NDArray[Any]:
        i = position(index, 0, (len(self),))
        row = empty(_count_one(self, i), self.dtype, device=self.device)
        _read_row(self, i, row)
        return row.numpy()

    def __iter__(self) -> Iterator[npt.NDArray[Any]]:
        packed = self.packed()
        return iter(np.split(packed.values.numpy(), packed.offsets.numpy()[1:])[:-1])

    def __repr__(self) -> str:
        return f"RaggedArray({len(self):,} rows of {self.dtype})"


class CSR(RaggedArray):
    """Rows that lie one after another in an array, as in a compressed sparse row matrix."""

    def __init__(self, offsets: Any, values: Any) -> None:
        self.starts, self.flat = offsets, values
        self.dtype, self.device = values.dtype, values.device

    @func
    def __len__(self) -> int:
        return len(self.starts) - 1

    @func
    def start(self, i: int) -> int:
        """How many items come before a row."""
        return i64(self.starts[i])  # type: ignore[no-any-return]

    @func
    def count(self, i: int) -> int:
        return i64(self.starts[i + 1] - self.starts[i])  # type: ignore[no-any-return]

    @func
    def item(self, i: int, j: int) -> Any:
        return self.flat[self.start(i) + j]

    @func
    def prefetch(self, i: int) -> None:
        prefetch(self.flat, self.start(i))

    @func
    def count_in(self, first: int, rows: int) -> int:
        return self.start(first + rows) - self.start(first)

    @func
    def copy_rows(self, first: int, rows: int, out: Array, place: int) -> None:
        for j in range(self.count_in(first, rows)):
            out[place + j] = self.flat[self.start(first) + j]

    @property
    def offsets(self) -> Any:
        return self.starts

    @property
    def values(self) -> Any:
        return self.flat

    def packed(self) -> CSR:
        return self


class FixedRows(CSR):
    """Stored rows of one length, which kernels know as a constant."""

    def __init__(self, values: Array, width: int) -> None:
        super().__init__(even_offsets(len(values) // width, width, values), values)
        self.rows = values.reshape(len(values) // width, width).view(vec(width, values.dtype))

    @func
    def start(self, i: int) -> int:
        return i64(i) * self.count(i)  # type: ignore[no-any-return]

    @func
    def count(self, i: int) -> int:
        return self.rows.dtype.shape[0]

    @func
    def item(self, i: int, j: int) -> Any:
        """Through the same array as `row`, so that a GPU's wide load of a row serves both."""
        return self.rows[i][j]

    @func
    def row(self, i: int, count: int) -> Any:
        whole = self.rows[i]
        return [whole[j] for j in range(count)]


class Spans(RaggedArray):
    """Rows anywhere in an array, each given by its start and its length."""

    def __init__(self, spans: Array, flat: Any, dtype: ScalarType | None = None) -> None:
        self.spans, self.flat = spans, flat
        self.dtype, self.device = dtype or flat.dtype, flat.device

    @func
    def __len__(self) -> int:
        return len(self.spans)

    @func
    def count(self, i: int) -> Any:
        return i64(self.spans[i][1])

    @func
    def item(self, i: int, j: int) -> Any:
        return self.flat[self.spans[i][0] + j]

    def filled(self) -> Array:
        """The rows that are not empty."""
        lengths = self.spans.view(self.spans.dtype.scalar).reshape(-1)
        return nonzero(Strided(lengths, 2, start=min(1, len(lengths))), dtype=id_type(len(self)))


class PermutedRows(RaggedArray):
    """Some rows of another ragged array."""

    def __init__(self, source: RaggedArray, ids: AnyArray) -> None:
        self.source, self.ids, self.dtype, self.device = source, ids, source.dtype, source.device

    @func
    def __len__(self) -> int:
        return len(self.ids)

    @func
    def count(self, i: int) -> int:
        return self.source.count(self.ids[i])

    @func
    def item(self, i: int, j: int) -> Any:
        return self.source.item(self.ids[i], j)

    @func
    def prefetch(self, i: int) -> None:
        self.source.prefetch(self.ids[i])


def even_offsets(rows: int, width: int, values: AnyArray | RaggedArray) -> CountingArray:
    type = i64 if values.dtype is i64 else id_type(rows * width)
    return CountingArray(rows + 1, 0, width, type, device=values.device)


def fixed_rows(values: AnyArray, width: int) -> CSR:
    if isinstance(values, Array):
        return FixedRows(values, width)
    return CSR(even_offsets(len(values) // width, width, values), values)


def ranges(offsets: AnyArray, total: int) -> CSR:
    """Rows of consecutive ids, such as those of values that each cell has to itself."""
    return CSR(offsets, CountingArray(total, dtype=offsets.dtype, device=offsets.device))


@kernel
def _count(rows: RaggedArray, counts: Array) -> None:
    for i in range(len(rows)):
        counts[i] = rows.count(i)


@kernel
def _pack(rows: RaggedArray, offsets: Array, values: Array) -> None:
    for i in range(len(rows)):
        for j in range(rows.count(i)):
            values[offsets[i] + j] = rows.item(i, j)


@kernel
def _count_one(rows: RaggedArray, i: int) -> int:
    for _ in range(0):
        pass
    return rows.count(i)


@kernel
def _read_row(rows: RaggedArray, i: int, row: Array) -> None:
    for j in range(len(row)):
        row[j] = rows.item(i, j)

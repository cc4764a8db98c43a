"""Checking that an HDF5 or netCDF file is as long as its header says.

The netCDF library gives zeros for whatever lies past the end of a file. HDF5 notices, but prints a
page about it and gives its callers no cause.
"""

from __future__ import annotations

import math
import mmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.io.content import check_length, mapped
from tack.io.errors import BadFileError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_TYPES = dict(
    enumerate(
        map(np.dtype, ["i1", "S1", ">i2", ">i4", ">f4", ">f8", "u1", ">u2", ">u4", ">i8", ">u8"]), 1
    )
)
"""By netCDF's codes."""


class Variable(NamedTuple):
    """Where a classic netCDF file has an array."""

    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def end(self) -> int:
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return 0 if 0 in self.shape else self.start + last + self.dtype.itemsize


def check_container(path: Path) -> str | None:
    """Gives "HDF5" or "netCDF" if the file is a whole one of those, or None if it is neither."""
    with mapped(path) as content:
        if content[:4] in _NETCDF:
            check_length(content, NetCdfHeader(content).end_of_data(), "its variables")
            return "netCDF"
        # A block of the writer's own may come first, with a size that is a power of two.
        for start in (0, *(1 << power for power in range(9, len(content).bit_length()))):
            if content[start : start + 8] == _HDF5:
                check_length(content, _end_of_hdf5(content, start), "its HDF5 data")
                return "HDF5"
    return None


def _end_of_hdf5(content: mmap.mmap, start: int) -> int:
    """The third address in the superblock."""
    check_length(content, start + 64, "its header")
    version = content[start + 8]
    width = content[start + (13 if version < 2 else 9)]
    at = start + {0: 24, 1: 28}.get(version, 12) + 2 * width
    return int.from_bytes(content[at : at + min(width, 8)], "little")


class NetCdfHeader:
    """A cursor over the header of a file in one of netCDF's classic formats."""

    def __init__(self, content: mmap.mmap) -> None:
        self._content, self._at = content, 4
        self._count_width = 8 if content[3] == 5 else 4
        self._offset_width = 4 if content[3] == 1 else 8

    def end_of_data(self) -> int:
        return max((variable.end for variable in self.variables().values()), default=0)

    def variables(self) -> dict[str, Variable]:
        records = self._count()
        if records == 256**self._count_width - 1:  # It was streamed, and they were not counted.
            records = 0
        lengths = [self._dimension() for _ in self._list()]
        self._skip_attributes()
        variables = dict(self._variable(lengths) for _ in self._list())
        # A record has a slice of each variable that grows, and those are padded if there are two.
        growing = {name: each for name, each in variables.items() if each.shape[:1] == (0,)}
        slices = [each.strides[0] for each in growing.values()]
        record = sum(slices if len(slices) == 1 else map(_padded, slices))
        return variables | {
            name: x._replace(shape=(records, *x.shape[1:]), strides=(record, *x.strides[1:]))
            for name, x in growing.items()
        }

    def _dimension(self) -> int:
        self._skip(self._count())
        return self._count()

    def _variable(self, lengths: list[int]) -> tuple[str, Variable]:
        """The axis of records has the length 0."""
        length, start = self._count(), self._at
        self._skip(length)
        name = self._content[start : start + length].decode(errors="replace")
        axes = [self._count() for _ in range(self._count())]
        if max(axes, default=-1) >= len(lengths):
            raise self._damaged()
        shape = [lengths[axis] for axis in axes]
        self._skip_attributes()
        dtype = self._type()
        strides = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self._count()
        return name, Variable(self._number(self._offset_width), dtype, (*shape,), (*strides,))

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._skip(self._count())
            self._skip(self._type().itemsize * self._count())

    def _list(self) -> range:
        self._number(4)
        return range(self._count())

    def _type(self) -> np.dtype[Any]:
        if (code := self._number(4)) not in _TYPES:
            raise self._damaged()
        return _TYPES[code]

    def _count(self) -> int:
        return self._number(self._count_width)

    def _number(self, width: int) -> int:
        self._skip(width)
        return int.from_bytes(self._content[self._at - width : self._at])

    def _skip(self, size: int) -> None:
        self._at += _padded(size)
        check_length(self._content, self._at, "its header")

    def _damaged(self) -> BadFileError:
        return BadFileError(f"its netCDF header is damaged, before byte {self._at:,}")


def _padded(size: int) -> int:
    return size + -size % 4

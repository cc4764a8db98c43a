"""ITK's MetaImage.

It is read here, since VTK's reader drops the direction and the fourth axis, and ITK's own would be
the largest library that Tack installs after VTK.
"""

from __future__ import annotations

import io
import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.scans.payloads import binary_values, check_enough
from tack.io.formats.scans.recognition import data_file, numbered_files, opened
from tack.io.formats.scans.volumes import (
    VALUES,
    Fields,
    Grid,
    Volume,
    by_step,
    check_sizes,
    even_times,
    scaled,
    scan_format,
)

_BYTES = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8, "FLOAT": 4, "DOUBLE": 8}
_TYPE = re.compile(rf"MET_(U?)({'|'.join(_BYTES)})(?:_ARRAY)?")
_ENTRY = re.compile(r"\s*([^=:]*?)\s*[=:]\s*(.*?)\s*", re.S)
_MAX_LINE = 1 << 16


class _Header:
    """The lines up to `ElementDataFile`, which is the last. `end` is where the next starts."""

    def __init__(self, path: Path) -> None:
        self.path, self.entries = path, dict[str, str]()
        with opened(path) as stream:
            while "ElementDataFile" not in self.entries:
                line = stream.readline(_MAX_LINE)
                if not line or b"\0" in line:
                    raise BadFileError("it has no MetaImage header that ends in ElementDataFile")
                if entry := _ENTRY.fullmatch(line.decode("utf-8-sig", "surrogateescape").strip()):
                    self.entries[entry[1]] = entry[2]
            self.end = stream.tell()

    def text(self, *synonyms: str) -> str:
        return next((self.entries[key] for key in synonyms if key in self.entries), "")

    def flag(self, *synonyms: str, default: str = "False") -> bool:
        return (self.text(*synonyms) or default)[0] in "Tt1"

    def numbers(self, count: int, default: Any, *synonyms: str) -> HostArray:
        """The first few numbers of an entry. With no default, it must be there."""
        if not (text := self.text(*synonyms)) and default is not None:
            return np.full(count, default, float)
        try:
            return np.array(text.split()[:count], float).reshape(count)
        except ValueError:
            wanted = "a number" if count == 1 else f"{count} numbers"
            raise BadFileError(f"its {synonyms[0]} should be {wanted}, not {text!r}") from None

    def number(self, default: float | None, key: str) -> float:
        return float(self.numbers(1, default, key)[0])


def describe(path: Path) -> list[Volume]:
    header = _Header(path)
    if (kind := header.text("ObjectType") or "Image") != "Image":
        raise BadFileError(f"it holds a {kind}, and Tack reads only MetaIO's images")
    if not 1 <= (rank := int(header.number(None, "NDims"))) <= 4:
        raise BadFileError(f"it has {rank} dimensions, and Tack reads 1 to 4")
    check_sizes(sizes := [*map(int, header.numbers(rank, None, "DimSize"))])
    check_sizes([channels := int(header.number(1, "ElementNumberOfChannels"))])
    origin, axes = np.zeros(4), np.eye(4)
    origin[:rank] = header.numbers(rank, 0, "Offset", "Position", "Origin")
    matrix = "TransformMatrix", "Rotation", "Orientation"
    axes[:rank, :rank] = header.numbers(rank**2, np.eye(rank).ravel(), *matrix).reshape(rank, -1).T
    axes[:, :rank] *= header.numbers(rank, 1, "ElementSpacing", "ElementSize")
    nx, ny, nz, steps = (*sizes, 1, 1, 1)[:4]
    stored = by_step(lambda: _voxels(header, sizes, channels).reshape(steps, nz, ny, nx, -1), steps)
    slope = header.number(1, "ElementToIntensityFunctionSlope")
    intercept = header.number(0, "ElementToIntensityFunctionOffset")

    def load(step: int) -> Fields:
        return {VALUES: scaled(stored(step), slope, intercept)}

    grid = Grid((nx, ny, nz), origin[:3], axes[:3, :3])
    times = even_times(steps, float(axes[3, 3]), float(origin[3]))
    unit = header.text("DistanceUnits").strip("?").replace("um", "µm")
    return [Volume(grid, times, load, {"space": "LPS", "length_unit": unit})]


def _voxels(header: _Header, sizes: list[int], channels: int) -> HostArray:
    path, source, count = header.path, header.text("ElementDataFile"), math.prod(sizes) * channels
    if source.upper() == "LOCAL":
        return _part(header, path, header.end, count)
    if not (files := _slice_files(header, source, sizes)):
        return _part(header, data_file(path, source), 0, count)
    return np.concatenate([_part(header, file, 0, count // len(files)) for file in files])


def _slice_files(header: _Header, source: str, sizes: list[int]) -> list[Path]:
    """The data files, if they are listed after the header or numbered by a pattern."""
    if listed := re.fullmatch(r"LIST(?:\s+(\d)D?)?", source):
        with opened(header.path) as stream:
            stream.seek(header.end)
            lines = stream.read().decode("utf-8", "surrogateescape").splitlines()
        names = [*filter(None, map(str.strip, lines))]
        count = math.prod(sizes[int(listed[1] or -1) :])
        check_enough(header.path, len(names), count, "files")
        return [data_file(header.path, name) for name in names[:count]]
    if numbered := re.fullmatch(r"(.*%\d{0,2}d.*?)((?:\s+-?\d+){0,3})", source):
        given = [*map(int, numbered[2].split())]
        first = given[0] if given else 1
        last = given[1] if len(given) > 1 else first + sizes[-1] - 1
        step = given[2] if len(given) > 2 else 1
        numbers = range(first, last + (1 if step > 0 else -1), step)[: sizes[-1]]
        return numbered_files(header.path, numbered[1], numbers, sizes[-1])
    return []


def _part(header: _Header, file: Path, start: int, count: int) -> HostArray:
    """So many values of a file, from a place on unless `HeaderSize` gives another."""
    dtype, start = _element_type(header), int(header.number(0, "HeaderSize")) or start
    is_binary, is_compressed = header.flag("BinaryData", default="T"), header.flag("CompressedData")
    if is_binary and not is_compressed:
        return binary_values(file, start, dtype, [count])
    with file.open("rb") if is_compressed and file != header.path else opened(file) as stream:
        stream.seek(max(start, 0))
        content = stream.read()
    if not is_binary:
        check_enough(file, len(words := content.split()), count, "numbers")
        return np.loadtxt(io.BytesIO(b"\n".join(words[:count])), dtype.newbyteorder("="), ndmin=1)
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    content = inflater.decompress(content, count * dtype.itemsize + 1)
    check_enough(file, len(content), count * dtype.itemsize)
    if not inflater.eof:
        raise BadFileError(f"the compressed data in {file.name} does not end with its last voxel")
    return np.frombuffer(content, dtype, count)


def _element_type(header: _Header) -> np.dtype[Any]:
    if not (type := _TYPE.fullmatch(name := header.text("ElementType"))):
        raise BadFileError(f"its ElementType is {name!r}, which is no type of number")
    order = ">" if header.flag("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
    kind = "f" if type[2] in ("FLOAT", "DOUBLE") else "u" if type[1] else "i"
    return np.dtype(f"{order}{kind}{_BYTES[type[2]]}")


FORMAT = scan_format(describe)

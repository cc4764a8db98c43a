"""Checking what one of VTK's XML files declares, after VTK has parsed it and before it loads.

Unchecked, a count that is too large aborts the process, a spacing that is no number becomes 1, and
whatever the pieces of a grid do not cover is left as uninitialized memory.
"""

from __future__ import annotations

import math
import mmap
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.interop.vtk.arrays import text_of
from tack.io.checks.ascii_values import skip_values
from tack.io.checks.binary_values import Encoding, declared_size
from tack.io.errors import BadFileError
from tack.io.extents import Extent, cells_of, cover

_ROOT = re.compile(rb"""<VTKFile\s[^<>]*?\btype\s*=\s*["'](\w+)""")
_TAG = re.compile(rb"""(?:[^>"']|"[^"]*+"|'[^']*+'|(?!))*+>\s*+""")
_NUMERIC = re.compile(r"(?:U?Int|Float)(8|16|32|64)")
_MINUS_INFINITY = re.compile(rb"-[iI]")
_MARGIN = 1 << 16
"""How far from the ends of the file the root's tags may be."""

_CELL_LISTS = {
    "UnstructuredGrid": ("Cells",),
    "PolyData": ("Verts", "Lines", "Strips", "Polys"),
}
_ONE_FOR_EACH_CELL = ("offsets", "types")


def kind_of(content: mmap.mmap | bytes) -> str:
    """The type that the root names, such as ImageData, if the file has both its ends."""
    if not (root := _ROOT.search(content, 0, _MARGIN)):
        raise BadFileError('it does not start with <VTKFile type="..."> in UTF-8')
    if content.rfind(b"</VTKFile>", max(len(content) - _MARGIN, 0)) < 0:
        raise BadFileError("it is cut short: it does not end with </VTKFile>")
    return root[1].decode()


def check_mesh(mesh: Any, content: mmap.mmap, appended: int) -> Extent | None:
    """Check the element under the root, and for a grid give the extent that its pieces cover."""
    for name, count in (("Origin", 3), ("Spacing", 3), ("Direction", 9)):
        if mesh.GetAttribute(name) is not None:
            _numbers(_attribute(mesh, name), name, count, float)
    _check_arrays(mesh, content, appended)
    return None if mesh.GetName() in _CELL_LISTS else _covered_extent(mesh)


def check_names(root: Any) -> None:
    """VTK fails on an array with no name, and gives no reason."""
    for name in ("PointData", "CellData"):
        section = root.LookupElementWithName(name)
        if section and not all(array.GetAttribute("Name") for array in _children(section)):
            raise BadFileError(f"it has an array with no Name in <{name}>")


def _check_arrays(mesh: Any, content: mmap.mmap, appended: int) -> None:
    """Refuse arrays that have more or fewer values than they should, or than memory holds."""
    memory = 0
    for array, tuples in _arrays(mesh):
        name, type = _attribute(array, "Name"), _attribute(array, "type")
        owner = f"the array {name!r}" if name else f"<{array.GetParent().GetName()}>"
        count = tuples and tuples * _count(array, "NumberOfComponents", default=1)
        # VTK judges text, bits and misspellings.
        width = int(match[1]) // 8 if (match := _NUMERIC.fullmatch(type)) else 0
        size = (count or 0) * width
        inline = tag.end() if (tag := _TAG.match(content, array.GetXMLByteIndex())) else 0
        format = _attribute(array, "format")
        if format == "ascii" and width:
            check_text(content, inline, count, type, owner)
        elif format in ("binary", "appended") and count != 0:
            start = inline if format == "binary" else appended + _count(array, "offset", default=0)
            held = declared_size(content, start, _encoding(mesh.GetRoot(), format), owner)
            if width and count and held != size:
                raise BadFileError(
                    f"{owner} should have {count:,} values in {size:,} bytes, but has {held:,}"
                )
            size = held
        memory += size if width else 32 * (count or 0)
    try:
        np.empty(memory, np.uint8)  # Untouched pages cost nothing.
    except (MemoryError, ValueError):
        raise BadFileError(f"its arrays need {memory / 2**30:,.1f} GiB of memory") from None


def check_text(content: mmap.mmap, start: int, count: int | None, type: str, owner: str) -> None:
    stop = content.find(b"<", start)
    kind = "byte" if type == "UInt8" else {"F": "float", "U": "unsigned", "I": "signed"}[type[0]]
    if content[skip_values(content, start, stop, count, kind, owner) : stop].strip():
        raise BadFileError(f"{owner} has more than the {count:,} values that it should have")
    if _MINUS_INFINITY.search(content, start, stop):
        raise BadFileError(f"{owner} has -inf as text, which VTK reads as +inf: save it as binary")


def _encoding(root: Any, format: str) -> Encoding:
    order = {"BigEndian": ">", "LittleEndian": "<"}.get(_attribute(root, "byte_order"), "=")
    word = "u8" if _attribute(root, "header_type") == "UInt64" else "u4"
    is_raw = any(_attribute(each, "encoding") == "raw" for each in _children(root, "AppendedData"))
    is_base64 = format == "binary" or not is_raw
    return Encoding(np.dtype(order + word), is_base64, bool(_attribute(root, "compressor")))


def _arrays(mesh: Any) -> Iterator[tuple[Any, int | None]]:
    """The element of each array, and how many tuples it should have, where the tags tell."""
    for section in _children(mesh, "FieldData"):
        for array in _children(section):
            yield array, _count(array, "NumberOfTuples", default=0)
    for piece in _children(mesh, "Piece"):
        if lists := _CELL_LISTS.get(mesh.GetName()):
            points = _count(piece, "NumberOfPoints", default=0)
            sizes = {name: _count(piece, f"NumberOf{name}", default=0) for name in lists}
            cells = sum(sizes.values())
            for name in filter(sizes.get, lists):
                for array in _arrays_in(piece, name):
                    is_known = _attribute(array, "Name") in _ONE_FOR_EACH_CELL
                    yield array, sizes[name] if is_known else None
        else:
            dims = [max(last - first + 1, 0) for first, last in _extent(piece, "Extent").tolist()]
            points = math.prod(dims)
            cells = math.prod(max(n - 1, 1) for n in dims) if points else 0
            for section in _children(piece, "Coordinates"):
                yield from zip(_children(section), dims if points else [], strict=False)
        for name, tuples in (("Points", points), ("PointData", points), ("CellData", cells)):
            yield from ((array, tuples) for array in _arrays_in(piece, name))


def _arrays_in(piece: Any, name: str) -> Iterator[Any]:
    for section in _children(piece, name):
        # An array is declared again for each time step, and one of them is loaded.
        yield from {_attribute(array, "Name"): array for array in _children(section)}.values()


def _covered_extent(grid: Any) -> Extent:
    """The box that the pieces fill. One file of a parallel set fills only part of WholeExtent."""
    whole = _extent(grid, "WholeExtent")
    pieces = [_extent(piece, "Extent") for piece in _children(grid, "Piece")]
    boxes = np.array([box for box in pieces if (box[:, 0] <= box[:, 1]).all()])
    if not len(boxes):
        if (whole[:, 0] <= whole[:, 1]).all():
            raise BadFileError("it has no <Piece> with any of its WholeExtent")
        return whole
    extent = np.stack([boxes[:, :, 0].min(axis=0), boxes[:, :, 1].max(axis=0)], axis=1)
    if (extent[:, 0] < whole[:, 0]).any() or (extent[:, 1] > whole[:, 1]).any():
        raise BadFileError("it has a <Piece> whose Extent reaches outside its WholeExtent")
    if len(boxes) > 1:
        # Pieces that only abut give every point a value, but not the cells between them.
        has_cell_data = any(
            any(_children(section))
            for piece in _children(grid, "Piece")
            for section in _children(piece, "CellData")
        )
        span = cells_of if has_cell_data else lambda points: points + np.array([0, 1])
        if not cover(span(boxes), span(extent)):
            raise BadFileError("its pieces leave a gap: a <Piece> is missing")
    return extent


def _children(element: Any, name: str | None = None) -> Iterator[Any]:
    nested = map(element.GetNestedElement, range(element.GetNumberOfNestedElements()))
    return (child for child in nested if name in (None, child.GetName()))


def _attribute(element: Any, name: str) -> str:
    return text_of(element.GetAttribute(name) or "")


def _extent(element: Any, name: str) -> Extent:
    return extent_in(_attribute(element, name), name)


def extent_in(text: str, name: str) -> Extent:
    return _numbers(text, name, 6, np.int32).astype(np.int64).reshape(3, 2)


def _count(element: Any, name: str, default: int) -> int:
    if element.GetAttribute(name) is None:
        return default
    return int(_numbers(_attribute(element, name), name, 1, np.uint64)[0])


def _numbers(text: str, name: str, count: int, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    try:
        return np.array(text.split(), dtype).reshape(count)
    except (ValueError, OverflowError):
        kind = "numbers with decimal points" if dtype is float else "whole numbers in range"
        raise BadFileError(f'it has {name}="{text[:80]}", which should be {count} {kind}') from None

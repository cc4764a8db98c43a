"""The elements of a PLY file, as a column of values for each property."""

from __future__ import annotations

import mmap
import re
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tack.interop.host.ragged import HostArray, runs
from tack.io.checks.ascii_values import check_last_number, line_at, skip_values
from tack.io.errors import BadFileError
from tack.io.precision import is_blurred_by_f32
from tack.io.text_rows import word_counts

_END_OF_HEADER = re.compile(rb"^end_header[ \t]*\r?\n", re.M)
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    "char": "i1",
    "short": "i2",
    "int": "i4",
    "float": "f4",
    "double": "f8",
    "uchar": "u1",
    "ushort": "u2",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
}
_TYPES |= {np.dtype(code).name: code for code in _TYPES.values()}


class Ragged(NamedTuple):
    """The length of each list, and all their values."""

    sizes: HostArray
    values: HostArray


Columns: TypeAlias = dict[str, Any]
"""An array or a `Ragged` for each of an element's properties."""


class Property(NamedTuple):
    """One value, or a list of them after its length."""

    name: str
    type: np.dtype[Any]
    length_type: np.dtype[Any] | None


class Element(NamedTuple):
    name: str
    number: int
    properties: list[Property]

    def __str__(self) -> str:
        return f"its {self.number:,} elements named {self.name!r}"


def read_elements(content: mmap.mmap) -> dict[str, Columns]:
    if content[:3] != b"ply":
        raise BadFileError("it does not start with 'ply', as a .ply file does")
    if not (end := _END_OF_HEADER.search(content)):
        raise BadFileError("it is cut short: it has no end_header")
    order, elements = _declarations(content[: end.start()].decode(errors="replace"))
    if not order:
        return _read_text(content, end.end(), elements)
    found, at = {}, end.end()
    for element in elements:
        found[element.name], at = _read_binary(content, at, element)
    return found


def _declarations(header: str) -> tuple[str, list[Element]]:
    order, elements = "", list[Element]()
    for number, line in enumerate(header.split("\n"), 1):
        try:
            match re.findall(r"[^ \t\r]+", line):
                case [] | ["ply"] | ["comment" | "obj_info", *_]:
                    pass
                case ["format", encoding, *_]:
                    order = _ORDERS[encoding]
                case ["element", name, count]:
                    elements.append(Element(name, int(np.uint64(count)), []))
                case ["property", "list", length, type, name]:
                    types = [np.dtype(order + _TYPES[each]) for each in (type, length)]
                    elements[-1].properties.append(Property(name, types[0], types[1]))
                case ["property", type, name]:
                    elements[-1].properties.append(
                        Property(name, np.dtype(order + _TYPES[type]), None)
                    )
                case _:
                    raise ValueError
        except (LookupError, ValueError, OverflowError):
            raise BadFileError(f"its header has {line[:60]!r} on line {number}") from None
    return order, [element for element in elements if element.properties]


def _read_text(content: mmap.mmap, start: int, elements: list[Element]) -> dict[str, Columns]:
    """Each element is a line."""
    text = content[start:].rstrip(b" \t\r\n\0\x1a")
    skip_values(content, start, start + len(text), None, "float", "its elements")
    counts = word_counts(text)
    lines = np.flatnonzero(counts)
    ends = counts[lines].cumsum()
    starts, lines = ends - counts[lines], lines + line_at(content, start)
    numbers = np.fromstring(text, sep=" ")
    found, first = {}, 0
    for element in elements:
        rows = slice(first, first := first + element.number)
        if first > len(lines):
            raise BadFileError(f"it is cut short, among {element}")
        places, needed = _places(numbers, starts[rows], element)
        if len(wrong := np.flatnonzero(needed != ends[rows])):
            if (row := rows.start + wrong[0]) == len(lines) - 1 and needed[-1] > ends[-1]:
                raise BadFileError(f"it is cut short, among {element}")
            raise BadFileError(
                f"line {lines[row]:,} has {ends[row] - starts[row]} values, "
                f"and needs {needed[wrong[0]] - starts[row]:,}"
            )
        found[element.name] = _text_columns(numbers, places, element)
    if first < len(lines):
        raise BadFileError(
            f"it has more elements than its header declares, after line {lines[first] - 1:,}"
        )
    if text and start + len(text) == len(content):
        check_last_number(content, start, "the file")
    return found


def _places(numbers: HostArray, at: HostArray, element: Element) -> tuple[list[Any], HostArray]:
    """For each property, where it is in each row and any list's length. Then the rows' ends."""
    places = []
    for each in element.properties:
        sizes = None
        if each.length_type:
            sizes = np.nan_to_num(numbers.take(at, mode="clip")).clip(0, 2**32).astype(np.int64)
        places.append((at, sizes))
        at = at + 1 + (0 if sizes is None else sizes)
    return places, at


def _text_columns(numbers: HostArray, places: list[Any], element: Element) -> Columns:
    given = {
        each.name: numbers[at if sizes is None else runs(at + 1, sizes)]
        for each, (at, sizes) in zip(element.properties, places, strict=True)
    }
    # Programs declare floats, and then print map coordinates with all their digits.
    axes = {name: given[name] for name in "xyz" if name in given and element.name == "vertex"}
    is_precise = bool(axes) and is_blurred_by_f32(np.column_stack([*axes.values()]))
    columns: Columns = {}
    for (name, type, _), (_, sizes) in zip(element.properties, places, strict=True):
        with np.errstate(invalid="ignore", over="ignore"):
            values = given[name] if is_precise and name in axes else given[name].astype(type)
        if type.kind != "f" and len(wrong := given[name][values != given[name]]):
            raise BadFileError(f"{element.name}.{name} has {wrong[0]:g}, which is no {type.name}")
        columns[name] = values if sizes is None else Ragged(sizes, values)
    return columns


def _read_binary(content: mmap.mmap, at: int, element: Element) -> tuple[Columns, int]:
    """An element's columns, and where it ends."""
    if element.number > len(content):
        raise BadFileError(f"it is cut short, among {element}")
    # In most files all of an element's lists are as long as the first's.
    end, lengths = _walk(content, at, element, min(element.number, 1))
    if (stop := at + element.number * (end - at)) <= len(content):
        if (columns := _alike_columns(content[at:stop], element, lengths)) is not None:
            return columns, stop
    elif not lengths:
        raise BadFileError(f"it is cut short, among {element}")
    end, lengths = _walk(content, at, element, element.number)
    return _ragged_columns(content[at:end], element, lengths), end


def _walk(content: mmap.mmap, at: int, element: Element, count: int) -> tuple[int, list[int]]:
    """Where so many rows end, and the lengths of their lists."""
    steps = [
        (type.itemsize, length.itemsize if length else 0, bool(length and length.str[0] == ">"))
        for _, type, length in element.properties
    ]
    lengths = []
    for _ in range(count):
        for size, width, is_big in steps:
            if width:
                length = int.from_bytes(content[at : at + width], "big" if is_big else "little")
                lengths.append(length)
                at += width + length * size
            else:
                at += size
        if at > len(content):
            raise BadFileError(f"it is cut short, among {element}")
    return at, lengths


def _alike_columns(stored: bytes, element: Element, lengths: list[int]) -> Columns | None:
    """The columns, if the lists of every row have these lengths."""
    sizes, layout = iter(lengths), list[Any]()
    for _, type, length in element.properties:
        layout.append([("size", length), ("values", type, (next(sizes, 0),))] if length else type)
    rows = np.frombuffer(stored, [(str(k), each) for k, each in enumerate(layout)])
    columns: Columns = {}
    for k, (name, _, length) in enumerate(element.properties):
        column = rows[str(k)]
        if length and (column["size"] != column["values"].shape[1]).any():
            return None
        columns[name] = (
            Ragged(column["size"].astype(np.int64), column["values"].ravel())
            if length
            else column.copy()
        )
    return columns


def _ragged_columns(stored: bytes, element: Element, lengths: list[int]) -> Columns:
    lists = iter(np.reshape(lengths, (element.number, -1)).T)
    sizes = [
        next(lists) if p.length_type else np.ones(element.number, int) for p in element.properties
    ]
    heads = [p.length_type.itemsize if p.length_type else 0 for p in element.properties]
    spans = np.column_stack(sizes) * [p.type.itemsize for p in element.properties]
    starts = (spans + heads).cumsum().reshape(spans.shape) - spans
    columns: Columns = {}
    for k, (name, type, length) in enumerate(element.properties):
        values = np.frombuffer(stored, np.uint8)[runs(starts[:, k], spans[:, k])].view(type)
        columns[name] = Ragged(sizes[k], values) if length else values
    return columns

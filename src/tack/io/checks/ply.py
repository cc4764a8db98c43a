"""Checking that a PLY file holds the elements that its header declares.

VTK's reader fills in whatever is missing with zeros, and says nothing.
"""

from __future__ import annotations

import mmap
import re
from typing import Any, NamedTuple

import numpy as np

from tack.io.checks.ascii_values import check_last_number, line_at, skip_values
from tack.io.errors import BadFileError

_END_OF_HEADER = re.compile(rb"^end_header[ \t]*\r?\n", re.M)
_REST_OF_LINE = re.compile(rb"[ \t]*+\S")
_NUMBER = re.compile(rb"\s*+[-+.]*+\d")
_TRIANGLE_OR_QUAD = rb"\s*+(?:3|4 \d++)(?: \d++){3}+[ \r]*+(?=\n)"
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
}
_TYPES |= {np.dtype(code).name: code for code in _TYPES.values()}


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


def check_ply(content: mmap.mmap) -> tuple[list[Element], bool]:
    """Gives what the header declares, and whether the values are text."""
    if content[:3] != b"ply":
        raise BadFileError("it does not start with 'ply', as a .ply file does")
    if not (end := _END_OF_HEADER.search(content)):
        raise BadFileError("it is cut short: it has no end_header")
    order, elements = _declarations(content[: end.start()].decode(errors="replace"))
    at = end.end()
    for element in elements:
        at = (_skip_binary if order else _skip_text)(content, at, element)
    if not order and _NUMBER.match(content, at):
        line = line_at(content, at)
        raise BadFileError(f"it has more elements than its header declares, after line {line:,}")
    if not order and at == len(content) > end.end():
        check_last_number(content, end.end(), "the file")
    return elements, not order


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
                    elements[-1].properties.append(Property(name, np.dtype(_TYPES[type]), None))
                case _:
                    raise ValueError
        except (LookupError, ValueError, OverflowError):
            raise BadFileError(f"its header has {line[:60]!r} on line {number}") from None
    known = {f"{element.name}.{each.name}" for element in elements for each in element.properties}
    needed = {"vertex.x", "vertex.y", "vertex.z"}
    if any(element.name == "face" and element.number for element in elements):
        needed |= set() if "face.vertex_index" in known else {"face.vertex_indices"}
    if missing := needed - known:
        raise BadFileError(f"its header has no property {min(missing)}")
    return order, elements


def _skip_text(content: mmap.mmap, at: int, element: Element) -> int:
    """VTK takes no notice of lines, so one value too many or too few would shift all the rest."""
    if any(each.length_type for each in element.properties):
        return _skip_text_with_lists(content, at, element)
    width = len(element.properties)
    end = skip_values(content, at, len(content), element.number * width, "float", str(element))
    if end > at and _REST_OF_LINE.match(content, end):
        raise BadFileError(f"among {element}, some line does not have {width} values")
    return end


def _skip_text_with_lists(content: mmap.mmap, at: int, element: Element) -> int:
    # Most files have only such faces, and one pattern is far quicker than a loop over lines.
    if len(element.properties) == 1 and element.number < min(len(content), 1 << 31):
        faces = re.compile(rb"(?:%b){%d}+" % (_TRIANGLE_OR_QUAD, element.number))
        if match := faces.match(content, at):
            return match.end()
    kind = "float" if any(each.type.kind == "f" for each in element.properties) else "signed"
    content.seek(at)
    for _ in range(element.number):
        while (line := content.readline()).isspace():
            pass
        words, needed = line.split(), 0
        for each in element.properties:
            is_length = each.length_type and needed < len(words) and words[needed].isdigit()
            needed += 1 + (int(words[needed]) if is_length else 0)
        if len(words) != needed:
            if len(words) < needed and content.tell() == len(content):
                raise BadFileError(f"it is cut short, among {element}")
            skip_values(content, at, content.tell(), None, kind, str(element))
            number = line_at(content, content.tell() - 1)
            raise BadFileError(f"line {number:,} has {len(words)} values, and needs {needed:,}")
    end = content.tell()
    skip_values(content, at, end, None, kind, str(element))
    return end - (content[end - 1] == ord("\n"))


def _skip_binary(content: mmap.mmap, at: int, element: Element) -> int:
    if not element.number:
        return at
    # In most files all of an element's lists are as long as the first's.
    size, lengths = _layout(content, at, element)
    if at + element.number * size <= len(content) and all(
        np.ptp(np.ndarray(element.number, type, content, start, (size,))) == 0
        for start, type in lengths
    ):
        return at + element.number * size
    if not lengths:
        raise BadFileError(f"it is cut short, among {element}")
    for _ in range(element.number):
        at += _layout(content, at, element)[0]
    return at


def _layout(content: mmap.mmap, start: int, element: Element) -> tuple[int, list[tuple[int, Any]]]:
    """The size of one element, and the place and type of each of its lists' lengths."""
    at, lengths = start, []
    for _, type, length_type in element.properties:
        count = 1
        if length_type:
            lengths.append((at, length_type))
            stored = content[at : at + length_type.itemsize]
            count = int.from_bytes(stored, "big" if length_type.str[0] == ">" else "little")
            at += length_type.itemsize
        at += count * type.itemsize
    if at > len(content):
        raise BadFileError(f"it is cut short, among {element}")
    return at - start, lengths

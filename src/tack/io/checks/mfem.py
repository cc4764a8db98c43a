"""Checking that a mesh in MFEM's own format holds what it declares.

MFEM's reader uses ids unchecked, and leaves whatever is missing at the end uninitialized.
"""

from __future__ import annotations

import mmap
import re

import numpy as np

from tack.io.checks.ascii_values import check_last_number, skip_values
from tack.io.errors import BadFileError

_PLAIN = re.compile(rb"MFEM mesh v1\.\d\s")
_WITH_END_MARK = re.compile(rb"MFEM (?:mesh v1\.[2-9]|NC mesh)")
_VERTICES = re.compile(rb"\nvertices\s+(\d+)\s+(\d+|nodes)\s")
_ELEMENTS = re.compile(rb"\n(elements|boundary)\s+(\d+)((?:\s++-?\d++|(?!))*+)")
_ATTRIBUTE_AND_SHAPE = re.compile(rb"\n[ \t]*\S+[ \t]+\S+")
_NODES = re.compile(rb"\nOrdering: *\d\s")


def check_mfem(content: mmap.mmap) -> None:
    """Check all but the nodes of a curved mesh, whose number only MFEM can tell."""
    if content.find(b"\n") < 0:
        raise BadFileError("it is cut short, in its first line")
    if _WITH_END_MARK.match(content) and content.rfind(b"mesh_end") < 0:
        raise BadFileError("it is cut short: it has no mfem_mesh_end")
    if not _PLAIN.match(content):
        return
    vertices = _VERTICES.search(content)
    if not vertices or (vertices[2] == b"nodes" and not _NODES.search(content, vertices.end())):
        raise BadFileError("it is cut short: it has no coordinates")
    count = int(vertices[1])
    if vertices[2] != b"nodes":
        _check_values(content, vertices.end(), count * int(vertices[2]), "the list of vertices")
    elif count > len(content):
        raise BadFileError(f"it declares {count:,} vertices in {len(content):,} bytes")
    for section, declared, lines in _ELEMENTS.findall(content):
        listed, held = _ATTRIBUTE_AND_SHAPE.subn(b"", lines)
        owner = f"the section {section.decode()!r}"
        if held != int(declared):
            raise BadFileError(f"{owner} declares {int(declared):,} elements, and has {held:,}")
        ids = np.fromstring(listed, float, sep=" ") if held else np.empty(0)
        if len(wrong := ids[(ids < 0) | (ids >= count)]):
            raise BadFileError(f"{owner} has the vertex {wrong[0]:,.0f}, and there are {count:,}")


def check_nodes(content: mmap.mmap, count: int) -> None:
    if nodes := _NODES.search(content):
        _check_values(content, nodes.end(), count, "the list of nodes")


def _check_values(content: mmap.mmap, start: int, count: int, owner: str) -> None:
    if skip_values(content, start, len(content), count, "float", owner) == len(content):
        check_last_number(content, start, owner)

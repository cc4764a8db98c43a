"""Checking that a Gmsh 2 text file has no more nodes and elements than it declares.

meshio's reader passes over the rest in silence.
"""

from __future__ import annotations

import mmap
import re

from tack.io.errors import BadFileError

_TEXT_OF_VERSION_2 = re.compile(rb"\$MeshFormat\s+2[.\d]*\s+0\s")
_COUNT = re.compile(rb"\s+(\d+)\s")


def check_gmsh(content: mmap.mmap) -> None:
    if not _TEXT_OF_VERSION_2.search(content, 0, 1024):
        return
    for section in ("Nodes", "Elements"):
        start = content.find(opening := f"\n${section}".encode(), 0)
        end = content.rfind(f"\n$End{section}".encode(), 0)
        if not (0 <= start < end and (count := _COUNT.match(content, start + len(opening)))):
            continue
        lines, declared = content[count.end() : end].strip(), int(count[1])
        if lines.count(b"\n") >= declared:  # Unless the further lines are empty, there are more.
            held = sum(1 for line in lines.splitlines() if line.strip())
            if held > declared:
                raise BadFileError(f"${section} declares {declared:,}, and has {held:,} lines")

"""What a VTKHDF file says of all the steps of a block."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import text_of
from tack.io.vtk_meshes import ROLES
from tack.io.vtk_readers import joined

LISTS = {"Vertices": "Verts", "Lines": "Lines", "Polygons": "Polys", "Strips": "Strips"}
"""The groups of a PolyData's cells, and VTK's names for them."""

GRIDS = "ImageData", "RectilinearGrid", "StructuredGrid"
KINDS = "UnstructuredGrid", "PolyData", *GRIDS


def type_of(group: Any) -> str:
    return text_of(np.ravel(group.attrs.get("Type", ""))[0]).rstrip("\0")


class Block:
    """A block's attributes and its short arrays. It does not keep the file open.

    Attributes:
        place: The path of its group.
        whole: The tree that the block is in, if that has steps and so may have field data.
        tables: By their paths in the group, the arrays with a row for each step or partition.
        arrays: Under "Point", "Cell" and "Field", the name of each array of data, with its roles.
    """

    def __init__(self, name: str, group: Any, whole: Block | None = None) -> None:
        self.name, self.place, self.kind, self.whole = name, group.name, type_of(group), whole
        self.attributes = dict(group.attrs)
        self.has_steps = "Steps" in group
        self.tables = dict(_tables(group.get("Steps", {}), "Steps"))
        for holder in ("", *LISTS) if self.kind == "PolyData" else [""]:
            names = (joined(holder, x) for x in group[holder or "."] if x.startswith("NumberOf"))
            self.tables |= {name: group[name][()] for name in names}
        count = int(np.ravel(group["Steps"].attrs.get("NSteps", 0))[0]) if self.has_steps else 0
        self.times = [*map(float, self.tables.get("Steps/Values", ())[:count])]
        self.arrays = {on: _roles(group.get(f"{on}Data", {})) for on in ("Point", "Cell", "Field")}


def _tables(group: Any, path: str) -> Iterator[tuple[str, HostArray]]:
    for name, child in group.items():
        if hasattr(child, "shape"):
            yield f"{path}/{name}", child[()]
        elif path == "Steps":
            yield from _tables(child, f"{path}/{name}")


def _roles(group: Any) -> dict[str, list[str]]:
    """An array names its role. In earlier versions, the group names the array of each role."""
    return {
        name: [
            role
            for role in ROLES
            if text_of(array.attrs.get("Attribute", "")).lower() == role.lower()
            or text_of(group.attrs.get(role, "")) == name
        ]
        for name, array in group.items()
    }

"""The four lists in which a `vtkPolyData` keeps its cells, with no types."""

from __future__ import annotations

import numpy as np

from tack.dataset.shapes import LINE, POLYGON, POLYLINE, QUAD, TRIANGLE, VERTEX
from tack.interop.host.cell_types import EMPTY, POLY_VERTEX, STRIP
from tack.interop.host.ragged import HostArray

LISTS = {
    "Verts": (EMPTY, VERTEX.code, POLY_VERTEX),
    "Lines": (EMPTY, VERTEX.code, LINE.code, POLYLINE.code),
    "Polys": (EMPTY, VERTEX.code, LINE.code, TRIANGLE.code, QUAD.code, POLYGON.code),
    "Strips": (STRIP,),
}
"""For each list, a cell's type by its number of points. The last type serves for all larger."""


def types_by_size(name: str, sizes: HostArray) -> HostArray:
    return np.array(LISTS[name], np.uint8).take(sizes, mode="clip")

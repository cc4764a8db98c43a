"""Reference cells, each described once, and the tables that are derived from them."""

from tack.dataset.shapes.reference import (
    HEXAHEDRON,
    LINE,
    PIXEL,
    POLYGON,
    POLYHEDRON,
    POLYLINE,
    PYRAMID,
    QUAD,
    SHAPES,
    TETRAHEDRON,
    TRIANGLE,
    VERTEX,
    VOXEL,
    WEDGE,
    Shape,
)

__all__ = [
    "HEXAHEDRON",
    "LINE",
    "PIXEL",
    "POLYGON",
    "POLYHEDRON",
    "POLYLINE",
    "PYRAMID",
    "QUAD",
    "SHAPES",
    "TETRAHEDRON",
    "TRIANGLE",
    "VERTEX",
    "VOXEL",
    "WEDGE",
    "Shape",
]

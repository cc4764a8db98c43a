"""Looking at a zone before it is a dataset, which saves compiling kernels for each shape."""

import numpy as np

from tack.io import formats
from tack.io.loaders import Request


def zone_in(path):
    (part,) = formats.of(path).load(path, Request())
    return part.mesh


def rows(offsets, items):
    return [row.tolist() for row in np.split(items, offsets[1:-1])]


def volume(zone):
    """Of polyhedra with triangular faces. It is too small if a face points inward."""
    corners = zone.points[zone.cells.polyhedra.face_points].reshape(-1, 3, 3)
    return np.linalg.det(corners - corners.mean(axis=(0, 1))).sum() / 6

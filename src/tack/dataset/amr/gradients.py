"""Gradients in all boxes at once."""

from __future__ import annotations

import numpy as np

from tack import Array, kernel, vec3
from tack.dataset.amr.boxes import Lattice, parts_of
from tack.dataset.amr.index import BoxIndex
from tack.dataset.amr.leaves import Leaves
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.point_values import at_points
from tack.dataset.amr.values import BoxField, BoxValues
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.numerics.precision import is_extreme
from tack.lang.types import f64, shaped


def box_gradients(data: PartitionedDataSet, leaves: Leaves, field: BoxField, at: str) -> PerPiece:
    """The gradient in each cell, from the values at its corners, or its average at the points."""
    boxes, corners = leaves.boxes, at_points(leaves, field)
    cells = packing_of(boxes, "cells")
    width = float(np.ptp(boxes.lattice.bounds, axis=0).max())
    is_wide = boxes.lattice.dtype.scalar is f64 and is_extreme(width)
    out = cells.empty(shaped((*corners.dtype.shape, 3), f64 if is_wide else corners.dtype.scalar))
    _differences(cells.jobs, corners, boxes.index, boxes.lattice, out)
    if at == "points":
        out = at_points(leaves, BoxField("cells", out))
    return packing_of(boxes, at).fields(data, out.flat)


@kernel(lanes=1)
def _differences(
    jobs: Array, corners: BoxValues, index: BoxIndex, lattice: Lattice, out: BoxValues
) -> None:
    for n in range(len(jobs)):
        place, _, (nx, ny, nz) = parts_of(jobs[n])
        first, strides = corners.offset(place), corners.strides(place)
        start, (_, row, layer) = out.offset(place), out.strides(place)
        steps = strides * vec3(*index.thick)
        sizes = lattice.wide(index.scale(place[0])) * vec3(*lattice.spacing)
        factors = out.dtype.scalar(1 / (4 * sizes))
        for k in range(nz):
            for j in range(ny):
                for i in range(nx):
                    p = first + i + j * strides.y + k * strides.z
                    u = tuple(
                        corners.flat[p + steps.dot([c & 1, c >> 1 & 1, c >> 2])] for c in range(8)
                    )
                    slopes = tuple(
                        factors[a] * sum(u[c | 1 << a] - u[c] for c in range(8) if not c >> a & 1)
                        for a in range(3)
                    )
                    c = start + i + j * row + k * layer
                    if len(corners.dtype.shape):
                        out.flat[c] = [[s[m] for s in slopes] for m in range(corners.dtype.size)]
                    else:
                        out.flat[c] = [*slopes]

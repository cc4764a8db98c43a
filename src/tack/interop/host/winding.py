"""Rewinding the cells that another program has inside out."""

from __future__ import annotations

from typing import Any

from tack import Array, kernel, vec3, zeros
from tack.arrays.frozen import frozen
from tack.dataset import DataSet, for_each
from tack.dataset.filters.orient import rewound, rewound_topology
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.topology.ragged import RaggedArray
from tack.interop.host.memory import is_remembering, recall
from tack.interop.host.side_sets import has_all
from tack.lang.types import u8
from tack.notices import warn


def with_cells_oriented(data: DataSet) -> DataSet:
    """The dataset with its inside-out cells rewound, and one warning of them."""
    stamp = data.topology, data.mesh.nodes
    if (turned := recall("winding", stamp, lambda: _rewound_mesh(data))) is None:
        return data
    data = FieldSelection(data).map_onto(turned.topology, Origins(None, None, Relation.REARRANGED))
    data.mesh.nodes = turned.mesh.nodes
    return data


def _rewound_mesh(data: DataSet) -> DataSet | None:
    """The mesh alone, or None if no cell is inside out."""
    if not any(for_each(_may_have_inverted, data, "cells", dimension=3)):
        return None
    turned, count = rewound(FieldSelection(DataSet.of_mesh(data.mesh)))
    if not count:
        return None
    warn(f"{count:,} cells were inside out, and are rewound")
    turned.mesh.nodes = frozen(turned.mesh.nodes) if is_remembering() else turned.mesh.nodes
    return turned


def with_boundary_cells_outward(data: DataSet) -> DataSet:
    """The dataset with the cells that cover boundary faces wound so that they face outward."""
    topology = data.topology
    has_lower = any(shape.dimension == topology.dimension - 1 for shape in topology.shapes)
    if topology.dimension < 2 or not has_lower:
        return data
    # A line has a normal only in a plane of z.
    if topology.dimension == 2 and data.bounds[0, 2] != data.bounds[1, 2]:
        return data
    is_inward = zeros(data.num_cells, u8, device=data.device)
    mesh = topology.cell_points, topology.point_cells, data.mesh.nodes
    for_each(_find_inward, data, "cells", *mesh, is_inward, dimension=topology.dimension - 1)
    if not is_inward.max():
        return data
    origins = Origins(None, None, Relation.REARRANGED)
    return FieldSelection(data).map_onto(rewound_topology(data, is_inward), origins)


@kernel(lanes=1)
def _find_inward(
    cells: Any, corners: RaggedArray, links: RaggedArray, points: Array, out: Array
) -> None:
    for c in cells:
        first, count, inward = corners.item(c, 0), 0, points.dtype(0)
        for link in range(links.count(first)):
            other = links.item(first, link)
            if corners.count(other) > corners.count(c) and has_all(corners, other, corners, c):
                count += 1
                for j in range(corners.count(other)):
                    inward += (points[corners.item(other, j)] - points[first]) / corners.count(
                        other
                    )
        for j in range(corners.count(c)):
            inward -= (points[corners.item(c, j)] - points[first]) / corners.count(c)
        if cells.dimension == 2:
            normal = cells.normal(c)
        else:
            normal = (points[corners.item(c, 1)] - points[first]).cross(vec3(0.0, 0.0, 1.0))
        out[c] = count == 1 and normal.dot(inward) > 0


@kernel(lanes=1)
def _may_have_inverted(cells: Any) -> int:
    """Most meshes have none, and a cell's Jacobian is quicker to find than its volume."""
    found = 0
    for c in cells:
        size = cells.jacobian(c).determinant() if cells.is_fixed else cells.signed_measure(c)
        found = max(found, int(not size > 0))
    return found

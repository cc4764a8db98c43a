"""Turning inside-out cells the right way."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tack import Array, array, kernel, zeros
from tack.dataset.fields.sets import Set
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.for_each import for_each
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import Origins, Relation
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.topology.base import Topology
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.polyhedra import reverse_row
from tack.dataset.topology.ragged import CSR
from tack.dataset.topology.unstructured import UnstructuredTopology
from tack.dataset.views.cells import CellView
from tack.dataset.views.launch import PerShape
from tack.lang.types import i64, u8


@on_pieces(DataSet, keeps_points=True)
def orient(data: DataSet, *, fields: Iterable[str] | None = None) -> DataSet:
    """Rewind the solids that are inside out, so that their faces point outward.

    Tack's measures, normals and cuts are right without this, but other programs' may not be.

    Args:
        fields: The names of the fields and sets to carry to the output. By default, all.

    Returns:
        The same mesh, in which points and cells keep their numbers. A grid stays a grid unless only
            some of its cells turn.

    Examples:
        >>> import tack.dataset as td
        >>> corners = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1]]
        >>> mirrored = td.DataSet(td.UnstructuredTopology([10], [0, 4], [0, 1, 2, 3]), corners)
        >>> td.orient(mirrored).topology.connectivity.numpy().tolist()
        [0, 2, 1, 3]
    """
    return rewound(FieldSelection(data, fields))[0]


def rewound(selection: FieldSelection) -> tuple[DataSet, int]:
    """The dataset that `orient` gives, and the number of cells that it turned."""
    return _rewound(selection, [3])


def mirrored(selection: FieldSelection, dimensions: Sequence[int]) -> DataSet:
    """A mesh whose points were reflected, with its cells of these dimensions wound to match."""
    is_grid = selection.data.topology.grid is not None
    return _rewound(selection, [each for each in dimensions if each > 1 or not is_grid])[0]


def _rewound(selection: FieldSelection, dimensions: Sequence[int]) -> tuple[DataSet, int]:
    """Solids turn if they are inside out. Lines and flat cells cannot tell, and all turn."""
    data, topology = selection.data, selection.data.topology
    is_inverted = zeros(data.num_cells, u8, device=data.device)
    counts = [
        count
        for dimension in dimensions
        for count in for_each(_find_inverted, data, "cells", is_inverted, dimension=dimension)
    ]
    inverted, upright = (sum(count[k] for count in counts) for k in range(2))
    if not inverted:
        return selection.as_dataset(), 0
    if (grid := topology.grid) and not upright:
        turned: Topology = grid.variant(data.device, is_mirrored=not grid.is_mirrored)
    else:
        turned = rewound_topology(data, is_inverted)
    return selection.map_onto(turned, Origins(None, None, Relation.REARRANGED)), inverted


def rewound_topology(data: DataSet, is_turned: Array) -> UnstructuredTopology:
    topology, chosen = data.topology, Set.unchecked(data.mesh, "cells", flagged(is_turned))
    held: Any = topology.polyhedron_faces
    cells = CSR(topology.offsets, array(topology.connectivity))
    faces: Any = held and CSR(held.corners.offsets, array(held.corners.values))
    mirror = PerShape(lambda shape: shape.mirror if shape.is_fixed else None)
    for_each(_rewind, data, chosen, mirror, cells, faces)
    types, turned = topology.shape or topology.types, held and (held.starts, faces)
    return UnstructuredTopology.unchecked(types, cells, data.num_points, turned)


@kernel
def _find_inverted(cells: CellView, is_inverted: Array) -> tuple[Any, Any]:
    inverted = upright = i64(0)
    for c in cells:
        if cells.dimension == 3:
            orientation = cells.orientation(c)
        else:
            orientation = -1 if cells.dimension == 2 or cells.is_fixed else 0
        is_inverted[c] = orientation < 0
        inverted += orientation < 0
        upright += orientation > 0
    return inverted, upright


@kernel(lanes=1)
def _rewind(cells: Any, mirror: Any, corners: CSR, faces: CSR) -> None:
    for c in cells:
        if cells.is_fixed:
            for j, other in enumerate(mirror):
                corners.flat[corners.start(c) + j] = cells.point_id(c, other)
        elif cells.dimension == 2:
            reverse_row(corners, c)
        else:
            for k in range(cells.num_faces(c)):
                reverse_row(faces, cells.face_entities.starts[c] + k)

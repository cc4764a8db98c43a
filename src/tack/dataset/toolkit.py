"""The steps that Tack's own filters are made of, for writing more.

A filter classifies points and cells, scatters new cells, merges their points, and assembles the
output, onto which the input's fields are mapped. `on_pieces` then lets it take pieces and ranks.
"""

from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream
from tack.dataset.arguments.fields import point_scalars
from tack.dataset.model.needs import Needs, global_max
from tack.dataset.output.assemble import assemble
from tack.dataset.output.cells import CellArray
from tack.dataset.output.classify import (
    ABOVE,
    BELOW,
    MISSING,
    TIE,
    Having,
    classify,
    classify_cells,
    select_cells,
)
from tack.dataset.output.edges import merge_edges
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.origins import AppendedPoints, EdgeInterpolation, PointAverage, Relation
from tack.dataset.output.tables import ShapeTables
from tack.dataset.pieces.wrapper import map_all_pieces, on_pieces
from tack.dataset.shapes import (
    HEXAHEDRON,
    LINE,
    PYRAMID,
    QUAD,
    TETRAHEDRON,
    TRIANGLE,
    VERTEX,
    WEDGE,
)

__all__ = [
    "ABOVE",
    "BELOW",
    "HEXAHEDRON",
    "LINE",
    "MISSING",
    "PYRAMID",
    "QUAD",
    "TETRAHEDRON",
    "TIE",
    "TRIANGLE",
    "VERTEX",
    "WEDGE",
    "AppendedPoints",
    "CellArray",
    "EdgeInterpolation",
    "FieldSelection",
    "Having",
    "Needs",
    "PointAverage",
    "Relation",
    "ShapeTables",
    "Stream",
    "append",
    "assemble",
    "classify",
    "classify_cells",
    "global_max",
    "id_type",
    "map_all_pieces",
    "merge_edges",
    "on_pieces",
    "point_scalars",
    "scatter",
    "select_cells",
]

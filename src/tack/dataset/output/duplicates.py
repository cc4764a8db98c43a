"""What is left of a piece without its copies of other pieces' cells."""

from __future__ import annotations

import copy

from tack.dataset.model.dataset import DataSet
from tack.dataset.model.ghosts import original_extent
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.output.subgrid import take_extent
from tack.dataset.output.take import take_cells
from tack.dataset.topology.extents import Extent
from tack.dataset.topology.masks import flagged


def without_duplicates(data: DataSet) -> DataSet:
    """Drop the cells that are flagged as duplicates.

    A grid stays one if its other cells form an extent. Hidden cells stay, and so do their flags.
    """
    if (is_own := data.ghosts.is_original("cells")) is None:
        output = copy.copy(data)
    elif (cells := original_extent(data, "cells")) is None:
        output = take_cells(FieldSelection(data), flagged(is_own))
    else:
        ends = zip(cells.stop, data.topology.point_dims, strict=True)  # type: ignore[attr-defined]
        stops = [stop + (n > 1 and cells.size > 0) for stop, n in ends]
        output = take_extent(FieldSelection(data), Extent.between(cells.first, stops))
    output.ghosts.cells = output.ghosts.blanking("cells")
    return output

"""What is left of a piece without its copies of other pieces' cells."""

from __future__ import annotations

import copy

from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet
from tack.dataset.core.ghosts import original_window
from tack.dataset.core.windows import Window
from tack.dataset.fields.sets import flagged
from tack.dataset.ops.subgrid import take_window
from tack.dataset.ops.take import take_cells


def without_duplicates(data: DataSet) -> DataSet:
    """Drop the cells that are flagged as duplicates.

    A grid stays one if the rest of it is a window. Hidden cells stay, and so do their flags.
    """
    if (is_own := data.ghosts._is_original("cells")) is None:
        output = copy.copy(data)
    elif (cells := original_window(data, "cells")) is None:
        output = take_cells(Cargo(data, None), flagged(is_own))
    else:
        ends = zip(cells.stop, data.topology.point_dims, strict=True)  # type: ignore[attr-defined]
        points = Window.between(
            cells.first, [stop + (n > 1 and cells.size > 0) for stop, n in ends]
        )
        output = take_window(Cargo(data, None), points)
    output.ghosts.cells = output.ghosts._hiding("cells")
    return output

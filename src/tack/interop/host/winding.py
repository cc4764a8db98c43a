"""Rewinding the cells that another program has inside out."""

from __future__ import annotations

from typing import Any

from tack.dataset import DataSet, for_each
from tack.dataset.core.carry import Cargo
from tack.dataset.filters.orient import rewound
from tack.notices import warn
from tack.runtime.kernel import kernel


def with_cells_oriented(data: DataSet) -> DataSet:
    """The dataset with its inside-out cells rewound, and one warning of them."""
    if not any(for_each(_may_have_inverted, data, "cells", dimension=3)):
        return data
    turned, count = rewound(Cargo(data, None))
    if count:
        warn(f"{count:,} cells were inside out, and are rewound")
    return turned


@kernel(lanes=1)
def _may_have_inverted(cells: Any) -> int:
    """Most meshes have none, and a cell's Jacobian is quicker to find than its volume."""
    found = 0
    for c in cells:
        size = cells.jacobian(c).determinant() if cells.is_fixed else cells.signed_measure(c)
        found = max(found, int(not size > 0))
    return found

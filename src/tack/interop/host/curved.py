"""Which space holds a file's cells of higher order, and how their values get there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tack.dataset import H1, L2
from tack.dataset.shapes.elements import MAX_ORDER
from tack.interop.host.elevation import Elevation
from tack.interop.host.file_elements import Incomplete, Own
from tack.interop.host.interpolation import CellGroup, Interpolation
from tack.interop.host.ragged import HostArray, table_of
from tack.notices import warn

RATIONAL_ORDERS = 5
"""How many orders are added for a rational function. A quarter circle is then within 1e-5."""


class CurvedCells:
    """The cells that have more nodes than corners.

    Attributes:
        order: The least that holds them all.
        is_serendipity: Whether they are quadratic, and have nodes on their edges alone.
    """

    def __init__(self, groups: Sequence[CellGroup], weights: HostArray | None) -> None:
        self._groups = groups
        self.order = max((group.element.order for group in groups), default=1)
        self._are_quadratic = self.order == 2 and all(
            isinstance(group.element, Incomplete) for group in groups
        )
        self.is_serendipity = self._are_quadratic and all(
            nodes.shape[1] <= len(shape.corners + shape.edges) for shape, _, nodes, _ in groups
        )
        self._weights = weights if weights is not None and _vary(weights, groups) else None
        if self._weights is not None:
            self.order = min(self.order + RATIONAL_ORDERS, MAX_ORDER)
            warn(f"rational Bézier cells are interpolated at order {self.order}")

    def arrangement(self, space: H1, points: HostArray) -> Callable[[HostArray], HostArray]:
        """From an array on the given nodes, which `points` are among, to a field's values."""
        if self._are_quadratic:
            return Elevation(space, points, self._groups)
        is_linear = np.ones(space.topology.num_cells, bool)
        for group in self._groups:
            is_linear[group.cells] = False
        linear = (g._replace(nodes=points[g.nodes]) for g in groups_in(H1(space.mesh), is_linear))
        return Interpolation(space, points, [*linear, *self._groups], self._weights)


def groups_in(space: H1 | L2, is_chosen: HostArray | bool = True) -> Iterator[CellGroup]:
    """A space's cells by their shape, with the places of their values."""
    dofs, types = space.cell_dofs(), np.asarray(space.topology.types)
    offsets, ids = np.asarray(dofs.offsets), np.asarray(dofs.values)
    for shape in space.topology.shapes:
        if len(cells := np.flatnonzero((types == shape.code) & is_chosen)):
            own = Own(shape, space.order)
            yield CellGroup(shape, cells, table_of(offsets, ids, cells, len(own.places)), own)


def _vary(weights: HostArray, groups: Sequence[CellGroup]) -> bool:
    """Whether any Bézier cell is rational."""
    tables = [weights[g.nodes] for g in groups if getattr(g.element, "is_bezier", False)]
    if not all((table > 0).all() for table in tables):
        raise ValueError("the weights of rational Bézier cells must be positive")
    return any(np.ptp(table, axis=1).any() for table in tables)

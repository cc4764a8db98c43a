"""A mesh's geometry between two time steps, through which every node moves in a straight line."""

from __future__ import annotations

from typing import Any, NamedTuple

from tack import func
from tack.dataset.shapes.tabulated import Polynomial


class MovingGeometry(NamedTuple):
    """What `parametric` reads of a geometry, at `weight` of the way from one step to the next."""

    earlier: Any
    later: Any
    weight: Any
    basis: Any

    @func
    def first(self, c: int) -> Any:
        return blend(self.earlier.first(c), self.later.first(c), self.weight)

    @func
    def relatives(self, c: int) -> Any:
        if self.basis.IS_TABULATED:
            return Polynomial(self, c, self.zero(), 1.0)
        pairs = zip(self.earlier.relatives(c), self.later.relatives(c), strict=True)
        return tuple(blend(a, b, self.weight) for a, b in pairs)

    @func
    def node_values(self, c: int) -> Any:
        if self.basis.IS_TABULATED:
            return Polynomial(self, c, self.first(c), 1.0)
        return tuple(self.first(c) + relative for relative in self.relatives(c))

    @func
    def zero(self) -> Any:
        return self.earlier.modes.zero()

    @func
    def coefficient(self, c: int, m: int) -> Any:
        a, b = (each.modes.coefficient(c, m) for each in (self.earlier, self.later))
        return blend(a, b, self.weight)

    @func
    def relative(self, c: int, j: int) -> Any:
        return blend(self.earlier.relative(c, j), self.later.relative(c, j), self.weight)

    @func
    def mean_relative(self, c: int) -> Any:
        return blend(self.earlier.mean_relative(c), self.later.mean_relative(c), self.weight)

    @func
    def entity_relative(self, c: int, entities: Any, k: int) -> Any:
        a, b = (each.entity_relative(c, entities, k) for each in (self.earlier, self.later))
        return blend(a, b, self.weight)


@func
def geometry_at(cells: Any, later: Any, weight: Any) -> Any:
    """The geometry of some cells, on its way to that of `later` unless that is None."""
    if later is None:
        return cells.geometry
    return MovingGeometry(cells.geometry, later.geometry, weight, cells.geometry.basis)


@func
def blend(earlier: Any, later: Any, weight: Any) -> Any:
    return earlier + weight * (later - earlier)

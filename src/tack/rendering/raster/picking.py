"""The actor and the cell that each pixel shows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tack
from tack.lang.types import i64
from tack.rendering.primitives import Primitives
from tack.rendering.raster.nearest import nearest_values
from tack.rendering.types import Indices
from tack.rendering.view import View


def ids_in(
    view: View, shown: Iterable[tuple[int, Primitives]], device: tack.Device, comm: Any
) -> Indices:
    """For each pixel, the number that comes with the nearest primitives and that of their cell.

    Both are -1 where there is nothing.
    """
    probes = (
        _Ids(in_view, number, each.simplices.cells)
        for number, each in shown
        for in_view in each.in_view(view)
    )
    blank = tack.full((view.height, view.width), -1, tack.vec2(i64), device=device)
    return nearest_values(view, probes, blank, comm)[1].numpy()


@tack.device_class
class _Ids:
    def __init__(self, primitives: Any, number: int, cells: Any) -> None:
        self.primitives, self.number, self.cells = primitives, number, cells

    @tack.func
    def value(self, i: int, _: Any) -> Any:
        return tack.vec2(i64(self.number), i64(self.cells[self.primitives.whole(i)]))

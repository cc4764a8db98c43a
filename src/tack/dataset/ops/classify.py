"""Sorting points into classes, each a bit, and choosing cells by the classes of their corners."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.arrays.array import Array
from tack.arrays.computed import ComputedArray
from tack.arrays.creation import empty
from tack.dataset.fields.sets import flagged
from tack.dataset.topology.lists import Lists
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.types import i32, u8
from tack.runtime.kernel import kernel

BELOW, TIE, ABOVE, MISSING = (constant(bit) for bit in (1, 2, 4, 8))


def classify(values: Any, judge: Any) -> Array:
    """`judge.classify(value)` for each value."""
    out = empty(len(values), u8, device=values.device)
    _classify(values, judge, out)
    return out


def classes_of_cells(cells: Lists, classes: Any) -> Array:
    """For each cell, all the classes that its points have."""
    out = empty(len(cells), u8, device=cells.device)
    _unite(cells, classes, out)
    return out


def where_classes(classes: Array, test: Callable[[int], Any]) -> Array:
    """The indices of the bit sets for which `test(bits)` holds, and that lack `MISSING`.

    The test runs on the host, once for each possible set, so one kernel serves every test.
    """
    return flagged(_Passes(classes, sum(bool(test(bits)) << bits for bits in range(MISSING))))


class _Passes(ComputedArray):
    def __init__(self, classes: Array, passing: int) -> None:
        self.classes, self.passing = classes, i32(passing)
        super().__init__(len(classes), u8, classes.device)

    @func
    def element(self, index: int) -> Any:
        return u8(self.passing >> (self.classes[index] & 15) & 1)


@kernel
def _classify(values: Array, judge: Any, out: Array) -> None:
    for i in range(len(out)):
        out[i] = judge.classify(values[i])


@kernel(lanes=1)
def _unite(cells: Lists, classes: Array, out: Array) -> None:
    for c in range(len(out)):
        bits = u8(0)
        for j in range(cells.count(c)):
            bits |= classes[cells.item(c, j)]
        out[c] = bits

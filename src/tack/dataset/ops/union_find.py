"""Disjoint sets that threads join at once. A set's root is its lowest member, on every run."""

from __future__ import annotations

from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import arange, empty
from tack.dataset.topology.ids import id_type
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import atomic_cas
from tack.runtime.devices import Device
from tack.runtime.kernel import kernel


@device_class
class UnionFind:
    def __init__(self, count: int, device: Device) -> None:
        self.parents = arange(count, dtype=id_type(count), device=device)

    @func
    def root(self, member: Any) -> Any:
        """A parent that another thread has just replaced is still an ancestor."""
        at, parent = self.parents.dtype(member), self.parents[member]
        while parent != at:
            above = self.parents[parent]
            if above != parent:
                self.parents[at] = above
            at, parent = parent, above
        return at

    @func
    def join(self, one: Any, other: Any) -> None:
        a, b = self.root(one), self.root(other)
        while a != b:
            low, high = min(a, b), max(a, b)
            held = atomic_cas(self.parents, high, high, low)
            a, b = low, low if held == high else held

    def roots(self) -> Array:
        out = empty(len(self.parents), self.parents.dtype, device=self.parents.device)
        _find_roots(self, out)
        return out


@kernel(lanes=1)
def _find_roots(unions: UnionFind, out: Array) -> None:
    for i in range(len(out)):
        out[i] = unions.root(i)

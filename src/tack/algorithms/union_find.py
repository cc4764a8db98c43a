"""Disjoint sets that threads join at once. A set's root is its lowest member, on every run."""

from __future__ import annotations

from typing import Any

from tack.algorithms.ids import id_type
from tack.arrays.array import Array
from tack.arrays.creation import arange, empty
from tack.arrays.inputs import DeviceLike, checked_size
from tack.lang.decorators import device_class, func
from tack.lang.intrinsics import atomic_cas, check_index
from tack.runtime.kernel import kernel


@device_class
class UnionFind:
    """Disjoint sets of the numbers under `count`, which a kernel's iterations may `join` at once.

    Every number starts in a set of its own. A set's root is its lowest member.

    Examples:
        >>> @tack.kernel
        ... def connect(pairs, sets):
        ...     for i in range(len(pairs)):
        ...         sets.join(pairs[i, 0], pairs[i, 1])
        >>> sets = tack.algorithms.UnionFind(5)
        >>> connect(tack.array([[4, 2], [1, 2]]), sets)
        >>> sets.roots().numpy().tolist()
        [0, 1, 1, 3, 1]
    """

    def __init__(self, count: int, device: DeviceLike = None) -> None:
        count = checked_size(count)
        self._parents = arange(count, dtype=id_type(count), device=device)

    @func
    def root(self, member: Any) -> Any:
        """In a kernel, the root of a member's set, as far as the joins so far have taken it."""
        # A parent that another thread has just replaced is still an ancestor.
        member = check_index(member, len(self._parents))
        at, parent = self._parents.dtype(member), self._parents[member]
        while parent != at:
            above = self._parents[parent]
            if above != parent:
                self._parents[at] = above
            at, parent = parent, above
        return at

    @func
    def join(self, one: Any, other: Any) -> None:
        """In a kernel, make one set of the sets of two members."""
        a, b = self.root(one), self.root(other)
        while a != b:
            low, high = min(a, b), max(a, b)
            held = atomic_cas(self._parents, high, high, low)
            a, b = low, low if held == high else held

    def roots(self) -> Array:
        """The root of each number's set."""
        out = empty(len(self._parents), self._parents.dtype, device=self._parents.device)
        _find_roots(self, out)
        return out


@kernel(lanes=1)
def _find_roots(unions: UnionFind, out: Array) -> None:
    for i in range(len(out)):
        out[i] = unions.root(i)

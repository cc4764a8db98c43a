"""Finding the faces that only one solid has, without numbering all the faces of a mesh.

Each side flips the bits of its hash in a checksum, which the mean of its point ids chooses. The two
sides of an inner face cancel. A checksum that is left with one side's hash is *lone*, and rules its
other sides out. So only those sides, and all of the few other checksums', must be matched.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tack import Array, device_class, empty, func, kernel, zeros
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream
from tack.dataset.topology.masks import flagged
from tack.dataset.topology.shares import Shares
from tack.dataset.topology.sides import Sides, unmatched
from tack.dataset.topology.sub_entities import hash64, sub_entities
from tack.lang.types import i64, u8, u32, u64
from tack.runtime.devices import backend_of

if TYPE_CHECKING:
    from tack.dataset.topology.base import Topology

_WORTH_UNROLLING = 50_000
"""The cells that a mixed mesh needs to pay for compiling each shape's faces."""


def unshared_faces(topology: Topology) -> Sides:
    """The faces that only one of a mesh's solids has, in the order of their cells."""
    faces, device = _HashedFaces(topology), topology.device
    # Two words of 32 bits serve where atomics have no more.
    word = u64 if u64 in backend_of(device).supported_atomic_dtypes else u32
    checksums = zeros((topology.num_points, 64 // word.bits), word, device=device).reshape(-1)
    _flip_all(topology.shares, faces, checksums)
    is_near = empty(topology.num_cells, u8, device=device)
    is_lone = zeros(topology.num_points, u8, device=device)
    _find_open(faces, checksums, is_near, is_lone)
    near, types = flagged(is_near), [id_type(topology.num_cells)] * 2
    candidates = scatter(_list_open, len(near), types, near, faces, checksums, is_lone)
    return unmatched(Sides(sub_entities(topology, "faces"), *candidates))


@device_class
class _HashedFaces:
    """Visits a cell's faces, with each face's checksum and hash.

    Attributes:
        unrolled: Pairs of a type code and the faces of that shape, which are compiled in.
        others: The faces of all other cells, or None if there are no others.
    """

    def __init__(self, topology: Topology) -> None:
        solids = [shape for shape in topology.shapes if shape.dimension == 3]
        is_worth = topology.shape or topology.num_cells > _WORTH_UNROLLING
        fixed = [shape for shape in solids if shape.is_fixed and is_worth]
        self.points, self.types = topology.cell_points, None if topology.shape else topology.types
        self.unrolled: Any = tuple((s.code, sub_entities(topology, "faces", s)) for s in fixed)
        self.others = None if fixed == solids else sub_entities(topology, "faces")

    @func
    def visit(self, c: int, action: Callable[..., int | None], *args: Any) -> Any:
        """Call `action(c, k, checksum, hash, *args)` for a cell's faces. Give its results' OR."""
        found = u64(0)
        for code, faces in self.unrolled:
            if self.types is None or self.types[c] == code:
                for k, ring in enumerate(faces.rings(c)):
                    bits = sum(hash64(point) for point in ring)
                    place = i64(sum(u64(point) for point in ring) // len(ring))
                    found |= _or_zero(action(c, k, place, bits, *args))
                return found
        if self.others is not None:
            for k in range(self.others.count(c)):
                size, total, bits = self.others.size(c, k), u64(0), u64(0)
                for j in range(size):
                    point = self.others.point(c, k, j)
                    total, bits = total + u64(point), bits + hash64(point)
                found |= _or_zero(action(c, k, i64(total // u64(size)), bits, *args))
        return found


@func
def _or_zero(result: int | None) -> int:
    return 0 if result is None else result


@func
def _flip(c: int, k: int, place: int, bits: int, shares: Shares, task: int, sums: Array) -> None:
    if shares.owns(task, place):
        if sums.dtype is u64:
            shares.xor(sums, place, bits)
        else:
            shares.xor(sums, 2 * place, u32(bits))
            shares.xor(sums, 2 * place + 1, u32(bits >> 32))


@kernel(lanes=1)
def _flip_all(shares: Shares, faces: _HashedFaces, checksums: Array) -> None:
    for task in range(len(shares)):
        for chunk in shares.chunks():
            for c in shares.rows(task, chunk):
                faces.visit(c, _flip, shares, task, checksums)


@func
def _checksum(sums: Array, place: int) -> Any:
    return sums[place] if sums.dtype is u64 else u64(sums[2 * place + 1]) << 32 | sums[2 * place]


@func
def _is_open(c: int, k: int, place: int, bits: int, sums: Array) -> Any:
    return _checksum(sums, place)


@func
def _mark_lone(c: int, k: int, place: int, bits: int, sums: Array, is_lone: Array) -> None:
    if _checksum(sums, place) == bits:
        is_lone[place] = 1


@kernel(lanes=1)
def _find_open(faces: _HashedFaces, sums: Array, is_near: Array, is_lone: Array) -> None:
    for c in range(len(is_near)):
        faces.points.look_ahead(c, 64)
        is_near[c] = faces.visit(c, _is_open, sums) != 0
        if is_near[c]:
            faces.visit(c, _mark_lone, sums, is_lone)


@func
def _append_open(
    c: int, k: int, place: int, bits: int, sums: Array, is_lone: Array, *streams: Stream
) -> None:
    checksum = _checksum(sums, place)
    if checksum == bits or (checksum and not is_lone[place]):
        append(streams[0], c)
        append(streams[1], k)


@func
def _list_open(i: int, near: Array, faces: _HashedFaces, *args: Any) -> None:
    faces.points.prefetch(near[min(i + 8, len(near) - 1)])
    faces.visit(near[i], _append_open, *args)

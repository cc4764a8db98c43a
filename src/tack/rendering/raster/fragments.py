"""What lets light through: each pixel's fragments of surfaces and volumes, from front to back.

A fragment is four integers: its pixel and the samples that it covers, the bits of its nearness, its
packed colour, and the bits of its opacity. Sorting by all of them makes the picture independent of
the order in which they came, and of the piece or rank that they came from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tack
from tack.algorithms import exclusive_scan
from tack.arrays.array import Array
from tack.dataset.ranks import allgather, together
from tack.lang.types import f32, i32
from tack.rendering.packing import pack, unpack
from tack.rendering.samples import SAMPLES, TILE_PIXELS, Band, from_bits

MAX_FRAGMENTS = 1 << 24
"""A band with more fragments is drawn in halves, so that they take at most 256 MiB."""

_FRAGMENT = tack.vec4(i32)

_IS_SURFACE = tack.constant(1 << SAMPLES)
_PIXEL_SHIFT = tack.constant(SAMPLES + 1)


class TooManyFragments(MemoryError):
    """A band must be halved. All ranks raise this error."""


class Pass(NamedTuple):
    """A kernel that makes fragments, and its device.

    `run(starts, fragments)` writes each pixel's fragments from its start. If `fragments` is empty,
    the kernel only counts them, into `starts`.
    """

    run: Callable[[Array, Array], None]
    device: tack.Device


def collect(band: Band, passes: Iterable[Pass], comm: Any, device: tack.Device) -> list[Array]:
    """The fragments of all ranks' passes, on one device."""
    found, total = [], 0
    with together(comm):
        for run, pass_device in passes:
            starts = tack.empty(band.tiles * TILE_PIXELS, i32, device=pass_device)
            run(starts, tack.empty(0, _FRAGMENT, device=pass_device))
            count = int(exclusive_scan(starts, out=starts)[1])
            if (total := total + count) > MAX_FRAGMENTS:
                break
            if count:
                found.append(tack.empty(count, _FRAGMENT, device=pass_device))
                run(starts, found[-1])
    if sum(allgather(comm, [total])) > MAX_FRAGMENTS:
        raise TooManyFragments(
            f"over {MAX_FRAGMENTS:,} translucent fragments lie in four rows of pixels"
        )
    if comm is None:
        return [fragments.to_device(device) for fragments in found]
    shared = allgather(comm, [fragments.numpy() for fragments in found])
    return [tack.array(fragments, _FRAGMENT, device=device) for fragments in shared]


@tack.device_class
class FragmentLists:
    """A pixel's fragments run from `bounds[pixel]` to the next. Both arrays may be empty."""

    def __init__(self, bounds: Array, fragments: Array) -> None:
        self.bounds, self.fragments = bounds, fragments

    @classmethod
    def sorted(cls, band: Band, arrays: list[Array], device: tack.Device) -> FragmentLists:
        bounds = tack.zeros(band.tiles * TILE_PIXELS + 1 if arrays else 0, i32, device=device)
        layers = cls(bounds, tack.empty(sum(map(len, arrays)), _FRAGMENT, device=device))
        if arrays:
            # Counted one place along, so that filling moves each start to where it belongs.
            for fragments in arrays:
                _distribute(fragments, bounds[1:], tack.empty(0, _FRAGMENT, device=device))
            exclusive_scan(bounds[1:], out=bounds[1:])
            for fragments in arrays:
                _distribute(fragments, bounds[1:], layers.fragments)
            _sort(layers)
        return layers

    def to_device(self, device: tack.Device) -> FragmentLists:
        return FragmentLists(self.bounds.to_device(device), self.fragments.to_device(device))

    @tack.func
    def of(self, pixel: int) -> tuple[Any, Any]:
        """The index of a pixel's first fragment, and the index after its last."""
        if len(self.bounds) == 0:
            return i32(0), i32(0)
        return self.bounds[pixel], self.bounds[pixel + 1]

    @tack.func
    def nearness(self, f: int) -> Any:
        return tack.bitcast(self.fragments[f].y, f32)

    @tack.func
    def is_surface(self, f: int) -> Any:
        return self.fragments[f].x & _IS_SURFACE != 0

    @tack.func
    def color_and_opacity(self, f: int) -> tuple[Any, Any]:
        """A fragment's colour, and its opacity at each sample."""
        where, _, color, opacity = self.fragments[f]
        return unpack(color), f32(from_bits(where)) * tack.bitcast(opacity, f32)


@tack.func
def pixel_word(pixel: int) -> Any:
    """The first integer of a pixel's fragment that covers no sample."""
    return i32(pixel) << _PIXEL_SHIFT


@tack.func
def volume_fragment(pixel: int, samples: int, nearness: float, color: Any, opacity: float) -> Any:
    near, alpha = tack.bitcast(f32(nearness), i32), tack.bitcast(f32(opacity), i32)
    return [pixel_word(pixel) | samples, near, pack(color), alpha]


@tack.func
def surface_fragment(pixel: int, samples: int, nearness: float, color: Any, opacity: float) -> Any:
    return volume_fragment(pixel, samples | _IS_SURFACE, nearness, color, opacity)


@tack.kernel(lanes=1)
def _distribute(fragments: Array, cursors: Array, out: Array) -> None:
    """Put each fragment into its pixel's list. If `out` is empty, only count."""
    for f in range(len(fragments)):
        slot = tack.atomic_add(cursors, fragments[f].x >> _PIXEL_SHIFT, 1)
        if len(out):
            out[slot] = fragments[f]


@tack.kernel(lanes=1)
def _sort(layers: FragmentLists) -> None:
    """Sort each pixel's list by Shell's method, which for a few fragments is plain insertion."""
    fragments = layers.fragments
    for pixel in range(len(layers.bounds) - 1):
        first, last = layers.of(pixel)
        gap = last - first
        while gap > 1:
            gap = 1 if gap < 12 else gap // 3 | 1
            for f in range(first + gap, last):
                moving, slot = fragments[f], f
                while slot - gap >= first and _is_before(moving, fragments[slot - gap]):
                    fragments[slot], slot = fragments[slot - gap], slot - gap
                fragments[slot] = moving


@tack.func
def _is_before(a: Any, b: Any) -> Any:
    """Whether a fragment is the nearer. The bits of positive floats are in the floats' order."""
    if a.y != b.y:
        return a.y > b.y
    return a.z > b.z if a.z != b.z else a.w > b.w if a.w != b.w else a.x > b.x

"""The nearest opaque surface at each sample of a band. Lighting comes after all drawing."""

from __future__ import annotations

from typing import Any

import numpy as np

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import allgather, exchange, rank_and_size
from tack.lang.types import f32, i32
from tack.rendering.samples import SAMPLES, TILE_PIXELS, Band


@tack.device_class
class Framebuffer:
    """Each array has an element for each tile, sample and pixel.

    Attributes:
        nearness: Zero for the background, where the other arrays mean nothing.
        paints, normals: Packed colours, and normals in the eye's axes on the side that is seen.
    """

    def __init__(self, nearness: Array, paints: Array, normals: Array) -> None:
        self.nearness, self.paints, self.normals = nearness, paints, normals

    @classmethod
    def blank(cls, band: Band, device: tack.Device) -> Framebuffer:
        nearness = tack.zeros((band.tiles, SAMPLES, TILE_PIXELS), f32, device=device)
        return cls(nearness, tack.empty_like(nearness, i32), tack.empty_like(nearness, i32))

    def to_device(self, device: tack.Device) -> Framebuffer:
        return Framebuffer(*(array.to_device(device) for array in self._arrays()))

    def composited(self, comm: Any) -> Framebuffer:
        """The nearest of all ranks' samples, on every rank. Each rank merges a share of tiles."""
        device, (_, ranks) = self.nearness.device, rank_and_size(comm)
        if ranks == 1:
            return self
        shares = zip(*(np.array_split(a.numpy(), ranks) for a in self._arrays()), strict=True)
        merged, *others = exchange(comm, dict(enumerate(shares))).values()
        share = Framebuffer(*(tack.array(array, device=device) for array in merged))
        for other in others:
            _merge(share, Framebuffer(*(tack.array(array, device=device) for array in other)))
        whole = zip(*allgather(comm, [[a.numpy() for a in share._arrays()]]), strict=True)
        return Framebuffer(*(tack.array(np.concatenate(arrays), device=device) for arrays in whole))

    def _arrays(self) -> tuple[Array, ...]:
        return self.nearness, self.paints, self.normals

    @tack.func
    def nearest(self, tile: int, pixel: int) -> Any:
        """The nearness at each of a pixel's samples."""
        return [self.nearness[tile, k, pixel] for k in range(SAMPLES)]

    @tack.func
    def store(self, sample: Any, nearness: float, paint: int, normal: int) -> None:
        self.nearness[sample], self.paints[sample], self.normals[sample] = nearness, paint, normal


@tack.kernel
def _merge(frame: Framebuffer, other: Framebuffer) -> None:
    for sample in tack.ndindex(*frame.nearness.shape):
        if other.nearness[sample] > frame.nearness[sample]:
            frame.store(sample, other.nearness[sample], other.paints[sample], other.normals[sample])

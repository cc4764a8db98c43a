"""From primitives and volumes to pixels, band by band. All ranks take these steps together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import tack
from tack.arrays.array import Array
from tack.dataset.ranks import allgather, rank_and_size, together
from tack.lang.types import f32, u32
from tack.rendering.primitives import Primitives
from tack.rendering.primitives.triangles import Triangles, TrianglesInView
from tack.rendering.raster.fragments import FragmentLists, TooManyFragments, collect
from tack.rendering.raster.framebuffer import Framebuffer
from tack.rendering.raster.lic import with_streaks
from tack.rendering.raster.occluders import Occluders
from tack.rendering.raster.rasterizer import draw_opaque, translucent_passes
from tack.rendering.raster.resolve import resolve
from tack.rendering.raster.shadows import trace_shadows
from tack.rendering.samples import SAMPLES, TILE_PIXELS, Band, bands
from tack.rendering.types import Pixels
from tack.rendering.view import View
from tack.rendering.volumes.crossings import FacesInView, crossings_of
from tack.rendering.volumes.passes import volume_passes
from tack.rendering.volumes.volume import Volume
from tack.runtime.devices import backend_of


class ActorShare(NamedTuple):
    """The primitives that this rank draws of an actor, and whether any rank's have a flow."""

    primitives: Sequence[Primitives]
    has_flow: bool = False


class Drawing:
    """One picture on its way from a scene to pixels.

    Args:
        actors, volumes: What this rank draws: each actor's primitives, and the volumes.
        shadow_scale: The scene's size if it is to have shadows, and else None.
    """

    def __init__(
        self,
        view: View,
        actors: Sequence[ActorShare],
        volumes: Sequence[Volume],
        shadow_scale: float | None,
        comm: Any,
    ) -> None:
        self.view, self.volumes, self.shadow_scale, self.comm = view, volumes, shadow_scale, comm
        with together(comm):
            pairs = [pair for actor in actors for pair in self._in_view(actor)]
            # The framebuffer travels to each device once.
            pairs.sort(key=lambda pair: str(pair[0].eye_points.device))
            seen = [each for each, _ in pairs]
            self.opaque = [each for each in seen if each.opacity == 1]
            self.translucent = [each for each in seen if 0 < each.opacity < 1]
            self.trees = [
                Occluders(each, whole.simplices)
                for each, whole in pairs
                if shadow_scale and each.opacity == 1 and each.casts_shadows
            ]
            self.faces = [FacesInView.all_of(volume.faces, view) for volume in volumes]
        arrays = [each.eye_points for each in seen]
        arrays += [brick.codes for volume in volumes for brick in volume.bricks]
        self.device = arrays[0].device if arrays else backend_of(None).device

    def finish(self, background: tuple[float, ...]) -> tuple[Pixels, Array]:
        """The RGBA bytes and the depth in eye units, which are the same on all ranks."""
        shape = self.view.height, self.view.width
        packed, depth = (tack.empty(shape, type, device=self.device) for type in (u32, f32))
        waiting = list(bands(self.view))
        while waiting:
            band = waiting.pop()
            frame = self._opaque_surfaces(band)
            try:
                layers = self._layers(band, frame)
            except TooManyFragments:
                if band.rows == 1:
                    raise
                waiting += band.halves()
            else:
                light = self._light(band, frame)
                resolve(band, self.view, frame, layers, light, background, packed, depth)
        pixels = packed.numpy()
        if self.comm is not None:
            # Ranks may round differently, on devices of different kinds.
            first = [(pixels, depth.numpy())] if rank_and_size(self.comm)[0] == 0 else []
            ((pixels, distances),) = allgather(self.comm, first)
            depth = tack.array(distances, device=self.device)
        return pixels.view(np.uint8).reshape(*shape, 4), depth

    def _in_view(self, actor: ActorShare) -> list[tuple[Any, Primitives]]:
        """An actor's primitives in view, each beside those that it comes from."""
        pairs = [(each, whole) for whole in actor.primitives for each in whole.in_view(self.view)]
        if not actor.has_flow:
            return pairs
        surface = [each for each, _ in pairs if isinstance(each, TrianglesInView)]
        device = surface[0].eye_points.device if surface else backend_of(None).device
        streaked = iter(with_streaks(self.view, surface, device, self.comm))
        return [(next(streaked) if isinstance(w, Triangles) else each, w) for each, w in pairs]

    def _opaque_surfaces(self, band: Band) -> Framebuffer:
        with together(self.comm):
            frame = Framebuffer.blank(band, self.device)
            for primitives in self.opaque:
                frame = frame.to_device(primitives.eye_points.device)
                draw_opaque(band, frame, primitives)
        return frame.to_device(self.device).composited(self.comm)

    def _layers(self, band: Band, frame: Framebuffer) -> FragmentLists:
        """The translucent fragments. Surfaces come first, since they cut the volumes' rays."""
        passes = translucent_passes(band, frame, self.translucent)
        fragments = collect(band, passes, self.comm, self.device)
        layers = FragmentLists.sorted(band, fragments, self.device)
        if not self.volumes:
            return layers
        crossings = [
            crossings_of(band, faces, self.comm, self.device) if volume.is_resampled else None
            for volume, faces in zip(self.volumes, self.faces, strict=True)
        ]
        marches = volume_passes(band, self.view, frame, layers, self.volumes, crossings)
        fragments += collect(band, marches, self.comm, self.device)
        return FragmentLists.sorted(band, fragments, self.device)

    def _light(self, band: Band, frame: Framebuffer) -> Array:
        """What shadows leave of each sample's light, or nothing if there are none."""
        if self.shadow_scale is None:
            return tack.empty((0, SAMPLES, TILE_PIXELS), tack.vec2(), device=self.device)
        return trace_shadows(band, self.view, frame, self.trees, self.shadow_scale, self.comm)

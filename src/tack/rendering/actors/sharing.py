"""Surfaces that show one field in one way, with default limits, share a colour scale."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from tack.rendering.actors.actor import Actor
from tack.rendering.actors.surface import SurfaceActor
from tack.rendering.color_scale import ColorScale


def share_scales(actors: Sequence[Actor]) -> None:
    """Give each such group the range of all its values. Hidden actors count, to keep it steady."""
    groups: dict[Any, list[tuple[SurfaceActor, ColorScale]]] = {}
    for actor in actors:
        if isinstance(actor, SurfaceActor) and (own := actor.default_scale):
            center = actor.options["center"]
            key = own.title, own.palette(), None if center is None else float(center)
            groups.setdefault(key, []).append((actor, own))
    for group in groups.values():
        scales = [own for _, own in group]
        shared = copy.copy(scales[0])
        shared.low, shared.high = min(s.low for s in scales), max(s.high for s in scales)
        shared.has_nan = any(s.has_nan for s in scales)
        for actor, _ in group:
            if actor.scale and actor.scale.appearance() != shared.appearance():
                actor.show_on(shared)

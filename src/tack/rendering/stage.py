"""All that a scene holds at one moment, and the steps from that to a picture."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

import tack
from tack.arrays.array import Array
from tack.dataset.fields.field import widest_float, with_units_shown
from tack.dataset.ranks import rank_and_size
from tack.rendering.actors.actor import Actor
from tack.rendering.annotations.axes_box import AxesBox, BoxLayout
from tack.rendering.annotations.entries import Bar, LegendEntry
from tack.rendering.annotations.labels import Label, placed_labels
from tack.rendering.annotations.layout import Annotations, draw_texts
from tack.rendering.annotations.room import clear_of_bars, in_picture
from tack.rendering.bounds import Bounds, corners_of
from tack.rendering.camera import Camera, Frameable, Margins
from tack.rendering.colors import Rgb, ink_on
from tack.rendering.drawing import ActorShare, Drawing
from tack.rendering.image import Ids, Image, rendered
from tack.rendering.planes import flat_axes
from tack.rendering.primitives import Primitives
from tack.rendering.primitives.capsules import Capsules, lines_between
from tack.rendering.raster.picking import ids_in
from tack.rendering.types import Floats, Pixels
from tack.rendering.view import View
from tack.runtime.devices import backend_of

_FRAME_WIDTH, _GRID_WIDTH = 1.25, 1.0

_GRID_INK = 0.2
"""How far the box's grid is from the background's colour towards the ink's."""


def _title_of(axis: str, stated: Sequence[dict[str, Any]]) -> str:
    keys = f"{axis}_name", f"{axis}_units"
    titles = {
        with_units_shown(str(each.get(keys[0], axis)), str(each.get(keys[1], "")))
        for each in stated
        if not each.keys().isdisjoint(keys)
    }
    title = titles.pop() if len(titles) == 1 else axis
    is_down = title != axis and any(each.get(f"{axis}_positive") == "down" for each in stated)
    return "−" * is_down + title


@dataclass(frozen=True)
class Stage(Frameable):
    """A scene's actors and annotations. With a communicator, all ranks use it together.

    Attributes:
        background: Red, green, blue and alpha.
    """

    background: tuple[float, ...]
    title: str
    has_marker: bool
    actors: tuple[Actor, ...] = ()
    labels: tuple[Label, ...] = ()
    box: AxesBox | None = None
    comm: Any = None

    def snapshot(self) -> Stage:
        """A copy that later changes to the actors do not reach."""
        return replace(self, actors=tuple(map(copy.copy, self.actors)))

    @property
    def visible(self) -> list[Actor]:
        return [actor for actor in self.actors if actor.visible]

    @property
    def bars(self) -> list[Bar]:
        distinct: dict[Any, Bar] = {}
        for bar in filter(None, (actor.bar for actor in self.visible)):
            distinct.setdefault(bar.key(), bar)
        return [*distinct.values()]

    @property
    def legend(self) -> list[LegendEntry]:
        return [*dict.fromkeys(filter(None, (actor.legend_entry for actor in self.visible)))]

    @property
    def axis_titles(self) -> tuple[str, ...]:
        """The box's own titles, or else the names and units on which the datasets agree."""
        if self.box and self.box.titles != tuple("xyz"):
            return self.box.titles
        stated = [actor.data.metadata for actor in self.visible]
        return tuple(_title_of(axis, stated) for axis in "xyz")

    @cached_property
    def data_bounds(self) -> Bounds:
        """The bounds of the visible actors."""
        parts = [actor.bounds for actor in self.visible]
        return Bounds.union(parts, self.comm, flat_axes(self.visible))

    def picture(self, camera: Camera, size: tuple[int, int], shadows: bool, ids: bool) -> Image:
        annotations, bounds = self._annotations(size), self.bounds
        overhangs = partial(self._overhangs, em=annotations.em)
        view = clear_of_bars(camera, size, annotations.reserved, bounds, overhangs)
        em, ink = annotations.em, ink_on(self.background)
        box = self.box_in(view, em or 9)
        pixels, depth = self.draw(view, shadows, self.background, self._box_lines(box, ink))
        pixels = in_picture(pixels, view, size, self.background)
        if em and (box or self.labels):
            numbers, halo = box.texts if box else [], self.background[:3]
            draw_texts(
                pixels, numbers, placed_labels(self.labels, view, em, numbers), em, ink, halo
            )
        annotations.draw(pixels, view.axes, ink)
        return rendered(pixels, depth, view, self._ids(view) if ids else None)

    def draw(
        self,
        view: View,
        shadows: bool,
        background: tuple[float, ...],
        lines: Sequence[Primitives] = (),
    ) -> tuple[Pixels, Array]:
        """The pixels and the depths of the actors and some more lines, with no text."""
        shares = [
            ActorShare(self.own_primitives(actor), actor.options.get("lic") is not None)
            for actor in self.visible
        ]
        volumes = [
            actor.volume if self._draws(actor) else actor.volume.without_bricks()
            for actor in self.visible
            if actor.volume is not None
        ]
        scale = self.data_bounds.size if shadows else None
        return Drawing(view, [*shares, ActorShare(lines)], volumes, scale, self.comm).finish(
            background
        )

    def own_primitives(self, actor: Actor) -> Sequence[Primitives]:
        """The primitives of an actor that this rank draws."""
        return actor.primitives if self._draws(actor) else ()

    def box_in(self, view: View, em: int) -> BoxLayout | None:
        if self.box is None or self.data_bounds.is_empty:
            return None
        return BoxLayout(self._titled(self.box), self.data_bounds, view, em)

    def box_margins(self, em: int) -> Margins:
        return self.box.margins(self.data_bounds, em) if self.box and em else Margins()

    def _titled(self, box: AxesBox) -> AxesBox:
        return AxesBox(self.axis_titles, box.has_grid)

    @cached_property
    def bounds(self) -> Bounds:
        """The bounds of the actors, the box and the labels."""
        data, points = self.data_bounds, [label.position for label in self.labels]
        points += [*corners_of(data.lower, data.upper)] if self.box and not data.is_empty else []
        if not points:
            return data
        marks = Bounds([(self._on_device(np.array(points)), 0.0)], self.comm)
        return Bounds.union([data, marks], self.comm, data.is_flat)

    def _bounds(self) -> Bounds:
        return self.bounds

    def _margins(self, size: tuple[int, int]) -> Margins:
        annotations = self._annotations(size)
        around = np.minimum(self.box_margins(annotations.em), np.tile(size, 2) // 6)
        return Margins(*np.add(annotations.margins, around).tolist())

    def _annotations(self, size: tuple[int, int]) -> Annotations:
        return Annotations(size, self.title, self.bars, self.legend, self.has_marker)

    def _draws(self, actor: Actor) -> bool:
        """Every rank holds a copy of a plain dataset, and only the first draws it."""
        return actor.comm is not None or rank_and_size(self.comm)[0] == 0

    def _overhangs(self, view: View, em: int) -> Floats:
        """How many pixels lines, points and numbers reach beyond the bounds, on each side."""
        own = (each for actor in self.visible for each in actor.primitives)
        widths = [each.half_width(view) for each in own if isinstance(each, Capsules)]
        return np.asarray(np.maximum(self.box_margins(em), max(widths, default=0.0)))

    def _box_lines(self, box: BoxLayout | None, ink: Rgb) -> list[Capsules]:
        if box is None or rank_and_size(self.comm)[0]:
            return []
        pale = tuple(
            np.add(np.multiply(self.background[:3], 1 - _GRID_INK), np.multiply(ink, _GRID_INK))
        )
        like = self._on_device(np.zeros((1, 3)))
        kinds = (box.frame, ink, _FRAME_WIDTH), (box.grid, pale, _GRID_WIDTH)
        return [lines_between(ends, like, color, width) for ends, color, width in kinds if ends]

    def _on_device(self, points: Floats) -> Array:
        """Positions with the data's own precision, on its device."""
        for like, _ in self.data_bounds.clouds:
            return tack.array(points, like.dtype, device=like.device)
        return tack.array(points, tack.vec3(widest_float(backend_of(None).device)))

    def _ids(self, view: View) -> Ids:
        shown = [
            (number, each)
            for number, actor in enumerate(self.actors)
            for each in self.own_primitives(actor)
            if actor.visible and each.is_data and each.opacity > 0
        ]
        device = self._on_device(np.zeros((1, 3))).device
        return Ids(
            ids_in(view, shown, device, self.comm), [(a, a.cell_starts) for a in self.actors]
        )

"""The actor of `Scene.add`: simplices that are made once, and painted as often as need be."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from tack.dataset.filters.glyphs import are_glyphs
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.dataset.ranks import allgather
from tack.dataset.shapes import LINE, TRIANGLE, VERTEX
from tack.dataset.subdivision.linearize import has_higher_order
from tack.rendering.actors.actor import Actor
from tack.rendering.actors.painter import (
    FIELD_OPTIONS,
    PAINT_OPTIONS,
    Painted,
    Painter,
    has_contours,
)
from tack.rendering.actors.sources import Sources, with_cell_numbers, with_owners_values
from tack.rendering.actors.style import Style
from tack.rendering.annotations.entries import Bar, LegendEntry
from tack.rendering.bounds import Bounds
from tack.rendering.color_scale import ColorScale
from tack.rendering.colors import Rgb
from tack.rendering.primitives import Primitives
from tack.rendering.primitives.capsules import Capsules
from tack.rendering.primitives.cells import AtCorners, Detail, simplices_of
from tack.rendering.primitives.paint import TablePaint, plain_paint
from tack.rendering.primitives.simplices import Simplices
from tack.rendering.primitives.triangles import Triangles

_SHAPE_OPTIONS = {"feature_angle", "tolerance", "hidden_blocks"}
"""A change to one of these options makes the simplices anew."""

_LINE_WIDTH, _EDGE_WIDTH, _CONTOUR_WIDTH = 2.0, 1.0, 1.25
"""Default widths, in pixels of a picture of the default size."""


class SurfaceActor(Actor):
    """Solids by their outside, polygons, lines and points.

    Args:
        default_color: The colour while the option `color` is None.
        is_numbered: Whether the simplices know their cells. Without that, pixels have
            no ids, and a change of field makes the simplices anew.
    """

    def __init__(
        self, data: AnyDataSet, options: Mapping[str, Any], default_color: Rgb, is_numbered: bool
    ) -> None:
        self.default_color, self._is_numbered = default_color, is_numbered
        self._edges: list[Simplices] | None = None
        self._sources: list[Sources] | None = None
        super().__init__(data, options)

    def _apply(self, changed: set[str]) -> None:
        options, style = self._options, Style.of(self._options)
        is_new = bool(changed & _SHAPE_OPTIONS or (style.edge_color and self._edges is None))
        if is_new or changed & PAINT_OPTIONS:
            painter = Painter(self.data, options, self.default_color)
            if is_new or not self._repaint(painter, not changed & FIELD_OPTIONS):
                self._build(painter, style)
                changed = changed | {"radius"}
            self._coloring = painter.coloring
        self.legend_entry = LegendEntry.of(
            options["label"], self._coloring, self._dimension, style.opacity
        )
        self._style = style
        self.show_on(self._coloring if isinstance(self._coloring, ColorScale) else None)
        if "radius" in changed:
            clouds = [(p.simplices.positions, p.radius) for p in self.primitives if p.is_data]
            self.bounds = Bounds(clouds, self.comm)

    @property
    def default_scale(self) -> ColorScale | None:
        """The scale of its own values, if it may be widened to take in another actor's."""
        scale, options = self._coloring, self._options
        if not isinstance(scale, ColorScale) or options["clim"] is not None:
            return None
        has_lines_on_bands = scale.bands and has_contours(options)
        return scale if scale.name and scale.low <= scale.high and not has_lines_on_bands else None

    def show_on(self, scale: ColorScale | None) -> None:
        """Show the levels that there are on their own scale or a wider one. No data is read."""
        painted, own = self._painted, self._coloring
        if scale and isinstance(own, ColorScale) and (scale is not own and scale.low < scale.high):
            ends = scale.place_of([float(own.low), float(own.high)]).tolist()
            painted = [p._replace(paint=cast(TablePaint, p.paint).within(*ends)) for p in painted]
        self.scale, self.bar = scale, Bar.of(scale, self._options)
        self.primitives = [*self._primitives(painted, self._style)]

    def _build(self, painter: Painter, style: Style) -> None:
        """Make the simplices, with the painter's fields carried onto them."""
        data = painter.data
        if self._is_numbered:
            data, self.cell_starts = with_cell_numbers(data)
        data = _without_blocks(data, self._options["hidden_blocks"])
        facts = [(0, 0, False, True), *map_all_pieces(_facts_of, data)]
        dimensions, sources, curved, glyphs = zip(*facts, strict=True)
        self._dimension, self._is_curved, self.is_glyphs = max(dimensions), any(curved), all(glyphs)
        self.is_overlay = self._dimension < 2 or self.is_glyphs
        self._carried: list[AtCorners] = []
        self._carried_names = painter.names if self._is_curved and painter.has_raw_fields else None

        def paint(simplices: Simplices, at_corners: AtCorners) -> Painted:
            self._carried += [at_corners] if self._carried_names else []
            return painter(simplices, at_corners)

        detail = Detail(style.feature_angle, style.tolerance, has_edges=bool(style.edge_color))
        self._painted, edges = simplices_of(data, detail, paint, painter.names)
        self._edges, self._sources = edges if style.edge_color else None, None
        self._point_size = self._usual_point_size(is_cut=0 < self._dimension < max(sources))

    def _usual_point_size(self, is_cut: bool) -> float:
        """The more points, the smaller, so that a cloud keeps its gaps.

        Beside the lines or faces of a cut, points are only where it crosses blocks of lines.
        """
        own = [len(p.simplices.corners) for p in self._painted if p.simplices.kind is VERTEX]
        count = max(sum(allgather(self.comm, own)), 1)
        return _LINE_WIDTH if is_cut else float(np.clip(100 / count ** (1 / 3), 2, 14))

    def _repaint(self, painter: Painter, has_same_fields: bool) -> bool:
        """Paint the simplices that there are, and give whether that could be done.

        Curved cells are subdivided to suit their fields, so their simplices serve only those.
        """
        if self._is_curved or any(map_all_pieces(has_higher_order, painter.data)):
            is_carried = has_same_fields and painter.names == self._carried_names
            found = self._carried if is_carried and painter.has_raw_fields else None
        else:
            found = self._from_sources(painter)
        if found is not None:
            self._painted = [*map(painter, (each.simplices for each in self._painted), found)]
        return found is not None

    def _from_sources(self, painter: Painter) -> list[AtCorners] | None:
        """How each set of simplices reads the dataset's fields, unless its mesh has changed."""
        counts = map_all_pieces(lambda piece: piece.num_cells, painter.data)
        if counts != np.diff(self.cell_starts).tolist():
            return None
        # Naming the fields gives them as NaN to the blocks that lack them.
        pieces = map_own_pieces(lambda piece, *_: piece, painter.data, *painter.names)
        if self._sources is None:
            numbers = as_pieces(painter.data).piece_numbers
            starts = self.cell_starts[numbers.start : numbers.stop + 1]
            self._sources = [Sources(each.simplices, pieces, starts) for each in self._painted]
        if not all(allgather(self.comm, [each.is_complete for each in self._sources])):
            return None
        if len(counts) > 1 and self._dimension > 1:
            pieces = with_owners_values(
                as_pieces(self.data), as_pieces(painter.data).schema(), pieces
            )
        return [partial(each.at_corners, pieces) for each in self._sources]

    def _primitives(self, painted: list[Painted], style: Style) -> Iterator[Primitives]:
        """At equal depths the first is seen, so their order must not depend on the blocks."""
        for kind in TRIANGLE, VERTEX, LINE:
            for simplices, paint, flow, _ in (p for p in painted if p.simplices.kind is kind):
                if kind is TRIANGLE:
                    yield Triangles(simplices, paint, style.opacity, flow)
                    continue
                asked = style.point_size if kind is VERTEX else style.line_width
                width = asked or (self._point_size if kind is VERTEX else _LINE_WIDTH)
                radius = style.radius or 0.0
                yield Capsules(simplices, paint, width, not asked, radius, style.opacity)
        for each in painted:
            if each.contours:
                yield _decoration(each.contours, style.contour_color, _CONTOUR_WIDTH, style)
        if style.edge_color:
            for edges in self._edges or ():
                yield _decoration(edges, style.edge_color, _EDGE_WIDTH, style)


def _decoration(lines: Simplices, color: Rgb, usual_width: float, style: Style) -> Capsules:
    paint, asked = plain_paint(color, lines.corners.device), style.line_width
    return Capsules(lines, paint, asked or usual_width, not asked, is_data=False)


def _facts_of(piece: Any) -> tuple[int, int, bool, bool]:
    is_glyphs = not piece.num_cells or are_glyphs(piece)
    return piece.topology.dimension, piece.source_dimension, has_higher_order(piece), is_glyphs


def _without_blocks(data: AnyDataSet, names: Any) -> AnyDataSet:
    if not (names := [names] if isinstance(names, str) else list(names or ())):
        return data
    whole = as_pieces(data)
    blocks = whole.blocks
    hidden = {id(piece) for name in names for piece in blocks[name]}
    return whole.with_pieces(piece for piece in whole if id(piece) not in hidden)

"""`Scene`, which gathers what a picture shows, and `render`, its short form for one dataset."""

from __future__ import annotations

from typing import Any, Self

from tack.dataset import DataSet, Field
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.ranks import rank_and_size
from tack.dataset.ops.linearize import TOLERANCE, check_tolerance
from tack.dataset.pieces.wrapper import of_all, of_own
from tack.rendering.annotations.layout import Annotations
from tack.rendering.bounds import Bounds
from tack.rendering.camera import Camera, Frameable, Margins, bounds_of
from tack.rendering.color_field import plain_color, with_color_field
from tack.rendering.color_scale import ColorScale
from tack.rendering.colors import Color, ink_on, parse_color
from tack.rendering.drawing import Drawing
from tack.rendering.image import Image
from tack.rendering.options import checked_size, positive, within
from tack.rendering.primitives.cells import Style, outline_of, primitives_of
from tack.rendering.view import View
from tack.rendering.volumes.resampling import MOST_POINTS
from tack.rendering.volumes.volume import Volume, opacities_on

_SIZE = (1024, 768)

_DEFAULT_COLORS = ((0.42, 0.64, 0.88), (0.95, 0.64, 0.33), (0.47, 0.76, 0.5), (0.82, 0.52, 0.72))
"""The colours that datasets with none of their own take in turn."""

_EDGE_COLOR = (0.1, 0.11, 0.14)

_WIDEST = 1000
"""The most pixels across a line or a point."""


class Scene(Frameable):
    """Several datasets in one picture. Each is copied when it is added, so more views are quick.

    With pieces on several ranks, every method is collective.

    Args:
        background: A colour, or None for a transparent one.
        title: Plain text for the top of the picture.
        axes: Whether to mark the directions of x, y and z in a corner.

    >>> import tack.dataset as td
    >>> data, scene = td.wavelet(), tack.rendering.Scene(title="Two levels")
    >>> scene = scene.add(td.contour(data, "RTData", 220), color="orange").add_outline(data)
    >>> scene.add(td.contour(data, "RTData", 157), opacity=0.3).render(size=(320, 240))
    <Image of 320 × 240 pixels>
    """

    def __init__(
        self, *, background: Color | None = "white", title: str = "", axes: bool = False
    ) -> None:
        if not isinstance(title, str):
            raise TypeError(f"title must be text, not {type(title).__name__}")
        is_white = background is None or (isinstance(background, str) and background == "white")
        color = (1.0,) * 3 if is_white else parse_color("background", background, "None or ")
        self._background = (*color, float(background is not None))
        self._title, self._has_axes, self._num_plain = title, bool(axes), 0
        self._primitives: list[tuple[Any, bool]] = []
        self._volumes: list[tuple[Volume, bool]] = []
        self._scales: list[ColorScale] = []
        self._comm: Any = None
        self._known_bounds: Bounds | None = None

    @collective
    def add(
        self,
        data: AnyDataSet,
        *,
        color: str | Field | Color | None = None,
        cmap: Any = "viridis",
        clim: tuple[float, float] | None = None,
        log: bool = False,
        component: int | None = None,
        nan_color: Color | None = None,
        color_bar: bool | str = True,
        opacity: float = 1.0,
        edges: bool | Color = False,
        line_width: float | None = None,
        point_size: float | None = None,
        radius: float | None = None,
        feature_angle: float | None = None,
        tolerance: float = TOLERANCE,
    ) -> Self:
        """Add a dataset's solids by their outside, its flat cells, its lines and its vertices.

        Args:
            color: A field or its name, or one colour such as `"orange"` or `(1.0, 0.65, 0.0)`.
            cmap: A matplotlib colour map or its name.
            clim: The values at the ends of the colour map. By default, the field's range.
            log: Whether the scale is logarithmic.
            component: Which of a vector's to show, from 0. By default, its magnitude.
            color_bar: Whether a field gets one, or its title.
            edges: Whether to draw the cells' edges, or their colour.
            line_width, point_size: In pixels. By default they follow the picture's size.
            radius: That of points and lines in the data's units, instead of a size in pixels.
            feature_angle: Edges that bend by more degrees stay sharp. By default, 25 for solids
                and 40 for surfaces.
            tolerance: How far a quadratic field or shape may stray, as a part of its range.
        """
        check_tolerance(tolerance)
        is_flag = edges is None or isinstance(edges, bool)
        style = Style(
            _DEFAULT_COLORS[self._num_plain % len(_DEFAULT_COLORS)],
            within("opacity", opacity, 0, 1),
            (_EDGE_COLOR if edges else None)
            if is_flag
            else parse_color("edges", edges, "True or "),
            None if line_width is None else within("line_width", line_width, 0.1, _WIDEST),
            None if point_size is None else within("point_size", point_size, 0.1, _WIDEST),
            None if radius is None else positive("radius", radius),
            None if feature_angle is None else within("feature_angle", feature_angle, 0, 90),
            tolerance,
        )
        plain = style.color if color is None else plain_color(data, color)
        shown, name = with_color_field(data, None if plain else color)
        style.color = plain or ColorScale(
            shown, name, cmap=cmap, clim=clim, log=log, component=component, nan_color=nan_color
        )
        primitives = primitives_of(shown, style)
        is_copy = self._register(data, style.color, color_bar)
        self._primitives += [(each, is_copy) for each in primitives]
        self._num_plain += color is None
        return self

    @collective
    def add_volume(
        self,
        data: AnyDataSet,
        field: str | Field,
        *,
        cmap: Any = "viridis",
        clim: tuple[float, float] | None = None,
        log: bool = False,
        component: int | None = None,
        color_bar: bool | str = True,
        opacity: Any = None,
        thickness: float | None = None,
        resolution: int | None = None,
    ) -> Self:
        """Add a field as a coloured medium. Data that has no solid cells is added as by `add`.

        Args:
            opacity: One number, a list that is spread evenly over the colour scale, or
                `(value, opacity)` pairs. By default it rises from 0 along the scale.
            thickness: That of a layer which has such an opacity. By default, 1/40 of the
                data's diagonal.
            resolution: The points along the longest side of the grid that other meshes than
                uniform and rectilinear ones are resampled onto. By default it follows the mesh.
        """
        coloring: Any = {"cmap": cmap, "clim": clim, "log": log, "component": component}
        thickness = None if thickness is None else positive("thickness", thickness)
        points = (
            None if resolution is None else int(within("resolution", resolution, 2, MOST_POINTS))
        )
        if field is None:
            raise TypeError("field must be a name or a Field, not None")
        shown, name = with_color_field(data, field)
        scale = ColorScale(shown, name, **coloring)
        opacities = opacities_on(scale, opacity)
        if max(of_all(lambda piece: piece.topology.dimension, data), default=0) < 3:
            return self.add(data, color=field, color_bar=color_bar, **coloring)
        volume = Volume(shown, scale, opacities, thickness, points)
        self._volumes.append((volume, self._register(data, scale, color_bar)))
        return self

    def add_outline(self, data: AnyDataSet, *, color: Color | None = None) -> Self:
        """Add the edges of the box around a dataset."""
        ink = ink_on(self._background) if color is None else parse_color("color", color)
        bounds = bounds_of(data)
        own = of_own(lambda piece: piece.geometry.values, data)
        is_copy = self._register(data, ink, False)
        if own and not bounds.is_empty:
            self._primitives.append((outline_of(bounds.lower, bounds.upper, own[0], ink), is_copy))
        return self

    def render(
        self, *, camera: Camera | None = None, size: tuple[int, int] = _SIZE, shadows: bool = False
    ) -> Image:
        """A picture of all that was added. Every rank gets the same.

        Args:
            camera: By default, one that fills the picture with the scene.
            size: The width and height in pixels, each at most 16,384.
            shadows: Whether opaque shapes cast shadows, and dim the light in their hollows.
        """
        size, bounds = checked_size(size), self._bounds()
        if not isinstance(camera, Camera | None):
            raise TypeError(f"camera must be a Camera, not {type(camera).__name__}")
        view = View(camera or Camera.fit(self, size=size), size, bounds)
        # All ranks have a dataset that is not in pieces, and the first draws it.
        is_first = rank_and_size(self._comm)[0] == 0
        primitives = [each for each, is_copy in self._primitives if is_first or not is_copy]
        volumes = [
            v if is_first or not is_copy else v.without_bricks() for v, is_copy in self._volumes
        ]
        drawing = Drawing(view, primitives, volumes, bounds.size if shadows else None, self._comm)
        pixels, depth = drawing.finish(self._background)
        self._annotations(size).draw(pixels, view.axes, ink_on(self._background))
        return Image(pixels, depth)

    def _register(self, data: AnyDataSet, color: Any, color_bar: bool | str) -> bool:
        """Take on a dataset's ranks and its legend. Gives whether every rank has all of it."""
        comm = None if isinstance(data, DataSet) else data.comm
        if comm is not None and self._comm is not None and comm != self._comm:
            raise ValueError("the datasets of a scene must have the same communicator")
        self._comm, self._known_bounds = self._comm if comm is None else comm, None
        if isinstance(color, ColorScale) and color_bar is not False:
            color.title = color_bar if isinstance(color_bar, str) else color.title
            self._scales += [color] * (color not in self._scales)
        return comm is None

    def _bounds(self) -> Bounds:
        if self._known_bounds is None:
            clouds = [
                (primitives.positions, primitives.radius) for primitives, _ in self._primitives
            ]
            clouds += [cloud for volume, _ in self._volumes for cloud in volume.clouds()]
            self._known_bounds = Bounds(clouds, self._comm)
        return self._known_bounds

    def _annotations(self, size: tuple[int, int]) -> Annotations:
        return Annotations(size, self._title, self._scales, self._has_axes)

    def _margins(self, size: tuple[int, int]) -> Margins:
        return self._annotations(size).margins


@collective
def render(
    data: AnyDataSet,
    *,
    color: str | Field | Color | None = None,
    cmap: Any = "viridis",
    clim: tuple[float, float] | None = None,
    size: tuple[int, int] = _SIZE,
    camera: Camera | None = None,
    shadows: bool = False,
    background: Color | None = "white",
    title: str = "",
    axes: bool = False,
    outline: bool = False,
    **options: Any,
) -> Image:
    """A lit picture of one dataset. It takes the options of `Scene`, its `add` and its `render`.

    Args:
        color: A field or its name, which gets a colour bar, or one colour such as `"orange"`.
        outline: Whether to draw the box around the data.

    >>> import tack.dataset as td
    >>> tack.rendering.render(td.contour(td.tangle(24), "tangle", 0), size=(320, 240))
    <Image of 320 × 240 pixels>
    """
    size, scene = checked_size(size), Scene(background=background, title=title, axes=axes)
    scene.add(data, color=color, cmap=cmap, clim=clim, **options)
    if outline:
        scene.add_outline(data)
    return scene.render(camera=camera, size=size, shadows=shadows)

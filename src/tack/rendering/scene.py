"""`Scene`, which gathers what a picture shows, and `render`, its short form for one dataset."""

from __future__ import annotations

import inspect
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from tack.dataset import DataSet, Field
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.pieces.wrapper import map_all_pieces, map_own_pieces
from tack.dataset.ranks import rank_and_size
from tack.dataset.subdivision.linearize import check_tolerance
from tack.notices import warn
from tack.rendering.annotations.layout import Annotations
from tack.rendering.annotations.room import clear_of_bars, widened
from tack.rendering.bounds import Bounds, bounds_of
from tack.rendering.camera import Camera, Frameable, Margins
from tack.rendering.color_field import plain_color, with_color_field
from tack.rendering.color_scale import ColorScale, RgbScale
from tack.rendering.colors import WHITE, Color, Rgb, ink_on, parse_color
from tack.rendering.drawing import Drawing
from tack.rendering.image import Image, rendered
from tack.rendering.options import PIXEL_WIDTHS, check_option_names, checked_size, positive, within
from tack.rendering.primitives.capsules import Capsules
from tack.rendering.primitives.cells import Primitives, Style, outline_of, primitives_of
from tack.rendering.primitives.paint import Coloring
from tack.rendering.volumes.projections import Projection, check_mode
from tack.rendering.volumes.resampling import MAX_POINTS
from tack.rendering.volumes.volume import Volume, opacities_on

_DEFAULT_COLORS = ((0.42, 0.64, 0.88), (0.95, 0.64, 0.33), (0.47, 0.76, 0.5), (0.82, 0.52, 0.72))
"""Datasets with no colour of their own take these in turn."""

_EDGE_COLOR = (0.1, 0.11, 0.14)


class Scene(Frameable):
    """Several datasets in one picture.

    Each dataset is copied when it is added: changing it later does not change the scene, and
    further views are quick. With pieces on several ranks, all ranks make every call, and a plain
    `DataSet` is taken to be the same on each.

    Args:
        background: A colour, or None for a transparent one.
        title: Plain text for the top of the picture.
        axes: Whether to mark the directions of x, y and z in a corner.

    Examples:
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
        color = WHITE if background is None else parse_color("background", background, "None or ")
        self._background = (*color, 0.0 if background is None else 1.0)
        self._title, self._has_axes, self._num_default_colors = title, bool(axes), 0
        # The flag says that all ranks hold a copy, which only the first rank then draws.
        self._primitives: list[tuple[Primitives, bool]] = []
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
        rgb: bool = False,
        nan_color: Color | None = None,
        color_bar: bool | str = True,
        opacity: float = 1.0,
        edges: bool | Color = False,
        line_width: float | None = None,
        point_size: float | None = None,
        radius: float | None = None,
        feature_angle: float | None = None,
        tolerance: float | None = None,
    ) -> Self:
        """Add a dataset: solids by their outside, polygons, round lines, and points as spheres.

        Args:
            data: A dataset or its pieces. Ghost and hidden cells are not drawn.
            color: A field on points or cells, or its name. Or one colour, such as `"orange"`,
                `"#ffa500"` or `(1.0, 0.65, 0.0)`. A field's name goes before a colour's.
            cmap: A matplotlib colour map, its name, or a list of colours to blend between.
            clim: The values at the colour map's ends. By default, the range of the field's finite
                values. Values beyond take the nearer end's colour.
            log: Whether the scale is logarithmic. Values up to 0 then take the lowest colour.
            component: The index of a vector's or matrix's component. By default, the magnitude.
            rgb: Whether the field's components are red, green and blue themselves, with no colour
                map or bar. They run over `clim`: by default from 0 to 1, or to 255 for integers
                and for floats over 16, or to 65,535 for u16 over 255. A fourth component is
                ignored.
            nan_color: The colour of NaN. By default, the map's colour for bad values, or grey.
            color_bar: Whether a field gets a colour bar, or a title other than the field's name.
            opacity: From 0 to 1.
            edges: Whether to draw the cells' edges, or their colour.
            line_width: The width of lines and edges, in pixels. By default it grows with the
                picture.
            point_size: The width of points, in pixels. By default, more points are smaller.
            radius: The radius of lines and points in the data's units, instead of pixels.
            feature_angle: Shading is smooth across edges that bend by fewer degrees. By default, 25
                for solids and 40 for surfaces. With 0, every facet shows.
            tolerance: Quadratic cells are subdivided until the field and the geometry stray by at
                most this fraction of their range. By default it is 0.01, or as near to that as a
                million cells or one halving come.

        Returns:
            This scene, so that calls can be chained.

        Raises:
            KeyError: `color` is neither a field's name nor a colour's.
            ValueError: An option is out of its range.
        """
        check_tolerance(tolerance)
        style = Style(
            opacity=within("opacity", opacity, 0, 1),
            edge_color=_edge_color(edges),
            line_width=_pixels("line_width", line_width),
            point_size=_pixels("point_size", point_size),
            radius=None if radius is None else positive("radius", radius),
            feature_angle=(
                None if feature_angle is None else within("feature_angle", feature_angle, 0, 90)
            ),
            tolerance=tolerance,
        )
        default = _DEFAULT_COLORS[self._num_default_colors % len(_DEFAULT_COLORS)]
        plain = default if color is None else plain_color(data, color)
        shown, name = with_color_field(data, None if plain else color)
        coloring: Coloring
        if plain:
            coloring = plain
        elif rgb:
            coloring = RgbScale(shown, clim=clim, nan_color=nan_color)
        else:
            coloring = ColorScale(
                shown, name, cmap=cmap, clim=clim, log=log, component=component, nan_color=nan_color
            )
        has_other_map = not (isinstance(cmap, str) and cmap == "viridis")
        has_scale = has_other_map or log or rgb or clim is not None or component is not None
        if color is None and has_scale:
            warn("cmap, clim, log, component and rgb need a field: pass its name as color=")
        primitives = primitives_of(shown, coloring, style)
        is_replicated = self._register(data, coloring, color_bar)
        self._primitives += [(each, is_replicated) for each in primitives]
        self._num_default_colors += color is None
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
        opacity: npt.ArrayLike | None = None,
        thickness: float | None = None,
        resolution: int | None = None,
        mode: str = "composite",
        shade: bool = False,
    ) -> Self:
        """Add a field as a coloured medium, which mixes with the surfaces inside it.

        Uniform and rectilinear grids are sampled directly. Other meshes keep their exact shape,
        however thin, and are resampled onto a grid inside it. Only solid cells make up a volume,
        and data that has none is added as by `add`.

        Args:
            data: A dataset or its pieces.
            field: A field or its name. A cell field is averaged to the points, and NaN is empty.
            cmap: As for `add`.
            clim: As for `add`.
            log: As for `add`.
            component: As for `add`.
            color_bar: As for `add`.
            opacity: One number, a list that is spread evenly over the colour scale, or
                `(value, opacity)` pairs. By default it rises from 0 along the scale.
            thickness: The thickness of a layer that has such an opacity, so that a length `d` lets
                `(1 - opacity) ** (d / thickness)` through. By default, 1/40 of the data's diagonal,
                or for a thin solid its volume over its area.
            resolution: For a mesh that is resampled, the points along the grid's longest side, up
                to 1,024. By default the grid has from 1 to 4 million in all.
            mode: With `"maximum"` or `"integral"`, a pixel has the colour of the field's maximum or
                integral along its ray, up to the first opaque surface. `clim`, `log` and `opacity`
                then apply to that value. An integral is in the field's units times length.
            shade: Whether to light the medium by the field's gradient, as surfaces are lit.

        Returns:
            This scene, so that calls can be chained.

        Raises:
            KeyError: There is no field of that name.
            ValueError: An option is out of its range.

        Examples:
            >>> import tack.dataset as td
            >>> scene = tack.rendering.Scene(background="black")
            >>> scene = scene.add_volume(td.wavelet(), "RTData", opacity=[0, 0, 0.8])
            >>> scene.render(size=(320, 240))
            <Image of 320 × 240 pixels>
        """
        if field is None:
            raise TypeError("field must be a name or a Field, not None")
        check_mode(mode, shade, thickness)
        if thickness is not None:
            thickness = positive("thickness", thickness)
        if resolution is not None:
            resolution = int(within("resolution", resolution, 2, MAX_POINTS))
        scale_options: Any = {"cmap": cmap, "clim": clim, "log": log, "component": component}
        shown, name = with_color_field(data, field)
        scale = ColorScale(shown, name, **scale_options)
        opacities = opacities_on(scale, opacity)
        if 3 not in map_all_pieces(lambda piece: piece.topology.dimension, data):
            return self.add(data, color=field, color_bar=color_bar, **scale_options)
        if mode == "composite":
            volume = Volume(shown, scale, opacities, thickness, resolution, shade=shade)
        else:
            volume = Projection(shown, scale, mode, clim, opacity, resolution)
        self._volumes.append((volume, self._register(data, volume.scale, color_bar)))
        return self

    @collective
    def add_outline(self, data: AnyDataSet, *, color: Color | None = None) -> Self:
        """Add the edges of the box around a dataset.

        Args:
            data: A dataset or its pieces.
            color: By default, a colour that stands out on the background.

        Returns:
            This scene, so that calls can be chained.
        """
        ink = ink_on(self._background) if color is None else parse_color("color", color)
        bounds = bounds_of(data)
        positions = map_own_pieces(lambda piece: piece.geometry.values, data)
        is_replicated = self._register(data, ink, color_bar=False)
        if positions and not bounds.is_empty:
            self._primitives.append((outline_of(bounds, positions[0], ink), is_replicated))
        return self

    def render(
        self,
        *,
        camera: Camera | None = None,
        size: tuple[int, int] = (1024, 768),
        shadows: bool = False,
    ) -> Image:
        """Draw all that was added, on the devices that hold it.

        Args:
            camera: By default, the scene fills the picture, with z up. Data that
                lies in a plane of constant x, y or z is seen face on, in exactly its colours. If
                the data would reach under a colour bar, the camera's picture shrinks to make room.
            size: The width and height in pixels, each from 1 to 16,384. Under 160 wide or 120
                high, a picture has no colour bar, title or axes.
            shadows: Whether opaque surfaces cast shadows, and dim the light in their hollows.

        Returns:
            The picture, which is the same on every rank.

        Raises:
            ValueError: The size is out of its range.
        """
        size, bounds = checked_size(size), self._bounds()
        if not isinstance(camera, Camera | None):
            raise TypeError(
                "camera must be a Camera, such as Camera.fit(data, azimuth=30, elevation=20), "
                f"not {type(camera).__name__}"
            )
        annotations, (primitives, volumes) = self._annotations(size), self._own_share()
        camera, bars = camera or Camera.fit(self, size=size), annotations.margins.right
        widths = [each.half_width(size) for each in primitives if isinstance(each, Capsules)]
        view = clear_of_bars(camera, size, bars, bounds, max(widths, default=0.0))
        drawing = Drawing(view, primitives, volumes, bounds.size if shadows else None, self._comm)
        pixels, depth = drawing.finish(self._background)
        pixels = widened(pixels, size[0], self._background)
        annotations.draw(pixels, view.axes, ink_on(self._background))
        return rendered(pixels, depth, view.reach)

    def _repr_png_(self) -> bytes:
        return self.render(size=(768, 576))._repr_png_()

    def _register(self, data: AnyDataSet, coloring: Coloring, color_bar: bool | str) -> bool:
        """Note a new dataset's communicator and colour bar. Gives whether it is replicated."""
        comm = None if isinstance(data, DataSet) else data.comm
        if comm is not None:
            if self._comm is not None and comm != self._comm:
                raise ValueError("the datasets of a scene must have the same communicator")
            self._comm = comm
        self._known_bounds = None
        if isinstance(coloring, ColorScale) and (color_bar or color_bar == ""):
            if isinstance(color_bar, str):
                coloring.title = color_bar
            if not any(map(coloring.shares_bar_with, self._scales)):
                self._scales.append(coloring)
        return comm is None

    def _own_share(self) -> tuple[list[Primitives], list[Volume]]:
        """The primitives and volumes that this rank draws."""
        is_first = rank_and_size(self._comm)[0] == 0
        primitives = [each for each, replicated in self._primitives if is_first or not replicated]
        volumes = [
            volume if is_first or not replicated else volume.without_bricks()
            for volume, replicated in self._volumes
        ]
        return primitives, volumes

    def _bounds(self) -> Bounds:
        if self._known_bounds is None:
            clouds = [(each.positions, each.radius) for each, _ in self._primitives]
            clouds += [cloud for volume, _ in self._volumes for cloud in volume.clouds()]
            self._known_bounds = Bounds(clouds, self._comm)
        return self._known_bounds

    def _annotations(self, size: tuple[int, int]) -> Annotations:
        return Annotations(size, self._title, self._scales, self._has_axes)

    def _margins(self, size: tuple[int, int]) -> Margins:
        return self._annotations(size).margins


def color_scales_of(scene: Scene) -> list[ColorScale]:
    """The scales that have a colour bar in a scene."""
    return scene._scales


@collective
def render(
    data: AnyDataSet,
    *,
    color: str | Field | Color | None = None,
    cmap: Any = "viridis",
    clim: tuple[float, float] | None = None,
    size: tuple[int, int] = (1024, 768),
    camera: Camera | None = None,
    shadows: bool = False,
    background: Color | None = "white",
    title: str = "",
    axes: bool = False,
    outline: bool = False,
    **options: Any,
) -> Image:
    """Draw one dataset: framed, lit and anti-aliased, with a colour bar if a field colours it.

    It is short for `Scene(...).add(data, ...).render(...)`. For several datasets, or for a volume,
    use a `Scene`.

    Args:
        data: A dataset or its pieces. With a communicator, all ranks make this call.
        color: A field or its name, or one colour such as `"orange"`.
        cmap: A matplotlib colour map, its name, or a list of colours to blend between.
        clim: The values at the colour map's ends. By default, the field's range.
        size: The width and height in pixels, each from 1 to 16,384.
        camera: By default, the data fills the picture.
        shadows: Whether to trace shadows and ambient occlusion.
        background: A colour, or None for a transparent one.
        title: Plain text for the top of the picture.
        axes: Whether to mark the directions of x, y and z in a corner.
        outline: Whether to draw the box around the data.
        **options: Any other option of `Scene.add`, such as `opacity`, `edges` or `log`.

    Returns:
        The picture, which is the same on every rank.

    Raises:
        KeyError: `color` is neither a field's name nor a colour's.
        ValueError: An option is out of its range.

    Examples:
        >>> import tack.dataset as td
        >>> surface = td.contour(td.tangle(24), "tangle", 0)
        >>> tack.rendering.render(surface, color="orange", size=(320, 240))
        <Image of 320 × 240 pixels>
    """
    check_option_names("render", options, _RENDER_OPTIONS)
    size, scene = checked_size(size), Scene(background=background, title=title, axes=axes)
    scene.add(data, color=color, cmap=cmap, clim=clim, **options)
    if outline:
        scene.add_outline(data)
    return scene.render(camera=camera, size=size, shadows=shadows)


_RENDER_OPTIONS = {
    name
    for function in (render, Scene.add)
    for name, parameter in inspect.signature(function).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
}


def _edge_color(edges: Any) -> Rgb | None:
    if edges is None or isinstance(edges, int | np.bool):
        return _EDGE_COLOR if edges else None
    return parse_color("edges", edges, "True or ")


def _pixels(option: str, width: float | None) -> float | None:
    return None if width is None else within(option, width, *PIXEL_WIDTHS)

"""`Scene`, which gathers what a picture shows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy.typing as npt

from tack.dataset import Field
from tack.dataset.arguments.anatomy import check_one_space
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.ranks import rank_and_size, together
from tack.rendering.actors.actor import Actor, OutlineActor
from tack.rendering.actors.sharing import share_scales
from tack.rendering.actors.surface import SurfaceActor
from tack.rendering.actors.volume import VolumeActor, check_volume_options
from tack.rendering.annotations.axes_box import AxesBox
from tack.rendering.annotations.entries import BAR_OPTIONS
from tack.rendering.annotations.labels import Label
from tack.rendering.bounds import Bounds
from tack.rendering.camera import Camera, Frameable, Margins, check_camera, margins_of
from tack.rendering.color_scale import SCALE_OPTIONS, ColorScale, Limits
from tack.rendering.colors import WHITE, Color, ink_on, parse_color
from tack.rendering.files import FIGURES, MODELS, STILLS, suffix_of, write_whole
from tack.rendering.image import Image
from tack.rendering.options import checked_size, finite, positions
from tack.rendering.options import text as checked_text
from tack.rendering.showing import show
from tack.rendering.stage import Stage

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tack.live import LiveView

_DEFAULT_COLORS = ((0.42, 0.64, 0.88), (0.95, 0.64, 0.33), (0.47, 0.76, 0.5), (0.82, 0.52, 0.72))
"""Datasets with no colour of their own take these in turn."""


class Scene(Frameable):
    """Several datasets in one picture.

    What is seen of a dataset is copied when it is added: changing it later does not change the
    scene, and further views are quick. Each becomes one of the `actors`, whose options can change.
    With pieces on several ranks, all ranks make every call, and a plain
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
        color = WHITE if background is None else parse_color("background", background, "None or ")
        rgba = (*color, 0.0 if background is None else 1.0)
        self._held = Stage(rgba, checked_text("title", title), bool(axes))
        self._num_default_colors, self._numbers_cells = 0, True
        self._framed: list[Bounds] = []

    @property
    def actors(self) -> tuple[Actor, ...]:
        """One for each dataset, volume and outline, in the order in which they were added."""
        return self._held.actors

    @collective
    def add(
        self,
        data: AnyDataSet,
        *,
        color: str | Field | Color | None = None,
        cmap: Any = "viridis",
        clim: Limits | None = None,
        log: bool = False,
        component: int | str | None = None,
        rgb: bool = False,
        nan_color: Color | None = None,
        bands: int | None = None,
        center: float | None = None,
        color_bar: bool | str = True,
        bar_location: str = "right",
        bar_format: str | None = None,
        label: str | None = None,
        opacity: float = 1.0,
        edges: bool | Color = False,
        contours: bool | int | Sequence[float] | None = None,
        contour_field: str | Field | None = None,
        contour_color: Color | None = None,
        lic: str | Field | None = None,
        line_width: float | None = None,
        point_size: float | None = None,
        radius: float | None = None,
        feature_angle: float | None = None,
        tolerance: float | None = None,
        hidden_blocks: str | Sequence[str] = (),
    ) -> Self:
        """Add a dataset: solids by their outside, polygons, round lines, and points as spheres.

        Args:
            data: A dataset or its pieces. Ghost and hidden cells are not drawn.
            color: A field on points or cells, or its name. Or one colour, such as `"orange"`,
                `"#ffa500"` or `(1.0, 0.65, 0.0)`. A field's name goes before a colour's.
            cmap: A matplotlib colour map, its name, or a list of colours to blend between.
            clim: The values at the colour map's ends. By default, or for an end that is None, the
                range of the field's finite values. Values beyond take the map's colours for under
                and over. Surfaces that show one field alike share their default limits.
            log: Whether the scale is logarithmic. Values up to 0 then take the lowest colour.
            component: The index of a vector's or matrix's component, or `"x"`, `"y"` or `"z"`. By
                default, the magnitude.
            rgb: Whether the field's components are red, green and blue themselves, with no colour
                map or bar. They run over `clim`: by default from 0 to 1, or to 255 for integers
                and for floats over 16, or to 65,535 for u16 over 255. A fourth component is
                ignored.
            nan_color: The colour of NaN. By default, the map's colour for bad values, or grey.
            bands: So many discrete colours, up to 256, in place of a blend.
            center: The value that has the map's middle colour. The default limits are then equally
                far from it. With a `clim`, only a part of the map is used.
            color_bar: Whether a field gets a colour bar, or a title other than the field's name.
            bar_location: The bar's side: `"right"`, `"left"`, `"top"` or `"bottom"`.
            bar_format: The format of its numbers, such as `".2f"`, `"%.1e"` or `"{:.0f} K"`.
            label: For one colour, its name in a legend.
            opacity: From 0 to 1.
            edges: Whether to draw the cells' edges, or their colour.
            contours: Contour lines over the surface: a list of values, a count of them that parts
                the scale evenly, or True for round values or the borders of the `bands`.
            contour_field: Their field, if it is not that of `color`.
            contour_color: Their colour. By default, nearly black.
            lic: A vector field or its name, whose direction along the surface shows as streaks,
                by line integral convolution.
            line_width: The width of lines, edges and contour lines, in pixels. By default it grows
                with the picture.
            point_size: The width of points, in pixels. By default, more points are smaller.
            radius: The radius of lines and points in the data's units, instead of pixels.
            feature_angle: Shading is smooth across edges that bend by fewer degrees. By default, 25
                for solids and 40 for surfaces. With 0, every facet shows.
            tolerance: Curved cells are subdivided until the field and the geometry stray by at
                most this fraction of their range. By default it is 0.01, or as near to that as a
                million cells or one halving come.
            hidden_blocks: The names of blocks to leave out. They still count for the colour scale.

        Returns:
            This scene, so that calls can be chained.

        Raises:
            KeyError: `color` is neither a field's name nor a colour's.
            ValueError: An option is out of its range.
        """
        options = _options_among(locals())
        default = _DEFAULT_COLORS[self._num_default_colors % len(_DEFAULT_COLORS)]
        self._register(SurfaceActor(data, options, default, self._numbers_cells))
        self._num_default_colors += color is None
        return self

    @collective
    def add_volume(
        self,
        data: AnyDataSet,
        field: str | Field,
        *,
        cmap: Any = "viridis",
        clim: Limits | None = None,
        log: bool = False,
        component: int | str | None = None,
        bands: int | None = None,
        center: float | None = None,
        color_bar: bool | str = True,
        bar_location: str = "right",
        bar_format: str | None = None,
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
            bands: As for `add`.
            center: As for `add`.
            color_bar: As for `add`.
            bar_location: As for `add`.
            bar_format: As for `add`.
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
        options = _options_among(locals())
        check_volume_options(options)
        if 3 not in map_all_pieces(lambda p: p.topology.dimension, data):
            shared = options.keys() & {*SCALE_OPTIONS, *BAR_OPTIONS}
            return self.add(data, color=field, **{name: options[name] for name in shared})
        return self._register(VolumeActor(data, options))

    @collective
    def add_outline(self, data: AnyDataSet, *, color: Color | None = None) -> Self:
        """Add the edges of the box around a dataset.

        Args:
            data: A dataset or its pieces.
            color: By default, a colour that stands out on the background.

        Returns:
            This scene, so that calls can be chained.
        """
        return self._register(OutlineActor(data, color, ink_on(self._held.background)))

    def add_axes(self, titles: Sequence[str] = ("x", "y", "z"), *, grid: bool = True) -> Self:
        """Add a box around all that is visible, with round ticks and a title along each axis.

        Only its far walls are drawn, so it never hides the data. Flat data gets a frame.

        Args:
            titles: The titles of x, y and z. By default, a netCDF file's axes have their own names.
            grid: Whether the walls have lines at the ticks.

        Returns:
            This scene, so that calls can be chained.

        Raises:
            ValueError: There are not three titles.
        """
        if isinstance(titles, str) or not isinstance(titles, Sequence) or len(titles) != 3:
            raise ValueError(f"titles must be three pieces of text, for x, y and z, not {titles!r}")
        box = AxesBox(tuple(checked_text("each title", title) for title in titles), bool(grid))
        self._held = replace(self._held, box=box)
        return self

    def add_label(self, position: npt.ArrayLike, text: str) -> Self:
        """Add a dot at a place, with text beside it. Nothing hides a label.

        Args:
            position: Three coordinates, or two for z = 0.
            text: One line.

        Returns:
            This scene, so that calls can be chained.

        Raises:
            ValueError: The position is not two or three finite numbers.
        """
        place = finite("position", positions("position", position).tolist(), (3,))
        label = Label(place, checked_text("text", text))
        self._held = replace(self._held, labels=(*self._held.labels, label))
        return self

    def remove(self, actor: Actor) -> Self:
        """Take an actor out of the scene.

        Returns:
            This scene, so that calls can be chained.

        Raises:
            ValueError: It is not one of the scene's `actors`.
        """
        if actor not in self.actors:
            raise ValueError(f"{actor!r} is not one of this scene's actors")
        self._held = replace(self._held, actors=tuple(a for a in self.actors if a is not actor))
        share_scales(self.actors)
        return self

    def render(
        self,
        *,
        camera: Camera | None = None,
        size: tuple[int, int] = (1024, 768),
        shadows: bool = False,
        ids: bool = False,
    ) -> Image:
        """Draw all that was added, on the devices that hold it.

        Args:
            camera: By default, the scene fills the picture, with z up. Data that
                lies in a plane of constant x, y or z is seen face on, in exactly its colours. If
                the data would reach under a colour bar, the camera's picture shrinks to make room.
            size: The width and height in pixels, each from 1 to 16,384. Under 160 wide or 120
                high, a picture has no colour bar, title or axes.
            shadows: Whether opaque surfaces cast shadows, and dim the light in their hollows.
            ids: Whether the picture also has each pixel's actor, piece and cell, for `Image.pick`.

        Returns:
            The picture, which is the same on every rank.

        Raises:
            ValueError: The size is out of its range.
        """
        size, stage = checked_size(size), stage_of(self)
        check_camera(camera)
        return stage.picture(camera or Camera.fit(stage, size=size), size, shadows, ids)

    def plot(
        self, ax: Axes | None = None, *, camera: Camera | None = None, shadows: bool = False
    ) -> Axes:
        """Draw the scene as it is now into Matplotlib's axes, whose text and lines stay vectors.

        Flat data lies in data coordinates. The pixels are drawn whenever the figure is, at its
        resolution. Under MPI they are drawn at once, at 300 dpi, so one rank can save the figure.

        Args:
            ax: By default, pyplot's current axes.
            camera: As for `render`. With one, flat data too is a picture with no coordinates.
            shadows: As for `render`.

        Returns:
            The axes.

        Examples:
            >>> import tack.dataset as td
            >>> from matplotlib.figure import Figure
            >>> scene = tack.rendering.Scene().add(td.uniform_grid((5, 3)), color="x * y")
            >>> np.array(scene.plot(Figure().subplots()).get_xlim()).tolist()
            [0.0, 4.0]
        """
        from tack.rendering.figures.scenes import plot_stage

        check_camera(camera)
        return plot_stage(stage_of(self).snapshot(), ax, camera, shadows)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        camera: Camera | None = None,
        size: tuple[int, int] = (1024, 768),
        shadows: bool = False,
    ) -> None:
        """Write the scene as a model, a figure or a picture. Under MPI, the first rank writes.

        Args:
            path: With `.glb`, the surfaces, lines and points with their colours, as glTF. With
                `.pdf` or `.svg`, what `plot` draws. With `.png`, `.jpg` or `.jpeg`, a picture.
            camera: As for `render`.
            size: As for `render`. A figure has 160 of these pixels to an inch, and is drawn with
                twice as many each way.
            shadows: As for `render`.

        Raises:
            ValueError: The suffix is none of these.
            OSError: The file could not be written. An old file is then still whole.
        """
        from tack.rendering.figures.files import encode_figure
        from tack.rendering.gltf import encode_glb

        stage, size = stage_of(self), checked_size(size)
        with together(stage.comm):
            suffix = suffix_of(path, MODELS + FIGURES + STILLS)
            if suffix in STILLS:
                image = self.render(camera=camera, size=size, shadows=shadows)
                if rank_and_size(stage.comm)[0] == 0:
                    image.save(path)
                return
            check_camera(camera)
            is_model = suffix in MODELS
            content = (
                encode_glb(stage)
                if is_model
                else encode_figure(stage, suffix, camera, size, shadows)
            )
            if content is not None:
                write_whole(path, content)

    def show(self, **options: Any) -> LiveView:
        """Open a live view of the scene as it is now.

        Args:
            **options: `size`, `camera`, `shadows`, `block`, `browser` and `port`, as for `show`.

        Returns:
            The view, whose `update` shows the scene anew.
        """
        return show(self, **options)

    def _repr_png_(self) -> bytes:
        return self.render(size=(768, 576))._repr_png_()

    def _register(self, actor: Actor) -> Self:
        comm = self._held.comm if actor.comm is None else actor.comm
        if self._held.comm is not None and comm != self._held.comm:
            raise ValueError("the datasets of a scene must have the same communicator")
        check_one_space(actor.spaces.union(*(each.spaces for each in self.actors)))
        self._held = replace(self._held, actors=(*self.actors, actor), comm=comm)
        share_scales(self.actors)
        return self

    def _bounds(self) -> Bounds:
        return stage_of(self).bounds

    def _margins(self, size: tuple[int, int]) -> Margins:
        return margins_of(stage_of(self), size)


def scene_to_draw_once(**options: Any) -> Scene:
    """A scene whose actors are not expected to change, and so do not number their cells."""
    scene = Scene(**options)
    scene._numbers_cells = False
    return scene


def add_actor(scene: Scene, actor: Actor) -> None:
    """Put in an actor that another scene has made."""
    scene._register(actor)
    scene._num_default_colors += actor.options.get("color", "") is None


def stage_of(scene: Scene) -> Stage:
    """The scene's stage. One keeps its bounds, so it is replaced once an actor's have changed."""
    share_scales(scene.actors)
    framed = [actor.bounds for actor in scene._held.visible]
    if framed != scene._framed:
        scene._held, scene._framed = replace(scene._held), framed
    return scene._held


def color_scales_of(scene: Scene) -> list[ColorScale]:
    """The scales that have a colour bar in a scene."""
    return [bar.scale for bar in stage_of(scene).bars]


def _options_among(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ("self", "data")}

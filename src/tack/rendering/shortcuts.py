"""`render` and `plot`, which are short for a scene of one dataset."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tack.dataset import Field
from tack.dataset.model.collective import AnyDataSet, collective
from tack.rendering.camera import Camera, check_camera
from tack.rendering.color_scale import Limits
from tack.rendering.colors import Color
from tack.rendering.image import Image
from tack.rendering.options import check_option_names, checked_size
from tack.rendering.scene import Scene, scene_to_draw_once, stage_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Normalize


@collective
def render(
    data: AnyDataSet,
    *,
    color: str | Field | Color | None = None,
    cmap: Any = "viridis",
    clim: Limits | None = None,
    size: tuple[int, int] = (1024, 768),
    camera: Camera | None = None,
    shadows: bool = False,
    background: Color | None = "white",
    title: str = "",
    axes: bool = False,
    outline: bool = False,
    box: bool = False,
    ids: bool = False,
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
        box: Whether to draw the ticked box of `Scene.add_axes`.
        ids: Whether the picture also has each pixel's piece and cell.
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
    check_option_names("render", options, _option_names(render))
    size, new_scene = checked_size(size), Scene if ids else scene_to_draw_once
    scene = new_scene(background=background, title=title, axes=axes)
    scene.add(data, color=color, cmap=cmap, clim=clim, **options)
    scene = _framed(scene, data, outline, box)
    return scene.render(camera=camera, size=size, shadows=shadows, ids=ids)


@collective
def plot(
    data: AnyDataSet,
    ax: Axes | None = None,
    *,
    color: str | Field | Color | None = None,
    norm: Normalize | None = None,
    camera: Camera | None = None,
    shadows: bool = False,
    background: Color | None = "white",
    title: str = "",
    axes: bool = False,
    outline: bool = False,
    box: bool = False,
    **options: Any,
) -> Axes:
    """Draw one dataset into Matplotlib's axes: in data coordinates if it is flat.

    It is short for `Scene(...).add(data, ...).plot(ax)`, except that a probed line, or any other
    straight one, becomes a line plot of a field against the distance along it. The default colour
    map is Matplotlib's `image.cmap`.

    Args:
        data: A dataset or its pieces. With a communicator, all ranks make this call.
        ax: By default, pyplot's current axes.
        color: A field or its name, or one colour such as `"orange"`.
        norm: Any of Matplotlib's norms, in place of `clim` and `log`.
        camera: By default, flat data is seen face on, and other data from a corner.
        shadows: Whether to trace shadows and ambient occlusion.
        background: A colour. White and None leave that of the axes.
        title: The axes' title.
        axes: Whether to mark the directions of x, y and z in a corner.
        outline: Whether to draw the box around the data.
        box: Whether data that is not flat gets the ticked box of `Scene.add_axes`.
        **options: Any other option of `Scene.add`. A line plot instead takes `x` and `y`, which are
            fields or expressions, `component`, `log`, `clim` and `line_width`, and any option of
            Matplotlib's lines, such as `label` or `linestyle`.

    Returns:
        The axes.

    Raises:
        KeyError: `color` is neither a field's name nor a colour's.
        ValueError: An option is out of its range, or the axes already show data in another view.

    Examples:
        >>> import tack.dataset as td
        >>> from matplotlib.figure import Figure
        >>> left, right = Figure().subplots(1, 2)
        >>> td.wavelet().slice_plane((0, 0, 0), (0, 1, 0)).plot(left, color="RTData").get_ylabel()
        'z'
        >>> td.wavelet().probe_line((-9, 0, 0), (9, 0, 0)).plot(right).get_ylabel()
        'RTData'
    """
    from tack.rendering.figures.lines import line_of, plot_line
    from tack.rendering.figures.scales import check_norm, usual_cmap
    from tack.rendering.figures.scenes import plot_stage

    check_camera(camera)
    check_norm(norm, options)
    if (
        camera is None
        and norm is None
        and (line := line_of(data, ax, is_asked=bool({"x", "y"} & options.keys())))
    ):
        return plot_line(line, ax, color=color, title=title, **options)
    check_option_names("plot", options, _option_names(plot))
    scene = scene_to_draw_once(background=background, title=title, axes=axes)
    scene.add(data, color=color, **({} if color is None else {"cmap": usual_cmap()}) | options)
    return plot_stage(stage_of(_framed(scene, data, outline, box)), ax, camera, shadows, norm)


def _framed(scene: Scene, data: AnyDataSet, outline: bool, box: bool) -> Scene:
    if outline:
        scene.add_outline(data)
    return scene.add_axes() if box else scene


def _option_names(shortcut: Callable[..., Any]) -> set[str]:
    return {
        name
        for function in (shortcut, Scene.add)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }

"""A scene in Matplotlib's axes: in data coordinates if it is flat, and else as a picture."""

from __future__ import annotations

from typing import Any

import matplotlib
from matplotlib.axes import Axes

from tack.rendering.camera import Camera
from tack.rendering.colors import WHITE, ink_on
from tack.rendering.figures.image import SceneImage, plane_shown_in
from tack.rendering.figures.keys import add_color_bars, add_legend
from tack.rendering.figures.picture import PicturePanel
from tack.rendering.figures.plane import PlanePanel
from tack.rendering.figures.text import axes_or_current, properties_of
from tack.rendering.planes import ON_A_SHEET, plane_of
from tack.rendering.stage import Stage
from tack.rendering.types import Floats


def plot_stage(stage: Stage, ax: Any, camera: Camera | None, shadows: bool) -> Axes:
    axes = axes_or_current(ax)
    has_color = stage.background[3] and stage.background[:3] != WHITE
    ink = ink_on(stage.background) if has_color else matplotlib.rcParams["text.color"]
    if has_color:
        axes.set(facecolor=stage.background[:3])
    plane = None if camera else _plane_in(axes, stage)
    panel = PicturePanel(stage, axes, camera) if plane is None else PlanePanel(stage, axes, plane)
    image = SceneImage(axes, stage, panel.view_of, panel.extent, shadows)
    if plane is not None:
        image.plane = plane
        _show_all(axes, image)
    axes.set_aspect("equal")
    add_color_bars(axes, image)
    add_legend(axes, stage.legend)
    panel.annotate(ink)
    if stage.title:
        axes.set_title(stage.title, **properties_of(stage.title))
    if stage.comm is not None:
        axes.apply_aspect()
        image.draw_for_good()
    return axes


def _plane_in(ax: Axes, stage: Stage) -> Floats | None:
    """The plane that the axes already show, if the stage lies near it, and else its own."""
    if (shown := plane_shown_in(ax)) is not None:
        lower, upper = stage.data_bounds.extents(shown)
        if (upper - lower)[2] <= ON_A_SHEET * max(upper - lower):
            return shown
    return plane_of(stage.visible, stage.data_bounds)


def _show_all(ax: Axes, image: SceneImage) -> None:
    """The limits take in what the axes had before. Only lines and points get a margin."""
    if all(actor.is_overlay for actor in image.stage.visible):
        image.sticky_edges.x.clear()
        image.sticky_edges.y.clear()
    ax.autoscale_view()

"""A scene in Matplotlib's axes: in data coordinates if it is flat, and else as a picture."""

from __future__ import annotations

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from tack.dataset.arguments.anatomy import check_one_space
from tack.notices import warn
from tack.rendering.actors.actor import OutlineActor
from tack.rendering.camera import Camera
from tack.rendering.colors import WHITE, ink_on
from tack.rendering.figures.image import SceneImage, images_in
from tack.rendering.figures.keys import add_color_bars, add_legend
from tack.rendering.figures.picture import PicturePanel
from tack.rendering.figures.plane import Plane, PlanePanel
from tack.rendering.figures.text import axes_or_current, properties_of
from tack.rendering.planes import ON_A_SHEET, plane_of
from tack.rendering.stage import Stage

_ALIGNED = 0.99
"""The least cosine between the normals of two planes that the same axes can show."""


def plot_stage(
    stage: Stage, ax: Any, camera: Camera | None, shadows: bool, norm: Any = None
) -> Axes:
    axes = axes_or_current(ax)
    stages = [stage, *(image.stage for image in images_in(axes))]
    check_one_space({space for each in stages for actor in each.actors for space in actor.spaces})
    plane = _plane_in(axes, stage, camera)
    if stage.data_bounds.is_empty:
        warn("there is nothing to plot: the data is empty")
    has_color = stage.background[3] and stage.background[:3] != WHITE
    ink = ink_on(stage.background) if has_color else matplotlib.rcParams["text.color"]
    if has_color:
        axes.set(facecolor=stage.background[:3])
    _ink_outlines(stage, axes)
    panel = PicturePanel(stage, axes, camera) if plane is None else PlanePanel(stage, axes, plane)
    image = SceneImage(axes, stage, panel, shadows)
    if plane is not None:
        _show_all(axes, image)
    axes.set_aspect("equal")
    add_color_bars(axes, image, norm)
    add_legend(axes, stage.legend)
    panel.annotate(ink)
    if stage.title:
        axes.set_title(stage.title, **properties_of(stage.title))
    if stage.comm is not None:
        axes.apply_aspect()
        image.draw_for_good()
    return axes


def _plane_in(ax: Axes, stage: Stage, camera: Camera | None) -> Plane | None:
    """The stage's own plane if it has one, or that of the data that the axes already show."""
    bounds, earlier = stage.data_bounds, images_in(ax)
    own = None if camera else plane_of(stage.visible, bounds)
    if not earlier:
        return None if own is None else Plane.near(own, bounds)
    if isinstance(panel := earlier[-1].panel, PlanePanel) and camera is None:
        widths = np.ptp(bounds.extents(panel.plane.axes), axis=0)
        has_area = not all(actor.is_overlay for actor in stage.visible)
        is_across = has_area and own is not None and abs(own[2] @ panel.plane.axes[2]) < _ALIGNED
        shown = max(np.diff(panel.extent)[::2])
        if bounds.is_empty or (widths[2] <= ON_A_SHEET * max(*widths, shown) and not is_across):
            return panel.plane
    raise ValueError(
        "these axes already show data, and only data in the same plane can be drawn over that: "
        "add both to one Scene and plot it, or clear the axes"
    )


def _ink_outlines(stage: Stage, ax: Axes) -> None:
    """An outline's default colour stands out on the axes, which a style may have made dark."""
    *paper, alpha = to_rgba(ax.get_facecolor())
    for actor in stage.visible:
        if isinstance(actor, OutlineActor) and actor.color is None and alpha:
            actor.update(color=ink_on(paper))


def _show_all(ax: Axes, image: SceneImage) -> None:
    """The limits take in what the axes had before. Only lines and points get a margin."""
    if all(actor.is_overlay for actor in image.stage.visible):
        image.sticky_edges.x.clear()
        image.sticky_edges.y.clear()
    ax.autoscale_view()

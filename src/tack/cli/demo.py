"""`tack demo`: a kernel fills a volume, a filter contours it, and the renderer draws that."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

import tack
from tack.cli import options
from tack.cli.messages import Progress
from tack.extras import MissingExtraError, require
from tack.notices import warn

_POINTS = 200
"""Along each side of the volume."""

_GRADIENT = [
    (0.05, 0.03, 0.2),
    (0.45, 0.1, 0.5),
    (0.9, 0.3, 0.35),
    (1.0, 0.7, 0.4),
    (1.0, 1.0, 0.8),
]


@click.command()
@click.option(
    "-o",
    "--output",
    type=options.picture_path,
    default="tack-demo.png",
    show_default=True,
    metavar="OUT.png",
    help="The picture to write.",
)
@options.size_option
@options.device_option
def demo(output: Path, size: tuple[int, int], device: tack.Device) -> None:
    """Draw a gyroid, from data that is made on the spot."""
    import tack.dataset as td
    from tack import rendering

    with tack.device(device), Progress(3) as progress:
        progress.step("Filling the volume")
        volume = td.uniform_grid((_POINTS,) * 3, origin=-1.05, spacing=2.1 / (_POINTS - 1))
        solid, radius = tack.empty(volume.num_points), tack.empty(volume.num_points)
        _gyroid_ball(volume.geometry.values, solid, radius)
        volume.fields["solid"], volume.fields["radius"] = solid, radius
        progress.step("Contouring")
        surface = td.contour(volume, "solid", 0.0)
        progress.step("Drawing")
        picture = rendering.render(
            surface, color="radius", clim=(0.35, 1.05), size=size, shadows=True, **_colors()
        )
        picture.save(output)
    click.echo(
        f"Wrote {click.format_filename(output.absolute())}: "
        f"{surface.num_cells:,} triangles from a volume of {_POINTS}³ points"
    )


def _colors() -> dict[str, Any]:
    """Matplotlib's colour map and a colour bar, or what needs no extra."""
    try:
        require("matplotlib", "vis")
    except MissingExtraError as error:
        warn(f"the picture has no colour bar, since {error}")
        return {"cmap": _GRADIENT, "color_bar": False}
    return {"cmap": "magma"}


@tack.kernel
def _gyroid_ball(points: Any, solid: tack.Array, radius: tack.Array) -> None:
    """`solid` is positive within a thick gyroid sheet, trimmed to a ball with rounded edges."""
    for i in range(len(points)):
        x, y, z = 9 * points[i]
        gyroid = math.sin(x) * math.cos(y) + math.sin(y) * math.cos(z) + math.sin(z) * math.cos(x)
        radius[i] = points[i].norm()
        past_rim = max(radius[i] - 0.96, 0.0)
        solid[i] = 0.038 - math.hypot(gyroid / 13, past_rim)

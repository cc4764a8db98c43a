"""`tack render`: from a file, through filters, to a picture."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import numpy as np

import tack
from tack.cli import options
from tack.cli.filters import FilteringCommand, Step, apply_in_order
from tack.cli.messages import Progress, report_written

if TYPE_CHECKING:
    from tack.dataset import DataSet
    from tack.rendering import Camera


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.option(
    "-o",
    "--output",
    type=options.picture_path,
    required=True,
    metavar="OUT.png",
    help="The picture to write.",
)
@click.option(
    "--color",
    metavar="FIELD|COLOR",
    help="A field, shown with a colour bar, or one colour such as orange or '#ffa500'.",
)
@options.size_option
@click.option(
    "--view",
    type=options.view,
    metavar="AXIS|AZIMUTH,ELEVATION",
    help="Where the camera is: on x, y, z, -x, -y or -z, or at two angles in degrees.",
)
@options.step_option
@options.device_option
def render(
    file: str,
    output: Path,
    steps: Sequence[Step],
    color: str | None,
    size: tuple[int, int],
    view: tuple[float, float] | None,
    step: int,
    device: tack.Device,
) -> None:
    """Draw the data in FILE, after any filters, which apply in the order given.

    \b
    Example:
      tack render head.vti --contour density=500 -o skin.png
    """
    from tack import io, rendering
    from tack.dataset import merge_pieces

    with tack.device(device), Progress(len(steps) + 2) as progress:
        progress.step(f"Reading {Path(file).name}")
        data = apply_in_order(merge_pieces(io.read(file, step=step)), steps, progress)
        progress.step("Drawing")
        camera = _camera(data, view, size) if view else None
        rendering.render(data, color=color, size=size, camera=camera).save(output)
    report_written(output, data)


def _camera(data: DataSet, view: tuple[float, float], size: tuple[int, int]) -> Camera:
    """A camera at these angles, moved back as far as a tall picture needs."""
    from tack.rendering import Camera

    fitted = Camera.fit(data, azimuth=view[0], elevation=view[1])
    away = np.subtract(fitted.position, fitted.look_at) * max(1, size[1] / size[0])
    return Camera(fitted.look_at + away, fitted.look_at, fitted.up, fitted.fov)

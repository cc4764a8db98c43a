"""`tack render`: from a file, through filters, to a picture or an animation."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import tack
from tack.cli import options
from tack.cli.appearance import Appearance, appearance_options
from tack.cli.filters import FilteringCommand, Step, apply_in_order
from tack.cli.messages import Progress, report_written
from tack.cli.ranks import is_first, world
from tack.cli.series import read_step, which_step


@click.command(cls=FilteringCommand, options_metavar="-o OUT [OPTIONS]")
@click.argument("file")
@click.option(
    "-o",
    "--output",
    type=options.animation_path,
    required=True,
    metavar="OUT",
    help="The picture to write: .png or .jpg, or .gif for an animation.",
)
@appearance_options
@options.size_option
@click.option(
    "--view",
    type=options.view,
    metavar="AXIS|AZIMUTH,ELEVATION",
    help="Where the camera is: on x, y, z, -x, -y or -z, or at two angles in degrees.",
)
@click.option("--parallel", is_flag=True, help="Draw with no perspective.")
@click.option("--shadows", is_flag=True, help="Trace shadows and ambient occlusion.")
@click.option(
    "--orbit",
    type=click.IntRange(1, 100_000),
    metavar="FRAMES",
    help="Animate one turn of the camera about z.",
)
@click.option("--all-steps", is_flag=True, help="Animate the file's time steps.")
@click.option(
    "--fps",
    type=click.FloatRange(0.01, 50),
    default=20,
    show_default=True,
    metavar="N",
    help="A GIF's frames in a second.",
)
@options.step_option
@options.device_option
def render(
    file: str,
    output: Path,
    steps: Sequence[Step],
    size: tuple[int, int],
    view: tuple[float, float] | None,
    parallel: bool,
    shadows: bool,
    orbit: int | None,
    all_steps: bool,
    fps: float,
    step: int | None,
    device: tack.Device,
    **appearance_values: Any,
) -> None:
    """Draw the data in FILE, after any filters, which apply in the order given.

    An animation becomes a GIF, or else numbered frames: OUT-0000.png and so on.

    \b
    Examples:
      tack render head.vti --contour density=500 --shadows -o skin.png
      tack render head.vti --volume density --orbit 60 -o head.gif
    """
    from tack import io
    from tack.cli.frames import Frames
    from tack.rendering import save_animation

    is_animated = bool(orbit or all_steps)
    if output.suffix.lower() == ".gif" and not is_animated:
        raise click.UsageError("a GIF is an animation: add --orbit FRAMES or --all-steps")
    if all_steps and step is not None:
        raise click.UsageError("--step and --all-steps exclude each other")
    appearance = Appearance(**appearance_values)
    times = io.times(file) if all_steps else []
    if all_steps and not times:
        raise ValueError(f"{file} has no time steps: leave out --all-steps")
    frames = Frames(size, view, parallel, shadows, orbit, len(times))
    data: Any = None

    def scene_at(number: int | None, limits: dict[str, Any]) -> Any:
        nonlocal data, times
        progress.step(f"Reading {Path(file).name}")
        if number is None:
            whole, times = read_step(file, step)
        else:
            whole = io.read(file, step=number, comm=world())
        try:
            data = apply_in_order(_only_needed(whole, steps, appearance), steps, progress)
            whole = whole if steps else data
            time = None if number is None else times[number]
            return appearance.scene(whole, data, time, limits)
        except KeyError as error:  # Steps need not all have the same fields.
            where = which_step(times, step if number is None else number).replace(", from", ", in")
            raise KeyError(f"{error.args[0]}{where}") from None

    work = frames.num_scenes * (len(steps) + 1) + frames.num_frames
    with tack.device(device), Progress(work) as progress:
        images = frames.images(scene_at, progress)
        if not is_first():
            # It takes part in drawing each frame, and the first rank alone saves and reports.
            deque(images, maxlen=0)
            return
        if is_animated:
            first, *_ = written = save_animation(output, images, fps=fps)
        else:
            next(images).save(output)
    origin = which_step(times, step)
    if all_steps:
        origin = f", from {min(frames.num_frames, len(times)):,} of {len(times):,} steps"
    if is_animated:
        names = f"{first} to {written[-1].name}" if len(written) > 1 else first
        click.echo(f"Wrote {click.format_filename(names)}: {frames.num_frames:,} frames{origin}")
    else:
        report_written(output, data, origin)


def _only_needed(data: Any, steps: Sequence[Step], appearance: Appearance) -> Any:
    """The data without the fields and sets that no option names, which filters would carry.

    If a name is not a field's, all are kept, for the error to list.
    """
    from tack.dataset.pieces.ghosts import as_pieces
    from tack.rendering.color_field import plain_color, with_pieces

    schema, color = as_pieces(data).schema(), appearance.color
    names = {name for step in steps if (name := step.field_among(schema))}
    names |= {color} if color and not plain_color(data, color) else set()
    names |= set() if appearance.volume is None else {appearance.volume or color or ""}
    if not all(name in schema for name in names):
        return data
    kept = [
        piece.with_members(
            {name: piece.fields[name] for name in sorted(names) if name in piece.fields}
        )
        for piece in as_pieces(data)
    ]
    return with_pieces(data, kept)

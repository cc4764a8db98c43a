"""`tack render`: from a file, through filters, to a picture or an animation."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import tack
from tack.cli import options
from tack.cli.appearance import Appearance, Layer
from tack.cli.coloring import Limits, Part, are_scales_given
from tack.cli.fields import names_in, names_of
from tack.cli.filters import Calc, Step, apply_in_order
from tack.cli.looks import appearance_options
from tack.cli.messages import Progress, report_written
from tack.cli.ordered import LayeredCommand
from tack.cli.ranks import is_first
from tack.cli.series import (
    check_choice,
    in_step,
    on_all_ranks,
    open_series,
    read_step,
    span_option,
    sphere_option,
    time_option,
    time_shown,
    which_step,
)


@click.command(cls=LayeredCommand, options_metavar="-o OUT [OPTIONS]")
@click.argument("file")
@click.option(
    "-o",
    "--output",
    type=options.drawing_path,
    required=True,
    metavar="OUT",
    help="What to write: .png or .jpg, a figure as .pdf or .svg, a model as .glb, or .gif or .mp4.",
)
@appearance_options
@options.size_option
@click.option(
    "--view",
    type=options.view,
    metavar="AXIS|AZIMUTH,ELEVATION",
    help="Where the camera is: on x, y, z, -x, -y or -z, or at two angles in degrees.",
)
@click.option(
    "--camera",
    type=options.camera,
    metavar="POSITION:LOOK_AT:UP[:FOV]",
    help="Place the camera exactly, as in 5,0,2:0,0,0:0,0,1.",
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
    type=click.FloatRange(0.01, 1000),
    default=20,
    show_default=True,
    metavar="N",
    help="The frames in a second. A GIF has at most 50.",
)
@options.step_option
@time_option
@span_option
@sphere_option
@options.device_option
def render(
    file: str,
    output: Path,
    layers: Sequence[dict[str, Any]],
    size: tuple[int, int],
    view: tuple[float, float] | None,
    camera: tuple[Any, ...] | None,
    parallel: bool,
    shadows: bool,
    orbit: int | None,
    all_steps: bool,
    fps: float,
    step: int | None,
    time: float | None,
    span: slice | None,
    sphere: bool,
    device: tack.Device,
    **appearance_values: Any,
) -> None:
    """Draw the data in FILE, after any filters, which apply in the order given.

    An animation becomes a GIF or an MP4, or else numbered frames: OUT-0000.png and so on.

    \b
    Examples:
      tack render head.vti --contour density=500 --shadows -o skin.png
      tack render head.vti --volume density --orbit 60 -o head.gif
      tack render flow.vtu --slice z --color p --layer --streamlines U --color U -o flow.png
      tack render flow.vtu --slice z --color p --lic U -o figure.pdf
    """
    from tack.cli.frames import Frames, OutgrownError, Shot
    from tack.rendering import Camera, save_animation
    from tack.rendering.animation import MAX_GIF_FPS
    from tack.rendering.files import FIGURES, MODELS

    check_choice(step, time, all_steps, span)
    all_steps = all_steps or span is not None
    is_animated = bool(orbit or all_steps)
    film = {".gif": "a GIF", ".mp4": "an MP4"}.get(output.suffix.lower())
    if film and not is_animated:
        raise click.UsageError(f"{film} is an animation: add --orbit FRAMES or --all-steps")
    if output.suffix.lower() == ".gif" and fps > MAX_GIF_FPS:
        raise click.UsageError(f"a GIF's --fps is at most {MAX_GIF_FPS}: for more, write an .mp4")
    is_scene = output.suffix.lower() in FIGURES + MODELS
    if is_scene and is_animated:
        raise click.UsageError(f"a {output.suffix} file is no animation: write .gif, .mp4 or .png")
    appearance, stack = Appearance(**appearance_values), layers_of(layers)
    check_one_camera(camera, view, orbit)
    with tack.device(device):
        series = open_series(file, "--all-steps", span, sphere) if all_steps else None
    times = series.times if series else []
    placed = Camera(*camera, parallel=parallel) if camera else None
    frames = Frames(size, view, parallel, shadows, orbit, len(times), placed)
    results: list[Any] = []

    def shot_at(number: int | None, limits: Limits) -> Shot:
        nonlocal results, times, time
        progress.step(f"Reading {Path(file).name}")
        if series is None or number is None:
            whole, times = read_step(file, step, time, sphere)
            time = time_shown(whole, time)
        else:
            whole = on_all_ranks(series, lambda: series.reading_on(number, 1))
        with in_step(times, step if number is None else number, time):
            results, parts = _filtered(whole, stack, progress)
            scene = appearance.scene(
                whole, parts, None if number is None else times[number], limits
            )
        names = names_of(whole) if number == 0 else []
        follows_field = number == 0 and any(s.field_among(names) for x in stack for s in x.steps)
        return Shot(scene, are_scales_given(parts), whole.bounds if follows_field else None)

    def draw(*, may_guess: bool) -> list[Path]:
        images = frames.images(shot_at, progress, may_guess=may_guess)
        if not is_first():
            # It takes part in drawing each frame, and the first rank alone saves and reports.
            deque(images, maxlen=0)
        elif is_animated:
            return save_animation(output, images, fps=fps)
        else:
            next(images).save(output)
        return [output]

    work = frames.num_scenes * (sum(len(layer.steps) for layer in stack) + 1) + frames.num_frames
    with tack.device(device), Progress(work) as progress:
        if is_scene:
            frames.save(shot_at(None, {}).scene, output, progress)
        else:
            try:
                written = draw(may_guess=True)
            except OutgrownError:
                progress.restart()
                written = draw(may_guess=False)
    if not is_first():
        return
    origin = which_step(times, step, time)
    if all_steps:
        origin = f", from {min(frames.num_frames, len(times)):,} of {len(times):,} steps"
    if is_animated:
        names = f"{written[0]} to {written[-1].name}" if len(written) > 1 else written[0]
        click.echo(f"Wrote {click.format_filename(names)}: {frames.num_frames:,} frames{origin}")
    else:
        report_written(output, *results, origin=origin)


def check_one_camera(camera: object, view: object, orbit: object) -> None:
    if camera and (view or orbit):
        raise click.UsageError(f"--camera and {'--view' if view else '--orbit'} exclude each other")


def layers_of(given: Sequence[dict[str, Any]]) -> list[Layer]:
    """A --layer that comes first, or after nothing but --calc, starts the first that is drawn."""
    first, *others = given
    if others and [*first] == ["steps"] and _leading_calcs(first["steps"]) == first["steps"]:
        first = others.pop(0) | {"steps": first["steps"] + given[1]["steps"]}
    return [Layer(**each) for each in (first, *others)]


def _leading_calcs(steps: Sequence[Step]) -> list[Step]:
    return [*itertools.takewhile(lambda step: isinstance(step, Calc), steps)]


def _filtered(whole: Any, layers: list[Layer], progress: Progress) -> tuple[list[Any], list[Part]]:
    """Each layer's result, and all that is drawn. Later layers keep a --calc of unfiltered data."""
    results, parts = [], list[Part]()
    for layer in layers:
        calcs = _leading_calcs(layer.steps)
        whole, steps = apply_in_order(whole, calcs, progress), layer.steps[len(calcs) :]
        layer = layer.colored_for(whole)
        results.append(apply_in_order(only_needed(whole, steps, layer), steps, progress))
        parts += layer.parts(whole if steps else results[-1], results[-1])
    return results, parts


def only_needed(data: Any, steps: Sequence[Step], layer: Layer) -> Any:
    """The data without the fields and sets that no option names, which filters would carry.

    If a name is not a field's, all are kept, for the error to list.
    """
    from tack.dataset.pieces.ghosts import as_pieces
    from tack.rendering.color_field import plain_color, with_pieces

    schema, color = as_pieces(data).schema(), layer.color
    texts = {text for step in steps if (text := step.field_among(schema))}
    texts |= {color} if color and not plain_color(data, color) else set()
    texts |= set(filter(None, (layer.lic, layer.contour_field)))
    texts |= set() if layer.volume is None else {layer.volume or color or ""}
    made = [step.new_name for step in steps if isinstance(step, Calc)]
    names = {name for text in texts for name in names_in(text, [*schema.fields, *made])}
    if not all(name in schema or name in made for name in names):
        return data
    names = set(map(schema.owner, names))
    kept = [
        piece.with_members(
            {name: piece.fields[name] for name in sorted(names) if name in piece.fields}
        )
        for piece in as_pieces(data)
    ]
    return with_pieces(data, kept)

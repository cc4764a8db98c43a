"""The options that say how `tack render` shows the data, and the scene that they describe."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from tack.cli import options
from tack.notices import warn

if TYPE_CHECKING:
    from tack.rendering import Scene


def _limits(text: str) -> tuple[float, float]:
    low, high = options.split_range(text, "LOW:HIGH, such as 0:2.5")
    if options.number(low) > options.number(high):
        raise ValueError(f"the lower limit comes first, as in {high}:{low}")
    return options.number(low), options.number(high)


def _color_map(text: str) -> str:
    from tack.rendering.colors import parse_color_map

    parse_color_map(text)
    return text


def _background(text: str) -> str | None:
    from tack.rendering.colors import parse_color

    if text.lower() == "none":
        return None
    parse_color("it", text, "none, or ")
    return text


def _pixels(text: str) -> float:
    from tack.rendering.options import PIXEL_WIDTHS, within

    return within("it", options.number(text), *PIXEL_WIDTHS)


def _opacities(text: str) -> tuple[float, ...]:
    numbers = tuple(map(options.number, text.split(",")))
    if not all(0 <= number <= 1 for number in numbers):
        raise ValueError(f"an opacity is from 0 to 1, unlike {text!r}")
    return numbers


def _component(text: str) -> int:
    if text.lower() in ("x", "y", "z"):
        return "xyz".index(text.lower())
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not x, y, z or a number from 0")
    return int(text)


_OPTIONS = (
    click.option(
        "--color",
        metavar="FIELD|COLOR",
        help="A field, shown with a colour bar, or one colour such as orange or '#ffa500'.",
    ),
    click.option(
        "--volume",
        is_flag=False,
        flag_value="",
        metavar="[FIELD]",
        help="Show a field as a translucent volume: by default that of --color, or the only one.",
    ),
    click.option(
        "--cmap", type=_color_map, metavar="NAME", help="A matplotlib colour map, if not viridis."
    ),
    click.option("--clim", type=_limits, metavar="LOW:HIGH", help="The colour map's limits."),
    click.option("--log", is_flag=True, help="Use a logarithmic scale."),
    click.option(
        "--component", type=_component, metavar="x|y|z|N", help="Show this, not the magnitude."
    ),
    click.option("--rgb", is_flag=True, help="Take the field's components as red, green and blue."),
    click.option(
        "--opacity",
        type=_opacities,
        metavar="A[,B...]",
        help="From 0 to 1. A volume takes several, which are spread over its colour map.",
    ),
    click.option("--edges", is_flag=True, help="Draw the cells' edges."),
    click.option(
        "--line-width", type=_pixels, metavar="PIXELS", help="The width of lines and edges."
    ),
    click.option("--point-size", type=_pixels, metavar="PIXELS", help="The diameter of points."),
    click.option("--outline", is_flag=True, help="Draw the box around the file's data."),
    click.option("--axes", is_flag=True, help="Mark the directions of x, y and z."),
    click.option("--title", default="", metavar="TEXT", help="Write this above the data."),
    click.option(
        "--background",
        type=_background,
        default="white",
        metavar="COLOR",
        help="A colour, or none for a transparent background.",
    ),
)


def appearance_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


@dataclass
class Appearance:
    """The values of those options. Making one checks that they go together."""

    color: str | None
    volume: str | None
    cmap: str | None
    clim: tuple[float, float] | None
    log: bool
    component: int | None
    rgb: bool
    opacity: tuple[float, ...] | None
    edges: bool
    line_width: float | None
    point_size: float | None
    outline: bool
    axes: bool
    title: str
    background: str | None

    def __post_init__(self) -> None:
        if self.volume is not None:
            if self.rgb:
                raise click.UsageError("--rgb is for surfaces, and not for a --volume")
            return
        if self.opacity and len(self.opacity) > 1:
            raise click.UsageError("only a --volume takes several numbers as its --opacity")
        given = {
            "--cmap": self.cmap,
            "--clim": self.clim,
            "--log": self.log,
            "--component": self.component is not None,
            "--rgb": self.rgb,
        }
        if self.color is None and (option := next(filter(given.get, given), None)):
            raise click.UsageError(f"{option} needs a field: add --color FIELD or --volume FIELD")

    def scene(self, whole: Any, filtered: Any, time: float | None, limits: dict[str, Any]) -> Scene:
        """The scene of a file's data and of what the filters made of it.

        A volume is what the filters left, if that is solid. Otherwise it is the whole data, with
        what they left inside it.

        Args:
            time: What to add to the title, if anything.
            limits: Fields' colour limits by their names, for when the options give none.
        """
        from tack.dataset.pieces.wrapper import map_all_pieces
        from tack.rendering import Scene

        stamp = "" if time is None else f"t = {time:.6g}"
        title = ", ".join(filter(None, (self.title, stamp)))
        scene = Scene(background=self.background, title=title, axes=self.axes)
        is_solid = 3 in map_all_pieces(lambda piece: piece.topology.dimension, filtered)
        is_volume = self.volume is not None and (is_solid or filtered is whole)
        if self.volume is not None:
            field = self.volume or _usual_field(whole, self.color)
            data, opacity = filtered if is_volume else whole, self.opacity
            scene.add_volume(data, field, opacity=opacity, **self._scale(field, limits))
        if is_volume and (self.edges or self.color not in (None, field)):
            warn("--color and --edges are for surfaces, and the picture has only a volume")
        if not is_volume:
            scene.add(
                filtered,
                color=self.color,
                rgb=self.rgb,
                opacity=self.opacity[0] if self.opacity and self.volume is None else 1.0,
                edges=self.edges,
                line_width=self.line_width,
                point_size=self.point_size,
                **self._scale(self.color, limits),
            )
        return scene.add_outline(whole) if self.outline else scene

    def _scale(self, field: str | None, limits: dict[str, Any]) -> dict[str, Any]:
        if field is None:
            return {}
        cmap, clim = self.cmap or "viridis", self.clim or limits.get(field)
        return {"cmap": cmap, "clim": clim, "log": self.log, "component": self.component}


def _usual_field(data: Any, color: str | None) -> str:
    from tack.rendering.color_field import field_names

    names = field_names(data)
    if color and color in names:
        return color
    if len(names) != 1:
        raise ValueError(
            f"--volume needs a field's name: the fields are {', '.join(map(repr, names)) or 'none'}"
        )
    return names[0]

"""The options that say how `tack render` shows the data, and the scene that they describe."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from tack.cli import options
from tack.cli.coloring import Limits, Part, scale_options
from tack.cli.fields import names_of
from tack.cli.filters import Step
from tack.cli.ordered import OrderedOption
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


_layer_option = functools.partial(click.option, cls=OrderedOption)

_OPTIONS = (
    _layer_option(
        "--color",
        metavar="FIELD|COLOR",
        help="A field or an expression, with a colour bar, or a colour: orange or '#ffa500'.",
    ),
    _layer_option(
        "--volume",
        is_flag=False,
        flag_value="",
        metavar="[FIELD]",
        help="Show a field as a translucent volume: by default that of --color, or the only one.",
    ),
    _layer_option(
        "--mode",
        type=click.Choice(["composite", "maximum", "integral"]),
        help="What a volume's rays show: its light, or the field's maximum or integral.",
    ),
    _layer_option("--shade", is_switch=True, help="Light a volume by its gradient."),
    _layer_option(
        "--cmap", type=_color_map, metavar="NAME", help="A matplotlib colour map, if not viridis."
    ),
    _layer_option("--clim", type=_limits, metavar="LOW:HIGH", help="The colour map's limits."),
    _layer_option("--log", is_switch=True, help="Use a logarithmic scale."),
    _layer_option(
        "--component", type=_component, metavar="x|y|z|N", help="Show this, not the magnitude."
    ),
    _layer_option(
        "--rgb", is_switch=True, help="Take the field's components as red, green and blue."
    ),
    _layer_option(
        "--opacity",
        type=_opacities,
        metavar="A[,B...]",
        help="From 0 to 1. A volume takes several, which are spread over its colour map.",
    ),
    _layer_option("--edges", is_switch=True, help="Draw the cells' edges."),
    _layer_option(
        "--line-width", type=_pixels, metavar="PIXELS", help="The width of lines and edges."
    ),
    _layer_option("--point-size", type=_pixels, metavar="PIXELS", help="The diameter of points."),
    _layer_option(
        "--layer",
        is_switch=True,
        help="Start another layer from the file's data, with its own filters and colouring.",
    ),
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
class Layer:
    """A layer's filters and looks. Making one checks that its options go together."""

    steps: Sequence[Step]
    color: str | None = None
    volume: str | None = None
    mode: str = "composite"
    shade: bool = False
    cmap: str | None = None
    clim: tuple[float, float] | None = None
    log: bool = False
    component: int | None = None
    rgb: bool = False
    opacity: tuple[float, ...] | None = None
    edges: bool = False
    line_width: float | None = None
    point_size: float | None = None

    def __post_init__(self) -> None:
        if self.volume is not None:
            if self.rgb:
                raise click.UsageError("--rgb is for surfaces, and not for a --volume")
            if self.shade and self.mode != "composite":
                raise click.UsageError(f"--shade does not go with --mode {self.mode}")
            return
        if self.shade or self.mode != "composite":
            raise click.UsageError(f"{'--shade' if self.shade else '--mode'} needs a --volume")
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

    def parts(self, whole: Any, filtered: Any) -> Iterator[Part]:
        """What it draws of a file's data and of what the filters made of that.

        A volume is what the filters left, if that is solid. Otherwise it is the whole data, with
        what they left inside it.
        """
        from tack.dataset.pieces.wrapper import map_all_pieces
        from tack.rendering.color_field import plain_color

        if self.volume is not None:
            is_solid = 3 in map_all_pieces(lambda piece: piece.topology.dimension, filtered)
            is_alone = is_solid or filtered is whole
            field = self.volume or _usual_field(whole, self.color)
            yield Part(self, filtered if is_alone else whole, field, is_volume=True)
            if is_alone:
                if self.edges or self.color not in (None, field):
                    warn("--color and --edges are for surfaces, and the picture has only a volume")
                return
        is_mapped = self.color is not None and not (self.rgb or plain_color(filtered, self.color))
        yield Part(self, filtered, self.color if is_mapped else None, is_volume=False)


@dataclass
class Appearance:
    """The options that are for the whole picture."""

    outline: bool
    axes: bool
    title: str
    background: str | None

    def scene(self, whole: Any, parts: Sequence[Part], time: float | None, limits: Limits) -> Scene:
        """The scene of the layers' parts.

        Args:
            whole: The file's data.
            time: What to add to the title, if anything.
            limits: The colour limits of all time steps, for when the options give none.
        """
        from tack.rendering import Scene

        stamp = "" if time is None else f"t = {time:.6g}"
        title = ", ".join(filter(None, (self.title, stamp)))
        scene = Scene(background=self.background, title=title, axes=self.axes)
        for part, scale in zip(parts, scale_options(parts, limits), strict=True):
            layer = part.layer
            if part.is_volume:
                scale |= {"opacity": layer.opacity, "mode": layer.mode, "shade": layer.shade}
                scene.add_volume(part.data, str(part.field), **scale)
                continue
            scene.add(
                part.data,
                color=layer.color,
                rgb=layer.rgb,
                opacity=layer.opacity[0] if layer.opacity and layer.volume is None else 1.0,
                edges=layer.edges,
                line_width=layer.line_width,
                point_size=layer.point_size,
                **({} if layer.color is None else scale),
            )
        return scene.add_outline(whole) if self.outline else scene


def _usual_field(data: Any, color: str | None) -> str:
    names = names_of(data)
    if color and color in names:
        return color
    if len(names) != 1:
        raise ValueError(
            f"--volume needs a field's name: the fields are {', '.join(map(repr, names)) or 'none'}"
        )
    return names[0]

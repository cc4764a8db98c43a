"""The options that say how `tack render` shows the data, and the parsers of their values."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from tack.cli import options
from tack.cli.ordered import OrderedOption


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


def _color(text: str) -> str:
    from tack.rendering.colors import parse_color

    parse_color("it", text)
    return text


def _number_format(text: str) -> str:
    from tack.rendering.annotations.entries import NumberFormat

    NumberFormat.parse("it", text)
    return text


def _levels(text: str) -> bool | int | tuple[float, ...]:
    """Levels as --contour has them, or `round`."""
    word, colon, count = text.partition(":")
    if not (colon and word.strip() == "count"):
        return text == "round" or tuple(map(options.number, text.split(",")))
    if not isinstance(number := options.number(count), int) or not 0 < number <= 1000:
        raise ValueError(f"{count!r} is not a count from 1 to 1,000")
    return number


def _label(text: str) -> tuple[options.Point, str]:
    place, sign, words = text.partition("=")
    if not sign:
        raise ValueError(f"{text!r} is not X,Y,Z=TEXT, such as 0,0.5,1=inlet")
    return options.point(place), words


def _titles(text: str) -> tuple[str, ...]:
    if text.count(",") != 2:
        raise ValueError(f"{text!r} is not three titles, such as 'x (m),y (m),z (m)'")
    return tuple(title.strip() for title in text.split(","))


_layer_option = functools.partial(click.option, cls=OrderedOption)

_OPTIONS = (
    _layer_option(
        "--color",
        metavar="FIELD|COLOR",
        help="A field or an expression, with a colour bar, or a colour: orange or '#ffa500'. "
        "By default the only field, and with none a plain colour.",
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
        "--bands", type=click.IntRange(1, 256), metavar="N", help="Use so many discrete colours."
    ),
    _layer_option(
        "--center", type=options.number, metavar="VALUE", help="Give this the middle colour."
    ),
    _layer_option("--bar-title", metavar="TEXT", help="The colour bar's title."),
    _layer_option(
        "--bar-location",
        type=click.Choice(["right", "left", "top", "bottom", "none"]),
        help="The colour bar's side.",
    ),
    _layer_option(
        "--bar-format", type=_number_format, metavar="FORMAT", help="Its numbers' format, as .2f."
    ),
    _layer_option("--legend", metavar="TEXT", help="Name the layer's one colour in a legend."),
    _layer_option(
        "--contour-lines",
        type=_levels,
        is_flag=False,
        flag_value="round",
        metavar="[LEVEL,...|count:N]",
        help="Draw contour lines over the surface: by default at round values.",
    ),
    _layer_option("--contour-field", metavar="FIELD", help="Their field, if not that of --color."),
    _layer_option("--contour-color", type=_color, metavar="COLOR", help="Their colour."),
    _layer_option("--lic", metavar="FIELD", help="Show a vector field's direction as streaks."),
    _layer_option(
        "--opacity",
        type=_opacities,
        metavar="A[,B...]",
        help="From 0 to 1. A volume takes several, which are spread over its colour map.",
    ),
    _layer_option(
        "--hide", "hidden_blocks", metavar="BLOCK", help="Leave a block out. May be repeated."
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
    click.option(
        "--box",
        type=_titles,
        is_flag=False,
        flag_value="x,y,z",
        metavar="[X,Y,Z]",
        help="Draw a box with ticks, and with these titles.",
    ),
    click.option(
        "--label",
        "labels",
        type=_label,
        multiple=True,
        metavar="X,Y,Z=TEXT",
        help="Write text at a place. May be repeated.",
    ),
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

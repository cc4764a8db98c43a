"""The options that say how `tack render` shows the data, and the scene that they describe."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from tack.cli import options

if TYPE_CHECKING:
    from tack.rendering import Scene


def _limits(text: str) -> tuple[float, ...]:
    if text.count(":") != 1:
        raise ValueError(f"{text!r} is not LOW:HIGH, such as 0:2.5")
    return tuple(map(options.number, text.split(":")))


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
    click.option("--cmap", default="viridis", metavar="NAME", help="A matplotlib colour map."),
    click.option("--clim", type=_limits, metavar="LOW:HIGH", help="The colour map's limits."),
    click.option("--log", is_flag=True, help="Use a logarithmic scale."),
    click.option(
        "--component", type=_component, metavar="x|y|z|N", help="Show this, not the magnitude."
    ),
    click.option(
        "--opacity",
        type=_opacities,
        metavar="A[,B...]",
        help="From 0 to 1. A volume takes several, which are spread over its colour map.",
    ),
    click.option("--edges", is_flag=True, help="Draw the cells' edges."),
    click.option("--line-width", type=options.number, metavar="PIXELS", help="Of lines and edges."),
    click.option("--point-size", type=options.number, metavar="PIXELS", help="Of points' spheres."),
    click.option("--outline", is_flag=True, help="Draw the box around the file's data."),
    click.option("--axes", is_flag=True, help="Mark the directions of x, y and z."),
    click.option("--title", default="", metavar="TEXT", help="Write this above the data."),
    click.option(
        "--background", default="white", metavar="COLOR", help="Or none, for a clear one."
    ),
)


def appearance_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS), command)


@dataclass
class Appearance:
    color: str | None
    volume: str | None
    cmap: str
    clim: tuple[float, float] | None
    log: bool
    component: int | None
    opacity: tuple[float, ...] | None
    edges: bool
    line_width: float | None
    point_size: float | None
    outline: bool
    axes: bool
    title: str
    background: str

    def scene(self, whole: Any, filtered: Any, time: float | None, limits: dict[str, Any]) -> Scene:
        """`limits` has a field's, by its name, for when the options give none.

        A volume is what the filters left, if that is solid. Otherwise it is the whole data, with
        what they left inside it.
        """
        from tack.dataset.pieces.wrapper import of_all
        from tack.rendering import Scene

        stamp = "" if time is None else f"t = {time:.6g}"
        scene = Scene(
            background=None if self.background.lower() == "none" else self.background,
            title=", ".join(filter(None, (self.title, stamp))),
            axes=self.axes,
        )
        is_solid = 3 in of_all(lambda piece: piece.topology.dimension, filtered)
        is_volume = self.volume is not None and (is_solid or filtered is whole)
        if self.volume is not None:
            field = self.volume or _usual_field(whole, self.color)
            data, opacity = filtered if is_volume else whole, self.opacity
            scene.add_volume(data, field, opacity=opacity, **self._scale(field, limits))
        if not is_volume:
            scene.add(
                filtered,
                color=self.color,
                opacity=self._surface_opacity(),
                edges=self.edges,
                line_width=self.line_width,
                point_size=self.point_size,
                **self._scale(self.color, limits),
            )
        return scene.add_outline(whole) if self.outline else scene

    def _scale(self, field: str | None, limits: dict[str, Any]) -> dict[str, Any]:
        clim = self.clim or limits.get(field or "")
        return {"cmap": self.cmap, "clim": clim, "log": self.log, "component": self.component}

    def _surface_opacity(self) -> float:
        if self.volume is not None or self.opacity is None:
            return 1.0
        if len(self.opacity) > 1:
            raise click.UsageError("only a --volume takes several numbers as its --opacity")
        return self.opacity[0]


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

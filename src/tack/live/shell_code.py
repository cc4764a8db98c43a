"""Prints a view as a `tack render` command."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import tack.dataset as td
from tack.dataset.subdivision.linearize import has_higher_order
from tack.live.content import Content
from tack.live.plan import Plan, literal
from tack.rendering import Camera
from tack.rendering.camera import is_orbiting

_SAME_IN_THE_SHELL = {
    *("color", "cmap", "clim", "log", "component", "rgb", "bands", "center", "bar_location"),
    *("bar_format", "opacity", "edges", "lic", "line_width", "point_size", "field", "mode"),
    *("shade", "title", "axes", "background"),
}
_TEXTS = "color", "cmap", "lic", "field", "background"
_SCALE = {
    "cmap",
    "clim",
    "log",
    "component",
    "rgb",
    "bands",
    "center",
    "bar_location",
    "bar_format",
}


def shell_code(
    arguments: Sequence[str], camera: Camera, size: tuple[int, int], shadows: bool
) -> str:
    """A command for a POSIX shell that draws into view.png, or nothing if no command can."""
    if not arguments or is_orbiting(camera):
        return ""
    vectors = (",".join(map(repr, each)) for each in (camera.position, camera.look_at, camera.up))
    lens = [repr(camera.fov)] * (camera.fov != 30)
    ending = flags({"camera": ":".join([*vectors, *lens]), "parallel": camera.parallel})
    words = [*arguments, *ending, *flags({"shadows": shadows, "size": "{}x{}".format(*size)})]
    lines = ["tack render"]
    for word in [*map(_quoted, words), "-o view.png"]:
        if len(lines[-1]) + len(word) > 84 and lines[-1] != "tack render":
            lines.append(" ")
        lines[-1] += f" {word}"
    return " \\\n".join(lines) + "\n"


def flags(options: Mapping[str, Any]) -> Iterator[str]:
    """The options that are set. A value is joined to its flag, so it may start with a dash."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, list | tuple | np.ndarray):
            yield f"{flag}=" + (":" if name == "clim" else ",").join(map(str, value))
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def arguments_for_saved_data(content: Content, plan: Plan) -> tuple[list[str], str]:
    """The arguments that draw a dataset of a Python program once it is saved, and a remark."""
    none: tuple[list[str], str] = [], "No command draws this picture, since it needs Python."
    if len(content.layers) != 1 or not plan.results:
        return none
    (layer,), (call, *marks) = content.layers, plan.calls
    data, options = layer.source.data, {**call.options, **plan.options}
    if layer.actor or not isinstance(data, td.DataSet) or has_higher_order(data):
        return none
    if options.get("background", "") is None:
        options["background"] = "none"
    is_volume = call.method == "add_volume"
    if not (
        options.keys() <= _SAME_IN_THE_SHELL
        and all(map(literal, options.values()))
        and all(isinstance(options.get(name, ""), str) for name in _TEXTS)
        and options.get("edges", True) is True
        and (not is_volume or plan.results[0].data.topology.dimension == 3)
    ):
        return none
    if is_volume:
        options["volume"] = options.pop("field")
    elif "color" not in options:
        options = {name: value for name, value in options.items() if name not in _SCALE}
    options |= {"outline" if mark.method == "add_outline" else "box": True for mark in marks}
    steps, variable = [step.flag() for step in layer.steps], layer.source.code or "data"
    remark = f"First save the data in Python: {variable}.save('data.vtkhdf')"
    return ["data.vtkhdf", *steps, *flags(options)], remark


def _quoted(word: str) -> str:
    """Control characters are escaped, since a terminal would obey them when they are pasted."""
    if word.isprintable():
        return shlex.quote(word)
    raw = word.encode(errors="surrogateescape")
    escaped = (chr(b) if 32 <= b < 127 and b not in b"'\\!" else f"\\x{b:02x}" for b in raw)
    return f"$'{''.join(escaped)}'"

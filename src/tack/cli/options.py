"""Options that commands share. Each is checked before any work starts.

A parser raises `ValueError` with what it expected, and click adds the option's name.
"""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import Any

import click

from tack.paths import user_path
from tack.runtime import devices

Point = tuple[float, ...]

_AXES = {
    "x": (0, 0),
    "-x": (180, 0),
    "y": (90, 0),
    "-y": (-90, 0),
    "z": (-90, 90),
    "-z": (-90, -90),
}
"""The azimuth and elevation of a camera on each half of each axis."""


def picture_path(text: str) -> Path:
    from tack.rendering.files import suffix_of

    suffix_of(path := _output_path(text))
    return path


def drawing_path(text: str) -> Path:
    from tack.rendering.animation import SUFFIXES
    from tack.rendering.files import FIGURES, MODELS, suffix_of

    suffix_of(path := _output_path(text), (*SUFFIXES, *FIGURES, *MODELS))
    return path


def dataset_path(text: str) -> Path:
    from tack.io.writing.savers import check_suffix

    check_suffix(path := _output_path(text))
    return path


def table_path(text: str) -> Path:
    if (path := _output_path(text)).suffix.lower() != ".csv":
        raise ValueError(f"a table's name must end in .csv, unlike {text}")
    return path


def _output_path(text: str) -> Path:
    path = user_path(text)
    folder = path.resolve().parent
    if path.is_dir():
        raise ValueError(f"{text} is a folder")
    if not folder.is_dir():
        raise ValueError(f"there is no folder {folder}")
    for place in (folder, path):
        if place.exists() and not os.access(place, os.W_OK):
            raise ValueError(f"you may not write to {place}")
    return path


def number(text: str) -> float:
    """A finite number. A whole one stays an integer, which 64-bit fields can tell apart."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a number such as 127.5 or -1e-3")
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else value


def point(text: str) -> Point:
    """Three coordinates, of which the last may be left out for 0."""
    if text.count(",") not in (1, 2):
        raise ValueError(f"{text!r} is not a point, such as 0,0.5,1")
    return (*map(number, text.split(",")), 0)[:3]


def split_range(text: str, form: str) -> tuple[str, str]:
    """The two sides of a colon, or else of a comma. `form` is what to ask for if there are not."""
    low, *rest = text.split(":" if ":" in text else ",")
    if len(rest) != 1:
        raise ValueError(f"{text!r} is not {form}")
    return low, rest[0]


def size(text: str) -> tuple[int, int]:
    from tack.rendering.options import LARGEST_SIDE

    match = re.fullmatch(r"\s*(\d+)\s*[xX×,]\s*(\d+)\s*", text)
    if not match or not all(1 <= int(side) <= LARGEST_SIDE for side in match.groups()):
        raise ValueError(
            f"{text!r} is not WIDTHxHEIGHT, such as 1920x1080, with each from 1 to {LARGEST_SIDE}"
        )
    return int(match[1]), int(match[2])


def view(text: str) -> tuple[float, float]:
    if axis := _AXES.get(text.lower().removeprefix("+")):
        return axis
    if text.count(",") != 1:
        raise ValueError(
            f"{text!r} is neither AZIMUTH,ELEVATION, such as 30,20, nor one of {', '.join(_AXES)}"
        )
    azimuth, elevation = map(number, text.split(","))
    return azimuth, elevation


def camera(text: str) -> tuple[Any, ...]:
    """The arguments of a `Camera`."""
    from tack.rendering import Camera

    parts = text.split(":")
    if len(parts) not in (3, 4):
        raise ValueError(f"{text!r} is not POSITION:LOOK_AT:UP, such as 5,0,2:0,0,0:0,0,1")
    arguments: tuple[Any, ...] = (*map(point, parts[:3]), *map(number, parts[3:]))
    Camera(*arguments)
    return arguments


size_option = click.option(
    "--size",
    type=size,
    default="1024x768",
    show_default=True,
    metavar="WIDTHxHEIGHT",
    help="The picture's size in pixels.",
)

step_option = click.option(
    "--step",
    type=int,
    metavar="N",
    help="Which time step to read, from 0. The last is -1.",
)

device_option = click.option(
    "--device",
    type=devices.parse,
    default="cpu",
    show_default=True,
    metavar="NAME",
    help="Where to compute: one that `tack devices` lists.",
)

"""The filters that a command can apply. An option's text becomes a `Step`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from tack.cli.messages import Progress
from tack.cli.options import number, split_range

if TYPE_CHECKING:
    from tack.dataset.model.collective import AnyDataSet

_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}
_PLANES = "a plane, such as z, z=0.5, or a point and a normal as 0,0,1:1,1,0"


@dataclass(frozen=True)
class Step:
    """A filter with its arguments. A subclass's name and docstring are its option's.

    Attributes:
        text: The option's value, as it was typed.
        name: The name of a field or an axis, with any leading minus, or empty for another plane.
    """

    text: str
    name: str
    numbers: tuple[Any, ...]

    def __str__(self) -> str:
        return f"--{type(self).__name__.lower()} {self.text}"

    def apply(self, data: AnyDataSet) -> Any:
        raise NotImplementedError

    def field_among(self, fields: Container[str]) -> str:
        """The name of the field that it uses, if any."""
        return self.name

    def why_empty(self, data: AnyDataSet) -> str:
        if self.name.removeprefix("-") in _fields_of(data):
            return f"{self} leaves nothing: {_range_of(data, self.name.removeprefix('-'))}"
        sides = (
            f"{axis} {low:g} to {high:g}"
            for axis, (low, high) in zip("xyz", data.bounds.T, strict=True)
        )
        return f"{self} leaves nothing: the data spans {', '.join(sides)}"


class Contour(Step):
    """Take the surface on which a field, or a vector's magnitude, has this value."""

    FORM = "NAME=LEVEL"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, level = _split(text, "NAME=LEVEL, such as density=0.5")
        return cls(text, name, (number(level),))

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset.filters.contour import contour_at

        field = _scalar(data, self.name)
        return contour_at(data, field, [*self.numbers], _called(self.name, field))

    def why_empty(self, data: AnyDataSet) -> str:
        return ""  # The filter itself has warned.


class Slice(Step):
    """Take a cross-section: z through the middle, z=0.5, or a point and a normal as 0,0,1:1,1,0."""

    FORM = "PLANE"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, numbers = _plane_or_level(text, _PLANES)
        if name and name.lower().removeprefix("-") not in _AXES:
            raise ValueError(f"{text!r} is not {_PLANES}")
        return cls(text, name, numbers)

    def field_among(self, fields: Container[str]) -> str:
        return ""

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset import slice

        return slice(data, _plane(self, data))


class Clip(Step):
    """Keep what is beyond a plane, or where a field reaches LEVEL. A leading - keeps the rest."""

    FORM = "PLANE|NAME=LEVEL"

    @classmethod
    def parse(cls, text: str) -> Step:
        return cls(text, *_plane_or_level(text, f"NAME=LEVEL or {_PLANES}"))

    def field_among(self, fields: Container[str]) -> str:
        name = self.name if self.name in fields else self.name.removeprefix("-")
        is_field = name in fields and len(self.numbers) == 1
        return name if is_field or name.lower() not in _AXES else ""

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset import clip

        if name := self.field_among(_fields_of(data)):
            return clip(data, _scalar(data, name), self.numbers[0], inside=name != self.name)
        return clip(data, _plane(self, data))


class Threshold(Step):
    """Keep the cells in which a field is within these limits. Either may be left out."""

    FORM = "NAME=LOW:HIGH"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, limits = _split(text, "NAME=LOW:HIGH, such as density=0.5:2")
        low, high = split_range(limits, f"two limits, as in {name}=0.5:2 or {name}=0.5:")
        lower = number(low) if low.strip() else -math.inf
        upper = number(high) if high.strip() else math.inf
        if lower > upper:
            raise ValueError(f"the lower limit comes first, as in {name}={high}:{low}")
        return cls(text, name, (lower, upper))

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset import threshold

        return threshold(data, _scalar(data, self.name), *self.numbers)


class Streamlines(Step):
    """Follow a vector field both ways, from 100 or COUNT seeds where it flows, or from a point."""

    FORM = "NAME[=COUNT|=X,Y,Z]"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, seeds = _split(text, cls.FORM) if "=" in text else (text.strip(), "100")
        numbers = tuple(map(number, seeds.split(",")))
        is_count = len(numbers) == 1 and isinstance(numbers[0], int) and 0 < numbers[0] <= 10**6
        if not (is_count or len(numbers) == 3):
            raise ValueError(f"{seeds!r} is neither a count from 1 to a million nor a point X,Y,Z")
        return cls(text, name, numbers)

    def apply(self, data: AnyDataSet) -> Any:
        import tack.dataset as td

        is_point = len(self.numbers) == 3
        seeds = [self.numbers] if is_point else td.seeds_in_flow(data, self.name, *self.numbers)
        reach = 5 * float(np.nan_to_num(np.linalg.norm(np.ptp(data.bounds, axis=0)))) or None
        lines = td.streamlines(data, self.name, seeds, direction="both", max_length=reach)
        # A seed that did not move gives a line of no length.
        return td.threshold(lines, td.cell_geometry(lines).measure, float(np.finfo("f4").tiny))

    def why_empty(self, data: AnyDataSet) -> str:
        return f"{self} gives no line, since the seeds are outside the mesh or nothing flows there"


class FilteringCommand(click.Command):
    """A command with an option for each filter. Its function gets `steps`, in the order given."""

    _KINDS: Any = (Contour, Slice, Clip, Threshold, Streamlines)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._filters = [
            click.Option(
                [f"--{kind.__name__.lower()}"],
                type=kind.parse,
                multiple=True,
                metavar=kind.FORM,
                help=kind.__doc__,
            )
            for kind in self._KINDS
        ]
        self.params += self._filters

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        given = {option: iter(ctx.params.pop(str(option.name))) for option in self._filters}
        ctx.params["steps"] = [next(given[option]) for option in order if option in given]
        return rest


def apply_in_order(data: AnyDataSet, steps: Sequence[Step], progress: Progress) -> Any:
    previous = ""
    for step in steps:
        progress.step(f"Applying {step}")
        try:
            result: AnyDataSet = step.apply(data)
        except ValueError as error:
            raise ValueError(f"cannot apply {step}{previous}: {error}") from error
        if data.num_cells and not result.num_cells and (reason := step.why_empty(data)):
            warnings.warn(reason, stacklevel=1)
        data, previous = result, f" to the result of {step}"
    return data


def _fields_of(data: AnyDataSet) -> list[str]:
    """The fields' names, which are the same on every rank, whichever pieces it has."""
    from tack.dataset.pieces.ghosts import as_pieces

    return as_pieces(data).schema().fields


def _scalar(data: AnyDataSet, name: str) -> Any:
    """A field's name, or its magnitude if it has several components, as with --color."""
    from tack.dataset import magnitude
    from tack.dataset.pieces.ghosts import as_pieces

    schema = as_pieces(data).schema()
    return magnitude(data, name) if name in schema and schema.form(name).dtype.shape else name


def _split(text: str, form: str) -> tuple[str, str]:
    name, _, rest = text.rpartition("=")
    if not name:
        raise ValueError(f"{text!r} is not {form}")
    return name.strip(), rest


def _plane_or_level(text: str, form: str) -> tuple[str, tuple[Any, ...]]:
    """A step's name and numbers, from `z`, `NAME=LEVEL` or `POINT:NORMAL`."""
    if text.strip().lower().removeprefix("-") in _AXES:
        return text.strip(), ()
    if "=" not in text and [side.count(",") for side in text.split(":")] == [2, 2]:
        origin, normal = (tuple(map(number, side.split(","))) for side in text.split(":"))
        if not any(normal):
            raise ValueError(f"the normal in {text!r} must not be zero")
        return "", (origin, normal)
    name, level = _split(text, form)
    return name, (number(level),)


def _plane(step: Step, data: AnyDataSet) -> Any:
    from tack.dataset import Plane

    if not step.name:
        return Plane(*step.numbers)
    axis = np.array(_AXES[step.name[-1].lower()])
    origin = axis * step.numbers[0] if step.numbers else np.nan_to_num(data.bounds.mean(axis=0))
    return Plane(origin, -axis if step.name.startswith("-") else axis)


def _range_of(data: AnyDataSet, name: str) -> str:
    from tack.dataset.filters.ranges import range_text, value_range

    field = _scalar(data, name)
    return range_text(_called(name, field), value_range(data, field))


def _called(name: str, field: Any) -> str:
    return repr(name) if isinstance(field, str) else f"the magnitude of {name!r}"

"""The filters that a command can apply. An option's text becomes a `Step`."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tack.cli.fields import names_of, scalar, with_computed
from tack.cli.messages import Progress
from tack.cli.options import number, split_range

if TYPE_CHECKING:
    from tack.dataset.model.collective import AnyDataSet

_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}
_PLANES = "a plane, such as z, z=0.5, or a point and a normal as 0,0,1:1,1,0"
_TESTS = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not")
_COMPARISON = re.compile(r"[<>]|[=!]=")
_LIMITS = re.compile(r"=[^=()\[\]]*[:,][^=()\[\]]*\Z")
_COMPARISON_IS_LAST = re.compile(r"[<>=!]=[-+\deE.,:\s]*[^-+\deE.,:\s=][^=]*\Z")
"""The last = is a comparison's, since more than numbers follow it."""


@dataclass(frozen=True)
class Step:
    """A filter with its arguments. A subclass's name and docstring are its option's.

    Attributes:
        text: The option's value, as it was typed.
        name: A field's name, an expression or an axis, with any leading minus. It is empty for
            another plane.
    """

    text: str
    name: str
    numbers: tuple[Any, ...]

    def __str__(self) -> str:
        return f"--{type(self).__name__.lower()} {self.text}"

    def apply(self, data: AnyDataSet) -> Any:
        raise NotImplementedError

    def field_among(self, fields: Container[str]) -> str:
        """The name or the expression of the field that it uses, if any."""
        return self.name

    def why_empty(self, data: AnyDataSet) -> str:
        if name := self.field_among(names_of(data)):
            return f"{self} leaves nothing: {_range_of(data, name)}"
        sides = (
            f"{axis} {low:g} to {high:g}"
            for axis, (low, high) in zip("xyz", data.bounds.T, strict=True)
        )
        return f"{self} leaves nothing: the data spans {', '.join(sides)}"


@dataclass(frozen=True)
class Calc(Step):
    """Add a field that is computed from others, as in "ke=0.5*rho*dot(U,U)"."""

    FORM = "NAME=EXPRESSION"
    new_name: str

    @classmethod
    def parse(cls, text: str) -> Step:
        name, _, expression = (side.strip() for side in text.partition("="))
        if not (name and expression) or name[-1] in "<>!" or expression[0] == "=":
            raise ValueError(f"{text!r} is not NAME=EXPRESSION, such as speed=mag(U)")
        return cls(text, expression, (), name)

    def apply(self, data: AnyDataSet) -> Any:
        return with_computed(data, {self.new_name: self.name})


@dataclass(frozen=True)
class Contour(Step):
    """Take the surfaces on which a field has these values, or N values over its range."""

    FORM = "NAME=LEVEL[,LEVEL...]|NAME=count:N"
    count: int | None = None

    @classmethod
    def parse(cls, text: str) -> Step:
        name, levels = _split(text, "NAME=LEVEL, such as density=0.5, T=300,400 or T=count:10")
        word, colon, count = levels.partition(":")
        if colon and word.strip() == "count":
            return cls(text, name, (), _count(count, 10_000))
        return cls(text, name, tuple(dict.fromkeys(map(number, levels.split(",")))))

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset.filters.contour import contour_at
        from tack.dataset.filters.levels import chosen_levels

        field, called = scalar(data, self.name)
        levels = [*self.numbers] or chosen_levels(data, field, None, self.count)
        return contour_at(data, field, levels, called)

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

        if name := self.field_among(names_of(data)):
            return clip(data, scalar(data, name)[0], self.numbers[0], inside=name != self.name)
        return clip(data, _plane(self, data))


class Threshold(Step):
    """Keep the cells in which a field is within limits, of which one will do, or a test holds."""

    FORM = "NAME=LOW:HIGH|COMPARISON"

    @classmethod
    def parse(cls, text: str) -> Step:
        if _COMPARISON.search(text) and not _LIMITS.search(text):
            return cls(text, text, (1, 1))
        name, limits = _split(text, "NAME=LOW:HIGH, such as density=0.5:2")
        low, high = split_range(limits, f"two limits, as in {name}=0.5:2 or {name}=0.5:")
        lower = number(low) if low.strip() else -math.inf
        upper = number(high) if high.strip() else math.inf
        if lower > upper:
            raise ValueError(f"the lower limit comes first, as in {name}={high}:{low}")
        return cls(text, name, (lower, upper))

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset import threshold
        from tack.dataset.arguments.syntax import parse

        if self.name == self.text and parse(self.text, names_of(data)).text not in _TESTS:
            raise ValueError("it is neither NAME=LOW:HIGH nor a comparison, such as T>=300")
        return threshold(data, scalar(data, self.name)[0], *self.numbers)

    def why_empty(self, data: AnyDataSet) -> str:
        is_test = self.name == self.text
        return (
            f"{self} leaves nothing: there is no cell throughout which it holds"
            if is_test
            else super().why_empty(data)
        )


class Streamlines(Step):
    """Follow a vector field both ways, from 100 or COUNT seeds where it flows, or from a point."""

    FORM = "NAME[=COUNT|=X,Y,Z]"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, seeds = _split_optional(text, cls.FORM, "100")
        numbers = tuple(map(number, seeds.split(",")))
        is_count = len(numbers) == 1 and isinstance(numbers[0], int) and 0 < numbers[0] <= 10**6
        if not (is_count or len(numbers) == 3):
            raise ValueError(f"{seeds!r} is neither a count from 1 to a million nor a point X,Y,Z")
        return cls(text, name, numbers)

    def apply(self, data: AnyDataSet) -> Any:
        import tack.dataset as td

        is_point = len(self.numbers) == 3
        seeds = [self.numbers] if is_point else td.seeds_in_flow(data, self.name, *self.numbers)
        reach = streamline_reach(data)
        lines = td.streamlines(data, self.name, seeds, direction="both", max_length=reach)
        # A seed that did not move gives a line of no length.
        return td.threshold(lines, td.cell_geometry(lines).measure, float(np.finfo("f4").tiny))

    def why_empty(self, data: AnyDataSet) -> str:
        return f"{self} gives no line, since the seeds are outside the mesh or nothing flows there"


class Warp(Step):
    """Move the points by a field, times SCALE if that is given. Numbers move them along z."""

    FORM = "NAME[=SCALE]"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, scale = _split_optional(text, cls.FORM, "1")
        return cls(text, name, (number(scale),))

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset import warp

        return warp(data, self.name, *self.numbers)


class Glyphs(Step):
    """Draw at most 1,000 or COUNT arrows, spread evenly. SCALE is their length over the value."""

    FORM = "NAME[=COUNT[:SCALE]]"

    @classmethod
    def parse(cls, text: str) -> Step:
        name, rest = _split_optional(text, cls.FORM, "1000")
        count, colon, scale = rest.partition(":")
        if colon and number(scale) <= 0:
            raise ValueError(f"the scale must be over 0, unlike {scale}")
        return cls(text, name, (_count(count, 10**7), number(scale) if colon else None))

    def apply(self, data: AnyDataSet) -> Any:
        from tack.dataset import glyphs

        return glyphs(data, self.name, count=self.numbers[0], scale=self.numbers[1])

    def why_empty(self, data: AnyDataSet) -> str:
        return f"{self} gives no arrow, since the values are 0 or NaN"


KINDS: Any = (Calc, Contour, Slice, Clip, Threshold, Streamlines, Warp, Glyphs)


def apply_in_order(data: AnyDataSet, steps: Sequence[Step], progress: Progress) -> Any:
    from tack.dataset.arguments.formulas import UnknownFieldError

    previous = ""
    for step in steps:
        progress.step(f"Applying {step}")
        try:
            result: AnyDataSet = step.apply(data)
        except UnknownFieldError:
            raise
        except ValueError as error:
            kind = KeyError if isinstance(error, KeyError) else ValueError
            raise kind(f"cannot apply {step}{previous}: {error}") from error
        if data.num_cells and not result.num_cells and (reason := step.why_empty(data)):
            warnings.warn(reason, stacklevel=1)
        data, previous = result, f" to the result of {step}"
    return data


def streamline_reach(data: AnyDataSet) -> float | None:
    return 5 * float(np.nan_to_num(np.linalg.norm(np.ptp(data.bounds, axis=0)))) or None


def _count(text: str, most: int) -> int:
    if not isinstance(count := number(text), int) or not 0 < count <= most:
        raise ValueError(f"{text!r} is not a count from 1 to {most:,}")
    return count


def _split_optional(text: str, form: str, default: str) -> tuple[str, str]:
    """A field and the numbers after it, if any. The = of a comparison is part of the field."""
    if "=" not in text or _COMPARISON_IS_LAST.search(text):
        text = f"{text}={default}"
    return _split(text, form)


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

    field, called = scalar(data, name)
    return range_text(called, value_range(data, field))

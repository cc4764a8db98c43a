"""The filters that a command can apply. An option's text becomes a `Step`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import click

import tack
from tack.cli.messages import Progress
from tack.cli.options import number

if TYPE_CHECKING:
    from tack.dataset import DataSet


class Step(Protocol):
    """A filter with its arguments. As text, it is the option that asked for it."""

    def apply(self, data: DataSet) -> DataSet: ...


def apply_in_order(data: DataSet, steps: Sequence[Step], progress: Progress) -> DataSet:
    previous = ""
    for step in steps:
        progress.step(f"Applying {step}")
        try:
            data = step.apply(data)
        except ValueError as error:
            raise ValueError(f"cannot apply {step}{previous}: {error}") from error
        previous = f" to the result of {step}"
    return data


@dataclass(frozen=True)
class Contour:
    field: str
    level: float

    @classmethod
    def parse(cls, text: str) -> Contour:
        field, _, level = text.rpartition("=")
        if not field:
            raise ValueError(f"{text!r} is not NAME=LEVEL, such as density=0.5")
        return cls(field.strip(), number(level))

    def __str__(self) -> str:
        return f"--contour {self.field}={self.level}"

    def apply(self, data: DataSet) -> DataSet:
        from tack.dataset import contour

        surface: DataSet = contour(data, self.field, self.level)
        if not surface.num_cells:
            warnings.warn(
                f"the surface at {self.level} is empty: "
                f"{self.field!r} {_range_of(data.fields[self.field].values)}",
                stacklevel=1,
            )
        return surface


contour_option = click.option(
    "--contour",
    "steps",
    type=Contour.parse,
    multiple=True,
    metavar="NAME=LEVEL",
    help="Take the surface on which a field has this value.",
)


def _range_of(values: tack.Array) -> str:
    scalar = values.dtype.scalar
    low, high = _finite_range(values) if scalar.is_float else (values.min(), values.max())
    if low > high:
        return "has no finite values"
    return f"ranges from {scalar(low)!s} to {scalar(high)!s}"


@tack.kernel
def _finite_range(values: Any) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for i in range(len(values)):
        if math.isfinite(values[i]):
            low = min(low, values[i])
            high = max(high, values[i])
    return low, high

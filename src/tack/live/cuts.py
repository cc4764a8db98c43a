"""The filters that a slider moves: a slice, a clip and a contour."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import tack.dataset as td
from tack.dataset.filters.ranges import value_range
from tack.dataset.pieces.formulas import name_or_field
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.live.plan import Source, literal
from tack.rendering.bounds import corners_of

AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}


@dataclass(frozen=True)
class PlaneCut:
    """A slice or a clip by a plane. A flipped clip keeps what lies behind the plane."""

    is_clip: bool
    origin: tuple[float, ...]
    normal: tuple[float, ...]
    is_flipped: bool = False

    @classmethod
    def through_middle(cls, is_clip: bool, axis: str, source: Source) -> PlaneCut:
        cut = cls(is_clip, (0, 0, 0), AXES[axis])
        return cut.moved(sum(cut.range_in(source)) / 2)

    @property
    def noun(self) -> str:
        return "clip" if self.is_clip else "slice"

    @property
    def axis(self) -> str | None:
        return next((name for name, normal in AXES.items() if normal == self.normal), None)

    @property
    def value(self) -> float:
        """The plane's distance from the origin, along its normal."""
        return float(self._unit @ self.origin)

    def moved(self, value: float) -> PlaneCut:
        across = self.origin - self._unit * self.value
        return replace(self, origin=tuple((across + self._unit * value).tolist()))

    def range_in(self, source: Source) -> tuple[float, float]:
        distances = corners_of(*box_of(source)) @ self._unit
        return float(distances.min()), float(distances.max())

    def apply(self, data: Any) -> Any:
        return (td.clip if self.is_clip else td.slice)(data, td.Plane(*self._plane))

    def python(self, data: Any, source: str, target: str) -> str:
        return f"{target} = td.{self.noun}({source}, td.Plane{literal(self._plane)})"

    def flag(self) -> str:
        return f"--{self.noun}=" + ":".join(",".join(map(repr, each)) for each in self._plane)

    @property
    def _unit(self) -> Any:
        return np.divide(self.normal, math.hypot(*self.normal))

    @property
    def _plane(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        return self.origin, tuple(-x if self.is_flipped else x for x in self.normal)


@dataclass(frozen=True)
class LevelCut:
    """A contour or a clip at a level of a field, or of its magnitude if it has components."""

    is_clip: bool
    field: str
    value: float
    is_flipped: bool = False

    @classmethod
    def through_middle(cls, is_clip: bool, field: str, source: Source) -> LevelCut:
        cut = cls(is_clip, field, 0)
        return cut.moved(sum(cut.range_in(source)) / 2)

    @property
    def noun(self) -> str:
        return "clip" if self.is_clip else "contour"

    def moved(self, value: float) -> LevelCut:
        return replace(self, value=value)

    def range_in(self, source: Source) -> tuple[float, float]:
        if (key := ("range", self.field)) not in source.facts:
            source.facts[key] = value_range(source.data, self._scalar(source.data))
        low, high = source.facts[key] or (0, 1)
        return float(low), float(high)

    def apply(self, data: Any) -> Any:
        if self.is_clip:
            return td.clip(data, self._scalar(data), self.value, inside=self.is_flipped)
        return td.contour(data, self._scalar(data), self.value)

    def python(self, data: Any, source: str, target: str) -> str:
        field, side = scalar_code(data, source, self.field), ", inside=True" * self.is_flipped
        return f"{target} = td.{self.noun}({source}, {field}, {self.value!r}{side})"

    def flag(self) -> str:
        return f"--{self.noun}={'-' * self.is_flipped}{self.field}={self.value!r}"

    def _scalar(self, data: Any) -> Any:
        field = name_or_field(data, self.field)
        return td.magnitude(data, field) if _has_components(data, field) else field


def box_of(source: Source) -> Any:
    if "box" not in source.facts:
        source.facts["box"] = np.nan_to_num(source.data.bounds)
    return source.facts["box"]


def width_of(source: Source, field: str) -> float:
    """The width of a field's range before the filters, which may leave it a single value."""
    while source.step and source.parent and field in as_pieces(source.parent.data).schema().fields:
        source = source.parent
    low, high = LevelCut(False, field, 0).range_in(source)
    return high - low


def _has_components(data: Any, field: Any) -> bool:
    def check(piece: Any, field: Any) -> bool:
        found = piece.fields.get(field) if isinstance(field, str) else field
        return found is not None and bool(found.values.dtype.shape)

    return any(map_all_pieces(check, data, field))


def scalar_code(data: Any, variable: str, text: str) -> str:
    """Python for a field or an expression, or for its magnitude if it has components."""
    is_vector = _has_components(data, name_or_field(data, text))
    return f"td.magnitude({variable}, {text!r})" if is_vector else repr(text)

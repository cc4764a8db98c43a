"""A command's filters as a live view has them: with a slider where one number moves them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tack.dataset as td
from tack.cli import filters
from tack.cli.fields import names_of
from tack.cli.messages import Progress
from tack.dataset.pieces.ghosts import as_pieces
from tack.live.cuts import AXES, LevelCut, PlaneCut, scalar_code
from tack.live.plan import Step, literal
from tack.rendering.color_field import with_pieces


@dataclass(frozen=True)
class FixedStep:
    """A filter that has no slider."""

    typed: filters.Step

    @property
    def noun(self) -> str:
        return type(self.typed).__name__.lower()

    def apply(self, data: Any) -> Any:
        return self.typed.apply(data)

    def flag(self) -> str:
        return f"--{self.noun}={self.typed.text}"

    def python(self, data: Any, source: str, target: str) -> str:
        step = self.typed
        name, numbers = repr(step.name), [str(literal(number)) for number in step.numbers]
        match step:
            case filters.Calc():
                adding = f"{target}.fields[{step.new_name!r}] = td.compute({source}, {name})"
                return f"{_copying(data, source, target)}\n{adding}"
            case filters.Contour():
                levels = f"[{', '.join(numbers)}]" if numbers else f"count={step.count}"
                arguments = [scalar_code(data, source, step.name), levels]
            case filters.Threshold():
                arguments = [scalar_code(data, source, step.name), *numbers]
            case filters.Glyphs():
                arguments = [name, f"count={numbers[0]}", f"scale={numbers[1]}"]
            case filters.Streamlines():
                listed = ", ".join(numbers)
                seeds = (
                    f"[({listed})]"
                    if numbers[1:]
                    else f"td.seeds_in_flow({source}, {name}, {listed})"
                )
                options = f"direction='both', max_length={filters.streamline_reach(data)!r}"
                lengths, least = f"td.cell_geometry({target}).measure", float(np.finfo("f4").tiny)
                return (
                    f"seeds = {seeds}\n"
                    f"{target} = td.streamlines({source}, {name}, seeds, {options})\n"
                    f"{target} = td.threshold({target}, {lengths}, {least!r})"
                )
            case _:
                arguments = [name, *numbers]
        return f"{target} = td.{self.noun}({source}, {', '.join(arguments)})"


@dataclass(frozen=True)
class OnlyFields:
    """Drops all fields but some. `tack render` does so unasked, so it has no flag."""

    names: tuple[str, ...]
    noun = "selection"

    def apply(self, data: Any) -> Any:
        pieces = [*map(copy.copy, as_pieces(data))]
        for piece in pieces:
            for name in {*piece.fields} - {*self.names}:
                del piece.fields[name]
        return with_pieces(data, pieces)

    def flag(self) -> str:
        return ""

    def python(self, data: Any, source: str, target: str) -> str:
        others = tuple(name for name in names_of(data) if name not in self.names)
        dropping = f"for name in {others!r}:\n    del {target}.fields[name]"
        return f"{_copying(data, source, target)}\n{dropping}"


def _copying(data: Any, source: str, target: str) -> str:
    if isinstance(data, td.DataSet):
        return f"{target} = copy.copy({source})"
    return f"{target} = td.PartitionedDataSet(map(copy.copy, {source}))"


def is_calc(step: Step) -> bool:
    return isinstance(step, FixedStep) and isinstance(step.typed, filters.Calc)


def for_view(step: filters.Step, whole: Any, before: Sequence[filters.Step]) -> Step:
    """A step that comes after some others on the whole data."""
    if isinstance(step, filters.Contour) and len(step.numbers) == 1:
        return LevelCut(False, step.name, step.numbers[0])
    if not isinstance(step, filters.Slice | filters.Clip):
        return FixedStep(step)
    is_clip, is_flipped = isinstance(step, filters.Clip), step.name.startswith("-")
    made = [each.new_name for each in before if isinstance(each, filters.Calc)]
    if field := step.field_among([*names_of(whole), *made]):
        return LevelCut(True, field, step.numbers[0], field != step.name)
    if not step.name:
        return PlaneCut(is_clip, *step.numbers)
    axis = AXES[step.name[-1].lower()]
    if step.numbers:
        origin = np.multiply(axis, step.numbers[0])
    else:
        # The middle is that of what the earlier filters leave.
        moving = [each for each in before if not isinstance(each, filters.Calc)]
        data = filters.apply_in_order(whole, before, Progress(0)) if moving else whole
        origin = np.nan_to_num(data.bounds.mean(axis=0))
    return PlaneCut(is_clip, tuple(origin.tolist()), axis, is_flipped)


def as_typed(step: Step) -> filters.Step:
    """The step that a command makes of a view's step's flag."""
    (kind,) = (kind for kind in filters.KINDS if kind.__name__.lower() == step.noun)
    typed: filters.Step = kind.parse(step.flag().partition("=")[2])
    return typed

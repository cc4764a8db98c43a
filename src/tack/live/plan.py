"""A plan: the calls that make a scene. A view draws it and prints it, so the two always agree."""

from __future__ import annotations

import inspect
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from tack.notices import collected_warnings
from tack.rendering import Scene


class Step(Hashable, Protocol):
    """A filter with its arguments."""

    @property
    def noun(self) -> str:
        """What its result is called, in the page and as a variable."""

    def apply(self, data: Any) -> Any: ...

    def python(self, data: Any, source: str, target: str) -> str:
        """Statements that make the variable `target` of the variable `source`, which is `data`."""

    def flag(self) -> str:
        """The option of `tack render`, with its value."""


@dataclass(eq=False)
class Source:
    """A dataset, and where it comes from: a `step` on a `parent`, or else Python's `code`.

    Attributes:
        code: An expression. Without one, the dataset is the user's variable `name`.
        notes: The step's warnings.
        facts: What has been found out about the dataset, such as a field's range.
    """

    data: Any
    name: str = "data"
    code: str = ""
    parent: Source | None = None
    step: Step | None = None
    notes: Sequence[str] = ()
    facts: dict[Any, Any] = field(default_factory=dict)


class Call(NamedTuple):
    """A call of one of `Scene`'s methods. `options` has only those that are not the defaults."""

    method: str
    source: Source | None
    options: Mapping[str, Any]


class Plan:
    """It takes a scene's calls and notes them.

    Args:
        earlier: A plan whose filters' results this one may reuse.

    Attributes:
        options: Those of `Scene`.
        results: What each visible layer's filters gave, by the layer's number.
        owners: The layer's number for each of the first calls.
    """

    def __init__(self, earlier: Plan | None = None) -> None:
        self.options: Mapping[str, Any] = {}
        self.calls: list[Call] = []
        self.results: dict[int, Source] = {}
        self.owners: list[int] = []
        self.sources: list[Source] = []
        self._reusable = earlier.sources if earlier else []

    def filtered(self, source: Source, steps: Sequence[Step]) -> Source:
        self.sources.append(source)
        for step in steps:
            known = (s for s in self._reusable if s.parent is source and s.step == step)
            if (result := next(known, None)) is None:
                with collected_warnings() as notes:
                    result = Source(step.apply(source.data), step.noun, "", source, step, notes)
            self.sources.append(source := result)
        return source

    def start(self, **options: Any) -> Self:
        """It stands for `Scene(...)`, and ends the filtering."""
        self.options, self._reusable = _without_defaults("__init__", options), []
        return self

    def add(self, data: Any, **options: Any) -> Self:
        return self.note("add", data, options)

    def add_volume(self, data: Any, field: Any, **options: Any) -> Self:
        return self.note("add_volume", data, {"field": field, **options})

    def add_outline(self, data: Any, **options: Any) -> Self:
        return self.note("add_outline", data, options)

    def add_axes(self, titles: Sequence[str], **options: Any) -> Self:
        return self.note("add_axes", None, {"titles": titles, **options})

    def add_label(self, position: Any, text: str) -> Self:
        return self.note("add_label", None, {"position": position, "text": text})

    def note(self, method: str, data: Any, options: Mapping[str, Any]) -> Self:
        source = next((each for each in self.sources if each.data is data), None)
        self.calls.append(Call(method, source, _without_defaults(method, options)))
        return self


@cache
def defaults_of(method: str) -> Mapping[str, Any]:
    """The parameters of one of `Scene`'s methods, with their defaults."""
    parameters = inspect.signature(getattr(Scene, method)).parameters
    return {name: each.default for name, each in parameters.items()}


def _without_defaults(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    defaults = defaults_of(method)
    return {name: value for name, value in options.items() if not are_same(value, defaults[name])}


def are_same(one: Any, other: Any) -> bool:
    return one is other or ((text := literal(one)) is not None and text == literal(other))


def literal(value: Any) -> str | None:
    """Python that gives exactly this value, or None if it is not plain text or numbers."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        items = [*map(literal, value)]
        text = ", ".join(map(str, items)) + "," * (len(items) == 1)
        return None if None in items else f"({text})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value) if type(value) in (str, bool, int, float, type(None)) else None

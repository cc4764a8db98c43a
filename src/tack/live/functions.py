"""A user's function as the subject of a view, with a control for each of some arguments."""

from __future__ import annotations

import inspect
import math
import traceback
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from tack.live.content import Content, content_of
from tack.live.plan import literal
from tack.live.subjects import Settings, Subject


class Function(Subject):
    """A control's value is the argument itself, except that a choice's is its number."""

    def __init__(
        self, function: Callable[..., Any], options: Mapping[str, Any], given: Mapping[str, Any]
    ) -> None:
        if not callable(function):
            raise TypeError(f"interact takes a function, not {type(function).__name__}")
        signature = inspect.signature(function)
        try:
            signature.bind(**given)
        except TypeError as error:
            raise TypeError(f"the controls do not suit the function: {error}") from None
        name = getattr(function, "__name__", "")
        self.name = name if name.isidentifier() else "function"
        self._function, self._options = function, options
        self._choices = {
            name: [*each.values()] if isinstance(each, Mapping) else [*each]
            for name, each in given.items()
            if isinstance(each, list | range | Mapping | np.ndarray)
        }
        defaults = {name: each.default for name, each in signature.parameters.items()}
        self.parameters = {k: self._control(k, each, defaults.get(k)) for k, each in given.items()}

    def first(self) -> Settings:
        values = {name: control["value"] for name, control in self.parameters.items()}
        return Settings(self.load(0, values), values=values)

    def load(self, step: int, values: Mapping[str, Any]) -> Content:
        arguments = {k: self._choices[k][v] if k in self._choices else v for k, v in values.items()}
        listed = ", ".join(f"{k}={literal(value) or k}" for k, value in arguments.items())
        try:
            shown = self._function(**arguments)
        except Exception as error:
            if frames := traceback.extract_tb(error.__traceback__)[1:]:
                *_, own = (each for each in frames if each.filename == frames[0].filename)
                error.add_note(f"In {own.name}, at line {own.lineno} of {own.filename}")
            raise
        return content_of(shown, self._options, f"{self.name}({listed})")

    def _control(self, name: str, given: Any, default: Any) -> dict[str, Any]:
        if choices := self._choices.get(name):
            texts = [*map(literal, choices)]
            first = texts.index(literal(default)) if literal(default) in {*texts} - {None} else 0
            return {"kind": "choice", "choices": [*map(str, given)], "value": first}
        if isinstance(given, bool | str):
            return {"kind": "switch" if isinstance(given, bool) else "text", "value": given}
        if isinstance(given, Real):
            number: Any = given
            given, default = (number - (abs(number) or 1), number + (abs(number) or 1)), number
        is_range = isinstance(given, tuple) and len(given) in (2, 3)
        is_range = is_range and all(isinstance(x, Real) and math.isfinite(x) for x in given)
        if not (is_range and given[0] < given[1] and all(step > 0 for step in given[2:])):
            raise ValueError(
                f"{name} must be (low, high), (low, high, step), a number, a list of choices, "
                f"True, False or text, not {given!r}"
            )
        is_whole = all(isinstance(x, Integral) for x in given)
        kind: Any = int if is_whole else float
        low, high, step = *map(kind, given[:2]), kind(given[2]) if given[2:] else int(is_whole)
        middle = low + (high - low) // (2 * step) * step if step else (low + high) / 2
        value = kind(default) if isinstance(default, Real) and low <= default <= high else middle
        limits = {"min": low, "max": high, "step": step, "whole": is_whole, "bounded": True}
        return {"kind": "slider", "value": value, **limits}

"""What a view is of: a dataset, a scene or a series. `functions` and `tack view` have others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import tack.dataset as td
from tack.live.content import Content, Layer, content_of, of_source
from tack.live.plan import Plan, Source
from tack.live.shell_code import arguments_for_saved_data


@dataclass(frozen=True)
class Settings:
    """All that the page's controls set. A change makes new settings, so a failed one is dropped.

    Attributes:
        step: The time step.
        values: The arguments of a user's function.
        chosen: The number of the layer whose controls are shown.
    """

    content: Content
    step: int = 0
    values: Mapping[str, Any] = field(default_factory=dict)
    chosen: int = 0

    def with_content(self, content: Content) -> Settings:
        chosen = self.chosen if self.chosen < len(content.layers) else 0
        return replace(self, content=content.edited_as(self.content), chosen=chosen)

    def with_layer(self, number: int, layer: Layer) -> Settings:
        layers = [*self.content.layers]
        layers[number] = layer
        return replace(self, content=replace(self.content, layers=(*layers,)))


class Subject:
    """Loads a view's content, and says how it is drawn.

    Attributes:
        name: The view's title.
        times: The time of each step, if there are several.
        parameters: For each argument of a user's function, the description of its control.
    """

    name = "Tack"
    times: Sequence[float] = ()
    parameters: Mapping[str, Mapping[str, Any]] = {}

    def first(self) -> Settings:
        raise NotImplementedError

    def load(self, step: int, values: Mapping[str, Any]) -> Content:
        raise NotImplementedError

    def compose(self, content: Content, plan: Plan) -> None:
        """Filter the visible layers, and make the scene's calls on the plan."""
        for number, layer in enumerate(content.layers):
            if layer.options["visible"]:
                plan.results[number] = plan.filtered(layer.source, layer.steps)
        plan.start(**content.options)
        for number, result in plan.results.items():
            method, options = content.layers[number].call()
            plan.note(method, result.data, options).owners.append(number)
        plan.calls += content.marks

    def command(self, settings: Settings, plan: Plan) -> tuple[list[str], str]:
        """The arguments of `tack render` but for the camera's, if there are any, and a remark."""
        return arguments_for_saved_data(settings.content, plan)


class Fixed(Subject):
    """A dataset or a scene, with the options of `render` that are not about the camera."""

    def __init__(self, shown: Any, options: Mapping[str, Any]) -> None:
        self.name = getattr(shown, "name", "") or "Tack"
        self._content = content_of(shown, options)

    def first(self) -> Settings:
        return Settings(self._content)


class OverTime(Subject):
    """A series of datasets."""

    def __init__(self, series: td.Series, options: Mapping[str, Any]) -> None:
        self._series, self._options, self.times = series, options, series.times

    def first(self) -> Settings:
        return Settings(self.load(0, {}))

    def load(self, step: int, values: Mapping[str, Any]) -> Content:
        return of_source(Source(self._series[step], "data", f"series[{step}]"), self._options)

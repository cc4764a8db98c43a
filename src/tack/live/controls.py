"""The page's controls: how each looks, and what it makes of the settings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tack.dataset.pieces.ghosts import as_pieces
from tack.live.content import Layer
from tack.live.cuts import AXES, LevelCut, PlaneCut, box_of, width_of
from tack.live.digits import number_text
from tack.live.plan import Plan, Source, Step
from tack.live.subjects import Settings, Subject
from tack.rendering import Actor

_COLOR_MAPS = (
    *("viridis", "plasma", "inferno", "magma", "cividis", "turbo", "coolwarm", "RdBu_r"),
    *("Spectral_r", "Blues", "YlOrRd", "bone", "gray", "twilight", "tab10"),
)
_MOST_STEPS, _LONGEST_TEXT = 16, 2000

_NEW_SCALE = {"clim": None, "component": None, "log": False, "center": None, "rgb": False}
"""These options suit one field, and so end with it."""

_NEED_A_FIELD = {"contours": None, "bands": None}


@dataclass(frozen=True)
class Control:
    """`looks` goes to the page. It has at least an `id`, `group`, `kind`, `label` and `value`."""

    looks: Mapping[str, Any]
    change: Callable[[Any], Settings]

    def set(self, value: Any) -> Settings:
        """The settings after the page has sent a value, which may be anything."""
        looks, kind = self.looks, self.looks["kind"]
        if kind == "slider":
            is_sound = is_number(value) and (not looks.get("whole") or value == int(value))
            is_sound = is_sound and not (
                looks.get("bounded") and not looks["min"] <= value <= looks["max"]
            )
            value = is_sound and (int(value) if looks.get("whole") else float(value))
        elif kind == "range":
            is_pair = isinstance(value, list) and len(value) == 2
            is_sound = value is None or (is_pair and all(map(is_number, value)))
        elif kind in ("choice", "buttons"):
            is_sound = type(value) is int and 0 <= value < len(looks["choices"])
        elif kind == "checks":
            is_sound = isinstance(value, list) and all(type(number) is int for number in value)
        elif kind == "text":
            is_sound = isinstance(value, str) and len(value) <= _LONGEST_TEXT
        else:
            is_sound = isinstance(value, bool)
        if not is_sound:
            raise ValueError(f"{looks['label']} cannot have that value{self._allowed()}")
        return self.change(value)

    def _allowed(self) -> str:
        looks = self.looks
        if looks["kind"] not in ("slider", "range"):
            return ""
        text = ": type a whole number" if looks.get("whole") else ": type a number"
        if looks.get("bounded"):
            ends = (number_text(looks[end], looks["max"] - looks["min"]) for end in ("min", "max"))
            text += " from " + " to ".join(ends)
        return text


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308 and math.isfinite(value)


def controls_of(
    subject: Subject, settings: Settings, plan: Plan, actors: Sequence[Actor]
) -> dict[str, Control]:
    """All controls by their ids. With pieces on several ranks, this is collective."""
    found = [*_of_subject(subject, settings)]
    layers, number = settings.content.layers, settings.chosen
    if len(layers) > 1:
        found += _of_layers(settings)
    if number in plan.results and layers[number].options["style"] != "outline":
        actor = actors[plan.owners.index(number)]
        found += _LayerControls(settings, plan.results[number], actor).all()
    return {control.looks["id"]: control for control in found}


def _control(
    group: str, id: str, kind: str, label: str, change: Callable[[Any], Settings], **looks: Any
) -> Control:
    return Control({"id": id, "group": group, "kind": kind, "label": label, **looks}, change)


def _of_subject(subject: Subject, settings: Settings) -> Iterator[Control]:
    def loaded(step: int, values: Mapping[str, Any]) -> Settings:
        return replace(settings, step=step, values=values).with_content(subject.load(step, values))

    def with_value(name: str, value: Any) -> Settings:
        return loaded(settings.step, {**settings.values, name: value})

    if len(subject.times) > 1:
        layers = settings.content.layers
        time = layers[0].source.data.metadata.get("time", subject.times[settings.step])
        steps = {"min": 0, "max": len(subject.times) - 1, "whole": True, "bounded": True}
        change = partial(loaded, values=settings.values)
        text = number_text(time, float(np.ptp(subject.times)) / len(subject.times))
        yield _control(
            "", "time", "slider", "Time", change, value=settings.step, **steps, time=text
        )
    for name, looks in subject.parameters.items():
        own = {"id": f"argument/{name}", "group": subject.name, "label": name}
        yield Control({**looks, **own, "value": settings.values[name]}, partial(with_value, name))


def _of_layers(settings: Settings) -> Iterator[Control]:
    layers = settings.content.layers
    names = [f"{number + 1}. {layer.name}" for number, layer in enumerate(layers)]

    def showing(numbers: list[int]) -> Settings:
        edited = (
            layer
            if layer.options["visible"] == (k in numbers)
            else layer.edited(visible=k in numbers)
            for k, layer in enumerate(layers)
        )
        return replace(settings, content=replace(settings.content, layers=(*edited,)))

    def choosing(number: int) -> Settings:
        return replace(settings, chosen=number)

    shown = [number for number, layer in enumerate(layers) if layer.options["visible"]]
    yield _control("Layers", "shown", "checks", "Layers", showing, value=shown, choices=names)
    yield _control(
        "Layers", "layer", "choice", "Edit", choosing, value=settings.chosen, choices=names
    )


class _LayerControls:
    """The controls of the chosen layer, whose filters gave `result`."""

    def __init__(self, settings: Settings, result: Source, actor: Actor) -> None:
        self._settings, self._result, self._actor = settings, result, actor
        self._layer: Layer = settings.content.layers[settings.chosen]
        self._options, self._schema = self._layer.options, as_pieces(result.data).schema()
        self._is_volume = self._options["style"] == "volume"

    def all(self) -> Iterator[Control]:
        yield from self._colors()
        yield from self._looks()
        yield from self._filters()
        if len(names := [*filter(None, self._schema.blocks)]) > 1 and not self._is_volume:
            yield self._blocks(names)

    def _new(
        self, group: str, id: str, kind: str, label: str, change: Any, **looks: Any
    ) -> Control:
        """A control whose `change` gives a layer."""
        number = self._settings.chosen

        def changed(value: Any) -> Settings:
            return self._settings.with_layer(number, change(value))

        return _control(group, f"{number}/{id}", kind, label, changed, **looks)

    def _option(self, group: str, name: str, kind: str, label: str, **looks: Any) -> Control:
        """A control for one option. A choice's `values` are what its numbers stand for."""
        values = looks.pop("values", None)

        def change(value: Any) -> Layer:
            return self._layer.edited(**{name: value if values is None else values[value]})

        return self._new(group, name, kind, label, change, **looks)

    def _colored(self, color: str | None) -> Layer:
        if color is None and self._is_volume:
            raise ValueError("a volume needs a field")
        return self._layer.edited(color=color, **_NEW_SCALE, **({} if color else _NEED_A_FIELD))

    def _ranged(self, limits: list[float] | None) -> Layer:
        if limits and limits[0] > limits[1]:
            low, high = (number_text(x, limits[0] - limits[1]) for x in limits)
            raise ValueError(
                f"Range cannot go from {low} down to {high}: change the other end first"
            )
        if limits and limits[0] <= 0 and self._actor.options["log"]:
            raise ValueError("Range must be above 0 while Logarithmic is on")
        return self._layer.edited(clim=limits)

    def _logarithmic(self, is_log: bool) -> Layer:
        if is_log and self._options.get("clim") is not None:
            assert self._actor.limits
            if self._actor.limits[0] <= 0:
                raise ValueError("Logarithmic needs a Range that is above 0, or Auto range")
        return self._layer.edited(log=is_log)

    def _colors(self) -> Iterator[Control]:
        group, color, fields = "Colour", self._options["color"], self._schema.fields
        text = color if isinstance(color, str) else ""
        values: list[Any] = [None] * (not self._is_volume) + fields
        names = ["One colour"] * (not self._is_volume) + fields
        is_listed = color is None or text in fields
        yield self._new(
            *(group, "field", "choice", "Field", lambda k: self._colored(values[k])),
            value=values.index(color) if is_listed else -1,
            hint="The expression" if text else "As given",
            choices=names,
        )
        yield self._new(
            *(
                group,
                "expression",
                "text",
                "Expression",
                lambda t: self._colored(t.strip() or None),
            ),
            value="" if is_listed else text,
            hint="x * y, or a colour",
        )
        if self._actor.limits is None:
            return
        if text in fields and (count := math.prod(self._schema.form(text).dtype.shape)) > 1:
            component = self._options.get("component")
            parts = ["Magnitude", *("xyz"[:count] if count < 4 else map(str, range(count)))]

            def with_component(k: int) -> Layer:
                return self._layer.edited(component=k - 1 if k else None, clim=None)

            chosen = 0 if component is None else int(component) + 1
            yield self._new(
                group,
                "component",
                "choice",
                "Component",
                with_component,
                value=chosen,
                choices=parts,
            )
        cmap = self._actor.options["cmap"]
        maps = [*dict.fromkeys([*_COLOR_MAPS, *[cmap] * isinstance(cmap, str)])]
        chosen = maps.index(cmap) if isinstance(cmap, str) else -1
        yield self._option(group, "cmap", "choice", "Map", value=chosen, choices=maps, values=maps)
        limits = [float(x) if math.isfinite(x) else None for x in self._actor.limits]
        is_fixed = self._options.get("clim") is not None
        looks: dict[str, Any] = {"value": limits, "fixed": is_fixed}
        if limits[0] is not None and limits[0] == limits[1] and text in fields:
            looks["width"] = width_of(self._result, text)
        yield self._new(group, "clim", "range", "Range", self._ranged, **looks)
        is_log = bool(self._actor.options["log"])
        yield self._new(group, "log", "switch", "Logarithmic", self._logarithmic, value=is_log)

    def _looks(self) -> Iterator[Control]:
        group, options = "Looks", self._options
        if self._is_volume or (self._schema.dimension == 3 and self._schema.fields):

            def styled(k: int) -> Layer:
                layer = self._layer if self._actor.limits else self._colored(self._schema.fields[0])
                plain = {"opacity": None if k else 1.0, "mode": "composite", "shade": False}
                return layer.edited(style=("surface", "volume")[k], **plain)

            styles = ["Surface", "Volume"]
            yield self._new(
                group,
                "style",
                "choice",
                "Draw as",
                styled,
                value=int(self._is_volume),
                choices=styles,
            )
        given = options.get("opacity")
        opacities = np.array(1.0 if given is None else given, float)
        peak = float((opacities[:, 1] if opacities.ndim == 2 else opacities).max())

        def fading(value: float) -> Layer:
            """A volume's opacities keep their proportions."""
            if not self._is_volume:
                return self._layer.edited(opacity=value)
            shape = opacities if given is not None and peak else np.linspace(0, 1, 5) ** 1.5
            scaled = shape.copy()
            column = scaled[:, 1] if scaled.ndim == 2 else scaled
            column[...] = (column / column.max() * value).round(6)
            return self._layer.edited(opacity=scaled.tolist())

        span = {"min": 0, "max": 1, "step": 0.01, "bounded": True}
        yield self._new(group, "opacity", "slider", "Opacity", fading, value=peak, **span)
        if not self._is_volume:
            yield self._option(
                group, "edges", "switch", "Edges", value=bool(self._actor.options.get("edges"))
            )

    def _filters(self) -> Iterator[Control]:
        steps, inputs, source = self._layer.steps, list[Source](), self._result
        for step in reversed(steps):
            # A subject may put steps of its own among the layer's.
            while source.step != step and source.parent:
                source = source.parent
            assert source.parent
            inputs.insert(0, source := source.parent)
        for number, (step, source) in enumerate(zip(steps, inputs, strict=True)):
            yield from self._filter(number, step, source)
        if len(steps) < _MOST_STEPS:
            kinds = ["Slice", "Clip", "Contour"]
            yield self._new(
                "Add a filter", "add", "buttons", "Add a filter", self._added, choices=kinds
            )

    def _added(self, kind: int) -> Layer:
        step: Step
        if kind < 2:
            # A plane in which flat data lies would show nothing new.
            widths = np.ptp(box_of(self._result), axis=0)
            axis = "xyz"[int(np.argmax(widths > 1e-3 * widths.max()))]
            step = PlaneCut.through_middle(kind == 1, axis, self._result)
            step = replace(step, is_flipped=kind == 1)
        else:
            color = self._options["color"]
            field = color if self._actor.limits and isinstance(color, str) else None
            step = LevelCut.through_middle(
                False, field or [*self._schema.fields, "x"][0], self._result
            )
        return replace(self._layer, steps=(*self._layer.steps, step))

    def _filter(self, number: int, step: Step, source: Source) -> Iterator[Control]:
        group, steps = f"{number + 1}. {step.noun.title()}", self._layer.steps

        def new(id: str, kind: str, label: str, change: Any, **looks: Any) -> Control:
            """A control whose `change` gives the step that takes this one's place, if any."""

            def changed(value: Any) -> Layer:
                own = filter(None, [change(value)])
                return replace(self._layer, steps=(*steps[:number], *own, *steps[number + 1 :]))

            return self._new(group, f"step/{number}/{id}", kind, label, changed, **looks)

        if isinstance(step, PlaneCut | LevelCut):
            is_plane = isinstance(step, PlaneCut)
            axes = [*AXES] if is_plane or step.is_clip else []
            fields = [] if is_plane and not step.is_clip else as_pieces(source.data).schema().fields
            if isinstance(step, LevelCut):
                fields = [*dict.fromkeys([*fields, step.field])]
                chosen = len(axes) + fields.index(step.field)
            else:
                chosen = axes.index(step.axis) if step.axis else -1

            def along(k: int) -> Step:
                if k < len(axes):
                    cut: Any = PlaneCut.through_middle(step.is_clip, axes[k], source)
                else:
                    cut = LevelCut.through_middle(step.is_clip, fields[k - len(axes)], source)
                return replace(cut, is_flipped=step.is_flipped)  # type: ignore[no-any-return]

            label = "By" if step.is_clip else "Normal" if is_plane else "Field"
            yield new("by", "choice", label, along, value=chosen, choices=axes + fields)
            low, high = step.range_in(source)
            label = "Position" if is_plane else "Level"
            yield new("value", "slider", label, step.moved, value=step.value, min=low, max=high)
            if step.is_clip:
                yield new(
                    "flip",
                    "choice",
                    "Keep",
                    lambda k: replace(step, is_flipped=bool(k)),
                    value=int(step.is_flipped),
                    choices=["What is above", "What is below"],
                )
        else:
            yield new("text", "note", step.flag().partition("=")[2], lambda _: step)
        yield new("remove", "remove", f"Remove the {step.noun}", lambda _: None)

    def _blocks(self, names: list[str]) -> Control:
        given = self._options.get("hidden_blocks") or ()
        hidden = [given] if isinstance(given, str) else given
        is_hidden = [any(f"{name}/".startswith(f"{path}/") for path in hidden) for name in names]

        def showing(numbers: list[int]) -> Layer:
            shown = set(numbers)
            return self._layer.edited(
                hidden_blocks=tuple(n for k, n in enumerate(names) if k not in shown)
            )

        value = [k for k in range(len(names)) if not is_hidden[k]]
        return self._new(
            "Blocks", "blocks", "checks", "Blocks", showing, value=value, choices=names, nested=True
        )

"""A file as the subject of a live view. Its scene is made by the very code of `tack render`."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import tack
from tack.cli import appearance, filters
from tack.cli.coloring import Part
from tack.cli.fields import names_of
from tack.cli.messages import Progress
from tack.cli.render import only_needed
from tack.cli.series import on_all_ranks, open_series, read_step
from tack.cli.viewed_steps import OnlyFields, as_typed, for_view, is_calc
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.dataset.subdivision.linearize import has_higher_order
from tack.live.content import Content, Layer
from tack.live.plan import Plan, Source, Step
from tack.live.shell_code import flags
from tack.live.subjects import Settings, Subject
from tack.paths import user_path

_LOOKS = {each.name: each.default for each in fields(appearance.Layer) if each.name != "steps"}
_NEED_A_FIELD = "cmap", "bands", "bar_title", "bar_location", "bar_format"


class ViewedFile(Subject):
    def __init__(
        self,
        file: str,
        layers: Sequence[appearance.Layer],
        looks: appearance.Appearance,
        step: int | None,
        time: float | None,
        span: slice | None,
        device: tack.Device,
        sphere: bool = False,
    ) -> None:
        self._sphere = sphere
        self._path, self._looks, self._device = str(user_path(file).absolute()), looks, device
        self.name, self._series, self._time = Path(self._path).name, None, time
        if span:
            open_series(file, span=span)  # It refuses a span that has no steps.
            step = range(len(open_series(file)))[span][0]
        whole, times = read_step(file, step, time, sphere)
        self.times, self._steps = times[span or slice(None)], range(len(times))[span or slice(None)]
        number = (step or 0) % max(len(times), 1)
        if time is not None:
            number = max(bisect.bisect(self.times, time) - 1, 0)
        source = self._source(whole, f"[{number}]" if time is None else f".at({time!r})")
        self._layers = [*_for_view(layers, source)]
        self._first = Settings(Content((*self._layers,)), 0 if span else number)

    def first(self) -> Settings:
        return self._first

    def load(self, step: int, values: Mapping[str, Any]) -> Content:
        series = self._series = self._series or open_series(self._path, sphere=self._sphere)
        whole = on_all_ranks(series, lambda: series[self._steps[step]])
        source = self._source(whole, f"[{self._steps[step]}]")
        return Content(tuple(replace(layer, source=source) for layer in self._layers))

    def compose(self, content: Content, plan: Plan) -> None:
        whole, parts = plan.filtered(content.layers[0].source, ()), list[Part]()
        for number, layer in enumerate(content.layers):
            calcs = [*itertools.takewhile(is_calc, layer.steps)]
            whole, steps = plan.filtered(whole, calcs), layer.steps[len(calcs) :]
            if layer.options["visible"]:
                looks = _for_render(layer)
                result = plan.results[number] = plan.filtered(
                    _needed(whole, steps, looks, plan), steps
                )
                own = [*looks.parts(whole.data, result.data)]
                parts, plan.owners = parts + own, plan.owners + [number] * len(own)
        self._looks.scene(whole.data, parts, None, {}, plan.start)

    def command(self, settings: Settings, plan: Plan) -> tuple[list[str], str]:
        if not plan.results:
            return [], "No command draws a picture with no layer."
        words, calcs = [self._path, *flags({"sphere": self._sphere})], list[str]()
        for number, layer in enumerate(settings.content.layers):
            if not layer.options["visible"]:
                # Later layers may use its fields.
                calcs += [step.flag() for step in itertools.takewhile(is_calc, layer.steps)]
                continue
            words += ["--layer"] * (number > min(plan.results))
            words += [*calcs, *(step.flag() for step in layer.steps), *_flags(_for_render(layer))]
            words += _plain_color_flag(layer)
            calcs = []
        looks = self._looks
        is_first_load = settings.content.layers[0].source is self._layers[0].source
        time = self._time if is_first_load else None
        step = self._steps[settings.step] if self._steps and time is None else None
        words += flags({"outline": looks.outline, "axes": looks.axes, "box": looks.box})
        words += [f"--label={','.join(map(repr, place))}={text}" for place, text in looks.labels]
        background = None if looks.background == "white" else looks.background or "none"
        words += flags({"title": looks.title or None, "background": background})
        return [*words, *flags({"step": step, "time": time, "device": self._device_name})], ""

    @property
    def _device_name(self) -> str | None:
        return None if self._device.type == "cpu" else str(self._device)

    def _source(self, whole: Any, choice: str) -> Source:
        device = f", device={self._device_name!r}" if self._device_name else ""
        sphere = ", sphere=True" * self._sphere
        reader, choice = ("open", choice) if self.times else ("read", "")
        return Source(whole, "data", f"tack.io.{reader}({self._path!r}{device}{sphere}){choice}")


def _needed(whole: Source, steps: Sequence[Step], looks: appearance.Layer, plan: Plan) -> Source:
    """What the filters start from. A click shows all fields, so they are kept where they can be.

    Curved cells are subdivided to suit the fields that they carry, and there `tack render`
    carries only those that it needs.
    """
    if not steps or not any(map_all_pieces(has_higher_order, whole.data)):
        return whole
    kept = names_of(only_needed(whole.data, [*map(as_typed, steps)], looks))
    return plan.filtered(whole, [OnlyFields((*kept,))])


def _for_view(layers: Sequence[appearance.Layer], source: Source) -> Iterator[Layer]:
    calcs: list[filters.Step] = []
    for layer in layers:
        own = layer.steps
        steps = [for_view(step, source.data, [*calcs, *own[:k]]) for k, step in enumerate(own)]
        calcs += own[: len([*itertools.takewhile(is_calc, steps)])]
        given = _given(layer, source, calcs)
        nouns = [given.get("style", "surface"), *(s.noun for s in steps if not is_calc(s))]
        yield Layer(layer.legend or nouns[-1].title(), source, given, (*steps,))


def _given(
    layer: appearance.Layer, source: Source, calcs: Sequence[filters.Step]
) -> dict[str, Any]:
    data = filters.apply_in_order(source.data, calcs, Progress(0))
    layer = layer.colored_for(data)
    given = {name: getattr(layer, name) for name in _LOOKS}
    if layer.volume is None:
        given["opacity"] = layer.opacity[0] if layer.opacity else 1.0
    else:
        field = layer.volume or appearance.usual_field(data, layer.color)
        given |= {"style": "volume", "color": field, "inner_color": layer.color}
        given["is_one_field"] = layer.color == field
    return given


def _for_render(layer: Layer) -> appearance.Layer:
    """The layer's looks as `tack render` has them. It has no steps."""
    options = layer.options
    own = {name: options.get(name, default) for name, default in _LOOKS.items()}
    opacity = own["opacity"]
    own["opacity"] = (
        None if opacity is None else (*opacity,) if isinstance(opacity, Sequence) else (opacity,)
    )
    own["clim"] = own["clim"] and tuple(own["clim"])
    if options["style"] == "volume":
        inner = own["color"] if options.get("is_one_field") else options.get("inner_color")
        own |= {"volume": own["color"], "color": inner, "rgb": False, "hidden_blocks": ()}
    else:
        own |= {"volume": None, "opacity": None if opacity == 1 else own["opacity"]}
        if own["color"] is None:
            own |= dict.fromkeys(_NEED_A_FIELD)
            own["contour_lines"] = own["contour_field"] and own["contour_lines"]
    return appearance.Layer((), **own)


def _plain_color_flag(layer: Layer) -> list[str]:
    """With no --color, `tack render` may take the only field."""
    looks = replace(_for_render(layer), steps=[*map(as_typed, layer.steps)])
    is_taken = looks.color is None and looks.colored_for(layer.source.data).color
    return [f"--color={appearance.NO_FIELD}"] if is_taken else []


def _flags(looks: appearance.Layer) -> Iterator[str]:
    own = {
        name: value for name, usual in _LOOKS.items() if (value := getattr(looks, name)) != usual
    }
    yield from (f"--hide={name}" for name in own.pop("hidden_blocks", ()))
    if isinstance(lines := own.get("contour_lines"), int):
        own["contour_lines"] = "round" if lines is True else f"count:{lines}"
    yield from flags(own)

"""What a view shows: layers of data, each with its filters and its looks."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import tack.dataset as td
from tack.dataset.model.partitioned import PerPiece
from tack.live.plan import Call, Source, Step, defaults_of
from tack.rendering import Actor, Scene
from tack.rendering.actors.actor import OutlineActor
from tack.rendering.actors.surface import SurfaceActor
from tack.rendering.actors.volume import VolumeActor
from tack.rendering.color_field import with_color_field
from tack.rendering.options import check_option_names
from tack.rendering.scene import stage_of

_SCENE_OPTIONS = ("background", "title", "axes")


@dataclass(frozen=True)
class Layer:
    """A dataset, the filters on it and the looks of their result.

    Attributes:
        given: The options that it came with. `color` is also a volume's field, `style` is
            "surface", "volume" or "outline", and `plain` is the colour while `color` is None.
        edits: The options that were changed in the page, which outlast the data.
        actor: One that already draws the dataset with the `given` options.
    """

    name: str
    source: Source
    given: Mapping[str, Any]
    steps: tuple[Step, ...] = ()
    edits: Mapping[str, Any] = field(default_factory=dict)
    actor: Actor | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {"style": "surface", "visible": True, "color": None, **self.given, **self.edits}

    def edited(self, **options: Any) -> Layer:
        return replace(self, edits={**self.edits, **options})

    def call(self) -> tuple[str, dict[str, Any]]:
        """The method of `Scene` that draws it, and those options that the method takes."""
        options = self.options
        method = {"surface": "add", "volume": "add_volume", "outline": "add_outline"}[
            options["style"]
        ]
        options["field"] = options["color"]
        if options["color"] is None:
            options["color"] = options.get("plain")
        return method, {name: options[name] for name in defaults_of(method) if name in options}


@dataclass(frozen=True)
class Content:
    """Layers, the options of their `Scene`, and the further calls that mark it, as a label does."""

    layers: tuple[Layer, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    marks: tuple[Call, ...] = ()

    @property
    def comm(self) -> Any:
        comms = (getattr(layer.source.data, "comm", None) for layer in self.layers)
        return next((comm for comm in comms if comm is not None), None)

    def edited_as(self, earlier: Content) -> Content:
        """This content, with the filters and the edits of the layers that it takes over from."""
        kept = [
            replace(layer, steps=old.steps, edits=old.edits)
            for layer, old in zip(self.layers, earlier.layers, strict=False)
        ]
        return replace(self, layers=(*kept, *self.layers[len(kept) :]))


def content_of(shown: Any, options: Mapping[str, Any], code: str = "") -> Content:
    """A copy of a dataset or a scene, which later changes to it do not reach.

    Args:
        options: For a dataset, those of `render` that are not about the camera.
        code: Python that gives it, if it is not a variable of the user's.
    """
    if isinstance(shown, Scene):
        if options:
            raise TypeError(f"a scene has its own looks, so it takes no {next(iter(options))!r}")
        return _of_scene(shown, Source(shown, "scene", code))
    if not isinstance(shown, td.DataSet | td.PartitionedDataSet):
        raise TypeError(f"a view shows a dataset or a scene, not {type(shown).__name__}")
    return of_source(Source(_snapshot(shown), "data", code), _with_own_fields(shown, options))


def of_source(source: Source, options: Mapping[str, Any]) -> Content:
    """The content of one dataset that nothing changes."""
    looks = defaults_of("add").keys() - {"self", "data"}
    check_option_names("show", options, {*looks, *_SCENE_OPTIONS, "outline", "box"})
    marks = [Call("add_outline", source, {})] if options.get("outline") else []
    marks += [Call("add_axes", None, {})] if options.get("box") else []
    layer = Layer("data", source, {name: options[name] for name in options if name in looks})
    return Content((layer,), {k: options[k] for k in _SCENE_OPTIONS if k in options}, (*marks,))


def _of_scene(scene: Scene, root: Source) -> Content:
    stage, layers, copies = stage_of(scene), [], dict[int, Any]()
    for number, original in enumerate(stage.actors):
        actor = copy.copy(original)
        if id(actor.data) not in copies:
            copies[id(actor.data)] = _snapshot(actor.data)
        given = _with_own_fields(actor.data, actor.options)
        actor.data, style = copies[id(actor.data)], "surface"
        if isinstance(actor, VolumeActor):
            given["color"], style = given.pop("field"), "volume"
        elif isinstance(actor, OutlineActor):
            style = "outline"
        elif isinstance(actor, SurfaceActor):
            given["plain"] = actor.default_color
        name = given.get("label") or (style != "outline" and actor.data.name) or style.title()
        source = Source(actor.data, "data", f"scene.actors[{number}].data", root)
        layers.append(Layer(name, source, given | {"style": style}, actor=actor))
    marks = [Call("add_label", None, label._asdict()) for label in stage.labels]
    if stage.box:
        marks += [Call("add_axes", None, {"titles": stage.box.titles, "grid": stage.box.has_grid})]
    *color, alpha = stage.background
    background = None if not alpha else "white" if color == [1, 1, 1] else tuple(color)
    options = {"background": background, "title": stage.title, "axes": stage.has_marker}
    return Content((*layers,), options, (*marks,))


def _snapshot(data: Any) -> Any:
    """A series copies the values and the positions of a step, and shares its cells."""
    return td.Series(lambda _: data, [0])[0]


def _with_own_fields(data: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with each field by its name if it is one of the dataset's, or else copied."""

    def own(given: Any) -> Any:
        if not isinstance(given, td.Field | PerPiece):
            return given
        if name := with_color_field(data, given)[1]:
            return name
        return given.transformed(lambda v: v.copy()) if isinstance(given, td.Field) else given

    return {name: own(value) for name, value in options.items()}

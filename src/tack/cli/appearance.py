"""The scene that `tack render`'s options describe, layer by layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from tack.cli import options
from tack.cli.coloring import Limits, Part, bar_options, scale_options
from tack.cli.fields import names_of
from tack.cli.filters import Contour, Slice, Step
from tack.notices import warn

if TYPE_CHECKING:
    from tack.rendering import Scene

NO_FIELD = "none"
"""The --color that asks for the default plain colour."""


@dataclass
class Layer:
    """A layer's filters and looks. Making one checks that its options go together."""

    steps: Sequence[Step]
    color: str | None = None
    volume: str | None = None
    mode: str = "composite"
    shade: bool = False
    cmap: str | None = None
    clim: tuple[float, float] | None = None
    log: bool = False
    component: int | None = None
    rgb: bool = False
    bands: int | None = None
    center: float | None = None
    bar_title: str | None = None
    bar_location: str | None = None
    bar_format: str | None = None
    legend: str | None = None
    contour_lines: bool | int | tuple[float, ...] | None = None
    contour_field: str | None = None
    contour_color: str | None = None
    lic: str | None = None
    opacity: tuple[float, ...] | None = None
    edges: bool = False
    hidden_blocks: Sequence[str] = ()
    line_width: float | None = None
    point_size: float | None = None

    def __post_init__(self) -> None:
        if self.volume is not None:
            if self.rgb:
                raise click.UsageError("--rgb is for surfaces, and not for a --volume")
            if self.hidden_blocks:
                raise click.UsageError("--hide is for surfaces, and not for a --volume")
            if self.shade and self.mode != "composite":
                raise click.UsageError(f"--shade does not go with --mode {self.mode}")
            return
        if self.shade or self.mode != "composite":
            raise click.UsageError(f"{'--shade' if self.shade else '--mode'} needs a --volume")
        if self.opacity and len(self.opacity) > 1:
            raise click.UsageError("only a --volume takes several numbers as its --opacity")

    def colored_for(self, data: Any) -> Layer:
        """The layer with its colour settled. The default is the only field, if that suits."""
        names = names_of(data)
        if self.color == NO_FIELD and NO_FIELD not in names:
            layer = replace(self, color=None)
        elif self.color is None and len(names) == 1 and self._takes_field(data, names[0]):
            layer = replace(self, color=names[0])
        else:
            layer = self
        if layer.color is None and layer.volume is None and (option := layer._scale_option()):
            raise click.UsageError(f"{option} needs a field: add --color FIELD or --volume FIELD")
        return layer

    def _takes_field(self, data: Any, name: str) -> bool:
        """A contour would have one value, and a surface's only vectors are mostly its normals."""
        from tack.dataset.fields.spaces import Constant
        from tack.dataset.pieces.ghosts import as_pieces

        form, kinds = as_pieces(data).schema().whole_form(name), {*map(type, self.steps)}
        if self.volume is not None or not (form.is_nodal or form.kind[0] is Constant):
            return False
        if Contour in kinds or self.legend or self.opacity or self.contour_field:
            return bool(self._scale_option())
        return bool(self._scale_option()) or Slice in kinds or not form.dtype.shape

    def _scale_option(self) -> str | None:
        """The first of the given options that need a field."""
        given = {
            "--cmap": self.cmap,
            "--clim": self.clim,
            "--log": self.log,
            "--component": self.component is not None,
            "--rgb": self.rgb,
            "--bands": self.bands,
            "--center": self.center is not None,
            "--bar-title": self.bar_title,
            "--bar-location": self.bar_location,
            "--bar-format": self.bar_format,
            "--contour-lines": self.contour_lines and not self.contour_field,
        }
        return next(filter(given.get, given), None)

    def parts(self, whole: Any, filtered: Any) -> Iterator[Part]:
        """What it draws of a file's data and of what the filters made of that.

        A volume is what the filters left, if that is solid. Otherwise it is the whole data, with
        what they left inside it.
        """
        from tack.dataset.pieces.wrapper import map_all_pieces
        from tack.rendering.color_field import plain_color

        if self.volume is not None:
            is_solid = 3 in map_all_pieces(lambda piece: piece.topology.dimension, filtered)
            is_alone = is_solid or filtered is whole
            field = self.volume or usual_field(whole, self.color)
            yield Part(self, filtered if is_alone else whole, field, is_volume=True)
            if is_alone:
                if self.edges or self.color not in (None, field):
                    warn("--color and --edges are for surfaces, and the picture has only a volume")
                if self.lic or self.contour_lines or self.contour_field:
                    warn(
                        "--lic and contour lines are for surfaces, and the layer has only a volume"
                    )
                return
        is_mapped = self.color is not None and not (self.rgb or plain_color(filtered, self.color))
        yield Part(self, filtered, self.color if is_mapped else None, is_volume=False)


@dataclass
class Appearance:
    """The options that are for the whole picture."""

    outline: bool
    axes: bool
    box: tuple[str, ...] | None
    labels: Sequence[tuple[options.Point, str]]
    title: str
    background: str | None

    def scene(
        self,
        whole: Any,
        parts: Sequence[Part],
        time: float | None,
        limits: Limits,
        new_scene: Callable[..., Any] | None = None,
    ) -> Scene:
        """The scene of the layers' parts.

        Args:
            whole: The file's data.
            time: What to add to the title, if anything.
            limits: The colour limits of all time steps, for when the options give none.
            new_scene: What takes the place of `Scene`.
        """
        from tack.rendering.scene import scene_to_draw_once

        stamp = "" if time is None else f"t = {time:.6g}"
        title = ", ".join(filter(None, (self.title, stamp)))
        scene: Scene = (new_scene or scene_to_draw_once)(
            background=self.background, title=title, axes=self.axes
        )
        for part, scale in zip(parts, scale_options(parts, limits), strict=True):
            layer = part.layer
            scale |= bar_options(part, parts, scale.get("color_bar", True))
            if part.is_volume:
                scale |= {"opacity": layer.opacity, "mode": layer.mode, "shade": layer.shade}
                scene.add_volume(part.data, str(part.field), **scale)
                continue
            scene.add(
                part.data,
                color=layer.color,
                rgb=layer.rgb,
                opacity=layer.opacity[0] if layer.opacity and layer.volume is None else 1.0,
                label=layer.legend,
                edges=layer.edges,
                hidden_blocks=layer.hidden_blocks,
                contours=layer.contour_lines,
                contour_field=layer.contour_field,
                contour_color=layer.contour_color,
                lic=layer.lic,
                line_width=layer.line_width,
                point_size=layer.point_size,
                **({} if layer.color is None else scale),
            )
        for position, text in self.labels:
            scene.add_label(position, text)
        if self.box:
            scene.add_axes(self.box)
        return scene.add_outline(whole) if self.outline else scene


def usual_field(data: Any, color: str | None) -> str:
    names = names_of(data)
    if color and color in names:
        return color
    if len(names) != 1:
        raise ValueError(
            f"--volume needs a field's name: the fields are {', '.join(map(repr, names)) or 'none'}"
        )
    return names[0]

"""`Actor`: one dataset in a scene, with the options that say how it looks."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

from tack.dataset.arguments.anatomy import spaces_of
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.wrapper import map_own_pieces
from tack.dataset.ranks import together
from tack.rendering.annotations.entries import Bar, LegendEntry
from tack.rendering.bounds import Bounds, bounds_of, corners_of
from tack.rendering.color_field import color_types, plain_color, with_color_field
from tack.rendering.color_scale import ColorScale, component_index
from tack.rendering.colors import Color, Rgb, parse_color
from tack.rendering.options import check_option_names
from tack.rendering.primitives import Primitives
from tack.rendering.primitives.capsules import lines_between
from tack.rendering.volumes.volume import Volume

_OUTLINE_WIDTH = 1.5


class _Option:
    """An option as an attribute. Assigning to it updates the actor."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, actor: Actor | None, _: type) -> Any:
        return self if actor is None else actor.options.get(self._name)

    def __set__(self, actor: Actor, value: Any) -> None:
        actor.update(**{self._name: value})


class Actor:
    """One dataset in a scene, as `Scene.actors` lists it.

    Its options are those with which it was added, and `visible`. Changing its field, colour scale,
    opacity or visibility reuses its triangles, their normals and their tree for shadows.

    Attributes:
        data: The dataset that was added.
        visible: Whether it is drawn. Assigning to it is short for `update`, and so is assigning to
            `color`, `cmap`, `clim` or `opacity`.

    Examples:
        >>> import tack.dataset as td
        >>> (actor,) = tack.rendering.Scene().add(td.wavelet()).actors
        >>> actor.update(color="z", cmap="plasma").limits
        (-10.0, 10.0)
        >>> actor.visible = False
    """

    visible, color, cmap, clim, opacity = (_Option() for _ in range(5))

    # An update replaces these and never changes them, so a shallow copy is a snapshot.
    primitives: Sequence[Primitives] = ()
    volume: Volume | None = None
    scale: ColorScale | None = None
    bar: Bar | None = None
    legend_entry: LegendEntry | None = None
    cell_starts: Sequence[int] = (0,)
    is_overlay = is_glyphs = False
    """Whether it has only glyphs, lines or points, and whether only glyphs."""
    bounds: Bounds

    def __init__(self, data: AnyDataSet, options: Mapping[str, Any]) -> None:
        self.data, self.comm = data, getattr(data, "comm", None)
        self.spaces = spaces_of(data)
        self._options = {**options, "visible": True}
        self._apply(set(options))

    @property
    def options(self) -> Mapping[str, Any]:
        """All the options as they were last given. They are read-only."""
        return MappingProxyType(self._options)

    @property
    def limits(self) -> tuple[float, float] | None:
        """The values at the colour map's ends, or None if there is no colour map."""
        return None if self.scale is None else (self.scale.low, self.scale.high)

    def update(self, **options: Any) -> Self:
        """Change some options, and keep the others. After an error, nothing has changed.

        A new field or colour scale reads the dataset's values as they are now. A `component` that
        a new field lacks is dropped. With pieces on several ranks, all ranks make this call.

        Args:
            **options: `visible`, or any option of the method that added the actor.

        Returns:
            This actor.

        Raises:
            TypeError: There is no such option.
            ValueError: An option is out of its range.
        """
        draft = copy.copy(self)
        with together(self.comm):
            check_option_names("this actor", options, self._options)
            draft._options = self._options | self._outdated_by(options) | options
            if changed := set(options) - {"visible"}:
                draft._apply(changed)
        vars(self).update(vars(draft))
        return self

    def _outdated_by(self, options: Mapping[str, Any]) -> dict[str, None]:
        field, component = (
            options.get("color", options.get("field")),
            self._options.get("component"),
        )
        if field is None or component is None or plain_color(self.data, field):
            return {}
        types = color_types(with_color_field(self.data, field)[0])
        is_kept = component_index(component, max((t.size for t in types), default=1)) is not None
        return {} if is_kept else {"component": None}

    def _apply(self, changed: set[str]) -> None:
        """Bring what is drawn up to date with these options."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<Actor of {self.data.num_cells:,} cells{'' if self.visible else ', hidden'}>"


class OutlineActor(Actor):
    """The edges of the box around a dataset. They have the colour `ink` while `color` is None."""

    is_overlay = True

    def __init__(self, data: AnyDataSet, color: Color | None, ink: Rgb) -> None:
        self.ink, self._box = ink, bounds_of(data)
        super().__init__(data, {"color": color})

    def _apply(self, changed: set[str]) -> None:
        color, box = self.ink if self.color is None else parse_color("color", self.color), self._box
        corners = corners_of(box.lower, box.upper)
        ends = [corners[[k, k | bit]] for k in range(8) for bit in (1, 2, 4) if not k & bit]
        own = [] if box.is_empty else map_own_pieces(lambda p: p.geometry.values, self.data)[:1]
        self.primitives = [lines_between(ends, like, color, _OUTLINE_WIDTH) for like in own]
        self.bounds = Bounds([(p.simplices.positions, 0.0) for p in self.primitives], self.comm)

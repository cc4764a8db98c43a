"""A probed line, or any other straight one, as a line plot of its fields."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

import tack.dataset as td
from tack.dataset import DataSet
from tack.dataset.fields.field import with_units_shown
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.rendering.annotations.pen import printable
from tack.rendering.bounds import FLAT, bounds_of
from tack.rendering.color_field import plain_color, with_color_field
from tack.rendering.color_scale import Limits, component_named
from tack.rendering.figures.image import images_in
from tack.rendering.figures.text import (
    axes_or_current,
    listed,
    name_axis,
    properties_of,
    show_legend,
)
from tack.rendering.planes import direction_of
from tack.rendering.types import Floats

_PROBES_OWN = _DISTANCE, _VALID = "distance", "valid"


class Line(NamedTuple):
    """A dataset of lines, and the unit vector along them if they lie on a straight line."""

    data: AnyDataSet
    direction: Floats | None


class _Series(NamedTuple):
    """Values with their name, which are on the cells or on the points."""

    name: str
    values: Floats
    is_on_cells: bool


def line_of(data: AnyDataSet, ax: Any, is_asked: bool) -> Line | None:
    """The data as a line, if a line plot `is_asked` for or if it is a straight one with fields.

    Over other data, a line is taken to be a part of that picture.
    """
    if max(map_all_pieces(lambda piece: piece.topology.dimension, data), default=0) != 1:
        if is_asked:
            raise ValueError("x= and y= are for a line plot, and this data is not a line")
        return None
    direction, names = direction_of(bounds_of(data)), _field_names(data)
    is_usual = direction is not None and bool(names) and not images_in(axes_or_current(ax))
    return Line(data, direction) if is_asked or is_usual else None


def plot_line(
    line: Line,
    ax: Any,
    *,
    color: Any,
    title: str,
    x: Any = None,
    y: Any = None,
    component: int | str | None = None,
    log: bool = False,
    clim: Limits | None = None,
    line_width: float | None = None,
    **style: Any,
) -> Axes:
    """Plot `y`, or else the field of `color`, or else every field, against `x` or the distance."""
    data, names = line.data, _field_names(line.data)
    if y is None and color is not None and not plain_color(data, color):
        y, color = color, None
    if y is None:
        y = [name for name in names if name not in _PROBES_OWN]
    fields = y if isinstance(y, list | tuple) else [y]
    if x is None and _DISTANCE in names:
        x = _DISTANCE
    series = [_series_of(data, each, component) for each in fields]
    if _VALID in names:
        valid = _series_of(data, _VALID, None)
        series = [_with_gaps(each, valid) for each in series]
    across = None if x is None else _series_of(data, x, None)
    mesh, axes = _on_every_rank(with_color_field(data, None)[0]), axes_or_current(ax)
    along = _abscissa(mesh, line.direction)
    across = across or along
    style |= {k: v for k, v in (("color", color), ("linewidth", line_width)) if v is not None}
    points, cells = _path_along(mesh, along.values if line.direction is not None else None)
    for each in series:
        xs, ys = (
            np.append(s.values, np.nan)[cells if s.is_on_cells else points] for s in (across, each)
        )
        if not (across.is_on_cells or each.is_on_cells):
            is_new = np.r_[True, np.diff(points) != 0]
            xs, ys = xs[is_new], ys[is_new]
        own: dict[str, Any] = {"label": _as_plain(each.name)} | style
        axes.plot(xs, ys, **own)
    name_axis(axes.xaxis, across.name)
    if len(series) == 1:
        name_axis(axes.yaxis, series[0].name)
    if len(series) > 1 or "label" in style:
        show_legend(axes)
    if title:
        axes.set_title(title, **properties_of(title))
    axes.set(**({"yscale": "log"} if log else {}), **({} if clim is None else {"ylim": clim}))
    return axes


def _with_gaps(series: _Series, valid: _Series) -> _Series:
    """Where a probe missed the mesh, integers are 0, since they have no NaN."""
    if series.name in _PROBES_OWN or series.is_on_cells or valid.is_on_cells:
        return series
    return series._replace(values=np.where(valid.values == 0, np.nan, series.values))


def _as_plain(name: str) -> str:
    return listed(name.replace("$", r"\$"))


def _field_names(data: AnyDataSet) -> list[str]:
    def names(piece: DataSet) -> list[str]:
        return [
            k for k, field in piece.fields.items() if isinstance(field.space, td.H1 | td.Constant)
        ]

    return [*dict.fromkeys(name for found in map_all_pieces(names, data) for name in found)]


def _series_of(data: AnyDataSet, field: Any, component: int | str | None) -> _Series:
    shown, name = with_color_field(data, field)
    whole = _on_every_rank(shown)
    (found,) = whole.fields.values()
    index, suffix = component_named(component, found.values.dtype.size)
    label = with_units_shown(f"{name} {suffix}".strip(), found.units)
    if found.values.dtype.shape:
        found = (
            td.magnitude(whole, found) if component is None else td.component(whole, found, index)
        )
    if isinstance(found.space, td.L2):
        found = td.project(whole, found, td.H1(whole))
    values = found.numpy().astype(float)
    return _Series(printable(label), values, isinstance(found.space, td.Constant))


def _on_every_rank(data: AnyDataSet) -> DataSet:
    if isinstance(data, DataSet):
        return data
    merged = td.merge_pieces(data)
    whole: DataSet = merged if data.comm is None else data.allgather([merged.to_device("cpu")])[0]
    return whole


def _abscissa(mesh: DataSet, direction: Floats | None) -> _Series:
    """The coordinate of a line that runs along an axis, and else the distance from its start."""
    positions = mesh.positions().astype(float)
    if direction is None:
        steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
        return _Series(_DISTANCE, np.r_[0, np.cumsum(steps)], False)
    axis = int(np.argmax(abs(direction)))
    if np.linalg.norm(np.delete(direction, axis)) <= FLAT:
        return _Series("xyz"[axis], positions[:, axis], False)
    distances = positions @ direction * np.sign(direction[axis])
    return _Series(_DISTANCE, distances - np.nanmin(distances), False)


def _path_along(mesh: DataSet, places: Floats | None) -> tuple[Any, Any]:
    """The point and the cell at both ends of each segment, with -1 for both at a gap.

    The segments follow the points' `places` on a straight line, if they have such.
    """
    ids, offsets = (
        np.asarray(each) for each in (mesh.topology.connectivity, mesh.topology.offsets)
    )
    cells = np.repeat(np.arange(mesh.num_cells), np.diff(offsets))
    is_joined = cells[:-1] == cells[1:]
    ends, cells = np.c_[ids[:-1], ids[1:]][is_joined], cells[1:][is_joined]
    if places is not None:
        ends = np.take_along_axis(ends, np.argsort(places[ends], axis=1), axis=1)
        order = np.argsort(places[ends[:, 0]], kind="stable")
        ends, cells = ends[order], cells[order]
    gaps = 2 * (np.flatnonzero(ends[1:, 0] != ends[:-1, 1]) + 1)
    return np.insert(ends.ravel(), gaps, -1), np.insert(np.repeat(cells, 2), gaps, -1)

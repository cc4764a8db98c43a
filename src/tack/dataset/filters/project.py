"""Filling a space: from a field in another, or from a function of position."""

from __future__ import annotations

from typing import Any

from tack.dataset.core.dataset import DataSet
from tack.dataset.core.lifting import on_pieces
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import Space
from tack.dataset.ops.functions import sampled


@on_pieces(Field)
def project(data: DataSet, field: str | Field, space: Space) -> Field:
    """A field in another space of the same mesh.

    A cell's value is the field's mean over it. Any other is the field's value where it sits, or the
    mean of what the cells there see if they differ. So cells to points is the mean over a point's
    cells. Values on faces or edges go to a cell or a point as the mean over its own.

    >>> import tack.dataset as td
    >>> line = td.uniform_grid((3,))
    >>> line.fields["u"] = [2.0, 4.0]
    >>> td.project(line, "u", td.H1(line)).numpy().tolist()
    [2.0, 3.0, 4.0]
    """
    return projected(data.fields.resolve(field), _own(data, space))


@on_pieces(Field)
def interpolate(data: DataSet, func: Any, space: Space) -> Field:
    """A `@tack.func` of position, or an implicit function, wherever a space's values sit.

    >>> import tack.dataset as td
    >>> @tack.func
    ... def square(p):
    ...     return p.x**2
    >>> line = td.uniform_grid((2,))
    >>> td.interpolate(line, square, td.H1(line, order=2)).numpy().tolist()
    [0.0, 1.0, 0.25]
    """
    return sampled(func, _own(data, space))


def _own(data: DataSet, space: Space) -> Space:
    if not isinstance(space, Space):
        raise TypeError(f"space must be a space such as H1(data), not {space!r}")
    if not space._mesh.is_like(data._mesh):
        raise ValueError("the space belongs to another mesh")
    return space if space._mesh is data._mesh else space._on(data)

"""Filling a space: from a field in another, or from a function of position."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.dataset.fields.evaluation import evaluate_function
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant, Space
from tack.dataset.filters.on_boxes import on_boxes, project_boxes
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.needs import Needs
from tack.dataset.numerics.precision import for_means
from tack.dataset.output.blanking import projected_from_visible
from tack.dataset.pieces.wrapper import on_pieces


def _needs(data: DataSet, field: str | Field, space: Space) -> Needs:
    source, target = data.fields.resolve(field).space, _checked_space(data, space)
    is_in_cells = isinstance(source, H1 | L2 | Constant) and isinstance(target, L2 | Constant)
    return Needs(not (is_in_cells or source == target))


@on_boxes(project_boxes)
@on_pieces(Field, needs=_needs, batches=True)
def project(data: DataSet, field: str | Field, space: Space) -> Field:
    """Move a field to another space of the same mesh.

    A cell's value is the field's mean over it. Any other is the field's value where it sits, or the
    mean of what the cells there see if they differ. So cells to points is the mean over a point's
    cells. If those differ in dimension, it is over the highest whose mean is not NaN. Values on
    faces or edges go to a cell or a point as the mean over its own. A cell field's boundary values
    go to their faces, and a point of such faces gets the mean over those alone.

    Args:
        field: A field, or its name.
        space: The new space, such as `H1(data)` or `Constant(data)`.

    Returns:
        A float field in `space`, or the field itself if it is there already.

    Raises:
        ValueError: The space belongs to another mesh, or the spaces differ and one is oriented.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((3,))
        >>> line.fields["u"] = [2.0, 4.0]
        >>> td.project(line, "u", td.H1(line)).numpy().tolist()
        [2.0, 3.0, 4.0]
    """
    source, target = data.fields.resolve(field), _checked_space(data, space)
    if source.space == target:
        return source
    return projected_from_visible(data, for_means(source), target)


@on_pieces(Field)
def interpolate(data: DataSet, func: Callable[..., Any], space: Space) -> Field:
    """Make a field by evaluating a function wherever a space's values sit.

    Args:
        func: A `@tack.func` from a position to a number, a vector or a matrix, or an implicit
            function such as `Sphere`.
        space: A space of `data`, such as `H1(data, order=2)`.

    Returns:
        A field in `space`.

    Raises:
        ValueError: The space belongs to another mesh.
        tack.CompileError: `func` does not compile for a position.

    Examples:
        >>> import tack.dataset as td
        >>> @tack.func
        ... def square(p):
        ...     return p.x**2
        >>> line = td.uniform_grid((2,))
        >>> td.interpolate(line, square, td.H1(line, order=2)).numpy().tolist()
        [0.0, 1.0, 0.25]
    """
    return evaluate_function(func, _checked_space(data, space))


def _checked_space(data: DataSet, space: Space) -> Space:
    if not isinstance(space, Space):
        raise TypeError(f"space must be a space such as H1(data), not {space!r}")
    if not space.mesh.is_like(data.mesh):
        raise ValueError("the space belongs to another mesh")
    return space if space.mesh is data.mesh else space.on_mesh(data)

"""Fields from other fields, value by value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tack import Array, device_class, empty, func
from tack.algorithms.selection import take
from tack.arrays import CountingArray, Transform
from tack.arrays.inputs import integer
from tack.arrays.reductions import numbers_in
from tack.dataset.arguments.fields import called, check_vector, in_space
from tack.dataset.fields.boundary_values import BoundaryValues, faces_of_any, on_faces
from tack.dataset.fields.field import Field
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, L2, Space, Values
from tack.dataset.model.dataset import DataSet
from tack.dataset.numerics.precision import for_means, needs_f64
from tack.dataset.pieces.wrapper import on_pieces
from tack.dataset.views.vectors import length
from tack.lang.intrinsics import shape_of
from tack.lang.types import f64
from tack.math import isnan


@on_pieces(Field)
def compute(data: DataSet, func: Callable[..., Any], *fields: str | Field) -> Field:
    """Apply a `@tack.func` to some fields, value by value, in one kernel.

    If a field has integers that f32 would round, the default float is f64.

    Args:
        func: Takes one value of each field, and returns a number, a vector or a matrix.
        *fields: Fields or their names. They must be in one space, except that `H1` and `L2` of
            either order may be mixed. `data.geometry` goes with any space, and gives the position
            of each value.

    Returns:
        A field in the fields' space. If they differ it is the one that holds them all:
            discontinuous if any is, and of the highest order.

    Raises:
        ValueError: There is no field, or the fields are in spaces that do not mix.
        tack.CompileError: `func` does not compile for these values.

    Examples:
        >>> import tack.dataset as td
        >>> @tack.func
        ... def moment(mass, position):
        ...     return mass * position.x
        >>> line = td.uniform_grid((3,))
        >>> line.fields["mass"] = [2.0, 4.0]
        >>> td.compute(line, moment, "mass", line.geometry).numpy().tolist()
        [1.0, 6.0]
    """
    return _computed(data, func, fields)


@on_pieces(Field)
def magnitude(data: DataSet, field: str | Field) -> Field:
    """The length of each value of a field: the root of the sum of its components' squares.

    Six components are a symmetric tensor, as for `as_tensor`, so the last three count twice.

    Args:
        field: A field of numbers, vectors or matrices, or its name.

    Returns:
        A scalar field in the same space.

    Examples:
        >>> import tack.dataset as td
        >>> td.magnitude(td.point_cloud([[0, 0]], {"v": [[3, 4]]}), "v").numpy().tolist()
        [5.0]
    """
    return _computed(data, _magnitude, [field], flips=[False])


@on_pieces(Field)
def dot(data: DataSet, a: str | Field, b: str | Field) -> Field:
    """The dot product of two vector fields.

    Args:
        a: A vector field, or its name.
        b: A field of the same width. Two components also go with three, as if z were 0.

    Returns:
        A scalar field, in the space that `compute` chooses.

    Raises:
        ValueError: The widths do not match, or the fields are in spaces that do not mix.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[1, 2, 3]], {"v": [[3, 4]]})
        >>> td.dot(cloud, "v", cloud.geometry).numpy().tolist()
        [11.0]
    """
    shapes = {data.fields.resolve(each).values.dtype.shape for each in (a, b)}
    if len(shapes) > 1 or len(min(shapes)) != 1:
        for each in (a, b):
            check_vector("dot", data.fields.resolve(each), each)
    return _computed(data, _dot, [a, b], flips=[True, True])


@on_pieces(Field)
def cross(data: DataSet, a: str | Field, b: str | Field) -> Field:
    """The cross product of two vector fields.

    Args:
        a: A field of two or three components, or its name. A missing z is 0.
        b: Another such field.

    Returns:
        A field of three components, in the space that `compute` chooses.

    Raises:
        ValueError: A field has another width, or the two are in spaces that do not mix.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[1, 0, 0]], {"v": [[0, 2]]})
        >>> td.cross(cloud, cloud.geometry, "v").numpy().tolist()
        [[0.0, 0.0, 2.0]]
    """
    for each in (a, b):
        check_vector("cross", data.fields.resolve(each), each)
    return _computed(data, _cross, [a, b], flips=[True, True])


@on_pieces(Field)
def component(data: DataSet, field: str | Field, index: int | tuple[int, int]) -> Field:
    """One component of a field of vectors or matrices.

    Args:
        field: A field, or its name.
        index: The component's number, or for matrices `(row, column)`. A negative one counts from
            the end.

    Returns:
        A scalar field in the same space, with the same type of number.

    Raises:
        IndexError: The field has no such component.

    Examples:
        >>> import tack.dataset as td
        >>> td.component(td.point_cloud([[0, 0]], {"v": [[3, 4]]}), "v", 1).numpy().tolist()
        [4]
    """
    type = data.fields.resolve(field).values.dtype
    indices = [integer(i, "index") for i in (index if isinstance(index, tuple | list) else [index])]
    shape = type.shape or (1,)
    axes = list(zip(indices, shape, strict=False))
    if len(indices) != len(shape) or not all(-n <= i < n for i, n in axes):
        raise IndexError(f"{called(field)} holds {type}, which has no component {index}")
    place = int(np.ravel_multi_index([i % n for i, n in axes], shape))
    return _computed(data, _Component(place), [field], flips=[True], copies=True)


@on_pieces(Field)
def composite(data: DataSet, *fields: str | Field) -> Field:
    """Join fields into one vector field.

    Args:
        *fields: Fields or their names, in spaces that `compute` can mix. Matrices count by rows.

    Returns:
        A vector field with all their components, in order.

    Raises:
        ValueError: There is no field, or the fields are in spaces that do not mix.

    Examples:
        >>> import tack.dataset as td
        >>> cloud = td.point_cloud([[0, 0]], {"u": [3.0], "v": [4.0]})
        >>> td.composite(cloud, "u", "v").numpy().tolist()
        [[3.0, 4.0]]
    """
    given = [*map(data.fields.resolve, fields)]
    if any(field.values.dtype.scalar.is_float for field in given):
        given = [*map(for_means, given)]
    return _computed(data, _composite, given, copies=True)


@on_pieces(Field)
def as_tensor(data: DataSet, field: str | Field) -> Field:
    """Read a field of six or nine components as 3×3 matrices.

    Args:
        field: A field, or its name. Nine components are read by rows, and six as the XX, YY, ZZ,
            XY, YZ and XZ of a symmetric matrix.

    Returns:
        A field of 3×3 matrices in the same space.

    Raises:
        ValueError: The field has another number of components.

    Examples:
        >>> import tack.dataset as td
        >>> stress = td.point_cloud([[0, 0]], {"s": [[1, 2, 3, 4, 5, 6]]})
        >>> td.as_tensor(stress, "s").numpy()[0].tolist()
        [[1, 4, 6], [4, 2, 5], [6, 5, 3]]
    """
    type = data.fields.resolve(field).values.dtype
    if type.shape not in ((6,), (9,), (3, 3)):
        raise ValueError(
            f"as_tensor needs six or nine components, but {called(field)} holds {type}"
        )
    return _computed(data, _tensor, [field], flips=[True], copies=True)


def _computed(
    data: DataSet,
    function: Callable[..., Any],
    given: Sequence[str | Field],
    flips: list[bool] | None = None,
    *,
    copies: bool = False,
) -> Field:
    """Bring the fields to one space, and apply a function to their values.

    `flips` says for each field whether the result changes sign with it, which decides whether a
    result on faces or edges is oriented. A function that `copies` numbers rounds none.
    """
    if not callable(function):
        raise TypeError(f"func must be a @tack.func, not {type(function).__name__}")
    fields = [data.fields.resolve(each) for each in given]
    if not fields:
        raise ValueError(
            "at least one field is needed: for a function of position, use interpolate()"
        )
    others = [field for field in fields if field.values is not data.mesh.nodes] or fields
    space = _common_space([field.space for field in others])
    if isinstance(space, Values):
        oriented = [getattr(field.space, "oriented", False) for field in fields]
        is_odd = all(oriented) if flips is None else sum(map(min, oriented, flips)) % 2 == 1
        space = Values(data, space.on, is_odd)
    arrays = tuple(
        space.device_positions()
        if field not in others
        else field.values
        if isinstance(space, Values) or field.space == space
        else projected(for_means(field), space).values
        for field in fields
    )
    wide = empty(1, f64, device=data.device) if not copies and needs_f64(*fields) else None

    def applied(arrays: tuple[Any, ...]) -> Array:
        places = CountingArray(len(arrays[0]), device=data.device)
        return Transform(places, _Applied(function, arrays, wide)).copy()

    values = applied(arrays)
    boundaries = [field.sparse_boundary for field in fields if field.sparse_boundary is not None]
    if not boundaries:
        return Field(space, values)
    faces, ids = data.topology.faces, faces_of_any(boundaries)
    at_faces = tuple(
        on_faces(field.values, field.sparse_boundary, faces, ids)
        if field in others
        else take(Values(data, "faces").device_positions(), ids)
        for field in fields
    )
    return Field(space, values, boundary=BoundaryValues(ids, applied(at_faces), len(faces)))


def _common_space(spaces: list[Space]) -> Space:
    if all(isinstance(space, H1 | L2) for space in spaces):
        kind = L2 if any(isinstance(space, L2) for space in spaces) else H1
        return kind(spaces[0].mesh, max(getattr(space, "order", 1) for space in spaces))
    if len(places := dict.fromkeys(space.entities for space in spaces)) > 1:
        raise ValueError(f"the fields are on {' and '.join(places)}: project() them to one space")
    return spaces[0]


@device_class
class _Applied:
    def __init__(
        self, function: Callable[..., Any], arrays: tuple[Any, ...], wide: Array | None
    ) -> None:
        self.function, self.arrays, self.wide = function, arrays, wide

    @func
    def __call__(self, i: int) -> Any:
        _ = self.wide  # An array of f64 that a kernel reads makes that its default float.
        return self.function(*(values[i] for values in self.arrays))


@device_class
class _Component:
    def __init__(self, place: int) -> None:
        self.place = place

    @func
    def __call__(self, value: Any) -> Any:
        return _composite(value)[self.place]


@func
def _composite(*values: Any) -> Any:
    numbers = tuple(number for value in values for number in numbers_in(value))
    return [numbers[k] for k in range(len(numbers))]


@func
def _magnitude(value: Any) -> Any:
    vector: Any = float(_composite(_tensor(value) if shape_of(value) == (6,) else value))
    return vector.sum() if any(isnan(vector)) else length(vector)


@func
def _dot(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        return in_space(a).dot(in_space(b))
    return sum(float(x) * float(y) for x, y in zip(a, b, strict=True))


@func
def _cross(a: Any, b: Any) -> Any:
    return in_space(a).cross(in_space(b))


@func
def _tensor(value: Any) -> Any:
    t = _composite(value)
    if len(t) == 6:
        return [[t[0], t[3], t[5]], [t[3], t[1], t[4]], [t[5], t[4], t[2]]]
    return [[t[3 * i + j] for j in range(3)] for i in range(3)]

"""Fields from other fields, value by value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tack import Array, device_class, empty, func
from tack.arrays import CountingArray, Transform
from tack.arrays.inputs import integer
from tack.dataset.arguments.fields import called, check_vector
from tack.dataset.fields import value_math
from tack.dataset.fields.boundary_values import BoundaryValues
from tack.dataset.fields.expressions import (
    boundary_faces,
    common_space,
    stored,
    values_in,
    values_on_faces,
)
from tack.dataset.fields.field import Field
from tack.dataset.fields.operations import Place
from tack.dataset.fields.spaces import Constant, Values
from tack.dataset.model.collective import AnyDataSet, collective
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.numerics.precision import for_means, needs_f64
from tack.dataset.pieces.formulas import evaluated
from tack.dataset.pieces.wrapper import on_pieces
from tack.lang.types import f64


@collective
def compute(data: AnyDataSet, func: str | Callable[..., Any], *fields: str | Field) -> Field | Any:
    """Compute a field from others, value by value, in one kernel.

    Args:
        func: An expression, such as `"0.5 * rho * dot(U, U) + p"`. Or a `@tack.func` that takes one
            value of each field, and returns a number, a vector or a matrix. Its default float is
            f64 if a field has integers that f32 would round.
        *fields: For a function, fields or their names. They must be in one space, except that `H1`
            and `L2` of either order may be mixed. `data.geometry` goes with any space, and gives
            the position of each value.

    Returns:
        A field in the fields' space. If they differ it is the one that holds them all:
            discontinuous if any is, and of the highest order. An expression of point fields and
            cell fields is on the cells.

    Raises:
        ValueError: The expression has a slip, a function has no field, or the fields are in spaces
            that do not mix.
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
        >>> td.compute(line, "mass * x").numpy().tolist()
        [1.0, 6.0]
    """
    if not isinstance(func, str):
        return _apply_function(data, func, *fields)
    if fields:
        raise TypeError("an expression names its own fields, so compute takes none after it")
    if isinstance(data, PartitionedDataSet):
        return PerPiece(map(stored, evaluated(data, func)))
    check_dataset(data)
    return stored(evaluated(data, func))


@on_pieces(Field)
def _apply_function(data: DataSet, func: Callable[..., Any], *fields: str | Field) -> Field:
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
    return _computed(data, Place(place), [field], flips=[True], copies=True)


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
    return _computed(data, value_math.joined, given, copies=True)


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
    return _computed(data, value_math.as_matrix, [field], flips=[True], copies=True)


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
    space = common_space(fields)
    others = [field.space for field in fields if field.values is not data.mesh.nodes]
    if isinstance(space, Constant) and any(each != space for each in others):
        raise ValueError("the fields are on points and cells: project() them to one space")
    if isinstance(space, Values):
        oriented = [getattr(field.space, "oriented", False) for field in fields]
        is_odd = all(oriented) if flips is None else sum(map(min, oriented, flips)) % 2 == 1
        space = Values(data, space.on, is_odd)
    arrays = tuple(values_in(space, field) for field in fields)
    wide = empty(1, f64, device=data.device) if not copies and needs_f64(*fields) else None

    def applied(arrays: tuple[Any, ...]) -> Array:
        places = CountingArray(len(arrays[0]), device=data.device)
        return Transform(places, _Applied(function, arrays, wide)).copy()

    values = applied(arrays)
    if (faces := boundary_faces(fields)) is None:
        return Field(space, values)
    on_faces = applied(tuple(values_on_faces(field, faces) for field in fields))
    return Field(space, values, boundary=BoundaryValues(faces, on_faces, data.mesh.count("faces")))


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


@func
def _magnitude(value: Any) -> Any:
    return value_math.magnitude(float(value))


@func
def _dot(a: Any, b: Any) -> Any:
    return value_math.dot(float(a), float(b))


@func
def _cross(a: Any, b: Any) -> Any:
    return value_math.cross(float(a), float(b))

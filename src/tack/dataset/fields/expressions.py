"""Lazy fields: a tree of operations on other fields, which a kernel evaluates where it reads."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tack import Array, Device, device_class, func
from tack.algorithms.selection import take
from tack.arrays import ConstantArray
from tack.arrays.computed import AnyArray, ComputedArray
from tack.arrays.inputs import numbers
from tack.dataset.fields.boundary_values import BoundaryValues, faces_of_any, on_faces, with_nan
from tack.dataset.fields.field import Field, widest_float
from tack.dataset.fields.operations import Numbers, Operation, Shape, operation_named
from tack.dataset.fields.projection import projected
from tack.dataset.fields.spaces import H1, L2, Constant, Space, Values
from tack.lang.intrinsics import shape_of
from tack.lang.types import ElementType, ScalarType, bool_, f32, f64, i64, shaped, u64

MAX_OPERATIONS = 100
"""A larger operand is evaluated at once, so that a loop's `u = u + du` takes bounded work."""


class Term(NamedTuple):
    """An operation on its operands: other terms, fields, and constants as NumPy arrays.

    Attributes:
        size: The number of operations in the tree.
        fields: The distinct fields in the tree.
        scalar: The result's type of number. With no field there is no device to decide it yet.
    """

    operation: Operation
    operands: tuple[Any, ...]
    shape: Shape
    size: int
    fields: tuple[Field, ...]
    scalar: ScalarType | None = None


def apply(name: str, *given: Any, space: Space | None = None) -> Any:
    """An operation on fields and numbers. With no field and no `space`, it gives a `Term`.

    Raises:
        TypeError: An operand is neither a field nor a constant.
        ValueError: The operands do not suit the operation, or their spaces do not combine.
    """
    operands = [*map(_operand, given)]
    if name in ("**", "pow") and len(given) == 2 and (plain := _plain_power(operands[1])):
        name, operands = plain, operands[:1]
    shapes = [*map(_shape, operands)]
    operation = operation_named(name, shapes)
    size = 1 + sum(each.size for each in operands if isinstance(each, Term))
    fields = tuple(dict.fromkeys(itertools.chain(*map(_fields_in, operands))))
    term = Term(operation, tuple(operands), operation.shape(*shapes), size, fields)
    if (space := common_space(fields) if fields else space) is None:
        return term
    _check_constants(given, space)
    if isinstance(space, Values):
        space = Values(space.mesh, space.on, _is_oriented(term))
    return LazyField(space, term._replace(scalar=_result_scalar(term, space.topology.device)))


class LazyField(Field):
    """What an operator gives. It reads its operands' arrays each time that it is read."""

    def __init__(self, space: Space, term: Term) -> None:
        self._space, self.term = space, term

    @functools.cached_property
    def _values(self) -> Any:
        return self.of_arrays(lambda leaf: values_in(self._space, leaf), self._space.size)

    @functools.cached_property
    def sparse_boundary(self) -> BoundaryValues | None:  # type: ignore[override]
        if (faces := boundary_faces(self.term.fields)) is None:
            return None
        stored = self.of_arrays(lambda leaf: values_on_faces(leaf, faces), len(faces)).copy()
        return self._checked_boundary(
            BoundaryValues(faces, stored, self._space.mesh.count("faces"))
        )

    def __bool__(self) -> bool:
        if self._values.dtype.scalar is not bool_:
            return True
        raise TypeError(
            "a comparison of fields has a truth value at each place: join such fields with & and "
            "|, as in (0 < p) & (p < 1), or ask whether two are one object with `is`"
        )

    def of_arrays(
        self, array_of: Callable[[Field], AnyArray], size: int, device: Device | None = None
    ) -> AnyArray:
        """The expression of other values, which a function gives for each of its fields."""
        device, array_of = device or self._space.topology.device, functools.cache(array_of)

        def steps(operand: Any, scalar: ScalarType) -> list[_Read | _Step]:
            if isinstance(operand, Field):
                return [_Read(array_of(operand))]
            if not isinstance(operand, Term):
                value, dtype = operand.astype(scalar.dtype), shaped(operand.shape, scalar)
                return [_Read(ConstantArray(size, value, dtype, device=device))]
            scalars = _operand_scalars(operand, device)
            kind = _StepByComponent if operand.operation.is_by_component else _Step
            dtype = shaped(operand.shape, _result_scalar(operand, device))
            earlier = itertools.chain(*map(steps, operand.operands, scalars))
            return [*earlier, kind(operand.operation.function, scalars, dtype)]

        return Expression(tuple(steps(self.term, f32)), size, device)


class Expression(ComputedArray):
    """Steps in postfix order. The compiler unrolls them, so their stack costs nothing."""

    def __init__(self, steps: tuple[Any, ...], size: int, device: Device) -> None:
        self.steps = steps
        super().__init__(size, steps[-1].dtype, device)

    @func
    def element(self, index: int) -> Any:
        stack: Any = ()
        for step in self.steps:
            stack = step.run(stack, index)
        return stack[0]


@device_class
class _Read:
    def __init__(self, values: AnyArray) -> None:
        self.values = values

    @func
    def run(self, stack: Any, index: int) -> Any:
        return (*stack, self.values[index])


@device_class
class _Step:
    """Replaces the top of the stack with a function of it. Each operand is converted first."""

    def __init__(self, function: Any, scalars: tuple[ScalarType, ...], dtype: ElementType) -> None:
        self.function, self.scalars, self.dtype = function, scalars, dtype

    @func
    def run(self, stack: Any, index: int) -> Any:
        kept = len(stack) - len(self.scalars)
        operands = (scalar(x) for scalar, x in zip(self.scalars, stack[kept:], strict=True))
        return (*stack[:kept], self.dtype.scalar(self.of(*operands)))

    @func
    def of(self, *values: Any) -> Any:
        return self.function(*values)


class _StepByComponent(_Step):
    @func
    def of(self, *values: Any) -> Any:
        shape = self.dtype.shape
        if len(shape) == 0:
            return self.function(*values)
        if len(shape) == 1:
            return [self.function(*(_item(x, k) for x in values)) for k in range(shape[0])]
        return [
            [self.function(*(_item(_item(x, i), j) for x in values)) for j in range(shape[1])]
            for i in range(shape[0])
        ]


@func
def _item(value: Any, index: int) -> Any:
    return value[index] if len(shape_of(value)) else value


def stored(field: Field) -> Field:
    """The field with its values in memory, if it is lazy."""
    if not isinstance(field.values, Expression):
        return field
    return Field(
        field.space, field.values.copy(), boundary=field.sparse_boundary, units=field.units
    )


# Spaces.


def common_space(fields: Sequence[Field]) -> Space:
    """Where a function of these fields has its values. The geometry goes with any space."""
    spaces = [field.space for field in fields if not _is_geometry(field)] or [fields[0].space]
    mesh = spaces[0].mesh
    if not all(field.space.mesh.is_like(mesh) for field in fields):
        raise ValueError(
            "the fields belong to different meshes: probe() one on the other's mesh, or if both "
            "meshes are alike, as two time steps are, take Field(one.space, other.values)"
        )
    if all(isinstance(space, H1 | L2) for space in spaces):
        kind = L2 if any(isinstance(space, L2) for space in spaces) else H1
        return kind(mesh, max(getattr(space, "order", 1) for space in spaces))
    if all(isinstance(space, H1 | L2 | Constant) for space in spaces):
        return Constant(mesh)
    if len(places := dict.fromkeys(space.entities for space in spaces)) > 1:
        raise ValueError(f"the fields are on {' and '.join(places)}: project() them to one space")
    return spaces[0]


def values_in(space: Space, field: Field) -> Any:
    """A field's values in the `common_space` of it and others."""
    if field.space == space or isinstance(field.space, Values):
        return field.values
    if _is_geometry(field):
        return space.on_mesh(field.space.mesh).device_positions()
    return _floats_in(space, field)


def boundary_faces(fields: Sequence[Field]) -> Array | None:
    """The faces on which any of these fields has a boundary value."""
    boundaries = [field.sparse_boundary for field in fields if field.sparse_boundary is not None]
    return faces_of_any(boundaries) if boundaries else None


def values_on_faces(field: Field, faces: Array) -> Array:
    mesh = field.space.mesh
    if isinstance(field.space, Constant):
        return on_faces(field.values, field.sparse_boundary, mesh.topology.faces, faces)
    return take(values_in(Values(mesh, "faces"), field), faces)


def _floats_in(space: Space, field: Field) -> Any:
    dtype = field.values.dtype
    floats = dtype if dtype.scalar.is_float else with_nan(dtype, field.values.device)
    return projected(field if floats == dtype else field.astype(floats), space).values


def _is_geometry(field: Field) -> bool:
    return field.values is field.space.mesh.nodes


def _is_oriented(operand: Any) -> bool:
    if not isinstance(operand, Term):
        return isinstance(operand, Field) and getattr(operand.space, "oriented", False)
    operation = operand.operation
    varying = [each for each in operand.operands[operation.conditions :] if _fields_in(each)]
    flags = [*map(_is_oriented, varying)]
    if operation.sign == "product":
        return sum(flags) % 2 == 1
    return operation.sign == "sum" and bool(flags) and all(flags)


# Operands.


def _operand(given: Any) -> Any:
    if isinstance(given, LazyField):
        return given.term if given.term.size < MAX_OPERATIONS else stored(given)
    if isinstance(given, Field | Term):
        return given
    shape = np.shape(given) if isinstance(given, Array | ComputedArray) else None
    if shape is None and (constant := numbers(given)).dtype.kind in "biuf":
        if constant.size <= 9 and constant.ndim <= 2 and 1 not in constant.shape and constant.size:
            return constant.copy()
        shape = constant.shape
    what = f"an array of the shape {shape}" if shape else repr(given)
    raise TypeError(
        f"a field combines with a field, a number, a vector or a matrix, not with {what}: "
        "make values for each place a Field(space, values)"
    )


def _check_constants(given: Sequence[Any], space: Space) -> None:
    for each in given:
        if isinstance(each, np.ndarray) and each.shape[:1] == (space.size,):
            raise ValueError(
                f"an array of the shape {each.shape} could be one constant, or a value for each of "
                f"the {space.entities}: pass its tolist(), or a Field(space, values)"
            )


def _plain_power(exponent: Any) -> str | None:
    is_number = isinstance(exponent, np.ndarray) and not exponent.ndim
    return {2: "**2", 3: "**3", 0.5: "sqrt"}.get(exponent.item()) if is_number else None


def _shape(operand: Any) -> Shape:
    return tuple(operand.values.dtype.shape if isinstance(operand, Field) else operand.shape)


def _fields_in(operand: Any) -> tuple[Field, ...]:
    if isinstance(operand, Field):
        return (operand,)
    return operand.fields if isinstance(operand, Term) else ()


# Types. A constant takes the type of the fields that it meets, as a Python number does in NumPy.


def _result_scalar(operand: Any, device: Device) -> ScalarType:
    if isinstance(operand, Field):
        return operand.values.dtype.scalar  # type: ignore[no-any-return]
    if not isinstance(operand, Term):
        is_whole = operand.dtype.kind == "i" or (
            operand.dtype.kind == "u" and operand.max() < 2**63
        )
        return bool_ if operand.dtype == bool else i64 if is_whole else widest_float(device)
    if operand.scalar:
        return operand.scalar
    scalar = _operand_scalars(operand, device)[-1]
    return bool_ if operand.operation.numbers is Numbers.TEST else scalar


def _operand_scalars(term: Term, device: Device) -> tuple[ScalarType, ...]:
    """The type that each operand is converted to."""
    operation = term.operation
    operands = term.operands[operation.conditions :]
    scalars = [_result_scalar(each, device) for each in operands]
    has_floats = any(scalar.is_float for scalar in scalars)
    if operation.numbers is Numbers.BITS and has_floats:
        raise TypeError("&, | and ^ take truth values or integers: write (a < b) & (c < d)")
    if operation.numbers is Numbers.LOGIC:
        if has_floats and term.shape:
            raise TypeError("and, or and not take conditions: for a product, write dot(a, b)")
        scalar = bool_
    elif operation.numbers in (Numbers.COPY, Numbers.BITS) and len({*scalars}) == 1:
        scalar = scalars[0]
    elif operation.numbers is Numbers.BITS:
        scalar = u64 if u64 in scalars else i64
    elif operation.numbers is not Numbers.FLOAT and not has_floats and u64 not in scalars:
        scalar = i64
    else:
        scalar = _float_for(operands, scalars, device)
    return (bool_,) * operation.conditions + (scalar,) * len(operands)


def _float_for(operands: Sequence[Any], scalars: list[ScalarType], device: Device) -> ScalarType:
    """f32, unless it would round a field's values or cannot hold a constant."""
    of_fields = [type for each, type in zip(operands, scalars, strict=True) if _fields_in(each)]
    sizes = [np.abs(each.astype(float)) for each in operands if isinstance(each, np.ndarray)]
    limits = np.finfo(np.float32)
    is_extreme = any(
        (((size > 0) & (size < limits.tiny)) | ((size > limits.max) & (size < np.inf))).any()
        for size in sizes
    )
    is_wide = any(with_nan(scalar, device) is f64 for scalar in of_fields)
    return widest_float(device) if is_wide or is_extreme or not of_fields else f32

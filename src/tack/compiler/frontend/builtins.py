"""Python's built-in functions and Tack's constructors, as they work in a kernel."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tack.compiler import ir
from tack.compiler.frontend import (
    array_expressions,
    calls,
    complexes,
    expressions,
    iteration,
    mathematics,
    memory,
    numbers,
    objects,
    outside,
    places,
    tensors,
)
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    Box,
    Complex,
    Fields,
    Instance,
    Range,
    Refusal,
    Scalar,
    Scheduled,
    Super,
    Tensor,
    describe,
    is_array,
    is_float,
    is_literal,
    is_truth,
    known_integer,
)
from tack.lang import intrinsics
from tack.lang import tensors as constructors
from tack.lang.decorators import is_device_class
from tack.lang.types import ScalarType, TensorType, f32

# Conversions


@implements(int)
def _int(cx: Context, x: Any, /) -> Any:
    def truncate(item: Scalar) -> Scalar:
        if is_literal(item) and math.isfinite(item):
            return int(item)
        is_narrow = isinstance(item, ir.Value) and item.type.bits < cx.defaults.integer.bits
        is_other = is_float(item) or is_truth(item) or is_narrow
        return numbers.convert(cx, item, cx.defaults.integer) if is_other else item

    return tensors.by_component(cx, functools.partial(outside.computed, cx, truncate), x)


@implements(float)
def _float(cx: Context, x: Any, /) -> Any:
    if isinstance(x, str):
        try:
            return float(x)
        except ValueError as error:
            raise Refusal(str(error)) from None
    of = functools.partial(mathematics.as_float, cx)
    return tensors.by_component(cx, functools.partial(outside.computed, cx, of, in_floats=True), x)


@implements(bool)
def _bool(cx: Context, x: Any, /) -> Any:
    return expressions.truth_of(cx, x)


@implements(intrinsics.bitcast)
def _bitcast(cx: Context, x: Any, dtype: Any) -> Any:
    type = memory.as_element_type(dtype).scalar

    def reinterpret(item: Scalar) -> ir.Value:
        own = numbers.common_type(cx, [item])
        if not isinstance(item, ir.Value) or own.bits != type.bits:
            given = own if isinstance(item, ir.Value) else "a weak number"
            raise Refusal(
                f"bitcast to {type} needs a {type.bits}-bit type, not {given}: cast first"
            )
        return cx.builder.bitcast(numbers.convert(cx, item, own), type)

    return tensors.by_component(cx, reinterpret, x)


# Ranges and sequences


@implements(range)
def _range(cx: Context, first: Any, stop: Any = None, step: Any = 1, /) -> Range:
    bounds = (0, first, step) if stop is None else (first, stop, step)
    result = Range(*(numbers.as_index(cx, bound, "a bound of a range") for bound in bounds))
    if result.step == 0:
        raise Refusal("the step of a range must not be zero")
    return result


@implements(intrinsics.ndindex)
def _ndindex(cx: Context, *ranges: Any) -> Box | Range:
    axes = [memory.index_list(axis) for axis in ranges]
    for axis, given in zip(axes, ranges, strict=True):
        is_shape = any(given is shape for shape in cx.shapes)
        if is_shape or (isinstance(given, tuple | Tensor) and len(axis) != 2):
            raise Refusal(
                "ndindex takes sizes and (start, stop) pairs: for a shape, write *a.shape"
            )
    box = Box(tuple(_range(cx, *axis) for axis in axes))
    return box.axes[0] if len(axes) == 1 else box


@implements(intrinsics.serial)
def _serial(cx: Context, items: Any) -> Scheduled:
    return Scheduled(items.items if isinstance(items, Scheduled) else items, is_parallel=False)


@implements(iter)
def _iter(cx: Context, iterable: Any, /) -> Any:
    """Lets an `__iter__` that returns `iter(range(n))` work on the host too."""
    return iterable


@implements(len)
def length(cx: Context, x: Any, /) -> Any:
    if isinstance(x, Instance):
        return objects.special_method(cx, x, "__len__")
    if (is_array(x) or isinstance(x, Tensor | Fields)) and x.shape:
        return x.shape[0]
    if isinstance(x, tuple):
        return len(x)
    reason = ", since it has no axis" * is_array(x)
    raise Refusal(f"{describe(x)} has no len(){reason}")


@implements(tuple)
def _tuple(cx: Context, items: Any = (), /) -> tuple[Any, ...]:
    return tuple(expressions.unrolled(cx, items))


@implements(reversed)
def _reversed(cx: Context, items: Any, /) -> Any:
    if isinstance(items, Scheduled):
        return Scheduled(_reversed(cx, items.items), items.is_parallel)
    if is_array(items):
        return places.item(cx, items, slice(None, None, -1))
    if not isinstance(items, Range):
        return tuple(reversed(expressions.unrolled(cx, items)))

    def compute(symbol: str, a: Any, b: Any) -> int | ir.Value:
        return numbers.as_index(cx, numbers.binary(cx, symbol, a, b), "a bound of a range")

    span = compute("*", compute("-", iteration.count_of(cx, items), 1), items.step)
    before = compute("-", items.start, items.step)
    return Range(compute("+", items.start, span), before, compute("-", 0, items.step))


@implements(divmod)
def _divmod(cx: Context, a: Any, b: Any, /) -> tuple[Any, ...]:
    return tuple(mathematics.arithmetic(cx, symbol, a, b) for symbol in ("//", "%"))


@implements(enumerate)
def _enumerate(cx: Context, items: Any, /, start: Any = 0) -> Any:
    def numbered(position: Any, item: Any) -> tuple[Any, Any]:
        return mathematics.arithmetic(cx, "+", position, start), item

    if _is_counted(items):
        return iteration.side_by_side(cx, [items], numbered)
    return tuple(numbered(*pair) for pair in enumerate(expressions.unrolled(cx, items)))


def _is_counted(items: Any) -> bool:
    """Whether only a loop can go through them."""
    if isinstance(items, Range):
        return not all(isinstance(bound, int) for bound in (items.start, items.stop, items.step))
    return is_array(items) or isinstance(items, Fields | Instance)


@implements(zip)
def _zip(cx: Context, *sequences: Any, strict: Any = False) -> Any:
    if (
        not strict
        and sequences
        and all(_is_counted(x) or isinstance(x, Range) for x in sequences)
        and any(map(_is_counted, sequences))
    ):
        return iteration.side_by_side(cx, sequences, lambda _, *items: items)
    columns = [expressions.unrolled(cx, sequence) for sequence in sequences]
    if strict and len(set(map(len, columns))) > 1:
        raise Refusal("these sequences differ in length")
    return tuple(expressions.within_limit([*zip(*columns, strict=False)]))


@implements(sum)
def _sum(cx: Context, items: Any, /, start: Any = None) -> Any:
    if is_array(items):
        items = (calls.call(cx, np.sum, [items, 0]),)
    terms = [*([] if start is None else [start]), *expressions.unrolled(cx, items)]
    first, *rest = terms or [0]
    return functools.reduce(functools.partial(mathematics.arithmetic, cx, "+"), rest, first)


# Masks


def _fold_mask(cx: Context, symbol: str, mask: Any) -> Any:
    if is_array(mask):
        return calls.call(cx, np.any if symbol == "|" else np.all, [mask])
    items = mask if isinstance(mask, tuple) else tensors.items_of(tensors.numeric(cx, mask))
    first, *rest = [expressions.truth_of(cx, item) for item in items] or [symbol == "&"]
    return numbers.chain(cx, symbol, first, rest)


implements(any)(lambda cx, mask, /: _fold_mask(cx, "|", mask))
implements(all)(lambda cx, mask, /: _fold_mask(cx, "&", mask))


@implements(intrinsics.select)
def _select(cx: Context, mask: Any, a: Any, b: Any) -> Any:
    choose = functools.partial(tensors.choose, cx)
    return tensors.by_component(cx, choose, mask, a, b, on_complex=choose)


# Vectors and matrices


def _construct(cx: Context, shape: tuple[int, ...], *args: Any) -> Any:
    if len(args) <= 1 and all(map(constructors.is_type_spelling, args)):
        return TensorType(shape, memory.as_element_type(args[0]).scalar if args else f32)
    return tensors.construct(cx, shape, args)


def _register_constructor(constructor: object, shape: tuple[int, ...]) -> None:
    implements(constructor)(lambda cx, *args: _construct(cx, shape, *args))


for _constructor, _shape in constructors.CONSTRUCTOR_SHAPES.items():
    _register_constructor(_constructor, _shape)


@implements(constructors.Vector, constructors.Matrix, constructors.Matrix.rows)
def _from_list(cx: Context, items: Any, /) -> Any:
    return tensors.numeric(cx, items)


def _sizes(*sizes: Any) -> tuple[int, ...]:
    shape = tuple(known_integer(size) or 0 for size in sizes)
    if min(shape) < 1 or math.prod(shape) > constructors.MAX_COMPONENTS:
        raise Refusal(
            f"the sizes must be constants that give 1 to {constructors.MAX_COMPONENTS} components"
        )
    return shape


@implements(constructors.vec)
def _vec(cx: Context, n: Any, dtype: Any = f32) -> TensorType:
    return TensorType(_sizes(n), memory.as_element_type(dtype).scalar)


@implements(constructors.mat)
def _mat(cx: Context, rows: Any, columns: Any, dtype: Any = f32) -> TensorType:
    return TensorType(_sizes(rows, columns), memory.as_element_type(dtype).scalar)


@implements(constructors.identity)
def _identity(cx: Context, n: Any) -> Tensor:
    size, _ = _sizes(n, n)
    return Tensor((size, size), tuple(float(i == j) for i in range(size) for j in range(size)))


@implements(constructors.Vector.zero, constructors.Matrix.zero)
def _zero(cx: Context, dtype: Any, *sizes: Any) -> Any:
    shape = _sizes(*sizes)
    return calls.call(cx, dtype, [Tensor(shape, (0,) * math.prod(shape))])


implements(constructors.Matrix.identity)(
    lambda cx, dtype, n: calls.call(cx, dtype, [_identity(cx, n)])
)
implements(constructors.Matrix.cols)(lambda cx, vectors: calls.call(cx, np.transpose, [vectors]))


# Objects


@implements(super)
def _super(cx: Context) -> Super:
    frame = cx.frame
    instance = frame.names.get(next(iter(frame.definition.signature.parameters), ""))
    home = cx.dependencies.look_up(frame.function, "name", "__class__")
    if not isinstance(instance, Instance) or home not in instance.cls.__mro__:
        raise Refusal("super() only works in a method of a device class")
    return Super(instance, instance.cls.__mro__.index(home) + 1)


@implements(isinstance)
def _isinstance(cx: Context, value: Any, classes: Any, /) -> bool:
    options = classes if isinstance(classes, tuple) else (classes,)
    if is_array(value) and all(map(is_device_class, options)):
        return False
    if not isinstance(value, Instance) or not all(isinstance(option, type) for option in options):
        raise Refusal("isinstance only tests the class of a device-class object")
    return issubclass(value.cls, options)


# For the library's own device functions


implements(intrinsics.in_kernel)(lambda cx: True)


@implements(intrinsics.require)
def _require(cx: Context, condition: Any, message: str) -> None:
    if condition is not True:
        raise Refusal(message)


@implements(intrinsics.type_of)
def _type_of(cx: Context, x: Any) -> ScalarType:
    if isinstance(x, Complex):
        return complexes.type_of(cx, x)
    if is_array(x):
        return array_expressions.element_type(cx, x).scalar
    return numbers.common_type(cx, tensors.items_of(tensors.numeric(cx, x)))


@implements(intrinsics.holds_truth)
def _holds_truth(cx: Context, x: Any) -> bool:
    return all(map(is_truth, tensors.items_of(tensors.numeric(cx, x))))


@implements(intrinsics.shape_of)
def _shape_of(cx: Context, x: Any) -> tuple[int, ...]:
    return () if isinstance(x, Complex) else tensors.shape_of(tensors.numeric(cx, x))


@implements(intrinsics.default_float)
def _default_float(cx: Context) -> ScalarType:
    cx.has_users_code = True
    return cx.users_defaults.float


@implements(intrinsics.has_fma)
def _has_fma(cx: Context) -> bool:
    return cx.options.fma

"""NumPy's functions and its arrays' methods, as they work in a kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tack.compiler.dependencies import MISSING
from tack.compiler.frontend import array_expressions as arrays
from tack.compiler.frontend import array_reductions as reductions
from tack.compiler.frontend import (
    calls,
    complexes,
    expressions,
    mathematics,
    memory,
    numbers,
    records,
    storage,
    tensors,
    views,
)
from tack.compiler.frontend.context import Context, implements
from tack.compiler.frontend.values import (
    AnyArray,
    ArrayRef,
    Complex,
    Fields,
    Lazy,
    Method,
    Refusal,
    Row,
    Tensor,
    View,
    is_array,
    is_scalar,
    known_integer,
)
from tack.lang import intrinsics
from tack.lang import math as tack_math
from tack.lang.prelude import complexes as complex_prelude
from tack.lang.prelude import ufuncs
from tack.lang.prelude.methods import MATRIX_METHODS, VECTOR_METHODS
from tack.lang.types import ElementType

# Functions of numbers

_OPERATORS = {
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "power": "**",
    "left_shift": "<<",
    "right_shift": ">>",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
}
_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_IN_PRELUDE = (
    *("maximum", "minimum", "sign", "signbit", "heaviside", "floor", "ceil", "trunc", "square"),
    *("reciprocal", "fmod", "add", "logaddexp", "sinc", "degrees", "radians"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
)
_ON_COMPLEX = (
    ufuncs.square,
    ufuncs.reciprocal,
    ufuncs.add,
    ufuncs.logical_not,
    complex_prelude.phase,
)
_SYNONYMS: dict[object, object] = {
    np.fmin: tack_math.min,
    np.fmax: tack_math.max,
    np.rint: tack_math.round,
    np.fabs: np.absolute,
    np.conjugate: complex.conjugate,
    np.divmod: divmod,
    np.deg2rad: np.radians,
    np.rad2deg: np.degrees,
    np.fix: np.trunc,
    np.ndindex: intrinsics.ndindex,
}


def _mapped(cx: Context, function: Any, *operands: Any) -> Any:
    """A function of the prelude, by component."""

    given = [k for k, operand in enumerate(operands) if operand is not None]

    def of(*items: Any) -> Any:
        found = dict(zip(given, items, strict=True))
        return calls.call(cx, function, [*map(found.get, range(len(operands)))])

    on_complex = of if function in _ON_COMPLEX else None
    return tensors.by_component(cx, of, *(operands[k] for k in given), on_complex=on_complex)


def _define(spelling: Any, handler: Callable[..., Any]) -> None:
    arity = getattr(spelling, "nin", None)

    @implements(spelling)
    def call(cx: Context, *operands: Any, out: Any = None) -> Any:
        if arity and len(operands) == arity + 1:
            operands, out = operands[:-1], operands[-1]
        if arity and len(operands) != arity:
            raise Refusal(f"np.{spelling.__name__} takes {arity} operand(s), not {len(operands)}")
        result = handler(cx, *operands)
        if out is None:
            return result
        if not is_array(out) or isinstance(out, Lazy):
            raise Refusal("`out` must be an array: assign the result instead")
        arrays.store(cx, out, result)
        return out


def _calling(function: Any) -> Callable[..., Any]:
    return lambda cx, *operands: calls.call(cx, function, operands)


def _bound(handler: Callable[..., Any], first: Any) -> Callable[..., Any]:
    return lambda cx, *operands: handler(cx, first, *operands)


for _name, _function in tack_math.MATH_FUNCTIONS.items():
    if isinstance(_ufunc := getattr(np, _name, None), np.ufunc):
        _define(_ufunc, _calling(_function))
for _name, _symbol in _OPERATORS.items():
    _define(getattr(np, _name), _bound(mathematics.arithmetic, _symbol))
for _name, _symbol in _COMPARISONS.items():
    _define(getattr(np, _name), _bound(mathematics.comparison, _symbol))
for _name in _IN_PRELUDE:
    _define(getattr(np, _name), _bound(_mapped, getattr(ufuncs, _name)))
for _spelling, _meaning in _SYNONYMS.items():
    _define(_spelling, _calling(_meaning))
_define(np.negative, lambda cx, x: expressions.unary(cx, "-", x))
_define(np.positive, lambda cx, x: expressions.unary(cx, "+", x))
_define(np.invert, lambda cx, x: expressions.unary(cx, "~", x))
_define(np.matmul, lambda cx, a, b: reductions.matmul(cx, a, b))

implements(np.clip)(lambda cx, a, a_min=None, a_max=None: _mapped(cx, ufuncs.clip, a, a_min, a_max))
implements(np.where)(
    lambda cx, condition, x, y, /: calls.call(cx, intrinsics.select, [condition, x, y])
)
implements(np.angle)(lambda cx, z: _mapped(cx, complex_prelude.phase, z))
implements(np.real)(lambda cx, val: _part(cx, val, "real"))
implements(np.imag)(lambda cx, val: _part(cx, val, "imag"))


@implements(np.round, np.around)
def _round(cx: Context, a: Any, decimals: Any = 0) -> Any:
    def of(x: Any) -> Any:
        return calls.call(cx, ufuncs.rounded, [x, decimals])

    return tensors.by_component(cx, of, a, on_complex=lambda z: Complex(of(z.real), of(z.imag)))


@implements(np.isclose)
def _isclose(cx: Context, a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return _mapped(cx, ufuncs.isclose, a, b, rtol, atol)


def _part(cx: Context, value: Any, name: str) -> Any:
    if isinstance(value, ArrayRef | View) and arrays.element_type(cx, value).scalar.is_complex:
        return views.part_of(cx, value, is_imag=name == "imag")
    if name == "real" and isinstance(value, ArrayRef | View):
        return value
    part = functools.partial(complexes.attribute, cx, name=name)
    return tensors.by_component(cx, part, value, on_complex=part)


# Reductions and products

_REDUCERS = {
    np.sum: "total",
    np.prod: "product",
    np.mean: "mean",
    np.var: "variance",
    np.std: "deviation",
    np.min: "least",
    np.amin: "least",
    np.max: "greatest",
    np.amax: "greatest",
    np.argmin: "place_of_least",
    np.argmax: "place_of_greatest",
    np.any: "has_any",
    np.all: "has_all",
    np.count_nonzero: "count_nonzero",
}


def _define_reduction(spelling: object, name: str) -> None:
    @implements(spelling)
    def reduce(
        cx: Context, a: Any, axis: Any = None, *, keepdims: Any = False, ddof: Any = 0
    ) -> Any:
        reducer = getattr(reductions, name)
        if ddof != 0 and name not in ("variance", "deviation"):
            raise Refusal("only var and std take `ddof`")
        reducer = functools.partial(reducer, ddof=ddof) if ddof != 0 else reducer
        return reductions.reduced(cx, reducer, a, axis, keepdims=keepdims)


for _spelling, _name in _REDUCERS.items():
    _define_reduction(_spelling, _name)
implements(np.linalg.norm)(
    lambda cx, x, *, axis=None, keepdims=False: reductions.reduced(
        cx, reductions.norm, x, axis, keepdims=keepdims
    )
)


@implements(np.dot)
def _dot(cx: Context, a: Any, b: Any) -> Any:
    if all(is_array(x) or isinstance(x, Tensor | tuple) for x in (a, b)):
        return reductions.matmul(cx, a, b)
    return mathematics.arithmetic(cx, "*", a, b)


implements(np.vdot)(lambda cx, a, b, /: _dot(cx, calls.call(cx, complex.conjugate, [a]), b))


@implements(np.outer)
def _outer(cx: Context, a: Any, b: Any) -> Any:
    p, q = (arrays.reusable(cx, arrays.lazy_of(cx, arrays.as_operand(cx, x))) for x in (a, b))
    if (len(p.shape), len(q.shape)) != (1, 1):
        raise Refusal("np.outer takes two arrays of one dimension")
    item = lambda at: mathematics.arithmetic(cx, "*", p.item(at[:1]), q.item(at[1:]))  # noqa: E731
    lazy = Lazy(p.shape + q.shape, p.bounds + q.bounds, item, arrays.unaligned(p, q))
    return arrays.vector_if_short(cx, lazy)


def _on_vectors(function: Any) -> Callable[..., Any]:
    def call(cx: Context, *operands: Any) -> Any:
        result = calls.call(cx, function, [tensors.numeric(cx, x) for x in operands])
        return tensors.like(operands, result)

    return call


implements(np.cross)(_on_vectors(VECTOR_METHODS["cross"]))
implements(np.trace)(_on_vectors(MATRIX_METHODS["trace"]))
implements(np.linalg.det)(_on_vectors(MATRIX_METHODS["determinant"]))
implements(np.linalg.inv)(_on_vectors(MATRIX_METHODS["inverse"]))


# Views and new arrays


def _in_memory(cx: Context, value: Any) -> Any:
    operand = value if is_array(value) else arrays.as_operand(cx, value)
    return arrays.stored(cx, operand) if isinstance(operand, Lazy) else operand


@implements(np.transpose)
def _transpose(cx: Context, a: Any) -> Any:
    if isinstance(a := _in_memory(cx, a), Tensor):
        return _on_vectors(MATRIX_METHODS["transpose"])(cx, a) if a.shape[1:] else a
    return views.transposed(a)


@implements(np.flip)
def _flip(cx: Context, m: Any, axis: Any = None) -> Any:
    m = _in_memory(cx, m)
    axes = range(len(m.shape)) if axis is None else [reductions.axis_of(m, axis)]
    if isinstance(m, Tensor):
        order = np.flip(np.arange(len(m.items)).reshape(m.shape), tuple(axes))
        return Row(m.shape, tuple(m.items[k] for k in order.flat))
    return views.subscript(
        cx, m, tuple(slice(None, None, -1 if k in axes else 1) for k in range(len(m.shape)))
    )


@implements(np.reshape)
def _reshape(cx: Context, a: Any, *shape: Any) -> Any:
    a = _in_memory(cx, a)
    size, extents = (
        reductions.size_of(cx, a),
        storage.shape_from(cx, shape[0] if len(shape) == 1 else shape),
    )
    if -1 in extents:
        rest = numbers.binary(
            cx, "//", size, numbers.chain(cx, "*", 1, [x for x in extents if x != -1])
        )
        extents = tuple(numbers.as_index(cx, rest, "a size") if x == -1 else x for x in extents)
    wanted = numbers.chain(cx, "*", 1, extents)
    least = functools.reduce(functools.partial(views.compute, cx, "min"), (0, *extents))
    is_wrong = numbers.binary(
        cx, "|", numbers.compare(cx, "!=", size, wanted), numbers.compare(cx, "<", least, 0)
    )
    if is_wrong is not False:
        texts = "cannot reshape ", " elements to a shape of ", str(cx.error(""))
        arrays.fail_if(cx, is_wrong, texts, size, wanted)
    if not isinstance(a, Tensor):
        return views.reshaped(cx, a, extents)
    if is_wrong is False and 0 < len(extents) <= 2:
        return Row(tuple(known_integer(x) or 0 for x in extents), a.items)
    return views.reshaped(cx, arrays.stored(cx, arrays.lazy_of(cx, a)), extents)


implements(np.ravel)(lambda cx, a: _reshape(cx, a, -1))
implements(np.ndarray.flatten)(lambda cx, a: _reshape(cx, calls.call(cx, np.copy, [a]), -1))


@implements(np.array, np.copy)
def _copy(cx: Context, object: Any, dtype: Any = None) -> Any:
    if isinstance(object, Fields):
        return records.read(cx, object)
    value = object if is_scalar(object) else arrays.as_operand(cx, object)
    value = value if dtype is None else tensors.cast(cx, value, _type(cx, dtype).scalar)
    if isinstance(value, Tensor):
        return Row(value.shape, value.items)
    return (
        arrays.stored(cx, replace(arrays.lazy_of(cx, value), writable=True))
        if is_array(value)
        else value
    )


@implements(np.asarray, np.ascontiguousarray)
def _as_array(cx: Context, a: Any, dtype: Any = None) -> Any:
    is_same = is_array(a) and (dtype is None or _type(cx, dtype) is arrays.element_type(cx, a))
    return a if is_same else _copy(cx, a, dtype)


def _type(cx: Context, dtype: Any) -> ElementType:
    """Python's `float` and `complex` have the kernel's default precision."""
    if dtype is complex:
        return complexes.type_of(cx, complexes.make(cx, 0, 0))
    return cx.defaults.float if dtype is None or dtype is float else memory.as_element_type(dtype)


def _filled(cx: Context, type: ElementType, shape: Any, bounds: Any, value: Any) -> Any:
    array = storage.new_array(cx, type, shape, bounds)
    if value is not None and not (cx.in_iteration and _is_zero(value)):
        arrays.store(cx, array, value)
    return array


def _is_zero(value: Any) -> bool:
    return type(value) is int and value == 0


@implements(np.full)
def _full(cx: Context, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    own = Lazy((), (), lambda _: fill_value)
    type = arrays.element_type(cx, own) if dtype is None else _type(cx, dtype)
    extents = storage.shape_from(cx, shape)
    return _filled(cx, type, extents, extents, fill_value)


@implements(np.full_like)
def _full_like(cx: Context, a: Any, fill_value: Any, dtype: Any = None) -> Any:
    model = arrays.lazy_of(cx, a if is_array(a) else arrays.as_operand(cx, a))
    type = arrays.element_type(cx, model) if dtype is None else _type(cx, dtype)
    return _filled(cx, type, model.shape, model.bounds, fill_value)


def _define_filled(name: str, value: int | None) -> None:
    implements(getattr(np, name))(
        lambda cx, shape, dtype=float: _full(cx, shape, value, dtype or float)
    )
    implements(getattr(np, f"{name}_like"))(
        lambda cx, a, dtype=None: _full_like(cx, a, value, dtype)
    )


for _name, _value in {"empty": None, "zeros": 0, "ones": 1}.items():
    _define_filled(_name, _value)


@implements(np.eye, np.identity)
def _eye(cx: Context, n: Any, *, dtype: Any = float) -> Any:
    size, type = storage.shape_from(cx, n) * 2, _type(cx, dtype).scalar
    item = lambda at: tensors.cast(cx, numbers.compare(cx, "==", *at), type)  # noqa: E731
    return _copy(cx, Lazy(size, size, item))


@implements(np.ndarray.fill)
def _fill(cx: Context, array: Any, value: Any, /) -> None:
    arrays.store(cx, _in_memory(cx, array), value)


implements(np.ndarray.astype)(lambda cx, array, dtype: _copy(cx, array, dtype))
implements(np.size)(
    lambda cx, a: reductions.size_of(cx, a if is_array(a) else arrays.as_operand(cx, a))
)

_METHODS: dict[str, object] = {
    **{name: getattr(np, name) for name in ("sum", "prod", "mean", "var", "std", "min", "max")},
    **{name: getattr(np, name) for name in ("argmin", "argmax", "any", "all", "dot", "copy")},
    **{name: getattr(np, name) for name in ("clip", "round", "transpose", "conj", "conjugate")},
    **{name: getattr(np, name) for name in ("reshape", "ravel")},
    **{name: getattr(np.ndarray, name) for name in ("astype", "flatten")},
    "norm": np.linalg.norm,
}


def attribute(cx: Context, owner: AnyArray | Tensor, name: str) -> Any:
    """What an array, a vector or a matrix has under a name, or MISSING."""
    own = VECTOR_METHODS if len(owner.shape) == 1 else MATRIX_METHODS
    is_short = isinstance(owner, Tensor) or (name == "norm" and arrays.vector_shape(cx, owner))
    if name in own and (
        type(owner) is Tensor or name not in _METHODS or (name == "norm" and is_short)
    ):
        return Method(own[name], tensors.numeric(cx, owner))
    if name in _METHODS or (name == "fill" and is_array(owner)):
        return Method(_METHODS.get(name, np.ndarray.fill), owner)
    match name:
        case "shape":
            return owner.shape
        case "ndim":
            return len(owner.shape)
        case "size":
            return reductions.size_of(cx, owner)
        case "dtype":
            return arrays.element_type(cx, owner)
        case "T":
            return _transpose(cx, owner)
        case "real" | "imag":
            return _part(cx, owner, name)
    return MISSING

"""The number rules on NumPy scalars, for the places where they are not NumPy's own.

A Python int or float is weak, a bool is a truth value, and a `Cells` with one axis is a vector.
"""

import functools
import operator
from dataclasses import dataclass

import numpy as np

from tests.conformance.oracles import integers, rationals

NUMPY = {
    name: np.dtype(f"{name[0]}{integers.bits(name) // 8}").type
    for name in (*integers.TYPES, *rationals.FORMATS)
}
_NAMES = {np.dtype(scalar): name for name, scalar in NUMPY.items()}

_ON_FLOATS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": lambda a, b: {2: a * a}[b],
    "min": lambda a, b: b if b < a or a != a else a,
    "max": lambda a, b: b if b > a or a != a else a,
}


def _component(k):
    return property(lambda self: self[k], lambda self, value: self.__setitem__(k, value))


class Cells(np.ndarray):
    """An array or a vector, whose stores convert as a kernel's do."""

    x, y, z, w = map(_component, range(4))

    def __setitem__(self, index, value):
        if getattr(value, "dtype", None) is not self.dtype:
            value = cast(type_of(self), value)
        super().__setitem__(index, value)


@dataclass
class Complex:
    """Of two NumPy floats of one type. Python's own would compute in f64."""

    real: np.floating
    imag: np.floating

    def conjugate(self):
        return Complex(self.real, -self.imag)

    def combined(self, symbol, other):
        (a, b), (c, d) = (self.real, self.imag), (other.real, other.imag)
        if symbol == "*":
            return Complex(a * c - b * d, a * d + b * c)
        return Complex(_ON_FLOATS[symbol](a, c), _ON_FLOATS[symbol](b, d))


def vector(*items):
    type = functools.reduce(promote, map(type_of, items))
    return np.array([cast(type, item) for item in items]).view(Cells)


def by_component(function):
    """Lets a function of scalars take vectors in any of their places."""

    @functools.wraps(function)
    def mapped(*args):
        for arg in args:
            if type(arg) is Cells:
                columns = [x if type(x) is Cells else [x] * len(arg) for x in args]
                return np.array(list(map(mapped, *columns))).view(Cells)
        return function(*args)

    return mapped


def type_of(value):
    """None for a weak number."""
    if type(value) in (int, float):
        return None
    return "i32" if isinstance(value, bool) else _NAMES.get(value.dtype, "i32")


def is_float(type):
    return type[0] == "f"


@functools.cache
def promote(a, b):
    floats = list(filter(is_float, (a, b)))
    return max(floats) if floats else integers.promote(a, b)


@by_component
def cast(type, value):
    if value.__class__ is NUMPY[type]:
        return value
    if not is_float(type):
        whole = int(value)
        is_specified = not isinstance(value, float | np.floating) or integers.holds(type, whole)
        assert is_specified, f"{value} is out of the range of {type}"
        return NUMPY[type](integers.wrap(whole, type))
    if isinstance(value, int | np.integer) and abs(int(value)) > 2**53:
        value = rationals.nearest(int(value), type)
    return NUMPY[type](float(value))


class Rules:
    """The operators of a call that has this default float, on a target with or without FMA."""

    def __init__(self, default_float, fma):
        self.default_float, self.fma = default_float, fma

    def meet(self, a, b):
        """The type in which two numbers meet. One of them may be weak."""
        left, right = type_of(a), type_of(b)
        if all(isinstance(x, int | np.bool_) for x in (a, b)):
            # Truth values count as Python's integers do, unless they meet a typed one.
            return "i64" if max(int(a), int(b)) < 2**63 else "u64"
        if left and right:
            return promote(left, right)
        typed, weak = (left, b) if left else (right, a)
        if is_float(typed):
            return typed
        if isinstance(weak, float):
            return self.default_float
        return promote(typed, integers.literal_type(weak, typed))

    @by_component
    def binary(self, symbol, a, b):
        if isinstance(a, Complex):
            return a.combined(symbol, b)
        if not (type_of(a) or type_of(b)):
            return eval(f"a {symbol} b")
        if symbol in integers.SHIFTS:
            type = type_of(a) or integers.shifted_literal_type(a, type_of(b))
        else:
            type = self.meet(a, b)
        if symbol == "/" and not is_float(type):
            type = self.default_float
        if not is_float(type):
            if symbol in integers.COMPARISONS:
                return integers.COMPARISONS[symbol](int(a), int(b))
            return NUMPY[type](integers.operate(symbol, int(a), int(b), type))
        if symbol in integers.COMPARISONS:
            return bool(integers.COMPARISONS[symbol](cast(type, a), cast(type, b)))
        return _ON_FLOATS[symbol](cast(type, a), cast(type, b))

    @by_component
    def unary(self, symbol, a):
        function = {"-": operator.neg, "~": operator.invert, "abs": abs}[symbol]
        return function(a) if is_float(type_of(a)) else cast(type_of(a), function(int(a)))

    @by_component
    def to_float(self, a):
        return a if is_float(type_of(a)) else cast(self.default_float, a)

    @by_component
    def to_int(self, a):
        return a if type_of(a) == "u64" else cast("i64", a)

    @by_component
    def select(self, mask, a, b):
        return cast(self.meet(a, b), a if mask else b)

    def sum(self, symbol, left, right):
        """`left ± right`, where a side that is written as a product is a pair of factors."""
        (a, b), (c, d) = (x if isinstance(x, tuple) else (x, None) for x in (left, right))
        return self._sum_of_products(symbol, a, b, c, d)

    @by_component
    def _sum_of_products(self, symbol, a, b, c, d):
        left = a if b is None else self.binary("*", a, b)
        right = c if d is None else self.binary("*", c, d)
        type, sign = self.meet(left, right), 1.0 if symbol == "+" else -1.0

        def exact(value):
            return float(cast(type, value))

        if self.fma and is_float(type):
            if b is not None and type_of(left) == type:
                return NUMPY[type](rationals.fused(exact(a), exact(b), sign * exact(right), type))
            if d is not None and type_of(right) == type:
                return NUMPY[type](rationals.fused(sign * exact(c), exact(d), exact(left), type))
        return self.binary(symbol, left, right)

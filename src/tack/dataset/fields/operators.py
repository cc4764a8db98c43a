"""Python's operators for fields, whether on one dataset or on pieces."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

_OPERATOR_UFUNCS: dict[Any, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.true_divide: "/",
    np.floor_divide: "//",
    np.remainder: "%",
    np.power: "**",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
    np.equal: "==",
    np.not_equal: "!=",
    np.bitwise_and: "&",
    np.bitwise_or: "|",
}


def _operator(name: str, *, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Operators, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        return self._apply(name, *((other, self) if is_reflected else (self, other)))

    return method


class Operators:
    """Each operator and method gives a lazy field: its values are computed where they are read."""

    def _apply(self, name: str, *operands: Any) -> Any:
        """The result of the operation of that name. This object is among the operands."""
        raise NotImplementedError

    __add__, __radd__ = _operator("+"), _operator("+", is_reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", is_reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", is_reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", is_reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", is_reflected=True)
    __matmul__, __rmatmul__ = _operator("@"), _operator("@", is_reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", is_reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", is_reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", is_reflected=True)
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("=="), _operator("!=")
    __hash__ = object.__hash__

    def __neg__(self) -> Any:
        return self._apply("negative", self)

    def __abs__(self) -> Any:
        return self._apply("abs", self)

    def __invert__(self) -> Any:
        return self._apply("not", self)

    @property
    def x(self) -> Any:
        """The first component of a vector field."""
        return self._apply(".x", self)

    @property
    def y(self) -> Any:
        """The second component of a vector field."""
        return self._apply(".y", self)

    @property
    def z(self) -> Any:
        """The third component of a vector field."""
        return self._apply(".z", self)

    def dot(self, other: Any) -> Any:
        """The dot product with another vector field, or with one vector."""
        return self._apply("dot", self, other)

    def cross(self, other: Any) -> Any:
        """The cross product with another vector field, or with one vector."""
        return self._apply("cross", self, other)

    def magnitude(self) -> Any:
        """The length of each value."""
        return self._apply("mag", self)

    def apply(self, function: str, *others: Any) -> Any:
        """A function that expressions have, by name: `p.apply("sqrt")`, or `p.apply("max", 0)`."""
        return self._apply(function, self, *others)

    def where(self, condition: Any, other: Any = np.nan) -> Any:
        """This field where a condition holds, and another field or a number elsewhere."""
        return self._apply("where", condition, self, other)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """A NumPy number with a field gives a field. All else that NumPy does gives its arrays."""
        first, name = inputs[0], _OPERATOR_UFUNCS.get(ufunc)
        is_number = isinstance(first, np.generic | np.ndarray) and not first.ndim
        if name and is_number and method == "__call__" and not options:
            return self._apply(name, *inputs)
        if any(isinstance(each, Operators) for each in options.get("out", ())):
            return NotImplemented
        if "where" in options:
            options["where"] = np.asarray(options["where"])
        arrays = (np.asarray(each) if isinstance(each, Operators) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

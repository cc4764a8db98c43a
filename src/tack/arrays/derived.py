"""Computed arrays that read other arrays, and so show any later change to them.

A source has one dimension, and is stored or computed. Host values are copied, as by `tack.array`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tack.arrays.array import Array
from tack.arrays.computed import ComputedArray
from tack.arrays.creation import array
from tack.arrays.frozen import WriteOnce, snapshot
from tack.arrays.generated import ConstantArray, grid_indices
from tack.arrays.inputs import checked_size, integer
from tack.lang.decorators import func
from tack.lang.intrinsics import holds_truth, require, shape_of, type_of
from tack.lang.tensors import vec, vec3
from tack.lang.types import TYPES_BY_NAME, DTypeLike, ElementType, element_type, scalar_type, shaped
from tack.runtime.kernel import kernel


class CartesianProduct(ComputedArray):
    """Every `(x[i], y[j], z[k])`, with x fastest: the points of a rectilinear grid.

    Axes of different types need a `dtype` to convert their numbers to.

    >>> tack.arrays.CartesianProduct([1, 2], [30, 40], [5]).numpy().tolist()
    [[1, 30, 5], [2, 30, 5], [1, 40, 5], [2, 40, 5]]
    """

    def __init__(self, x: Any, y: Any, z: Any, *, dtype: DTypeLike | None = None) -> None:
        self.x, self.y, self.z = axes = _sources({"x": x, "y": y, "z": z})
        size = len(self.x) * len(self.y) * len(self.z)
        super().__init__(size, _vector_of(axes, dtype), self.x.device)

    @property
    def dims(self) -> tuple[int, int, int]:
        """The number of points along x, y and z."""
        return len(self.x), len(self.y), len(self.z)

    @func
    def at(self, ijk: Any) -> Any:
        """The position at grid indices."""
        cast = self.dtype.scalar
        return vec3(cast(self.x[ijk[0]]), cast(self.y[ijk[1]]), cast(self.z[ijk[2]]))

    @func
    def element(self, index: int) -> Any:
        return self.at(grid_indices(index, len(self.x), len(self.y)))


class Components(ComputedArray):
    """Arrays of numbers, of one length, seen as the components of vectors.

    Arrays of different types need a `dtype` to convert their numbers to.

    >>> tack.arrays.Components([1, 2], [30, 40]).numpy().tolist()
    [[1, 30], [2, 40]]
    """

    def __init__(self, *arrays: Any, dtype: DTypeLike | None = None) -> None:
        self.arrays = _sources({f"component {k}": values for k, values in enumerate(arrays)})
        lengths = [len(values) for values in self.arrays]
        if len(set(lengths)) != 1:
            raise ValueError(f"Components needs arrays of one length, but these have {lengths}")
        super().__init__(lengths[0], _vector_of(self.arrays, dtype), self.arrays[0].device)

    @func
    def element(self, index: int) -> Any:
        return [self.dtype.scalar(values[index]) for values in self.arrays]


class Permutation(WriteOnce, ComputedArray):
    """`values[indices[i]]` for each `i`. Indices may repeat. They are checked and copied, here.

    >>> tack.arrays.Permutation([10, 20, 30], [2, 2, 0]).numpy().tolist()
    [30, 30, 10]
    """

    def __init__(self, values: Any, indices: Any) -> None:
        self.values, indices = _sources({"values": values, "indices": indices})
        if indices.dtype.shape or (len(indices) and not indices.dtype.is_integer):
            raise TypeError(f"indices must be integers, not {indices.dtype}")
        self.indices = snapshot(indices)
        if len(self.indices):
            _check_reach("indices", self.indices.min(), self.indices.max(), self.values)
        super().__init__(len(self.indices), self.values.dtype, self.values.device)

    @func
    def element(self, index: int) -> Any:
        # An empty list gives floats, which must still compile.
        return self.values[int(self.indices[index])]


class Strided(WriteOnce, ComputedArray):
    """`values[start + i * step]` for each `i` under `size`.

    By default it runs from one end of `values` to the other, backward for a negative step.

    >>> tack.arrays.Strided([0, 1, 2, 3, 4, 5], 3, start=1).numpy().tolist()
    [1, 4]
    """

    def __init__(
        self, values: Any, step: int, *, start: int | None = None, size: int | None = None
    ) -> None:
        (self.values,) = _sources({"values": values})
        self.step = integer(step, "step")
        if not self.step:
            raise ValueError("step must not be zero")
        first, stop = (0, len(self.values)) if self.step > 0 else (len(self.values) - 1, -1)
        self.start = first if start is None else integer(start, "start")
        size = len(range(self.start, stop, self.step)) if size is None else checked_size(size)
        if size:
            last = self.start + (size - 1) * self.step
            _check_reach("start, step and size", self.start, last, self.values)
        super().__init__(size, self.values.dtype, self.values.device)

    @func
    def element(self, index: int) -> Any:
        return self.values[self.start + index * self.step]


class Transform(ComputedArray):
    """`function(values[i])` for each `i`, in the type that the function gives or in `dtype`.

    The function is a `@tack.func`, a math function, or a device-class object with `__call__`.

    >>> tack.arrays.Transform([1.0, 4.0, 9.0], tack.math.sqrt).numpy().tolist()
    [1.0, 2.0, 3.0]
    """

    def __init__(
        self, values: Any, function: Callable[[Any], Any], *, dtype: DTypeLike | None = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be a @tack.func, not {type(function).__name__}")
        (self.values,) = _sources({"values": values})
        self.function = function
        element = _result_type(self.values, function)
        if dtype is not None:
            asked = element_type(dtype)
            if asked.shape not in ((), element.shape):
                raise TypeError(f"the function gives {element}, which is no kind of {asked}")
            element = shaped(element.shape, asked.scalar)
        super().__init__(len(self.values), element, self.values.device)

    @func
    def element(self, index: int) -> Any:
        return self.dtype.scalar(self.function(self.values[index]))


def _sources(given: dict[str, Any]) -> tuple[Any, ...]:
    placed = {name: x.device for name, x in given.items() if isinstance(x, Array | ComputedArray)}
    if len(set(placed.values())) > 1:
        places = ", ".join(f"{name} is on {device}" for name, device in placed.items())
        raise ValueError(f"the arrays must be on one device, but {places}")
    device = next(iter(placed.values()), None)
    sources = [x if name in placed else array(x, device=device) for name, x in given.items()]
    for name, source in zip(given, sources, strict=True):
        if source.ndim != 1:
            raise ValueError(
                f"{name} must have one dimension, not the shape {source.shape}: "
                "use reshape(-1), or make its last axis the components of an element type"
            )
    return tuple(sources)


def _vector_of(sources: tuple[Any, ...], dtype: DTypeLike | None) -> ElementType:
    types = [source.dtype for source in sources]
    if any(type.shape for type in types):
        raise TypeError(f"the arrays must hold numbers, but they hold {types}")
    if dtype is None and len(set(types)) > 1:
        raise TypeError(f"the arrays hold {types}: give a dtype to convert them to")
    return vec(len(types), types[0] if dtype is None else scalar_type(dtype))


def _check_reach(cause: str, first: int, last: int, values: Any) -> None:
    if min(first, last) < 0 or max(first, last) >= len(values):
        raise IndexError(f"{cause} reach from {first} to {last}, outside {len(values)} values")


def _result_type(values: Any, function: Callable[[Any], Any]) -> ElementType:
    if not len(values):
        values = ConstantArray(1, 0, values.dtype, device=values.device)
    is_truth, is_float, is_signed, bits, *shape = _describe_result(values, function)
    kind = "f" if is_float else "i" if is_signed else "u"
    return shaped(tuple(shape), TYPES_BY_NAME["bool" if is_truth else f"{kind}{bits}"])


@kernel
def _describe_result(values: Any, function: Any) -> tuple[int, ...]:
    """Only the compiler knows a function's type. All of this is constant, so nothing is read."""
    result = function(values[0])
    require(result is not None, "a Transform's function must return a number, vector or matrix")
    scalar = type_of(result)
    return (holds_truth(result), scalar.is_float, scalar.is_signed, scalar.bits, *shape_of(result))

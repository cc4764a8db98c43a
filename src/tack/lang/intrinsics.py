"""Functions that the compiler implements. Their Python bodies only carry types and docs."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from tack.lang.types import DTypeLike

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


def intrinsic(declaration: F) -> F:
    """Turn a declaration into a function that says so when it is called outside a kernel."""

    @functools.wraps(declaration)
    def on_host(*args: object, **kwargs: object) -> None:
        raise RuntimeError(f"tack.{declaration.__name__} can only be called in a kernel")

    return cast(F, on_host)


class Storage(Protocol):
    """What a kernel can read and write by index: an array or scratch."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...


def ndindex(*ranges: Any) -> Iterator[Any]:
    """Loop over a box of indices, the last one fastest.

    Each argument is a size or a `(start, stop)` pair. `ndindex(*a.shape)` visits every element.

    >>> list(tack.ndindex(2, (1, 3)))
    [(0, 1), (0, 2), (1, 1), (1, 2)]
    """
    axes = [range(*axis) if isinstance(axis, tuple) else range(axis) for axis in ranges]
    return iter(axes[0]) if len(axes) == 1 else itertools.product(*axes)


def serial(items: Iterable[T]) -> Iterable[T]:
    """Make a `for` run in order, as a loop over time steps must.

    The loops directly inside it are then the parallel ones.

    >>> @tack.kernel
    ... def double(x, steps):
    ...     for _ in tack.serial(range(steps)):
    ...         for i in range(len(x)):
    ...             x[i] *= 2
    >>> x = tack.array([1, 3])
    >>> double(x, 4)
    >>> x.numpy().tolist()
    [16, 48]
    """
    return items


@intrinsic
def local_array(dtype: DTypeLike, size: int | tuple[int, ...]) -> Storage:
    """Scratch that is private to one iteration, and filled with zeros.

    `size` is a number of elements, or a tuple of them for several axes. It may be computed from
    the kernel's arguments and their shapes.
    """
    raise NotImplementedError


@intrinsic
def select(mask: Any, a: Any, b: Any) -> Any:
    """`a` where `mask` holds and `b` elsewhere, by component. Both are evaluated."""


@intrinsic
def bitcast(x: Any, dtype: DTypeLike) -> Any:
    """The bits of `x`, read as another scalar type of the same width."""


@intrinsic
def atomic_add(array: Storage, index: Any, value: Any) -> Any:
    """Add `value` to `array[index]` in one step, and return the old value."""


@intrinsic
def atomic_min(array: Storage, index: Any, value: Any) -> Any:
    """Lower `array[index]` to `value` in one step, and return the old value."""


@intrinsic
def atomic_max(array: Storage, index: Any, value: Any) -> Any:
    """Raise `array[index]` to `value` in one step, and return the old value."""


@intrinsic
def atomic_or(array: Storage, index: Any, value: Any) -> Any:
    """Set the bits of `value` in the integer `array[index]`, and return the old value."""


@intrinsic
def atomic_xor(array: Storage, index: Any, value: Any) -> Any:
    """Flip the bits of `value` in the integer `array[index]`, and return the old value."""


@intrinsic
def atomic_exchange(array: Storage, index: Any, value: Any) -> Any:
    """Replace `array[index]` with `value` in one step, and return the old value."""


@intrinsic
def atomic_cas(array: Storage, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if `array[index]` has the bits of `expected`, and return the old value."""


@intrinsic
def shared(dtype: DTypeLike, size: int | tuple[int, ...]) -> Storage:
    """An array of a constant size, one for each workgroup, that starts filled with zeros."""
    raise NotImplementedError


@intrinsic
def shared_like(array: Storage, size: int | tuple[int, ...]) -> Storage:
    """`shared`, with the element type of `array`: a tile for a kernel that takes any type."""
    raise NotImplementedError


@intrinsic
def thread_id() -> int:
    """This iteration's place in its workgroup, from 0."""
    raise NotImplementedError


@intrinsic
def group_id() -> int:
    """The number of this iteration's workgroup, from 0."""
    raise NotImplementedError


@intrinsic
def barrier() -> None:
    """Wait for the whole workgroup. What its threads wrote before, all of them can read after."""


@intrinsic
def block_sum(value: Any) -> Any:
    """The sum of `value` over the workgroup, for every thread of it. It is also a barrier."""


@intrinsic
def block_min(value: Any) -> Any:
    """The lowest `value` in the workgroup, for every thread of it. It is also a barrier."""


@intrinsic
def block_max(value: Any) -> Any:
    """The highest `value` in the workgroup, for every thread of it. It is also a barrier."""


# The rest serve the library's own device functions, and are not public.


def in_kernel() -> bool:
    """True in a kernel, as a constant, and false on the host."""
    return False


def require(condition: bool, message: str) -> None:
    """Refuse the kernel with `message` unless `condition`, a constant, holds. Also for the host."""
    if not condition:
        raise ValueError(message)


@intrinsic
def type_of(x: Any) -> Any:
    """The scalar type of `x` or of its components; for a literal, the type that it defaults to."""


@intrinsic
def holds_truth(x: Any) -> bool:
    """Whether `x` is a truth value or a mask, as a constant. To `type_of`, those are integers."""
    raise NotImplementedError


def shape_of(x: Any) -> tuple[int, ...]:
    """The component axes of `x`, as constants: `()` for a number. It works on the host too."""
    return tuple(np.shape(x))


@intrinsic
def fmod(a: Any, b: Any) -> Any:
    """The exact remainder of the floats `a / b`, with the sign of `a`."""


@intrinsic
def has_fma() -> bool:
    """Whether the target fuses products into sums, as a constant."""
    raise NotImplementedError


@intrinsic
def workgroup_size() -> int:
    """The threads in a workgroup, as a constant."""
    raise NotImplementedError


@intrinsic
def has_subgroups() -> bool:
    """Whether the three functions that follow can be called, as a constant."""
    raise NotImplementedError


@intrinsic
def shuffle(value: Any, lane: int) -> Any:
    """`value` as the subgroup's thread `lane % 32` has it. The whole workgroup must call it."""


@intrinsic
def ballot(condition: bool) -> Any:
    """A bit for each of the subgroup's threads. The whole workgroup must call it."""


@intrinsic
def subgroup_barrier() -> None:
    """`barrier`, but a thread waits only for its own subgroup."""


@intrinsic
def prefetch(array: Any, index: Any) -> None:
    """Tell a CPU that an element will soon be read. The index may be out of range.

    It does nothing for a computed array, or on a device that hides the wait behind other threads.
    """


@intrinsic
def check_index(index: Any, extent: Any) -> Any:
    """`index` as arrays take it: from the end if it is negative, and checked."""


@intrinsic
def each_index(array: Any) -> Iterator[tuple[int, ...]]:
    """The indices of an array. Even in a helper, a loop over them is parallel if it can be."""
    raise NotImplementedError


@intrinsic
def element(array: Any, index: tuple[int, ...]) -> Any:
    """`array[index]`, for an index from `each_index`."""


@intrinsic
def put(array: Any, index: tuple[int, ...], value: Any) -> None:
    """`array[index] = value`, for an index from `each_index`."""


@intrinsic
def iteration_state(before: Any, start: Any) -> Any:
    """Scratch of one `vec4(u32)` that all calls in an iteration share, or None in serial code.

    It starts as `start(number, key)`, with the iteration's number and what `before()` gave once
    before the loop.
    """


@intrinsic
def default_float() -> Any:
    """The user's default float, even in the library's code."""

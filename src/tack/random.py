"""Random numbers for kernels. Each iteration has a sequence of its own.

`random()` and `randn()` keep its state for you. The other functions take a state and give the next.

>>> @tack.kernel
... def estimate_pi(count):
...     inside = 0
...     for i in range(count):
...         state = tack.random.seed(i, 0)
...         x, state = tack.random.uniform(state)
...         y, state = tack.random.uniform(state)
...         inside += x * x + y * y < 1
...     return 4 * inside / count
>>> round(estimate_pi(1_000_000), 1)
3.1

A state is a `vec4(u32)`. Seeds are hashed into states by Threefry-4x32-13 (Salmon, Moraes, Dror and
Shaw, 2011), and states advance by xoshiro128++ (Blackman and Vigna, 2021).
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from tack.arrays.array import Array
from tack.arrays.creation import array
from tack.compiler.dependencies import PerDevice
from tack.lang.constants import constant
from tack.lang.decorators import func
from tack.lang.intrinsics import (
    atomic_add,
    default_float,
    iteration_state,
    require,
    shape_of,
    type_of,
)
from tack.lang.math import cos, log, sin, sqrt
from tack.lang.tensors import Vector, vec, vec2, vec3, vec4
from tack.lang.types import DTypeLike, f32, f64, u32, u64
from tack.runtime.devices import get_default_device

__all__ = ["direction2", "direction3", "normal", "randn", "random", "seed", "set_seed", "uniform"]

_ROTATIONS = constant(
    ((10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20))
)
_ROUNDS = constant(tuple(range(13)))
_KEY_SCHEDULE = constant((0, 0, 0, 0, 0x1BD11BDA))
"""A key of zeros, and Threefry's parity word."""


@func
def seed(index: int, stream: int = 0) -> Vector:
    """A state. Any two pairs of 64-bit integers give different states, with unrelated sequences.

    Args:
        index: What differs between iterations, such as a particle's or a pixel's number.
        stream: What differs between launches, such as the time step or the user's seed.
    """
    require(
        all(shape_of(x) == () and type_of(x).is_integer for x in (index, stream)),
        "tack.random.seed takes two integers",
    )
    a, b = u32(u64(index)), u32(u64(index) >> 32)
    c, d = u32(u64(stream)), u32(u64(stream) >> 32)
    for number in _ROUNDS:
        first, second = _ROTATIONS[number % 8]
        a, c = a + b, c + d
        b, d = _rotated(d, second) ^ c, _rotated(b, first) ^ a
        if number % 4 == 3:
            injection = number // 4 + 1
            key = [_KEY_SCHEDULE[(injection + k) % 5] for k in range(4)]
            a, b, c, d = a + key[0], b + key[1], c + key[2], d + key[3] + injection
    # The rounds exchange b and d each time, where the published form leaves them in place.
    return vec4(a, d, c, b)


@func
def uniform(state: Vector, dtype: DTypeLike = f32) -> tuple[float, Vector]:
    """`(x, next_state)`, with `x` from 0 up to but not including 1.

    An f32 comes in steps of 2**-24. With `dtype=tack.f64` the steps are 2**-53.
    """
    bits, state = _next(state)
    if _float_type(dtype) is f32:
        return f32(bits >> 8) * 2.0**-24, state
    more, state = _next(state)
    return f64(bits) * 2.0**-32 + f64(more >> 11) * 2.0**-53, state


@func
def normal(state: Vector, dtype: DTypeLike = f32) -> tuple[float, Vector]:
    """`(x, next_state)`, with `x` normally distributed with mean 0 and deviation 1."""
    # Box and Muller's method. Using all 32 bits lets the tails of an f32 reach 6.7.
    if _float_type(dtype) is f32:
        bits, state = _next(state)
        fraction = (f32(bits) + 0.5) * 2.0**-32
    else:
        fraction, state = uniform(state, f64)
        fraction = 1 - fraction
    direction, state = direction2(state, dtype)
    return sqrt(-2 * log(fraction)) * direction.x, state


@func
def direction2(state: Vector, dtype: DTypeLike = f32) -> tuple[Vector, Vector]:
    """`(v, next_state)`, with `v` spread evenly over the unit circle."""
    fraction, state = uniform(state, dtype)
    angle = math.tau * (fraction - 0.5)
    return vec2(cos(angle), sin(angle)), state


@func
def direction3(state: Vector, dtype: DTypeLike = f32) -> tuple[Vector, Vector]:
    """`(v, next_state)`, with `v` spread evenly over the unit sphere."""
    height, state = uniform(state, dtype)
    around, state = direction2(state, dtype)
    around *= 2 * sqrt(height * (1 - height))
    return vec3(around.x, around.y, 1 - 2 * height), state


@func
def random(dtype: DTypeLike | None = None) -> float:
    """A number from 0 up to but not including 1, by default in the kernel's default float.

    After `set_seed`, the same calls draw the same numbers, on any device and number of threads.

    >>> @tack.kernel
    ... def mean(count):
    ...     total = 0.0
    ...     for i in range(count):
    ...         total += tack.random.random()
    ...     return total / count
    >>> round(mean(1_000_000), 2)
    0.5
    """
    return _draw(uniform, dtype)


@func
def randn(dtype: DTypeLike | None = None) -> float:
    """As `random`, but normally distributed with mean 0 and deviation 1."""
    return _draw(normal, dtype)


def set_seed(value: int) -> None:
    """Start `random` and `randn` anew, on every device. A process starts with the seed 0."""
    _STREAMS.restart(operator.index(value))


class _Streams(PerDevice):
    """The number of the next stream, in two words. Each parallel loop or serial draw takes one."""

    def __init__(self) -> None:
        self.restart(0)

    def restart(self, value: int) -> None:
        # This odd factor keeps seeds distinct, and puts neighbouring ones far apart.
        high, low = divmod(value * 0x9E3779B97F4A7C15 % 2**64, 2**32)
        self._first, self._counters = (low, high), dict[str, Array]()

    def on(self, device: str | None) -> Array:
        device = device or str(get_default_device())
        if device not in self._counters:
            self._counters.setdefault(device, array(self._first, u32, device=device))
        return self._counters[device]


_STREAMS: Any = _Streams()


@func
def _next_stream() -> Any:
    low = atomic_add(_STREAMS, 0, 1)
    return u64(atomic_add(_STREAMS, 1, low == 0xFFFF_FFFF)) << 32 | u64(low)


@func
def _draw(distribution: Callable[..., tuple[float, Any]], dtype: Any) -> float:
    held = iteration_state(_next_stream, seed)
    state = seed(0, _next_stream()) if held is None else held[0]
    value, state = distribution(state, default_float() if dtype is None else dtype)
    if held is not None:
        held[0] = state
    return value


@func
def _float_type(dtype: Any) -> Any:
    """The scalar type that `dtype` spells, in Tack's way or in NumPy's."""
    type = type_of(vec(1, dtype)(0))
    require(type.is_float, "the dtype of a random number is tack.f32 or tack.f64")
    return type


@func
def _next(state: Vector) -> tuple[Any, Vector]:
    require(
        shape_of(state) == (4,) and type_of(state) is u32,
        "a random state is a vec4(u32) from tack.random.seed, or the second result of a draw",
    )
    a, b, c, d = state
    bits = _rotated(a + d, 7) + a
    c, d = c ^ a, d ^ b
    return bits, vec4(a ^ d, b ^ c, c ^ (b << 9), _rotated(d, 11))


@func
def _rotated(word: Any, count: int) -> Any:
    return (word << count) | (word >> (32 - count))

"""Vectors and matrices outside kernels, as constants and arguments are made."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def component_indices(name: str) -> list[int]:
    """Those that `x`, or a swizzle such as `zy` or `rgb`, stands for. Other names have none."""
    for letters in "xyzw", "rgba":
        if len(name) <= 4 and set(name) <= set(letters):
            return [letters.index(letter) for letter in name]
    return []


def on_host(values: Any) -> Any:
    """Nested numbers as a vector or matrix. Python's numbers stay weak."""
    if isinstance(values, np.ndarray) and not values.ndim:
        return values[()]
    return (
        HostTensor(map(on_host, values))
        if isinstance(values, list | tuple | np.ndarray)
        else values
    )


def of_shape(shape: tuple[int, ...], parts: Sequence[Any]) -> Any:
    """A vector or matrix of one number, of its components, or of shorter vectors."""
    items = np.concatenate([_numbers(part).reshape(-1) for part in parts])
    return on_host(np.broadcast_to(items, shape) if items.size == 1 else items.reshape(shape))


def _numbers(values: Any) -> Any:
    return np.array(values, dtype=object)


class HostTensor(tuple[Any, ...]):
    """A tuple whose operators work by component, as they do in a kernel."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        indices = component_indices(name)
        if not indices or max(indices) >= len(self):
            raise AttributeError(f"outside a kernel, a vector of {len(self)} has no `{name}`")
        return on_host([self[k] for k in indices]) if indices[1:] else self[indices[0]]

    def __neg__(self) -> Any:
        return on_host(-_numbers(self))

    def __abs__(self) -> Any:
        return on_host(abs(_numbers(self)))

    def dot(self, other: Any) -> Any:
        return on_host(_numbers(self) @ _numbers(other))

    def cross(self, other: Any) -> Any:
        a, b = self, other
        if len(a) == len(b) == 2:
            return a[0] * b[1] - a[1] * b[0]
        return on_host(np.cross(_numbers(a), _numbers(b)))

    def norm(self) -> Any:
        return (_numbers(self) ** 2).sum() ** 0.5

    def normalized(self) -> Any:
        return on_host(_numbers(self) / self.norm())

    def transpose(self) -> Any:
        return on_host(_numbers(self).T)


def _define(name: str, operate: Callable[[Any, Any], Any]) -> None:
    setattr(HostTensor, f"__{name}__", lambda a, b: on_host(operate(_numbers(a), _numbers(b))))
    setattr(HostTensor, f"__r{name}__", lambda b, a: on_host(operate(_numbers(a), _numbers(b))))


for _name in "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul":
    _define(_name, getattr(operator, _name))

"""One vector, matrix or record of an array, as the host reads it."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from tack.lang.host_vectors import component_indices

if TYPE_CHECKING:
    from tack.arrays.array import Array


class Element(np.ndarray[Any, Any]):
    """A copy, through which `a[0][1] = 5` or `a[0].y = 5` reaches the array, as in NumPy."""

    _home: Array | None = None
    _keys: tuple[Any, ...] = ()

    @staticmethod
    def of(home: Array) -> Element:
        element = home.numpy().view(Element)
        element._home = home
        return element

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(part, Element) and np.may_share_memory(part, self):
            part._home, part._keys = self._home, (*self._keys, key)
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._home is not None:
            # The other components may have changed since this copy was made.
            current = self._home.numpy()
            functools.reduce(operator.getitem, self._keys, current)[key] = value
            self._home[()] = current
        super().__setitem__(key, value)

    def __getattr__(self, name: str) -> Any:
        return self[self._components(name)]

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self[self._components(name)] = value

    def _components(self, name: str) -> Any:
        indices = component_indices(name)
        if self.ndim != 1 or not indices or max(indices) >= len(self):
            raise AttributeError(f"an element of the shape {self.shape} has no `{name}`")
        return indices if indices[1:] else indices[0]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from it is a plain array."""
        plain = array if array is self else array.view(np.ndarray)
        return plain[()] if return_scalar else plain

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __reduce__(self) -> Any:
        return self.view(np.ndarray).__reduce__()


class Record:
    """One record of a structured array, whose fields are read and assigned by name."""

    _home: Array

    def __init__(self, home: Array) -> None:
        vars(self)["_home"] = home

    def __getattr__(self, name: str) -> Any:
        return self._home[self._field(name)]

    def __setattr__(self, name: str, value: Any) -> None:
        self._home[self._field(name)] = value

    def _field(self, name: str) -> str:
        if name.startswith("_") or name not in (self._home.dtype.scalar.dtype.names or ()):
            raise AttributeError(f"this record has no field {name!r}")
        return name

    def __getitem__(self, name: str) -> Any:
        return self._home[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._home[name] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._home.numpy(), dtype)

    def __repr__(self) -> str:
        return repr(self._home.numpy()[()])

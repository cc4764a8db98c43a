"""A VTKHDF group in time: arrays to which steps add rows, and tables of where each step's start."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack.interop.host.ragged import HostArray
from tack.io.hdf5.arrays import GrowingArray
from tack.io.hdf5.store import Store
from tack.io.writing.common_arrays import Column, filled

_TABLE_CHUNK, _SMALLEST_CHUNK = 512, 8192


class Group:
    """One group of a store, while a step is added to it.

    Attributes:
        step: The number of that step.
    """

    def __init__(self, store: Store, path: str, step: int) -> None:
        self.store, self.path, self.step = store, path, step

    def get(self, name: str) -> GrowingArray | None:
        return self.store.arrays.get(f"{self.path}/{name}")

    def names_in(self, section: str) -> list[str]:
        start = f"{self.path}/{section}/"
        return [path.removeprefix(start) for path in self.store.arrays if path.startswith(start)]

    def read(self, name: str) -> HostArray:
        return np.concatenate([*self.store.arrays[f"{self.path}/{name}"].runs(self.store.space)])

    def remove(self, name: str) -> None:
        self.store.arrays.pop(f"{self.path}/{name}", None)
        self.store.attributes.pop(f"{self.path}/{name}", None)

    def notes(self, topic: str) -> dict[str, Any]:
        return self.store.notes.setdefault(f"{self.path}:{topic}", {})  # type: ignore[no-any-return]

    def describe(self, name: str, **attributes: Any) -> None:
        """Give attributes to a member, or with no name to the group."""
        self.store.attributes[f"{self.path}/{name}".rstrip("/")] = attributes

    def record(self, table: str, entry: npt.ArrayLike, earlier: npt.ArrayLike = 0) -> None:
        """Give this step its entry in a table. If the table is new, the steps before get theirs."""
        rows = np.array([entry])
        if self.get(f"Steps/{table}") is None:
            before = np.broadcast_to(earlier, (self.step, *rows.shape[1:]))
            rows = np.concatenate([before.astype(rows.dtype), rows])
        self.store.extend(f"{self.path}/Steps/{table}", rows, _TABLE_CHUNK)

    def put(self, arrays: dict[str, HostArray]) -> dict[str, int]:
        """Add rows to arrays, unless all were last given the same, and say where the rows start."""
        fitted = {name: self._fitted(name, rows) for name, rows in arrays.items()}
        if not all(self._was_last_given(*each) for each in fitted.items()):
            for name, rows in fitted.items():
                chunk = _TABLE_CHUNK if name.startswith("NumberOf") else _SMALLEST_CHUNK
                self.store.extend(f"{self.path}/{name}", rows, chunk)
        return {name: len(self.get(name) or ()) - len(rows) for name, rows in fitted.items()}

    def put_one(self, name: str, rows: HostArray) -> int:
        return self.put({name: rows})[name]

    def _was_last_given(self, name: str, rows: HostArray) -> bool:
        array = self.get(name)
        return array is not None and array.was_last_given(self.store.space, rows)

    def _fitted(self, name: str, rows: HostArray) -> HostArray:
        """The rows in the array's form. An array that cannot hold them is first made wider."""
        path = f"{self.path}/{name}"
        if not (array := self.get(name)):  # It is made anew, with chunks that suit these rows.
            self.store.arrays.pop(path, None)
            return rows
        if not len(rows):
            return np.empty([0, *array.shape[1:]], array.dtype)
        type, row = (
            np.result_type(array.dtype, rows),
            max(array.shape[1:], [*rows.shape[1:]], key=_size),
        )
        if (type, row) != (array.dtype, array.shape[1:]):
            del self.store.arrays[path]
            for run in array.runs(self.store.space):
                self.store.extend(path, _widened(run, type, row), _SMALLEST_CHUNK)
        return _widened(rows, type, row)


def _size(shape: list[int]) -> int:
    return int(np.prod(shape))


def _widened(rows: HostArray, type: np.dtype[Any], row: list[int]) -> HostArray:
    """Rows of another type, with blank components added."""
    if [*rows.shape[1:]] == row:
        return rows.astype(type, copy=False)
    count = len(rows) * _size(row[:-1])
    return filled(rows, count, Column(type, row[-1], can_pad=True)).reshape(len(rows), *row)

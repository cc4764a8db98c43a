"""CGNS's nodes in HDF5: each is a group, with its data in the dataset " data"."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.formats.cgns.tree import Follow, Link, Node, text_of


class Hdf5Node(Node):
    """A group, by its place in the file that `file` gives."""

    def __init__(self, file: Callable[[], Any], place: str, path: Path, follow: Follow) -> None:
        self._file, self._place, self._path, self._follow = file, place, path, follow
        group = self._group
        self.name, self._is_link = place.rpartition("/")[2], " path" in group
        label = group.attrs.get("label", b"")
        self._label = label if isinstance(label, str) else text_of(bytes(label))

    @property
    def _group(self) -> Any:
        return self._file()[self._place or "/"]

    @property
    def label(self) -> str:
        return self._label

    def values(self) -> HostArray:
        data = self._file().get(f"{self._place}/ data")
        return np.empty(0, "i1") if data is None else np.ravel(data[()])

    def _children(self) -> Iterator[Node]:
        for name in self._group:
            if not name.startswith(" "):
                child = Hdf5Node(self._file, f"{self._place}/{name}", self._path, self._follow)
                yield Link(name, child._target) if child._is_link else child

    def _target(self) -> Node:
        file, place = (
            text_of(self._group[name][()].tobytes()) if name in self._group else ""
            for name in (" file", " path")
        )
        return self._follow(self._path.parent / (file or self._path.name), place)

"""The tree of labelled nodes in a CGNS file, whichever of HDF5 and ADF stores it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError

T = TypeVar("T")


class Node(ABC):
    """A named array with children. Its label is its type, such as `Zone_t`."""

    name: str

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def values(self) -> HostArray:
        """The node's data, flat, with the first index running fastest."""

    @abstractmethod
    def _children(self) -> Iterable[Node]: ...

    @cached_property
    def children(self) -> dict[str, Node]:
        return {child.name: child for child in self._children()}

    def __getitem__(self, name: str) -> Node:
        if name not in self.children:
            raise BadFileError(f"its node {self.name!r} has no {name}")
        return self.children[name]

    def labelled(self, *labels: str) -> list[Node]:
        return self.derived(
            labels, lambda: [x for x in self.children.values() if x.label in labels]
        )

    def derived(self, topic: Hashable, make: Callable[[], T]) -> T:
        """What follows from the tree alone, made once. A zone may have a child for each step."""
        known = vars(self).setdefault("_derived", {})
        if topic not in known:
            known[topic] = make()
        return known[topic]  # type: ignore[no-any-return]

    def integers(self) -> HostArray:
        return self.values().astype(np.int64, copy=False)

    def text(self) -> str:
        return text_of(self.values().tobytes())

    def text_in(self, child: str, default: str = "") -> str:
        return self[child].text() if child in self.children else default


class Link(Node):
    """Another node under a name of its own. `find` gives that node, when it is first needed."""

    def __init__(self, name: str, find: Callable[[], Node]) -> None:
        self.name, self._target = name, cache(find)

    @property
    def label(self) -> str:
        return self._target().label

    def values(self) -> HostArray:
        return self._target().values()

    def _children(self) -> Iterable[Node]:
        return self._target().children.values()


Follow: TypeAlias = Callable[[Path, str], Node]
"""Gives the node at a place in a file."""


def text_of(content: bytes) -> str:
    return content.partition(b"\0")[0].decode(errors="backslashreplace").strip()

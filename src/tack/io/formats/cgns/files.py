"""Opening a CGNS file, and the files that its links lead to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tack.interop.host.memory import recall
from tack.io.checks.containers import check_container
from tack.io.content import mapped, stamp_of
from tack.io.errors import BadFileError, NoSuchStepError, faults_in
from tack.io.formats.cgns.adf import AdfFile, is_adf
from tack.io.formats.cgns.hdf5 import Hdf5Node
from tack.io.formats.cgns.tree import Node
from tack.io.libraries import opened_hdf5


@contextmanager
def opened(path: Path) -> Iterator[Node]:
    """The root of a file's tree."""
    try:
        with closing(recall("tree", stamp_of(path), _Files)) as files:
            yield files.root(path)
    except NoSuchStepError:
        raise
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        raise BadFileError(f"its nodes do not fit one another: {error}") from error


class _Files:
    """The trees of a file and of those that it links to. A file is open only while it is read."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._roots: dict[Path, Node] = {}
        self._opened: dict[Path, Any] = {}

    def close(self) -> None:
        self._opened.clear()
        self._stack.close()

    def root(self, path: Path) -> Node:
        if path not in self._roots:
            self._roots[path] = self._open(path)
        return self._roots[path]

    def _open(self, path: Path) -> Node:
        with mapped(path) as content:
            if is_adf(content):
                return AdfFile(partial(self._held, path, mapped), path, self._follow).root()
        if check_container(path) != "HDF5":
            raise BadFileError("it is neither an HDF5 nor an ADF file, as a CGNS file is")
        return Hdf5Node(partial(self._held, path, opened_hdf5), "", path, self._follow)

    def _held(self, path: Path, open: Callable[[Path], Any]) -> Any:
        if path not in self._opened:
            self._opened[path] = self._stack.enter_context(open(path))
        return self._opened[path]

    def _follow(self, path: Path, place: str) -> Node:
        with faults_in(f"{path.name}, to which it links"):
            node = self.root(path)
            for name in filter(None, place.split("/")):
                node = node[name]
            return node

"""The netCDF file in which Exodus keeps its arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tack.extras import require
from tack.interop.host.memory import is_remembering, recall
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.blocks import distinct_names
from tack.io.checks.containers import check_container
from tack.io.content import stamp_of
from tack.io.errors import BadFileError, NoSuchStepError
from tack.io.formats.exodus.arrays import Reader, direct_reader
from tack.io.libraries import unshared_library

_UNWRITTEN = 15 * 2.0**119
"""What netCDF fills a float variable with until it is written."""


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    if not (container := check_container(path)):
        raise BadFileError("it is neither a netCDF nor an HDF5 file, as an Exodus file is")
    try:
        if is_remembering() and (container == "netCDF" or find_spec("h5py")):
            stamp = stamp_of(path)
            catalog = recall("catalog", stamp, lambda: _catalog_at(path, stamp))
            with direct_reader(path, container, stamp) as read:
                yield Database(catalog, read)
        else:
            with _netcdf(path) as file:
                yield Database(_Catalog.of(file), lambda name, index: file.variables[name][index])
    except NoSuchStepError:
        raise
    except (RuntimeError, IndexError, ValueError) as error:
        raise BadFileError(f"its arrays are damaged: {error}") from error


@contextmanager
def _netcdf(path: Path) -> Iterator[Any]:
    with unshared_library(), require("netCDF4", "vis").Dataset(path) as file:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        if "num_dim" not in file.dimensions:
            raise BadFileError("it has no num_dim, so it is not an Exodus file")
        yield file


def prepare(path: Path) -> None:
    """Only netCDF reads the catalog, so the thread that reads ahead must find it ready."""
    if check_container(path):
        _catalog_at(path, stamp_of(path))


@lru_cache(maxsize=4)
def _catalog_at(path: Path, stamp: Any) -> _Catalog:
    with _netcdf(path) as file:
        return _Catalog.of(file)


@dataclass(eq=False)
class _Catalog:
    """All that a file has, but for its long arrays. As a stamp, it equals only itself.

    Attributes:
        attributes: Those of each variable, and under None the file's.
    """

    sizes: dict[str, int]
    attributes: dict[str | None, dict[str, Any]]
    times: HostArray | None

    @staticmethod
    def of(file: Any) -> _Catalog:
        owners = {None: file, **file.variables}
        return _Catalog(
            {name: len(dimension) for name, dimension in file.dimensions.items()},
            {name: vars(owner) for name, owner in owners.items()},
            file.variables["time_whole"][...] if "time_whole" in file.variables else None,
        )


class Database:
    """Arrays and sizes by the names that the format gives them.

    Attributes:
        catalog: It is the same object for as long as a series finds the file unchanged.
    """

    def __init__(self, catalog: _Catalog, read: Reader) -> None:
        self.catalog, self._read = catalog, read
        self._variable_names: dict[str, list[str]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.catalog.attributes

    def starting_with(self, prefix: str) -> list[str]:
        return [name for name in self.catalog.attributes if name and name.startswith(prefix)]

    def size(self, dimension: str) -> int:
        """A dimension that would be 0 is not stored."""
        return self.catalog.sizes.get(dimension, 0)

    def attribute(self, name: str, of: str | None = None) -> str:
        attributes = self.catalog.attributes[of and self._known(of)]
        return str(attributes.get(name, "")).partition("\0")[0].strip()

    def integers(self, name: str, *index: Any) -> HostArray:
        if name == "time_whole":
            return np.array(self.catalog.times)
        return np.asarray(self._read(self._known(name), index or ...))

    def floats(self, name: str, *index: Any) -> HostArray:
        values = self.integers(name, *index)
        if not values.max(initial=0) < _UNWRITTEN:
            values[values == _UNWRITTEN] = np.nan
        return values

    def texts(self, name: str) -> list[str]:
        """Each row up to its first null. Some writers leave other bytes after it."""
        table = self.integers(name)
        rows = (row.tobytes().partition(b"\0")[0] for row in table.reshape(-1, table.shape[-1]))
        return [row.decode(errors="backslashreplace").strip() for row in rows]

    def names(self, name: str, defaults: list[str]) -> list[str]:
        given = self.texts(name) if name in self and defaults else defaults
        return distinct_names([one or other for one, other in zip(given, defaults, strict=True)])

    def variable_names(self, prefix: str) -> list[str]:
        if prefix not in self._variable_names:
            defaults = [f"variable_{n + 1}" for n in range(self.size(f"num_{prefix}_var"))]
            self._variable_names[prefix] = self.names(f"name_{prefix}_var", defaults)
        return self._variable_names[prefix]

    def objects(self, prefix: str, word: str) -> list[tuple[int, Any, str]]:
        """The number, id and name of each block or set. With no name it is such as `block_3`."""
        ids = self.integers(f"{prefix}_prop1") if f"{prefix}_prop1" in self else np.empty(0, int)
        names = self.names(f"{prefix}_names", [f"{word}_{id}" for id in ids])
        return [(n, *each) for n, each in enumerate(zip(ids, names, strict=True), 1)]

    def _known(self, name: str) -> str:
        if name not in self:
            raise BadFileError(f"it lacks the array {name!r}")
        return name

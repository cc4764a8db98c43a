"""The meshes of one block of a VTKHDF file, in one step."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tack.interop.host.attributes import DEGREES, RATIONAL_WEIGHTS
from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.io.errors import BadFileError
from tack.io.formats.hdf.index import GRIDS, LISTS, Block
from tack.io.loaders import Request
from tack.io.vtk_meshes import UnusualError, cell_array, mark, points_at, texts_of
from tack.io.vtk_readers import joined

_FACE_TABLES = {
    "FaceOffsetsOffsets": "NumberOfFaces",
    "FaceConnectivityOffsets": "NumberOfFaceConnectivityIds",
    "PolyhedronToFaceIdOffsets": "NumberOfPolyhedronToFaceIds",
}


class _Rows(NamedTuple):
    """A run of an array's rows."""

    start: int
    size: int


class _Part(NamedTuple):
    """A partition: its place among all steps' and among its own step's, and its rows.

    Attributes:
        lists: For each list of cells, the rows of its cells and of their points' ids.
        before: How many points and cells the step's earlier partitions have.
    """

    place: int
    number: int
    points: _Rows
    lists: dict[str, tuple[_Rows, _Rows]]
    before: tuple[int, int]

    def rows(self, on: str) -> _Rows:
        if on == "Point":
            return _Rows(self.before[0], self.points.size)
        return _Rows(self.before[1], sum(cells.size for cells, _ in self.lists.values()))


class BlockStep:
    """One step of a block."""

    def __init__(self, file: Any, block: Block, step: int) -> None:
        self.block, self._file, self._step, self._kind = block, file, step, block.kind

    def parts(self) -> list[_Part]:
        if self._kind in GRIDS:
            return [_Part(0, 0, _Rows(0, 1), {"": (_Rows(0, 1), _Rows(0, 0))}, (0, 0))]
        own = _Rows(self._offset("PartOffsets"), self._offset("NumberOfParts"))

        def runs(counts: str, offsets: str, column: int = 0) -> list[_Rows]:
            sizes = self.block.tables[counts][own.start : sum(own)].ravel().tolist()
            if len(sizes) != own.size:
                raise IndexError(counts)
            starts = itertools.accumulate(sizes, initial=self._offset(offsets, column))
            return [*map(_Rows, starts, sizes)]

        lists = {
            name: [
                *zip(
                    runs(joined(name, "NumberOfCells"), "CellOffsets", k),
                    runs(joined(name, "NumberOfConnectivityIds"), "ConnectivityIdOffsets", k),
                    strict=True,
                )
            ]
            for k, name in enumerate(LISTS if self._kind == "PolyData" else [""])
        }
        parts, before = [], (0, 0)
        for k, points in enumerate(runs("NumberOfPoints", "PointOffsets")):
            parts.append(
                _Part(own.start + k, k, points, {n: x[k] for n, x in lists.items()}, before)
            )
            before = sum(parts[-1].rows("Point")), sum(parts[-1].rows("Cell"))
        return parts

    def is_whole(self) -> bool:
        """Whether the arrays reach as far as the step needs."""
        try:
            for part in self.parts()[-1:]:
                needs = [
                    (f"{on}Data/{name}", self._rows_of(on, name, part))
                    for on in ("Point", "Cell")
                    for name in self.block.arrays[on]
                ]
                if self._kind not in GRIDS:
                    needs.append(("Points", part.points))
                    needs += [(joined(n, "Connectivity"), x[1]) for n, x in part.lists.items()]
                return all(sum(rows) <= len(self._array(name)) for name, rows in needs)
        except (BadFileError, IndexError):
            return False
        return True

    def mesh(self, part: _Part, request: Request, time: float | None) -> Any:
        mesh = new_vtk(f"CommonDataModel.vtk{self._kind}")
        if self._kind in GRIDS:
            self._set_grid(mesh)
        else:
            stamp = self.block, part.lists, self._face_rows(part)
            mesh.CopyStructure(recall("HDF cells", stamp, lambda: self._cells(part)))
            mesh.SetPoints(
                recall("HDF points", (self.block, part.points), lambda: self._points(part))
            )
        for on, count in (("Point", mesh.GetNumberOfPoints()), ("Cell", mesh.GetNumberOfCells())):
            for name, roles in self.block.arrays[on].items():
                if request.wants(name) or {DEGREES, RATIONAL_WEIGHTS} & {*roles}:
                    self._add_array(getattr(mesh, f"Get{on}Data")(), on, name, part, count)
        for block in filter(None, (self.block.whole, self.block)):
            for array in BlockStep(self._file, block, self._step).field_data():
                mesh.GetFieldData().AddArray(array)
        if time is not None and not any(map(mesh.GetFieldData().HasArray, ("Time", "TimeValue"))):
            mesh.GetFieldData().AddArray(vtk_of(np.array([time]), "Time"))  # As VTK's reader does
        return mesh

    def _set_grid(self, mesh: Any) -> None:
        attributes = self.block.attributes
        if self._kind == "ImageData":
            mesh.SetExtent(attributes["WholeExtent"].tolist())
            for name in ("Origin", "Spacing", "Direction"):
                setter = getattr(mesh, f"Set{name}{'Matrix' * (name == 'Direction')}")
                setter(attributes[name].ravel().tolist())
            return
        mesh.SetDimensions(dims := attributes["Dimensions"].tolist())
        if self._kind == "RectilinearGrid":
            for axis, count in zip("XYZ", dims, strict=True):
                rows = _Rows(self._offset(f"{axis}CoordinatesOffsets"), count)
                values = self._read(f"{axis}Coordinates", rows)
                getattr(mesh, f"Set{axis}Coordinates")(vtk_of(values))
            return

        def points() -> Any:
            return points_at(
                self._array("Points")[() if self._is_lone_grid else start].reshape(
                    math.prod(dims), 3
                )
            )

        start = self._offset("PointOffsets")
        mesh.SetPoints(recall("HDF points", (self.block, start), points))

    def _offset(self, table: str, column: int = 0) -> int:
        if not self.block.has_steps:
            return len(self.block.tables["NumberOfPoints"]) if table == "NumberOfParts" else 0
        return int(np.ravel(self.block.tables[f"Steps/{table}"][self._step])[column])

    def _array(self, name: str) -> Any:
        return self._file[f"{self.block.place}/{name}"]

    def _read(self, name: str, rows: _Rows) -> HostArray:
        array = self._array(name)
        if min(rows) < 0 or sum(rows) > len(array):
            raise BadFileError(
                f"it is cut short: {array.name} has {len(array):,} rows, and needs {sum(rows):,}"
            )
        return array[rows.start : sum(rows)]  # type: ignore[no-any-return]

    def _points(self, part: _Part) -> Any:
        return points_at(self._read("Points", part.points))

    def _cells(self, part: _Part) -> Any:
        mesh = new_vtk(f"CommonDataModel.vtk{self._kind}")
        for name, (cells, ids) in part.lists.items():
            if not cells.size:
                continue
            lists = self._lists(
                part, joined(name, "Offsets"), cells, joined(name, "Connectivity"), ids
            )
            if name:
                getattr(mesh, f"Set{LISTS[name]}")(lists)
                continue
            types = vtk_of(self._read("Types", cells).astype(np.uint8, copy=False))
            if rows := self._face_rows(part):
                faces = self._lists(part, "FaceOffsets", rows[0], "FaceConnectivity", rows[1])
                of_cells = self._lists(
                    part, "PolyhedronOffsets", cells, "PolyhedronToFaces", rows[2]
                )
                mesh.SetPolyhedralCells(types, lists, of_cells, faces)
            else:
                mesh.SetCells(types, lists)
        return mesh

    def _face_rows(self, part: _Part) -> list[_Rows]:
        """The rows of the polyhedra's faces, of the faces' points, and of the cells' faces."""
        if "NumberOfFaces" not in self.block.tables:
            return []
        rows, tables = [], self.block.tables
        for offsets, counts in _FACE_TABLES.items():
            is_by_step = not self.block.has_steps or (
                len(tables[f"Steps/{offsets}"]) == len(tables["Steps/NumberOfParts"])
            )
            if self._offset("NumberOfParts") > 1 and not is_by_step:
                raise UnusualError  # VTK's writer has a row for each partition here.
            sizes = tables[counts][part.place - part.number : part.place + 1].tolist()
            rows.append(_Rows(self._offset(offsets) + sum(sizes[:-1]), sizes[part.number]))
        return rows if rows[2].size else []

    def _lists(self, part: _Part, offsets: str, lists: _Rows, ids: str, rows: _Rows) -> Any:
        """Each stored partition has one offset more than it has lists.

        Some writers count a step's partitions anew, though it has the first step's cells.
        """
        for shift in dict.fromkeys((part.place, part.number)):
            found = self._array(offsets)[lists.start + shift : sum(lists) + shift + 1]
            if len(found) == lists.size + 1 and (found[0], found[-1]) == (0, rows.size):
                return cell_array(found, self._read(ids, rows))
        raise UnusualError

    def _rows_of(self, on: str, name: str, part: _Part) -> _Rows:
        rows, table = part.rows(on), f"{on}DataOffsets/{name}"
        is_in_turn = self._kind in GRIDS and f"Steps/{table}" not in self.block.tables
        return _Rows(rows.start + (self._step if is_in_turn else self._offset(table)), rows.size)

    def _add_array(self, arrays: Any, on: str, name: str, part: _Part, count: int) -> None:
        stored, rows = f"{on}Data/{name}", self._rows_of(on, name, part)
        values = self._array(stored)[()] if self._is_lone_grid else self._read(stored, rows)
        if self._kind in GRIDS:
            if count not in (values.size, math.prod(values.shape[:-1])):
                raise UnusualError
            values = values.reshape(count, -1)
        if values.ndim > 2:
            raise UnusualError
        arrays.AddArray(vtk_of(values, name))
        for role in self.block.arrays[on][name]:
            mark(arrays, name, role)

    def field_data(self) -> Iterator[Any]:
        for name in self.block.arrays["Field"]:
            if self.block.has_steps:
                width, count = self.block.tables[f"Steps/FieldDataSizes/{name}"][
                    self._step
                ].tolist()
            else:
                count, width = [*self._array(f"FieldData/{name}").shape, 1][:2]
            if not (width or count):  # This step lacks the array.
                continue
            rows = _Rows(self._offset(f"FieldDataOffsets/{name}"), count)
            values = self._read(f"FieldData/{name}", rows)
            if values.dtype.kind in "OS":
                yield texts_of(values.ravel().tolist(), name)
            else:
                yield vtk_of(values.reshape(count, width), name)

    @property
    def _is_lone_grid(self) -> bool:
        """VTK takes one step for no time, so its writers may leave out the axis of steps."""
        return self._kind in GRIDS and len(self.block.times) <= 1

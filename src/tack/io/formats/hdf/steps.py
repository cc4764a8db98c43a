"""The steps of a VTKHDF file, read with h5py.

Its `Steps` say where each step's arrays start, so steps with the same starts have the same mesh.
VTK's reader could not run beside the program, nor open a file that its writer holds.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, text_of, vtk_of
from tack.interop.vtk.blocks import distinct_names
from tack.io.content import stamp_of
from tack.io.errors import BadFileError, NoSuchStepError
from tack.io.formats.unfinished import up_to
from tack.io.libraries import opened_hdf5
from tack.io.loaders import RawPiece, Request
from tack.io.vtk_meshes import ROLES, UnusualError, cell_array, mark, points_at, texts_of
from tack.io.vtk_readers import joined

_LISTS = {"Vertices": "Verts", "Lines": "Lines", "Polygons": "Polys", "Strips": "Strips"}
_KINDS = "UnstructuredGrid", "PolyData", "ImageData"


def load(path: Path, request: Request) -> list[RawPiece]:
    stamp = stamp_of(path)
    with _opened(path) as blocks:
        time = request.time_among(times := recall("steps", stamp, lambda: _times(blocks)))
        steps = [_Step(stamp, name, group, request.step % len(times)) for name, group in blocks]
        parts = [(step, part) for step in steps for part in step.parts()]
        return [
            RawPiece(x.mesh(part, request, time), x.name, time) for x, part in request.share(parts)
        ]


def times(path: Path) -> list[float]:
    with _opened(path) as blocks:
        return _times(blocks)


def finished_times(path: Path) -> list[float]:
    """A writer may count a step before it has stored all of it."""
    with _opened(path) as blocks:
        for count in range(len(times := _times(blocks)), 0, -1):
            if all(_Step(None, name, group, count - 1).is_whole() for name, group in blocks):
                return up_to(path, times, count)
        return times


@contextmanager
def _opened(path: Path) -> Iterator[list[tuple[str, Any]]]:
    """The name and the group of each block."""
    if not find_spec("h5py"):
        raise UnusualError
    try:
        with opened_hdf5(path) as file:
            blocks = [*_blocks(file["VTKHDF"])]
            if not blocks or not all(_type(x) in _KINDS and "Steps" in x for _, x in blocks):
                raise UnusualError
            yield blocks
    except NoSuchStepError:
        raise
    except (LookupError, OSError, RuntimeError, TypeError, ValueError) as fault:
        raise UnusualError from fault


def _type(group: Any) -> str:
    return text_of(np.ravel(group.attrs.get("Type", ""))[0]).rstrip("\0")


def _blocks(root: Any) -> Iterator[tuple[str, Any]]:
    if _type(root) == "MultiBlockDataSet":
        yield from _leaves(root["Assembly"], "")
    elif _type(root) == "PartitionedDataSetCollection":
        names = sorted({*root} - {"Assembly"}, key=lambda name: int(root[name].attrs["Index"]))
        yield from zip(distinct_names(names), map(root.get, names), strict=True)
    else:
        yield "", root


def _leaves(group: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, child in group.items():
        if _type(child):
            yield joined(path, name), child
        else:
            yield from _leaves(child, joined(path, name))


def _times(blocks: list[tuple[str, Any]]) -> list[float]:
    each = [x["Steps/Values"][: int(np.ravel(x["Steps"].attrs["NSteps"])[0])] for _, x in blocks]
    if not len(times := min(each, key=len)):
        raise UnusualError
    if not all(np.array_equal(others[: len(times)], times) for others in each):
        raise UnusualError
    return [*map(float, times)]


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


class _Step:
    """One step of a block."""

    def __init__(self, stamp: Any, name: str, group: Any, step: int) -> None:
        self.name, self._group, self._step, self._kind = name, group, step, _type(group)
        self._stamp, self._steps = (stamp, name), group["Steps"]

    def parts(self) -> list[_Part]:
        if self._kind == "ImageData":
            return [_Part(0, 0, _Rows(0, 1), {"": (_Rows(0, 1), _Rows(0, 0))}, (0, 0))]
        own = _Rows(self._offset("PartOffsets"), self._offset("NumberOfParts"))

        def runs(counts: str, offsets: str, column: int = 0) -> list[_Rows]:
            sizes = self._read(counts, own).ravel().tolist()
            starts = np.cumsum([self._offset(offsets, column), *sizes]).tolist()
            return [*map(_Rows, starts, sizes)]

        lists = {
            name: [
                *zip(
                    runs(joined(name, "NumberOfCells"), "CellOffsets", k),
                    runs(joined(name, "NumberOfConnectivityIds"), "ConnectivityIdOffsets", k),
                    strict=True,
                )
            ]
            for k, name in enumerate(_LISTS if self._kind == "PolyData" else [""])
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
                    for name in self._group.get(f"{on}Data", ())
                ]
                if self._kind != "ImageData":
                    needs.append(("Points", part.points))
                    needs += [(joined(n, "Connectivity"), x[1]) for n, x in part.lists.items()]
                return all(sum(rows) <= len(self._group[name]) for name, rows in needs)
        except (BadFileError, IndexError):
            return False
        return True

    def mesh(self, part: _Part, request: Request, time: float | None) -> Any:
        mesh = new_vtk(f"CommonDataModel.vtk{self._kind}")
        if self._kind == "ImageData":
            attributes = self._group.attrs
            mesh.SetExtent(attributes["WholeExtent"].tolist())
            for name in ("Origin", "Spacing", "Direction"):
                setter = getattr(mesh, f"Set{name}{'Matrix' * (name == 'Direction')}")
                setter(attributes[name].ravel().tolist())
        else:
            stamp = self._stamp, part.lists, self._face_rows(part)
            mesh.CopyStructure(recall("HDF cells", stamp, lambda: self._cells(part)))
            mesh.SetPoints(
                recall("HDF points", (self._stamp, part.points), lambda: self._points(part))
            )
        for on, count in (("Point", mesh.GetNumberOfPoints()), ("Cell", mesh.GetNumberOfCells())):
            for name in filter(request.wants, self._group.get(f"{on}Data", ())):
                self._add_array(getattr(mesh, f"Get{on}Data")(), on, name, part, count)
        for name in self._group.get("FieldData", ()):
            mesh.GetFieldData().AddArray(self._field_data(name))
        if not any(map(mesh.GetFieldData().HasArray, ("Time", "TimeValue"))):
            mesh.GetFieldData().AddArray(vtk_of(np.array([time]), "Time"))  # As VTK's reader does
        return mesh

    def _offset(self, table: str, column: int = 0) -> int:
        return int(np.ravel(self._steps[table][self._step])[column])

    def _read(self, name: str, rows: _Rows) -> HostArray:
        array = self._group[name]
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
                getattr(mesh, f"Set{_LISTS[name]}")(lists)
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
        """The rows of the polyhedra's faces, of those's points, and of the cells' lists of them."""
        if "NumberOfFaces" not in self._group:
            return []
        if self._offset("NumberOfParts") > 1:
            raise UnusualError  # Writers differ on what these offsets count.
        rows = [
            _Rows(self._offset(offsets), int(self._group[f"NumberOf{counts}"][part.place]))
            for offsets, counts in (
                ("FaceOffsetsOffsets", "Faces"),
                ("FaceConnectivityOffsets", "FaceConnectivityIds"),
                ("PolyhedronToFaceIdOffsets", "PolyhedronToFaceIds"),
            )
        ]
        return rows if rows[0].size else []

    def _lists(self, part: _Part, offsets: str, lists: _Rows, ids: str, rows: _Rows) -> Any:
        """Each stored partition has one offset more than it has lists.

        Some writers count a step's partitions anew, though it has the first step's cells.
        """
        for shift in dict.fromkeys((part.place, part.number)):
            found = self._group[offsets][lists.start + shift : sum(lists) + shift + 1]
            if len(found) == lists.size + 1 and (found[0], found[-1]) == (0, rows.size):
                return cell_array(found, self._read(ids, rows))
        raise UnusualError

    def _rows_of(self, on: str, name: str, part: _Part) -> _Rows:
        rows, table = part.rows(on), f"{on}DataOffsets/{name}"
        is_in_turn = self._kind == "ImageData" and table not in self._steps
        return _Rows(rows.start + (self._step if is_in_turn else self._offset(table)), rows.size)

    def _add_array(self, arrays: Any, on: str, name: str, part: _Part, count: int) -> None:
        values = self._read(stored := f"{on}Data/{name}", self._rows_of(on, name, part))
        if self._kind == "ImageData":
            if count not in (values.size, math.prod(values.shape[:-1])):
                raise UnusualError
            values = values.reshape(count, -1)
        if values.ndim > 2:
            raise UnusualError
        arrays.AddArray(vtk_of(values, name))
        role = text_of(self._group[stored].attrs.get("Attribute", "")).lower()
        for each in ROLES:
            if (
                role == each.lower()
                or text_of(self._group[f"{on}Data"].attrs.get(each, "")) == name
            ):
                mark(arrays, name, each)

    def _field_data(self, name: str) -> Any:
        start = self._offset(f"FieldDataOffsets/{name}")
        width, count = self._steps[f"FieldDataSizes/{name}"][self._step].tolist()
        values = self._read(f"FieldData/{name}", _Rows(start, count))
        if values.dtype.kind in "OS":
            return texts_of(values.ravel().tolist(), name)
        return vtk_of(values.reshape(count, width), name)

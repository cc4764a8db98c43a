"""VTK's XML files that list others: the pieces of a mesh, a tree of blocks, or a series in time.

Each file that one lists is loaded by itself, so it is checked like any other, and a rank opens only
its own. VTK's readers of these lists pass over missing files, and drop blocks whose indices repeat.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tack.dataset.model.ghosts import DUPLICATE
from tack.interop.host.attributes import GHOSTS
from tack.interop.host.memory import recall
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.interop.vtk.blocks import distinct_names
from tack.io import formats
from tack.io.checks.xml import extent_in, kind_of
from tack.io.errors import BadFileError, faults_in
from tack.io.extents import Boxes, cells_of, cover, overlaps
from tack.io.formats.unfinished import finished
from tack.io.formats.xml.arrays import inline_field_data
from tack.io.loaders import Format, RawPiece, Request
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import inherit, joined, output_of
from tack.notices import warn

_PIECES = ("Piece", "Partitions", "vtkMultiPieceDataSet", "vtkPartitionedDataSet")
"""The elements whose children are pieces of one mesh."""

_BLOCKS = ("Block", "vtkMultiBlockDataSet", "vtkPartitionedDataSetCollection")
_WHOLE_ENTRY = re.compile(rb"<DataSet\s[^<>]*/>|</DataSet>")


class _Entry(NamedTuple):
    """A file that a list names, perhaps through other lists, and what those say of it.

    Attributes:
        values: The whole-dataset values of each list.
        repeated: For a piece of a grid, its cells that earlier pieces have too.
    """

    path: Path
    name: str = ""
    values: tuple[Any, ...] = ()
    repeated: Boxes | None = None


def load(path: Path, request: Request) -> list[RawPiece]:
    index = _index_of(path, request.may_grow)
    time = request.time_among(index.times)
    entries = list(index.entries(time))
    pieces, whole = [], request._replace(step=0, rank=0, size=1, may_grow=False)
    for entry in request.share(entries):
        with faults_in(source := index.describe(entry.path)):
            for piece in formats.of(entry.path).load(entry.path, whole):
                if not hasattr(piece.mesh, "GetFieldData"):
                    raise BadFileError("it is not in one of VTK's formats")
                piece.name, piece.source = joined(entry.name, piece.name), source
                piece.time = piece.time if time is None else time
                for values in entry.values:
                    inherit(piece.mesh, values)
                if entry.repeated is not None and len(entry.repeated):
                    _flag_as_ghosts(piece.mesh, entry.repeated)
                pieces.append(piece)
    return pieces


def times(path: Path) -> list[float]:
    return _Index(path).times


def finished_times(path: Path) -> list[float]:
    index = _index_of(path, may_grow=True)
    if index.is_open:
        warn(f"{path} is not finished or is cut short: it has {len(index.times):,} whole steps")
    if not index.steps:
        return index.times
    return finished(path, index.times, lambda k: (x.path for x in index.entries(index.times[k])))


def _index_of(path: Path, may_grow: bool) -> _Index:
    """A series keeps to the list as it first found it."""
    return recall("index", path, lambda: _Index(path, may_grow=may_grow))


class _Index:
    """One file that lists others. `outer` are the lists that led to it.

    Attributes:
        is_open: Whether the file lacks its end, as one may that is still being written.
        steps: For a series in time, the places of each time's files. None has those of all times.
    """

    def __init__(self, path: Path, outer: tuple[Path, ...] = (), may_grow: bool = False) -> None:
        if path.resolve() in outer:
            raise BadFileError("it lists itself")
        self._folder, self._chain = path.parent, (*outer, path.resolve())
        if not (content := path.read_bytes()):
            raise BadFileError("it is empty")
        closed = _with_end_tags(content) if may_grow else None
        kind = kind_of(closed or content)
        try:
            self._root = ElementTree.fromstring(closed or content)
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise BadFileError(f"its XML is damaged: {error}") from None
        if (body := self._root.find(kind)) is None:
            raise BadFileError(f"it has no <{kind}>")
        if not (kind.startswith("P") or kind in ("Collection", *_PIECES, *_BLOCKS)):
            raise BadFileError(f"it holds {kind}, and should list pieces, blocks or steps")
        self._body, self._values = body, self._own_values()
        self._files = [*body.iter("DataSet")] if kind == "Collection" else []
        self.steps: dict[float | None, list[int]] = {}
        for place, file in enumerate(self._files):
            self.steps.setdefault(_time(file) if "timestep" in file.attrib else None, []).append(
                place
            )
        self.times = sorted(time for time in self.steps if time is not None)
        if kind != "Collection" and (time := self._values.GetArray("TimeValue")) is not None:
            self.times = [time.GetTuple1(i) for i in range(time.GetNumberOfTuples())]
        self.is_open = bool(closed)
        if closed:
            counts = [len(self.steps[time]) for time in self.times[-2:]]
            if counts and counts[-1] < counts[0]:  # The last time has only some of its parts.
                self.times.pop()

    def entries(self, time: float | None) -> Iterator[_Entry]:
        """The files of meshes, each of which exists."""
        for listed in self._listed(time):
            with faults_in(self.describe(listed.path)):
                if formats.of(listed.path).load is load:
                    inner = _Index(listed.path, self._chain)
                    found = list(inner.entries(Request().time_among(inner.times)))
                else:
                    found = [listed._replace(name="")]
            for entry in found:
                name = joined(listed.name, entry.name)
                yield entry._replace(name=name, values=(*entry.values, self._values))

    def describe(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def _listed(self, time: float | None) -> Iterator[_Entry]:
        if self._body.tag == "Collection":
            for place in sorted({*self.steps.get(None, ()), *self.steps.get(time, ())}):
                step = self._files[place]
                yield _Entry(self._path(step, "file"), step.get("name") or step.get("group", ""))
        elif self._body.tag.startswith("P"):
            pieces = self._body.findall("Piece")
            for piece, repeated in zip(pieces, _repeated_cells(self._body, pieces), strict=True):
                yield _Entry(self._path(piece, "Source"), repeated=repeated)
        else:
            for leaf, name in _leaves(self._body, ""):
                yield _Entry(self._path(leaf, "file"), name)

    def _path(self, element: Element, attribute: str) -> Path:
        if not (file := element.get(attribute)):
            raise BadFileError(f"it has a <{element.tag}> with no {attribute}")
        return self._folder / file.replace("\\", "/")  # It may have been written on Windows.

    def _own_values(self) -> Any:
        """The list's <FieldData>, which VTK reads as that of a mesh with no pieces."""
        root = Element("VTKFile", self._root.attrib, type="PolyData")
        sections = self._root.findall("FieldData") + self._root.findall("*/FieldData")
        if not sections:
            return new_vtk("CommonDataModel.vtkFieldData")
        with suppress(UnusualError):
            return inline_field_data(self._root, sections[0])
        mesh = ElementTree.SubElement(root, "PolyData")
        mesh.extend([sections[0], Element("Piece", NumberOfPoints="0")])
        reader = new_vtk("IOXML.vtkXMLPolyDataReader")
        reader.ReadFromInputStringOn()
        reader.SetInputString(ElementTree.tostring(root, "unicode"))
        return output_of(reader).GetFieldData()


def _with_end_tags(content: bytes) -> bytes | None:
    """A `.pvd` file that stops among its steps, up to the last whole one. None for any other."""
    if b"<Collection" not in content or b"</VTKFile>" in content:
        return None
    ends = [match.end() for match in _WHOLE_ENTRY.finditer(content)]
    return content[: ends[-1]] + b"</Collection></VTKFile>" if ends else None


def _leaves(element: Element, path: str) -> Iterator[tuple[Element, str]]:
    """The files in a tree of blocks. A <DataSet> with no file is an empty block."""
    if element.get("file"):
        yield element, path
    children = [child for child in element if child.tag in ("DataSet", *_PIECES, *_BLOCKS)]
    names = distinct_names([child.get("name", "") for child in children])
    for child, name in zip(children, names, strict=True):
        yield from _leaves(child, path if element.tag in _PIECES else joined(path, name))


def _repeated_cells(mesh: Element, pieces: list[Element]) -> list[Boxes | None]:
    """For each piece of a grid, the cells that earlier ones have. Together they must have all."""
    if mesh.tag in ("PUnstructuredGrid", "PPolyData"):
        return [None] * len(pieces)
    whole = cells_of(extent_in(mesh.get("WholeExtent", ""), "WholeExtent"))
    extents = [extent_in(piece.get("Extent", ""), "Extent") for piece in pieces]
    boxes = cells_of(np.reshape(extents, (-1, 3, 2)))
    if not cover(boxes, whole):
        raise BadFileError("its pieces leave a gap in its WholeExtent: a <Piece> is missing")
    return [overlaps(box, boxes[:index]) for index, box in enumerate(boxes)]


def _flag_as_ghosts(grid: Any, boxes: Boxes) -> None:
    """So that a cell counts once, also where the writer did not say which piece owns it."""
    if not grid.GetCellData().HasArray(GHOSTS):
        flags = np.zeros(np.ptp(cells_of(np.reshape(grid.GetExtent(), (3, 2))), axis=1), np.uint8)
        for box in boxes:
            flags[tuple(slice(*limits) for limits in box)] = int(DUPLICATE)
        grid.GetCellData().AddArray(vtk_of(flags.ravel("F"), GHOSTS))


def _time(step: Element) -> float:
    try:
        return float(step.attrib["timestep"])
    except ValueError:
        raise BadFileError(
            f'it has timestep="{step.get("timestep")}", which should be a number such as 1.5e-3'
        ) from None


FORMAT = Format(load, times, has_other_files=True, finished_times=finished_times)

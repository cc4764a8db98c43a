"""Gmsh's fields, which it calls views, and their time steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray, runs
from tack.io.errors import BadFileError
from tack.io.formats.array_meshes import ArrayMesh, BrokenField, scattered
from tack.io.formats.gmsh.elements import put_in_vtk_order
from tack.io.formats.gmsh.mesh import Numbering
from tack.io.formats.gmsh.sections import Cursor, MshFile, Section
from tack.io.formats.number_streams import row_starts
from tack.io.loaders import Request
from tack.notices import warn

KINDS = "NodeData", "ElementData", "ElementNodeData"
_NODAL_SCHEMES = "", "INTERPOLATION_SCHEME"


class _Data(NamedTuple):
    """One section: a view's values at one step, perhaps in one partition only.

    Attributes:
        scheme: The name of the basis that the values are coefficients in.
        body: The section from its first row on.
    """

    step: int
    time: float
    width: int
    rows: int
    scheme: str
    body: Section


class Views:
    """The sections of each view, by its kind and its name, and then by step.

    Attributes:
        times: The time of each step of the views that have several.
    """

    def __init__(self, file: MshFile) -> None:
        self._views: dict[tuple[str, str], dict[int, list[_Data]]] = defaultdict(dict)
        for section in file.named(*KINDS):
            name, data = _heading(file, section)
            self._views[section.name, name].setdefault(data.step, []).append(data)
        changing = (now for view in self._views.values() if len(view) > 1 for now in view.values())
        times = dict(sorted((data.step, data.time) for now in changing for data in now))
        self._steps, self.times = [*times], [*times.values()]

    def at(self, index: int) -> Iterator[tuple[str, str, list[_Data]]]:
        """Each view's kind, name and sections. A view of one step belongs to them all."""
        for (kind, name), view in self._views.items():
            yield kind, name, view.get(self._steps[index] if len(view) > 1 else min(view), [])


def add_fields(
    file: MshFile,
    mesh: ArrayMesh,
    views: Views,
    request: Request,
    nodes: Numbering,
    cells: Numbering,
) -> None:
    """Add the wanted views at the wanted step."""
    for kind, name, now in views.at(request.step):
        if not (now and request.wants(name)):
            continue
        sections = [
            data for data in now if (data.time, data.width) == (now[-1].time, now[-1].width)
        ]
        if len(sections) < len(now):
            warn(f"several views are called {name!r} at one step, and only the last is read")
        if kind == "NodeData":
            mesh.point_arrays[name] = _by_tag(file, name, sections, nodes, mesh.num_nodes)
        elif kind == "ElementData":
            mesh.cell_arrays[name] = _by_tag(file, name, sections, cells, mesh.num_cells)
        elif field := _broken_field(file, name, sections, cells, mesh):
            mesh.broken_fields[name] = field
        else:
            warn(f"the view {name!r} is left out: its values are not at its elements' nodes")


def _heading(file: MshFile, section: Section) -> tuple[str, _Data]:
    cursor = Cursor(file, section)
    strings, reals, integers = ([cursor.line() for _ in range(cursor.count_line())] for _ in "sri")
    name, scheme, *_ = *(each.strip(b'"').decode(errors="replace") for each in strings), "", ""
    try:
        step, width, count = map(int, integers[:3])
        time = float(reals[0]) if reals else float(step)
    except ValueError:
        raise BadFileError(f"the tags of a ${section.name} are damaged") from None
    if width < 1 or count < 0:
        raise BadFileError(f"a ${section.name} declares {count:,} rows of {width:,} values")
    return name or section.name, _Data(step, time, width, count, scheme, cursor.rest())


def _by_tag(
    file: MshFile, name: str, sections: list[_Data], numbering: Numbering, count: int
) -> HostArray:
    tables = []
    for data in sections:
        cursor = Cursor(file, data.body)
        tables.append(cursor.tagged_rows(data.rows, data.width))
        cursor.finish()
    tags, values = map(np.concatenate, zip(*tables, strict=True))
    rows = _rows(name, tags, numbering)
    return scattered(count, [(rows[rows >= 0], values[rows >= 0])])


def _rows(name: str, tags: HostArray, numbering: Numbering) -> HostArray:
    rows = numbering(tags)
    if lost := np.count_nonzero(rows < 0):
        warn(f"{lost:,} values of {name!r} have tags that the mesh lacks, and are left out")
    return rows


def _broken_field(
    file: MshFile, name: str, sections: list[_Data], cells: Numbering, mesh: ArrayMesh
) -> BrokenField | None:
    """A view with values for each element by itself, if it has one at each node."""
    assert mesh.breakable
    types, offsets = mesh.breakable.cells[:2]
    tables = [_element_rows(Cursor(file, data.body), data) for data in sections]
    tags, sizes, values = map(np.concatenate, zip(*tables, strict=True))
    rows = _rows(name, tags, cells)
    values, sizes, rows = values[np.repeat(rows >= 0, sizes)], sizes[rows >= 0], rows[rows >= 0]
    if sections[0].scheme not in _NODAL_SCHEMES or (sizes != np.diff(offsets)[rows]).any():
        return None
    whole = scattered(offsets[-1], [(runs(offsets[rows], sizes), values)])
    put_in_vtk_order(whole, types, offsets)
    return BrokenField(mesh.breakable.broken(), whole)


def _element_rows(cursor: Cursor, data: _Data) -> tuple[HostArray, HostArray, HostArray]:
    """Each element's tag and number of nodes, and a row of values for each of those nodes."""
    numbers = cursor.words() if cursor.is_text else cursor.ints()
    width = data.width * (1 if cursor.is_text else 2)

    def describe(view: memoryview, at: int) -> tuple[int, range]:
        size = view[at + 1]
        return 2 + int(size) * width if 0 <= size < len(view) else 0, range(1, 2)

    starts = row_starts(numbers, describe, cursor.owner)
    if len(starts) != data.rows:
        raise BadFileError(f"{cursor.owner} declares {data.rows:,}, and has {len(starts):,}")
    tags, sizes = cursor.whole(numbers[starts]), cursor.whole(numbers[starts + 1])
    values = numbers[runs(starts + 2, sizes * width)].reshape(-1, width)
    return tags, sizes, values if cursor.is_text else cursor.doubles(values)

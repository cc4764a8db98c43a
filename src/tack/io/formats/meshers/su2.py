"""SU2's meshes. A marker's elements are cells too, in a set of its name."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from tack.dataset import DataSet
from tack.dataset.shapes import SHAPES
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray, offsets_of
from tack.interop.host.winding import with_boundary_cells_outward
from tack.io.errors import BadFileError
from tack.io.formats.meshers.common import format_of, text_in, warn_of_sections
from tack.io.text_rows import Rows
from tack.notices import warn

_KEYWORD = re.compile(rb"\n[ \t]*+([A-Za-z]\w*+)[ \t]*+=([^\n]*+)")
_CORNERS = {code: len(SHAPES[code].corners) for code in (1, 3, 5, 9, 10, 12, 13, 14)}
"""SU2 numbers its types of element as VTK does."""

_KNOWN = ("NDIME", "NPOIN", "NELEM", "NMARK", "MARKER_TAG", "MARKER_ELEMS", "NZONE", "IZONE")

_Section = tuple[str, str, bytes]
"""A keyword, its value, and the lines after it."""


def _read(path: Path) -> list[HostMesh]:
    _, *chunks = _KEYWORD.split(text_in(path, b"%"))
    zones, declared = list[list[_Section]](), 1
    for keyword, value, lines in zip(chunks[::3], chunks[1::3], chunks[2::3], strict=True):
        section = keyword.decode(), value.strip().decode(errors="backslashreplace"), lines
        if keyword == b"NZONE":
            declared = _count(section)
        elif keyword == b"NDIME":
            zones.append([section])
        elif zones:
            zones[-1].append(section)
    if len(zones) < max(declared, 1):
        raise BadFileError(f"it is cut short: it has NDIME= for {len(zones)} of {declared} zones")
    names = (keyword.decode() for keyword in chunks[::3])
    warn_of_sections(re.sub("^FFD_.*", "FFD boxes", name) for name in names if name not in _KNOWN)
    return [*map(_zone, zones)]


def _zone(sections: list[_Section]) -> HostMesh:
    by_keyword = {section[0]: section for section in sections}
    if missing := [name for name in ("NELEM", "NPOIN") if name not in by_keyword]:
        raise BadFileError(f"it is cut short: it has no {missing[0]}=")
    if (dimension := _count(by_keyword["NDIME"])) not in (2, 3):
        raise BadFileError(f"it has NDIME= {dimension}, which should be 2 or 3")
    points = _rows(by_keyword["NPOIN"], "points").columns(0, dimension).astype(float)
    names = [value for keyword, value, _ in sections if keyword == "MARKER_TAG"]
    markers = [section for section in sections if section[0] == "MARKER_ELEMS"]
    declared = _count(by_keyword["NMARK"]) if "NMARK" in by_keyword else 0
    if len(markers) < declared or len(markers) != len(names):
        raise BadFileError(f"it is cut short: it has {len(markers)} of {declared} markers")
    types, sizes, nodes = zip(*map(_elements, (by_keyword["NELEM"], *markers)), strict=True)
    counts = np.array([*map(len, types)])
    tags, starts, sets = [0], offsets_of(counts), dict[str, HostArray]()
    for k, name in enumerate(names, 1):
        tags.append(int(name) if re.fullmatch("[0-9]{1,9}", name) else tags[-1] + 1)
        sets[name] = np.r_[sets.get(name, starts[:0]), starts[k] : starts[k + 1]]
    return HostMesh(
        points,
        np.concatenate(types),
        offsets_of(np.concatenate(sizes)),
        np.concatenate(nodes),
        cell_arrays={"su2:tag": np.repeat(np.array(tags, np.int32), counts)},
        cell_sets=sets,
    )


def _elements(section: _Section) -> tuple[HostArray, HostArray, HostArray]:
    """Their types, their numbers of nodes, and those nodes."""
    rows = _rows(section, "elements")
    types = rows.integers(0, 1)[:, 0]
    sizes = np.array([_CORNERS.get(code, 0) for code in range(16)]).take(types, mode="clip")
    if not sizes.all():
        raise BadFileError(f"it has elements of type {types[sizes == 0][0]}, which are not linear")
    return types.astype(np.uint8), sizes, rows.lists(1, sizes)


def _rows(section: _Section, owner: str) -> Rows:
    rows, rest = Rows.of(section[2], owner).split(_count(section), owner)
    if len(rest.sizes):
        warn(f"as in SU2, {len(rest.sizes):,} lines beyond {section[0]}= {section[1]} are left out")
    return rows


def _count(section: _Section) -> int:
    if not (number := re.match(r"[0-9]+", section[1])):
        raise BadFileError(f"it is cut short or damaged: {section[0]}= has no count")
    return int(number[0])


def _convert(mesh: HostMesh, placement: Placement) -> DataSet:
    """Files wind their markers either way, since SU2 rewinds them."""
    return with_boundary_cells_outward(to_dataset(mesh, placement))


FORMAT = format_of(_read, convert=_convert)

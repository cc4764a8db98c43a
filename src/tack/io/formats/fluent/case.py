"""What Fluent's two kinds of file hold, and the mesh that it makes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tack.dataset.fields.components import FLUENT_AXES, VELOCITY
from tack.dataset.shapes import LINE, POLYGON, QUAD, TRIANGLE
from tack.interop.host.importing import HostMesh
from tack.interop.host.ragged import HostArray, offsets_of, take_rows
from tack.io.errors import BadFileError
from tack.io.finite_volume.mesh import FaceMesh, Patch

HANGING_NODES = "it has hanging nodes from adaption (a cell or face tree): convert it to polyhedra"
POLYHEDRAL = 7


class Run(NamedTuple):
    """Rows for the ids from `first` on, which count from 1."""

    first: int
    rows: HostArray


class Zone(NamedTuple):
    id: int
    on: str
    first: int
    last: int


class Variable(NamedTuple):
    """Some values of a solution, on "cells" or "faces"."""

    name: str
    on: str
    run: Run


@dataclass
class Case:
    """Ids count from 1, as in the file.

    Attributes:
        sizes, corners: The number of each face's nodes, and those nodes. Their runs go in pairs.
        c0, c1: The cells on each face's sides, or 0. A face's normal points into `c0`.
        cell_types: Fluent's codes, for the zones of mixed or polyhedral cells.
        overlaps: The first and last of the faces that Fluent cut out of the sides of interfaces.
            They bound no cell.
    """

    nodes: list[Run] = field(default_factory=list)
    sizes: list[Run] = field(default_factory=list)
    corners: list[Run] = field(default_factory=list)
    c0: list[Run] = field(default_factory=list)
    c1: list[Run] = field(default_factory=list)
    cell_types: list[Run] = field(default_factory=list)
    zones: list[Zone] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    overlaps: list[tuple[int, int]] = field(default_factory=list)

    def points(self) -> HostArray:
        points = _joined(self.nodes, "nodes")
        if points.shape[1:] not in ((2,), (3,)):
            raise BadFileError("its nodes have neither two coordinates nor three")
        return points

    def name_of(self, zone: Zone) -> str:
        return self.names.get(zone.id, f"zone_{zone.id}")


class Bare(NamedTuple):
    """A case's cells with no solution, and which of the file's faces they have."""

    mesh: FaceMesh
    is_kept: HostArray


def mesh_of(case: Case) -> Bare | HostMesh:
    """The cells, or the faces of a mesh that has no cells yet."""
    points, sizes = case.points(), _joined(case.sizes, "faces")
    offsets = offsets_of(sizes)
    corners = np.concatenate([rows for _, rows in sorted(case.corners, key=_first)]) - 1
    if offsets[-1] != len(corners) or sizes.min(initial=0) < 0:
        raise BadFileError("its faces' sizes do not add up to the number of their nodes")
    # The owner is the cell that the normal leaves, but Fluent measures a flux out of c0.
    sides = np.column_stack([_filled(x, len(sizes), 0, "faces") - 1 for x in (case.c1, case.c0)])
    is_kept = np.maximum(sides[:, 0], sides[:, 1]) >= 0
    for zone in case.zones:
        if not 1 <= zone.first <= zone.last + 1 <= len(sizes) + 1 and zone.on == "faces":
            raise BadFileError(f"the zone {case.name_of(zone)!r} ends after the last face")
    if not is_kept.any():
        return _surface(case, points, offsets, corners)
    for first, last in case.overlaps:
        is_kept[first - 1 : last] = False
    if not is_kept.all():
        offsets, corners = take_rows(offsets, corners, np.flatnonzero(is_kept))
        sides = sides[is_kept]

    count = max([int(sides.max()) + 1, *(zone.last for zone in case.zones if zone.on == "cells")])
    mesh = FaceMesh(points, offsets, corners, sides, count)
    if case.cell_types:
        mesh.polyhedra = _filled(case.cell_types, count, 0, "cell types") == POLYHEDRAL
    kept_before = offsets_of(is_kept)
    for zone in case.zones:
        span = [zone.first - 1, zone.last]
        if len(ids := np.arange(*(kept_before[span] if zone.on == "faces" else span))):
            mesh.add_zone(case.name_of(zone), zone.on, ids, is_flipped=True)
    return Bare(mesh, is_kept)


def with_solution(bare: Bare, variables: Iterable[Variable]) -> FaceMesh:
    mesh, is_kept = bare.mesh.bare(bare.mesh.points), bare.is_kept
    is_boundary = mesh.is_boundary()
    for (name, on), values in _arrays(variables, mesh.num_cells, len(is_kept)).items():
        if on == "cells":
            mesh.cell_arrays[name] = values
        else:
            _add_face_values(mesh, name, values[is_kept], is_boundary)
    return mesh


def flow_time(settings: bytes) -> float:
    """The time among a data file's variables, which is 0 for a steady solution."""
    match = re.search(rb"\(flow-time ([-+]?\d+\.?\d*(?:e[-+]?\d+)?)\)", settings)
    return float(match[1]) if match else 0.0


def _arrays(
    variables: Iterable[Variable], cells: int, faces: int
) -> dict[tuple[str, str], HostArray]:
    """Each variable on all the cells or faces, with NaN where it is not stored. Cells go first."""
    runs: dict[tuple[str, str], list[Run]] = {}
    for name, on, run in sorted(variables, key=lambda each: each.on):
        runs.setdefault((name, on), []).append(run)
    arrays = {
        (name, on): _filled(own, cells if on == "cells" else faces, np.nan, f"{on} for {name}")
        for (name, on), own in runs.items()
    }
    for name, on in list(arrays):
        stem, dot, phase = name.partition(".")
        keys = [(each + dot + phase, on) for each in FLUENT_AXES]
        if stem == FLUENT_AXES[0] and keys[1] in arrays:
            u, v, w = arrays.pop(keys[0]), arrays.pop(keys[1]), arrays.pop(keys[2], None)
            arrays[VELOCITY + dot + phase, on] = np.column_stack([u, v, 0 * u if w is None else w])
    return arrays


def _add_face_values(mesh: FaceMesh, name: str, values: HostArray, is_boundary: HostArray) -> None:
    if name.partition(".")[0] == "SV_FLUX":
        mesh.face_arrays[name] = -values  # Fluent measures it out of c0, which is the neighbour.
        mesh.fluxes.add(name)
        return
    is_stored = ~np.isnan(values.reshape(len(values), -1)[:, 0])
    cells = mesh.cell_arrays.get(name)
    is_alike = cells is None or cells.shape[1:] == values.shape[1:]
    if (is_stored & ~is_boundary).any() or not is_alike:
        mesh.face_arrays[f"{name}_faces"] = values
    if is_alike:
        zones = (zone.ids for zone in mesh.zones if zone.on == "faces")
        patches = (ids[is_stored[ids] & is_boundary[ids]] for ids in zones)
        mesh.patches[name] = [Patch(faces, values[faces]) for faces in patches if len(faces)]


def _surface(case: Case, points: HostArray, offsets: HostArray, corners: HostArray) -> HostMesh:
    sizes = np.diff(offsets)
    codes = [LINE.code, TRIANGLE.code, QUAD.code]
    types = np.select([sizes == 2, sizes == 3, sizes == 4], codes, POLYGON.code).astype(np.uint8)
    sets = {case.name_of(x): np.arange(x.first - 1, x.last) for x in case.zones if x.on == "faces"}
    return HostMesh(points, types, offsets, corners, cell_sets=sets)


def _first(run: Run) -> int:
    return run.first


def _joined(runs: list[Run], entities: str) -> HostArray:
    """Runs that must have a row for every id."""
    if not runs:
        raise BadFileError(f"it has no {entities}")
    runs, expected = sorted(runs, key=_first), 1
    for first, rows in runs:
        if first != expected or rows.shape[1:] != runs[0].rows.shape[1:]:
            raise BadFileError(f"its {entities} are missing or damaged from number {expected:,}")
        expected += len(rows)
    return np.concatenate([rows for _, rows in runs])


def _filled(runs: list[Run], count: int, missing: float, entities: str) -> HostArray:
    """Runs that may leave ids out. Zones may have different numbers of species, say."""
    width = max((rows.shape[1] for _, rows in runs if rows.ndim > 1), default=1)
    out = np.full((count, width), missing, np.result_type(*(x for _, x in runs), np.int8))
    for first, rows in runs:
        if not 1 <= first <= count + 1 - len(rows):
            raise BadFileError(
                f"it has {first - 1 + len(rows):,} {entities}, and the mesh has only {count:,}"
            )
        columns = rows if rows.ndim > 1 else rows[:, None]
        out[first - 1 : first - 1 + len(rows), : columns.shape[1]] = columns
    return out if width > 1 else out[:, 0]

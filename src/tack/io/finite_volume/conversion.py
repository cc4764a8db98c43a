"""From a face-based mesh to a dataset, with its sets, face fields and boundary values."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from tack import Array, array, empty, func, kernel
from tack.arrays import ConstantArray
from tack.dataset import Constant, DataSet, Field, Set, Values
from tack.dataset.topology.faces import Faces
from tack.dataset.topology.ragged import CSR, RaggedArray
from tack.dataset.topology.sub_entities import SubEntities
from tack.interop.host.boundary_arrays import with_face_values
from tack.interop.host.cell_types import Cells
from tack.interop.host.importing import HostMesh, to_dataset
from tack.interop.host.memory import recall
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.finite_volume.baffles import with_baffles_split
from tack.io.finite_volume.cells import cells_of
from tack.io.finite_volume.mesh import FaceMesh, Patch
from tack.lang.types import i8, shaped


def convert(mesh: FaceMesh, placement: Placement) -> DataSet:
    """Points and cells keep the file's numbers. Faces get Tack's."""
    stamp = mesh.offsets, mesh.corners, mesh.sides, mesh.polyhedra, mesh.zones, mesh.points.shape
    split, origins, cells = recall("faces", stamp, lambda: _cells(mesh))
    points, on_points = mesh.points, mesh.point_arrays
    if origins is not None:
        points, on_points = points[origins], {name: x[origins] for name, x in on_points.items()}
    data = to_dataset(HostMesh(points, *cells, on_points, mesh.cell_arrays), placement)
    match = partial(_faces_and_sets, split, data.with_members({}))
    face_ids, signs, sets = recall("matched faces", (data.topology, stamp), match)

    for name, chosen in sets:
        while name in data.sets:
            name += f"_{chosen.on}"
        data.sets[name] = chosen.on_mesh(data.mesh)
    for name, patches in mesh.patches.items():
        if patches := [each for each in patches if not _repeats_cells(mesh, name, each)]:
            faces, values = map(np.concatenate, zip(*patches, strict=True))
            field = data.fields.get(name) or _without_values(data, name, values, placement)
            data.fields[name] = with_face_values(data, field, face_ids[faces], values)
    for name, values in mesh.face_arrays.items():
        is_flux = name in mesh.fluxes
        arranged = np.empty_like(values[: data.topology.num_faces])
        arranged[face_ids] = (values.T * signs).T if is_flux else values
        space = Values(data, "faces", oriented=is_flux)
        data.fields[name] = Field(space, placement.adopt(name, arranged))
    return data


def _cells(mesh: FaceMesh) -> tuple[FaceMesh, HostArray | None, Cells]:
    """The mesh with no arrays and its baffles split, each point's origin if any are, and cells."""
    bare = mesh.bare(mesh.points)
    bare.point_arrays["origins"] = np.arange(len(mesh.points))
    split = with_baffles_split(bare)
    origins = split.point_arrays.pop("origins")
    return split, None if split is bare else origins, cells_of(split)


def _faces_and_sets(
    mesh: FaceMesh, data: DataSet
) -> tuple[HostArray, HostArray, list[tuple[str, Set]]]:
    face_ids, signs = _matched_faces(mesh, data)
    sets = []
    for name, on, ids, is_flipped in mesh.zones:
        if on == "faces":
            owners, neighbours = mesh.sides[ids].T
            leaves_neighbour = (neighbours >= 0) & (is_flipped | (owners < 0))
            sides = np.int32((signs[ids] < 0) != leaves_neighbour)
            sets.append((name, Set(data, on, face_ids[ids], sides=sides)))
        else:
            sets.append((name, Set(data, on, ids)))
    return face_ids, signs, sets


def _repeats_cells(mesh: FaceMesh, name: str, patch: Patch) -> bool:
    """Values that only repeat the cells' would dilute a wall's where two patches meet."""
    inner = mesh.cell_arrays.get(name)
    return inner is not None and np.array_equal(inner[mesh.cells_at(patch.faces)], patch.values)


def _without_values(data: DataSet, name: str, like: HostArray, placement: Placement) -> Field:
    """A cell field that is NaN, for an array that only patches have."""
    type = shaped(like.shape[1:], placement.adopt(name, like[:1]).dtype.scalar)
    return Field(Constant(data), ConstantArray(data.num_cells, math.nan, type, device=data.device))


def _matched_faces(mesh: FaceMesh, data: DataSet) -> tuple[HostArray, HostArray]:
    """Tack's id for each face of the file, and 1 if the owner is on its side 0, or else -1."""
    faces, device = data.topology.faces, data.device
    offsets, corners, owners, neighbours = (
        array(each, faces.dtype, device=device)
        for each in (mesh.offsets, mesh.corners, *mesh.sides.T)
    )
    ids, signs = (empty(len(owners), type, device=device) for type in (faces.dtype, i8))
    _match(CSR(offsets, corners), owners, neighbours, faces, ids, signs)
    found = ids.numpy()
    is_met = np.zeros(len(faces) + 1, bool)
    is_met[found] = True
    if is_met[-1] or not is_met[:-1].all():
        cell = mesh.sides[found.argmin()].max()
        raise BadFileError(f"the faces of {f'cell {cell:,}' if is_met[-1] else 'a cell'} are open")
    return found, signs.numpy()


@kernel(lanes=1)
def _match(
    given: CSR, owners: Array, neighbours: Array, faces: Faces, ids: Array, signs: Array
) -> None:
    for f in range(len(given)):
        c = owners[f] if owners[f] >= 0 else neighbours[f]
        ids[f] = -1
        for k in range(faces.of_cells.count(c)):
            face = faces.of_cells.item(c, k)
            if _is_face(given, f, faces.entities, c, k):
                is_first = faces.side(face, 0)[0] == c
                ids[f], signs[f] = face, 1 if is_first == (c == owners[f]) else -1
                break


@func
def _is_face(given: RaggedArray, f: int, faces: SubEntities, c: int, k: int) -> bool:
    """Whether a face of the file has the points of a cell's face `k`."""
    if faces.size(c, k) != given.count(f):
        return False
    for j in range(given.count(f)):
        if given.find(f, faces.point(c, k, j)) < 0:
            return False
    return True

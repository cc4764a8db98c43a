"""A step's points and cells, which are stored only if they differ from those of the step before."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import numbers_of
from tack.io.writing.temporal_hdf.groups import Group

_FACE_STARTS = {
    "FaceConnectivityOffsets": "FaceConnectivity",
    "PolyhedronToFaceIdOffsets": "PolyhedronToFaces",
}


def add_grid(group: Group, grid: Any) -> None:
    """A uniform grid is all in its group's attributes."""
    if grid.IsA("vtkRectilinearGrid"):
        for name in ("XCoordinates", "YCoordinates", "ZCoordinates"):
            axis = numbers_of(getattr(grid, f"Get{name}")())
            group.record(f"{name}Offsets", group.put_one(name, axis))
    elif grid.IsA("vtkStructuredGrid"):
        dims = np.array(grid.GetExtent()[1::2]) + 1
        points = numbers_of(grid.GetPoints().GetData()).reshape(1, *dims[::-1], 3)
        group.record("PointOffsets", group.put_one("Points", points))


def add_parts(group: Group, meshes: Sequence[Any]) -> None:
    """The unstructured grids that are a step's partitions."""
    has_faces = group.get("NumberOfFaces") is not None
    if not has_faces and any(map(_has_polyhedra, meshes)):
        _add_no_faces(group)
        has_faces = True
    parts = [_cells(mesh) | (_faces(mesh) if has_faces else {}) for mesh in meshes]
    starts = group.put({name: joined([part[name] for part in parts]) for name in parts[0]})
    points = joined([numbers_of(mesh.GetPoints().GetData()).reshape(-1, 3) for mesh in meshes])
    first_part = starts["NumberOfPoints"]
    if has_faces:
        # VTK adds one for each earlier part, since a part has one more offset than it has faces.
        earlier = group.read("Steps/PartOffsets") if _lacks_face_tables(group) else 0
        group.record("FaceOffsetsOffsets", starts["FaceOffsets"] - first_part, earlier)
        for table, name in _FACE_STARTS.items():
            group.record(table, starts[name])
    group.record("NumberOfParts", len(meshes))
    group.record("PartOffsets", first_part)
    group.record("PointOffsets", group.put_one("Points", points))
    group.record("CellOffsets", [starts["Types"]])
    group.record("ConnectivityIdOffsets", [starts["Connectivity"]])


def joined(arrays: Sequence[HostArray]) -> HostArray:
    """The arrays end to end. Empty ones have no say in the type, and a lone one is not copied."""
    arrays = [each for each in arrays if len(each)] or arrays[:1]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _cells(mesh: Any) -> dict[str, HostArray]:
    offsets, ids = _lists(mesh.GetCells())
    return {
        "NumberOfPoints": np.array([mesh.GetNumberOfPoints()]),
        "NumberOfCells": np.array([len(offsets) - 1]),
        "NumberOfConnectivityIds": np.array([len(ids)]),
        "Types": numbers_of(mesh.GetCellTypes()) if len(offsets) > 1 else np.empty(0, np.uint8),
        "Offsets": offsets,
        "Connectivity": ids,
    }


def _faces(mesh: Any) -> dict[str, HostArray]:
    """VTK's reader needs a face in every part, so one without polyhedra gets an empty face."""
    if _has_polyhedra(mesh):
        starts, faces = _lists(mesh.GetPolyhedronFaceLocations())
        offsets, ids = _lists(mesh.GetPolyhedronFaces())
    else:
        sizes = mesh.GetNumberOfCells() + 1, 0, 2, 0
        starts, faces, offsets, ids = (np.zeros(size, np.int32) for size in sizes)
    return {
        "NumberOfFaces": np.array([len(offsets) - 1]),
        "NumberOfPolyhedronToFaceIds": np.array([len(faces)]),
        "NumberOfFaceConnectivityIds": np.array([len(ids)]),
        "PolyhedronOffsets": starts,
        "PolyhedronToFaces": faces,
        "FaceOffsets": offsets,
        "FaceConnectivity": ids,
    }


def _add_no_faces(group: Group) -> None:
    """Give the parts that came before the first polyhedron what `_faces` would have."""
    if parts := len(group.get("NumberOfPoints") or ()):
        group.put(
            {
                "NumberOfFaces": np.ones(parts, np.int64),
                "NumberOfPolyhedronToFaceIds": np.zeros(parts, np.int64),
                "NumberOfFaceConnectivityIds": np.zeros(parts, np.int64),
                "PolyhedronOffsets": np.zeros(len(group.get("Offsets") or ()), np.int32),
                "FaceOffsets": np.zeros(2 * parts, np.int32),
            }
        )


def _lacks_face_tables(group: Group) -> bool:
    return group.step > 0 and group.get("Steps/FaceOffsetsOffsets") is None


def _has_polyhedra(mesh: Any) -> bool:
    return (faces := mesh.GetPolyhedronFaces()) is not None and faces.GetNumberOfCells() > 0


def _lists(cells: Any) -> tuple[HostArray, HostArray]:
    if cells is None or cells.GetNumberOfCells() <= 0:
        return np.zeros(1, np.int32), np.empty(0, np.int32)
    return numbers_of(cells.GetOffsetsArray()), numbers_of(cells.GetConnectivityArray())

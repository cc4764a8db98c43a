"""VTK's datasets as Tack's."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from tack import Device
from tack.dataset import (
    H1,
    Constant,
    DataSet,
    PartitionedDataSet,
    Polyhedra,
    rectilinear_grid,
    shapes,
    uniform_grid,
)
from tack.dataset.filters.orient import mirrored
from tack.dataset.model.members import unknown
from tack.dataset.output.mapping import FieldSelection
from tack.interop.host.attributes import (
    DEGREES,
    IS_MIRRORED,
    RATIONAL_WEIGHTS,
    Arrays,
    adopt_ids,
    attach,
    field_list,
)
from tack.interop.host.cell_types import Cells
from tack.interop.host.importing import HostMesh, structured_grid, to_dataset
from tack.interop.host.memory import recall
from tack.interop.host.placement import Placement
from tack.interop.host.ragged import HostArray, offsets_of, take_rows
from tack.interop.host.winding import with_cells_oriented
from tack.interop.vtk.arrays import named_arrays, numbers_of
from tack.interop.vtk.blocks import PIECE_OF, leaves_of
from tack.interop.vtk.components import component_metadata, in_tensor_order
from tack.interop.vtk.metadata import metadata_of
from tack.interop.vtk.polydata import LISTS, types_by_size
from tack.interop.vtk.roles import role_metadata
from tack.lang.types import DTypeLike


def vtk_to_dataset(
    source: Any,
    *,
    fields: str | Iterable[str] | None = None,
    dtype: DTypeLike | None = None,
    device: str | Device | None = None,
) -> DataSet | PartitionedDataSet:
    """Convert a VTK or PyVista dataset, as `tack.io.read` converts a file.

    On the CPU, the points and fields that need no change are shared and kept alive.

    Args:
        source: A `vtkDataSet`, or a tree of blocks or pieces of them.
        fields: The names of the fields to keep. By default, all.
        dtype: `tack.f32` or `tack.f64`, for the geometry and every float field. By default each
            keeps its own.
        device: Where the dataset is to live. By default, on the default device.

    Returns:
        A `DataSet`, or for a tree a `PartitionedDataSet`, whose pieces' names are their paths in
            it.

    Raises:
        KeyError: There is no field of a name in `fields`.
        ValueError: A cell or an array does not fit the mesh.

    Examples:
        >>> from vtkmodules.vtkCommonDataModel import vtkImageData
        >>> tack.interop.vtk.vtk_to_dataset(vtkImageData(dimensions=(3, 3, 3)))
        DataSet of 27 points and 8 voxel cells on cpu
    """
    placement = Placement(dtype, device)
    names = field_list(fields)
    if not (hasattr(source, "IsA") and source.IsA("vtkDataObjectTree")):
        return convert_vtk(source, placement, names)

    pieces = []
    for name, leaf in leaves_of(source):
        pieces.append(convert_vtk(leaf, placement))
        adopt_ids_of(leaf, pieces[-1])
        pieces[-1].name = str(pieces[-1].metadata.pop(PIECE_OF, name))
    whole = PartitionedDataSet(pieces)
    whole.metadata = metadata_of(source)
    if names is not None:
        if missing := [name for name in names if name not in whole.fields]:
            raise unknown("field", missing[0], whole.fields)
        for name in set(whole.fields) - set(names):
            del whole.fields[name]
    return whole


def convert_vtk(
    source: Any, placement: Placement, fields: Collection[str] | None = None
) -> DataSet:
    """Any `vtkDataSet` as a dataset, with all its fields or those named. CPU memory is shared."""
    if not (hasattr(source, "IsA") and source.IsA("vtkDataSet")):
        raise TypeError(f"Tack takes VTK's meshes and trees of them, not {type(source).__name__}")
    on_points, on_cells = _arrays(source.GetPointData()), _arrays(source.GetCellData())
    if (data := _grid(source, placement)) is None:
        mesh = HostMesh(_points(source), *_cells(source), on_points, on_cells)
        data = to_dataset(mesh, placement, fields)
    else:
        is_mirrored = on_cells.pop(IS_MIRRORED, None) is not None
        points = Arrays(on_points, H1(data), data.num_points)
        attach(data, points, Arrays(on_cells, Constant(data), data.num_cells), placement, fields)
        data = with_cells_oriented(data) if source.IsA("vtkStructuredGrid") else data
        data = mirrored(FieldSelection(data), [2]) if is_mirrored else data
    data.metadata.update(metadata_of(source) | component_metadata(source) | role_metadata(source))
    return data


def adopt_ids_of(source: Any, piece: DataSet) -> None:
    """Give a piece the global ids that VTK's mesh marks as such, so that it joins the others."""
    for on, arrays in (("points", source.GetPointData()), ("cells", source.GetCellData())):
        marked = arrays.GetGlobalIds()
        adopt_ids(piece, on, None if marked is None else marked.GetName())


def _arrays(collection: Any) -> dict[str, HostArray]:
    text = np.empty(0, str)
    # The arrays that shape cells of higher order go by the names of their roles.
    marked = {role: getattr(collection, f"Get{role}")() for role in (DEGREES, RATIONAL_WEIGHTS)}
    roles = {id(array): role for role, array in marked.items()}
    return {
        roles.get(id(each), n): in_tensor_order(each) if each.IsNumeric() else text
        for n, each in named_arrays(collection)
    }


def _grid(source: Any, placement: Placement) -> DataSet | None:
    if not any(map(source.IsA, ("vtkImageData", "vtkRectilinearGrid", "vtkStructuredGrid"))):
        return None
    lower, upper = np.reshape(source.GetExtent(), (3, 2)).T
    dims, device = np.maximum(upper - lower + 1, 0).tolist(), placement.device
    if source.IsA("vtkStructuredGrid"):
        return structured_grid(dims, _points(source), placement)
    if source.IsA("vtkRectilinearGrid"):
        axes = [_axis(source, *each, placement) for each in zip("XYZ", dims, strict=True)]
        return rectilinear_grid(*axes, dtype=placement.dtype, device=device)
    direction = np.reshape(source.GetDirectionMatrix().GetData(), (3, 3))
    spacing = source.GetSpacing()
    # VTK's origin is where the index 0 would be, and an extent may start elsewhere.
    first = source.GetOrigin() + direction @ (spacing * lower)
    return uniform_grid(
        dims, first.tolist(), spacing, direction, dtype=placement.dtype, device=device
    )


def _axis(grid: Any, name: str, count: int, placement: Placement) -> Any:
    given = getattr(grid, f"Get{name}Coordinates")() if count else None
    values = np.empty(0, np.float32) if given is None else numbers_of(given)
    if len(values) != count:
        raise ValueError(f"the grid has {len(values):,} {name} coordinates for {count:,} points")
    return placement.adopt("the geometry", values)


def _points(source: Any) -> HostArray:
    points = source.GetPoints() if source.GetNumberOfPoints() else None
    return np.empty((0, 3), np.float32) if points is None else numbers_of(points.GetData())


def _cells(source: Any) -> Cells:
    if source.IsA("vtkPolyData"):
        return _poly_cells(source)
    if source.IsA("vtkExplicitStructuredGrid"):
        return _of_shape(shapes.HEXAHEDRON, *_lists(source.GetCells()))
    if source.IsA("vtkUnstructuredGrid"):
        offsets, ids = _lists(source.GetCells())
        types = numbers_of(source.GetCellTypes()) if len(offsets) > 1 else np.empty(0, np.uint8)
        return Cells(types, offsets, ids, _polyhedra(source, len(types)))
    if source.IsA("vtkPointSet") and not source.GetNumberOfCells():
        offsets = np.arange(source.GetNumberOfPoints() + 1)
        return _of_shape(shapes.VERTEX, offsets, offsets[:-1])
    raise TypeError(f"Tack does not take a {source.GetClassName()}")


def _of_shape(shape: shapes.Shape, offsets: HostArray, ids: HostArray) -> Cells:
    return Cells(np.full(len(offsets) - 1, shape.code, np.uint8), offsets, ids)


def _poly_cells(source: Any) -> Cells:
    lists = [_lists(getattr(source, f"Get{name}")()) for name in LISTS]
    return recall("lists", lists, lambda: _joined_lists(lists))


def _joined_lists(lists: list[tuple[HostArray, HostArray]]) -> Cells:
    groups = []
    for name, (offsets, ids) in zip(LISTS, lists, strict=True):
        groups.append(Cells(types_by_size(name, np.diff(offsets)), offsets, ids))
    if len(filled := [group for group in groups if len(group.types)]) == 1:
        return filled[0]
    return Cells(
        np.concatenate([group.types for group in groups]),
        offsets_of(np.concatenate([np.diff(group.offsets) for group in groups])),
        np.concatenate([group.connectivity for group in groups]),
    )


def _polyhedra(grid: Any, num_cells: int) -> Polyhedra | None:
    """VTK lists each cell's faces by their numbers, so that cells can share them."""
    starts, faces = _lists(grid.GetPolyhedronFaceLocations())
    if not len(faces):
        return None
    offsets, ids = _lists(grid.GetPolyhedronFaces())
    if not 0 <= faces.min() <= faces.max() < len(offsets) - 1:
        raise ValueError(f"a polyhedron has a face that is not among the {len(offsets) - 1:,}")
    if offsets[0] < 0 or offsets[-1] > len(ids) or (np.diff(offsets) < 0).any():
        raise ValueError(f"the faces' offsets must rise from 0 to their {len(ids):,} ids")
    starts = np.pad(starts, (0, max(num_cells + 1 - len(starts), 0)), "edge")
    if np.array_equal(faces, np.arange(len(offsets) - 1)):
        return Polyhedra(starts, offsets, ids)
    return Polyhedra(starts, *take_rows(offsets, ids, faces))


def _lists(cells: Any) -> tuple[HostArray, HostArray]:
    """A `vtkCellArray`'s offsets and ids."""
    if cells is None or cells.GetNumberOfCells() <= 0:
        return np.zeros(1, np.int32), np.empty(0, np.int32)
    return numbers_of(cells.GetOffsetsArray()), numbers_of(cells.GetConnectivityArray())

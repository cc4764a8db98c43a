"""Tack's datasets as VTK's. Each function here makes one of VTK's classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tack.arrays import CartesianProduct, UniformCoordinates
from tack.dataset import H1, DataSet, PartitionedDataSet
from tack.dataset.model.dataset import check_dataset
from tack.dataset.shapes import PIXEL, SHAPES
from tack.interop.host.attributes import IS_MIRRORED
from tack.interop.host.exporting import grid_arrays, node_space, to_host_mesh
from tack.interop.host.importing import HostMesh
from tack.interop.host.placement import on_host
from tack.interop.host.ragged import HostArray, take_rows
from tack.interop.vtk.arrays import new_vtk, vtk_of
from tack.interop.vtk.blocks import PIECE_OF, tree_of
from tack.interop.vtk.components import name_components
from tack.interop.vtk.metadata import add_metadata
from tack.interop.vtk.polydata import LISTS, types_by_size
from tack.interop.vtk.roles import mark_roles
from tack.notices import warn

_DIMENSIONS = np.array([SHAPES[c].dimension if c in SHAPES else 3 for c in range(256)], np.uint8)


def dataset_to_vtk(data: DataSet | PartitionedDataSet) -> Any:
    """Convert a dataset to the VTK class that fits it, which `pyvista.wrap` takes too.

    On the CPU, the arrays that need no change are shared and kept alive. Sets become arrays of
    bytes, and discontinuous fields go on unshared points. A warning names what VTK has no place
    for.

    Args:
        data: A dataset or its pieces.

    Returns:
        For a grid, one of VTK's three, unless anything is of higher order or discontinuous. For
            other cells a `vtkPolyData` if that keeps their types and order, and else a
            `vtkUnstructuredGrid`. For pieces, a `vtkMultiBlockDataSet` of this process's.

    Examples:
        >>> import tack.dataset as td
        >>> tack.interop.vtk.dataset_to_vtk(td.uniform_grid((3, 3, 3))).GetClassName()
        'vtkImageData'
    """
    if isinstance(data, PartitionedDataSet):
        tree = tree_of([*map(dataset_to_vtk, data)], [piece.name for piece in data])
        add_metadata(tree, data.metadata)
        return tree
    check_dataset(data)
    space = node_space(data)
    if is_plain_grid(data):
        if is_uniform(data):
            return image_data(data)
        return structured_grid(data) if axes_of(data) is None else rectilinear_grid(data)
    mesh = to_host_mesh(data, space)
    make = _poly_data if space.order == 1 and _suits_poly_data(mesh) else _unstructured_grid
    return make(mesh, data)


def is_plain_grid(data: DataSet) -> bool:
    """Whether it is a grid with nothing of higher order or discontinuous, as VTK's grids are."""
    return data.topology.grid is not None and node_space(data) == H1(data)


def is_uniform(data: DataSet) -> bool:
    points = data.geometry.values
    return isinstance(points, UniformCoordinates) and points.dims == _dims(data)


def axes_of(data: DataSet) -> list[HostArray] | None:
    """A grid's coordinates along x, y and z, if those describe it."""
    points = data.geometry.values
    if isinstance(points, CartesianProduct):
        axes = [on_host(each) for each in (points.x, points.y, points.z)]
        fits = tuple(map(len, axes)) == _dims(data)
        return [np.asarray(each, points.dtype.scalar.dtype) for each in axes] if fits else None
    if not is_uniform(data):
        return None
    origin, spacing, direction = frame_of(points)
    if not np.array_equal(direction, np.eye(3)):
        return None
    rows = zip(origin, spacing, points.dims, strict=True)
    return [(x + step * np.arange(n)).astype(points.dtype.scalar.dtype) for x, step, n in rows]


def frame_of(points: UniformCoordinates) -> tuple[HostArray, HostArray, HostArray]:
    """The origin, spacing and direction, in the fewest digits, so that f32's 0.1 is 0.1."""
    type = points.dtype.scalar.dtype
    origin, steps = (
        np.array(x, type).astype(str).astype(float) for x in (points.origin, points.steps)
    )
    if np.array_equal(steps, np.diag(steps.diagonal())):
        return origin, steps.diagonal(), np.eye(3)
    spacing = np.hypot.reduce(steps, axis=0)
    direction = steps / np.where(spacing, spacing, 1)
    # An axis with one point may have no spacing, and still needs a direction.
    direction[:, spacing == 0] = np.linalg.svd(direction)[0][:, np.count_nonzero(spacing) :]
    return origin, spacing, direction


def image_data(data: DataSet) -> Any:
    image = _grid("vtkImageData", data)
    origin, spacing, direction = frame_of(data.geometry.values)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirectionMatrix(*direction.ravel())
    return image


def rectilinear_grid(data: DataSet) -> Any:
    grid = _grid("vtkRectilinearGrid", data)
    for name, axis in zip("XYZ", axes_of(data) or (), strict=True):
        getattr(grid, f"Set{name}Coordinates")(vtk_of(axis))
    return grid


def structured_grid(data: DataSet) -> Any:
    grid = _grid("vtkStructuredGrid", data)
    grid.SetPoints(vtk_points(on_host(data.mesh.points)))
    return grid


def unstructured_grid(data: DataSet) -> Any:
    return _unstructured_grid(to_host_mesh(data, node_space(data)), data)


def poly_data(data: DataSet) -> Any:
    """Cells are straightened, and sorted by their dimension. Solids are left out with a warning."""
    return _poly_data(to_host_mesh(data, type(node_space(data))(data)), data)


def _unstructured_grid(mesh: HostMesh, data: DataSet) -> Any:
    grid = _filled("vtkUnstructuredGrid", mesh.point_arrays, mesh.cell_arrays, data)
    grid.SetPoints(vtk_points(mesh.points))
    types, cells = vtk_of(mesh.types), cell_array(mesh.offsets, mesh.connectivity)
    if mesh.polyhedra:
        starts, offsets, ids = mesh.polyhedra
        of_cells = cell_array(starts, np.arange(len(offsets) - 1))
        grid.SetPolyhedralCells(types, cells, of_cells, cell_array(offsets, ids))
    else:
        grid.SetCells(types, cells)
    return grid


def _suits_poly_data(mesh: HostMesh) -> bool:
    dimensions, sizes = _DIMENSIONS[mesh.types], np.diff(mesh.offsets)
    if dimensions.max(initial=0) == 3 or (dimensions[1:] < dimensions[:-1]).any():
        return False
    types = [types_by_size(name, sizes[dimensions == d]) for d, name in enumerate(LISTS)]
    return np.array_equal(np.concatenate(types), mesh.types)


def _poly_data(mesh: HostMesh, data: DataSet) -> Any:
    dimensions, ids = _DIMENSIONS[mesh.types], mesh.connectivity
    if len(pixels := mesh.offsets[:-1][mesh.types == PIXEL.code]):
        ids = ids.copy()
        ids[pixels + 2], ids[pixels + 3] = ids[pixels + 3], ids[pixels + 2]
    groups = [np.flatnonzero(dimensions == dimension) for dimension in range(3)]
    if not any(len(cells) == len(dimensions) for cells in groups):
        order = np.concatenate(groups)
        mesh = replace(mesh, cell_arrays={n: each[order] for n, each in mesh.cell_arrays.items()})
        if solids := len(dimensions) - len(order):
            warn(f"the format has no solid cells, so {solids:,} are left out")

    surface = _filled("vtkPolyData", mesh.point_arrays, mesh.cell_arrays, data)
    surface.SetPoints(vtk_points(mesh.points))
    for name, cells in zip(LISTS, groups, strict=False):
        is_all = len(cells) == len(dimensions)
        lists = (mesh.offsets, ids) if is_all else take_rows(mesh.offsets, ids, cells)
        getattr(surface, f"Set{name}")(cell_array(*lists))
    return surface


def _dims(data: DataSet) -> tuple[int, ...] | None:
    return getattr(data.topology, "point_dims", None)


def _grid(kind: str, data: DataSet) -> Any:
    on_points, on_cells = grid_arrays(data)
    if data.topology.dimension == 2 and (grid := data.topology.grid) and grid.is_mirrored:
        on_cells = {**on_cells, IS_MIRRORED: np.ones(data.num_cells, np.uint8)}
    grid = _filled(kind, on_points, on_cells, data)
    grid.SetDimensions(_dims(data))
    return grid


def _filled(
    kind: str, on_points: Mapping[str, HostArray], on_cells: Mapping[str, HostArray], data: DataSet
) -> Any:
    """A new mesh of one of VTK's classes, with these arrays and a dataset's metadata."""
    target = new_vtk(f"CommonDataModel.{kind}")
    add_arrays(target.GetPointData(), on_points)
    add_arrays(target.GetCellData(), on_cells)
    metadata = dict(data.metadata)
    if PIECE_OF in metadata:
        warn(f"the name {PIECE_OF!r} is reserved, so that metadata is named '_{PIECE_OF}'")
        metadata[f"_{PIECE_OF}"] = metadata.pop(PIECE_OF)
    add_metadata(target, metadata)
    mark_roles(target)
    name_components(target, data.metadata)
    return target


def add_arrays(collection: Any, arrays: Mapping[str, HostArray]) -> None:
    for name, values in arrays.items():
        collection.AddArray(vtk_of(values, name))


def vtk_points(positions: HostArray) -> Any:
    points = new_vtk("CommonCore.vtkPoints")
    points.SetData(vtk_of(positions))
    return points


def cell_array(offsets: HostArray, ids: HostArray) -> Any:
    """A `vtkCellArray`, whose two arrays must have one type."""
    type = np.result_type(offsets, ids)
    cells = new_vtk("CommonDataModel.vtkCellArray")
    # VTK shares the arrays' memory without holding the arrays.
    cells.held_arrays = [vtk_of(each.astype(type, copy=False)) for each in (offsets, ids)]
    cells.SetData(*cells.held_arrays)
    return cells

"""VTK's XML files of one mesh: `.vti`, `.vtr`, `.vts`, `.vtu` and `.vtp`."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tack.dataset import DataSet, PartitionedDataSet
from tack.interop.vtk import exporting
from tack.interop.vtk.arrays import named_arrays, new_vtk
from tack.interop.vtk.components import restore_order
from tack.io.writing.vtk_writers import collections_of, one_mesh, rename, run


class Kind(NamedTuple):
    """One of the XML formats.

    Attributes:
        name: That of VTK's class, and of the file's element.
        holds: In words, the meshes that it `takes`.
    """

    name: str
    export: Callable[[DataSet], Any]
    holds: str = ""
    takes: Callable[[DataSet], bool] = lambda _: True


KINDS = {
    ".vti": Kind("ImageData", exporting.image_data, "uniform grids", exporting.is_uniform),
    ".vtr": Kind(
        "RectilinearGrid",
        exporting.rectilinear_grid,
        "grids along the axes",
        lambda data: exporting.axes_of(data) is not None,
    ),
    ".vts": Kind(
        "StructuredGrid",
        exporting.structured_grid,
        "grids",
        lambda data: data.topology.grid is not None,
    ),
    ".vtu": Kind("UnstructuredGrid", exporting.unstructured_grid),
    ".vtp": Kind(
        "PolyData",
        exporting.poly_data,
        "vertices, lines and polygons",
        lambda data: not data.num_cells or any(s.dimension < 3 for s in data.topology.shapes),
    ),
}

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ENTITIES = {ord(character): f"&#{ord(character)};" for character in '&<>"\n\r\t'}


def save(path: Path, data: PartitionedDataSet) -> None:
    mesh = exported(merged := one_mesh(data), path.suffix.lower(), ".vtu")
    restore_order(mesh, merged.metadata)
    save_mesh(path, mesh)


def exported(data: DataSet, suffix: str, remedy: str) -> Any:
    if not (kind := KINDS[suffix]).takes(data):
        raise ValueError(f"the format holds only {kind.holds}: write {remedy} instead")
    return kind.export(data)


def suffix_of(mesh: Any) -> str:
    return next(suffix for suffix, kind in KINDS.items() if mesh.IsA(f"vtk{kind.name}"))


def legal(text: str) -> str:
    return _NOT_IN_XML.sub("_", text)


def save_mesh(path: Path, mesh: Any) -> None:
    rename(mesh, legal)
    # VTK's writer puts names into its tags as they are.
    for collection in collections_of(mesh):
        for name, array in named_arrays(collection):
            array.SetName(name.translate(_ENTITIES))
            for k in range(array.GetNumberOfComponents() if array.HasAComponentName() else 0):
                array.SetComponentName(k, legal(array.GetComponentName(k)).translate(_ENTITIES))
    writer = new_vtk(f"IOXML.vtkXML{KINDS[suffix_of(mesh)].name}Writer")
    writer.SetHeaderTypeToUInt64()
    writer.EncodeAppendedDataOff()
    writer.SetCompressionLevel(1)
    run(writer, mesh, path)

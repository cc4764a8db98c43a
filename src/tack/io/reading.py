"""`read` and `times`."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack import Device
from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.model.collective import collective
from tack.dataset.model.members import unknown
from tack.dataset.ranks import allgather, rank_and_size
from tack.interop.host.attributes import field_list
from tack.interop.host.placement import Placement
from tack.io import formats
from tack.io.amr_boxes import as_hierarchy, hierarchy_among
from tack.io.assembly import datasets_in
from tack.io.errors import as_read_error
from tack.io.forks import postponing_forks
from tack.io.isolation import isolated
from tack.io.loaders import Request
from tack.lang.types import DTypeLike
from tack.notices import collected_warnings
from tack.paths import user_path

_TWO_SUFFIXES = (".cas.h5", ".dat.h5", ".msh.h5", ".gz")


@collective
def read(
    path: str | os.PathLike[str],
    *,
    step: int = 0,
    fields: str | Iterable[str] | None = None,
    dtype: DTypeLike | None = None,
    device: str | Device | None = None,
    comm: Any = None,
    isolate: bool = False,
    sphere: bool = False,
) -> DataSet | PartitionedDataSet:
    """Read a mesh and its fields from a file.

    Arrays on points become `H1` fields and arrays on cells `Constant` fields, with their own types.
    Where both have one name, the cell field is `NAME_cells`. Values of the whole dataset go to
    `metadata`. Displacements are never applied. A warning names whatever is left out or changed.

    Args:
        path: The file, or the folder of an OpenFOAM case or of an AMReX plotfile. A suffix gives
            the format: VTK's, Exodus, CGNS, EnSight, Fluent, Tecplot, XDMF, MED, Gmsh, Abaqus,
            Nastran, STL and more.
            A scan is a NIfTI, NRRD, MetaImage, DICOM or TIFF file, or a folder of slices.
        step: An index into `times(path)`, so -1 is the last. That time becomes `metadata["time"]`.
        fields: The names of the fields to keep. By default, all.
        dtype: `tack.f32` or `tack.f64`, for the geometry and every float field. By default each
            keeps its own.
        device: Where the dataset is to live. By default, on the default device.
        comm: An mpi4py communicator, all of whose ranks make this call. Each reads its own pieces,
            or all raise the same error.
        isolate: Whether to read in a child process with limited memory and time, so that a damaged
            file cannot crash this one.
        sphere: Whether the longitudes and latitudes of a netCDF file or a zarr store go on a sphere
            of the Earth's radius, as in `xarray_to_dataset`.

    Returns:
        A `DataSet` for a file with one mesh. A `PartitionedDataSet` for one with several pieces or
            blocks, for AMR, and always with `comm`.

    Raises:
        ReadError: The file is missing, cut short, damaged or of another kind.
        KeyError: It has no field of a name in `fields`.
        IndexError: It has no such step.

    Examples:
        >>> import tempfile
        >>> import tack.dataset as td
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tack.io.write(f"{folder}/wavelet.vti", td.wavelet())
        ...     tack.io.read(f"{folder}/wavelet.vti")
        DataSet 'wavelet' of 9,261 points and 8,000 voxel cells on cpu
          RTData: f32 on points
    """
    path, placement = user_path(path), Placement(dtype, device)
    names = field_list(fields)
    rank, size = rank_and_size(comm)
    request = Request(operator.index(step), names, rank, size, sphere=sphere)

    def load(request: Request) -> list[DataSet]:
        with postponing_forks(), as_read_error(path):
            if isolate:
                return [x.to_device(placement.device) for x in in_child(path, placement, request)]
            return datasets_in(path, placement, request)

    return assembled(path, load, request, comm, names or ())


def assembled(
    path: Path,
    load: Callable[[Request], list[DataSet]],
    request: Request,
    comm: Any,
    required: Sequence[str],
) -> DataSet | PartitionedDataSet:
    """The dataset of the pieces that each rank loads, some of which have each required field."""
    pieces = load(request)
    with as_read_error(path):
        hierarchy = hierarchy_among(pieces, comm)
    found = _summary_of_all(comm, pieces, required)
    if missing := [name for name in required if name not in found.fields]:
        with collected_warnings():
            found = _summary_of_all(comm, load(request._replace(fields=None)))
        raise unknown("field", missing[0], found.fields)
    if comm is None and len(pieces) == 1 and not hierarchy:
        pieces[0].name = _name_of(path)
        return pieces[0]
    whole = PartitionedDataSet(pieces, comm=comm)
    whole.name, whole.metadata = _name_of(path), found.metadata
    with as_read_error(path):
        return as_hierarchy(whole, hierarchy) if hierarchy else whole


def times(path: str | os.PathLike[str]) -> list[float]:
    """List the times of a file's steps.

    Args:
        path: A file that `read` takes.

    Returns:
        The time of each step. The list is empty if the file gives no time: its one step is then 0.

    Raises:
        ReadError: As for `read`.
    """
    path = user_path(path)
    with postponing_forks(), as_read_error(path):
        return formats.of(path).times(path)


def _name_of(path: Path) -> str:
    """A folder's whole name, or a file's without its suffix, which may be such as `.cas.h5`."""
    if path.is_dir():
        return path.resolve().name
    return Path(path.stem).stem if path.name.lower().endswith(_TWO_SUFFIXES) else path.stem


class _Summary(NamedTuple):
    """The fields that any piece has, and the metadata on which all agree."""

    fields: list[str]
    metadata: dict[str, Any]

    @staticmethod
    def of(members: Sequence[Any], wanted: Sequence[str] = ()) -> _Summary:
        """Of pieces, or of other summaries. A wanted name may be a component's."""
        fields = dict.fromkeys(
            name for each in members for name in (*each.fields, *wanted) if name in each.fields
        )
        metadata = {
            name: value
            for name, value in (members[0].metadata if members else {}).items()
            if all(np.array_equal(each.metadata.get(name), value) for each in members[1:])
        }
        return _Summary(list(fields), metadata)


def _summary_of_all(comm: Any, pieces: list[DataSet], wanted: Sequence[str] = ()) -> _Summary:
    return _Summary.of(allgather(comm, [_Summary.of(pieces, wanted)] if pieces else []))


def in_child(path: Path, placement: Placement, request: Request) -> list[DataSet]:
    """This rank's pieces on the CPU, as another process has read them."""
    return isolated(datasets_in, path, Placement(placement.dtype, "cpu"), request)

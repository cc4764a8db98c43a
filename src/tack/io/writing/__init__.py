"""`write`, and the table of formats that it chooses from."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.core.dataset import check_dataset
from tack.io.errors import BadFileError
from tack.io.writing import hdf, legacy, lists, surfaces, xml
from tack.io.writing.staging import staged

Saver = Callable[[Path, PartitionedDataSet], None]
"""Writes this process's pieces at a path, and any further files in the path's `folder_of`."""

_SAVERS: dict[str, Saver] = {
    **dict.fromkeys(xml.KINDS, xml.save),
    **{f".p{suffix[1:]}": lists.save_pieces for suffix in xml.KINDS},
    ".vtm": lists.save_blocks,
    ".vtkhdf": hdf.save,
    ".hdf": hdf.save,
    ".vtk": legacy.save,
    ".stl": surfaces.save_stl,
    ".ply": surfaces.save_ply,
}


def write(path: str | os.PathLike[str], data: DataSet | PartitionedDataSet) -> None:
    """Write a dataset in the format that the path's suffix names. A failure leaves the old file.

    `.vtu` holds any mesh, and `.vtm` and `.vtkhdf` any pieces. What a format cannot hold is named
    in a warning. Pieces are merged for a format of one mesh, and with a communicator all ranks must
    make this call.

    Raises:
        ValueError: The suffix is unknown, or its format cannot hold this kind of mesh.
        OSError: The file could not be written.
    """
    if isinstance(path, DataSet | PartitionedDataSet):
        raise TypeError("the path comes first: write(path, data)")
    path = Path(path).expanduser()
    save = saver_of(path)
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        data = PartitionedDataSet([data])
    if data.comm is None:
        return _write(path, data, save)

    sent = data.comm.gather([piece.to_device("cpu") for piece in data], root=0)
    fault = None
    if sent is not None:
        try:
            whole = PartitionedDataSet(piece for rank in sent for piece in rank)
            whole.metadata = data.metadata
            _write(path, whole, save)
        except Exception as error:
            fault = error
    # Every rank raises what the first met, and none goes on before the file is there.
    if fault := data.comm.allgather(fault)[0]:
        raise fault


def saver_of(path: Path) -> Saver:
    if (save := _SAVERS.get(path.suffix.lower())) is None:
        given = f"its suffix is {path.suffix}" if path.suffix else "it has no suffix"
        raise ValueError(f"cannot write {path}: {given}, and Tack writes {' '.join(_SAVERS)}")
    return save


def _write(path: Path, data: PartitionedDataSet, save: Saver) -> None:
    try:
        with staged(path) as draft:
            save(draft, data)
    except ValueError as error:
        raise ValueError(f"cannot write {path}: {error}") from None
    except BadFileError as fault:
        raise OSError(f"cannot write {path}: {fault}") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None

"""`write`, and the table of formats that it chooses from."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tack.dataset import DataSet, PartitionedDataSet
from tack.dataset.model.collective import collective
from tack.dataset.model.dataset import check_dataset
from tack.dataset.ranks import allgather, exchange, rank_and_size, together
from tack.io.errors import BadFileError
from tack.io.writing import hdf, indexes, legacy, surfaces, table, xml
from tack.io.writing.staging import staged
from tack.paths import user_path

Saver = Callable[[Path, PartitionedDataSet], None]
"""Writes this process's pieces at a path, and any further files in the path's `folder_of`."""

_SAVERS: dict[str, Saver] = {
    **dict.fromkeys(xml.KINDS, xml.save),
    **{f".p{suffix[1:]}": indexes.save_pieces for suffix in xml.KINDS},
    ".vtm": indexes.save_blocks,
    ".vtkhdf": hdf.save,
    ".hdf": hdf.save,
    ".vtk": legacy.save,
    ".stl": surfaces.save_stl,
    ".ply": surfaces.save_ply,
    ".csv": table.save,
}
_IN_PARALLEL = indexes.save_pieces, indexes.save_blocks


@collective
def write(path: str | os.PathLike[str], data: DataSet | PartitionedDataSet) -> None:
    """Write a dataset to a file, whole or not at all.

    What the format cannot hold is named in a warning. Pieces are merged for a format of one mesh.
    With a communicator all ranks make this call: each writes its own pieces of a `.vtm` or a
    `.pvtu` and the like, and rank 0 all of any other format.

    Args:
        path: The file. Its suffix gives the format: `.vtu` for any mesh and `.vtm` for any pieces,
            or `.vti`, `.vtr`, `.vts`, `.vtp`, their parallel forms such as `.pvtu`, `.vtkhdf`,
            `.vtk`, `.stl` or `.ply`, or `.csv` for a table of the points or the cells.
        data: A dataset or its pieces.

    Raises:
        ValueError: The suffix is unknown, or its format cannot hold this kind of mesh.
        OSError: The file could not be written. An old one is then still whole.
    """
    if isinstance(path, DataSet | PartitionedDataSet):
        raise TypeError("the path comes first: write(path, data)")
    path = user_path(path)
    save = saver_of(path)
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        data = PartitionedDataSet([data])
    if save in _IN_PARALLEL or data.comm is None:
        return _write(path, data, save)
    sent = exchange(data.comm, {0: [piece.to_device("cpu") for piece in data]})
    if sent:
        whole = PartitionedDataSet(piece for pieces in sent.values() for piece in pieces)
        whole.name, whole.metadata = data.name, data.metadata
        _write(path, whole, save)


def saver_of(path: Path) -> Saver:
    if (save := _SAVERS.get(path.suffix.lower())) is None:
        given = f"its suffix is {path.suffix}" if path.suffix else "it has no suffix"
        if path.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".mp4"):
            raise ValueError(f"cannot write {path}: for a picture of a dataset, render it")
        raise ValueError(f"cannot write {path}: {given}, and Tack writes {' '.join(_SAVERS)}")
    return save


def _write(path: Path, data: PartitionedDataSet, save: Saver) -> None:
    try:
        # The first rank makes the scratch folder, and moves it into place once all have written.
        staging: Any = nullcontext() if rank_and_size(comm := data.comm)[0] else staged(path)
        with together(comm), staging as draft, together(comm):
            save(allgather(comm, [draft])[0], data)
    except ValueError as error:
        raise ValueError(f"cannot write {path}: {error}") from None
    except BadFileError as fault:
        raise OSError(f"cannot write {path}: {fault}") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None

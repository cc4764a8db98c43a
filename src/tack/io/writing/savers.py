"""The formats that a suffix chooses among, and writing a file of one step."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from tack.dataset import PartitionedDataSet
from tack.dataset.amr.leaf_mesh import as_leaf_mesh
from tack.dataset.ranks import allgather, exchange, rank_and_size, together
from tack.io.errors import BadFileError
from tack.io.writing import amr, indexes, legacy, surfaces, table, xml
from tack.io.writing.staging import staged

Saver = Callable[[Path, PartitionedDataSet], None]
"""Writes this process's pieces at a path, and any further files in the path's `folder_of`."""

SAVERS: dict[str, Saver] = {
    **dict.fromkeys(xml.KINDS, xml.save),
    **{f".p{suffix[1:]}": indexes.save_pieces for suffix in xml.KINDS},
    ".vtm": indexes.save_blocks,
    ".vthb": amr.save_vthb,
    ".vtkhdf": amr.save_hdf,
    ".hdf": amr.save_hdf,
    ".vtk": legacy.save,
    ".stl": surfaces.save_stl,
    ".ply": surfaces.save_ply,
    ".csv": table.save,
}
_IN_PARALLEL = indexes.save_pieces, indexes.save_blocks, amr.save_vthb
_KEEPING_LEVELS = amr.save_vthb, amr.save_hdf

LISTS_OF_STEPS = ".pvd", ".series"


def check_suffix(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".series" and Path(path.stem).suffix.lower() not in SAVERS.keys() - {".csv"}:
        raise ValueError(
            f"cannot write {path}: its name must give the steps' format, as flow.vtu.series does"
        )
    if suffix in (".png", ".jpg", ".jpeg", ".gif", ".mp4"):
        raise ValueError(f"cannot write {path}: for a picture of a dataset, render it")
    if suffix not in (known := [*SAVERS, *LISTS_OF_STEPS]):
        given = f"its suffix is {path.suffix}" if suffix else "it has no suffix"
        raise ValueError(f"cannot write {path}: {given}, and Tack writes {' '.join(known)}")


def holds_steps(path: Path) -> bool:
    return path.suffix.lower() in (*LISTS_OF_STEPS, ".vtkhdf", ".hdf")


def write_file(path: Path, data: PartitionedDataSet) -> None:
    save = SAVERS[path.suffix.lower()]
    if (own := share_to_save(data, save)) is None:
        return
    # The first rank makes the scratch folder, and moves it into place once all have written.
    staging: Any = nullcontext() if rank_and_size(comm := own.comm)[0] else staged(path)
    with failures_of(path), together(comm), staging as draft, together(comm):
        save(allgather(comm, [draft])[0], own)


def share_to_save(data: PartitionedDataSet, save: Saver) -> PartitionedDataSet | None:
    """What this rank passes to a saver, if it calls it."""
    data = data if save in _KEEPING_LEVELS else as_leaf_mesh(data)
    return data if save in _IN_PARALLEL else gathered(data)


def gathered(data: PartitionedDataSet) -> PartitionedDataSet | None:
    """All ranks' pieces on the first rank, and None on the others."""
    if data.comm is None:
        return data
    hierarchy = data.hierarchy
    if not (sent := exchange(data.comm, {0: [piece.to_device("cpu") for piece in data]})):
        return None
    whole = PartitionedDataSet(piece for pieces in sent.values() for piece in pieces)
    whole.name, whole.metadata = data.name, data.metadata
    return whole.as_boxes_of(hierarchy) if hierarchy else whole


@contextmanager
def failures_of(path: Path) -> Iterator[None]:
    """Name the file in an error, in place of any draft."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot write {path}: {error}") from None
    except BadFileError as fault:
        raise OSError(f"cannot write {path}: {fault}") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None

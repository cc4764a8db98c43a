"""The steps of a VTKHDF file, read with h5py.

Its `Steps` say where each step's arrays start, so steps with the same starts have the same mesh.
VTK's reader could not run beside the program, nor open a file that its writer holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tack.interop.host.memory import recall
from tack.interop.vtk.blocks import distinct_names
from tack.io.content import stamp_of
from tack.io.errors import NoSuchStepError
from tack.io.formats.hdf.blocks import KINDS, BlockStep, type_of
from tack.io.formats.unfinished import up_to
from tack.io.libraries import opened_hdf5
from tack.io.loaders import RawPiece, Request
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import joined


def load(path: Path, request: Request) -> list[RawPiece]:
    stamp = stamp_of(path)
    with _opened(path) as blocks:
        time = request.time_among(times := recall("steps", stamp, lambda: _times(blocks)))
        steps = [BlockStep(stamp, name, group, request.step % len(times)) for name, group in blocks]
        parts = [(step, part) for step in steps for part in step.parts()]
        return [
            RawPiece(x.mesh(part, request, time), x.name, time) for x, part in request.share(parts)
        ]


def times(path: Path) -> list[float]:
    with _opened(path) as blocks:
        return _times(blocks)


def finished_times(path: Path) -> list[float]:
    """A writer may count a step before it has stored all of it."""
    with _opened(path) as blocks:
        for count in range(len(times := _times(blocks)), 0, -1):
            if all(BlockStep(None, name, group, count - 1).is_whole() for name, group in blocks):
                return up_to(path, times, count)
        return times


@contextmanager
def _opened(path: Path) -> Iterator[list[tuple[str, Any]]]:
    """The name and the group of each block."""
    if not find_spec("h5py"):
        raise UnusualError
    try:
        with opened_hdf5(path) as file:
            blocks = [*_blocks(file["VTKHDF"])]
            if not blocks or not all(type_of(x) in KINDS and "Steps" in x for _, x in blocks):
                raise UnusualError
            yield blocks
    except NoSuchStepError:
        raise
    except (LookupError, OSError, RuntimeError, TypeError, ValueError) as fault:
        raise UnusualError from fault


def _blocks(root: Any) -> Iterator[tuple[str, Any]]:
    if type_of(root) == "MultiBlockDataSet":
        yield from _leaves(root["Assembly"], "")
    elif type_of(root) == "PartitionedDataSetCollection":
        names = sorted({*root} - {"Assembly"}, key=lambda name: int(root[name].attrs["Index"]))
        yield from zip(distinct_names(names), map(root.get, names), strict=True)
    else:
        yield "", root


def _leaves(group: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, child in group.items():
        if type_of(child):
            yield joined(path, name), child
        else:
            yield from _leaves(child, joined(path, name))


def _times(blocks: list[tuple[str, Any]]) -> list[float]:
    each = [x["Steps/Values"][: int(np.ravel(x["Steps"].attrs["NSteps"])[0])] for _, x in blocks]
    if not len(times := min(each, key=len)):
        raise UnusualError
    if not all(np.array_equal(others[: len(times)], times) for others in each):
        raise UnusualError
    return [*map(float, times)]

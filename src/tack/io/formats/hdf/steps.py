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

from tack.interop.host.memory import is_remembering, recall
from tack.interop.vtk.blocks import distinct_names
from tack.io.content import stamp_of
from tack.io.errors import NoSuchStepError
from tack.io.formats.hdf.blocks import BlockStep
from tack.io.formats.hdf.index import KINDS, Block, type_of
from tack.io.formats.unfinished import up_to
from tack.io.libraries import opened_hdf5
from tack.io.loaders import RawPiece, Request
from tack.io.vtk_meshes import UnusualError
from tack.io.vtk_readers import joined


def load(path: Path, request: Request) -> list[RawPiece]:
    stamp = stamp_of(path)
    with _opened(path) as file:
        blocks, times = recall("steps", stamp, lambda: _index(file))
        time = request.time_among(times)
        steps = [BlockStep(file, block, request.step % (len(times) or 1)) for block in blocks]
        parts = request.share([(step, part) for step in steps for part in step.parts()])
        return [RawPiece(x.mesh(part, request, time), x.block.name, time) for x, part in parts]


def times(path: Path) -> list[float]:
    with _opened(path) as file:
        return _index(file)[1]


def finished_times(path: Path) -> list[float]:
    """A writer may count a step before it has stored all of it."""
    with _opened(path) as file:
        blocks, times = _index(file)
        for count in range(len(times), 0, -1):
            if all(BlockStep(file, block, count - 1).is_whole() for block in blocks):
                return up_to(path, times, count)
        return times


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if not find_spec("h5py"):
        raise UnusualError
    try:
        with opened_hdf5(path) as file:
            yield file
    except NoSuchStepError:
        raise
    except (LookupError, OSError, RuntimeError, TypeError, ValueError) as fault:
        raise UnusualError from fault


def _index(file: Any) -> tuple[list[Block], list[float]]:
    """The blocks, and the times that all of them have."""
    root = file["VTKHDF"]
    whole = Block("", root) if "Steps" in root and type_of(root) not in KINDS else None
    blocks = [Block(name, group, whole) for name, group in _blocks(root)]
    if any(block.kind not in KINDS for block in blocks):
        raise UnusualError
    times = min((block.times for block in blocks), key=len)
    if any(block.times[: len(times)] != times for block in blocks):
        raise UnusualError
    # With no steps, a file may still be one step of a series.
    has_values = type_of(root) not in KINDS and "FieldData" in root
    if not times and (has_values or not is_remembering() or any(x.has_steps for x in blocks)):
        raise UnusualError
    for block in blocks if not times and type_of(root) not in KINDS else ():
        block.arrays["Field"] = {}  # As VTK's reader has it, and so `read`.
    return blocks, times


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

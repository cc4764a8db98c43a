"""netCDF files and zarr stores, which xarray opens, by the CF conventions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from tack.extras import MissingExtraError, require
from tack.interop.host.memory import recall
from tack.interop.xarray.grids import EARTH_RADIUS, Options
from tack.interop.xarray.groups import Groups
from tack.interop.xarray.importing import convert_block
from tack.interop.xarray.times import Clock
from tack.interop.xarray.variables import Block
from tack.io.checks.containers import check_container
from tack.io.content import stamp_of
from tack.io.errors import BadFileError, NoSuchStepError
from tack.io.formats import exodus
from tack.io.libraries import NotAheadError, unshared_library
from tack.io.loaders import NO_SPHERE, Format, RawPiece, Request
from tack.io.series.batches import Batches

_MARKS = "zarr.json", ".zgroup"


def is_store(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" or any((path / name).is_file() for name in _MARKS)


def _load(engine: str, path: Path, request: Request) -> list[RawPiece]:
    stamp = _stamp(engine, path)
    if recall("is Exodus", stamp, partial(_is_exodus, engine, path)):
        if request.sphere:
            raise BadFileError(NO_SPHERE)
        return [*exodus.FORMAT.load(path, request)]
    if engine == "zarr":
        # A store has no handle to hold, and its chunks are read anew in each step.
        with _as_faults():
            groups = recall("store", stamp, partial(_groups_of_store, path))
            return _reader(groups, request)(request.step)

    @contextmanager
    def opened() -> Iterator[Callable[[int], list[RawPiece]]]:
        with _opened(engine, path) as groups:
            yield _reader(groups, request)

    stamp = stamp, request._replace(step=0)
    return recall("batches", stamp, lambda: Batches(opened, _size_of)).take(request.step)


def _reader(groups: Groups, request: Request) -> Callable[[int], list[RawPiece]]:
    """A function that loads a step."""
    clock = groups.clock and groups.clock.in_units(request.time_units)
    options = Options(radius=EARTH_RADIUS if request.sphere else None)
    wants = None if request.fields is None else cache(request.wants)
    convert = partial(convert_block, options=options)

    def read(step: int) -> list[RawPiece]:
        time = request._replace(step=step).time_among(clock.times if clock else [])
        if clock and time is None:
            raise BadFileError(f"it has no steps, since its dimension {clock.dim!r} is empty")
        blocks = groups.blocks(step, options, wants)
        for block in blocks:
            if clock:
                block.metadata |= clock.metadata_of(step, keeps_time=request.keeps_time)
            block.name = block.name if len(blocks) > 1 else ""
        return [RawPiece(x, x.name, time, convert=convert) for x in request.share(blocks)]

    return read


def _size_of(pieces: list[RawPiece]) -> int:
    blocks: list[Block] = [piece.mesh for piece in pieces]
    axes = [axis for x in blocks for axis in (x.grid.x, x.grid.y, x.grid.z) if axis]
    arrays = [each.values for block in blocks for each in block.members.values()]
    arrays += [x for axis in axes for x in (axis.values, axis.bounds) if x is not None]
    arrays += [x for block in blocks for x in (*block.grid.lists, *block.metadata.values())]
    return sum(getattr(each, "nbytes", 0) for each in arrays)


def _stamp(engine: str, path: Path) -> Any:
    """Of a file, or of what a store's groups and their arrays are described by."""
    if engine != "zarr" or not path.is_dir():
        return stamp_of(path)
    found = []
    for member in sorted(path.iterdir()):
        marks = [member / name for name in ("zarr.json", ".zarray", ".zattrs", "c")]
        found += [stamp_of(x) for x in (member, *marks) if x.exists()]
    return found


def _groups_of_store(path: Path) -> Groups:
    with _opened("zarr", path) as groups:
        return groups


def _clock(engine: str, path: Path) -> Clock | None:
    if _is_exodus(engine, path):
        return Clock("time", "time", exodus.FORMAT.times(path))
    with _opened(engine, path) as groups:
        return groups.clock


def _times(engine: str, path: Path) -> list[float]:
    return clock.times if (clock := _clock(engine, path)) else []


def _is_exodus(engine: str, path: Path) -> bool:
    """An Exodus file is a netCDF file, and may be named as one."""
    if engine != "netcdf4":
        return False
    if not check_container(path):
        raise BadFileError("it is neither a classic netCDF file nor an HDF5 file")
    with _as_faults(), unshared_library(), require("netCDF4", "xarray").Dataset(path) as file:
        return "num_dim" in file.dimensions and "num_nodes" in file.dimensions


@contextmanager
def _opened(engine: str, path: Path) -> Iterator[Groups]:
    xarray = require("xarray", "xarray")
    options = {"engine": engine, "decode_times": False, "decode_timedelta": False, "cache": False}
    with _as_faults(), ExitStack() as stack:
        if engine == "zarr":
            require("zarr", "xarray")
            if not any((path / name).is_file() for name in _MARKS):
                raise BadFileError("it has neither zarr.json nor .zgroup, as a zarr group does")
            # A copy of the metadata saves time over a network, but may be older than the arrays.
            options["consolidated"] = False
        else:
            stack.enter_context(unshared_library())
        datasets = xarray.open_groups(path, **options)
        for each in datasets.values():
            stack.callback(each.close)
        if not any(each.variables for each in datasets.values()):
            raise BadFileError("it has no variables")
        yield Groups(datasets)


@contextmanager
def _as_faults() -> Iterator[None]:
    """Each library and each compressor has errors of its own for a damaged file."""
    try:
        yield
    except (
        BadFileError,
        MemoryError,
        MissingExtraError,
        NoSuchStepError,
        NotAheadError,
        PermissionError,
        Warning,
    ):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise BadFileError(f"it is damaged, or does not follow CF: {cause}") from error


NETCDF, ZARR = (
    Format(
        partial(_load, engine),
        partial(_times, engine),
        engine == "zarr",
        clock=partial(_clock, engine),
        has_longitudes=True,
    )
    for engine in ("netcdf4", "zarr")
)

"""netCDF files and zarr stores, which xarray opens, by the CF conventions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from tack.extras import MissingExtraError, require
from tack.interop.xarray.grids import Options
from tack.interop.xarray.groups import Groups
from tack.interop.xarray.importing import convert_block
from tack.interop.xarray.times import Clock
from tack.io.checks.containers import check_container
from tack.io.errors import BadFileError, NoSuchStepError
from tack.io.formats import exodus
from tack.io.libraries import NotAheadError, unshared_library
from tack.io.loaders import Format, RawPiece, Request

_MARKS = "zarr.json", ".zgroup"


def is_store(path: Path) -> bool:
    return path.suffix.lower() == ".zarr" or any((path / name).is_file() for name in _MARKS)


def _load(engine: str, path: Path, request: Request) -> list[RawPiece]:
    if _is_exodus(engine, path):
        return [*exodus.FORMAT.load(path, request)]
    with _opened(engine, path) as groups:
        clock = groups.clock and groups.clock.in_units(request.time_units)
        time = request.time_among(clock.times if clock else [])
        if clock and time is None:
            raise BadFileError(f"it has no steps, since its dimension {clock.dim!r} is empty")
        wants = None if request.fields is None else request.wants
        blocks = groups.blocks(request.step, Options(), wants)
    for block in blocks:
        block.metadata |= clock.metadata if clock and request.keeps_time else {}
        block.name = block.name if len(blocks) > 1 else ""
    convert = partial(convert_block, options=Options())
    return [RawPiece(x, x.name, time, convert=convert) for x in request.share(blocks)]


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
    )
    for engine in ("netcdf4", "zarr")
)

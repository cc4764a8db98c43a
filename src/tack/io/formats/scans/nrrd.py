"""NRRD, through pynrrd."""

from __future__ import annotations

import gzip
import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.io.content import unpacked
from tack.io.errors import BadFileError
from tack.io.formats.scans.recognition import data_file, numbered_files, opened
from tack.io.formats.scans.volumes import (
    VALUES,
    Fields,
    Grid,
    Volume,
    by_step,
    check_sizes,
    even_times,
    scaled_type,
    scan_format,
)

_LIST = re.compile(rb"data ?file: *LIST\b")
_NUMBERED = re.compile(r"(\S*%\d{0,2}d\S*)\s+(-?\d+)\s+(-?\d+)\s+(-?\d+)(?:\s+(\d+))?")
_UNKNOWN = ("???", "none")
_SPACES = {"right-anterior-superior": "RAS", "left-anterior-superior": "LAS"}
_SPACES |= {"left-posterior-superior": "LPS"}
_VECTORS = ("vector", "covariant-vector", "normal", "3-vector", "3-gradient", "3-normal")

Header = dict[str, Any]


def describe(path: Path) -> list[Volume]:
    header, end, listed = _header(path)
    sizes = [*map(int, header["sizes"])]
    check_sizes(sizes)
    steps, origin = _steps_and_origin(header)
    space, time, components = _roles(header, steps)
    dims = (*(sizes[k] for k in space), 1, 1, 1)[:3]
    count = math.prod(sizes[k] for k in time)

    def read() -> HostArray:
        order = [*time, *space[::-1], *components[::-1]]
        voxels = _voxels(path, header, end, listed).reshape(sizes[::-1]).T
        return voxels.transpose(order).reshape(count, *dims[::-1], -1)

    stored, axes = by_step(read, count), np.zeros((3, 3))
    axes[:, : len(space)] = np.transpose(_spatial_steps(header, steps, space))
    if "space origin" not in header:
        origin[: len(space)] = [_first_sample(header, steps, k) for k in space]
    kind = _per_axis(header, "kinds", "")[components[0]].lower() if len(components) == 1 else ""
    interval = float(np.linalg.norm(steps[time[0]])) if time else 1.0
    start = float(origin[3]) or (_first_sample(header, steps, time[0]) if time else 0.0)
    named = str(header.get("space", "")).lower().removesuffix("-time")
    units = header.get("space units") or [_per_axis(header, "units", "")[space[0]]]
    metadata = {"space": _SPACES.get(named, named.upper()), "length_unit": units[0]}
    times = even_times(count, interval, start)
    grid = Grid(dims, origin[:3], axes)
    return [Volume(grid, times, lambda step: _fields(header, kind, stored(step)), metadata)]


def _header(path: Path) -> tuple[Header, int, list[str]]:
    """The fields, where the data starts, and the names that follow `data file: LIST`."""
    lines, listed = [], []
    with opened(path) as stream:
        if not (magic := stream.readline(64).removeprefix(b"\xef\xbb\xbf")).startswith(b"NRRD"):
            raise BadFileError("it does not start with NRRD")
        while (line := stream.readline()).strip():
            # The pairs that `:=` makes are the writer's own, and may repeat a field's name.
            if not re.match(rb"[^:]*:=", line):
                lines.append(line)
            if _LIST.match(line):
                listed = stream.read().decode("utf-8", "surrogateescape").splitlines()
        end = stream.tell()
    text = [line.decode("utf-8", "surrogateescape") for line in (magic, *lines)]
    header: Header = require("nrrd", "vis").read_header(text)
    if not any(x is not None and np.isfinite(x).any() for x in header.get("space directions", ())):
        header.pop("space directions", None)  # Some writers give every axis the direction `none`.
    for name in ("data file", "byte skip", "line skip", "axis mins", "axis maxs"):
        if name.replace(" ", "") in header:
            header[name] = header.pop(name.replace(" ", ""))
    if missing := [x for x in ("dimension", "type", "sizes", "encoding") if x not in header]:
        raise BadFileError(f"its header has no {missing[0]}")
    return header, end, [*filter(None, map(str.strip, listed))]


def _per_axis(header: Header, name: str, default: Any) -> list[Any]:
    values = [*header.get(name, [default] * header["dimension"])]
    if len(values) != header["dimension"]:
        raise BadFileError(f"it has {len(values)} {name} for {header['dimension']} axes")
    return values


def _steps_and_origin(header: Header) -> tuple[HostArray, HostArray]:
    """Each axis's step and the first voxel, in x, y, z and t. A bare spacing is put in x."""
    steps, origin = np.zeros((len(_per_axis(header, "sizes", 1)), 4)), np.zeros(4)
    names = "space directions", "spacings", "axis mins", "axis maxs", "sizes"
    for k, given in enumerate(zip(*(_per_axis(header, x, np.nan) for x in names), strict=True)):
        direction, spacing, low, high, size = given
        if direction is not None and np.isfinite(direction).all():
            steps[k, : len(direction)] = direction
        elif np.isfinite(spacing):
            steps[k, 0] = spacing
        elif np.isfinite(high - low):
            steps[k, 0] = (high - low) / max(size - _is_on_nodes(header, k), 1)
    given_origin = header.get("space origin", ())
    origin[: len(given_origin)] = given_origin
    return steps, origin


def _is_on_nodes(header: Header, axis: int) -> bool:
    name = "centers" if "centers" in header else "centerings"
    given = header.get(name, "")
    return (given.split() if isinstance(given, str) else given)[axis : axis + 1] == ["node"]


def _first_sample(header: Header, steps: HostArray, axis: int) -> float:
    """`axis mins` gives the edge of the first cell, unless the samples are on nodes."""
    low = float(_per_axis(header, "axis mins", np.nan)[axis])
    half = 0.0 if _is_on_nodes(header, axis) else float(steps[axis, 0]) / 2
    return low + half if math.isfinite(low) else 0.0


def _roles(header: Header, steps: HostArray) -> tuple[list[int], list[int], list[int]]:
    """The axes of space, of time and of the components."""
    space: list[int] = []
    time, components = space.copy(), space.copy()
    directions = _per_axis(header, "space directions", 0.0)
    for k, kind in enumerate(_per_axis(header, "kinds", "none")):
        is_domain = kind in ("domain", "space") or (
            kind in _UNKNOWN and (steps[k].any() or not steps.any())
        )
        is_placed = directions[k] is not None and np.isfinite(directions[k]).all()
        if is_domain and is_placed and len(space) < 3:
            space.append(k)
        elif kind in ("time", "list") or is_domain or (kind in _UNKNOWN and k):
            time.append(k)
        else:
            components.append(k)
    if not space or len(time) > 1:
        raise BadFileError(f"it has {len(space)} axes of space and {len(time)} of time or of lists")
    return space, time, components


def _spatial_steps(header: Header, steps: HostArray, space: list[int]) -> list[HostArray]:
    if "space directions" in header:
        return [steps[k, :3] for k in space]
    return [np.eye(3)[place] * (steps[k, 0] or 1) for place, k in enumerate(space)]


def _voxels(path: Path, header: Header, end: int, listed: list[str]) -> HostArray:
    if "data file" not in header:
        return _part(header, path, end, [*header["sizes"]])
    source, sizes = header["data file"], [*map(int, header["sizes"])]
    if listed:
        files = [data_file(path, name) for name in listed]
    elif numbered := _NUMBERED.fullmatch(source):
        first, last, step = map(int, numbered.group(2, 3, 4))
        numbers = range(first, last + (1 if step > 0 else -1), step)
        files = numbered_files(path, numbered[1], numbers, len(numbers))
    else:
        return _part(header, data_file(path, source), 0, sizes)
    if not files or math.prod(sizes) % len(files):
        raise BadFileError(f"its {len(files):,} data files cannot share the sizes {sizes}")
    return np.concatenate([_part(header, f, 0, [math.prod(sizes) // len(files)]) for f in files])


def _part(header: Header, file: Path, start: int, sizes: list[int]) -> HostArray:
    nrrd = require("nrrd", "vis")
    own = {name: header[name] for name in header if name != "data file"}
    own |= {"dimension": len(sizes), "sizes": np.array(sizes), "encoding": own["encoding"].lower()}
    is_wrapped = file.suffix.lower() == ".gz" and (start or own["encoding"] not in ("gz", "gzip"))
    if own["encoding"] in ("gz", "gzip") and not start and own.get("byte skip", 0) > 0:
        # The skip counts decompressed bytes, and pynrrd would also skip compressed ones.
        content, own["encoding"] = gzip.decompress(file.read_bytes()), "raw"
    else:
        # Only from memory does pynrrd ignore what follows raw data, as the format asks.
        content = unpacked(file) if is_wrapped or own["encoding"] == "raw" else b""
    with io.BytesIO(content) if content else file.open("rb") as stream:
        stream.seek(start)
        try:
            values: HostArray = nrrd.read_data(own, stream, index_order="C")
        except KeyError:
            raise BadFileError(f"its type is {own['type']!r}, which is no type of number") from None
        except nrrd.NRRDError as error:
            if not str(error).startswith("Size of the data"):
                raise BadFileError(f"pynrrd says: {error}") from None
            raise BadFileError(
                f"it is cut short or damaged: {file.name} does not hold the "
                f"{math.prod(sizes):,} values that the header needs"
            ) from None
    return values.reshape(-1)


def _fields(header: Header, kind: str, values: HostArray) -> Fields:
    """Vectors and tensors are turned from the measurement frame into the scan's space."""
    fields, frame = {}, np.transpose(header.get("measurement frame", np.eye(3)))
    if kind.startswith("3d-masked"):
        fields["mask"], values = values[..., 0], values[..., 1:]
    is_symmetric = kind in ("3d-symmetric-matrix", "3d-masked-symmetric-matrix")
    if is_symmetric:
        values = values[..., [0, 1, 2, 1, 3, 4, 2, 4, 5]]
    if frame.shape == (3, 3) and not np.array_equal(frame, np.eye(3)):
        frame = frame.astype(scaled_type(values.dtype))
        if kind.startswith("3d-"):
            values = values @ np.kron(frame, frame).T
        elif kind in _VECTORS and values.shape[-1] == 3:
            values = values @ frame.T
    return {VALUES: values[..., [0, 4, 8, 1, 5, 2]] if is_symmetric else values, **fields}


FORMAT = scan_format(describe)

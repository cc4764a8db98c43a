"""VTKHDF's overlapping AMR, read with h5py, so that each rank reads only its own boxes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tack.dataset.amr.overlaps import starts_of
from tack.io.amr_boxes import HostBox, Level, convert_box, hierarchy_in
from tack.io.errors import BadFileError, NoSuchStepError
from tack.io.formats.hdf.index import type_of
from tack.io.hdf5.units import saved_units
from tack.io.libraries import opened_hdf5
from tack.io.loaders import RawPiece, Request
from tack.notices import warn

KIND = "OverlappingAMR"

_Axes = tuple[int, ...]


def is_amr(path: Path) -> bool:
    """Whatever h5py cannot tell is left to VTK's reader."""
    if not find_spec("h5py"):
        return False
    try:
        with opened_hdf5(path) as file:
            return type_of(file["VTKHDF"]) == KIND
    except (LookupError, OSError, RuntimeError, TypeError, ValueError):
        return False


def times(path: Path) -> list[float]:
    with _opened(path) as root:
        return _times(root)


def load(path: Path, request: Request) -> list[RawPiece]:
    with _opened(path) as root:
        time = request.time_among(known := _times(root))
        step = request.step % len(known) if known else None
        names = sorted((n for n in root if n.startswith("Level")), key=lambda n: int(n[5:]))
        levels = [level for name in names if len((level := _Level(root, name, step)).boxes)]
        (axes, stored), origin = _axes(levels), np.ravel(root.attrs["Origin"])
        hierarchy = hierarchy_in(axes, origin, [Level(x.spacing, x.boxes) for x in levels])
        if left := sorted({name for x in levels for name in x.group.get("FieldData", ())}):
            warn(f"the boxes' own field data is left out: {', '.join(map(repr, left))}")
        share, first = request.share(range(len(hierarchy.levels))), 0
        pieces, units = [], saved_units(root.file)
        for level in levels:
            numbers = [n for n in range(first, first + len(level.boxes)) if n in share]
            run = range(numbers[0] - first, numbers[-1] - first + 1) if numbers else range(0)
            points, cells = (level.arrays(on, stored, run, request) for on in ("Point", "Cell"))
            if stored != axes:
                points = [
                    level.flattened(own, k, axes, stored)
                    for k, own in zip(run, points, strict=True)
                ]
            arrays = zip(numbers, points, cells, strict=True)
            boxes = (HostBox(hierarchy, n, p, c, {}, units) for n, p, c in arrays)
            pieces += [RawPiece(box, time=time, convert=convert_box) for box in boxes]
            first += len(level.boxes)
        return pieces


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with opened_hdf5(path) as file:
            yield file["VTKHDF"]
    except NoSuchStepError:
        raise
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as fault:
        raise BadFileError(f"its levels are damaged: {' '.join(map(str, fault.args))}") from None


def _times(root: Any) -> list[float]:
    if "Steps" not in root:
        return []
    count, values = int(np.ravel(root["Steps"].attrs["NSteps"])[0]), root["Steps/Values"][()]
    if not 0 <= count <= len(values):
        raise BadFileError(f"it claims {count:,} steps, and has the times of {len(values):,}")
    return [*map(float, values[:count])]


class _Level:
    """A level's boxes in one step."""

    def __init__(self, root: Any, name: str, step: int | None) -> None:
        self.group, self._step = root[name], step
        self._steps = None if step is None else root["Steps"][name]
        spacing = np.ravel(self.group.attrs["Spacing"])
        self.spacing = np.pad(spacing.astype(float), (0, 3 - len(spacing)))
        rows = self.group["AMRBox"]
        first, count = 0, len(rows)
        if step is not None:
            first, count = self._offset("AMRBoxOffset", "s"), self._offset("NumberOfAMRBox", "es")
        if not 0 <= first <= first + count <= len(rows) or rows.dtype.kind not in "iu":
            raise BadFileError(f"{rows.name} does not have the indices of {count:,} boxes")
        self.boxes = (
            rows[first : first + count].astype(np.int64).reshape(count, 3, 2).swapaxes(1, 2)
        )

    def sizes(self, on: str, axes: tuple[int, ...]) -> Any:
        dims = (self.boxes[:, 1] - self.boxes[:, 0] + 1)[:, axes] + (on == "Point")
        if dims.prod(axis=1, dtype=float).sum() > 2**62:
            raise BadFileError(f"the boxes of {self.group.name} have more cells than a file can")
        return dims.prod(axis=1)

    def arrays(self, on: str, axes: tuple[int, ...], run: range, request: Request) -> list[Any]:
        """For each of a run of boxes, its wanted arrays by name."""
        starts = starts_of(self.sizes(on, axes)).tolist()
        found: list[dict[str, Any]] = [{} for _ in run]
        for name, array in self.group.get(f"{on}Data", {}).items():
            first = 0 if self._step is None else self._offset(f"{on}DataOffset", "s", name)
            spare = len(array) - first - starts[-1]
            if first < 0 or spare < 0 or (spare and self._step is None):
                needed = f"its boxes need {first + starts[-1]:,}"
                raise BadFileError(f"{array.name} has {len(array):,} values, and {needed}")
            if run and request.wants(name):
                values = array[first + starts[run.start] : first + starts[run.stop]]
                cuts = np.subtract(starts[run.start + 1 : run.stop], starts[run.start]).astype(int)
                for own, part in zip(found, np.split(values, cuts), strict=True):
                    own[name] = part
        return found

    def flattened(self, arrays: Any, k: int, axes: _Axes, stored: _Axes) -> dict[str, Any]:
        """The first layer of a flat box's points, which the file has twice."""
        dims = [np.ptp(self.boxes[k, :, axis]) + 2 for axis in reversed(stored)]
        layer = tuple(slice(None) if axis in axes else 0 for axis in reversed(stored))
        return {
            name: x.reshape(*dims, *x.shape[1:])[layer].reshape(-1, *x.shape[1:])
            for name, x in arrays.items()
        }

    def fits_points(self, axes: tuple[int, ...]) -> bool | None:
        """Whether the arrays on points suit boxes along these axes, or None if there are none."""
        for name, array in self.group.get("PointData", {}).items():
            first, stop = 0, len(array)
            if self._step is not None:
                offsets = self._table("PointDataOffset", "s", name)[()]
                first = offsets[self._step]
                stop = min(offsets[offsets > first], default=stop)
            return bool(stop - first == self.sizes("Point", axes).sum())
        return None

    def _table(self, name: str, plural: str, array: str = "") -> Any:
        """Before version 2.3, these names were in the singular."""
        steps: Any = self._steps
        found = steps[name + plural if name + plural in steps else name]
        return found[array] if array else found

    def _offset(self, name: str, plural: str, array: str = "") -> int:
        return int(self._table(name, plural, array)[self._step])


def _axes(levels: list[_Level]) -> tuple[_Axes, _Axes]:
    """The axes that the boxes span, and those along which the file has more than one point.

    Along another axis a box has no cell, or the one cell 0, since VTK reads every box as a solid.
    """
    if not levels:
        raise BadFileError("it has no boxes")
    boxes = np.concatenate([level.boxes for level in levels])
    spacings = np.array([level.spacing for level in levels])
    is_empty, is_thin = (boxes[:, 1] < boxes[:, 0]).all(axis=0), ~boxes.any(axis=(0, 1))

    def without(is_flat: Any) -> _Axes:
        return tuple(np.flatnonzero(~is_flat).tolist())

    if levels[0].fits_points(without(is_empty)) is False:
        return without(is_empty | is_thin), without(is_empty | is_thin)
    # The one cell is a thickness only if all levels agree on its size.
    has_no_size = ~spacings.any(axis=0) | (np.ptp(spacings, axis=0) > 0)
    return without(is_empty | (is_thin & has_no_size)), without(is_empty)

"""Finding positions on a map, whose longitudes repeat, and on a sphere of flat cells."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tack import Array, empty, kernel, select
from tack.arrays.computed import AnyArray
from tack.dataset.locate.sampling import Samples
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.ranks import all_reduce_max
from tack.dataset.topology.ragged import RaggedArray
from tack.math import floor, sqrt

PERIOD, SEAM, RADIUS = "x_period", "x_seam", "sphere_radius"
"""Metadata: the period of x, the first and last x of points that go all around, and a radius."""

Sample = Callable[[Any], Samples]


def sample_around(data: AnyDataSet, sample: Sample, positions: AnyArray) -> Samples:
    """The samples at some positions, or at whole periods from them. It is collective."""
    period = _stated(data, PERIOD)
    if period is None:
        return sample(positions)
    west, east = data.bounds[:, 0].tolist()

    def lacks_some(samples: Samples) -> bool:
        lacks = int(samples.is_valid.sum()) < len(positions)
        return bool(all_reduce_max(getattr(data, "comm", None), lacks))

    def moved(start: float, low: float, high: float) -> Array:
        out = empty(len(positions), positions.dtype, device=positions.device)
        _turn(positions, start, float(period), low, high, out)
        return out

    middle = (west + east - period) / 2
    found = sample(moved(middle, west, east))
    # The two ends of a curvilinear grid interlock, so a position may be in either.
    for start in (west, east - period) if east - west > period else ():
        if lacks_some(found):
            other = sample(moved(start, math.inf, math.inf))
            _fill(found, other, other, empty(0, positions.dtype.scalar, device=positions.device))
    if (seam := _stated(data, SEAM)) is not None and lacks_some(found):
        first, last = map(float, seam)
        turned = moved(first, math.inf, math.inf)
        before, after = turned.copy(), turned.copy()
        shares = empty(len(positions), positions.dtype.scalar, device=positions.device)
        _across_seam(first, last, float(period), before, after, shares)
        _fill(found, sample(before), sample(after), shares)
    return found


def sagitta(data: AnyDataSet) -> float:
    """How far under their sphere the flat cells of a surface may lie, or else 0."""
    if (radius := _stated(data, RADIUS)) is None:
        return 0.0

    def of_piece(piece: DataSet) -> float:
        if piece.topology.dimension != 2 or not piece.num_cells:
            return 0.0
        cells, shown = piece.topology.cell_points, piece.ghosts.is_visible()
        return float(piece.mesh.kept("reach", lambda: _reach(cells, piece.mesh.points, shown)))

    reach = of_piece(data) if isinstance(data, DataSet) else max(data.gather(of_piece), default=0)
    return float(radius - math.sqrt(max(radius**2 - reach**2, 0)))


def _stated(data: AnyDataSet, key: str) -> Any:
    """What the metadata says of the positions, unless they have moved since."""
    if (value := data.metadata.get(key)) is None or np.asarray(value).dtype.kind not in "iuf":
        return None
    motions = [data.motions] if isinstance(data, DataSet) else data.gather(lambda p: p.motions)
    stays = (key != RADIUS and _keeps_x(motion) for each in motions for motion in each)
    return value if all(stays) else None


def _keeps_x(motion: Any) -> bool:
    """Whether it is a matrix that leaves x as it is, as one that scales the levels does."""
    entries = np.frombuffer(motion).tolist() if isinstance(motion, bytes) else []
    return entries[: 3 if len(entries) == 9 else 4] in ([1, 0, 0], [1, 0, 0, 0])


def _fill(found: Samples, one: Samples, other: Samples, shares: Array) -> None:
    """Where nothing was found, take a share of the way between two samples. No shares are 0."""
    flags = found.is_valid, one.is_valid, other.is_valid
    for name, values in found.values.items():
        _blend(*flags, one.values[name], other.values[name], shares, values)
    _mark_filled(*flags)


@kernel
def _turn(
    positions: AnyArray, start: float, period: float, low: float, high: float, out: Array
) -> None:
    """Bring each x that is not between `low` and `high` into the period from `start`."""
    for i in range(len(out)):
        p = positions[i]
        turns = select(low <= p[0] <= high, 0.0, floor((p[0] - start) / period))
        p[0] -= out.dtype.scalar(period * turns)
        out[i] = p


@kernel
def _across_seam(
    first: float, last: float, period: float, before: Array, after: Array, shares: Array
) -> None:
    """Move the positions in the seam to its two sides, and make the others NaN."""
    for i in range(len(shares)):
        x = before[i][0]
        shares[i] = (x - last) / (first + period - last)
        before[i][0] = select(x > last, last, math.nan)
        after[i][0] = select(x > last, first, math.nan)


@kernel(lanes=1)
def _blend(
    is_done: Array, has_one: Array, has_other: Array, one: Any, other: Any, shares: Any, out: Any
) -> None:
    for i in range(len(out)):
        if has_one[i] and has_other[i] and not is_done[i]:
            share = shares[i] if i < len(shares) else shares.dtype(0)
            out[i] = one[i] if share < 0.5 else other[i]
            if out.dtype.scalar.is_float and share > 0:
                out[i] = one[i] + out.dtype.scalar(share) * (other[i] - one[i])


@kernel
def _mark_filled(is_done: Array, has_one: Array, has_other: Array) -> None:
    for i in range(len(is_done)):
        is_done[i] |= has_one[i] & has_other[i]


@kernel(lanes=1)
def _reach(cells: RaggedArray, points: AnyArray, is_visible: Any) -> float:
    """The farthest that a corner is from the mean of its cell's corners."""
    farthest = points.dtype.scalar(0)
    for c in range(len(cells)):
        if is_visible is None or is_visible[c]:
            total = points.dtype(0)
            for j in range(cells.count(c)):
                total += points[cells.item(c, j)]
            for j in range(cells.count(c)):
                offset = points[cells.item(c, j)] - total / cells.count(c)
                farthest = max(farthest, sqrt((offset * offset).sum()))
    return farthest  # type: ignore[no-any-return]

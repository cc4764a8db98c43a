"""Datasets made from formulas, for examples, tests and benchmarks."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from tack import Array, Device, empty, kernel, ndindex, vec3
from tack.arrays import UniformCoordinates
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.model.dataset import DataSet
from tack.dataset.sources.grids import uniform_grid
from tack.math import cos, exp, sin


def wavelet(extent: int = 10, *, device: str | Device | None = None) -> DataSet:
    """VTK's analytic source, a Gaussian with ripples: the field `RTData` on `-extent..extent`.

    >>> import tack.dataset as td
    >>> td.wavelet()
    DataSet of 9,261 points and 8,000 voxel cells on cpu
      RTData: f32 on points
    """
    if operator.index(extent) < 1:
        raise ValueError(f"extent must be at least 1, not {extent}")
    dims = (2 * extent + 1,) * 3
    data, values = uniform_grid(dims, origin=-extent, device=device), empty(dims, device=device)
    _wavelet(values, extent)
    data.fields["RTData"] = Field(H1(data), values)
    return data


def tangle(dims: int | Sequence[int] = 64, *, device: str | Device | None = None) -> DataSet:
    """The tangle cube's quartic on `-3..3`, as the field `tangle`. Its level 0 has five holes.

    >>> import tack.dataset as td
    >>> td.tangle(8).num_points
    512
    """
    counts = (dims,) * 3 if isinstance(dims, int) else tuple(dims)
    if len(counts) != 3 or min(counts) < 2:
        raise ValueError(f"dims must be three numbers of points, each at least 2, not {dims}")
    data = uniform_grid(counts, -3.0, [6 / (n - 1) for n in counts], device=device)
    values = empty(counts[::-1], device=device)
    _tangle(values, data.geometry.values)
    data.fields["tangle"] = Field(H1(data), values)
    return data


@kernel
def _wavelet(out: Array, extent: int) -> None:
    for k, j, i in ndindex(*out.shape):
        x, y, z = (extent - vec3(i, j, k)) / (2 * extent)
        ripples = 10 * sin(60 * x) + 18 * sin(30 * y) + 5 * cos(40 * z)
        out[k, j, i] = 255 * exp(-2 * (x * x + y * y + z * z)) + ripples


@kernel
def _tangle(out: Array, points: UniformCoordinates) -> None:
    for k, j, i in ndindex(*out.shape):
        squares = points.at(vec3(i, j, k)) ** 2
        out[k, j, i] = (squares * (squares - 5)).sum() + 11.8

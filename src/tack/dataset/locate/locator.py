"""What the two locators share."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from tack import Device
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.anatomy import check_same_space
from tack.dataset.fields.field import moved
from tack.dataset.model.dataset import DataSet, check_dataset
from tack.dataset.sources.grids import point_cloud
from tack.lang.types import f32, f64
from tack.runtime.devices import backend_of


class Source:
    """A locator's dataset, which kernels do not see, and the geometry that it started with.

    A kernel refuses a locator once the dataset has been given other geometry.
    """

    def __init__(self, data: DataSet) -> None:
        check_dataset(data)
        self.data, self.nodes = data, data.mesh.nodes

    def check(self) -> None:
        if self.data.mesh.nodes is not self.nodes:
            raise ValueError("the dataset's geometry has been replaced: make a new locator")

    def __tack_argument__(self, flat: list[Any]) -> Any:
        self.check()
        return "static", None


def as_dataset(name: str, where: Any, like: DataSet) -> DataSet:
    """A dataset, or positions as a point cloud, on another's device. Lists take its precision."""
    if isinstance(where, DataSet):
        check_same_space(like, where)
        return where.to_device(like.device)
    is_placed = isinstance(where, AnyArray)
    if is_placed:
        shape = (*where.shape, *where.dtype.shape)
    else:
        is_typed = isinstance(where, np.ndarray) and where.dtype.kind == "f"
        type = _precision(where, like.device) if is_typed else like.mesh.nodes.dtype.scalar.dtype
        try:
            where = np.asarray(where, type)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be a dataset, or rows of numbers: {error}") from None
        where = where.reshape(-1, len(where) or 3) if where.shape in ((0,), (2,), (3,)) else where
        shape = where.shape
    if len(shape) != 2 or shape[1] not in (2, 3):
        raise ValueError(f"{name} must be a dataset, or positions of the shape (n, 3), not {shape}")
    return point_cloud(moved(name, where, like.device) if is_placed else where, device=like.device)


def _precision(positions: npt.NDArray[Any], device: Device) -> Any:
    is_wide = positions.itemsize > 4 and backend_of(device).supports_f64
    return (f64 if is_wide else f32).dtype

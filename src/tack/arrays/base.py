"""What stored and computed arrays have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from tack.arrays import reductions

if TYPE_CHECKING:
    from tack.arrays.array import Array


class BaseArray:
    """Elements on a device that can be read. Reductions take in every component."""

    __slots__ = ()

    def numpy(self) -> npt.NDArray[Any]:
        """A copy on the host, with the component axes last."""
        raise NotImplementedError

    def materialized(self) -> Array:
        """These elements in memory, with no copy if they are there already."""
        raise NotImplementedError

    def flattened(self) -> Any:
        """These values in one dimension, as numbers or as elements."""
        raise NotImplementedError

    def may_share_memory(self, other: Array) -> bool:
        """Whether writing `other` could change these elements."""
        raise NotImplementedError

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("np.asarray copies a Tack array: np.from_dlpack shares a stored one")
        return np.asarray(self.numpy(), dtype)

    def sum(self) -> Any:
        """The sum: an exact int for integers. NaN propagates."""
        return reductions.total(self.flattened())

    def min(self) -> Any:
        """The lowest value, or NaN if there is one."""
        return reductions.lowest(self.flattened())

    def max(self) -> Any:
        """The highest value, or NaN if there is one."""
        return reductions.highest(self.flattened())

    def mean(self) -> Any:
        """The mean, which is NaN for an empty array."""
        return reductions.mean(self.flattened())

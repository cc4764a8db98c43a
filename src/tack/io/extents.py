"""The boxes that the pieces of a grid take up. They are half open, with the shape (n, 3, 2)."""

from __future__ import annotations

import numpy as np
import numpy.typing as npt

Extent = npt.NDArray[np.int64]
"""The first and last point along each axis, with the shape (3, 2)."""

Boxes = npt.NDArray[np.int64]


def cells_of(extents: Extent) -> Boxes:
    """The cells between points. An axis with one point has one layer of them."""
    first, last = extents[..., 0], extents[..., 1]
    return np.stack([first, last + (first == last)], axis=-1)


def cover(boxes: Boxes, whole: Boxes) -> bool:
    """Whether boxes leave no gap in another, tested on the coarse grid that their faces make."""
    planes = [
        np.unique(np.append(boxes[:, axis], whole[axis]).clip(*whole[axis])) for axis in range(3)
    ]
    covered = np.zeros([len(along) - 1 for along in planes], bool)
    for box in boxes:
        covered[tuple(slice(*np.searchsorted(planes[axis], box[axis])) for axis in range(3))] = True
    return bool(covered.all())


def overlaps(box: Boxes, others: Boxes) -> Boxes:
    """What a box has in common with each of the others that it meets, from its own first corner."""
    common = others.clip(box[:, :1], box[:, 1:]) - box[:, :1]
    return np.compress((common[:, :, 0] < common[:, :, 1]).all(axis=1), common, axis=0)

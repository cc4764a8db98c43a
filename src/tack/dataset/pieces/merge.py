"""Making one dataset of many pieces."""

from __future__ import annotations

import numpy as np

from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.grids import point_cloud
from tack.dataset.core.lifting import AnyDataSet, collective
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.pieces.layout import layout_of
from tack.dataset.pieces.post import home_device


@collective
def merge_pieces(data: AnyDataSet) -> DataSet:
    """All pieces' own cells as one dataset, welded at the seams, on the first piece's device.

    Points and cells are in the order of their global ids, so this undoes `split`, and pieces of a
    grid give that grid. With a communicator rank 0 gets the cells, and the others none. A `DataSet`
    comes back as it is.

    >>> import tack.dataset as td
    >>> halves = [td.uniform_grid((3, 3), origin=(x, 0)) for x in (0, 2)]
    >>> td.merge_pieces(td.PartitionedDataSet(halves))
    DataSet of 15 points and 8 pixel cells on cpu
    """
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return data
    held = layout_of(data).fit.merged().filled(data.pieces, None) if data.num_pieces else []
    merged = held[0] if held else point_cloud(np.empty((0, 3), "f4"), device=home_device(data))
    merged.name, merged.metadata = (
        data.name,
        (data[0].metadata if len(data) else {}) | data.metadata,
    )
    return merged

"""Making one dataset of many pieces."""

from __future__ import annotations

import numpy as np

from tack.dataset.core.carry import Cargo
from tack.dataset.core.dataset import DataSet, check_dataset
from tack.dataset.core.grids import point_cloud
from tack.dataset.core.lifting import AnyDataSet
from tack.dataset.core.partitioned import PartitionedDataSet
from tack.dataset.ops.append import append
from tack.dataset.ops.take import take_cells


def merge_pieces(data: AnyDataSet) -> DataSet:
    """All pieces' own cells as one dataset, on the first piece's device.

    Each piece keeps its own points. With a communicator rank 0 gets the cells, and the others none.
    A `DataSet` comes back as it is.

    >>> import tack.dataset as td
    >>> halves = [td.uniform_grid((3, 3), origin=(x, 0)) for x in (0, 2)]
    >>> td.merge_pieces(td.PartitionedDataSet(halves))
    DataSet of 18 points and 8 pixel cells on cpu
    """
    if not isinstance(data, PartitionedDataSet):
        check_dataset(data)
        return data
    pieces = [_without_ghosts(piece) for piece in data]
    device = pieces[0].device if pieces else None
    if data.comm is not None:
        sent = data.comm.gather([piece.to_device("cpu") for piece in pieces], root=0)
        pieces = [piece for rank in sent or () for piece in rank]
    if pieces:
        merged = append([piece.to_device(device or pieces[0].device) for piece in pieces])
    else:
        merged = point_cloud(np.empty((0, 3), np.float32), device=device)
    merged.name = data.name
    merged.metadata.update(data.metadata)
    return merged


def _without_ghosts(piece: DataSet) -> DataSet:
    if not piece.ghosts:
        return piece
    owned = piece.ghosts._owned("cells")
    piece = piece.__copy__() if owned is None else take_cells(Cargo(piece, None), owned)
    piece.ghosts.points = piece.ghosts.cells = None
    return piece

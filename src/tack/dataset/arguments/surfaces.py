"""Checking that a filter's dataset is a surface."""

from __future__ import annotations

from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import check_dataset
from tack.dataset.model.partitioned import PartitionedDataSet


def check_surface(caller: str, data: AnyDataSet) -> None:
    """The highest cells must be flat ones, unless there are no cells."""
    if isinstance(data, PartitionedDataSet):
        dimension = data.schema().dimension
    else:
        check_dataset(data)
        dimension = data.topology.dimension
    if data.num_cells and dimension == 3:
        raise ValueError(f"{caller} takes a surface, not solids: call extract_surface() first")
    if data.num_cells and dimension < 2:
        raise ValueError(f"{caller} takes a surface, and this dataset has only lines or vertices")

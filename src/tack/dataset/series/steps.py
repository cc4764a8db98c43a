"""Where the steps of a series come from."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Sequence
from typing import Any

from tack.dataset.fields.field import Field
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.lineage import is_making_a_step
from tack.dataset.model.partitioned import PartitionedDataSet


class Steps:
    """A source of steps by number. Files are one, in `tack.io`."""

    def load(self, step: int, then: int | None = None) -> Any:
        """A step. With pieces on several ranks, this is collective.

        Args:
            then: The step that will probably be loaded next, on which the source may start.
        """
        raise NotImplementedError

    def start(self, step: int) -> None:
        """Start on the step that will probably be loaded next, if the source can."""

    def narrowed(self, fields: Collection[str]) -> Steps:
        """The same steps, which may lack all fields but these. A name may be no field's."""
        return self


class Listed(Steps):
    def __init__(self, datasets: Sequence[Any]) -> None:
        self._datasets = datasets

    def load(self, step: int, then: int | None = None) -> Any:
        return self._datasets[step]


class Computed(Steps):
    """What a function gives. It is copied, since a simulation writes each step over the last."""

    def __init__(self, function: Callable[[int], Any]) -> None:
        self._function = function

    def load(self, step: int, then: int | None = None) -> Any:
        token = is_making_a_step.set(True)
        try:
            data = self._function(step)
        finally:
            is_making_a_step.reset(token)
        if isinstance(data, PartitionedDataSet):
            return data.with_pieces(map(_with_own_fields, data))
        if not isinstance(data, DataSet):
            raise TypeError(f"step {step} must be a dataset, not {type(data).__name__}")
        return _with_own_fields(data)


class Mapped(Steps):
    def __init__(self, source: Steps, function: Callable[[Any], Any]) -> None:
        self._source, self._function = source, function

    def load(self, step: int, then: int | None = None) -> Any:
        return self._function(self._source.load(step, then))

    def start(self, step: int) -> None:
        self._source.start(step)


def _with_own_fields(data: DataSet) -> DataSet:
    data = copy.copy(data)
    for name, field in [*data.fields.items()]:
        data.fields[name] = Field(
            field.space, field.values.copy(), boundary=field.sparse_boundary, units=field.units
        )
    return data

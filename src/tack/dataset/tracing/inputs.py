"""Getting a dataset ready for particles, and reading their seeds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from tack.algorithms.bulk import typical_size
from tack.dataset.amr.leaves import leaves_of
from tack.dataset.amr.tracing import for_tracing
from tack.dataset.arguments.anatomy import check_same_space
from tack.dataset.arguments.fields import check_vector, field_with_basis
from tack.dataset.arguments.numbers import as_number
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, Constant
from tack.dataset.locate.cells import bulk_margin, extra_margin
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import sampled_types
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.members import Temporary
from tack.dataset.model.needs import Needs
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.output.blanking import projected_from_visible
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.merge import merge_pieces
from tack.dataset.pieces.messages import gather_from_ranks
from tack.dataset.pieces.probing import carried_fields, in_forms
from tack.dataset.pieces.queries import empty_prototype
from tack.dataset.pieces.wrapper import on_pieces


class Inputs:
    """The fields that move particles, and those that are sampled along their way.

    Args:
        data: The dataset, or the first of a series.
        drivers: The velocity, and then the fields that the particles' physics reads.
        fields: The names of the fields to sample, or None for all.

    Attributes:
        like: An empty dataset with the precision, device and name of the output.
        names: What the drivers are called in a dataset that is `prepared`.
        types, units: The type and the units of each field's samples.
    """

    def __init__(
        self, user: str, data: AnyDataSet, drivers: Sequence[Any], fields: Iterable[str] | None
    ) -> None:
        check_same_space(whole := as_pieces(data))
        self.like, self._forms = empty_prototype(whole), carried_fields(whole, fields)
        self.scalar = self.like.mesh.nodes.dtype.scalar
        self.types = sampled_types(self._forms)
        self.units = {name: whole.schema().units(name) for name in self.types}
        self.names = [Temporary(f"driver {k}") for k in range(len(drivers))]
        self._user, self._drivers = user, drivers

    def prepared(self, data: AnyDataSet) -> AnyDataSet:
        """The dataset with those fields alone, the drivers on points. Pieces lose their ghosts."""
        given = self._drivers
        if leaves := leaves_of(data):
            data, given = for_tracing(data, leaves, given, self.types)
        whole, velocity = as_pieces(data), _velocity(data, given[0], self._user)
        drivers: Any = [velocity, *(_on_points(data, each, self._user) for each in given[1:])]
        forms = {name: self._forms[name] for name in self.types if name in whole.schema()}
        pieces = []
        for k, piece in enumerate(in_forms(whole, forms)):
            own = [each[k] for each in drivers] if data is whole else drivers
            fields = {name: piece.fields[name] for name in forms}
            pieces.append(piece.with_members(fields | dict(zip(self.names, own, strict=True))))
        return whole.with_pieces(map(without_duplicates, pieces)) if data is whole else pieces[0]

    def positions_of(self, seeds: Any) -> Any:
        """All the seeds, on every rank."""
        check_same_space(self.like, seeds)
        if isinstance(seeds, PartitionedDataSet):
            bare = seeds.with_pieces(piece.with_members({}) for piece in seeds)
            seeds = gather_from_ranks(seeds, [merge_pieces(bare).mesh.points])[0]
        return as_dataset("seeds", seeds, self.like).mesh.points

    def reach_of(self, seeds: Any, data: AnyDataSet) -> float:
        """How far seeds may be off a surface, if they have less precision than it has."""
        scalar = self.scalar
        if seeds.dtype.scalar.bits >= scalar.bits:
            return 0.0
        return extra_margin(bulk_margin(data.bounds, scalar, typical_size(seeds)), scalar, seeds)


def checked_step_size(step_size: float | None, backward: str) -> float:
    """The time of a step, or 0 to follow the cells."""
    if step_size is not None and not 0 < as_number("step_size", step_size) < math.inf:
        raise ValueError(
            f"step_size is a time above zero, not {step_size!r}: leave it out to follow the cells, "
            f"and {backward} to go upstream"
        )
    return float(step_size or 0)


def _needs(data: DataSet, field: str | Field) -> Needs:
    return Needs(isinstance(data.fields.resolve(field).space, Constant))


def _interpolated(data: DataSet, field: Field) -> Field:
    is_constant = isinstance(field.space, Constant)
    return projected_from_visible(data, field, H1(data)) if is_constant else field


@on_pieces(Field, needs=_needs)
def _velocity(data: DataSet, field: str | Field, user: str) -> Field:
    return _interpolated(data, check_vector(user, field_with_basis(user, data, field), field))


@on_pieces(Field, needs=_needs)
def _on_points(data: DataSet, field: str | Field, user: str) -> Field:
    return _interpolated(data, field_with_basis(user, data, field))

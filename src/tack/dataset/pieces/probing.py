"""Sampling fields at positions, where the dataset, the positions or both may be in pieces."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from tack import Array, concat
from tack.dataset.arguments.anatomy import check_same_space, keep_space
from tack.dataset.locate.cells import CellSearch, rounding_margin
from tack.dataset.locate.geographic import sample_around
from tack.dataset.locate.locator import as_dataset
from tack.dataset.locate.sampling import Samples, locate_all, sample_fields, sampled_types
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.model.schema import Form, type_on
from tack.dataset.numerics.precision import has_large_integers
from tack.dataset.output.duplicates import without_duplicates
from tack.dataset.output.mapping import FieldSelection
from tack.dataset.pieces.boxes import boxes_of, boxes_of_highest, widened
from tack.dataset.pieces.lacking import completed
from tack.dataset.pieces.messages import moved_to
from tack.dataset.pieces.queries import Query, ask_for_all_ranks, ask_pieces, empty_prototype
from tack.dataset.topology.concatenate import run_starts
from tack.lang.types import f32, f64, shaped


def as_target(where: Any, like: DataSet) -> AnyDataSet:
    """A filter's `where` as a dataset. Unless it is in pieces, it is on `like`'s device."""
    check_same_space(like, where)
    return where if isinstance(where, PartitionedDataSet) else as_dataset("where", where, like)


def sample_whole(data: DataSet, target: AnyDataSet, sample: Callable[[DataSet], Samples]) -> Any:
    """The target with the samples that one dataset gives at its points, or at each piece's."""
    units = data.fields.units_of
    if isinstance(target, PartitionedDataSet):
        pieces = (piece.to_device(data.device) for piece in target)
        return target.with_pieces(sample(piece).on(piece, units) for piece in pieces)
    output = sample(target).on(target, units).named_as(data)
    keep_space(output, target)
    return output


def sample_pieces(
    data: PartitionedDataSet, where: Any, query: Query, *, wraps: bool = False
) -> Any:
    """`where` with the pieces' samples. Unless it is in pieces too, every rank gets them all.

    Args:
        wraps: Whether to look for a position at whole turns of longitude from it too.
    """

    def sampled(asking: Callable[..., Samples], positions: Any) -> Samples:
        ask = functools.partial(asking, data, query)
        return sample_around(data, ask, positions) if wraps else ask(positions)

    check_same_space(data, where)
    like, units = empty_prototype(data), data.schema().units
    if not isinstance(where, PartitionedDataSet):
        target = as_dataset("where", where, like)
        output = sampled(ask_for_all_ranks, target.mesh.points).on(target, units).named_as(like)
        keep_space(output, target)
        return output
    points = [like.mesh.nodes, *(moved_to(piece.mesh.points, like.device) for piece in where)]
    widest = max((each.dtype.scalar for each in points), key=lambda scalar: scalar.bits)
    samples = sampled(ask_pieces, concat([each.astype(widest) for each in points]))
    starts = run_starts([piece.num_points for piece in where])
    return where.with_pieces(
        moved_to(samples.between(start, start + piece.num_points), piece.device).on(piece, units)
        for piece, start in zip(where, starts, strict=False)
    )


def cell_query(
    data: PartitionedDataSet,
    fields: dict[str, Form],
    tolerance: float,
    *,
    among_highest: bool = False,
    nearest: bool = False,
) -> Query:
    """A query for these fields at positions. The nearest cell wins, as in one dataset."""
    types, pieces = sampled_types(fields, nearest), in_forms(data, fields)
    dimension, bounds = data.schema().dimension, data.bounds

    @functools.cache
    def locator_of(index: int) -> CellSearch:
        own = without_duplicates(FieldSelection(pieces[index], types).as_dataset())
        locator = CellSearch(own).within(bounds)
        locator.dimension = dimension
        return locator.among_highest() if among_highest else locator

    def answer(index: int, positions: Array) -> tuple[Any, list[Array]]:
        locator = locator_of(index)
        # A streamline that leaves the mesh ends at the very edge of the margin.
        reach = locator.margin_for(positions) + among_highest * locator.whole_margin
        found = locate_all(locator, positions, reach, tolerance=tolerance, has_distances=True)
        fields = {name: locator.source.data.fields[name] for name in types}
        return found.distances, [*sample_fields(locator, fields, found, nearest).values()]

    boxes = boxes_of_highest(data) if among_highest else boxes_of(data)
    return Query(widened(boxes, tolerance + rounding_margin(bounds, f32)), types, answer)


def carried_fields(data: PartitionedDataSet, names: Any, nearest: bool = False) -> dict[str, Form]:
    """The fields that a filter's `fields=` chooses, in the forms in which they are sampled.

    Integers that f32 would round have the form of f64, if they are to be interpolated.
    """
    schema = data.schema()

    def form_of(name: str) -> Form:
        form = schema.whole_form(name)
        if nearest or form.dtype.scalar.is_float or not form.is_nodal:
            return form
        are_large = data.gather(
            lambda p: p.num_points and has_large_integers(p.fields[name].values)
        )
        return form._replace(dtype=shaped(form.dtype.shape, f64)) if any(are_large) else form

    return {name: form_of(name) for name in schema.chosen(names) if name in schema}


def in_forms(data: PartitionedDataSet, forms: dict[str, Form]) -> list[DataSet]:
    """Complete copies of the pieces, in which integers are floats where these forms say so."""
    pieces = completed(data, forms)
    for piece, (name, form) in itertools.product(pieces, forms.items()):
        field = piece.fields[name]
        if form.dtype.scalar.is_float and not field.values.dtype.scalar.is_float:
            piece.fields[name] = field.astype(type_on(form.dtype, piece.device))
    return pieces

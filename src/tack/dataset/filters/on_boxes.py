"""The filters that work in an AMR dataset's own boxes. Each has its filter's parameters."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from tack import Array, empty, kernel
from tack.dataset.amr.cuts import along_levels, along_zero
from tack.dataset.amr.gradients import box_gradients
from tack.dataset.amr.leaf_mesh import as_leaf_mesh, member_names, run_on
from tack.dataset.amr.leaves import Leaves, leaves_of
from tack.dataset.amr.packing import packing_of
from tack.dataset.amr.point_values import at_points
from tack.dataset.amr.sampling import sample_boxes, sampled_type
from tack.dataset.amr.values import box_field
from tack.dataset.arguments.fields import is_implicit
from tack.dataset.arguments.numbers import one_of
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1
from tack.dataset.locate.cells import rounding_margin
from tack.dataset.model.partitioned import PartitionedDataSet, PerPiece
from tack.dataset.pieces.boxes import widened
from tack.dataset.pieces.formulas import takes_expressions
from tack.dataset.pieces.probing import as_target, sample_pieces, sample_whole
from tack.dataset.pieces.queries import Query
from tack.dataset.sources.grids import point_cloud
from tack.lang.types import f32

P = ParamSpec("P")
R = TypeVar("R")


def on_boxes(special: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A decorator that has `special` take an AMR dataset in a filter's place.

    It gets the dataset, its leaves, the filter, and the filter's other arguments. If it gives None,
    the filter is called after all.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @takes_expressions
        @functools.wraps(function)
        def on_amr(data: Any, *args: Any, **options: Any) -> Any:
            result = special(data, leaves_of(data), function, *args, **options)
            return function(data, *args, **options) if result is None else result

        @functools.wraps(function)
        def on_any(data: Any, *args: Any, **options: Any) -> Any:
            run: Any = (
                on_amr if isinstance(data, PartitionedDataSet) and data.hierarchy else function
            )
            return run(data, *args, **options)

        return on_any  # type: ignore[return-value]

    return decorate


def slice_boxes(data: Any, leaves: Leaves, run: Any, function: Any, **options: Any) -> Any:
    # A surface as the function is exact only near the mesh that it is suited to.
    if not is_implicit(function) or hasattr(function, "suited_to"):
        return None
    mesh = along_zero(data, leaves, function, options.pop("fields", None))
    return run_on(run, mesh, function, **options)


def clip_boxes(data: Any, leaves: Leaves, run: Any, by: Any, *args: Any, **options: Any) -> Any:
    if not isinstance(by, str | PerPiece):
        return None
    mesh, by = along_levels("clip", data, leaves, by, None, options.pop("fields", None))
    return run_on(run, mesh, by, *args, **options)


def project_boxes(data: Any, leaves: Leaves, _: Any, field: Any, space: Any) -> Any:
    if not isinstance(space, PerPiece):
        return None
    is_linear = all(data.allgather([getattr(each, "kind", 0) == (H1, 1) for each in space[:1]]))
    if not (
        is_linear and (source := box_field(data, leaves.boxes, field)) and source.on == "cells"
    ):
        return None
    return packing_of(leaves.boxes, "points").fields(
        data, at_points(leaves, source).flat, source.units
    )


def differentiate_boxes(data: Any, leaves: Leaves, _: Any, field: Any, *, at: str = "cells") -> Any:
    source = box_field(data, leaves.boxes, field)
    if not source or len(source.values.dtype.shape) > 1:
        return None
    return box_gradients(data, leaves, source, one_of("at", at, ("cells", "points")))


def probe_boxes(
    data: Any,
    leaves: Leaves,
    run: Any,
    where: Any,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float = 0.0,
    nearest: bool = False,
) -> Any:
    boxes, names = leaves.boxes, member_names(data, fields)
    found = {name: box_field(data, boxes, name) for name in names if names[name] == "field"}
    sampled = {name: field for name, field in found.items() if field}
    takes_points = nearest and any(field.on == "points" for field in sampled.values())
    if tolerance != 0 or takes_points or len(sampled) < len(found):
        return run(as_leaf_mesh(data, names), where, tolerance=tolerance, nearest=nearest)
    like = point_cloud(empty(0, boxes.lattice.dtype, device=boxes.device))
    like.name, like.metadata = data.name, dict(data.metadata)
    types = {name: sampled_type(leaves, field) for name, field in sampled.items()}
    for name, field in sampled.items():  # The samples take their units from these.
        like.fields[name] = Field(
            H1(like), empty(0, types[name], device=like.device), units=field.units
        )
    if data.comm is None:
        target = as_target(where, like)
        return sample_whole(like, target, lambda t: sample_boxes(leaves, sampled, t.mesh.points))

    def answer(_: int, positions: Array) -> tuple[Array, list[Array]]:
        samples = sample_boxes(leaves, sampled, positions)
        scores = empty(len(positions), f32, device=boxes.device)
        _score(samples.is_valid, scores)
        return scores, [*samples.values.values()]

    reach = widened(
        np.array(data.allgather([boxes.own_bounds()])), rounding_margin(boxes.lattice.bounds, f32)
    )
    return sample_pieces(data.with_pieces([like]), where, Query(reach, types, answer))


@kernel
def _score(is_valid: Array, scores: Array) -> None:
    for n in range(len(scores)):
        scores[n] = 0 if is_valid[n] else math.inf

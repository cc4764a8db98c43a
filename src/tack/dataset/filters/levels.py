"""A contour's levels: checking those that are given, spreading a count, and warning of misses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tack.dataset.arguments.numbers import count_in
from tack.dataset.fields.field import Field
from tack.dataset.filters.ranges import cut_range, range_text, value_range
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.needs import running_piece
from tack.dataset.pieces.wrapper import map_all_pieces
from tack.notices import warn

_MOST_LEVELS = 10_000
_MOST_NAMED = 6


def chosen_levels(data: AnyDataSet, field: str | Field, values: Any, count: Any) -> list[float]:
    if (values is None) == (count is None):
        raise TypeError("contour takes either values, such as [0.5, 1], or a count of levels")
    return _checked(values) if count is None else _spread(data, field, count)


def warn_of_empty_levels(
    data: AnyDataSet, field: str | Field, levels: Sequence[float], subject: str, *, is_empty: bool
) -> None:
    """Name the levels outside the field's range, or all of them if the whole result `is_empty`."""
    ends = value_range(data, field)
    if ends and not is_empty:
        if any(map_all_pieces(_is_higher, data, field)):
            return  # Between its nodes, a polynomial may pass the range of its values.
        with np.errstate(over="ignore"):
            levels = [level for level in levels if not ends[0] <= level <= ends[1]]
    if levels:
        named = ", ".join(map(str, levels[:_MOST_NAMED])) + ", …" * (len(levels) > _MOST_NAMED)
        what = f"surfaces at {named} are" if levels[1:] else f"surface at {named} is"
        warn(f"the {what} empty: {range_text(subject, ends)}")


def _is_higher(data: Any, field: str | Field) -> bool:
    return getattr(data.fields.resolve(field).space, "order", 1) > 1


def _checked(values: Any) -> list[float]:
    given = np.asarray(list(values) if np.iterable(values) else [values])
    if given.ndim != 1 or given.dtype.kind not in "iuf" or isinstance(values, str):
        raise TypeError(f"values must be a number or a list of numbers, not {values!r}")
    if not np.isfinite(given).all():
        raise ValueError(f"values must be finite, but are {given.tolist()}")
    return list(dict.fromkeys(given.tolist()))


def _spread(data: AnyDataSet, field: str | Field, count: Any) -> list[float]:
    """The ends of the range get no level, since their surfaces are mostly single points."""
    count = count_in("count", count, 1, _MOST_LEVELS)
    if running_piece():
        raise ValueError("each piece would spread its own levels: give this contour its values")
    lowest, highest = map(float, cut_range(data, field) or (0, 0))
    if lowest == highest:
        return [lowest]
    shares = np.arange(1, count + 1) / (count + 1)
    return _checked(lowest * (1 - shares) + highest * shares)

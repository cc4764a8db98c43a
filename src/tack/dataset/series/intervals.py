"""Cutting a span of time into intervals, in each of which a flow is linear in time on one mesh."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from tack.dataset.model.collective import AnyDataSet
from tack.dataset.series.interpolation import between
from tack.dataset.series.sharing import have_same_cells

T = TypeVar("T")


class Interval(NamedTuple):
    """A span of time, forward or backward, between two datasets with the same cells.

    Attributes:
        others: If the cells change, the same two on the farther step's mesh.
        weights: How far the `times` are from the first of the `steps` to the second.
        has_new_cells: Whether the interval before it had other cells.
    """

    steps: Sequence[AnyDataSet]
    others: Sequence[AnyDataSet]
    times: tuple[float, float]
    weights: tuple[float, float]
    has_new_cells: bool


def steps_around(times: Sequence[float], start: float, end: float) -> range:
    """The indices of the steps that a span needs, in the order in which it meets them."""
    low, high = sorted((start, end))
    around = range(bisect.bisect_right(times, low) - 1, bisect.bisect_left(times, high) + 1)
    return around if start <= end else around[::-1]


def intervals(steps: Iterator[AnyDataSet], stops: Sequence[float]) -> Iterator[Interval]:
    """The intervals from the first stop to the last. One ends at each stop, and at each step.

    The first interval takes no time, so that even the first stop is the end of one.
    """
    sign = 1 if stops[0] <= stops[-1] else -1
    signed, now, has_new_cells = [sign * stop for stop in stops], None, False
    for pair in _pairs(steps):
        has_new_cells, (first, second) = has_new_cells or pair.has_new_cells, pair.times
        low, high = max(sign * pair.span[0], signed[0]), min(sign * pair.span[1], signed[-1])
        if low > high:
            del pair
            continue
        inner = signed[bisect.bisect_right(signed, low) : bisect.bisect_left(signed, high)]
        made = []
        for end in dict.fromkeys([low] * (now is None) + inner + [high] * (high > low)):
            times = sign * (low if now is None else now), sign * end
            start_weight, end_weight = ((t - first) / (second - first or 1) for t in times)
            weights = start_weight, end_weight
            made.append(Interval(pair.steps, pair.others, times, weights, has_new_cells))
            now, has_new_cells = end, False
        del pair
        yield from _handed_over(made)


def _handed_over(items: list[T]) -> Iterator[T]:
    """The items, of which the list keeps none, so that a step goes when the caller lets it go."""
    items.reverse()
    while items:
        yield items.pop()


class _Pair(NamedTuple):
    """Two datasets with the same cells, their times, and the part of that time which they serve."""

    steps: Sequence[AnyDataSet]
    times: Sequence[float]
    span: Sequence[float]
    others: Sequence[AnyDataSet] = ()
    has_new_cells: bool = False


def _pairs(steps: Iterator[AnyDataSet]) -> Iterator[_Pair]:
    latest, is_alone = next(steps), True
    for step in steps:
        pairs, latest, is_alone = _pairs_between(latest, step), step, False
        yield from _handed_over(pairs)
    if is_alone:
        times = (latest.metadata["time"],) * 2
        yield _Pair((latest, latest), times, times)


def _pairs_between(earlier: AnyDataSet, later: AnyDataSet) -> list[_Pair]:
    """Steps with different cells meet halfway, each on its own mesh, as `Series.at` has them."""
    times = earlier.metadata["time"], later.metadata["time"]
    if have_same_cells(earlier, later):
        return [_Pair((earlier, later), times, times)]
    old, new = (earlier, between(earlier, later, 1)), (between(later, earlier, 1), later)
    return [
        _Pair(old, times, (times[0], sum(times) / 2), new),
        _Pair(new, times, (sum(times) / 2, times[1]), old, has_new_cells=True),
    ]

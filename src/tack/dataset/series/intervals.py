"""Cutting a span of time into intervals, in each of which a flow is linear in time on one mesh."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tack.dataset.model.collective import AnyDataSet
from tack.dataset.series.interpolation import between
from tack.dataset.series.sharing import have_same_cells


class Interval(NamedTuple):
    """A span of time, forward or backward, between two datasets with the same cells.

    Attributes:
        weights: How far the `times` are from the first of the `steps` to the second.
        has_new_cells: Whether the interval before it had other cells.
    """

    steps: Sequence[AnyDataSet]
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
    for pair, (first, second), is_other_mesh in _pairs(steps):
        has_new_cells |= is_other_mesh
        low, high = max(sign * first, signed[0]), min(sign * second, signed[-1])
        if low > high:
            continue
        inner = signed[bisect.bisect_right(signed, low) : bisect.bisect_left(signed, high)]
        for end in dict.fromkeys([low] * (now is None) + inner + [high] * (high > low)):
            times = sign * (low if now is None else now), sign * end
            start_weight, end_weight = ((t - first) / (second - first or 1) for t in times)
            yield Interval(pair, times, (start_weight, end_weight), has_new_cells)
            now, has_new_cells = end, False
        del pair


def _pairs(
    steps: Iterator[AnyDataSet],
) -> Iterator[tuple[Sequence[AnyDataSet], Sequence[float], bool]]:
    """Pairs of datasets, their times, and whether the cells change before them.

    Steps with different cells meet halfway, each on its own mesh, as `Series.at` has them.
    """
    later, is_alone = next(steps), True
    while True:
        earlier = later
        if (following := next(steps, None)) is None:
            break
        later, is_alone = following, False
        first, second = earlier.metadata["time"], later.metadata["time"]
        if have_same_cells(earlier, later):
            yield (earlier, later), (first, second), False
        else:
            middle = (first + second) / 2
            yield (earlier, between(earlier, later, 0.5)), (first, middle), False
            yield (between(later, earlier, 0.5), later), (middle, second), True
    if is_alone:
        yield (later, later), [later.metadata["time"]] * 2, False

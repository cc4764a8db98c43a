"""Assigning and reducing whole arrays. Outside an iteration, each of these loops is parallel."""

from __future__ import annotations

from typing import Any

from tack.lang.decorators import func
from tack.lang.intrinsics import each_index, element, put, select, serial, type_of
from tack.lang.math import isnan
from tack.lang.types import i32


@func
def assign(target: Any, source: Any) -> None:
    for index in each_index(target):
        put(target, index, element(source, index))


@func
def total(array: Any, start: Any) -> Any:
    for index in each_index(array):
        start += element(array, index)
    return start


@func
def product(array: Any, start: Any) -> Any:
    for index in serial(each_index(array)):
        start = start * element(array, index)
    return start


@func
def extreme(array: Any, start: Any, pick: Any) -> Any:
    """NaN if there is one, unlike `pick`, which is `min` or `max`."""
    has_nan = i32(0)
    for index in each_index(array):
        value = element(array, index)
        start = pick(start, value)
        if type_of(value).is_float:
            has_nan = max(has_nan, i32(isnan(value)))
    return select(has_nan, float("nan"), start) if type_of(start).is_float else start


@func
def place_of_least(array: Any, start: Any) -> Any:
    """The first one's, or the first NaN's."""
    best = i32(2), start, 0
    for index in each_index(array):
        value = element(array, index)
        best = min(best, (i32(not isnan(value)), value, index[0]))
    return best[2]


@func
def place_of_greatest(array: Any, start: Any) -> Any:
    best = i32(-1), start, 0
    for index in each_index(array):
        value = element(array, index)
        best = max(best, (i32(isnan(value)), value, -index[0]))
    return -best[2]

"""Giving points classes, each a bit, and selecting cells by the classes of their points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tack import Array, constant, empty, func, kernel
from tack.algorithms import append, scatter
from tack.algorithms.ids import id_type
from tack.algorithms.streams import Stream, is_counting, reserve
from tack.algorithms.tiles import ceil_div
from tack.arrays.computed import AnyArray
from tack.dataset.output.checks import check_rows
from tack.dataset.topology.ragged import RaggedArray
from tack.lang.types import ScalarType, u8, u32
from tack.math import popcount, trailing_zeros
from tack.notices import is_called_by_user

MISSING = constant(1)
"""The class of a value that is not finite."""

BELOW = constant(2)
"""The class of a value under a level."""

TIE = constant(4)
"""The class of a value that equals a level."""

ABOVE = constant(8)
"""The class of a value over a level."""

WORD = constant(32)
"""The cells are selected so many at a time, with a bit for each."""


def classify(
    values: AnyArray, function: Callable[..., Any], *args: Any, dtype: ScalarType = u8
) -> Array:
    """The class of each value, which is the bit that `function(value, *args)` gives in a kernel.

    >>> from tack.dataset import toolkit as tk
    >>> @tack.func
    ... def side(value):
    ...     return tk.BELOW if value < 0 else tk.ABOVE
    >>> tk.classify(tack.array([-1.0, 5.0]), side).numpy().tolist() == [tk.BELOW, tk.ABOVE]
    True
    """
    classes = empty(len(values), dtype, device=values.device)
    _classify(values, function, args, classes)
    return classes


def classify_cells(cell_points: RaggedArray, classes: Array) -> Array:
    """For each cell, the bits of all the classes that its points have.

    >>> import tack.dataset as td
    >>> from tack.dataset import toolkit as tk
    >>> lines = td.uniform_grid((3,)).topology.cell_points
    >>> tk.classify_cells(lines, tack.array([2, 8, 8], tack.u8)).numpy().tolist()
    [10, 8]
    """
    if is_called_by_user():
        check_rows("cell_points", cell_points, len(classes), "classes")
    united = empty(len(cell_points), classes.dtype, device=classes.device)
    _unite(cell_points, classes, united)
    return united


class Having(NamedTuple):
    """A test of a cell's classes, for `select_cells`. A cell with the class `MISSING` never passes.

    Attributes:
        some: The cell must have one of these classes.
        also: The cell must have one of these classes too.
        none: The cell must have none of these classes.

    >>> from tack.dataset import toolkit as tk
    >>> is_crossed = tk.Having(tk.BELOW, also=tk.ABOVE)
    """

    some: int = -1
    also: int = -1
    none: int = 0


def select_cells(classes: Array, *tests: Having) -> tuple[Array, ...]:
    """For each test, the indices of the classes that pass that test, in rising order.

    >>> from tack.dataset import toolkit as tk
    >>> classes = tack.array([tk.ABOVE, tk.BELOW | tk.ABOVE, tk.BELOW], tack.u8)
    >>> tests = tk.Having(none=tk.BELOW), tk.Having(tk.BELOW, also=tk.ABOVE)
    >>> whole, cut = tk.select_cells(classes, *tests)
    >>> whole.numpy().tolist(), cut.numpy().tolist()
    ([0], [1])
    """
    masks = tuple(tuple(map(int, test)) for test in tests)
    types = [id_type(len(classes))] * len(tests)
    return scatter(_select_in_word, ceil_div(len(classes), WORD), types, classes, masks)


@func
def passing(classes: Array, word: int, some: int, also: int, none: int) -> Any:
    """A bit for each of the `WORD` classes in a word that passes `Having(some, also, none)`."""
    first, type = word * WORD, classes.dtype
    masks = type(some), type(also), type(none | MISSING)
    # A constant count lets the compiler test the whole word at once.
    if first + WORD <= len(classes):
        return _passing_among(classes, first, WORD, *masks)
    return _passing_among(classes, first, len(classes) - first, *masks)


@func
def append_set_bits(stream: Stream, first: int, bits: int) -> None:
    """Append `first` plus the place of each bit that is set."""
    if is_counting(stream):
        reserve(stream, popcount(bits))
    else:
        while bits:
            append(stream, first + trailing_zeros(bits))
            bits &= bits - 1


@func
def _passing_among(classes: Array, first: int, count: int, some: int, also: int, none: int) -> Any:
    bits = u32(0)
    for j in range(count):
        has = classes[first + j]
        bits |= u32((has & some != 0) & (has & also != 0) & (has & none == 0)) << (u32(j) & 31)
    return bits


@func
def _select_in_word(word: int, classes: Array, tests: Any, *selected: Stream) -> None:
    for k, ids in enumerate(selected):
        append_set_bits(ids, word * WORD, passing(classes, word, *tests[k]))


@kernel
def _classify(values: Array, function: Callable[..., int], args: Any, classes: Array) -> None:
    for i in range(len(classes)):
        classes[i] = function(values[i], *args)


@kernel(lanes=1)
def _unite(cells: RaggedArray, classes: Array, united: Array) -> None:
    for c in range(len(united)):
        cells.look_ahead(c, 64)
        bits = united.dtype(0)
        for j in range(cells.count(c)):
            bits |= classes[cells.item(c, j)]
        united[c] = bits

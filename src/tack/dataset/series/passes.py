"""Going through a series once, for the fields that some texts stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tack import Array
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.pieces.formulas import evaluated
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.lacking import completed
from tack.dataset.series.progress import with_progress
from tack.dataset.series.series import Series, check_step
from tack.dataset.series.sharing import pieces_of

_NOTED = "This is the step at time"


def visit(series: Series, order: range, texts: Sequence[str] | None) -> Iterator[AnyDataSet]:
    """Some steps in turn. After the first, only the fields that the texts may name are read.

    Args:
        texts: Names of fields or expressions, or None for all the fields.
    """
    for index in with_progress(order):
        is_first = index == order[0] and texts is not None
        reads_on = index != order[-1] and not is_first
        step = check_step(series.reading_on(index, order.step) if reads_on else series[index])
        if is_first:
            series = _narrowed(series, step, texts)
        yield step
        del step


class PairedPass:
    """As `visit`, for a caller that works on two steps at once, in the memory of two whole steps.

    A third is read meanwhile only if it fits: the mesh is fixed, and few fields are needed.
    """

    def __init__(self, series: Series, order: range, texts: Sequence[str] | None) -> None:
        self._series, self._order, self._texts = series, order, texts
        self._next: int | None = None

    def __iter__(self) -> Iterator[AnyDataSet]:
        order, whole = self._order, 0
        nodes: list[Any] = []
        for index in with_progress(order):
            made = [check_step(self._series[index])]
            self._next = None if index == order[-1] else index + order.step
            size, earlier = _bytes_of(made[0]), nodes
            nodes = [piece.mesh.nodes for piece in pieces_of(made[0])]
            if index == order[0]:
                whole = size
                self._series = _narrowed(self._series, made[0], self._texts)
            is_fixed = [*map(id, nodes)] == [*map(id, earlier)]
            del earlier
            if index == order[0] or (is_fixed and 3 * size <= 2 * whole):
                self.read_on()
            yield made.pop()

    def read_on(self) -> None:
        """Start on the next step. The caller does so once it has let go of the older of its two."""
        if self._next is not None:
            self._series.start_reading(self._next)


def _narrowed(series: Series, first: AnyDataSet, texts: Sequence[str] | None) -> Series:
    if texts is None:
        return series
    names = as_pieces(first).schema().fields
    return series.narrowed([name for name in names if any(name in text for text in texts)])


def _bytes_of(step: AnyDataSet) -> int:
    arrays = [field.values for piece in pieces_of(step) for field in piece.fields.values()]
    return sum(array.nbytes for array in arrays if isinstance(array, Array))


def check_text(field: Any) -> str:
    if not isinstance(field, str):
        raise TypeError(
            f"field must be a name or an expression, not {type(field).__name__}: a Field belongs "
            "to one step"
        )
    return field


def fields_in(step: AnyDataSet, text: str) -> list[Any]:
    """The field that a name or an expression stands for, in each of this rank's pieces."""
    with at_step(step):
        if isinstance(step, DataSet):
            return [evaluated(step, text)]
        if text not in step.schema():
            return [*evaluated(step, text)]
        return [piece.fields[text] for piece in completed(step, {step.schema().owner(text)})]


@contextmanager
def at_step(step: AnyDataSet) -> Iterator[None]:
    """Say at which time a name is unknown, since steps need not all have the same fields."""
    try:
        yield
    except KeyError as error:
        if not hasattr(step, "metadata") or _NOTED in str(getattr(error, "__notes__", "")):
            raise
        error.add_note(f"{_NOTED} {step.metadata['time']:g}, which a slice can leave out.")
        raise

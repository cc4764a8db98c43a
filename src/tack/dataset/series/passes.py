"""Going through a series once, for the fields that some texts stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.pieces.formulas import evaluated
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.pieces.lacking import completed
from tack.dataset.series.progress import with_progress
from tack.dataset.series.series import Series, check_step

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
            names = as_pieces(step).schema().fields
            series = series.narrowed([n for n in names if any(n in text for text in texts or ())])
        yield step
        del step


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

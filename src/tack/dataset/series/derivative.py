"""A field's rate of change, from the steps around each."""

from __future__ import annotations

import copy
import math
from typing import Any

from tack.dataset.model.collective import AnyDataSet
from tack.dataset.series.passes import check_text, fields_in
from tack.dataset.series.resampling import carried
from tack.dataset.series.series import Series, check_series, check_step
from tack.dataset.series.sharing import pieces_of, with_pieces
from tack.dataset.series.steps import Steps


def time_derivative(series: Series, field: str, *, name: str | None = None) -> Series:
    """Add a field's rate of change to each step. Going through the result reads each step once.

    It is the slope of the parabola through the step and its two neighbours, or at an end through
    the nearest three steps. So it is of the second order on uneven steps too. On a moving mesh the
    values follow the nodes. A neighbour with other cells is probed, and is NaN where it has none.

    Args:
        series: At least two steps.
        field: A field's name, or an expression.
        name: What to call the new field. By default, that of `T` is `dT_dt`, and that of anything
            but a plain name is `derivative`.

    Returns:
        A lazy series of the same steps, each with the new field too.

    Raises:
        ValueError: The series has only one step.

    Examples:
        >>> import tack.dataset as td
        >>> line, times = td.uniform_grid((2,)), [0.0, 1.0, 3.0]
        >>> steps = [td.DataSet(line.topology, line.geometry, {"u": [t, t * t]}) for t in times]
        >>> td.time_derivative(td.Series(steps, times), "u")[1].fields["du_dt"].numpy().tolist()
        [1.0, 2.0]
    """
    check_series(series)
    text = check_text(field)
    if len(series) < 2:
        raise ValueError("a time derivative needs at least two steps, and the series has one")
    if name is None:
        name = f"d{text}_dt" if text.isidentifier() else "derivative"
    rising = series.rising()
    rates = Series.of_steps(_Derivatives(rising, text, name), rising.times, series.comm)
    return rates if rising is series else rates[::-1]


class _Derivatives(Steps):
    def __init__(self, series: Series, text: str, name: str) -> None:
        self._series, self._times, self._text, self._name = series, series.times, text, name
        self._window: dict[int, tuple[AnyDataSet, list[Any]]] = {}

    def load(self, step: int, then: int | None = None) -> Any:
        first = max(min(step - 1, len(self._times) - 3), 0)
        around = range(len(self._times))[first : first + 3]
        self._window = window = {k: self._window[k] for k in around if k in self._window}
        for k in (k for k in around if k not in window):
            data = check_step(self._series[k] if then is None else self._series.reading_on(k, 1))
            window[k] = data, fields_in(data, self._text)
        data, own = window[step]
        others = {k: carried(*window[k], data, own) for k in around if k != step}
        pieces = [*map(copy.copy, pieces_of(data))]
        for index, piece in enumerate(pieces):
            terms = [
                self._weight(k, step, around) * (1.0 * fields[index] - 1.0 * own[index])
                for k, fields in others.items()
            ]
            piece.fields[self._name] = sum(terms[1:], terms[0])
        return with_pieces(data, pieces)

    def _weight(self, k: int, step: int, around: range) -> float:
        """The slope at `step` of the Lagrange polynomial that is 1 at `k`."""
        t, third = self._times, [j for j in around if j not in (k, step)]
        return math.prod((t[step] - t[j]) / (t[k] - t[j]) for j in third) / (t[k] - t[step])

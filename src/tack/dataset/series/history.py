"""Tables with a row for each time step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tack.dataset.arguments.anatomy import check_one_space, spaces_of
from tack.dataset.fields.components import component_names
from tack.dataset.fields.field import Field
from tack.dataset.filters.probe import probe
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.model.dataset import DataSet
from tack.dataset.model.partitioned import PartitionedDataSet
from tack.dataset.ranks import allgather, together
from tack.dataset.series.calendar import time_heading
from tack.dataset.series.passes import at_step, fields_in, visit
from tack.dataset.series.series import Series, check_series
from tack.dataset.series.sharing import pieces_of, with_pieces
from tack.extras import require
from tack.notices import warn

_MOST_NUMBERS = 10_000
"""A result with more is no reduction."""


def history(series: Series, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """Tabulate a reduction of each step, in one pass. It needs the `pandas` extra.

    Args:
        series: The steps.
        function: It is called as `function(step, *args, **options)`, and gives a number, a vector
            or a matrix, or a named tuple or dict of those.
        *args: More arguments for the function.
        **options: Its options.

    Returns:
        A `pandas.DataFrame` whose index is the `time`, with a column for each number, such as
            `mean` or `total_x`. A result with no name is `value`. Every rank gets it all.

    Raises:
        TypeError: The function gives something else, such as a dataset.

    Examples:
        >>> import tack.dataset as td
        >>> growing = td.Series([td.uniform_grid((n, 2)) for n in (2, 4)], [0.5, 1.5])
        >>> td.history(growing, td.integrate)["value"].to_dict()
        {0.5: 1.0, 1.5: 3.0}
    """
    check_series(series)
    pandas = require("pandas", "pandas")
    if not callable(function):
        raise TypeError(f"history takes a function of a step, not {type(function).__name__}")
    rows, headings = [], set()
    with together(series.comm):
        for step in series.own_steps:
            with at_step(step):
                headings.add(time_heading(step))
                rows.append(dict(_numbers_in("", function(step, *args, **options))))
        rows, index = allgather(series.comm, rows), _index(series, headings)
    return pandas.DataFrame(rows, index=index)


def probe_history(
    series: Series,
    where: Any,
    *,
    fields: Iterable[str] | None = None,
    tolerance: float = 0.0,
    nearest: bool = False,
) -> Any:
    """Tabulate the fields at fixed positions, in one pass. It needs the `pandas` extra.

    Args:
        series: The steps.
        where: One position, several of the shape `(n, 3)` or `(n, 2)`, or a dataset's points.
        fields: The names or expressions to sample. By default, all.
        tolerance: A distance, as in `probe`.
        nearest: As in `probe`.

    Returns:
        A `pandas.DataFrame` whose index is the `time`, with a column for each component of each
            field, such as `U_x`. Unless `where` is one bare position, each of those has a column
            for each position, so that `table["T"].plot()` draws them all. A value is NaN while its
            position is outside the mesh, and a warning names the positions that always are.
            The table's `attrs["units"]` has the units of each column whose field has any.

    Examples:
        >>> import tack.dataset as td
        >>> line = td.uniform_grid((2,))
        >>> steps = [td.DataSet(line.topology, line.geometry, {"u": [0.0, u]}) for u in (4, 8)]
        >>> td.probe_history(td.Series(steps), (0.25, 0, 0))["u"].tolist()
        [1.0, 2.0]
    """
    check_series(series)
    pandas = require("pandas", "pandas")
    names = None if fields is None else [fields] if isinstance(fields, str) else [*fields]
    spaces = spaces_of(where)
    where = where.positions() if isinstance(where, PartitionedDataSet) else where
    own, probes, headings = series.own_steps, [], set()
    with together(series.comm):
        for step in visit(own, range(len(own)), names):
            with at_step(step):
                check_one_space(spaces | spaces_of(step))
                headings.add(time_heading(step))
                step = step if names is None else _with_only(step, names)
                probes.append(_on_host(probe(step, where, tolerance=tolerance, nearest=nearest)))
        found, rows, units = zip(*allgather(series.comm, probes), strict=True)
        index = _index(series, headings)
    if len(outside := np.flatnonzero(~np.any(found, axis=0))):
        listed = ", ".join(map(str, outside[:10])) + ", ..." * (len(outside) > 10)
        warn(f"these positions are outside the mesh at every step, so they are NaN: {listed}")
    nothing = np.full(len(found[0]), np.nan)
    columns = {
        name: pandas.DataFrame(np.stack([row.get(name, nothing) for row in rows]), index=index)
        for name in dict.fromkeys(name for row in rows for name in row)
    }
    if not columns:
        return pandas.DataFrame(index=index)
    table = pandas.concat(columns, axis=1, names=["field", "position"])
    is_bare = not isinstance(where, DataSet) and np.ndim(where) == 1 and len(nothing) == 1
    table = table.droplevel("position", axis=1) if is_bare else table
    table.attrs["units"] = {
        name: first
        for name, first in units[0].items()
        if first and all(each.get(name, first) == first for each in units)
    }
    return table


def _index(series: Series, headings: set[str]) -> Any:
    """The times, whose name has their units if all ranks' steps agree on those."""
    first, *others = {*allgather(series.comm, [*headings])}
    return require("pandas", "pandas").Index(series.times, name="time" if others else first)


def _with_only(step: AnyDataSet, texts: Sequence[str]) -> Any:
    """The step with the fields of these names or expressions alone."""
    rows = zip(pieces_of(step), *(fields_in(step, text) for text in texts), strict=True)
    return with_pieces(
        step, [p.with_members(dict(zip(texts, fields, strict=True))) for p, *fields in rows]
    )


def _on_host(samples: DataSet) -> tuple[Any, dict[str, Any], dict[str, str]]:
    """Which positions were found, the columns of their samples, and the units of those."""
    is_found, columns, units = samples.fields.pop("valid").numpy(), {}, {}
    for name, field in samples.fields.items():
        for suffix, values in _components(np.moveaxis(field.numpy(), 0, -1), 1):
            units[name + suffix] = field.units
            columns[name + suffix] = (
                values if is_found.all() else np.where(is_found, values, np.nan)
            )
    return is_found, columns, units


def _components(values: Any, other_axes: int) -> Iterator[tuple[str, Any]]:
    """Each component, with the suffix of its name. The components' axes come first."""
    shape = values.shape[: values.ndim - other_axes]
    names: Sequence[str] = [f"_{name}" for name in component_names(shape)] if shape else [""]
    return zip(names, (values[index] for index in np.ndindex(shape)), strict=True)


def _numbers_in(name: str, result: Any) -> Iterator[tuple[str, Any]]:
    """The numbers in a result, with the names of their columns."""
    if hasattr(result, "_asdict") and result._fields[:2] != ("x", "y"):
        result = result._asdict()
    if isinstance(result, Mapping):
        for key, value in result.items():
            yield from _numbers_in(f"{name}_{key}" if name else str(key), value)
        return
    is_whole = isinstance(result, DataSet | PartitionedDataSet | Field)
    values = np.asarray(None if is_whole else np.nan if result is None else result)
    if values.dtype.kind not in "biufU" or values.ndim > 2 or values.size > _MOST_NUMBERS:
        raise TypeError(
            f"history needs a few numbers for each step, not a {type(result).__name__}: reduce it "
            "with integrate or statistics, or use probe_history"
        )
    for suffix, value in _components(values, 0):
        yield (name or "value") + suffix, value.item()

"""`tack probe`: fields' values at points or along a line, as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from tack.cli import options
from tack.cli.fields import names_of, with_computed
from tack.cli.ordered import FilteringCommand
from tack.cli.tables import Row, table_options, tabulate
from tack.notices import warn


def _line(text: str) -> tuple[options.Point, options.Point]:
    if text.count(":") != 1:
        raise ValueError(f"{text!r} is not two points, such as 0,0,0:1,0,0")
    start, end = map(options.point, text.split(":"))
    return start, end


def _distance(text: str) -> float:
    if (distance := options.number(text)) < 0:
        raise ValueError(f"a distance is at least 0, unlike {text}")
    return distance


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.option(
    "--point", type=options.point, multiple=True, metavar="X,Y,Z", help="A place. May be repeated."
)
@click.option("--line", type=_line, metavar="X,Y,Z:X,Y,Z", help="The two ends of a line.")
@click.option(
    "--count",
    type=click.IntRange(2, 10**6),
    metavar="N",
    help="How many points the line has, if not 100.",
)
@click.option(
    "--field",
    multiple=True,
    metavar="FIELD",
    help="A field or an expression to sample. May be repeated. By default, all fields.",
)
@click.option(
    "--tolerance",
    type=_distance,
    default="0",
    metavar="DISTANCE",
    help="A point that is this near to the mesh takes the values at the nearest place.",
)
@click.option("--nearest", is_flag=True, help="Take the nearest point's values, as labels need.")
@table_options
def probe(
    point: Sequence[options.Point],
    line: tuple[options.Point, options.Point] | None,
    count: int | None,
    field: Sequence[str],
    tolerance: float,
    nearest: bool,
    **common: Any,
) -> None:
    """Sample the fields in FILE at points or along a line, as CSV.

    \b
    Examples:
      tack probe case.foam --point 0.05,0.05,0.005 --field p --all-steps
      tack probe case.foam --line 0.05,0,0:0.05,0.1,0 --field "mag(U)" -o profile.csv
    """
    if bool(point) == bool(line):
        raise click.UsageError("give either --point X,Y,Z or --line X,Y,Z:X,Y,Z")
    if count and not line:
        raise click.UsageError("--count is for a --line")

    def rows_of(data: Any) -> list[Row]:
        import tack.dataset as td
        from tack.dataset.filters.table import table_columns

        stored = names_of(data)
        data = with_computed(data, {text: text for text in field if text not in stored})
        chosen: Any = {"fields": [*dict.fromkeys(field)] or None, "tolerance": tolerance}
        chosen["nearest"] = nearest
        if line:
            samples = td.probe_line(data, *line, count or 100, **chosen)
        else:
            samples = td.probe(data, point, **chosen)
        columns = (table := table_columns(samples, "points")).columns
        if outside := int((columns["valid"] == 0).sum()):
            total = samples.num_points
            warn(f"the mesh does not hold {outside:,} of {total:,} points, where `valid` is 0")
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(table.headings, row, strict=True)) for row in rows]

    tabulate(rows_of, **common)

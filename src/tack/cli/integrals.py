"""`tack integrate` and `tack force`: a table with a row for each patch, block or whole mesh."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click
import numpy as np

from tack.cli import options
from tack.cli.ordered import FilteringCommand
from tack.cli.tables import Row, joined, table_options, tabulate
from tack.notices import warn

_where_option = click.option(
    "--where",
    multiple=True,
    metavar="SET|BLOCK",
    help="A patch, another set or a block, which gets a row. May be repeated.",
)
_skip_nan_option = click.option(
    "--skip-nan", is_flag=True, help="Leave out the cells and faces in which a field has a NaN."
)


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.option(
    "--field",
    multiple=True,
    metavar="FIELD",
    help="A field or an expression to integrate. May be repeated.",
)
@click.option(
    "--flux",
    multiple=True,
    metavar="FIELD",
    help="A vector field whose flux through the surface to give. May be repeated.",
)
@_where_option
@_skip_nan_option
@table_options
def integrate(
    field: Sequence[str], flux: Sequence[str], where: Sequence[str], skip_nan: bool, **common: Any
) -> None:
    """Give the length, area or volume of the data in FILE, and fields' integrals, as CSV.

    \b
    Examples:
      tack integrate case.foam --field "0.5*dot(U,U)" --all-steps
      tack integrate case.foam --step -1 --where inlet --where outlet --field p --flux U
    """

    def rows_of(data: Any) -> Iterator[Row]:
        import tack.dataset as td

        for label, part, within in _regions(data, where):
            row: Row = {}
            for text in dict.fromkeys(field):
                total = td.integrate(part, text, where=within, skip_nan=skip_nan)
                row = _with_columns(row, text, total)
                if skip_nan:
                    measure = _measure_with_values(part, text, within)
                    row = _with_columns(row, f"measure({text})", measure)
            if flux:
                _warn_if_flat(part, within)
            for text in dict.fromkeys(flux):
                total = td.flux(part, text, where=within, skip_nan=skip_nan)
                row = _with_columns(row, f"flux({text})", total)
            yield joined(label | {"measure": td.integrate(part, where=within)}, row)

    tabulate(rows_of, **common)


@click.command(cls=FilteringCommand)
@click.argument("file")
@click.option("--pressure", metavar="FIELD", help="A scalar field or an expression.")
@click.option("--shear", metavar="FIELD", help="The fluid's force on each unit of the wall's area.")
@click.option(
    "--about",
    type=options.point,
    default="0,0,0",
    show_default=True,
    metavar="X,Y,Z",
    help="The point about which the moment is taken.",
)
@_where_option
@_skip_nan_option
@table_options
def force(
    pressure: str | None,
    shear: str | None,
    about: options.Point,
    where: Sequence[str],
    skip_nan: bool,
    **common: Any,
) -> None:
    """Give the force and the moment of the fluid in FILE on its walls, as CSV.

    The normals must point out of the fluid, as those of its mesh's patches do. On a body's own
    mesh, negate the pressure.

    \b
    Example:
      tack force case.foam --pressure "1.2*p" --where wing --all-steps -o loads.csv
    """
    if pressure is None and shear is None:
        raise click.UsageError("give --pressure FIELD, --shear FIELD or both")

    def rows_of(data: Any) -> Iterator[Row]:
        import tack.dataset as td

        for label, part, within in _regions(data, where):
            _warn_if_flat(part, within)
            load = td.force(
                part, pressure, shear=shear, where=within, about=about, skip_nan=skip_nan
            )
            yield _with_columns(_with_columns(label, "force", load.force), "moment", load.moment)

    tabulate(rows_of, **common)


def _regions(data: Any, names: Sequence[str]) -> Iterator[tuple[Row, Any, str | None]]:
    """Each region's first column, its dataset and its set. A set's name goes before a block's."""
    from tack.dataset.pieces.ghosts import as_pieces

    if not names:
        yield {}, data, None
        return
    pieces = as_pieces(data)
    sets, blocks = pieces.schema().sets, pieces.blocks
    for name in names:
        if name in sets:
            yield {"where": name}, data, name
        elif name in blocks:
            yield {"where": name}, blocks[name], None
        else:
            known = ", ".join(map(repr, dict.fromkeys([*sets, *blocks]))) or "none"
            raise KeyError(f"there is no set or block {name!r}: the data has {known}")


def _measure_with_values(data: Any, text: str, where: str | None) -> float:
    """The measure of what a field's integral is over, if its NaN are left out."""
    from tack.dataset.pieces.formulas import evaluated

    ones = 1 + 0 * evaluated(data, text).magnitude()
    return float(data.integrate(ones, where=where, skip_nan=True))


def _warn_if_flat(data: Any, where: str | None) -> None:
    """A plane flow's own cells look like a wall that faces z. A slice is meant as one."""
    from tack.dataset.pieces.ghosts import as_pieces

    pieces = as_pieces(data)
    is_slice = any(pieces.gather(lambda piece: piece.source_dimension == 3))
    is_flat = pieces.schema().dimension == 2 and not np.ptp(data.bounds[:, 2])
    if is_flat and not is_slice and where is None:
        warn(
            "this flat mesh is taken as a surface that faces z: for a flow in its plane, "
            "choose a boundary with --where, or a line with --slice"
        )


def _with_columns(row: Row, name: str, total: Any) -> Row:
    """The row with a column for each component of a result."""
    from tack.dataset.fields.components import component_names

    values = np.array(total, float)
    names = [f"{name}_{each}" for each in component_names(values.shape)] if values.ndim else [name]
    return joined(row, dict(zip(names, values.ravel().tolist(), strict=True)))

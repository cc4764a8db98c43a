"""`tack info`: what a file holds."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click
import numpy as np

import tack
from tack.cli import options
from tack.cli.messages import Progress, one_of_several
from tack.cli.series import between_steps, read_step, time_option, time_shown

if TYPE_CHECKING:
    from tack.dataset import DataSet, PartitionedDataSet

Rows: TypeAlias = Iterator[tuple[str, ...]]

_WIDEST_VALUE = 60


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.step_option
@time_option
@options.device_option
def info(files: Sequence[str], step: int | None, time: float | None, device: tack.Device) -> None:
    """Describe the mesh in each FILE, with its fields' ranges, its sets and its time steps."""
    if len(files) == 1:
        click.echo(_description(files[0], step, time, device))
        return
    failed: list[str] = []
    for number, file in enumerate(files):
        with one_of_several(file, failed):
            click.echo("\n" * (number > len(failed)) + _description(file, step, time, device))
    if failed:
        click.get_current_context().exit(1)


def _description(file: str, step: int | None, time: float | None, device: tack.Device) -> str:
    from tack.dataset import DataSet, PartitionedDataSet

    with tack.device(device), Progress(2) as progress:
        progress.step(f"Reading {Path(file).name}")
        data, times = read_step(file, step, time)
        whole = PartitionedDataSet([data]) if isinstance(data, DataSet) else data
        progress.step("Finding the ranges")
        sections: dict[str, list[tuple[str, ...]]] = {
            click.format_filename(file): [
                *_mesh(whole),
                *_steps(times, step or 0, time_shown(data, time)),
            ],
            "Blocks": [*_blocks(whole)],
            "Fields": [*_fields(whole)],
            "Sets": [*_sets(whole)],
            "Metadata": [(name, _value(value)) for name, value in data.metadata.items()],
        }
    return "\n".join(
        line for title, rows in sections.items() if rows for line in (title, *_table(rows))
    )


def _mesh(data: PartitionedDataSet) -> Rows:
    if data.num_pieces != 1:
        yield "Pieces", f"{data.num_pieces:,}"
    else:
        yield from data.gather(_grid)[0]
    if hierarchy := data.hierarchy:
        counts = " + ".join(f"{count:,}" for count in np.bincount(hierarchy.levels))
        yield "Levels", f"{len(hierarchy.ratios) + 1}, of {counts} boxes"
    ghosts = sum(data.gather(lambda piece: piece.num_points)) - data.num_points
    yield "Points", f"{data.num_points:,}" + _besides(ghosts)
    shapes = sum(data.gather(_shapes), Counter[str]())
    listed = ", ".join(
        f"{n:,} {shape}" if len(shapes) > 1 else shape for shape, n in shapes.items()
    )
    ghosts = sum(data.gather(lambda piece: piece.num_cells)) - data.num_cells
    yield "Cells", f"{data.num_cells:,}" + (f" ({listed})" if listed else "") + _besides(ghosts)
    if data.num_points:
        limits = zip("xyz", *data.bounds, strict=True)
        yield "Bounds", ", ".join(f"{axis} {_range(low, high)}" for axis, low, high in limits)


def _grid(piece: DataSet) -> list[tuple[str, str]]:
    if not (dims := getattr(piece.topology, "point_dims", None)):
        return []
    kinds = {"UniformCoordinates": "uniform", "CartesianProduct": "rectilinear"}
    kind = kinds.get(type(piece.geometry.values).__name__, "curvilinear")
    return [("Grid", f"{kind}, {' × '.join(map(str, dims))} points")]


def _besides(ghosts: int) -> str:
    return f", and {ghosts:,} ghost or hidden" if ghosts else ""


def _shapes(piece: DataSet) -> Counter[str]:
    """How many of the cells that it owns have each shape."""
    from tack.dataset.shapes.elements import order_name

    prefix = f"{order_name(piece.mesh.order)} " if piece.mesh.order > 1 else ""
    if piece.topology.shape:
        return Counter({f"{prefix}{piece.topology.shape}": piece.ghosts.num_owned("cells")})
    types, is_owned = piece.topology.types, piece.ghosts.is_owned("cells")
    types = types if is_owned is None else tack.algorithms.compress(is_owned, types)
    counts = tack.algorithms.histogram(types, 256, (0, 256))[0].numpy()
    return Counter({f"{prefix}{shape}": int(counts[shape.code]) for shape in piece.topology.shapes})


def _steps(times: Sequence[float], step: int, time: float | None) -> Rows:
    if len(times) > 1:
        yield "Steps", f"{len(times):,}, at times {_range(times[0], times[-1])}"
        if time is None or time in times:
            step = step % len(times) if time is None else times.index(time)
            yield "Shown", f"step {step}, at time {_number(times[step])}"
        else:
            yield "Shown", f"time {_number(time)}, between {between_steps(times, time)}"


def _blocks(data: PartitionedDataSet) -> Rows:
    cells: Counter[str] = Counter()
    for name, count in data.gather(lambda piece: (piece.name, piece.ghosts.num_owned("cells"))):
        cells[name] += count
    return ((name, f"{count:,} cells") for name, count in cells.items() if len(cells) > 1)


def _fields(data: PartitionedDataSet) -> Rows:
    """A field has a row for each type and place that it has among the pieces."""
    from tack.dataset import PartitionedDataSet, magnitude, statistics
    from tack.dataset.fields.field import with_units_shown

    def forms(piece: DataSet) -> list[tuple[str, str, str]]:
        return [(name, str(f.values.dtype), f.space.entities) for name, f in piece.fields.items()]

    for form, count in Counter(itertools.chain(*data.gather(forms))).items():
        name, type, place = form
        holders = [piece for piece in data if form in forms(piece)]
        is_in_all = count == data.num_pieces
        having = data if is_in_all else PartitionedDataSet(holders, data.comm)
        found = statistics(having, name)
        # The components share a range, in Python's numbers, which keep large integers whole.
        counts, lows, highs = (np.array(each, object) for each in (found.n, found.min, found.max))
        has_any = counts > 0
        notes = [_range(min(lows[has_any]), max(highs[has_any])) if has_any.any() else "no values"]
        if counts.shape in ((2,), (3,)) and (size := statistics(having, magnitude(having, name))).n:
            notes.append(f"magnitude {_range(size.min, size.max)}")
        if nans := np.sum(found.nans):
            notes.append(f"{nans:,} NaN")
        if ends := [end for each in data.gather(partial(_boundary_ends, name)) for end in each]:
            notes.append(f"and on boundary faces {_range(min(ends), max(ends))}")
        if not is_in_all:
            notes.append(f"in {count:,} of the pieces")
        yield (
            with_units_shown(name, having.schema().units(name)),
            type,
            f"on {place}",
            ", ".join(notes),
        )


def _boundary_ends(name: str, piece: DataSet) -> list[float]:
    from tack.dataset.numerics.ranges import finite_range

    if (field := piece.fields.get(name)) is None or field.sparse_boundary is None:
        return []
    return [
        end
        for end in finite_range(field.sparse_boundary.stored).ravel().tolist()
        if np.isfinite(end)
    ]


def _sets(data: PartitionedDataSet) -> Rows:
    sizes: Counter[tuple[str, str]] = Counter()
    for each in data.gather(lambda p: {(name, s.on): len(s) for name, s in p.sets.items()}):
        sizes.update(each)
    return ((name, f"{size:,} {on}") for (name, on), size in sizes.items())


def _value(value: Any) -> str:
    if isinstance(value, np.ndarray) and (lines := _lines_of_text(value)):
        value = lines
    if isinstance(value, np.ndarray):
        return f"{' × '.join(f'{n:,}' for n in value.shape)} of {value.dtype}"
    text = " ".join(str(", ".join(value) if isinstance(value, list) else value).split())
    return text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}..."


def _lines_of_text(array: Any) -> list[str]:
    """The lines in an array of strings, or of printable characters that zeros may end."""
    if array.dtype.kind in "SU":
        return [
            *map(
                str,
                np.strings.decode(array, errors="replace").flat
                if array.dtype.kind == "S"
                else array.flat,
            )
        ]
    if array.dtype not in (np.int8, np.uint8) or array.ndim not in (1, 2):
        return []
    rows = [row.tobytes().rstrip(b"\0") for row in np.atleast_2d(array)]
    lines = [row.decode(errors="surrogateescape").strip() for row in rows]
    # A list of small numbers is seldom all printable, with a word in it too.
    is_text = all(map(str.isprintable, lines)) and re.search(r"[^\W\d]{3}", " ".join(lines))
    return [*filter(None, lines)] if is_text else []


def _range(low: float, high: float) -> str:
    """With as many digits as tell the ends apart."""
    for digits in range(6, 18):
        if (ends := (_number(low, digits), _number(high, digits)))[0] != ends[1]:
            return " to ".join(ends)
    return _number(low)


def _number(value: float, digits: int = 6) -> str:
    return str(value) if isinstance(value, int) else f"{value + 0.0:.{digits}g}"


def _table(rows: Iterable[tuple[str, ...]]) -> Iterator[str]:
    """A file's control characters are spelled out, so that they cannot drive the terminal."""
    cells = [[text if text.isprintable() else repr(text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ("  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in cells)

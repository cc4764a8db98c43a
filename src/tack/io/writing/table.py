"""`.csv` files: a table of points or cells, for a spreadsheet."""

from __future__ import annotations

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from tack.dataset import PartitionedDataSet
from tack.dataset.filters.table import table_columns

_ROWS_AT_ONCE = 2**14

_NOT_TEXT = re.compile(r"""\A(?![^\W\d]|\Z)|(?<=[;\t\r\n])(?=[ "]*[=+\-@])""")
"""Where a spreadsheet might start a formula, a number or a date: at anything but a word's start.

Some also start a new cell after a semicolon, a tab or a line's end, even within quotes.
"""


def save(path: Path, data: PartitionedDataSet) -> None:
    table = table_columns(data[0] if len(data) == 1 else data)
    columns, headings = table.columns, table.headings
    # Excel reads a file as UTF-8 only if it has a byte order mark, which other programs trip over.
    is_plain = all(name.isascii() for name in [*headings, *(piece.name for piece in data)])
    encoding = "ascii" if is_plain else "utf-8-sig"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, headings))
        for start in range(0, max(map(len, columns.values())), _ROWS_AT_ONCE):
            chunk = [_cells(column[start : start + _ROWS_AT_ONCE]) for column in columns.values()]
            writer.writerows(zip(*chunk, strict=True))


def as_text(name: str) -> str:
    """A name that a spreadsheet takes for text, as it does whatever follows an apostrophe."""
    return _NOT_TEXT.sub("'", name)


def _cells(column: npt.NDArray[Any]) -> Any:
    """Floats have the fewest digits that give them back in their own type, and NaN is empty."""
    if column.dtype == object:
        return [*map(as_text, column)]
    if column.dtype.kind != "f":
        return (column + 0).tolist()
    return np.where(np.isnan(column), "", column.astype(str)).tolist()

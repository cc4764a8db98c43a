"""The files that a path, a pattern or a list names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tack.io.errors import MissingFileError
from tack.paths import user_path

_SIGN = r"(?:(?<![^_=/\\])-)?"
"""A hyphen after a letter or a digit only separates words."""

_DECIMAL = re.compile(rf"({_SIGN}\d+(?:\.\d+)?(?:[eE][-+]\d+)?)")
_WHOLE = re.compile(r"(\d+)")
_FRACTION = re.compile(r"(?<=\d)\.(\d+)")


def paths_in(source: Any) -> list[Path]:
    if isinstance(source, str | os.PathLike):
        return _matches(user_path(source))
    paths = [*source] if hasattr(source, "__iter__") else [source]
    for each in paths:
        if not isinstance(each, str | os.PathLike):
            raise TypeError(
                f"open takes a path, a pattern or a list of paths, not {type(each).__name__}: "
                "for datasets, use td.Series(datasets, times)"
            )
    if not paths:
        raise ValueError("the list of files is empty")
    return [*map(user_path, paths)]


def _matches(pattern: Path) -> list[Path]:
    """A file or a folder that exists is itself, whatever characters its name has."""
    if os.path.lexists(pattern) or not re.search(r"[*?[]", str(pattern)):
        return [pattern]
    folder = next(filter(os.path.isdir, pattern.parents), Path())
    rest = str(pattern.relative_to(folder))
    # Unlike Path.glob, this passes over hidden files, such as drafts and "._" copies.
    found = glob.glob(rest, root_dir=folder, recursive=True)  # noqa: PTH207
    if not found:
        raise MissingFileError(f"cannot read {pattern}: no file has or matches that name")
    return [folder / name for name in in_natural_order(found)]


def in_natural_order(names: Sequence[str]) -> list[str]:
    """Names in the order of the numbers in them."""
    number = _WHOLE if _are_counters(names) else _DECIMAL

    def key(name: str) -> tuple[list[Any], str]:
        words = number.split(name)
        return [float(x) if k % 2 else x for k, x in enumerate(words)], name

    # Without its suffix, `out` comes before `out_1`.
    stems = {name: re.sub(r"\.[A-Za-z]\w*$", "", name) for name in names}
    return sorted(names, key=lambda name: (key(stems[name]), name))


def _are_counters(names: Sequence[str]) -> bool:
    """Whether a point between digits separates two counters, as in 1.9 and 1.10.

    Decimals are written with a fixed number of places, or else with no zero at their end. Counters
    are written with no zero at their start, or else sort alike either way.
    """
    by_place: dict[int, set[str]] = {}
    for name in names:
        for place, digits in enumerate(_FRACTION.findall(name)):
            by_place.setdefault(place, set()).add(digits)
    return any(
        len({*map(len, fractions)}) > 1
        and any(len(x) > 1 and x.endswith("0") for x in fractions)
        and not any(len(x) > 1 and x.startswith("0") for x in fractions)
        for fractions in by_place.values()
    )

"""Fonts: the one that comes with matplotlib, and for a letter that it lacks, one that has it."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tack.extras import require
from tack.notices import warn

_STYLES = ("bold", "italic", "oblique", "light", "thin", "black", "medium", "mono", "serif")


@functools.lru_cache(maxsize=64)
def font(em: int, path: str | None = None) -> Any:
    """Pillow's font of a size. The default has Greek and mathematical signs."""
    return require("PIL.ImageFont", "vis").truetype(path or _default_path(), em)


def runs(text: str) -> list[tuple[str, str | None]]:
    """The text in parts, each with the path of a font for it, or None for the default."""
    if text.isascii():
        return [(text, None)]
    return [("".join(letters), path) for path, letters in itertools.groupby(text, _path_for)]


def width_of(text: str, em: int) -> float:
    return float(sum(font(em, path).getlength(part) for part, path in runs(text)))


def warn_of_missing(text: str) -> None:
    letters = dict.fromkeys("" if text.isascii() else text)
    if missing := [each for each in letters if not _has(_path_for(each) or _default_path(), each)]:
        warn(
            f"no font on this machine has {''.join(missing[:10])!r}: install one, such as Noto Sans"
        )


def _bundled() -> Path:
    return Path(require("matplotlib", "vis").get_data_path(), "fonts", "ttf")


def _default_path() -> str:
    return str(_bundled() / "DejaVuSans.ttf")


@functools.lru_cache(maxsize=4096)
def _path_for(letter: str) -> str | None:
    if letter.isascii() or _has(_default_path(), letter):
        return None
    return next((path for path in _other_paths() if _has(path, letter)), None)


def _other_paths() -> Iterator[str]:
    yield str(_bundled() / "STIXGeneral.ttf")
    yield from _system_paths()


@functools.cache
def _system_paths() -> list[str]:
    """The machine's fonts, with the plain ones first. A last resort has only boxes."""
    paths = require("matplotlib.font_manager", "vis").findSystemFonts()
    paths = [path for path in paths if "lastresort" not in path.lower()]
    return sorted(paths, key=lambda p: (sum(each in Path(p).stem.lower() for each in _STYLES), p))


@functools.lru_cache(maxsize=4096)
def _has(path: str, letter: str) -> bool:
    """A font that cannot be read or scaled, as one of coloured pictures, has no letter."""
    with contextlib.suppress(OSError, RuntimeError):
        face = require("matplotlib.ft2font", "vis").FT2Font(path)
        return bool(face.scalable and face.get_char_index(ord(letter)))
    return False

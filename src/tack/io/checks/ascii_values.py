"""Checking values that are stored as text.

VTK's readers take whatever number a word starts with, so Fortran's `1.0-100` is two values to them,
and they wrap an integer that its type does not hold. Here values are only recognized and counted.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable

import numpy as np

from tack import notices
from tack.io.errors import BadFileError

_MAX_VALUES = 4_000_000_000
"""A regular expression can be repeated little more often than this."""

# Every possessive group of the readers ends in `|(?!)`: without it, Python before 3.11.5 goes on
# from the middle of a repeat that failed.
FLOAT = rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++|(?!))?+|(?i:nan|inf(?:inity|(?!))?+))"
_SPELLINGS = {
    "float": (FLOAT, "a number such as 1.5e-3"),
    "signed": (rb"[-+]?+\d++", "a whole number"),
    "unsigned": (rb"\+?+\d++", "a whole number from 0"),
    "byte": (rb"\+?+0*(?:1?\d?\d|2[0-4]\d|25[0-5])", "a whole number from 0 to 255"),
    "any": (rb"\S++", "a word"),
}
_MARKS = {"float": b"+-.eE", "signed": b"-", "unsigned": b""}
"""The characters besides digits that ordinary values of each kind have."""

_CHUNK = 1 << 17


def skip_values(
    content: mmap.mmap, start: int, stop: int, count: int | None, kind: str, owner: str
) -> int:
    """Check `count` values, or with None all before `stop`, and give where they end.

    `kind` is a key of `_SPELLINGS`, and `owner` is what messages call the values.
    """
    spelling, description = _SPELLINGS[kind]
    if count and count > _MAX_VALUES:
        raise BadFileError(
            f"{owner} has {count:,} values as text, and the limit is {_MAX_VALUES:,}"
        )
    start, skipped = _skip_plain_values(content, start, stop, count, kind)
    value = rb"(?:\s*+%b(?!\S)|(?!))" % spelling
    repeats = rb"*+\s*+\Z" if count is None else rb"{%d}+" % (count - skipped)
    if run := re.compile(value + repeats).match(content, start, stop):
        return run.end()
    fault = re.compile(value + rb"*+\s*+(\S{1,40})").match(content, start, stop)
    if not fault or (count and fault.end() == len(content)):
        raise BadFileError(f"it is cut short: {owner} has fewer than its {count:,} values")
    values = f"{count:,} values" if count else "values"
    raise BadFileError(
        f"it has {fault[1].decode(errors='replace')!r} on line {line_at(content, fault.end()):,}, "
        f"among the {values} of {owner}, where it should have {description}"
    )


def _skip_plain_values(
    content: mmap.mmap, start: int, stop: int, count: int | None, kind: str
) -> tuple[int, int]:
    """Pass over whole chunks, far faster than a pattern can, until one has anything unusual.

    Gives where that is, and how many values came before.
    """
    skipped = 0
    while kind in _MARKS and start + _CHUNK < stop and (count is None or count - skipped > 1000):
        chunk = b" " + content[start : start + _CHUNK].rstrip(b"0123456789+-.eE")
        is_space = np.frombuffer(chunk, np.uint8) <= ord(" ")
        values = int(np.count_nonzero(is_space[:-1] > is_space[1:]))
        most = _MAX_VALUES if count is None else count - skipped - 1
        if not (0 < values <= most and _is_plain(chunk, kind)):
            break
        start, skipped = start + len(chunk) - 1, skipped + values
    return start, skipped


def _is_plain(chunk: bytes, kind: str) -> bool:
    """Whether no word has a stray character, two points, or a sign but first or in its exponent."""
    if not (marks := chunk.translate(None, b"0123456789 \t\r\n")):
        return True
    if marks.translate(None, _MARKS[kind]) or b".." in chunk.translate(None, b"0123456789"):
        return False
    codes = np.frombuffer(chunk, np.uint8)
    before = codes[np.flatnonzero((codes == ord("-")) | (codes == ord("+"))) - 1]
    return not before.tobytes().translate(None, b" \t\r\neE")


def check_last_number(
    content: mmap.mmap, start: int, owner: str, warn: Callable[[str], None] = notices.warn
) -> None:
    """Warn of a last number with no line break after it, which may have lost digits.

    If it is shorter than those before it, that is an error.
    """
    if not (numbers := content[max(start, len(content) - 256) :].split()):
        return
    doubt = (
        f"the last number of {owner}, {numbers[-1].decode(errors='replace')}, has no "
        "line break after it, so it may be cut short. If it is whole, add one"
    )
    whole = numbers[start < len(content) - 256 : -1]
    if len(numbers[-1]) < min(map(len, whole), default=0):
        raise BadFileError(doubt)
    warn(doubt)


def line_at(content: mmap.mmap, offset: int) -> int:
    return content[:offset].count(b"\n") + 1

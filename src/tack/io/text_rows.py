"""Numbers in text, whose lines may be rows of unequal lengths."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tack.interop.host.ragged import HostArray, offsets_of, runs
from tack.io.checks.ascii_values import FLOAT
from tack.io.errors import BadFileError

_END = -987654321
"""Parsed after the text. Some versions of NumPy stop at a bad word, and do not raise."""


class Rows(NamedTuple):
    """The numbers on the lines that have any.

    Attributes:
        starts, sizes: Where each row is among the `numbers`, and how many it has.
        owner: What messages call the rows.
    """

    numbers: HostArray
    starts: HostArray
    sizes: HostArray
    owner: str

    @staticmethod
    def of(text: bytes, owner: str) -> Rows:
        sizes = (counts := word_counts(text))[counts > 0]
        offsets = offsets_of(sizes)
        return Rows(numbers_in(text, offsets[-1], owner), offsets[:-1], sizes, owner)

    def split(self, count: int, owner: str) -> tuple[Rows, Rows]:
        """The first rows, under a new name, and the rest."""
        if not 0 <= count <= len(self.sizes):
            raise BadFileError(f"it is cut short: it has {len(self.sizes):,} of {count:,} {owner}")
        first = Rows(self.numbers, self.starts[:count], self.sizes[:count], owner)
        return first, self._replace(starts=self.starts[count:], sizes=self.sizes[count:])

    def exactly(self, count: int, owner: str) -> Rows:
        if len(self.sizes) > count:
            raise BadFileError(f"it declares {count:,} {owner}, and has {len(self.sizes):,}")
        return self.split(count, owner)[0]

    def columns(self, first: int, count: int) -> HostArray:
        self._check_sizes(first + count)
        return self.numbers[self.starts[:, None] + np.arange(first, first + count)]

    def integers(self, first: int, count: int) -> HostArray:
        return whole(self.columns(first, count), self.owner)

    def lists(self, first: int, sizes: HostArray) -> HostArray:
        """So many whole numbers from each row, one row after another."""
        self._check_sizes(first + sizes)
        return whole(self.numbers[runs(self.starts + first, sizes)], self.owner)

    def _check_sizes(self, needed: HostArray | int) -> None:
        if len(short := np.flatnonzero(self.sizes < needed)):
            raise BadFileError(
                f"it is cut short or damaged: row {short[0] + 1:,} of its {self.owner} "
                f"has only {self.sizes[short[0]]} values"
            )


def word_counts(text: bytes) -> HostArray:
    """The number of words on each line."""
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    is_space = codes <= ord(" ")
    gaps = np.flatnonzero(is_space[:-1] > is_space[1:])
    return np.diff(np.searchsorted(gaps, np.flatnonzero(codes == ord("\n"))))


def parse_numbers(text: bytes, dtype: type[int] | type[float], owner: str) -> HostArray:
    """All the numbers in a text, as i64 or f64. `owner` is what a message calls them."""
    with suppress(ValueError, DeprecationWarning):
        numbers = np.fromstring(b"%b %d" % (text, _END), dtype, sep=" ")
        if len(numbers) and numbers[-1] == _END:
            return numbers[:-1]
    spelling = FLOAT if dtype is float else rb"[-+]?+\d++"
    fault = re.match(rb"(?:\s*+%b(?!\S)|(?!))*+\s*+(\S{0,40})" % spelling, text)
    word = fault[1].decode(errors="replace") if fault else ""
    expected = "a number such as 1.5e-3" if dtype is float else "a whole number"
    raise BadFileError(f"{owner} has {word!r} where it should have {expected}")


def numbers_in(text: bytes, count: int, owner: str) -> HostArray:
    """Exactly `count` numbers: integers if all are spelled so, which is several times faster."""
    has_floats = text.translate(None, b"0123456789+- \t\r\n")
    numbers = parse_numbers(text, float if has_floats else int, f"the list of {owner}")
    if (held := len(numbers)) != count:
        fault = "it is cut short: it" if held < count else "it"
        raise BadFileError(f"{fault} has {held:,} values for its {owner}, which need {count:,}")
    return numbers


def whole(numbers: HostArray, owner: str) -> HostArray:
    with np.errstate(invalid="ignore"):
        integers = numbers.astype(np.int64, copy=False)
    if numbers.dtype.kind == "f" and len(wrong := numbers[integers != numbers]):
        raise BadFileError(f"it has {wrong[0]:g} among its {owner}, and needs a whole number")
    return integers

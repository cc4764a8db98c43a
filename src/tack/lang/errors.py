"""The errors that are Tack's own, and the source positions that they point to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

IN_ORDER = (
    "If this loop steps through time, or must run in order, write `for ... in tack.serial(...)`"
)
"""The advice for whatever a parallel loop cannot do."""


class Position(NamedTuple):
    """A span of one line of a user's source. Columns count UTF-8 bytes from 0, as `ast` does."""

    file: str
    function: str
    line: int
    column: int
    end_column: int
    text: str

    @property
    def span(self) -> str:
        """The text that the position covers."""
        return self.text.encode()[self.column : self.end_column].decode(errors="replace")

    def quote(self) -> str:
        """The place in the style of a traceback, with carets under the span."""
        before = self.text.encode()[: self.column].decode(errors="replace").lstrip()
        return (
            f'  File "{self.file}", line {self.line}, in {self.function}\n'
            f"    {self.text.strip()}\n"
            f"    {' ' * len(before)}{'^' * max(len(self.span), 1)}"
        )


class CompileError(Exception):
    """A kernel was refused.

    Attributes:
        message: What is wrong, and what to write instead.
        positions: The chain of inlined calls from the kernel inward, ending at the fault.
    """

    def __init__(self, message: str, positions: Sequence[Position] = ()) -> None:
        super().__init__(message, tuple(positions))
        self.message = message
        self.positions = tuple(positions)

    def __str__(self) -> str:
        return "\n".join([self.message, *(position.quote() for position in self.positions)])


class UnsupportedError(RuntimeError):
    """A device lacks a feature that was asked of it, such as f64. The message names both."""

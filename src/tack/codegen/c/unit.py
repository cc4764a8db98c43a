"""The translation unit that is being written: its helpers, its names and its lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tack.codegen.c.dialect import Dialect
from tack.codegen.c.names import Names, comment
from tack.compiler.ir.opcodes import OPCODES
from tack.lang.errors import Position

_OWN_NAMES = tuple(
    f"tack_{name}"
    for name in ("args", "at", "offsets", "state", "reports", "failed", "thread", "k", "tile", "n")
)
"""The emitter's own variables, named so as to leave the plain words to users."""

ARGS, ADDRESSES, OFFSETS, STATE, REPORTS, FAILED, THREAD, K, TILE, TURN = _OWN_NAMES


class Unit:
    """One source file.

    Attributes:
        definitions: Helpers and tables by name, each after those that it uses.
    """

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        spelled = (dialect.thread_id, dialect.group_id, dialect.barrier, *dialect.atomics.values())
        functions = [name for name, opcode in OPCODES.items() if opcode.kinds == "f"]
        functions += ["fabs", "rint", "tgamma"]
        functions += [name + dialect.f32_suffix for name in functions]
        functions += [re.split(r"\W", text)[0] for text in spelled]
        self.reserved = [*_OWN_NAMES, "Arguments", "Offsets", *dialect.keywords, *functions]
        self.names = Names(self.reserved)
        self.definitions: dict[str, str] = {}
        self.lines: list[str] = []
        self._depth = 0
        self._quoted: tuple[str, int] | None = None

    def line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    def insert(self, place: int, text: str) -> None:
        """Add a line before an earlier one of the same depth."""
        self.lines.insert(place, "    " * self._depth + text)

    def quote(self, position: Position | None) -> None:
        """Show the line of Python that what follows came from."""
        if position and (position.file, position.line) != self._quoted:
            self._quoted = position.file, position.line
            self.line(comment(f"{position.line}: {position.text.strip()}"))

    @contextmanager
    def braces(self, head: str, tail: str = "") -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line(f"}}{tail}")

    def helper(self, result: object, name: str, parameters: str, *body: str) -> str:
        """Define a function, and give its name."""
        head = f"{self.dialect.function} {result} {name}({parameters}) {{"
        lines = [head, *(f"    {line}" for line in body), "}"]
        self.definitions.setdefault(
            name, "\n".join(lines) if len(body) > 1 else f"{head} {body[0]} }}"
        )
        return name

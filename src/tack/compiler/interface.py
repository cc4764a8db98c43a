"""What the host must know to call a compiled kernel. It is plain data, fit for the disk cache."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

from tack.compiler.formulas import Assumption, Temporary

ResultLayout: TypeAlias = Any
"""How a run of scalars is grouped: a type's name for one scalar, or a list of layouts for a tuple.

A dictionary has the `items` of a record, and the number of its `class` among a kernel's
dependencies. With no class it is a complex number.
"""


class Fragment(NamedTuple):
    """A piece of a message: `text` itself, or with a `type` a value that `text` formats."""

    text: str
    type: str | None = None


class Message(NamedTuple):
    """What a `Report` statement stands for: a line to print, an error, or a launch to redo.

    An error of the kind "launch" is found on the host, before any iteration runs.
    """

    kind: Literal["print", "index", "value", "launch", "race", "retry"]
    fragments: list[Fragment]


class Tag:
    """Which access touched a scalar, as fields of an i64. Its lowest bit is set for an atomic."""

    PER_SCALAR = 3
    SITE, BARRIERS, ITERATION = 1, 13, 30
    MOST_SITES, MOST_BARRIERS = 2**12 - 1, 2**17 - 1


class Interface(NamedTuple):
    """How to read what a launch sends back.

    Attributes:
        result: The layout of the returned value, or None if there is none.
        messages: By the number that `Report` statements carry.
        written: The slots of the arrays that the kernel writes.
        slots: The length of the flat list, with each temporary's address and size at its end.
        watched: The slots of the arrays whose shadows, with their sizes in bytes, follow that list.
        sites: For each access that is watched for races, what it does and where.
        derived: The names of the cached properties that the kernel reads and the specs lack.
        assumptions: What must hold for this code to suit a call.
    """

    result: ResultLayout
    messages: list[Message]
    written: list[int]
    slots: int
    watched: list[int]
    sites: list[tuple[str, str]]
    derived: list[str]
    assumptions: list[Assumption]
    temporaries: list[Temporary]

    @classmethod
    def from_json(cls, data: Any) -> Interface:
        result, listed, *rest, assumed, temporary = data
        messages = [Message(kind, [Fragment(*f) for f in parts]) for kind, parts in listed]
        last: Any = [Assumption(*x) for x in assumed], [Temporary(*x) for x in temporary]
        return cls(result, messages, *rest, *last)

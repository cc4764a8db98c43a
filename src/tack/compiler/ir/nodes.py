"""The nodes of the IR.

Every statement has `operands` that it reads and `results` that it defines, each value once. A
construct also has `bodies`, and each body ends in a jump. A value is visible from its definition
to the end of its body, so what a body computes gets out only as the operands of an `Exit`, which
become the construct's results. `break`, `continue`, `return` and the end of an `if` are all that.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from tack.lang.errors import Position
from tack.lang.types import ScalarType

_serials = itertools.count()


class Value:
    """A typed scalar. `name` is only a hint for people, and `serial` orders values by age."""

    __slots__ = ("name", "serial", "type")

    def __init__(self, type: ScalarType, name: str = "") -> None:
        self.type = type
        self.name = name
        self.serial = next(_serials)


class Const(Value):
    """A number that its type holds exactly. It is visible everywhere."""

    __slots__ = ("value",)

    def __init__(self, type: ScalarType, value: int | float) -> None:
        super().__init__(type)
        self.value = value


class Param(Value):
    """The number at `slot` in a call's flat list of arguments."""

    __slots__ = ("slot",)

    def __init__(self, type: ScalarType, name: str, slot: int) -> None:
        super().__init__(type, name)
        self.slot = slot


class Space(enum.Enum):
    """Where a buffer lives."""

    ARGUMENT = "argument"
    SCRATCH = "scratch"
    SHARED = "shared"
    TABLE = "table"


@dataclass(eq=False)
class Buffer:
    """A run of scalars in memory, addressed by i64 offsets that count scalars.

    Attributes:
        slot: For an argument, where its address is in the flat list. Its size in bytes is next.
        size: The number of scalars of anything but an argument.
        small: Whether every valid offset fits in an i32.
        contents: A table's constant values.
        grain: If its scalars are not aligned, the bytes that its offsets count instead.
            `passes.unaligned` then splits each access into pieces of that size.
        records: The same for the fields of one structured array, which never overlap.
        is_temporary: Whether the runtime allocates it for the call, so that it overlaps nothing.
    """

    name: str
    type: ScalarType
    space: Space
    slot: int = -1
    size: int = 0
    small: bool = True
    contents: tuple[int | float, ...] = ()
    grain: int = 0
    records: object = None
    is_temporary: bool = False

    @property
    def pieces(self) -> int:
        """How many offsets one scalar takes."""
        return self.type.itemsize // self.grain if self.grain else 1

    @property
    def nbytes(self) -> int:
        return self.size * self.type.itemsize


@dataclass(eq=False)
class Accumulator:
    """One scalar reduction over iterations or threads: `add`, `min` or `max`.

    With `tiebreakers` it reduces tuples, which it orders item by item. NaN comes last.
    """

    opcode: str
    type: ScalarType
    tiebreakers: list[Accumulator] = field(default_factory=list)

    @property
    def parts(self) -> list[Accumulator]:
        return [self, *self.tiebreakers]

    @property
    def is_float_sum(self) -> bool:
        return self.opcode == "add" and self.type.is_float


@dataclass(eq=False, kw_only=True)
class Statement:
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    position: Position | None = None


Body: TypeAlias = list[Statement]


@dataclass(eq=False)
class Op(Statement):
    """A pure operation with one result. `tack.compiler.ir.opcodes` lists them."""

    opcode: str


@dataclass(eq=False)
class Index(Statement):
    """Gives the position that an index has within an extent, or ends the launch with an error.

    Its third operand is the index as it was written. `compiler.safety` replaces these statements
    before any pass runs.

    Attributes:
        calls: The chain of inlined calls that led here, for that error.
        wraps: Whether a negative index counts from the end.
    """

    calls: tuple[Position, ...]
    wraps: bool


@dataclass(eq=False)
class Access(Statement):
    """Touches `buffer`, at the offset that is the first operand.

    Attributes:
        indices: Those that the offset is made of. They hold only until the first pass has run.
    """

    buffer: Buffer
    indices: tuple[Value, ...] = field(default=(), kw_only=True)


@dataclass(eq=False)
class Load(Access):
    """Reads one consecutive scalar for each result."""


@dataclass(eq=False)
class Prefetch(Load):
    """A load with no results, which tells a CPU that its offset will soon be read."""


@dataclass(eq=False)
class Store(Access):
    """Writes the operands after the offset to consecutive scalars."""


@dataclass(eq=False)
class Atomic(Access):
    """Updates one scalar indivisibly, with relaxed order. The result is the old value.

    Attributes:
        is_update: Whether it stands for `a[k] += e` or the like, which no other process may share.
    """

    opcode: str
    is_update: bool = field(default=False, kw_only=True)


@dataclass(eq=False)
class Clear(Statement):
    """Fills scratch with zeros, or shared memory at the start of its group."""

    buffer: Buffer


@dataclass(eq=False)
class Reduce(Statement):
    """Contributes its operands to an accumulator, one for each of its parts."""

    accumulator: Accumulator


@dataclass(eq=False)
class Report(Statement):
    """Sends its operands to the host, which formats them with message number `message`.

    A fatal report also tells the launch to stop as soon as it can, and an `Abort` follows it.
    """

    message: int
    fatal: bool = False


@dataclass(eq=False)
class Barrier(Statement):
    """Waits for the whole workgroup. Each result is an operand reduced over it by `opcode`.

    Attributes:
        calls: The chain of inlined calls that led here, for the error if only some threads could.
    """

    calls: tuple[Position, ...]
    opcode: str = ""


SUBGROUP_SIZE = 32
"""The consecutive threads of a group that form a subgroup: a warp, or half of a wide wavefront."""


@dataclass(eq=False)
class Subgroup(Barrier):
    """The whole group reaches it, but a thread waits only for its own subgroup.

    "shuffle" gives the first operand as the lane that the second names has it. "ballot" gives a bit
    for each lane's operand. With no opcode, it orders the subgroup's accesses as a barrier does.
    """


@dataclass(eq=False)
class Output(Statement):
    """Gives its operands to the function's caller."""


@dataclass(eq=False)
class Step(Statement):
    """Has a device run the function with this number. Only `passes.steps` makes these."""

    number: int


@dataclass(eq=False)
class Construct(Statement):
    """A statement that holds others. `arguments` are defined at the top of its body."""

    bodies: list[Body] = field(default_factory=list)
    arguments: list[Value] = field(default_factory=list)

    @property
    def exit_values(self) -> list[Value]:
        """The results that an `Exit` supplies, which the totals of reductions are not."""
        return [] if isinstance(self, Parallel | Threads) else self.results


@dataclass(eq=False)
class If(Construct):
    """Runs the first body if its operand is true, and else the second.

    Attributes:
        is_check: Whether its second body almost never runs.
    """

    is_check: bool = False


@dataclass(eq=False)
class Block(Construct):
    """Runs its body once. It is there to be left early."""


@dataclass(eq=False)
class Loop(Construct):
    """Runs its body with the operands as its arguments, and again after each `Repeat`.

    Attributes:
        trips: The most times that the body can run, where that is a constant.
        is_counted: Whether its first statement tests that an argument, which counts up by one
            from 0, is under a bound from outside.
    """

    trips: int | None = None
    is_counted: bool = False


@dataclass(eq=False)
class Parallel(Construct):
    """Runs its body for every index under its operands, in any order. An `Exit` ends one run.

    Its arguments are the indices, from 0, and its results are the accumulators' totals. With a
    `group_size` they are the group and the thread in it, or only the group if `Threads` hold those.
    If it `is_serial`, one iteration or group ends before the next starts. It may stand anywhere but
    in another one.
    """

    accumulators: list[Accumulator] = field(default_factory=list)
    group_size: int = 0
    is_serial: bool = False


@dataclass(eq=False)
class Threads(Construct):
    """Like `Parallel`, over the threads of one group, each with scratch that outlasts this."""

    size: int = 1
    accumulators: list[Accumulator] = field(default_factory=list)


@dataclass(eq=False)
class Function(Construct):
    """A kernel, or a pure function of scalars. Its arguments are `Param`s.

    Attributes:
        extents: Those of its arguments that are arrays' extents.
        divisions: For the result of each integer `//` and `%`, the operator and its operands. They
            hold only until the first pass has run.
    """

    name: str = ""
    extents: set[Value] = field(default_factory=set)
    divisions: dict[Value, tuple[str, Value, Value]] = field(default_factory=dict)

    @property
    def parallel_loops(self) -> list[Parallel]:
        return [s for s in serial_statements(self.bodies[0]) if isinstance(s, Parallel)]


@dataclass(eq=False)
class Jump(Statement):
    """The last statement of a body."""

    target: Construct


@dataclass(eq=False)
class Exit(Jump):
    """Leaves an enclosing construct, whose results become the operands."""


@dataclass(eq=False)
class Repeat(Jump):
    """Ends a loop's own body, and starts it again with the operands as its arguments."""


@dataclass(eq=False)
class Abort(Jump):
    """Gives up its target, the function. Other iterations may or may not run to their end.

    Attributes:
        declines: Whether nothing has been done yet, and other code is to take the launch.
    """

    declines: bool = False


@dataclass(eq=False)
class Unreachable(Jump):
    """Follows its target, a construct that is only ever left for somewhere further out."""


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    """The statements and all that they hold, in program order."""
    pending = [iter(statements)]
    while pending:
        for statement in pending[-1]:
            yield statement
            if type(statement) is not Op and isinstance(statement, Construct):
                pending.append(itertools.chain(*statement.bodies))
                break
        else:
            pending.pop()


def serial_statements(statements: Iterable[Statement]) -> Iterator[Statement]:
    """The same, but for what parallel loops hold."""
    for statement in statements:
        yield statement
        if isinstance(statement, Construct) and not isinstance(statement, Parallel):
            yield from serial_statements(itertools.chain(*statement.bodies))


def substitute(statements: Iterable[Statement], replacements: Mapping[Value, Value]) -> None:
    """Make the statements, and all that they hold, read other values."""
    for statement in walk(statements):
        statement.operands = [replacements.get(x, x) for x in statement.operands]
        if isinstance(statement, Access):
            statement.indices = tuple(replacements.get(x, x) for x in statement.indices)

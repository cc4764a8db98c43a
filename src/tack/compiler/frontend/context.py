"""The evaluator's state, and the dispatch from a syntax node to its handler."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

from tack.compiler import ir
from tack.compiler.dependencies import Dependencies, Variable
from tack.compiler.formulas import Assumption, Formula
from tack.compiler.frontend.values import UNASSIGNED, Refusal, Unusable
from tack.compiler.interface import Message
from tack.compiler.signature import Defaults, Options
from tack.lang.errors import CompileError, Position
from tack.lang.types import i64

if TYPE_CHECKING:
    from tack.compiler.frontend.joins import Join
    from tack.compiler.frontend.syntax import Definition

MAX_STEPS = 300_000
"""The most syntax nodes visited plus statements emitted, after inlining and unrolling."""

MAX_NESTING = 1000
"""How deeply expressions, statements and inlined calls may nest, all counted together."""

H = TypeVar("H", bound=Callable[..., Any])
T = TypeVar("T")

HANDLERS: dict[type[ast.AST], Callable[..., Any]] = {}
BUILTINS: dict[object, Callable[..., Any]] = {}


def handles(*kinds: type[ast.AST]) -> Callable[[H], H]:
    """Register `handler(cx, node)` for these kinds of syntax. No other kind is accepted."""
    return _registrar(HANDLERS, kinds)


def implements(*functions: object) -> Callable[[H], H]:
    """Register `handler(cx, *args, **kwargs)` as what these functions mean in a kernel."""
    return _registrar(BUILTINS, functions)


def _registrar(table: dict[Any, Callable[..., Any]], keys: Iterable[object]) -> Callable[[H], H]:
    def register(handler: H) -> H:
        table.update(dict.fromkeys(keys, handler))
        return handler

    return register


@dataclass
class LoopScope:
    """Where `break` and `continue` lead. A parallel loop has no `breaks`."""

    breaks: Join | None
    continues: Join


@dataclass
class Frame:
    """One activation of the kernel, or of an inlined function.

    Attributes:
        call_site: Where it was called from, which the kernel's own frame was not.
        opaque: Whether it is library code, whose statements take the position of the user's call.
        is_users: Whether it is a user's code, or a part of the language that a user's code calls.
        shared: The locals that all iterations of its parallel loop see, and so may not assign.
    """

    function: FunctionType
    definition: Definition
    names: dict[str, Any]
    call_site: Position | None = None
    opaque: bool = False
    is_users: bool = False
    returns: Join | None = None
    loops: list[LoopScope] = field(default_factory=list)
    shared: frozenset[str] = frozenset()


@dataclass
class Workgroup:
    """What a parallel loop has asked of its workgroup. If nothing, it is not cut into groups."""

    number: ir.Value = field(default_factory=lambda: ir.Value(i64, "group"))
    thread: ir.Value = field(default_factory=lambda: ir.Value(i64, "thread"))
    buffers: list[ir.Buffer] = field(default_factory=list)
    is_used: bool = False


class Context:
    """All that the translation of one kernel knows so far. Handlers take it as `cx`.

    Attributes:
        in_iteration: Whether the evaluator is inside a parallel loop.
        state: What `iteration_state` has given this parallel loop, and how that starts.
        declared: The kinds of memory that the kernel has declared. Most have none to look for.
        example: The flat list of the call that is being compiled, for `sizes` to look at.
        assumptions: What the code assumes of a call, by the text of each formula.
        temporaries: The arrays that the runtime is to allocate, each with its size.
        outside: The numbers that come from outside names alone, which act as literals.
        prologue: The statements that compute those, before anything else.
        reachable: False once the current body has ended in a jump.
        probing: Whether this is a throw-away pass over a loop, made only to learn types.
        has_users_code: Whether any code has asked for the user's default types.
        has_choices: Whether a name may hold one of several arrays, which `split` deals with.
        factors: The two operands of each float product, for a sum that may fuse it.
        members_read: The attributes that were read, each after its dictionary's identity.
        parameters: What the kernel's parameters held when it was entered.
        shapes: The shapes of the arrays among the arguments.
        derived_member: Gives the value of a class's cached property that its instance lacks.
        variable: Gives the value of a name outside the kernel.
    """

    derived_member: Callable[[type, str], Any]
    variable: Callable[[Variable], Any]
    split: Callable[[ast.stmt], bool]

    def __init__(
        self,
        name: str,
        options: Options,
        defaults: tuple[Defaults, Defaults],
        dependencies: Dependencies,
    ) -> None:
        """`defaults` are the library's, and then the user's."""
        self.function = ir.Function(name=name, bodies=[[]])
        self.builder = ir.Builder(self.function.bodies[0])
        self.options = options
        self._defaults, self.users_defaults = defaults, defaults[1]
        self.dependencies = dependencies
        self.frames: list[Frame] = []
        self.in_iteration = False
        self.state: tuple[Any, ...] = ()
        self.declared: set[ir.Space] = set()
        self.example: list[Any] = []
        self.assumptions: dict[str, Assumption] = {}
        self.temporaries: list[tuple[ir.Buffer, Formula]] = []
        self.outside: set[ir.Value] = set()
        self.prologue: ir.Body = []
        self.group = Workgroup()
        self.reachable = True
        self.probing = self.has_users_code = self.has_choices = False
        self.factors: dict[object, tuple[ir.Value, ir.Value]] = {}
        self.messages: list[Message] = []
        self.written: list[int] = []
        self.members_read: set[tuple[int, str]] = set()
        self.parameters: dict[str, Any] = {}
        self.shapes: list[tuple[ir.Value, ...]] = []
        self._journal: list[list[Any]] = []
        self._visited = 0
        self._nesting = 0

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def is_users(self) -> bool:
        return self.frames[-1].is_users if self.frames else self.options.is_users

    @property
    def defaults(self) -> Defaults:
        self.has_users_code |= self.is_users
        return self._defaults[self.is_users]

    def evaluate(self, node: ast.AST, handler: Callable[..., Any] | None = None) -> Any:
        """Run a node's handler, or another, with everything it emits or refuses located there."""
        builder, frame = self.builder, self.frames[-1]
        self._visited += 1
        if type(node) is ast.Name and not handler:
            # Half of all nodes read a local, which emits nothing.
            value = frame.names.get(node.id, UNASSIGNED)
            if not isinstance(value, Unusable):
                return value
        outer = builder.position
        if not frame.opaque:
            builder.position = frame.definition.position(node)
        self._nesting += 1
        try:
            if self._visited + builder.emitted > MAX_STEPS or self._nesting > MAX_NESTING:
                self.check_size()
            return (handler or HANDLERS[type(node)])(self, node)
        except Refusal as refusal:
            raise self.error(str(refusal)) from None
        finally:
            self._nesting -= 1
            builder.position = outer

    def execute(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            if not self.reachable:
                break
            if not (self.has_choices and self.split(statement)):
                self.evaluate(statement)

    def check_size(self) -> None:
        if self._visited + self.builder.emitted > MAX_STEPS:
            raise Refusal(
                f"the kernel is too large: inlining and unrolling passed {MAX_STEPS:,} steps. "
                "Loop over a range instead of repeating calls, or split the kernel"
            )
        if self._nesting > MAX_NESTING:
            raise Refusal(f"this nests over {MAX_NESTING} deep: name some parts of it")

    @property
    def is_checked(self) -> bool:
        """Whether what would raise in Python is tested for here."""
        return self.options.checked and (
            self.options.is_users or any(frame.is_users for frame in self.frames)
        )

    def error(self, message: str) -> CompileError:
        sites = [frame.call_site for frame in self.frames if not frame.opaque]
        return CompileError(message, [site for site in (*sites, self.builder.position) if site])

    def report(self, message: Message, values: list[ir.Value]) -> None:
        if message not in self.messages:
            self.messages.append(message)
        number = self.messages.index(message)
        self.builder.emit(ir.Report(number, fatal=message.kind != "print", operands=values))

    def fail(self, message: Message, values: list[ir.Value]) -> dict[str, Any]:
        """End the launch with an error. This is an arm of a branch that binds no names."""
        self.report(message, values)
        self.builder.emit(ir.Abort(self.function))
        self.reachable = False
        return {}

    # A loop's body may be translated more than once. What a discarded pass added to lists that
    # outlive it, such as the edges of an enclosing join, must go with it.

    def record(self, entries: list[T], entry: T) -> None:
        entries.append(entry)
        self._journal.append(entries)

    def checkpoint(self) -> int:
        return len(self._journal)

    def roll_back(self, checkpoint: int) -> None:
        while len(self._journal) > checkpoint:
            self._journal.pop().pop()

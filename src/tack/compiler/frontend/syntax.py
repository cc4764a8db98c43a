"""Parsing a function, and refusing the syntax that kernels do not have."""

from __future__ import annotations

import ast
import weakref
from collections.abc import Container, Iterator
from inspect import Parameter
from types import FunctionType

from tack.compiler.frontend.context import HANDLERS
from tack.lang.errors import CompileError, Position
from tack.lang.source import Source, signature_of, source_of

# These are read by the handlers of the nodes that hold them.
_PARTS = (
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
    *(ast.keyword, ast.comprehension, ast.FormattedValue, ast.arguments, ast.arg),
)

_ADVICE = {
    "Assert": "`assert` is not supported: test with `if`, and record the failure in an array",
    "Raise": "`raise` is not supported: record the failure in an array, and raise on the host",
    "Try": "`try` is not supported: nothing in a kernel raises, so test with `if`",
    "With": "`with` is not supported: use it on the host, around the call",
    "Import": "`import` is not supported: import at the top of the file",
    "Global": "a kernel cannot assign to outer names: write to an array, or return a value",
    "Delete": "`del` is not supported, and not needed: locals take no memory",
    "Match": "`match` is not supported: use `if` and `elif`",
    "FunctionDef": "functions cannot be defined here: define it outside, with @tack.func",
    "ClassDef": "classes cannot be defined here: define it outside, with @tack.device_class",
    "NamedExpr": "`:=` is not supported: assign on a line of its own",
    "Dict": "dictionaries and sets are not supported: use a tuple, a vector or an array",
    "Yield": "generators are not supported: write the values to an array",
    "Await": "`async` and `await` are not supported: use a plain `def`",
}
_SAME_ADVICE = {
    "Try": ["TryStar"],
    "Import": ["ImportFrom"],
    "Global": ["Nonlocal"],
    "Dict": ["Set", "DictComp", "SetComp"],
    "Yield": ["YieldFrom"],
    "Await": ["AsyncFunctionDef", "AsyncFor", "AsyncWith"],
}
_ADVICE.update({kind: _ADVICE[like] for like, kinds in _SAME_ADVICE.items() for kind in kinds})


class Definition:
    """A function's syntax tree, checked to hold only what has a handler.

    Attributes:
        num_plain: The number of its parameters, if each takes one positional argument.
    """

    def __init__(self, function: FunctionType, source: Source) -> None:
        self.file, self.name, self.lines = source.file, source.name, source.lines
        self.in_library = source.in_library
        self.signature = signature_of(function)
        kinds = [parameter.kind for parameter in self.signature.parameters.values()]
        is_plain = all(kind <= Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
        self.num_plain = len(kinds) if is_plain else None
        self._positions: dict[ast.AST, Position] = {}
        self._lost: dict[str, set[ast.AST]] = {}
        self._changed: dict[ast.AST, dict[str, None]] = {}
        self.node = _parse(source)
        body = self.node.body
        self.body: list[ast.stmt]
        self.body = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        nodes = list(_walk(self.body))
        _mangle_private_names(nodes, source.code.co_qualname)
        self.refusal = self._first_refusal(nodes)
        self.locals = {*self.signature.parameters, *_bound_names(nodes)}

    def position(self, node: ast.AST) -> Position:
        if node not in self._positions:
            assert isinstance(node, ast.stmt | ast.expr)
            text = self.lines[node.lineno - 1].rstrip()
            end = node.end_col_offset if node.end_lineno == node.lineno else None
            self._positions[node] = Position(
                self.file, self.name, node.lineno, node.col_offset, end or len(text.encode()), text
            )
        return self._positions[node]

    def changed_names(self, node: ast.AST) -> dict[str, None]:
        """The locals that running `node` may rebind or assign components of, in a fixed order."""
        if node not in self._changed:
            names: dict[str, None] = {}
            if isinstance(getattr(node, "ctx", None), ast.Store) and (base := _base_name(node)):
                names[base] = None
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt) or isinstance(getattr(child, "ctx", 0), ast.Store):
                    names |= self.changed_names(child)
            self._changed[node] = {name: None for name in names if name in self.locals}
        return self._changed[node]

    def is_lost(self, change: ast.stmt, name: str) -> bool:
        """Whether a statement changes a copy of an argument or element that is never used again."""
        if name not in self._lost:
            self._lost[name] = set(_lost_changes(self.body, name, self.signature.parameters))
        return change in self._lost[name]

    def _first_refusal(self, nodes: list[ast.AST]) -> tuple[str, Position] | None:
        if isinstance(self.node, ast.AsyncFunctionDef):
            return _ADVICE["Await"], self.position(self.node)
        if self.node.args.kwarg:
            return "`**` parameters are not supported: name each one", self.position(self.node)
        for node in nodes:
            if type(node) not in HANDLERS and not isinstance(node, _PARTS):
                kind = type(node).__name__
                return _ADVICE.get(kind, f"{kind} syntax is not supported"), self.position(node)
            if isinstance(node, ast.For | ast.While) and node.orelse:
                return "a loop's `else` is not supported: set a flag", self.position(node.orelse[0])
        return None


_definitions: weakref.WeakKeyDictionary[Source, Definition] = weakref.WeakKeyDictionary()


def definition_of(function: FunctionType) -> Definition:
    source = source_of(function)
    assert source is not None
    if source not in _definitions:
        _definitions[source] = Definition(function, source)
    return _definitions[source]


def _parse(source: Source) -> ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda:
    """The definition's tree, with the line and column numbers that it has in its file."""
    code = source.code
    is_lambda = code.co_name == "<lambda>"
    indented = source.text[:1].isspace() and not is_lambda
    skipped = 0 if is_lambda else code.co_firstlineno - 1 - indented
    here = Position(source.file, source.name, code.co_firstlineno, 0, 0, "")
    try:
        tree = ast.parse("\n" * skipped + "if 1:\n" * indented + source.text)
    except (RecursionError, MemoryError):
        raise CompileError("this function nests too deeply: name some parts", [here]) from None
    except SyntaxError:
        tree = ast.Module([], [])
    if is_lambda:
        if found := _find_lambda(tree, source):
            return found
    else:
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                if node.name == code.co_name:
                    return node
                break
    raise CompileError(f"the file of {source.name} has changed since it was imported", [here])


def _find_lambda(tree: ast.AST, source: Source) -> ast.Lambda | None:
    """The innermost lambda whose body spans all of the code object's instructions."""
    spans = [span for span in source.code.co_positions() if span[3]]
    starts = [(line or 0, column or 0) for line, _, column, _ in spans]
    found = None
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda) and node.lineno == source.code.co_firstlineno:
            first = (node.lineno, node.col_offset)
            last = (node.end_lineno or 0, node.end_col_offset or 0)
            if all(first <= start <= last for start in starts):
                found = node
    return found


def _walk(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    """Every node that is evaluated, in source order. Annotations are not."""
    pending: list[ast.AST] = [*reversed(statements)]
    while pending:
        node = pending.pop()
        yield node
        annotation = node.annotation if isinstance(node, ast.AnnAssign) else None
        pending.extend([c for c in ast.iter_child_nodes(node) if c is not annotation][::-1])


def _mangle_private_names(nodes: list[ast.AST], qualified_name: str) -> None:
    """In a method of the class `C`, Python reads `x.__name` as `x._C__name`."""
    owner = ["<locals>", *qualified_name.split(".")][-2].lstrip("_")
    for node in nodes if owner.isidentifier() else ():
        if isinstance(node, ast.Attribute) and node.attr[:2] == "__" != node.attr[-2:]:
            node.attr = f"_{owner}{node.attr}"


def _bound_names(nodes: list[ast.AST]) -> set[str]:
    """Python's locals: a comprehension's variables are not among them."""
    targets = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    private = {inner for target in targets for inner in ast.walk(target)}
    return {
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in private
    }


def changed_in_place(node: ast.AST) -> str | None:
    """The name whose value a statement would change in place, if that were a NumPy array."""
    match node:
        case (
            ast.AugAssign(target=target)
            | ast.Assign(targets=[ast.Subscript() | ast.Attribute() as target])
        ):
            return _base_name(target)
    return None


def _lost_changes(body: list[ast.stmt], name: str, parameters: Container[str]) -> Iterator[ast.AST]:
    nodes = list(_walk(body))
    inside_changes = {x for each in nodes if changed_in_place(each) == name for x in ast.walk(each)}
    uses = [
        place
        for place, node in enumerate(nodes)
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
        if node not in inside_changes
    ]
    is_copy, seen_again = name in parameters, set[ast.AST]()
    for place, node in enumerate(nodes):
        is_used_later = bool(uses) and uses[-1] > place
        if _binds(node, name):
            source = getattr(node, "value", None)
            is_copy, seen_again = (
                isinstance(node, ast.For) or isinstance(source, ast.Subscript),
                set(),
            )
        elif isinstance(node, ast.For | ast.While) and is_used_later:
            seen_again.update(ast.walk(node))  # The loop's next pass may use what this one changes.
        elif (
            changed_in_place(node) == name and is_copy and not (is_used_later or node in seen_again)
        ):
            yield node


def _binds(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name(id=bound)]) | ast.For(target=ast.Name(id=bound)):
            return bound == name
    return False


def _base_name(target: ast.AST) -> str | None:
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None

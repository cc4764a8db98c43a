"""The handlers of expressions."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tack.compiler import ir
from tack.compiler.dependencies import MISSING
from tack.compiler.frontend import (
    array_expressions,
    array_reductions,
    calls,
    complexes,
    joins,
    mathematics,
    memory,
    numbers,
    objects,
    outside,
    places,
    records,
    sizes,
    tensors,
)
from tack.compiler.frontend.context import Context, handles
from tack.compiler.frontend.values import (
    AnyArray,
    Complex,
    Fields,
    Instance,
    Lambda,
    Range,
    Refusal,
    Tensor,
    Text,
    describe,
    is_array,
    is_float,
    is_literal,
    is_scalar,
    is_truth,
)
from tack.lang.tensors import MAX_COMPONENTS
from tack.lang.types import ScalarType, scalar_type

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}

_METHODS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "<<": "lshift",
    ">>": "rshift",
    "&": "and",
    "|": "or",
    "^": "xor",
}


def condition(cx: Context, node: ast.expr) -> bool | ir.Value:
    """Evaluate `node` for its truth."""
    holds: bool | ir.Value = cx.evaluate(node, _truth_of_node)
    return holds


def _truth_of_node(cx: Context, node: ast.expr) -> Any:
    if isinstance(node, ast.BoolOp):
        return _boolean(cx, node, gives_truth=True)
    return truth_of(cx, cx.evaluate(node))


def truth_of(cx: Context, value: Any) -> bool | ir.Value:
    if is_scalar(value):
        return numbers.nonzero(cx, value)
    if isinstance(value, Complex):
        holds: bool | ir.Value = complexes.compare(cx, "!=", value, 0)
        return holds
    if isinstance(value, Tensor):
        raise Refusal(
            f"{describe(value)} is not one truth value: use any(), all() or tack.select()"
        )
    if value is None or isinstance(value, tuple | str) or callable(value):
        return bool(value)
    raise Refusal(f"{describe(value)} is not a truth value: test `is None`, or its len()")


def unrolled(cx: Context, value: Any) -> Sequence[Any]:
    """The items of something whose length is known now."""
    match value:
        case tuple():
            return value
        case Tensor():
            return tensors.rows(value)
        case Range(start=int(start), stop=int(stop), step=int(step)):
            if range(start, stop, step)[MAX_COMPONENTS:]:
                raise Refusal(f"at most {MAX_COMPONENTS} items can be unrolled: use a `for` loop")
            return range(start, stop, step)
        case Range() if known := _pinned_range(cx, value):
            return unrolled(cx, known)
        case Fields():
            return unrolled(cx, records.read(cx, value))
    if is_array(value) and (vector := array_expressions.as_vector(cx, value)):
        return tensors.rows(vector)
    raise Refusal(
        f"{describe(value)} cannot be taken apart here: that needs a tuple, a vector, "
        "or a range with constant bounds"
    )


def _pinned_range(cx: Context, items: Range) -> Range | None:
    """A short range over an array's extent, as over the components of a row."""
    stop = sizes.formula_of(cx, items.stop) if items.stop in cx.function.extents else None
    if not (stop and isinstance(items.start, int) and isinstance(items.step, int)):
        return None
    is_short = sizes.is_within(cx, stop, 0, array_expressions.LONGEST_ROW)
    return Range(items.start, sizes.pin(cx, stop), items.step) if is_short else None


def assign(cx: Context, target: ast.expr, value: Any) -> None:
    cx.evaluate(target, lambda cx, _: _assign(cx, target, value))


def _assign(cx: Context, target: ast.expr, value: Any) -> None:
    if not isinstance(target, ast.Tuple | ast.List):
        places.locate_here(cx, target).set(cx, value)
        return
    items = unrolled(cx, value)
    if any(isinstance(inner, ast.Starred) for inner in target.elts):
        raise Refusal("a starred target is not supported: name each item")
    if len(items) != len(target.elts):
        raise Refusal(f"cannot unpack {describe(value)} into {len(target.elts)} targets")
    for inner, item in zip(target.elts, items, strict=True):
        assign(cx, inner, item)


def operate(cx: Context, op: ast.operator, a: Any, b: Any, products: tuple[bool, bool]) -> Any:
    """A binary operator. `products` says which operands are written as a product."""
    symbol = SYMBOLS[type(op)]
    if isinstance(a, str | Text) or isinstance(b, str | Text):
        raise Refusal(f'`{symbol}` does not work on text: use an f-string, as in f"x is {{x}}"')
    if isinstance(a, Instance | tuple) or isinstance(b, Instance | tuple):
        name = _METHODS[symbol]
        for owner, other, written in (a, b, f"__{name}__"), (b, a, f"__r{name}__"):
            if (method := objects.own_method(cx, owner, written)) is not MISSING:
                return calls.call(cx, method, [other])
    if symbol == "@":
        return array_reductions.matmul(cx, a, b)
    if tuple in (type(a), type(b)) and not any(isinstance(x, Tensor | AnyArray) for x in (a, b)):
        raise Refusal(f"`{symbol}` does not work on tuples: make a vector, as in [x, y] or [*t]")
    return mathematics.arithmetic(cx, symbol, a, b, products)


def is_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


@handles(ast.Constant)
def _constant(cx: Context, node: ast.Constant) -> Any:
    if is_literal(node.value):
        return numbers.checked_literal(node.value)
    if isinstance(node.value, complex):
        return Complex(node.value.real, node.value.imag)
    if node.value is None or node.value is ... or isinstance(node.value, str):
        return node.value
    raise Refusal(f"{type(node.value).__name__} literals are not supported: use numbers")


@handles(ast.Name)
def _name(cx: Context, node: ast.Name) -> Any:
    return objects.read_name(cx, node.id)


@handles(ast.Subscript, ast.Attribute)
def _read(cx: Context, node: ast.expr) -> Any:
    return places.locate_here(cx, node).get(cx)


@handles(ast.BinOp)
def _binary(cx: Context, node: ast.BinOp) -> Any:
    a, b = cx.evaluate(node.left), cx.evaluate(node.right)
    for side, other in (node.left, b), (node.right, a):
        is_one_item = isinstance(side, ast.List) and len(side.elts) == 1
        if is_one_item and is_product(node) and is_scalar(other) and not is_float(other):
            raise Refusal(
                "a list is a vector, so `*` would scale this one and not repeat it: "
                "write [0.0 for _ in range(n)], or tack.vec3(0.0)"
            )
    return operate(cx, node.op, a, b, (is_product(node.left), is_product(node.right)))


@handles(ast.UnaryOp)
def _unary(cx: Context, node: ast.UnaryOp) -> Any:
    if isinstance(node.op, ast.Not):
        return numbers.logical_not(cx, condition(cx, node.operand))
    symbol = {ast.UAdd: "+", ast.USub: "-"}.get(type(node.op), "~")
    return unary(cx, symbol, cx.evaluate(node.operand))


def unary(cx: Context, symbol: str, value: Any) -> Any:
    if symbol == "+":
        plus = lambda x: numbers.binary(cx, "+", x, 0) if is_truth(x) else x  # noqa: E731
        return tensors.by_component(cx, plus, value, on_complex=plus)
    if symbol == "-" and (method := objects.own_method(cx, value, "__neg__")) is not MISSING:
        return calls.call(cx, method, [])
    function: Any = numbers.negate if symbol == "-" else numbers.invert
    of = functools.partial(outside.computed, cx, functools.partial(function, cx))
    on_complex = functools.partial(complexes.negate, cx) if symbol == "-" else None
    return tensors.by_component(cx, of, value, on_complex=on_complex)


@handles(ast.BoolOp)
def _boolean(cx: Context, node: ast.BoolOp, *, gives_truth: bool = False) -> Any:
    """As in Python, it gives the operand that decides it, unless only its truth is wanted."""

    def from_(k: int) -> Any:
        value = condition(cx, node.values[k]) if gives_truth else cx.evaluate(node.values[k])
        if k == len(node.values) - 1:
            return value
        holds = cx.evaluate(node.values[k], lambda cx, _: truth_of(cx, value))
        is_and = isinstance(node.op, ast.And)
        decided = not is_and if is_truth(value) else value
        arms = lambda: _nested(cx, node, from_, k + 1), lambda: decided
        return joins.either(cx, holds, *arms[:: 1 if is_and else -1])

    gives_truth = gives_truth or not cx.is_users
    return from_(0)


@handles(ast.Compare)
def _chain(cx: Context, node: ast.Compare) -> Any:
    def from_(k: int, left: Any) -> Any:
        right = cx.evaluate(node.comparators[k])
        result = _compare(cx, node.ops[k], left, right)
        if k == len(node.ops) - 1:
            return result
        holds = truth_of(cx, result)
        return joins.either(
            cx, holds, lambda: _nested(cx, node, from_, k + 1, right), lambda: False
        )

    return from_(0, cx.evaluate(node.left))


def _nested(cx: Context, node: ast.expr, rest: Any, *args: Any) -> Any:
    """The rest of a short-circuiting chain, which is one level deeper than its start."""
    return cx.evaluate(node, lambda cx, _: rest(*args))


def _compare(cx: Context, op: ast.cmpop, a: Any, b: Any) -> Any:
    if isinstance(op, ast.IsNot | ast.NotIn):
        positive = ast.Is() if isinstance(op, ast.IsNot) else ast.In()
        return numbers.logical_not(cx, _compare(cx, positive, a, b))
    if isinstance(op, ast.In) and isinstance(b, Range) and b.step == 1:
        index = numbers.as_index(cx, a, "what is looked for in a range")
        bounds = numbers.compare(cx, ">=", index, b.start), numbers.compare(cx, "<", index, b.stop)
        return numbers.binary(cx, "&", *bounds)
    if isinstance(op, ast.In):
        matches = [truth_of(cx, _compare(cx, ast.Eq(), a, item)) for item in unrolled(cx, b)]
        return numbers.chain(cx, "|", False, matches)
    if isinstance(op, ast.Is):
        if a is not None and b is not None and not (_is_object(a) and _is_object(b)):
            raise Refusal("`is` compares with None, or types and functions: use `==` for numbers")
        return a is b
    symbol = SYMBOLS[type(op)]
    if (
        isinstance(a, Instance)
        and isinstance(b, Instance)
        and records.members_of(a)
        and a.cls is b.cls
    ):
        a, b = tuple(a.members.values()), tuple(b.members.values())
    if isinstance(a, tuple) and isinstance(b, tuple):
        if symbol not in ("==", "!="):
            raise Refusal("tuples have no order in a kernel: compare their items")
        pairs = [truth_of(cx, _compare(cx, ast.Eq(), x, y)) for x, y in zip(a, b, strict=False)]
        equal = numbers.chain(cx, "&", len(a) == len(b), pairs)
        return equal if symbol == "==" else numbers.logical_not(cx, equal)
    if symbol in ("==", "!=") and _is_object(a) and _is_object(b):
        return _are_equal(a, b) == (symbol == "==")
    return mathematics.comparison(cx, symbol, a, b)


def _are_equal(a: Any, b: Any) -> bool:
    """A scalar type equals every spelling of it, as a NumPy type does."""
    if isinstance(a, ScalarType) or isinstance(b, ScalarType):
        with contextlib.suppress(TypeError):
            return scalar_type(a) is scalar_type(b)
    return bool(a == b)


def _is_object(value: Any) -> bool:
    """Whether `value` is a plain Python object, such as a type, with no run-time part."""
    return not (
        is_scalar(value)
        or isinstance(value, Tensor | Complex | tuple | AnyArray | Instance | Range)
    )


@handles(ast.IfExp)
def _conditional(cx: Context, node: ast.IfExp) -> Any:
    holds = condition(cx, node.test)
    return joins.either(cx, holds, lambda: cx.evaluate(node.body), lambda: cx.evaluate(node.orelse))


@handles(ast.Tuple)
def _tuple(cx: Context, node: ast.Tuple) -> tuple[Any, ...]:
    return tuple(array_expressions.settled(cx, item) for item in _spread(cx, node.elts))


@handles(ast.Slice)
def _slice(cx: Context, node: ast.Slice) -> slice:
    return slice(*(part and cx.evaluate(part) for part in (node.lower, node.upper, node.step)))


@handles(ast.Lambda)
def _lambda(cx: Context, node: ast.Lambda) -> Lambda:
    given = node.args
    if given.defaults or given.kwonlyargs or given.vararg or given.kwarg:
        raise Refusal("a lambda in a kernel takes plain parameters: define a @tack.func outside")
    return Lambda(node, cx.frame)


@handles(ast.List)
def _list(cx: Context, node: ast.List) -> Tensor:
    return tensors.stack(cx, _spread(cx, node.elts))


@handles(ast.Starred)
def _starred(cx: Context, node: ast.Starred) -> Sequence[Any]:
    return unrolled(cx, cx.evaluate(node.value))


def _spread(cx: Context, nodes: Iterable[ast.expr]) -> list[Any]:
    values: list[Any] = []
    for node in nodes:
        values += cx.evaluate(node) if isinstance(node, ast.Starred) else [cx.evaluate(node)]
        if len(values) > MAX_COMPONENTS:
            break
    return within_limit(values)


def within_limit(values: list[Any]) -> list[Any]:
    """Nested tuples count whole, since each level could double them."""
    every = list(values)
    for value in every:
        if len(every) > MAX_COMPONENTS:
            raise Refusal(f"at most {MAX_COMPONENTS} items can stand together: use an array")
        every += value if isinstance(value, tuple) else ()
    return values


@handles(ast.ListComp, ast.GeneratorExp)
def _comprehension(cx: Context, node: ast.ListComp | ast.GeneratorExp) -> Any:
    """Unrolled: a list comprehension is a vector or matrix, and a generator is a tuple."""
    frame = cx.frame
    outer = frame.names, frame.shared
    frame.names, frame.shared = dict(frame.names), frozenset()
    try:
        items = [cx.evaluate(node.elt) for _ in _bindings(cx, node.generators)]
    finally:
        frame.names, frame.shared = outer
    return (
        tensors.stack(cx, items) if isinstance(node, ast.ListComp) else tuple(within_limit(items))
    )


def _bindings(cx: Context, clauses: Sequence[ast.comprehension]) -> Iterator[None]:
    """Yields once for each combination of the clauses' items, with their targets bound."""
    if not clauses:
        yield None
        return
    clause = clauses[0]
    if clause.is_async:
        raise Refusal("`async` and `await` are not supported: use a plain `for`")
    items = unrolled(cx, cx.evaluate(clause.iter))
    targets = [node.id for node in ast.walk(clause.target) if isinstance(node, ast.Name)]
    cx.frame.names.update({name: None for name in targets if name not in cx.frame.names})
    for item in items:
        assign(cx, clause.target, item)
        if all(_constant_filter(cx, test) for test in clause.ifs):
            yield from _bindings(cx, clauses[1:])


def _constant_filter(cx: Context, test: ast.expr) -> bool:
    holds = condition(cx, test)
    if not isinstance(holds, bool):
        raise Refusal("a comprehension's `if` must be constant: use `a if c else b` for its item")
    return holds


@handles(ast.Call)
def _call(cx: Context, node: ast.Call) -> Any:
    callee = cx.evaluate(node.func)
    if opcode := memory.atomic_on_element(callee, node):
        place = places.locate(cx, node.args[0])
        if isinstance(place, memory.Element):
            return memory.update_atomically(cx, opcode, place, _spread(cx, node.args[1:]))
        raise Refusal("an atomic changes an element of an array, such as a[i]: to count, use `+=`")
    args = _spread(cx, node.args)
    if any(keyword.arg is None for keyword in node.keywords):
        raise Refusal("`**` arguments are not supported: name each one")
    keywords = {str(keyword.arg): cx.evaluate(keyword.value) for keyword in node.keywords}
    return calls.call(cx, callee, args, keywords)

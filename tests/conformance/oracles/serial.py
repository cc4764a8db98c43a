"""Runs a kernel's source as Python, one iteration after another, over NumPy scalars."""

import ast
import functools
import itertools
import textwrap
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from tests.conformance.oracles.scalars import (
    NUMPY,
    Cells,
    Complex,
    by_component,
    cast,
    type_of,
    vector,
)


def run(source, *args, rules=None):
    """Call the source's `kernel`, which changes the NumPy arrays among `args` in place.

    Without `rules` the operators are NumPy's own. With them, the source may also mix types and
    write products under sums, where the language departs from NumPy.
    """
    names = _names()
    if rules:
        names.update(_names_under(rules))
        names["tack"].select = rules.select
    exec(_compiled(source, respelled=bool(rules)), names)
    with np.errstate(all="ignore"):
        return names["kernel"](*map(_argument, args))


@functools.lru_cache(maxsize=4)
def _compiled(source, *, respelled):
    tree = ast.parse(textwrap.dedent(source))
    if respelled:
        tree = ast.fix_missing_locations(_Respell().visit(tree))
    return compile(tree, "<serial>", "exec")


def _argument(value):
    if isinstance(value, np.ndarray):
        return value.view(Cells)
    return np.int64(value) if type(value) is int else value


def _range(*bounds):
    return map(np.int64, range(*map(int, bounds)))


def _ndindex(*axes):
    return itertools.product(*(_range(*np.atleast_1d(axis)) for axis in axes))


def _atomic(combine):
    def update(array, index, *values):
        old = array[index]
        array[index] = combine(old, *(cast(type_of(array), value) for value in values))
        return old

    return update


def _names():
    casts = {name: functools.partial(cast, name) for name in NUMPY}
    tack = SimpleNamespace(
        **casts,
        **dict.fromkeys(("kernel", "func", "constant"), lambda same: same),
        **dict.fromkeys(("vec2", "vec3", "vec4"), vector),
        ndindex=_ndindex,
        serial=iter,
        local_array=lambda type, size: np.zeros(size, type(0).dtype).view(Cells),
        bitcast=lambda value, type: value.view(type(0).dtype),
        atomic_add=_atomic(np.add),
        atomic_min=_atomic(min),
        atomic_max=_atomic(max),
        atomic_or=_atomic(np.bitwise_or),
        atomic_exchange=_atomic(lambda old, new: new),
        atomic_cas=_atomic(lambda old, expected, new: new if old == expected else old),
    )
    functions = {"sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil, "round": np.rint}
    functions |= {"complex": Complex, "NamedTuple": NamedTuple, "__name__": "serial"}
    return {"tack": tack, "range": _range, "len": lambda a: np.int64(len(a)), **functions}


def _names_under(rules):
    def on_floats(function):
        return by_component(lambda x: function(rules.to_float(x)))

    def chain(left, *links):
        for symbol, later in links:
            right = later()
            if not rules.binary(symbol, left, right):
                return False
            left = right
        return True

    return {
        "_rules": rules,
        "_chain": chain,
        "int": rules.to_int,
        "float": rules.to_float,
        "abs": functools.partial(rules.unary, "abs"),
        "min": functools.partial(rules.binary, "min"),
        "max": functools.partial(rules.binary, "max"),
        **{name: on_floats(_names()[name]) for name in ("sqrt", "floor", "ceil", "round")},
    }


def _symbol(op):
    """The operator's spelling, as a string in the tree."""
    a = ast.Name("a")
    if isinstance(op, ast.unaryop):
        use = ast.UnaryOp(op, a)
    else:
        use = ast.Compare(a, [op], [a]) if isinstance(op, ast.cmpop) else ast.BinOp(a, op, a)
    return ast.Constant(ast.unparse(use).strip("a "))


def _call(name, *args):
    owner, _, method = name.partition(".")
    callee = ast.Name(owner, ast.Load())
    return ast.Call(ast.Attribute(callee, method, ast.Load()) if method else callee, [*args], [])


def _is_product(node):
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


class _Respell(ast.NodeTransformer):
    """Turns operators into calls of the rules. Control flow and evaluation order stay Python's."""

    def visit_BinOp(self, node):
        sides = (node.left, node.right)
        if isinstance(node.op, ast.Add | ast.Sub) and any(map(_is_product, sides)):
            return _call("_rules.sum", _symbol(node.op), *map(self.factors, sides))
        return _call("_rules.binary", _symbol(node.op), *map(self.visit, sides))

    def factors(self, node):
        if not _is_product(node):
            return self.visit(node)
        return ast.Tuple([self.visit(node.left), self.visit(node.right)], ast.Load())

    def visit_UnaryOp(self, node):
        if isinstance(node.op, ast.Not) or isinstance(node.operand, ast.Constant):
            return self.generic_visit(node)
        return _call("_rules.unary", _symbol(node.op), self.visit(node.operand))

    def visit_BoolOp(self, node):
        return _call("bool", self.generic_visit(node))

    def visit_Compare(self, node):
        self.generic_visit(node)
        if len(node.ops) == 1:
            return _call("_rules.binary", _symbol(node.ops[0]), node.left, *node.comparators)
        nothing = ast.arguments([], [], None, [], [], None, [])
        links = [
            ast.Tuple([_symbol(op), ast.Lambda(nothing, right)], ast.Load())
            for op, right in zip(node.ops, node.comparators, strict=True)
        ]
        return _call("_chain", node.left, *links)

    def visit_AugAssign(self, node):
        """`a[k] += e` evaluates `a`, `k`, `a[k]` and `e`, once each and in that order."""
        if isinstance(node.target, ast.Name):
            lines = ast.parse(f"{node.target.id} = {node.target.id}").body
        else:
            place = (
                "_owner[_key]" if hasattr(node.target, "slice") else f"_owner.{node.target.attr}"
            )
            lines = ast.parse(f"_owner, _key = 0, 0; _old = {place}; {place} = _old").body
            lines[0].value.elts = [
                node.target.value,
                getattr(node.target, "slice", ast.Constant(0)),
            ]
            lines[1].value = ast.parse(f"{place}.copy()", mode="eval").body
        lines[-1].value = ast.BinOp(lines[-1].value, node.op, node.value)
        return [self.visit(line) for line in lines]

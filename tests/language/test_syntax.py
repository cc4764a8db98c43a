"""Every kind of syntax node either compiles or is refused at its place."""

import ast
import sys

import pytest

import tack
from tests.language.helpers import arguments, program, refusal
from tests.support import load

ACCEPTED = [
    "pass",
    "t = (lambda a: len(x[a:]))(i)",
    "'A comment.'",
    "t: float = 1\nt += 1\nout[i] = t",
    "a, [b, c] = 1, (v[i].x, 2)\nout[i] = a + b + c",
    "for j in range(n):\n    if j: break\n    else: continue",
    "left = n\nwhile left: left -= 1",
    "out[i] = (n + 1 - n * 2 / n // n % 3) ** 2 + v[i] @ v[i]",
    "out[i] = +n << 1 >> -n | ~n ^ n & 1",
    "out[i] = (n == 1 != n < 2 <= n > 0 >= n and not n) or (n if s else 0)",
    "out[i] = (n is None) + (n is not None) + (n in (1, 2)) + (n not in (1, 2))",
    "out[i] = sum(a for a in [b * n for b in range(3) if b]) + max(*v[i])",
    "print(f'{n:2}', end='')",
]

REFUSED = [
    ("assert n", "assert n", "test with `if`"),
    ("raise ValueError", "raise ValueError", "`raise`"),
    ("try: pass\nexcept ValueError: pass", "try: pass", "`try`"),
    ("try: pass\nexcept* ValueError: pass", "try: pass", "`try`"),
    ("with x as y: pass", "with x as y: pass", "on the host"),
    ("import math", "import math", "top of the file"),
    ("from math import pi", "from math import pi", "top of the file"),
    ("global g", "global g", "write to an array"),
    ("del n", "del n", "`del`"),
    ("def f(a): return a", "def f(a): return a", "@tack.func"),
    ("class C: pass", "class C: pass", "@tack.device_class"),
    ("def f():\n    nonlocal n", "def f():", "@tack.func"),
    ("t = (u := 1)", "u := 1", "a line of its own"),
    ("t = {1: 2}", "{1: 2}", "a tuple, a vector or an array"),
    ("t = {1}", "{1}", "a tuple, a vector or an array"),
    ("t = {a: a for a in v[i]}", "{a: a for a in v[i]}", "a tuple, a vector or an array"),
    ("t = {a for a in v[i]}", "{a for a in v[i]}", "a tuple, a vector or an array"),
    ("yield 1", "yield 1", "to an array"),
    ("yield from x", "yield from x", "to an array"),
    (
        "async def f():\n    async for a in await x: pass\n    async with x: pass",
        "async def f():",
        "plain `def`",
    ),
    ("match n:\n    case 1 | None | [_, *_] | {1: _} | C(): pass", "match n:", "`if` and `elif`"),
]
if sys.version_info >= (3, 12):
    REFUSED.append(("type T[A, *B, **C] = int", "type T[A, *B, **C] = int", "not supported"))
if sys.version_info >= (3, 14):
    REFUSED.append(("print(t'{n}')", "t'{n}'", "not supported"))

# Roots of a parse, and what only type comments or older Pythons produce.
NEVER_IN_A_FUNCTION = {
    *("Expression", "Interactive", "FunctionType", "Suite", "TypeIgnore"),
    *("AugLoad", "AugStore", "Param", "Index", "ExtSlice"),
    *("Num", "Str", "Bytes", "NameConstant", "Ellipsis"),
}


def concrete_kinds(base):
    """The grammar's node classes. An abstract one is named in lower case and has subclasses."""
    subclasses = [cls for cls in base.__subclasses__() if cls.__module__ in ("ast", "_ast")]
    is_abstract = base is ast.AST or (base.__name__.islower() and subclasses)
    own = set() if is_abstract else {base.__name__.removeprefix("_ast_")}
    return own.union(*map(concrete_kinds, subclasses))


def test_the_samples_hold_every_kind_of_node_of_this_python():
    samples = ACCEPTED + [source for source, _, _ in REFUSED]
    sampled = {type(node).__name__ for source in samples for node in ast.walk(ast.parse(source))}
    assert concrete_kinds(ast.AST) - NEVER_IN_A_FUNCTION == sampled


def test_accepted_syntax_compiles_and_runs(backend, capsys):
    args = arguments()
    program("\n".join(ACCEPTED), after="return")(*args)
    assert args[1].numpy().tolist() == [3 + 6 + 1] * 4
    assert capsys.readouterr().out == " 3" * 4


@pytest.mark.parametrize("dead", [False, True], ids=["live", "dead"])
@pytest.mark.parametrize(("source", "span", "advice"), REFUSED)
def test_other_syntax_is_refused_even_in_a_dead_branch(source, span, advice, dead):
    body = "if False:\n    " + source.replace("\n", "\n    ") if dead else source
    error = refusal(program(body), *arguments())
    assert advice in error.message
    assert error.positions[-1].span == span
    assert error.positions[-1].line == 6 + dead


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("async def k(x):\n    for i in range(1): await x", "plain `def`"),
        ("def k(x, **options):\n    for i in range(1): pass", "name each one"),
        ("def k(x):\n    for i in range(1): print(**x)", "name each one"),
        ("def k(x):\n    for i in range(1): t = (a async for a in x)", "async"),
        ("def k(x):\n    for i in range(1): t = b'1'", "bytes"),
        ("def outer(n=1):\n def k(x):\n  nonlocal n\n return k\nk = outer()", "outer names"),
    ],
)
def test_what_only_some_kinds_of_function_can_hold(source, advice):
    assert advice in refusal(tack.kernel(load(source).k), tack.zeros(1)).message

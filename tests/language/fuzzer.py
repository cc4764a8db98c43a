"""Seeded programs that are valid Python, with little regard for types.

`python -m tests.language.fuzzer START STOP` tries more seeds than the suite does.
"""

import math
import random
import re
import sys
import textwrap
import traceback
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np

import tack
from tack.lang.types import SCALAR_TYPES
from tack.runtime import settings
from tack.runtime.dispatch import get_backend
from tests.support import cpu_lanes, full_width, load

SURROUNDINGS = """
K, PAIR = tack.constant(3, tack.u8), tack.constant((1, 2.5))
TABLE = tack.constant((5, 4, 3, 2, 1, 0))

G, SIZE, WAVE, LIST, WEIGHTS = 0.5, 2, 1j, [1, 2.5], np.arange(3, dtype=np.float32)

class Pair(NamedTuple):
    first: float
    second: int = 1

@tack.func
def same(a, b=1):
    return a

@tack.func
def early(a, b=0):
    for k in range(2):
        if a:
            return b
    return a

@tack.device_class
class Box:
    SIZE = 2

    def __init__(self, data):
        self.data, self.scale = data, 0.5

    @tack.func
    def __len__(self):
        return len(self.data)

    @tack.func
    def __getitem__(self, i):
        return self.data[i]

    @tack.func
    def __setitem__(self, i, value):
        self.data[i] = value
"""

NUMBERS = ["i", "n", "s", "flag", "byte", "huge", "x[i]", "grid[0, i]", "0", "1", "2", "-1", "0.5"]
VALUES = [
    *("v[i]", "m[i]", "(v[i] > 0)", "PAIR", "TABLE", "K", "True", "[i, 1]", "(n, s)", "x.shape"),
    *("1e999", "-0.0", "math.nan", "256", "2**31", "2**63", "-2**63", "2**64", "2**1023", "1e308"),
]
ARRAYS = [
    *("grid[0]", "grid[:, i]", "x[1:]", "x[::-1]", "x[:i]", "grid.T", "grid[None]", "x[grid[0]]"),
    *("z", "z[i]", "WAVE", "2j", "p", "p[i]", "p[i].at", "p.id", "np.zeros(3)", "np.ones(n)"),
    *("G", "SIZE", "LIST", "WEIGHTS", "Pair(s)", "(lambda a: a)", "tack.serial(range(n))", "..."),
]
TYPES = [f"tack.{dtype}" for dtype in SCALAR_TYPES]
OTHERS = [
    *("x", "grid", "v", "m", "box", "Box", "None", "''", "'text'", "()", "math", "tack", "same"),
    *("range(2)", "range(n)", "tack.ndindex(2, n)", "tack.vec2()", "v.dtype", "f'{n}'", "float"),
    *("tack.local_array(tack.i32, 3)", "tack.f32", "tack.u8", "np.float16", "(x, 1)", "v[i].dot"),
]
UNARY_FUNCTIONS = [
    *("int", "float", "bool", "abs", "len", "round", "sqrt", "sin", "floor", "isnan", "isinf"),
    *("any", "all", "sum", "min", "print", "range", "reversed", "tuple", "enumerate", "iter"),
    *("same", "early", "tack.vec2", "tack.vec3", "tack.mat2", "tack.identity", "tack.vec"),
    *("tack.math.sign", "tack.math.fract", "tack.ndindex", "math.fabs", "np.int8", *TYPES),
    *(
        "np.sum",
        "np.max",
        "np.argmin",
        "np.flip",
        "np.array",
        "np.zeros",
        "np.zeros_like",
        "np.sign",
    ),
    *(
        "np.linalg.norm",
        "np.round",
        "np.eye",
        "np.mean",
        "complex",
        "tack.c64",
        "Pair",
        "tack.serial",
    ),
]
BINARY_FUNCTIONS = [
    *("min", "max", "pow", "atan2", "copysign", "math.fmod", "divmod", "zip", "range", "early"),
    *("isinstance", "sum", "print", "tack.vec2", "tack.mat2", "tack.mat", "tack.bitcast"),
    *("tack.local_array", "tack.ndindex", "tack.math.step"),
    *("np.dot", "np.outer", "np.cross", "np.maximum", "np.reshape", "np.full", "np.sum", "complex"),
]
TERNARY_FUNCTIONS = ["tack.select", "tack.math.clamp", "tack.vec3", "range", "tack.atomic_add"]
ATTRIBUTES = [
    *("x", "z", "shape", "size", "ndim", "dtype", "data", "scale", "SIZE", "max", "scalar"),
    *("norm()", "sum()", "max()", "transpose()", "trace()", "normalized()", "__class__"),
    *("T", "real", "imag", "xy", "first", "at", "copy()", "ravel()", "conjugate()", "mean()"),
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "@"]
TESTS = ["<", "==", "!=", ">=", "and", "or", "in", "not in", "is"]
LOCALS = ["a", "b", "c"]


class Writer:
    """Writes one program. Tame ones get far into the compiler, and wild ones reach its corners."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.wildness = self.pick([0.02, 0.1, 0.3, 0.6])
        self.names = []

    def atom(self):
        if self.random.random() < self.wildness:
            return self.pick(self.pick([VALUES, VALUES, OTHERS, ARRAYS, ARRAYS]))
        return self.pick(self.pick([NUMBERS, self.names or NUMBERS]))

    def expression(self, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            return self.atom()
        a, b, c = (self.expression(depth - 1) for _ in range(3))
        forms = [
            f"(({a}) {self.pick(OPERATORS)} {b})",
            f"({a} {self.pick(OPERATORS[:6])} {b})",
            f"({a} {self.pick(TESTS)} {b})",
            f"({self.pick(['-', '+', '~', 'not '])}{a})",
            f"({a} if {b} else {c})",
            f"{self.pick(UNARY_FUNCTIONS)}({a})",
            f"{self.pick(BINARY_FUNCTIONS)}({a}, {b})",
        ]
        if self.random.random() < self.wildness + 0.2:
            holder = self.pick([a, self.pick(VALUES[:5] + OTHERS[:5] + ARRAYS[:12])])
            forms = [
                f"{self.pick(TERNARY_FUNCTIONS)}({a}, {b}, {c})",
                f"tack.atomic_{self.pick(['add', 'min', 'or'])}({holder}, {b}, {c})",
                f"{self.pick(UNARY_FUNCTIONS)}({self.pick(['', '*', 'dtype='])}{a})",
                f"({holder})[{b}]",
                f"({holder})[{b}, {c}]",
                f"({holder})[{b}:{c}]",
                f"({holder}).{self.pick(ATTRIBUTES)}",
                f"({holder}).{self.pick(['dot', 'cross', 'outer_product'])}({b})",
                f"({a})({b})",
                f"[{a}, {b}]",
                f"({a}, {b})",
                f"[{a} for a in {holder} if {self.pick(['a', '1', '0'])}]",
            ]
        return self.pick(forms)

    def target(self):
        if self.random.random() < 0.5:
            return self.pick([*LOCALS, "n", "s"])
        if self.random.random() > self.wildness:
            return self.pick(["x[i]", "grid[1, i]", "v[i]", "m[i]", "v[i].y", "box[i]"])
        return self.pick(
            [f"({self.atom()})[{self.atom()}]", f"({self.atom()}).x", f"({self.atom()})[:]"]
        )

    def statement(self, depth, in_loop):
        kind = self.random.randrange(12 if depth else 8)
        if kind < 4:
            line = f"{self.target()} = {self.expression()}"
            self.names += [line[0]] if line[:2] in ("a ", "b ", "c ") else []
            return line
        if kind == 4:
            return f"{self.target()} {self.pick(OPERATORS[:3] + OPERATORS)}= {self.expression(1)}"
        if kind == 5:
            value = self.expression()
            return self.pick(
                [
                    f"total += {value}",
                    f"total = max(total, {value})",
                    f"print({value})",
                    f"{self.target()}, {self.target()} = {value}",
                    f"a: {self.atom()} = {value}",
                    f'print(f"""{{{value}:{self.pick(["", "d", ".2f", "s", "c"])}}}""")',
                ]
            )
        if kind in (6, 7):
            jump = self.pick(["continue", "break" if in_loop else "pass"])
            return self.pick([jump, *[f"if {self.expression(1)}: {jump}"] * 3])
        if kind in (8, 9):
            test = self.expression()
            return f"if {test}:\n{self.block(depth - 1, in_loop)}else:\n{self.block(0, in_loop)}"
        if kind == 10:
            return f"while {self.expression(1)}:\n{self.block(depth - 1, True)}"
        source = self.pick(["range(n)", "(1, 2.5)", "v[i]", "box", self.expression(1)])
        return (
            f"for {self.pick(['j', 'j', 'a', 'j, b'])} in {source}:\n{self.block(depth - 1, True)}"
        )

    def block(self, depth, in_loop):
        lines = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 2))]
        return textwrap.indent("\n".join(lines), "    ") + "\n"

    def sometimes(self, usual):
        """What is usual outside the loop, or now and then anything."""
        return self.expression() if self.random.random() < self.wildness / 2 else usual

    def kernel(self):
        head = f"i = 0\ntotal = {self.sometimes('0')}\nfor i in {self.sometimes('range(2)')}:\n"
        self.names = [self.pick(LOCALS)]
        body = f"    {self.names[0]} = {self.pick(NUMBERS + VALUES[:5])}\n{self.block(2, False)}"
        self.names = []
        if self.random.random() < 0.3:
            body += self.statement(1, False).replace("continue", "pass").rstrip() + "\n"
        text = textwrap.indent(f"{head}{body}return {self.sometimes('total')}\n", "    ")
        return f"@tack.kernel\ndef k(x, grid, v, m, box, z, p, n, s, flag, byte, huge):\n{text}"


def _compile(kernel, args):
    """Down to the device's code. Nothing public does that on every backend and runs nothing."""
    compiler = get_backend().compiler
    with mock.patch.object(compiler, "listing", lambda ir, how, _: str(compiler.compile(ir, how))):
        tack.inspect(kernel, *args, mode="optimized")


def try_seed(seed):
    """Compile one program, and say whether it was accepted. Nothing runs: it might never end."""
    source = Writer(seed).kernel()
    x = tack.zeros(4)
    arrays = x, tack.zeros((2, 4), tack.i16), tack.zeros(4, tack.vec3()), tack.zeros(4, tack.mat2())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        try:
            module = load(SURROUNDINGS + source, math=math, NamedTuple=NamedTuple)
        except SyntaxError:
            return False
    newer = tack.zeros(4, tack.c64), tack.zeros(4, np.dtype([("id", "u1"), ("at", "f4", 2)]))
    args = (*arrays, module.Box(x), *newer, 3, 0.5, True, np.uint8(1), np.uint64(1))
    try:
        with warnings.catch_warnings(action="error"):
            _compile(module.k, args)
    except tack.CompileError as error:
        assert error.positions and all(position.span for position in error.positions), source
        return False
    except Exception as error:
        if type(error) is ValueError and re.search("is read-only|extent cannot be", str(error)):
            return False
        error.add_note(f"seed {seed}:\n{source}")
        raise
    return True


if __name__ == "__main__":
    settings.verify_ir = True
    for seed in range(*map(int, sys.argv[1:])):
        tack.set_debug(seed % 3 == 0)
        try:
            with cpu_lanes(full_width() if seed % 2 else 1):
                try_seed(seed)
        except Exception:
            traceback.print_exc(limit=-3)

"""Whole programs: their arrays, their kernel, and how Tack's results are compared."""

import functools
import itertools
import math
import random
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

import tack
from tack.runtime.dispatch import get_backend
from tests.conformance.checks import assert_same_bits, has_fma
from tests.conformance.generator.expressions import Scope, Value
from tests.conformance.generator.statements import Statements, indented
from tests.conformance.oracles import integers, serial
from tests.conformance.oracles.scalars import NUMPY, Rules, is_float, type_of
from tests.support import load

_LAYOUTS = {
    "i": lambda n: (n,),
    "n - 1 - i": lambda n: (n,),
    "2 * i": lambda n: (2 * n,),
    "order[i]": lambda n: (n,),
    "3 * i + {k}": lambda n: (3 * n,),
    "i, {k}": lambda n: (n, 3),
    "{k}, i": lambda n: (4, n),
}
"""Ways to give each iteration elements of its own, with the shape that n iterations need."""

_PARALLEL_LOOPS = (
    ["for i in range(n):"],
    ["for i in range(len(order)):"],
    ["for i in range(n - 1, -1, -1):"],
    ["for odd in range(1, 2 * n, 2):", "    i = odd // 2"],
    ["for row, column in tack.ndindex(n // columns, columns):", "    i = row * columns + column"],
    [
        "for row, column in tack.ndindex((1, n // columns + 1), (-2, columns - 2)):",
        "    i = (column + 2) * (n // columns) + row - 1",
    ],
)

FIRST_WITH_FEATURES = 1_000_000
"""From this seed on, programs also use some of `FEATURES`."""

FEATURES = (
    *("strides", "rows", "several loops", "outside names"),
    *("complex numbers", "records", "sized scratch"),
)

_PAIR = ["class Pair(NamedTuple):", "    first: object", "    second: object", ""]


@dataclass
class Array:
    """
    Attributes:
        layout: How it is indexed, or for a tally how it is updated.
        view: The array whose storage this one shares, and how many of its rows are skipped.
        storage: "backwards" for every other row from the end, "fortran", or a packed "field".
    """

    name: str
    type: str
    width: int = 0
    layout: str = ""
    values: np.ndarray = field(default=None, repr=False)
    view: tuple = ()
    storage: str = ""

    def stored(self, allocate):
        """Its values, in a view of what `allocate` makes of a NumPy array."""
        values = self.values
        if self.storage == "backwards":
            return allocate(np.repeat(values[::-1], 2, axis=0))[::-2]
        if self.storage == "fortran":
            return allocate(values.T.copy()).T
        if self.storage == "field":
            records = np.zeros(
                len(values), [("pad", "u1"), ("own", values.dtype, values.shape[1:])]
            )
            records["own"] = values
            return allocate(records)["own"]
        return allocate(values)


class Outcome(NamedTuple):
    arrays: dict
    result: object


@dataclass
class Program:
    seed: int
    text: str
    arrays: list
    scalars: list
    default_float: str
    features: tuple = ()

    @property
    def source(self):
        lines = re.sub("⟦.*?⟧", "", self.text).splitlines()
        return "\n".join(line for line in lines if line.strip() or not line) + "\n"

    def __str__(self):
        types = [f"{a.name}: {a.type}{f' x {a.width}' if a.width else ''}" for a in self.arrays]
        views = [f"{a.name} = {a.view[0]}[{a.view[1]}:]" for a in self.arrays if a.view]
        views += [f"{a.name} is {a.storage}" for a in self.arrays if a.storage]
        title = " ".join([str(self.seed), *self.features])
        return f"# seed {title}\n# {', '.join(types + views)}\n# {self.scalars}\n{self.source}"

    def _arguments(self, allocate):
        arrays = {}
        for array in self.arrays:
            owner, skipped = array.view or (None, 0)
            arrays[array.name] = arrays[owner][skipped:] if owner else allocate(array)
        return arrays

    def expected(self, fma):
        arrays = self._arguments(lambda array: array.values.copy())
        source, rules = re.sub("[⟦⟧]", "", self.text), Rules(self.default_float, fma)
        return Outcome(arrays, serial.run(source, *arrays.values(), *self.scalars, rules=rules))

    def device_arrays(self):
        def allocate(array):
            scalar = getattr(tack, array.type)
            is_vector = array.width and "rows" not in self.features
            return array.stored(tack.array).view(
                tack.vec(array.width, scalar) if is_vector else scalar
            )

        return self._arguments(allocate)

    def actual(self):
        arrays = self.device_arrays()
        result = load(self.source, NamedTuple=NamedTuple).kernel(*arrays.values(), *self.scalars)
        return Outcome({name: array.numpy() for name, array in arrays.items()}, result)


@functools.lru_cache(maxsize=256)
def _prepared(seed, fma, f64, updated):
    program = generate(seed, f64=f64, updated=updated)
    return program, program.expected(fma)


def check(seed):
    """Run one program on the default device. A failure carries its seed and source as a note."""
    backend = get_backend()
    updated = frozenset(type.name for type in backend.supported_atomic_dtypes)
    program, expected = _prepared(seed, has_fma(), backend.supports_f64, updated)
    try:
        actual = program.actual()
        for name, values in expected.arrays.items():
            assert_same_bits(actual.arrays[name], values, name)
        # Reductions have no order, so either zero may be the minimum.
        totals = expected.result and tuple(total.item() for total in expected.result)
        assert actual.result == totals, f"returned {actual.result}, not {totals}"
    except Exception as error:
        error.add_note(str(program))
        raise


def generate(seed, *, f64=True, updated=tuple(NUMPY)):
    """`updated` are the types of array that may get an update, which may be atomic."""
    return _Generator(seed, f64, updated).program()


class _Generator(Statements):
    """Each program has a taste for a few types and features, so that it uses those densely."""

    def __init__(self, seed, f64, updated):
        self.updated = updated
        self.seed, self.random, self.serials = seed, random.Random(seed), itertools.count()
        choice = self.random.choice
        self.features = (
            tuple(self.random.sample(FEATURES, 3)) if seed >= FIRST_WITH_FEATURES else ()
        )
        self.types = ["i32", "f32", *self.random.sample(list(NUMPY), 3)]
        self.types = [type for type in self.types if f64 or type != "f64"]
        self.widths = [choice((2, 3, 3, 4))]
        self.taste = {
            "vectors": choice((0, 0, 1, 2)) + 2 * self.has("rows"),
            "helpers": choice((0, 0.3, 0.8)) + self.has("records"),
            "sharing": choice((0, 1, 3)),
            "uniform": choice((0.1, 0.35, 0.6)),
            "positions": choice((1, 2, 20)),
            # A path that is never compiled adds no type to a join, so with literals none change.
            "literals": choice((0, 0, 1)),
        }
        self.rules = Rules("f64" if "f64" in self.types else "f32", fma=False)
        self.columns = self.random.randint(1, 21)
        self.n = self.columns * self.random.randint(1, 2) if self.columns > 5 else self.columns * 4
        if self.chance(0.2):
            self.n = self.columns = self.random.randint(40, 70)
        self.budget, self.nesting, self.reach, self.helpers = choice((2, 3, 5, 8)), 0, 0, []
        self.parallel_loop = choice(_PARALLEL_LOOPS)
        self.is_loop_plain = len(self.parallel_loop) == 1
        self.declare_arrays()

    def result_type(self, symbol, a, b):
        with np.errstate(all="ignore"):
            return type_of(self.rules.binary(symbol, a, b))

    def declare_arrays(self):
        def array(name, layout=""):
            width = self.widths[0] if self.chance(self.taste["vectors"] / 4) else 0
            return Array(name, choice(self.types), width, layout)

        choice = self.random.choice
        self.inputs = [array("x"), array("y"), Array("z", choice(integers.TYPES))]
        self.outputs = [array(name, choice(list(_LAYOUTS))) for name in ("p", "q")]
        if self.chance(0.12):
            p = self.outputs[0]
            view = ("p", int(p.layout == "{k}, i"))
            self.outputs[1] = Array("q", p.type, p.width, p.layout, view=view)
        self.scratch = [Array("scratch", choice(self.types), 0, "{k}")] * (
            self.chance(0.3) or self.has("sized scratch")
        )
        operation = choice(("add", "add", "min", "max", "or", "store"))
        type = choice(("i32", "u32") if operation == "or" else ("i32", "u32", "f32"))
        counts = np.arange(1, 1 + choice((1, 5)), dtype=NUMPY[type])
        self.tallies = [Array("tally", type, 0, operation, counts)]
        self.reductions = {
            f"total{k}": (choice(("add", "add", "min", "max")), choice(("i32", "i64", "f32")))
            for k in range(choice((0, 1, 2)) if self.taste["sharing"] else 0)
        }

    def shared_names(self):
        arrays = self.inputs + self.outputs + self.tallies + self.scratch
        literals = ["flag", "count"] * self.taste["literals"]
        return ["i", "n", "path", "weak", "order", *literals, *(array.name for array in arrays)]

    def values(self, array, shape):
        """Mostly small numbers, which keep tests balanced, and a few extreme ones."""
        shape += (array.width,) * bool(array.width)
        generator, scalar = np.random.default_rng(self.random.getrandbits(64)), NUMPY[array.type]
        if is_float(array.type):
            common = generator.normal(1, 5, shape).astype(scalar)
            rare = [0.0, -0.0, 1.0, 2.5, -3.0, 1e30, 1e-30, math.inf, -math.inf, math.nan]
        else:
            common = generator.integers(-4 * (array.type[0] == "i"), 12, shape).astype(scalar)
            rare = integers.edges(array.type)
        extreme = generator.choice(np.array(rare, scalar), shape)
        return np.where(generator.random(shape) < 0.15, extreme, common)

    def program(self):
        scalar = Value("s", self.random.choice(self.types), uniform=True)
        self.scope = Scope({"n": Value("n", "i64", uniform=True), "s": scalar})
        # An integer sum that starts from a literal has 64 bits.
        before = [
            f"{name} = ⟦tack.i64⟧(3)" if kind == ("add", "i64") else f"{name} = tack.{kind[1]}(3)"
            for name, kind in self.reductions.items()
        ]
        early = self.number(1, uniform=True)
        before += [f"early = {early.text}", "given = s"]
        self.bind("early", early)
        size = "len(order) + 2" if self.has("sized scratch") else 3
        scratch = [f"scratch = tack.local_array(tack.{a.type}, {size})" for a in self.scratch]
        body, seen = self.iteration()
        if self.chance(0.5):
            # Wherever it is declared, each iteration has scratch of its own.
            before, scratch = before + scratch, [f"⟦{line}⟧" for line in scratch]
        body = scratch + body
        after = [f"return {', '.join(self.reductions)},"] * bool(self.reductions)

        order = Array("order", "i32", values=np.int32(self.random.sample(range(self.n), self.n)))
        for array in self.inputs:
            array.values = self.values(array, (5 * self.n + 8 + self.reach,))
        for array in self.outputs:
            array.values = self.values(array, _LAYOUTS[array.layout](self.n))
        for array in (*self.inputs, *self.outputs, *seen) if self.has("strides") else ():
            can_turn = not array.width or self.has("rows")
            array.storage = self.random.choice(("backwards", "fortran" if can_turn else ""))
        for array in self.inputs if self.has("records") else ():
            array.storage = "field"
        arrays = [*self.inputs, *self.outputs, *self.tallies, order, *seen]
        scalars = [self.n, self.columns, 0.7, self.values(Array("s", scalar.type), (1,))[0]]
        parameters = ", ".join([*(array.name for array in arrays), "n", "columns", "weak", "s"])
        loop = [*self.parallel_loop, *indented(body)]
        loop = self.among_other_loops(loop) if self.has("several loops") else loop
        kernel = ["@tack.kernel", f"def kernel({parameters}):", *indented(before + loop + after)]
        text = "\n".join(_PAIR * self.has("records") + self.helpers + kernel)
        return Program(self.seed, text, arrays, scalars, self.rules.default_float, self.features)

    def among_other_loops(self, loop):
        """Steps in which serial statements and another loop change the integers that it reads."""
        choice = self.random.choice
        jump = choice(("continue", "break", "pass"))
        step = [
            "z[step] = z[n] ^ z[step + 1]",
            *loop,
            f"if z[step] & 1 and step: {jump}",
            f"for j in range({choice(('n', '1 + (z[2] & 7)'))}):",
            "    z[j] = z[j] ^ 5",
        ]
        headers = (
            ["for step in tack.serial(range(3)):"],
            ["step = -1", "while step < 1:", "    step += 1"],
        )
        return [*choice(headers), *indented(step)]

    def iteration(self):
        """The parallel loop's body, and the arrays in which it shows its locals at the end."""
        scope = self.scope
        scope.fixed, scope.jumps = frozenset(("i", "n", "early", "path", "cursor")), ("continue",)
        self.bind("i", Value("i", "i64"))
        self.bind("path", Value("path", "u32"))
        self.bind("cursor", Value("cursor", "i64"))
        scope.offsets = ("cursor",)
        lines = ["path = tack.u32(1)", f"cursor = {self.random.choice(('i', 'tack.i64(0)'))}"]
        lines += ["flag, count = True, 0"] * self.taste["literals"]
        lines += ["s = given", *self.define()]
        while self.budget > 0:
            lines += self.block(2)
        shown = {"floats": [], "whole": ["count * 2 + flag"] * self.taste["literals"]}
        for value in self.scope.locals.values():
            if value.text not in ("i", "n", "early"):
                texts = [f"{value.text}[{k}]" for k in range(value.width)] or [value.text]
                shown["floats" if is_float(value.type) else "whole"] += texts
        shown["floats" if self.scratch and is_float(self.scratch[0].type) else "whole"] += [
            f"scratch[{k}]" for k in range(3 * len(self.scratch))
        ]
        seen = []
        for name, type in (("floats", self.rules.default_float), ("whole", "i64")):
            lines += [f"{name}[{k}, i] = {text}" for k, text in enumerate(shown[name])]
            seen.append(Array(name, type, values=np.zeros((len(shown[name]), self.n), NUMPY[type])))
        return lines, seen

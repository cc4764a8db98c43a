"""Generated programs of slices and whole arrays, against NumPy running the same source.

`python -m tests.conformance.test_array_programs START STOP [DEVICE]` tries more seeds.
"""

import random
import sys
import textwrap

import numpy as np
import pytest

import tack
from tests.support import load

LAYOUTS = lambda a: a, lambda a: a.T, lambda a: a[::-1]


class Writer:
    """`a` and `b` are n by n, and `x` and `y` have n elements. Every line keeps shapes agreeing."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.named = self.random.choice, {1: [], 2: []}

    def cut(self, short):
        """A slice of n elements, or if `short` of two fewer."""
        whole = ":", "::-1", ":99", "-n:", "0:n"
        return self.pick(
            ("1:-1", "2:", ":-2", "-2:0:-1", "1 : n - 1", "k - 1 :") if short else whole
        )

    def place(self, rank, short):
        matrix, index = self.pick(("a", "b", "a.T")), self.pick(("0", "-1", "k", "t"))
        if rank == 2:
            return f"{matrix}[{self.cut(short)}, {self.cut(short)}]"
        lines = *"xy", f"{matrix}[{index}]", f"{matrix}[:, {index}]", *self.named[1]
        return f"{self.pick(lines)}[{self.cut(short)}]"

    def number(self, depth):
        if depth <= 0 or self.random.random() < 0.5:
            return self.pick(("3", "k", "t", "x[t]", "a[k, -1]"))
        short, rank = self.random.random() < 0.5, self.pick((1, 1, 2))
        if self.random.random() < 0.3:
            return f"({self.array(1, short, 0)} @ {self.array(1, short, depth - 1)})"
        name = self.pick(("sum", "min", "max", "argmax", "argmin"))
        return f"({self.array(rank, short, depth - 1)}).{name}()"

    def array(self, rank, short, depth):
        if depth <= 0:
            return self.place(rank, short)
        one, line = self.array(rank, short, depth - 1), self.array(1, short, depth - 1)
        other = self.pick((self.array(rank, short, depth - 1), line, self.number(depth)))
        forms = [
            f"({one} {self.pick('+-*^')} {other})",
            f"({other} - {one})",
            f"np.where({one} > {other}, {other}, {one})",
            f"np.maximum({one}, {other})",
            f"np.flip({one})",
            f"({one}).copy()",
        ]
        square = self.place(2, short)
        if rank == 1:
            forms += [
                f"({square} @ {one})",
                f"{square}.sum(axis={self.pick('01')})",
                f"x[{one} % n]",
            ]
        else:
            forms += [
                f"np.outer({line}, {self.place(1, short)})",
                f"({one}).T",
                f"({one} + {self.place(1, short)}[:, None])",
            ]
        return self.pick(forms)

    def statement(self):
        short, rank, kind = self.random.random() < 0.5, self.pick((1, 1, 2)), self.random.random()
        if kind < 0.2:
            value, name = self.array(1, False, 1), f"v{len(self.named[1])}"
            self.named[1].append(name)
            return f"{name} = {value} + 1"
        if kind < 0.3:
            return f"total += {self.number(2)}"
        value = self.pick((self.array(rank, short, 2), self.array(1, short, 1), self.number(1)))
        return f"{self.place(rank, short)} {self.pick(('=', '=', '+=', '^='))} {value}"

    def kernel(self):
        body = textwrap.indent("\n".join(self.statement() for _ in range(3)), " " * 8)
        loop = self.pick(("tack.serial(range(2))", "tack.serial(range(2))", "range(1)"))
        head = "@tack.kernel\ndef kernel(a, b, x, y, n, k):\n    total = 0"
        return f"{head}\n    for t in {loop}:\n{body}\n    return total\n"


def check(seed):
    writer = Writer(seed)
    source, n, layout = writer.kernel(), writer.pick((4, 17, 18, 19, 70)), writer.pick(LAYOUTS)
    shares = writer.random.random() < 0.25
    host = [np.random.default_rng(seed + k).integers(-9, 9, (n, n)) for k in range(3)]
    own = [tack.array(each) for each in host]

    def arguments(a, b, lines):
        return a, layout(a if shares else b), lines[0], a[::-1, 0] if shares else lines[1], n, 3

    kernel = load(source).kernel
    try:
        with np.errstate(over="ignore"):
            expected = kernel.__wrapped__(*arguments(*host))
        assert kernel(*arguments(*own)) == expected
        np.testing.assert_array_equal([each.numpy() for each in own], host)
    except Exception as error:
        error.add_note(f"seed {seed}, n = {n}, shares = {shares}:\n{source}")
        raise


@pytest.mark.backends("cpu-auto", "opencl")
def test_generated_programs_of_arrays(backend):
    for seed in range(24 if backend.name == "cpu" else 6):
        check(seed)


if __name__ == "__main__":
    tack.set_default_device([*sys.argv, "cpu"][3])
    for seed in range(*map(int, sys.argv[1:3])):
        try:
            check(seed)
        except Exception as error:
            print(type(error).__name__, str(error)[:300], *error.__notes__, sep="\n", flush=True)

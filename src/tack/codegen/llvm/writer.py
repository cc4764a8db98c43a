"""Writes LLVM's text format. It knows nothing of Tack's IR beyond the scalar types."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from tack.lang.types import ScalarType

FLOATS = {"float": "f32", "double": "f64"}


class Reg(NamedTuple):
    """A register or constant: a scalar if it has one lane, else a vector. Prints with its type."""

    element: str
    lanes: int
    text: str

    @property
    def type(self) -> str:
        return self.element if self.lanes == 1 else f"<{self.lanes} x {self.element}>"

    @property
    def suffix(self) -> str:
        """How the type is spelled in the name of an intrinsic."""
        scalar = FLOATS.get(self.element, self.element).replace("ptr", "p0")
        return scalar if self.lanes == 1 else f"v{self.lanes}{scalar}"

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


Arm: TypeAlias = Callable[[], list[Reg] | None]

NULL = Reg("ptr", 1, "null")


class Variable(NamedTuple):
    """A stack slot, which LLVM turns back into registers."""

    element: str
    lanes: int
    address: Reg


def element_of(type: ScalarType) -> str:
    return {32: "float", 64: "double"}[type.bits] if type.is_float else f"i{type.bits}"


def bits_of(element: str) -> int:
    return int(FLOATS.get(element, element)[1:])


def constant(element: str, value: int | float, lanes: int = 1) -> Reg:
    text = f"0x{struct.pack('>d', value).hex()}" if element in FLOATS else str(int(value))
    return Reg(element, lanes, text if lanes == 1 else f"splat ({element} {text})")


def constants(element: str, values: Sequence[int | float]) -> Reg:
    return Reg(element, len(values), f"<{', '.join(str(constant(element, x)) for x in values)}>")


def long(value: int) -> Reg:
    return constant("i64", value)


class Module:
    """The definitions of one module, by name."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def variable(self, name: str, initial: Reg) -> Reg:
        """The address of a global, which keeps its value from one launch to the next."""
        self.definitions[name] = f"@{name} = internal global {initial}"
        return Reg("ptr", 1, f"@{name}")

    def __str__(self) -> str:
        notes = '!0 = !{!"branch_weights", i32 1, i32 2000}\n!1 = !{i32 1}\n'
        notes += '!2 = !{!2, !3}\n!3 = !{!"llvm.loop.unroll.full"}\n'
        return "\n".join([*self.definitions.values(), notes])


class Writer:
    """Writes one function of a module."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._slots: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def finish(self, name: str, head: str) -> None:
        """Add the function to the module. `head` is what stands between `define` and `{`."""
        lines = [f"define {head} {{", "entry:", *self._slots, *self._lines, "}\n"]
        self.module.definitions[name] = "\n".join(lines)

    def line(self, text: str) -> None:
        self._lines.append(f"  {text}")

    def define(self, element: str, lanes: int, instruction: str) -> Reg:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"  {name} = {instruction}")
        return Reg(element, lanes, name)

    # Arithmetic. A Python number as the second operand takes the first one's type.

    def binary(self, instruction: str, a: Reg, b: Reg | int | float) -> Reg:
        b = b if isinstance(b, Reg) else constant(a.element, b, a.lanes)
        element = "i1" if instruction[1:4] == "cmp" else a.element
        return self.define(element, a.lanes, f"{instruction} {a}, {b.text}")

    def intrinsic(self, name: str, first: Reg, *rest: Reg | int | float) -> Reg:
        """An intrinsic whose result has its first operand's type."""
        others = [
            x if isinstance(x, Reg) else constant(first.element, x, first.lanes) for x in rest
        ]
        return self.call(first.element, first.lanes, f"llvm.{name}.{first.suffix}", first, *others)

    def convert(self, instruction: str, value: Reg, element: str) -> Reg:
        if value.element == element:
            return value
        target = Reg(element, value.lanes, "").type
        return self.define(element, value.lanes, f"{instruction} {value} to {target}")

    def select(self, condition: Reg, a: Reg, b: Reg) -> Reg:
        return self.define(a.element, a.lanes, f"select {condition}, {a}, {b}")

    def call(self, element: str, lanes: int, name: str, *args: Reg, attributes: str = "") -> Reg:
        result = Reg(element, lanes, "")
        if name not in self.module.definitions:
            parameters = ", ".join(arg.type for arg in args)
            self.module.definitions[name] = f"declare {result.type} @{name}({parameters}) nounwind"
        instruction = f"call {result.type} @{name}({', '.join(map(str, args))}) {attributes}"
        if element != "void":
            return self.define(element, lanes, instruction)
        self.line(instruction)
        return result

    # Vectors

    def splat(self, value: Reg, lanes: int) -> Reg:
        if value.lanes == lanes:
            return value
        if not value.text.startswith("%"):
            return Reg(value.element, lanes, f"splat ({value})")
        first = self.insert(Reg(value.element, lanes, "poison"), value, 0)
        return self.shuffle(first, first, [0] * lanes)

    def insert(self, vector: Reg, value: Reg, lane: Reg | int) -> Reg:
        if vector.lanes == 1:
            return value
        index = lane if isinstance(lane, Reg) else long(lane)
        return self.define(
            vector.element, vector.lanes, f"insertelement {vector}, {value}, {index}"
        )

    def extract(self, vector: Reg, lane: Reg | int) -> Reg:
        if vector.lanes == 1:
            return vector
        index = lane if isinstance(lane, Reg) else long(lane)
        return self.define(vector.element, 1, f"extractelement {vector}, {index}")

    def shuffle(self, a: Reg, b: Reg, picks: Sequence[int]) -> Reg:
        """Lanes picked from `a` followed by `b`."""
        if len(picks) == 1:
            return self.extract((a, b)[picks[0] // a.lanes], picks[0] % a.lanes)
        return self.define(
            a.element, len(picks), f"shufflevector {a}, {b}, {constants('i32', picks)}"
        )

    # Memory

    def stack(self, element: str, count: int, align: int = 8) -> Reg:
        name = f"%s{next(self._numbers)}"
        self._slots.append(f"  {name} = alloca [{count} x {element}], align {align}")
        return Reg("ptr", 1, name)

    def offset(self, base: Reg, element: str, index: Reg | int) -> Reg:
        """The address, or addresses, `index` elements after `base`."""
        index = index if isinstance(index, Reg) else long(index)
        lanes = max(base.lanes, index.lanes)
        return self.define("ptr", lanes, f"getelementptr {element}, {base}, {index}")

    def load(self, address: Reg, element: str, lanes: int = 1) -> Reg:
        type = Reg(element, lanes, "").type
        return self.define(element, lanes, f"load {type}, {address}, align {_align(element)}")

    def store(self, address: Reg, value: Reg) -> None:
        self.line(f"store {value}, {address}, align {_align(value.element)}")

    def stream(self, address: Reg, value: Reg) -> None:
        """A store that bypasses the cache. The address is a multiple of 16."""
        self.line(f"store {value}, {address}, align 16, !nontemporal !1")

    def variable(self, initial: Reg) -> Variable:
        name = f"%s{next(self._numbers)}"
        self._slots.append(f"  {name} = alloca {initial.type}")
        variable = Variable(initial.element, initial.lanes, Reg("ptr", 1, name))
        self.set(variable, initial)
        return variable

    def get(self, variable: Variable) -> Reg:
        return self.load(variable.address, variable.element, variable.lanes)

    def set(self, variable: Variable, value: Reg) -> None:
        self.store(variable.address, value)

    @contextmanager
    def parked(self, variables: Sequence[Variable]) -> Iterator[None]:
        """Hold these in memory over a rare call, or LLVM may spill them on the common path too."""
        slots = [(self.stack(value.type, 1, 16), value) for value in map(self.get, variables)]
        for slot, value in slots:
            self.line(f"store volatile {value}, {slot}, align 16")
        yield
        for variable, (slot, value) in zip(variables, slots, strict=True):
            reload = f"load volatile {value.type}, {slot}, align 16"
            self.set(variable, self.define(value.element, value.lanes, reload))

    # Control. After a jump the caller places a label before writing anything else.

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def place(self, label: str) -> None:
        self._lines.append(f"{label}:")

    def jump(self, label: str, *, unrolls: bool = False) -> None:
        """With `unrolls`, it ends a loop that LLVM is to write out in full."""
        self.line(f"br label %{label}{', !llvm.loop !2' * unrolls}")

    def fall_into(self, label: str) -> None:
        self.jump(label)
        self.place(label)

    def branch(self, condition: Reg, if_true: str, if_false: str, *, rarely: bool = False) -> None:
        weights = ", !prof !0" if rarely else ""
        self.line(f"br {condition}, label %{if_true}, label %{if_false}{weights}")

    def jump_if(self, condition: Reg, label: str, *, rarely: bool = False) -> None:
        otherwise = self.label()
        self.branch(condition, label, otherwise, rarely=rarely)
        self.place(otherwise)

    def jump_unless(self, condition: Reg, label: str) -> None:
        otherwise = self.label()
        self.branch(condition, otherwise, label)
        self.place(otherwise)

    @contextmanager
    def when(self, condition: Reg, *, rarely: bool = False) -> Iterator[None]:
        inside, after = self.label(), self.label()
        self.branch(condition, inside, after, rarely=rarely)
        self.place(inside)
        yield
        self.fall_into(after)

    def either(self, condition: Reg, if_true: Arm, if_false: Arm) -> list[Reg]:
        """Branch, and give the registers of the arm that ran."""
        labels, after = (self.label(), self.label()), self.label()
        self.branch(condition, *labels)
        ends = []
        for label, arm in zip(labels, (if_true, if_false), strict=True):
            self.place(label)
            values, end = arm() or [], self.label()
            self.fall_into(end)
            self.jump(after)
            ends.append([(value, end) for value in values])
        self.place(after)
        return [
            self.define(a.element, a.lanes, f"phi {a.type} [{a.text}, %{x}], [{b.text}, %{y}]")
            for (a, x), (b, y) in zip(*ends, strict=True)
        ]

    @contextmanager
    def while_(self, condition: Callable[[], Reg]) -> Iterator[None]:
        head, after = self.label(), self.label()
        self.fall_into(head)
        self.jump_unless(condition(), after)
        yield
        self.jump(head)
        self.place(after)

    @contextmanager
    def count(self, start: Reg, stop: Reg, step: Reg | int = 1) -> Iterator[Reg]:
        """Loop over `range(start, stop, step)`."""
        counter = self.variable(start)
        with self.while_(lambda: self.binary("icmp slt", self.get(counter), stop)):
            position = self.get(counter)
            yield position
            self.set(counter, self.binary("add nsw", position, step))


def _align(element: str) -> int:
    return 8 if element == "ptr" else max(bits_of(element) // 8, 1)

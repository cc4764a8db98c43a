"""How values and control differ across a gang: neighbouring iterations that run side by side.

A value's *stride* is how much it grows from one lane to the next. Stride 0 is uniform, another
integer is affine, and None is varying. Only the lanes that are active count, so a loop's counter
stays uniform while lanes leave the loop one by one; what they take out with them is varying.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeAlias

from tack.compiler import ir
from tack.lang.types import i64

Stride: TypeAlias = int | None


class Uniformity:
    """`seeds` has the strides that are given. Whatever is read from `unstable` is varying.

    Attributes:
        divergent: The constructs whose end lanes may reach at different times.
        leaky: The constructs that some lanes may leave for good, while others reach the end.
        indices: The values that number the iterations or threads themselves.
        usual_strides: For a varying index that is affine until it is clamped or wrapped at an edge,
            its stride away from the edges. It is a guess, to be tested.
        definitions: The operation that defines each value, where one does.
    """

    def __init__(
        self,
        root: ir.Construct | None,
        seeds: Mapping[ir.Value, Stride],
        unstable: Collection[ir.Buffer] = (),
    ) -> None:
        self.strides = dict(seeds)
        self.indices = {value for value, stride in seeds.items() if stride}
        self._unstable = unstable
        self.divergent: set[ir.Construct] = set()
        self.leaky: set[ir.Construct] = set()
        self.usual_strides: dict[ir.Value, int] = {}
        self.definitions: dict[ir.Value, ir.Op] = {}
        self._changed = root is not None
        while root and self._changed:
            self._changed = False
            self._visit(root, [])

    def stride(self, value: ir.Value) -> Stride:
        return self.strides.get(value, 0)

    def is_evenly_spaced(self, value: ir.Value, depth: int = 8) -> bool:
        """Whether its lanes are a step apart that is known only at run time, as `i * n + k` is."""
        op = self.definitions.get(value)
        if self.stride(value) is not None or not (op and depth):
            return self.stride(value) is not None
        is_linear = op.opcode in ("add", "sub") or (
            op.opcode == "mul" and 0 in map(self.stride, op.operands)
        )
        return is_linear and all(self.is_evenly_spaced(x, depth - 1) for x in op.operands)

    def _visit(self, construct: ir.Construct, enclosing: list[ir.Construct]) -> None:
        enclosing.append(construct)
        for body in construct.bodies:
            for statement in body:
                self._statement(statement, enclosing)
        enclosing.pop()
        if construct in self.divergent:
            self._merge(construct.exit_values, [None] * len(construct.results))

    def _statement(self, statement: ir.Statement, enclosing: list[ir.Construct]) -> None:
        strides = [self.strides.get(operand, 0) for operand in statement.operands]
        match statement:
            case ir.Op(results=[result]):
                self.definitions[result] = statement
                self.strides[result] = _stride_of(statement, strides)
                self.usual_strides.pop(result, None)
                if self.strides[result] is None and (usual := self._usual_stride(statement)):
                    self.usual_strides[result] = usual
            case ir.Access(buffer=buffer):
                shared = isinstance(statement, ir.Load) and buffer.space is not ir.Space.SCRATCH
                stride = 0 if shared and strides[0] == 0 and buffer not in self._unstable else None
                self.strides.update(dict.fromkeys(statement.results, stride))
            case ir.Subgroup():
                self.strides.update(dict.fromkeys(statement.results))
            case ir.Construct():
                if isinstance(statement, ir.Loop):
                    self._merge(statement.arguments, strides)
                elif isinstance(statement, ir.Threads):
                    self.strides[statement.arguments[0]] = 1
                    self.indices.update(statement.arguments)
                elif isinstance(statement, ir.If) and strides[0] != 0:
                    self._diverge(statement)
                self._visit(statement, enclosing)
            case ir.Repeat(target=loop):
                self._merge(loop.arguments, strides)
            case ir.Exit(target=target):
                self._merge(target.results, strides)
                if target is not enclosing[-1]:
                    crossed = enclosing[enclosing.index(target) + 1 :]
                    if not self.divergent.isdisjoint(crossed):
                        self._diverge(target)
                        self.leaky.update(crossed)

    def _usual_stride(self, op: ir.Op) -> Stride:
        if not op.results[0].type.is_integer:
            return None
        values = op.operands[op.opcode == "select" :]
        strides = [self._usually(value) for value in values]
        if op.opcode in ("cast", "rem", "min", "max", "select", "and") and None not in strides:
            return max(strides, key=lambda stride: abs(stride or 0))
        return _affine_stride(op, strides)

    def _usually(self, value: ir.Value) -> Stride:
        """A choice between uniform values, such as a correction at an edge, counts as uniform."""
        op = self.definitions.get(value)
        if op and op.opcode == "select" and all(self.stride(x) == 0 for x in op.operands[1:]):
            return 0
        return self.usual_strides.get(value, self.stride(value))

    def _diverge(self, construct: ir.Construct) -> None:
        self._changed |= construct not in self.divergent
        self.divergent.add(construct)

    def _merge(self, values: list[ir.Value], strides: list[Stride]) -> None:
        for value, stride in zip(values, strides, strict=False):
            if self.strides.setdefault(value, stride) not in (stride, None):
                self.strides[value] = None
                self._changed = True


def _stride_of(op: ir.Op, strides: list[Stride]) -> Stride:
    if all(stride == 0 for stride in strides):
        return 0
    # Narrower integers could wrap between one lane and the next, which an address cannot.
    return _affine_stride(op, strides) if op.results[0].type is i64 else None


def _affine_stride(op: ir.Op, strides: list[Stride]) -> Stride:
    match op.opcode, strides, op.operands:
        case "add", [int(a), int(b)], _:
            return i64.wrap(a + b)
        case "sub", [int(a), int(b)], _:
            return i64.wrap(a - b)
        case "neg", [int(a)], _:
            return i64.wrap(-a)
        case "mul", [int(a), 0], [_, ir.Const(value=int(factor))]:
            return i64.wrap(a * factor)
        case "mul", [0, int(b)], [ir.Const(value=int(factor)), _]:
            return i64.wrap(b * factor)
        case "shl", [int(a), 0], [_, ir.Const(value=int(count))]:
            return i64.wrap(a << count)
    return None

"""Small targets of atomics, which each thread accumulates in a copy of its own.

That is right when the launch only updates the target, in one associative way, and looks at no old
value. A thread's copies share one block, which it allocates at its first chunk and merges into the
targets, atomically, after its last.
"""

from __future__ import annotations

from collections.abc import Sequence

from tack.codegen.llvm.atomics import ASSOCIATIVE, locked_update
from tack.codegen.llvm.writer import NULL, Reg, Writer, constant, element_of, long
from tack.compiler import ir
from tack.compiler.ir.opcodes import identity
from tack.compiler.passes.effects import Effects

_LARGEST_COPY = 2 * 1024 * 1024
"""In bytes. A larger target is seldom contended, and its copies would leave the cache."""

_UPDATES_PER_SCALAR = 4
"""With fewer updates than this for each scalar, filling and merging the copies costs too much."""

_UPDATES_PER_MERGE = 5
"""How many plain updates take as long as merging one scalar."""


def private_targets(loop: ir.Parallel, effects: Effects) -> dict[ir.Buffer, str]:
    """The arguments that may be copied, each with its opcode, if no two arguments overlap."""
    used = {operand for statement in ir.walk([loop]) for operand in statement.operands}
    targets = {}
    for buffer in effects.arguments:
        accesses = effects.accesses[buffer]
        opcode, *others = {getattr(access, "opcode", "") for access in accesses}
        is_blind = all(used.isdisjoint(access.results) for access in accesses)
        if opcode in ASSOCIATIVE and not others and is_blind:
            targets[buffer] = opcode
    return targets


def updated_arguments(loop: ir.Parallel, effects: Effects) -> list[ir.Buffer]:
    """Those whose atomics all come from updates such as `a[k] += e`, and so may skip their locks.

    Other launches with atomics wait meanwhile, so a loop that might wait for one of them has none.
    """
    nested = list(ir.walk([loop]))
    if any(isinstance(s, ir.Atomic) and not s.is_update for s in nested) and any(
        isinstance(s, ir.Loop) and not s.is_counted for s in nested
    ):
        return []
    atomics = {
        buffer: [s for s in effects.accesses[buffer] if isinstance(s, ir.Atomic)]
        for buffer in effects.arguments
    }
    return [b for b, found in atomics.items() if found and all(s.is_update for s in found)]


def size_of_copy(w: Writer, buffer: ir.Buffer, nbytes: Reg, updates: Reg) -> Reg:
    """The number of scalars in a thread's copy, or 0 if this launch is better off with none."""
    scalars = w.binary("udiv", nbytes, buffer.type.itemsize)
    is_small = w.binary("icmp ule", nbytes, _LARGEST_COPY)
    is_busy = w.binary("icmp uge", updates, w.binary("mul", scalars, _UPDATES_PER_SCALAR))
    return w.select(w.binary("and", is_small, is_busy), scalars, long(0))


def slowdown(w: Writer, size: Reg, updates: Reg) -> Reg:
    """The threads that it takes to win back the merging of copies. Without those it is huge."""
    gain = w.binary("sub", updates, w.binary("mul", size, _UPDATES_PER_MERGE))
    threads = w.binary("sdiv", updates, w.intrinsic("smax", gain, 1))
    return w.select(w.binary("icmp eq", size, 0), long(2**62), threads)


class Copies:
    """One thread's copies. `own` is where it keeps their block's address, null at first."""

    def __init__(
        self, w: Writer, own: Reg, targets: dict[ir.Buffer, str], sizes: Sequence[Reg]
    ) -> None:
        self.writer, self.own, self.targets = w, own, targets
        self.sizes = dict(zip(targets, sizes, strict=True))
        self.starts: dict[ir.Buffer, Reg] = {}
        self.nbytes = long(0)
        for buffer, size in self.sizes.items():
            self.starts[buffer] = self.nbytes
            padded = w.binary("add", w.binary("mul", size, buffer.type.itemsize), 63)
            self.nbytes = w.binary("add", self.nbytes, w.binary("and", padded, -64))

    def allocate(self) -> None:
        """Make the block if it is needed. Should that fail, the thread does without."""
        w = self.writer
        is_needed = w.binary("icmp ne", self.nbytes, 0)
        with w.when(w.binary("and", is_needed, w.binary("xor", self._exists(), 1))):
            w.store(self.own, w.call("ptr", 1, "malloc", self.nbytes))
            with w.when(self._exists()):
                for buffer, size in self.sizes.items():
                    with w.count(long(0), size) as k:
                        w.store(self._scalar(buffer, k), self._neutral(buffer))

    def choose(self, buffer: ir.Buffer, target: Reg) -> tuple[Reg, Reg]:
        """Whether there is a copy of this buffer, and the address to update."""
        w = self.writer
        is_private = w.binary("and", self._exists(), w.binary("icmp ne", self.sizes[buffer], 0))
        return is_private, w.select(is_private, self._scalar(buffer, long(0)), target)

    def merge(self, addresses: dict[ir.Buffer, Reg]) -> None:
        w = self.writer
        for buffer, opcode in self.targets.items():
            element, bits = element_of(buffer.type), f"i{buffer.type.bits}"
            with w.count(long(0), self.sizes[buffer]) as k:
                value = w.load(self._scalar(buffer, k), element)
                patterns = (w.convert("bitcast", x, bits) for x in (value, self._neutral(buffer)))
                with w.when(w.binary("icmp ne", *patterns)):
                    address = w.offset(addresses[buffer], element, k)
                    locked_update(w, opcode, buffer.type, address, value)
        w.call("void", 1, "free", w.load(self.own, "ptr"))

    def _exists(self) -> Reg:
        return self.writer.binary("icmp ne", self.writer.load(self.own, "ptr"), NULL)

    def _scalar(self, buffer: ir.Buffer, index: Reg) -> Reg:
        w = self.writer
        start = w.offset(w.load(self.own, "ptr"), "i8", self.starts[buffer])
        return w.offset(start, element_of(buffer.type), index)

    def _neutral(self, buffer: ir.Buffer) -> Reg:
        return constant(element_of(buffer.type), identity(self.targets[buffer], buffer.type))

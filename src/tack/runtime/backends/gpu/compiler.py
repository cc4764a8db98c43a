"""From IR to a device's code, and to the host's part that sizes a launch and packs its scalars."""

from __future__ import annotations

import collections
from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from tack.codegen.c.dialect import Dialect
from tack.codegen.c.layout import Layout
from tack.codegen.llvm.target import host
from tack.lang.errors import UnsupportedError
from tack.lang.types import SCALAR_TYPES, ScalarType, bool_, f64
from tack.runtime.backends.base import Binary, Compiler, Tuning
from tack.runtime.backends.gpu.stepper import Steps

if TYPE_CHECKING:
    from tack.compiler import ir
    from tack.compiler.passes.stages import Stages


class Limits(NamedTuple):
    """What a device can run. Errors name it by `label`, and quote `scratch_cause`."""

    label: str
    dtypes: tuple[ScalarType, ...] = SCALAR_TYPES
    atomic_dtypes: tuple[ScalarType, ...] = SCALAR_TYPES
    threads: int = 1024
    shared_bytes: int = 48 * 1024
    scratch_bytes: int = 256 * 1024
    scratch_cause: str = ""


def supported_types(
    *, has_f64: bool, has_wide_atomics: bool
) -> tuple[tuple[ScalarType, ...], tuple[ScalarType, ...]]:
    """A device's types and those of its atomics, from the two features that it may lack."""
    dtypes = tuple(type for type in SCALAR_TYPES if type is not f64 or has_f64)
    return dtypes, tuple(type for type in dtypes if type.bits < 64 or has_wide_atomics)


class GpuCompiler(Compiler):
    """`identity` must tell this device and its compiler from any whose code could differ."""

    def __init__(self, dialect: Dialect, limits: Limits, identity: str, *, fma: bool) -> None:
        self.dialect, self.limits, self.fma = dialect, limits, fma
        self.has_f64 = f64 in limits.dtypes
        self.has_subgroups = dialect.subgroups is not None
        self.identity = f"{identity} {limits[1:]} {host()}"

    @abstractmethod
    def build(self, source: str, name: str) -> bytes:
        """What the driver loads. `name` is the kernel's, for errors."""

    def build_quickly(self, source: str, name: str) -> bytes:
        """The same with no optimizer, for a compiler that has the quick tier."""
        raise NotImplementedError

    def disassemble(self, source: str, name: str, mode: str) -> str:
        """The "optimized" or "assembly" text."""
        raise UnsupportedError(
            f"{self.limits.label} does not show its {mode} code: use the mode 'source'"
        )

    def compile(self, function: ir.Function, tuning: Tuning) -> Binary:
        from tack.compiler.passes.steps import is_one_step

        if is_one_step(function):
            return self._compile_step(function, tuning)[0]
        return self._compile_in_steps(function, tuning)

    def _compile_in_steps(self, function: ir.Function, tuning: Tuning) -> Binary:
        """The host tests what any step assumes at the start, since no step can decline later."""
        from tack.codegen.llvm.kernel import emit_driver
        from tack.compiler import ir
        from tack.compiler.passes.effects import assumed_apart
        from tack.compiler.passes.steps import cut_into_steps

        apart = assumed_apart(function) if tuning.disjoint else []
        fatal = {s.message for s in ir.walk([function]) if isinstance(s, ir.Report) and s.fatal}
        program = cut_into_steps(function)
        compiled = [self._compile_step(step, tuning) for step in program.steps]
        aligned = {buffer: n for _, each in compiled for buffer, n in each.items()}
        driver = emit_driver(program.host, host(), apart, aligned, program.slots)
        parts = [Binary(host().quick_object_code(driver.source), driver.facts)]
        parts += [binary for binary, _ in compiled]
        sizes = [(len(part.code), part.facts) for part in parts]
        facts = Steps(sizes, program.inputs, program.slots, sorted(fatal))
        return Binary(b"".join(part.code for part in parts), facts._asdict())

    def _compile_step(
        self, function: ir.Function, tuning: Tuning
    ) -> tuple[Binary, dict[ir.Buffer, int]]:
        """With the alignments that its code assumes."""
        from tack.codegen.c.kernel import alignments_of
        from tack.codegen.llvm.kernel import emit_host_part

        stages, source, layout = self._emit(function, tuning)
        assumed = (
            (stages.apart, alignments_of(stages, self.dialect)) if tuning.disjoint else ([], {})
        )
        on_host = emit_host_part(stages.host, host(), *assumed)
        host_code = host().quick_object_code(on_host.source)
        facts = [len(host_code), on_host.facts, layout]
        build = self.build_quickly if tuning.tier == "quick" else self.build
        return Binary(host_code + build(source, function.name), facts), assumed[1]

    def listing(self, function: ir.Function, tuning: Tuning, mode: str) -> str:
        from tack.compiler.passes.steps import cut_into_steps, is_one_step

        steps = [function] if is_one_step(function) else cut_into_steps(function).steps
        sources = [self._emit(step, tuning)[1] for step in steps]
        return "\n".join(
            source if mode == "source" else self.disassemble(source, function.name, mode)
            for source in sources
        )

    def _emit(self, function: ir.Function, tuning: Tuning) -> tuple[Stages, str, Layout]:
        # The emitter is imported only when the cache cannot help.
        from tack.codegen.c.kernel import emit_kernel
        from tack.compiler.passes.stages import divide

        stages = divide(function)
        self._check(stages)
        return stages, *emit_kernel(stages, self.dialect, disjoint=tuning.disjoint)

    def _check(self, stages: Stages) -> None:
        from tack.compiler import ir

        limits, declared = self.limits, collections.Counter[ir.Space]()

        def refuse(feature: str, statement: ir.Statement, cause: str = "") -> None:
            where = f"\n{statement.position.quote()}" if statement.position else ""
            why = f": {cause}" if cause else ""
            raise UnsupportedError(
                f"{limits.label} has no {feature}, which {stages.name} needs{why}{where}"
            )

        for statement in ir.walk(stages.on_device):
            for value in (*statement.operands, *statement.results):
                if value.type not in (*limits.dtypes, bool_):
                    refuse(value.type.name, statement)
            match statement:
                case ir.Atomic(buffer=buffer) if buffer.space is not ir.Space.SCRATCH:
                    if buffer.type not in limits.atomic_dtypes:
                        refuse(f"atomics on {buffer.type}", statement)
                case ir.Clear(buffer=buffer):
                    declared[buffer.space] += buffer.nbytes + -buffer.nbytes % 8
        reducing = stages.threads * sum(type.itemsize for type in stages.reduced_in([stages.loop]))
        shared, scratch = declared[ir.Space.SHARED] + reducing, declared[ir.Space.SCRATCH]
        if stages.threads > limits.threads:
            refuse(f"workgroups of over {limits.threads} threads", stages.loop)
        if shared > limits.shared_bytes:
            need = f"it takes {shared:,}" + f", with {reducing:,} for reductions" * bool(reducing)
            refuse(f"shared memory beyond {limits.shared_bytes:,} bytes", stages.loop, need)
        if scratch > limits.scratch_bytes:
            need = ". ".join(filter(None, [f"it takes {scratch:,}", limits.scratch_cause]))
            refuse(f"scratch beyond {limits.scratch_bytes:,} bytes", stages.loop, need)

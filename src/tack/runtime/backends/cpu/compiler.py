"""Compiles kernels for a CPU."""

from __future__ import annotations

from typing import TYPE_CHECKING

import llvmlite

from tack.codegen.llvm import target
from tack.runtime.backends.base import Binary, Compiler, Tuning

if TYPE_CHECKING:
    from tack.codegen.llvm.kernel import Emitted
    from tack.compiler import ir


class CpuCompiler(Compiler):
    tiers = ("optimized", "quick", "trial")
    finds_races = True
    prefetches = True

    def __init__(self, architecture: str) -> None:
        if architecture and architecture not in target.NAMED_TARGETS:
            known = ", ".join(target.NAMED_TARGETS)
            raise ValueError(f"{architecture!r} is not a CPU architecture: use one of {known}")
        self.target = target.NAMED_TARGETS[architecture] if architecture else target.host()
        self.fma = self.target.fma
        self.identity = f"llvmlite {llvmlite.__version__} {self.target}"

    def compile(self, function: ir.Function, tuning: Tuning) -> Binary:
        from tack.codegen.llvm import quick

        allowance = quick.allowance_of(function) if tuning.tier == "trial" else None
        if not allowance and tuning.tier != "quick":
            emitted = self._emit(function, tuning)
            return Binary(self.target.object_code(emitted.source), emitted.facts)
        if not any(map(quick.sums_floats, function.parallel_loops)):
            tuning = Tuning(lanes=1, disjoint=tuning.disjoint and not allowance)
        seconds, iterations = allowance or (None, None)
        emitted = self._emit(function, tuning, iterations)
        return Binary(self.target.quick_object_code(emitted.source), emitted.facts, seconds)

    def listing(self, function: ir.Function, tuning: Tuning, mode: str) -> str:
        source = self._emit(function, tuning).source
        notes = source[: source.index("\n\n") + 2]
        if mode == "optimized":
            return notes + str(self.target.optimize(source))
        return notes + self.target.assembly(source) if mode == "assembly" else source

    def _emit(
        self, function: ir.Function, tuning: Tuning, most_iterations: int | None = None
    ) -> Emitted:
        # The emitter is imported only when the cache cannot help.
        from tack.codegen.llvm.kernel import emit_kernel

        return emit_kernel(
            function,
            self.target,
            lanes=tuning.lanes,
            disjoint=tuning.disjoint,
            most_iterations=most_iterations,
        )

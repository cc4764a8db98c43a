"""A launch of a kernel in steps, whose control flow runs on the host."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from tack.runtime import devices, profiling
from tack.runtime.backends.base import Binary
from tack.runtime.backends.gpu.launcher import Launcher
from tack.runtime.records import decode_result

if TYPE_CHECKING:
    from tack.runtime.backends.gpu.backend import GpuBackend


class Steps(NamedTuple):
    """The facts of a kernel in steps.

    Attributes:
        parts: The size and the facts of the host's code, and then of each step's.
        inputs, slots: As `compiler.passes.steps.Program` has them.
        fatal: The numbers of the messages that end a launch.
    """

    parts: list[tuple[int, Any]]
    inputs: list[list[str]]
    slots: int
    fatal: list[int]


class Stepper:
    def __init__(self, backend: GpuBackend, binary: Binary) -> None:
        self.facts, binaries, start = Steps(**binary.facts), [], 0
        for size, facts in self.facts.parts:
            binaries.append(Binary(binary.code[start : start + size], facts))
            start += size
        self.host = devices.backend_of("cpu").load(binaries[0])
        self.launchers = [Launcher(backend, each) for each in binaries[1:]]

    def launch(self, flat: list[Any], records: list[bytes] | None = None) -> Any:
        own, records = flat[: self.facts.slots], [] if records is None else records
        return self.host([*own, functools.partial(self._run_step, own, records)], records)

    def _run_step(self, flat: list[Any], records: list[bytes], words: bytes) -> bytes | None:
        """`words` are the step's number and its inputs. Gives its outputs, or None if it failed."""
        number, known = decode_result("i64", words), len(records)
        inputs = decode_result(self.facts.inputs[number], words[8:])
        outputs: bytes | None = self.launchers[number].launch([*flat, *inputs], records)
        if outputs and profiling.ACTIVE:
            profiling.record_readback()
        if any(decode_result("i64", record) in self.facts.fatal for record in records[known:]):
            return None
        return outputs or b""

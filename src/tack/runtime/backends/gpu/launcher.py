"""One launch on a device: the host's part, the stages, and what comes back."""

from __future__ import annotations

import struct
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from tack.codegen.c.layout import ERROR_AT, PRINT_WORDS, PRINTS_AT, Layout
from tack.runtime import devices
from tack.runtime.backends.base import Binary, Memory
from tack.runtime.backends.gpu import forks
from tack.runtime.backends.gpu.driver import DriverError, Entry, OutOfMemoryError

if TYPE_CHECKING:
    from tack.runtime.backends.gpu.backend import GpuBackend

_WORD = struct.Struct("Q")


class Launcher:
    """A launch only queues work, unless the kernel returns, prints or checks its indices."""

    def __init__(self, backend: GpuBackend, binary: Binary) -> None:
        forks.refuse_if_inherited(backend.name)
        host_size, host_facts, layout = binary.facts
        self.backend, self.layout = backend, Layout(*layout)
        self.host = devices.backend_of("cpu").load(Binary(binary.code[:host_size], host_facts))
        try:
            self.entries = backend.with_room(
                f"load {self.layout.name}",
                backend.driver.load,
                binary.code[host_size:],
                self.layout,
            )
        except DriverError as error:
            raise DriverError(f"{backend.device} cannot load {self.layout.name}: {error}") from None
        self.loop = self.entries[self.layout.loop]
        self.scalars_at = 8 * (1 + self.layout.arrays)
        self.is_plain = self.layout.pointers == self.layout.arrays

    def launch(self, flat: list[Any], records: list[bytes] | None = None) -> Any:
        if forks.inherited:
            forks.refuse_if_inherited(self.backend.name)
        words = self.host(flat, records)
        if words is NotImplemented or words is Ellipsis:
            return words
        if not words[0]:
            return None  # The host's part has put an error in the records.
        (groups,) = _WORD.unpack_from(words, self.scalars_at)
        self.backend.queued[self.layout.name] = None
        try:
            if not self.is_plain:
                return self._launch_stages(groups, words, records)
            if groups:
                try:
                    self.loop(groups, self.layout.threads, words[8:])
                except OutOfMemoryError:
                    self._queue(self.loop, groups, self.layout.threads, words[8:])
        except DriverError as error:
            raise self.backend.failure(error) from None
        return None

    def _queue(self, stage: Entry, groups: int, threads: int, parameters: bytes) -> None:
        self.backend.with_room(f"launch {self.layout.name}", stage, groups, threads, parameters)

    def _launch_stages(
        self, groups: int, words: bytes, records: list[bytes] | None
    ) -> bytes | None:
        backend, layout = self.backend, self.layout
        arrays, scalars = words[8 : self.scalars_at], words[self.scalars_at :]
        state = backend.allocate(8 * layout.state_words) if layout.state_words else None
        reports = self._new_reports() if layout.has_reports else None
        indirect = backend.allocate(len(scalars)) if layout.is_indirect else None
        if indirect:
            indirect.write(np.frombuffer(scalars, np.uint8))
        addresses = [_WORD.pack(each.address) for each in (state, reports, indirect) if each]
        parameters = b"".join([*addresses, arrays, b"" if indirect else scalars])
        if layout.before:
            self._queue(self.entries[layout.before], 1, 1, parameters)
        if groups:
            self._queue(self.loop, groups, layout.threads, parameters)
        if layout.after:
            self._queue(self.entries[layout.after], 1, layout.threads, parameters)
        if reports and records is not None:
            self._collect(reports, records)
        return _read(state, 0, layout.outputs) if state and layout.outputs else None

    def _new_reports(self) -> Memory:
        reports = self.backend.allocate(
            8 * (PRINTS_AT + PRINT_WORDS * bool(self.layout.record_words))
        )
        reports.part(0, 8).write(np.zeros(8, np.uint8))
        return reports

    def _collect(self, reports: Memory, records: list[bytes]) -> None:
        head = _read(reports, 0, PRINTS_AT)
        has_failed, asked = struct.unpack_from("II", head)
        printed, at = _read(reports, PRINTS_AT, min(asked, PRINT_WORDS)), 0
        sizes = dict(self.layout.record_words)
        while at < len(printed) and (size := sizes.get(*_WORD.unpack_from(printed, at))):
            records.append(printed[at : at + 8 * size])
            at += 8 * size
        if has_failed:
            records.append(head[8 * ERROR_AT :])
        if asked > PRINT_WORDS:
            warnings.warn(
                f"{self.layout.name} printed more than the {PRINT_WORDS:,} numbers and lines that "
                f"one launch on {self.backend.device} can, and the rest is lost",
                RuntimeWarning,
                stacklevel=2,
            )


def _read(memory: Memory, first: int, words: int) -> bytes:
    out = np.empty(8 * words, np.uint8)
    memory.part(8 * first, 8 * words).read(out)
    return out.tobytes()

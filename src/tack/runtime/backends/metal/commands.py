"""Commands in order, gathered into command buffers, which are costly to submit one by one.

A batch is submitted at once if the GPU is idle, and otherwise when it is full or is waited for.
Metal orders encoders only by the hazards that it tracks, which another library's buffers may have
turned off, so each encoder waits on a fence for the one before.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tack.runtime.backends.gpu.driver import DriverError

MAX_IN_A_BATCH = 64

CAUSES = {
    "Timeout": (
        "The watchdog of macOS stopped work that held the GPU too long: give each launch less work"
    ),
    "OutOfMemory": (
        "The GPU ran out of memory, so that work was lost and Tack has emptied its pool: drop some "
        "arrays, or close other programs that use the GPU"
    ),
    "StackOverflow": (
        "A thread's stack is small on Metal, and holds the kernel's scratch: use less of "
        "tack.local_array, or pass an array to work in"
    ),
}
"""For the failures that are no bad index, by their names in `MTLCommandBufferError`."""


@dataclass
class _Batch:
    """`kept` holds what the commands use, since Metal does not retain all of that."""

    native: Any
    kept: list[Any] = field(default_factory=list)
    commands: int = 0


class Commands:
    """The caller makes sure that calls do not interleave, and provides the autorelease pool."""

    def __init__(self, metal: Any, gpu: Any) -> None:
        self._metal, self._queue, self._fence = metal, gpu.newCommandQueue(), gpu.newFence()
        self._open: _Batch | None = None
        self._submitted: collections.deque[_Batch] = collections.deque()
        self._encoder: Any = None
        self._kind = ""

    @contextmanager
    def encoding(self, kind: str, used: Iterable[Any]) -> Iterator[Any]:
        """An encoder for one command. `kind` is "compute" or "blit"."""
        batch = self._open = self._open or _Batch(self._queue.commandBuffer())
        if kind != self._kind:
            self._end_encoder()
            make = (
                batch.native.blitCommandEncoder
                if kind == "blit"
                else batch.native.computeCommandEncoder
            )
            self._encoder, self._kind = make(), kind
            self._encoder.waitForFence_(self._fence)
        batch.kept += used
        batch.commands += 1
        yield self._encoder
        self._retire(wait=False)
        if not self._submitted or batch.commands >= MAX_IN_A_BATCH:
            self.submit()

    def submit(self) -> None:
        if self._open:
            self._end_encoder()
            batch, self._open = self._open, None
            self._submitted.append(batch)
            batch.native.commit()

    def wait(self) -> None:
        self.submit()
        self._retire(wait=True)

    def _end_encoder(self) -> None:
        if self._kind:
            self._encoder.updateFence_(self._fence)
            self._encoder.endEncoding()
            self._encoder, self._kind = None, ""

    def _retire(self, *, wait: bool) -> None:
        """Forget the batches that are over, and raise the first error among them."""
        failure = None
        while self._submitted:
            native = self._submitted[0].native
            if wait:
                native.waitUntilCompleted()
            if (status := native.status()) == self._metal.MTLCommandBufferStatusError:
                failure = failure or self._failure_of(native.error())
            elif status != self._metal.MTLCommandBufferStatusCompleted:
                break
            self._submitted.popleft()
        if failure:
            raise failure

    def _failure_of(self, error: Any) -> DriverError:
        names = {getattr(self._metal, f"MTLCommandBufferError{name}"): name for name in CAUSES}
        # The watchdog that keeps the display responsive has no code of its own.
        name = "Timeout" if "ImpactingInteractivity" in str(error) else names.get(error.code(), "")
        return DriverError(str(error), name, CAUSES.get(name, ""))

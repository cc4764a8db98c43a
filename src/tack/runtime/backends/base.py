"""What a backend provides: memory, a compiler, a way to launch, and its capabilities."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import numpy.typing as npt

from tack.lang.types import ScalarType

if TYPE_CHECKING:
    from tack.compiler import ir
    from tack.runtime.devices import Device


class Tuning(NamedTuple):
    """Choices that change a kernel's speed and not its meaning.

    Attributes:
        lanes: The lane count that the kernel asks for, if it does.
        disjoint: Whether the code may assume that the arrays it writes overlap no others, and
            that those it takes with wide accesses are aligned.
        tier: "quick" for code that compiles sooner and runs slower. "trial" is quick code that
            declines a large launch, or optimized code if the kernel's work cannot be foreseen.
    """

    lanes: int | None
    disjoint: bool
    tier: str = "optimized"


class Binary(NamedTuple):
    """Compiled code.

    Attributes:
        facts: What loading it needs, as data that JSON can hold.
        allowance: For code on trial, how many seconds it may run before it is worth optimizing.
    """

    code: bytes
    facts: Any
    allowance: float | None = None


class Compiler(ABC):
    """Turns IR into one target's code. It needs no running device.

    Attributes:
        identity: Text that differs between any two compilers whose code could.
        fma: Whether the target has fused multiply-add.
        tiers: The tiers that it has.
        has_f64: Whether the target has f64.
        finds_races: Whether debug mode can watch a launch for races.
        has_subgroups: Whether a subgroup's threads can exchange values without memory.
    """

    identity: str
    fma: bool
    tiers: tuple[str, ...] = ("optimized",)
    has_f64 = True
    finds_races = False
    prefetches = False
    has_subgroups = False

    @abstractmethod
    def compile(self, function: ir.Function, tuning: Tuning) -> Binary: ...

    @abstractmethod
    def listing(self, function: ir.Function, tuning: Tuning, mode: str) -> str:
        """The "source", "optimized" or "assembly" text of a kernel."""


class Memory(ABC):
    """A run of bytes on a device, which stays allocated while this or a part of it is alive."""

    address: int
    nbytes: int

    @abstractmethod
    def part(self, start: int, nbytes: int) -> Memory: ...

    @abstractmethod
    def read(self, out: npt.NDArray[np.uint8]) -> None:
        """Copy all of it to the host, after the work that is queued."""

    @abstractmethod
    def write(self, values: npt.NDArray[np.uint8]) -> None: ...

    @abstractmethod
    def copy_from(self, other: Memory) -> None:
        """Copy from memory of the same size on the same device, which may overlap."""


def rounded_capacity(nbytes: int) -> int:
    """One of eight steps in each doubling, so that near sizes can share recycled blocks."""
    step = 1 << nbytes.bit_length() - 4
    return -(-nbytes // step) * step


class Backend(ABC):
    """One running device. Library code asks for these capabilities, and never for the name.

    Attributes:
        name: The type of the device.
        description: Its make and model, for people.
        supports_f64: Whether arrays and kernels may use f64.
        supports_workgroups: Whether kernels may use shared memory and barriers.
        supports_device_reductions: Whether sums and extremes are found on the device itself.
        supported_dtypes: The scalar types that arrays may hold.
        supported_atomic_dtypes: Those that atomics work on.
        prefers_workgroups: Whether threads that read side by side beat threads with long runs.
        runs_on_host: Whether the device is the host's own processor, as an OpenCL device can be.
        guarantees_progress: Whether a workgroup may wait for another that has already started.
    """

    name: str
    description: str
    supports_f64: bool
    supports_workgroups: bool
    prefers_workgroups: bool
    supports_device_reductions: bool
    supported_dtypes: tuple[ScalarType, ...]
    supported_atomic_dtypes: tuple[ScalarType, ...]
    runs_on_host = False
    guarantees_progress = False

    def __init__(self, device: Device) -> None:
        self.device = device

    @classmethod
    @abstractmethod
    def survey(cls) -> int:
        """How many devices there are. If none, it raises an error with the cause and the remedy."""

    @classmethod
    @abstractmethod
    def compiler_for(cls, architecture: str) -> Compiler:
        """A compiler for a named architecture, or with "" for the usual one."""

    @property
    @abstractmethod
    def compiler(self) -> Compiler: ...

    @abstractmethod
    def load(self, binary: Binary) -> Callable[..., Any]:
        """A function of the flat arguments and, if the kernel reports, a list for its records.

        It gives None, or the words that the kernel returns, or NotImplemented if it did not run
        because it was compiled for disjoint, aligned arrays, or for a smaller launch.
        It gives Ellipsis if it did not run because its precondition failed.
        """

    @abstractmethod
    def allocate(self, nbytes: int) -> Memory: ...

    @abstractmethod
    def adopt(self, address: int, nbytes: int) -> Memory:
        """Memory that someone else owns."""

    @abstractmethod
    def release_memory(self) -> None:
        """Give back the freed memory that is kept for reuse."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the work that is queued."""

"""A backend over a driver."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from tack.lang.types import f64
from tack.runtime.backends.base import Backend, Binary, Memory
from tack.runtime.backends.gpu import forks
from tack.runtime.backends.gpu.compiler import GpuCompiler
from tack.runtime.backends.gpu.driver import Driver, DriverError, OutOfMemoryError
from tack.runtime.backends.gpu.launcher import Launcher
from tack.runtime.backends.gpu.memory import DeviceMemory, Lease, Loan, Pool
from tack.runtime.backends.gpu.stepper import Stepper

if TYPE_CHECKING:
    from tack.runtime.devices import Device

_T = TypeVar("_T")


class GpuBackend(Backend):
    """A device with its own memory and a queue. A subclass supplies the driver and the compiler.

    Attributes:
        queued: The names of the kernels that have been launched since the device was last idle.
    """

    supports_workgroups = True
    prefers_workgroups = True
    supports_device_reductions = True

    def __init__(self, device: Device, driver: Driver, compiler: GpuCompiler) -> None:
        super().__init__(device)
        self.driver, self._compiler = driver, compiler
        self.supported_dtypes = compiler.limits.dtypes
        self.supported_atomic_dtypes = compiler.limits.atomic_dtypes
        self.supports_f64 = f64 in self.supported_dtypes
        self.pool = Pool(driver)
        self.queued: dict[str, None] = {}

    @classmethod
    def survey(cls) -> int:
        forks.refuse_if_inherited(cls.name)
        count = cls.start_driver()
        forks.started.add(cls.name)
        return count

    @classmethod
    @abstractmethod
    def start_driver(cls) -> int:
        """How many devices there are. If none, it raises an error with the cause and the remedy."""

    @property
    def compiler(self) -> GpuCompiler:
        return self._compiler

    def load(self, binary: Binary) -> Callable[..., Any]:
        return (Stepper if isinstance(binary.facts, dict) else Launcher)(self, binary).launch

    def allocate(self, nbytes: int) -> DeviceMemory:
        try:
            lease = self.call(self.pool.lease, nbytes)
        except MemoryError:
            raise MemoryError(f"no room on {self.device} for {nbytes:,} bytes") from None
        return DeviceMemory(self, lease.address, nbytes, lease)

    def release_memory(self) -> None:
        if self.name not in forks.inherited:
            self.pool.clear()

    def synchronize(self) -> None:
        if self.name not in forks.inherited:
            self.call(self.driver.synchronize)
            self.note_idle()

    # Other libraries' memory

    def adopt(self, address: int, nbytes: int) -> DeviceMemory:
        """It is checked, since a kernel that met a wrong address could end all use of the GPU."""
        for end in (address, address + nbytes - 1) if nbytes else ():
            index = self.call(self.driver.device_at, end)
            if index != self.device.index:
                where = f"in no {self.name} device's memory" if index is None else "on {}:{}"
                raise ValueError(
                    f"the {nbytes:,} bytes at {address:#x} are not on {self.device}: "
                    f"{end:#x} is {where.format(self.name, index)}"
                )
        return DeviceMemory(self, address, nbytes, None)

    def borrow(self, handle: int, offset: int, nbytes: int, owner: object) -> DeviceMemory:
        """Memory as DLPack names it. `owner` is kept until it is neither seen nor worked on."""
        address = self.adopt(handle + offset, nbytes).address
        return DeviceMemory(self, address, nbytes, Loan(self.driver, owner, nbytes))

    def lend(self, memory: Memory) -> tuple[int, int]:
        """DLPack's handle and offset. Another library may then queue work on the memory."""
        if isinstance(memory, DeviceMemory) and isinstance(memory.owner, Lease):
            memory.owner.export()
        return memory.address if memory.nbytes else 0, 0

    def precede(self, stream: int) -> None:
        self.call(self.driver.precede, stream)

    # Errors

    def with_room(self, purpose: str, call: Callable[..., _T], *arguments: Any) -> _T:
        """Make a call that needs the device's memory, and again with the pool empty if it must."""
        with suppress(OutOfMemoryError):
            return call(*arguments)
        self.pool.clear()
        try:
            return call(*arguments)
        except OutOfMemoryError as error:
            raise MemoryError(
                f"no room on {self.device} to {purpose}, even with Tack's pool emptied: {error}. "
                "A kernel needs memory for its code and its threads' scratch: drop some arrays"
            ) from None

    def note_idle(self) -> None:
        """After a call that has waited for the queue."""
        self.queued = {}
        self.driver.release_deferred(wait=True)

    def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """A kernel's fault comes to light in some later call, which must say whose it could be."""
        forks.refuse_if_inherited(self.name)
        try:
            return function(*arguments)
        except DriverError as error:
            raise self.failure(error) from None

    def failure(self, error: DriverError) -> DriverError:
        if error.is_explained:
            return error
        names, self.queued = list(self.queued)[-8:], {}
        suspects = f", after the launch of {', '.join(names)}" if names else ""
        guess = "tack.set_debug(True) finds an index that is out of bounds" if names else ""
        cause = (
            "The device ran out of memory" if isinstance(error, OutOfMemoryError) else error.cause
        )
        advice = f". {cause or guess}" if cause or guess else ""
        explained = DriverError(f"{self.device} failed{suspects}: {error}{advice}")
        explained.is_explained = True
        return explained

"""Links compiled kernels into the process, against the runtime in `launch.ll` and `threads.ll`."""

from __future__ import annotations

import ctypes
import itertools
import os
import re
import struct
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy.typing as npt

from tack.codegen.llvm import target
from tack.runtime import cache, settings
from tack.runtime.backends.base import Binary

MAX_THREADS = 1024
_LOCAL_RANKS = "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"

_FOR_KERNELS = (
    *("tack_run", "tack_poll", "tack_report", "tack_now", "tack_call"),
    *("tack_join", "tack_leave", "tack_skip_locks", "tack_resume_locks"),
)
_METH_FASTCALL = 0x80
_CLOCK = (
    "PyTime_PerfCounterRaw" if sys.version_info >= (3, 13) else "_PyTime_GetPerfCounterWithInfo"
)


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def thread_limit() -> int:
    return settings.count("TACK_CPU_THREADS", MAX_THREADS) or usable_cores()


def usable_cores() -> int:
    """The ranks that `mpiexec` starts on one machine share its cores."""
    affinity, cores = getattr(os, "sched_getaffinity", None), os.cpu_count() or 1
    ranks = max(settings.count(name, 2**31) or 1 for name in _LOCAL_RANKS)
    return min(len(affinity(0)) if affinity else cores, max(cores // ranks, 1), MAX_THREADS)


class NativeRuntime:
    def __init__(self) -> None:
        threads = thread_limit()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._jit = llvm.create_lljit_compiler(use_jit_link=sys.platform != "win32")
        self._names = (f"library{number}" for number in itertools.count())
        source = "".join(
            (Path(__file__).parent / name).read_text("utf-8")
            for name in ("launch.ll", "threads.ll")
        )
        imports = {
            name: _python_symbol(name) for name in re.findall(r"declare .* @(Py\w+)", source)
        }
        imports |= {
            "read_clock": _python_symbol(_CLOCK),
            "None": id(None),
            "NotImplemented": id(NotImplemented),
            "Ellipsis": id(Ellipsis),
        }
        exports = (
            *_FOR_KERNELS,
            "tack_launch",
            "tack_describe",
            "tack_reset",
            "tack_threads",
            "tack_shared_launches",
        )
        self._library = self._link(_object_code(source), imports, exports)
        self._method = _MethodDef(b"launch", self._library["tack_launch"], _METH_FASTCALL, None)
        self._describe = _MethodDef(
            b"describe", self._library["tack_describe"], _METH_FASTCALL, None
        )
        self._threads = ctypes.c_int64.from_address(self._library["tack_threads"])
        self.threads = threads
        reset = ctypes.PYFUNCTYPE(None, ctypes.c_ulong)(self._library["tack_reset"])
        reset(threading.main_thread().ident)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: reset(threading.get_ident()))
        # The pool's threads run this code until the process ends, so it must outlive Python.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    @property
    def threads(self) -> int:
        """The most threads that a launch uses, the caller's included."""
        return self._threads.value

    @threads.setter
    def threads(self, count: int) -> None:
        self._threads.value = min(count, MAX_THREADS)

    @property
    def shared_launches(self) -> int:
        """How many launches have been shared with the pool's threads."""
        return ctypes.c_int64.from_address(self._library["tack_shared_launches"]).value

    def load(self, binary: Binary) -> Callable[..., Any]:
        """A built-in function that launches the kernel. The code is freed when that is."""
        slots, outputs = binary.facts
        imports = {name: self._library[name] for name in _FOR_KERNELS}
        library = self._link(binary.code, imports, ["tack_kernel"])
        # This is %Kernel of launch.ll.
        kernel = struct.pack("Pqq", library["tack_kernel"], outputs, len(slots)) + slots.encode()
        launcher: Callable[..., Any] = _new_builtin(
            ctypes.addressof(self._method), (bytearray(kernel), library), None
        )
        return launcher

    def describer_like(self, example: npt.NDArray[Any], flags: int) -> Callable[..., Any]:
        """A built-in function that is true of an ndarray like this one, and appends it to a list.

        Args:
            flags: Those of NumPy's C API that must be as the example has them.
        """
        dtype = example.dtype
        # This is %Pattern of launch.ll.
        wanted = example.ndim, dtype.itemsize, flags, example.flags.num & flags
        pattern = bytearray(struct.pack("Pqqqqq", id(dtype), *wanted, object.__basicsize__))
        return _new_builtin(ctypes.addressof(self._describe), (pattern, dtype), None)  # type: ignore[no-any-return]

    def _link(self, code: bytes, imports: dict[str, int], exports: Iterable[str]) -> Any:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        return builder.link(self._jit, next(self._names))


def _python_symbol(name: str) -> int:
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def _object_code(source: str) -> bytes:
    key = cache.key("runtime", llvmlite.__version__, repr(target.host()))
    for _, code in cache.entries(key):
        return code
    # A thread's identifier is a C long, which has 32 bits on Windows.
    source = source.replace("%long", f"i{8 * ctypes.sizeof(ctypes.c_ulong)}")
    # It is written as the optimizer would leave it.
    code = target.host().object_code(source, optimized=False)
    cache.store(key, None, code)
    return code

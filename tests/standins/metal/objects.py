"""Devices, buffers, libraries and pipelines."""

import collections
import ctypes
import mmap
import weakref
from types import SimpleNamespace

import numpy as np

from tests.standins.host.compilers import BuildError
from tests.standins.metal import shaders
from tests.standins.metal.bridge import MTL, Object, demand
from tests.standins.metal.commands import Fence, Queue

Size = collections.namedtuple("Size", "width height depth")

_GUARD_BYTES, _ALIGNMENT, _JUNK_BYTES = 1 << 16, 256, 1 << 20
_STACK_BYTES = 64 << 10
"""Apple gives no figure. Users report that frames of 77 KB fit and that 91 KB do not."""
_MAY_MOVE, _FIXED, _NO_RESERVE = 1, 2, 0x4000
_libc = ctypes.CDLL(None)
_libc.mmap.restype = _libc.mremap.restype = ctypes.c_long


def _system(name, *arguments):
    result = getattr(_libc, name)(*map(ctypes.c_long, arguments))
    assert result != -1, name
    return result


class Device(Object):
    def __init__(self, ordinal):
        self.ordinal, self.capacity, self.used = ordinal, 16 << 30, 0
        self.queues, self.libraries = weakref.WeakSet(), weakref.WeakSet()
        self.planned_faults = []

    def name(self):
        return f"Stand-in GPU {self.ordinal}"

    def registryID(self):
        return 1000 + self.ordinal

    def supportsFamily_(self, family):
        return family in (MTL.GPUFamilyMetal3, MTL.GPUFamilyApple7)

    def hasUnifiedMemory(self):
        return True

    def recommendedMaxWorkingSetSize(self):
        return self.capacity

    def currentAllocatedSize(self):
        return self.used

    def maxBufferLength(self):
        return 8 << 30

    def maxThreadsPerThreadgroup(self):
        return Size(1024, 1024, 1024)

    def maxThreadgroupMemoryLength(self):
        return 32 << 10

    def newCommandQueue(self):
        self.queues.add(queue := Queue(self))
        return queue

    def newFence(self):
        return Fence()

    def newBufferWithLength_options_(self, length, options):
        demand(0 < length <= self.maxBufferLength(), "a buffer is empty or too large")
        if self.used + length > self.capacity:
            return None
        return Buffer(self, length, options >> MTL.ResourceStorageModeShift)

    def newBufferWithBytes_length_options_(self, contents, length, options):
        buffer = self.newBufferWithLength_options_(length, options)
        ctypes.memmove(buffer.on_host, contents, length)
        return buffer

    def newBufferWithBytesNoCopy_length_options_deallocator_(self, pages, length, options, _):
        start = np.frombuffer(pages, np.uint8).ctypes.data
        demand(length and not (start | length) % mmap.PAGESIZE, "the memory is not whole pages")
        demand(options == MTL.ResourceStorageModeShared, "the storage must be shared")
        is_mapped = _libc.msync(ctypes.c_void_p(start), ctypes.c_size_t(length), 1) == 0
        return Buffer(self, length, MTL.StorageModeShared, start) if is_mapped else None

    def newLibraryWithSource_options_error_(self, source, options, _):
        demand(options and not options.is_fast, "fast math would break IEEE 754")
        demand(options.version == MTL.LanguageVersion3_0, "the language's version is not 3.0")
        try:
            self.libraries.add(library := Library(source))
        except BuildError as error:
            return None, str(error)
        return library, None

    def newComputePipelineStateWithFunction_error_(self, function, _):
        if function.library.scratch_bytes > _STACK_BYTES:
            return None, "Compute function exceeds available stack space"
        return Pipeline(self, function), None


class Buffer(Object):
    """The GPU sees it at another address, between guard pages, and only while it is in use."""

    def __init__(self, device, length, storage, wrapped=None):
        self.gpu, self.size, self.storage, self.pages = device, length, storage, None
        self.on_host = self.on_gpu = wrapped
        if wrapped:
            return
        span = length + -length % mmap.PAGESIZE
        skipped = span - (length + -length % _ALIGNMENT)
        anonymous = mmap.MAP_ANONYMOUS | _NO_RESERVE
        host = _system("mmap", 0, span, 3, mmap.MAP_SHARED | anonymous, -1, 0)
        arena = _system("mmap", 0, span + 2 * _GUARD_BYTES, 0, mmap.MAP_PRIVATE | anonymous, -1, 0)
        self.pages = (
            _system("mremap", host, 0, span, _MAY_MOVE | _FIXED, arena + _GUARD_BYTES),
            span,
        )
        self.on_host, self.on_gpu = host + skipped, self.pages[0] + skipped
        self._allow(0)
        ctypes.memset(self.on_host, 0xA5, min(length, _JUNK_BYTES))
        device.used += length

        def release():
            _system("munmap", host, span)
            _system("munmap", arena, span + 2 * _GUARD_BYTES)
            device.used -= length

        weakref.finalize(self, release).atexit = False

    def _allow(self, usage):
        """Metal's bits for reading and for writing are the system's."""
        if self.pages:
            _system("mprotect", *self.pages, usage)

    def contents(self):
        demand(self.storage == MTL.StorageModeShared, "a private buffer has no contents")
        return SimpleNamespace(
            as_buffer=lambda count: memoryview((ctypes.c_char * count).from_address(self.on_host))
        )

    def length(self):
        return self.size

    def gpuAddress(self):
        return self.on_gpu

    def storageMode(self):
        return self.storage

    def device(self):
        return self.gpu


class CompileOptions(Object):
    is_fast, version = True, None

    def setLanguageVersion_(self, version):
        self.version = version

    def setFastMathEnabled_(self, is_fast):
        self.is_fast = is_fast


class Library(Object):
    def __init__(self, source):
        self.shaders, self.scratch_bytes = shaders.build(source), shaders.scratch_bytes(source)

    def newFunctionWithName_(self, name):
        return Function(self, self.shaders[name]) if name in self.shaders else None


class Function(Object):
    def __init__(self, library, shader):
        self.library, self.shader = library, shader


class Pipeline(Object):
    def __init__(self, device, function):
        self.gpu, self.function = device, function

    def maxTotalThreadsPerThreadgroup(self):
        """With no hint, a kernel that needs many registers can get very few."""
        return self.function.shader.most_threads or 64

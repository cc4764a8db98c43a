"""For tests that look inside a stand-in driver."""

import ctypes
import gc
import struct
import subprocess
import sys
from contextlib import contextmanager

import tack
from tack.runtime import devices
from tests.gpus import standin_or_skip


@contextmanager
def inspected(name):
    """Gives the stand-in, idle and with an empty pool. Only a test may make it refuse a call."""
    standin = standin_or_skip(name)
    with tack.device(name):
        gc.collect()
        tack.sync()
        devices.backend_of(None).pool.clear()
        standin.refusals()
        yield standin
        gc.collect()
    refusals = standin.refusals()
    standin.recover()
    assert not refusals, refusals


@tack.kernel
def shift_in(x, digit):
    for i in range(len(x)):
        x[i] = 10 * x[i] + digit


def hoarder(nbytes):
    """A kernel with this much scratch, which numbers an array from 1."""
    size = tack.constant(nbytes)

    @tack.kernel
    def hoard(x):
        for i in range(len(x)):
            own = tack.local_array(tack.u8, size)
            own[i] = i + 1
            x[i] = own[i]

    return hoard


def digits(device=None):
    return tack.array([0, 0, 0], tack.i64, device=device)


def python(program, environment=None):
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


# From dlpack.h: a DLTensor, and what a DLManagedTensorVersioned has before it.
TENSOR, PREFIX = struct.Struct("PiiiBBHPPQ"), struct.Struct("IIPPQ")
READ_ONLY, IS_COPIED = 1, 2
CAPSULE_NAMES = {False: b"dltensor", True: b"dltensor_versioned"}

new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def contents(capsule, versioned=True):
    start = pointer_in(capsule, CAPSULE_NAMES[versioned])
    raw = ctypes.string_at(start, PREFIX.size * versioned + TENSOR.size)
    data, *device, ndim, code, bits, _, shape, _, offset = TENSOR.unpack(raw[-TENSOR.size :])
    return {
        "address": data + offset,
        "device": tuple(device),
        "type": (code, bits),
        "shape": struct.unpack(f"{ndim}q", ctypes.string_at(shape, 8 * ndim)),
        "flags": PREFIX.unpack_from(raw)[-1] if versioned else None,
    }


class Relay:
    """Hides that an array is Tack's."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

"""What is particular to Metal: selectors, batches, binding, shared storage, and its limits."""

import ast
import ctypes
import gc
import inspect
import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import tack
from tack.runtime import devices
from tack.runtime.backends import metal
from tack.runtime.backends.metal import commands
from tests.runtime.backends.helpers import (
    PREFIX,
    TENSOR,
    Relay,
    contents,
    digits,
    hoarder,
    inspected,
    new_capsule,
    pointer_in,
    python,
    shift_in,
)
from tests.support import load

pytestmark = pytest.mark.backends("metal")


@pytest.fixture(autouse=True)
def standin():
    with inspected("metal") as standin:
        yield standin


def test_every_selector_and_constant_in_the_source_is_in_the_wheels_metadata():
    """As it runs, the stand-in also checks each call's arguments against the metadata."""
    from tests.standins.metal import bridge, commands, objects

    files = Path(metal.__file__).parent.glob("*.py")
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    globals_ = {name for name in names if name.startswith("MTL")}
    selectors = {name for name in names - globals_ if re.search("[a-z][A-Z]|[a-z]_$", name)}
    assert globals_ <= {*bridge.constants, *bridge.functions, "MTLCompileOptions"}
    assert len(selectors) > 30
    assert {name.replace("_", ":") for name in selectors} <= set(bridge.selectors)
    classes = [
        x for module in (commands, objects) for x in vars(module).values() if inspect.isclass(x)
    ]
    assert selectors <= {name for cls in classes for name in vars(cls)}


def test_the_stand_in_refuses_what_metal_would(standin):
    from tests.standins.metal import bridge, shaders

    gpu = standin.gpus[0]
    with pytest.raises(KeyError, match="newBufferWithSize:"):
        type("Invented", (bridge.Object,), {"newBufferWithSize_": lambda self, size: None})
    for misuse in (
        lambda: gpu.newBufferWithLength_options_(1.5, 0),
        lambda: gpu.newBufferWithLength_options_(0, 0),
        lambda: gpu.newLibraryWithSource_options_error_("", None, None),
        lambda: gpu.newCommandQueue().commandBuffer(),
    ):
        with pytest.raises(bridge.MetalMisuse):
            misuse()
    assert len(standin.refusals()) == 4
    for source, reason in [
        ("void f(int* x) {}", "no address space"),
        ("void f() { double x; }", "poisoned"),
        ("void f(device int* x) { threadgroup int* y = x; }", "cannot initialize"),
    ]:
        with pytest.raises(shaders.BuildError, match=reason):
            shaders.build(source)


def test_launches_are_batched_while_the_gpu_is_busy(standin):
    x, count = tack.zeros(3, tack.i32), 3 * commands.MAX_IN_A_BATCH + 10

    @tack.kernel
    def increment(x):
        for i in range(len(x)):
            x[i] += 1

    tack.sync()
    before = standin.calls("commit")
    increment(x)
    assert standin.calls("commit") == before + 1
    for _ in range(count):
        increment(x)
    assert standin.calls("commit") == before + 4
    assert (x[0], standin.calls("commit")) == (count + 1, before + 5)


@pytest.mark.parametrize("count", [40, 600])
def test_more_arrays_than_binding_slots_or_inline_bytes(count):
    program = load("""
        @tack.kernel
        def add_all(out, *arrays):
            for i in range(len(out)):
                for k, x in enumerate(arrays):
                    out[i] += k * x[i]
    """)
    whole, out = tack.arange(2 * count, dtype=tack.i32), tack.zeros(2, tack.i32)
    program.add_all(out, *(whole[2 * k : 2 * k + 2].copy() for k in range(count)))
    assert out.numpy().tolist() == [sum(k * (2 * k + i) for k in range(count)) for i in range(2)]


def test_f64_and_wide_atomics_are_refused_by_name():
    @tack.kernel
    def widen(x):
        for i in range(len(x)):
            x[i] = tack.f64(x[i]) * 0.1

    @tack.kernel
    def count(x):
        for _ in range(9):
            tack.atomic_add(x, 0, 1)

    for use, lacking in [
        (lambda: tack.array(np.zeros(3)), "f64"),
        (lambda: widen(tack.ones(1)), r"f64, which widen needs(.|\n)*tack.f64\(x"),
        (lambda: count(tack.zeros(1, tack.i64)), "atomics on i64"),
    ]:
        with pytest.raises(tack.UnsupportedError, match=f"metal:0.*{lacking}"):
            use()
    count(x := tack.zeros(1))
    assert x[0] == 9 and "atomic_float" not in tack.inspect(count, x)


def test_a_copy_that_is_not_of_whole_words():
    x = tack.array(np.arange(9, dtype=np.uint8))
    shift_in(x, 1)
    tack.copyto(x[5:8], x[1:4])
    assert x.numpy().tolist() == [1, 11, 21, 31, 41, 11, 21, 31, 81]


@pytest.mark.parametrize("is_met_by_a_finalizer", [False, True])
def test_a_failed_batch_names_its_kernels_and_leaves_the_device_usable(is_met_by_a_finalizer):
    @tack.kernel(checked=False)
    def stray(x, far):
        for i in range(len(x)):
            x[i + far] = 1

    x = digits()
    borrowed = tack.from_dlpack(Relay(x))
    stray(x, 100)
    if is_met_by_a_finalizer:
        del borrowed
    with pytest.raises(RuntimeError, match=r"metal:0 failed, after the launch of .*stray.*outside"):
        x.numpy()
    shift_in(x, 3)
    assert x[0] == 3


@pytest.mark.parametrize(
    ("code", "description", "cause"),
    [
        ("Timeout", "Caused GPU Hang Error", "watchdog"),
        (
            "Internal",
            "(0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)",
            "watchdog",
        ),
        ("OutOfMemory", "Insufficient Memory", "ran out of memory"),
        ("StackOverflow", "Stack Overflow", "scratch"),
    ],
)
def test_a_failure_that_is_no_bad_index_is_named(standin, code, description, cause):
    from tests.standins.metal import bridge, commands

    shift_in(x := digits(), 1)
    tack.empty(1000)
    number = getattr(bridge.MTL, f"CommandBufferError{code}")
    standin.gpus[0].planned_faults.append(commands.Fault(description, number))
    with pytest.raises(RuntimeError, match=f"after the launch of shift_in: .*{cause}") as failure:
        x.numpy()
    assert "index" not in str(failure.value)
    assert bool(devices.backend_of(None).pool.idle_bytes) == (code != "OutOfMemory")


def test_scratch_that_the_stack_cannot_hold_is_named():
    with pytest.raises(RuntimeError, match=r"cannot load hoard: .*stack space.*tack.local_array"):
        hoarder(100_000)(digits())


def test_the_hosts_memory_is_used_in_place_and_overlaps_are_seen():
    host = np.arange(5000)
    short, whole = (
        tack.array_from_ptr(host.ctypes.data + 8, n, tack.i64, writable=True) for n in (3, 4999)
    )
    shift_in(whole, 1)
    shift_in(short, 2)
    tack.copyto(whole[1:4], short)
    del short, whole
    assert host[:6].tolist() == [0, 112, 112, 212, 312, 51] and host[-1] == 49_991
    assert not devices.backend_of(None).driver._buffers.foreign
    with pytest.raises(ValueError, match="Metal cannot use the 24 bytes at 0x1000"):
        tack.array_from_ptr(0x1000, 3, tack.i64)
    assert tack.array_from_ptr(0, 0, tack.i32).sum() == 0


def test_an_export_is_a_buffer_and_an_offset_and_is_ready(standin):
    shift_in(x := digits(), 5)
    capsule = x[1:].__dlpack__(max_version=(1, 0))
    assert contents(capsule)["device"] == (8, 0) and not standin.live().queued
    raw = ctypes.string_at(pointer_in(capsule, b"dltensor_versioned") + PREFIX.size, TENSOR.size)
    handle, *_, offset = TENSOR.unpack(raw)
    buffer = sys.modules["objc"].objc_object(c_void_p=ctypes.c_void_p(handle))
    assert (offset, struct.unpack_from("q", buffer.contents().as_buffer(16), offset)) == (8, (5,))


class Foreign:
    """Two i64, 16 bytes into an `MTLBuffer`."""

    def __init__(self, buffer):
        self.buffer, self.shape = buffer, np.array([2])
        handle = sys.modules["objc"].pyobjc_id(buffer)
        tensor = TENSOR.pack(handle, 8, 0, 1, 0, 64, 1, self.shape.ctypes.data, 0, 16)
        self.managed = np.frombuffer(bytearray(PREFIX.pack(1, 0, 0, 0, 0) + tensor), np.uint8)

    def __dlpack_device__(self):
        return 8, 0

    def __dlpack__(self, *, stream, max_version):
        assert stream is None
        return new_capsule(self.managed.ctypes.data, b"dltensor_versioned", None)


def test_an_import_must_be_a_shared_buffer_of_this_gpu(standin):
    mtl, (gpu, other) = sys.modules["Metal"], standin.gpus
    shared, private = mtl.MTLResourceStorageModeShared, mtl.MTLResourceStorageModePrivate
    foreign = Foreign(gpu.newBufferWithBytes_length_options_(np.arange(4).tobytes(), 32, shared))
    shift_in(tack.from_dlpack(foreign), 9)
    assert struct.unpack("4q", foreign.buffer.contents().as_buffer(32)) == (0, 1, 29, 39)
    for owner, length, options, message in [
        (gpu, 32, private, "shared storage"),
        (other, 32, shared, "another GPU"),
        (gpu, 24, shared, "has 24 bytes"),
    ]:
        foreign = Foreign(owner.newBufferWithLength_options_(length, options))
        with pytest.raises(BufferError, match=message) as refusal:
            tack.from_dlpack(foreign)
        del refusal
        gc.collect()


def test_elsewhere_it_says_that_it_needs_macos():
    out = python("from tack import cli; cli.execute(['devices'])")
    assert re.search("^metal +unavailable: Metal exists only on macOS", out, re.MULTILINE)

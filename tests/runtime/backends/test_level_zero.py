"""What is particular to Level Zero: ctypes against the header, capabilities, and contexts."""

import ctypes
import re
import subprocess

import pytest

import tack
from tack.interop.level_zero import adopt_context
from tack.runtime import devices
from tack.runtime.backends.level_zero import api, compiler, discovery, structures
from tests.runtime.backends.helpers import contents, digits, inspected, python, shift_in
from tests.standins import host

pytestmark = pytest.mark.backends("level_zero")


@pytest.fixture(autouse=True)
def standin():
    with inspected("level_zero") as standin:
        yield standin


# The header

_SIGNATURE = """
template <class T> constexpr char letter = __is_pointer(T) ? 'p' : sizeof(T) == 4 ? 'i' : 'q';
template <class... T> constexpr bool takes(ze_result_t (*)(T...), const char* letters) {
    return ((letter<T> == *letters++) && ...) && !*letters;
}
"""


def compiler_s_objections(claims):
    source = "#include <stddef.h>\n#include <level_zero/ze_api.h>\n" + _SIGNATURE
    source += "".join(f"static_assert({claim});\n" for claim in claims)
    command = [host.cxx_compiler().path, "-xc++", "-std=c++17", "-fsyntax-only", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True).stderr


def claims_about(name, structure):
    type = f"ze_{name}_t"
    yield f"sizeof({type}) == {ctypes.sizeof(structure)}"
    for field, _ in structure._fields_:
        yield f"offsetof({type}, {field}) == {getattr(structure, field).offset}"
        yield f"sizeof({type}::{field}) == {getattr(structure, field).size}"
    if hasattr(structure, "stype"):
        yield f"ZE_STRUCTURE_TYPE_{name.upper()} == {structure().stype}"


def test_every_structure_constant_and_signature_is_the_headers():
    claims = [claim for pair in structures.ALL.items() for claim in claims_about(*pair)]
    claims += [f"ZE_{name} == {value}" for name, value in vars(api.Ze).items() if name.isupper()]
    claims += [f"ZE_RESULT_ERROR_{name} == {code}" for code, name in api.ERRORS.items()]
    claims += [f'takes({name}, "{letters}")' for name, letters in api.SIGNATURES.items()]
    assert len(claims) > 250 and compiler_s_objections(claims) == ""


def test_a_wrong_structure_or_signature_would_be_caught():
    class Narrow(ctypes.Structure):
        _fields_ = tuple((f"groupCount{axis}", ctypes.c_uint16) for axis in "XYZ")

    assert "offsetof" in compiler_s_objections(claims_about("group_count", Narrow))
    for letters in "p", "pi", "pqp":
        assert compiler_s_objections([f'takes(zeEventHostSynchronize, "{letters}")'])


def test_the_loaders_validation_is_on(standin):
    wanted, before = structures.context_desc(flags=2**20), standin.calls("create_context")
    with pytest.raises(RuntimeError, match="0x7800000c"):  # INVALID_ENUMERATION
        api.created(api.loader().zeContextCreate, discovery.gpus()[0].driver, wanted)
    assert standin.calls("create_context") == before


# Capabilities and errors


def test_f64_and_wide_atomics_follow_the_device():
    @tack.kernel
    def count(x):
        for _ in range(9):
            tack.atomic_add(x, 0, 1)

    count(x := tack.zeros(1, tack.f64))
    assert x[0] == 9
    with tack.device("level_zero:1"):
        count(x := tack.zeros(1))
        assert x[0] == 9 and not devices.backend_of(None).supports_f64
        with pytest.raises(tack.UnsupportedError, match=r"level_zero:1.*f64"):
            tack.zeros(1, tack.f64)
        with pytest.raises(tack.UnsupportedError, match="level_zero:1 has no atomics on i64"):
            count(tack.zeros(1, tack.i64))


def test_a_refusal_by_ocloc_names_the_kernel_and_quotes_the_log():
    with pytest.raises(RuntimeError, match=r"cannot compile broken (.|\n)*'nonsense'"):
        devices.backend_of(None).compiler.build("nonsense x;", "broken")


def test_spirv_that_is_invalid_or_too_much_for_the_device_is_refused_with_the_log(standin):
    first, second = (devices.backend_of(f"level_zero:{k}") for k in range(2))
    spirv = first.compiler.build("__kernel void k(__global double* x) { *x += 1; }", "k")
    with pytest.raises(RuntimeError, match="MODULE_BUILD_FAILURE\nthe device lacks capability"):
        second.driver._build(spirv)
    with pytest.raises(RuntimeError, match="spirv-val refused it"):
        first.driver._build(spirv[:-4])
    assert len(standin.refusals()) == 2 and not standin.live().events


def test_a_lost_device_names_its_kernels(standin):
    shift_in(x := digits(), 1)
    standin.fail_next("wait_for_event", 0x7000_0001)
    with pytest.raises(RuntimeError, match=r"after the launch of shift_in: .*DEVICE_LOST"):
        tack.sync()
    assert standin.refusals()
    shift_in(x, 2)
    assert x[0] == 12


def test_the_real_loader_with_no_gpu_and_a_missing_library(monkeypatch):
    out = python("from tack import cli; cli.execute(['devices'])")
    assert re.search("^level_zero +unavailable: .*install Intel's GPU driver", out, re.MULTILINE)
    monkeypatch.setattr(api, "LOADER", "libabsent.so")
    monkeypatch.setattr(compiler, "LIBRARY", "libabsent.so")
    for load in api.loader, compiler.ocloc:
        with pytest.raises(RuntimeError, match=r"libabsent\.so, was not found: install"):
            load.__wrapped__()


# Other libraries


def test_an_export_waits_on_the_host_since_queues_cannot_be_named(standin):
    shift_in(x := digits(), 1)
    assert contents(x.__dlpack__(stream=-1, max_version=(1, 0)))["device"] == (14, 0)
    assert standin.live().queued
    x.__dlpack__(stream=object())
    assert not standin.live().queued


def test_memory_is_in_the_default_context_where_sycl_looks_for_it():
    context, found = (
        api.default_context(discovery.gpus()[0].driver),
        structures.memory_allocation_properties(),
    )
    assert context
    for index, gpu in enumerate(discovery.gpus()):
        x = digits(f"level_zero:{index}")
        address = contents(x.__dlpack__(max_version=(1, 0)))["address"]
        assert (
            api.created(api.loader().zeMemGetAllocProperties, context, address, found) == gpu.handle
        )


def test_a_driver_with_no_default_context_gets_one_of_tacks_own(standin, monkeypatch):
    monkeypatch.setattr(devices, "_started", {})
    standin.fail_next("default_context", 1)
    before = standin.calls("create_context")
    assert digits("level_zero")[0] == 0 and standin.calls("create_context") == before + 1


@pytest.mark.parametrize("call", ["append_launch", "append_barrier"])
def test_a_launch_with_no_room_is_queued_once(standin, call):
    shift_in(x := digits(), 1)
    standin.fail_next(call, 0x7000_0003)
    shift_in(x, 2)
    assert x[0] == 12 and standin.refusals()


def test_an_applications_context_is_adopted_with_its_memory(standin, monkeypatch):
    ze, gpu = api.loader(), discovery.gpus()[1]
    context = api.created(ze.zeContextCreate, gpu.driver, structures.context_desc())
    wanted = (structures.device_mem_alloc_desc(), 24, 8, gpu.handle)
    theirs = api.created(ze.zeMemAllocDevice, context, *wanted)
    with pytest.raises(ValueError, match="in no level_zero device's memory"):
        tack.array_from_ptr(theirs, 3, tack.i64, device="level_zero:1")
    with pytest.raises(RuntimeError, match="level_zero:1 is already in another context"):
        adopt_context(context, gpu.handle)

    monkeypatch.setattr(devices, "_started", {})
    contexts = standin.calls("create_context")
    device = adopt_context(context, gpu.handle)
    assert device == adopt_context(context, gpu.handle) == tack.Device("level_zero", 1)
    x = tack.array_from_ptr(theirs, 3, tack.i64, device=device, writable=True)
    tack.copyto(x, [1, 2, 3])
    tack.kernel(shift_in.__wrapped__)(x, 4)
    assert x.numpy().tolist() == [14, 24, 34] and standin.calls("create_context") == contexts
    ze.zeMemFree(context, theirs)
    for arguments in (0, gpu.handle), (context, 12345):
        with pytest.raises(ValueError, match="handle"):
            adopt_context(*arguments)

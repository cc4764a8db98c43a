"""What every native backend must do, seen from inside its stand-in driver.

A stand-in runs work only when something waits for it, so a missing or extra wait shows.
"""

import gc
import os

import numpy as np
import pytest

import tack
from tack import cli
from tack.runtime import devices
from tack.runtime.backends.gpu.lock import DriverLock
from tests import standins
from tests.runtime.backends.helpers import Relay, digits, inspected, python, shift_in

pytestmark = pytest.mark.backends(*standins.NAMES)


@pytest.fixture
def standin(backend):
    with inspected(backend.name) as standin:
        yield standin


@pytest.mark.quick
def test_launches_and_copies_queue_in_order_until_the_host_reads(standin):
    x, early = digits(), digits()
    shift_in(x, 1)
    tack.sync()
    for digit in 2, 3:
        shift_in(x, digit)
    tack.copyto(early, x)
    shift_in(x, 4)
    assert standin.live().queued == 4
    assert (x[0], early[0], standin.live().queued) == (1234, 123, 0)


def test_the_hosts_values_may_change_once_they_are_given(standin):
    x = tack.array(values := np.arange(5))
    values[:] = 0
    assert x.numpy().tolist() == [0, 1, 2, 3, 4]


def test_two_devices_have_their_own_code_memory_and_queues(standin):
    first, second = (digits(f"{standin.name}:{index}") for index in range(2))
    tack.sync()
    for digit in 1, 2:
        shift_in(first, digit)
        shift_in(second, digit + 4)
    assert (first[0], standin.live(0).queued, standin.live(1).queued) == (12, 0, 2)
    tack.sync()
    assert standin.live(1).queued == 0
    assert second.to_device(first.device).numpy().tolist() == [56] * 3

    @tack.kernel
    def assign(x, y):
        for i in range(len(x)):
            x[i] = y[i]

    with pytest.raises(ValueError, match=f"`x` is on {first.device}, `y` is on {second.device}"):
        assign(first, second)


def test_no_such_device(standin):
    with pytest.raises(RuntimeError, match=f"no device {standin.name}:2: use an index under 2"):
        tack.set_default_device(f"{standin.name}:2")
    assert tack.device_count(standin.name) == 2


def test_both_devices_are_listed(standin, capsys):
    assert cli.execute(["devices"]) == 0
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert all(lines[f"{standin.name}:{k}"].startswith(f"Stand-in GPU {k} (") for k in range(2))


def test_the_pool_gives_its_blocks_back_when_memory_runs_out(standin):
    pool, x = devices.backend_of(None).pool, tack.array(np.zeros(2**17, np.int64))
    shift_in(x, 1)
    del x
    with standin.memory_limit(2**19):
        assert pool.idle_bytes == 2**20 and standin.live().queued
        larger = tack.array(np.ones(2**20 + 2**18, np.uint8))
        assert pool.idle_bytes == 0
        for nbytes in 2**19, 2**62:
            with pytest.raises(
                MemoryError, match=f"no room on {larger.device} for {nbytes:,} bytes"
            ):
                tack.empty(nbytes, tack.u8)
    assert larger[-1] == 1
    assert all(refusal.endswith("out of memory") for refusal in standin.refusals())


def test_memory_that_the_pool_cannot_keep_outlives_its_work(standin, monkeypatch):
    @tack.kernel
    def add_up(x, out):
        for i in range(len(x)):
            tack.atomic_add(out, 0, x[i])

    monkeypatch.setattr(devices.backend_of(None).driver, "total_bytes", 2**22)
    out, before = tack.zeros(1, tack.i32), standin.live().bytes
    add_up(tack.ones(2**18, tack.i32), out)
    assert (out[0], standin.live().bytes) == (2**18, before)


def test_a_dropped_kernel_is_unloaded_after_its_work(standin):
    x, before = digits(), standin.live().modules
    kernel = tack.kernel(shift_in.__wrapped__)
    kernel(x, 5)
    assert standin.live().modules == before + 1 and standin.live().queued
    del kernel
    gc.collect()
    assert (x[0], standin.live().modules) == (5, before)


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_a_round_trip_through_dlpack_shares_memory(standin, shape):
    for dtype in np.uint8, np.int64, np.float32:
        x = tack.array(np.zeros((2, *shape), dtype), device=f"{standin.name}:1")[1:]
        back = tack.from_dlpack(Relay(x))
        back[...] = 5
        assert (back.device, back.dtype, back.shape) == (x.device, x.dtype, x.shape)
        np.testing.assert_array_equal(x.numpy(), np.full(x.shape, 5, dtype), strict=True)


def test_an_import_keeps_its_owner_until_the_work_on_it_is_done(standin):
    x, before = digits(), standin.live().bytes
    tack.sync()
    shift_in(borrowed := tack.from_dlpack(Relay(x)), 7)
    del x
    assert (standin.live().queued, standin.live().bytes) == (1, before)
    del borrowed
    if standin.name in ("cuda", "hip"):
        assert standin.live().queued and standin.live().bytes == before
        tack.sync()
    assert standin.live().queued == 0 and standin.live().bytes < before


@pytest.mark.backends("cuda", "hip")
@pytest.mark.parametrize("release", [tack.sync, tack.release_memory, lambda: digits()[0]])
def test_dropping_shared_arrays_does_not_wait(standin, release):
    digits()
    before, shared = standin.live().bytes, [tack.empty(1000, tack.i64) for _ in range(3)]
    tack.sync()
    while shared:
        shift_in(tack.from_dlpack(Relay(shared[-1])), 1)
        shared.pop().__dlpack__()
    tack.empty(1000, tack.i64).__dlpack__()
    assert standin.live().queued == 6  # Each launch, and an event after it.
    release()
    assert standin.live().bytes <= before and not standin.live().events


@pytest.mark.backends("cuda", "hip")
@pytest.mark.parametrize("is_imported", [False, True])
def test_dropped_shared_arrays_are_not_hoarded(standin, monkeypatch, is_imported):
    monkeypatch.setattr(devices.backend_of(None).driver, "total_bytes", 8 * 2**15)
    before, held = standin.live().bytes, []
    for _ in range(30):
        shift_in(x := tack.empty(2**13, tack.u8), 0)
        tack.from_dlpack(Relay(x)) if is_imported else x.__dlpack__()
        del x
        held.append((standin.live().bytes - before) // 2**13)
    assert max(held) == (8 if is_imported else 4)


@pytest.mark.backends("cuda", "hip")
def test_a_dropped_export_makes_way_when_memory_runs_out(standin):
    tack.empty(2**20, tack.u8).__dlpack__()
    with standin.memory_limit(0):
        tack.empty(2**20, tack.u8)
    assert len(standin.refusals()) == 1


@pytest.mark.backends("cuda", "hip")
@pytest.mark.parametrize("step", ["load", "launch"])
def test_a_kernel_with_no_room_empties_the_pool_and_else_says_so(standin, step):
    kernel, x = tack.kernel(shift_in.__wrapped__), digits()
    if step == "launch":
        kernel(x[:0], 1)  # This loads it, and launches nothing.
    with standin.memory_limit(0), pytest.raises(MemoryError, match=f"room on .* {step} shift_in"):
        kernel(x, 2)
    tack.empty(1000)
    with standin.memory_limit(0):
        kernel(x, 3)
    assert x[0] == 3 and all(reason.endswith("out of memory") for reason in standin.refusals())


@pytest.mark.backends("cuda", "hip")
def test_a_stage_with_no_room_is_queued_again(standin):
    x = tack.array([1, 2, 3])
    assert x.sum() == 6
    tack.empty(1000)
    standin.fail_next("cuLaunchKernel", 2)  # CUDA_ERROR_OUT_OF_MEMORY
    frees = standin.calls("cuMemFree")
    assert x.sum() == 6 and standin.calls("cuMemFree") > frees and standin.refusals()


@pytest.mark.backends("cuda", "hip", "level_zero")
def test_a_pointer_must_be_to_this_devices_memory(standin):
    x, host, name = digits(), np.zeros(3, np.int64), standin.name
    address = x._memory.address
    shift_in(tack.array_from_ptr(address + 8, 2, tack.i64, writable=True), 4)
    assert x.numpy().tolist() == [0, 4, 4]
    assert tack.array_from_ptr(0, 0, tack.i32).numpy().size == 0
    # Each of Level Zero's devices has a context of its own, which knows no other's memory.
    with pytest.raises(ValueError, match=rf"not on {name}:1: .* is (on {name}:0|in no level_zero)"):
        tack.array_from_ptr(address, 3, tack.i32, device=f"{name}:1")
    for start, size in (host.ctypes.data, 3), (address, 2**50):
        with pytest.raises(ValueError, match=f"is in no {name} device's memory"):
            tack.array_from_ptr(start, size, tack.i32)
    assert all("not the device's memory" in refusal for refusal in standin.refusals())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_fork_is_told_to_spawn_and_keeps_the_cpu(standin):
    program = f"""if True:
        import os, sys, tack, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x = tack.ones(3, device="{standin.name}")
        if os.fork():
            os.wait()
            print(x.numpy().sum())
        else:
            for use in "x.fill(2)", "x.numpy()", "tack.empty(3, device='{standin.name}:1')":
                try:
                    exec(use)
                except RuntimeError as error:
                    print("'spawn'" in str(error))
            del x
            tack.sync()
            print(tack.arange(3).sum(), flush=True)
            os._exit(0)
    """
    assert python(program, standin.environment()).split() == ["True"] * 3 + ["3", "3.0"]


@pytest.mark.backends("cpu")
def test_a_finalizers_chore_waits_for_the_call_that_it_interrupts():
    lock, log = DriverLock(), []
    with lock:
        lock.soon(lambda: lock.soon(lambda: log.append("nested")) or log.append("chore"))
        log.append("call")
    lock.soon(lambda: log.append("idle"))
    assert log == ["call", "chore", "nested", "idle"]

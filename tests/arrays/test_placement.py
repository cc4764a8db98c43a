"""Which device arrays end up on. A second CPU backend stands in for another device."""

import numpy as np
import pytest

import tack
from tack.algorithms import exclusive_scan
from tack.arrays import Components, ConstantArray, CountingArray, Permutation
from tack.runtime import devices
from tack.runtime.backends.cpu import CpuBackend
from tests.arrays.samples import assert_holds

HERE, THERE = tack.Device("cpu"), tack.Device("cpu", 1)
SECOND = CpuBackend(THERE)


@pytest.fixture(autouse=True)
def _two_devices(monkeypatch):
    SECOND.runtime = devices.backend_of(HERE).runtime
    monkeypatch.setitem(devices._started, THERE, SECOND)
    with tack.device(HERE):
        yield


def test_results_follow_their_inputs_unless_told_otherwise():
    a = tack.arange(4, device=THERE)
    counting = CountingArray(4, device=THERE)
    for source in (a, counting, Permutation(a, [0, 1, 2, 3])):
        made = (tack.array(source), source.copy(), tack.concat([source]), source[:])
        for result in made:
            assert result.device == THERE
            assert_holds(result, range(4), np.int32)
        assert tack.empty_like(source).device == exclusive_scan(source)[0].device == THERE
        for result in (
            source.to_device(HERE),
            tack.array(source, device=HERE),
            tack.concat([source], device=HERE),
        ):
            assert (result.device, source.device) == (HERE, THERE)
            assert_holds(result, range(4), np.int32)
    with tack.device(THERE):
        assert tack.zeros(1).device == tack.array([1]).device == ConstantArray(1, 0).device == THERE


def test_copyto_crosses_devices_and_converts():
    out = tack.empty(3, tack.u8)
    tack.copyto(out, tack.array([1.5, 2, 3], device=THERE))
    assert_holds(out, [1, 2, 3], np.uint8)


def test_mixing_devices_is_refused():
    @tack.kernel
    def copy(values, out):
        for i in range(len(out)):
            out[i] = values[i]

    with pytest.raises(ValueError, match=r"`out` is on cpu, `values\.\w+` is on cpu:1"):
        copy(ConstantArray(1, 0, device=THERE), tack.empty(1))
    with pytest.raises(ValueError, match="component 1 is on cpu:1"):
        Components(tack.empty(1), tack.empty(1, device=THERE))

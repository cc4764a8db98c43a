"""Counting bits, and a workgroup's compacting store."""

import numpy as np
import pytest

import tack
from tack.math import popcount, trailing_zeros


@tack.kernel
def count(x, ones, zeros):
    for i in range(len(x)):
        ones[i], zeros[i] = popcount(x[i]), trailing_zeros(x[i])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint64"])
def test_the_counts_are_those_of_the_written_bits(backend, dtype):
    limits, width = np.iinfo(dtype), 8 * np.dtype(dtype).itemsize
    x = np.random.default_rng(0).integers(limits.min, limits.max, 200, dtype)
    x = np.r_[
        x << (np.arange(200) % width).astype(dtype), np.array([0, limits.min, limits.max], dtype)
    ]
    written = [f"{int(number) % 2**width:0{width}b}" for number in x]
    expected = [[w.count("1") for w in written], [width - len(w.rstrip("0")) for w in written]]
    outs = tack.empty(len(x), dtype), tack.empty(len(x), dtype)
    count(tack.array(x), *outs)
    assert [out.numpy().tolist() for out in outs] == expected
    assert [popcount(x).tolist(), trailing_zeros(x).tolist()] == expected


def test_floats_have_no_bits_to_count():
    x = tack.ones(3)
    with pytest.raises(tack.CompileError, match="popcount takes integers"):
        count(x, x.copy(), x.copy())


@pytest.mark.parametrize("size", [7, 96])
def test_a_compacting_store_keeps_the_order_call_after_call(backend, size):
    @tack.kernel(workgroup_size=size)
    def positive(x, out, counts):
        for _ in range(len(counts) * size_):
            place = first = 3 * size_ * tack.group_id()
            for turn in range(3):
                value = x[first + turn * size_ + tack.thread_id()]
                place += tack.block_compress(out, place, value, value > 0)
            if tack.thread_id() == 0:
                counts[tack.group_id()] = place - first

    size_ = tack.constant(size)
    x = np.random.default_rng(1).integers(-9, 9, (4, 3 * size), "i4")
    out, counts = tack.zeros(x.size, tack.i32), tack.zeros(4, tack.i32)
    positive(tack.array(x.ravel()), out, counts)
    for row, kept, count in zip(x, out.numpy().reshape(4, -1), counts.numpy(), strict=True):
        assert kept[:count].tolist() == row[row > 0].tolist()
        assert not kept[count:].any()

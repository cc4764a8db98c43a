"""Looking back past tiles that know only their own sums, which a stand-in's tiles never have to."""

import numpy as np
import pytest

import tack
from tack.algorithms.look_back import OWN, WITH_EARLIER, _sum_before
from tack.algorithms.radix_tiles import _LookingBack
from tack.lang.subgroups import block_scan, match_byte

pytestmark = pytest.mark.usefixtures("backend")


def statuses(counts, knowing):
    """The tile `knowing` has its sum with all earlier ones. Those before it must not be added."""
    words = counts << 2 | OWN
    words[knowing] = counts[: knowing + 1].sum(axis=0) << 2 | WITH_EARLIER
    return words


@tack.kernel
def sum_before(words, tile, out):
    for i in range(len(out)):
        out[i] = _sum_before(words, 2, tile)


@pytest.mark.backends("cuda", "hip")
def test_a_scan_s_tile_sums_back_to_the_nearest_that_knows(backend):
    counts, out = np.random.default_rng(0).integers(-(2**40), 2**40, 600), tack.empty(256, tack.i64)
    for knowing in 0, 87, 88, 343, 344, 599:
        sum_before(tack.array(np.r_[0, 0, statuses(counts, knowing)]), 600, out)
        assert (out.numpy() == counts.sum()).all()


@tack.kernel
def starts(earlier, tile, out):
    for d in range(len(out)):
        out[d] = earlier.start(tile, tack.i32(d))


@pytest.mark.backends("cuda", "hip")
def test_a_sort_s_tile_does_so_for_each_digit(backend):
    counts, out = np.random.default_rng(0).integers(4096, size=(9, 256)), tack.empty(256, tack.i32)
    earlier = _LookingBack(10 * 4096, tack.zeros((1, 256), tack.i32), 10)
    for knowing in 0, 4, 8:
        earlier.words[:9] = statuses(counts, knowing)
        starts(earlier, 9, out)
        assert (out.numpy() == counts.sum(axis=0)).all()
        assert (earlier.words.numpy()[9] == out.numpy() + np.arange(256) << 2 | WITH_EARLIER).all()


def in_groups(x, before, total, peers):
    for i in range(len(x)):
        before[i], total[i] = block_scan(x[i])
        peers[i] = match_byte(tack.i32(x[i] & 0xC3))


@pytest.mark.parametrize("size", [32, 96])
def test_subgroups_give_the_same_with_and_without_hardware(size):
    x = np.random.default_rng(size).integers(-(2**40), 2**40, (2, size))
    before, total, peers = (tack.empty(x.size, type) for type in (tack.i64, tack.i64, tack.u32))
    tack.kernel(workgroup_size=size)(in_groups)(tack.array(x.ravel()), before, total, peers)
    assert (before.numpy() == (x.cumsum(axis=1) - x).ravel()).all()
    assert (total.numpy() == x.sum(axis=1).repeat(size)).all()
    lanes = (x & 0xC3).reshape(-1, 32)
    same = np.packbits(lanes[:, :, None] == lanes[:, None], axis=-1, bitorder="little")
    assert (peers.numpy() == same.view("u4").ravel()).all()

"""tack.random against the published generators in Python's integers, and against statistics.

The seeds are fixed. Each bound is about five standard errors, so any sound generator would pass.
"""

import functools
import math

import numpy as np
import pytest

import tack
from tack import random
from tests.support import load

pytestmark = pytest.mark.usefixtures("backend")

WORD = 2**32
COUNT = 200_000


def rotate(word, count):
    return (word << count | word >> 32 - count) % WORD


def threefry(counter, key=(0, 0, 0, 0)):
    """Threefry-4x32 with 13 rounds."""
    first = (10, 11, 13, 23, 6, 17, 25, 18)
    second = (26, 21, 27, 5, 20, 11, 10, 20)
    schedule = [*key, 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    x = list(counter)
    for number in range(13):
        if number % 4 == 0:
            x = [(word + schedule[(number // 4 + k) % 5]) % WORD for k, word in enumerate(x)]
            x[3] = (x[3] + number // 4) % WORD
        partners = (3, 1) if number % 2 else (1, 3)
        for even, odd, counts in zip((0, 2), partners, (first, second), strict=True):
            x[even] = (x[even] + x[odd]) % WORD
            x[odd] = rotate(x[odd], counts[number % 8]) ^ x[even]
    return x


def xoshiro(s):
    """The next output of xoshiro128++, whose state `s` is advanced in place."""
    output, shifted = (rotate((s[0] + s[3]) % WORD, 7) + s[0]) % WORD, (s[1] << 9) % WORD
    for target, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
        s[target] ^= s[source]
    s[2], s[3] = s[2] ^ shifted, rotate(s[3], 11)
    return output


def reference_seed(index, stream):
    return threefry([x >> shift & WORD - 1 for x in (index, stream) for shift in (0, 32)])


@tack.kernel
def draw_each(indices, streams, draw, values, states):
    for i in range(len(indices)):
        state = random.seed(indices[i], streams[i])
        for k in range(values.shape[1]):
            values[i, k], state = draw(state)
        states[i] = state


def draws(indices, streams, count=1, draw=random.uniform, dtype=tack.f32):
    """The values, with a row for each seed, and the states after them."""
    indices, streams = map(tack.array, np.broadcast_arrays(indices, streams))
    values = tack.empty((len(indices), count), dtype)
    states = tack.empty(len(indices), tack.vec4(tack.u32))
    draw_each(indices, streams, draw, values, states)
    return values.numpy().astype(float), states.numpy()


@functools.cache
def with_dtype(draw, dtype):
    source = f"@tack.func\ndef typed(state):\n    return draw(state, {dtype})\n"
    return load(source, draw=draw, np=np).typed


def assert_uniform(values):
    """Kolmogorov and Smirnov's test."""
    ordered = np.sort(values, axis=None)
    assert np.abs(ordered - np.linspace(0, 1, len(ordered))).max() * len(ordered) ** 0.5 < 2.6


def assert_independent(x, y):
    """Pearson's test on a grid of 32 × 32 cells, and the correlation."""
    counts, _, _ = np.histogram2d(x, y, 32, [(0, 1), (0, 1)])
    statistic = ((counts - counts.mean()) ** 2).sum() / counts.mean()
    assert abs(statistic - 1023) < 5 * math.sqrt(2 * 1023)
    assert abs(np.corrcoef(x, y)[0, 1]) < 5 / math.sqrt(len(x))


def test_the_reference_gives_its_authors_known_answers():
    assert threefry([0] * 4) == [0x531C7E4F, 0x39491EE5, 0x2C855A92, 0x3D6ABF9A]
    ones = [WORD - 1] * 4
    assert threefry(ones, ones) == [0xC4189358, 0x1C9CC83A, 0xD5881C67, 0x6A0A89E0]
    state = [1, 2, 3, 4]
    assert [xoshiro(state) for _ in range(5)] == [641, 1573767, 3222811527, 3517856514, 836907274]


@pytest.mark.quick
@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint64])
def test_states_and_uniforms_are_the_published_ones(dtype):
    info, rng = np.iinfo(dtype), np.random.default_rng(0)
    edges = np.array([(0, 0), (1, 0), (0, 1), (info.min, info.max), (info.max, info.min)], dtype)
    seeds = np.concatenate([edges, rng.integers(info.min, info.max, (32, 2), dtype)])
    expected = [reference_seed(*pair) for pair in seeds.tolist()]
    assert draws(*seeds.T, count=0)[1].tolist() == expected
    values, states = draws(*seeds.T, count=9)
    assert values.tolist() == [[(xoshiro(s) >> 8) / 2**24 for _ in range(9)] for s in expected]
    assert states.tolist() == expected


def test_an_f64_kernel_draws_the_same_numbers(f64_backend):
    for draw in (random.uniform, random.normal):
        narrow, wide = (draws(np.arange(50), 3, 4, draw, dtype) for dtype in (tack.f32, tack.f64))
        np.testing.assert_array_equal(narrow[0], wide[0])


def test_asking_for_f32_changes_nothing():
    for draw, dtype in ((random.normal, tack.f32), (random.direction3, tack.vec3())):
        plain, typed = (draws([1, 2], 3, 4, d, dtype) for d in (draw, with_dtype(draw, "tack.f32")))
        np.testing.assert_equal(typed, plain)


def wide_uniform(state):
    """The first 53 bits of two words."""
    return ((xoshiro(state) << 32 | xoshiro(state)) >> 11) / 2**53


def wide_direction2(state):
    angle = math.tau * wide_uniform(state)
    return np.array([-math.cos(angle), -math.sin(angle)])


def wide_normal(state):
    return math.sqrt(-2 * math.log1p(-wide_uniform(state))) * wide_direction2(state)[0]


def wide_direction3(state):
    z = 1 - 2 * wide_uniform(state)
    return [*wide_direction2(state) * math.sqrt((1 - z) * (1 + z)), z]


@pytest.mark.parametrize(
    ("draw", "spelling", "reference", "dtype", "tolerance"),
    [
        (random.uniform, "tack.f64", wide_uniform, tack.f64, 0),
        (random.uniform, "np.float64", wide_uniform, tack.f64, 0),
        (random.normal, "dtype=tack.f64", wide_normal, tack.f64, 1e-14),
        (random.direction2, "tack.f64", wide_direction2, tack.vec2(tack.f64), 2e-15),
        (random.direction3, "tack.f64", wide_direction3, tack.vec3(tack.f64), 2e-15),
    ],
)
def test_f64_draws_are_the_reference_s(f64_backend, draw, spelling, reference, dtype, tolerance):
    expected = [reference_seed(index, 5) for index in range(37)]
    values, states = draws(np.arange(37), 5, 6, with_dtype(draw, spelling), dtype)
    wanted = [[reference(state) for _ in range(6)] for state in expected]
    np.testing.assert_allclose(values, wanted, rtol=0, atol=tolerance)
    assert states.tolist() == expected


def test_f64_draws_are_random_down_to_their_last_bits(f64_backend):
    values, _ = draws(np.arange(COUNT), 1, 2, with_dtype(random.uniform, "tack.f64"), tack.f64)
    low = values * 2**32 % 1
    for x, y in (values.T, low.T, (values[:, 0], low[:, 0]), (low[:, 0], values[:, 1])):
        assert_uniform(x)
        assert_independent(x, y)
    assert abs((values * 2**53 % 2).mean() - 0.5) < 5 * 0.5 / math.sqrt(values.size)
    values, _ = draws(np.arange(COUNT), 1, 2, with_dtype(random.normal, "dtype=tack.f64"), tack.f64)
    assert_normal(values)


def test_the_lowest_and_highest_f64_stay_in_range(f64_backend):
    @tack.kernel
    def first_draws(states, out):
        for i in range(len(states)):
            out[i] = [random.uniform(states[i], tack.f64)[0], random.normal(states[i], tack.f64)[0]]

    states = [[0, 0, 1, 0], [WORD - 1, WORD - 2, 0, 1]]
    assert [wide_uniform(list(state)) for state in states] == [0, 1 - 2**-53]
    out = tack.empty(2, tack.vec2(tack.f64))
    first_draws(tack.array(states, tack.vec4(tack.u32)), out)
    assert out.numpy()[:, 0].tolist() == [0, 1 - 2**-53]
    assert np.isfinite(out.numpy()).all()


def test_one_sequence_is_uniform_and_has_no_memory():
    (values,), _ = draws([7], 0, COUNT)
    assert_uniform(values)
    for lag in (1, 2, 4):
        assert_independent(values[:-lag], values[lag:])


@pytest.mark.parametrize("step", [1, 1 << 16, 1 << 32])
def test_neighbouring_indices_and_streams_are_unrelated(step):
    run = np.arange(COUNT) * step
    by_index, by_stream = draws(run, 0, 2)[0], draws(0, run, 2)[0]
    for values in (by_index, by_stream):
        assert_uniform(values[:, 0])
        assert_independent(values[:-1, 0], values[1:, 0])
        assert_independent(values[:-1, 1], values[1:, 0])
        assert_independent(*values.T)
    assert_independent(by_index[:, 0], by_stream[:, 0])
    assert_independent(by_index[:, 0], draws(run, 1)[0][:, 0])


def test_the_statistics_catch_a_poor_generator():
    values = (np.arange(COUNT) * 1664525 + 1013904223) % WORD / WORD
    with pytest.raises(AssertionError):
        assert_independent(values[:-1], values[1:])
    with pytest.raises(AssertionError):
        assert_uniform(values**1.03)


def test_normal():
    assert_normal(draws(np.arange(COUNT), 1, 2, random.normal)[0])


def assert_normal(values):
    ranks = 0.5 + 0.5 * np.vectorize(math.erf)(values / math.sqrt(2))
    assert_uniform(ranks)
    assert_independent(*ranks.T)
    expected = values.size * math.erfc(3 / math.sqrt(2))
    assert abs((np.abs(values) > 3).sum() - expected) < 5 * math.sqrt(expected)


@pytest.mark.parametrize(("draw", "n"), [(random.direction2, 2), (random.direction3, 3)])
def test_directions(draw, n):
    v, _ = draws(np.arange(COUNT), 2, 2, draw, tack.vec(n))
    np.testing.assert_allclose(np.linalg.norm(v, axis=-1), 1, atol=5e-7)
    turns = np.arctan2(v[..., 1], v[..., 0]) / math.tau + 0.5
    assert_uniform(turns)
    assert_independent(*turns.T)
    if n == 3:
        # By Archimedes' theorem the height along any axis is uniform.
        for axis in (*np.eye(3), np.array([1, 2, 2]) / 3):
            assert_uniform(v @ axis / 2 + 0.5)
        assert_independent(turns[:, 0], v[:, 0, 2] / 2 + 0.5)


def test_the_lowest_and_highest_words_stay_in_range():
    @tack.kernel
    def first_draws(states, out):
        for i in range(len(states)):
            out[i] = [random.uniform(states[i])[0], random.normal(states[i])[0]]

    states = [[0, 1, 1, 0], [0, 1, 1, WORD - 1]]
    assert [xoshiro(list(state)) for state in states] == [0, WORD - 1]
    out = tack.empty(2, tack.vec2())
    first_draws(tack.array(states, tack.vec4(tack.u32)), out)
    assert out.numpy()[:, 0].tolist() == [0, 1 - 2**-24]
    assert np.isfinite(out.numpy()).all()


def test_misuse_is_explained():
    @tack.kernel
    def unseeded(out):
        for i in range(len(out)):
            out[i], _ = random.uniform(i)

    with pytest.raises(tack.CompileError, match=r"state is a vec4\(u32\) from tack.random.seed"):
        unseeded(tack.empty(1))
    with pytest.raises(tack.CompileError, match="seed takes two integers"):
        draws(np.ones(1, np.float32), 0)
    with pytest.raises(tack.CompileError, match="the dtype of a random number is"):
        draws([0], 0, draw=with_dtype(random.normal, "tack.i32"))


@tack.kernel
def draw(out, steps):
    for t in tack.serial(range(steps)):
        out[t, 0, 0] = tack.random.random()
        for i, j in tack.ndindex((1, out.shape[1]), 2):
            out[t, i, 2 * j] = tack.random.random()
            out[t, i, 2 * j + 1] = tack.random.random()
    return tack.random.randn()


def test_draws_with_no_state_are_those_of_numbered_streams(backend):
    @tack.kernel
    def explicit(out, first):
        for t, i, j in tack.ndindex(len(out), (1, out.shape[1]), 2):
            state = tack.random.seed(2 * (i - 1) + j, first + 2 * t + 1)
            out[t, i, 2 * j], state = tack.random.uniform(state)
            out[t, i, 2 * j + 1], state = tack.random.uniform(state)

    out, expected = tack.zeros((3, 20, 4)), tack.zeros((3, 20, 4))
    tack.random.set_seed(0)
    serial = []
    for call in range(4):
        serial += [draw(out, 3), *out.numpy()[:, 0, 0]]
        explicit(expected, 7 * call)
        np.testing.assert_array_equal(out.numpy()[:, 1:], expected.numpy()[:, 1:])
    assert len(set(serial)) == len(serial)
    for seed, is_same in (1, False), (0, True):
        tack.random.set_seed(seed)
        assert (draw(out, 3) == serial[0]) == is_same

"""Arrays of any layout as arguments, rows as vectors, and scratch of any size."""

import numpy as np
import pytest

import tack
from tests.language.helpers import SOME_BACKENDS, assert_close_to_python, floats, integers, refusal

VIEWS = {
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "strided": lambda a: a[1::2, ::3],
    "interior": lambda a: a[1:-1, 1:-1],
    "column": lambda a: a[:, 4, None],
    "empty": lambda a: a[5:2, ::-2],
}


@tack.kernel
def mix(a, out, tally):
    for i, j in tack.ndindex(*a.shape):
        out[i, j] += 10 * a[i, j] + a[-1 - i, j]
        tally[a[i, j] % 2] += 1


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_are_read_and_written_in_place(backend, view):
    host = [integers((23, 37), seed=k) for k in range(2)] + [np.zeros(4, np.int32)]
    a, out, tally = map(tack.array, host)
    mix(view(a), view(out), tally[::-2])
    mix.__wrapped__(view(host[0]), view(host[1]), host[2][::-2])
    np.testing.assert_array_equal(out.numpy(), host[1])
    np.testing.assert_array_equal(tally.numpy(), host[2])


@pytest.mark.parametrize("view", [*VIEWS.values(), np.asfortranarray], ids=[*VIEWS, "fortran"])
def test_numpy_arrays_of_any_layout_are_used_in_place(cpu_backend, view):
    a = view(integers((23, 37)))
    out, expected = view(integers((23, 37), seed=1)), view(integers((23, 37), seed=1))
    for _ in range(3):
        mix(a, out, np.zeros(2, np.int32))
        expected += 10 * a + a[::-1]
    np.testing.assert_array_equal(out, expected)


def test_a_broadcast_array_is_read_and_an_unaligned_one_written(cpu_backend):
    out = np.frombuffer(bytearray(8 * 6 + 1), np.int64, offset=1).reshape(2, 3)
    mix(np.broadcast_to(np.int64([1, -2, 2**40]), (2, 3)), out, np.zeros(2))
    assert out.tolist() == [[11, -22, 11 * 2**40]] * 2


def test_an_index_outside_a_view_is_an_error_though_the_memory_is_there():
    with pytest.raises(IndexError, match="extent 1"):
        mix(np.ones((2, 2), np.int32), np.zeros((2, 9), np.int32)[:, ::9], np.zeros(2))


class Foreign:
    """Another library's array, which offers nothing but DLPack."""

    def __init__(self, values):
        self.__dlpack_device__ = values.__dlpack_device__
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)


@pytest.mark.backends("cpu-auto", "cuda", "hip", "level_zero", "metal")
def test_any_producer_of_dlpack_is_an_argument(backend):
    a, expected = integers((4, 6)), np.zeros((6, 4), np.int32)
    out, tally = tack.array(expected), tack.zeros(2, tack.i32)
    for _ in range(3):
        mix(Foreign(tack.array(a)[:, ::-1]), Foreign(out.T), tally)
        mix.__wrapped__(a[:, ::-1], expected.T, np.zeros(2))
    np.testing.assert_array_equal(out.numpy(), expected)


# Rows


@tack.kernel
def springs(p, links, force, turn):
    for k in range(len(links)):
        a, b = links[k]
        d = p[b] - p[a]
        pull = turn @ d * np.linalg.norm(d)
        force[a] += pull
        force[b, :] -= pull + p[links[k]].sum(axis=0)


@SOME_BACKENDS
def test_a_row_is_a_vector_of_whatever_length_it_has(backend):
    for width in 3, 2, 3, 20:
        p, turn = floats((9, width)), floats((width, width))
        assert_close_to_python(springs, p, integers((37, 2), 0, 9), 0 * p, turn, rtol=1e-3)


def test_updates_of_a_strided_row_are_atomic(cpu_backend):
    links, force = integers((400_000, 2), 0, 2), np.zeros((3, 2)).T
    springs(np.ones((2, 3)), links, force, np.eye(3))
    assert force.tolist() == [[-2.0 * (links[:, 1] == k).sum()] * 3 for k in range(2)]


@SOME_BACKENDS
def test_a_row_is_a_view_as_in_numpy(backend):
    @tack.func
    def bump(row):
        row[-1] += 100

    @tack.kernel
    def rows(p, q):
        for i in range(len(p)):
            row, copy = p[i], p[i].copy()
            row += 1
            bump(row)
            other = q[i] if i % 2 else q[i] * 2
            for _ in range(i % 3):
                other = other + row
            best = p[i]
            if copy[0] > 0:
                best = q[i]
            x, y, z = best
            q[i] = np.array([z, y, x]) + other + copy + np.cross(copy, row)

    assert_close_to_python(rows, integers((37, 3)), integers((37, 3), seed=1))


@SOME_BACKENDS
def test_swizzles(backend):
    @tack.kernel
    def swizzle(v, rows, out):
        for i in range(len(v)):
            local = v[i]
            local.zx = local.xy + rows[i].yy
            v[i].wy = local.xz
            rows[i].yx = rows[i].xy
            out[i] = tack.vec4(local.bgr, v[i][1:3].sum())

    v, rows = tack.array([[1, 2, 3, 4]], tack.vec4()), tack.array([[10.0, 20.0]])
    swizzle(v, rows, out := tack.zeros(1, tack.vec4()))
    assert [x.numpy().tolist() for x in (v, rows, out)] == [
        [[1, 21, 3, 22]],
        [[20, 10]],
        [[21, 2, 22, 24]],
    ]


def test_taichi_s_spellings_of_vectors():
    @tack.kernel
    def spell(x):
        v = tack.Vector([3 * x, 4.5]).cast(int) + tack.Vector.zero(int, 2)
        m = (
            tack.Matrix.cols([v, [1, 2]])
            + tack.Matrix.identity(float, 2)
            + tack.Matrix.zero(float, 2, 2)
        )
        return v.norm(11), v.normalized(3), m, tack.Matrix.rows([v, v])[1]

    assert spell(1.0) == (6, (3 / 8, 4 / 8), ((4, 1), (4, 3)), (3, 4))


@SOME_BACKENDS
def test_taichi_s_spellings_of_indices_and_atomics(backend):
    @tack.kernel
    def restrict(levels, level, counts):
        for index in tack.ndindex(*levels[level].shape):
            levels[level + 1][index // 2] += levels[level][index]
            tack.atomic_add(counts[index % 2, index.x // 2], 1)

    levels, counts = tuple(tack.ones((n, n)) for n in (4, 2, 1)), tack.zeros((2, 2, 2), tack.i32)
    for level in 0, 1:
        restrict(levels, level, counts)
    assert levels[2][0, 0] == 21
    assert counts.numpy().reshape(4, 2).tolist() == [[3, 2]] * 4


def test_vectors_on_the_host_act_as_in_a_kernel():
    def compute(x):
        v = 2 * tack.vec3(x, 0.0, -4.0) + tack.Vector([1, 2, 3]) / 2 - tack.Vector.zero(float, 3)
        m = tack.Matrix.cols([v.xy, [1, 2]]) @ tack.Matrix.identity(float, 2)
        return v, -v.z, v.cross(v.zyx), m, v.normalized().dot(v), tack.vec(2, tack.u8)(v.x, 300)

    for actual, expected in zip(compute(1.5), tack.kernel(compute)(1.5), strict=True):
        np.testing.assert_allclose(actual, expected)


def test_the_host_reads_and_writes_components_by_name():
    v, flag = tack.zeros(1, tack.vec3()), tack.zeros((), tack.i32)
    v[0].x, v[0].zy = 5, (1, 2)
    assert (v.numpy().tolist(), v[0].y, flag[None], bool(flag)) == ([[5, 2, 1]], 2, 0, False)
    with pytest.raises(AttributeError, match="`w`"):
        v[0].w = 1


# Scratch


@tack.kernel
def sort_rows(a, out):
    for i in range(len(a)):
        row = tack.local_array(a.dtype, (2, a.shape[1] + 1))
        for j in range(a.shape[1]):
            k = j
            while k > 0 and row[1, k - 1] > a[i, j]:
                row[1, k] = row[1, k - 1]
                k -= 1
            row[1, k] = a[i, j]
        out[i] = row[1, :-1] + row[0, 1:] + row[1, -1]


@SOME_BACKENDS
def test_scratch_takes_its_size_from_a_shape(backend):
    for width in 20, 100, 25:
        a = integers((37, width))
        sort_rows(tack.array(a), out := tack.zeros_like(tack.array(a)))
        np.testing.assert_array_equal(out.numpy(), np.sort(a))


def test_sizes_of_scratch_that_are_near_share_their_code():
    with tack.profile() as profile:
        for width in range(130, 250, 10):
            sort_rows(a := integers((3, width), dtype=np.int16), out := np.empty_like(a))
            np.testing.assert_array_equal(out, np.sort(a))
    assert profile.compiles == 1


def test_scratch_that_is_too_large_or_negative_is_refused():
    @tack.kernel
    def spill(out, n):
        for i in range(len(out)):
            work = np.zeros((n, n), np.int32)
            out[i] = work[i, i] + 1

    spill(out := np.zeros(2), 2)
    assert "256 KiB" in refusal(spill, out, 2**32).message
    with pytest.raises(ValueError, match="cannot be -2"):
        spill(out, -2)
    with pytest.raises(IndexError, match="extent 1"):
        spill(out, 1)

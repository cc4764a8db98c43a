"""Vectors, matrices and masks, against NumPy."""

import math

import numpy as np
import pytest

import tack
from tests.language.helpers import COUNT, assert_refused, floats, integers, run
from tests.support import load


def evaluate(expressions, **inputs):
    """Each expression's value for each row of the inputs, computed in one kernel."""
    names = ", ".join(inputs)
    lines = [f"{name} = {name}_[i]" for name in inputs]
    lines += [f"out{k}[i] = {expression}" for k, expression in enumerate(expressions)]
    parameters = [f"{name}_" for name in inputs] + [f"out{k}" for k in range(len(expressions))]
    source = f"@tack.kernel\ndef k({', '.join(parameters)}):\n    for i in range({COUNT}):\n"
    kernel = load(source + "".join(f"        {line}\n" for line in lines), math=math).k

    def on_device(values):
        shape = values.shape[1:]
        element = [lambda dtype: dtype, tack.vec, tack.mat][len(shape)](*shape, values.dtype)
        return tack.array(values, element)

    rows = [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]
    expected = [
        np.array([eval(oracle, {"np": np, **row}) for row in rows], np.float32)
        for oracle in expressions.values()
    ]
    outputs = [on_device(np.zeros_like(values)) for values in expected]
    kernel(*map(on_device, inputs.values()), *outputs)
    for expression, output, values in zip(expressions, outputs, expected, strict=True):
        np.testing.assert_allclose(output, values, 2e-6, 2e-6, err_msg=f"{expression} of {names}")


def same(*expressions):
    return {expression: expression for expression in expressions}


def test_operators_work_by_component_and_numbers_broadcast(backend):
    evaluate(
        same("a + b * s", "2 - a / (b * b + 1)", "-a ** 2", "+a - (1, 2, 3)", "abs(m) * m - s")
        | same("j // 2 + j % 3", "(j << 2) ^ (j >> 1) | 1 & ~j", "j / 4", "j * a"),
        a=floats((COUNT, 3)),
        b=floats((COUNT, 3), seed=1),
        m=floats((COUNT, 2, 2)),
        j=integers((COUNT, 3)),
        s=floats(),
    )


def test_math_and_casts_work_by_component(backend):
    evaluate(
        {
            "sqrt(abs(a)) + math.exp(a)": "np.sqrt(abs(a)) + np.exp(a)",
            "floor(a) + 10 * round(a)": "np.floor(a) + 10 * np.round(a)",
            "min(a, 0.5) + max(a, -a, 1)": "np.minimum(a, 0.5) + np.maximum(abs(a), 1)",
            "copysign(1, a)": "np.sign(a)",
            "tack.math.clamp(a, -1, [0, 1])": "np.clip(a, -1, [0, 1])",
            "int(a * 3) // 2": "np.trunc(a * 3) // 2",
            "tack.u8(int(a * 3))": "np.trunc(a * 3) % 256",
            "tack.bitcast(a, tack.u32) >> 31": "a < 0",
        },
        a=floats((COUNT, 2)),
    )


def test_constructors(backend):
    evaluate(
        {
            "tack.vec3(s)": "[s, s, s]",
            "tack.vec4(s, 1, a.x, 2.5)": "[s, 1, a[0], 2.5]",
            "tack.vec3(a, s)": "[*a, s]",
            "[s, *a, 0, 1]": "[s, *a, 0, 1]",
            "[k * s for k in range(6) if k != 2]": "[k * s for k in range(6) if k != 2]",
            "tack.mat2(1, s, 3, 4)": "[[1, s], [3, 4]]",
            "tack.mat2(a, [3, 4])": "[a, [3, 4]]",
            "tack.mat2([[1, 2], a])": "[[1, 2], a]",
            "tack.mat3(s)": "np.full((3, 3), s)",
            "[a, 2 * a, (5, 6)]": "[a, 2 * a, (5, 6)]",
            "tack.identity(4) * s": "np.eye(4) * s",
            "tack.vec(5)(s)": "[s] * 5",
            "a_.dtype(1, s)": "[1, s]",
        },
        a=floats((COUNT, 2)),
        s=floats(),
    )


def test_products_and_methods(backend):
    evaluate(
        same("a @ b", "m @ a", "c @ m", "m @ q", "a.dot(b)", "m.transpose()", "q.trace()")
        | same("a.sum()", "a.min()", "m.max()", "m.sum()", "max(a)", "sum(b)", "len(m)", "m.shape")
        | {
            "a.cross(b)": "np.cross(a, b)",
            "c.cross([s, 1])": "c[0] - c[1] * s",
            "a.norm()": "np.linalg.norm(a)",
            "m.norm_sqr()": "(m * m).sum()",
            "a.normalized()": "a / np.linalg.norm(a)",
            "c.outer_product(a)": "np.outer(c, a)",
        },
        a=floats((COUNT, 3)),
        b=floats((COUNT, 3), seed=1),
        c=floats((COUNT, 2)),
        m=floats((COUNT, 2, 3)),
        q=floats((COUNT, 3, 3)),
        s=floats(),
    )


def test_masks(backend):
    evaluate(
        same("a < b", "a == b", "(a > 0) & (b != 1) | (a <= -2)", "~(a >= b)", "(a > b).sum()")
        | same("any(a > 1)", "all(a != b)", "not all(a)", "(a > 0) * b")
        | {
            "any(m > 1)": "(m > 1).any()",
            "tack.select(a < b, a, -1.5)": "np.where(a < b, a, -1.5)",
            "tack.select(a.x > 0, a, b)": "a if a[0] > 0 else b",
            "tack.select(m > 0, 1, m)": "np.where(m > 0, 1, m)",
            "isnan(a / b)": "(a == 0) & (b == 0)",
        },
        a=integers((COUNT, 3), -2, 3),
        b=integers((COUNT, 3), -2, 3, seed=1),
        m=floats((COUNT, 2, 2)),
    )


def test_components_are_read_by_name_and_by_any_index(backend):
    evaluate(
        same("a[-1]", "a[j]", "m[1, 0]", "m[j // 2, j % 3]", "m[j % 2]", "m[j % 2][-1]")
        | {
            "[a.w, a.z, a.y, a.x]": "a[::-1]",
            "m_[i][j // 2, j % 3]": "m[j // 2, j % 3]",
            "m_[i][1].z": "m[1, 2]",
            "m[tack.vec2(1, j % 3)]": "m[1, j % 3]",
            "(a * 2)[j]": "2 * a[j]",
            "a if j else (1, 2, 3, 4)": "a if j else (1, 2, 3, 4)",
        },
        a=floats((COUNT, 4)),
        m=floats((COUNT, 2, 3)),
        j=integers(COUNT, 0, 4),
    )


def test_components_are_assigned_in_locals_and_in_arrays(backend):
    @tack.kernel
    def assign(v, m, at, local_v, local_m):
        for i in range(len(at)):
            k, a, b = at[i], v[i], m[i]
            a.x += 10
            a[k] *= 2
            a[0], a[2] = a[2], a[0]
            b[k % 2, k // 2] = -1
            b[1 - k % 2] += [100, 200]
            v[i].x += 10
            v[i][k] *= 2
            v[i][0], v[i][2] = v[i][2], v[i][0]
            m[i][k % 2, k // 2] = -1
            m[i][1 - k % 2] += [100, 200]
            local_v[i], local_m[i] = a, b

    v, m, at = floats((COUNT, 3)), floats((COUNT, 2, 2)), integers(COUNT, 0, 3)
    vs = [tack.array(v, tack.vec3()) for _ in range(2)]
    ms = [tack.array(m, tack.mat2()) for _ in range(2)]
    assign(vs[0], ms[0], tack.array(at), vs[1], ms[1])
    rows = np.arange(COUNT)
    v[:, 0] += 10
    v[rows, at] *= 2
    m[rows, at % 2, at // 2] = -1
    m[rows, 1 - at % 2] += np.float32([100, 200])
    np.testing.assert_array_equal([a.numpy() for a in vs], [v[:, ::-1]] * 2)
    np.testing.assert_array_equal([a.numpy() for a in ms], [m] * 2)


def test_iterations_may_write_different_components_of_one_element(backend):
    @tack.kernel
    def by_component(v):
        for k, i in tack.ndindex(3, len(v)):
            v[i][k] += k + 1

    v = tack.zeros(50_000, tack.vec3())
    by_component(v)
    assert (v.numpy() == [1, 2, 3]).all()


@pytest.mark.quick
def test_vectors_are_values(backend):
    @tack.func
    def zeroed(a):
        a.x = 0
        return a

    @tack.kernel
    def copies(out):
        for _ in range(1):
            v, w = out[0], out[1]
            out[0] = 9
            kept = v
            v = v.cross(w)
            out[1] = out[1].cross(kept)
            w += 1
            out[2], out[3], out[4], out[5] = v, zeroed(kept), kept, w

    v, w = [1, 2, 3], [-4, 5, 7]
    out = tack.array(np.float32([v, w, v, v, v, v]), tack.vec3())
    copies(out)
    expected = [[9] * 3, np.cross(w, v), np.cross(v, w), [0, 2, 3], v, np.add(w, 1)]
    np.testing.assert_array_equal(out, expected)


def test_the_component_type_follows_the_inputs(backend):
    @tack.kernel(default_float=tack.f32)
    def types(big, out):
        for i in range(1):
            whole = tack.vec2(big[i], i)
            out[0] = whole.x
            whole.y = 0.5
            out[1], out[2] = whole.x, whole.y * 4
            walker = [0, 0]
            for _ in range(big[i] % 4 + 2):
                walker += tack.vec2(0.5, 1)
            out[3] = walker.x * 2

    _, out = run(types, np.array([2**24 + 1], np.int32), np.zeros(4, np.int32))
    assert out.tolist() == [2**24 + 1, 2**24, 2, 3]


@pytest.mark.parametrize(
    ("body", "span", "words"),
    [
        ("if v[i] > 0: pass", "v[i] > 0", r"mask.*any\(\), all\(\) or tack.select"),
        ("while m[i] == 0: pass", "m[i] == 0", "mask"),
        ("t = 1 if v[i] else 2", "v[i]", "not one truth value"),
        ("t = v[i] > 0 and n", "v[i] > 0", "mask"),
        ("t = 0 < v[i] < 1", "0 < v[i] < 1", "mask"),
        ("t = v[i] + [1, 2]", "v[i] + [1, 2]", "vector of 2.*vector of 3"),
        ("t = m[i] * [1, 2]", "m[i] * [1, 2]", "shapes do not agree"),
        ("t = m[i] @ v[i]", "m[i] @ v[i]", "matrix of 2×2 by a vector of 3"),
        ("t = v[i].dot([1, 2])", "v[i].dot([1, 2])", "one size"),
        ("t = tack.vec4(s).cross(v[i])", "tack.vec4(s).cross(v[i])", "cross needs"),
        ("t = [v[i], v[i]].trace()", "[v[i], v[i]].trace()", "square"),
        ("t = v[i].w", "v[i].w", "vector of 3 has no attribute `w`"),
        ("t = m[i].x", "m[i].x", "no attribute `x`"),
        ("t = v[i][3]", "v[i][3]", "out of bounds for extent 3"),
        ("t = v[i][0, 0]", "v[i][0, 0]", "not 2"),
        ("t = tack.vec3(1, 2)", "tack.vec3(1, 2)", "vector of 3 cannot be made"),
        ("t = tack.identity(n)", "tack.identity(n)", "constants"),
        ("t = [[1, 2], [3]]", "[[1, 2], [3]]", "equal vectors"),
        ("t = [m[i], m[i]]", "[m[i], m[i]]", "a list holds"),
        ("t = min((s, 1), (x[i],))", "min((s, 1), (x[i],))", "tuples of one length"),
        ("t = [0.0] * 3", "[0.0] * 3", "for _ in range"),
        ("t = (1, 2) + (3, 4)", "(1, 2) + (3, 4)", "make a vector"),
        ("t = [k for k in range(n)]", "[k for k in range(n)]", "constant bounds"),
        ("v[i] = [1, 2]", "v[i]", "vector of 2"),
        ("(v[i] + 1).x = 0", "(v[i] + 1).x", "temporary"),
    ],
)
def test_what_is_refused(body, span, words):
    assert_refused(body, span, words)

"""The passes, on small cases."""

import pytest

from tack.compiler import ir
from tack.compiler.ir.verifier import verify
from tack.compiler.passes import simplify
from tack.compiler.passes.dead_code import remove_dead_code
from tack.compiler.passes.effects import effects_of
from tack.compiler.passes.uniformity import Uniformity
from tests.compiler.helpers import every, first, opcodes, translate


def simplified(body, **options):
    function = translate(body, **options)
    simplify(function, check=True)
    return first(ir.Parallel, function)


def test_unused_values_and_loads_are_removed():
    function = translate("unused = sin(x[i]) * 2\nout[i] = cos(i)")
    assert "sin" in opcodes(function)
    remove_dead_code(function)
    verify(function)
    assert opcodes(function) == ["cast", "cos"]
    assert not every(ir.Load, function)


def test_a_value_that_only_feeds_itself_is_removed_from_its_loop():
    loop = simplified("a, b = x[i], x[i]\nwhile a < 9:\n    a, b = a * a, exp(b)\nout[i] = a")
    assert opcodes(loop) == ["lt", "mul"]
    assert len(first(ir.Loop, loop).arguments) == 1


def test_effects_stay_when_their_results_are_unused():
    loop = simplified("tack.atomic_add(out, 0, sin(x[i]))\nprint(cos(x[i]))")
    assert opcodes(loop) == ["sin", "cos"]
    assert len(every(ir.Atomic | ir.Report, loop)) == 2


def test_a_short_pure_branch_becomes_a_select():
    loop = simplified("t = x[i]\nif t < 0: t = -t\nout[i] = t")
    assert opcodes(loop) == ["lt", "neg", "select"]
    assert not every(ir.If, loop)


@pytest.mark.parametrize(
    "arm", ["t = x[i + 1]", "out[0] = t", "t = exp(t)", "t = t" + " * t" * 20, "continue"]
)
def test_a_branch_around_memory_a_jump_or_real_work_stays(arm):
    assert every(ir.If, simplified(f"t = x[i]\nif t < 0: {arm}\nout[i] = t"))


def test_a_block_stays_only_if_it_is_left_early():
    assert not every(ir.Block, simplified("for j in (1, 2):\n    out[i] += j"))
    assert every(ir.Block, simplified("for j in (1, 2):\n    if x[j]: break\n    out[i] += j"))


@pytest.mark.parametrize(
    ("body", "touched"),
    [
        ("out[i] = x[i] + out[i]", {"x": False, "out": True}),
        ("while n < 0:\n    if i: tack.atomic_add(x, 0, 1)", {"x": True}),
        ("t = tack.local_array(tack.f32, 2)\nt[i] = out[i]\nprint(t[0])", {"out": False}),
        ("print(len(x))", {}),
    ],
)
def test_effects_say_which_arguments_are_written(body, touched):
    effects = effects_of(simplified(body))
    assert {buffer.name: effects.writes(buffer) for buffer in effects.arguments} == touched


def test_effects_list_the_outside_values_in_order_of_use():
    loop = simplified("t = b * x[i]\nout[i] = t + a + b + 1", before="a, b, c = x[0], x[1], x[2]")
    assert [value.name for value in effects_of(loop).captured] == ["n", "b", "a"]


def analysed(body):
    """The loop, and how its values differ between iterations whose indices are neighbours."""
    loop = simplified(body)
    return loop, Uniformity(loop, {loop.arguments[0]: 1})


@pytest.mark.parametrize(
    ("lines", "stride"),
    [
        ("t = n * n + 1", 0),
        ("t = i + n", 1),
        ("t = 3 * i - (i << 3)", -5),
        ("t = -i + i", 0),
        ("t = i * n", None),
        ("t = i * i", None),
        ("t = i // 2", None),
        ("t = tack.i32(i) + 1", None),
        ("t = x[n]", 0),
        ("t = x[i]", None),
        ("t = tack.atomic_add(out, 0, 1)", None),
        ("s = tack.local_array(tack.i64, 2)\ns[0] = i\nt = s[0]", None),
        ("t = x[0] if n else x[1]", 0),
        ("t = x[0] if i else x[1]", None),
        ("t = i\nfor j in range(n): t += 2", 1),
        ("t = i\nfor j in range(n): t += i", None),
        ("t = n\nfor j in range(i): t += 2", None),
        ("t = n\nfor j in range(n):\n    if x[i]: continue\n    t += 2", None),
        ("t = n\nu = n\nfor j in range(n): t, u = u, i", None),
        ("if x[i]: continue\nt = n + 1", 0),
    ],
)
def test_strides(lines, stride):
    loop, uniformity = analysed(f"{lines}\nprint(t)")
    assert uniformity.stride(*first(ir.Report, loop).operands) == stride


def test_a_counter_is_uniform_inside_a_loop_that_lanes_leave_one_by_one():
    loop, uniformity = analysed("for j in range(n):\n    if x[i] < j: break\n    print(j)")
    assert uniformity.stride(*first(ir.Report, loop).operands) == 0
    assert first(ir.Loop, loop) in uniformity.divergent


def test_only_control_that_depends_on_the_lane_diverges():
    loop, uniformity = analysed("if n: print(1)\nif i: print(2)\nif x[i]: continue\nprint(3)")
    branches = every(ir.If, loop)
    assert [branch in uniformity.divergent for branch in branches] == [False, True, True]
    assert [branch in uniformity.leaky for branch in branches] == [False, False, True]


@pytest.mark.parametrize(
    ("between", "loads"),
    [
        ("pass", 1),
        ("if t > 0: t = exp(t)", 1),
        ("out[0] = t", 2),
        ("if t > 0: tack.atomic_add(out, 0, t)", 2),
        ("for _ in range(i): t += x[i]; out[0] = t", 3),
    ],
)
def test_a_repeated_load_is_shared_until_something_may_have_written(between, loads):
    loop = simplified(f"t = sin(x[i])\n{between}\nout[i] = t - sin(x[i])")
    assert (len(every(ir.Load, loop)), opcodes(loop).count("sin")) == (loads, min(loads, 2))

"""`tack.inspect`."""

import pytest

import tack


@tack.kernel
def halve(x, by=0.5):
    for i in range(len(x)):
        x[i] *= by
        print("ran")


@pytest.mark.backends("cpu-scalar", "cpu-lanes", "cuda")
def test_each_mode_gives_its_own_text_and_runs_nothing(backend, capsys):
    x = tack.ones(4)
    texts = {mode: tack.inspect(halve, x, mode=mode) for mode in ("ir", "source", "optimized")}
    assert len(set(texts.values())) == 3
    assert tack.inspect(halve, x, by=0.25) == texts["source"]
    assert "x[i] *= by" in texts["ir"]
    assert all("mul" in text or "*" in text for text in texts.values())
    assert x.numpy().tolist() == [1] * 4
    assert capsys.readouterr().out == ""


@pytest.mark.backends("opencl", "hip", "level_zero", "metal")
def test_a_compiler_that_hides_its_work_shows_the_source(backend):
    assert "x[i] *= by" in tack.inspect(halve, tack.ones(4))
    with pytest.raises(tack.UnsupportedError, match="use the mode 'source'"):
        tack.inspect(halve, tack.ones(4), mode="optimized")


def test_the_text_follows_the_arguments_types():
    assert "i16 = load" in tack.inspect(halve, tack.ones(4, tack.i16), mode="ir")
    assert "i16" not in tack.inspect(halve, tack.ones(4), mode="ir")


def test_another_machine_s_code_can_be_read():
    x = tack.ones(4)
    assert "fmul" in tack.inspect(halve, x, mode="assembly", target="cpu:neon")
    assert "vmulss" in tack.inspect(halve, x, mode="assembly", target="cpu:avx2").replace(
        "vmulps", "vmulss"
    )


def test_wrong_requests_are_named():
    x = tack.ones(4)
    with pytest.raises(ValueError, match=r"mode.*optimized"):
        tack.inspect(halve, x, mode="fast")
    with pytest.raises(ValueError, match="abacus"):
        tack.inspect(halve, x, target="abacus")
    with pytest.raises(TypeError, match=r"tack\.kernel"):
        tack.inspect(halve.__wrapped__, x)
    with pytest.raises(TypeError, match="'x'"):
        tack.inspect(halve)
    with pytest.raises(tack.CompileError, match="no axis"):
        tack.inspect(halve, tack.ones(()))

"""Each example checks its own results, and prints a line for each."""

import pytest

from examples import advection, in_situ, jumps, ray_integrals


@pytest.mark.slow
@pytest.mark.backends("cpu-auto", "opencl")
@pytest.mark.parametrize(
    ("example", "lines"), [(advection, 2), (jumps, 3), (in_situ, 4), (ray_integrals, 1)]
)
def test_an_example_passes_its_checks(backend, capsys, example, lines):
    example.main(backend.name)
    assert len(capsys.readouterr().out.splitlines()) == lines

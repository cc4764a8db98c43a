"""Each example checks its own results, and prints a line for each."""

import pytest

from examples import advection, heat_in_pieces, in_situ, jumps, ray_integrals
from tests.ranks import mpiexec


@pytest.mark.slow
@pytest.mark.backends("cpu-auto", "opencl")
@pytest.mark.parametrize(
    ("example", "lines"), [(advection, 2), (jumps, 3), (in_situ, 4), (ray_integrals, 1)]
)
def test_an_example_passes_its_checks(backend, capsys, example, lines):
    example.main(backend.name)
    assert len(capsys.readouterr().out.splitlines()) == lines


@pytest.mark.slow
def test_heat_in_pieces_on_ranks(tmp_path):
    job = mpiexec(tmp_path, 4, heat_in_pieces.__file__, "--mpi")
    assert (job.returncode, job.stdout.splitlines()[-1:]) == (0, ["6 pieces give what one does."])

"""Running a script on several ranks, with the `mpiexec` of the `mpich` wheel."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.skipping import lacking

_PREAMBLE = """\
import numpy as np, pytest, tack, tack.dataset as td
from mpi4py import MPI
comm = MPI.COMM_WORLD
"""


def mpiexec(folder, ranks, *command, timeout=300, **environment):
    """The finished process. A job that hangs is a failure."""
    pytest.importorskip("mpi4py")
    if not (launcher := Path(sys.executable).with_name("mpiexec")).exists():
        lacking("mpiexec is not installed")
    root = Path(__file__).parent.parent
    settings = {
        # There may be more ranks than cores.
        "MPIR_CVAR_CH4_PROGRESS_THROTTLE": 1,
        "MPIEXEC_TIMEOUT": timeout,
        "PYTHONPATH": os.pathsep.join([os.environ.get("PYTHONPATH", str(root)), str(root)]),
        **environment,
    }
    return subprocess.run(
        [launcher, "-n", str(ranks), sys.executable, *command],
        env={**os.environ, **{name: str(value) for name, value in settings.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout + 10,
        cwd=folder,
    )


def run_on_ranks(folder, ranks, source, **options):
    """Run source that has `comm`, `np`, `pytest`, `tack` and `td`, and give what it printed."""
    (path := folder / "job.py").write_text(_PREAMBLE + textwrap.dedent(source), encoding="utf-8")
    job = mpiexec(folder, ranks, "-m", "mpi4py", path, **options)
    assert job.returncode == 0, job.stdout + job.stderr
    return job.stdout

"""Running under `mpiexec`. A command that was started alone never loads MPI."""

from __future__ import annotations

import os
from typing import Any

from tack.extras import require

_LAUNCHERS = (
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
)
"""Where MPICH and its kin, Open MPI, and Slurm tell a process its rank and how many there are."""


def world() -> Any:
    """The communicator of all ranks, or None if this is the only process."""
    return require("mpi4py.MPI", "mpi").COMM_WORLD if _place()[1] > 1 else None


def is_first() -> bool:
    """Whether this is the process that speaks for all."""
    return _place()[0] == 0


def _place() -> tuple[int, int]:
    for rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1

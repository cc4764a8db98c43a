"""The validation of a GPU, rehearsed on the stand-in with only NumPy, SciPy and CUDA."""

import sys

import pytest

from tests.packaging import project
from tests.packaging.environments import Environment, run

PYTHON = "{}.{}".format(*sys.version_info)
MOST_BYTES = 60 * 2**20


@pytest.fixture(scope="module")
def validate(folder, clone):
    """Runs the tool with these arguments. The stand-in starts before the tool finds its wheels."""
    run(sys.executable, "tools/gpu_bundle.py", "--python", PYTHON, cwd=clone)
    machine = Environment(folder, PYTHON)
    gpu = [*project.EXTRAS["cuda"], "nvidia-cuda-runtime"]
    machine.install("--constraint", clone / "constraints.txt", "numpy", "scipy", *gpu)
    assert {"llvmlite", "platformdirs", "pytest", "vtk"}.isdisjoint(machine.versions())

    def validate(*arguments, status=0):
        command = ["tests.standins", "cuda", "python", "tools/validate_gpu.py", *arguments]
        offline = {"PIP_NO_INDEX": 1, "TACK_REQUIRE_TOOLS": ""}
        return machine.run("python", "-m", *command, cwd=clone, status=status, **offline)

    return validate


def test_the_tree_and_the_bundle_are_small_enough(validate, clone):
    files = [*(clone / name for name in project.files()), *(clone / ".gpu-bundle").iterdir()]
    assert sum(file.stat().st_size for file in files) <= MOST_BYTES


def test_a_stand_in_is_no_hardware(validate, tmp_path):
    process = validate("--record", tmp_path / "record.md", status=1)
    assert "this cuda device is no GPU" in process.stderr
    assert not (tmp_path / "record.md").read_text("utf-8")


def test_every_part_runs(validate, tmp_path):
    validate("--rehearse", "--jobs", "1", "--record", tmp_path / "record.md")
    record = (tmp_path / "record.md").read_text("utf-8")
    assert record.startswith("# Rehearsal, which says nothing of any GPU")
    assert all(f"- {fact}: " in record for fact in ("Commit", "Device", "Packages"))
    assert record.count(": passed in ") == 8

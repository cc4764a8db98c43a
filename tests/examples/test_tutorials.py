"""The tutorials, run as users run them, on the devices that TACK_EXAMPLES_ARCH names.

Each checks its own results, and fails with a status other than 0.
"""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tack
import tack.dataset as td
from examples import advection
from tests.ranks import mpiexec

Pillow = pytest.importorskip("PIL.Image")

ROOT = Path(__file__).parents[2]
SCRIPTS = [path for path in sorted(ROOT.glob("examples/*.py")) if path.stem != "validate_all"]
DEVICES = (os.environ.get("TACK_EXAMPLES_ARCH") or "cpu").replace(",", " ").split()

each_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)


def run(folder, name, *flags):
    command = [sys.executable, ROOT / "examples" / name, *flags]
    job = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=900)
    assert (job.returncode, job.stderr) == (0, ""), job.stdout + job.stderr
    return job.stdout


def thumbnail(path):
    with Pillow.open(path) as picture:
        return np.asarray(picture.convert("RGB").resize((16, 10), Pillow.Resampling.BOX), float)


def assert_is_in_the_manual(path, name):
    """From afar, since rounding moves a chaotic simulation's details."""
    drawn, shown = thumbnail(path), thumbnail(ROOT / "docs" / "images" / f"{name}.png")
    contrast = abs(shown - shown.mean(axis=(0, 1))).mean()
    assert abs(drawn - shown).mean() < contrast / 2, "see tools/tutorial_pictures.py"


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@each_script
def test_a_tutorial_passes_its_check_and_draws_its_picture(tmp_path, script, device):
    assert run(tmp_path, script.name, "--arch", device)
    assert_is_in_the_manual(tmp_path / f"{script.stem}.png", script.stem)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_heat_in_pieces_on_ranks(tmp_path, device):
    script = ROOT / "examples" / "heat_in_pieces.py"
    job = mpiexec(tmp_path, 4, script, "--mpi", "--arch", device, "-o", "ranks.png")
    assert job.returncode == 0, job.stdout + job.stderr
    assert job.stdout.count("The pieces give what one does") == 1
    assert_is_in_the_manual(tmp_path / "ranks.png", script.stem)


@pytest.mark.slow
def test_a_user_s_contour_on_ranks(tmp_path):
    script = ROOT / "examples" / "welded_contour.py"
    job = mpiexec(tmp_path, 2, script, "--mpi", "-o", "ranks.png")
    assert job.returncode == 0, job.stdout + job.stderr
    assert job.stdout.count("A closed surface") == 1
    assert_is_in_the_manual(tmp_path / "ranks.png", script.stem)


@each_script
def test_a_tutorial_uses_the_device_that_it_is_given(monkeypatch, tmp_path, script):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script), "--arch", "abacus", "--output", "never.png"])
    with pytest.raises(ValueError, match="abacus"):
        runpy.run_path(str(script), run_name="__main__")


@each_script
def test_the_manual_shows_a_tutorial_with_a_small_picture(script):
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/tutorials/*.md"))
    assert f'--8<-- "examples/{script.name}"' in pages and f"images/{script.stem}.png" in pages
    assert (ROOT / "docs" / "images" / f"{script.stem}.png").stat().st_size < 150_000


@pytest.mark.slow
def test_mesh_to_image_reads_a_file(tmp_path):
    tack.io.write(tmp_path / "cube.vti", td.wavelet(4))
    assert "256 + 256 = 512" in run(tmp_path, "mesh_to_image.py", "cube.vti", "-o", "cube.jpg")
    assert thumbnail(tmp_path / "cube.jpg").std() > 20


@pytest.mark.slow
@pytest.mark.backends("cpu-auto", "opencl")
def test_the_advection_kernels_serve_solids(backend):
    box = td.uniform_grid((7, 7, 3), origin=-1, spacing=1 / 3)
    mixed = td.clip(box, td.Plane((0.5, 0, 0), (-1, -1, 0)))
    assert {11, 13, 42} <= set(mixed.topology.types.numpy())
    for mesh in (mixed, td.as_polyhedra(box)):
        advection.check(mesh, advection.simulate(mesh))

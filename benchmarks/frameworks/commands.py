"""Jobs that are timed as whole processes: read a volume, contour it, and write a picture."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.harness import Absent
from benchmarks.meters import Trial
from benchmarks.problems import PICTURE, picture_summary

PYVISTA_JOB = f"""
import sys
import pyvista

path, field, level = sys.argv[1:]
plotter = pyvista.Plotter(off_screen=True, window_size={list(PICTURE)})
surface = pyvista.read(path).contour([float(level)], field, method="flying_edges")
plotter.add_mesh(surface, color="tan", smooth_shading=True)
plotter.screenshot("x.png")
"""

PYVISTA_PROBE = (
    "import pyvista as pv; p = pv.Plotter(off_screen=True); p.add_mesh(pv.Cube()); p.screenshot()"
)


def tack_render(name, field, level):
    tack = Path(sysconfig.get_path("scripts"), "tack")
    return _job(tack, "render", _sample(name), "--contour", f"{field}={level}", "-o", "x.png")


def pyvista_render(name, field, level):
    if subprocess.run([sys.executable, "-c", PYVISTA_PROBE], capture_output=True).returncode:
        raise Absent("PyVista is not installed, or has no OpenGL to render with, such as OSMesa")
    return _job(sys.executable, "-c", PYVISTA_JOB, _sample(name), field, str(level))


def first_contour(framework):
    """A new process imports, makes a small volume, and counts its contour's triangles."""
    script = {
        "tack": "import tack.dataset as td; "
        "print(td.contour(td.wavelet(), 'RTData', 157).num_cells)",
        "pyvista": "import pyvista as pv; print(pv.Wavelet().contour([157]).n_cells)",
    }[framework]
    return Trial(lambda: int(subprocess.check_output([sys.executable, "-c", script])))


def _sample(name):
    path = Path(os.environ.get("TACK_TEST_DATA", ""), name).resolve()
    if not path.exists():
        raise Absent(f"TACK_TEST_DATA does not name a folder with {name}")
    return path


def _job(*command):
    folder = tempfile.TemporaryDirectory()
    picture = Path(folder.name, "x.png")

    def run():
        process = subprocess.run(command, cwd=folder.name, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(process.stderr.strip().rpartition("\n")[2])

    return Trial(run, lambda _: picture_summary(picture), lambda: picture.unlink(missing_ok=True))

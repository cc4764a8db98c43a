"""Jobs that are timed as whole processes."""

import subprocess
import sys

from benchmarks.meters import Trial


def importing(package):
    """A new process times one import, and says whether that has loaded LLVM."""
    script = (
        f"import sys, time; start = time.perf_counter(); import {package}; "
        "print(time.perf_counter() - start, int('llvmlite' in sys.modules))"
    )
    return Trial(
        lambda: [*map(float, subprocess.check_output([sys.executable, "-c", script]).split())]
    )


def first_contour(framework):
    """A new process imports, makes a small volume, and counts its contour's triangles."""
    script = {
        "tack": "import tack.dataset as td; "
        "print(td.contour(td.wavelet(), 'RTData', 157).num_cells)",
        "pyvista": "import pyvista as pv; print(pv.Wavelet().contour([157]).n_cells)",
    }[framework]
    return Trial(lambda: int(subprocess.check_output([sys.executable, "-c", script])))

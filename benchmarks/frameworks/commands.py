"""Jobs that are timed as whole processes."""

import subprocess
import sys

from benchmarks.meters import Trial


def first_contour(framework):
    """A new process imports, makes a small volume, and counts its contour's triangles."""
    script = {
        "tack": "import tack.dataset as td; "
        "print(td.contour(td.wavelet(), 'RTData', 157).num_cells)",
        "pyvista": "import pyvista as pv; print(pv.Wavelet().contour([157]).n_cells)",
    }[framework]
    return Trial(lambda: int(subprocess.check_output([sys.executable, "-c", script])))

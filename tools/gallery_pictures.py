"""Run the gallery's code, and put small copies of its pictures in docs/images/gallery.

python -m tools.gallery_pictures
"""

import contextlib
import tempfile
from pathlib import Path

from tests.test_docs import ROOT, run_page
from tools.tutorial_pictures import save_small

WIDTH, MAX_BYTES = 880, 100_000

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in ("gallery", "datasets", "scans", "xarray", "amr"):
            run_page((ROOT / f"docs/visualization/{page}.md").read_text("utf-8"))
        for path in Path().glob("*.png"):
            save_small(path, ROOT / "docs/images/gallery" / path.name, WIDTH, MAX_BYTES)

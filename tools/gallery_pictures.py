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
        run_page((ROOT / "docs/visualization/gallery.md").read_text("utf-8"))
        run_page((ROOT / "docs/visualization/scans.md").read_text("utf-8"))
        run_page((ROOT / "docs/visualization/datasets.md").read_text("utf-8"))
        for path in Path().glob("*.png"):
            save_small(path, ROOT / "docs/images/gallery" / path.name, WIDTH, MAX_BYTES)

"""Run the tutorials, and put small copies of their pictures in docs/images.

python tools/tutorial_pictures.py [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
WIDTH, MAX_BYTES = 640, 150_000


def redraw(name):
    path = ROOT / "docs" / "images" / f"{name}.png"
    subprocess.run([sys.executable, ROOT / "examples" / f"{name}.py", "-o", path], check=True)
    save_small(path, path, WIDTH, MAX_BYTES)


def save_small(source, path, width, max_bytes):
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((width, width), Image.Resampling.LANCZOS)
    indexed = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=8)
    # The best that fits: all its colours, a palette with dithering, or one without.
    for version in (picture, picture.quantize(palette=indexed), indexed):
        version.save(path, optimize=True)
        if path.stat().st_size < max_bytes:
            break


if __name__ == "__main__":
    scripts = {path.stem for path in ROOT.glob("examples/*.py")} - {"validate_all"}
    for name in sys.argv[1:] or sorted(scripts):
        redraw(name)

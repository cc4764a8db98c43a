"""Six figures of the ParaView tutorial's kind and one of two panels, to look at after a change.

python tools/paper_figures.py DATA OUT

DATA is a folder with disk_out_ref.ex2 and cavity/case.foam, and each figure becomes a PDF in OUT.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import tack.dataset as td
from tack import io
from tack.rendering import Scene

SEEDS = np.random.default_rng(0).uniform((-1.5, -1.5, 0.1), (1.5, 1.5, 2), (60, 3))
HEAT = {"cmap": "inferno", "clim": (300, 900)}


def surface(disk, ax):
    disk.plot(ax, color="Pres", edges=True, axes=True)


def clip_and_contour(disk, ax):
    scene = Scene().add(disk.clip(td.Plane((0, 0, 0), (0, 1, 0))), color="Pres")
    scene.add(disk.contour("Temp", 400), color="silver", label="400 K").add_axes().plot(ax)


def streamlines(disk, ax):
    lines = disk.streamlines("V", SEEDS, direction="both", max_length=40)
    cones = lines.glyphs("V", shape="cone", count=150, scale=0.08, fields=["Temp"])
    scene = Scene().add(disk, color="gray", opacity=0.1).add(cones, color="Temp", **HEAT)
    scene.add(lines, color="Temp", radius=0.04, **HEAT).plot(ax)


def volume(disk, ax):
    lines = disk.streamlines("V", SEEDS[:20], direction="both", max_length=40)
    scene = Scene().add_volume(disk, "Temp", **HEAT).add(lines, color="silver")
    scene.add_outline(disk).plot(ax)


def section(disk, ax):
    scale = {"cmap": "coolwarm", "clim": (300, 900), "bands": 12}
    disk.slice_plane((0, 0, 0), "y").plot(ax, color="Temp", contours=True, lic="V", **scale)


def over_line(disk, ax):
    line = disk.probe_line((0, 0, 0), (0, 0, 10))
    line.plot(ax, y="Temp")
    line.plot(ax.twinx(), y="Pres", color="red")


def cavity(folder):
    plane = io.read(folder / "cavity/case.foam", step=-1).slice_plane((0, 0, 0.005), "z")
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3), layout="constrained")
    scale = {"cmap": "RdBu_r", "clim": (-1, 1), "color_bar": r"$p/\rho$ (m$^2$/s$^2$)"}
    plane.plot(left, color="p", contours=9, **scale)
    plane.plot(right, color="U", lic="U", color_bar="$|U|$ (m/s)")
    return figure


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    plt.rcParams["font.size"] = 8
    disk = io.read(data / "disk_out_ref.ex2")
    for draw in surface, clip_and_contour, streamlines, volume, section, over_line:
        figure, ax = plt.subplots(figsize=(3.4, 3.2), layout="constrained")
        draw(disk, ax)
        figure.savefig(out / f"{draw.__name__}.pdf", dpi=300)
    cavity(data).savefig(out / "cavity.pdf", dpi=300)

"""A scene as a PDF or SVG figure."""

from __future__ import annotations

import io

import matplotlib
from matplotlib.figure import Figure

from tack.dataset.ranks import rank_and_size
from tack.rendering.camera import Camera
from tack.rendering.colors import WHITE, ink_on
from tack.rendering.figures.scenes import plot_stage
from tack.rendering.stage import Stage

_PIXELS_TO_AN_INCH, _DPI = 160, 320

_INKED = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")


def encode_figure(
    stage: Stage, suffix: str, camera: Camera | None, size: tuple[int, int], shadows: bool
) -> bytes | None:
    """The file's content on the first rank, and None on the others."""
    # Journals ask for fonts of type 42, and text in an SVG file can then be edited.
    style: dict[str, object] = {"pdf.fonttype": 42, "svg.fonttype": "none"}
    if stage.background[:3] != WHITE:
        style |= dict.fromkeys(_INKED, ink_on(stage.background))
    style |= dict.fromkeys(("figure.facecolor", "axes.facecolor"), stage.background)
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        inches = size[0] / _PIXELS_TO_AN_INCH, size[1] / _PIXELS_TO_AN_INCH
        figure = Figure(inches, layout="compressed")
        plot_stage(stage.snapshot(), figure.subplots(), camera, shadows)
        if rank_and_size(stage.comm)[0]:
            return None
        figure.savefig(file := io.BytesIO(), format=suffix[1:], dpi=_DPI, bbox_inches="tight")
    return file.getvalue()

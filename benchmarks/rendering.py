"""Pictures of 1024², against VTK off screen on Mesa's software renderer.

A frame is a new picture of a scene that both sides have already drawn once, from the same camera.
Each picture must look like the one that VTK draws.
"""

import functools
import subprocess
import sys
from typing import Any

import numpy as np

from benchmarks import meters
from benchmarks.harness import Absent, Case, Entry, Environment
from benchmarks.meters import Trial
from benchmarks.problems import LEVEL, Problem

SIDE, POINTS = 1024, 256

CAMERA = (410.0, -710.0, 380.0), (0.0, 0.0, 0.0), (0.0, 0.0, 1.0)

MEDIA = {"dense": ([0, 1], 3**0.5), "translucent": ([0, 0.5], 44.0), "sparse": ([0, 0, 0, 0, 1], 9)}
"""Opacities over the field's range, and the thickness that has them. The first is PyVista's
default, in which rays soon end. In the second they cross it all, and the third is mostly empty."""

LOOKS = {
    "shaded_dense": ("dense and shaded", "fixed_point"),
    "shaded_translucent": ("translucent and shaded", "fixed_point"),
    "shaded_sparse": ("sparse and shaded", "fixed_point"),
    "maximum": ("the maximum", "fixed_point"),
    "integral": ("the integral", "gpu"),
}
"""Each one's title, and VTK's mapper. Only the OpenGL one blends by a plain sum."""

PEERS = {"fixed_point": "fixed-point ray caster", "gpu": "OpenGL one"}

PYVISTA_PROBE = (
    "import pyvista as pv; p = pv.Plotter(off_screen=True); p.add_mesh(pv.Cube()); p.screenshot()"
)


def cases(cached: Environment) -> dict[str, Case]:
    def pair(title: str, job: str, ours: Any, theirs: Any, target: float | None) -> Case:
        entries = {
            label: Entry(
                framework,
                f"{__name__}:{job}_by_{framework}",
                globals()[job],
                size,
                meters.once,
                cached,
            )
            for label, framework, size in (("Tack", "tack", ours), ("peer", "pyvista", theirs))
        }
        return Case(title, entries, {"peer": target})

    found = {
        "triangles": pair("1.1M triangles, both anti-aliased", "surface", (True,), (True,), 5),
        "aliased": pair(
            "the same, with VTK's anti-aliasing off", "surface", (True,), (False,), None
        ),
    }
    for medium in MEDIA:
        for mapper, peer in PEERS.items():
            title, size = f"256³, {medium}, against VTK's {peer}", (medium, mapper)
            found[f"{medium}_{mapper}"] = pair(title, "volume", size, size, 2)
    for name, (title, mapper) in LOOKS.items():
        title = f"256³, {title}, against VTK's {PEERS[mapper]}"
        found[name] = pair(title, "look", (name,), (name,), None)
    return found


def surface(is_smoothed: bool) -> Problem:
    return Problem((is_smoothed,), lambda: surface_by_pyvista(False).rerun(), 0.02)


def volume(medium: str, mapper: str) -> Problem:
    return Problem((medium, mapper), lambda: volume_by_pyvista(medium, "gpu").rerun(), 0.03, 0.01)


def look(name: str) -> Problem:
    return Problem((name,), lambda: look_by_pyvista(name).rerun(), 0.03, 0.01)


def surface_by_tack(_: bool) -> Trial:
    import tack.dataset as td
    from tack.rendering import Scene

    data = td.contour(_tack_wavelet(), "RTData", LEVEL, fields=())
    data.fields["z"] = data.positions()[:, 2].copy()
    return _tack_frames(Scene().add(data, color="z", color_bar=False), _silhouette)


def surface_by_pyvista(is_smoothed: bool) -> Trial:
    plotter, data = _plotter(), _vtk_wavelet().contour([LEVEL], method="flying_edges")
    plotter.add_mesh(data, scalars=data.points[:, 2], show_scalar_bar=False)
    if not is_smoothed:
        plotter.disable_anti_aliasing()
    return _vtk_frames(plotter, _silhouette)


def volume_by_tack(medium: str, _: str) -> Trial:
    from tack.rendering import Scene

    opacity, thickness = MEDIA[medium]
    options = {"opacity": opacity, "thickness": thickness, "color_bar": False}
    return _tack_frames(Scene().add_volume(_tack_wavelet(), "RTData", **options), _blocks)


def volume_by_pyvista(medium: str, mapper: str) -> Trial:
    return _vtk_frames(_vtk_volume(*MEDIA[medium], mapper=mapper), _blocks)


def look_by_tack(name: str) -> Trial:
    from tack.rendering import Scene

    data, options = _tack_wavelet(), dict[str, Any](mode=name)
    if name.startswith("shaded"):
        opacity, thickness = MEDIA[name.removeprefix("shaded_")]
        options = {"opacity": opacity, "thickness": thickness, "shade": True}
    elif name == "integral":
        # VTK sums the field's place on its scale, and shows the sum in grey.
        values = data.fields["RTData"].numpy()
        data.fields["RTData"] = (values - values.min()) / np.ptp(values)
        options |= {"cmap": "gray", "clim": (0, POINTS)}
    scene = Scene(background=None if "shade" in options else "white")
    scene.add_volume(data, "RTData", color_bar=False, **options)
    return _tack_frames(scene, _opacity if "shade" in options else _blocks)


def look_by_pyvista(name: str) -> Trial:
    mapper = LOOKS[name][1]
    if name.startswith("shaded"):
        plotter = _vtk_volume(*MEDIA[name.removeprefix("shaded_")], mapper=mapper, shade=True)
        trial = _vtk_frames(plotter, _opacity)
        plotter.image_transparent_background = True  # Showing a plotter resets this.
        return trial
    opacity, blending = (1, "maximum") if name == "maximum" else (1 / POINTS, "additive")
    return _vtk_frames(_vtk_volume([opacity] * 2, 1, mapper=mapper, blending=blending), _blocks)


def _vtk_volume(opacity: Any, thickness: float, **options: Any) -> Any:
    """With a ray for each pixel and a trilinear sample for each cell's width, as Tack has."""
    import vtk

    plotter, data = _plotter(), _vtk_wavelet()
    plotter.disable_anti_aliasing()
    actor = plotter.add_volume(data, show_scalar_bar=False, **options)
    ramp = vtk.vtkPiecewiseFunction()
    for point in zip(np.linspace(*data.get_data_range(), len(opacity)), opacity, strict=True):
        ramp.AddPoint(*point)
    actor.prop.SetScalarOpacity(ramp)
    actor.prop.SetScalarOpacityUnitDistance(thickness)
    actor.prop.SetInterpolationTypeToLinear()
    actor.mapper.SetAutoAdjustSampleDistances(False)
    actor.mapper.SetSampleDistance(1)
    return plotter


def _vtk_wavelet() -> Any:
    import pyvista

    return pyvista.Wavelet(extent=(-POINTS // 2, POINTS // 2 - 1) * 3)


def _tack_wavelet() -> Any:
    from tack.interop.vtk import vtk_to_dataset

    return vtk_to_dataset(_vtk_wavelet())


def _tack_frames(scene: Any, summary: Any) -> Trial:
    from tack.rendering import Camera

    camera, size = Camera(*CAMERA), (SIDE, SIDE)
    return Trial(lambda: scene.render(camera=camera, size=size), lambda out: summary(out.numpy()))


def _plotter() -> Any:
    check_opengl()
    import pyvista

    return pyvista.Plotter(off_screen=True, window_size=[SIDE, SIDE])


def _vtk_frames(plotter: Any, summary: Any) -> Trial:
    """Unlike Tack's, its time leaves out fetching the pixels."""
    plotter.camera_position = CAMERA
    plotter.show(auto_close=False)

    def run() -> None:
        plotter.render_window.Render()
        plotter.render_window.WaitForCompletion()

    return Trial(run, lambda _: summary(plotter.image))


def _blocks(pixels: np.ndarray) -> np.ndarray:
    """The mean colours of 32 × 32 blocks."""
    return pixels[..., :3].reshape(32, SIDE // 32, 32, SIDE // 32, 3).mean(axis=(1, 3))


def _opacity(pixels: np.ndarray) -> np.ndarray:
    """From 1 to 2, for each block's opacity. The two light a volume differently."""
    return 1 + _blocks(pixels[..., 3:].repeat(3, -1))[..., 0] / 255


def _silhouette(pixels: np.ndarray) -> np.ndarray:
    """From 1 to 2, for how much of each block is drawn. The two light a surface differently."""
    return 1 + _blocks(pixels[..., :3].min(axis=-1, keepdims=True).repeat(3, -1) < 200)[..., 0]


@functools.cache
def check_opengl() -> None:
    if subprocess.run([sys.executable, "-c", PYVISTA_PROBE], capture_output=True).returncode:
        raise Absent("PyVista is not installed, or has no OpenGL to render with, such as OSMesa")

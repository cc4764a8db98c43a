"""A transient flow, from its file to its mean, a history, pathlines and a film.

Two gyres turn side by side, and the line between them sways. It needs the `pandas` extra.
"""

import argparse
import tempfile

import numpy as np
from matplotlib.figure import Figure

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene, save_animation

PERIOD, PROBE = 10.0, (1.0, 0.25)


def velocity(x, y, time):
    """The double gyre of Shadden, Lekien and Marsden (2005)."""
    sway = 0.25 * np.sin(2 * np.pi * time / PERIOD)
    f, slope = sway * x * x + (1 - 2 * sway) * x, 2 * sway * x + 1 - 2 * sway
    u, v = -np.sin(np.pi * f) * np.cos(np.pi * y), np.cos(np.pi * f) * np.sin(np.pi * y) * slope
    return 0.1 * np.pi * np.stack([u, v], axis=-1)


def simulate(path):
    """Stand in for a solver, which appends each step as it comes."""
    tank = td.uniform_grid((161, 81), spacing=1 / 80)
    x, y, _ = tank.positions().T
    for time in np.linspace(0, PERIOD, 51):
        tank.fields["U"] = velocity(x, y, time).astype("f4")
        tack.io.append(path, tank, time)


def check(summary, history, lines):
    x, y, _ = summary.positions().T
    mean = np.mean([velocity(x, y, time) for time in np.arange(200) / 200 * PERIOD], axis=0)
    np.testing.assert_allclose(summary.fields["mean"].numpy(), mean, atol=1e-5)
    np.testing.assert_allclose(history, velocity(*PROBE, history.index.to_numpy()), atol=1e-5)
    offsets = lines.topology.offsets.numpy()
    p, dt = lines.positions()[offsets[:-1], :2].astype(float), PERIOD / 5000
    for time in np.arange(5000) * dt:
        p += dt * velocity(*(p + dt / 2 * velocity(*p.T, time)).T, time + dt / 2)
    miss = np.linalg.norm(lines.positions()[offsets[1:] - 1, :2] - p, axis=1).max()
    print(f"After one period the pathlines are within {miss:.1e} of the exact flow's.")
    assert miss < 0.02


def draw(summary, history, lines, exponents):
    figure = Figure(figsize=(9.6, 4.8), layout="constrained")
    (a, b), (c, d) = figure.subplots(2, 2)
    summary.plot(a, color="mean", lic="mean", color_bar="mean speed")
    history.plot(ax=b, ylabel=f"velocity at {PROBE}")
    lines.plot(c, color="time", cmap="plasma", line_width=1.5).set(xlim=(0, 2), ylim=(0, 1))
    exponents.plot(d, color="ftle", cmap="magma", color_bar="FTLE")
    return figure


def film(series, path):
    """Two blots of dye, as the gyres mix them."""
    blots = [td.seeds_in_sphere((x, 0.75), 0.2, 4000) for x in (0.7, 1.3)]
    camera = Camera.fit(series[0], azimuth=-90, elevation=90, size=(480, 260))

    def frame(dye):
        scene = Scene(title=f"t = {dye.metadata['time']:.1f}")
        scene.add(dye, color="seed >= 4000", cmap="coolwarm", color_bar=False, point_size=2.5)
        return scene.render(camera=camera, size=(480, 260))

    save_animation(path, series.particles("U", np.vstack(blots), fields=[]).map(frame), fps=10)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="double_gyre.png", help="the figure to write")
    parser.add_argument("--film", default="double_gyre.gif", help="the .gif or .mp4 to write")
    options = parser.parse_args()
    with tack.device(options.arch), tempfile.TemporaryDirectory() as folder:
        simulate(f"{folder}/gyre.vtkhdf")
        series = tack.io.open(f"{folder}/gyre.vtkhdf")
        summary = series.time_statistics("U")
        history = series.probe_history(PROBE)
        lines = series.pathlines("U", td.seeds_on_line((0.2, 0.5), (1.8, 0.5), 6), fields=[])
        exponents = series.ftle("U", td.uniform_grid((301, 151), spacing=1 / 150))
        check(summary, history, lines)
        draw(summary, history, lines, exponents).savefig(options.output)
        film(series, options.film)


if __name__ == "__main__":
    main()

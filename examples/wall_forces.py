"""Forces and a profile: the lift of a spinning cylinder, and the speed above it.

With a file, it measures one of that flow's patches, and the line across the middle of its box.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene

SIZE = (960, 600)
DENSITY, SPEED, CIRCULATION = 1.2, 10.0, 70.0


def spinning_cylinder():
    """An ideal flow about a cylinder of radius 1, on rings of cells."""
    radius, angle = np.meshgrid(np.geomspace(1, 8, 121), np.linspace(0, 2 * np.pi, 361))
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
    flow = td.DataSet(td.StructuredTopology((121, 361)), points.astype("f4")).merge_points(1e-4)
    flow.fields["r2"] = flow.compute("x^2 + y^2")
    stream = f"{SPEED} * ([1, 0] + [y^2 - x^2, -2 * x * y] / r2^2)"
    flow.fields["U"] = flow.compute(f"{stream} + {CIRCULATION} / (2 * pi * r2) * [y, -x]")
    u = flow.fields["U"]
    flow.fields["p"] = 0.5 * DENSITY * (SPEED**2 - u.dot(u))
    middles = td.Values(flow, "faces").positions()
    flow.sets["wall"] = ("faces", np.linalg.norm(middles, axis=1) < 1.001)
    return flow


def measure(flow, patch, start, end):
    load = flow.force("p", where=patch)
    print(load)
    profile = flow.probe_line(start, end, 50)
    profile.fields["speed"] = profile.compute("mag(U)")
    profile.save("profile.csv")
    print(f"The speed is highest at {np.round(profile.statistics('speed').max_at, 3)}.")
    return load, profile


def check(load, profile):
    lift = DENSITY * SPEED * CIRCULATION
    np.testing.assert_allclose(load.force, (0, lift, 0), atol=lift / 1000)
    y = profile.positions()[:, 1]
    exact = SPEED * (1 + 1 / y**2) + CIRCULATION / (2 * np.pi * y)
    np.testing.assert_allclose(profile.fields["speed"].numpy(), exact, rtol=1e-3)


def draw(flow, seeds, view):
    scene = Scene().add(flow, color="p", cmap="coolwarm", opacity=1 if view else 0.3)
    scene.add(flow.streamlines("U", seeds, direction="both", fields=[]), color="black")
    return scene.render(camera=Camera.fit(scene, size=SIZE, **view), size=SIZE)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="a flow with the fields p and U")
    parser.add_argument("--patch", help="the set of faces to measure. By default, all the outside.")
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="wall_forces.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        if options.file:
            flow = tack.io.read(options.file, step=-1)
            (_, low, _), (_, high, _) = flow.bounds
            x, _, z = flow.bounds.mean(axis=0)
            measure(flow, options.patch, (x, low, z), (x, high, z))
            picture = draw(flow, flow.seeds_in_flow("U", 30), {})
        else:
            flow = spinning_cylinder()
            check(*measure(flow, "wall", (0, 1.001, 0), (0, 4, 0)))
            near = flow.clip("max(abs(x) / 4.5, abs(y) / 3)", 1, inside=True)
            seeds = td.seeds_on_line((-4.4, -2.9, 0), (-4.4, 2.9, 0), 20)
            picture = draw(near, seeds, {"azimuth": -90, "elevation": 90})
        picture.save(options.output)


if __name__ == "__main__":
    main()

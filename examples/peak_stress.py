"""The peak stress on a deformed part: a plate with a hole, which is pulled along x.

With a file, it does the same for that part's stress and displacement.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene

SIZE = (960, 600)
LOAD, MODULUS, POISSON = 100.0, 70_000.0, 0.3


def quarter_plate():
    """Kirsch's displacements about a hole of radius 1, on the quarter that a solver would mesh."""
    z, angle, share = np.mgrid[0:0.3:2j, 0 : np.pi / 2 : 61j, 0:1:121j]
    edge = 1 / np.maximum(np.cos(angle) / 5, np.sin(angle) / 5)
    radius = edge ** (share**1.5)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle), z], axis=-1)
    part = td.DataSet(td.StructuredTopology((121, 61, 2)), points.astype("f4"))
    part.fields.update(r=part.compute("hypot(x, y)"), t=part.compute("atan2(y, x)"))
    scale, k = LOAD * (1 + POISSON) / (4 * MODULUS), (3 - POISSON) / (1 + POISSON)
    along = f"({k} + 1) * (r + 2 / r) * cos(t) + 2 * (1 / r - 1 / r^3) * cos(3 * t)"
    across = f"(({k} - 3) * r + 2 * (1 - {k}) / r) * sin(t) + 2 * (1 / r - 1 / r^3) * sin(3 * t)"
    part.fields["displacement"] = part.compute(f"{scale} * [{along}, {across}, 0]")
    return part


def add_stress(part):
    """Hooke's law for plane stress, as the components XX, YY, ZZ, XY, YZ and XZ."""
    part.fields["g"] = part.compute("grad(displacement)")
    n, stiffness = POISSON, MODULUS / (1 - POISSON**2)
    strains = f"[g.xx + {n} * g.yy, g.yy + {n} * g.xx, 0, (1 - {n}) / 2 * (g.xy + g.yx), 0, 0]"
    part.fields["stress"] = stiffness * part.compute(strains)


def peak(part):
    found = part.statistics("von_mises(stress)")
    print(f"The von Mises stress peaks at {found.max:.4g}, at {np.round(found.max_at, 3)}.")
    print(f"The greatest tension is {part.statistics('principal(stress)[0]').max:.4g}.")
    return found


def draw(part):
    """The displacement is exaggerated, up to a twentieth of the part's diagonal."""
    reach = np.linalg.norm(np.ptp(part.bounds, axis=0)) / 20
    deformed = part.warp("displacement", reach / part.statistics("mag(displacement)").max)
    scene = Scene().add(deformed, color="von_mises(stress)", cmap="turbo")
    scene.add(part.feature_edges(fields=[]), color="grey")
    camera = Camera.fit(scene, azimuth=-75, elevation=55, size=SIZE)
    return scene.render(camera=camera, size=SIZE)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="a solid's results")
    parser.add_argument("--stress", default="stress", help="the name of the file's stress")
    parser.add_argument("--displacement", default="displacement", help="and of its displacement")
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="peak_stress.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        if options.file:
            part = tack.io.read(options.file, step=-1)
            part.fields["stress"] = part.fields[options.stress]
            part.fields["displacement"] = part.fields[options.displacement]
            peak(part)
        else:
            add_stress(part := quarter_plate())
            found = peak(part)
            np.testing.assert_allclose(found.max, 3 * LOAD, rtol=0.01)
            np.testing.assert_allclose(found.max_at[:2], (0, 1), atol=0.03)
            part = part.reflect((0, 0, 0), "x").reflect((0, 0, 0), "y").merge_points(1e-4)
        draw(part).save(options.output)


if __name__ == "__main__":
    main()

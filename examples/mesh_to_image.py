"""From a mesh to a picture: build or read one, cut it open, and draw it.

With no file it builds a seashell of hexahedra, whose volume is known.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.rendering import Camera, Scene

TURNS, GROWTH = 5, 0.085
OUTER, INNER = 0.82, 0.7  # The radii of the shell's tube, where it is 1 from the axis.
SIZE = (960, 600)


def seashell():
    """A tube that grows as it winds: a grid with curved axes through, around and along it."""
    dims = (2, 49, 401)
    along, around, radius = np.meshgrid(
        np.linspace(-2 * np.pi * TURNS, 0, dims[2]),
        np.linspace(-np.pi, np.pi, dims[1]),
        np.linspace(INNER, OUTER, dims[0]),
        indexing="ij",
    )
    out, up = 1 + radius * np.cos(around), radius * np.sin(around) - 3
    points = np.exp(GROWTH * along) * [-up, out * np.sin(along - 0.6), out * np.cos(along - 0.6)]
    shell = td.DataSet(td.StructuredTopology(dims), np.float32(points.reshape(3, -1).T))
    shell.fields["turns"] = np.float32(TURNS + along / (2 * np.pi))
    return shell


def check_seashell(shell):
    """Pappus's theorem: a slice's volume is its area, times the distance that its centre moves."""
    scales = 1 - np.exp(-3 * GROWTH * 2 * np.pi * TURNS)
    exact = np.pi * (OUTER**2 - INNER**2) * scales / (3 * GROWTH)
    np.testing.assert_allclose(td.integrate(shell), exact, rtol=0.005)
    print(f"The shell's volume is {td.integrate(shell):.3f}, and in theory {exact:.3f}.")


def cut_open(mesh):
    """The half behind a plane. Whatever the mesh, it and the other half add up to the whole."""
    plane = td.Plane(origin=mesh.bounds.mean(axis=0), normal=(-0.1, 1, -0.15))
    back, front = td.clip(mesh, plane), td.clip(mesh, plane, inside=True)
    sizes = [td.integrate(part) for part in (back, front, mesh)]
    np.testing.assert_allclose(sizes[0] + sizes[1], sizes[2], rtol=1e-3)
    print("Its halves measure {:.4g} + {:.4g} = {:.4g}.".format(*sizes))
    return back


def draw(mesh, color):
    scene = Scene().add(mesh, color=color, cmap="Spectral_r", edges=True, line_width=0.4)
    camera = Camera.fit(scene, azimuth=-65, elevation=25, size=SIZE)
    return scene.render(camera=camera, size=SIZE, shadows=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="a mesh to read in place of the seashell")
    parser.add_argument("--color", help="the field to show, by default the first")
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="mesh_to_image.png", help="the picture to write")
    options = parser.parse_args()
    with tack.device(options.arch):
        mesh = tack.io.read(options.file) if options.file else seashell()
        print(mesh)
        if not options.file:
            check_seashell(mesh)
        color = options.color or next(iter(mesh.fields), None)
        draw(cut_open(mesh), color).save(options.output)


if __name__ == "__main__":
    main()

"""Fields and spaces: one function on one mesh, in four ways.

A space says where a field's values sit, and what the field is between them. That decides whether
neighbouring cells agree, and how fast the error falls as they shrink.
"""

import argparse

import numpy as np

import tack
import tack.dataset as td
from tack.math import cos, sin
from tack.rendering import Camera, Image, render


@tack.func
def hills(p):
    return sin(p.x) * sin(p.y)


@tack.kernel
def fill_tangents(cells, offsets, u):
    """Each cell gets the tangent plane at its own centre, as in a discontinuous Galerkin method."""
    for c in cells:
        x, y, _ = centre = cells.centroid(c)
        slope = tack.vec3(cos(x) * sin(y), sin(x) * cos(y), 0.0)
        for j in range(cells.num_points(c)):
            u[offsets[c] + j] = hills(centre) + slope.dot(cells.corner_position(c, j) - centre)


@tack.kernel
def largest_jump(faces, u):
    """The most by which two neighbours disagree at a corner. On a surface, a face is an edge."""
    largest = 0.0
    for f in faces:
        for j in range(faces.num_points(f) if faces.num_sides(f) == 2 else 0):
            largest = max(largest, abs(u.side_value(f, 1, j) - u.side_value(f, 0, j)))
    return largest


def mesh_with_fields(n):
    mesh = td.triangulate(td.uniform_grid((n + 1, n + 1), spacing=2 * np.pi / n))
    mesh.fields["Constant"] = td.interpolate(mesh, hills, td.Constant(mesh))
    mesh.fields["L2"] = td.Field(space := td.L2(mesh), tack.empty(space.size))
    td.for_each(fill_tangents, mesh, "cells", space.offsets, mesh.fields["L2"])
    mesh.fields["H1"] = td.interpolate(mesh, hills, td.H1(mesh))
    mesh.fields["H1, order 2"] = td.interpolate(mesh, hills, td.H1(mesh, order=2))
    return mesh


def errors(mesh):
    """How far each field is from the function at random places, and how far it jumps."""
    places = np.random.default_rng(0).uniform(0, 6.28, (5000, 2)).astype(np.float32)
    samples, exact = td.probe(mesh, places), np.sin(places).prod(axis=1)
    found = {name: abs(samples.fields[name].numpy() - exact).mean() for name in mesh.fields}
    found["jumps of Constant"] = np.nanmax(abs(td.jump(mesh, "Constant").numpy()))
    found["jumps of L2"] = max(td.for_each(largest_jump, mesh, "faces", mesh.fields["L2"]))
    return found


def check():
    """With polynomials of degree p, halving the cells divides the error by 2 to the p + 1."""
    coarse, fine = errors(mesh_with_fields(32)), errors(mesh_with_fields(64))
    for name, degree in zip(coarse, (0, 1, 1, 2, 0, 1), strict=True):
        print(f"{name:>17}: {coarse[name]:.6f} falls to {fine[name]:.6f}")
        np.testing.assert_allclose(coarse[name] / fine[name], 2 ** (degree + 1), rtol=0.1)


def draw(mesh):
    camera = Camera(position=(8.5, -7.5, 9), look_at=(3.14, 3.14, -0.55), up=(0, 0, 1), fov=25)
    look = {"cmap": "coolwarm", "clim": (-1, 1), "color_bar": False, "edges": True}
    panels = []
    for name in mesh.fields:
        # Quadratics that each cell has to itself can hold any of the four exactly.
        relief = td.warp(mesh, td.project(mesh, name, td.L2(mesh, order=2)), fields=[name])
        panels.append(
            render(relief, color=name, title=name, camera=camera, size=(480, 320), **look)
        )
    return Image(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument(
        "-o", "--output", default="fields_and_spaces.png", help="the picture to write"
    )
    options = parser.parse_args()
    with tack.device(options.arch):
        check()
        draw(mesh_with_fields(8)).save(options.output)


if __name__ == "__main__":
    main()

"""Fields and geometry above order 2: exactness on polynomials, convergence, and subdivision."""

import itertools
import math

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes, surfaces
from tests.dataset.meshes import filled

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
on_cpu = pytest.mark.backends("cpu")

SLOPE = np.array([0.3, 0.5, 0.2])
POINTS = np.random.default_rng(0).random((200, 3))
MIXED = meshes.TETRA, meshes.HEXAHEDRON, meshes.WEDGE, meshes.PYRAMID


def cube(size=2, kinds=MIXED, dtype="f8"):
    return meshes.solids(size, kinds, dtype=dtype)


def power(order):
    return lambda p: (p @ SLOPE) ** order


def integral_of_power(order):
    """Over the unit cube, by inclusion and exclusion over its corners."""
    corners = np.array([*itertools.product((0, 1), repeat=3)])
    total = (-1) ** (3 - corners.sum(axis=1)) @ (corners @ SLOPE) ** (order + 3)
    return total / SLOPE.prod() / math.perm(order + 3, 3)


def bent(data, order):
    """The same cube, with its inner faces curved."""
    data.geometry = filled(
        td.H1(data, order), lambda p: p + np.sin(np.pi * p).prod(1)[:, None] / 10
    )
    return data


def probed(data, name="u"):
    return td.probe(data, POINTS, fields=name).fields[name].numpy()


@on_cpu
@pytest.mark.parametrize("order", [3, 4, 10])
def test_polynomials_are_exact_on_cells_that_are_turned_at_random(order):
    data, u = cube(), power(order)
    data.fields["u"] = filled(td.H1(data, order), u)
    np.testing.assert_allclose(probed(data), u(POINTS), atol=1e-13)
    assert td.integrate(data, "u") == pytest.approx(integral_of_power(order), 1e-12)
    slopes = td.gradients(data, "u", at="points").numpy()
    exact = order * power(order - 1)(data.positions())[:, None] * SLOPE
    np.testing.assert_allclose(slopes, exact, atol=1e-9)
    for part in (td.extract_surface(data), td.extract_edges(data), td.refine(data)):
        field = part.fields["u"]
        np.testing.assert_allclose(field.numpy(), u(field.space.positions()), atol=1e-12)


@on_cpu
def test_expressions_and_their_gradients_are_integrated_between_the_nodes():
    data = cube(2, [meshes.TETRA])
    data.fields["u"] = filled(td.H1(data, 4), lambda p: p[:, 0] ** 4)
    data.fields["k"] = td.Field(td.Constant(data), np.full(data.num_cells, 2))
    data.sets["skin"] = td.boundary(data)
    for each in (data, td.split(data, 3)):
        assert td.integrate(each, "k * dot(grad(u), grad(u))") == pytest.approx(32 / 7, 1e-12)
        assert td.integrate(each, "(u - x^5)^2") == pytest.approx(1 / 9 - 2 / 10 + 1 / 11, 1e-10)
        assert td.integrate(each, "u * u", where="skin") == pytest.approx(1 + 4 / 9, 1e-12)
    data.fields["q"] = filled(td.H1(data, 2), lambda p: p[:, 0] ** 2)
    assert td.integrate(data, "(q - x^3)^2") == pytest.approx(1 / 5 - 2 / 6 + 1 / 7, 1e-12)
    assert td.integrate(data, "u > 1 / 16") == pytest.approx(0.5)


@on_cpu
@pytest.mark.parametrize("radius", [0.1, 0.4])
def test_a_slice_finds_a_sphere_inside_one_cell(radius):
    data = td.uniform_grid((2, 2), dtype=tack.f64)
    data.fields["u"] = filled(td.H1(data, 3), power(3))
    circle = td.slice(data, td.Sphere((0.45, 0.55, 0), radius), tolerance=1e-4)
    assert td.integrate(circle) == pytest.approx(2 * np.pi * radius, 1e-3)


@on_cpu
def test_steps_of_different_orders_are_blended():
    steps = [(grid := td.uniform_grid((2,), dtype=tack.f64)), grid.with_members({})]
    for order, step in enumerate(steps, 3):
        step.fields["u"] = filled(td.H1(step, order), lambda p, n=order: p[:, 0] ** n)
    assert td.integrate(td.Series(steps, [0, 1]).at(0.25), "u") == pytest.approx(
        0.75 / 4 + 0.25 / 5
    )


@on_cpu
def test_one_compiled_kernel_serves_every_order():
    @tack.kernel
    def middles(cells, u, out):
        for c in cells:
            out[c] = u.value(c)

    data, out, counts = cube(1, [meshes.HEXAHEDRON]), tack.zeros(1, tack.f64), set()
    for order in (3, 7, 10):
        td.for_each(middles, data, "cells", filled(td.H1(data, order), power(order)), out)
        assert out[0] == pytest.approx(0.5**order)
        counts.add(sum(map(len, middles._compiled.values())))
    assert len(counts) == 1


@on_cpu
def test_errors_fall_at_the_rate_of_the_order():
    def wave(p):
        return np.sin(2 * p @ [1, 2, 1.5])

    for order in (3, 5):
        errors = []
        for size in (2, 4):
            data = cube(size, [meshes.TETRA])
            data.fields["u"] = filled(td.H1(data, order), wave)
            errors.append(np.linalg.norm(probed(data) - wave(POINTS)))
        assert math.log2(errors[0] / errors[1]) == pytest.approx(order + 1, abs=0.6)


def test_order_ten_is_stable_in_f32():
    """Evenly spaced nodes would miss Runge's function by 1.9, and lose three digits to rounding."""
    data = td.uniform_grid((2, 2, 2), dtype=tack.f32)
    space = td.H1(data, 10)
    data.fields["runge"] = filled(space, lambda p: 1 / (1 + 25 * (2 * p[:, 0] - 1) ** 2))
    data.fields["u"] = filled(space, power(10))
    assert abs(probed(data, "runge") - 1 / (1 + 25 * (2 * POINTS[:, 0] - 1) ** 2)).max() < 0.13
    np.testing.assert_allclose(probed(data), power(10)(POINTS), atol=1e-6)


@on_cpu
@pytest.mark.parametrize("order", [3, 6])
def test_curved_cells_fill_their_cube(order):
    data = bent(cube(), order)
    data.fields["u"] = data.geometry
    np.testing.assert_allclose(probed(data), POINTS, atol=1e-13)
    assert td.integrate(data) == pytest.approx(1, 1e-12)
    assert td.flux(data, "u") == pytest.approx(3, 1e-12)


@on_cpu
def test_a_sampler_follows_values_that_change_in_place():
    @tack.kernel
    def read(locator, u):
        return u.value(*locator.locate(tack.vec3(0.3, 0.0, 0.0)))

    line = td.uniform_grid((2,), dtype=tack.f64)
    line.fields["u"] = filled(td.H1(line, 5), lambda p: p[:, 0] ** 5)
    sampler = (locator := td.CellLocator(line)).sampler("u")
    assert read(locator, sampler) == pytest.approx(0.3**5)
    line.fields["u"].values.fill(2)
    assert read(locator, sampler) == 2


def bump(p):
    """It is flat but in one corner of the cube."""
    return np.maximum(1 - 3 * p, 0).prod(axis=1) ** 2 + p[:, 0]


def open_faces(data):
    """The area of the outside, to which any crack adds."""
    return td.integrate(td.extract_surface(data))


@on_cpu
@pytest.mark.parametrize("kinds", [[meshes.HEXAHEDRON], MIXED], ids=["hexahedra", "mixed"])
def test_only_what_strays_is_subdivided_and_nothing_cracks(kinds):
    data, tolerance = cube(3, kinds), 0.004
    data.fields["u"] = filled(td.H1(data, 6), bump)
    whole = td.clip(data, "u", -1, tolerance=tolerance)
    centres = td.Constant(whole).positions()
    assert (centres > 2 / 3).any(axis=1).sum() == (td.Constant(data).positions() > 2 / 3).any(
        1
    ).sum()
    assert (centres < 1 / 3).all(axis=1).sum() > 300
    assert (td.integrate(whole), open_faces(whole)) == pytest.approx((1, 6), 1e-12)
    near = POINTS * 0.7
    found = td.probe(whole, near).fields["u"].numpy()
    assert abs(found - bump(near)).max() <= tolerance * np.ptp(data.fields["u"].numpy())
    pieces = td.merge_pieces(td.clip(td.split(data, 5), "u", -1, tolerance=tolerance))
    assert (pieces.num_cells, pieces.num_points) == (whole.num_cells, whole.num_points)
    assert open_faces(pieces) == pytest.approx(6, 1e-12)


def test_a_contour_inside_one_cell_is_closed_and_round():
    data = td.uniform_grid((2, 2, 2), dtype=tack.f32)
    data.fields["u"] = filled(td.H1(data, 4), lambda p: ((p - 0.4) ** 2).sum(axis=1) ** 2)
    ball = td.contour(data, "u", 0.3**4, tolerance=1e-4)
    assert not surfaces.open_edges(ball)
    radii = np.linalg.norm(ball.positions() - 0.4, axis=1)
    assert abs(radii**4 - 0.3**4).max() <= 1e-4 * 1.08**2
    assert td.integrate(ball) == pytest.approx(4 * np.pi * 0.09, 0.01)


@on_cpu
def test_collapsed_cells_keep_their_shape():
    corners = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1)]
    data = meshes.dataset(np.array(corners), [(meshes.HEXAHEDRON, [0, 1, 2, 3, 4, 4, 4, 4])], "f8")
    data.fields["u"] = filled(td.H1(data, 3), power(3))
    field = td.extract_surface(data).fields["u"]
    np.testing.assert_allclose(field.numpy(), power(3)(field.space.positions()), atol=1e-14)
    whole = td.clip(data, "u", -1)
    assert whole.num_cells > 8
    assert td.integrate(whole) == pytest.approx(1 / 3)

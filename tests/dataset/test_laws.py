"""What must hold on every shape, through the interface that users' kernels have."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.meshes import SOLIDS, cells_of, filled, linear, quadratic

FIXED = (meshes.LINE, meshes.TRIANGLE, meshes.PIXEL, meshes.QUAD, *SOLIDS)
VTK_QUADRATIC = {3: 21, 5: 22, 9: 28, 10: 24, 12: 29, 13: 32}
f8 = np.float64


@tack.kernel
def evaluate(cells, u, pcs, positions, values, gradients):
    for c in cells:
        for q in range(len(pcs)):
            positions[c, q] = cells.position(c, pcs[q])
            values[c, q] = u.value(c, pcs[q])
            gradients[c, q] = u.gradient(c, pcs[q])


def sample(data, field, pcs):
    shape, vector = (data.num_cells, len(pcs)), tack.vec3(tack.f64)
    outputs = [tack.empty(shape, type) for type in (vector, tack.f64, vector)]
    td.for_each(evaluate, data, "cells", field, tack.array(pcs, vector), *outputs)
    return [out.numpy() for out in outputs]


def copies(code, count):
    """The reference cell, so many times over, sheared."""
    corners = meshes.reference_corners(code) @ [[2, 0.5, 0.25], [-0.5, 1, 0.5], [0, 0.25, 3]]
    return meshes.dataset(corners, [(code, list(range(len(corners))))] * count, f8)


def weights_at(code, order, pcs):
    """Each basis function at each point, from a field that is 1 at one node of each cell."""
    count = td.L2(copies(code, 1), order).size
    data = copies(code, count)
    return sample(data, td.Field(td.L2(data, order), np.eye(count).ravel()), pcs)[1]


def inner_points(code, count=6):
    corners = np.reshape(meshes.vtk_cell(code).GetParametricCoords(), (-1, 3))
    return np.random.default_rng(code).dirichlet(np.ones(len(corners)), count) @ corners


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("code", FIXED)
def test_a_basis_sums_to_one_and_is_one_at_its_own_node_alone(code, order):
    np.testing.assert_allclose(weights_at(code, order, inner_points(code)).sum(0), 1, atol=1e-13)
    reference = meshes.dataset(meshes.reference_corners(code), cells_of(copies(code, 1)), f8)
    nodes = td.L2(reference, order).positions()
    if code == meshes.PYRAMID:
        # Its parametric space is the cube whose top collapses to the apex.
        nodes[:, :2] = 0.5 + (nodes[:, :2] - 0.5) / np.maximum(1 - nodes[:, 2:], 1e-9)
    np.testing.assert_allclose(weights_at(code, order, nodes), np.eye(len(nodes)), atol=1e-13)


@pytest.mark.parametrize(
    ("code", "order"), [*((code, 1) for code in FIXED), *((code, 2) for code in VTK_QUADRATIC)]
)
def test_a_basis_is_vtk_s(code, order):
    cell, pcs = meshes.vtk_cell(code if order == 1 else VTK_QUADRATIC[code]), inner_points(code)
    for pc, ours in zip(pcs, weights_at(code, order, pcs).T, strict=True):
        theirs = [0.0] * cell.GetNumberOfPoints()
        cell.InterpolateFunctions(pc, theirs)
        np.testing.assert_allclose(ours, theirs, atol=1e-13)


def quadratic_gradient(p):
    x, y, z = np.moveaxis(p, -1, 0)
    return np.stack([2 * x - 2 * y, 1 - 2 * x + 3 * z, 3 * y + z], axis=-1)


@pytest.mark.parametrize("order", [1, 2])
def test_polynomials_of_the_order_are_reproduced_on_warped_cells(order):
    data = meshes.solids(kinds=SOLIDS, jitter=0.2, dtype=f8)
    function = (linear, quadratic)[order - 1]
    pcs = np.vstack([inner_points(meshes.TETRA), [[0, 0, 0], [0, 0, 1]]])
    positions, values, gradients = sample(data, filled(td.L2(data, order), function), pcs)
    assert {shape.code for shape in data.topology.shapes} == set(SOLIDS)
    np.testing.assert_allclose(values.ravel(), function(positions.reshape(-1, 3)), atol=1e-12)
    exact = quadratic_gradient(positions) if order == 2 else np.full(positions.shape, [1, 2, 3])
    np.testing.assert_allclose(gradients[:, :-1], exact[:, :-1], atol=1e-11)
    # The last is a pyramid's apex, which is approached to one part in 65,536.
    np.testing.assert_allclose(gradients[:, -1], exact[:, -1], atol=1e-4)


def test_order_2_is_continuous_however_neighbours_are_numbered():
    data = meshes.solids(kinds=SOLIDS, jitter=0.2, seed=3, dtype=f8)
    space, cells = td.H1(data, 2), cells_of(data)
    noise = np.random.default_rng(0).normal(size=space.size)
    field = td.Field(td.L2(data, 2), noise[space.cell_dofs().values.numpy()])
    pcs, pairs = [], []
    for face, sides in zip(
        data.topology.face_points, data.topology.face_cells.numpy(), strict=True
    ):
        if sides[1] >= 0:
            weights = [0.2, 0.3, 0.5] if len(face) == 3 else [0.14, 0.06, 0.24, 0.56]
            pcs += [parametric(cells[c], face, weights) for c in sides]
            pairs.append(sides)
    positions, values, _ = sample(data, field, np.array(pcs))
    seen = np.ravel(pairs), np.arange(len(pcs))
    np.testing.assert_allclose(positions[seen][::2], positions[seen][1::2], atol=1e-13)
    np.testing.assert_allclose(values[seen][::2], values[seen][1::2], atol=1e-12)


def parametric(cell, face, weights):
    code, ids = cell
    pc = weights @ meshes.reference_corners(code)[[ids.index(p) for p in face]]
    if code == meshes.PYRAMID:
        pc[:2] = 0.5 + (pc[:2] - 0.5) / (1 - pc[2])
    return pc


@tack.kernel
def close(cells, normal, area, centre, rim, moment):
    for c in cells:
        for k in range(cells.num_faces(c)):
            f = cells.face_id(c, k)
            vector = normal.at(f) * area.at(f) * (1 if cells.face_side(c, k) == 0 else -1)
            rim[c] += vector
            moment[c] += vector.dot(centre.at(f))


@pytest.mark.parametrize(
    ("make", "dimension"),
    [(lambda: meshes.solids(jitter=0.2), 3), (lambda: meshes.sheet(jitter=0.2), 2)],
)
def test_the_divergence_theorem_holds_on_each_cell(backend, make, dimension):
    """The flux of x through a fan is its area vector times its hub, whether it is planar or not."""
    data = make()
    centre = filled(td.Values(data, "faces"), lambda p: p)
    rim, moment = tack.zeros(data.num_cells, tack.vec3()), tack.zeros(data.num_cells)
    td.for_each(close, data, "cells", *td.face_geometry(data), centre, rim, moment)
    measures = td.cell_geometry(data).measure.numpy()
    np.testing.assert_allclose(rim.numpy(), 0, atol=1e-7)
    np.testing.assert_allclose(moment.numpy(), dimension * measures, atol=3e-7)
    assert measures.sum() == pytest.approx(1, abs=1e-6)


@tack.kernel
def in_the_middle(cells, u, gradients):
    for c in cells:
        gradients[c] = u.gradient(c)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1000)])
def test_linear_fields_have_exact_gradients_at_any_scale(backend, scale, shift):
    for make, along in ((meshes.solids, [1, 2, 3]), (meshes.sheet, [1, 2, 0])):
        data = make(jitter=0.2)
        data.geometry = data.positions() * np.float32(scale) + np.float32(shift)
        u = filled(td.H1(data), lambda p: linear(p - shift) / scale - 1 / scale)
        gradients = tack.empty(data.num_cells, tack.vec3())
        td.for_each(in_the_middle, data, "cells", u, gradients)
        np.testing.assert_allclose(gradients.numpy() * scale - along, 0, atol=1e-4)


def test_curved_cells_have_the_volume_and_close_as_their_map_says():
    """The map (x, y, z + x² z) is quadratic in each coordinate, and its determinant is 1 + x²."""
    data = meshes.solids(2, [meshes.HEXAHEDRON], dtype=f8)
    data.geometry = filled(
        td.H1(data, 2), lambda p: p + np.outer(p[:, 0] ** 2 * p[:, 2], [0, 0, 1])
    )
    assert td.integrate(data) == pytest.approx(4 / 3, abs=1e-14)
    assert td.integrate(data, data.geometry) == pytest.approx((3 / 4, 2 / 3, 14 / 15), abs=1e-14)
    normal, area = td.face_geometry(data)
    on_front = np.isclose(normal.space.positions()[:, 1], 0)
    assert area.numpy()[on_front].sum() == pytest.approx(4 / 3, abs=1e-14)
    # An arc's length is no polynomial's integral, so no rule is exact for it.
    arc = (2 * 5**0.5 + np.arcsinh(2)) / 4
    assert td.integrate(data, where=td.boundary(data)) == pytest.approx(8 / 3 + 4 + arc, abs=1e-6)

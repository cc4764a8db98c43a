"""Tack's fields have the values that MFEM's grid functions have, anywhere in any cell."""

import mfem.ser as mfem
import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.interop.mfem import mfem_to_dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*no f64")

PLACE = (0.21, 0.33, 0.17)
"""Inside every reference cell."""


@tack.kernel
def sample_at(cells, u, place, positions, values):
    for c in cells:
        positions[cells.entity_id(c)] = cells.position(c, place[0])
        values[cells.entity_id(c)] = u.value(c, place[0])


def by_tack(data, name):
    field, count = data.fields[name], data.num_cells
    type = field.values.dtype
    positions, values = tack.empty(count, tack.vec3(type.scalar)), tack.empty(count, type)
    place = np.where(np.arange(3) < data.topology.dimension, PLACE, 0)
    place = tack.array([place], tack.vec3(type.scalar))
    td.for_each(sample_at, data, "cells", field, place, positions, values)
    return np.column_stack([positions.numpy(), values.numpy()])


def by_mfem(mesh, function):
    place, rows = mfem.IntegrationPoint(), []
    place.Set3(*PLACE)
    for element in range(mesh.GetNE()):
        position = mesh.GetElementTransformation(element).Transform(place)
        function.GetVectorValue(element, place, value := mfem.Vector())
        rows.append([*position, *[0] * (3 - len(position)), *value.GetDataArray()])
    return np.array(rows)


def random_function(mesh, collection, width=1, ordering=mfem.Ordering.byNODES):
    space = mfem.FiniteElementSpace(mesh, collection, width, ordering)
    function = mfem.GridFunction(space)
    function.GetDataArray()[:] = np.random.default_rng(0).random(function.Size())
    function.needs = space, collection
    return function


def curved(mesh, order=2):
    mesh.SetCurvature(order)
    nodes = mesh.GetNodes().GetDataArray()
    nodes += np.random.default_rng(1).random(len(nodes)) / 50
    return mesh


MESHES = {
    "segments": lambda sample: mfem.Mesh.MakeCartesian1D(3),
    "triangles": lambda sample: curved(mfem.Mesh(2, 2, "TRIANGLE")),
    "quads": lambda sample: curved(mfem.Mesh(2, 2, "QUADRILATERAL")),
    "mixed": lambda sample: curved(mfem.Mesh(str(sample("fichera-mixed.mesh")))),
    "escher": lambda sample: mfem.Mesh(str(sample("escher-p2.mesh"))),
}


@pytest.mark.parametrize("name", MESHES)
def test_quadratic_geometry_and_functions(name, sample):
    mesh = MESHES[name](sample)
    dimension = mesh.Dimension()
    functions = {
        "h1": random_function(mesh, mfem.H1_FECollection(2, dimension)),
        "bernstein": random_function(mesh, mfem.H1Pos_FECollection(2, dimension)),
        "l2": random_function(mesh, mfem.L2_FECollection(2, dimension)),
    }
    data = mfem_to_dataset(mesh, functions)
    assert [type(data.fields[each].space) for each in functions] == [td.H1, td.H1, td.L2]
    for each, function in functions.items():
        np.testing.assert_allclose(by_tack(data, each), by_mfem(mesh, function), atol=1e-10)


@pytest.mark.backends("cpu-auto", "opencl", "metal")
def test_vectors_and_lower_orders(backend):
    mesh = mfem.Mesh(2, 1, 1, "TETRAHEDRON")
    functions = {
        "by nodes": random_function(mesh, mfem.H1_FECollection(1, 3), 2),
        "by component": random_function(mesh, mfem.H1_FECollection(1, 3), 2, mfem.Ordering.byVDIM),
        "edges": random_function(mesh, mfem.ND_FECollection(1, 3)),
        "faces": random_function(mesh, mfem.RT_FECollection(0, 3)),
        "cells": random_function(mesh, mfem.L2_FECollection(0, 3)),
    }
    data = mfem_to_dataset(mesh, functions)
    assert isinstance(data.fields["cells"].space, td.Constant)
    for name, function in functions.items():
        np.testing.assert_allclose(by_tack(data, name), by_mfem(mesh, function), atol=1e-5)


def test_attributes_are_a_field_and_sets():
    mesh = mfem.Mesh(2, 3, 1, "HEXAHEDRON")
    mesh.SetAttribute(4, 9)
    data = mfem_to_dataset(mesh, dtype=tack.f32)
    assert data.fields["attribute"].numpy().tolist() == [1, 1, 1, 1, 9, 1]
    assert [len(faces.ids) for faces in data.sets.values()] == [6, 2, 3, 2, 3, 6]
    right = data.topology.face_points.numpy()[data.sets["boundary_3"].ids.numpy()]
    assert (data.positions()[right, 0] == 1).all()


def test_a_periodic_mesh_is_opened_up():
    square = mfem.Mesh(3, 3, "QUADRILATERAL")
    mesh = mfem.Mesh.MakePeriodic(square, square.CreatePeriodicVertexMapping([mfem.Vector([1, 0])]))
    function = random_function(mesh, mfem.H1_FECollection(2, 2))
    data = mfem_to_dataset(mesh, {"u": function})
    assert td.integrate(data) == pytest.approx(1)
    np.testing.assert_allclose(by_tack(data, "u"), by_mfem(mesh, function), atol=1e-10)
    bottom = data.topology.face_points.numpy()[data.sets["boundary_1"].ids.numpy()]
    assert data.positions()[bottom, 1].tolist() == [[0, 0]] * 3


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(
    ("kind", "order"), [("TETRAHEDRON", 3), ("TETRAHEDRON", 10), ("HEXAHEDRON", 6)]
)
def test_higher_orders_are_whole(kind, order):
    mesh = mfem.Mesh(2, 1, 1, kind)
    mesh.SetCurvature(order)
    nodes = mesh.GetNodes().GetDataArray()
    nodes += np.random.default_rng(0).uniform(-0.02, 0.02, len(nodes)) / order**2
    spaces = {"u": mfem.H1_FECollection(order, 3), "v": mfem.L2_FECollection(order + 1, 3)}
    functions = {name: random_function(mesh, each) for name, each in spaces.items()}
    data = mfem_to_dataset(mesh, functions)
    assert data.fields["u"].space.size == functions["u"].Size()
    for name, function in functions.items():
        np.testing.assert_allclose(by_tack(data, name), by_mfem(mesh, function), atol=1e-9)


@pytest.mark.backends("cpu")
def test_the_cubic_sample_has_mfem_s_volume(sample):
    data, mesh = tack.io.read(path := sample("escher-p3.mesh")), mfem.Mesh(str(path))
    rule, volume = mfem.IntRules.Get(mfem.Geometry.TETRAHEDRON, 6), 0
    for element in range(mesh.GetNE()):
        transformation = mesh.GetElementTransformation(element)
        for point in map(rule.IntPoint, range(rule.GetNPoints())):
            transformation.SetIntPoint(point)
            volume += point.weight * transformation.Weight()
    assert data.geometry.space.order == 3
    assert td.integrate(data) == pytest.approx(volume, 1e-12)


def test_functions_that_do_not_belong():
    mesh, other = (mfem.Mesh(2, 2, "QUADRILATERAL") for _ in range(2))
    function = random_function(mesh, mfem.H1_FECollection(1, 2))
    with pytest.raises(ValueError, match="'u' is on another mesh"):
        mfem_to_dataset(other, {"u": function})
    with pytest.raises(TypeError, match="'u' is a list, not a GridFunction"):
        mfem_to_dataset(mesh, {"u": [1, 2]})
    mesh.UniformRefinement()
    with pytest.raises(ValueError, match="'u' was not updated"):
        mfem_to_dataset(mesh, {"u": function})


def test_what_is_no_mesh_is_refused():
    with pytest.raises(TypeError, match="mesh must be MFEM's Mesh, not str"):
        mfem_to_dataset("beam.mesh")

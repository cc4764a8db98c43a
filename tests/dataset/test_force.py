"""Forces and moments, against closed forms and against sums over a solver's faces."""

import re

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tests.dataset import meshes
from tests.dataset.meshes import filled

SLOPE, ABOUT = np.array([1.0, -2.0, 3.0]), np.array([0.25, 2.0, -1.0])


def close(load, force, moment, atol=1e-5):
    np.testing.assert_allclose(load, [force, moment], atol=atol)


@pytest.mark.backends("cpu-auto", "metal")
def test_a_closed_surface_bears_the_pressure_s_gradient_at_its_centroid(backend):
    """Archimedes: by the divergence theorem, on triangles, quadrilaterals and polygons."""
    cube = meshes.solids(2, (meshes.TETRA, meshes.HEXAHEDRON), jitter=0.1)
    cube.fields["p"] = filled(td.H1(cube), lambda x: 7 + x @ SLOPE)
    for data in cube, td.extract_surface(cube), td.split(cube, 3, 1):
        close(td.force(data, "p", about=ABOUT), SLOPE, np.cross(0.5 - ABOUT, SLOPE))


@pytest.mark.backends("cpu-auto", "metal")
def test_a_concave_polygon_bears_linear_loads_exactly(backend):
    """A U of three rectangles, whose corners' mean is outside it."""
    corners = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    plate = meshes.dataset([(*p, 0) for p in corners], [(meshes.POLYGON, [*range(8)])])
    plate.fields["p"] = filled(td.H1(plate), lambda x: x[:, 1])
    plate.fields["t"] = filled(td.H1(plate), lambda x: x[:, 1:2] * [1, 0, 0])
    y, yy = 3 * 4.5 - 4, 3 * 9 - 26 / 3  # The integrals of y and of y².
    close(td.force(plate, "p"), (0, 0, y), (yy, -1.5 * y, 0))
    close(td.force(plate, None, shear="t"), (y, 0, 0), (0, 0, -yy))


@pytest.mark.backends("cpu-auto", "metal")
def test_edges_give_the_load_for_each_unit_of_depth(backend):
    tank = td.uniform_grid((3, 3), spacing=1.5)
    tank.fields["p"] = filled(td.H1(tank), lambda x: 3 - x[:, 1])
    tank.sets["dam"] = ("faces", td.Values(tank, "faces").positions()[:, 0] == 3)
    close(td.force(tank, "p", where="dam"), (4.5, 0, 0), (0, 0, -4.5))
    wall = meshes.dataset([(3, y, 0) for y in (0, 1, 3)], [(meshes.POLYLINE, [0, 1, 2])])
    wall.fields["p"] = filled(td.H1(wall), lambda x: 3 - x[:, 1])
    close(td.force(wall, "p"), (4.5, 0, 0), (0, 0, -4.5))


def test_a_quadratic_pressure_is_exact():
    plate = td.uniform_grid((2, 2), dtype="f8")
    plate.fields["p"] = filled(td.H1(plate, 2), lambda x: x[:, 0] ** 2)
    close(td.force(plate, "p"), (0, 0, 1 / 3), (1 / 6, -1 / 4, 0), 1e-14)


@pytest.mark.parametrize(("size", "origin"), [(1e-15, 0), (1e14, 0), (1, 2**20)])
def test_neither_the_unit_nor_the_origin_costs_digits(size, origin):
    plate = td.uniform_grid((3, 3), origin, size / 2, dtype="f4")
    plate.fields["p"] = np.ones(4, "f4")
    force, moment = td.force(plate, "p", about=(origin + size / 3, origin))
    close([force / size**2, moment / size**3], (0, 0, 1), (1 / 2, -1 / 6, 0))


def channel():
    """Two cells along x, whose floor has boundary values unlike the cells' own."""
    data = td.uniform_grid((3, 2, 2))
    floor = data.sets["floor"] = td.Set(
        data, "faces", td.Values(data, "faces").positions()[:, 2] == 0
    )
    cells = td.Constant(data)
    data.fields["p"] = td.Field(cells, np.float32([9, 9]), boundary={floor: np.float32([1, 3])})
    data.fields["t"] = td.Field(cells, np.zeros((2, 3), "f4"), boundary={floor: (0.5, 0, 0)})
    return data


@pytest.mark.backends("cpu-auto", "metal")
def test_a_fluid_presses_into_its_wall_by_the_boundary_values(backend):
    data = channel()
    expected = (1, 0, -4), (-2, 0.5 + 4.5, -0.5)
    for each in data, td.split(data, 2):
        close(td.force(each, "p", shear="t", where="floor"), *expected)
    close(td.force(td.extract_cells(data, "floor"), "p", shear="t"), *expected)
    on_faces = td.project(data, "p", td.Values(data, "faces"))
    close(td.force(data, on_faces, shear="t", where="floor"), *expected)


def test_a_set_s_side_says_where_the_fluid_is():
    data = channel()
    (wall,) = np.flatnonzero(td.Values(data, "faces").positions()[:, 0] == 1)
    data.fields["q"] = np.float32([2, 5])
    loads = [td.force(data, "q", where=td.Set(data, "faces", [wall], sides=[s])) for s in (0, 1)]
    assert sorted(load.force.x for load in loads) == pytest.approx([-5, 2])


def test_the_cavity_s_walls_bear_the_pressures_in_the_solver_s_file(sample):
    case = sample("cavity/case.foam")
    text = (case.parent / "2.5" / "p").read_text()
    p = np.array(re.search(r"400\s*\((.*?)\)", text, re.S)[1].split(), float).reshape(20, 20)
    data, area, middles = io.read(case, step=-1), 0.005 * 0.01, np.arange(0.0025, 0.1, 0.005)
    lid = td.force(data, "p", where="movingWall", about=(0, 0, 0.005))
    close(lid, (0, area * p[-1].sum(), 0), (0, 0, area * p[-1] @ middles), 1e-15)
    walls = td.force(td.split(data, 3), "p", where="fixedWalls")
    sums = (p[:, -1] - p[:, 0]).sum(), -p[0].sum(), 0
    np.testing.assert_allclose(walls.force, area * np.array(sums), atol=1e-15)


def test_bad_arguments_name_their_cause():
    data = channel()
    for call, message in [
        (lambda: td.force(data, "t"), "pressure needs a scalar field"),
        (lambda: td.force(data, "p", shear="p"), "shear needs vectors"),
        (lambda: td.force(data, None), "both are None"),
        (lambda: td.force(data, "p", about=(1,)), "about must be three finite"),
        (lambda: td.force(data, "p", where=td.Set(data, "points", [0])), "has no area"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    data.fields["SV_WALL_SHEAR"] = data.fields["t"]
    with pytest.raises(ValueError, match="the force of each face"):
        td.force(data, "p", shear="-SV_WALL_SHEAR", where="floor")


def test_openfoam_s_wall_shear_drags_the_wall_along_with_the_flow():
    floor = td.uniform_grid((3, 2))
    floor.fields["wallShearStress"] = td.Field(td.Constant(floor), [[-4.0, 0, 0]] * 2)
    for shear in "wallShearStress", "-wallShearStress":
        np.testing.assert_allclose(td.force(floor, None, shear=shear).force, (8, 0, 0))


def test_the_loads_on_several_patches_add_up():
    box = td.uniform_grid((2, 2, 2))
    for axis, name in enumerate("xy"):
        box.sets[name] = ("faces", td.Values(box, "faces").positions()[:, axis] == 1)
    one, other = (box.force("3", where=name) for name in "xy")
    np.testing.assert_allclose(box.force("6", where=["x", "y"]).force, (6, 6, 0))
    np.testing.assert_allclose((2 * (one + other)).force, (6, 6, 0))

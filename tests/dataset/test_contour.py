"""Contours, against VTK, analytic shapes, and the laws that any cut must obey."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.dataset.shapes import VOXEL
from tack.dataset.shapes.cutting import contour_table
from tests.dataset.surfaces import area, directed_edges, enclosed_volume, open_edges
from tests.support import cpu_threads


def grid_of(values, **placement):
    data = td.uniform_grid(values.shape[::-1], **placement)
    data.fields["u"] = td.Field(td.H1(data), values)
    return data


def walled(values):
    """Under every level all round, so that each surface is closed."""
    return np.pad(values, 1)


def vtk_wavelet(extent):
    from vtkmodules.vtkImagingCore import vtkRTAnalyticSource

    source = vtkRTAnalyticSource()
    source.SetWholeExtent(*(-extent, extent) * 3)
    source.Update()
    return source.GetOutput()


@pytest.mark.parametrize("extent", [1, 10, 20])
def test_the_wavelet_is_vtk_s(backend, extent):
    expected = np.asarray(vtk_wavelet(extent).GetPointData().GetScalars())
    np.testing.assert_allclose(td.wavelet(extent).fields["RTData"], expected, rtol=2e-6)


@pytest.mark.quick
def test_the_wavelet_s_surface(backend):
    surface = td.contour(td.wavelet(20), "RTData", 157)
    assert surface.num_points == 13_242
    assert td.integrate(surface) == pytest.approx(8589, rel=0.01)
    assert td.integrate(surface) == pytest.approx(area(surface), rel=1e-6)
    assert set(surface.fields["RTData"].numpy()) == {157}


def test_the_points_are_vtk_s(backend):
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    image, peer = vtk_wavelet(17), vtkFlyingEdges3D()
    peer.SetInputData(image)
    peer.SetValue(0, 140)
    peer.Update()
    values = np.asarray(image.GetPointData().GetScalars()).reshape(35, 35, 35)
    ours = td.contour(grid_of(values, origin=-17), "u", 140).positions()
    theirs = np.asarray(peer.GetOutput().GetPoints().GetData())
    assert len(ours) == len(theirs)
    # Sorting each coordinate by itself does not depend on how near ties fall.
    for mixed in [*np.eye(3), [1, 3.1, 9.7]]:
        np.testing.assert_allclose(np.sort(ours @ mixed), np.sort(theirs @ mixed), atol=1e-3)


def test_each_case_s_triangles_use_exactly_its_crossed_edges():
    for case, (count, *edges) in enumerate(contour_table(VOXEL).tolist()):
        crossed = {e for e, (a, b) in enumerate(VOXEL.edges) if (case >> a ^ case >> b) & 1}
        assert set(edges[: 3 * count]) == crossed


@pytest.mark.parametrize("width", [1, 5, 30, 31, 32, 63, 70])
def test_random_fields_give_closed_surfaces_wound_one_way(backend, width):
    values = walled(np.random.default_rng(width).random((5, 6, width), np.float32))
    surface = td.contour(grid_of(values), "u", 0.5)
    above = values >= 0.5
    assert surface.num_points == sum(np.diff(above, axis=axis).sum() for axis in range(3))
    assert set(directed_edges(surface).values()) == {1}
    assert not open_edges(surface)
    assert enclosed_volume(surface) > 0


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float32"])
def test_a_level_equal_to_the_data_leaves_nothing_degenerate(backend, dtype):
    values = walled(np.random.default_rng(1).integers(0, 4, (7, 8, 40))).astype(dtype)
    surface = td.contour(grid_of(values), "u", 2)
    triangles = surface.triangles()
    assert not open_edges(surface)
    assert len(np.unique(surface.positions(), axis=0)) == surface.num_points
    assert np.unique(triangles).tolist() == list(range(surface.num_points))
    assert (np.diff(np.sort(triangles)) > 0).all()
    nearby = td.contour(grid_of(values.astype("float32")), "u", 1.9999)
    assert enclosed_volume(surface) == pytest.approx(enclosed_volume(nearby), rel=1e-3)


@pytest.mark.parametrize(
    "placement",
    [
        {},
        {"spacing": 1e-6},
        {"spacing": 1e6},
        {"origin": 1e7},
        {"spacing": (1, -1, 1)},
        {"direction": [[0, 1, 0], [1, 0, 0], [0, 0, 1]]},
    ],
)
def test_a_sphere_anywhere_has_its_area_and_outward_normals(f64_backend, placement):
    offsets = np.indices((25, 25, 25)) - 12
    data = grid_of(-np.linalg.norm(offsets, axis=0).astype("float32"), **placement)
    sphere = td.contour(data, "u", -10.3)
    radius = 10.3 * np.abs(placement.get("spacing", 1)).max()
    assert td.integrate(sphere) == pytest.approx(4 * np.pi * radius**2, rel=0.005, abs=0)
    assert enclosed_volume(sphere) == pytest.approx(4 / 3 * np.pi * radius**3, rel=0.01, abs=0)


def test_the_tangle_is_closed_and_has_five_holes(backend):
    surface = td.contour(td.tangle(40), "tangle", 0)
    assert not open_edges(surface)
    assert surface.num_points - surface.num_cells // 2 == 2 - 2 * 5


@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_cells_with_a_missing_value_are_left_out(backend, missing):
    values = np.indices((3, 3, 3))[0].astype("float32")
    values[0, 0, 0] = missing
    surface = td.contour(grid_of(values), "u", 0.5)
    assert td.integrate(surface) == 3
    assert surface.num_points == 8
    assert np.isfinite(surface.positions()).all()


def test_large_integers_are_not_rounded_before_they_are_compared(backend):
    values = 2**40 + np.indices((2, 2, 2))[2]
    assert set(td.contour(grid_of(values), "u", 2**40 + 0.25).positions()[:, 0]) == {0.25}


def test_fields_are_carried(backend):
    data = td.uniform_grid((4, 3, 2))
    x, y, z = data.positions().T
    data.fields.update(x=x, linear=np.stack([x + 2 * y, 3 * z], 1), label=(10 * x).astype("int32"))
    data.fields["cell"] = np.arange(data.num_cells, dtype="int16")
    surface = td.contour(data, "x", [0.25, 1.75])
    x, y, z = surface.positions().T
    np.testing.assert_allclose(surface.fields["linear"], np.stack([x + 2 * y, 3 * z], 1))
    np.testing.assert_array_equal(surface.fields["x"], x)
    np.testing.assert_array_equal(surface.fields["label"], 10 * np.round(x))
    centres = surface.positions()[surface.triangles()].mean(1).astype(int)
    np.testing.assert_array_equal(surface.fields["cell"], centres @ [1, 3, 6])
    assert list(td.contour(data, "x", 0.5, fields=["cell"]).fields) == ["cell"]


def test_a_cell_field_is_averaged_to_the_points(backend):
    data = td.uniform_grid((5, 3, 3))
    data.fields["x"] = td.Constant(data).positions()[:, 0]
    np.testing.assert_allclose(td.contour(data, "x", 1.75).positions()[:, 0], 1.75)


@pytest.mark.filterwarnings("ignore:the surface at")
@pytest.mark.parametrize("levels", [-5, 1e30, []])
def test_a_level_that_is_not_crossed_gives_an_empty_surface(backend, levels):
    surface = td.contour(td.wavelet(3), "RTData", levels)
    assert (surface.positions().shape, surface.triangles().shape) == ((0, 3), (0, 3))
    assert td.integrate(surface) == 0
    assert np.isnan(surface.bounds).all()


def test_the_output_is_the_same_for_any_threads_and_id_type(backend):
    data = grid_of(np.random.default_rng(2).integers(0, 5, (40, 40, 40)).astype("uint8"))
    outputs = set()
    for threads, ids in (1, tack.i32), (3, tack.i32), (4, tack.i64):
        with cpu_threads(threads):
            surface = td.contour(data, "u", 2, id_dtype=ids)
        assert surface.topology.connectivity.dtype is ids
        outputs.add((surface.positions().tobytes(), surface.triangles().astype(int).tobytes()))
    assert len(outputs) == 1


def test_bad_arguments_say_what_is_wrong():
    data = td.wavelet(2)
    data.fields["v"] = data.positions()
    flat = td.uniform_grid((3, 3))
    flat.fields["u"] = np.zeros(9)
    for args, error, message in [
        ((data, "rtdata", 1), KeyError, "'RTData', 'v'"),
        ((data, "v", 1), ValueError, "scalar field"),
        ((data, "RTData", "1"), TypeError, "values must be a number"),
        ((data, "RTData", np.nan), ValueError, "finite"),
        ((data, flat.fields["u"], 1), ValueError, "another mesh"),
        ((np.zeros((3, 3, 3)), "u", 1), TypeError, "DataSet"),
    ]:
        with pytest.raises(error, match=message):
            td.contour(*args)

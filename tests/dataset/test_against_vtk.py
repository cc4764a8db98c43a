"""Real files through the filters: beside VTK where it is right, and else against known answers."""

import numpy as np
import pytest
import vtk
from vtkmodules.util.numpy_support import vtk_to_numpy

import tack.dataset as td
from tack import io
from tack.interop.vtk import dataset_to_vtk
from tests.dataset import meshes, surfaces
from tests.dataset.meshes import filled, linear
from tests.io.test_samples import BY_VTK, OTHERS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.backends("cpu-auto", "opencl"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def by_vtk(kind, mesh, **settings):
    algorithm = getattr(vtk, kind)()
    algorithm.SetInputData(mesh)
    for name, value in settings.items():
        getattr(algorithm, name)(*value if isinstance(value, tuple) else [value])
    algorithm.Update()
    return algorithm.GetOutput()


def summed(mesh, name):
    """The measure, and the integral of a point field."""
    sums = by_vtk("vtkIntegrateAttributes", mesh)
    sizes = (sums.GetCellData().GetArray(each) for each in ("Volume", "Area", "Length"))
    return next(each for each in sizes if each is not None).GetValue(
        0
    ), sums.GetPointData().GetArray(name).GetValue(0)


@pytest.mark.parametrize(
    ("file", "cut", "carried", "level", "tolerance"),
    [
        ("CylinderLinear.vtk", "vel_norm", "vel_norm", 0.6, 1e-5),
        ("disk_out_ref.ex2", "Temp", "Pres", 400, 3e-3),
        ("office.binary.vtk", "scalars", "scalars", -1, 1e-2),
    ],
)
def test_counts_measures_and_fields_are_vtk_s(
    backend, sample, file, cut, carried, level, tolerance
):
    """No value is on the level. In hexahedra, two triangulations of one cut differ a little."""
    data = io.read(sample(file), fields={cut, carried})
    data.sets.clear()
    mesh, middle = dataset_to_vtk(data), data.bounds.mean(0) + 1e-3 * np.ptp(data.bounds, axis=0)
    mesh.GetPointData().SetActiveScalars(cut)
    plane = vtk.vtkPlane()
    plane.SetOrigin(middle)
    plane.SetNormal(1, 2, 1)
    pairs = [
        (td.contour(data, cut, level), by_vtk("vtkContourFilter", mesh, SetValue=(0, level))),
        (td.slice_plane(data, middle, (1, 2, 1)), by_vtk("vtkCutter", mesh, SetCutFunction=plane)),
        (td.threshold(data, cut, level), by_vtk("vtkThreshold", mesh, SetLowerThreshold=level)),
        (td.extract_surface(data), by_vtk("vtkGeometryFilter", mesh)),
        (td.extract_edges(data), by_vtk("vtkExtractEdges", mesh)),
    ]
    for ours, theirs in pairs:
        assert (ours.num_points, ours.num_cells) == (
            theirs.GetNumberOfPoints(),
            theirs.GetNumberOfCells(),
        )
    pairs.append(
        (td.clip(data, cut, level), by_vtk("vtkTableBasedClipDataSet", mesh, SetValue=level))
    )
    for ours, theirs in pairs:
        found = td.integrate(ours), td.integrate(ours, carried)
        assert found == pytest.approx(summed(theirs, carried), rel=tolerance)


def test_point_gradients_and_quality_are_vtk_s():
    data = meshes.solids(3, [meshes.TETRA, meshes.HEXAHEDRON], jitter=0.2)
    types, quality = data.topology.types.numpy(), td.cell_quality(data).numpy()
    measures = {f"Set{kind}QualityMeasureToScaledJacobian": () for kind in ("Tet", "Hex")}
    theirs = (
        by_vtk("vtkMeshQuality", dataset_to_vtk(data), **measures).GetCellData().GetArray("Quality")
    )
    is_shared = types != meshes.PYRAMID
    np.testing.assert_allclose(quality[is_shared], vtk_to_numpy(theirs)[is_shared], rtol=1e-5)

    data = td.extract_cells(data, is_shared)
    data.fields["u"] = filled(td.H1(data), meshes.quadratic)
    mesh = dataset_to_vtk(data)
    mesh.GetPointData().SetActiveScalars("u")
    theirs = by_vtk("vtkGradientFilter", mesh).GetPointData().GetArray("Gradients")
    np.testing.assert_allclose(
        td.gradients(data, "u", at="points"), vtk_to_numpy(theirs), atol=2e-5
    )


def test_warped_polyhedra_that_were_stored_inside_out_have_exact_gradients(backend, sample):
    data = io.read(sample("faultx2_8x8x6.vtk"))
    for at in ("cells", "points"):
        found = td.gradients(data, filled(td.H1(data), linear), at=at).numpy()
        np.testing.assert_allclose(found - [1, 2, 3], 0, atol=1e-4)
    assert td.integrate(td.tetrahedralize(data)) == pytest.approx(3.84e8, 1e-5)


def test_the_flux_through_a_quadratic_pipe_nears_its_value_as_the_tolerance_falls(backend, sample):
    pipe = io.read(sample("CylinderQuadratic.vtk"), fields="velocity")
    errors = [
        abs(
            td.flux(td.slice_plane(pipe, (0, 0, 0.05), (0, 0, 1), **options), "velocity")
            / -1.5161e-4
            - 1
        )
        for options in ({}, {"tolerance": 0.001})
    ]
    assert errors[1] < errors[0] < 0.01


def test_the_vessels_have_no_walls_between_pieces_once_welded(backend, sample):
    pieces = io.read(sample("blood_vessels/T0000000500.pvtu"), fields=[])
    assert td.integrate(td.extract_surface(td.merge_points(td.merge_pieces(pieces)))) == 15_978


@pytest.mark.parametrize("file", [*BY_VTK, *OTHERS])
def test_the_laws_hold_on_every_file(backend, sample, file):
    """All come as f64, with one field, so that they share their compiled kernels."""
    data = td.merge_pieces(io.read(sample(file), fields=[], dtype=np.float64))
    if isinstance(data.topology, td.StructuredTopology):
        data = td.extract_extent(data, (0, 999) * 3, 1 + data.num_points // 100_000)
    data = td.DataSet(data.topology, data.positions())
    lower, dimension = data.bounds[0], data.topology.dimension
    data.fields["u"] = td.Field(td.H1(data), (data.positions() - lower) @ [1, 2, 3])
    level, size = 0.4321 * td.statistics(data, "u").max, td.integrate(data)

    sides = [td.clip(data, "u", level, inside=inside) for inside in (False, True)]
    if dimension == 0:
        assert sum(side.num_cells for side in sides) == data.num_cells
        return
    # Cutting or triangulating a warped outer face or flat cell changes it a little.
    assert sum(map(td.integrate, sides)) == pytest.approx(size, rel=5e-3)
    is_exact = dimension != 2 and not (td.cell_quality(data).numpy() < -1e-6).any()
    assert td.integrate(td.tetrahedralize(data)) == pytest.approx(size, 1e-9 if is_exact else 5e-3)
    cut = td.contour(data, "u", level)
    np.testing.assert_allclose((cut.positions() - lower) @ [1, 2, 3], level, rtol=1e-9)
    if dimension == 3:
        solids = np.isin(data.topology.types.numpy(), (*meshes.SOLIDS, meshes.POLYHEDRON))
        volume = td.extract_cells(data, solids)
        # One file has cells with no thickness, and points that only those have.
        is_thick = td.cell_geometry(volume).measure.numpy() > 1e-12 * size
        has_gradient = np.zeros(volume.num_points, bool)
        has_gradient[
            volume.topology.cell_points.values.numpy()[
                np.repeat(is_thick, np.diff(volume.topology.offsets))
            ]
        ] = True
        expected = np.where(has_gradient[:, None], [1, 2, 3], np.nan)
        np.testing.assert_allclose(td.gradients(volume, "u", at="points"), expected, atol=1e-6)
        part = td.clip(volume, "u", level)
        assert td.flux(part, part.geometry) == pytest.approx(3 * td.integrate(part), 1e-7)
        assert not surfaces.open_edges(td.triangulate(td.extract_surface(part)))

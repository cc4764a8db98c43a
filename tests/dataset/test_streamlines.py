"""Streamlines, against flows whose paths are known, and against VTK's."""

import numpy as np
import pytest
import vtk
from scipy.spatial import KDTree
from vtkmodules.util.numpy_support import vtk_to_numpy

import tack
import tack.dataset as td
from tack import io
from tack.dataset import StreamStatus as Status
from tack.interop.vtk import dataset_to_vtk
from tests.dataset import meshes
from tests.dataset.meshes import filled


def flowing(data, velocity):
    data.fields["v"] = filled(td.H1(data), velocity)
    return data


def rotation(p):
    return np.cross([0, 0, 1], p - 0.5)


def box(velocity=rotation, dtype=tack.f64):
    return flowing(td.uniform_grid((5, 5, 5), spacing=0.25, dtype=dtype), velocity)


def error_after(ends):
    times = ends.fields["time"].numpy()
    exact = 0.5 + 0.3 * np.c_[np.cos(times), np.sin(times), 0 * times]
    return np.linalg.norm(ends.positions() - exact, axis=1).max()


def lines_of(lines, values=None):
    return np.split(
        lines.positions() if values is None else np.asarray(values),
        lines.topology.offsets.numpy()[1:-1],
    )


@pytest.mark.parametrize(("integrator", "order"), [("euler", 1), ("rk4", 4)])
def test_an_integrator_converges_at_its_order(f64_backend, integrator, order):
    errors = [
        error_after(td.advect(box(), "v", [[0.8, 0.5, 0.5]], 2 / n, n, integrator=integrator))
        for n in (20, 40)
    ]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.1)


def test_rk45_meets_its_tolerance_and_is_of_the_fifth_order(f64_backend):
    errors, counts = [], []
    for tolerance in (1e-6, 1e-10):
        line = td.streamlines(
            box(), "v", [[0.8, 0.5, 0.5]], integrator="rk45", max_length=2, tolerance=tolerance
        )
        errors.append(error_after(line))
        counts.append(line.num_points - 1)
        assert errors[-1] < tolerance * 0.25 * counts[-1]
    assert np.log(errors[0] / errors[1]) / np.log(counts[1] / counts[0]) > 4.5


def test_lines_cross_every_solid_and_end_on_the_boundary(backend):
    data = flowing(meshes.solids(jitter=0.2), lambda p: rotation(p) + np.array([0, 0, 0.2]))
    seeds = np.random.default_rng(0).uniform(0, 1, (40, 3)).astype("f4")
    lines = td.streamlines(data, "v", seeds, direction="both")
    for name in ("status", "backward_status"):
        assert set(lines.fields[name].numpy()) == {Status.LEFT_MESH}
    for seed, points, times in zip(
        seeds, lines_of(lines), lines_of(lines, lines.fields["time"]), strict=True
    ):
        assert np.diff(times).min() > 0
        np.testing.assert_array_equal(points[times == 0], [seed])
        turned = (complex(*seed[:2]) - 0.5 - 0.5j) * np.exp(1j * times) + 0.5 + 0.5j
        np.testing.assert_allclose(
            points, np.c_[turned.real, turned.imag, seed[2] + 0.2 * times], atol=3e-4
        )
        np.testing.assert_allclose(abs(points[[0, -1]] - 0.5).max(1), 0.5, atol=2e-6)
    np.testing.assert_allclose(
        lines.fields["v"], rotation(lines.positions()) + np.array([0, 0, 0.2]), atol=2e-6
    )


def test_every_seed_says_why_it_stopped(backend):
    def sink(p):
        return np.where((p == 1).all(1, keepdims=True), np.nan, [0.5, 0.5, 0.25] - p)

    def status(velocity, seeds, *args, **options):
        data = box(velocity, tack.f32)
        lines, ends = (f(data, "v", seeds, *args, **options) for f in (td.streamlines, td.advect))
        np.testing.assert_array_equal([line[-1] for line in lines_of(lines)], ends.positions())
        np.testing.assert_array_equal(lines.fields["status"], ends.fields["status"])
        return lines, lines.fields["status"].numpy().tolist()

    seeds = [[2, 0, 0], [np.nan, 0, 0], [0.9, 0.9, 0.9], [0.5, 0.5, 0.25], [0.1, 0.2, 0.3]]
    lines, found = status(sink, seeds)
    assert found == [Status.STARTED_OUTSIDE] * 2 + [Status.MET_NAN] + [Status.STALLED] * 2
    np.testing.assert_allclose(lines.positions()[-1], [0.5, 0.5, 0.25], atol=1e-5)
    lines, found = status(sink, [[0.6, 0.6, 0.4], [0.4, 0.4, 0.25]], direction="backward")
    assert found == [Status.MET_NAN, Status.LEFT_MESH]
    np.testing.assert_allclose(
        [line[-1] for line in lines_of(lines)], [[5 / 6, 5 / 6, 0.75], [0, 0, 0.25]], atol=1e-5
    )
    lines, found = status(rotation, [[0.8, 0.5, 0.5]], 0.1, 7)
    assert (found, lines.num_points) == ([Status.OUT_OF_STEPS], 8)
    lines, found = status(rotation, [[0.8, 0.5, 0.5]], max_length=1.234)
    assert (found, td.integrate(lines)) == ([Status.OUT_OF_LENGTH], pytest.approx(1.234, 1e-5))


def test_many_rounds_make_one_line_each(monkeypatch):
    seeds = [[0.8, 0.5, 0.5], [0.95, 0.9, 0], [0.6, 0.5, 1]]
    whole = td.streamlines(box(), "v", seeds, 0.1, 20, direction="both")
    monkeypatch.setattr("tack.dataset.tracing.stepping._BUFFER", 13)
    np.testing.assert_array_equal(
        td.streamlines(box(), "v", seeds, 0.1, 20, direction="both").positions(), whole.positions()
    )
    assert td.streamlines(box(), "v", seeds[1:2], 0.1, 10**15).num_points < 10


def test_lines_stay_on_a_curved_surface_and_stop_at_its_rim():
    ball = td.slice(td.uniform_grid((25, 25, 25), -0.1, 0.05), td.Sphere((0.5, 0.5, 0.5), 0.47))
    flowing(ball, lambda p: rotation(p) + 0.03 * (p - 0.5))
    seeds = ball.positions()[abs(ball.positions()[:, 2] - 0.6) < 1e-6][:5]
    lines = td.streamlines(ball, "v", seeds, max_length=6)
    assert set(lines.fields["status"].numpy()) == {Status.OUT_OF_LENGTH}
    assert td.probe(ball, lines).fields["valid"].numpy().all()
    np.testing.assert_allclose(lines.positions()[:, 2], 0.6, atol=0.03)
    ends = td.advect(
        flowing(meshes.sheet(jitter=0.2), lambda p: p * 0 + [1, 0.5, 9]), "v", [[0, 0]]
    )
    np.testing.assert_allclose(ends.positions(), [[1, 0.5, 0]], atol=1e-5)
    assert ends.fields["status"].numpy().tolist() == [Status.LEFT_MESH]


@pytest.mark.slow
@pytest.mark.backends("cpu-auto", "opencl")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("file", "name"), [("disk_out_ref.ex2", "V"), ("office.binary.vtk", "vectors")]
)
def test_lines_through_real_flows_are_vtk_s(backend, sample, file, name):
    data = io.read(sample(file), fields=name, dtype=tack.f64)
    data.sets.clear()
    size = np.linalg.norm(np.ptp(data.bounds, axis=0))
    seeds = td.cell_geometry(data).centroid.numpy()[
        np.random.default_rng(0).integers(data.num_cells, size=30)
    ]
    ours = td.streamlines(
        data, name, seeds, steps=10**5, integrator="rk45", tolerance=1e-9, max_length=size / 4
    )
    tracer, compared = vtk.vtkStreamTracer(), 0
    tracer.SetInputData(dataset_to_vtk(data))
    tracer.SetInputArrayToProcess(0, 0, 0, 0, name)
    tracer.SetIntegratorTypeToRungeKutta4()
    tracer.SetCellLocatorToStaticCellLocator()
    tracer.SetInitialIntegrationStep(0.002)
    tracer.SetMaximumNumberOfSteps(10**5)
    tracer.SetMaximumPropagation(size / 4)
    tracer.SetComputeVorticity(False)
    for seed, line in zip(seeds, lines_of(ours), strict=True):
        tracer.SetStartPosition(seed)
        tracer.Update()
        if tracer.GetOutput().GetNumberOfPoints() > 100:
            theirs = vtk_to_numpy(tracer.GetOutput().GetPoints().GetData())
            assert KDTree(theirs).query(line)[0].max() < 2e-4 * size
            compared += 1
    assert compared > 20


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        (("u", [[0, 0, 0]]), {}, "needs vectors of two or three"),
        (("v", [0, 0, 0, 0]), {}, r"seeds must be .* \(n, 3\)"),
        (("v", [[0, 0, 0]], 0), {}, "step_size is a time above zero"),
        (("v", [[0, 0, 0]], 1, 0), {}, "steps must be at least 1"),
        (("v", [[0, 0, 0]]), {"integrator": "rk3"}, "'euler', 'rk4' or 'rk45'"),
        (("v", [[0, 0, 0]]), {"direction": "up"}, "'forward', 'backward' or 'both'"),
    ],
)
def test_bad_input_names_its_cause(args, options, message):
    data = box()
    data.fields["u"] = data.positions()[:, 0]
    with pytest.raises(ValueError, match=message):
        td.streamlines(data, *args, **options)


def test_no_seeds_give_no_lines():
    for result in (td.streamlines(box(), "v", []), td.advect(box(), "v", np.empty((0, 3)))):
        assert (result.num_points, result.num_cells, set(result.fields)) == (
            0,
            0,
            {"v", "time", "status"},
        )


def test_lines_cross_blocks_of_a_curved_surface_that_share_no_points(backend):
    """Near a seam, a step may end nearer to the next block than to its own."""
    sheet = td.uniform_grid((9, 9), origin=(-1, -1, 0), spacing=0.25)
    sheet.fields["lift"] = filled(td.H1(sheet), lambda p: p[:, 0] ** 2 + p[:, 1] ** 2 / 2)
    sheet = td.warp(sheet, "lift")
    sheet = flowing(sheet, lambda p: np.c_[1 + 0 * p[:, 0], 0.3 + p[:, 0] / 5, 2 * p[:, 0]])
    sheet = td.triangulate(sheet, fields="v")
    middles = td.cell_geometry(sheet).centroid.numpy()
    strips = np.floor(2 * middles[:, 0])
    blocks = [td.extract_cells(sheet, strips == k) for k in range(-2, 2)]
    for k, block in enumerate(blocks):
        block.name = str(k)
    seeds = middles[strips == -2][:12]
    found, expected = (
        td.advect(each, "v", seeds, 0.11, 12) for each in (td.PartitionedDataSet(blocks), sheet)
    )
    assert (expected.positions()[:, 0] > 0).sum() > 6
    np.testing.assert_allclose(found.positions(), expected.positions(), atol=1e-5)

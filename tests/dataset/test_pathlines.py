"""Particles in unsteady flows, against paths that are known, and against SciPy's."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import tack
import tack.dataset as td
from tack.dataset import StreamStatus as Status
from tests.dataset import meshes
from tests.dataset.flows import box, double_gyre, in_cylinder, lines_of, series_of, spin_up, spun

TIMES = [0.0, 0.5, 0.75, 2.0]
SEEDS = in_cylinder(12)


def warmth(p, t):
    return p @ [1, 2, 3] + 4 * t


@pytest.mark.parametrize(("integrator", "order"), [("euler", 1), ("rk4", 4)])
def test_an_integrator_converges_at_its_order(integrator, order):
    series = series_of(box(), TIMES, U=spin_up)
    ends = (
        td.flow_map(series, "U", SEEDS, step_size=1 / n, integrator=integrator) for n in (64, 128)
    )
    coarse, fine = (abs(each.positions() - spun(SEEDS, 0, 2)).max() for each in ends)
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.1)


def test_the_error_of_a_flow_that_is_curved_in_time_falls_with_the_square_of_the_steps():
    errors = []
    for count in (10, 20):
        times = np.linspace(0, 1, count + 1)
        series = series_of(box(), times, U=lambda p, t: 0 * p + [0, 0, np.cos(t) / 4])
        errors.append(td.flow_map(series, "U", [[0.5, 0.5, 0]]).positions()[0, 2] - np.sin(1) / 4)
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.01)


def test_paths_cross_every_solid_with_their_times_and_fields(backend):
    series = series_of(meshes.solids(jitter=0.2), TIMES, U=spin_up, T=warmth)
    for start, end in (None, None), (1.9, 0.2):
        lines = td.pathlines(series, "U", SEEDS, start=start, end=end)
        assert set(lines.fields["status"].numpy()) == {Status.OUT_OF_TIME}
        start, end = start or 0, end or 2
        for seed, points, times in zip(
            SEEDS, lines_of(lines), lines_of(lines, "time"), strict=True
        ):
            np.testing.assert_allclose(times[[0, -1]], [start, end], rtol=1e-7)
            assert (np.diff(times) * (end - start)).min() > 0
            np.testing.assert_allclose(points, spun(seed, start, times), atol=1e-4)
        expected = warmth(lines.positions(), lines.fields["time"].numpy())
        np.testing.assert_allclose(lines.fields["T"], expected, atol=2e-5)


def test_lanes_take_the_same_steps(monkeypatch):
    mesh = meshes.solids(kinds=(meshes.HEXAHEDRON, meshes.PYRAMID), jitter=0.2)
    series, seeds = series_of(mesh, TIMES, U=spin_up), np.random.default_rng(0).random((300, 3))
    in_lanes = td.pathlines(series, "U", seeds)
    assert set(in_lanes.fields["status"].numpy()) == {Status.OUT_OF_TIME, Status.LEFT_MESH}
    monkeypatch.setattr("tack.dataset.tracing.stepping._MANY", 10**9)
    np.testing.assert_array_equal(
        in_lanes.positions(), td.pathlines(series, "U", seeds).positions()
    )


def test_every_particle_says_when_and_why_it_stopped():
    def wind(p, t):
        return np.where((p == [1, 1, 1]).all(1, keepdims=True), np.nan, [t, 0, 0])

    series = series_of(box(), [0.0, 0.5, 1.0], U=wind)
    seeds = [[0, 0, 0], [0.875, 0.2, 0.2], [0.625, 0.9, 0.9], [2, 0, 0]]
    ends, lines = td.flow_map(series, "U", seeds), td.pathlines(series, "U", seeds)
    expected = [Status.OUT_OF_TIME, Status.LEFT_MESH, Status.MET_NAN, Status.STARTED_OUTSIDE]
    assert ends.fields["status"].numpy().tolist() == expected
    np.testing.assert_allclose(ends.fields["time"], [1, 0.5, 0.5, 0], atol=1e-12)
    np.testing.assert_allclose(ends.positions()[:, 0], [0.5, 1, 0.75, 2], atol=1e-12)
    np.testing.assert_array_equal([line[-1] for line in lines_of(lines)], ends.positions())
    with pytest.warns(UserWarning, match="1 of 1 particles stopped early"):
        assert td.pathlines(series, "U", seeds[:1], step_size=0.01, steps=7).num_points == 8
    with pytest.warns(UserWarning, match="every seed is outside"):
        td.flow_map(series, "U", seeds[3:])
    assert td.pathlines(series, "U", []).num_cells == 0
    assert td.pathlines(series[:1], "U", seeds[:1]).positions().tolist() == [[0, 0, 0]] * 2


@pytest.mark.parametrize("kinds", [meshes.SOLIDS[:1], (meshes.POLYHEDRON,)])
def test_a_mesh_may_move_further_than_its_own_size_in_a_step(kinds):
    """The flow goes with the mesh, which drifts and is squeezed, and it also turns within it."""
    still = meshes.solids(kinds=kinds, jitter=0.2, dtype=np.float64)

    def moved(p, t):
        return p * [1, 1, 1 - t / 4] + [3 * t, 0, 0]

    def mesh_at(t):
        return td.DataSet(still.topology, moved(still.positions(), t))

    def flow(p, t):
        return np.cross([0, 0, 1], p - [0.5 + 3 * t, 0.5, 0]) + np.array([3, 0, 0])

    seeds = np.r_[SEEDS, [[0.5, 0.5, 0.875]]]
    ends = td.flow_map(series_of(mesh_at, [0.0, 1.0], U=flow), "U", seeds)
    times = ends.fields["time"].numpy()
    np.testing.assert_allclose(times, [1] * len(SEEDS) + [0.5], atol=1e-12)
    turned = (seeds[:, 0] + 1j * seeds[:, 1] - 0.5 - 0.5j) * np.exp(1j * times)
    expected = np.c_[turned.real + 0.5 + 3 * times, turned.imag + 0.5, seeds[:, 2]]
    np.testing.assert_allclose(ends.positions(), expected, atol=1e-5)


def test_a_mesh_may_change_at_every_step():
    series = series_of(lambda t: box(n=3 + TIMES.index(t)), TIMES, U=spin_up, T=warmth)
    for source in series, series.map(td.split, 3):
        ends = td.flow_map(source, "U", SEEDS, tolerance=1e-7)
        np.testing.assert_allclose(ends.positions(), spun(SEEDS, 0, 2), atol=1e-6)
        np.testing.assert_allclose(ends.fields["T"], warmth(ends.positions(), 2))


@pytest.mark.parametrize("ghost_layers", [0, 1])
def test_pieces_give_the_whole_s_paths(ghost_layers):
    def on_cells(step):
        step.fields["U"] = td.project(step, "U", td.Constant(step))
        return step

    series = series_of(box(n=7), TIMES, U=lambda p, t: spin_up(p, t) * (1 + p), T=warmth)
    series, seeds = series.map(on_cells), np.random.default_rng(0).uniform(-0.05, 1, (30, 3))
    whole = td.pathlines(series, "U", seeds, step_size=0.05, fields="T")
    pieces = series.map(td.split, 5, ghost_layers)
    found = td.pathlines(pieces, "U", seeds, step_size=0.05, fields="T")
    assert len(set(whole.fields["status"].numpy())) == 3
    np.testing.assert_allclose(found.positions(), whole.positions(), atol=1e-12)
    for name in ("T", "time", "status"):
        np.testing.assert_allclose(found.fields[name], whole.fields[name], atol=1e-10)


def test_streaklines_join_what_each_seed_released():
    series = series_of(box(), TIMES, U=spin_up)
    dye = td.streaklines(series, "U", SEEDS[:3], releases=9, tolerance=1e-8)
    assert dye.fields["seed"].numpy().tolist() == [0, 1, 2]
    for seed, points, ages in zip(SEEDS, lines_of(dye), lines_of(dye, "age"), strict=False):
        np.testing.assert_allclose(ages, np.linspace(0, 2, 9))
        np.testing.assert_allclose(points, spun(seed, 2 - ages, 2), atol=1e-6)


def test_a_streakline_is_broken_where_particles_have_left():
    sway = series_of(
        box(), [0.0, 1.0, 2.0], U=lambda p, t: 0 * p + [(-0.5, 0.5, -0.5)[int(t)], 0, 0]
    )
    # What is released from 0.25 to 0.75 goes furthest, by over 0.225.
    dye = td.streaklines(sway, "U", [[0.775, 0.5, 0.5]], releases=9)
    assert [ages.tolist() for ages in lines_of(dye, "age")] == [
        [0, 0.25, 0.5, 0.75, 1, 1.25],
        [1.75, 2],
    ]


def test_particles_are_a_series_that_reads_each_step_once():
    series, asked = series_of(box(), TIMES, U=spin_up), []
    counted = series.map(lambda step: asked.append(step.metadata["time"]) or step)
    clouds = td.particles(counted, "U", SEEDS, times=5, releases=[0, 1], tolerance=1e-8)
    assert (asked, clouds.times) == ([], [0, 0.5, 1, 1.5, 2])
    for time, cloud in [*zip(clouds.times, clouds, strict=True), (0.5, clouds[1])]:
        seeds, ages = SEEDS[cloud.fields["seed"].numpy()], cloud.fields["age"].numpy()
        assert cloud.num_points == len(SEEDS) * (1 + (time >= 1))
        np.testing.assert_allclose(cloud.positions(), spun(seeds, time - ages, time), atol=1e-6)
    assert asked == [*TIMES, 0, 0.5]


def test_the_double_gyre_s_exponents_are_those_of_scipy_s_paths():
    mesh = td.uniform_grid((201, 101), spacing=0.01, dtype=tack.f64)
    seeds = td.uniform_grid((41, 21), spacing=0.05, dtype=tack.f64)
    series = series_of(mesh, np.linspace(0, 10, 101), U=double_gyre)
    for start, end in (0, 10), (10, 3):
        solution = solve_ivp(
            lambda t, p: double_gyre(p.reshape(-1, 3), t).ravel(),
            (start, end),
            seeds.positions().ravel(),
            method="DOP853",
            rtol=1e-10,
            atol=1e-10,
        )
        ends = solution.y[:, -1].reshape(21, 41, 3)
        stretches = np.linalg.norm(np.stack(np.gradient(ends, 0.05, axis=(0, 1)), -1), 2, (2, 3))
        expected = np.log(stretches.ravel()) / abs(end - start)
        errors = abs(
            td.ftle(series, "U", seeds, start=start, end=end).fields["ftle"].numpy() - expected
        )
        assert np.median(errors) < 2e-4 and errors.max() < 0.02 < expected.max() / 10


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"end": 3}, ValueError, "end is 3, but the series runs from 0 to 2"),
        ({"end": 0}, ValueError, "pass start=2 too"),
        ({"physics": lambda p: p.velocity}, tack.CompileError, "it has position, time, flow"),
        ({"step_size": -1}, ValueError, "give an end before the start"),
        ({"stepsize": 1}, TypeError, "Did you mean 'step_size'"),
        ({"state": {"v": 0}}, ValueError, "'v', which is no parameter"),
        ({"physics": lambda p, v: p.flow}, ValueError, "neither in state nor a field"),
        ({"physics": lambda p, v: p.flow, "state": {"v": np.ones(7)}}, ValueError, "12 seeds"),
        ({"physics": lambda p, v: p.flow, "state": {"v": 0}}, tack.CompileError, "rate of change"),
    ],
)
def test_bad_input_names_its_cause(options, error, message):
    with pytest.raises(error, match=message):
        td.flow_map(series_of(box(), TIMES, U=spin_up), "U", SEEDS, **options)


def test_steps_that_f32_would_round_away_add_up():
    far = td.uniform_grid((2, 2, 2), origin=(5000, 0, 0), spacing=100)
    creeping = series_of(far, np.arange(21.0), U=lambda p, t: 0 * p + [1e-4, 0, 0])
    ends = td.flow_map(creeping, "U", [[5050, 1, 1]], step_size=0.1)
    assert ends.positions()[0, 0] - 5050 == pytest.approx(2e-3, abs=5e-4)


@pytest.mark.parametrize("direction", [1, -1])
def test_particles_follow_a_piston_that_adds_or_drops_a_layer_at_each_step(direction):
    def chamber(t):
        return td.uniform_grid((5 + int(t), 2, 2), spacing=0.25, dtype=tack.f64)

    series = series_of(chamber, [0.0, 1.0, 2.0], U=lambda p, t: 0 * p + [0.25, 0, 0])[::direction]
    seeds = np.array([[0.99, 0.1, 0.1], [0.6, 0.1, 0.1]]) + np.array([0.5 * (direction < 0), 0, 0])
    for source in series, series.map(td.split, 2):
        ends = td.flow_map(source, "U", np.r_[seeds, [[0.25, 0.1, 0.1]]])
        np.testing.assert_allclose(ends.positions()[:2], seeds + np.array([0.5 * direction, 0, 0]))
        assert (
            ends.fields["status"].numpy()[2]
            == (Status.OUT_OF_TIME, Status.LEFT_MESH)[direction < 0]
        )
        np.testing.assert_allclose(ends.fields["U_x"], 0.25)

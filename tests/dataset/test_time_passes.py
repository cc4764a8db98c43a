"""Statistics, derivatives and histories, against NumPy's."""

import io

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset.flows import box, series_of
from tests.ranks import run_on_ranks

TIMES = np.array([0.0, 0.1, 0.5, 0.6, 2.0, 2.25])


def swell(p, t):
    """Linear in space, so that any mesh holds it, and far from zero, so that sums would cancel."""
    return 1000 + np.stack([np.sin(3 * t) * p[:, 0], t * t + p[:, 1], np.cos(t) - p[:, 2] * t], -1)


def expected_statistics(values, times=TIMES):
    mean = np.trapezoid(values, times, axis=0) / np.ptp(times)
    return {
        "mean": mean,
        "std": np.sqrt(np.trapezoid((values - mean) ** 2, times, axis=0) / np.ptp(times)),
        "min": values.min(0),
        "max": values.max(0),
        "time_of_min": times[values.argmin(0)],
        "time_of_max": times[values.argmax(0)],
    }


def test_statistics_weight_uneven_steps(backend):
    series = series_of(box(tack.f32), TIMES, U=swell)
    found = td.time_statistics(series, "U")
    values = np.array([step.fields["U"].numpy() for step in series], float)
    assert "time" not in found.metadata
    for name, expected in expected_statistics(values).items():
        np.testing.assert_allclose(found.fields[name], expected, rtol=2e-7, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("cut", [lambda d: d, lambda d: td.split(d, 3)], ids=["whole", "pieces"])
@pytest.mark.parametrize("changes", [False, True])
def test_passes_hold_on_pieces_and_on_meshes_that_change(cut, changes):
    mesh = (lambda t: box(n=3 + int(10 * t) % 4)) if changes else box()
    series = series_of(mesh, TIMES, U=swell).map(cut)
    found = series.time_statistics("U_y + U_z")
    values = np.array([swell(found.positions(), t)[:, 1:].sum(1) for t in TIMES])
    for name, expected in expected_statistics(values).items():
        np.testing.assert_allclose(found.fields[name].numpy(), expected, err_msg=name)
    for k, step in enumerate(series.time_derivative("U")):
        values = np.array([swell(step.positions(), t) for t in TIMES])
        expected = np.gradient(values, TIMES, axis=0, edge_order=2)[k]
        np.testing.assert_allclose(step.fields["dU_dt"].numpy(), expected, atol=1e-9)


def test_nan_spoils_a_place_unless_it_is_skipped():
    line = td.uniform_grid((3,))
    rows = [[1, np.nan, np.nan], [2, 5, np.nan], [6, 8, np.nan]]
    series = td.Series([td.DataSet(line.topology, line.geometry, {"u": row}) for row in rows])
    spoiled, skipped = (td.time_statistics(series, "u", skip_nan=x).fields for x in (False, True))
    for name in spoiled:
        assert np.isnan(spoiled[name]).tolist() == [False, True, True]
    np.testing.assert_array_equal(skipped["mean"], [2.75, 6, np.nan])
    np.testing.assert_array_equal(skipped["time_of_min"], [0, 1, np.nan])


def test_integers_and_boundary_values_have_statistics_and_rates():
    def step(k):
        data = box()
        values = np.full(64, 200 - 100 * k, np.uint8)
        data.fields["n"] = td.Field(td.Constant(data), values, boundary={td.boundary(data): k})
        return data

    series = td.Series(step, [0, 2])
    mean, rate = (
        series.time_statistics("n").fields["mean"],
        series.time_derivative("n")[0].fields["dn_dt"],
    )
    assert (mean.numpy()[0], np.nanmax(mean.boundary.numpy())) == (150, 0.5)
    assert (rate.numpy()[0], np.nanmax(rate.boundary.numpy())) == (-50, 0.5)


def test_each_pass_makes_each_step_once():
    asked = []
    series = series_of(box(), TIMES, U=swell).map(lambda s: asked.append(s.metadata["time"]) or s)
    for make in (
        lambda: td.time_statistics(series, "U"),
        lambda: [*td.time_derivative(series, "U")],
        lambda: td.probe_history(series, (0, 0, 0)),
        lambda: td.history(series, td.integrate),
    ):
        asked.clear()
        make()
        assert asked == TIMES.tolist()


def test_histories_have_a_column_for_each_number():
    series = series_of(box(), TIMES, U=swell)
    table = td.history(
        series, lambda step: {"U": td.statistics(step, "U"), "size": td.integrate(step)}
    )
    assert table.index.name == "time" and table.index.tolist() == TIMES.tolist()
    np.testing.assert_allclose(table["U_max_y"], 1001 + TIMES**2)
    np.testing.assert_allclose(table["size"], 1)
    where = np.array([[0.3, 0.6, 0.9], [5, 0, 0]])
    with pytest.warns(UserWarning, match="outside the mesh at every step, so they are NaN: 1$"):
        probes = series.probe_history(where)
    np.testing.assert_allclose(probes["U_z"][0], [swell(where, t)[0, 2] for t in TIMES])
    assert probes["U_z"][1].isna().all()
    assert series.probe_history(where[0]).columns.tolist() == ["U_x", "U_y", "U_z"]
    np.testing.assert_allclose(
        series.probe_history(where[0], fields="2 * U_z")["2 * U_z"], 2 * probes["U_z"][0]
    )
    assert series[::-1].time_derivative("U").times == TIMES[::-1].tolist()


def test_a_long_pass_shows_progress_only_on_a_terminal(monkeypatch):
    monkeypatch.setattr("tack.dataset.series.progress.PATIENCE", -1)
    for is_terminal in (True, False):
        stream = io.StringIO()
        stream.isatty = lambda: is_terminal  # noqa: B023
        monkeypatch.setattr("sys.stderr", stream)
        list(td.Series([box()] * 3))
        assert ("Time steps" in stream.getvalue()) == is_terminal


def test_ranks_share_the_steps_the_seeds_or_the_pieces(tmp_path):
    source = """
        from tests.dataset.flows import box, in_cylinder, series_of, spin_up
        times, asked, seeds = [0.0, 0.5, 0.75, 2.0], [], in_cylinder(5) * [1.3, 1, 1]
        alone = series_of(box(), times, U=spin_up)
        shared = td.Series(lambda k: asked.append(k) or alone[k], times, comm=comm)
        pieces = alone.map(td.split, 2, comm=comm)
        assert td.history(shared, td.integrate, "U").equals(td.history(alone, td.integrate, "U"))
        assert sum(comm.allgather(asked), []) == [0, 1, 2, 3]
        def losing(step):
            return step if step.metadata["time"] < 2 else step.extract_surface(fields=[])
        for series in shared, pieces:
            found, expected = (td.time_statistics(each, "U") for each in (series, alone))
            for name in expected.fields:
                totals = (td.integrate(each, name) for each in (found, expected))
                np.testing.assert_allclose(*totals, atol=1e-12)
            found, expected = (td.probe_history(each, seeds[:2] / 2) for each in (series, alone))
            np.testing.assert_allclose(found, expected, atol=1e-12)
            for trace in td.pathlines, td.streaklines:
                found, expected = (trace(s, "U", seeds, step_size=0.1) for s in (series, alone))
                np.testing.assert_allclose(found.positions(), expected.positions(), atol=1e-9)
            td.particles(series, "U", seeds).save("film.pvd")
            last = td.particles(alone, "U", seeds)[-1]
            assert tack.io.open("film.pvd")[-1].num_points == last.num_points
            with pytest.raises(KeyError, match="no field 'U'"):
                td.time_statistics(series.map(losing), "U")
    """
    run_on_ranks(tmp_path, 3, source, timeout=200)


def test_a_face_with_no_boundary_value_in_some_step_has_its_cell_s(sample):
    """The cavity starts at rest, so its fixed walls have values of their own only later."""
    series = td.Series([tack.io.read(sample("cavity/case.foam"), step=k) for k in range(3)])
    assert np.isnan(
        series[0].fields["U"].boundary.numpy()[series[0].sets["fixedWalls"].numpy()]
    ).all()
    for data, name in (series.time_statistics("U"), "mean"), (series.at(0.1), "U"):
        assert abs(data.fields[name].numpy()).max() > 0.1
        for patch, expected in ("fixedWalls", [0, 0, 0]), ("movingWall", [1, 0, 0]):
            on_faces = data.fields[name].boundary.numpy()[data.sets[patch].numpy()]
            np.testing.assert_allclose(on_faces, [expected] * len(on_faces))

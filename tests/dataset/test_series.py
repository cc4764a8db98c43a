"""Series: their steps, the meshes that those share, and the times between them."""

import gc
import weakref

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes
from tests.dataset.flows import box, series_of

TIMES = [0.0, 1.0, 3.0, 3.5]


def warmth(p, t):
    return p @ [1, 2, 3] + 4 * t


def test_steps_are_made_when_asked_for_and_not_kept():
    asked = []
    series = td.Series(lambda k: asked.append(k) or box(), TIMES).map(td.extract_surface)
    assert (len(series), series[1::2].times, series[::-1][:2].times) == (4, [1, 3.5], [3.5, 3])
    assert asked == []
    assert [step.metadata["time"] for step in series[1:][::2]] == [1, 3.5]
    assert (series[-2].metadata["time"], asked) == (3, [1, 3, 2])
    fields = [weakref.ref(step.fields["T"]) for step in series_of(box(), TIMES, T=warmth)]
    gc.collect()
    assert [each() for each in fields] == [None] * 4


def test_a_list_gives_its_own_times_and_is_not_changed():
    steps = [box(), box()]
    assert td.Series(steps).times == [0, 1]
    td.Series(steps, [5, 6])[0].fields["u"] = np.zeros(125)
    assert (steps[0].metadata, dict(steps[0].fields)) == ({}, {})
    steps[0].metadata["time"], steps[1].metadata["time"] = 0.5, 2
    assert td.Series(steps).times == [0.5, 2]


def test_equal_meshes_become_one_and_others_never_do(backend):
    def mesh(seed, jitter=0.0):
        data = meshes.solids(seed=seed, jitter=jitter)
        data.fields["T"] = meshes.filled(td.H1(data), meshes.linear)
        data.sets["skin"] = td.boundary(data)
        return data

    def renumbered(order):
        return td.DataSet(td.UnstructuredTopology([10], [0, 4], order), np.eye(4, 3, dtype="f4"))

    moved = mesh(0)
    moved.geometry = 2 * moved.positions()
    steps = [mesh(0), mesh(0), moved, mesh(1), renumbered([0, 1, 2, 3]), renumbered([1, 2, 0, 3])]
    found = [*td.Series(steps)]
    assert len({id(step.topology) for step in found}) == 4
    assert found[0].mesh.nodes is found[1].mesh.nodes
    assert not (found[2].fields["T"] - found[0].fields["T"]).numpy().any()
    for step, given in zip(found, steps, strict=True):
        np.testing.assert_array_equal(step.positions(), given.positions())
        np.testing.assert_array_equal(step.topology.connectivity, given.topology.connectivity)
    assert td.integrate(found[2], where="skin") == pytest.approx(24)


def test_a_fixed_mesh_s_surface_tree_and_seams_are_found_once():
    def launches(step):
        with tack.profile() as profile:
            td.probe(step, [[0.5, 0.5, 0.5]]), td.extract_surface(step)
        return str(profile)

    for source in (meshes.solids, lambda: td.split(meshes.solids(), 2)):
        first, second = map(launches, td.Series([source(), source()]))
        for kernel in ("_build_level", "outer_faces."):
            assert kernel in first and kernel not in second


def test_a_simulation_may_write_each_step_over_the_last():
    data = td.tetrahedralize(box())
    data.fields["T"] = np.zeros(125)
    positions = data.positions()

    def step(k):
        data.fields["T"].values[:], data.geometry.values[:] = k, positions + k
        return data

    halfway = td.Series(step, [0, 1]).at(0.25)
    np.testing.assert_array_equal(halfway.fields["T"], 0.25)
    assert td.probe(halfway, [[1.2, 1.2, 1.2], [0.2, 0.2, 0.2]]).fields[
        "valid"
    ].numpy().tolist() == [1, 0]


@pytest.mark.parametrize("cut", [lambda d: d, lambda d: td.split(d, 3)], ids=["whole", "pieces"])
@pytest.mark.parametrize("changes", [False, True])
def test_between_steps_floats_are_linear_and_integers_the_nearer_s(cut, changes):
    def finished(step):
        time = step.metadata["time"]
        step.fields["label"] = td.Field(td.Constant(step), np.full(step.num_cells, int(time)))
        step.fields["C"] = td.Field(td.Constant(step), np.full(step.num_cells, time))
        return cut(step)

    mesh_at = (lambda t: box(n=3 + TIMES.index(t))) if changes else box()
    series = series_of(mesh_at, TIMES, T=warmth).map(finished)
    for time, nearer in (0.25, 0), (2.5, 3), (1, 1), (3.5, 3):
        found = series.at(time)
        assert found.metadata["time"] == time
        np.testing.assert_allclose(found.fields["T"].numpy(), warmth(found.positions(), time))
        np.testing.assert_allclose(found.fields["C"].numpy(), time)
        np.testing.assert_array_equal(found.fields["label"].numpy(), nearer)


def test_boundary_values_are_interpolated_too():
    def step(k):
        data = box()
        data.fields["p"] = td.Field(
            td.Constant(data), np.zeros(64), boundary={td.boundary(data): k}
        )
        return data

    assert np.nanmax(td.Series(step, [0, 4]).at(1).fields["p"].boundary.numpy()) == 0.25


def test_a_time_that_f32_has_rounded_is_found():
    series = td.Series([box(), box()], np.float32([0.1, 0.7]))
    assert [series.at(time).metadata["time"] for time in (0.1, 0.7)] == series.times


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: td.Series([box()] * 2, [1, 1]), ValueError, "must rise, but step 0 is at 1"),
        (lambda s: td.Series([box()] * 2, [1]), ValueError, "1 times for 2 datasets"),
        (lambda s: td.Series([box()], [np.nan]), ValueError, "a finite number for each step"),
        (lambda s: td.Series(box), TypeError, "needs times"),
        (lambda s: td.Series("flow.pvd"), TypeError, "tack.io.open"),
        (lambda s: s[4], IndexError, "no step 4: the series has 4"),
        (lambda s: s[0.5], TypeError, r"use at\(time\)"),
        (lambda s: s.at(4), ValueError, "runs from 0 to 3.5"),
        (lambda s: td.contour(s, "T", 1), TypeError, "choose a step"),
        (lambda s: td.time_statistics(s[0], "T"), TypeError, "must be a Series"),
        (lambda s: td.time_statistics(s, "t"), KeyError, "Did you mean 'T'"),
        (lambda s: td.time_statistics(s[:0], "T"), ValueError, "no steps"),
        (lambda s: td.time_derivative(s[:1], "T"), ValueError, "at least two steps"),
        (lambda s: td.history(s, td.extract_surface), TypeError, "not a DataSet"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(series_of(box(), TIMES, T=warmth))


def test_other_cells_that_are_joined_alike_are_no_mesh_that_has_moved():
    bar = series_of(td.uniform_grid((9, 2)), [0.0, 1.0], T=lambda p, t: p[:, 0] ** 2)

    def window(step):
        return step.threshold(f"x - {step.metadata['time']}", 2, 5)

    assert (
        bar.map(window).at(0.4).fields["T"].numpy().max()
        == window(bar[0]).fields["T"].numpy().max()
    )
    still = td.uniform_grid((9, 2))
    still.fields["T"] = still.compute("x^2")
    sliding = td.Series(lambda k: still.threshold(f"x - {k}", 2, 5), [0, 1])
    assert sliding.at(0.4).bounds.tolist() == sliding[0].bounds.tolist()
    bent = bar.map(lambda step: step.warp(f"[0, {step.metadata['time']}, 0]").extract_surface())
    assert bent.at(0.25).bounds[:, 1].tolist() == [0.25, 1.25]

    def block(name):
        data = td.uniform_grid((2, 2), origin=(5 * "ab".index(name), 0))
        data.name, data.fields["T"] = name, np.full(4, 100.0 * (1 + "ab".index(name)))
        return data

    swapped = td.Series([td.PartitionedDataSet(map(block, names)) for names in ("ab", "ba")])
    assert swapped.time_statistics("T").fields["mean"].numpy().tolist() == [100] * 4 + [200] * 4

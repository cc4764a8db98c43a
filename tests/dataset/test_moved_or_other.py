"""Equal cells in other places: a mesh that has moved, or other cells of a fixed one."""

import numpy as np
import pytest

import tack.dataset as td
from tack import io

BAR = td.uniform_grid((25, 2))
BAR.fields["T"] = BAR.compute("x^2")


def cut(*columns):
    """Some columns of the bar, as a mesh that has nothing but its arrays."""
    BAR.fields["kept"] = td.Field(td.Constant(BAR), np.isin(range(24), columns).astype(float))
    return rebuilt(BAR.threshold("kept", 0.5, 2))


def rebuilt(data, move=lambda p: p):
    cells = data.topology
    cells = td.UnstructuredTopology(
        *map(np.array, (cells.types, cells.offsets, cells.connectivity))
    )
    return td.DataSet(cells, move(data.positions()), {"T": data.fields["T"].numpy()})


def shifted(data, x, z=0):
    return rebuilt(data, lambda p: (np.add(p, [x, 0, z])).astype(p.dtype))


def is_one_mesh(series):
    first, second = series
    return first.topology is second.topology


@pytest.mark.parametrize(
    ("before", "after"),
    [((2, 3, 4), (3, 4, 5)), ((2, 3), (4, 5)), ((0, 8, 16), (3, 11, 19)), ((0, 5), (0, 9))],
    ids=["slides", "touches", "stripes jump", "one part stays"],
)
def test_cuts_of_a_fixed_mesh_are_other_cells(before, after):
    series = td.Series([cut(*before), cut(*after)])
    assert np.array_equal(*(step.topology.connectivity for step in series))
    for each in series, series.map(lambda step: step), series.map(td.split, 2):
        between = each.at(0.4)
        assert between.bounds.tolist() == cut(*before).bounds.tolist()
        np.testing.assert_allclose(between.fields["T"].numpy(), between.positions()[:, 0] ** 2)


@pytest.mark.slow
def test_a_window_in_files_keeps_its_values_and_particles(tmp_path):
    for k in range(3):
        window = cut(*range(k, k + 8))
        window.fields["U"] = window.compute("[0.1 * x, 0, 0]")
        io.write(tmp_path / f"{k}.vtu", window)
    series = io.open(tmp_path / "*.vtu")
    spread = series.time_statistics("T").fields["std"].numpy()
    np.testing.assert_allclose(spread[series[0].positions()[:, 0] >= 2], 0, atol=1e-4)
    end = td.flow_map(series, "U", [[4, 0.5]]).positions()[0, 0]
    assert end == pytest.approx(4 * np.exp(0.2), rel=1e-4)


@pytest.mark.parametrize(
    "move",
    [
        lambda p: np.add(p, [0.1, 0, 0]),
        lambda p: np.add(p, [2.6, 0, 0]),
        lambda p: p * 2,
        lambda p: np.add(p, [0, 0, 9]),
    ],
    ids=["creeps", "runs", "swells onto its own points", "lifts"],
)
def test_a_mesh_that_no_cut_could_give_has_moved(move):
    bar = cut(*range(8))
    assert is_one_mesh(td.Series([bar, rebuilt(bar, lambda p: move(p).astype(p.dtype))]))


def test_points_and_grids():
    line = np.outer(range(60), [1, 0, 0]).astype("f4")
    assert not is_one_mesh(td.Series([td.point_cloud(line[:40]), td.point_cloud(line[5:45])]))
    assert is_one_mesh(td.Series([td.point_cloud(line), td.point_cloud(line + 0.5)]))
    for shift, has_moved in (0.3, False), (0.35, True):
        grids = [td.uniform_grid((9, 2), origin=(x, 0), spacing=0.1) for x in (0, shift)]
        assert is_one_mesh(td.Series(grids)) == has_moved


def test_one_topology_or_one_moving_piece_tells_of_motion():
    bar = cut(2, 3)
    assert is_one_mesh(td.Series([bar, td.DataSet(bar.topology, shifted(bar, 5).positions())]))
    pieces = cut(0), cut(*range(1, 9))
    steps = td.Series([td.PartitionedDataSet([shifted(p, x) for p in pieces]) for x in (0, 2.5)])
    assert steps.at(0.5).bounds[:, 0].tolist() == [1.25, 10.25]


@pytest.mark.parametrize("name", ["GlobalPointIds", "GlobalNodeId", "vtkOriginalPointIds"])
def test_ids_decide_even_if_they_are_not_read(tmp_path, name):
    def one_mesh(shift, first_id):
        steps = [shifted(cut(2, 3), x) for x in (0, shift)]
        for k, step in enumerate(steps):
            if name == "GlobalPointIds":
                step.global_ids.points = np.arange(6) + k * first_id
            else:
                step.fields[name] = np.arange(6) + k * first_id
            io.write(tmp_path / f"{k}.vtu", step)
        verdict = is_one_mesh(io.open(tmp_path / "*.vtu", fields="T"))
        assert is_one_mesh(td.Series(steps)) == verdict
        assert is_one_mesh(io.open(tmp_path / "*.vtu").map(lambda step: step)) == verdict
        return verdict

    assert not one_mesh(0.1, first_id=7)
    assert one_mesh(1, first_id=0) == (name != "vtkOriginalPointIds")

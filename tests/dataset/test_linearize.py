"""How far quadratic cells are subdivided: the error that is left, and the cells that it takes."""

import re

import numpy as np
import pytest

import tack.dataset as td
from tack import io
from tack.dataset.subdivision import linearize
from tests.dataset import meshes, surfaces
from tests.dataset.meshes import filled

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BUDGET = 4000


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(linearize, "CELL_BUDGET", BUDGET)


def bowl(p):
    return ((p - 0.5) ** 2).sum(-1)


def cube(size):
    data = meshes.solids(size, [meshes.TETRA], dtype="f8")
    data.fields["x"] = data.positions()[:, 0].copy()
    data.fields["u"] = filled(td.H1(data, 2), bowl)
    return data


def error_of(output, exact, name="u"):
    """The largest error at the points, and in the middles of the edges."""
    edges = td.extract_edges(output, fields=name)
    ends = edges.topology.connectivity.numpy().reshape(-1, 2)
    points, values = edges.positions(), edges.fields[name].numpy()
    return max(
        abs(exact(points) - values).max(),
        abs(exact(points[ends].mean(1)) - values[ends].mean(1)).max(),
    )


def with_stated_error(call, *args):
    with pytest.warns(UserWarning, match="higher order are subdivided") as caught:
        output = call(*args)
    (message,) = {str(each.message) for each in caught}
    return output, float(re.search(r"within ([\d.]+)%", message)[1]) / 100


def test_the_default_meets_one_percent_where_the_budget_allows():
    assert error_of(td.clip(cube(1), "x", 0.3), bowl) <= 0.01 * 0.75


@pytest.mark.parametrize("cut", [td.clip, td.contour])
def test_the_default_stops_at_the_budget_and_states_its_error(small_budget, cut):
    data = cube(2)
    output, stated = with_stated_error(cut, data, "u", 0.2)
    assert stated / 4 < error_of(output, bowl) / 0.75 <= stated
    assert data.num_cells < output.num_cells <= 2 * BUDGET
    if cut is td.contour:
        assert not surfaces.open_edges(output)
    else:
        # A crack would add walls to those of the cube and of the hollow in it.
        hollow = td.integrate(td.contour(output, "u", 0.2 + 1e-9))
        assert td.integrate(td.extract_surface(output)) == pytest.approx(6 + hollow, 1e-6)
    assert error_of(cut(data, "u", 0.2, tolerance=0.01), bowl) <= 0.01 * 0.75


@pytest.mark.parametrize("cut", [td.clip, td.contour])
@pytest.mark.parametrize("ghost_layers", [0, 1])
def test_pieces_share_the_budget(small_budget, cut, ghost_layers):
    data = cube(2)
    whole, stated = with_stated_error(cut, data, "u", 0.2)
    pieces, stated_on_pieces = with_stated_error(
        cut, td.split(data, 6, ghost_layers=ghost_layers), "u", 0.2
    )
    assert stated_on_pieces == stated
    assert td.integrate(pieces, "u") == pytest.approx(td.integrate(whole, "u"), 1e-12)


def test_a_mesh_over_the_budget_is_halved_once(monkeypatch):
    monkeypatch.setattr(linearize, "CELL_BUDGET", 10)
    data = cube(2)
    assert with_stated_error(td.clip, data, "x", -1)[0].num_cells == 8 * data.num_cells


def test_the_diagonal_in_a_halved_tetrahedron_meets_the_tolerance():
    """The field bends six times as much on that diagonal as on the halves of any edge."""

    def saddle(p):
        x, y, z = np.moveaxis(p, -1, 0)
        w = 1 - x - y - z
        return 4 * ((w + y) * (x + z) - w * y - x * z)

    data = meshes.dataset(np.vstack([np.zeros(3), np.eye(3)]), [(meshes.TETRA, range(4))], "f8")
    data.fields["u"] = filled(td.H1(data, 2), saddle)
    assert error_of(td.clip(data, "u", -9, tolerance=0.3), saddle) <= 0.3 * 2


def test_refusals_come_first_and_name_the_remedies(monkeypatch):
    data, remedies = cube(2), "subdivision.* tolerance.* fields="
    monkeypatch.setattr(linearize, "Splitting", lambda *_: pytest.fail("work was begun"))
    with pytest.raises(ValueError, match=remedies):
        td.clip(data, "x", 0.3, tolerance=1e-6)
    monkeypatch.setattr(linearize, "_BYTES_PER_CELL", 2**36)
    with pytest.raises(MemoryError, match=remedies):
        td.clip(data, "x", 0.3, tolerance=2e-4)


def test_the_quadratic_pipe_is_clipped_within_the_budget(sample):
    pipe = io.read(sample("CylinderQuadratic.vtk"), fields=["velocity", "pressure"])
    half, stated = with_stated_error(td.clip, pipe, "pressure", 2045.17)
    assert half.num_cells < 500_000
    assert stated < 0.06

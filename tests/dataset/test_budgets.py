"""How many launches a filter takes, and how often the host waits for the device."""

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset import meshes

pytestmark = pytest.mark.backends("cpu-auto", "opencl", "cuda")

LEVELS = [157.0, 100.0, 120.0, 200.0, 220.0]


def cost(job):
    """Tables are made at a first call, on the host, so that call costs no more than a later one."""
    with tack.profile() as p:
        assert job().num_cells
    return p.launches, p.readbacks


def within(spent, launches, readbacks):
    return spent[0] <= launches and spent[1] <= readbacks


def wavelet(has_ties):
    grid = td.wavelet(6)
    values = grid.fields["RTData"].numpy()
    grid.fields["RTData"] = values.round(-1) - 3 if has_ties else values
    assert (grid.fields["RTData"].numpy() == LEVELS[0]).any() == has_ties
    return grid


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("levels", [LEVELS[:1], LEVELS])
def test_a_contour(backend, levels, has_ties):
    grid = wavelet(has_ties)
    cubes = td.threshold(td.warp(grid, grid.geometry, 0.0), "RTData")
    assert cubes.topology.shape.name == "hexahedron"
    assert within(cost(lambda: td.contour(grid, "RTData", levels)), 15, 3)
    assert within(cost(lambda: td.contour(cubes, "RTData", levels)), 20, 3)


def test_a_clip_of_mixed_shapes(backend):
    data = meshes.solids(4)
    assert len(data.topology.shapes) == 6
    data.fields["u"] = td.Field(td.H1(data), data.positions() @ np.float32([1, 2, 3]))
    data.fields["c"] = td.Field(td.Constant(data), np.arange(data.num_cells, dtype="f4"))
    plain, with_ties = (cost(lambda at=level: td.clip(data, "u", at)) for level in (2.9, 3.0))
    assert within(plain, 90, 8) and within(with_ties, 90, 8)


def test_the_launches_of_many_small_pieces_are_mostly_copies(backend):
    grid = td.wavelet(8)
    few, many = (td.split(td.threshold(grid, "RTData"), count) for count in (8, 40))
    for job in td.extract_surface, lambda data: td.contour(data, "RTData", 157):
        (launches, readbacks), more = (
            cost(lambda run=job: run(few)),
            cost(lambda run=job: run(many)),
        )
        assert within(more, launches + 3 * 32, readbacks)

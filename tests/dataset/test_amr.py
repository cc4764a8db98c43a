"""AMR datasets, against analytic fields and a lattice of the finest cells."""

import copy
import pickle

import numpy as np
import pytest

import tack
import tack.dataset as td
from tests.dataset.hierarchies import Nest, are_on_the_outside, linear, open_ends, random_nest
from tests.ranks import run_on_ranks

SOLID = random_nest(1, [2, 2])
NESTS = {
    "by 2": SOLID,
    "by 4": random_nest(8, [4, 2]),
    "anisotropic": random_nest(3, [(2, 1, 4), (1, 3, 2)]),
    "flat": random_nest(2, [4, 2], 2),
}
each_nest = pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
on_either = pytest.mark.parametrize("on", ["cells", "points"])
on_devices = pytest.mark.backends("cpu-auto", "opencl", "metal")
HALVES = Nest([(0, (0, 0, 0), (3, 3, 3)), (1, (0, 0, 0), (3, 7, 7))], [2])


def noise(p):
    return np.random.default_rng(p.size).random(p.shape[:-1])


def radius(p):
    return np.linalg.norm(p - 0.5, axis=-1)


def inside(nest, count=200):
    return np.random.default_rng(0).random((count, 3)) * (np.arange(3) < nest.dimension)


def test_the_nests_have_jumps_of_two_levels():
    for nest in NESTS.values():
        levels = np.array([box[0] for box in nest.boxes])[nest.holders]
        assert max(abs(np.diff(levels, axis=a)).max() for a in range(nest.dimension)) == 2


@each_nest
def test_reductions_count_each_place_once(nest):
    data, (centres, sizes) = nest.dataset(u=radius), nest.leaves()
    for number, piece in enumerate(data):
        flags = np.zeros(piece.num_cells) if piece.ghosts.cells is None else piece.ghosts.cells
        assert np.array_equal(flags, 8 * ~nest.is_leaf(number).ravel())
    values, found = radius(centres), td.statistics(data, "u")
    assert data.num_cells == found.n == len(values)
    assert found[1:6] == pytest.approx([f(values) for f in (min, max, np.mean, np.std, sum)])
    assert radius(np.array([found.min_at, found.max_at])) == pytest.approx([found.min, found.max])
    assert td.integrate(data) == pytest.approx(1)
    assert td.integrate(data, "u") == pytest.approx(values @ sizes)
    assert td.histogram(data, "u").counts.tolist() == np.histogram(values)[0].tolist()


def test_reductions_of_a_point_field_take_each_point_from_its_finest_box():
    data = HALVES.dataset("points", u=linear)
    assert td.integrate(data, "u") == pytest.approx(4)
    data.fields["level"] = [np.full(piece.num_points, float(k)) for k, piece in enumerate(data)]
    found = td.statistics(data, "level")
    assert (found.n, found.sum) == (5 * 9 * 9 + 2 * 5 * 5, 5 * 9 * 9)


@each_nest
@on_either
def test_a_linear_field_is_reproduced(nest, on):
    data, positions = nest.dataset(on, u=linear), inside(nest)
    data.fields["w"] = td.project(data, "u", td.H1(data))
    samples = td.probe(data, positions, fields="w").fields["w"].numpy()
    assert samples == pytest.approx(linear(positions), abs=1e-12)
    slopes = np.where(np.arange(3) < nest.dimension, [1, 2, 3], 0)
    for number, own in enumerate(td.gradients(data, "u")):
        assert abs(own.numpy()[nest.is_leaf(number).ravel()] - slopes).max(initial=0) < 1e-11
    if nest.dimension == 3:
        surface = td.contour(data, "u", 4.0, fields=[])
        assert linear(surface[0].positions()) == pytest.approx(4, abs=1e-12)
        # The plane x + 2y + 3z = 3 spans the whole cube along x and y.
        assert td.integrate(surface) == pytest.approx(14**0.5 / 3)


def test_a_density_is_not_extrapolated_below_zero():
    data = td.amr([(0, (0,), (1,), {"rho": np.array([1.0, 100.0]), "u": np.array([-1.0, 1.0])})])
    assert td.project(data, "rho", td.H1(data)).numpy().tolist() == [0, 50.5, 149.5]
    assert td.project(data, "u", td.H1(data)).numpy().tolist() == [-2, 0, 2]


def test_gradients_in_cgs_units_of_arrays_as_fits_has_them():
    data = td.amr([(0, (0,), (2,), {"rho": np.array([1e-27, 2e-27, 3e-27], ">f4")})], spacing=1e24)
    assert td.gradients(data, "rho").numpy()[:, 0] * 1e51 == pytest.approx(1, 1e-5)


@on_either
def test_a_line_is_probed_across_levels(on):
    data, ends = HALVES.dataset(on, u=linear), ((0.07, 0.07, 0.07), (0.97, 0.07, 0.07))
    found = td.probe_line(data, *ends, 2, nearest=True).fields["u"].numpy()
    places = {"cells": [[1 / 16] * 3, [7 / 8, 1 / 8, 1 / 8]], "points": [[1 / 8] * 3, [1, 0, 0]]}
    assert found == pytest.approx(linear(np.array(places[on])))


def test_a_probe_takes_the_finest_cell_up_to_the_boundary():
    data = SOLID.dataset(u=linear)
    positions = np.vstack([inside(SOLID), [[1, 1, 1], [0, 0, 0], [1.01, 0, 0], [np.nan] * 3]])
    within = positions[:-2].clip(0, 0.999)
    counts = SOLID.counts[[SOLID.boxes[number][0] for number in SOLID.holder_at(within)]]
    samples = td.probe(data, positions).fields
    expected = [*linear((np.floor(within * counts) + 0.5) / counts), np.nan, np.nan]
    assert samples["u"].numpy() == pytest.approx(expected, nan_ok=True)
    assert samples["valid"].numpy().tolist() == [True] * len(within) + [False] * 2


@pytest.mark.parametrize("name", ["by 2", "by 4", "anisotropic"])
@on_either
def test_contours_have_no_cracks(name, on):
    """The boxes even disagree on the noise at the points that they share."""
    data = NESTS[name].dataset(on, r=radius, noise=noise)
    ball = td.contour(data, "r", 0.4, fields=[])
    assert len(open_ends(ball)) == 0
    assert td.integrate(ball) == pytest.approx(4 * np.pi * 0.4**2, rel=0.2)
    assert are_on_the_outside(open_ends(td.contour(data, "noise", 0.5, fields=[])))


@pytest.mark.parametrize("count", [1, 3, 300])
def test_a_contour_has_a_point_on_each_crossed_edge(count):
    """The boxes have rows of several words, and layers of several jobs, most of them uncut."""
    values = np.zeros((4, 101, 111))
    spikes = np.random.default_rng(0).integers(values.size, size=12)
    values.flat[spikes] = np.linspace(0.11, 0.97, len(spikes))
    values[-1, -1, -1] = values[1, 50, 93] = 1
    ends = (0, 93), (93, 110)
    data = td.amr([(0, (a, 0, 0), (b - 1, 99, 2), {"u": values[..., a : b + 1]}) for a, b in ends])
    levels = np.random.default_rng(1).random(count)
    crossed = sum(np.diff(values >= level, axis=a).sum() for level in levels for a in range(3))
    assert td.contour(data, "u", levels, fields=[]).num_points == crossed


def test_a_slice_has_no_cracks_and_shows_the_finest_cells():
    data = SOLID.dataset(u=radius)
    for height in 0.33, 0.4:  # The second is on the faces of cells.
        cut = td.slice_plane(data, (0, 0, height), "z")
        assert are_on_the_outside(open_ends(cut))
        assert td.integrate(cut) == pytest.approx(1)
    (cut,) = td.slice_plane(data, (0, 0, 0.33), "z")
    middles = cut.positions()[cut.triangles()].mean(axis=1)
    counts = SOLID.counts[[SOLID.boxes[number][0] for number in SOLID.holder_at(middles)]]
    expected = radius((np.floor(middles * counts) + 0.5) / counts)
    assert cut.fields["u"].numpy() == pytest.approx(expected)


def test_other_filters_see_the_leaves_and_no_walls():
    data, (centres, sizes) = SOLID.dataset(u=radius), SOLID.leaves()
    assert td.integrate(td.extract_surface(data)) == pytest.approx(6)
    (kept,) = td.threshold(data, "u", 0.3)
    assert np.sort(kept.fields["u"]) == pytest.approx(np.sort(radius(centres))[-kept.num_cells :])
    assert kept.num_cells == (radius(centres) >= 0.3).sum() < len(sizes)


def test_a_solver_s_arrays_are_shared_in_any_order():
    """As in AMReX: x is fastest, the components are slowest, and there are ghost cells."""
    fabs = []
    for number in range(2):
        positions = HALVES.positions(number).transpose(2, 1, 0, 3)
        fabs.append(
            np.asfortranarray(np.pad(positions, [(2, 2)] * 3 + [(0, 0)], constant_values=9))
        )
    boxes = [
        (*box, {"p": fab, "y": fab[..., 1]}) for box, fab in zip(HALVES.boxes, fabs, strict=True)
    ]
    data = td.amr(boxes, spacing=0.25, ghost_layers=2, axes="xyz")
    assert np.array_equal(data[1].fields["p"], HALVES.positions(1).reshape(-1, 3))
    assert td.integrate(data, "p") == pytest.approx((0.5, 0.5, 0.5))
    assert td.integrate(data, "y") == pytest.approx(0.5)
    fabs[1] *= 3
    assert td.integrate(data, "y") == pytest.approx(1)


def test_the_hierarchy_lasts_while_the_boxes_do():
    data = HALVES.dataset(u=linear)
    data.fields["more"] = data.fields["u"]
    bare = data.with_pieces(piece.with_members({}) for piece in data)
    for kept in bare, copy.copy(data), data.to_device("cpu"), pickle.loads(pickle.dumps(data)):
        assert kept.hierarchy == data.hierarchy
    assert data.hierarchy.upper.tolist() == [[3, 3, 3], [3, 7, 7]]
    assert td.threshold(data, "u").hierarchy is data.with_pieces(data.pieces[:1]).hierarchy is None
    data[0].geometry = data[0].positions() + 1
    assert data.hierarchy is None


def test_units_are_carried():
    data = SOLID.dataset(u=linear)
    data.fields["u"] = data.fields["u"].with_units("K")
    for output in (
        td.contour(data, "u", 4.0)[0],
        td.threshold(data, "u")[0],
        td.probe(data, inside(SOLID)),
    ):
        assert output.fields["u"].units == "K"


def test_hidden_cells_are_left_out():
    data = HALVES.dataset(u=linear)
    data[1].ghosts.cells = 32 * (np.arange(256) == 3)
    data[1].fields["u"].values[3] = 1e6
    assert td.integrate(data) == pytest.approx(1 - 1 / 512)
    data.fields["w"] = td.project(data, "u", td.H1(data))
    positions = np.array([[0.45, 0.05, 0.05], [0.55, 0.05, 0.05], [0.3, 0.05, 0.05]])
    samples = td.probe(data, positions, fields="w").fields["w"].numpy()
    assert samples == pytest.approx([np.nan, *linear(positions[1:])], nan_ok=True)


ROOT = 0, (0, 0), (3, 3), {}


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        ([], {}, "no boxes"),
        ([(0, (0, 0), (3, 3))], {}, "a box is its level"),
        ([(0, (4, 0), (3, 3), {})], {}, "before its first"),
        ([ROOT, (0, (0,), (3,), {})], {}, "as many indices"),
        ([ROOT, (0, (3, 0), (7, 3), {})], {}, r"\(3, 3\) of level 0 overlaps .* \(3, 0\)"),
        ([ROOT, (1, (2, 2), (4, 3), {})], {}, r"\(4, 3\) of level 1 covers only a part"),
        ([ROOT, (2, (0, 0), (3, 3), {})], {"ratios": [2]}, "each of 2 finer levels"),
        ([ROOT, (1, (0, 0), (3, 3), {})], {"ratios": 1}, "must be finer"),
        ([ROOT, (60, (0, 0), (1, 1), {})], {}, "limit"),
        ([ROOT], {"spacing": 0}, "above zero"),
        ([(0, (0, 0), (3, 1), {"u": np.ones((4, 2))})], {}, r"has \(2, 4\) cells"),
        ([ROOT, (1, (0, 0), (1, 1), {"u": np.ones((2, 2))})], {}, "only some have 'u'"),
    ],
)
def test_bad_boxes_are_refused(boxes, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.amr(boxes, **options)


@on_devices
def test_in_single_precision_on_any_device(backend):
    data, positions = SOLID.dataset(dtype=np.float32, u=linear, r=radius), inside(SOLID)
    assert data[0].device == backend.device
    assert td.integrate(data, "u") == pytest.approx(4, rel=1e-5)
    data.fields["w"] = td.project(data, "u", td.H1(data))
    samples = td.probe(data, positions.astype(np.float32), fields="w").fields["w"].numpy()
    assert samples == pytest.approx(linear(positions), abs=1e-4)
    assert len(open_ends(td.contour(data, "r", 0.4, fields=[]))) == 0


@pytest.mark.slow
@on_devices
def test_the_rest_on_any_device(backend):
    def swirl(p):
        return np.cross([0, 0, 1], p - 0.5)

    with tack.device("cpu"):
        on_host = SOLID.dataset(dtype=np.float32, u=linear, v=swirl)
    data = on_host.to_device(backend.device)
    assert data.hierarchy == on_host.hierarchy
    assert td.statistics(data, "u").mean == pytest.approx(linear(SOLID.leaves()[0]).mean())
    turn = [[0, -1, 0], [1, 0, 0], [0, 0, 0]]
    assert abs(td.gradients(data, "v", at="points").numpy() - turn).max() < 1e-3
    line = td.streamlines(data, "v", [[0.9, 0.5, 0.3]], max_length=2.5, fields=[])
    assert np.hypot(*(line.positions()[:, :2] - 0.5).T) == pytest.approx(0.4, rel=1e-3)
    assert len(open_ends(td.slice(data, td.Sphere((0.5, 0.5, 0.5), 0.4)))) == 0
    assert td.integrate(td.clip(data, "u", 4)) == pytest.approx(0.5, rel=1e-4)
    assert td.integrate(data, where=td.boundary(data)) == pytest.approx(6, rel=1e-5)
    data.fields["w"] = td.project(data, "u", td.H1(data))
    assert td.statistics(data, "w").max_at == pytest.approx((1, 1, 1))
    assert td.integrate(data, "w", skip_nan=True) == pytest.approx(4, rel=1e-5)
    flat = NESTS["flat"].dataset(dtype=np.float32, noise=noise)
    assert are_on_the_outside(open_ends(td.contour(flat, "noise", 0.5)), 2)


@pytest.mark.slow
def test_particles_cross_steps_that_have_other_boxes():
    nests = SOLID, NESTS["by 4"], NESTS["by 4"]
    steps = [nest.dataset(v=lambda p: np.cross([0, 0, 1], p - 0.5), u=linear) for nest in nests]
    series = td.Series(steps, [0, 1, 2])
    end = td.pathlines(series, "v", [[0.9, 0.5, 0.3]], fields=[]).positions()[-1]
    assert end == pytest.approx([0.5 + 0.4 * np.cos(2), 0.5 + 0.4 * np.sin(2), 0.3], abs=1e-3)
    assert td.integrate(series.at(1.5), "u") == pytest.approx(4)
    assert series.at(0.25).hierarchy == steps[0].hierarchy


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"opacity": 0.5}])
def test_a_picture_shows_no_covered_cell_and_no_wall(options):
    def picture(data):
        return np.asarray(data.render(color="u", clim=(0, 2), size=(80, 60), **options), float)

    grid = td.uniform_grid((2, 2, 2))
    grid.fields["u"] = [1.0]
    data = SOLID.dataset(u=lambda p: np.ones(p.shape[:-1]))
    assert abs(picture(data) - picture(grid)).mean() < 0.2


def test_ranks_give_what_one_process_does(tmp_path):
    """Rank 1 has no box."""
    run_on_ranks(
        tmp_path,
        3,
        """
        from tests.dataset.hierarchies import linear, open_ends
        from tests.dataset.test_amr import SOLID, inside, radius

        own = [range(20), [], range(20, len(SOLID.boxes))][comm.rank]
        data, alone = SOLID.dataset(u=linear, r=radius, own=own, comm=comm), SOLID.dataset(r=radius)
        assert td.integrate(data, "r") == td.integrate(alone, "r")
        assert td.statistics(data, "r").std == pytest.approx(td.statistics(alone, "r").std)
        data.fields["w"] = td.project(data, "u", td.H1(data))
        samples = td.probe(data, inside(SOLID), fields="w").fields["w"].numpy()
        assert samples == pytest.approx(linear(inside(SOLID)), abs=1e-12)
        ball = td.contour(data, "r", 0.4, fields=[])
        assert ball.num_cells == td.contour(alone, "r", 0.4, fields=[]).num_cells
        whole = ball.merge_pieces()
        assert comm.rank or len(open_ends(whole)) == 0
        """,
    )

"""Particles with physics of their own, against what theory says of them."""

import numpy as np
import pytest
from scipy import special

import tack
import tack.dataset as td
from tack.dataset import StreamStatus as Status
from tack.math import sqrt
from tests.dataset.flows import box, series_of

GRAVITY = 0.1


@tack.func
def droplet(p, velocity, tau, heat, T):
    return velocity, (p.flow - velocity) / tau - tack.vec3(0, 0, GRAVITY), 0, T - heat


@tack.func
def diffusing(p):
    return p.flow + sqrt(2 * 0.002) * p.noise


@pytest.mark.parametrize("step_size", [None, 0.02])
def test_drag_and_settling_are_right_however_stiff(step_size):
    series = series_of(
        box(),
        [0.0, 1.0],
        U=lambda p, t: 0 * p + [0.2 + t / 4, 0, 0],
        T=lambda p, t: 0 * p[:, 0] + 3,
    )
    tau = np.array([1e-3, 0.1, 10])
    state = {"tau": tau, "heat": 1, "velocity": "U"}
    ends = td.flow_map(
        series, "U", [[0.1, 0.5, 0.9]] * 3, physics=droplet, state=state, step_size=step_size
    )
    lag, decay = tau * (1 - tau * (1 - np.exp(-1 / tau))), 1 - np.exp(-1 / tau)
    expected = np.c_[0.425 - lag / 4, 0.5 + 0 * tau, 0.9 - GRAVITY * lag]
    np.testing.assert_allclose(ends.positions(), expected, atol=1e-5)
    np.testing.assert_allclose(
        ends.fields["velocity_x"], 0.45 - tau * decay / 4, rtol=1e-4 if step_size is None else 1e-3
    )
    np.testing.assert_allclose(ends.fields["heat"], 3 - 2 / np.e, rtol=1e-5)
    np.testing.assert_array_equal(ends.fields["tau"], tau)


def test_diffusion_spreads_as_it_should_and_alike_in_pieces():
    still = series_of(box(n=21), [0.0, 0.4, 1.0], U=lambda p, t: 0 * p)
    seeds = np.full((4000, 3), 0.5)
    shifts = td.flow_map(still, "U", seeds, physics=diffusing).positions() - 0.5
    np.testing.assert_allclose(np.cov(shifts.T), 0.004 * np.eye(3), atol=3e-4)
    other = td.flow_map(still, "U", seeds, physics=diffusing, random_seed=1).positions() - 0.5
    assert abs(np.corrcoef(shifts.ravel(), other.ravel())[0, 1]) < 0.03
    found = td.flow_map(still.map(td.split, 2), "U", seeds[:300], physics=diffusing)
    np.testing.assert_allclose(found.positions() - 0.5, shifts[:300], atol=1e-12)


def test_a_wall_absorbs_its_share_of_diffusing_particles():
    still = series_of(box(n=21), [0.0, 1.0], U=lambda p, t: 0 * p)
    ends = td.flow_map(still, "U", [[0.06, 0.5, 0.5]] * 4000, physics=diffusing, step_size=5e-4)
    share = (ends.fields["status"].numpy() == Status.LEFT_MESH).mean()
    assert share == pytest.approx(special.erfc(0.06 / np.sqrt(4 * 0.002)), abs=0.025)


def test_noise_in_the_state_gives_the_variance_of_langevin_s_equation():
    def jostled(p, v, tau=0.05):
        return v, (sqrt(2e-5) * p.noise - v) / tau

    still = series_of(box(), [0.0, 0.5], U=lambda p, t: 0 * p)
    ends = td.flow_map(
        still, "U", np.full((250, 3), 0.5), physics=tack.func(jostled), state={"v": (0, 0, 0)}
    )
    assert ends.fields["v"].numpy().var() == pytest.approx(1e-5 / 0.05, rel=0.15)


def test_a_plate_that_is_thinner_than_a_step_catches_every_droplet():
    channel = td.rectilinear_grid(np.r_[0:6, 5.02 + np.arange(6)], [0.0, 1], [0.0, 1])
    channel = channel.extract_cells(np.arange(11) != 5)
    coasting = lambda p: tack.vec3(1, 0, 0)  # noqa: E731
    seeds = np.c_[np.linspace(1, 2, 50), np.full((50, 2), 0.5)]
    for step_size in None, 2:
        still = series_of(channel, [0.0, 7.0], U=lambda p, t: 0 * p)
        ends = td.flow_map(still, "U", seeds, physics=coasting, step_size=step_size)
        np.testing.assert_allclose(ends.positions()[:, 0], 5)

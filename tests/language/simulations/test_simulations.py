"""The tutorials' simulations on every backend. Each holds its own reference in NumPy."""

import numpy as np
import pytest

import tack
from examples import agents, dye, mpm, nbody


@pytest.mark.parametrize("tutorial", [agents, dye, mpm, nbody], ids=lambda module: module.__name__)
def test_a_tutorial_agrees_with_numpy(backend, tutorial):
    tutorial.check()


def test_agents_agree_for_longer_in_f64(f64_backend):
    agents.check(tack.f64, steps=25, tolerance=1e-10)


@tack.device_class
class MeasuredJelly(mpm.Jelly):
    @tack.kernel
    def momenta(self):
        linear, angular = tack.vec2(0.0), 0.0
        for p in range(len(self.x)):
            linear += self.v[p]
            angular += self.x[p].cross(self.v[p]) + (self.C[p][1, 0] - self.C[p][0, 1]) / 4
        return linear, angular


def test_a_free_block_keeps_its_momenta(backend):
    random = np.random.default_rng(1)
    x, v = random.uniform(6.4, 9.6, (45, 2)), random.normal((0.3, -0.2), 0.5, (45, 2))
    block = MeasuredJelly(x, v, (16, 16), gravity=(0.0, 0.0))
    block.advance(40)
    linear, angular = block.momenta()
    np.testing.assert_allclose(linear, v.sum(0), rtol=1e-4)
    np.testing.assert_allclose(angular, x[:, 0] @ v[:, 1] - x[:, 1] @ v[:, 0], rtol=1e-4)

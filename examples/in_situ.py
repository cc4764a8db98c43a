"""Analyse a simulation as it runs. Its working array is a field, so nothing is copied.

    python examples/in_situ.py [DEVICE]

Heat spreads from one point, and the isotherm at half the peak is a sphere of known radius.
"""

import math
import sys

import tack
import tack.dataset as td

N, RATE = tack.constant(49), tack.constant(0.125)


@tack.kernel
def diffuse(u, out):
    for k, j, i in tack.ndindex((1, N - 1), (1, N - 1), (1, N - 1)):
        around = u[k, j, i - 1] + u[k, j, i + 1] + u[k, j - 1, i] + u[k, j + 1, i]
        around += u[k - 1, j, i] + u[k + 1, j, i]
        out[k, j, i] = u[k, j, i] + RATE * (around - 6 * u[k, j, i])


def main(device="cpu"):
    with tack.device(device):
        heat, spare = tack.zeros((N, N, N)), tack.zeros((N, N, N))
        heat[N // 2, N // 2, N // 2] = 1
        grid = td.uniform_grid((N, N, N))
        grid.fields["heat"] = heat  # Once: the field is this array.

        for step in range(2, 161, 2):
            diffuse(heat, spare)
            diffuse(spare, heat)
            if step % 40 == 0:
                isotherm = td.contour(grid, "heat", td.statistics(grid, "heat").max / 2)
                radius = math.sqrt(td.integrate(isotherm) / (4 * math.pi))
                exact = math.sqrt(4 * RATE * step * math.log(2))
                print(f"step {step}: radius {radius:.2f}, and in theory {exact:.2f}")
                assert abs(radius / exact - 1) < 0.03


if __name__ == "__main__":
    main(*sys.argv[1:])

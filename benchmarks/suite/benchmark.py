"""How a benchmark is written."""

import numpy as np

# The peers' names. `solutions` binds them, so that a family can be imported without its peers.
prange = THREADS = qd = None


class Benchmark:
    """A namespace with a problem and its kernels. It has no instances.

    `problem(n)` gives the inputs and a function for the answer. The last input is the result.

    Beside each Tack kernel `f` is `f_numba`. Quadrants compiles the source of `f`, with `ndrange`
    for `ndindex`, unless its natural spelling differs and there is an `f_quadrants`. It takes a
    parameter with no annotation as a template, so that sizes and constants are compiled in.

    Attributes:
        size: The `n` that is timed.
        tiny: The `n` that is tested.
    """

    name: str
    size: int
    tiny = 13
    tolerance = 1e-9
    outliers = 0.0

    def run(kernels, *inputs):
        """The work that is timed, which is the same launches in every framework."""
        for kernel in vars(kernels).values():
            kernel(*inputs)


def uniform(*shapes):
    """A seeded array of f64 in [0, 1) for each shape."""
    random = np.random.default_rng(0)
    return [random.random(shape) for shape in shapes]

"""The math library on many more arguments than mpmath can check, against C's in a wider type.

`python -m tests.codegen.test_elementary_sweep` takes minutes, and prints the table in
docs/contracts/math.md. Names of functions after it limit the table to those.
"""

import sys

import numpy as np

from tests.codegen.test_elementary import (
    APPROXIMATE,
    MAX_ULP,
    UNARY,
    by_numpy,
    compiled,
    each_target,
    evaluate,
    random_arguments,
    stated_errors,
)

_BATCH = 1 << 16


def bit_patterns(stride):
    """Batches of every so-manyth f32."""
    for start in range(0, 1 << 32, stride * _BATCH):
        bits = np.arange(start, min(start + stride * _BATCH, 1 << 32), stride)
        yield bits.astype(np.uint32).view(np.float32)


@each_target
def test_a_stride_through_every_f32(target):
    for x in bit_patterns(32749):
        for name, found in evaluate(dict.fromkeys(UNARY, (x, x)), target).items():
            errors = stated_errors(name, x, found, by_numpy(name, x, x, np.float64))
            assert errors.max() <= MAX_ULP, name


def worst_errors(name, dtype, targets=("host", "sse")):
    wider = np.float64 if dtype is np.float32 else np.longdouble
    assert np.finfo(wider).nmant > np.finfo(dtype).nmant + 8, "long double is too short here"
    if dtype is np.float32 and name in UNARY:
        batches = ((x, x) for x in bit_patterns(101))
    else:
        batches = (random_arguments(name, dtype, 10_000, seed) for seed in range(50))
    worst = np.zeros(len(targets))
    for x, y in batches:
        true = by_numpy(name, x, y, wider)
        for k, target in enumerate(targets):
            (found,) = compiled((APPROXIMATE[name],), target, None)(x[None], y[None])
            worst[k] = max(worst[k], stated_errors(name, x, found, true).max())
    return worst


if __name__ == "__main__":
    for name in sys.argv[1:] or APPROXIMATE:
        errors = np.hstack([worst_errors(name, dtype) for dtype in (np.float32, np.float64)])
        print(f"| `{name}` |", *(f"{np.ceil(error * 10) / 10} |" for error in errors), flush=True)

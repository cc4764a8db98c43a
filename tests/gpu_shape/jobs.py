"""What is measured. Each job makes its input, and gives the call whose kernels count."""

from functools import partial

import numpy as np

import tack
from benchmarks.gpu_meshes import CASES, surface_scene
from tack import algorithms

MILLION = 2**20


def _filter(name, side=100, **shape):
    return partial(CASES[name].job, CASES[name].source(side, **shape)())


def _numbers(dtype, below=100):
    return tack.array(np.random.default_rng(0).integers(0, below, MILLION).astype(dtype))


@tack.kernel
def saxpy(a: float, x, y):
    for i in range(len(y)):
        y[i] = a * x[i] + y[i]


@tack.kernel
def strided(x, stride: int, out):
    for i in range(len(out)):
        out[i] = x[i * stride]


@tack.kernel
def gather(x, ids, out):
    for i in range(len(out)):
        out[i] = x[ids[i]]


LIBRARY = {
    "contour": partial(_filter, "hexahedra-contour"),
    "grid-contour": partial(_filter, "grid-contour"),
    "long-grid-contour": partial(_filter, "grid-contour", 102, stretch=3),
    "clip": partial(_filter, "hexahedra-clip"),
    "surface": partial(_filter, "hexahedra-surface"),
    "gradients": partial(_filter, "hexahedra-gradients"),
    "scan-i32": lambda: partial(algorithms.exclusive_scan, _numbers("i4")),
    "scan-f32": lambda: partial(algorithms.exclusive_scan, _numbers("f4")),
    "sort": lambda: partial(algorithms.sort_by_key, _numbers("i4", 2**31), _numbers("i4")),
    "frame": lambda: partial(surface_scene(100)().render, size=(1024, 1024)),
}
JOBS = {
    **LIBRARY,
    "saxpy": lambda: partial(saxpy, 2.0, _numbers("f4"), _numbers("f4")),
    "coalesced": lambda: partial(strided, _numbers("f4"), 1, tack.zeros(8192, tack.f32)),
    "strided": lambda: partial(strided, _numbers("f4"), 8, tack.zeros(8192, tack.f32)),
    "gather": lambda: partial(
        gather, _numbers("f4"), _numbers("i4", MILLION), tack.zeros(8192, tack.f32)
    ),
}

"""A plugin that gives each test its backends, and lets `--backends` choose among them.

A test that takes no backend as a fixture belongs to the CPU, or to the one that its marker names.
"""

import os
import re
import tempfile
from pathlib import Path

import pytest

import tack
from tack.runtime import settings

BACKENDS = ("cpu", "opencl", "cuda", "hip", "level_zero", "metal")

_LIBRARIES = ("algorithms", "arrays", "dataset", "io", "pieces", "rendering")
_ON_MESHES = {"dataset", "pieces", "interop", "io", "cli"}
_SHARING = {*_ON_MESHES, "algorithms", "examples", "live", "rendering", "test_docs.py"}
_FIXTURES = ("backend", "cpu_backend", "gpu_backend")

_HAS_OWN_CACHE = "TACK_CACHE" in os.environ
"""Whoever runs the suite has chosen whether and where kernels are cached."""

_RUN_EVERYTHING = ("opencl", "cuda", "metal")
"""Metal's limits, no f64 and only 32-bit atomics, keep the libraries portable."""

_ELSE_SPARED = (*_LIBRARIES, "lang", "test_random.py")
"""The other backends' compilers are slow, and these add no new kind of code for them."""

_MESH_SAMPLE = ("test_contour", "test_model", "test_topology")
"""The other dataset tests compile kernels for every shape, so they spare forced lanes and CUDA."""

_ON_RDNA = ("test_programs", "test_sums")
"""The HIP stand-in's second device differs from its first only in the size of a subgroup."""


def pytest_addoption(parser):
    parser.addoption(
        "--backends",
        default=",".join(BACKENDS),
        help="the backends whose tests run. One that is named alone runs the whole suite.",
    )
    parser.addoption("--slow", action="store_true", help="run the slow tests too")
    parser.addoption("--ids", choices=("i32", "i64"), default="i32", help="meshes' narrowest ids")


@pytest.fixture(autouse=True)
def _id_width(request, monkeypatch):
    """Wide ids let small meshes run the code that very large ones do."""
    if request.config.getoption("ids") == "i64":
        monkeypatch.setattr("tack.algorithms.ids.narrowest", tack.i64)


def pytest_configure(config):
    """The workers of one run, and the processes that its tests start, compile each kernel once."""
    if "TACK_TEST_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="kernels-")
        config.add_cleanup(folder.cleanup)
        os.environ["TACK_TEST_CACHE"] = folder.name


@pytest.hookimpl(tryfirst=True)
def pytest_collection():
    """By now the workers have started, with the environment as it was given."""
    os.environ.setdefault("TACK_CACHE", "off")


@pytest.fixture(autouse=True)
def _share_kernels(request, monkeypatch):
    """The compiler's and the runtime's own tests keep the cache off."""
    if not _HAS_OWN_CACHE and _SHARING.intersection(
        request.path.relative_to(request.config.rootpath).parts
    ):
        monkeypatch.setenv("TACK_CACHE", "write")
        monkeypatch.setenv("TACK_CACHE_DIR", os.environ["TACK_TEST_CACHE"])


@pytest.fixture(autouse=True)
def _tier(request, monkeypatch):
    if _is_spared_optimizer(request.node):
        monkeypatch.setattr(settings, "mode", settings.mode._replace(tier="quick"))


def _is_spared_optimizer(item):
    """Tests of meshes compile thousands of kernels, so on a GPU most are slow even without it.

    `test_tiers.py` runs every filter's optimized code.
    """
    is_on_meshes = _ON_MESHES.intersection(item.path.parts[-3:-1])
    return is_on_meshes and _backend_of(item) != "cpu" and item.path.stem not in _MESH_SAMPLE


def chosen_backends(config):
    names = config.getoption("backends").split(",")
    if unknown := set(names) - set(BACKENDS):
        raise pytest.UsageError(f"{min(unknown)!r} is not a backend: use {', '.join(BACKENDS)}")
    return names


def pytest_generate_tests(metafunc):
    """The compiler's tests force both lane counts, and the libraries' run as users run them."""
    if set(_FIXTURES).isdisjoint(metafunc.fixturenames):
        return
    folder = metafunc.definition.path.relative_to(Path(__file__).parent).parts[0]
    cpus = ["cpu-auto" if folder in _LIBRARIES else "cpu-scalar", "cpu-lanes"]
    cpus += ["cpu-quick"] * (folder == "conformance")
    is_spared = folder in _ELSE_SPARED and len(chosen_backends(metafunc.config)) > 1
    gpus = [*(_RUN_EVERYTHING if is_spared else BACKENDS[1:])]
    if (
        is_spared
        and folder in ("dataset", "pieces")
        and metafunc.definition.path.stem not in _MESH_SAMPLE
    ):
        cpus, gpus = ["cpu-auto"], ["opencl", "metal"]
    gpus += ["hip:1"] * (metafunc.definition.path.stem in _ON_RDNA and folder == "conformance")
    marker = metafunc.definition.get_closest_marker("backends")
    for fixture, names in zip(_FIXTURES, ([*cpus, *gpus], cpus, gpus), strict=True):
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, marker.args if marker else names, indirect=True)


def _backend_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    marker = item.get_closest_marker("backends")
    names = [parameters[fixture] for fixture in _FIXTURES if fixture in parameters]
    return re.split("[-:]", (names or (marker.args if marker else ["cpu"]))[0])[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    chosen = chosen_backends(config)
    with_slow = config.getoption("slow") or "slow" in config.getoption("markexpr")

    for item in filter(_is_spared_optimizer, items):
        item.add_marker(pytest.mark.slow)

    def is_chosen(item):
        return _backend_of(item) in chosen and (with_slow or not item.get_closest_marker("slow"))

    config.hook.pytest_deselected(items=[item for item in items if not is_chosen(item)])
    items[:] = filter(is_chosen, items)
    for item in items:
        # A file's tests compile the same kernels, so they go to one process.
        item.add_marker(pytest.mark.xdist_group(f"{item.path.stem}-{_backend_of(item)}"))


def pytest_terminal_summary(terminalreporter, config):
    if not (config.getoption("slow") or config.getoption("markexpr")):
        terminalreporter.line("The slow tests were left out. `--slow` adds them.")
    if others := [name for name in BACKENDS if name not in chosen_backends(config)]:
        terminalreporter.line(
            f"Not tested: {', '.join(others)}. `make test-all` has every backend."
        )

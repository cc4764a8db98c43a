"""The wheel, on the oldest Python and with the lowest version of every library that it declares."""

import itertools

import pytest
from packaging.version import Version

from tests import tools
from tests.packaging.environments import Environment
from tests.packaging.project import EXTRAS, PROJECT, PYTHONS, floors, pins

TOGETHER = {name: extra for name, extra in EXTRAS.items() if name != "cuda12"}
FLOORS = floors(itertools.chain(PROJECT["dependencies"], *TOGETHER.values()))


@pytest.fixture(scope="module")
def lowest(folder, archives):
    environment = Environment(folder, PYTHONS[0])
    helpers = ["pytest", "pytest-xdist", "mpich", "nvidia-cuda-runtime"]
    wheel = f"{archives.wheel}[{','.join(TOGETHER)}]"
    environment.install(wheel, *helpers, versions=pins() | FLOORS)
    (environment.prefix / "conda").symlink_to(tools.CONDA)
    return environment


def test_each_library_is_at_its_floor(lowest):
    installed = lowest.versions()
    for name, floor in FLOORS.items():
        assert Version(installed[name.lower()]) == Version(floor), name


def test_the_demo_draws_its_picture(lowest):
    assert lowest.check_demo().stderr == ""


def test_what_calls_the_libraries(lowest, clone):
    lowest.check_suite(
        clone,
        *("--backends=cpu", "-k", "not lanes and not every_sample"),
        *("tests/arrays/test_creation.py", "tests/arrays/test_sharing.py"),
        "tests/cli/test_commands.py",
        "tests/interop",
        *("tests/io/test_read.py", "tests/io/test_write.py"),
        "tests/io/test_scans.py",
        "tests/live/test_server.py::test_bad_and_large_messages_do_no_harm",
        "tests/pieces/test_ranks.py::test_an_error_on_one_rank_is_raised_on_all",
        *("tests/rendering/test_annotations.py", "tests/rendering/test_colors.py"),
        "tests/rendering/test_video.py",
    )


def test_the_gpu_bindings(lowest, clone):
    lowest.check_suite(
        clone,
        *("--backends=opencl,cuda,hip", "-m", "quick"),
        *("tests/arrays", "tests/runtime/backends", "tests/workgroups"),
    )


def test_cuda_12(tmp_path, archives, clone):
    environment = Environment(tmp_path, PYTHONS[0])
    helpers = ["pytest", "pytest-xdist", "cuda-pathfinder", "nvidia-cuda-runtime"]
    versions = pins() | floors(EXTRAS["cuda12"])
    environment.install(f"{archives.wheel}[cuda12]", *helpers, versions=versions)
    environment.check_suite(
        clone, "--backends=cuda", *(f"tests/runtime/backends/test_{x}.py" for x in ("cuda", "gpu"))
    )

"""The sdist, on the newest Python and with the newest libraries."""

import pytest

from tests.packaging.environments import Environment
from tests.packaging.project import PYTHONS, pins


@pytest.fixture(scope="module")
def newest(folder, archives):
    environment = Environment(folder, PYTHONS[-1])
    tools = ["mpmath", "pytest", "pytest-xdist", "scipy"]
    environment.install(f"{archives.sdist}[vis,video,view]", *tools, versions=pins())
    return environment


def test_the_demo_draws_its_picture(newest):
    assert newest.check_demo().stderr == ""


def test_what_reads_python_s_syntax_and_calls_its_c_api(newest, clone):
    runtime = "test_cache", "test_calls", "test_pool", "test_python_threads", "test_sources"
    newest.check_suite(
        clone,
        *("--backends=cpu", "-k", "not lanes and not simulations"),
        "tests/language",
        *(f"tests/runtime/{name}.py" for name in runtime),
        "tests/test_public_names.py",
    )


def test_a_sample_of_the_libraries(newest, clone):
    newest.check_suite(
        clone,
        *("--backends=cpu", "-m", "quick"),
        *(f"tests/{name}" for name in ("algorithms", "arrays", "dataset", "rendering")),
        *("tests/io/test_read.py", "tests/cli/test_commands.py"),
    )

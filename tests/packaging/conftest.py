"""These tests download and install, so only `make test-packaging` runs them."""

import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.packaging import project
from tests.packaging.environments import constraints, run


@pytest.fixture(scope="module")
def folder():
    """Unlike pytest's own it is not kept, since an environment takes a gigabyte."""
    with tempfile.TemporaryDirectory(prefix="tack-packaging-") as name:
        yield Path(name).resolve()


@pytest.fixture(scope="session")
def archives(tmp_path_factory):
    """The sdist, and the wheel that is made from it, by the oldest builder that is declared."""
    out = tmp_path_factory.mktemp("archives")
    builder = project.floors(project.PYPROJECT["build-system"]["requires"])
    held = constraints(out / "builder.txt", builder)
    run(sys.executable, "-m", "build", "--outdir", out, cwd=project.ROOT, PIP_CONSTRAINT=held)
    (sdist,), (wheel,) = out.glob("*.tar.gz"), out.glob("*.whl")
    return SimpleNamespace(sdist=sdist, wheel=wheel)


@pytest.fixture(scope="module")
def clone(folder):
    """The working tree as a new repository, whatever the checkout's branch and history are."""
    clone = folder / "clone"
    for name in project.files():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(project.ROOT / name, clone / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in ["init"], ["add", "."], ["commit", "--no-verify", "--message", "Everything"]:
        run(*git, *command, cwd=clone)
    return clone

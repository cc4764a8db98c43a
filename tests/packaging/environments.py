"""Virtual environments that know nothing of the checkout, and what is asked of each."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image

from tests.packaging.project import NOT_OURS

_NOT_INHERITED = (
    "PYTHON",
    "PYTEST_",
    "VIRTUAL_ENV",
    "TACK_CACHE",
    "TACK_TEST_CACHE",
    "TACK_VERIFY_IR",
)


def run(*command, cwd, status=0, **variables):
    """Run a program with none of this run's Python or Tack settings, and check its exit status."""
    inherited = {name: x for name, x in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    process = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        encoding="utf-8",
        timeout=1200,
    )
    assert process.returncode == status, process.stdout + process.stderr
    return process


def constraints(path, versions):
    """Write a file that holds pip to these versions."""
    path.write_text("".join(f"{name}=={x}\n" for name, x in versions.items()), "utf-8")
    return path


class Environment:
    """A new environment in a folder. Its commands run in `work`, which starts empty."""

    def __init__(self, folder, python):
        self.prefix, self.work = folder / "venv", folder / "work"
        self._folder, self._programs = folder, self.prefix / "bin"
        self.work.mkdir()
        run(self._interpreter(python), "-m", "venv", self.prefix, cwd=folder)
        assert self.run("python", "--version").stdout.startswith(f"Python {python}.")

    def _interpreter(self, version):
        if sys.version.startswith(f"{version}."):
            return sys.executable
        prefix = self._folder / "python"
        options = ["--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge"]
        run("micromamba", "create", *options, f"python={version}", cwd=self.work)
        return prefix / "bin" / "python"

    def run(self, program, *arguments, cwd=None, **options):
        """Run one of the environment's own programs, as if it had been activated."""
        return run(
            shutil.which(program, path=self._programs),
            *arguments,
            cwd=cwd or self.work,
            PATH=os.pathsep.join([str(self._programs), os.environ["PATH"]]),
            TACK_CACHE_DIR=self._folder / "kernels",
            **options,
        )

    def install(self, *requirements, versions=None):
        held = constraints(self._folder / "versions.txt", versions or {})
        self.run("pip", "install", "--no-compile", "--constraint", held, *requirements)

    def versions(self):
        """What is installed, by name."""
        listing = json.loads(self.run("pip", "list", "--format=json").stdout)
        return {each["name"].lower().replace("_", "-"): each["version"] for each in listing}

    def check_demo(self):
        """`tack demo` must draw a shaded ball in the middle of a white picture."""
        assert NOT_OURS.isdisjoint(self.versions())
        process = self.run("tack", "demo")
        assert process.stdout.startswith(f"Wrote {self.work / 'tack-demo.png'}: ")
        with PIL.Image.open(self.work / "tack-demo.png") as picture:
            pixels = np.asarray(picture.convert("RGB"))
        assert pixels.shape == (768, 1024, 3) and (pixels[[0, -1], 0] == 255).all()
        middle = pixels[284:484, 362:562].reshape(-1, 3)
        assert (middle != 255).any(axis=1).mean() > 0.8
        assert len(np.unique(middle, axis=0)) > 1000
        return process

    def check_suite(self, clone, *arguments):
        """Run some of a clone's tests on the installed package. None may lack a library."""
        where = self.run("python", "-c", "import tack; print(tack.__file__)", cwd=clone).stdout
        assert where.startswith(str(self.prefix))
        options = ["--quiet", "--tb=short", "-p", "no:cacheprovider"]
        options += ["--basetemp", self._folder / "tests"]
        process = self.run(
            "pytest",
            *options,
            *arguments,
            cwd=clone,
            TACK_REQUIRE_TOOLS=1,
            TACK_TEST_CACHE=self._folder / "kernels",
        )
        print(process.stdout.splitlines()[-1])

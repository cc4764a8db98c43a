"""What the project declares of itself, read from its own files so that nothing is typed twice."""

import re
import subprocess
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
EXTRAS = PROJECT["optional-dependencies"]

PYTHONS = re.findall(r"Python :: (3\.\d+)", "\n".join(PROJECT["classifiers"]))
"""From the oldest that it supports to the newest."""

NOT_OURS = {"tack", "tack-core", "tack-vis"}
"""Names on PyPI that belong to other projects."""


def files():
    """The files that git has or would add, as they are in the working tree."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, encoding="utf-8").split("\0")
    return {name for name in names if (ROOT / name).is_file()}


def pins():
    """The versions of the development tools, by name."""
    text = (ROOT / "constraints.txt").read_text("utf-8")
    return dict(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))


def floors(requirements):
    """The lowest version that each admits, by name. Those for other systems are left out."""
    return {
        requirement.name: next(x.version for x in requirement.specifier if x.operator == ">=")
        for requirement in map(Requirement, requirements)
        if requirement.marker is None or requirement.marker.evaluate()
    }

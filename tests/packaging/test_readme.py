"""The README's own command, in a clone."""

import re
import shlex

from tests.packaging.environments import Environment
from tests.packaging.project import PYTHONS


def test_the_readme_s_install_command_gives_pictures_and_files(folder, clone):
    command = re.search(r'pip install "\.\[\w+\]"', (clone / "README.md").read_text("utf-8"))
    environment = Environment(folder, PYTHONS[0])
    environment.run(*shlex.split(command[0]), cwd=clone)
    clone.rename(folder / "moved")  # What was installed must not need it.
    assert environment.check_demo().stderr == ""

    script = "import tack; tack.io.write('wavelet.vti', tack.dataset.wavelet(10))"
    environment.run("python", "-c", script)
    assert f"Points  {21**3:,}" in environment.run("tack", "info", "wavelet.vti").stdout

"""Validate a GPU backend on hardware, with no network, and keep a record of it.

    python tools/validate_gpu.py [--arch cuda] [--record gpu-record.md] [PART ...]

It unpacks what `make gpu-bundle` gathered, and runs the parts, most informative first. Each ends
within 8 minutes. A later call adds its parts to the same record. The exit status is 1 if any fails.
"""

import argparse
import contextlib
import datetime
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
BUNDLE = ROOT / ".gpu-bundle"
SECONDS_FOR_A_PART = 470

PYTEST = "-m pytest --slow --backends {arch} -n {jobs} --dist worksteal -q --tb=short --durations=5"


class Part(NamedTuple):
    """Arguments for Python, and those that are added in a rehearsal to make the part a sample."""

    command: str
    sample: str


PARTS = {
    "kernels": Part("examples/validate_all.py --arch {arch}", "--small"),
    "conformance": Part(f"{PYTEST} tests/conformance", "-k test_sums"),
    "algorithms": Part(f"{PYTEST} tests/hardware/test_waiting_groups.py", "-k 2097151-u1"),
    "meshes": Part(f"{PYTEST} tests/hardware/test_against_cpu.py", "-k grid-magnitude"),
    "sharing": Part(f"{PYTEST} tests/hardware/test_frameworks.py", ""),
    "benchmarks": Part("-m benchmarks.gpu --device {arch}", "--small --rounds 1 saxpy"),
    "mesh-benchmarks": Part(
        "-m benchmarks.gpu_meshes --device {arch} --kernels", "--small grid-contour"
    ),
    "suite": Part(f"{PYTEST} --ignore tests/conformance", "-k test_every_case_passes"),
}

DESCRIBE = """
import importlib.metadata, platform, re, sys
import tack
from tack.runtime.dispatch import get_backend
from tests import standins

tack.set_default_device(sys.argv[1])
backend = get_backend()
is_real = backend.name not in standins.NAMES or not standins.of(backend.name).is_installed
is_real = is_real and not backend.runs_on_host
relevant = "numpy|llvmlite|torch$|cupy|cuda-bindings|nvidia-cuda-nvrtc|pyopencl|rocm|pyobjc-core"
packages = {f"{each.name} {each.version}" for each in importlib.metadata.distributions()
            if re.match(relevant, each.name)}
print("hardware" if is_real else "stand-in")
print(f"- Device: {backend.description}")
print(f"- System: {platform.platform()}, Python {platform.python_version()}")
print(f"- Packages: {', '.join(sorted(packages))}")
"""


def environment(arch: str, work: Path) -> dict[str, str]:
    """Variables under which Python finds the tree and the bundle, and a missing device fails."""
    archive = BUNDLE / "wheels-{}.{}.tar.xz".format(*sys.version_info)
    if not archive.exists():
        sys.exit(f"error: {archive} is missing: run `make gpu-bundle` with this Python's version")
    shutil.unpack_archive(archive, work / "wheels")
    paths = [ROOT / "src", ROOT, work / "wheels", *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "PYTHONUNBUFFERED": "1",
        "TACK_REQUIRE_BACKENDS": arch,
        "TACK_CACHE_DIR": str(work / "kernels"),
        "TACK_TEST_CACHE": str(work / "kernels"),
        # The machine's own plugins of pytest are no part of the suite.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "xdist.plugin",
    }


def run(arguments: list[str], variables: dict[str, str]) -> tuple[bool, str]:
    """Whether Python succeeded in time, and what it printed."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=SECONDS_FOR_A_PART)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"{process.communicate()[0]}\nStopped after {SECONDS_FOR_A_PART} s."
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == 0, output.strip()


def heading(arch: str, variables: dict[str, str], *, rehearses: bool) -> str:
    has_started, output = run(["-c", DESCRIBE, arch], variables)
    if not has_started:
        sys.exit(f"error: {output.splitlines()[-1]}")
    kind, *facts = output.splitlines()
    if kind != "hardware" and not rehearses:
        sys.exit(f"error: this {arch} device is no GPU, but runs on the CPU: use --rehearse")
    title = "Rehearsal, which says nothing of any GPU," if rehearses else "Validation on hardware"
    commit = (BUNDLE / "commit").read_text("utf-8").strip()
    lines = [f"# {title} of {arch}", "", f"- Commit: {commit}", f"- Date: {datetime.date.today()}"]
    return "\n".join([*lines, *facts])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--arch", default="cuda")
    parser.add_argument("--record", type=Path, default=Path("gpu-record.md"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--rehearse", action="store_true", help="run samples, on any device")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}: see --help")

    failures = 0
    with (
        tempfile.TemporaryDirectory() as work,
        options.record.open("a", encoding="utf-8") as record,
    ):

        def note(text: str) -> None:
            for file in sys.stdout, record:
                print(f"{text}\n", file=file, flush=True)

        variables = environment(options.arch, Path(work))
        note(heading(options.arch, variables, rehearses=options.rehearse))
        for name in options.parts or PARTS:
            command, sample = PARTS[name]
            command = command.format(arch=options.arch, jobs=options.jobs)
            start = time.monotonic()
            passed, output = run(f"{command} {sample * options.rehearse}".split(), variables)
            verdict = f"{'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s"
            note(f"## {name}: {verdict}\n\n```text\n{output}\n```")
            failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

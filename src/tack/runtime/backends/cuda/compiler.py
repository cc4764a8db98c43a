"""From CUDA C to a cubin or to PTX, by NVRTC. No driver is needed."""

from __future__ import annotations

import functools

from tack.codegen.c.cuda import CUDA
from tack.lang.errors import UnsupportedError
from tack.runtime.backends.cuda import api
from tack.runtime.backends.gpu.compiler import GpuCompiler, Limits
from tack.runtime.backends.gpu.rtc import Rtc

OPTIONS = (
    "--fmad=false",
    "--prec-div=true",
    "--prec-sqrt=true",
    "--ftz=false",
    "--disable-warnings",
)

_FIRST_WITH_A_CACHE = (12, 9)
"""Tack has a cache of its own, and NVRTC's would start the driver."""

_LAST_OF_CUDA_12 = (12, 9)

_OLDEST_ARCHITECTURE = 70
"""The first whose threads are scheduled independently, so that none can starve another."""


class CudaCompiler(GpuCompiler):
    """With no `version`, it is for listings alone, and loads NVRTC only if they need it."""

    def __init__(self, limits: Limits, architecture: int, version: tuple[int, int] | None) -> None:
        self.architecture = architecture
        super().__init__(CUDA, limits, f"NVRTC {version} sm_{architecture}", fma=True)

    def build(self, source: str, name: str) -> bytes:
        """A cubin, since a driver refuses PTX from an NVRTC that is newer than itself."""
        return self._run(source, name, "sm", "CUBIN")

    def disassemble(self, source: str, name: str, mode: str) -> str:
        check_architecture(self.architecture, "the target")
        return self._run(source, name, "compute", "PTX").rstrip(b"\0").decode()

    def _run(self, source: str, name: str, kind: str, product: str) -> bytes:
        options = [f"--gpu-architecture={kind}_{self.architecture}", *OPTIONS]
        if nvrtc_version() >= _FIRST_WITH_A_CACHE:
            options.append("--no-cache")
        failure = f"{self.limits.label} cannot compile {name}"
        return _nvrtc().compile(source, options, product, failure)


def nvrtc_version() -> tuple[int, int]:
    major, minor = _nvrtc().call("Version")
    return major, minor


def check_architecture(architecture: int, subject: str) -> None:
    known, (major, minor) = _nvrtc().call("GetSupportedArchs"), nvrtc_version()
    if architecture < _OLDEST_ARCHITECTURE:
        raise UnsupportedError(
            f"{subject} is sm_{architecture}, which is too old: Tack needs "
            f"sm_{_OLDEST_ARCHITECTURE} or later. The device 'opencl' can run older GPUs"
        )
    if architecture < min(known):
        raise UnsupportedError(
            f"{subject} is sm_{architecture}, which is too old for NVRTC {major}.{minor}: "
            "install Tack's `cuda12` extra in place of `cuda`"
        )
    if architecture not in known:
        package = "nvidia-cuda-nvrtc-cu12" if major == 12 else "nvidia-cuda-nvrtc"
        remedy = (
            "install Tack's `cuda` extra in place of `cuda12`"
            if (major, minor) == _LAST_OF_CUDA_12
            else f"pip install --upgrade {package}"
        )
        raise UnsupportedError(
            f"{subject} is sm_{architecture}, which NVRTC {major}.{minor} does not know: {remedy}"
        )


@functools.cache
def _nvrtc() -> Rtc:
    nvrtc = api.bindings("nvrtc")
    try:
        nvrtc.nvrtcVersion()
    except RuntimeError as error:  # The bindings raise when there is no library to call.
        extra = "cuda12" if api.bindings("driver").CUDA_VERSION < 13000 else "cuda"
        raise RuntimeError(
            f"NVRTC is not installed: it comes with Tack's `{extra}` extra "
            f'(in the source folder, pip install ".[{extra}]")'
        ) from error
    return Rtc(nvrtc, "nvrtc")

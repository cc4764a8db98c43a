"""NVIDIA's GPUs, through cuda-bindings and NVRTC. It needs a driver and no toolkit.

| Module | Its job |
|---|---|
| `api` | Starting the driver, and turning its statuses into errors |
| `driver` | One device's memory, queue and modules |
| `compiler` | From CUDA C to a cubin or PTX |
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tack.runtime.backends.base import Compiler
from tack.runtime.backends.cuda import api
from tack.runtime.backends.cuda.compiler import CudaCompiler, check_architecture, nvrtc_version
from tack.runtime.backends.cuda.driver import CudaDriver
from tack.runtime.backends.gpu.backend import GpuBackend
from tack.runtime.backends.gpu.compiler import Limits

if TYPE_CHECKING:
    from tack.runtime.devices import Device

_USUAL_ARCHITECTURE = "sm_80"


class CudaBackend(GpuBackend):
    name = "cuda"
    guarantees_progress = True

    def __init__(self, device: Device) -> None:
        gpu = api.describe(device.index)
        self.description = f"{gpu.name} (sm_{gpu.architecture}, {gpu.nbytes / 2**30:,.1f} GiB)"
        check_architecture(gpu.architecture, f"the device {device}, {gpu.name},")
        compiler = CudaCompiler(_limits_of(gpu, device), gpu.architecture, nvrtc_version())
        super().__init__(device, CudaDriver(gpu, device), compiler)

    @classmethod
    def start_driver(cls) -> int:
        count, driver, nvrtc = api.device_count(), api.version(), nvrtc_version()
        # A cubin loads on any driver of its compiler's major version, and on later ones.
        if driver[0] < nvrtc[0]:
            other = ", or Tack's `cuda12` extra in place of `cuda`" if driver[0] == 12 else ""
            raise RuntimeError(
                f"the NVIDIA driver is for CUDA {driver[0]}.{driver[1]}, and cannot load code from "
                f"NVRTC {nvrtc[0]}.{nvrtc[1]}: install a driver for CUDA {nvrtc[0]} or later{other}"
            )
        return count

    @classmethod
    def compiler_for(cls, architecture: str) -> Compiler:
        match = re.fullmatch(r"sm_([0-9]{2,3})", architecture or _USUAL_ARCHITECTURE)
        if not match:
            raise ValueError(f"{architecture!r} is not a CUDA architecture, such as 'sm_90'")
        return CudaCompiler(Limits("CUDA"), int(match[1]), None)


def _limits_of(gpu: api.Gpu, device: Device) -> Limits:
    """The driver reserves local memory for all resident threads, however few a launch has."""
    limits = Limits(f"the device {device}")
    share = gpu.nbytes // 2 // gpu.resident_threads // 1024 * 1024
    return limits._replace(
        scratch_bytes=min(share, limits.scratch_bytes),
        scratch_cause=(
            f"CUDA reserves scratch for all {gpu.resident_threads:,} threads that the GPU holds, "
            f"and more would take over half of its {gpu.nbytes / 2**30:,.1f} GiB"
        ),
    )

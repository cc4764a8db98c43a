"""Working in an application's own Level Zero context, so that Tack can use its memory."""

from __future__ import annotations

from tack import Device
from tack.arrays.inputs import integer
from tack.runtime import devices
from tack.runtime.backends.level_zero import LevelZeroBackend, discovery

__all__ = ["adopt_context"]


def adopt_context(context: int, device: int) -> Device:
    """Start a GPU in an application's existing context, before Tack has used that GPU.

    The context stays the application's, which must keep it while Tack has arrays or kernels there.

    Args:
        context: A `ze_context_handle_t`, as an integer.
        device: The `ze_device_handle_t` of a whole GPU that the context can use.

    Returns:
        That GPU, as Tack names it.

    Raises:
        ValueError: A handle is not one.
        RuntimeError: Tack already uses the GPU in another context.
    """
    context, device = integer(context, "context"), integer(device, "device")
    if not 0 < context < 2**64:
        raise ValueError(f"context is {context}, which is not a handle")
    devices.survey("level_zero")
    handles = [gpu.handle for gpu in discovery.gpus()]
    if device not in handles:
        raise ValueError(f"device is {device:#x}, which is not the handle of a Level Zero GPU")
    named = Device("level_zero", handles.index(device))
    backend = devices.start_as(named, lambda: LevelZeroBackend(named, context))
    if not isinstance(backend, LevelZeroBackend) or backend.driver.context != context:
        raise RuntimeError(f"{named} is already in another context: adopt this one before using it")
    return named

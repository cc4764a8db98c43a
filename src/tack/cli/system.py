"""`tack devices` and `tack cache`: what this computer has."""

from __future__ import annotations

import click

from tack import Device
from tack.runtime import cache as kernel_cache
from tack.runtime.backends.base import Backend
from tack.runtime.devices import DEVICE_TYPES, backend_of, survey


@click.command()
def devices() -> None:
    """List each backend's devices and what they can do, or why it has none."""
    for type in DEVICE_TYPES:
        try:
            count = survey(type)
        except RuntimeError as error:
            _show(type, f"unavailable: {error}")
            continue
        for device in (Device(type, index) for index in range(count)):
            try:
                backend = backend_of(device)
            except RuntimeError as error:
                _show(device, f"unavailable: {error}")
                continue
            _show(device, backend.description)
            _show("", _capabilities(backend))


def _show(name: object, text: str) -> None:
    click.echo(f"{name!s:<13}{text}")


def _capabilities(backend: Backend) -> str:
    features = {
        "f64": backend.supports_f64,
        "workgroups": backend.supports_workgroups,
        "device reductions": backend.supports_device_reductions,
    }
    listed = (f"{name}: {'yes' if has else 'no'}" for name, has in features.items())
    return f"{', '.join(listed)}, atomics: {' '.join(map(str, backend.supported_atomic_dtypes))}"


@click.group()
def cache() -> None:
    """Show or empty the cache of compiled kernels."""


@cache.command()
def info() -> None:
    """Show where the cache is and how much it holds."""
    mode = kernel_cache.mode() if kernel_cache.is_trusted() else "off (others can write there)"
    usage, limit = kernel_cache.usage(), kernel_cache.limit()
    click.echo(f"Folder:   {click.format_filename(kernel_cache.folder())}")
    click.echo(f"Mode:     {mode}")
    click.echo(f"Entries:  {usage.entries:,}")
    click.echo(f"Size:     {usage.bytes / 2**20:,.1f} MiB of {limit / 2**20:,.1f} MiB")


@cache.command()
def clear() -> None:
    """Remove every compiled kernel. They are compiled again when needed."""
    folder, before = click.format_filename(kernel_cache.folder()), kernel_cache.usage().entries
    if kernel_cache.mode() == "read":
        raise click.ClickException(
            f"TACK_CACHE is 'read', so the cache in {folder} is never changed: "
            "unset TACK_CACHE to clear it"
        )
    kernel_cache.clear()
    if left := kernel_cache.usage().entries:
        raise click.ClickException(f"cannot remove {left:,} of the entries in {folder}")
    click.echo(f"Removed {before:,} {'entry' if before == 1 else 'entries'} from {folder}")

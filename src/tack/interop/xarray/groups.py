"""The groups of a file or a tree, decoded, and their steps."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from tack.dataset.model.members import unknown
from tack.extras import require
from tack.interop.xarray.coordinates import Axes, attribute
from tack.interop.xarray.grids import Options
from tack.interop.xarray.times import Clock, clock_of
from tack.interop.xarray.variables import Block, blocks_of

_PACKING = {"_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"}


class Groups:
    """Some xarray datasets by their paths, such as "/" and "/ocean".

    Attributes:
        clock: The first group's that has steps. In another group, other times are no steps.
    """

    def __init__(self, datasets: Mapping[str, Any]) -> None:
        decoded = {path: _decoded(each) for path, each in datasets.items()}
        inherited = {path: _with_inherited(path, decoded) for path in decoded}
        having = {path: each for path, each in inherited.items() if _has_arrays(decoded[path])}
        self._datasets = having or dict([*inherited.items()][:1])
        self._clocks = {path: clock_of(each) for path, each in self._datasets.items()}
        clocks = [clock for clock in self._clocks.values() if clock]
        self.clock: Clock | None = min(clocks, key=lambda clock: clock.dim is None, default=None)

    def check(self, axes: Axes) -> None:
        known = {
            name: 0 for each in self._datasets.values() for name in (*each.variables, *each.dims)
        }
        for name in (name for name in axes if name is not None and name not in known):
            raise unknown("coordinate", name, known)
        if self.clock and not {self.clock.name, self.clock.dim}.isdisjoint(filter(None, axes)):
            # Time along an axis, as in a Hovmöller diagram.
            for path, clock in self._clocks.items():
                if clock and clock.dim:
                    times = clock.dim, clock.times, {"units": clock.units}
                    self._datasets[path] = self._datasets[path].assign_coords({clock.name: times})
            self.clock, self._clocks = None, dict.fromkeys(self._clocks)

    def blocks(
        self, step: int, options: Options, wants: Callable[[str], bool] | None
    ) -> list[Block]:
        """The blocks that have a wanted field. If none has, all."""
        found = []
        for path, source in self._datasets.items():
            clock = self._clocks[path]
            if clock and self.clock and _agree(clock, self.clock):
                source = source.isel({clock.dim: step} if clock.dim else {})
                time = source.variables.get(clock.name)
                bounds = attribute(time, "bounds") if time is not None else None
                source = source.drop_vars([clock.name, bounds], errors="ignore")
            blocks = blocks_of(source, options, wants)
            for block in blocks:
                names = path.strip("/"), block.name * (len(blocks) > 1 or path == "/")
                block.name = "/".join(filter(None, names))
                if "time" in block.metadata:
                    block.metadata["time_"] = block.metadata.pop("time")
            found += blocks
        return [block for block in found if block.members] or found


def _agree(one: Clock, other: Clock) -> bool:
    return one.units == other.units and np.array_equal(one.times, other.times, equal_nan=True)


def _has_arrays(source: Any) -> bool:
    return any(each.ndim for each in source.data_vars.values())


def _decoded(source: Any) -> Any:
    """With text for all names, and with packed values and fill values decoded if they are not."""
    names = (name for name in (*source.variables, *source.dims) if not isinstance(name, str))
    source = source.rename({name: str(name) for name in names})
    if all(_PACKING.isdisjoint(each.attrs) for each in source.variables.values()):
        return source
    xarray = require("xarray", "xarray")
    return xarray.decode_cf(source, decode_times=False, decode_timedelta=False)


def _with_inherited(path: str, datasets: Mapping[str, Any]) -> Any:
    """A group with the attributes of those above it, and their coordinates that fit it."""
    source = datasets[path]
    for parent in (datasets[str(x)] for x in PurePosixPath(path).parents if str(x) in datasets):
        sizes = source.sizes.items()
        names = [n for n, each in parent.coords.items() if each.sizes.items() <= sizes]
        names += [str(parent[name].attrs.get("bounds")) for name in names]
        lacking = [n for n in names if n in parent.variables and n not in source.variables]
        source = source.assign_coords({name: parent.variables[name] for name in lacking})
        source = source.assign_attrs(parent.attrs | source.attrs)
    return source

"""`tack.profile`: where the time goes, kernel by kernel."""

from __future__ import annotations

import threading
from collections import defaultdict
from dataclasses import astuple, dataclass
from types import FunctionType
from typing import Self

ACTIVE: list[Profile] = []
"""The profile of each open `with` block. While there are any, calls take no shortcut."""

_HEADINGS = "Kernel", "Calls", "Run time", "Compiles", "Compile time"


@dataclass
class Usage:
    """What one kernel has used. Loading it from the cache is compile time, but not a compile."""

    calls: int = 0
    run_time: float = 0.0
    compiles: int = 0
    compile_time: float = 0.0


class Profile:
    """What `tack.profile` has recorded. Printing it gives a table, with the costliest kernel first.

    Attributes:
        readbacks: How often the host waited for a value: a kernel's result, or an array's elements.
    """

    def __init__(self) -> None:
        self.readbacks = 0
        self._kernels = defaultdict[str, Usage](Usage)
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        ACTIVE.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        ACTIVE.remove(self)

    @property
    def launches(self) -> int:
        """How many times a kernel ran."""
        return self._total().calls

    @property
    def compiles(self) -> int:
        """How many kernels were compiled. One that is loaded from the cache does not count."""
        return self._total().compiles

    def __repr__(self) -> str:
        with self._lock:
            usages = sorted(self._kernels.items(), key=lambda k: -k[1].run_time - k[1].compile_time)
        rows = [_HEADINGS, *(_row(*each) for each in (*usages, ("Total", self._total())))]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = (
            "  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows
        )
        return "\n".join([*lines, f"Readbacks: {self.readbacks:,}"])

    def _total(self) -> Usage:
        with self._lock:
            return Usage(*map(sum, zip(*map(astuple, self._kernels.values()), strict=True)))


def profile() -> Profile:
    """Count and time the kernels that any thread runs in a `with` block, those of filters too.

    Each launch is waited for, so that its time is its own. That slows a GPU down. A profile that
    is entered again adds to its counts.

    >>> x = tack.ones(1000)
    >>> with tack.profile() as p:
    ...     x.fill(2)
    ...     first = x[0]
    >>> p.launches, p.readbacks
    (1, 1)
    """
    return Profile()


def record(function: FunctionType, usage: Usage) -> None:
    module = str(function.__module__)
    name = function.__qualname__.replace(".<locals>", "")
    for each in set(ACTIVE):
        with each._lock:
            total = each._kernels[name if module == "__main__" else f"{module}.{name}"]
            for field, amount in vars(usage).items():
                vars(total)[field] += amount


def record_readback() -> None:
    for each in set(ACTIVE):
        with each._lock:
            each.readbacks += 1


def _row(name: str, usage: Usage) -> tuple[str, ...]:
    run_time, compile_time = (f"{1e3 * t:,.3f} ms" for t in (usage.run_time, usage.compile_time))
    return name, f"{usage.calls:,}", run_time, f"{usage.compiles:,}", compile_time

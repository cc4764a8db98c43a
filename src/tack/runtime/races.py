"""The host's part in debug mode's search for races: the shadows, and the error."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tack.compiler.interface import Interface, Tag
from tack.compiler.signature import ArraySpec
from tack.lang.types import TYPES_BY_NAME


def launch_watched(
    launch: Callable[..., Any],
    interface: Interface,
    arrays: Mapping[int, ArraySpec],
    flat: list[Any],
) -> Any:
    """Arrays that overlap share a shadow, and one that nothing writes needs none."""
    units = {slot: x.grain or x.element.scalar.stored.itemsize for slot, x in arrays.items()}
    temporaries = range(interface.slots - 2 * len(interface.temporaries), interface.slots, 2)
    for slot, temporary in zip(temporaries, interface.temporaries, strict=True):
        units[slot] = TYPES_BY_NAME[temporary.type].itemsize
    spans = {}
    for slot in interface.watched:
        start = flat[slot] if isinstance(flat[slot], int) else flat[slot].ctypes.data
        spans[slot] = units[slot], start, start + flat[slot + 1]
    groups: list[tuple[int, int, int, list[int]]] = []
    for slot in sorted(spans, key=spans.__getitem__):
        itemsize, start, stop = spans[slot]
        if groups and groups[-1][0] == itemsize and start < groups[-1][2]:
            _, start, end, slots = groups.pop()
            groups.append((itemsize, start, max(stop, end), [*slots, slot]))
        else:
            groups.append((itemsize, start, stop, [slot]))
    shadows = {}
    for itemsize, start, stop, slots in groups:
        is_written = not set(slots).isdisjoint([*interface.written, *temporaries])
        whole = np.zeros(((stop - start) // itemsize * is_written, Tag.PER_SCALAR), np.int64)
        for slot in slots:
            shadows[slot] = whole[slice(*((x - start) // itemsize for x in spans[slot][1:]))]
    more = [x for slot in interface.watched for x in (shadows[slot], shadows[slot].nbytes)]
    return launch([*flat, *more])


def race_error(
    element: str, numbers: Sequence[int], sites: Sequence[Sequence[str]]
) -> RuntimeError:
    """`numbers` are two tags, and the loop's counts along each axis after the first."""
    parts = []
    for tag in numbers[:2]:
        verb, quote = sites[tag >> Tag.SITE & Tag.MOST_SITES]
        position = [(tag >> Tag.ITERATION) - 1]
        for count in reversed(numbers[2:]):
            position[:1] = divmod(position[0], count)
        iteration = tuple(position) if position[1:] else position[0]
        parts.append(f"iteration {iteration} {verb} it:\n{quote}")
    return RuntimeError(
        f"two iterations race for {element}, and may run in either order. Counting from 0, "
        + "\nand ".join(parts)
    )

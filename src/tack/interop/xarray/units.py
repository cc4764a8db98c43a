"""What the reader must know of units: which are lengths, pressures and angles."""

from __future__ import annotations

import re

_PREFIXES = {"": 1.0, "c": 1e-2, "centi": 1e-2, "h": 1e2, "hecto": 1e2, "k": 1e3, "kilo": 1e3}

EAST = re.compile(r"deg(rees?)?[_ ]?e(ast)?", re.I)
NORTH = re.compile(r"deg(rees?)?[_ ]?n(orth)?", re.I)


def in_metres(units: str) -> float | None:
    """The size of a unit of length. A decibar of sea water is a metre, within a few percent."""
    if units.lower() in ("dbar", "decibar", "decibars"):
        return 1.0
    match = re.fullmatch(r"(.*?)(m|meters?|metres?)", units.lower())
    return _PREFIXES.get(match[1]) if match else None


def in_pascals(units: str) -> float | None:
    """The size of a unit of the air's pressure."""
    if re.fullmatch(r"mb|mbar|millibars?", units.lower()):
        return 100.0
    match = re.fullmatch(r"(.*?)(pa|pascals?)", units.lower())
    return _PREFIXES.get(match[1]) if match else None

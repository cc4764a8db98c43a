"""What actors ask to have explained: a colour bar for a scale, and a legend's line for a colour."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tack.rendering.color_scale import ColorScale
from tack.rendering.colors import Rgb
from tack.rendering.options import text

BAR_OPTIONS = {"color_bar", "bar_location", "bar_format"}

LOCATIONS = ("left", "top", "right", "bottom")

_SPECIFICATION = r"(?P<specification>[+ ]?\d{0,2},?(?:\.\d{1,2})?[deEfgG%])"
_FORMATS = (
    rf"(?P<before>[^{{}}]*)\{{x?:{_SPECIFICATION}\}}(?P<after>[^{{}}]*)",
    rf"(?P<before>){_SPECIFICATION}(?P<after>)",
    rf"(?P<before>[^%]*)%{_SPECIFICATION}(?P<after>(?:[^%]|%%)*)",
)


class NumberFormat(NamedTuple):
    """One of Python's format specifications, with the text around the number."""

    before: str
    specification: str
    after: str

    @classmethod
    def parse(cls, option: str, given: Any) -> NumberFormat:
        for pattern in _FORMATS:
            if match := re.fullmatch(pattern, text(option, given)):
                return cls(
                    match["before"], match["specification"], match["after"].replace("%%", "%")
                )
        raise ValueError(
            f"{option} must be a number format such as '.2f', '%.1e' or '{{:.0f}} K', not {given!r}"
        )

    def __call__(self, value: float, _position: Any = None) -> str:
        """A value's label. Matplotlib also passes a tick's position."""
        is_whole = self.specification.endswith("d")
        digits = format(round(value) if is_whole else float(value), self.specification)
        is_zero = not re.search("[1-9]", digits)
        return self.before + digits.replace("-", "" if is_zero else "−") + self.after


class Bar(NamedTuple):
    """A colour bar.

    Attributes:
        is_named: Whether the title is the field's own name, and not one that the user typed.
    """

    scale: ColorScale
    title: str
    is_named: bool
    location: str
    format: NumberFormat | None

    @classmethod
    def of(cls, scale: ColorScale | None, options: Mapping[str, Any]) -> Bar | None:
        """The bar that an actor's options ask for, if any."""
        asked, location, given = (options[k] for k in ("color_bar", "bar_location", "bar_format"))
        if location not in LOCATIONS:
            raise ValueError(f"bar_location must be right, left, top or bottom, not {location!r}")
        numbers = None if given is None else NumberFormat.parse("bar_format", given)
        if scale is None or not (asked or asked == ""):
            return None
        is_named = not isinstance(asked, str)
        return cls(scale, scale.title if is_named else asked, is_named, location, numbers)

    def key(self) -> tuple[str, bytes]:
        """Actors whose bars have the same key share the first of them."""
        return self.title, self.scale.appearance()


class LegendEntry(NamedTuple):
    """A plain colour's name, and the dimension and opacity of the cells that have it."""

    label: str
    color: Rgb
    dimension: int
    opacity: float

    @classmethod
    def of(cls, label: Any, coloring: Any, dimension: int, opacity: float) -> LegendEntry | None:
        """None unless there is a label for one colour. A field has its colour bar instead."""
        if label is None or not text("label", label) or not isinstance(coloring, tuple):
            return None
        return cls(label, coloring, dimension, opacity)

"""Numbers as text, with the digits that tell them apart. `page/dom.js` has the same rule."""

import math


def number_text(value: float, width: float = 0, most: int = 15) -> str:
    """At least six digits, and enough for a hundredth of the `width` of the value's range."""
    digits = 6
    if 0 < width < math.inf and 0 < abs(value) < math.inf:
        digits = max(digits, decade(abs(value)) - decade(width) + 3)
    return f"{value:.{min(digits, most)}g}"


def decade(value: float) -> int:
    return math.floor(math.log10(value))

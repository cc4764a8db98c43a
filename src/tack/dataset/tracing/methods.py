"""Explicit Runge–Kutta methods."""

from __future__ import annotations

import functools
from fractions import Fraction
from typing import Any, ClassVar

from tack import device_class, func
from tack.dataset.arguments.numbers import one_of
from tack.dataset.shapes.basis import weighted_sum
from tack.dataset.shapes.tables import with_tables

_TABLEAUX = {
    "euler": (["1"], "1/2 1/2"),
    "rk4": (["1/2", "0 1/2", "0 0 1", "1/6 1/3 1/3 1/6"], "1/6 1/3 1/3 0 1/6"),
    # The pair of Cash and Karp (1990).
    "rk45": (
        [
            *("1/5", "3/40 9/40", "3/10 -9/10 6/5", "-11/54 5/2 -70/27 35/27"),
            "1631/55296 175/512 575/13824 44275/110592 253/4096",
            "37/378 0 250/621 125/594 0 512/1771",
        ],
        "2825/27648 0 18575/48384 13525/55296 277/14336 1/4",
    ),
}
"""The weights of the slopes so far in each stage and then in the step, and in a step of another
order. That one may use the slope at the step's end, which the next step needs anyway."""


@device_class
class Method:
    """A Butcher tableau, as constants. Stage 0 is a step's start, and stage `STAGES` its end.

    Attributes:
        WEIGHTS: For each stage after 0, the weights of the slopes that lead to it.
        FRACTIONS: For each of those stages, how much of the step's time has passed.
        ERROR: The weights of the difference from the step of another order.
    """

    STAGES: ClassVar[int]
    WEIGHTS: ClassVar[Any]
    FRACTIONS: ClassVar[Any]
    ERROR: ClassVar[Any]

    @classmethod
    @func
    def toward(cls, stage: int, slopes: Any) -> tuple[Any, Any]:
        """The slope from the step's start to a stage, and the stage's fraction of the step."""
        slope, fraction = 0 * slopes[0], 0 * slopes[0, 0]
        for before, weights in enumerate(cls.WEIGHTS):
            if stage == before + 1:
                slope = weighted_sum((w, slopes[k]) for k, w in enumerate(weights) if w)
                fraction = cls.FRACTIONS[before]
        return slope, fraction

    @classmethod
    @func
    def error(cls, slopes: Any, last: Any) -> Any:
        """A step's error for each unit of its time. `last` is the slope at its end."""
        return weighted_sum((w, k) for w, k in zip(cls.ERROR, (*slopes, last), strict=True) if w)


@functools.cache
def method_named(name: str) -> type[Method]:
    texts, other = _TABLEAUX[one_of("integrator", name, _TABLEAUX)]

    def numbers(text: str) -> list[Fraction]:
        return [*map(Fraction, text.split()), *[Fraction()] * len(texts)][: len(texts) + 1]

    rows = [*map(numbers, texts)]
    return with_tables(
        Method,
        name,
        STAGES=len(rows),
        WEIGHTS=[[*map(float, row)] for row in rows],
        FRACTIONS=[float(sum(row)) for row in rows],
        ERROR=[float(a - b) for a, b in zip(rows[-1], numbers(other), strict=True)],
    )

"""Parsing long runs of floats, several times faster than NumPy does and to the same bits.

A number of up to 15 digits and a power of ten up to 22 are both exact in f64, so one product or
quotient is rounded correctly (Clinger, 1990). NumPy parses all other words.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tack import Array, constant, from_dlpack, func, kernel
from tack.interop.host.ragged import HostArray
from tack.io.text_rows import parse_numbers
from tack.lang.types import f64, i64

_ZERO, _NINE, _POINT, _PLUS, _MINUS, _E, _OPEN, _CLOSE = map(constant, b"09.+-e()")
_SPACE, _TAB, _RETURN = map(constant, b" \t\r")
_MAX_DIGITS, _MAX_POWER = constant(15), constant(22)


def decimals(text: bytes) -> HostArray:
    """The numbers in a text, whatever brackets are around them."""
    codes = np.frombuffer(bytearray().join([text, b" "]), np.uint8)
    powers = np.array([float(10**k) for k in range(23)])
    # Pages that are never written take no memory.
    values, others = np.empty(len(text) // 2 + 1), np.empty(len(text) // 2 + 1, np.int64)
    ends = np.zeros(3, np.int64)
    _parse(*map(from_dlpack, (codes, powers, values, others, ends)))
    count, num_others, size = ends
    values[others[:num_others]] = parse_numbers(codes[:size].tobytes(), float, "a list")
    return values[:count]


@kernel(lanes=1)
def _parse(text: Array, powers: Array, values: Array, others: Array, ends: Array) -> None:
    """The other words are moved to the start of the text, and their places go to `others`."""
    for _ in range(1):
        i = count = num_others = size = i64(0)
        while i < len(text):
            if not _is_gap(text[i]):
                end, is_exact, values[count] = _number(text, i, powers)
                if is_exact:
                    i = end
                else:
                    while not _is_gap(text[i]):
                        text[size], size, i = text[i], size + 1, i + 1
                    text[size], size = _SPACE, size + 1
                    others[num_others], num_others = count, num_others + 1
                count += 1
            i += 1
        ends[0], ends[1], ends[2] = count, num_others, size


@func
def _number(text: Array, start: Any, powers: Array) -> Any:
    """Where a number ends, whether it is exact, and its value."""
    first = start + i64(text[start] == _MINUS)
    point, mantissa = _digits(text, first, i64(0))
    fraction = point + i64(text[point] == _POINT)
    end, mantissa = _digits(text, fraction, mantissa)
    is_exact, power = 0 < point - first + end - fraction <= _MAX_DIGITS, fraction - end
    if text[end] == _E and text[end + 1] in (_PLUS, _MINUS):
        sign = end + 1
        end, exponent = _digits(text, sign + 1, i64(0))
        is_exact = is_exact and 1 < end - sign <= 4
        power += -exponent if text[sign] == _MINUS else exponent
    if not (is_exact and abs(power) <= _MAX_POWER and _is_gap(text[end])):
        return end, False, f64(0)
    value = f64(mantissa) / powers[-power] if power < 0 else f64(mantissa) * powers[power]
    return end, True, -value if first > start else value


@func
def _digits(text: Array, start: Any, before: Any) -> Any:
    """Where some digits end, and their value after the digits of `before`."""
    end, value = start, before
    while _ZERO <= text[end] <= _NINE:
        end, value = end + 1, 10 * value + (text[end] - _ZERO)
    return end, value


@func
def _is_gap(code: Any) -> bool:
    return _TAB <= code <= _RETURN or code in (_SPACE, _OPEN, _CLOSE)

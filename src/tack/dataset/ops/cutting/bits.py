"""Device functions on the bits of a u32. Compilers turn both into single instructions."""

from __future__ import annotations

from tack.lang.decorators import func


@func
def count_bits(word: int) -> int:
    pairs = word - (word >> 1 & 0x5555_5555)
    nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333)
    return ((nibbles + (nibbles >> 4)) & 0x0F0F_0F0F) * 0x0101_0101 >> 24


@func
def under_lowest_bit(word: int) -> int:
    """A mask of the places under the lowest bit that is set. Its count is that bit's place."""
    return ~word & (word - 1)

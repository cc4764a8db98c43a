"""What differs between one C-like language and another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Subgroups(NamedTuple):
    """How `ir.Subgroup` is spelled. Each `{}` is an operand."""

    shuffle: str
    ballot: str
    barrier: str


@dataclass(frozen=True)
class Dialect:
    """One language's spellings.

    Attributes:
        preamble: Defines the ten scalar types, and `f32_bits`, `bits_f32`, `f64_bits` and
            `bits_f64`. It turns off the fusing of products, if source can.
        keywords: Words that cannot name a variable, beyond those of C and C++.
        kernel: What stands before a kernel's name. `{threads}` is the size of its groups.
        function: The same for a helper, before its result type.
        table, shared: The same for a constant array at file scope, and for a group's array.
        in_global, in_shared, in_private: What qualifies a pointer into a buffer, into a group's
            array, and to a thread's own variable.
        restrict: What says that a parameter overlaps no other, if anything does.
        unroll: What asks for a loop to be unrolled `{}` times, if anything portably does.
        f32_suffix: What a math function's name ends in for f32.
        popcount: The functions that count the set bits of a u32, and of a u64.
        atomics: The native function for an opcode and a type's name. The rest are made of "cas"
            for u32 and u64. Unsigned types serve for any that add, or, exchange or compare in the
            same way.
        offset_bits: If a buffer is passed by its start, how many low bits of an address are the
            offset from there. Otherwise 0.
        most_parameter_bytes: Beyond this, a kernel's scalars are passed in a buffer.
        signature: If pointers are passed with the scalars, in one structure, every kernel's
            parameters. `{}` is that structure's type and name.
        subgroups: None if the language has none, or cannot promise their size.
        volatile_is_atomic: Whether a volatile load sees what other groups' atomics have written.
        alignment: The bytes that its widest access must be aligned to, if it can be promised that.
        lacks: The math functions that its library does not have. Tack's own stand in for them.
    """

    preamble: str
    keywords: frozenset[str]
    kernel: str
    function: str
    table: str
    shared: str
    in_global: str
    in_shared: str
    restrict: str
    thread_id: str
    group_id: str
    barrier: str
    unroll: str
    f32_suffix: str
    popcount: tuple[str, str]
    atomics: Mapping[tuple[str, str], str]
    offset_bits: int
    most_parameter_bytes: float
    in_private: str = ""
    signature: str = ""
    subgroups: Subgroups | None = None
    volatile_is_atomic: bool = False
    alignment: int = 0
    lacks: frozenset[str] = frozenset()

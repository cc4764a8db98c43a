"""The kernels that fill and convert arrays. The first three take one dimension."""

from __future__ import annotations

from typing import Any

from tack.lang.intrinsics import ndindex
from tack.runtime.kernel import kernel


@kernel
def fill(out: Any, value: Any) -> None:
    for i in range(len(out)):
        out[i] = value


@kernel
def repeat(out: Any, one: Any) -> None:
    element = one[0]
    for i in range(len(out)):
        out[i] = element


@kernel
def convert(out: Any, values: Any) -> None:
    for i in range(len(out)):
        out[i] = values[i]


@kernel
def copy(out: Any, values: Any) -> None:
    for index in ndindex(*out.shape):
        out[index] = values[index]


@kernel
def spread(out: Any, one: Any) -> None:
    for index in ndindex(*out.shape):
        out[index] = one[0]

"""Launches that would outlast anyone's patience, each in its own way. All set STARTED."""

import tack
from tests.runtime.kernels import GO, STARTED, wait_for_go


def many_iterations(flags, huge):
    for i in range(len(huge)):
        tack.atomic_exchange(flags, STARTED, 1 + i % 2)


def many_iterations_in_two_dimensions(flags, huge):
    for i, j in tack.ndindex(2**30, 2**30):
        tack.atomic_exchange(flags, STARTED, 1 + (i + j) % 2)


def a_long_reduction(flags, huge):
    total = 0.0
    for i in range(len(huge)):
        flags[STARTED] = 1
        total += huge[i]
    return total


def one_endless_while(flags, huge):
    for _ in range(1):
        wait_for_go(flags)


def an_endless_while_in_every_iteration(flags, huge):
    for _ in range(100_000):
        wait_for_go(flags)


def an_endless_while_in_the_last_iteration(flags, huge):
    for i in range(100_000):
        if i == 99_999:
            wait_for_go(flags)


def a_long_sequential_loop(flags, huge):
    for _ in range(1):
        tack.atomic_exchange(flags, STARTED, 1)
        x = 0.5
        for k in range(len(huge)):
            x = 0.5 * x + huge[k]
        flags[GO] = x


def many_rows_of_a_ragged_array(flags, huge):
    for _ in range(1):
        tack.atomic_exchange(flags, STARTED, 1)
        for _ in range(len(huge)):
            for k in range(flags[STARTED]):
                flags[k] = flags[k] * 3 % 2


FUNCTIONS = [
    many_rows_of_a_ragged_array,
    many_iterations,
    many_iterations_in_two_dimensions,
    a_long_reduction,
    one_endless_while,
    an_endless_while_in_every_iteration,
    an_endless_while_in_the_last_iteration,
    a_long_sequential_loop,
]

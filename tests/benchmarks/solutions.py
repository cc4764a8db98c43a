"""Stand-ins for frameworks, which the harness imports in its worker processes."""

import importlib
import os

from benchmarks.meters import Trial


def right(x, y):
    return Trial(lambda: x + y)


def wrong_in_one_place(x, y):
    y = y.copy()
    y[-1] += 1
    return Trial(lambda: x + y)


def right_only_at_first(x, y):
    """Its warm-up and its first round are right."""
    sums = iter([x + y, x + y])
    return Trial(lambda: next(sums, x))


def peer_not_installed(x, y):
    raise ModuleNotFoundError("No module named 'quadrants'", name="quadrants")


def broken_import(x, y):
    importlib.import_module("benchmarks.no_such_module")


def crash(x, y):
    os._exit(3)
